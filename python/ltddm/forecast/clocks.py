"""A log's times beside this computer's, and lengths of time in the log's own unit."""

import os
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import pandas as pd

from ltddm.data.times import as_length, unix_unit
from ltddm.forecast.forecaster import Forecaster


def is_date(moment: Any) -> bool:
    return isinstance(moment, datetime) or bool(unix_unit(moment))


def second(like: Any) -> Any:
    """A second, as a length that can be added to such times."""
    return timedelta(seconds=1) if isinstance(like, datetime) else unix_unit(like) or 1


def wall_time(like: Any) -> Any:
    """This computer's time, in the sort, zone and unit of another."""
    dated = isinstance(like, datetime)
    return pd.Timestamp.now(like.tzinfo) if dated else time.time() * second(like)


def local_zone() -> str | None:
    """The name of this computer's time zone, if its clocks change for the summer."""
    given = os.environ.get("TZ") or str(Path("/etc/localtime").resolve())
    name = given.lstrip(":").rpartition("zoneinfo/")[2]
    return name if time.daylight and name in available_timezones() else None


def in_zone(times: Any, zone: str | None) -> Any:
    """Times that have only an offset from UTC are in the zone, if it has that offset then."""
    if not (zone and isinstance(getattr(times, "tz", None), timezone)):
        return times
    local = times.tz_convert(zone)
    return local if local.max().utcoffset() == times.tz.utcoffset(None) else times


def typical(times: Any) -> Any:
    """A time that shows the sort and unit of all, and that a few wild ones do not change."""
    return pd.Series(times).quantile(interpolation="lower")


@dataclass(frozen=True)
class Lengths:
    """What a user asked for, before the log showed its unit. 5min is 300,000 Unix milliseconds."""

    min_gap: float | str | None = None
    grace: float | str | None = None
    min_grace: float | str | None = None
    expected: dict[str, float | str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        periods = {f"the period of --expect {name}": every for name, every in self.expected.items()}
        given = {"--min-gap": self.min_gap or None, "--grace": self.grace}
        given |= {"--min-grace": self.min_grace or None, **periods}
        for option, length in given.items():
            if length is not None:
                as_length(length, option)

    def apply(self, forecaster: Forecaster, like: Any, since: Any, zone: Any = None) -> None:
        """The forecaster's times are `like` this. Expected streams count from `since`."""
        if unit := unix_unit(like):
            forecaster.use_unix_time(unit, zone or local_zone() or "UTC")

        def plain(length: float | str) -> float:
            return as_length(length, "length") * (unit or 1) if isinstance(length, str) else length

        given = {"min_gap": self.min_gap, "grace": self.grace, "min_grace": self.min_grace}
        forecaster.set_params(**{k: plain(v) for k, v in given.items() if v is not None})
        for stream, every in self.expected.items():
            forecaster.expect(stream, plain(every), since)
