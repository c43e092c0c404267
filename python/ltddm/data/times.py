"""The one parser and printer of times, which are numbers or datetimes, and of lengths of time."""

import math
import re
from contextlib import suppress
from datetime import date, timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.errors import BadType, BadValue

Time = float | date | np.datetime64 | str
Step = float | timedelta | np.timedelta64 | str
Times = pd.Index  # of float64, or of datetime64[ns] with or without a zone
Raw = NDArray[Any]  # their values, which are in UTC. An array is far quicker to slice and join

UNITS = ((86400, "d"), (3600, "h"), (60, "min"))
_FINENESS = 20  # a range is rounded by less than its size over this
# pandas would take "P1M" and "1M" as a minute.
_MONTHS = r"^P[^T]*[YM]|^[^P]*\d\s*(M\b|(?i:mo|y))"
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
_LONGEST = 9e18  # nanoseconds
FIRST_YEAR, LAST_YEAR = 1678, 2261
YEARS = f"{FIRST_YEAR} to {LAST_YEAR}"
LEAST_UNIX, _MOST_UNIX = 1e9, 4e9  # seconds, in 2001 and in 2096
_UNIX_UNITS = (1, 1e3, 1e6, 1e9)  # to a second


def unix_unit(moment: Any) -> float | None:
    """How many of a number's units make a second, if it can be a Unix time of our day."""
    units = () if isinstance(moment, date) else _UNIX_UNITS
    return next((unit for unit in units if LEAST_UNIX <= moment / unit < _MOST_UNIX), None)


def as_times(values: Any, what: str = "times", zone: Any = None) -> Times:
    """Check and convert a sequence of times. Text must be ISO 8601; timedeltas become seconds.

    Datetimes come back in the `zone`, if one is given. Any that have none are taken to be in it.
    """
    values = values.to_pandas() if hasattr(values, "to_pandas") else values  # or its zone is lost
    if (values.ndim if hasattr(values, "ndim") else np.array(values, object).ndim) != 1:
        raise BadValue(f"{what} must be a flat sequence of numbers or datetimes")
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        values = np.ma.filled(values.astype(float), np.nan)  # pandas takes only some types
    try:
        index: Times = pd.Index(values)
        index = index.astype(float) if index.inferred_type in _NUMBERS else index
    except OverflowError:
        raise BadValue(f"{what} must be finite, but one is too large") from None
    if index.empty and not isinstance(index, pd.DatetimeIndex):
        return index.astype(float)
    if index.hasnans:
        raise BadValue(f"{what} must not be missing, but one is NaN or NaT: drop it")
    if isinstance(index, pd.TimedeltaIndex):
        index = index.total_seconds()
    if index.dtype.kind == "f":
        if not np.isfinite(index).all():
            raise BadValue(f"{what} must be finite, but one is infinite")
        return index
    if index.inferred_type not in ("datetime64", "datetime", "date", "string"):
        raise BadType(
            f"{what} must be a flat sequence of numbers or of datetimes, not {index.inferred_type}"
        )
    try:
        dates = _datetimes(index).as_unit("ns")
    except (ValueError, TypeError) as error:
        cause = str(error).splitlines()[0].removesuffix(" You might want to try:")
        raise BadValue(f"{what} are not usable datetimes: {cause}") from None
    if out_of_range(raw(dates)).any():
        raise BadValue(f"{what} are not usable datetimes: one is outside the years {YEARS}")
    if zone and dates.tz is None:
        return dates.tz_localize(zone, np.ones(len(dates), bool), "shift_forward")
    return dates.tz_convert(zone) if zone else dates


def out_of_range(stamps: NDArray[np.datetime64]) -> NDArray[np.bool_]:
    """Which datetimes are outside the whole years that nanoseconds can count."""
    return (stamps < np.datetime64(str(FIRST_YEAR))) | (stamps >= np.datetime64(str(LAST_YEAR + 1)))


def _datetimes(index: pd.Index) -> pd.DatetimeIndex:
    """In the zone of the first, as theirs may differ."""
    if isinstance(index, pd.DatetimeIndex):
        return index
    values = index.tolist()
    if words := [v for v in values if isinstance(v, str) and not v[:1].isdigit()]:
        # pandas would take "now" and "NaT"
        raise BadValue(f"{words[0]!r} is not ISO 8601, as 2025-03-01 14:30 is")
    utc = pd.to_datetime(values, format="ISO8601", utc=True)
    if len({pd.Timestamp(value).tz is None for value in values}) > 1:
        raise BadValue("some have a time zone and some do not, so give it to all or to none")
    return pd.DatetimeIndex(utc).tz_convert(pd.Timestamp(values[0]).tz)


def describe(times: Times | pd.Timestamp | float) -> str:
    """Which sort of times these are, or this is. Only times of one sort can be compared."""
    if not isinstance(times, (pd.Timestamp, pd.DatetimeIndex)):
        return "numbers"
    return "datetimes without a zone" if times.tz is None else "datetimes with a zone"


def join(parts: list[Times]) -> Times:
    """Concatenate times of one sort, in the first part's zone."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(sorts := {describe(part) for part in parts}) > 1:
        raise BadType(f"times mix {' and '.join(sorted(sorts))}: make them all of one sort")
    if isinstance(first := parts[0], pd.DatetimeIndex) and first.tz is not None:
        parts = [pd.DatetimeIndex(part).tz_convert(first.tz) for part in parts]
    joined: Times = parts[0].append(parts[1:])
    return joined


def as_step(step: Step, dated: bool, what: str = "step") -> Any:
    """A length of time: a Timedelta for datetimes, and else a float."""
    if isinstance(length := _length(step, what), pd.Timedelta):
        if not dated:
            raise BadType(f"the times are plain numbers, so {what} must be one too, not {step!r}")
        return length
    if dated and not 1e-9 <= length <= 9e9:
        raise BadValue(f"with datetimes, {what} must be from 1e-9 to 9e9 seconds, not {step}")
    return pd.Timedelta(round(length * 1e9), "ns") if dated else float(length)


def as_length(length: Step, what: str) -> float:
    """A length of time as a plain number, which is seconds if the length has a unit."""
    return plain_length(length, what, 1)


def plain_length(length: Step, what: str, second: float) -> float:
    """A length of time among numbers of which so many make a `second`."""
    found = _length(length, what)
    return float(found.value / 1e9 * second if isinstance(found, pd.Timedelta) else found)


def _length(given: Any, what: str) -> Any:
    """A positive number, or a Timedelta if it has a unit."""
    if isinstance(given, str):
        with suppress(ValueError):  # pandas would take "5" as nanoseconds
            given = float(given)
    if isinstance(given, str) and re.search(_MONTHS, given):
        raise BadValue(
            f"{what} cannot be {given!r}, since months and years differ in length: give days, "
            "such as '30d', or minutes, such as '1min'"
        )
    if isinstance(given, timedelta | np.timedelta64 | str):
        try:
            length = pd.Timedelta(_respelled(given)).as_unit("ns")
        except ValueError:
            raise BadValue(f"{what} must be a number or a duration, not {given!r}") from None
        if not length > pd.Timedelta(0):
            raise BadValue(f"{what} must be positive, not {given}")
        return length
    if isinstance(given, bool) or not isinstance(given, Real):
        raise BadType(f"{what} must be a number or a timedelta, not {given!r}")
    if not 0 < float(given) < math.inf:
        raise BadValue(f"{what} must be positive and finite, not {given}")
    return given


def _respelled(length: Any) -> Any:
    """pandas wants days and weeks in capitals, and hours and seconds in lower case."""
    if not isinstance(length, str) or length.startswith("P"):
        return length
    return re.sub(r"(?<![a-z])[dw](?![a-z])", lambda unit: unit[0].upper(), length.lower())


def spoken(length: Any) -> str:
    """A length of time for people, such as '12.5 min'."""
    if not isinstance(length, timedelta):
        return f"{length:{'.4g' if abs(length) < 1000 else 'g'}}"
    seconds = pd.Timedelta(length) / pd.Timedelta(1, "s")
    size, unit = _unit(seconds)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def spoken_range(low: Any, high: Any) -> str:
    """Two lengths for people, such as '24 to 26 min', rounded outwards to suit their difference."""
    if low == high:
        return spoken(low)
    dated, ends = isinstance(low, timedelta), []
    low, high = (end.total_seconds() if dated else end for end in (low, high))
    for end, outwards in ((low, math.floor), (high, math.ceil)):
        scale = end if 0 < end * _FINENESS < high else high  # an end far below has its own unit
        size, unit = _unit(scale / 2) if dated else (1, "")
        grain = 10.0 ** math.floor(math.log10(min(high - low, scale / _FINENESS) / size))
        ends += [f"{outwards(round(end / size / grain, 6)) * grain:,.12g}", unit]
    if ends[1] == ends[3]:
        ends[1] = ""
    return " ".join(filter(None, [*ends[:2], "to", *ends[2:]]))


def _unit(seconds: float) -> tuple[int, str]:
    return next((pair for pair in UNITS if abs(seconds) >= pair[0]), (1, "s"))


def raw(times: Any) -> Raw:
    """The values of an Index or a Series of times, with no copy."""
    return np.asarray(times, "M8[ns]" if times.dtype.kind == "M" else float)


def ticks(times: Times | Raw) -> NDArray[Any]:
    """Plain numbers in the order of the times, with no copy. For datetimes they are nanoseconds."""
    return raw(times).view(np.int64) if times.dtype.kind == "M" else np.asarray(times)


def elapsed(times: Times, since: Any) -> NDArray[np.float64]:
    """The time since another, which for datetimes is in seconds. What is missing is NaN."""
    if not isinstance(times, pd.DatetimeIndex):
        if float(times.max()) - float(since) == math.inf:
            raise BadValue("the times are too far apart for any step: look for a wrong one")
        return np.asarray(times - since, float)
    check_years(np.array([int(ticks(times).max(initial=since.value)) - since.value], float), 0)
    seconds = (ticks(times) - since.value) / 1e9
    return np.where(times.isna(), np.nan, seconds) if times.hasnans else seconds


def check_years(nanoseconds: NDArray[np.float64], step: int) -> None:
    """Refuse differences of datetimes that would overflow."""
    if np.abs(nanoseconds).max() + step > _LONGEST:
        raise BadValue("the times cover more than 285 years: give them as numbers")
