"""Times, which are numbers or datetimes, and the clock that turns them into whole steps."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MAX_STEPS = 10**15  # the core counts steps in doubles, which are exact to 9e15

Time = float | date | np.datetime64 | str
Step = float | timedelta | np.timedelta64 | str
Times = pd.Index  # of float64, or of datetime64[ns] with or without a zone

_UNITS = ((86400, "d"), (3600, "h"), (60, "min"))
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


def as_times(values: Any, what: str = "times") -> Times:
    """Check and convert a sequence of times. Text must be ISO 8601; timedeltas become seconds."""
    if (values.ndim if hasattr(values, "ndim") else np.array(values, object).ndim) != 1:
        raise ValueError(f"{what} must be a flat sequence of numbers or datetimes")
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        values = np.ma.filled(values.astype(float), np.nan)  # pandas takes only some types
    try:
        index: Times = pd.Index(values)
        index = index.astype(float) if index.inferred_type in _NUMBERS else index
    except OverflowError:
        raise ValueError(f"{what} must be finite, but one is too large") from None
    if index.empty and not isinstance(index, pd.DatetimeIndex):
        return index.astype(float)
    if index.hasnans:
        raise ValueError(f"{what} must not be missing, but one is NaN or NaT")
    if isinstance(index, pd.TimedeltaIndex):
        index = index.total_seconds()
    if index.dtype.kind == "f":
        if not np.isfinite(index).all():
            raise ValueError(f"{what} must be finite, but one is infinite")
        return index
    if index.inferred_type not in ("datetime64", "datetime", "date", "string"):
        raise TypeError(
            f"{what} must be a flat sequence of numbers or of datetimes, not {index.inferred_type}"
        )
    try:
        dates = index if isinstance(index, pd.DatetimeIndex) else _datetimes(index.tolist())
        return dates.as_unit("ns")
    except (ValueError, TypeError) as error:
        cause = str(error).splitlines()[0].removesuffix(" You might want to try:")
        raise ValueError(f"{what} are not usable datetimes: {cause}") from None


def _datetimes(values: list[Any]) -> pd.DatetimeIndex:
    """In the zone of the first, as theirs may differ."""
    if words := [v for v in values if isinstance(v, str) and not v[:1].isdigit()]:
        raise ValueError(f"{words[0]!r} is not ISO 8601")  # pandas would take "now" and "NaT"
    utc = pd.to_datetime(values, format="ISO8601", utc=True)
    if len({pd.Timestamp(value).tz is None for value in values}) > 1:
        raise ValueError("some have a time zone and some do not")
    return pd.DatetimeIndex(utc).tz_convert(pd.Timestamp(values[0]).tz)


def describe(times: Times) -> str:
    """Which sort of times these are. Only times of one sort can be compared."""
    if not isinstance(times, pd.DatetimeIndex):
        return "numbers"
    return "datetimes without a zone" if times.tz is None else "datetimes with a zone"


def join(parts: list[Times]) -> Times:
    """Concatenate times of one sort, in the first part's zone."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(sorts := {describe(part) for part in parts}) > 1:
        raise TypeError(f"times mix {' and '.join(sorted(sorts))}")
    if isinstance(first := parts[0], pd.DatetimeIndex) and first.tz is not None:
        parts = [pd.DatetimeIndex(part).tz_convert(first.tz) for part in parts]
    joined: Times = parts[0].append(parts[1:])
    return joined


def as_step(step: Step, dated: bool, what: str = "step") -> Any:
    """A length of time: a Timedelta for datetimes, and else a float."""
    if isinstance(step, str):
        with suppress(ValueError):  # pandas would take "5" as nanoseconds
            step = float(step)
    if isinstance(step, timedelta | np.timedelta64 | str):
        try:
            length = pd.Timedelta(step).as_unit("ns")
        except ValueError:
            raise ValueError(f"{what} must be a number or a duration, not {step!r}") from None
        if not length > pd.Timedelta(0):
            raise ValueError(f"{what} must be positive, not {step}")
        if not dated:
            raise TypeError(f"the times are plain numbers, so {what} must be one too, not {step!r}")
        return length
    if isinstance(step, bool) or not isinstance(step, Real):
        raise TypeError(f"{what} must be a number or a timedelta, not {step!r}")
    if not 0 < step < math.inf:
        raise ValueError(f"{what} must be positive and finite, not {step}")
    if dated and not 1e-9 <= step <= 9e9:
        raise ValueError(f"with datetimes, {what} must be from 1e-9 to 9e9 seconds, not {step}")
    return pd.Timedelta(round(step * 1e9), "ns") if dated else float(step)


def spoken(length: Any) -> str:
    """A length of time for people, such as '12.5 min'."""
    if not isinstance(length, timedelta):
        return f"{length:g}"
    seconds = pd.Timedelta(length) / pd.Timedelta(1, "s")
    size, unit = next((pair for pair in _UNITS if abs(seconds) >= pair[0]), (1, "s"))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def elapsed(times: Times, since: Any) -> NDArray[np.float64]:
    """The time since another, which for datetimes is in seconds. What is missing is NaN."""
    if not isinstance(times, pd.DatetimeIndex):
        if float(times.max()) - float(since) == math.inf:
            raise ValueError("the times are too far apart for any step")
        return np.asarray(times - since, float)
    if len(times):
        _check_years(np.array([times.max().value - since.value], float), 0)
    return np.asarray((times - since) / pd.Timedelta(1, "s"), float)


def _check_years(nanoseconds: NDArray[np.float64], step: int) -> None:
    if np.abs(nanoseconds).max() + step > 9e18:
        raise ValueError("the times cover more than 285 years: give them as numbers")


@dataclass(frozen=True)
class Clock:
    """Step k is at `origin + (first + k) * step`. An array's clock is not timed: it counts steps.

    A slice moves `first` and not `origin`, so that it names each step exactly as its parent does.
    """

    origin: Any = 0
    step: Any = 1
    first: int = 0
    timed: bool = False

    @classmethod
    def starting(cls, origin: Any, step: Step) -> Self:
        dated = isinstance(origin, pd.Timestamp)
        return cls(origin if dated else float(origin), as_step(step, dated), timed=True)

    @property
    def dated(self) -> bool:
        return isinstance(self.origin, pd.Timestamp)

    @property
    def sort(self) -> str:
        return describe(pd.Index([self.origin]))

    def shifted(self, steps: int) -> Self:
        return replace(self, first=self.first + steps)

    def steps(self, times: Times) -> NDArray[np.int64]:
        """The nearest step to each time."""
        if times.empty:
            return np.zeros(0, np.int64)
        if describe(times) != self.sort:
            raise ValueError(f"the times are {describe(times)}, but the clock's are {self.sort}")
        if self.dated:
            ticks = pd.DatetimeIndex(times).as_unit("ns").astype("int64").to_numpy()
            origin, step = self.origin.value, self.step.value
            _check_years(ticks.astype(float) - origin, step)
            steps = (ticks - origin + step // 2) // step
        else:
            with np.errstate(over="ignore"):
                steps = np.floor((times.to_numpy() - self.origin) / self.step + 0.5)
        if (most := float(np.abs(steps).max())) > MAX_STEPS:
            raise ValueError(
                f"a step of {self.step} makes a clock of {most:.3g} steps, and the limit is "
                f"{MAX_STEPS:.0e}: use a coarser step"
            )
        return np.asarray(steps, np.int64) - self.first

    def step_at(self, time: Any, what: str = "time") -> int:
        return int(self.steps(as_times([time], what))[0])

    def times(self, steps: NDArray[Any]) -> Times:
        """The time of each step. For datetimes, NaN, infinity and the far future are NaT."""
        steps = steps + self.first
        if self.dated:
            known = np.abs(steps * float(self.step.value) + self.origin.value) < 9.2e18
            ticks = np.where(known, steps, 0).astype(np.int64) * self.step.value + self.origin.value
            stamps = pd.DatetimeIndex(np.where(known, ticks, pd.NaT.value).view("M8[ns]"))
            zone = self.origin.tz
            return stamps if zone is None else stamps.tz_localize("UTC").tz_convert(zone)
        times: Times = pd.Index(self._numbers(steps) if self.timed else steps)
        return times

    def _numbers(self, steps: NDArray[Any]) -> Any:
        per_unit = round(1 / self.step) if self.step > 1e-18 else 0
        if per_unit > 1 and 1 / per_unit == self.step:  # 57 / 100 is 0.57; 57 * 0.01 is not
            whole = round(self.origin * per_unit) if abs(self.origin) < 1e18 else 0
            if whole / per_unit == self.origin:
                return (steps + float(whole)) / per_unit
            return self.origin + steps / per_unit
        return self.origin + steps * self.step

    def time_at(self, step: int) -> Any:
        return self.times(np.array([step])).tolist()[0]

    def to_json(self) -> dict[str, Any]:
        fields = {"origin": self.origin, "step": self.step, "first": self.first}
        if self.dated:
            fields |= {"origin": self.origin.isoformat(), "step": self.step.value}
            fields["zone"] = getattr(self.origin.tz, "key", None)
        return fields | {"timed": self.timed}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        origin, step = fields["origin"], fields["step"]
        if isinstance(origin, str):
            origin, step = pd.Timestamp(origin).as_unit("ns"), pd.Timedelta(step, "ns")
            origin = origin.tz_convert(fields["zone"]) if fields["zone"] else origin
        return cls(origin, step, fields["first"], fields["timed"])
