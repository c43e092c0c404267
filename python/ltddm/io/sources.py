"""From a file or a frame to an EventLog."""

import inspect
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.times import LEAST_UNIX
from ltddm.errors import BadType, BadValue, warn
from ltddm.io import music, prices, wfdb
from ltddm.io.table import dates, events, formats, values
from ltddm.io.table.grid import Grid, Scan, ask
from ltddm.io.table.infer import infer
from ltddm.io.table.rows import parse
from ltddm.io.table.sample import sample
from ltddm.io.table.schema import CLOCKS, NUMBERS, Options, Schema, checked
from ltddm.io.table.words import name

Reader = Callable[..., EventLog]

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
    with _table(source, options := checked(options), schema, scan := Scan()) as grid:
        for option, instead in (("start", "time"), ("end", "until")):
            if isinstance(title := clock[option], str) and title in grid.cells:
                raise BadValue(f"`{option}` is a time: for the column {title!r}, use `{instead}`")
        schema = _schema(source, grid, options, schema, scan)
        if schema.prices:
            _refuse(clock, _CLOCK, "prices, which have a step for each trading day")
            return replace(prices.to_log(prices.closes(grid, schema), schema.prices), schema=schema)
        rows = parse(grid.cells, schema, scan)
        del grid  # its text is most of the memory
        return _with_clock(events.spans(rows), **clock)


def read_known(source: Any, **options: Any) -> pd.DataFrame:
    """A table of values, indexed by its first column of dates, or else by its first column.

    It takes `read`'s options.
    """
    with _table(source, checked(options), None, Scan()) as grid:
        values = list(grid.cells.columns)
        if len(values) < 2 or grid.cells.empty:
            raise BadValue("what is known ahead needs rows of a time, and of values beside it")
        dated = (c.title for c in sample(grid.cells) if c.kind == "date")
        values.remove(time := next(dated, values[0]))
    log = read_log(source, time=time, features=values, instants=True, **options)
    assert log.features is not None
    return log.features.set_axis(log.on)


def read_switches(source: Any, *, schema: Schema | None = None, **options: Any) -> EventLog:
    """A file's events for the forecaster. As in a live log, unreadable lines are skipped."""
    if reader := _other_reader(source, music.music_log):
        return _call(reader, Path(source), options)
    with _table(source, options := checked(options), schema, scan := Scan(lenient=True)) as grid:
        schema = _schema(source, grid, options, schema, scan)
        if schema.prices:
            return replace(prices.to_log(prices.closes(grid, schema), schema.prices), sampled=None)
        rows = parse(grid.cells, schema, scan)
        if len(skipped := sorted(scan.skipped.items())) > len(rows.log.on):
            raise BadValue("most lines cannot be read, as line {}: {}".format(*skipped[0]))
        for line, why in skipped[:_SHOWN_SKIPS]:
            warn(f"line {line} is skipped: {why}")
        if len(skipped) > _SHOWN_SKIPS:
            warn(f"{len(skipped):,} lines are skipped in all")
        return _with_clock(events.switches(rows, scan), None, None, None).in_time()


def read_closes(source: Any, **options: Any) -> pd.DataFrame:
    """Closing prices, with a row for each date, ascending, and a column for each ticker."""
    with _table(source, options := checked({"prices": "up"} | options), None, Scan()) as grid:
        return prices.closes(grid, infer(grid, options))


def read_predicted(source: Any, **options: Any) -> EventLog | pd.DataFrame:
    """The table that `predict` wrote, or else any file of events."""
    if _other_reader(source, music.read_music):
        return read_log(source)
    with _table(source, given := checked(options), None, scan := Scan()) as grid:
        if all(titles := [grid.find(title) for title in _PREDICTION]):
            stream, kind, *times = (grid.cells[title] for title in titles)
            kind = kind.astype("str").str.lower()
            ask(kind, ~kind.isin(["on", "off"]), "is neither on nor off")
            both = pd.concat(times).rename("actual or predicted")
            both = both.mask(both.isin(["inf", np.inf]), "" if values.is_text(both) else None)
            schema = infer(Grid(both.reset_index(drop=True).to_frame()), given | {"time": (1,)})
            found = dates.parse(both, schema, scan)
            columns = stream.map(name).array, kind.array, found[: len(kind)], found[len(kind) :]
            return pd.DataFrame(dict(zip(_PREDICTION, columns, strict=True)))
    return read_log(source, **options)


def _other_reader(source: Any, for_music: Reader) -> Reader | None:
    """The reader of a file that is no table. Many programs call their tables .dat."""
    if not isinstance(source, str | os.PathLike):
        return None
    if (suffix := Path(source).suffix.lower()) in music.SUFFIXES:
        return for_music
    headed = suffix != ".dat" or Path(source).with_suffix(".hea").exists()
    return wfdb.read_wfdb if suffix in wfdb.SUFFIXES and headed else None


def _call(reader: Reader, path: Path, options: Options) -> EventLog:
    given = {name: value for name, value in options.items() if value is not None}
    known = list(inspect.signature(reader).parameters)[1:]
    if unknown := [name for name in given if name not in known]:
        what = "a WFDB record" if reader is wfdb.read_wfdb else "music"
        raise BadType(f"`{unknown[0]}` does not apply to {what}, only `{'`, `'.join(known)}`")
    return reader(path, **given)


@contextmanager
def _table(source: Any, options: Options, before: Schema | None, scan: Scan) -> Iterator[Grid]:
    """The grid of a file or a frame. While it is in use, any error names the file."""
    schema = (before or Schema()).overridden(options)
    if not isinstance(source, str | os.PathLike):
        _refuse(options, ["separator", "encoding", "header", "sheet", "pattern"], "a frame")
        yield formats.frame_grid(source)
        return
    try:
        if formats.suffix(Path(source)) not in (*formats.WORKBOOKS, ".json"):
            _refuse(options, ["sheet"], "this table")
        yield formats.file_grid(Path(source), schema, scan)
    except BadValue as error:
        raise BadValue(f"{source}: {error}") from None


def _schema(source: Any, grid: Grid, options: Options, before: Schema | None, scan: Scan) -> Schema:
    schema = infer(grid, options, before, scan.lenient)
    if schema.times not in (None, NUMBERS, CLOCKS):
        _refuse(options, ["rate"], f"times that are {schema.times}")
    elif not scan.lenient:
        _refuse(options, ["zone", "year"], f"times that are {schema.times or 'steps'}")
    if isinstance(source, str | os.PathLike):
        UNDERSTOOD.info("%s: %s", source, schema)
    return schema


def _refuse(options: Options, names: Iterable[str], what: str) -> None:
    if unused := [name for name in names if options.get(name) is not None]:
        raise BadValue(f"`{unused[0]}` does not apply to {what}")


def _with_clock(log: EventLog, start: Any, end: Any, step: Any) -> EventLog:
    """Trials whose times start again each start at 0. Unix times merely overlap."""
    if log.in_steps:
        step = 1 / log.schema.rate if step is None and log.schema.rate else step
        unused = {"end": end, "start": None if step else start}
        _refuse(unused, _CLOCK, "a table with no column of times")
    if log.trials and start is None and not log.in_steps and log.on.dtype == float:
        first, last = (times.to_numpy() for times in log.bounds())
        overlap = (np.sort(first)[1:] < last[first.argsort()][:-1]).any()
        if first.min() < LEAST_UNIX and (overlap or len(set(first)) < len(first)):
            start = min(0.0, first.min())
    return replace(log, start=start, end=end, step=step)
