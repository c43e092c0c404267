"""From a file or a frame to an EventLog."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.times import in_zone, join
from ltddm.errors import BadType, BadValue
from ltddm.io import cells, music, prices, wfdb
from ltddm.io.closes import closes, is_export
from ltddm.io.options import Options
from ltddm.io.predictions import is_prediction, prediction
from ltddm.io.roles import find_roles
from ltddm.io.shapes import shaped
from ltddm.io.table import Table
from ltddm.storage import StrPath

T = TypeVar("T")


def read_log(source: Any, *, schema: Any = None, trial: Any = None, **options: Any) -> EventLog:
    """The exact times of the events in a file or a frame, before any clock rounds them."""
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        frame = source.to_pandas() if hasattr(source, "to_pandas") else source
        if not isinstance(frame, pd.DataFrame | pd.Series):
            raise BadType(f"expected a DataFrame, got {type(frame).__name__}")
        return _log(Table.of(pd.DataFrame(frame), Options(options)), trial)
    path = Path(source)
    if path.suffix.lower() in music.SUFFIXES:
        return _call(music.read_music, path, options, "music")
    if _is_record(path):
        return _call(wfdb.read_wfdb, path, options, "a WFDB record")
    with _table(path, options) as table:
        return _log(table, trial)


def read_switches(path: StrPath, **options: Any) -> EventLog:
    """A file's events for the forecaster."""
    if Path(path).suffix.lower() in music.SUFFIXES:
        return _call(music.music_log, Path(path), options, "music")
    return read_log(path, **options)


def read_closes(path: StrPath, **options: Any) -> pd.DataFrame:
    """Closing prices, with a row for each date, ascending, and a column for each ticker."""
    with _table(Path(path), options) as table:
        return closes(table)


def read_predicted(path: StrPath, **options: Any) -> EventLog | pd.DataFrame:
    """The table that `predict` wrote, or else any file of events."""
    if cells.suffix(Path(path)) not in cells.FORMATS or _is_record(Path(path)):
        return read_log(path)
    with _table(Path(path), options) as table:
        return prediction(table) if is_prediction(table) else _log(table, None)


def _log(table: Table, trial: Any) -> EventLog:
    options = table.options
    log = _interpret(table) if trial is None else _trials(table, table.title(trial, "trial"))
    zone = getattr(log.on, "tz", None)
    start, end = (
        None if (time := options.take(name)) is None else in_zone(time, zone, f"`{name}`")
        for name in ("start", "end")
    )
    step = options.take("step")
    if log.in_steps and step is None and options.has("rate"):
        step = 1 / options.take("rate")
    options.refuse_rest("this table")
    if log.trials and start is None and not log.in_steps and log.on.dtype == float:
        first, last = (times.to_numpy() for times in log.bounds())
        if (np.sort(first)[1:] <= last[first.argsort()][:-1]).any():
            start = min(0.0, first.min())
    return replace(log, start=start, end=end, step=step)


def _trials(table: Table, title: str) -> EventLog:
    table.keep_present(title)
    labels = table.frame.pop(title)
    roles, logs = find_roles(table), {}
    for label, rows in table.frame.groupby(labels[table.frame.index], sort=False):
        (part := copy(table)).frame = rows
        logs[str(label)] = shaped(part, roles)
    parts = list(logs.values())
    names = sorted({name for log in parts for name in log.names})
    ends = [log.sampled for log in parts if log.sampled is not None]
    return replace(
        parts[0],
        names=tuple(names),
        stream=np.concatenate([np.searchsorted(names, log.names)[log.stream] for log in parts]),
        on=join([log.on for log in parts]),
        off=None if parts[0].off is None else join([x.off for x in parts if x.off is not None]),
        sampled=join(ends) if len(ends) == len(parts) else None,
        since=None,
        trial=np.repeat(np.arange(len(parts)), [len(log.on) for log in parts]),
        trials=tuple(logs),
    )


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


def _interpret(table: Table) -> EventLog:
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
        return prices.to_log(found, reading)
    return shaped(table, find_roles(table))
