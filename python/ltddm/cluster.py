"""Backtest, fit, forecast or give an outlook on Dask, for archives too large for one machine.

Each stream, or each group of them such as a site, goes whole to one partition. The work runs on
the caller's client.
"""

import operator
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ltddm import io
from ltddm.data.events import Events
from ltddm.errors import BadType, BadValue
from ltddm.extras import require
from ltddm.forecast.forecaster import Forecaster
from ltddm.model import from_archive, to_archive
from ltddm.storage import Archive

_PLACE = ["_partition", "_row"]
_QUESTION = ("at", "within", "horizon", "coverage", "streams", "known")


def backtest(events: Any, forecaster: Forecaster | None = None) -> Any:
    """A lazy Dask DataFrame of the rows that `learn_many` gives, with the index of `events`.

    `events` has the columns stream and time, and perhaps state. `forecaster` lends its settings.
    """
    blank, parts = _blank(forecaster or Forecaster()), _grouped(events, "stream", "time")
    sample = events._meta
    if sample["time"].dtype.kind not in "iuf":  # only a real time shows the type of the results
        sample = events.head(1) if len(events.partitions[0]) else events.head(1, npartitions=-1)
    meta = _teach(blank.clone(), sample)[:0]

    def rows_of(part: pd.DataFrame) -> pd.DataFrame:
        return _teach(blank.clone(), part).astype(meta.dtypes) if len(part) else meta

    return parts.map_partitions(rows_of, meta=meta)


def fit(model: Any, events: Any, by: str = "stream", **options: Any) -> Any:
    """Learn from the Dask DataFrame `events` with the settings of `model`, which is left as it is.

    A Forecaster gives one that holds every stream. A TDDM or LTDDM gives a dict with a model for
    each value of the column `by`, fitted on `Events.from_frame(its rows, **options)`.
    """
    if isinstance(model, Forecaster):
        if unused := [*options, *["by"] * (by != "stream")]:
            raise BadType(f"a Forecaster takes exact times by stream, and no {min(unused)!r}")
        return _learned(_grouped(events, "stream", "time"), _blank(model))
    if not hasattr(model, "cues") or (by == "stream" and model.cues == "all"):
        raise BadValue(
            "only a Forecaster, or a network with cues='own' or 'none', splits by stream: for "
            "another network, name a column such as a site with by="
        )
    blank = model.clone()
    return _by_key(events, by, options, lambda _, own: blank.clone().fit(own))


def forecast(
    models: Mapping[Any, Any], events: Any, by: str = "stream", **options: Any
) -> pd.DataFrame:
    """One table of each network's `forecast` on its own rows of `events`, in the order of `by`.

    `models` is the dict that `fit` gave. The `options` are those of `forecast`, such as `at` and
    `within`, and those for reading. A stream that has no rows has had no events.
    """
    question = {name: options.pop(name) for name in _QUESTION if name in options}

    def answer(key: Any, own: Events) -> Any:
        if key not in models:
            raise BadValue(f"there is no model for the {by} {key!r}")
        names = dict.fromkeys([*models[key].names_, *own.names])
        return models[key].forecast(own.select(names, silent=True), **question)

    if not (tables := _by_key(events, by, options, answer)):
        raise BadValue("events has no rows")
    table: pd.DataFrame = pd.concat(tables, names=[by, None])
    return (table if by in table else table.reset_index(by)).reset_index(drop=True)


def outlook(model: Any, events: Any, trial: str = "trial", **options: Any) -> pd.DataFrame:
    """The table of one network's `outlook` on all the cases in the Dask DataFrame `events`.

    It is that of `model.outlook(read_trials(rows, trial))` in one process. The `options` are `at`,
    `within`, `coverage` and `known`, and those for reading.
    """
    question = {name: options.pop(name) for name in _QUESTION if name in options}
    inputs = model.fitted_.inputs
    schema = io.Schema.from_json(inputs.schema) if inputs.schema else None
    parts = _placed(events, trial).persist()

    def cases_of(rows: pd.DataFrame) -> list[Events]:
        rows = rows.drop(columns=_PLACE).reset_index(drop=True)
        reading = {"trial": trial, "step": inputs.clock.step} | options
        cases = Events.trials_of(io.read_log(rows, schema=schema, **reading))
        names = tuple(dict.fromkeys(inputs.streams + cases[0].streams))
        return [case.select(names, silent=True) for case in cases]

    def last_time(rows: pd.DataFrame) -> list[Any]:
        case = cases_of(rows)[0] if len(rows) else None
        return [case.clock.time_at(case.watched - 1)] if case is not None and case.watched else []

    # Every case was watched until the last time of the whole table, and not of its partition.
    if question.get("at") is None:
        question["at"] = max(_gather(parts, last_time), default=None)

    def answer(rows: pd.DataFrame) -> list[Any]:
        if (rows := rows.dropna(subset=trial)).empty:
            return []
        firsts = rows.drop_duplicates(trial)[_PLACE].reset_index(drop=True)
        return [(firsts, model.outlook(cases_of(rows), **question).join(firsts, "trial"))]

    if not (found := _gather(parts, answer)):
        raise BadValue("events has no rows")
    firsts, table = (pd.concat(each, ignore_index=True) for each in zip(*found, strict=True))
    order = pd.MultiIndex.from_frame(firsts.sort_values(_PLACE))
    table["trial"] = order.get_indexer(pd.MultiIndex.from_frame(table[_PLACE]))
    answers: pd.DataFrame = table.drop(columns=_PLACE)
    return answers.sort_values("trial", kind="stable", ignore_index=True)


def _grouped(events: Any, by: str, *others: str) -> Any:
    """As `_placed`, with only the columns that the rows had."""
    return _placed(events, by, *others).drop(columns=_PLACE)


def _placed(events: Any, by: str, *others: str) -> Any:
    """The rows of each value of `by` in one partition, and in the order that they had.

    That order decides between events at the same time, and a shuffle would lose it.
    """
    if not isinstance(events, require("dask.dataframe", "dask").DataFrame):
        raise BadType(f"events must be a Dask DataFrame, not {type(events).__name__}")
    if missing := [name for name in (by, *others) if name not in events.columns]:
        raise BadValue(f"events has no column {missing[0]!r}, only {list(events.columns)}")
    shuffled = events.map_partitions(_numbered, meta=_numbered(events._meta)).shuffle(by)
    return shuffled.map_partitions(lambda rows: rows.sort_values(_PLACE))


def _numbered(rows: pd.DataFrame, partition_info: Any = None) -> pd.DataFrame:
    number = partition_info["number"] if partition_info else 0
    return rows.assign(_partition=number, _row=np.arange(len(rows)))


def _gather(parts: Any, work: Callable[[pd.DataFrame], list[Any]]) -> list[Any]:
    """All that the work gives for each partition. It is sent to the workers only once."""
    dask = require("dask", "dask")
    shared, call = dask.delayed(work), dask.delayed(operator.call)
    return [*chain(*dask.compute(*(call(shared, part) for part in parts.to_delayed())))]


def _by_key(events: Any, by: str, reading: Any, work: Callable[[Any, Events], Any]) -> Any:
    """A dict of the work's result on each key's events, of which only a stream's name is a part."""
    unread = [] if by == "stream" else [by]

    def each(rows: pd.DataFrame) -> list[Any]:
        groups = rows.drop(columns=unread).reset_index(drop=True).groupby(rows[by].array)
        return [(key, work(key, Events.from_frame(own, **reading))) for key, own in groups]

    return dict(sorted(_gather(_grouped(events, by), each)))


def _blank(forecaster: Forecaster) -> Forecaster:
    if forecaster.model is not None:
        raise BadValue("a Forecaster with a model cannot be split: its streams cue one another")
    return forecaster.clone()


def _teach(forecaster: Forecaster, rows: pd.DataFrame) -> pd.DataFrame:
    table = forecaster.learn_many(rows["stream"], rows["time"], rows.get("state"))
    return table.set_axis(rows.index).astype({"stream": rows["stream"].dtype})


def _learned(parts: Any, blank: Forecaster) -> Forecaster:
    """One forecaster from those of the partitions, since a saved state goes stream by stream."""

    def learn(rows: pd.DataFrame) -> list[Archive]:
        _teach(forecaster := blank.clone(), rows)
        return [to_archive(forecaster)] if len(rows) else []

    if not (saved := _gather(parts, learn)):
        return blank
    header = saved[0].header | {"streams": [name for p in saved for name in p.header["streams"]]}
    names = {name for part in saved for name in part.arrays}
    arrays = {n: np.concatenate([p.arrays[n] for p in saved if n in p.arrays]) for n in names}
    return from_archive(Archive(saved[0].kind, header, arrays), Forecaster)
