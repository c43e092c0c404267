"""Backtest, fit or forecast on Dask, for archives too large for one machine.

Each stream, or each group of them such as a site, goes whole to one partition. The work runs on
the caller's client.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.events import Events
from ltddm.errors import BadType, BadValue
from ltddm.extras import require
from ltddm.forecast.forecaster import Forecaster
from ltddm.model import from_archive, to_archive
from ltddm.storage import Archive

_PLACE = ["_partition", "_row"]
_QUESTION = ("at", "within", "horizon", "coverage")


def backtest(events: Any, forecaster: Forecaster | None = None) -> Any:
    """A lazy Dask DataFrame of the rows that `learn_many` gives, with the index of `events`.

    `events` has the columns stream and time, and perhaps state. `forecaster` lends its settings.
    """
    blank = _blank(forecaster or Forecaster())
    parts = _grouped(events, "stream", "time")
    sample = events._meta
    if sample["time"].dtype.kind not in "iuf":  # only a real time shows the type of the results
        sample = events.head(1) if len(events.partitions[0]) else events.head(1, npartitions=-1)
    meta = _teach(blank.clone(), _numbered(sample))[:0]
    return parts.map_partitions(_backtest, blank, meta, meta=meta)


def fit(model: Any, events: Any, by: str = "stream", **options: Any) -> Any:
    """Learn from the Dask DataFrame `events` with the settings of `model`, which is left as it is.

    A Forecaster gives one that holds every stream. A TDDM or LTDDM gives a dict with a model for
    each value of the column `by`, fitted on `Events.from_frame(its rows, **options)`.
    """
    if isinstance(model, Forecaster):
        if unused := [*options, *["by"] * (by != "stream")]:
            raise BadType(f"a Forecaster takes exact times by stream, and no {min(unused)!r}")
        parts = _gather(_grouped(events, "stream", "time"), _learn, _blank(model))
        return _merged(parts) if parts else model.clone()
    if not hasattr(model, "cues") or (by == "stream" and model.cues == "all"):
        raise BadValue(
            "only a Forecaster, or a network with cues='own' or 'none', splits by stream: for "
            "another network, name a column such as a site with by="
        )
    parts = _gather(_grouped(events, by), _fit_each, model.clone(), by, options)
    return dict(sorted(pair for part in parts for pair in part))


def forecast(
    models: Mapping[Any, Any], events: Any, by: str = "stream", **options: Any
) -> pd.DataFrame:
    """One table of each network's `forecast` on its own rows of `events`, in the order of `by`.

    `models` is the dict that `fit` gave. The `options` are those of `forecast`, such as `at` and
    `within`, and those for reading. A stream that has no rows has had no events.
    """
    shared = require("dask", "dask").delayed(models, traverse=False)
    parts = _gather(_grouped(events, by), _forecast_each, shared, by, options)
    if not (tables := dict(sorted(pair for part in parts for pair in part))):
        raise BadValue("events has no rows")
    table: pd.DataFrame = pd.concat(tables, names=[by, None])
    return (table if by in table else table.reset_index(by)).reset_index(drop=True)


def _grouped(events: Any, by: str, *others: str) -> Any:
    if not isinstance(events, require("dask.dataframe", "dask").DataFrame):
        raise BadType(f"events must be a Dask DataFrame, not {type(events).__name__}")
    if missing := [name for name in (by, *others) if name not in events.columns]:
        raise BadValue(f"events has no column {missing[0]!r}, only {list(events.columns)}")
    return events.map_partitions(_numbered, meta=_numbered(events._meta)).shuffle(by)


def _numbered(rows: pd.DataFrame, partition_info: Any = None) -> pd.DataFrame:
    """A shuffle loses the order of rows, which decides between events at the same time."""
    number = partition_info["number"] if partition_info else 0
    return rows.assign(_partition=number, _row=np.arange(len(rows)))


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values(_PLACE).drop(columns=_PLACE)


def _gather(parts: Any, work: Any, *arguments: Any) -> list[Any]:
    dask = require("dask", "dask")
    results = dask.compute(*(dask.delayed(work)(part, *arguments) for part in parts.to_delayed()))
    return [result for result in results if result is not None]


def _blank(forecaster: Forecaster) -> Forecaster:
    if forecaster.model is not None:
        raise BadValue("a Forecaster with a model cannot be split: its streams cue one another")
    return forecaster.clone()


def _teach(forecaster: Forecaster, rows: pd.DataFrame) -> pd.DataFrame:
    rows = _in_order(rows)
    table = forecaster.learn_many(rows["stream"], rows["time"], rows.get("state"))
    return table.set_axis(rows.index).astype({"stream": rows["stream"].dtype})


def _backtest(rows: pd.DataFrame, blank: Forecaster, meta: pd.DataFrame) -> pd.DataFrame:
    return _teach(blank.clone(), rows).astype(meta.dtypes) if len(rows) else meta


def _learn(rows: pd.DataFrame, blank: Forecaster) -> Archive | None:
    _teach(forecaster := blank.clone(), rows)
    return to_archive(forecaster) if len(rows) else None


def _merged(parts: list[Archive]) -> Forecaster:
    """A saved state is that of one stream after another."""
    header = parts[0].header | {"streams": [name for p in parts for name in p.header["streams"]]}
    names = {name for part in parts for name in part.arrays}
    arrays = {n: np.concatenate([p.arrays[n] for p in parts if n in p.arrays]) for n in names}
    return from_archive(Archive(parts[0].kind, header, arrays), Forecaster)


def _groups(rows: pd.DataFrame, by: str, options: dict[str, Any]) -> list[tuple[Any, Events]]:
    """Each key with its events. Unless it names the stream, the key is no part of them."""
    unread = [] if by == "stream" else [by]
    return [
        (key, Events.from_frame(own.drop(columns=unread).reset_index(drop=True), **options))
        for key, own in _in_order(rows).groupby(by)
    ]


def _fit_each(rows: pd.DataFrame, blank: Any, by: str, options: dict[str, Any]) -> list[Any]:
    return [(key, blank.clone().fit(events)) for key, events in _groups(rows, by, options)]


def _forecast_each(rows: pd.DataFrame, models: Any, by: str, options: dict[str, Any]) -> list[Any]:
    reading, tables = dict(options), []
    question = {name: reading.pop(name) for name in _QUESTION if name in reading}
    for key, events in _groups(rows, by, reading):
        if key not in models:
            raise BadValue(f"there is no model for the {by} {key!r}")
        names = dict.fromkeys([*models[key].names_, *events.names])
        tables.append((key, models[key].forecast(events.select(names, silent=True), **question)))
    return tables
