"""The tables of errors that `fit` and `score` print."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from ltddm.data.clock import Clock
from ltddm.data.events import Events
from ltddm.data.times import as_times
from ltddm.errors import BadValue, listed
from ltddm.metrics import score

ALL = "(all)"
Prediction = Events | pd.DataFrame


def pooled(evaluation: pd.DataFrame) -> pd.DataFrame:
    """The table of `evaluate`, over all trials together."""
    if "trial" not in evaluation:
        return evaluation
    errors = ["error", "plain_error"]
    totals = evaluation.assign(**{name: evaluation[name] * evaluation.spans for name in errors})
    table = totals.groupby(["stream", "kind"], sort=False)[["spans", *errors]].sum().reset_index()
    table[errors] = table[errors].div(table.spans, axis=0)
    ratio = (table.error / table.plain_error).where(table.error != table.plain_error, 1.0)
    return table.assign(ratio=ratio)


def matched(truth: Events, prediction: Prediction) -> tuple[Events, Prediction]:
    """Restore what a table of spans cannot hold: its silent streams, and that times are steps."""
    if isinstance(prediction, Events):
        if prediction._clock.timed and not truth._clock.timed:
            truth = replace(truth, _clock=Clock.starting(0, 1))
        if set(prediction.names) < set(truth.names):
            silent = sorted(set(truth.names) - set(prediction.names))
            warnings.warn(f"the prediction has no events in {listed(silent)}", stacklevel=2)
            prediction = prediction._with_streams(truth._names)
        return truth, prediction
    names = tuple(prediction.stream.unique())
    if unknown := set(prediction.stream[prediction.actual.notna()]) - set(truth.names):
        raise BadValue(
            f"unknown streams {listed(sorted(unknown))}: the truth has {listed(truth.names)}"
        )
    if others := [name for name in truth.names if name not in names]:
        warnings.warn(f"left out {listed(others)}, for which nothing is predicted", stacklevel=2)
    return truth._with_streams(names), prediction


def scores(truth: Events, prediction: Prediction) -> pd.DataFrame:
    """A row for each stream, and a last one for them all."""
    result = score(truth, prediction)
    table = result.by_stream.reset_index()
    table.loc[len(table)] = [ALL, *(getattr(result, name) for name in result.by_stream.columns)]
    if isinstance(prediction, pd.DataFrame):
        errors = _errors(truth, prediction)
        by_stream = errors.groupby("stream").mean().reindex(truth.names)
        for place, name in enumerate(by_stream.columns, 1):
            means = pd.Series([*by_stream[name], errors[name].mean()], dtype=float)
            table.insert(place, name, pd.to_timedelta(means, "s") if truth._clock.dated else means)
    return table


def _errors(truth: Events, table: pd.DataFrame) -> pd.DataFrame:
    """How far off each onset is, beside a timer that waits for the median of the earlier waits."""
    rows = table[table.actual.notna()].sort_values("actual", kind="stable")
    steps = truth._clock.steps(as_times(rows.actual, "the actual times"))
    inside = (steps >= 0) & (steps <= truth.n_steps)
    if len(rows) and not inside.any():
        raise BadValue(
            f"the prediction is for {rows.actual.min()} to {rows.actual.max()}, but the truth "
            f"runs from {truth.start} to {truth.end}"
        )
    lengths = {"wait": rows.groupby("stream").actual.diff(), "miss": rows.predicted - rows.actual}
    if truth._clock.dated and len(rows):
        lengths = {name: length.dt.total_seconds() for name, length in lengths.items()}
    rows = rows.assign(**lengths)[inside & (rows.kind == "on")].astype(
        dict.fromkeys(lengths, float)
    )
    waits = rows.groupby("stream").wait
    timer = waits.transform(lambda wait: wait.expanding().median().shift())
    # As in `evaluate`: without a cap, one prediction of "never" would hide all the others.
    cap = np.fmax(rows.wait, waits.transform("mean"))
    errors = {
        "stream": rows.stream,
        "error": np.fmin(rows.miss.abs(), cap),
        "plain_error": np.minimum((rows.wait - timer).abs(), cap),
    }
    return pd.DataFrame(errors).dropna()
