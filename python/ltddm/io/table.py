"""A table whose columns have titles and kinds."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any, Self

import numpy as np
import pandas as pd

from ltddm.errors import BadValue, listed
from ltddm.io.options import Options
from ltddm.io.titles import DAY, INDEX, STREAM, is_stream_title, key, only
from ltddm.io.values import Column, Kind, Mask, kind_of, matches, missing, warn_missing

_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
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
            raise BadValue(f"more than one column is titled {listed(repeated)}")
        self.frame = self.frame.set_axis(titles, axis=1)
        if self.frame.empty:
            raise BadValue("the table has no rows of data")
        self._join_calendar()

    def _join_calendar(self) -> None:
        """Make one column of a year, a month and a day, with any hour, minute and second."""
        found = {key(title): title for title in self.frame.columns}
        parts = [found[part] for part in takewhile(found.__contains__, _CALENDAR)]
        dated = (
            any(kind_of(self[title]) == "date" for title in self.frame.columns)
            if parts[2:]
            else True
        )
        if not dated and not self.options.has("time"):
            text = self[parts[0]].astype(str)
            for mark, title in zip("-- ::", parts[1:], strict=False):
                part = self[title].astype(str).str.replace(r"^(\d\b)", r"0\1", regex=True)
                text = text.str.cat(part, mark)
            text += ":00" * (len(parts) == 4)
            self.frame = self.frame.drop(columns=parts).assign(date=text)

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
        kinds = {title: self._kind(title) for title in self.frame.columns}
        kinds = {title: kind for title, kind in kinds.items() if kind != "empty"}
        return {
            title: kind
            for title, kind in kinds.items()
            if len(kinds) == 1 or not self._counts_rows(title)
        }

    def _kind(self, title: str) -> Kind:
        kind = kind_of(column := self[title])
        if is_stream_title(title) or (kind == "empty" and only(title, STREAM, STREAM)):
            return "text" if (column.notna() & ~column.isin([""])).any() else "empty"  # as NA is
        return "date" if kind == "number" and only(title, DAY) else kind

    def may_count_rows(self, title: str) -> bool:
        """Whether a column is titled, or left untitled, as an index is."""
        first_alone = title == "column 1" and len(self.untitled) < self.frame.shape[1]
        return key(title) in INDEX or (first_alone and title in self.untitled)

    def _counts_rows(self, title: str) -> bool:
        if not self.may_count_rows(title) and not (title == "column 1" and self.frame.shape[1] > 2):
            return False
        cells = self[title].astype(str)
        return len(cells) > 2 and any(
            cells.iloc[0] == str(order[0])
            and (cells == pd.Series(order, cells.index).astype(str)).all()
            for counts in (np.arange(len(cells)), np.arange(len(cells)) + 1)
            for order in (counts, counts[::-1])
        )

    def is_several(self, time: list[str]) -> bool:
        """Whether these are several columns of times, not one, or a date and a time of day."""
        return len(time) > 1 and sorted(self.kinds.get(t, "") for t in time) != ["clock", "date"]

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
        raise BadValue(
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
                raise BadValue(
                    f"`where` keeps no row: {title!r} is never {listed(map(str, values))}"
                )
        return used

    def keep_present(self, title: str) -> None:
        absent = missing(self[title])
        if absent.all():
            raise BadValue(f"column {title!r} is empty")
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
