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
from numpy.typing import NDArray

from ltddm._core import NO_YEAR, lengths, moments
from ltddm.data.times import YEARS, Times, out_of_range
from ltddm.errors import BadValue
from ltddm.io.table.grid import Column, Mask, Report, ask
from ltddm.io.table.schema import CLOCKS, NUMBERS, UNIX, ZONED, Schema
from ltddm.io.table.values import Floats, is_text, missing, numbers

Stamps = NDArray[np.datetime64]

UNREADABLE = "is not a time that can be read: give its `time_format`"
_AMBIGUOUS = "is ambiguous, as no date tells the day from the month: set `date_order` to"
_NEVER = np.datetime64("NaT", "ns")
_PROBLEMS = (  # as the core numbers them, from 1
    f"{UNREADABLE}, or check the order of day and month",
    f"{_AMBIGUOUS} dmy or mdy",
    f"is outside the years {YEARS}",
)
_NO_COLONS = r"^(\d{4}\D?\d\d\D?\d\d|\d\d\D\d\d\D\d{4})[-T_ ](\d\d)[-.]?(\d\d)[-.]?(\d\d)"
_EXCEL_EPOCH = 25569  # 1970, as a spreadsheet counts days
_HOUR = 3600 * 10**9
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
        stamps, zoned, shown = _spelled(column, schema, report)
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
    outside = out_of_range(stamps)
    report.fault(column, outside, _PROBLEMS[-1])
    return np.where(outside, np.datetime64("NaT", "s"), stamps).astype("M8[ns]")


def _counted(column: Column, values: Floats, form: Any, report: Report) -> Stamps:
    if form == "excel":  # a spreadsheet keeps about a millisecond, and a file of it often less
        exact = (values - _EXCEL_EPOCH) * 86400
        values = np.where(np.abs(exact - np.rint(exact)) < 0.05, np.rint(exact), exact.round(3))
    micros = np.rint(values * UNIX.get(form, 1e6))  # a double holds no more
    large = np.abs(micros) > 9e15
    report.fault(column, large, f"is too large for the `time_format` {form!r}")
    return np.where(large, np.nan, micros).astype("M8[us]").astype("M8[ns]")


def _formatted(column: Column, form: str, report: Report) -> Stamps:
    text = column.astype("str").str.removesuffix(".0" if not is_text(column) else "")
    yearless = re.search("%[dj]", form) and not re.search("%[YyGcxF]", form)
    text, full = (f"{NO_YEAR} " + text, f"%Y {form}") if yearless else (text, form)
    try:
        times = pd.DatetimeIndex(pd.to_datetime(text, format=full, errors="coerce", utc=True))
    except (ValueError, re.error) as error:
        raise BadValue(f"the `time_format` {form!r} cannot be used: {error}") from None
    unfit = times.isna() & ~missing(column)
    report.fault(column, unfit, f"does not fit the `time_format` {form!r}")
    return _bounded(column, times.tz_localize(None), report)


def _cells(column: Column) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Text for the core's parsers: where each cell ends, and the bytes of them all."""
    text = column.astype("str").fillna("")
    text = text if text.str.isascii().all() else text.str.normalize("NFKC")
    if not text.str.contains(":", regex=False).all():  # as in names of files, or whole hours
        text = text.str.replace(_NO_COLONS, r"\1 \2:\3:\4", regex=True)
        text = text.str.replace(r"^(\d{4}-\d\d-\d\d[T ]\d\d)$", r"\1:00", regex=True)
    cells = pa.chunked_array(text).cast(pa.large_string()).combine_chunks()
    ends = np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, 8 * cells.offset)
    return ends, np.frombuffer(cells.buffers()[2] or b"", np.uint8)


def seconds(column: Column, report: Report) -> Floats:
    """Times of day, or lengths such as 00:01:30 and pandas' '1 days 00:00:01'."""
    if column.dtype.kind == "m":
        return np.asarray(column.dt.total_seconds())
    found = lengths(*_cells(column))
    report.fault(column, np.isnan(found) & ~missing(column), UNREADABLE)
    return found


def _spelled(column: Column, schema: Schema, report: Report) -> tuple[Stamps, Mask, Any]:
    """The times, in UTC where they have an offset; which have one; and the latest one's offset."""
    wall, offsets, problems = moments(*_cells(column), schema.date_order or "")
    for number, problem in enumerate(_PROBLEMS, 1) if problems.any() else ():
        report.fault(column, (problems == number) & ~missing(column), problem)
    if (named := np.isinf(offsets)).any():
        if not schema.zone:
            ask(column, named, "abbreviates its zone: give the `zone`, such as Europe/Paris")
        offsets[named] = _abbreviated(column[named], wall[named], ZoneInfo(str(schema.zone)))
        report.fault(column, np.isinf(offsets), f"is not in the `zone` {schema.zone}")
    shifts = np.where(zoned := np.isfinite(offsets), offsets, 0).astype("m8[s]")
    stamps = wall.view("M8[ns]") - shifts
    latest = shifts[stamps.view(np.int64).argmax()].item() if zoned.any() else timedelta()
    return stamps, zoned, timezone(latest)


def _abbreviated(column: Column, wall: NDArray[np.int64], zone: ZoneInfo) -> Floats:
    """The offsets of names such as CET and CEST, or infinity for one that the zone never had."""
    years = pd.DatetimeIndex(wall).year.unique().to_numpy().clip(1970)
    days = [datetime(year, month, 15, tzinfo=zone) for year in years for month in (1, 7)]
    known = {str(day.tzname()): (day.utcoffset() or timedelta()).total_seconds() for day in days}
    if not any(map(str.isalpha, known)):  # the database has no names for most zones of Asia
        return np.full(len(column), np.nan)
    names = column.str.replace(r"^.*[^A-Za-z]([A-Za-z]+)[^A-Za-z]*$", r"\1", regex=True)
    return np.asarray(names.str.upper().map(known).fillna(np.inf), float)


def find_order(column: Column) -> str | None:
    """The order of day and month that fits the most dates, or None if it makes no difference."""
    cells = _cells(column)
    fits = {order: moments(*cells, order)[0].view("M8[ns]") for order in ("dmy", "mdy", "ymd")}
    read = {order: dates[~np.isnat(dates)].astype("M8[D]") for order, dates in fits.items()}
    best = fits[order := max(read, key=lambda order: len(read[order]))]
    for rival, dates in fits.items():
        # Two-digit years seldom come first: that order counts only if it keeps dates closer.
        tied = len(read[rival]) == len(read[order]) > 0
        if tied and (rival != "ymd" or np.ptp(read[rival]) < np.ptp(read[order])):
            differ = (dates < best) | (dates > best)
            ask(column, differ, f"{_AMBIGUOUS} dmy or mdy{' or ymd' * (rival == 'ymd')}")
    return None if order == "dmy" and np.array_equal(best, fits["mdy"], equal_nan=True) else order


def has_offsets(column: Column, order: str | None) -> bool:
    zoned = np.isfinite(moments(*_cells(column), order or "")[1]).sum()
    return bool(zoned and 2 * zoned >= column.astype("str").str.contains(":").sum())


def _with_years(
    column: Column, stamps: Stamps, schema: Schema, report: Report, carry: Carry
) -> Stamps:
    """Dates with no year follow one another, and unless `year` says so the last is not to come."""
    if not is_text(column) or not (rows := stamps < np.datetime64(f"{NO_YEAR + 1}-01-02")).any():
        return stamps
    months = stamps[rows].astype("M8[M]")
    within, month = stamps[rows] - months, months.astype(np.int64) - (NO_YEAR - 1970) * 12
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
    report.fault(column, wrong, "is no day of the assumed year: give the first row's `year`")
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
        first = column[twice].iloc[0]
        warnings.warn(f"{first} comes twice in {zone.key}, and is taken as the first", stacklevel=2)
    return np.asarray(found.view("M8[ns]"))


def descends(times: NDArray[Any]) -> bool:
    """Whether the newest rows come first."""
    return bool(np.count_nonzero(times[1:] < times[:-1]) > np.count_nonzero(times[1:] > times[:-1]))
