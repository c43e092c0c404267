"""The forecaster counts in seconds. A style gives times back in the form in which they came."""

import math
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm._core import forecast as core
from ltddm.data.times import Time, Times, as_times, ticks
from ltddm.data.zones import ZoneName, named_zone, zone_name
from ltddm.errors import BadType, BadValue
from ltddm.forecast.results import Forecast, converting

Floats = NDArray[np.float64]

# For each type of dated time, what makes one from a datetime, and the class of its forecasts.
DATED: dict[str, Any] = {
    "datetime": lambda time: time,
    "Timestamp": pd.Timestamp,
    "datetime64": lambda time: time if time is pd.NaT else np.datetime64(time),
}
_FROM_NUMPY: dict[type, Any] = {np.datetime64: pd.Timestamp, np.int64: int}
_FORECASTS = {name: converting(DATED[name]) for name in ("Timestamp", "datetime64")}


class Style(NamedTuple):
    type: str = "number"  # or one of DATED
    zone: ZoneName = None  # which numbers have only if they are Unix times
    second: float = 1  # in their unit

    @classmethod
    def of(cls, times: Times) -> Self:
        dated = isinstance(times, pd.DatetimeIndex)
        return cls("Timestamp", zone_name(getattr(times, "tz", None))) if dated else cls()

    @property
    def sort(self) -> str:
        """Only times of one sort can be compared."""
        if self.type == "number":
            return "numbers"
        return "datetimes without a zone" if self.zone is None else "datetimes with a zone"

    def form(self) -> tuple[Any, Any, Any]:
        """How the core gives single times: the class of Forecast, their maker, and their zone."""
        return _FORECASTS.get(self.type, Forecast), DATED.get(self.type), named_zone(self.zone)

    def many(self, seconds: Floats) -> Any:
        if self.type == "number":
            return seconds
        times = pd.DatetimeIndex(core.to_microseconds(seconds).view("M8[us]"), copy=False)
        zone = named_zone(self.zone)
        return times if zone is None else times.tz_localize(UTC).tz_convert(zone)


NUMBER = Style()


def to_seconds(times: Times) -> Floats:
    dated = isinstance(times, pd.DatetimeIndex)
    return core.from_nanoseconds(ticks(times)) if dated else times.to_numpy(float)


def parse(time: Time, what: str = "time") -> tuple[float, Style]:
    """One time in seconds, and its style."""
    if pd.api.types.is_list_like(time):
        raise BadType(f"{what} must be one number or datetime, not {type(time).__name__}")
    if isinstance(time, float) and math.isnan(time):
        raise BadValue(f"{what} must be finite, not nan")
    plain: Any = _FROM_NUMPY[type(time)](time) if type(time) in _FROM_NUMPY else time
    if (seconds := core.to_seconds(plain)) is None:
        times = as_times([time], what)
        plain, seconds = times[0], float(to_seconds(times)[0])
    if not isinstance(plain, datetime):
        return seconds, NUMBER
    name = type(time).__name__
    return seconds, Style(name if name in DATED else "Timestamp", zone_name(plain.tzinfo))
