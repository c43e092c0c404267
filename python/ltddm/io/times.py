"""Times as people write them: numbers, dates, times of day, or both."""

import re
import warnings
from datetime import timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ltddm.data.times import Times
from ltddm.errors import BadValue
from ltddm.io.options import Options
from ltddm.io.values import Column, cast, kind_of, missing, numbers, refuse

_UNIX = {"unix": 1e9, "unix-ms": 1e6, "unix-us": 1e3, "unix-ns": 1.0}
_SERIALS = (36526, 54789)  # the years 2000 to 2049, as a spreadsheet counts days
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_PARTS = (
    r"(?i)^(?P<date>|.*?\D)(?:(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
    r"(?:[.,](?P<fraction>\d+))?[\s\x{202f}]*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<zone>[a-z]{0,5}(?:[-+]\d\d?:?(?:\d\d)?)?)(?P<year> \d{4})?)\]?$"
)
_NOISE = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(t$|st|nd|rd|th)|\bat\b"
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_PLAIN = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
MIDNIGHT = r"[ T](00?:00(:00(\.0+)?)?|12:00(:00)? ?AM)$"
_NO_COLONS = r"^(\d{4}\D?\d\d\D?\d\d|\d\d\D\d\d\D\d{4})[-T_ ](\d\d)[-.]?(\d\d)[-.]?(\d\d)"
_UNREADABLE = "is not a time that can be read: give its `time_format`"


def parse_time(text: str, **options: Any) -> Any:
    """One time, as a float or a Timestamp. The options are those of `read` for times."""
    column = pd.Series([text.strip()], dtype=str)
    refuse(column, missing(column), "is not a time")
    return parse_times(column, Options(options)).tolist()[0]


def parse_times(column: Column, options: Options, separator: str | None = None) -> Times:
    """Parse a column with no missing cells. Times of day with no date become seconds."""
    spelling = options.peek("time_format")
    kind = kind_of(column)
    times: Times
    if column.dtype.kind == "M":
        times = pd.DatetimeIndex(column)
    elif column.dtype.kind == "m":
        times = pd.TimedeltaIndex(column).total_seconds()
    elif spelling and "%" in spelling:
        times = _formatted(column, options.take("time_format"))
    elif kind in ("date", "clock") or (kind == "text" and column.str.contains(":").any()):
        times = _spelled(column, options)
    else:
        times = _counted(column, numbers(column, options, separator, _UNREADABLE), options)
    if not isinstance(times, pd.DatetimeIndex):
        return times
    years = np.asarray((times.year < 1678) | (times.year > 2261))
    refuse(column, years, "is outside the years 1678 to 2261")
    return _zoned(column, times.as_unit("ns"), options.take("zone")).rename(None)


def _formatted(column: Column, spelling: str) -> Times:
    zoned = "%z" in spelling or "%Z" in spelling
    times = pd.to_datetime(column.astype(str), format=spelling, errors="coerce", utc=zoned)
    refuse(column, times.isna().to_numpy(), f"does not fit the `time_format` {spelling!r}")
    return pd.DatetimeIndex(times)


def _counted(column: Column, values: NDArray[np.float64], options: Options) -> Times:
    """Numbers stay numbers, unless they count from an epoch or spell a date."""
    refuse(column, ~np.isfinite(values), "is not a finite time")
    if options.has("rate"):
        return pd.Index(values / float(options.take("rate")), dtype=float)
    spelling = options.take("time_format") or _guess_count(column, values)
    if spelling == "number":
        return pd.Index(values)
    if spelling in _COMPACT.values():
        return _formatted(pd.Series(values.astype(np.int64), column.index), spelling)
    if spelling == "excel":
        seconds = (values - 25569) * 86400
        whole = np.abs(seconds - np.rint(seconds)).max(initial=0) < 0.05
        values, spelling = np.rint(seconds.round(0 if whole else 3) * 1e3), "unix-ms"
    if spelling not in _UNIX:
        raise BadValue(
            f"`time_format` must be number, excel, {', '.join(_UNIX)} or a pattern such as "
            f"'%d/%m/%Y %H:%M', not {spelling!r}"
        )
    micros = np.rint(values * (_UNIX[spelling] / 1e3))  # a double holds no more
    refuse(column, np.abs(micros) > 9e15, f"is too large for the `time_format` {spelling!r}")
    times = pd.DatetimeIndex(micros.astype(np.int64).view("M8[us]"))
    return times.tz_localize("UTC") if options.peek("time_format") in _UNIX else times


def _guess_count(column: Column, values: NDArray[np.float64]) -> str:
    if column.name is None or not len(values):  # one value alone is no evidence
        return "number"
    low, high, title = values.min(), values.max(), str(column.name).lower()
    whole = (values == np.rint(values)).all()
    compact = _COMPACT.get(len(f"{high:.0f}"))
    if whole and compact and all(re.match("19|20", f"{end:.0f}") for end in (low, high)):
        text = pd.Series(values.astype(np.int64)).astype(str)
        if pd.to_datetime(text, format=compact, errors="coerce").notna().all():
            return compact
    if re.search(r"(?<!up)date|datum", title) and 20_000 <= low <= high < 80_000:
        return "excel"
    if _SERIALS[0] <= low <= high < _SERIALS[1]:

        def near(per_day: float, slack: float) -> bool:
            return bool(np.abs(values * per_day - np.rint(values * per_day)).max() < slack)

        doubt = "could be a spreadsheet's serial date: set `time_format` to excel or number"
        if not near(1e4, 1e-5) and (near(86400, 0.05) or near(864e5, 0.02)):
            refuse(column, values == values, doubt)
        elif whole:
            warnings.warn(f"{low:.0f} is taken as a plain number, but {doubt}", stacklevel=2)
    return "number"


def _spelled(column: Column, options: Options) -> Times:
    if (iso := cast(column, pa.timestamp("ns"))) is not None:
        return pd.DatetimeIndex(iso.to_numpy())
    if (iso := cast(column, pa.timestamp("ns", "UTC"))) is not None:
        times = pd.DatetimeIndex(iso.to_numpy(), tz="UTC")
        return times.tz_convert(pd.Timestamp(column.iloc[int(times.argmax())]).tz)
    if " day" in column.iloc[0]:  # as pandas writes a duration
        lengths = pd.to_timedelta(column, errors="coerce")
        refuse(column, lengths.isna().to_numpy(), _UNREADABLE)
        return pd.Index(lengths.dt.total_seconds())
    text = column
    if ":" not in column.iloc[0]:  # as in the names of files
        text = text.str.replace(_NO_COLONS, r"\1 \2:\3:\4", regex=True)
    found = pc.extract_regex(pa.array(text), _PARTS)
    timed = np.asarray(found.is_valid())

    def part(name: str) -> Column:
        cells: Column = pc.struct_field(found, name).fill_null("").to_pandas()
        return cells.set_axis(column.index)

    nanos = _time_of_day(column, part)
    days = (part("date") + part("year")).where(timed, column)
    if (days == "").all():
        refuse(column, (part("zone") != "").to_numpy(), _UNREADABLE)
        return pd.Index(nanos / 1e9)
    refuse(column, nanos > 86400 * 10**9, "has an hour past 24")
    times = _dates(column, days, options) + pd.to_timedelta(nanos, "ns")
    codes, zones = pd.factorize(part("zone"))
    named = ~np.asarray(zones.str.fullmatch(r"(?i)(z|utc|gmt)?([-+].*)?"))
    if not any(zones) or (named.any() and options.has("zone")):
        return times
    refuse(column, named[codes], "abbreviates its zone: give the `zone`, such as Europe/Paris")
    refuse(column, np.asarray(zones == "")[codes], "has no time zone, though other times have")
    offsets = pd.TimedeltaIndex([_offset(zone) for zone in zones]).take(codes)
    refuse(column, np.abs(offsets.total_seconds().to_numpy()) >= 86400, _UNREADABLE)
    times = (times - offsets).tz_localize("UTC")
    return times.tz_convert(timezone(offsets[int(times.argmax())]))


def _time_of_day(column: Column, part: Any) -> NDArray[np.int64]:
    """In nanoseconds."""

    def whole(text: Column) -> NDArray[np.int64]:
        return np.asarray(pa.array(text.replace("", "0")).cast(pa.int64()))

    refuse(column, (part("hour").str.len() > 6).to_numpy(), _UNREADABLE)
    hour, half = whole(part("hour")), part("half").str.lower()
    refuse(column, (half != "").to_numpy() & (hour > 12), "is past 12 but has AM or PM")
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    minutes = hour * 60 + whole(part("minute"))
    stopwatch = ((part("second") == "") & (part("fraction") != "")).to_numpy()  # as in 26:23.8
    if stopwatch.any():
        refuse(column, stopwatch & (part("date") != "").to_numpy(), _UNREADABLE)
        stopwatch = (part("second") == "").to_numpy()
    seconds = np.where(stopwatch, minutes, minutes * 60 + whole(part("second")))
    return np.asarray(seconds * 10**9 + whole(part("fraction").str.ljust(9, "0").str[:9]))


def _offset(zone: str) -> timedelta:
    found = re.search(r"([-+])(\d\d?):?(\d\d)?$", zone)
    sign, hours, minutes = found.groups("0") if found else ("+", "0", "0")
    return timedelta(hours=int(sign + hours), minutes=int(sign + minutes))


def _dates(column: Column, days: Column, options: Options) -> pd.DatetimeIndex:
    """Each distinct date is parsed once, in the one order of day and month that fits them all."""
    codes, distinct = pd.factorize(days)
    words = pd.Series([_tokens(day) for day in distinct], dtype=str)

    def parsed(spellings: tuple[str, ...]) -> Column:
        dates = pd.Series(pd.NaT, words.index, "M8[us]")
        for spelling in spellings:
            dates = dates.fillna(pd.to_datetime(words, format=spelling, errors="coerce"))
        return dates

    dates = parsed(_PLAIN)
    if dates.hasnans:
        given = options.take("date_order")
        orders = [given] if given else list(_ORDERS)
        fits = {order: dates.fillna(parsed(_ORDERS[order])) for order in orders}
        dates = max(fits.values(), key=lambda fit: fit.notna().to_numpy()[codes].sum())
        wrong = dates.isna().to_numpy()[codes]
        refuse(column, wrong, f"{_UNREADABLE}, or check the order of day and month")
        for order, other in fits.items():
            # Two-digit years seldom come first: that order counts only if it keeps dates closer.
            if not other.hasnans and (order != "ymd" or np.ptp(other) < np.ptp(dates)):
                refuse(
                    column,
                    (other != dates).to_numpy()[codes],
                    "is ambiguous, as no date shows which part is the day and which the month: "
                    f"set `date_order` to {'dmy, mdy or ymd' if order == 'ymd' else 'dmy or mdy'}",
                )
    outside = ~dates.dt.year.between(1678, 2261).to_numpy()[codes]
    refuse(column, outside, "is outside the years 1678 to 2261")
    return pd.DatetimeIndex(dates).as_unit("ns").take(codes)


def _tokens(day: str) -> str:
    """'Friday, March 14, 2025' becomes 'mar 14 2025'."""
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)(?!\d)", r"\1 \2 \3", re.sub(_NOISE, "", day.lower()))
    return " ".join(word[:3] if word.isalpha() else word for word in re.findall(r"\d+|[a-z]+", day))


def _zoned(column: Column, times: pd.DatetimeIndex, zone: str | None) -> pd.DatetimeIndex:
    if zone is None:
        return times
    try:
        place = ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise BadValue(f"`zone` must be a name such as Europe/Paris, not {zone!r}") from None
    if times.tz is not None:
        return times.tz_convert(place)
    try:
        return times.tz_localize(place, ambiguous="infer")
    except ValueError:
        local = times.tz_localize(place, ambiguous="NaT", nonexistent="NaT")
        refuse(
            column, np.asarray(local.isna()), f"is skipped or repeated when clocks change in {zone}"
        )
        raise
