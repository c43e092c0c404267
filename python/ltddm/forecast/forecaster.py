"""Online forecasts of each stream's next event."""

import math
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm import runtime, storage
from ltddm._core import forecast as core
from ltddm.data.times import Time, as_times
from ltddm.errors import BadType, BadValue
from ltddm.forecast import styles
from ltddm.forecast.styles import DATED, NUMBER, Style
from ltddm.storage import Archive, StrPath

Name = str | int
State = Literal["on", "off"] | None

STATUSES = ("warming up", "on time", "early", "overdue", "paused")
FORECAST_COLUMNS = ("predicted", "earliest", "latest", "deadline")
_KINDS: dict[Any, int] = {None: 0, "on": 1, "off": 2}
_ARRAYS = {"doubles": np.float64, "floats": np.float32, "shorts": np.uint16}


class Forecast(NamedTuple):
    """The next event's time, the band around it, and the time after which it is overdue."""

    time: Any
    earliest: Any
    latest: Any
    deadline: Any


class Forecaster:
    """Learns, one event at a time, when each of any number of named streams fires next.

    `coverage` is the share of events that the band should hold. Instants less than `min_gap`
    apart are one event, at the time of the first. `learn_many` uses `n_jobs` threads.
    """

    def __init__(
        self,
        coverage: float = 0.9,
        min_gap: float | timedelta | np.timedelta64 | None = None,
        n_jobs: int = 1,
    ) -> None:
        if isinstance(coverage, bool) or not isinstance(coverage, float | Real):
            raise BadType(f"coverage must be a number between 0 and 1, not {coverage!r}")
        if not 0 < coverage < 1:
            raise BadValue(f"coverage must be between 0 and 1, such as 0.9, not {coverage}")
        runtime.threads(n_jobs)
        self._core = core.Forecaster(float(coverage), _seconds(min_gap))
        self._params: dict[str, Any] = {"coverage": coverage, "min_gap": min_gap, "n_jobs": n_jobs}
        self._lock = threading.RLock()
        self._numbers: dict[Name, int] = {}  # the core's number for each stream
        self._free: list[int] = []  # numbers of forgotten streams
        self._styles = [NUMBER]  # in the order of the core's zones
        self._sort: str | None = None

    @property
    def coverage(self) -> float:
        return float(self._params["coverage"])

    @property
    def min_gap(self) -> Any:
        return self._params["min_gap"]

    @property
    def n_jobs(self) -> int:
        return int(self._params["n_jobs"])

    @property
    def streams(self) -> tuple[Name, ...]:
        """The names of the streams, sorted."""
        with self._lock:
            return tuple(sorted(self._numbers, key=lambda name: (isinstance(name, str), name)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._params)

    def clone(self) -> Self:
        """A forecaster with the same settings that has learned nothing."""
        return type(self)(**self._params)

    def __repr__(self) -> str:
        return f"Forecaster({', '.join(f'{k}={v!r}' for k, v in self._params.items())})"

    def learn_one(self, stream: Name, time: Time, state: State = None) -> None:
        """Learn one event. A stream with durations gives the `state` that it switches to."""
        with self._lock:
            kind = 0 if state is None else _kind(state)
            if self._sort == "numbers" and (
                isinstance(time, float) or (isinstance(time, int) and 1 < time < 2**63)  # no bool
            ):
                seconds, sort, zone = time, self._sort, 0
            else:
                seconds, style = styles.parse(time)
                sort, zone = style.sort, self._zone(style)
            number = self._numbers.get(stream if type(stream) is str else _name(stream))
            if number is None:
                with self._admitting([_name(stream)], sort) as (number,):
                    self._core.learn(number, seconds, kind, zone)
            elif not self._core.learn(number, seconds, kind, zone):
                _report(f"an event of {stream!r} is older than its last one, and was")

    def predict_one(self, stream: Name) -> Forecast | None:
        """The stream's next event, or None before its first interval and while it is paused."""
        with self._lock:
            number = self._numbers.get(stream)
            if number is None or (times := self._core.predict(number)) is None:
                return None
            if self._sort == "numbers":
                return tuple.__new__(Forecast, times)  # quicker than the class's own
            return Forecast(*map(self._styles[self._core.zone(number)].one, times))

    def learn_many(self, streams: Any, times: Any, states: Any = None) -> pd.DataFrame:
        """Learn events in order of time, and give the forecast that stood just before each.

        The rows are in input order. `streams` is a name for each time, or one name for all.
        """
        index = as_times(times)
        style, seconds = Style.of(index), styles.to_seconds(index)
        codes, names = _factorize(streams, len(index))
        kinds = _kinds(states, len(index))
        with self._lock, runtime.progress("Learning") as progress:
            zone = self._zone(style) if len(index) else 0
            new = [name for name in names if name not in self._numbers]
            with self._admitting(new, style.sort) as vacancies:
                fresh = dict(zip(new, vacancies, strict=True))
                numbers = np.array([fresh.get(n, self._numbers.get(n)) for n in names], np.int64)
                before, out_of_order = self._core.learn_many(
                    numbers[codes], seconds, kinds, zone, runtime.threads(self.n_jobs), progress
                )
        if out_of_order:
            _report(f"events older than their stream's last one ({out_of_order:,}) were")
        unit: Any = getattr(getattr(times, "dt", times), "unit", "us")
        table = {
            "stream": _column(names).take(codes),
            "time": index.as_unit(unit) if isinstance(index, pd.DatetimeIndex) else seconds.copy(),
        }
        if states is not None:
            table["state"] = _labels(kinds, _KINDS)
        table |= dict(zip(FORECAST_COLUMNS, map(style.many, before.T), strict=True))
        return pd.DataFrame(table, copy=False)

    def status(self, now: Time) -> pd.DataFrame:
        """A row for each stream: its status at `now`, its last event, its forecast and counts."""
        seconds, style = styles.parse(now, "now")
        with self._lock:
            self._check_sort(style, "now is one of the")
            names = self.streams
            times, counts = self._core.summaries(self._order(names), seconds)
            zones = {known.zone for known in self._styles if known.sort == style.sort}
        if len(zones) == 1:
            style = style._replace(zone=zones.pop())
        table = {"stream": _column(names), "status": _labels(counts[:, 0], STATUSES)}
        if counts[:, 1].any():
            table["state"] = _labels(counts[:, 1], _KINDS)
        table |= dict(zip(("last", *FORECAST_COLUMNS), map(style.many, times.T), strict=True))
        table |= dict(zip(("events", "duplicates", "out_of_order"), counts.T[2:], strict=True))
        return pd.DataFrame(table)

    def pause(self, stream: Name) -> None:
        """Raise no alarm for a stream until its next event, and do not learn the wait for it."""
        with self._lock:
            self._core.pause(self._number(stream))

    def forget(self, stream: Name) -> None:
        """Remove a stream and all that was learned of it."""
        with self._lock:
            self._core.forget(self._number(stream))
            self._free.append(self._numbers.pop(stream))

    def save(self, path: StrPath) -> None:
        """Write the whole state, atomically. `ltddm.load` reads it."""
        storage.write(path, self._to_archive())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_archive, (self._to_archive(),)

    def _to_archive(self) -> Archive:
        with self._lock:
            names = self.streams
            header = {
                "coverage": self.coverage,
                "min_gap": None if self.min_gap is None else _seconds(self.min_gap),
                "n_jobs": self.n_jobs,
                "streams": list(names),
                "times": self._sort,
                "styles": [list(style) for style in self._styles[1:]],
            }
            arrays: dict[str, Any] = dict(
                zip(_ARRAYS, self._core.state(self._order(names)), strict=True)
            )
        return Archive("Forecaster", header, arrays)

    @classmethod
    def _from_archive(cls, saved: Archive) -> Self:
        header = saved.header
        try:
            self = cls(header["coverage"], header["min_gap"], header["n_jobs"])
            self._sort = header["times"]
            for fields in header["styles"]:
                if (style := Style(*fields)).type not in DATED:
                    raise BadValue(f"unknown type of time {style.type!r}")
                self._add_style(style)
            arrays = [saved.arrays[k].astype(v, casting="equiv") for k, v in _ARRAYS.items()]
            count = self._core.restore(*arrays)
            self._numbers = {_name(name): i for i, name in enumerate(header["streams"])}
            sorts = {self._styles[self._core.zone(i)].sort for i in range(count)}
            if not len(self._numbers) == len(header["streams"]) == count or sorts - {self._sort}:
                raise BadValue("its streams do not match their state")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise BadValue(f"the saved forecaster is damaged: {error}") from None
        return self

    def _order(self, names: Sequence[Name]) -> NDArray[np.int64]:
        return np.array([self._numbers[name] for name in names], np.int64)

    def _number(self, stream: Name) -> int:
        if stream not in self._numbers:
            raise BadValue(f"unknown stream {stream!r}")
        return self._numbers[stream]

    @contextmanager
    def _admitting(self, names: list[Name], sort: str) -> Iterator[list[int]]:
        """Number new streams, and keep their names if the core took them, even after Ctrl-C."""
        if (total := len(self._numbers) + len(names)) > core.MOST_STREAMS:
            raise BadValue(
                f"that makes {total:,} streams, and a forecaster holds {core.MOST_STREAMS:,}: "
                "split them over several, as ltddm.cluster does"
            )
        reused = self._free[: -len(names) - 1 : -1]
        first = len(self._numbers) + len(self._free)
        numbers = [*reused, *range(first, first + len(names) - len(reused))]
        try:
            yield numbers
        finally:
            if names and self._core.holds(numbers[0]):
                del self._free[-len(names) :]
                self._numbers.update(zip(names, numbers, strict=True))
                self._sort = sort

    def _check_sort(self, style: Style, what: str) -> None:
        if self._numbers and style.sort != self._sort:
            raise BadType(f"{what} {style.sort}, but this forecaster has learned {self._sort}")

    def _zone(self, style: Style) -> int:
        self._check_sort(style, "these times are")
        return self._styles.index(style) if style in self._styles else self._add_style(style)

    def _add_style(self, style: Style) -> int:
        zone = self._core.add_zone(*styles.offsets(style.zone))
        self._styles.append(style)
        return zone


def _report(what: str) -> None:
    warnings.warn(f"{what} counted in out_of_order, but not learned", stacklevel=3)


def _seconds(min_gap: Any) -> float:
    if isinstance(min_gap, timedelta | np.timedelta64):
        min_gap = pd.Timedelta(min_gap).total_seconds()
    if min_gap is not None and (isinstance(min_gap, bool) or not isinstance(min_gap, float | Real)):
        raise BadType(f"min_gap must be a number, a timedelta or None, not {min_gap!r}")
    if not 0 <= float(min_gap or 0) < math.inf:
        raise BadValue(f"min_gap must be finite and not negative, not {min_gap}")
    return float(min_gap or 0)


def _name(stream: Any) -> Name:
    if isinstance(stream, str):
        return str(stream)
    if isinstance(stream, bool) or not isinstance(stream, Integral):
        raise BadType(f"a stream's name must be text or a whole number, not {stream!r}")
    return int(stream)


def _kind(state: Any) -> int:
    if not isinstance(state, str) or state not in _KINDS:
        raise BadValue(f"a state must be 'on' or 'off', not {state!r}")
    return _KINDS[state]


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


def _factorize(streams: Any, count: int) -> tuple[NDArray[np.intp], list[Name]]:
    codes, names = _distinct(streams, count, "streams")
    if (codes < 0).any():
        raise BadValue(f"the stream of row {np.argmin(codes)} is missing")
    return codes, [_name(name) for name in names]


def _kinds(states: Any, count: int) -> NDArray[np.int8]:
    if states is None:
        return np.zeros(0, np.int8)
    codes, distinct = _distinct(states, count, "states")
    return np.array([*map(_kind, distinct), 0], np.int8)[codes]


def _column(names: Sequence[Name]) -> Any:
    return pd.Index(list(names), dtype=None if names else str).array


def _labels(codes: NDArray[Any], labels: Iterable[str | None]) -> Any:
    return pd.array(list(labels), dtype="str").take(codes)
