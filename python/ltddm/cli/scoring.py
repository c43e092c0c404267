"""The tables that `fit`, `score` and `surprises` print."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm.cli.models import Data
from ltddm.cli.options import Reading
from ltddm.data.clock import Clock
from ltddm.data.events import Events, as_events
from ltddm.data.reading import read
from ltddm.data.trials import as_trials
from ltddm.errors import BadValue, listed, warn
from ltddm.io import read_predicted
from ltddm.metrics import ratio, score, timing_errors
from ltddm.network.estimators import NetworkModel
from ltddm.network.verdicts import ON_TIME

Prediction = Events | pd.DataFrame

ERRORS = ["error", "plain_error"]
CHANCES = ["brier", "plain_brier", "in_band"]
HELD_BACK = 0.2  # the share of the events, or of the trials, on which `fit` tests
MOST_TESTED = 4000  # trials: more would take longer than the fit, and hardly move a mean


def held_back(
    model: NetworkModel, data: Data, within: float | str | None, known: pd.DataFrame | None
) -> tuple[pd.DataFrame, int]:
    """The errors on a part of the data, of a model like this one that has learned the rest.

    With them come the steps that its chances covered, or 0 if there were too few for that.
    """
    earlier, later = _split(data)
    tested = model.clone().fit(earlier.events, stimuli=earlier.stimuli, known=known)
    clock = model.fitted_.inputs.clock
    steps = _usual_wait(later.events) if within is None else int(clock.count(within, "--within"))
    length = steps * clock.step if steps or within is not None else None
    table = tested.evaluate(later.events, length, stimuli=later.stimuli)
    core = model.fitted_.core
    lasting = [name for k, name in enumerate(model.names_) if not core.is_instant(k)]
    table = table[(table.kind == "on") | table.stream.isin(lasting)]
    if steps:  # a stream that never came has nothing to be judged by
        came = table.groupby(["stream", "kind"])[["spans", "plain_brier"]].transform("sum")
        table = table[came.any(axis=1)]
    if "trial" not in table:
        return table, steps
    # By shares of the spans, since the sum of many trials' errors would overflow a timedelta.
    spans = table.groupby(["stream", "kind"]).spans.transform("sum")
    table[ERRORS] = table[ERRORS].mul(table.spans / spans.where(spans > 0), axis=0)
    how = dict.fromkeys(["spans", *ERRORS], "sum") | dict.fromkeys(CHANCES if steps else [], "mean")
    table = table.groupby(["stream", "kind"], sort=False).agg(how).reset_index()
    table[ERRORS] = table[ERRORS].where(table.spans > 0)
    table.insert(5, "ratio", ratio(table.error, table.plain_error))
    return table, steps


def _split(data: Data) -> tuple[Data, Data]:
    """The data to learn, and the data to test on."""
    if not isinstance(data.events, list):
        # The cut is just after an onset, so that the wait for the next one is tested.
        cut = int(np.quantile(data.events.spans.on, 1 - HELD_BACK, method="lower")) + 1
        return data[:cut], data[cut:]
    count = len(data.events)
    from_last = np.arange(count)[::-1]
    wanted = min(count - int(count * (1 - HELD_BACK)), MOST_TESTED)
    if data.events[0].watched is None:
        tested = from_last < wanted
    else:
        # The newest cases have had time for only their shortest waits, so they are no fair test.
        tested = from_last % max(round(1 / HELD_BACK), count // wanted) == 0
    return data.where(~tested), data.where(tested)


def _usual_wait(events: Any) -> int:
    """The mean steps from one event to the next, to two digits, if a test has room for that.

    Where events come in bursts, the median would be a few seconds, about which nobody asks.
    """
    trials = as_trials(events)
    waits = np.concatenate([np.diff(np.unique(one.spans.on)) for one in trials])
    longest = max(one.watched or one.n_steps for one in trials)
    return min(int(float(f"{waits.mean():.2g}")), longest // 2) if len(waits) else 0


def read_pair(truth_file: Path, told_file: Path, reading: Reading) -> tuple[Events, Prediction]:
    """A truth and a prediction of it, with the same streams."""
    told = read_predicted(told_file, date_order=reading.get("date_order"))
    if isinstance(told, pd.DataFrame):
        if told[told.actual.isna()].stream.duplicated().any():  # each trial has its open spans
            raise BadValue(
                f"{told_file} holds several trials: score them with ltddm.score in Python"
            )
        truth, names = read(truth_file, **reading), told.stream.unique()
        if unknown := sorted(set(told.dropna(subset="actual").stream) - set(truth.names)):
            raise BadValue(
                f"unknown streams {listed(unknown)}: the truth has {listed(truth.names)}"
            )
        if others := sorted(set(truth.names) - set(names)):
            warn(f"left out {listed(others)}, for which nothing is predicted")
        return truth.select(names, silent=True), told

    # A table of spans cannot hold its silent streams, nor say that its times are steps.
    truth, events = read(truth_file, **reading), as_events(told)
    if events.clock.timed and not truth.clock.timed:
        truth = replace(truth, clock=Clock.starting(0, 1))
    if set(events.names) < set(truth.names):
        warn(f"the prediction has no events in {listed(sorted({*truth.names} - {*events.names}))}")
        events = events.select(truth.names, silent=True)
    return truth, events


def scores(truth: Events, prediction: Prediction) -> pd.DataFrame:
    """A row for each stream, and a last one for them all."""
    result = score(truth, prediction)
    table = result.by_stream.reset_index()
    table.loc[len(table)] = ["(all)", *(getattr(result, name) for name in result.by_stream.columns)]
    if isinstance(prediction, pd.DataFrame):
        errors = _onset_errors(truth, prediction.dropna(subset="actual"))
        means = errors.groupby(level=0).mean().reindex(truth.names)
        for place, name in enumerate(ERRORS, 1):
            steps = np.append(means[name], errors[name].mean())
            table.insert(place, name, truth.clock.lengths(steps))
    return table


def _onset_errors(truth: Events, rows: pd.DataFrame) -> pd.DataFrame:
    """In steps, for each onset whose wait is known, and indexed by its stream."""
    if rows.empty:
        return pd.DataFrame(columns=ERRORS, dtype=float)
    rows = rows.sort_values("actual", kind="stable")
    at, late = (rows.actual - truth.start) / truth.step, (rows.predicted - rows.actual) / truth.step
    if not (inside := at.round().between(0, truth.n_steps)).any():
        raise BadValue(
            f"the prediction is for {rows.actual.min()} to {rows.actual.max()}, but the truth "
            f"runs from {truth.start} to {truth.end}"
        )
    waited = at.groupby(rows.stream).diff()
    if truth.known_start:
        waited = waited.fillna(at.where(at > 0))
    judged = inside & (rows.kind == "on") & waited.notna()
    stream, waited = rows.stream[judged], waited[judged]
    errors = timing_errors(pd.factorize(stream)[0], waited, waited + late[judged])
    return pd.DataFrame(np.transpose(errors), stream, ERRORS)


def surprises(model: NetworkModel, events: Any, coverage: float, **given: Any) -> pd.DataFrame:
    """The switches that were early, late or missing, worst first."""
    rows = pd.concat(
        model.surprise(events, unfinished=unfinished, coverage=coverage, **given)
        for unfinished in (False, True)
    )
    lane = ["trial", "stream"] if isinstance(events, list) else ["stream"]
    columns = [*lane, "kind", "what", "time", "expected", "surprise", "quantile"]
    rows = rows[rows["what"] != ON_TIME]
    return rows.sort_values("surprise", ascending=False, kind="stable")[columns]
