"""From files to Events. A table goes through cells, header, table, roles and shapes, in turn."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from ltddm.data.clock import Clock
from ltddm.data.event_log import EventLog
from ltddm.data.events import Events
from ltddm.data.times import as_times
from ltddm.errors import BadType, BadValue
from ltddm.io import cells, music, prices, wfdb
from ltddm.io.closes import closes, is_export
from ltddm.io.options import Options
from ltddm.io.predictions import is_prediction, prediction
from ltddm.io.roles import find_roles
from ltddm.io.shapes import shaped
from ltddm.io.table import Table
from ltddm.io.times import parse_time
from ltddm.storage import StrPath

__all__ = [
    "parse_time",
    "read",
    "read_closes",
    "read_frame",
    "read_log",
    "read_prediction",
    "read_trials",
]

T = TypeVar("T")


def read(path: StrPath, **options: Any) -> Events:
    """Read a table, music or a WFDB record, by the file's extension.

    Obvious columns are found by themselves. Otherwise name `time`, `stream`, `until` or
    `duration`, and for samples their `value` with its `threshold`, or its `on` and `off` states.
    `step`, `start` and `end` set the clock. docs/files.md lists every option.
    """
    path = Path(path)
    if path.suffix.lower() in music.SUFFIXES:
        return _call(music.read_music, path, options, "music")
    if _is_record(path):
        return _call(wfdb.read_wfdb, path, options, "a WFDB record")
    with _table(path, options) as table:
        return _events(table)


def read_trials(path: StrPath, trial: str | int = "trial", **options: Any) -> list[Events]:
    """Read a table that has a column of trials, in the order in which they first appear.

    All get the same streams and step. If their times overlap, each starts at 0 or at `start`.
    """
    with _table(Path(path), options) as table:
        title = table.title(trial, "trial")
        table.keep_present(title)
        labels = table.frame.pop(title)
        roles, parts = find_roles(table), []
        for _, rows in table.frame.groupby(labels[table.frame.index], sort=False):
            (part := copy(table)).frame = rows
            parts.append(shaped(part, roles))
        logs = [part for part in parts if isinstance(part, EventLog)]
        if not logs:
            trials = [_timed(part, table.options) for part in parts if isinstance(part, Events)]
        else:
            start, end = (_local(table.options.take(n), n, logs[0]) for n in ("start", "end"))
            step = table.options.take("step") or min(log.default_step() for log in logs)
            if start is None and _restart(logs):
                start = min(0.0, *(log.first() for log in logs))
            trials = [Events._from_log(log, step, start, end) for log in logs]
        table.options.refuse_rest("this table")
    names = sorted({name for events in trials for name in events.names})
    return [events.select(names, silent=True) for events in trials]


def _restart(logs: list[EventLog]) -> bool:
    """Whether times are numbers that count from the start of each trial."""
    ranges = sorted((log.first(), max(log.on, default=log.first())) for log in logs)
    numeric = not isinstance(ranges[0][0], pd.Timestamp)
    return numeric and any(later[0] <= earlier[1] for earlier, later in pairwise(ranges))


def read_frame(frame: pd.DataFrame, **options: Any) -> Events:
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise BadType(f"expected a DataFrame, got {type(frame).__name__}")
    return _events(Table.of(pd.DataFrame(frame), Options(options)))


def read_log(path: StrPath, **options: Any) -> EventLog:
    """The exact times of a file's events, before any clock rounds them."""
    path = Path(path)
    if path.suffix.lower() in music.SUFFIXES:
        return _call(music.music_log, path, options, "music")
    if _is_record(path):
        return _call(wfdb.wfdb_log, path, options, "a WFDB record")
    with _table(path, options) as table:
        found = _interpret(table)
        found = found if isinstance(found, EventLog) else _timed(found, table.options)._to_log()
        table.options.refuse_rest("this table")
        return found


def read_closes(path: StrPath, **options: Any) -> pd.DataFrame:
    """Closing prices, with a row for each date, ascending, and a column for each ticker."""
    with _table(Path(path), options) as table:
        found = closes(table)
        table.options.refuse_rest("prices")
        return found


def read_prediction(path: StrPath, **options: Any) -> Events | pd.DataFrame:
    """The table that `predict` wrote, or else any file of events."""
    if cells.suffix(Path(path)) not in cells.FORMATS or _is_record(Path(path)):
        return read(path)
    with _table(Path(path), options) as table:
        return prediction(table) if is_prediction(table) else _events(table)


def _is_record(path: Path) -> bool:
    """Many programs call their tables .dat."""
    suffix = path.suffix.lower()
    return suffix in wfdb.SUFFIXES and (suffix != ".dat" or path.with_suffix(".hea").exists())


def _call(reader: Callable[..., T], path: Path, options: dict[str, Any], what: str) -> T:
    given = {name: value for name, value in options.items() if value is not None}
    known = list(inspect.signature(reader).parameters)[1:]
    if unknown := [name for name in given if name not in known]:
        raise BadType(
            f"`{unknown[0]}` does not apply to {what}, only " + ", ".join(f"`{n}`" for n in known)
        )
    return reader(path, **given)


@contextmanager
def _table(path: Path, options: dict[str, Any]) -> Iterator[Table]:
    """Open a table, and name its file in any error."""
    checked = Options(options)
    try:
        if cells.suffix(path) not in cells.FORMATS:
            known = " ".join(dict.fromkeys([*cells.FORMATS, *music.SUFFIXES, *wfdb.SUFFIXES]))
            raise BadValue(f"cannot read this type of file, only {known.strip()}")
        yield cells.read_table(path, checked)
    except ValueError as error:
        raise BadValue(f"{path}: {error}") from None


def _interpret(table: Table) -> EventLog | Events:
    options = table.options
    for name, instead in (("start", "time"), ("end", "until")):
        if isinstance(given := options.peek(name), str) and given in table.frame:
            raise BadValue(f"`{name}` is a time: to name the column {given!r}, use `{instead}`")
    if options.has("prices") or (
        is_export(table) and not options.has("value", "threshold", "instants", "until")
    ):
        reading: prices.Reading = options.take("prices") or "jump"
        found = closes(table)
        options.refuse_rest("prices, which have a step for each trading day")
        return prices.to_events(found, reading)
    return shaped(table, find_roles(table))


def _events(table: Table) -> Events:
    found, options = _interpret(table), table.options
    del table.frame  # its text is most of the memory
    if isinstance(found, Events):
        found = _timed(found, options)
        options.refuse_rest("a table with no column of times")
        return found
    start, end = (_local(options.take(name), name, found) for name in ("start", "end"))
    step = options.take("step")
    options.refuse_rest("this table")
    events = Events._from_log(found, step, start, end)
    if len(events._runs.on) < len(found.on) and (count := len(found.on) - found.n_distinct()):
        warnings.warn(
            f"{count:,} of {len(found.on):,} events repeat, touch or overlap another of their "
            "stream, and are joined to it",
            stacklevel=3,
        )
    return events


def _local(time: Any, name: str, log: EventLog) -> Any:
    """A time typed without a zone is in that of the file."""
    if time is None:
        return None
    time, zone = as_times([time], f"`{name}`")[0], getattr(log.on, "tz", None)
    return time.tz_localize(zone) if isinstance(time, pd.Timestamp) and not time.tz else time


def _timed(rows: Events, options: Options) -> Events:
    """Rows that are steps can be given a length."""
    if not options.has("step", "rate"):
        return rows
    step = options.take("step") if options.has("step") else 1 / options.take("rate")
    origin = as_times([options.take("start") or 0], "`start`")[0]
    return replace(rows, _clock=Clock.starting(origin, step))
