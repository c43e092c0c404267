"""What the baselines share."""

import time
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ltddm.data.events import Events, as_events
from ltddm.data.spans import Spans
from ltddm.errors import BadValue


class Epoch(NamedTuple):
    epoch: int
    loss: float
    ste: float
    seconds: float
    cpu_seconds: float


def clocks() -> NDArray[np.float64]:
    """Wall time and CPU time, in seconds."""
    return np.array([time.perf_counter(), time.process_time()])


class Baseline(ABC):
    """Says whether each stream is ON at a step, having seen only the steps before it.

    `history_` has a row for each scored epoch: its loss, its STE, and the wall and CPU seconds of
    training so far. It is empty for a model that needs no epochs.
    """

    names_: list[str]
    history_: pd.DataFrame

    def fit(self, events: Events | ArrayLike) -> Self:
        events = as_events(events)
        if not events.n_steps:
            raise BadValue("there are no steps to learn from")
        rows = self._learn(events)
        self.history_ = pd.DataFrame(rows, columns=list(Epoch._fields))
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
    def _learn(self, events: Events) -> list[Epoch]:
        """Train, and give the rows of the history."""

    @abstractmethod
    def _outputs(self, events: Events) -> Spans: ...
