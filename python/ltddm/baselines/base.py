"""What the baselines that put out a state at every step share."""

from abc import ABC, abstractmethod
from typing import Self

import pandas as pd
from numpy.typing import ArrayLike

from ltddm.data.events import Events, as_events
from ltddm.data.spans import Spans
from ltddm.errors import BadValue

HISTORY = ["epoch", "loss", "ste", "seconds", "cpu_seconds"]


class Baseline(ABC):
    """Says whether each stream is ON at a step, having seen only the steps before it.

    `history_` has a row for each scored epoch: its loss, its STE, and the wall and CPU seconds of
    training so far. `stream_history_` has each stream's STE at those epochs. Both are empty for a
    model that needs no epochs.
    """

    def fit(self, events: Events | ArrayLike) -> Self:
        """Learn from the start, on Events or on an array of 0 and 1."""
        events = as_events(events)
        if not events.n_steps:
            raise BadValue("there are no steps to learn from")
        self.history_, self.stream_history_ = pd.DataFrame(columns=HISTORY), pd.DataFrame()
        self._learn(events)
        self.names_, self._step = events.names, events.step
        return self

    def replay(self, events: Events | ArrayLike) -> Events:
        """The model's output at each step of `events`, starting afresh."""
        if not hasattr(self, "names_"):
            raise BadValue(f"this {type(self).__name__} has not been fitted: call fit first")
        events = as_events(events).matching(tuple(self.names_), True, "the model")
        if events.step != self._step:
            raise BadValue(f"expected a step of {self._step}, got {events.step}")
        if not events.n_steps:
            return events
        return Events(events.streams, self._outputs(events), events.clock, named=events.named)

    @abstractmethod
    def _learn(self, events: Events) -> None: ...

    @abstractmethod
    def _outputs(self, events: Events) -> Spans: ...
