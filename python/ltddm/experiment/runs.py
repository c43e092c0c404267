"""Train every model on a task, and keep what it puts out."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ltddm import baselines
from ltddm.baselines.base import clocks
from ltddm.data.events import Events
from ltddm.datasets import DataUnavailableError
from ltddm.experiment.tasks import HELD_BACK, TRAINING, Task
from ltddm.metrics import ste
from ltddm.network.estimators import LTDDM, TDDM
from ltddm.network.settings import EPOCHS as PAPER_EPOCHS

TIMES = ["seconds", "cpu_seconds"]

PAPER_TDDM, PAPER_LTDDM = "TDDM, paper's rule", "LTDDM, paper's rule"
OUR_TDDM, TIMER = "TDDM, likelihood", "Plain timer"
AUTO_LTDDM, FULL_LTDDM = "LTDDM, likelihood, hidden=auto", "LTDDM, likelihood, hidden=n"
NARROW_LSTM, WIDE_LSTM = "LSTM, a unit a stream", "LSTM, 128 units"
FEED_FORWARD, REACTIVE, MAJORITY = "Feed-forward", "Reactive", "Majority"


@dataclass(frozen=True)
class Effort:
    """How long each Keras model may train, and whether the slowest of them does."""

    epochs: int = 1000
    max_seconds: float = math.inf
    wide: bool = True


@dataclass(frozen=True)
class Model:
    name: str
    family: str  # its name in the paper's tables, if it is in them
    make: Callable[[], Any]


@dataclass(frozen=True)
class Run:
    """One model on one task. `outputs` are by data and protocol: Events, or predict's table."""

    task: Task
    model: str
    family: str
    outputs: dict[tuple[str, str], Any]
    seconds: float
    cpu_seconds: float
    curve: pd.DataFrame  # epoch, ste, seconds, cpu_seconds; empty without epochs
    hidden: float


@dataclass
class Results:
    effort: Effort
    tasks: list[Task] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was skipped, or is missing from the data


def models(task: Task, effort: Effort) -> list[Model]:
    keras: dict[str, Any] = {"epochs": effort.epochs, "max_seconds": effort.max_seconds}
    every = [
        Model(PAPER_TDDM, "TDDM", partial(TDDM, solver="paper")),
        Model(PAPER_LTDDM, "LTDDM", partial(LTDDM, solver="paper")),
        Model(OUR_TDDM, "TDDM", TDDM),
        Model(AUTO_LTDDM, "LTDDM", LTDDM),
        Model(FULL_LTDDM, "LTDDM", partial(LTDDM, hidden=task.hidden)),
        Model(TIMER, "", partial(TDDM, cues="none")),
        Model(NARROW_LSTM, "LSTM", partial(baselines.LSTM, **keras)),
        Model(WIDE_LSTM, "LSTM", partial(baselines.LSTM, 128, **keras)),
        Model(FEED_FORWARD, "", partial(baselines.FeedForward, **keras)),
        Model(REACTIVE, "Reactive", baselines.Reactive),
        Model(MAJORITY, "Majority", baselines.Majority),
    ]
    return [model for model in every if effort.wide or model.name != WIDE_LSTM]


def run_all(
    loaders: dict[str, Callable[[], Task]], effort: Effort, say: Callable[[str], None]
) -> Results:
    """Data that cannot be had is noted, as is a model that is not installed or refuses a task."""
    results = Results(effort)
    for title, load in loaders.items():
        with warnings.catch_warnings(record=True, action="ignore") as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                results.tasks.append(load())
            except (DataUnavailableError, ModuleNotFoundError) as error:
                results.notes.append(f"{title} was skipped: {error}")
        results.notes += [f"{title}: {warning.message}" for warning in caught or ()]
    skipped: dict[str, dict[str, None]] = {}
    for task in results.tasks:
        for model in models(task, effort):
            say(f"{task.title}: {model.name}")
            try:
                results.runs.append(run(task, model))
            except (ModuleNotFoundError, ValueError) as error:
                skipped.setdefault(str(error), {})[model.name] = None
    for done in results.runs:
        if math.isnan(done.hidden) and (epochs := done.curve.epoch.max()) < effort.epochs:
            results.notes.append(
                f"{done.model} used up its {effort.max_seconds:g} seconds after {epochs} of "
                f"{effort.epochs:,} epochs, so this is not its best: raise --seconds"
            )
    for reason, names in skipped.items():
        results.notes.append(f"Skipped {'; '.join(names)}: {reason}")
    return results


def run(task: Task, model: Model) -> Run:
    began = clocks()
    fitted = model.make().fit(task.training)
    spent = clocks() - began
    earlier = fitted if task.n_before == task.n_training else model.make().fit(task.before)
    outputs = {
        (TRAINING, "replay"): fitted.replay(task.training),
        (HELD_BACK, "replay"): earlier.replay(task.events)[task.n_before :],
    }
    if isinstance(fitted, baselines.Baseline):
        curve, hidden = fitted.history_.drop(columns="loss"), math.nan
        spent = curve[TIMES].max().to_numpy(float)
        if isinstance(fitted, baselines.Reactive):  # the yardstick under both protocols
            outputs |= {(data, "predict"): _late(task.part(data)) for data in (TRAINING, HELD_BACK)}
    else:
        outputs[TRAINING, "predict"] = fitted.predict(task.training)
        outputs[HELD_BACK, "predict"] = earlier.predict(task.held_back, prime=task.before)
        epochs = _epochs(model.make(), task.training) if fitted.solver == "paper" else ()
        curve, hidden = pd.DataFrame(epochs, columns=["epoch", "ste"]), fitted.n_hidden_
        curve[TIMES] = np.outer(curve.epoch / PAPER_EPOCHS, spent)
    return Run(task, model.name, model.family, outputs, spent[0], spent[1], curve, hidden)


def _epochs(network: Any, events: Events) -> Iterator[tuple[int, float]]:
    """The same training as `fit`, with a replay after each epoch."""
    for epoch in range(1, PAPER_EPOCHS + 1):
        yield epoch, ste(events, network.partial_fit([events]).replay(events))


def _late(events: Events) -> pd.DataFrame:
    """A table like predict's, with every onset one step late."""
    table: pd.DataFrame = events.to_frame().loc[lambda spans: spans.start > events.start]
    late = table.start + events.step
    return table[["stream"]].assign(kind="on", actual=table.start, predicted=late)
