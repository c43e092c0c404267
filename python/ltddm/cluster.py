"""Backtest or fit on Dask, for archives too large for one machine.

Streams are independent, so each goes whole to one partition. The work runs on the caller's client.
"""

from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.events import Events
from ltddm.errors import BadType, BadValue
from ltddm.extras import require
from ltddm.forecast.forecaster import Forecaster
from ltddm.storage import Archive

_PLACE = ["_partition", "_row"]


def backtest(events: Any, forecaster: Forecaster | None = None) -> Any:
    """A lazy Dask DataFrame of the rows that `learn_many` gives, with the index of `events`.

    `events` has the columns stream and time, and perhaps state. `forecaster` lends its settings.
    """
    blank = (forecaster or Forecaster()).clone()
    parts = _by_stream(events, ["stream", "time"])
    return parts.map_partitions(_backtest, blank, meta=_backtest(parts._meta, blank))


def fit(model: Any, events: Any, **options: Any) -> Any:
    """Learn with the settings of `model`, which is left as it is.

    A Forecaster gives one that holds every stream. A TDDM or LTDDM gives a dict with a model for
    each stream, fitted on `Events.from_frame(its rows, **options)`.
    """
    if isinstance(model, Forecaster):
        if options:
            raise BadType(f"a Forecaster takes exact times, and no {min(options)!r}")
        parts = _gather(_by_stream(events, ["stream", "time"]), _learn, model.clone())
        return _merged(parts) if parts else model.clone()
    if getattr(model, "cues", None) not in ("own", "none"):
        raise BadValue(
            "only a Forecaster, or a network with cues='own' or 'none', splits by stream"
        )
    parts = _gather(_by_stream(events, ["stream"]), _fit_each, model.clone(), options)
    return dict(sorted(pair for part in parts for pair in part))


def _by_stream(events: Any, needed: list[str]) -> Any:
    if not isinstance(events, require("dask.dataframe", "dask").DataFrame):
        raise BadType(f"events must be a Dask DataFrame, not {type(events).__name__}")
    if missing := [name for name in needed if name not in events.columns]:
        raise BadValue(f"events has no column {missing[0]!r}, only {list(events.columns)}")
    return events.map_partitions(_numbered, meta=_numbered(events._meta)).shuffle("stream")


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


def _teach(forecaster: Forecaster, rows: pd.DataFrame) -> pd.DataFrame:
    rows = _in_order(rows)
    table = forecaster.learn_many(rows["stream"], rows["time"], rows.get("state"))
    return table.set_axis(rows.index).astype({"stream": rows["stream"].dtype})


def _backtest(rows: pd.DataFrame, blank: Forecaster) -> pd.DataFrame:
    return _teach(blank.clone(), rows)


def _learn(rows: pd.DataFrame, blank: Forecaster) -> Archive | None:
    _teach(forecaster := blank.clone(), rows)
    return forecaster._to_archive() if len(rows) else None


def _merged(parts: list[Archive]) -> Forecaster:
    """A saved state is that of one stream after another."""
    header = parts[0].header | {"streams": [name for p in parts for name in p.header["streams"]]}
    arrays = {name: np.concatenate([p.arrays[name] for p in parts]) for name in parts[0].arrays}
    return Forecaster._from_archive(Archive("Forecaster", header, arrays))


def _fit_each(rows: pd.DataFrame, blank: Any, options: dict[str, Any]) -> list[tuple[Any, Any]]:
    return [
        (name, blank.clone().fit(Events.from_frame(own.reset_index(drop=True), **options)))
        for name, own in _in_order(rows).groupby("stream")
    ]
