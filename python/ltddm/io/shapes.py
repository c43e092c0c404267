"""Turn a table of any shape into a EventLog, or into steps if it has no times."""

import warnings
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.event_log import EventLog
from ltddm.data.spans import Ints, ordered
from ltddm.data.times import Times, elapsed, join
from ltddm.errors import BadValue, listed
from ltddm.io.options import Options
from ltddm.io.roles import Roles
from ltddm.io.table import Table
from ltddm.io.times import MIDNIGHT, parse_times
from ltddm.io.titles import MEASURE, STATE, only, unit
from ltddm.io.values import Column, kind_of, missing, name, numbers, refuse, states, warn_missing

ONLY_STREAM = "events"  # not the file's name, which differs from month to month


def shaped(table: Table, roles: Roles) -> EventLog:
    if not roles.time:
        return _steps(table, roles)
    if table.is_several(roles.time):
        return _lists(table, roles)
    for title in roles.time:
        table.keep_present(title)
    for title in roles.stream:
        blank = (table[title].isna() | table[title].isin([""])).to_numpy()
        warn_missing(table[title], blank)
        table.keep(~blank)
    names, stream = _streams(table, roles.stream)
    if roles.until or roles.duration:
        return _spans(table, roles, names, stream)
    column = _joined(table, roles.time)
    times = parse_times(column, table.options, table.separator)
    _check_midnight(column, times, stream)
    return (
        _samples(table, roles, names, stream, times)
        if roles.value
        else EventLog(names, stream, times)
    )


def _joined(table: Table, titles: list[str]) -> Column:
    """One column from a date and a time of day."""
    if len(titles) == 1:
        return table[titles[0]]
    day, hour = sorted(titles, key=lambda title: table.kinds[title] == "clock")
    days, hours = table[day], table[hour]
    if kind_of(days) == "number":
        days = pd.Series(parse_times(days, table.options, table.separator), days.index)
    hours_text = hours.astype(str).str.removeprefix("0 days ")
    text = days.astype(str).str.replace(MIDNIGHT, "", regex=True) + " " + hours_text
    return text.mask(missing(hours), "").rename(day)


def _streams(table: Table, titles: list[str]) -> tuple[tuple[str, ...], Ints]:
    """Names are sorted, so that the order of the rows does not matter."""
    labels, codes = [ONLY_STREAM], np.zeros(len(table.frame), np.int64)
    for position, title in enumerate(titles):
        part, cells = pd.factorize(table[title])
        codes, pairs = pd.factorize(codes * len(cells) + part)
        texts = [name(cell) for cell in cells.tolist()]
        labels = [
            (f"{labels[a]}/" if position else "") + texts[b]
            for a, b in zip(*np.divmod(pairs, len(cells)), strict=True)
        ]
    places, names = pd.factorize(np.array(labels, object), sort=True)
    alike = pd.Index(names, dtype=str).str.casefold().str.normalize("NFKC").str.rstrip(".")
    if (twins := alike.duplicated(keep=False)).any():
        warnings.warn(f"{listed(names[twins])} look alike, but are kept apart", stacklevel=2)
    return tuple(names), places[codes]


def _check_midnight(column: Column, times: Times, stream: Ints) -> None:
    """Times of day that start again would be sorted into one day."""
    if kind_of(column) == "clock" and not isinstance(times, pd.DatetimeIndex):
        gaps = pd.Series(times).groupby(stream).diff().to_numpy()
        gaps = gaps * (1 if (gaps > 0).sum() >= (gaps < 0).sum() else -1)
        wraps = gaps < -np.ptp(times.to_numpy()) / 2
        refuse(column, wraps, "goes back, as if a new day or hour began: the times need dates")


def _lists(table: Table, roles: Roles) -> EventLog:
    """A stream for each column of times. The columns may differ in length."""
    if roles.stream or roles.value or roles.until or roles.duration:
        raise BadValue("with several `time` columns each is a stream, and no other is used")
    parts = [table[title][~missing(table[title])] for title in roles.time]
    stream = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return EventLog(tuple(map(name, roles.time)), stream, join(_together(table, parts)))


def _together(table: Table, columns: list[Column]) -> list[Times]:
    """Parse columns as one, as they share a spelling and any of them may show what it is."""
    if len({str(column.dtype) for column in columns}) > 1:
        return [parse_times(column, table.options, table.separator) for column in columns]
    title = " or ".join(str(column.name) for column in columns)
    times = parse_times(pd.concat(columns).rename(title), table.options, table.separator)
    ends = np.cumsum([len(column) for column in columns])
    return [times[end - len(column) : end] for column, end in zip(columns, ends, strict=True)]


def _spans(table: Table, roles: Roles, names: tuple[str, ...], stream: Ints) -> EventLog:
    starts = _joined(table, roles.time)
    if roles.duration:
        ends = table[roles.duration[0]]
        closed = ~missing(ends)
        on = parse_times(starts, table.options, table.separator)
        off = on[closed] + _durations(table, ends[closed], starts, isinstance(on, pd.DatetimeIndex))
    else:
        same_day = len(roles.time) == 2 and [table.kinds.get(t) for t in roles.until] == ["clock"]
        days = [t for t in roles.time if same_day and table.kinds[t] == "date"]
        ends = _joined(table, days + roles.until)
        closed = ~missing(ends)
        on, off = _together(table, [starts, ends[closed]])
        if same_day:
            off = off + pd.to_timedelta((off < on[closed]).astype(int), "D")  # past midnight
    _check_midnight(starts, on, stream)
    every = join([on, off])
    off = every[len(on) :]
    refuse(ends[closed], np.asarray(off < on[closed]), "makes a span end before it starts")
    if closed.all():
        return EventLog(names, stream, on, off)
    latest = pd.Series(on).groupby(stream).transform("max")
    refuse(
        starts,
        ~closed & np.asarray(on < pd.Index(latest)),
        "has no end, but a later span has begun",
    )
    off = pd.Index(pd.Series(off, np.flatnonzero(closed)).reindex(range(len(on))))
    return EventLog(names, stream, on, off, every.take([every.argmin(), every.argmax()]))


def _durations(table: Table, column: Column, starts: Column, dated: bool) -> Any:
    """Lengths in the unit of the times, which they share unless their titles say otherwise."""
    rate = table.options.peek("rate")
    theirs = 1.0 if dated or rate or kind_of(starts) == "clock" else unit(str(starts.name))
    if kind_of(column) == "clock":
        ours, lengths = 1.0, parse_times(column, Options({})).to_numpy()
    else:
        given = unit(str(column.name))
        if dated and not given:
            warnings.warn(f"{column.name!r} has no unit, and is taken as seconds", stacklevel=2)
        ours = given or (1 / rate if rate else theirs or 1.0)
        lengths = numbers(column, table.options, table.separator)
    if theirs is None and ours != 1:
        raise BadValue(f"the times have no unit to match that of {column.name!r}")
    lengths = lengths * (ours / (theirs or 1.0))
    refuse(column, ~(np.abs(lengths) < (9e9 if dated else np.inf)), "is too long")
    return pd.to_timedelta(lengths, "s") if dated else lengths


def _samples(
    table: Table, roles: Roles, names: tuple[str, ...], stream: Ints, times: Times
) -> EventLog:
    """A state holds from its sample until the next that differs."""
    ticks = elapsed(times, times.min())
    rows = np.arange(len(times))
    if (ticks[1:] < ticks[:-1]).sum() > (ticks[1:] > ticks[:-1]).sum():
        rows = rows[::-1]  # newest first, so of two rows at one time the upper is the later
    rows = rows[ordered(stream[rows], ticks[rows])]
    labels: list[str] = []
    firsts: list[Ints] = []
    parts, steady = [], len(roles.value) > 1  # a log of changes alone has no rate of sampling
    for title in roles.value:
        state = states(table[title], table.options, table.separator)
        told = rows[~np.isnan(state[rows])]
        if not len(told):
            raise BadValue(f"no row of {title!r} is ON or OFF")
        steady |= bool(((np.diff(state[told]) == 0) & (np.diff(stream[told]) == 0)).any())
        firsts.append(told[np.diff(stream[told], prepend=-1) > 0])
        present = np.bincount(stream[told], minlength=len(names)) > 0
        numbered = (np.cumsum(present) - 1 + len(labels))[stream]
        parts.append(_switches(told, numbered, state == 1))
        labels += [_label(table, roles, title, n) for n in compress(names, present)]
    number, on, off = (np.concatenate(part) for part in zip(*parts, strict=True))
    ends = times.take(off, allow_fill=True, fill_value=np.nan)
    sampled = times.take([ticks.argmin(), ticks.argmax()])
    since = pd.Series(times[np.concatenate(firsts)], labels)
    spacing = _spacing(times) if steady else None
    return EventLog(tuple(labels), number, times[on], ends, sampled, spacing, since)


def _label(table: Table, roles: Roles, title: str, stream: str) -> str:
    if len(roles.value) > 1:
        return f"{stream}/{name(title)}" if roles.stream else name(title)
    if roles.stream or title in table.untitled:
        return stream
    return title.lower() if only(title, STATE | MEASURE) else name(title)


def _switches(rows: Ints, stream: Ints, state: NDArray[np.bool_]) -> tuple[Ints, ...]:
    """The stream of each ON run, the row where it starts, and where it ends or else -1."""
    stream, state = stream[rows], state[rows]
    same = np.diff(stream, prepend=-1) == 0
    changes = np.flatnonzero(~same | (state != np.roll(state, 1)))
    following = np.append(np.where(same[changes], rows[changes], -1)[1:], -1)[: len(changes)]
    rises = state[changes]
    return stream[changes][rises], rows[changes][rises], following[rises]


def _spacing(times: Times) -> float | None:
    """The time between samples, if they are evenly spaced, though some may be absent."""
    at = np.unique(elapsed(times, times.min()))
    if len(at) < 3:
        return None
    gaps = np.diff(at)
    count = np.rint(gaps / np.median(gaps)).sum()
    for digits in range(1, 16):
        spacing = float(f"{at[-1] / count:.{digits}g}")
        steps = at / spacing
        if np.abs(steps - np.rint(steps)).max() < 1e-3 and np.rint(steps[-1]) == count:
            return spacing if np.diff(np.rint(steps)).all() else None
    return None


def _steps(table: Table, roles: Roles) -> EventLog:
    """With no times, each row is a step."""
    columns = []
    for title in roles.value:
        refuse(
            table[title], missing(table[title]), "is empty, and with no times each row is a step"
        )
        state = states(table[title], table.options, table.separator)
        columns.append(pd.Series(state).ffill().fillna(0).to_numpy(bool))
    named = not table.untitled.issuperset(roles.value)
    names = tuple(map(name, roles.value if named else range(len(columns))))
    return replace(EventLog.of_steps(names, np.column_stack(columns)), named=named)
