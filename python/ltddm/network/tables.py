"""The results of a run, as tables in the data's own names and times."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.clock import Clock
from ltddm.data.spans import Ints, Runs
from ltddm.errors import BadValue
from ltddm.network.rates import hidden_names
from ltddm.network.running import Run

KINDS = pd.Index(["on", "off"])  # the switch that ends an OFF span, and an ON span
EVERY_STEP_ROWS = 2 * 10**6
MAX_TRACE_ROWS = 5 * 10**7


def predictions(run: Run) -> pd.DataFrame:
    spans, clock = run.predict(), run.trial.events._clock
    return pd.DataFrame(
        {
            "stream": pd.Index(run.trained.schema.streams).take(spans["stream"]),
            "kind": KINDS.take(spans["on"].astype(int)),
            "actual": clock.times(spans["actual"]),
            "predicted": clock.times(spans["predicted"]),
        }
    )


def evaluation(run: Run) -> pd.DataFrame:
    spans = run.predict()
    # Nothing is known of a gap before the data, so a span that reaches across it is not judged.
    spans = spans[~np.isnan(spans["actual"]) & ((spans["begin"] >= 0) | (run.gap == 0))]
    problem, length = 2 * spans["stream"] + spans["on"], spans["actual"] - spans["begin"]
    present, group, count = np.unique(problem, return_inverse=True, return_counts=True)
    # Without a cap, one prediction of "never" would hide all the others.
    cap = np.maximum(length, (np.bincount(group, length) / count)[group])
    error, plain = (
        np.bincount(group, np.minimum(np.abs(wait - length), cap)) / count
        for wait in (spans["predicted"] - spans["begin"], np.round(run.trained.plain)[problem])
    )
    clock = run.trial.events._clock
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(error == plain, 1.0, error / plain)
    return pd.DataFrame(
        {
            "stream": pd.Index(run.trained.schema.streams).take(present // 2),
            "kind": KINDS.take(present % 2),
            "spans": count,
            "error": durations(error, clock),
            "plain_error": durations(plain, clock),
            "ratio": ratio,
        }
    )


def trace(run: Run) -> pd.DataFrame:
    events = run.trial.events
    streams, hidden = list(run.trained.schema.streams), hidden_names(run.trained)
    units = len(streams) + len(hidden)
    if events.n_steps * units <= EVERY_STEP_ROWS:
        steps = np.arange(events.n_steps)
    else:
        steps = _turning_points(run)
    if len(steps) * units > MAX_TRACE_ROWS:
        raise BadValue(
            f"the trace would pass the limit of {MAX_TRACE_ROWS:,} rows: trace a slice of the data"
        )
    *layers, evidence = run.replay(steps)
    states = [
        np.searchsorted(on, steps, "right") > np.searchsorted(off, steps, "right")
        for layer in layers
        if isinstance(layer, Runs)
        for on, off in layer.by_stream()
    ]
    unit = np.repeat(np.arange(units), len(steps))
    return pd.DataFrame(
        {
            "unit": pd.Index(streams + hidden).take(unit),
            "layer": pd.Index(["output", "hidden"]).take((unit >= len(streams)).astype(int)),
            "time": events._clock.times(np.tile(steps, units)),
            "state": np.concatenate(states).astype(np.uint8),
            "evidence": np.concatenate([np.zeros(0), *evidence]),
        }
    )


def durations(steps: NDArray[Any], clock: Clock) -> Any:
    if clock.dated:
        return pd.to_timedelta(steps * float(clock.step.value), "ns").round("us")
    return steps * clock.step


def _turning_points(run: Run) -> Ints:
    """Steps between which all evidence is a straight line."""
    events, stimuli = run.trial.events, run.trial.stimuli
    outputs, hidden, _ = run.replay()
    edges = [edge for runs in (events._runs, outputs, hidden) for edge in (runs.on, runs.off)]
    if stimuli is not None:
        shift = stimuli._clock.first - run.trial.first
        edges += [stimuli._runs.on + shift, stimuli._runs.off + shift]
    changes = np.concatenate([*edges, [0, events.n_steps]])
    return np.unique((changes[:, None] + [-1, 0, 1]).clip(0, events.n_steps - 1))
