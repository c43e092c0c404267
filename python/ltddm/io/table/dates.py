"""Columns of times as people write them: numbers, dates, times of day, or both."""

import re
import warnings
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ltddm.data.times import Times
from ltddm.errors import BadValue
from ltddm.io.table.grid import Column, Mask, Report, ask
from ltddm.io.table.schema import CLOCKS, NUMBERS, UNIX, ZONED, Schema
from ltddm.io.table.values import Floats, cast, is_text, missing, numbers

Stamps = NDArray[np.datetime64]

UNREADABLE = "is not a time that can be read: give its `time_format`"
_AMBIGUOUS = "is ambiguous, as no date tells the day from the month: set `date_order` to"
_NEVER = np.datetime64("NaT", "ns")
_ISO = r"(1[7-9]|2[01])\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,9})?"
_PARTS = (
    r"(?i)^(?P<date>|.*?\D)(?:(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
    r"(?:[.,](?P<fraction>\d+))?[\s\x{202f}]*(?:(?P<half>[ap])\.?m\.?)?(?P<year>\s*\d{4})?"
    r"\s*(?P<zone>[a-z]{0,5}(?:[-+]\d\d?:?(?:\d\d)?(?: [a-z]{3,5})?)?)(?P<late_year> \d{4})?)\]?$"
)
_NO_COLONS = r"^(\d{4}\D?\d\d\D?\d\d|\d\d\D\d\d\D\d{4})[-T_ ](\d\d)[-.]?(\d\d)[-.]?(\d\d)"
_NOISE = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(t$|st|nd|rd|th)|\bat\b"
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_PLAIN = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_NO_YEAR = 1680  # a leap year, which a date without one has until its own is known
_EXCEL_EPOCH = 25569  # 1970, as a spreadsheet counts days
_SECOND, _HOUR, _DAY = 10**9, 3600 * 10**9, 86400 * 10**9
_BLOCK = 1 << 17  # cells that are taken apart at a time, since their parts take much memory
_SLACK = _HOUR // 12  # how far lines may be out of order, or an hourly job off its hour


@dataclass
class Carry:
    """What a column of times remembers from one batch of a live log to the next."""

    year: int | None = None
    month: int | None = None
    latest: int = 0  # the last row near a change of clocks, in nanoseconds
    recent: dict[Any, tuple[int, int]] = field(default_factory=dict)  # by stream: that, and its gap


def parse(
    column: Column, schema: Schema, report: Report, carry: Carry, streams: Any = None
) -> Times:
    """A time for each cell, which is missing where there is none. Times of day become seconds."""
    form = schema.time_format
    if column.dtype.kind == "m":
        return pd.TimedeltaIndex(column).total_seconds().rename(None)
    if schema.times == CLOCKS:
        return pd.Index(seconds(column, report))
    if schema.times == NUMBERS:
        values = numbers(column, schema.decimal, report, UNREADABLE)
        return pd.Index(values / schema.rate if schema.rate else values, copy=False)
    shown: Any = getattr(column.dtype, "tz", None)
    zoned: Any = shown is not None or form in UNIX
    if column.dtype.kind == "M":
        stamps = _bounded(column, column.dt.tz_convert(None) if shown else column, report)
    elif form == "excel" or form in UNIX:
        stamps = _counted(column, numbers(column, schema.decimal, report, UNREADABLE), form, report)
    elif form and "%" in form:
        stamps, zoned = _formatted(column, form, report), "%z" in form.lower()
    else:
        stamps, zoned = _spelled(column, schema, report)
        if schema.times == ZONED and not schema.zone and len(column):  # in the last row's offset
            last = _parts(column.iloc[[int(stamps.view(np.int64).argmax())]])["zone"]
            offset = _offsets(last, {})[0]
            shown = timezone(timedelta(seconds=offset)) if abs(offset) < 86400 else None
    stamps = _with_years(column, stamps, schema, report, carry)
    if schema.zone:
        zone, wall = ZoneInfo(schema.zone), np.where(zoned, _NEVER, stamps)
        stamps = np.where(zoned, stamps, _from_local(column, wall, zone, report, carry, streams))
        return pd.DatetimeIndex(stamps, tz=UTC).tz_convert(zone)
    if np.any(odd := zoned != (offsets := schema.times == ZONED)):
        problem = f"has {'no' if offsets else 'a'} time zone, unlike other times: give the `zone`"
        report.fault(column, odd & ~np.isnat(stamps), problem)
    times = pd.DatetimeIndex(stamps, copy=False)
    return times.tz_localize(UTC).tz_convert(shown or UTC) if offsets else times


def _bounded(column: Column, times: Any, report: Report) -> Stamps:
    if (stamps := np.asarray(times)).dtype == "M8[ns]":
        return stamps
    outside = (stamps < np.datetime64("1678")) | (stamps >= np.datetime64("2262"))
    report.fault(column, outside, "is outside the years 1678 to 2261")
    return np.where(outside, np.datetime64("NaT", "s"), stamps).astype("M8[ns]")


def _counted(column: Column, values: Floats, form: Any, report: Report) -> Stamps:
    if form == "excel":  # a spreadsheet keeps about a millisecond, and a file of it often less
        exact = (values - _EXCEL_EPOCH) * 86400
        values = np.where(np.abs(exact - np.rint(exact)) < 0.05, np.rint(exact), exact.round(3))
    micros = np.rint(values * UNIX.get(form, 1e6))  # a double holds no more
    report.fault(
        column, large := np.abs(micros) > 9e15, f"is too large for the `time_format` {form!r}"
    )
    return np.where(large, np.nan, micros).astype("M8[us]").astype("M8[ns]")


def _formatted(column: Column, form: str, report: Report) -> Stamps:
    text = column.astype("str").str.removesuffix(".0" if not is_text(column) else "")
    yearless = re.search("%[dj]", form) and not re.search("%[YyGcxF]", form)
    text, full = (f"{_NO_YEAR} " + text, f"%Y {form}") if yearless else (text, form)
    try:
        times = pd.DatetimeIndex(pd.to_datetime(text, format=full, errors="coerce", utc=True))
    except (ValueError, re.error) as error:
        raise BadValue(f"the `time_format` {form!r} cannot be used: {error}") from None
    report.fault(
        column, times.isna() & ~missing(column), f"does not fit the `time_format` {form!r}"
    )
    return _bounded(column, times.tz_localize(None), report)


def _parts(column: Column) -> pd.DataFrame:
    """The date, the parts of the time of day, and the zone. A cell with no time is all date."""
    text = column.astype("str").fillna("")
    if not text.str.contains(":", regex=False).all():  # as in the names of files
        text = text.str.replace(_NO_COLONS, r"\1 \2:\3:\4", regex=True)
    found = pc.extract_regex(pa.array(text), _PARTS)
    cells = {
        f.name: pd.array(pc.struct_field(found, f.name).fill_null(""), dtype="str")
        for f in found.type
    }
    parts = pd.DataFrame(cells, column.index)
    dates = parts["date"] + " " + parts["year"] + parts["late_year"]
    return parts.assign(date=dates.where(parts["hour"] != "", text).str.strip())


def _time_of_day(column: Column, parts: pd.DataFrame, report: Report) -> NDArray[np.int64]:
    """In nanoseconds."""
    hour, minute, second, nanos = (
        cast(text.where(text != "", "0"), pa.int64())
        for text in (
            *(parts[p] for p in ("hour", "minute", "second")),
            parts["fraction"].str.ljust(9, "0").str[:9],
        )
    )
    if (halved := (parts["half"] != "").to_numpy()).any():
        report.fault(column, halved & (hour > 12), "is past 12 but has AM or PM")
        hour = np.where(halved, hour % 12 + 12 * parts["half"].isin(["p", "P"]).to_numpy(), hour)
    stopwatch = ((parts["second"] == "") & (parts["fraction"] != "")).to_numpy()  # as in 26:23.8
    if stopwatch.any():
        report.fault(column, stopwatch & (parts["date"] != "").to_numpy(), UNREADABLE)
        stopwatch = (parts["second"] == "").to_numpy()
    minutes = hour * 60 + minute
    return np.asarray(np.where(stopwatch, minutes, minutes * 60 + second) * _SECOND + nanos)


def seconds(column: Column, report: Report) -> Floats:
    """Times of day, or lengths such as 00:01:30 and pandas' '1 days 00:00:01'."""
    if column.dtype.kind == "m":
        return np.asarray(column.dt.total_seconds())
    parts = _parts(column)
    days = parts["date"].str.replace(r"^(\d+) days?,?$|^$", r"0\1", regex=True)
    fits = (
        days.str.fullmatch(r"\d{1,6}") & (parts["hour"] != "") & (parts["zone"] == "")
    ).to_numpy()
    report.fault(column, ~fits & ~missing(column), UNREADABLE)
    whole = cast(days.where(fits, "0"), pa.float64()) * 86400
    return np.where(fits, whole + _time_of_day(column, parts, report) / _SECOND, np.nan)


def _spelled(column: Column, schema: Schema, report: Report) -> tuple[Stamps, Any]:
    """The times, which are in UTC where they have an offset, and which of them have one."""
    offset = schema.times == ZONED
    iso = pa.timestamp("ns", "UTC" if offset else None)
    if (stamps := cast(column, iso)) is not None:
        return stamps, offset
    if len(column) > _BLOCK:
        blocks = (column.iloc[k : k + _BLOCK] for k in range(0, len(column), _BLOCK))
        found = [np.broadcast_arrays(*_spelled(block, schema, report)) for block in blocks]
        return np.concatenate([p[0] for p in found]), np.concatenate([p[1] for p in found])
    # Arrow takes the cells in ISO 8601, so that a few others cost little.
    stamps, zoned = np.full(len(column), "NaT", "M8[ns]"), np.full(len(column), offset)
    text = column.astype("str").str.replace(",", ".")
    rest = ~text.str.fullmatch(_ISO + r"(Z|[-+]\d\d:?\d\d)" * offset).to_numpy(bool)
    if (quick := cast(text[~rest], iso)) is None:
        rest[:] = True
    else:
        stamps[~rest] = quick
    if (rest := rest & ~missing(column)).any():
        stamps[rest], zoned[rest] = _from_parts(column[rest], schema, report)
    return stamps, zoned


def _from_parts(column: Column, schema: Schema, report: Report) -> tuple[Stamps, Mask]:
    parts = _parts(column)
    nanos = _time_of_day(column, parts, report)
    report.fault(column, nanos > _DAY, "has an hour past 24")
    codes, fits = _readings(parts["date"])
    dates = fits[schema.date_order or "dmy"]
    doubtful = dates.notna() & (dates != fits[schema.date_order or "mdy"])
    report.fault(column, doubtful.to_numpy()[codes], f"{_AMBIGUOUS} dmy or mdy")
    days = _bounded(column, dates.to_numpy()[codes], report)
    report.fault(column, np.isnat(days), f"{UNREADABLE}, or check the order of day and month")
    offsets = _offsets(parts["zone"], _abbreviations(schema.zone, dates))
    named = np.isinf(offsets) & ~np.isnat(days)
    ask(
        column,
        named & (not schema.zone),
        "abbreviates its zone: give the `zone`, such as Europe/Paris",
    )
    report.fault(column, named, f"is not in the `zone` {schema.zone}")
    report.fault(column, np.abs(offsets) >= 86400, UNREADABLE)
    shift = np.where(zoned := np.isfinite(offsets), offsets, 0).astype(np.int64) * _SECOND
    return days + (nanos.clip(max=_DAY) - shift).view("m8[ns]"), zoned


def _abbreviations(zone: str | None, dates: Column) -> dict[str, float]:
    """The offset of each name that a zone has in these years, such as CET and CEST."""
    years = dates.dt.year.dropna().unique().astype(int).clip(1970, 2261) if zone else []
    days = [
        datetime(year, month, 15, tzinfo=ZoneInfo(str(zone))) for year in years for month in (1, 7)
    ]
    return {str(day.tzname()): (day.utcoffset() or timedelta()).total_seconds() for day in days}


def _offsets(zones: Column, names: dict[str, float]) -> Floats:
    """In seconds: NaN for a local time, and infinite for a name that is not known."""

    def offset(zone: str) -> float:
        if found := re.match(r"(?:Z|UTC|GMT)?([-+])(\d\d?):?(\d\d)?( \w+)?$", zone):
            return int(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
        nameless = names and not any(map(str.isalpha, names))  # as most zones of Asia are
        known = names | {"Z": 0.0, "UTC": 0.0, "GMT": 0.0, "": np.nan}
        return known.get(zone, np.nan if nameless else np.inf)

    codes, distinct = pd.factorize(zones)
    return np.array([offset(zone.upper()) for zone in distinct], float)[codes]


def _readings(days: Column) -> tuple[NDArray[np.intp], dict[str, Column]]:
    """A code for each cell, and the distinct dates as each order of day and month reads them."""

    def tokens(day: str) -> str:
        """'Friday, March 14, 2025' becomes 'mar 14 2025'."""
        day = re.sub(r"^(\d{4})(\d\d)(\d\d)(?!\d)", r"\1 \2 \3", re.sub(_NOISE, "", day.lower()))
        text = " ".join(w[:3] if w.isalpha() else w for w in re.findall(r"\d+|[a-z]+", day))
        return f"{text} {_NO_YEAR}" if re.fullmatch(r"[a-z]+ \d\d?|\d\d? [a-z]+", text) else text

    def parsed(dates: Column, forms: tuple[str, ...]) -> Column:
        for form in forms:
            if dates.hasnans and (lettered or "%b" not in form) and not (named and "%m" in form):
                dates = dates.fillna(pd.to_datetime(text, format=form, errors="coerce"))
        return dates

    codes, distinct = pd.factorize(days)
    text = pd.Series([tokens(day) for day in distinct], dtype="str").str.normalize("NFKC")
    letters = text.str.contains("[a-z]")
    lettered, named = letters.any(), letters.all()
    plain = parsed(pd.Series(pd.NaT, text.index, "M8[us]"), _PLAIN)
    return codes, {order: parsed(plain, forms) for order, forms in _ORDERS.items()}


def find_order(column: Column) -> str | None:
    """The order of day and month that fits the most dates, or None if it makes no difference."""
    codes, fits = _readings(_parts(column)["date"])
    counts = {order: dates.notna().to_numpy()[codes].sum() for order, dates in fits.items()}
    best = fits[order := max(counts, key=counts.__getitem__)]
    for rival, dates in fits.items():
        if counts[rival] < counts[order] or not counts[order]:
            continue
        # Two-digit years seldom come first: that order counts only if it keeps dates closer.
        if rival != "ymd" or np.ptp(dates.dropna()) < np.ptp(best.dropna()):
            differ = (dates.notna() & best.notna() & (dates != best)).to_numpy()[codes]
            ask(column, differ, f"{_AMBIGUOUS} dmy or mdy{' or ymd' * (rival == 'ymd')}")
    return None if fits["dmy"].equals(fits["mdy"]) and order == "dmy" else order


def has_offsets(column: Column) -> bool:
    parts = _parts(column.iloc[:: len(column) // 20 + 1])
    return bool(
        2 * np.isfinite(_offsets(parts["zone"], {})).sum() >= max((parts["hour"] != "").sum(), 1)
    )


def _with_years(
    column: Column, stamps: Stamps, schema: Schema, report: Report, carry: Carry
) -> Stamps:
    """Dates with no year follow one another, and unless `year` says so the last is not to come."""
    if not is_text(column) or not (rows := stamps < np.datetime64(f"{_NO_YEAR + 1}-01-02")).any():
        return stamps
    months = stamps[rows].astype("M8[M]")
    within, month = stamps[rows] - months, months.astype(np.int64) - (_NO_YEAR - 1970) * 12
    turns = np.diff(month, prepend=month[0] if carry.month is None else carry.month)
    years = np.cumsum((turns < -1).astype(int) - (turns > 10))

    def dated(first: int) -> Stamps:
        return np.asarray(((first - 1970 + years) * 12 + month).astype("M8[M]"))

    if (year := carry.year or schema.year) is None:
        now = pd.Timestamp.now()
        year = now.year - int(years.max())
        year -= bool((dated(year) + within).max() > now + pd.Timedelta(days=1))
    carry.year, carry.month = year + int(years[-1]), int(month[-1])
    stamps, wrong = stamps.copy(), rows.copy()
    stamps[rows] = dated(year) + within
    wrong[rows] = stamps[rows].astype("M8[M]") != dated(year)
    report.fault(
        column, wrong, "is no day of the year that is assumed: give the first row's `year`"
    )
    return stamps


def _from_local(
    column: Column, wall: Stamps, zone: ZoneInfo, report: Report, carry: Carry, streams: Any
) -> Stamps:
    """Local times in UTC. In the hour that autumn repeats, the order of the rows tells the pass."""

    def utc(times: Stamps, summer: bool) -> Any:
        local = pd.DatetimeIndex(times).tz_localize(zone, np.full(len(times), summer), "NaT")
        return local.tz_convert(None).to_numpy().view(np.int64)

    passes = utc(wall, True), utc(wall, False)
    found, late = np.minimum(*passes), np.maximum(*passes)
    skipped: Mask = np.isnat(found.view("M8[ns]")) & ~np.isnat(wall)
    report.fault(column, skipped, f"is skipped when clocks change in {zone.key}")
    twice, soon = found != late, wall + np.timedelta64(_HOUR, "ns")
    rows = np.flatnonzero(twice | (utc(soon, True) != utc(soon, False)))
    order = -1 if descends(found) else 1
    # Other streams show that the clocks have gone back only if all rows are in order of time.
    steps = np.diff(found[~np.isnat(wall)][::order])
    together = not (steps < -_HOUR - _SLACK).any()
    for row in rows[::order]:
        stream = None if streams is None else streams(row)
        last, gap = carry.recent.get(stream, (0, 0))
        earlier = (last, carry.latest) if together else (last,)
        went_back = any(found[row] + _SLACK < at <= late[row] + _SLACK for at in earlier)
        hourly = abs(gap - _HOUR) < _SLACK and abs(found[row] - last) < _SLACK
        if went_back or hourly:
            found[row] = late[row]
        carry.latest = int(found[row])
        carry.recent[stream] = carry.latest, carry.latest - last
    if not report.live and twice.any() and not (found == late)[twice].any():
        warnings.warn(
            f"{column[twice].iloc[0]} comes twice in {zone.key}, and is taken as the first",
            stacklevel=2,
        )
    return np.asarray(found.view("M8[ns]"))


def descends(times: NDArray[Any]) -> bool:
    """Whether the newest rows come first."""
    return bool(np.count_nonzero(times[1:] < times[:-1]) > np.count_nonzero(times[1:] > times[:-1]))
