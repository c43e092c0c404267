"""Apply a schema to a grid, with no guessing: for a whole file, or for a batch of a live log."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm._core import ordered
from ltddm.data.event_log import FAILED, INSTANT, OFF, ON, EventLog
from ltddm.data.spans import Ints
from ltddm.data.times import Times, as_times, elapsed, join, ticks
from ltddm.errors import BadValue
from ltddm.io.table import dates, values
from ltddm.io.table.grid import Column, Mask, Report, ask, untitled
from ltddm.io.table.schema import CLOCKS, NUMBERS, Schema
from ltddm.io.table.words import FAILURES, MEASURE, STATE, key, looks, name, only, plain, unit

CALENDAR = ("year", "month", "day", "hour", "minute", "second")
MIDNIGHT = r"[ T](00?:00(:00(\.0+)?)?|12:00(:00)? ?AM)$"
_LONGEST_SPAN = 9e9  # seconds, which nanoseconds in 64 bits can hold


@dataclass
class Carry:
    """What a live log remembers from one batch to the next."""

    columns: dict[Any, dates.Carry] = field(default_factory=lambda: defaultdict(dates.Carry))
    sums: dict[str, float] = field(default_factory=dict)  # of each stream's intervals
    states: dict[str, bool] = field(default_factory=dict)  # of each stream that has had one
    names: set[str] = field(default_factory=set)
    spellings: dict[str, str] = field(default_factory=dict)  # the first of names that look alike
    steps: int = 0


class _Changes(NamedTuple):
    """The rows that tell a new state, in order of stream and time."""

    names: list[str]
    repeats: bool  # whether other rows told the same state again
    rows: Ints
    stream: Ints
    said: NDArray[np.int8]
    first: Mask  # of its stream, in its trial


def chosen(cells: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    for title, kept in (schema.where or {}).items():
        cells = cells[values.matches(cells[title], kept)]
        for other in cells.select_dtypes("category"):
            cells[other] = cells[other].cat.remove_unused_categories()
    return cells


def is_calendar(titles: Sequence[str]) -> bool:
    return tuple(map(key, titles[:3])) == CALENDAR[:3]


def joined(cells: pd.DataFrame, titles: Sequence[str], schema: Schema) -> Column:
    """One column from a date and a time of day, or from a year, a month and so on."""
    if len(titles) == 1:
        return cells[titles[0]]
    parts = [cells[title].astype("str").fillna("") for title in titles]
    marks, form = " " * len(parts), schema.time_format or ""
    if is_calendar(titles) and "%" not in form:
        parts = [part.str.replace(r"^(\d\b)", r"0\1", regex=True) for part in parts]
        parts[-1] += ":00" * (len(parts) == 4 and key(titles[-1]) == "hour")
        marks = "-- ::"
    elif " " not in form:
        if form:  # the date is a number
            local = replace(schema, zone=None)
            days = dates.parse(cells[titles[0]], local, Report(lenient=True), dates.Carry())
            parts[0] = pd.Series(days, cells.index).astype("str").fillna(parts[0])
        parts[0] = parts[0].str.replace(MIDNIGHT, "", regex=True)
        parts[1] = parts[1].str.removeprefix("0 days ")  # as a spreadsheet's time of day comes
    text = parts[0]
    for mark, part in zip(marks, parts[1:], strict=False):
        text = text + mark + part
    return text.mask(np.any([values.missing(part) for part in parts], axis=0), "").rename(titles[0])


class Rows:
    """The rows of a grid, each with its stream, trial and time. The usable ones are `kept`."""

    def __init__(self, cells: pd.DataFrame, schema: Schema, report: Report, carry: Carry) -> None:
        self.schema, self.report, self.carry = schema, report, carry
        cells = chosen(cells, schema)
        if schema.several:  # a stream for each column, and they may differ in length
            if schema.stream or schema.value or schema.until or schema.duration:
                raise BadValue("with several `time` columns each is a stream, and no other is used")
            parts = [cells[~values.missing(cells[title])] for title in schema.time]
            column = pd.concat([part[t] for part, t in zip(parts, schema.time, strict=True)])
            cells, column = pd.concat(parts), column.rename(" or ".join(schema.time))
            self.names = list(map(name, schema.time))
            self.stream = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        else:
            self.names, self.stream = values.labels(cells, schema.stream, report)
        self.cells, self.kept = cells, self.stream >= 0
        for new in sorted(set(self.names) - carry.names):
            if (twin := carry.spellings.setdefault(plain(new).rstrip("."), new)) != new:
                warnings.warn(f"{twin!r} and {new!r} look alike, but are kept apart", stacklevel=2)
        carry.names.update(self.names)
        self.trials: list[str] = []
        self.trial, self.lane = None, self.stream
        if schema.trial:
            self.trials, self.trial = values.labels(cells, schema.trial, report, sort=False)
            self.kept &= self.trial >= 0
            self.lane = self.trial * len(self.names) + self.stream
        if schema.time:
            column = column if schema.several else joined(cells, schema.time, schema)
            self.on = self._starts(column)
        else:  # each row is a step
            for _, told in cells[list(schema.value)].items():
                report.fault(told, values.missing(told), "is empty, though each row is a step")
            counts = pd.Series(self.lane).groupby(self.lane).cumcount()
            self.on = pd.Index(counts + carry.steps, float)
            carry.steps += len(cells)
        self.off = self._ends() if schema.until or schema.duration else None
        self.states = {t: values.states(cells[t], schema, report) for t in schema.value}
        if report.skipped:
            self.kept &= ~cells.index.isin(report.skipped)
        if self.trial is not None and not self.kept.all():  # a trial may have lost every row
            self.trials, places = _present(self.trials, self.trial[self.kept])
            self.trial = places[self.trial]
        self.cells = cells[list(schema.outcome)]  # the text is most of the memory

    def _times(self, column: Column, parts: int, role: str) -> Times:
        schema = self.schema
        if parts > 1 and not schema.several and " " not in (schema.time_format or ""):
            schema = replace(schema, time_format=None)  # `joined` has spelled the date out
        carry, names = self.carry.columns[role], self.names
        return dates.parse(column, schema, self.report, carry, lambda k: names[self.stream[k]])

    def _starts(self, column: Column) -> Times:
        on = self._times(column, len(self.schema.time), "time")
        if on.hasnans:
            self.report.omit_empty(column, on.isna())
            self.kept &= on.notna()
        if self.schema.intervals:
            if on.dtype != float:
                raise BadValue(f"`intervals` must be lengths, but {column.name!r} has dates")
            self.report.fault(column, on < 0, "is negative, which no interval is")
            gaps: Any = pd.Series(np.where(self.kept & (on >= 0), on, 0))
            before = np.array([self.carry.sums.get(name, 0.0) for name in self.names] + [0.0])
            on = pd.Index(gaps.groupby(self.lane).cumsum() + before[self.stream])
            totals = pd.Series(on).groupby(self.stream).max()
            self.carry.sums |= {self.names[k]: totals[k] for k in totals.index if k >= 0}
        elif self.schema.times == CLOCKS and self.kept.any():  # they would be sorted into one day
            gaps = pd.Series(on).groupby(self.lane).diff().to_numpy(copy=True)
            gaps *= 1 if (gaps > 0).sum() >= (gaps < 0).sum() else -1
            wraps = gaps < (on.min() - on.max()) / 2
            wraps[0] = self.carry.sums.get("", 0.0) - on[0] > 12 * 3600
            self.carry.sums[""] = on[self.kept][-1]
            ask(column, wraps, "goes back, as if a new day or hour began: the times need dates")
        return on

    def _ends(self) -> Any:
        """A run of unknown length is an instant. One with no end is still ON, if it is the last."""
        schema, cells, on = self.schema, self.cells, self.on
        if schema.duration:
            off: Any = on + self._lengths(ends := cells[schema.duration[0]])
        else:
            hours = cells[schema.until[0]].iloc[: values.TRIAL_CAST].astype("str").fillna("")
            same_day = len(schema.time) > len(schema.until) and "date" not in set(map(looks, hours))
            titles = schema.time[:-1] * same_day + schema.until
            off = self._times(ends := joined(cells, titles, schema), len(titles), "until")
            off = join([on[:1], off])[len(on[:1]) :]
            if same_day:  # it may be past midnight
                off = off.where(~(off < on), off + pd.Timedelta(days=1))
        self.report.fault(ends, off < on, "makes a span end before it starts")
        if off.hasnans:
            latest = pd.Index(pd.Series(on).groupby(self.lane).transform("max"))
            lost = off.isna() & (on < latest)
            self.report.omit(cells.index, lost, "whose span has no end, though a later one began")
            self.kept &= ~lost
        return off

    def _lengths(self, column: Column) -> Any:
        """In the unit of the times, which they share unless their titles say otherwise."""
        schema, dated = self.schema, self.on.dtype != float
        theirs = 1.0 if schema.times != NUMBERS or schema.rate else unit(schema.time[0])
        clocked = values.is_text(column) and column.str.contains(":").mean() > 0.5
        if clocked or column.dtype.kind == "m":
            ours, lengths = 1.0, dates.seconds(column, self.report)
        else:
            if not (given := unit(str(column.name))) and dated:
                warnings.warn(f"{column.name!r} has no unit, and is taken as seconds", stacklevel=2)
            ours = given or (1 / schema.rate if schema.rate else theirs or 1.0)
            lengths = values.numbers(column, schema.decimal, self.report)
        if theirs is None and ours != 1:
            raise BadValue(f"the times have no unit to match that of {column.name!r}")
        lengths = np.nan_to_num(lengths) * (ours / (theirs or 1.0))
        if not dated:
            return lengths
        room = _LONGEST_SPAN - np.abs(ticks(self.on) / 1e9)
        self.report.fault(column, long := (np.abs(lengths) > room) & self.on.notna(), "is too long")
        return pd.to_timedelta(np.where(long | self.on.isna(), 0, lengths), "s")

    def _log(self, rows: Any, names: Sequence[str], stream: Ints, **more: Any) -> EventLog:
        if self.trial is not None:
            more |= {"trial": self.trial[rows], "trials": tuple(self.trials)}
        more |= {"in_steps": not self.schema.time, "schema": self.schema}
        return EventLog(tuple(names), stream, self.on[rows], **more)

    def _label(self, title: str, stream: str) -> str:
        schema = self.schema
        if not schema.time and all(map(untitled, schema.value)):
            return str(schema.value.index(title))
        if len(schema.value) > 1 or not schema.time:
            return f"{stream}/{name(title)}" if schema.stream else name(title)
        if schema.stream or untitled(title):
            return stream
        return title.lower() if only(title, STATE | MEASURE) else name(title)

    @cached_property
    def _direction(self) -> int:
        return -1 if dates.descends(ticks(self.on)) else 1

    def _in_order(self) -> Ints:
        """The usable rows by stream and time. If the newest are first, so is the later of a tie."""
        times = ticks(self.on)
        if self.kept.all() and self._direction > 0:
            return ordered(self.lane, times)
        rows = np.flatnonzero(self.kept)[:: self._direction]
        return rows[ordered(self.lane[rows], times[rows])]

    def _told(self, title: str, order: Ints) -> Ints:
        """The rows that tell a state. One with none is an instant, if its stream never has any."""
        if ((state := self.states[title]) > INSTANT).all():
            return order
        known = [self._label(title, name) in self.carry.states for name in self.names]
        switched = np.array([*known, False])
        switched[self.stream[self.kept & (state > INSTANT)]] = True
        silent = (state == INSTANT) & switched[self.stream]
        self.report.omit(self.cells.index, silent, f"that have no value for {title!r}")
        return np.asarray(order[((state >= INSTANT) & ~silent)[order]])

    def _changes(self, failed: Mask | None = None) -> _Changes:
        """What the columns of states tell. The forecaster, which gives the rows that `failed`,
        also hears a state that a log of changes repeats, such as a start after a lost end."""
        names: list[str] = []
        order, parts, repeats = self._in_order(), [], False
        lanes = self.lane.astype(np.min_scalar_type(self.lane.max(initial=0)))  # for the cache
        for title in sorted(self.states) if self.trials else self.states:
            if not len(rows := self._told(title, order)) and failed is None:
                raise BadValue(f"no row of {title!r} is ON or OFF")
            said, lane = self.states[title][rows], lanes[rows]
            first, is_on = lane != np.roll(lane, 1), said == ON
            first[:1] = True
            news = first | (is_on != np.roll(is_on, 1)) | (said == INSTANT)
            if failed is not None:
                news |= failed[rows] | (said == FAILED) | (not self.schema.samples)
            if not news.all():
                repeats, rows, said, first = True, rows[news], said[news], first[news]
            present, places = _present(self.names, streams := self.stream[rows[first]])
            lengths = np.diff(np.flatnonzero(first), append=len(rows))
            parts.append((rows, (places[streams] + len(names)).repeat(lengths), said, first))
            names += [self._label(title, stream) for stream in present]
        joined = (np.concatenate(p) if parts[1:] else p[0] for p in zip(*parts, strict=True))
        return _Changes(names, repeats, *joined)

    def _bounds(self, *times: Times) -> Times:
        """The first and the last time of each trial."""
        if self.trial is None:
            kept = [part if self.kept.all() else part[self.kept] for part in times]
            return as_times([kept[0].min(), pd.Index([part.max() for part in kept]).max()])
        rows = pd.Series(join([part[self.kept] for part in times]))
        ends = rows.groupby(np.tile(self.trial[self.kept], len(times))).agg(["min", "max"])
        return pd.Index(ends.reindex(range(len(self.trials))).stack())

    def events(self) -> EventLog:
        """The instants or the spans of a whole table."""
        if not self.kept.any():
            raise BadValue("no row has both a time and a name")
        if self.states:
            return self._spans_of_states()
        rows, names, stream = self._usable(slice(None) if self.kept.all() else self.kept)
        off = None if self.off is None else self.off[rows]
        sampled = None
        if self.off is not None and self.off[rows].hasnans:
            sampled = self._bounds(self.on, self.off)
        return self._log(rows, names, stream, off=off, sampled=sampled)

    def _usable(self, rows: Any) -> tuple[Any, list[str], Ints]:
        if isinstance(rows, slice):
            return rows, self.names, self.stream
        names, places = _present(self.names, self.stream[rows])
        return rows, names, places[self.stream[rows]]

    def _spans_of_states(self) -> EventLog:
        """A state holds from its row until the next that differs."""
        names, repeats, rows, stream, said, first = self._changes()
        rises = np.flatnonzero(said <= ON)  # an instant rises too, and ends at once
        on, off = rows[rises], rows.take(rises + (said[rises] == ON), mode="clip")
        off[(np.roll(first, -1) & (said == ON))[rises]] = -1  # it is still ON
        ends, sampled = self.on.take(off, allow_fill=True, fill_value=np.nan), self._bounds(self.on)
        more: dict[str, Any] = {"sampled": sampled}
        if self.schema.time:
            whose = pd.Index(names).take(stream[first])
            index: Any = whose if self.trial is None else [self.trial[rows[first]], whose]
            more["since"] = pd.Series(self.on[rows[first]], index)
            if repeats or len(self.states) > 1:  # a log of changes alone has no rate of sampling
                more["spacing"] = _spacing(self.on[self.kept])
        else:
            last = sampled[1::2][0 if self.trial is None else self.trial[on]]
            ends = ends.where(off >= 0, last + 1)
            more["named"] = not all(map(untitled, self.schema.value))
        return self._log(on, names, stream[rises], off=ends, **more)

    def switches(self) -> EventLog:
        """What the forecaster learns: instants, starts, ends and failures, as they were written."""
        failed = np.zeros(len(self.cells), bool)
        for title in self.schema.outcome:
            failed |= values.matches(self.cells[title], FAILURES)
        sampled = self._bounds(self.on)[:2] if self.kept.any() and self.off is None else None
        if not self.states:
            rows, names, stream = self._usable(np.flatnonzero(self.kept)[:: self._direction])
            state = np.where(failed[rows], FAILED, INSTANT if self.off is None else OFF).astype("b")
            off = None if self.off is None else self.off[rows]
            return self._log(rows, names, stream, off=off, state=state, sampled=sampled)
        names, _, rows, stream, said, first = self._changes(failed)
        state = np.where(failed[rows] & (said != ON), np.int8(FAILED), said)
        told, before, news = np.isin(state, (ON, OFF)), self.carry.states, np.ones(len(rows), bool)
        # A stream's first sample is no change, since that state began before it.
        for k in np.flatnonzero(first & told & self.schema.samples).tolist():
            news[k] = before.get(names[stream[k]]) not in (None, said[k] == ON)
        for k in np.flatnonzero(np.roll(first, -1) & (said != INSTANT)).tolist():
            before[names[stream[k]]] = said[k] == ON
        back = np.flatnonzero(news)[np.argsort(rows[news] * self._direction, kind="stable")]
        return self._log(rows[back], names, stream[back], state=state[back], sampled=sampled)


def _present(names: list[str], codes: Ints) -> tuple[list[str], Ints]:
    """The names that have one of these codes, and the place of every name among them."""
    present = np.bincount(codes, minlength=len(names)) > 0
    return list(compress(names, present)), present.cumsum() - 1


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
        if np.rint(steps[-1]) == count and np.abs(steps - np.rint(steps)).max() < 1e-3:
            return spacing if np.diff(np.rint(steps)).all() else None
    return None
