"""The clock that turns times into whole steps."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.times import Step, Times, as_step, as_times, check_years, describe
from ltddm.errors import BadValue

MAX_STEPS = 10**15  # the core counts steps in doubles, which are exact to 9e15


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
            raise BadValue(f"the times are {describe(times)}, but the clock's are {self.sort}")
        if self.dated:
            ticks = pd.DatetimeIndex(times).as_unit("ns").astype("int64").to_numpy()
            origin, step = self.origin.value, self.step.value
            check_years(ticks.astype(float) - origin, step)
            steps = (ticks - origin + step // 2) // step
        else:
            with np.errstate(over="ignore"):
                steps = np.floor((times.to_numpy() - self.origin) / self.step + 0.5)
        if (most := float(np.abs(steps).max())) > MAX_STEPS:
            raise BadValue(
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
