"""The results of the verbs, as tables in the data's own names and times."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.clock import MAX_STEPS
from ltddm.data.given import as_pandas
from ltddm.data.times import Step, Times, as_times
from ltddm.errors import BadValue
from ltddm.metrics import timing_errors
from ltddm.network.fitted import Call
from ltddm.network.rates import hidden_names

Columns = dict[str, NDArray[Any]]

KINDS = pd.Index(["on", "off"])  # the switch that ends an OFF span, and an ON span
MOST_TEXT_ROWS = 2 * 10**6  # past this, a trace's names are categories, which take far less memory


def predictions(call: Call) -> pd.DataFrame:
    rows = call.core.predict(**call.arguments())
    return _table(call, rows, **_times(call, rows, "actual", "predicted"))


def evaluation(call: Call) -> pd.DataFrame:
    rows = call.core.predict(**call.arguments())
    judged = ~np.isnan(rows["actual"] - rows["begin"])
    rows = {name: column[judged] for name, column in rows.items()}
    # The plain timer and the cap are those of all trials together.
    problem = 2 * rows["stream"] + rows["on"]
    errors = timing_errors(problem, *(rows[end] - rows["begin"] for end in ("actual", "predicted")))
    key = rows["trial"] * 2 * len(call.inputs.streams) + problem
    _, first, group, count = np.unique(key, True, True, True)
    error, plain = (np.bincount(group, each) / count for each in errors)
    return _table(
        call,
        {name: column[first] for name, column in rows.items()},
        spans=count,
        error=call.clock.lengths(error),
        plain_error=call.clock.lengths(plain),
        ratio=ratio(error, plain),
    )


def ratio(error: Any, plain: Any) -> Any:
    """An error over a plain timer's. Two that are both zero are as good as each other."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(error == plain, 1.0, error / plain)


def forecasts(
    call: Call, at: Any, within: Step | None, horizon: Step | None, coverage: float
) -> pd.DataFrame:
    clock = call.clock
    moments = None if at is None else _moments(at, getattr(clock.origin, "tz", None))
    window, limit = (
        default if length is None else min(np.floor(clock.count(length, name)), MAX_STEPS)
        for name, length, default in (("within", within, 0), ("horizon", horizon, MAX_STEPS))
    )
    rows = call.core.forecast(
        at=np.zeros(0, np.int64) if moments is None else clock.reached(moments),
        within=window,
        horizon=limit,
        coverage=coverage,
        **call.arguments(),
    )
    table = _table(
        call,
        rows,
        **_times(call, rows, "predicted", "earliest", "latest"),
        chance=np.nan if within is None else rows["chance"],
        next=rows["next"],
    )
    stood = clock.times(rows["at"]) if moments is None else moments[rows["moment"]]
    table.insert(int(call.block.is_list), "at", stood)
    return table


def surprises(call: Call, *, unfinished: bool) -> pd.DataFrame:
    rows = call.core.surprise(open=unfinished, **call.arguments())
    numbers = {name: rows[name] for name in ("surprise", "quantile")}
    return _table(call, rows, **_times(call, rows, "time"), **numbers)


def trace(call: Call) -> pd.DataFrame:
    streams = call.inputs.streams
    units = [*streams, *hidden_names(call.core, streams)]
    steps, states, evidence = zip(*call.core.trace(**call.arguments()), strict=True)
    lengths = [len(own) for own in steps]
    numbers = np.arange(len(units), dtype=np.min_scalar_type(-len(units)))
    unit = np.tile(numbers, len(steps)).repeat(np.repeat(lengths, len(units)))
    columns: dict[str, Any] = {
        "unit": pd.Categorical.from_codes(unit, pd.Index(units)),
        "layer": pd.Categorical.from_codes(
            (unit >= len(streams)).view(np.int8), pd.Index(["output", "hidden"])
        ),
    }
    if len(unit) <= MOST_TEXT_ROWS:
        columns = {name: labels.categories.take(labels.codes) for name, labels in columns.items()}
    if call.block.is_list:
        columns = {
            "trial": np.arange(len(steps)).repeat(np.multiply(lengths, len(units)))
        } | columns
    times = np.split(call.clock.values(_joined(steps)), np.cumsum(lengths)[:-1])
    columns["time"] = call.clock.index(_joined([np.tile(own, len(units)) for own in times]))
    return pd.DataFrame(
        columns | {"state": _joined(states), "evidence": _joined(evidence)}, copy=False
    )


def _joined(parts: Any) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _moments(at: Any, zone: Any) -> Times:
    """One time or many. Datetimes without a zone are in that of the data."""
    at = as_pandas(at)
    times = as_times(at if pd.api.types.is_list_like(at) else [at], "at")
    if not len(times):
        raise BadValue("at must hold at least one time")
    if zone and isinstance(times, pd.DatetimeIndex):
        if times.tz is None:
            return times.tz_localize(zone, np.ones(len(times), bool), "shift_forward")
        return times.tz_convert(zone)
    return times


def _times(call: Call, rows: Columns, *names: str) -> dict[str, Times]:
    return {name: call.clock.times(rows[name]) for name in names}


def _table(call: Call, rows: Columns, **columns: Any) -> pd.DataFrame:
    """These columns, after those that say which trial, stream and kind of switch a row is of."""
    labels: dict[str, Any] = {"trial": rows["trial"]} if call.block.is_list else {}
    labels["stream"] = pd.Index(call.inputs.streams).take(rows["stream"])
    labels["kind"] = KINDS.take(rows["on"].view(np.int8))
    return pd.DataFrame(labels | columns, copy=False)
