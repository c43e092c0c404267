"""Saved networks on the command line, and files read as those networks need them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ltddm import io
from ltddm.cli.output import note
from ltddm.data.events import Events
from ltddm.data.reading import read, read_trials
from ltddm.errors import BadValue, listed
from ltddm.loading import load
from ltddm.network.estimators import NetworkModel

Reading = dict[str, Any]


def load_network(path: Path) -> NetworkModel:
    if not isinstance(model := load(path), NetworkModel):
        raise BadValue(f"{path} holds a forecaster, not a model that fit saved")
    return model


def read_training(
    files: tuple[Path, ...], trial: str | None, stimuli: tuple[str, ...], reading: Reading
) -> tuple[list[Events], list[Events]]:
    """Each trial's streams, and its stimuli if there are any."""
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
    parts = [_split(events, stimuli) for events in trials]
    return [events for events, _ in parts], [given for _, given in parts if given is not None]


@dataclass(frozen=True)
class Files:
    """Reads files as the model's training data was read, but for the options that are given."""

    model: NetworkModel
    reading: Reading
    allow_silent: bool

    def read(self, path: Path, **changes: Any) -> Events:
        saved = self.model.fitted_.inputs.schema
        schema = None if saved is None else io.Schema.from_json(saved)
        return Events.from_log(io.read_log(path, schema=schema, **self.reading | changes))

    def data(self, path: Path, **changes: Any) -> tuple[Events, Events | None]:
        """The model's streams, and its stimuli."""
        events, inputs = self.read(path, **changes), self.model.fitted_.inputs
        names = (*inputs.streams, *inputs.stimuli)
        if inputs.named and events.named and set(events.names) < set(names):
            if not self.allow_silent:
                lacking = listed(sorted(set(names) - set(events.names)))
                raise BadValue(
                    f"{path} lacks {lacking}: if that means no events, use --allow-silent"
                )
            events = events.select(names, silent=True)
        return _split(events, inputs.stimuli)

    def prime(self, path: Path | None) -> Events | None:
        if path is None:
            return None
        if self.model.fitted_.inputs.stimuli:
            raise BadValue("--prime does not go with stimuli: put both stretches in one file")
        return self.data(path, start=None, end=None)[0]


def forecast_file(model_file: Path, file: Path, reading: Reading, **question: Any) -> pd.DataFrame:
    """The table of a saved network's `forecast`, which takes the `question`, on a file's events.

    A live log is often short, so a stream that it lacks has had no events.
    """
    model = load_network(model_file)
    events, stimuli = Files(model, reading, allow_silent=True).data(file)
    return model.forecast(events, stimuli=stimuli, **question)


def _split(events: Events, stimuli: tuple[str, ...]) -> tuple[Events, Events | None]:
    if not stimuli:
        return events, None
    given, rest = events.select(stimuli), [name for name in events.names if name not in stimuli]
    if not rest:
        raise BadValue("every stream is a stimulus, so there is none to predict")
    return events.select(rest), given
