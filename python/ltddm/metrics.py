"""The squared timing error, and scores by step."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.events import Events, as_events
from ltddm.data.spans import Runs
from ltddm.data.times import as_times
from ltddm.errors import BadValue, listed
from ltddm.network.schema import Data, Trials, begins_anywhere, by_name, is_trials

PREDICTION_COLUMNS = {"stream", "kind", "actual", "predicted"}


@dataclass(frozen=True)
class Score:
    """STE is summed over streams, and the others are averaged. `by_stream` has each stream's.

    An empty prediction scores 0. A stream that is silent in both has no precision, recall or F1.
    """

    ste: float
    precision: float
    recall: float
    f1: float
    accuracy: float
    by_stream: pd.DataFrame = field(repr=False, compare=False)


def ste(truth: Data | Trials, prediction: Data | Trials) -> float:
    """The squared timing error in steps², summed over streams.

    It is half the squared distance from each ON step of either to the nearest of the other.
    """
    return float(sum(_core.ste(*pair).sum() for pair in _aligned(truth, prediction)[1]))


def score(truth: Data | Trials, prediction: Data | Trials) -> Score:
    """Score ON steps against the truth; or onsets, if the prediction is a table from `predict`."""
    names, pairs = _aligned(truth, prediction)
    steps = sum(runs.n_steps for runs, _ in pairs)
    error, both, true, predicted = np.sum(
        [[_core.ste(a, b), _core.overlap(a, b), _on_steps(a), _on_steps(b)] for a, b in pairs], 0
    )
    silent = np.where(true + predicted == 0, np.nan, 0)
    table = pd.DataFrame(
        {
            "ste": error,
            "precision": both / np.maximum(predicted, 1) + silent,
            "recall": both / np.maximum(true, 1) + silent,
            "f1": 2 * both / np.maximum(true + predicted, 1) + silent,
            "accuracy": 1 - (true + predicted - 2 * both) / max(steps, 1),
        },
        pd.Index(names, name="stream"),
    )
    means = table.iloc[:, 1:].mean().fillna(1)  # all silent, and rightly
    return Score(
        float(error.sum()), **{str(k): float(v) for k, v in means.items()}, by_stream=table
    )


def is_prediction_table(data: object) -> bool:
    return isinstance(data, pd.DataFrame) and set(data.columns) >= PREDICTION_COLUMNS


def onsets(truth: Events, table: pd.DataFrame) -> tuple[Runs, Runs]:
    """The onsets that a table from `predict` could have foreseen, and those that it predicts."""
    rows = table[table["kind"] == "on"]
    names = pd.Index(rows["stream"].astype(str))
    stream = np.asarray(pd.Index(truth._names).get_indexer(names), np.int64)
    if (stream < 0).any():
        unknown = names[stream < 0].unique()
        raise BadValue(f"unknown streams {listed(unknown)}: the truth has {listed(truth._names)}")
    runs, n_streams = truth._runs, len(truth._names)
    actual, predicted = (_steps(truth, rows[name]) for name in ("actual", "predicted"))

    # No span leads up to a stream's first onset if the data begins with it, or just anywhere.
    earliest = np.full(n_streams, np.inf)
    np.minimum.at(earliest, stream, np.where(actual >= 0, actual, np.inf))
    leads = np.diff(runs.stream, prepend=-1) > 0
    unforeseen = (
        leads & (runs.on < earliest[runs.stream]) & ((runs.on == 0) | (not truth._known_start))
    )

    # A log ends with its last event, which may be predicted a little late.
    limit = np.full(len(rows), float(truth.n_steps))
    if truth._ended:
        interval = truth.n_steps / np.bincount(runs.stream, minlength=n_streams).clip(1)
        limit += np.where(actual < truth.n_steps, interval[stream], 0)
    kept = (predicted >= 0) & (predicted < limit)
    at = predicted[kept].astype(np.int64)
    n_steps = int(at.max(initial=truth.n_steps - 1)) + 1
    on = runs.on[~unforeseen]
    return (
        Runs.merged(n_steps, n_streams, runs.stream[~unforeseen], on, on + 1),
        Runs.merged(n_steps, n_streams, stream[kept], at, at + 1),
    )


def _steps(truth: Events, times: pd.Series) -> Any:
    """The step of each time, or infinity for one that is missing or far off the clock."""
    steps = np.full(len(times), np.inf)
    usable = (times.notna() & ~times.isin([np.inf, -np.inf])).to_numpy(copy=True)
    if usable.any():
        given = as_times(times[usable], f"the {times.name} times")
        truth._clock.steps(given[given == given.min()][:1])  # refuses times of another sort
        horizon = truth._clock.times(np.array([2.0 * truth.n_steps + 2]))[0]
        near = ~(given > horizon)
        usable[usable] = near
        steps[usable] = truth._clock.steps(given[near])
    return steps


def _aligned(truth: Any, prediction: Any) -> tuple[tuple[str, ...], list[tuple[Runs, Runs]]]:
    """The streams' names, and each trial's truth and prediction on one clock."""
    if not is_trials(truth):
        truth, prediction = [truth], [prediction]
    elif is_prediction_table(prediction) and "trial" in prediction:
        groups = dict(list(prediction.groupby("trial")))
        prediction = [groups.get(trial, prediction[:0]) for trial in range(len(truth))]
    elif not is_trials(prediction) or len(prediction) != len(truth):
        raise BadValue(f"the truth is a list of {len(truth)} trials, so the prediction must be too")
    truths = [as_events(one) for one in truth]
    names, named = truths[0]._names, truths[0]._named
    pairs = []
    for one, given in zip(truths, prediction, strict=True):
        one = by_name(one, names, named, "streams", "the first trial")
        if is_prediction_table(given):
            pairs.append(onsets(one, given))
        else:
            pairs.append(
                _on_one_clock(one, by_name(as_events(given), names, named, "streams", "the truth"))
            )
    return names, pairs


def _on_one_clock(truth: Events, prediction: Events) -> tuple[Runs, Runs]:
    """Over the truth's steps, and beyond them where only its first or last event bounds it."""
    clock, other = truth._clock, prediction._clock
    if clock.timed and other.timed:
        if other != clock:
            prediction = prediction._on(clock)
    elif clock.timed or other.timed or 0 in (clock.first, other.first):
        if truth.n_steps != prediction.n_steps:
            raise BadValue(
                f"the truth has {truth.n_steps:,} steps, and the prediction {prediction.n_steps:,}"
            )
        prediction = replace(prediction, _clock=clock)
    shift = prediction._clock.first - clock.first
    first = min(shift, 0) if begins_anywhere(truth) else 0
    last = max(shift + prediction.n_steps, truth.n_steps) if truth._ended else truth.n_steps
    return truth._window(first, last)._runs, prediction._window(first - shift, last - shift)._runs


def _on_steps(runs: Runs) -> Any:
    return np.bincount(runs.stream, runs.off - runs.on, runs.n_streams)
