"""The forecaster counts in seconds. A style gives times back in the form in which they came."""

import math
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm._core import forecast as core
from ltddm.data.times import Time, Times, as_times
from ltddm.data.zones import ZoneName, named_zone, zone_name
from ltddm.errors import BadType, BadValue

Floats = NDArray[np.float64]
DATED = ("datetime", "Timestamp", "datetime64")
_LIMIT = 9.2e9  # seconds either side of 1970 that nanosecond datetimes reach
_EPOCH = datetime(1970, 1, 1)


class Style(NamedTuple):
    type: Literal["number", "datetime", "Timestamp", "datetime64"] = "number"
    zone: ZoneName = None

    @classmethod
    def of(cls, times: Times) -> Self:
        return (
            cls("Timestamp", zone_name(times.tz)) if isinstance(times, pd.DatetimeIndex) else cls()
        )

    @property
    def sort(self) -> str:
        """Only times of one sort can be compared."""
        if self.type == "number":
            return "numbers"
        return "datetimes without a zone" if self.zone is None else "datetimes with a zone"

    def form(self) -> tuple[tzinfo | None, Callable[[Any], Any] | None]:
        """Its zone, and what turns a datetime into its type if that is another."""
        converters: dict[str, Any] = {"Timestamp": pd.Timestamp, "datetime64": _datetime64}
        return named_zone(self.zone), converters.get(self.type)

    def one(self, seconds: float) -> Any:
        if self.type == "number":
            return seconds
        zone, convert = self.form()
        time = core.to_datetime(seconds, zone, pd.NaT)
        return convert(time) if convert else time

    def many(self, seconds: Floats) -> Any:
        if self.type == "number":
            return seconds
        known = np.abs(seconds) < _LIMIT
        whole = (seconds := np.where(known, seconds, 0)).astype(np.int64)
        micros = whole * 10**6 + np.rint((seconds - whole) * 1e6).astype(np.int64)
        micros[~known] = pd.NaT.value
        times = pd.DatetimeIndex(micros.view("M8[us]"), copy=False)
        return (
            times if self.zone is None else times.tz_localize(UTC).tz_convert(named_zone(self.zone))
        )


NUMBER = Style()


def _datetime64(time: Any) -> Any:
    return time if time is pd.NaT else np.datetime64(time)


def to_seconds(times: Times) -> Floats:
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(float)
    nanos = times.as_unit("ns").astype("int64").to_numpy()
    micros = nanos // 1000
    return np.asarray(micros / 1e6 + (nanos - 1000 * micros) / 1e9, float)


def parse(time: Time, what: str = "time") -> tuple[float, Style]:
    """One time in seconds, and its style."""
    if pd.api.types.is_list_like(time):
        raise BadType(f"{what} must be one number or datetime, not {type(time).__name__}")
    if isinstance(time, float) and math.isnan(time):
        raise BadValue(f"{what} must be finite, not nan")
    if (read := reader(time)) and not math.isnan(seconds := read(time)):
        style = Style("Timestamp", zone_name(time.tzinfo)) if isinstance(time, datetime) else NUMBER
    else:
        times = as_times([time], what)
        seconds, style = float(to_seconds(times)[0]), Style.of(times)
    own: Any = {datetime: "datetime", np.datetime64: "datetime64"}.get(type(time), style.type)
    return seconds, style._replace(type=own)


def reader(time: Any) -> Callable[[Any], float] | None:
    """A quick way to the seconds of times of this one's type and zone, as `to_seconds` has them.

    It gives NaN for a time that is not to be taken without `as_times`.
    """
    if type(time) is datetime:
        return _datetime_seconds
    if type(time) is pd.Timestamp:
        return _timestamp_seconds
    if type(time) is np.datetime64:
        return lambda time: _timestamp_seconds(pd.Timestamp(time))
    return _number_seconds if type(time) in (float, int, np.float64, np.int64) else None


def _datetime_seconds(time: datetime) -> float:
    seconds = time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()
    return seconds if -_LIMIT < seconds < _LIMIT else math.nan


def _timestamp_seconds(time: pd.Timestamp) -> float:
    if not 1677 < time.year < 2262:  # nor is NaT's
        return math.nan
    micros, nanos = divmod(time.value, 1000)
    return micros / 1e6 + nanos / 1e9


def _number_seconds(time: float) -> float:
    return float(time) if -1e300 < time < 1e300 else math.nan
