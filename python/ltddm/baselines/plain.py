"""Baselines that know nothing of timing. They work on spans, so a clock of any length will do."""

from dataclasses import dataclass

import numpy as np

from ltddm.baselines.base import Baseline, Epoch
from ltddm.data.events import Events
from ltddm.data.spans import Spans


@dataclass
class Reactive(Baseline):
    """Repeats the step before, so that every switch comes one step late."""

    def _learn(self, events: Events) -> list[Epoch]:
        return []

    def _outputs(self, events: Events) -> Spans:
        # A log that ends with its last event needs one more step, to hold that event's echo.
        return events.spans.window(-1, events.n_steps - 1 + events.ended)


@dataclass
class Majority(Baseline):
    """Holds each stream in the state that it had for most of the training data."""

    def _learn(self, events: Events) -> list[Epoch]:
        self._always = np.flatnonzero(events.spans.steps_on() > events.n_steps / 2)
        return []

    def _outputs(self, events: Events) -> Spans:
        on = np.zeros_like(self._always)
        return Spans(events.n_steps, len(events.names), self._always, on, on + events.n_steps)
