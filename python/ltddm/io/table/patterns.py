"""A user's pattern, which may take for ever on a line that it nearly fits."""

import pandas as pd
import regex

from ltddm.io.table.grid import Scan

LONGEST_MATCH = 0.05  # seconds of the processor's time, where a line takes microseconds


def groups(pattern: str, text: str, numbers: pd.Index, scan: Scan) -> pd.DataFrame:
    """A row for each line, and a column for each named group. A line that does not fit has none."""
    compiled = regex.compile(pattern)
    unfit, rows = (None,) * compiled.groups, []
    for number, line in zip(numbers, text.split("\n"), strict=False):
        try:
            found = compiled.search(line, concurrent=False, timeout=LONGEST_MATCH)
        except TimeoutError:
            found = None
            scan.fault_row("line", number, "takes the `pattern` too long: make it more exact")
        rows.append(found.groups() if found else unfit)
    columns = {name: [row[k - 1] for row in rows] for name, k in compiled.groupindex.items()}
    return pd.DataFrame(columns, numbers, dtype="str")
