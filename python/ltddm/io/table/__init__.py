"""Tables and logs, in three stages that a file and a live log (`live`) share.

1. Bytes become a `Grid` of cells under titles: `formats`, `chunks`, `text`, `header`, `logs`,
   `records` and `system`. `foreign` refuses the formats that are not read.
2. A `Schema` is inferred from a sample, or the user is asked: `infer`, `roles`, `sample`, `words`.
3. With no more guessing, cells become `rows` through `values` and `dates`, and rows `events`.
   The lines of a system's log first go through `folds` and `jobs`.
"""
