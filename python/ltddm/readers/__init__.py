"""From files to Events. A table goes through cells, header, table, roles and shapes, in turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..archive import StrPath
from ..clock import Clock, as_times
from ..events import Events
from ..log import Log
from . import cells
from .closes import closes, is_export
from .options import Options
from .shapes import shaped
from .table import Table
from .times import parse_time

__all__ = ["parse_time", "read", "read_closes", "read_frame", "read_log"]


def read(path: StrPath, **options: Any) -> Events:
    """Read a table, music or a WFDB record, by the file's extension."""
    with _table(path, options) as table:
        return _events(table)


def read_frame(frame: pd.DataFrame, **options: Any) -> Events:
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise TypeError(f"expected a DataFrame, got {type(frame).__name__}")
    return _events(Table.of(pd.DataFrame(frame), Options(options)))


def read_log(path: StrPath, **options: Any) -> Log:
    """The exact times of a file's events, before any clock rounds them."""
    with _table(path, options) as table:
        found = _interpret(table)
        table.options.refuse_rest("this table")
        return found if isinstance(found, Log) else found._to_log()


def read_closes(path: StrPath, **options: Any) -> pd.DataFrame:
    """Closing prices, with a row for each date, ascending, and a column for each ticker."""
    with _table(path, options) as table:
        found = closes(table)
        table.options.refuse_rest("prices")
        return found


@contextmanager
def _table(path: StrPath, options: dict[str, Any]) -> Iterator[Table]:
    """Open a table, and name its file in any error."""
    path, checked = Path(path), Options(options)
    try:
        if cells.suffix(path) not in cells.FORMATS:
            known = " ".join(cells.FORMATS).strip()
            raise ValueError(f"cannot read this type of file, only {known}")
        yield cells.read_table(path, checked)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _interpret(table: Table) -> Log | Events:
    options = table.options
    if options.has("prices") or (
        is_export(table) and not options.has("value", "threshold", "instants", "until")
    ):
        from ..prices import to_events

        events = to_events(closes(table), options.take("prices") or "jump")
        options.refuse_rest("prices, which have a step for each trading day")
        return events
    return shaped(table)


def _events(table: Table) -> Events:
    found, options = _interpret(table), table.options
    if isinstance(found, Log):
        clock = options.take("step"), options.take("start"), options.take("end")
        options.refuse_rest("this table")
        return Events._from_log(found, *clock)
    if options.has("step", "rate"):
        step = options.take("step") if options.has("step") else 1 / options.take("rate")
        origin = as_times([options.take("start") or 0], "`start`")[0]
        found = replace(found, _clock=Clock.starting(origin, step))
    options.refuse_rest("a table with no column of times")
    return found
