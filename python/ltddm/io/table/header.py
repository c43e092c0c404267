"""Where the table is among the first rows of a file: its titles, and its first row of data."""

import re
from dataclasses import dataclass, field
from statistics import mode

import pandas as pd

from ltddm.errors import warn
from ltddm.io.table.grid import LEVELS, NoRows, Scan
from ltddm.io.table.words import INTERVAL, START, WHEN, looks, only

HEAD = 200  # the rows that show a file's layout
Row = list[str]

_WORDS = {"text", "state"}  # the kinds of cell that may be titles
_UNIT = re.compile(
    r"(?i)[\[(].*[\])]|[mµun]?s|secs?|seconds|min|h|ts|utc|[ymdhs]+([-/.: ][ymdhs]+)+"
)
_SETTING = re.compile(r"#[^:=]*(: |=)")  # a comment such as "# duration (ms): 1000"
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt):?|\(\d+ rows?( affected)?\)")


@dataclass(eq=False)
class Header:
    titles: Row  # empty where a column has none
    first: int  # the number of the first row of data
    written: Row = field(default_factory=list)  # the row itself, which joined files repeat

    def rows(self, cells: pd.DataFrame, scan: Scan) -> pd.DataFrame:
        """The rows of data among these, under their titles."""
        width = len(self.titles)
        label = next(filter(None, (c.iat[-1] for _, c in cells.items())), "") if len(cells) else ""
        if _TOTAL.fullmatch(label) and label not in scan.totals:
            scan.totals.add(label)  # in a live log, a label that comes again is a stream
            if (cells == label).to_numpy().sum() == 1:
                _leave_out(cells.index.name, [cells.index[-1]], "as a total")
                cells = cells.iloc[:-1]
        if cells.shape[1] > width:  # a stray separator puts other cells in the wrong column
            spills = (cells.iloc[:, width:] != "").any(axis=1).to_numpy()
            model = "header (if all rows do, set `header` to its line)"
            model = model if any(self.titles) else "others (a log of free text needs a `pattern`)"
            for line in cells.index[spills]:
                scan.fault_row(cells.index.name, line, f"has more cells than the {model}")
            cells = cells[~spills]
        cells = cells.reindex(columns=range(width), fill_value="").astype("str")
        return cells.set_axis(self.titles, axis=1)


def find_header(numbered: dict[int, Row], given: int | None, unit: str) -> Header:
    """From the rows that are not empty. `given` is the number of the titles' row, or 0 for none."""
    if given and given not in numbered:
        raise NoRows(f"`header` is {given}, but that {unit} is empty or not there")
    if not numbered:
        raise NoRows("the table is empty")
    numbers, ragged = list(numbered), list(numbered.values())
    rows = [row + [""] * (max(map(len, ragged)) - len(row)) for row in ragged]
    body = _Body(rows)
    first = 0 if given is not None else next((k for k, r in enumerate(rows) if body.fits(r)), 0)
    at = _find(rows, body, first) if given is None else numbers.index(given) if given else None
    usual = mode(map(len, ragged[first if at is None else at + 1 :] or ragged))
    if at is None:
        _leave_out(unit, numbers[:first], "above the table")
        # A stream and a time may have a state beside them on some lines alone.
        stated = usual == 2 and any(looks(row[2]) == "state" for row in ragged if len(row) > 2)
        return Header([""] * (usual + stated), numbers[first])
    if given is None and first < at:
        _leave_out(unit, numbers[:at], "above the header")
    titles, below = _titles(rows[max(at - 2, 0) : at + 1])[: len(ragged[at])], rows[at + 1 :]
    if titles[0].startswith("#") and len(titles) == usual + 1:  # as NumPy marks a header
        titles = titles[1:]
    elif 1 < len(titles) == usual - 1 and all(row[usual - 1] for row in below[:2]):
        names = [row[0] for row in below if row != rows[at]]  # R gives its row names no title
        if all(map(str.isdecimal, names)) and (len(set(names)) == len(names) > 1 or names == ["1"]):
            titles = ["", *titles]
    # The user vouches for the titles. Or Event Viewer has left its messages without one.
    if given or (len(titles) == usual - 1 and _is_prose([row[usual - 1] for row in below])):
        titles += [""] * (usual - len(titles))
    last = at + (bool(below) and body.is_units(below[0]))
    height = 1 + "".join(rows[last]).count("\n") * (unit == "line")  # titles may be wrapped
    return Header(titles, numbers[last] + height, ragged[at] if body.labels(rows[at]) else [])


class _Body:
    """What the columns hold well below any header. Columns of plain text tell nothing."""

    def __init__(self, rows: list[Row]) -> None:
        self.kinds: dict[int, str] = {}
        for k, column in enumerate(zip(*rows, strict=True)):
            kinds = list(map(looks, column))
            lower = [kind for kind in kinds[len(kinds) // 2 :] if kind != "empty"]
            if lower and 2 * lower.count("text") <= len(lower):
                self.kinds[k] = max(sorted({*lower} - {"text"}), key=kinds.count)

    def fits(self, row: Row) -> bool:
        return any(looks(row[k]) == kind for k, kind in self.kinds.items())

    def labels(self, row: Row) -> int:
        """How many different words a row has, apart from those that its columns are made of."""
        return len({c for k, c in enumerate(row) if looks(c) in _WORDS - {self.kinds.get(k)}})

    def names_times(self, row: Row) -> bool:
        timed = [row[k] for k, kind in self.kinds.items() if kind != "state"]
        titles = [cell for cell in timed if looks(cell) in _WORDS]
        return any(only(title, WHEN | START | INTERVAL, WHEN) for title in titles)

    def is_units(self, row: Row) -> bool:
        return not self.fits(row) and any(_UNIT.fullmatch(row[k]) for k in self.kinds)


def _find(rows: list[Row], body: _Body, first: int) -> int | None:
    """The header's row, given the first that may be data."""
    titled = [k for k, row in enumerate(rows[: max(len(rows) - 1, 1)]) if body.names_times(row)]
    # A row that shares a cell with the next, as "a,time" does with "a,5", is junk.
    if titled := [k for k in titled if k <= first or not {*rows[k]} & {*rows[k + 1]} - {""}]:
        # "Date,2025-03-14" above a table has fewer labels than its header.
        return max(titled, key=lambda k: (not body.fits(rows[k]), body.labels(rows[k]), -k))
    cells = [cell for cell in rows[first] if cell]
    alone = len(rows) == 1 and {looks(cell) for cell in cells} <= _WORDS
    # The fullest row above the data is its header. One that leaves columns bare is a title.
    needed = max(len(cells) - 1, min(len(cells), 2))
    full = [k for k in range(first) if sum(map(bool, rows[k])) >= needed]
    full = [k for k in full if needed > 1 or not _SETTING.match(rows[k][0])]
    # Below a full row, one such as "n/a,1" is data with a flaw, and not titles.
    flawed = full and not all(re.fullmatch("[0-9]+", cell) for cell in cells)
    if alone or not body.kinds or (not flawed and _numbers_columns(rows[first], rows[first + 1 :])):
        return first
    full = [k for k in full if not body.is_units(rows[k])] or full
    return max(full, key=lambda k: (body.labels(rows[k]), k), default=None)


def _is_prose(cells: Row) -> bool:
    """Whether these are sentences, and so no halves of cells that a stray separator has cut."""
    sentences = [cell for cell in cells if re.match(r"[A-Z].*\s.*\.(\s|$)", cell, re.S)]
    return 2 * len(sentences) > len(cells)


def _numbers_columns(row: Row, below: list[Row]) -> bool:
    """Whether the titles are numbers, as pandas gives to an array, or as channels have."""
    cells, binary = [cell for cell in row if cell], {"0", "1", ""}
    if not row[0] and cells == [str(k) for k in range(len(cells))]:
        return True
    distinct = len(set(cells)) == len(cells) > 1 and not binary.issuperset(cells)
    return distinct and bool(below) and all(map(binary.issuperset, below))


def _titles(rows: list[Row]) -> Row:
    """pandas writes a header of two levels as two rows, and its index's name on a third."""
    *levels, last = rows
    titles = [re.sub(r"^#\s+", "", cell) for cell in last]
    if len(levels) == 2 and all(row.count("") < last.count("") for row in levels):
        pairs = (LEVELS.join(filter(None, pair)) for pair in zip(*levels, strict=True))
        titles = [title or pair for title, pair in zip(titles, pairs, strict=True)]
    return titles


def _leave_out(unit: object, numbers: list[int], why: str) -> None:
    if numbers:
        which = f" {numbers[0]}" if len(numbers) == 1 else f"s {numbers[0]} to {numbers[-1]}"
        warn(f"left out {unit}{which} {why}")
