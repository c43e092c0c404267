"""The tables that `fit`, `score` and `surprises` print."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.clock import Clock
from ltddm.data.events import Events
from ltddm.data.spans import Spans
from ltddm.data.times import as_times
from ltddm.data.trials import as_trials
from ltddm.errors import BadValue, listed
from ltddm.metrics import score, timing_errors
from ltddm.network.estimators import NetworkModel
from ltddm.network.tables import ratio

Prediction = Events | pd.DataFrame

ALL = "(all)"
HELD_BACK = 0.2  # the share of the events, or of the trials, on which `fit` tests
MERGED = 0.1  # the share of a stream's instants that a clock may join into longer events
UNUSUAL_NATS = 5  # over its stream's median, for a switch inside its band to be a surprise
SKIPPED = 0.9  # a switch that is later by this share of its wait means that one is missing


def held_back(model: NetworkModel, data: Any, stimuli: Any) -> pd.DataFrame:
    """The errors on the last of the data, of a model like this one that has learned the rest."""
    if isinstance(data, list):
        cut = int(len(data) * (1 - HELD_BACK))
    else:
        # The cut is just after an onset, so that the wait for the next one is tested.
        cut = int(np.quantile(data.spans.on, 1 - HELD_BACK, method="lower")) + 1
    earlier, later = (None, None) if stimuli is None else (stimuli[:cut], stimuli[cut:])
    table = model.clone().fit(data[:cut], stimuli=earlier).evaluate(data[cut:], stimuli=later)
    table = table[(table.kind == "on") | table.stream.isin(_lasting(as_trials(data)))]
    if "trial" not in table:
        return table
    errors = ["error", "plain_error"]
    totals = table.assign(**{name: table[name] * table.spans for name in errors})
    table = totals.groupby(["stream", "kind"], sort=False)[["spans", *errors]].sum().reset_index()
    table[errors] = table[errors].div(table.spans, axis=0)
    return table.assign(ratio=ratio(table.error, table.plain_error))


def _lasting(trials: list[Events]) -> list[str]:
    """The streams whose events have a duration. The ends of instants are not worth a row."""
    spans, names = Spans.stacked([trial.spans for trial in trials]), trials[0].names
    share = pd.Series(spans.off - spans.on > 1).groupby(spans.stream % len(names)).mean()
    return [names[stream] for stream in share.index[share > MERGED]]


def matched(truth: Events, prediction: Prediction) -> tuple[Events, Prediction]:
    """Restore what a table of spans cannot hold: its silent streams, and that times are steps."""
    if isinstance(prediction, Events):
        if prediction.clock.timed and not truth.clock.timed:
            truth = replace(truth, clock=Clock.starting(0, 1))
        if set(prediction.names) < set(truth.names):
            silent = sorted(set(truth.names) - set(prediction.names))
            warnings.warn(f"the prediction has no events in {listed(silent)}", stacklevel=2)
            prediction = prediction.select(truth.names, silent=True)
        return truth, prediction
    names = tuple(prediction.stream.unique())
    if unknown := set(prediction.stream[prediction.actual.notna()]) - set(truth.names):
        raise BadValue(
            f"unknown streams {listed(sorted(unknown))}: the truth has {listed(truth.names)}"
        )
    if others := [name for name in truth.names if name not in names]:
        warnings.warn(f"left out {listed(others)}, for which nothing is predicted", stacklevel=2)
    return truth.select(names, silent=True), prediction


def scores(truth: Events, prediction: Prediction) -> pd.DataFrame:
    """A row for each stream, and a last one for them all."""
    result = score(truth, prediction)
    table = result.by_stream.reset_index()
    table.loc[len(table)] = [ALL, *(getattr(result, name) for name in result.by_stream.columns)]
    if isinstance(prediction, pd.DataFrame):
        errors = _onset_errors(truth, prediction)
        means = errors.groupby(level=0).mean().reindex(range(len(truth.names)))
        for place, name in enumerate(errors.columns, 1):
            steps = np.append(means[name], errors[name].mean())
            table.insert(place, name, truth.clock.lengths(steps))
    return table


def _onset_errors(truth: Events, table: pd.DataFrame) -> pd.DataFrame:
    """In steps, for each onset whose wait is known, and indexed by the number of its stream."""
    rows = table[table.actual.notna()].sort_values("actual", kind="stable")
    steps = truth.clock.steps(as_times(rows.actual, "the actual times"))
    inside = (steps >= 0) & (steps <= truth.n_steps)
    if len(rows) and not inside.any():
        raise BadValue(
            f"the prediction is for {rows.actual.min()} to {rows.actual.max()}, but the truth "
            f"runs from {truth.start} to {truth.end}"
        )
    stream = pd.Index(truth.names).get_indexer(pd.Index(rows.stream))
    at = pd.Series((rows.actual - truth.start) / truth.step if len(rows) else [], dtype=float)
    waited = at.groupby(stream).diff()
    if truth.known_start:
        waited = waited.fillna(at.where(at > 0))
    judged = inside & (rows.kind == "on").to_numpy() & waited.notna().to_numpy()
    rows, waited = rows[judged], waited[judged]
    late = ((rows.predicted - rows.actual) / truth.step) if len(rows) else 0
    error, plain = timing_errors(stream[judged], waited, waited + late)
    return pd.DataFrame({"error": error, "plain_error": plain}, stream[judged])


def surprises(model: NetworkModel, events: Any, coverage: float, **given: Any) -> pd.DataFrame:
    """The switches that were early, late or missing, worst first."""
    tail, lane = (1 - coverage) / 2, ["trial", "stream"] if isinstance(events, list) else ["stream"]
    told = model.predict(events, **given).dropna(subset="actual")
    told = told.rename(columns={"actual": "time", "predicted": "expected"})
    told["since"] = told.groupby(lane).time.shift()

    came = model.surprise(events, **given).merge(told, "left", [*lane, "kind", "time"])
    usual = came.groupby(["stream", "kind"]).surprise.transform("median")
    came = came[~came["quantile"].between(tail, 1 - tail) | (came.surprise > usual + UNUSUAL_NATS)]
    late = came["quantile"] > 0.5
    skipped = came.time - came.expected >= SKIPPED * (came.expected - came.since)
    what = np.select([late & skipped & (came.kind == "on"), late], ["missing", "late"], "early")

    awaited = model.surprise(events, unfinished=True, **given)
    awaited = awaited[awaited["quantile"] > 1 - tail].assign(what="missing")
    if len(awaited) and isinstance(events, Events):
        # What was expected is the forecast that stood at the stream's last switch.
        since = told.groupby("stream").time.last().reindex(awaited.stream).fillna(events.start)
        moments = since.rename("at").reset_index()
        stood = model.forecast(events, moments["at"].unique(), **given).merge(moments)
        stood = stood.rename(columns={"predicted": "expected"})
        awaited = awaited.merge(stood[["stream", "kind", "expected"]], "left")
    rows = pd.concat([came.assign(what=what), awaited])
    columns = [*lane, "kind", "what", "time", "expected", "surprise", "quantile"]
    return rows.sort_values("surprise", ascending=False, kind="stable")[columns]
