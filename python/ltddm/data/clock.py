"""The clock that turns times into whole steps."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.spans import Ints
from ltddm.data.times import (
    Raw,
    Step,
    Times,
    as_step,
    as_times,
    check_years,
    describe,
    plain_length,
    raw,
    spoken,
    unix_unit,
)
from ltddm.data.zones import ZoneName, named_zone, zone_name
from ltddm.errors import BadValue

MAX_STEPS = 10**15  # the core counts steps in doubles, which are exact to 9e15
LAST_NANOSECOND = 9.22e18  # either side of 1970: a little past the years 1678 to 2261
CENTURY = 100 * 365.25 * 86400
ROUNDING = 1e-6  # of a step: a time this close to a step's is that step's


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
        return describe(self.origin)

    @property
    def tz(self) -> Any:
        return getattr(self.origin, "tz", None)

    @property
    def unit(self) -> float:
        """The step as a plain number, which for datetimes is in seconds."""
        return float(self.step.value / 1e9 if self.dated else self.step)

    @property
    def zone(self) -> ZoneName:
        """The name of the time zone. One that has none is taken as its offset at the origin."""
        try:
            return zone_name(self.tz)
        except BadValue:
            return int(self.origin.utcoffset().total_seconds())

    def at(self, first: int) -> Self:
        """The same steps, counted from another. At 0 it is the clock of the whole."""
        return type(self)(self.origin, self.step, first, self.timed)

    def matches(self, other: Self) -> bool:
        """Whether the two count the same steps from the same origin, whatever their `first`."""
        return (self.timed, self.step, self.origin) == (other.timed, other.step, other.origin)

    def steps(self, times: Times) -> Ints:
        """The nearest step to each time."""
        if len(times) and describe(times) != self.sort:
            raise BadValue(f"the times are {describe(times)}, but the clock's are {self.sort}")
        return self.nearest(raw(times))

    def nearest(self, values: Raw) -> Ints:
        """The nearest step to each raw time."""
        if not len(values):
            return np.zeros(0, np.int64)
        if self.dated:
            ticks, origin, step = values.view(np.int64), self.origin.value, self.step.value
            check_years(np.array([ticks.min(), ticks.max()], float) - origin, step)
            steps = (ticks - origin + step // 2) // step
        else:
            with np.errstate(over="ignore"):
                steps = (values - self.origin) / self.step + 0.5
            np.floor(steps, out=steps)
        if (most := float(max(-steps.min(), steps.max()))) > MAX_STEPS:
            raise BadValue(
                f"a step of {self.step} makes a clock of {most:.3g} steps, and the limit is "
                f"{MAX_STEPS:.0e}: use a coarser step"
            )
        whole: Ints = steps.astype(np.int64, copy=False)
        return whole - self.first if self.first else whole

    def step_at(self, time: Any, what: str = "time") -> int:
        return int(self.steps(as_times([time], what, self.tz))[0])

    def reached(self, times: Times) -> Ints:
        """The last step at or before each time."""
        steps = self.steps(times)
        return np.where((self.times(steps) - times) / self.step > ROUNDING, steps - 1, steps)

    def times(self, steps: NDArray[Any]) -> Times:
        """The time of each step. For datetimes, NaN, infinity and the far future are NaT."""
        return self.index(self.values(steps))

    def values(self, steps: NDArray[Any]) -> Raw:
        """The raw time of each step."""
        steps = steps + self.first
        if self.dated:
            return _instants(self.origin.value, self.step.value, steps)
        return _numbers(self.origin, self.step, steps) if self.timed else steps

    @staticmethod
    def bounds(clocks: list["Clock"], lengths: Ints) -> tuple[Raw, Raw]:
        """The raw times at which each of some clocks of one sort begins, and so many steps on."""
        steps = np.array([own.first for own in clocks]) + np.outer([0, 1], lengths)
        if clocks[0].dated:
            origins, sizes = np.transpose([(own.origin.value, own.step.value) for own in clocks])
            starts, ends = _instants(origins, sizes, steps)
        else:
            origins, sizes = np.transpose([(own.origin, own.step) for own in clocks])
            starts, ends = np.empty(steps.shape)
            for size in np.unique(sizes):
                alike = sizes == size
                starts[alike], ends[alike] = _numbers(origins[alike], size, steps[:, alike])
        return starts, ends

    def index(self, values: Raw) -> Times:
        """Raw times as an Index, in this clock's zone."""
        if self.tz is not None:
            return pd.DatetimeIndex(values, tz="UTC").tz_convert(self.tz)
        times: Times = pd.Index(values, copy=False)
        return times

    def lengths(self, steps: NDArray[Any]) -> Any:
        """How long each of these numbers of steps lasts. For datetimes, for ever is NaT."""
        if self.dated:
            ticks = steps * float(self.step.value)
            known = np.where(np.abs(ticks) < LAST_NANOSECOND, ticks, np.nan)
            return pd.to_timedelta(known, "ns").round("us")
        return steps * self.step

    def spoken(self, steps: float) -> str:
        """A number of steps for people, as a length of time if the clock has times."""
        if not self.timed:
            return f"{steps:,.0f} step{'' if steps == 1 else 's'}"
        if self.dated and steps * self.unit >= CENTURY:
            return "over a century"
        return spoken(pd.Timedelta(steps * self.unit, "s") if self.dated else steps * self.unit)

    def count(self, length: Step, what: str) -> float:
        """How many steps a length of time is. It is given as a step would be."""
        unit = unix_unit(self.origin)  # Unix times are numbers, but their unit is known
        given = plain_length(length, what, unit) if unit else as_step(length, self.dated, what)
        steps = float(given / self.step)
        return float(round(steps)) if abs(steps - round(steps)) < ROUNDING else steps

    def time_at(self, step: int) -> Any:
        return self.times(np.array([step])).tolist()[0]

    def to_json(self) -> dict[str, Any]:
        if not self.dated:
            return dict(vars(self))
        origin, step = self.origin.isoformat(), self.step.value
        return vars(self) | {"origin": origin, "step": step, "zone": self.zone}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        origin, step = fields["origin"], fields["step"]
        if isinstance(origin, str):
            origin, step = pd.Timestamp(origin).as_unit("ns"), pd.Timedelta(step, "ns")
            origin = origin.tz_convert(named_zone(fields["zone"])) if fields["zone"] else origin
        return cls(origin, step, fields["first"], fields["timed"])


def _instants(origin: Any, step: Any, steps: NDArray[Any]) -> Raw:
    """From nanoseconds."""
    known = np.abs(steps * (1.0 * step) + origin) < LAST_NANOSECOND
    ticks = np.where(known, steps, 0).astype(np.int64) * step + origin
    return np.where(known, ticks, pd.NaT.value).view("M8[ns]")


def _numbers(origin: Any, step: float, steps: NDArray[Any]) -> Raw:
    """Where it can, it divides: 57 / 100 is 0.57, and 57 * 0.01 is not."""
    per_unit = float(np.rint(1 / step))
    if per_unit <= 1 or 1 / per_unit != step:
        return np.asarray(origin + steps * step)
    whole = np.rint(origin * per_unit)
    exact = whole / per_unit == origin
    return np.asarray(np.where(exact, (steps + whole) / per_unit, origin + steps / per_unit))
