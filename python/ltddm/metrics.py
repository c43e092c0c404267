"""How good a prediction is: the timing error of each span, the STE, and scores by step."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.events import Events, as_events
from ltddm.data.given import as_pandas
from ltddm.data.placing import on_clock
from ltddm.data.spans import Spans
from ltddm.data.times import as_times
from ltddm.data.trials import Data, Trials, as_trials, is_trials
from ltddm.errors import BadValue, listed

Pairs = list[tuple[Spans, Spans]]  # each trial's truth and prediction, on one clock

timing_errors = _core.timing_errors  # the one timing error, which ltddm/timing.hpp defines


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


def ratio(error: Any, plain: Any) -> Any:
    """An error over a plain timer's. Two that are both zero are as good as each other."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(error == plain, 1.0, error / plain)


def ste(truth: Data | Trials, prediction: Data | Trials, *, one_term: bool = False) -> float:
    """The squared timing error of a `prediction` in steps², summed over streams.

    It is half the squared distance from each ON step of it or of the `truth` to the nearest ON
    step of the other. With `one_term`, only the ON steps of the truth are charged, as in the
    paper's loss, so false alarms cost nothing.

    >>> ltddm.ste([0, 1, 0, 0], [0, 0, 0, 1])
    4.0
    >>> ltddm.ste([0, 1, 0, 0], [0, 1, 0, 1], one_term=True)
    0.0
    """
    return sum(_core.ste(_aligned(truth, prediction)[1], one_term))


def score(truth: Data | Trials, prediction: Data | Trials) -> Score:
    """Score the ON steps of a `prediction` against the `truth`.

    Of a table from `predict` or `learn_many`, the onsets are scored.

    >>> ltddm.score([0, 1, 1, 0], [0, 1, 0, 0])
    Score(ste=0.5, precision=1.0, recall=0.5, f1=0.6666666666666666, accuracy=0.75)
    """
    names, pairs = _aligned(truth, prediction)
    error, both, true, predicted = np.array(_core.agreement(pairs))
    n_steps = sum(spans.n_steps for spans, _ in pairs)
    silent = np.where(true + predicted == 0, np.nan, 0)
    table = pd.DataFrame(
        {
            "ste": error,
            "precision": both / np.maximum(predicted, 1) + silent,
            "recall": both / np.maximum(true, 1) + silent,
            "f1": 2 * both / np.maximum(true + predicted, 1) + silent,
            "accuracy": 1 - (true + predicted - 2 * both) / max(n_steps, 1),
        },
        pd.Index(names, name="stream"),
    )
    precision, recall, f1, accuracy = table.iloc[:, 1:].mean().fillna(1)  # all silent, and rightly
    return Score(float(error.sum()), precision, recall, f1, accuracy, table)


def as_predictions(data: object) -> pd.DataFrame | None:
    """A table from `predict` as it is, one from `learn_many` in that form, and else None."""
    table = as_pandas(data)
    if not isinstance(table, pd.DataFrame) or not {"stream", "predicted"} <= set(table):
        return None
    if {"kind", "actual"} <= set(table):
        return table
    if "time" not in table:
        return None
    table = table.dropna(subset="predicted")  # while a stream warms up
    ends = table["state"].isin(["off", "failed"]) if "state" in table else False
    return table.assign(kind=np.where(ends, "off", "on"), actual=table["time"])


def onsets(truths: list[Events], table: pd.DataFrame) -> Pairs:
    """The onsets that a table from `predict` could have foreseen, and those that it predicts."""
    names, clock = truths[0].streams, truths[0].clock.at(0)
    truths = on_clock(truths, clock, "the first trial")
    rows = table[table["kind"] == "on"]
    if len(truths) > 1:
        rows = rows[rows["trial"].isin(range(len(truths)))]
    trial = rows["trial"].to_numpy(np.int64) if len(truths) > 1 else np.zeros(len(rows), np.int64)
    given = pd.Index(rows["stream"].astype(str))
    stream = pd.Index(names).get_indexer(given)
    if (stream < 0).any():
        unknown = listed(given[stream < 0].unique())
        raise BadValue(f"unknown streams {unknown}: the truth has {listed(names)}")

    # From here on, each stream of each trial is a lane, and steps count from the trial's first.
    first, n_steps, known_start, ended = np.array(
        [(one.clock.first, one.n_steps, one.known_start, one.ended) for one in truths]
    ).T
    spans, lane = Spans.stacked([one.spans for one in truths]), trial * len(names) + stream
    farthest = (first + 2 * n_steps + 2).max()
    actual, predicted = (
        _steps(clock, rows[name], farthest) - first[trial] for name in ("actual", "predicted")
    )

    # No span leads up to a stream's first onset if the data begins with it, or just anywhere.
    earliest = np.full(spans.n_streams, np.inf)
    np.minimum.at(earliest, lane, np.where(actual >= 0, actual, np.inf))
    leads = (np.diff(spans.stream, prepend=-1) > 0) & (spans.on < earliest[spans.stream])
    foreseen = ~(leads & ((spans.on == 0) | (known_start[spans.stream // len(names)] == 0)))

    # A log ends with its last event, which may be predicted a little late.
    length = n_steps[trial]
    interval = length / spans.counts().clip(1)[lane]
    kept = (predicted >= 0) & (predicted < length + interval * ended[trial] * (actual < length))
    at = predicted[kept].astype(np.int64)
    np.maximum.at(n_steps, trial[kept], at + 1)
    on = spans.on[foreseen]
    true = Spans.of_lanes(n_steps, len(names), spans.stream[foreseen], on, on + 1)
    told = Spans.of_lanes(n_steps, len(names), lane[kept], at, at + 1)
    return list(zip(true, told, strict=True))


def _steps(clock: Clock, times: pd.Series, farthest: int) -> NDArray[np.float64]:
    """The step of each time, or infinity for one that is missing or past the farthest step."""
    steps = np.full(len(times), np.inf)
    usable = (times.notna() & ~times.isin([np.inf, -np.inf])).to_numpy(copy=True)
    if usable.any():
        given = as_times(times[usable], f"the {times.name} times")
        clock.steps(given[given == given.min()][:1])  # refuses times of another sort
        near = ~(given > clock.time_at(farthest))
        usable[usable] = near
        steps[usable] = clock.steps(given[near])
    return steps


def _aligned(truth: Any, prediction: Any) -> tuple[tuple[str, ...], Pairs]:
    """The streams' names, and each trial's truth and prediction."""
    truths, table = as_trials(truth), as_predictions(prediction)
    names, named = truths[0].streams, truths[0].named
    truths = [one.matching(names, named, "the first trial") for one in truths]
    if table is not None and (len(truths) == 1 or "trial" in table):
        return names, onsets(truths, table)
    given = prediction if is_trials(prediction) else [prediction]
    if len(given) != len(truths):
        raise BadValue(f"the truth has {len(truths)} trials, so the prediction must have too")
    pairs = []
    for one, other in zip(truths, given, strict=True):
        if (table := as_predictions(other)) is not None:
            pairs += onsets([one], table)
        else:
            pairs.append(_on_one_clock(one, as_events(other).matching(names, named, "the truth")))
    return names, pairs


def _on_one_clock(truth: Events, prediction: Events) -> tuple[Spans, Spans]:
    """Over the truth's steps, and beyond them where only its first or last event bounds it."""
    clock, other = truth.clock, prediction.clock
    if clock.timed and other.timed:
        (prediction,) = on_clock([prediction], clock, "the truth")
    elif clock.timed or other.timed or 0 in (clock.first, other.first):
        if truth.n_steps != prediction.n_steps:
            raise BadValue(
                f"the truth has {truth.n_steps:,} steps, and the prediction {prediction.n_steps:,}"
            )
        prediction = replace(prediction, clock=clock)
    shift = prediction.clock.first - clock.first
    first = min(shift, 0) if truth.begins_anywhere else 0
    last = max(shift + prediction.n_steps, truth.n_steps) if truth.ended else truth.n_steps
    return truth.window(first, last).spans, prediction.window(first - shift, last - shift).spans
