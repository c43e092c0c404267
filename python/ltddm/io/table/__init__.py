"""Tables and logs, in three stages that a file and a live log (`live`) share.

1. Bytes become a `Grid` of cells under titles: `formats`, `chunks`, `text`, `header` and `logs`.
2. A `Schema` is inferred from a sample, or the user is asked: `infer`, `roles`, `sample`, `words`.
3. With no more guessing, cells become `rows` through `values` and `dates`, and rows `events`.
"""
