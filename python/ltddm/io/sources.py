"""From a file or a frame to an EventLog."""

import inspect
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.times import in_zone
from ltddm.errors import BadType, BadValue
from ltddm.io import music, prices, wfdb
from ltddm.io.table import dates, formats, values
from ltddm.io.table.apply import Carry, Rows
from ltddm.io.table.grid import Grid, Report, ask
from ltddm.io.table.infer import infer
from ltddm.io.table.schema import CLOCKS, NUMBERS, Schema
from ltddm.io.table.words import name

UNDERSTOOD = logging.getLogger("ltddm.io")  # says how each table was read

_CLOCK = ("start", "end", "step")
_PREDICTION = ("stream", "kind", "actual", "predicted")
_SHOWN_SKIPS = 3


def read_log(source: Any, *, schema: Schema | None = None, **options: Any) -> EventLog:
    """The exact times of the events in a file or a frame, before any clock rounds them.

    The options are those of `read`, and `trial`. They override a `schema` from an earlier file.

    >>> read_log(pd.DataFrame({"job": ["a", "b"], "time": [1.5, 4]})).names
    ('a', 'b')
    """
    if reader := _other_reader(source, music.read_music):
        return _call(reader, Path(source), options)
    clock = {name: options.pop(name, None) for name in _CLOCK}
    with _table(source, options, schema, report := Report()) as (grid, given):
        for option, instead in (("start", "time"), ("end", "until")):
            if isinstance(title := clock[option], str) and title in grid.cells:
                raise BadValue(f"`{option}` is a time: for the column {title!r}, use `{instead}`")
        schema = _schema(source, grid, given, schema, report)
        if schema.prices:
            _refuse(clock, _CLOCK, "prices, which have a step for each trading day")
            return replace(prices.to_log(prices.closes(grid, schema), schema.prices), schema=schema)
        rows = Rows(grid.cells, schema, report, Carry())
        del grid
        return _with_clock(rows.events(), **clock)


def read_switches(source: Any, *, schema: Schema | None = None, **options: Any) -> EventLog:
    """A file's events for the forecaster. As in a live log, unreadable lines are skipped."""
    if reader := _other_reader(source, music.music_log):
        return _call(reader, Path(source), options)
    with _table(source, options, schema, report := Report(lenient=True)) as (grid, given):
        schema = _schema(source, grid, given, schema, report)
        if schema.prices:
            return replace(prices.to_log(prices.closes(grid, schema), schema.prices), sampled=None)
        rows = Rows(grid.cells, schema, report, Carry())
        skipped = [f"line {n} is skipped: {why}" for n, why in sorted(report.skipped.items())]
        if len(skipped) > rows.kept.sum():
            line, why = min(report.skipped.items())
            raise BadValue(f"most lines cannot be read, as line {line}: {why}")
        more = [f"{len(skipped):,} lines are skipped in all"] * (len(skipped) > _SHOWN_SKIPS)
        for message in skipped[:_SHOWN_SKIPS] + more:
            warnings.warn(message, stacklevel=2)
        return _with_clock(rows.switches(), None, None, None).in_time()


def read_closes(source: Any, **options: Any) -> pd.DataFrame:
    """Closing prices, with a row for each date, ascending, and a column for each ticker."""
    with _table(source, {"prices": "up"} | options, None, Report()) as (grid, given):
        return prices.closes(grid, infer(grid, given, None, lenient=False))


def read_predicted(source: Any, **options: Any) -> EventLog | pd.DataFrame:
    """The table that `predict` wrote, or else any file of events."""
    if _other_reader(source, music.read_music):
        return read_log(source)
    with _table(source, options, None, report := Report()) as (grid, given):
        if all(titles := [grid.find(title) for title in _PREDICTION]):
            stream, kind, *times = (grid.cells[title] for title in titles)
            kind = kind.astype("str").str.lower()
            ask(kind, ~kind.isin(["on", "off"]), "is neither on nor off")
            both = pd.concat(times).rename("actual or predicted")
            both = both.mask(both.isin(["inf", np.inf]), "" if values.is_text(both) else None)
            alone = Grid(both.reset_index(drop=True).to_frame())
            schema = infer(alone, given | {"time": 1}, None, lenient=False)
            found = dates.parse(both, schema, report, dates.Carry())
            columns = stream.map(name).array, kind.array, found[: len(kind)], found[len(kind) :]
            return pd.DataFrame(dict(zip(_PREDICTION, columns, strict=True)))
    return read_log(source, **options)


def _other_reader(
    source: Any, for_music: Callable[..., EventLog]
) -> Callable[..., EventLog] | None:
    """The reader of a file that is no table. Many programs call their tables .dat."""
    if not isinstance(source, str | os.PathLike):
        return None
    if (suffix := Path(source).suffix.lower()) in music.SUFFIXES:
        return for_music
    headed = suffix != ".dat" or Path(source).with_suffix(".hea").exists()
    return wfdb.read_wfdb if suffix in wfdb.SUFFIXES and headed else None


def _call(reader: Callable[..., EventLog], path: Path, options: dict[str, Any]) -> EventLog:
    given = {name: value for name, value in options.items() if value is not None}
    known = list(inspect.signature(reader).parameters)[1:]
    if unknown := [name for name in given if name not in known]:
        what = "a WFDB record" if reader is wfdb.read_wfdb else "music"
        raise BadType(f"`{unknown[0]}` does not apply to {what}, only `{'`, `'.join(known)}`")
    return reader(path, **given)


@contextmanager
def _table(
    source: Any, options: dict[str, Any], before: Schema | None, report: Report
) -> Iterator[tuple[Grid, dict[str, Any]]]:
    """A table's grid and the options that were set. Any error names the file."""
    given = {name: value for name, value in options.items() if value is not None}
    schema = (before or Schema()).overridden(given)
    if not isinstance(source, str | os.PathLike):
        _refuse(given, ("separator", "encoding", "header", "sheet", "pattern"), "a frame")
        yield formats.frame_grid(source), given
        return
    try:
        suffix = formats.suffix(path := Path(source))
        if suffix not in (*formats.WORKBOOKS, ".json"):
            _refuse(given, ("sheet",), "this table")
        yield formats.file_grid(path, schema, report), given
    except BadValue as error:
        raise BadValue(f"{source}: {error}") from None


def _schema(
    source: Any, grid: Grid, given: dict[str, Any], before: Schema | None, report: Report
) -> Schema:
    schema = infer(grid, given, before, report.lenient)
    if schema.times not in (None, NUMBERS, CLOCKS):
        _refuse(given, ["rate"], f"times that are {schema.times}")
    elif not report.lenient:
        _refuse(given, ["zone", "year"], f"times that are {schema.times or 'steps'}")
    if isinstance(source, str | os.PathLike):
        UNDERSTOOD.info("%s: %s", source, schema)
    return schema


def _refuse(given: dict[str, Any], names: Any, what: str) -> None:
    if unused := [name for name in names if given.get(name) is not None]:
        raise BadValue(f"`{unused[0]}` does not apply to {what}")


def _with_clock(log: EventLog, start: Any, end: Any, step: Any) -> EventLog:
    """Trials whose times start again each start at 0."""
    if log.in_steps:
        step = 1 / log.schema.rate if step is None and log.schema.rate else step
        unused = {"end": end, "start": None if step else start}
        _refuse(unused, _CLOCK, "a table with no column of times")
    zone = getattr(log.on, "tz", None)
    start = None if start is None else in_zone(start, zone, "`start`")
    end = None if end is None else in_zone(end, zone, "`end`")
    if log.trials and start is None and not log.in_steps and log.on.dtype == float:
        first, last = (times.to_numpy() for times in log.bounds())
        if (np.sort(first)[1:] < last[first.argsort()][:-1]).any() or len(set(first)) < len(first):
            start = min(0.0, first.min())
    return replace(log, start=start, end=end, step=step)
