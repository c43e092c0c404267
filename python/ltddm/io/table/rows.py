"""Apply a schema to a grid, with no guessing: for a whole file, or for a batch of a live log."""

from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ltddm.data.event_log import FAILED, INSTANT, EventLog
from ltddm.data.spans import Ints
from ltddm.data.times import Times, join, ticks
from ltddm.errors import BadValue, warn
from ltddm.io.table import boots, dates, features, folds, jobs, values
from ltddm.io.table import words as w
from ltddm.io.table.grid import Column, Mask, Scan, ask, untitled
from ltddm.io.table.hosts import hosts
from ltddm.io.table.schema import CLOCKS, NUMBERS, Schema

_LONGEST_SPAN = 9e9  # seconds, which nanoseconds in 64 bits can hold
_HALF_DAY = 12 * 3600
_SOME = 100  # rows, enough to show their order, or whether the ends of spans have dates


class Rows(NamedTuple):
    """The usable rows of a grid, from the oldest line to the newest."""

    log: EventLog  # in which each row is an event
    states: values.States  # of each row, in each column of states
    labels: tuple[str, ...]  # the streams of the first such column, then of the second, and so on
    failed: Mask


def parse(cells: pd.DataFrame, schema: Schema, scan: Scan) -> Rows:
    """Read every cell that has a role, and leave out the rows that are no events."""
    if schema.jobs is not None:
        cells, schema = _of_jobs(cells, schema, scan)
    cells, log = _named(values.chosen(cells, schema), schema, scan)
    kept, scan.hosts = log.stream >= 0, hosts(cells, log) if scan.live else {}
    if schema.trial:
        trials, trial = values.labels(cells, schema.trial, scan, sort=False)
        log, kept = replace(log, trial=trial, trials=tuple(trials)), kept & (trial >= 0)
        if (column := cells[schema.trial[0]]).dtype.kind in "iufM":
            codes, firsts = np.unique(trial, return_index=True)
            ids = column.iloc[firsts[codes >= 0]].tolist()
            log = replace(log, ids=dict(zip(trials, ids, strict=True)))
    on = _starts(cells, log, kept, scan) if schema.time else _steps(cells, log, scan)
    log, kept = replace(log, on=on), kept & on.notna()
    failed = np.zeros(len(cells), bool)
    for title in schema.outcome if scan.lenient or schema.until else ():
        failed |= values.failures(cells[title])
    if schema.until or schema.duration:
        off = _ends(cells, log, scan)  # a run that failed is over, even if no end was written
        log = replace(log, off=off.where(~(failed & off.isna()), on))
        kept &= ~_lost(cells.index, log, scan)
    states = np.empty((len(cells), len(schema.value)), np.int8)
    for k, title in enumerate(schema.value):
        states[:, k] = values.states(cells[title], schema, scan)
    if schema.features:
        log = replace(log, features=features.read(cells, schema, scan))
    if scan.skipped:
        kept &= ~cells.index.isin(scan.skipped)
    for title, state in zip(schema.value, states.T, strict=True):
        # A row with no state is an instant only if its stream never has one.
        if schema.stream and (bare := kept & ((state == INSTANT) | (state == FAILED))).any():
            switched = np.array([_label(schema, title, name) in scan.is_on for name in log.names])
            switched[log.stream[kept & ~bare & (state > INSTANT)]] = True
            state[bare & switched[log.stream] & (state == INSTANT)] = values.UNTOLD
            if not schema.samples and len(schema.value) == 1:  # and an instant may fail
                failed |= (alone := bare & ~switched[log.stream]) & (state == FAILED)
                state[alone] = INSTANT
        scan.omit_empty(cells[title], state == values.UNTOLD)
    rows: Any = slice(None)
    if (newest_first := dates.descends(ticks(on), log)) or not kept.all():
        rows = np.flatnonzero(kept)[:: -1 if newest_first else 1]
        log, states, failed = _taken(log, rows), states[rows], failed[rows]
    if schema.by_jobs and len(schema.value) == 1 and on.dtype.kind == "M":
        scan.jobs.boots.note(cells, on)
        log = _through_boots(cells, np.arange(len(cells))[rows], log, states[:, 0], failed, scan)
    if scan.folds and (spread := scan.folds.spread(log, folds.counts(cells, rows))):
        rows, on = spread
        log, states, failed = replace(_taken(log, rows), on=on), states[rows], failed[rows]
    labels = tuple(_label(schema, title, name) for title in schema.value for name in log.names)
    return Rows(log, states, labels, failed)


def _of_jobs(cells: pd.DataFrame, schema: Schema, scan: Scan) -> tuple[pd.DataFrame, Schema]:
    """What a line of a system's log means depends on those before it, so the oldest go first."""
    if not scan.live:
        column, spelling = dates.joined(cells[:: len(cells) // _SOME + 1], schema.time, schema)
        some = dates.parse(column, spelling, Scan(lenient=True, live=True)).dropna()
        cells = cells[::-1] if dates.descends(ticks(some), None) else cells
    scan.jobs, scan.folds = scan.jobs or jobs.Jobs.of(schema), scan.folds or folds.Folds()
    return scan.jobs.rows(scan.folds.opened(cells), schema), scan.jobs.saved(schema)


def _through_boots(
    cells: pd.DataFrame, rows: Ints, log: EventLog, states: values.States, failed: Mask, scan: Scan
) -> EventLog:
    """Mends the times, and takes the state from the rows that a forecaster is not to hear."""
    log = replace(log, on=boots.in_order(log, states, scan.folds.latest, scan.is_on))
    if scan.lenient:
        states[scan.jobs.boots.idle(cells, rows, log, np.where(failed, FAILED, states))] = (
            values.UNTOLD
        )
    else:  # a network learns what comes with a boot, so a watch that has its schema must hear that
        scan.jobs.boots.since |= dict.fromkeys(log.names, 0)
    return replace(log, schema=scan.jobs.saved(log.schema))


def _named(cells: pd.DataFrame, schema: Schema, scan: Scan) -> tuple[pd.DataFrame, EventLog]:
    """The rows, and a log that so far has only their streams."""
    if schema.several:  # each column's times are a stream's rows, and they may differ in number
        if schema.stream or schema.value or schema.until or schema.duration:
            raise BadValue("with several `time` columns each is a stream, and no other is used")
        title = " or ".join(schema.time)
        parts = [cells.assign(**{title: cells[t]})[~values.missing(cells[t])] for t in schema.time]
        cells, names = pd.concat(parts), list(map(w.name, schema.time))
        stream = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    else:
        names, stream = values.labels(cells, schema.stream, scan)
    for new in sorted(set(names) - scan.names):
        if (twin := scan.spellings.setdefault(w.plain(new).rstrip("."), new)) != new:
            warn(f"{twin!r} and {new!r} look alike, but are kept apart")
    scan.names.update(names)
    log = EventLog(tuple(names), stream, pd.Index([]), in_steps=not schema.time, schema=schema)
    return cells, log


def _taken(log: EventLog, rows: Ints) -> EventLog:
    """Only these rows, and only the streams and the trials that have one."""
    names, places = present(log.names, stream := log.stream[rows])
    off = None if log.off is None else log.off[rows]
    log = replace(log, names=names, stream=places[stream], on=log.on[rows], off=off)
    log = with_features(log, rows)
    if log.trial is None:
        return log
    trials, places = present(log.trials, trial := log.trial[rows])
    return replace(log, trials=trials, trial=places[trial])


def with_features(log: EventLog, rows: Ints) -> EventLog:
    """With the features of these rows alone."""
    if log.features is None:
        return log
    return replace(log, features=log.features.take(rows).reset_index(drop=True))


def present(names: tuple[str, ...], codes: Ints) -> tuple[tuple[str, ...], Ints]:
    """The names that have one of these codes, and the place of every name among them."""
    used = np.bincount(codes, minlength=len(names)) > 0
    return tuple(compress(names, used)), used.cumsum() - 1


def _label(schema: Schema, title: str, stream: str) -> str:
    """The name of what one column of states tells of a stream."""
    if not schema.time and all(map(untitled, schema.value)):
        return str(schema.value.index(title))
    if len(schema.value) > 1 or not schema.time:
        return f"{stream}/{w.name(title)}" if schema.stream else w.name(title)
    if schema.stream or untitled(title):
        return stream
    return title.lower() if w.only(title, w.STATE | w.MEASURE) else w.name(title)


def _steps(cells: pd.DataFrame, log: EventLog, scan: Scan) -> Times:
    """With no column of times, each row is a step."""
    for title in log.schema.value:
        told = cells[title]
        scan.fault(told, values.missing(told), "is empty, though each row is a step")
    steps = cells.groupby(log.lanes()).cumcount() + scan.steps
    scan.steps += len(cells)
    return pd.Index(steps, float)


def _starts(cells: pd.DataFrame, log: EventLog, named: Mask, scan: Scan) -> Times:
    titles = [" or ".join(log.schema.time)] if log.schema.several else log.schema.time
    column, schema = dates.joined(cells, titles, log.schema)
    on = dates.parse(column, schema, scan, log)
    if on.hasnans:  # any other cell that gave no time has had its own message
        scan.omit_empty(column, on.isna() & values.missing(column))
    if schema.intervals:
        if on.dtype != float:
            raise BadValue(f"`intervals` must be lengths, but {column.name!r} has dates")
        scan.fault(column, on < 0, "is negative, which no interval is")
        gaps = pd.Series(np.where(named & (on >= 0), on, 0))
        before = np.array([*(scan.sums.get(name, 0.0) for name in log.names), 0.0])
        sums = gaps.groupby(log.lanes()).cumsum() + before[log.stream]
        last = sums[named].groupby(log.stream[named]).max()
        scan.sums |= {log.names[k]: last[k] for k in last.index}
        return pd.Index(sums.mask(np.isnan(on)))
    if schema.times == CLOCKS and len(kept := on[named].dropna()):
        # Past midnight, times of day would be sorted into the day before.
        steps = pd.Series(on).groupby(log.lanes()).diff().to_numpy(copy=True)
        steps *= 1 if (steps > 0).sum() >= (steps < 0).sum() else -1
        wraps = steps < (on.min() - on.max()) / 2
        wraps[0], scan.clock = scan.clock - on[0] > _HALF_DAY, kept[-1]
        ask(column, wraps, "goes back, as if a new day or hour began: the times need dates")
    return on


def _ends(cells: pd.DataFrame, log: EventLog, scan: Scan) -> Any:
    schema, on = log.schema, log.on
    if schema.duration:
        off: Any = on + _lengths(column := cells[schema.duration[0]], log, scan)
    else:
        first = values.as_text(cells[schema.until[0]].iloc[:_SOME])
        same_day = len(schema.time) > len(schema.until) and "date" not in map(w.looks, first)
        column, schema = dates.joined(cells, schema.time[:-1] * same_day + schema.until, schema)
        off = join([on[:1], dates.parse(column, schema, scan, log)])[len(on[:1]) :]  # in one zone
        if same_day:  # it may be past midnight
            off = off.where(~(off < on), off + pd.Timedelta(days=1))
    scan.fault(column, early := off < on, "makes a span end before it starts")
    return off.where(~early, on)


def _lost(lines: pd.Index, log: EventLog, scan: Scan) -> Mask:
    """A span with no end is still ON if it is the last of its stream. Any other end was lost."""
    lost = np.asarray(pd.isna(log.off))
    if lost.any():
        lost = lost & (log.on < pd.Index(pd.Series(log.on).groupby(log.lanes()).transform("max")))
        scan.omit(lines, lost, "whose span has no end, though a later one began")
    return lost


def _lengths(column: Column, log: EventLog, scan: Scan) -> Any:
    """In the unit of the times, unless their titles differ in that. An unknown length is 0."""
    schema, dated = log.schema, log.on.dtype != float
    theirs = 1.0 if schema.times != NUMBERS or schema.rate else w.unit(schema.time[0])
    clocked = values.is_text(column) and column.str.contains(":").mean() > w.MOST
    if clocked or column.dtype.kind == "m":
        ours, lengths = 1.0, dates.seconds(column, scan)
    else:
        if not (given := w.unit(str(column.name))) and dated:
            warn(f"{column.name!r} has no unit, and is taken as seconds")
        ours = given or (1 / schema.rate if schema.rate else theirs or 1.0)
        lengths = values.numbers(column, schema.decimal, scan)
    if theirs is None and ours != 1:
        raise BadValue(f"the times have no unit to match that of {column.name!r}")
    lengths = np.nan_to_num(lengths) * (ours / (theirs or 1.0))
    if not dated:
        return lengths
    fits = np.abs(lengths) <= _LONGEST_SPAN - np.abs(ticks(log.on) / 1e9)
    scan.fault(column, ~fits & log.on.notna(), "is too long")
    return pd.to_timedelta(np.where(fits, lengths, 0), "s")
