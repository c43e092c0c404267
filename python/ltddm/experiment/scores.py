"""Runs as tidy tables."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ltddm.experiment.paper import PRINTED
from ltddm.experiment.runs import Run
from ltddm.experiment.tasks import HELD_BACK, TRAINING
from ltddm.metrics import score

MEASURES = ["precision", "recall", "f1", "accuracy", "ste"]
NEAR = 0.1  # how close to its final STE a model has come when it counts as converged


def converged(curve: pd.DataFrame) -> float:
    """The first epoch whose STE is within a tenth of the last one's."""
    if curve.empty:
        return math.nan
    last = curve.ste.iloc[-1]
    return float(curve.epoch[(curve.ste - last).abs() <= NEAR * last].iloc[0])


def tabulate(runs: list[Run]) -> dict[str, pd.DataFrame]:
    """The "scores" of each model, the same for each of the "streams", and the learning "curves"."""
    rows, streams = [], []
    for run in runs:
        for (data, protocol), output in run.outputs.items():
            found = score(run.task.part(data), output)
            keys = {"task": run.task.title, "data": data, "protocol": protocol, "model": run.model}
            row: dict[str, Any] = keys | {measure: getattr(found, measure) for measure in MEASURES}
            row["steps"] = run.task.part(data).n_steps
            rows.append(row | (_training(run, protocol) if data == TRAINING else {}))
            streams.append(_keyed(keys, found.by_stream[MEASURES].reset_index()))
    curves = [_keyed({"task": run.task.title, "model": run.model}, run.curve) for run in runs]
    return {
        "scores": pd.DataFrame(rows),
        "streams": pd.concat(streams, ignore_index=True),
        "curves": pd.concat([c for c in curves if len(c)] or curves, ignore_index=True),
    }


def _training(run: Run, protocol: str) -> dict[str, float]:
    found = {
        "hidden": run.hidden,
        "epochs": run.curve.epoch.max(),
        "converged": converged(run.curve) if protocol == "replay" else math.nan,
        "seconds": run.seconds,
        "cpu_seconds": run.cpu_seconds,
    }
    key = run.task.name, run.family
    if protocol == "replay" and run.task.reading and key in PRINTED.index:
        found |= {f"paper_{name}": column[key] for name, column in PRINTED.items()}
    return found


def _keyed(keys: dict[str, str], table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(**keys)[[*keys, *table.columns]]


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    """For a terminal: recall beside prediction, by task, protocol and model."""
    keys = ["task", "protocol", "model"]
    training, held_back = (
        scores[scores.data == data].set_index(keys)[["f1", "ste"]].add_suffix(f" {data}")
        for data in (TRAINING, HELD_BACK)
    )
    table = training.join(held_back).round(2).reset_index()
    order = np.lexsort([pd.factorize(table[key])[0] for key in ("protocol", "task")])
    return table.iloc[order, int(table.task.nunique() == 1) :]
