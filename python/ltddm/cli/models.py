"""Saved networks on the command line, and files read as those networks need them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm import io
from ltddm.cli.output import note
from ltddm.data.events import Events
from ltddm.data.reading import read, read_trials
from ltddm.data.trials import as_trials
from ltddm.errors import BadValue, listed
from ltddm.loading import load
from ltddm.network.estimators import NetworkModel

Reading = dict[str, Any]


@dataclass(frozen=True)
class Data:
    """A file's events as a model's verbs take them: one sequence, or a list if it has trials."""

    events: Any
    stimuli: Any
    prime: Events | None = None
    labels: tuple[str, ...] = ()  # of the trials

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A verb's table, with the file's own names for its trials."""
        return table.assign(trial=np.take(self.labels, table.trial)) if self.labels else table

    def drawn(self, table: pd.DataFrame) -> tuple[Events, pd.DataFrame]:
        """The first trial and its rows, for a plot."""
        return (self.events[0], table[table.trial == 0]) if self.labels else (self.events, table)


def load_network(path: Path) -> NetworkModel:
    if not isinstance(model := load(path), NetworkModel):
        raise BadValue(f"{path} holds a forecaster, not a model that fit saved")
    return model


def read_training(
    files: tuple[Path, ...], trial: str | None, stimuli: tuple[str, ...], reading: Reading
) -> Data:
    """Each file is a trial, or holds some in the column `trial`."""
    if trial:
        trials = [events for file in files for events in read_trials(file, trial, **reading)]
    else:
        trials = [read(file, **reading) for file in files]
    if all(events.named for events in trials):
        # A stream that a trial lacks is silent in it, as food is in a probe.
        names = list(dict.fromkeys(name for events in trials for name in events.streams))
        if lacking := sum(len(events.streams) < len(names) for events in trials):
            note(
                f"{lacking} of {len(trials)} trials lack a stream, which is taken as silent there."
            )
            trials = [events.select(names, silent=True) for events in trials]
    data = _split(trials, stimuli, ())
    learned = as_trials(data.events)
    heard = np.unique(np.concatenate([events.spans.stream for events in learned]))
    if not len(heard):
        raise BadValue("no stream is ever ON, so there is nothing to learn")
    if silent := np.delete(learned[0].names, heard).tolist():
        note(f"There are no events in {listed(silent)}.")
    return data


def read_for(
    model: NetworkModel, path: Path, reading: Reading, allow_silent: bool, prime: Path | None = None
) -> Data:
    """Read a file as the model's training data was read, but for the options that are given."""
    inputs, earlier = model.fitted_.inputs, read_prime(model, prime, reading, allow_silent)
    schema = None if inputs.schema is None else io.Schema.from_json(inputs.schema)
    log = io.read_log(path, schema=schema, **reading)
    trials, names = Events.trials_of(log), (*inputs.streams, *inputs.stimuli)
    if inputs.named and log.named and set(log.names) < set(names):
        if not allow_silent:
            lacking = listed(sorted(set(names) - set(log.names)))
            raise BadValue(f"{path} lacks {lacking}: if that means no events, use --allow-silent")
        trials = [events.select(names, silent=True) for events in trials]
    return replace(_split(trials, inputs.stimuli, log.trials), prime=earlier)


def read_prime(model: NetworkModel, path: Path | None, reading: Reading, allow_silent: bool) -> Any:
    if path is None:
        return None
    if model.fitted_.inputs.stimuli:
        raise BadValue("--prime does not go with stimuli: put both stretches in one file")
    return read_for(model, path, reading | {"start": None, "end": None}, allow_silent).events


def forecast_file(
    model_file: Path, file: Path, reading: Reading, plot: Path | None = None, **question: Any
) -> pd.DataFrame:
    """The table of a saved network's `forecast`, which takes the `question`, on a file's events.

    A live log is often short, so a stream that it lacks has had no events.
    """
    model = load_network(model_file)
    data = read_for(model, file, reading, allow_silent=True)
    table = model.forecast(data.events, stimuli=data.stimuli, **question)
    if plot:
        from ltddm.plots.forecasts import plot_forecast

        events, stimuli = as_trials(data.events)[0], data.stimuli and as_trials(data.stimuli)[0]
        within, at = question.get("within"), question.get("at")
        plot_forecast(model, events, within, until=at, stimuli=stimuli, path=plot)
    return data.labelled(table)


def _split(trials: list[Events], stimuli: tuple[str, ...], labels: tuple[str, ...]) -> Data:
    given = None
    if stimuli:
        given = [events.select(stimuli) for events in trials]
        if not (rest := [name for name in trials[0].streams if name not in stimuli]):
            raise BadValue("every stream is a stimulus, so there is none to predict")
        trials = [events.select(rest) for events in trials]
    if len(trials) == 1:
        return Data(trials[0], given and given[0])
    return Data(trials, given, labels=labels or tuple(map(str, range(len(trials)))))
