"""The peer for questions from now: LightGBM, with a model for each stream and question."""

from dataclasses import replace

import lightgbm
import numpy as np
from numpy.typing import NDArray

from ltddm import Events
from tasks import Answers, FromNow, spans, wall_clock

# Chosen on the development tasks: slower settings that were tried gave no less error.
SETTINGS = {
    "learning_rate": 0.15,
    "num_leaves": 15,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.3,
    "max_bin": 31,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
MEDIAN = SETTINGS | {"objective": "l1"}
CHANCE = SETTINGS | {"objective": "binary", "lambda_l2": 3}
HELD_BACK = 0.2  # the last share of the training moments, which decides when to stop
ROUNDS, PATIENCE = 1000, 5


def features(events: Events, moments: NDArray[np.int64]) -> NDArray[np.float32]:
    """Each stream's state, times since its onset and its end, and last two intervals; the clock."""
    stream, on, off = spans(events)
    unseen = np.full(3, np.nan)
    columns = []
    for k in range(len(events.names)):
        ons, offs = on[stream == k], off[stream == k]
        begun, ended = (np.searchsorted(edges, moments, "right") for edges in (ons, offs))
        last, second, third = (np.append(unseen, ons)[begun + back] for back in (2, 1, 0))
        since_end = moments - np.append(np.nan, offs)[ended]
        columns += [begun > ended, moments - last, since_end, last - second, second - third]
    columns += wall_clock(events, moments).values()
    return np.column_stack(columns).astype(np.float32)


def boost(
    settings: dict, binned: lightgbm.Dataset, rows: NDArray[np.int64], labels: NDArray
) -> lightgbm.Booster:
    """Find the number of rounds on the last moments, and then learn from all of them."""

    def part(chosen: NDArray[np.int64]) -> lightgbm.Dataset:
        return binned.subset(chosen.tolist()).construct().set_label(labels[chosen])

    early, late = np.split(rows, [int((1 - HELD_BACK) * len(rows))])
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    model = lightgbm.train(
        settings, part(early), ROUNDS, [part(late)], callbacks=[stop], keep_training_booster=True
    )
    return lightgbm.train(settings, part(rows), model.best_iteration, keep_training_booster=True)


class Trees:
    def __init__(self, task: FromNow) -> None:
        """Learn from moments of the training stretch, spaced as the questions are."""
        past = replace(task, events=task.past, split=0)
        binned = lightgbm.Dataset(features(past.events, past.moments), params=SETTINGS).construct()
        self.medians, self.chances = [], []
        for waits in past.truth(past.moments).T:
            rows = np.flatnonzero(~np.isnan(waits))
            self.medians.append(boost(MEDIAN, binned, rows, np.fmin(waits, task.horizon)))
            self.chances.append(boost(CHANCE, binned, rows, waits <= task.window))

    def answer(self, task: FromNow) -> Answers:
        seen = features(task.events, task.moments)
        median, chance = (
            np.column_stack([model.predict(seen, num_threads=1) for model in models])
            for models in (self.medians, self.chances)
        )
        return Answers(median.clip(1), chance)
