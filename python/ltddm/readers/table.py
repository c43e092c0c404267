"""A table whose columns have titles and kinds."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..events import listed
from .options import Options
from .titles import key
from .values import Column, Kind, Mask, kind_of, matches, missing, warn_missing

LEVELS = " | "  # joins the levels of a title, as in "Close | AAPL"


@dataclass(eq=False)
class Table:
    """Columns go by their titles. One that has none is "column N", counting from 1."""

    frame: pd.DataFrame
    options: Options
    separator: str | None = None
    untitled: set[str] = field(init=False)

    def __post_init__(self) -> None:
        given: list[Any] = list(self.frame.columns)
        numbered = given == list(range(len(given)))
        titles = ["" if numbered else str(title).strip() for title in given]
        titles = ["" if title.startswith("Unnamed: ") else title for title in titles]
        self.untitled = {f"column {k}" for k, title in enumerate(titles, 1) if not title}
        titles = [title or f"column {k}" for k, title in enumerate(titles, 1)]
        if repeated := [title for title, count in Counter(titles).items() if count > 1]:
            raise ValueError(f"more than one column is titled {listed(repeated)}")
        self.frame = self.frame.set_axis(titles, axis=1)
        if self.frame.empty:
            raise ValueError("the table has no rows of data")

    @classmethod
    def of(cls, frame: pd.DataFrame, options: Options, unit: str = "row") -> Self:
        """From a frame whose columns may have any type. An index that says something is kept."""
        if isinstance(frame.columns, pd.MultiIndex):
            frame = frame.set_axis(
                [LEVELS.join(filter(None, map(str, title))) for title in frame.columns], axis=1
            )
        index = frame.index
        if any(index.names) or index.dtype.kind not in "iu":
            frame = (
                frame.set_axis([""] * frame.shape[1], axis=1)
                if frame.columns.equals(pd.RangeIndex(frame.shape[1]))
                else frame
            )
            frame = frame.reset_index(names=[n or "" for n in index.names], allow_duplicates=True)
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name=unit))
        columns = [_plain(column) for _, column in frame.items()]
        if columns:
            frame = pd.concat(columns, axis=1).set_axis(frame.columns, axis=1)
        blank = (frame.isna() | frame.isin([""])).all(axis=1).to_numpy()
        # With no column of times, rows are steps, so an empty one must not vanish.
        textual = any(column.dtype.kind not in "biuf" for column in columns)
        return cls(frame[~blank] if textual and blank.any() else frame, options)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each column, apart from those that are empty or only count the rows."""
        kinds = {title: kind_of(self[title]) for title in self.frame.columns}
        return {
            title: kind
            for k, (title, kind) in enumerate(kinds.items())
            if kind != "empty" and not (len(kinds) > 1 and self._is_index(title, k))
        }

    def _is_index(self, title: str, position: int) -> bool:
        if title in self.untitled:
            if position or len(self.untitled) == self.frame.shape[1] == 2:
                return False
        elif key(title) not in ("index", "idx", "row", "no", "nr", "#", "id", "level0"):
            return False
        try:
            counts = self[title].astype(np.int64).to_numpy()
        except (ValueError, TypeError, OverflowError):
            return False
        if (self[title].astype(str) != counts.astype(str)).iloc[:100].any():
            return False
        steps = np.diff(counts)
        if title in self.untitled and counts.min() > 1:  # it may be a column of times
            return False
        return len(counts) > 2 and bool((steps == 1).all() or (steps == -1).all())

    def __getitem__(self, title: str) -> Column:
        return self.frame[title]

    def title(self, wanted: Any, option: str) -> str:
        """The column that an option names, by title in any letter case, or by number from 1."""
        titles: list[str] = list(self.frame.columns)
        if wanted in titles:
            return str(wanted)
        if len(alike := [title for title in titles if key(title) == key(str(wanted))]) == 1:
            return alike[0]
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(titles):
            return titles[int(wanted) - 1]
        raise ValueError(
            f"`{option}` is {wanted!r}, but the columns are {listed(titles, 12)} "
            f"(or 1 to {len(titles)})"
        )

    def named(self, option: str) -> list[str]:
        wanted = self.options.take(option)
        wanted = [] if wanted is None else wanted if isinstance(wanted, list) else [wanted]
        return list(dict.fromkeys(self.title(item, option) for item in wanted))

    def keep(self, rows: Mask) -> None:
        if not rows.all():
            self.frame = self.frame[rows]

    def keep_where(self) -> list[str]:
        """Apply the option `where`, and give the columns that it used."""
        used = []
        for wanted, values in (self.options.take("where") or {}).items():
            used.append(title := self.title(wanted, "where"))
            values = list(values) if isinstance(values, list | tuple | set) else [values]
            self.keep(matches(self[title], values))
            if self.frame.empty:
                raise ValueError(
                    f"`where` keeps no row: {title!r} is never {listed(map(str, values))}"
                )
        return used

    def keep_present(self, title: str) -> None:
        absent = missing(self[title])
        if absent.all():
            raise ValueError(f"column {title!r} is empty")
        warn_missing(self[title], absent)
        self.keep(~absent)


def _plain(column: Column) -> Column:
    """As NumPy's numbers or times, or else as trimmed text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object).infer_objects()
    if column.dtype.kind in "biufMm":
        return column
    return column.astype("str").fillna("").str.strip()
