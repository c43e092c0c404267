"""A log's times beside this computer's, and lengths of time in the log's own unit."""

import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import pandas as pd

from ltddm.forecast.forecaster import Forecaster

Length = float | timedelta  # a number is in the log's unit

_UNIX_UNITS = (1, 1e3, 1e6, 1e9)  # to a second
_OUR_DAY = (1e9, 4e9)  # Unix seconds, from 2001 to 2096


def per_second(moment: Any) -> float | None:
    """How many of a time's units make a second, if it can be read as a date of our day."""
    if isinstance(moment, datetime):
        return 1
    return next((unit for unit in _UNIX_UNITS if _OUR_DAY[0] <= moment / unit < _OUR_DAY[1]), None)


def wall_time(like: Any) -> Any:
    """This computer's time, in the sort, zone and unit of another."""
    if isinstance(like, datetime):
        return pd.Timestamp.now(like.tzinfo)
    return time.time() * (per_second(like) or 1)


def seconds_between(first: Any, then: Any) -> Any:
    """`then` may be a column of times."""
    unit = timedelta(seconds=1) if isinstance(first, datetime) else per_second(first) or 1
    return (then - first) / unit


def later(moment: Any, seconds: float) -> Any:
    if isinstance(moment, datetime):
        return pd.Timestamp(moment) + timedelta(seconds=seconds)
    return moment + seconds * (per_second(moment) or 1)


def typical(times: Any) -> Any:
    """A time that shows the sort and unit of all, and that a few wild ones do not change."""
    return pd.Series(times).quantile(interpolation="lower")


@dataclass(frozen=True)
class Lengths:
    """What a user asked for, before the log showed its unit. 5min is 300,000 Unix milliseconds."""

    min_gap: Length | None = None
    grace: Length | None = None
    expected: dict[str, Length] = field(default_factory=dict)

    def apply(self, forecaster: Forecaster, like: Any, since: Any) -> None:
        """The forecaster's times are `like` this. Expected streams count from `since`."""

        def plain(length: Length) -> float:
            unit = per_second(like) or 1
            return length.total_seconds() * unit if isinstance(length, timedelta) else length

        given = {"min_gap": self.min_gap, "grace": self.grace}
        forecaster.set_params(**{name: plain(length) for name, length in given.items() if length})
        for stream, every in self.expected.items():
            forecaster.expect(stream, plain(every), since)
