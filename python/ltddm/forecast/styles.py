"""The forecaster counts in seconds. A style gives times back in the form in which they came."""

import math
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm._core import forecast as core
from ltddm.data.clock import LAST_NANOSECOND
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
    type: Literal["number", "datetime", "Timestamp", "datetime64"] = "number"
    zone: ZoneName = None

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

    def form(self) -> tuple[tzinfo | None, Any]:
        """Its zone and its class of Forecast, from which the core makes one."""
        return named_zone(self.zone), _FORECASTS.get(self.type, Forecast)

    def one(self, seconds: float) -> Any:
        if self.type == "number":
            return seconds
        return DATED[self.type](core.to_datetime(seconds, named_zone(self.zone), pd.NaT))

    def many(self, seconds: Floats) -> Any:
        if self.type == "number":
            return seconds
        known = np.abs(seconds) < LAST_NANOSECOND / 1e9
        whole = (seconds := np.where(known, seconds, 0)).astype(np.int64)
        micros = whole * 10**6 + np.rint((seconds - whole) * 1e6).astype(np.int64)
        micros[~known] = pd.NaT.value
        times = pd.DatetimeIndex(micros.view("M8[us]"), copy=False)
        zone = named_zone(self.zone)
        return times if zone is None else times.tz_localize(UTC).tz_convert(zone)


NUMBER = Style()


def to_seconds(times: Times) -> Floats:
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(float)
    micros, nanos = np.divmod(ticks(times), 1000)
    return np.asarray(micros / 1e6 + nanos / 1e9, float)


def parse(time: Time, what: str = "time") -> tuple[float, Style]:
    """One time in seconds, and its style."""
    if pd.api.types.is_list_like(time):
        raise BadType(f"{what} must be one number or datetime, not {type(time).__name__}")
    if isinstance(time, float) and math.isnan(time):
        raise BadValue(f"{what} must be finite, not nan")
    plain: Any = _FROM_NUMPY[type(time)](time) if type(time) in _FROM_NUMPY else time
    if (seconds := core.to_seconds(plain)) is not None:
        dated = isinstance(plain, datetime)
        style = Style("Timestamp", zone_name(plain.tzinfo)) if dated else NUMBER
    else:
        times = as_times([time], what)
        seconds, style = float(to_seconds(times)[0]), Style.of(times)
    own: Any = {datetime: "datetime", np.datetime64: "datetime64"}.get(type(time), style.type)
    return seconds, style._replace(type=own)
