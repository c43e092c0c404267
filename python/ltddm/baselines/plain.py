"""Baselines that know nothing of timing. They work on runs, so a clock of any length will do."""

from dataclasses import dataclass

import numpy as np

from ltddm.baselines.base import Baseline, Epoch
from ltddm.data.events import Events
from ltddm.data.spans import Runs


@dataclass
class Reactive(Baseline):
    """Repeats the step before, so that every switch comes one step late."""

    def _learn(self, events: Events) -> list[Epoch]:
        return []

    def _outputs(self, events: Events) -> Runs:
        return events._runs.window(-1, events.n_steps - 1)


@dataclass
class Majority(Baseline):
    """Holds each stream in the state that it had for most of the training data."""

    def _learn(self, events: Events) -> list[Epoch]:
        runs = events._runs
        steps_on = np.bincount(runs.stream, runs.off - runs.on, runs.n_streams)
        self._always = np.flatnonzero(steps_on > runs.n_steps / 2)
        return []

    def _outputs(self, events: Events) -> Runs:
        on = np.zeros_like(self._always)
        return Runs(events.n_steps, len(events.names), self._always, on, on + events.n_steps)
