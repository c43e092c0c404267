"""Infer a table's schema, once: the roles of its columns, and how its cells are spelled."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.event_log import INSTANT, ON
from ltddm.errors import BadValue, listed, warn
from ltddm.io.table import dates, features, system, values, words, xes
from ltddm.io.table.grid import Grid, NoRows, Scan, ask
from ltddm.io.table.roles import Roles, titles
from ltddm.io.table.sample import Sample, repeats, sample
from ltddm.io.table.schema import (
    CLOCKS,
    JOB,
    LOCAL,
    NUMBERS,
    ROLES,
    SHAPE,
    UNIX,
    ZONED,
    Schema,
    checked,
)

_SERIALS = (36526, 54789)  # the years 2000 to 2049, as a spreadsheet counts days
_TITLED_SERIALS = (20_000, 80_000)  # 1954 to 2119, for numbers that are titled as dates
_SAMPLED = 0.2  # with a larger share of repeated states, rows are samples and not changes


def infer(
    grid: Grid, options: dict[str, Any], before: Schema | None = None, lenient: bool = False
) -> Schema:
    """`before` read an earlier file. It holds for this one, apart from what the options change."""
    if grid.cells.empty:
        fitted = "pattern" in options or (before and before.pattern)
        raise NoRows("no line fits the `pattern`" if fitted else "the table has no rows of data")
    reshaped, lacking = bool(options.keys() & SHAPE), []
    if before:
        grid.inherit(before.titles)
        trial = tuple(filter(grid.find, before.trial))
        schema = replace(before, year=None, trial=trial).overridden(options)
        used = [title for role in (*ROLES, "where") for title in getattr(schema, role) or ()]
        lacking = [title for title in used if not grid.find(title)]
        if absent := [title for title in schema.features if title in lacking]:
            raise BadValue(f"the `features` include {listed(absent)}, which this table lacks")
    if afresh := bool(lacking) or not before:
        implied = grid.known or xes.implied(grid.cells)
        known = {k: v for k, v in implied.items() if v and not (reshaped and k in SHAPE)}
        kept = {name: getattr(before, name, None) for name in ("date_order", "zone", "intervals")}
        fresh = Schema(features=before.features, kinds=before.kinds) if before else Schema()
        schema = replace(fresh, utc=grid.utc).overridden(checked(kept | known) | options)

    schema = _by_titles(schema, grid)
    if grid.known.get("stream") == JOB:
        schema = _of_a_system(schema)
    if (cells := values.chosen(grid.cells, schema)).empty:
        raise NoRows(f"`where` keeps no row: none has {schema.where}")
    if schema.features:
        schema = replace(schema, kinds=features.find_kinds(cells, schema))
    roles = Roles(sample(cells), schema, lenient)
    if schema.prices or (afresh and not (schema.shaped or schema.features) and roles.is_prices()):
        if schema.features:
            raise BadValue("`features` does not apply to prices")
        schema = replace(schema, prices=schema.prices or "jump")
        roles.time = roles.time or roles.free("date")[:1]
        if not roles.time:
            raise BadValue("prices need a column of dates: name it with `time`")
    elif afresh or reshaped:
        roles.find(streams="stream" not in grid.known)
    if lacking and roles.spare() and not options.keys() & {"time", "stream"}:
        raise BadValue(  # other titles will do only where they leave no choice
            f"the earlier file was read by {listed(lacking)}, which this one lacks: name its "
            "columns with `time` and `stream`"
        )
    if (afresh or reshaped) and schema.threshold is not None and len(roles.value) > 1:
        schema = replace(schema, binary=titles([c for c in roles.value if c.binary]))
    if roles.trial and roles.headed:  # the streams of trials are in order of name
        roles.value.sort(key=lambda c: c.title)
    named: Any = {role: titles(getattr(roles, role)) for role in (*ROLES, "outcome")}
    guessed = {
        title for role in named for title in named[role] if title not in getattr(schema, role)
    }
    if schema.prices and not schema.value:  # any column may be a ticker's closes
        guessed |= set(grid.namesakes)
    if doubtful := [title for title in grid.namesakes if title in guessed]:
        raise BadValue(
            f"more than one column is titled {grid.namesakes[doubtful[0]]!r}: name the one that "
            "you mean by its number, or give them different titles"
        )
    if schema.jobs is not None:  # its `state` has all that the other columns say of failures
        named["outcome"] = () if schema.value else (system.STATE,)
    schema = replace(schema, **named, several=roles.is_several(roles.time))
    return _spelled(schema, roles, options.get("decimal"), grid.separator)


def _by_titles(schema: Schema, grid: Grid) -> Schema:
    """With each column under its exact title, however the user named it."""
    roles = {role: getattr(schema, role) for role in (*ROLES, "binary")}
    named: Any = {r: tuple(dict.fromkeys(grid.title(t, r) for t in roles[r])) for r in roles}
    where = {grid.title(title, "where"): kept for title, kept in (schema.where or {}).items()}
    return replace(schema, **named, where=where or None, titles=tuple(grid.cells.columns))


def _of_a_system(schema: Schema) -> Schema:
    """The states in a system's log are those of its jobs. Any other streams are its lines."""
    if JOB not in schema.stream and schema.value == (system.STATE,):
        schema = replace(schema, value=(), instants=True)
    return replace(schema, jobs=schema.jobs or {})


def _spelled(schema: Schema, roles: Roles, decimal: str | None, separator: str | None) -> Schema:
    """Settle the decimal mark, whether states are samples, and the spelling of the times."""
    measured = roles.value if schema.threshold is not None else []
    used = roles.filled if schema.prices else roles.time + roles.until + roles.duration + measured
    kinds = zip(roles.features, (schema.kinds or {}).values(), strict=True)
    used = used + [c for c, kind in kinds if kind == features.NUMBER]
    counted = [c for c in used if c.form == "number" and values.is_text(c.whole)]
    if counted and not decimal:
        find = partial(values.find_decimal, separator=separator, before=schema.decimal)
        decimal = _settle(counted, find, needed=True)
    schema = replace(schema, decimal=decimal)
    if roles.value and not schema.prices and schema.jobs is None:
        said = values.states(roles.value[0].series, schema, Scan(lenient=True, live=True))
        is_on = [state == ON if state > INSTANT else None for state in said]
        share = repeats(is_on, roles.stream + roles.trial)
        samples = bool(measured or roles.value[1:]) or share > _SAMPLED
        schema = replace(schema, samples=samples, awaited=not roles.value[0].told)
    return _timed(schema, roles) if roles.time else schema


def _settle(columns: list[Sample], find: Callable[[Any], Any], needed: bool = False) -> Any:
    """What the sample of these columns shows, or else what all their rows do.

    They are read if the sample raises a question, or if it shows nothing and an answer is `needed`.
    """
    title = " or ".join(titles(columns))
    with suppress(BadValue):
        if (found := find(pd.concat([c.series for c in columns]).rename(title))) or not needed:
            return found
    return find(pd.concat([c.whole.astype("str") for c in columns]).rename(title))


def _timed(schema: Schema, roles: Roles) -> Schema:
    """Settle what sort of times there are, and their format, order and year."""
    form, time = schema.time_format or "", roles.time
    if not schema.several and "%" not in form:
        time = sorted(time, key=lambda c: c.kind == "clock")
    day, kind = time[0], "date" if words.is_calendar(schema.time) else time[0].form
    schema = replace(schema, time=titles(time))
    if day.whole.dtype.kind == "M" and len(time) == 1:
        return replace(schema, times=ZONED if day.whole.dt.tz else LOCAL, time_format=None)
    if kind in ("date", "clock") and "%" not in form:
        form = ""
    elif kind == "number" and not (form or schema.rate or schema.intervals):
        form = _count(day)
    schema = replace(schema, time_format=form or None)
    if form in ("", "number") and kind != "date" and not (kind == "text" and day.share(":")):
        return replace(schema, times=CLOCKS if kind == "clock" else NUMBERS)
    parts = pd.DataFrame({c.title: c.series for c in time})
    written, spelling = dates.joined(parts, schema.time[: 1 if schema.several else None], schema)
    iso = day.share(r"^\d{4}-")
    if not (form or schema.date_order or iso == 1):
        days = [c for c in time + roles.until if c.form == "date"] or [day]
        schema = replace(schema, date_order=_settle(days, dates.find_order))
    zoned = form in UNIX or "%z" in form.lower()
    zoned = zoned if form else dates.has_offsets(written, schema.date_order)
    schema = replace(schema, times=ZONED if zoned or schema.utc else LOCAL)
    if not (schema.year or iso) and spelling.time_format == schema.time_format:
        times = dates.parse(written, schema, scan := Scan(lenient=True, live=True))
        if scan.months:  # the dates have no years
            schema = replace(schema, year=int(times.dropna()[0].year))
    return schema


def _count(column: Sample) -> str:
    """Numbers stay numbers, unless they spell a date or are titled as one."""
    if not len(found := np.array(column.numbers)):
        return "number"
    low, high = found.min(), found.max()
    if column.compact:
        return column.compact
    titled = column.has(words.DAY | {"datetime"})
    if titled and _TITLED_SERIALS[0] <= low <= high < _TITLED_SERIALS[1]:
        return "excel"

    def near(per_day: float, slack: float) -> bool:
        return bool(np.abs(found * per_day - np.rint(found * per_day)).max() < slack)

    if _SERIALS[0] <= low <= high < _SERIALS[1]:
        doubt = "could be a spreadsheet's serial date: set `time_format` to excel or number"
        # A date's fraction is whole seconds or milliseconds, and has more than four digits.
        if not near(1e4, 1e-5) and (near(86400, dates.EXCEL_ERROR) or near(864e5, 0.02)):
            ask(column.series, np.isfinite(column.readings), doubt)
        elif near(24, 1e-6):  # whole days or hours
            warn(f"{low:.10g} is taken as a plain number, but {doubt}")
    return "number"
