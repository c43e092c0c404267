"""A batch of events, as the forecaster's core takes it."""

import warnings
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.event_log import STATES
from ltddm.data.events import as_log
from ltddm.data.times import Times, as_times
from ltddm.errors import BadType, BadValue, listed
from ltddm.forecast.results import OUTCOMES, Name

State = Literal["on", "off", "failed"] | None
WARNINGS = tuple(OUTCOMES.values())
_NO_KINDS = np.zeros(0, np.int8)


class Rows(NamedTuple):
    names: list[Name]
    codes: NDArray[np.intp]  # each row's place in `names`
    times: Times
    kinds: NDArray[np.int8]  # each row's place in STATES, or none if no state was given
    unit: Any  # in which datetimes came
    streams: Any  # as they came

    @classmethod
    def of(cls, streams: Any, times: Any, states: Any) -> Self:
        """From the arguments of `learn_many`."""
        if times is None:
            table = as_log(streams).switches()
            streams, times = table["stream"], table["time"]
            states = table["state"] if table["state"].any() else None
        index = as_times(times)
        codes, names = _distinct(streams, len(index), "streams")
        if (codes < 0).any():
            raise BadValue(f"the stream of row {np.argmin(codes)} is missing")
        kinds = _NO_KINDS
        if states is not None:
            places, distinct = _distinct(states, len(index), "states")
            kinds = np.array([*map(as_kind, distinct), 0], np.int8)[places]
        unit = getattr(getattr(times, "dt", times), "unit", "us")
        return cls([as_name(name) for name in names], codes, index, kinds, unit, streams)

    def table(self) -> dict[str, Any]:
        """The columns with which the table of `learn_many` begins."""
        dated = isinstance(times := self.times, pd.DatetimeIndex)
        given = pd.DatetimeIndex(times).as_unit(self.unit) if dated else times.to_numpy(copy=True)
        ready = isinstance(self.streams, pd.Series) and self.streams.dtype == "str"
        names = self.streams.array.copy() if ready else name_column(self.names).take(self.codes)
        table = {"stream": names, "time": given}
        return table if self.kinds is _NO_KINDS else table | {"state": label_column(self.kinds)}

    def warn(self, outcomes: NDArray[np.int8]) -> None:
        """Once for each sort of thing that went wrong with some of them."""
        for code, count in enumerate(np.bincount(outcomes[outcomes > 0]).tolist()):
            if count and WARNINGS[code]:
                rows = np.flatnonzero(outcomes == code)
                names = listed([str(self.names[place]) for place in np.unique(self.codes[rows])])
                more = f" ({count:,} are, in all)" if count > 1 else ""
                what = f"an event of {names}, at {self.times[rows[0]]}, is"
                warnings.warn(f"{what} {WARNINGS[code]}{more}", stacklevel=3)


def as_name(stream: Any) -> Name:
    if isinstance(stream, str):
        return str(stream)
    if isinstance(stream, bool) or not isinstance(stream, Integral):
        raise BadType(f"a stream's name must be text or a whole number, not {stream!r}")
    return int(stream)


def as_kind(state: Any) -> int:
    if not isinstance(state, str) or state not in STATES:
        raise BadValue(f"a state must be 'on' or 'off', or 'failed', not {state!r}")
    return STATES.index(state)


def name_column(names: Sequence[Name]) -> Any:
    return pd.Index(list(names), dtype=None if names else str).array


def label_column(codes: NDArray[Any], labels: Iterable[str | None] = STATES) -> Any:
    return pd.array(list(labels), dtype="str").take(codes)


def _distinct(values: Any, count: int, what: str) -> tuple[NDArray[np.intp], list[Any]]:
    """Each value's place among the distinct ones, and those. A missing value is at -1."""
    if isinstance(values, str | Integral):
        return np.zeros(count, np.intp), [values] * min(count, 1)
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = np.asarray(values, None if isinstance(values, np.ndarray) else object)
    if values.shape != (count,):
        raise BadValue(f"{what} must have the shape of the times, ({count},), not {values.shape}")
    codes, distinct = pd.factorize(values)
    return codes, distinct.tolist()
