"""A grid of cells under titles, and what is noted while its rows are read."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ltddm.errors import BadValue, listed, warn
from ltddm.io.table.words import key

Column = pd.Series  # of trimmed text, or of a frame's own type; its index numbers the rows
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

FEW = 3  # fewer rows than this show nothing by being alike
LONGEST_LINE = 1 << 16
GIVE_ENCODING = "give its `encoding`, such as cp1252 or utf-16 for a file from Windows"
LEVELS = " | "  # joins the levels of a title, as in "Close | AAPL"
_TEXT: Any = pd.StringDtype(na_value=np.nan)
_SHOWN = 60  # characters of a cell in a message


class NoRows(BadValue):
    """There is nothing to read, which in a live log is a reason to wait."""


@dataclass(eq=False)
class Grid:
    """Rows are numbered as the user sees them. A column with no title is "column N", from 1."""

    cells: pd.DataFrame
    known: dict[str, Any] = field(default_factory=dict)  # the options that the format implies
    separator: str | None = None  # a hint of the locale
    utc: bool = False  # the format has its times in UTC, though they do not say so
    in_turn: bool = False  # lines depend on those above, so chunks cannot be split side by side
    # Columns that share a title have their numbers added to it. This gives it as it was written.
    namesakes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        titles = [str(title).strip() for title in self.cells.columns]
        titles = ["" if title.startswith("Unnamed: ") else title for title in titles]
        titles = [title or f"column {k}" for k, title in enumerate(titles, 1)]
        counts = Counter(titles)
        for k, title in enumerate(titles):
            if counts[title] > 1:
                titles[k] = f"{title} (column {k + 1})"
                self.namesakes[titles[k]] = title
        self.cells = self.cells.set_axis(titles, axis=1)

    def inherit(self, titles: tuple[str, ...]) -> None:
        """A log that is taken up again below its header has the titles that it had."""
        if all(map(untitled, self.cells.columns)) and len(titles) == self.cells.shape[1]:
            self.cells.columns = pd.Index(titles)

    def find(self, wanted: Any) -> str | None:
        """A column by its title in any letter case, or by its number from 1."""
        titles: list[str] = list(self.cells.columns)
        if wanted in titles:
            return str(wanted)
        if len(alike := [title for title in titles if key(title) == key(str(wanted))]) == 1:
            return alike[0]
        numbered = str(wanted).isdecimal() and 1 <= int(wanted) <= len(titles)
        return titles[int(wanted) - 1] if numbered else None

    def title(self, wanted: Any, option: str) -> str:
        if (title := self.find(wanted)) is None:
            raise BadValue(
                f"`{option}` is {wanted!r}, but the columns are {listed(self.cells.columns, 12)} "
                f"(or 1 to {self.cells.shape[1]})"
            )
        return title


@dataclass(eq=False)
class Scan:
    """One pass through a table. A row that cannot be read is an error, unless the scan is lenient.

    A live log comes in batches, so its scan also remembers what the next batch must know.
    """

    lenient: bool = False
    live: bool = False
    skipped: dict[int, str] = field(default_factory=dict)  # the reason, by line

    steps: int = 0  # the rows so far, where each is a step
    clock: float = 0.0  # the last time of day, where there are no dates
    totals: set[str] = field(default_factory=set)  # the labels that were taken for a total
    names: set[str] = field(default_factory=set)
    spellings: dict[str, str] = field(default_factory=dict)  # the first of names that look alike
    sums: dict[str, float] = field(default_factory=dict)  # of each stream's intervals
    is_on: dict[str, bool] = field(default_factory=dict)  # of each stream that has had a state
    months: dict[Any, tuple[int, int]] = field(default_factory=dict)  # see `years.with_years`
    strays: dict[Any, Any] = field(default_factory=dict)  # see `years._strays`
    recent: dict[Any, tuple[int, int]] = field(default_factory=dict)  # see `dates._from_local`
    jobs: Any = None  # the `Jobs` and the `Folds` of a system's log
    folds: Any = None
    hosts: dict[str, str] = field(default_factory=dict)  # of the streams in the last batch

    def fault(self, column: Column, wrong: Any, problem: str) -> None:
        for line, cell in column[np.asarray(wrong)].items() if np.any(wrong) else ():
            reason = f"{str(cell)[:_SHOWN]!r} {problem}"
            self._skip(line, reason, f"{column.index.name} {line} of {column.name!r}: {reason}")

    def fault_row(self, unit: Any, line: int, problem: str) -> None:
        self._skip(line, f"it {problem}", f"{unit} {line} {problem}")

    def _skip(self, line: Any, reason: str, error: str) -> None:
        if not self.lenient:
            raise BadValue(error)
        self.skipped.setdefault(line, reason)

    def omit(self, rows: pd.Index, absent: Any, why: str, asked: bool = False) -> None:
        """Leave out rows that are no events. A live log keeps quiet if an option asked for that."""
        if not np.any(absent) or (self.live and asked):
            return
        lines = rows[np.asarray(absent)].unique().difference(list(self.skipped))
        if self.live:
            self.skipped |= dict.fromkeys(lines.tolist(), f"it is one of the rows {why}")
        elif len(lines):
            count = f"{len(lines):,} of {len(rows):,}"
            warn(f"left out {count} rows {why}, the first on {rows.name} {lines[0]}")

    def omit_empty(self, column: Column, absent: Any) -> None:
        self.omit(column.index, absent, f"that have no value for {column.name!r}")


Layout = Callable[[str, int, Scan], Grid]  # the grid of some lines, given the number of the first


def as_cells(buffers: tuple[Any, Any]) -> Any:
    """A column of text from the core, which gives where the cells end, and their bytes."""
    cells = pa.LargeStringArray.from_buffers(len(buffers[0]) - 1, *map(pa.py_buffer, buffers))
    return _TEXT.__from_arrow__(cells)


def untitled(title: str) -> bool:
    return title.startswith("column ") and title.removeprefix("column ").isdecimal()


def ask(column: Column, doubtful: Any, problem: str) -> None:
    """Stop at the first of these cells, since only an option can settle it."""
    Scan().fault(column, doubtful, problem)
