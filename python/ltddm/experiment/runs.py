"""Train every model on a task, and score it. There is one way to do that, `run`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm.baselines import Baseline, Reactive
from ltddm.baselines.neural import clocks
from ltddm.data.events import Events
from ltddm.datasets import DataUnavailableError
from ltddm.experiment.models import Effort, Entrant, entrants
from ltddm.experiment.tasks import HELD_BACK, TRAINING, Task
from ltddm.metrics import score
from ltddm.network.estimators import NetworkModel
from ltddm.network.settings import EPOCHS

MEASURES = ["precision", "recall", "f1", "accuracy", "ste"]
TIMES = ["seconds", "cpu_seconds"]
SCORED = (1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 30, 45, 70, 120)  # of the paper's rule, with its last
NEAR = 0.1  # how close to its final STE a model has come when it counts as converged
BAND = 0.05, 0.95  # the quantiles between which a forecast should hold 90% of the onsets
# Tables 1 to 3 of Cimolino and Rivest (arXiv:2106.02742).
PRINTED = pd.read_csv(Path(__file__).with_name("printed.csv"), index_col=["task", "family"])


@dataclass
class Run:
    """One model on one task. `outputs` are by data and protocol: Events, or predict's table."""

    task: Task
    model: str
    outputs: dict[tuple[str, str], Any] = field(default_factory=dict)
    scores: list[dict[str, Any]] = field(default_factory=list)
    streams: list[dict[Any, Any]] = field(default_factory=list)
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)  # epoch, ste, seconds, cpu_seconds
    stream_curves: pd.DataFrame = field(default_factory=pd.DataFrame)  # STE, by epoch and stream
    quantiles: Any = ()  # of the held-back onsets, each within its forecast


def run_all(
    loaders: dict[str, Callable[[], Task]], effort: Effort, say: Callable[[str], None]
) -> tuple[list[Run], list[str]]:
    """The runs, and notes on data that could not be had and on models that could not run."""
    runs, notes = [], []
    skipped: dict[str, dict[str, None]] = {}
    for title, load in loaders.items():
        with warnings.catch_warnings(record=True, action="ignore") as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                task = load()
            except (DataUnavailableError, ModuleNotFoundError) as error:
                notes.append(f"{title} was skipped: {error}")
                continue
        notes += [f"{title}: {warning.message}" for warning in caught or ()]
        for entrant in entrants(task.hidden, effort):
            say(f"{title}: {entrant.name}")
            try:
                runs.append(done := run(task, entrant))
            except (ModuleNotFoundError, ValueError) as error:
                skipped.setdefault(str(error), {})[entrant.name] = None
                continue
            if "loss" in done.curve and (epochs := done.curve.epoch.max()) < effort.epochs:
                notes.append(
                    f"{done.model} used up its {effort.max_seconds:g} seconds after {epochs} of "
                    f"{effort.epochs:,} epochs, so this is not its best: raise --seconds"
                )
    return runs, notes + [f"Skipped {'; '.join(names)}: {why}" for why, names in skipped.items()]


def run(task: Task, entrant: Entrant) -> Run:
    done, training, before = (
        Run(task, entrant.name),
        task.part(TRAINING),
        task.events[: task.n_before],
    )
    began = clocks()
    fitted = entrant.make().fit(training)
    cost = dict(zip(TIMES, clocks() - began, strict=True))
    earlier = fitted if task.n_before == task.n_training else entrant.make().fit(before)

    # A model runs through all that it has learned, and only what follows is scored.
    held_back, odds = task.part(HELD_BACK), {}
    if hasattr(fitted, "predict"):
        # Every onset gets a row, so that a model which has nothing to say about one has missed it.
        every = Reactive().predict(task.events).drop(columns="predicted")
        rows = pd.concat([earlier.predict(task.events), every], ignore_index=True)
        rows = rows[~(rows.actual < held_back.start)]
        done.outputs[HELD_BACK, "predict"] = rows
        done.outputs[TRAINING, "predict"] = fitted.predict(training)
        if "earliest" in rows:
            rows = rows[rows.kind == "on"].dropna(subset=["actual", "earliest"])
            odds["in_band"] = rows.actual.between(rows.earliest, rows.latest).mean()
    if hasattr(fitted, "replay"):
        done.outputs[HELD_BACK, "replay"] = earlier.replay(task.events)[task.n_before :]
        done.outputs[TRAINING, "replay"] = fitted.replay(training)

    if isinstance(fitted, NetworkModel):
        done.quantiles = earlier.surprise(held_back, prime=before).query("kind == 'on'")["quantile"]
        odds["log_likelihood"] = earlier.score(held_back, prime=before)
        odds["in_band"] = done.quantiles.between(*BAND).mean()
        if fitted.solver == "paper":
            done.stream_curves = errors = _by_epoch(fitted, training)
            done.curve = errors.sum(axis=1).rename("ste").reset_index()
            done.curve[TIMES] = np.outer(errors.index / EPOCHS, list(cost.values()))
        cost["hidden"] = fitted.n_hidden_
    elif isinstance(fitted, Baseline) and len(fitted.history_):
        done.curve, done.stream_curves = fitted.history_, fitted.stream_history_
        cost = dict(done.curve[TIMES].max())  # which leaves out compiling and scoring
    else:
        cost = {}

    recall = {}
    if len(done.curve):
        cost["epochs"], recall["converged"] = done.curve.epoch.max(), converged(done.curve)
    if (key := (task.printed, entrant.printed)) in PRINTED.index:
        recall |= {f"paper_{name}": column[key] for name, column in PRINTED.items()}
    extras = {
        (HELD_BACK, "predict"): odds,
        (TRAINING, "predict"): cost,
        (TRAINING, "replay"): cost | recall,
    }
    for (data, protocol), output in done.outputs.items():
        found = score(truth := task.part(data), output)
        keys = {"task": task.title, "data": data, "protocol": protocol, "model": entrant.name}
        row = {measure: getattr(found, measure) for measure in MEASURES} | {"steps": len(truth)}
        done.scores.append(keys | row | extras.get((data, protocol), {}))
        done.streams += [keys | own for own in found.by_stream.reset_index().to_dict("records")]
    return done


def _by_epoch(fitted: NetworkModel, events: Events) -> pd.DataFrame:
    """Each stream's STE under replay, had training stopped at each of the scored epochs."""
    models = [fitted.clone().set_params(epochs=n).fit(events) for n in SCORED] + [fitted]
    errors = [score(events, model.replay(events)).by_stream["ste"] for model in models]
    return pd.DataFrame(errors, pd.Index([*SCORED, EPOCHS], name="epoch"))


def converged(curve: pd.DataFrame) -> float:
    """The first epoch whose STE is within a tenth of the last one's."""
    last = curve.ste.iloc[-1]
    return float(curve.epoch[(curve.ste - last).abs() <= NEAR * last].iloc[0])
