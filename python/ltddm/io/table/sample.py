"""What a sample of its rows shows of each column."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from ltddm._core import rough_number
from ltddm.data.spans import Ints
from ltddm.data.times import LEAST_UNIX
from ltddm.io.table import values
from ltddm.io.table import words as w
from ltddm.io.table.grid import FEW, Column, untitled

SAMPLE = 200  # rows from the top, and as many again from all over
_MOSTLY_BINARY = 0.9  # a larger share of 0 and 1 makes a column of numbers one of states
_FEW_NAMES = 0.7  # to a row: names come again
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by the number of digits
_OUTLETS = {"stdout", "stderr"}
_HOURS = r":|\d{6}.\d|\d{12}|\d[-T_ ]\d\d([-.]\d\d){2}|^\d{5}[.,]\d*[1-9]"  # in a date


class Sample:
    """One column. Its `form` is how most cells look, so a bad cell does not change its role.

    Its `kind` also heeds the title and the values: numbers under "date" are dates, and a column of
    0 and 1 holds states. `cells` are those of the sample, and `told` those that are not empty.
    """

    def __init__(self, column: Column, places: Ints) -> None:
        self.whole, self.title, self.places = column, str(column.name), places
        self.cells = _text(column, places)
        self.untitled = untitled(self.title)
        told = [cell for cell in self.cells if w.looks(cell) != "empty"]
        if not told and len(places) < len(column):  # the sample may have missed a few values
            told = _text(column, np.flatnonzero(~values.missing(column))[:SAMPLE])
        self.told = told
        census = Counter(map(w.looks, told))
        self.form = max(census, key=lambda kind: (census[kind], kind != "text"), default="empty")
        self.kind = self.form
        if self.names_streams or (not told and self.only(w.STREAM, w.STREAM)):
            self.kind = "text" if any(self.cells) else "empty"  # as NA is
        elif self.form == "number" and self.only(w.DAY):
            self.kind = "date"
        elif self.form == "number":
            binary = sum(x in (0, 1) for x in self.numbers) > _MOSTLY_BINARY * census["number"]
            self.kind = "state" if binary else "number"

    def only(self, vocabulary: w.Words, beside: w.Words = frozenset()) -> bool:
        return w.only(self.title, vocabulary, beside)

    def has(self, vocabulary: w.Words) -> bool:
        return w.has(self.title, vocabulary)

    def share(self, pattern: str) -> float:
        """The share of the cells in which this pattern is found."""
        return sum(map(bool, map(re.compile(pattern).search, self.cells))) / len(self.cells)

    @cached_property
    def said(self) -> set[str]:
        return set(map(w.folded, set(self.told)))

    @cached_property
    def series(self) -> Column:
        return pd.Series(self.cells, self.whole.index[self.places], "str", self.title)

    @cached_property
    def readings(self) -> list[float]:
        """Each cell as a number, roughly, or else NaN."""
        return list(map(rough_number, self.cells))

    @cached_property
    def numbers(self) -> list[float]:
        return [x for x in self.readings if math.isfinite(x)]

    @cached_property
    def varies(self) -> bool:
        return len(set(self.cells)) > 1 or self.whole.nunique() > 1

    @cached_property
    def compact(self) -> str | None:
        """The format of the dates that its numbers spell, as 20250314 does."""
        digits = [f"{x:.0f}" for x in self.numbers]
        if not digits or any(x % 1 for x in self.numbers):
            return None
        form = _COMPACT.get(max(map(len, digits)))
        if not form or not all(x.startswith(("19", "20")) for x in digits):
            return None
        return form if pd.to_datetime(digits, format=form, errors="coerce").notna().all() else None

    @property
    def outlets(self) -> bool:
        """Whether it says only where a program wrote, which is another sense of "stream"."""
        return bool(self.told) and _OUTLETS.issuperset(self.told)

    @property
    def names_streams(self) -> bool:
        return self.only({"stream", "streams"}, {"name", "id"}) and not self.outlets

    @property
    def unique(self) -> bool:
        return len(set(self.cells)) == len(self.cells)

    @property
    def ordered(self) -> bool:
        """Whether its numbers only rise, or only fall."""
        rising = sorted(self.numbers)
        return self.numbers in (rising, rising[::-1]) and len(set(rising)) > min(len(rising) - 1, 1)

    @property
    def fractional(self) -> bool:
        return self.kind == "number" and any(x % 1 for x in self.numbers)

    @property
    def unix(self) -> bool:
        return self.kind == "number" and min(self.numbers, default=0) >= LEAST_UNIX

    @property
    def is_names(self) -> bool:
        """Whether most rows have text in it, and that is no state."""
        return self.kind == "text" and not self.switches and self.share(".") > w.MOST

    @property
    def is_prose(self) -> bool:
        """Whether it holds sentences, most of which come once."""
        worded = self.share(r"( \S+){3}") > w.MOST
        return worded and self.whole.nunique() > _FEW_NAMES * len(self.whole)

    @property
    def may_name(self) -> bool:
        """Whether its cells come again as names do."""
        return not self.fractional and 1 < len(set(self.cells)) < _FEW_NAMES * len(self.cells)

    @property
    def counts_rows(self) -> bool:
        """Whether it counts up or down by one, from 0 or from 1."""
        orders = self.places, len(self.whole) - 1 - self.places
        return any(self.readings == (order + k).tolist() for order in orders for k in (0, 1))

    @property
    def binary(self) -> bool:
        """Whether every cell is a state, though a threshold is given for other columns."""
        states = self.kind == "state" and not self.has(w.MEASURE)
        return states and values.matches(self.whole, [*w.IS_ON, *w.MISSING]).all().item()

    @property
    def has_hours(self) -> bool:
        """Whether its dates have times of day. A stray cell of text does not count."""
        dates = [cell for cell in self.told if w.looks(cell) != "text"]
        return any(re.search(_HOURS, cell) and not re.search(w.MIDNIGHT, cell) for cell in dates)

    @property
    def endings(self) -> bool:
        """Whether it says only how runs ended. "Finished" does if no start comes with it."""
        alone = {"finished", "ended"} if len(self.told) >= FEW else set()
        return bool(self.said) and self.said <= w.ENDINGS | alone

    @property
    def switches(self) -> bool:
        """Whether it says ON or OFF, even if it says other things too."""
        if self.kind != "text" or self.endings:
            return self.kind == "state" and not self.endings
        if self.has(w.STATE):
            stated = self.has({"state"}) and not self.said & w.ENDINGS
            return stated or bool(self.said & {*w.IS_ON})
        return self.said >= {"on", "off"} or set() < self.said <= {*w.SWITCHES, *w.ENDINGS}


def sample(cells: pd.DataFrame) -> list[Sample]:
    spread = np.linspace(0, len(cells) - 1, SAMPLE).astype(int)
    places = np.union1d(np.arange(min(SAMPLE, len(cells))), spread)
    return [Sample(cells[title], places) for title in cells.columns]


def repeats(told: Sequence[object], streams: list[Sample]) -> float:
    """The share of the first rows that say what their stream's last said. None tells nothing."""
    last: dict[object, object] = {}
    same = []
    for row, said in enumerate(told[:SAMPLE]):
        if said is not None:
            stream = tuple(column.cells[row] for column in streams)
            same += [last[stream] == said] if stream in last else []
            last[stream] = said
    return sum(same) / len(same) if len(same) >= FEW else math.nan


def _text(column: Column, places: Ints) -> list[str]:
    if values.is_text(column):  # `take` would first join the chunks of the whole column
        cells = pa.array(column)
        return [cells[k].as_py() or "" for k in places.tolist()]
    return ["" if pd.isna(cell) else str(cell) for cell in column.iloc[places].tolist()]
