"""Find the table in a grid of text: its header, and what stands above and below it."""

import re
import warnings
from statistics import mode

import numpy as np
import pandas as pd

from ltddm.errors import BadValue
from ltddm.io.table import LEVELS
from ltddm.io.titles import is_time_title
from ltddm.io.values import Kind, census, looks

HEAD = 200  # the header is looked for in this many rows
Row = list[str]

_UNIT = re.compile(
    r"[\[(].*[\])]|[mµun]?s|secs?|seconds|min|h|ts|utc|[ymdhs]+([-/.: ][ymdhs]+)+", re.I
)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?|\(\d+ rows?( affected)?\)", re.I)
_RULE = r"```\w*|[-=+: ]{3,}|"  # around a table that was printed, or pasted from Markdown


class _Body:
    """What the columns hold well below any header. Columns of plain text tell nothing."""

    def __init__(self, grid: pd.DataFrame) -> None:
        sample = grid.iloc[min(len(grid) // 2, HEAD) : 2 * HEAD]
        self.kinds: dict[int, Kind] = {}
        for k in range(grid.shape[1]):
            for kind, _ in census(sample[k]).most_common(1):
                self.kinds |= {} if kind == "text" else {k: kind}

    def fits(self, row: Row) -> bool:
        return any(looks(row[k]) == kind for k, kind in self.kinds.items())

    def labels(self, row: Row) -> int:
        words = {"text", "state"}
        return len(
            {cell for k, cell in enumerate(row) if looks(cell) in words - {self.kinds.get(k)}}
        )

    def names_times(self, row: Row) -> bool:
        return any(is_time_title(row[k]) for k, kind in self.kinds.items() if kind != "state")


def with_header(
    grid: pd.DataFrame, given: int | None, widths: list[int] | None = None
) -> pd.DataFrame:
    """The rows of data, under their titles. With no header, the columns keep their numbers.

    `widths` counts the cells of the first lines, where lines can differ in that.
    """
    grid = _without_rules(grid)
    head, body = grid.iloc[:HEAD].to_numpy().tolist(), _Body(grid)
    first = next((k for k, row in enumerate(head) if body.fits(row)), 0)
    usual = (
        mode([widths[k - 1] for k in grid.index[first:HEAD] if k <= len(widths)] or widths)
        if widths
        else None
    )
    if given and given not in grid.index:
        raise BadValue(f"`header` is {given}, but that {grid.index.name} is empty or not there")
    if given is None:
        at = _find(head, body, first)
    else:
        at, first = int(grid.index.searchsorted(given)) if given else None, 0
    if at is None:
        _leave_out(grid.iloc[:first], "above the table")
        return _cut(_without_summary(grid.iloc[first:]), usual, "others")
    titles = _titles(grid.iloc[max(at - 2, 0) : at + 1].to_numpy().tolist())
    if given is None and first < at and any(body.fits(row) for row in head[:at]):
        _leave_out(grid.iloc[:at], "above the header")
    width = widths[grid.index[at] - 1] if widths and grid.index[at] <= len(widths) else None
    if titles[0] == "#" and usual and width == usual + 1:  # as NumPy marks a header
        titles = [*titles[1:], ""]
    rows = _without_repeats(grid.iloc[at + 1 :], grid.iloc[at].tolist(), body)
    return _cut(_without_summary(rows).set_axis(titles, axis=1), width, "header")


def _without_rules(grid: pd.DataFrame) -> pd.DataFrame:
    rows = np.arange(len(grid))
    for _, column in grid.items():
        rows = rows[column.iloc[rows].str.fullmatch(_RULE).to_numpy(bool)]
        if not len(rows):
            return grid
    if len(rows) == len(grid):
        raise BadValue("the table is empty")
    return grid.drop(grid.index[rows])


def _find(head: list[Row], body: _Body, first: int) -> int | None:
    """The header's row, given the first that may be data."""
    if titled := [k for k, row in enumerate(head) if body.names_times(row)]:
        # "Date,2025-03-14" above a table has fewer labels than its header.
        return max(titled, key=lambda k: (not body.fits(head[k]), body.labels(head[k]), -k))
    cells = [cell for cell in head[first] if cell]
    alone = len(head) == 1 and {looks(cell) for cell in cells} <= {"text", "state"}
    if alone or not body.kinds or _numbers_columns(head[first], head[first + 1 :]):
        return first
    # The fullest row above the data is its header. One that leaves columns bare is a title.
    needed = max(len(cells) - 1, min(len(cells), 2))
    full = [k for k in range(first) if sum(map(bool, head[k])) >= needed]
    full = [k for k in full if not _is_units(head[k], body)] or full
    return max(full, key=lambda k: (body.labels(head[k]), k), default=None)


def _numbers_columns(row: Row, below: list[Row]) -> bool:
    """Whether the titles are numbers, as pandas gives to an array, or as channels have."""
    cells = [cell for cell in row if cell]
    if not row[0] and cells == [str(k) for k in range(len(cells))]:
        return True
    binary = {"0", "1", ""}
    return (
        len(set(cells)) == len(cells) > 1
        and not binary.issuperset(cells)
        and bool(below)
        and all(binary.issuperset(other) for other in below)
    )


def _titles(rows: list[Row]) -> Row:
    """pandas writes a header of two levels as two rows, and its index's name on a third."""
    *levels, last = rows
    titles = [re.sub(r"^#\s+", "", cell) for cell in last]
    if len(levels) == 2 and all(row.count("") < last.count("") for row in levels):
        pairs = (LEVELS.join(filter(None, pair)) for pair in zip(*levels, strict=True))
        titles = [title or pair for title, pair in zip(titles, pairs, strict=True)]
    return titles


def _is_units(row: Row, body: _Body) -> bool:
    return not body.fits(row) and any(_UNIT.fullmatch(row[k]) for k in body.kinds)


def _without_repeats(rows: pd.DataFrame, header: Row, body: _Body) -> pd.DataFrame:
    """Without a row of units, or the header again where files were joined."""
    if len(rows) and _is_units(rows.iloc[0].tolist(), body):
        rows = rows.iloc[1:]
    again = np.arange(len(rows) if body.labels(header) else 0)
    for k, title in enumerate(header):
        again = again[rows[k].iloc[again].isin([title, f"\ufeff{title}"]).to_numpy()]
        if not len(again):
            return rows
    return rows.drop(rows.index[again])


def _without_summary(rows: pd.DataFrame) -> pd.DataFrame:
    if len(rows) > 1:
        label = next(cell for cell in rows.iloc[-1] if cell)
        if _SUMMARY.fullmatch(label) and (rows == label).to_numpy().sum() == 1:
            _leave_out(rows.iloc[-1:], "as a total")
            return rows.iloc[:-1]
    return rows


def _cut(rows: pd.DataFrame, width: int | None, model: str) -> pd.DataFrame:
    """A cell too many may be a stray separator's doing, which puts others in the wrong column."""
    if width is not None and (spills := (rows.iloc[:, width:] != "").any(axis=1)).any():
        raise BadValue(f"{rows.index.name} {spills.idxmax()} has more cells than the {model}")
    return rows.iloc[:, :width]


def _leave_out(rows: pd.DataFrame, why: str) -> None:
    if len(rows):
        first, last = rows.index[0], rows.index[-1]
        which = f" {first}" if first == last else f"s {first} to {last}"
        warnings.warn(f"left out {rows.index.name}{which} {why}", stacklevel=2)
