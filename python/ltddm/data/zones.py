"""Time zones by name, and the table of offsets from which the core reads the calendar."""

from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.errors import BadValue

ZoneName = str | int | None  # a name, a fixed offset in seconds, or no zone

WEEK = 7 * 86400  # no zone changes its offset twice within one
YEAR_2100 = 4_102_444_800


def zone_name(zone: tzinfo | None) -> ZoneName:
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
def named_zone(name: ZoneName) -> tzinfo | None:
    if isinstance(name, str):
        try:
            return pd.Timestamp(0, tz=UTC).tz_convert(name).tzinfo
        except (KeyError, ValueError):
            raise BadValue(
                f"there is no time zone {name!r}: give a name such as 'Europe/Paris'"
            ) from None
    return None if name is None else timezone(timedelta(seconds=name))


@lru_cache(1024)
def offsets(name: ZoneName) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """When a zone's offset from UTC changes, from 1970 to 2100, and its offsets around them."""
    if not isinstance(name, str):
        return np.zeros(0), np.array([name or 0], float)

    def offset(seconds: NDArray[np.int64]) -> NDArray[np.int64]:
        times = pd.DatetimeIndex(seconds.view("M8[s]"), tz=UTC).tz_convert(named_zone(name))
        return np.asarray(times.tz_localize(None).astype("int64") - seconds, np.int64)

    weeks = np.arange(0, YEAR_2100, WEEK, dtype=np.int64)
    weekly = offset(weeks)
    changed = np.flatnonzero(np.diff(weekly))
    before, after = weeks[changed], weeks[changed + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        same = offset(middle) == weekly[changed]
        before, after = np.where(same, middle, before), np.where(same, after, middle)
    return after.astype(float), weekly[np.append(0, changed + 1)].astype(float)
