"""Tables and logs, in three stages that a file and a live log (`live`) share.

1. Bytes become a `Grid` of cells under titles: `formats`, `text`, `header` and `logs`.
2. A `Schema` is inferred from a sample, or the user is asked: `infer`, `roles`, `sample`, `words`.
3. The schema is applied to every row, with no guessing: `apply`, `values` and `dates`.
"""
