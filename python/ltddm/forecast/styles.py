"""The forecaster counts in seconds. A style gives times back in the form in which they came."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.times import Time, Times, as_times
from ltddm.errors import BadType, BadValue

Floats = NDArray[np.float64]
DATED = ("datetime", "Timestamp", "datetime64")
_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_LIMIT = 9.2e9  # seconds either side of 1970 that nanosecond datetimes reach


class Style(NamedTuple):
    type: Literal["number", "datetime", "Timestamp", "datetime64"] = "number"
    zone: str | int | None = None  # a name, or a fixed offset in seconds

    @classmethod
    def of(cls, times: Times) -> Self:
        return cls("Timestamp", _name(times.tz)) if isinstance(times, pd.DatetimeIndex) else cls()

    @property
    def sort(self) -> str:
        """Only times of one sort can be compared."""
        if self.type == "number":
            return "numbers"
        return "datetimes without a zone" if self.zone is None else "datetimes with a zone"

    def one(self, seconds: float) -> Any:
        if self.type == "number":
            return seconds
        if not abs(seconds) < _LIMIT:
            return pd.NaT
        micros = round(seconds * 1e6)
        if self.type == "datetime64":
            return np.datetime64(micros, "us")
        if self.zone is None:
            time = _EPOCH + timedelta(0, 0, micros)
        else:
            time = (_UTC_EPOCH + timedelta(0, 0, micros)).astimezone(_zone(self.zone))
        return time if self.type == "datetime" else pd.Timestamp(time)

    def many(self, seconds: Floats) -> Any:
        if self.type == "number":
            return seconds
        known = np.abs(seconds) < _LIMIT
        micros = np.rint(np.where(known, seconds, 0) * 1e6).astype(np.int64)
        times = pd.DatetimeIndex(np.where(known, micros, pd.NaT.value).view("M8[us]"))
        return times if self.zone is None else times.tz_localize(UTC).tz_convert(_zone(self.zone))


NUMBER = Style()


def to_seconds(times: Times) -> Floats:
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(float)
    seconds, rest = np.divmod(times.as_unit("ns").astype("int64").to_numpy(), 10**9)
    return np.asarray(seconds + rest / 1e9, float)


def parse(time: Time, what: str = "time") -> tuple[float, Style]:
    """One time in seconds, exactly as `to_seconds` gives it, and its style."""
    if isinstance(time, float | int | np.integer | np.floating) and not isinstance(
        time, bool | np.timedelta64
    ):
        if not abs(time) < np.inf or (isinstance(time, int) and time.bit_length() > 1000):
            raise BadValue(f"{what} must be finite, not {time}")
        return float(time), NUMBER
    if isinstance(time, np.datetime64) and not np.isnat(time):
        return parse(pd.Timestamp(time), what)[0], Style("datetime64")
    if isinstance(time, datetime) and 1680 < time.year < 2260:
        if isinstance(time, pd.Timestamp):
            seconds, rest = divmod(time.value, 10**9)
            return seconds + rest / 1e9, Style("Timestamp", _name(time.tzinfo))
        since = time - (_EPOCH if time.tzinfo is None else _UTC_EPOCH)
        whole = since.days * 86400 + since.seconds
        return whole + since.microseconds * 1000 / 1e9, Style("datetime", _name(time.tzinfo))
    if pd.api.types.is_list_like(time):
        raise BadType(f"{what} must be one number or datetime, not {type(time).__name__}")
    times = as_times([time], what)
    return float(to_seconds(times)[0]), Style.of(times)


def _name(zone: tzinfo | None) -> str | int | None:
    if zone is None:
        return None
    if key := getattr(zone, "key", None):  # zoneinfo's
        return str(key)
    if (offset := zone.utcoffset(None)) is not None:
        return int(offset.total_seconds())
    # pytz's, or dateutil's
    name = getattr(zone, "zone", None) or getattr(zone, "_filename", "").partition("zoneinfo/")[2]
    if not name:
        raise BadValue(f"the time zone {zone!r} has no name: use zoneinfo.ZoneInfo")
    return str(name)


@lru_cache(1024)
def _zone(name: str | int | None) -> tzinfo | None:
    if isinstance(name, str):
        return pd.Timestamp(0, tz=UTC).tz_convert(name).tzinfo
    return None if name is None else timezone(timedelta(seconds=name))


@lru_cache(1024)
def offsets(name: str | int | None) -> tuple[Floats, Floats]:
    """When a zone's offset from UTC changes, from 1970 to 2100, and its offsets around them."""
    if not isinstance(name, str):
        return np.zeros(0), np.array([name or 0], float)

    def offset(seconds: NDArray[np.int64]) -> NDArray[np.int64]:
        times = pd.DatetimeIndex(seconds.view("M8[s]"), tz=UTC).tz_convert(_zone(name))
        return np.asarray(times.tz_localize(None).astype("int64") - seconds, np.int64)

    weeks = np.arange(0, 4_102_444_800, 7 * 86400, dtype=np.int64)
    weekly = offset(weeks)
    changed = np.flatnonzero(np.diff(weekly))
    before, after = weeks[changed], weeks[changed + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        same = offset(middle) == weekly[changed]
        before, after = np.where(same, middle, before), np.where(same, after, middle)
    return after.astype(float), weekly[np.append(0, changed + 1)].astype(float)
