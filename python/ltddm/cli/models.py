"""Saved networks on the command line, and files read as those networks need them."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ltddm import io
from ltddm.cli.options import Reading
from ltddm.cli.output import count, note
from ltddm.data.events import Events
from ltddm.data.times import spoken
from ltddm.data.trials import as_trials
from ltddm.errors import BadValue, listed
from ltddm.loading import load
from ltddm.network.estimators import NetworkModel

Names = tuple[str, ...]

_SPELLING = ("date_order", "zone")  # the options for reading that apply to --known too


@dataclass(frozen=True)
class Data:
    """A file's events as a model's verbs take them: one sequence, or a list if it has trials."""

    events: Any
    stimuli: Any
    labels: Names = ()  # the file's own names for its trials

    @classmethod
    def of(cls, trials: list[Events], stimuli: Names, labels: Names = ()) -> Self:
        """The streams that are named in `stimuli` are set apart."""
        given = [events.select(stimuli) for events in trials] if stimuli else None
        if not (rest := [name for name in trials[0].streams if name not in stimuli]):
            raise BadValue(
                "every stream is a stimulus, so there is none to predict: name fewer with "
                "--stimulus"
            )
        data = cls([events.select(rest) for events in trials] if stimuli else trials, given, labels)
        return data if len(trials) > 1 else data[0]

    def __getitem__(self, part: int | slice) -> Self:
        """Some of the trials, or some steps of the one sequence."""
        return type(self)(self.events[part], self.stimuli and self.stimuli[part])

    def where(self, chosen: Any) -> Self:
        """The trials for which `chosen` is true."""
        events, stimuli = (own and [*compress(own, chosen)] for own in (self.events, self.stimuli))
        return type(self)(events, stimuli)

    @property
    def first(self) -> Self:
        """The one sequence or the first trial, which is what a plot shows."""
        return self[0] if isinstance(self.events, list) else self

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A verb's table, with the file's own names for its trials."""
        table = table.drop(columns="id", errors="ignore")
        return table.assign(trial=np.take(self.labels, table.trial)) if self.labels else table


def load_network(
    path: Path, known: Path | None = None, reading: Reading | None = None
) -> NetworkModel:
    """A saved network, which has been told what is `known` ahead."""
    if not isinstance(model := load(path), NetworkModel):
        raise BadValue(
            f"{path} holds a forecaster, not a model that fit saved: give it to `ltddm "
            "forecast` as its FILE, or to `ltddm watch` as --state"
        )
    model.fitted_ = model.fitted_.knowing(read_known(known, reading or {}))
    return model


def read_known(path: Path | None, reading: Reading) -> pd.DataFrame | None:
    """Its dates are spelt as those of the events are."""
    spelling = {key: reading[key] for key in _SPELLING if key in reading}
    return None if path is None else io.read_known(path, **spelling)


def read_training(files: tuple[Path, ...], stimuli: Names, reading: Reading) -> Data:
    """Each file is a trial, or holds some. A stream that a trial lacks is silent in it."""
    trials = [one for file in files for one in Events.trials_of(io.read_log(file, **reading))]
    names = list(dict.fromkeys(name for events in trials for name in events.streams))
    lacking = sum(len(events.streams) < len(names) for events in trials)
    if lacking and all(events.named for events in trials):
        note(f"{lacking} of {len(trials)} trials lack a stream, which is taken as silent there.")
        trials = [events.select(names, silent=True) for events in trials]
    data = Data.of(trials, stimuli)
    heard = np.unique(np.concatenate([events.spans.stream for events in as_trials(data.events)]))
    if not len(heard):
        raise BadValue(
            "no stream is ever ON, so there is nothing to learn: say what counts as ON, with "
            "--on or --threshold"
        )
    if silent := np.delete(data.first.events.names, heard).tolist():
        note(f"There are no events in {listed(silent)}.")
    return data


def read_like(model: NetworkModel, path: Path, reading: Reading) -> Any:
    """A file's log, read as the model's training data was, but for the options that are given."""
    schema = model.fitted_.inputs.schema
    return io.read_log(path, schema=io.Schema.from_json(schema) if schema else None, **reading)


def read_for(model: NetworkModel, path: Path, reading: Reading, allow_silent: bool) -> Data:
    """The model's streams and stimuli, from a file."""
    inputs, log = model.fitted_.inputs, read_like(model, path, reading)
    trials, names = Events.trials_of(log), (*inputs.streams, *inputs.stimuli)
    has_times = log.schema and log.schema.time  # without them, --step spaces the rows
    if "step" in reading and has_times and trials[0].step != inputs.clock.step:
        step = inputs.clock.spoken(1)
        raise BadValue(f"the model keeps its own step of {step}: leave out --step, or fit with it")
    if inputs.named and log.named and set(log.names) < set(names):
        if not allow_silent:
            lacking = listed(sorted(set(names) - set(log.names)))
            raise BadValue(f"{path} lacks {lacking}: if that means no events, use --allow-silent")
        trials = [events.select(names, silent=True) for events in trials]
    return Data.of(trials, inputs.stimuli, log.trials)


def read_prime(model: NetworkModel, path: Path | None, reading: Reading, allow_silent: bool) -> Any:
    """The whole of an earlier file, since --start and --end are meant for the later one."""
    if path is None:
        return None
    if model.fitted_.inputs.stimuli:
        raise BadValue("--prime does not go with stimuli: put both stretches in one file")
    return read_for(model, path, reading | {"start": None, "end": None}, allow_silent).events


def opened(
    model_file: Path,
    file: Path,
    prime: Path | None,
    known: Path | None,
    allow_silent: bool,
    reading: Reading,
) -> tuple[NetworkModel, Data, Any]:
    """A saved network, the data to run it over, and its prime."""
    model = load_network(model_file, known, reading)
    data = read_for(model, file, reading, allow_silent)
    return model, data, read_prime(model, prime, reading, allow_silent)


def played(
    model_file: Path,
    steps: int | None,
    length: float | str | None,
    stimuli: Path | None,
    prime: Path | None,
    known: Path | None,
    allow_silent: bool,
    reading: Reading,
    noise: float | None,
    simulate: bool,
    seed: int | None,
) -> Any:
    """What a saved network generates, or simulates."""
    model = load_network(model_file, known, reading)
    inputs, core = model.fitted_.inputs, model.fitted_.core
    if not (prime or stimuli) and (unused := reading.keys() - (_SPELLING if known else ())):
        raise BadValue(f"`{min(unused)}` needs a file to read: --prime or --stimuli")
    if allow_silent and not prime:
        raise BadValue("--allow-silent is for the file of --prime: give that, or leave it out")
    if simulate and noise is not None:
        raise BadValue("--simulate has the spread that was fitted: leave out --noise")
    if seed is not None and noise is None and not simulate:
        raise BadValue("--seed only repeats what is random: add --noise or --simulate")
    if inputs.stimuli and not stimuli:
        names = listed(inputs.stimuli)
        raise BadValue(f"the model was fitted with stimuli ({names}): give their file as --stimuli")
    if stimuli and not inputs.stimuli:
        raise BadValue("the model was fitted without stimuli: leave out --stimuli")
    if steps is not None and length is not None:
        raise BadValue("give --steps or --length, not both")
    if length is not None:
        steps = round(inputs.clock.count(length, "--length"))
    elif steps is None:
        if core.end is None:
            raise BadValue("this model learned from trials: give --steps or --length")
        steps = core.end - core.first
    given, earlier = None, read_prime(model, prime, reading, allow_silent)
    if stimuli:
        given = Events.from_log(read_like(model, stimuli, reading)).select(inputs.stimuli)
    if simulate:
        return model.simulate(steps, seed=seed, stimuli=given, prime=earlier)[0]
    return model.generate(steps, noise or 0.0, seed, stimuli=given, prime=earlier)


def of_first_trial(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.trial == 0] if "trial" in table else table


def summary(events: Any) -> str:
    """The size of a sequence, or of a list of trials, in words."""
    first, *_ = trials = as_trials(events)
    step = f" of {spoken(first.step)}" if first.clock.timed else ""
    return (
        f"{count(sum(trial.n_events for trial in trials), 'event')} "
        f"in {count(len(first.names), 'stream')}, over {count(sum(map(len, trials)), 'step')}{step}"
    )
