"""A batch of events, as the forecaster's core takes it."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.event_log import INSTANT, STATES
from ltddm.data.events import as_log
from ltddm.data.times import as_times
from ltddm.errors import BadType, BadValue, listed, warn
from ltddm.forecast.results import OUTCOMES, Name
from ltddm.forecast.styles import Style, to_seconds

State = Literal["on", "off", "failed"] | None
WARNINGS = tuple(OUTCOMES.values())


class Rows:
    """The arguments of `learn_many`, checked. `codes` index `names`, and `kinds` index STATES."""

    def __init__(self, streams: Any, times: Any, states: Any) -> None:
        if times is None:
            table = as_log(streams).switches()
            streams, times = table["stream"], table["time"]
            states = table["state"] if table["state"].any() else None
        self._given = streams, times, states
        self.times: Any = as_times(times)
        self.style, self.seconds = Style.of(self.times), to_seconds(self.times)
        self.codes, names = _distinct(streams, len(self.times), "streams")
        if (self.codes < 0).any():
            raise BadValue(f"the stream of row {np.argmin(self.codes)} is missing")
        self.names, self.kinds = [as_name(name) for name in names], np.zeros(0, np.int8)
        if states is not None:
            places, distinct = _distinct(states, len(self.times), "states")
            self.kinds = np.array([*map(as_kind, distinct), INSTANT], np.int8)[places]

    def table(self) -> dict[str, Any]:
        """The columns with which the table of `learn_many` begins, in the types that they had."""
        streams, times, states = self._given
        unit = getattr(getattr(times, "dt", times), "unit", "us")
        dated = isinstance(self.times, pd.DatetimeIndex)
        ready = isinstance(streams, pd.Series) and streams.dtype == "str"
        table = {
            "stream": streams.array.copy() if ready else name_column(self.names).take(self.codes),
            "time": self.times.as_unit(unit) if dated else self.times.to_numpy(copy=True),
        }
        return table if states is None else table | {"state": label_column(self.kinds)}

    def warn(self, outcomes: NDArray[np.int8]) -> None:
        """Once for each sort of thing that went wrong with some of them."""
        for code in np.flatnonzero(np.bincount(outcomes[outcomes > 0])):
            if WARNINGS[code]:
                rows = np.flatnonzero(outcomes == code)
                names = listed(str(self.names[place]) for place in np.unique(self.codes[rows]))
                more = f" ({len(rows):,} are, in all)" if len(rows) > 1 else ""
                warn(f"an event of {names}, at {self.times[rows[0]]}, is {WARNINGS[code]}{more}")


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
