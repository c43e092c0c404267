"""A grid of cells under titles, and the report of the rows that could not be used."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.errors import BadValue, listed
from ltddm.io.table.words import key

Column = pd.Series  # of trimmed text, or of a type of its own; its index numbers the rows
Mask = NDArray[np.bool_]

FEW = 3  # fewer rows than this show nothing by being alike
LONGEST_LINE = 1 << 16
GIVE_ENCODING = "give its `encoding`, such as cp1252 or utf-16 for a file from Windows"
LEVELS = " | "  # joins the levels of a title, as in "Close | AAPL"


class NoRows(BadValue):
    """There is nothing to read, which in a live log is a reason to wait."""


@dataclass(eq=False)
class Grid:
    """Rows are numbered as the user sees them. A column with no title is "column N", from 1."""

    cells: pd.DataFrame
    separator: str | None = None  # a hint of the locale
    known: dict[str, Any] = field(default_factory=dict)  # the options that the format implies

    def __post_init__(self) -> None:
        titles = [str(title).strip() for title in self.cells.columns]
        titles = ["" if title.startswith("Unnamed: ") else title for title in titles]
        titles = [title or f"column {k}" for k, title in enumerate(titles, 1)]
        if repeated := [title for title, count in Counter(titles).items() if count > 1]:
            raise BadValue(f"more than one column is titled {listed(repeated)}")
        self.cells = self.cells.set_axis(titles, axis=1)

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


def untitled(title: str) -> bool:
    return title.startswith("column ") and title[7:].isdecimal()


def ask(column: Column, doubtful: Any, problem: str) -> None:
    """Stop at the first of these cells, since only an option can settle it."""
    Report().fault(column, doubtful, problem)


@dataclass(eq=False)
class Report:
    """A row that cannot be read is an error, unless the reading is lenient: then it is skipped."""

    lenient: bool = False
    live: bool = False
    skipped: dict[int, str] = field(default_factory=dict)  # the reason, by line

    def fault(self, column: Column, wrong: Any, problem: str) -> None:
        if not np.any(wrong):
            return
        lines: Sequence[Any] = column.index[np.asarray(wrong)].tolist()
        for line, cell in zip(lines, column[np.asarray(wrong)], strict=True):
            reason = f"{str(cell)[:60]!r} {problem}" if column.name else f"it {problem}"
            if not self.lenient:
                place = f"{column.index.name} {line}"
                raise BadValue(
                    f"{place} of {column.name!r}: {reason}" if column.name else f"{place} {problem}"
                )
            self.skipped.setdefault(line, reason)

    def fault_lines(self, lines: Sequence[int], problem: str) -> None:
        if lines:
            self.fault(pd.Series("", pd.Index(lines, name="line")), [True] * len(lines), problem)

    def omit(self, rows: pd.Index, absent: Any, why: str, asked: bool = False) -> None:
        """Leave out rows that are no events. A live log keeps quiet if an option asked for that."""
        lines: Any = (
            rows[np.asarray(absent)].difference(list(self.skipped)) if np.any(absent) else []
        )
        if self.live and not asked:
            self.skipped |= dict.fromkeys(list(lines), f"it is one of the rows {why}")
        elif len(lines) and not self.live:
            warnings.warn(
                f"left out {len(lines):,} of {len(rows):,} rows {why}, the first on {rows.name} "
                f"{lines[0]}",
                stacklevel=2,
            )

    def omit_empty(self, column: Column, absent: Any) -> None:
        self.omit(column.index, absent, f"that have no value for {column.name!r}")
