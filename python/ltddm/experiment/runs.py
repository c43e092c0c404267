"""Train every model on a task, and score it. There is one way to do that, `run`."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm.baselines import Baseline, Reactive
from ltddm.baselines.neural import clocks
from ltddm.datasets import DataUnavailableError
from ltddm.errors import InputError
from ltddm.experiment.models import Effort, Entrant, Live, entrants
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
    """One model on one task."""

    task: Task
    model: str
    outputs: dict[tuple[str, str], Any]  # by data and protocol: Events, or predict's table
    curve: pd.DataFrame  # epoch, ste, seconds and cpu_seconds, if the model has epochs
    stream_curves: pd.DataFrame  # the STE, by epoch and stream
    quantiles: Any = ()  # of the held-back onsets, each within its forecast
    scores: list[dict[str, Any]] = field(default_factory=list)
    streams: list[dict[Any, Any]] = field(default_factory=list)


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
            except (ModuleNotFoundError, InputError) as error:
                skipped.setdefault(str(error), {})[entrant.name] = None
                continue
            if "loss" in done.curve and (epochs := done.curve.epoch.max()) < effort.epochs:
                notes.append(
                    f"{done.model} used up its {effort.max_seconds:g} seconds after {epochs} of "
                    f"{effort.epochs:,} epochs, so this is not its best: raise --seconds"
                )
    return runs, notes + [f"Skipped {'; '.join(names)}: {why}" for why, names in skipped.items()]


def run(task: Task, entrant: Entrant) -> Run:
    """Train the model, and score it on the held-back data and on what it has learned."""
    before, held_back = task.events[: task.n_before], task.part(HELD_BACK)
    fitted, earlier, began = deepcopy(entrant.model), deepcopy(entrant.model), clocks()
    fitted.fit(task.part(TRAINING))
    seconds = clocks() - began
    earlier = fitted if task.n_before == task.n_training else earlier.fit(before)
    done = Run(task, entrant.name, _outputs(task, fitted, earlier), *_curves(task, fitted, seconds))

    odds, cost, recall = {}, {}, {}
    if isinstance(fitted, NetworkModel):
        done.quantiles = earlier.surprise(held_back, prime=before).query("kind == 'on'")["quantile"]
        odds["log_likelihood"] = earlier.score(held_back, prime=before)
        odds["in_band"] = done.quantiles.between(*BAND).mean()
        cost = dict(zip(TIMES, seconds, strict=True), hidden=fitted.n_hidden_)
    elif isinstance(fitted, Live):
        rows = done.outputs[HELD_BACK, "predict"].query("kind == 'on'")
        rows = rows.dropna(subset=["actual", "earliest"])
        odds["in_band"] = rows.actual.between(rows.earliest, rows.latest).mean()
    if len(done.curve):  # a Keras model's own times leave out compiling and scoring
        cost |= dict(done.curve[TIMES].max(), epochs=done.curve.epoch.max())
        recall["converged"] = converged(done.curve)
    if (key := (task.printed, entrant.name.partition(",")[0])) in PRINTED.index:
        recall |= {f"paper_{name}": column[key] for name, column in PRINTED.items()}

    for (data, protocol), output in done.outputs.items():
        found = score(truth := task.part(data), output)
        keys = {"task": task.title, "data": data, "protocol": protocol, "model": entrant.name}
        row = {measure: getattr(found, measure) for measure in MEASURES} | {"steps": len(truth)}
        if data == TRAINING:
            row |= cost | (recall if protocol == "replay" else {})
        elif protocol == "predict":
            row |= odds
        done.scores.append(keys | row)
        done.streams += [keys | own for own in found.by_stream.reset_index().to_dict("records")]
    return done


def _outputs(task: Task, fitted: Any, earlier: Any) -> dict[tuple[str, str], Any]:
    """The `earlier` model runs through all that it has learned, and only what follows is kept."""
    outputs = {}
    if hasattr(fitted, "predict"):
        # Every onset gets a row, so that a model which has nothing to say about one has missed it.
        every = Reactive().predict(task.events).drop(columns="predicted")
        rows = pd.concat([earlier.predict(task.events), every], ignore_index=True)
        outputs[HELD_BACK, "predict"] = rows[~(rows.actual < task.part(HELD_BACK).start)]
        outputs[TRAINING, "predict"] = fitted.predict(task.part(TRAINING))
    if hasattr(fitted, "replay"):
        outputs[HELD_BACK, "replay"] = earlier.replay(task.events)[task.n_before :]
        outputs[TRAINING, "replay"] = fitted.replay(task.part(TRAINING))
    return outputs


def _curves(task: Task, fitted: Any, seconds: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The STE under replay, had training stopped at each scored epoch: in all, and by stream."""
    if isinstance(fitted, Baseline):
        return fitted.history_, fitted.stream_history_
    if not isinstance(fitted, NetworkModel) or fitted.solver != "paper":
        return pd.DataFrame(), pd.DataFrame()
    events, epochs = task.part(TRAINING), pd.Index([*SCORED, EPOCHS], name="epoch")
    models = [fitted.clone().set_params(epochs=n).fit(events) for n in SCORED] + [fitted]
    errors = pd.DataFrame([score(events, m.replay(events)).by_stream.ste for m in models], epochs)
    curve = errors.sum(axis=1).rename("ste").reset_index()
    curve[TIMES] = np.outer(epochs / EPOCHS, seconds)
    return curve, errors


def converged(curve: pd.DataFrame) -> float:
    """The first epoch whose STE is within a tenth of the last one's."""
    last = curve.ste.iloc[-1]
    return float(curve.epoch[(curve.ste - last).abs() <= NEAR * last].iloc[0])
