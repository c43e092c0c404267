"""Columns of times as people write them: numbers, dates, times of day, or both."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm._core import NO_YEAR, lengths, moments
from ltddm.data.event_log import EventLog
from ltddm.data.times import YEARS, Times, out_of_range
from ltddm.errors import BadValue, warn
from ltddm.io.table.grid import Column, Floats, Mask, Scan, ask
from ltddm.io.table.schema import CLOCKS, NUMBERS, UNIX, ZONED, Schema
from ltddm.io.table.values import as_text, chunks, fault, missing, numbers
from ltddm.io.table.words import MIDNIGHT, is_calendar, key
from ltddm.io.table.years import Stamps, with_years
from ltddm.runtime import threads

_UNREADABLE = "is not a time that can be read: give its `time_format`"
_AMBIGUOUS = "is ambiguous, as no date tells the day from the month: set `date_order` to dmy or mdy"
_OUTSIDE = f"is outside the years {YEARS}"
_NEVER = np.datetime64("NaT", "ns")
_EXCEL_EPOCH = 25569  # 1970, as a spreadsheet counts days
EXCEL_ERROR = 0.05  # seconds: a spreadsheet keeps about a millisecond, and a file of it often less
_MOST_MICROSECONDS = 9e15  # that a double holds
_HOUR = 3600 * 10**9
_SLACK = _HOUR // 12  # how far lines may be out of order, or an hourly job off its hour


def joined(cells: pd.DataFrame, titles: Sequence[str], schema: Schema) -> tuple[Column, Schema]:
    """One column from the parts of a time, such as a date and an hour, and how it is spelled."""
    if len(titles) == 1:
        return cells[titles[0]], schema
    parts = [as_text(cells[title]) for title in titles]
    marks, form = " " * len(parts), schema.time_format or ""
    if is_calendar(titles) and "%" not in form:
        parts = [part.str.replace(r"^(\d\b)", r"0\1", regex=True) for part in parts]
        parts[-1] += ":00" * (len(parts) == 4 and key(titles[-1]) == "hour")
        marks = "-- ::"
    elif " " not in form:
        if form:  # the date is a number
            days = parse(cells[titles[0]], replace(schema, zone=None), Scan(lenient=True))
            parts[0] = pd.Series(days, cells.index).astype("str").fillna(parts[0])
        parts[0] = parts[0].str.replace(MIDNIGHT, "", regex=True)
        parts[1] = parts[1].str.removeprefix("0 days ")  # as a spreadsheet's time of day comes
    text = parts[0]
    for mark, part in zip(marks, parts[1:], strict=False):
        text = text + mark + part
    text = text.mask(np.any([missing(part) for part in parts], axis=0), "")
    spelling = schema if " " in form else replace(schema, time_format=None)
    return text.rename(", ".join(titles)), spelling


def parse(column: Column, schema: Schema, scan: Scan, log: EventLog | None = None) -> Times:
    """A time for each cell, which is missing where there is none. Times of day become seconds.

    A `log` tells the stream of each row, which matters when the clocks go back.
    """
    form = schema.time_format
    if schema.times == CLOCKS or column.dtype.kind == "m":
        return pd.Index(seconds(column, scan))
    if schema.times == NUMBERS:
        values = numbers(column, schema.decimal, scan, _UNREADABLE)
        return pd.Index(values / schema.rate if schema.rate else values, copy=False)
    shown: Any = getattr(column.dtype, "tz", None)
    zoned: Any = shown is not None or form in UNIX
    if column.dtype.kind == "M":
        stamps = _bounded(column, column.dt.tz_convert(None) if shown else column, scan)
    elif form == "excel" or form in UNIX:
        stamps = _counted(column, numbers(column, schema.decimal, scan, _UNREADABLE), form, scan)
    elif form and "%" in form:
        stamps, zoned = _formatted(column, form, scan), "%z" in form.lower()
    else:
        stamps, zoned, shown = _spelled(column, schema, scan)
    stamps, zoned = with_years(column, stamps, schema, scan), zoned | schema.utc
    if schema.zone:
        zone, wall = ZoneInfo(schema.zone), np.where(zoned, _NEVER, stamps)
        stamps = np.where(zoned, stamps, _from_local(column, wall, zone, scan, log))
        return pd.DatetimeIndex(stamps, tz=UTC).tz_convert(zone)
    if np.any(odd := zoned != (offsets := schema.times == ZONED)):
        problem = f"has {'no' if offsets else 'a'} time zone, unlike other times: give the `zone`"
        scan.fault(column, odd & ~np.isnat(stamps), problem)
    times = pd.DatetimeIndex(stamps, copy=False)
    return times.tz_localize(UTC).tz_convert(shown or UTC) if offsets else times


def _bounded(column: Column, times: Any, scan: Scan) -> Stamps:
    if (stamps := np.asarray(times)).dtype == "M8[ns]":
        return stamps
    outside = out_of_range(stamps)
    scan.fault(column, outside, _OUTSIDE)
    return np.where(outside, np.datetime64("NaT", "s"), stamps).astype("M8[ns]")


def _counted(column: Column, values: Floats, form: Any, scan: Scan) -> Stamps:
    if form == "excel":
        exact = (values - _EXCEL_EPOCH) * 86400
        whole = np.rint(exact)
        values = np.where(np.abs(exact - whole) < EXCEL_ERROR, whole, exact.round(3))
    micros = np.rint(values * UNIX.get(form, 1e6))
    large = np.abs(micros) > _MOST_MICROSECONDS
    scan.fault(column, large, f"is too large for the `time_format` {form!r}")
    return np.where(large, np.nan, micros).astype("M8[us]").astype("M8[ns]")


def _formatted(column: Column, form: str, scan: Scan) -> Stamps:
    text = as_text(column)
    yearless = re.search("%[dj]", form) and not re.search("%[YyGcxF]", form)
    text, full = (f"{NO_YEAR} " + text, f"%Y {form}") if yearless else (text, form)
    try:
        times = pd.DatetimeIndex(pd.to_datetime(text, format=full, errors="coerce", utc=True))
    except (ValueError, re.error) as error:
        raise BadValue(f"the `time_format` {form!r} cannot be used: {error}") from None
    unfit = times.isna() & ~missing(column)
    scan.fault(column, unfit, f"does not fit the `time_format` {form!r}")
    return _bounded(column, times.tz_localize(None), scan)


def seconds(column: Column, scan: Scan) -> Floats:
    """Times of day, or lengths such as 00:01:30 and pandas' '1 days 00:00:01'."""
    if column.dtype.kind == "m":
        return np.asarray(column.dt.total_seconds())
    found = lengths(chunks(column))
    scan.fault(column, np.isnan(found) & ~missing(column), _UNREADABLE)
    return found


def _moments(column: Column, order: str | None) -> tuple[Stamps, Any, NDArray[np.int8]]:
    times, offsets, problems = moments(chunks(column), order or "", threads(-1))
    return times.view("M8[ns]"), offsets, problems


def _spelled(column: Column, schema: Schema, scan: Scan) -> tuple[Stamps, Mask, Any]:
    """The times, in UTC where they have an offset; which have one; and the latest one's offset."""
    stamps, offsets, problems = _moments(column, schema.date_order)
    unreadable = f"{_UNREADABLE}, or check the order of day and month"
    fault(column, problems, scan, unreadable, _AMBIGUOUS, _OUTSIDE)
    if (named := np.isinf(offsets)).any():
        if not schema.zone:
            ask(column, named, "abbreviates its zone: give the `zone`, such as Europe/Paris")
        offsets[named] = _abbreviated(column[named], stamps[named], ZoneInfo(str(schema.zone)))
        scan.fault(column, np.isinf(offsets), f"is not in the `zone` {schema.zone}")
        stamps[named] -= np.nan_to_num(offsets[named], posinf=0).astype("m8[s]")
    zoned = np.isfinite(offsets)
    latest = np.nan_to_num(offsets[stamps.view(np.int64).argmax()], posinf=0) if zoned.any() else 0
    return stamps, zoned, timezone(timedelta(seconds=int(latest)))


def _abbreviated(column: Column, wall: Stamps, zone: ZoneInfo) -> Floats:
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
    fits = {order: _moments(column, order)[0] for order in ("dmy", "mdy", "ymd")}
    read = {order: dates[~np.isnat(dates)].astype("M8[D]") for order, dates in fits.items()}
    best = fits[order := max(read, key=lambda order: len(read[order]))]
    # Two-digit years seldom come first, so that order must keep the dates as close. Between dots
    # they hardly ever do, and it must keep them closer.
    dotted = np.timedelta64(int(as_text(column[:1]).str.contains(r"\d\.\d+\.\d").any()), "D")
    for rival, dates in fits.items():
        tied = len(read[rival]) == len(read[order]) > 0
        if tied and (rival != "ymd" or np.ptp(read[rival]) + dotted <= np.ptp(read[order])):
            first_year = (
                f"is ambiguous, as the year may be first: set `date_order` to {order} or ymd"
            )
            differ = (dates < best) | (dates > best)
            ask(column, differ, first_year if rival == "ymd" else _AMBIGUOUS)
    return None if order == "dmy" and np.array_equal(best, fits["mdy"], equal_nan=True) else order


def has_offsets(column: Column, order: str | None) -> bool:
    zoned = np.isfinite(_moments(column, order)[1]).sum()
    return bool(zoned and 2 * zoned >= column.astype("str").str.contains(":").sum())


def _from_local(
    column: Column, wall: Stamps, zone: ZoneInfo, scan: Scan, log: EventLog | None
) -> Stamps:
    """Local times in UTC. In the hour that autumn repeats, the order of the rows tells the pass.

    Near such an hour, `scan.recent` has a column's last time and the gap before that: for each
    stream, and under None for them all.
    """

    def utc(times: Stamps, summer: bool) -> Any:
        local = pd.DatetimeIndex(times).tz_localize(zone, np.full(len(times), summer), "NaT")
        return local.tz_convert(None).to_numpy().view(np.int64)

    passes = utc(wall, True), utc(wall, False)
    found, late = np.minimum(*passes), np.maximum(*passes)
    skipped: Mask = np.isnat(found.view("M8[ns]")) & ~np.isnat(wall)
    scan.fault(column, skipped, f"is skipped when clocks change in {zone.key}")
    twice, soon = found != late, wall + np.timedelta64(_HOUR, "ns")
    rows = np.flatnonzero(twice | (utc(soon, True) != utc(soon, False)))
    order = -1 if descends(found, log) else 1
    # Other streams show that the clocks have gone back only if all rows are in order of time.
    steps = np.diff(found[~np.isnat(wall)][::order])
    together = not (steps < -_HOUR - _SLACK).any()
    for row in rows[::order]:
        anyone, own = (column.name, None), (column.name, log and log.names[log.stream[row]])
        last, gap = scan.recent.get(own, (0, 0))
        earlier = (last, scan.recent.get(anyone, (0, 0))[0]) if together else (last,)
        went_back = any(found[row] + _SLACK < at <= late[row] + _SLACK for at in earlier)
        hourly = abs(gap - _HOUR) < _SLACK and abs(found[row] - last) < _SLACK
        if went_back or hourly:
            found[row] = late[row]
        scan.recent[anyone] = scan.recent[own] = int(found[row]), int(found[row]) - last
    if not scan.live and twice.any() and not (found == late)[twice].any():
        warn(f"{column[twice].iloc[0]} comes twice in {zone.key}, and is taken as the first")
    return np.asarray(found.view("M8[ns]"))


def descends(times: NDArray[Any], log: EventLog | None) -> bool:
    """Whether the newest rows come first.

    Clocks that differ can put most rows behind the one above, so the streams' ends must agree.
    """
    if np.count_nonzero(times[1:] < times[:-1]) <= np.count_nonzero(times[1:] > times[:-1]):
        return False
    known = (times > np.iinfo(np.int64).min) if times.dtype.kind == "i" else ~np.isnan(times)
    lanes = np.zeros(len(times)) if log is None else log.lanes()
    each = pd.Series(times[known]).groupby(lanes[known], sort=False)
    first, last = each.first(), each.last()
    return bool((last < first).sum() >= (last > first).sum())
