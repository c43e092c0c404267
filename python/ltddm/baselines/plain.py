"""Plain rules. They work on spans, so a clock of any length will do."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltddm.baselines.base import Baseline
from ltddm.data.events import Events, as_events
from ltddm.data.spans import Spans
from ltddm.metrics import ste

WINDOWS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


@dataclass
class Reactive(Baseline):
    """Repeats the step before, so that every switch comes one step late.

    >>> Reactive().fit(ticks).predict(ticks)["predicted"].tolist()
    [11.0, 21.0, 31.0]
    """

    def predict(self, events: Events | ArrayLike) -> pd.DataFrame:
        """A table like a network's, with a row for each onset after the first step."""
        on = (events := as_events(events)).spans.on
        return _onsets(events, on, np.where(on > 0, on + 1, np.nan))

    def _learn(self, events: Events) -> None:
        pass

    def _outputs(self, events: Events) -> Spans:
        # A log that ends with its last event needs one more step, to hold that event's echo.
        return events.spans.window(-1, events.n_steps - 1 + events.ended)


@dataclass
class Majority(Baseline):
    """Holds each stream in the state that it had for most of the training data.

    >>> Majority().fit([1, 1, 0]).replay([0, 0]).to_array().T
    array([[1, 1]], dtype=uint8)
    """

    def _learn(self, events: Events) -> None:
        self._always = np.flatnonzero(events.spans.steps_on() > events.n_steps / 2)

    def _outputs(self, events: Events) -> Spans:
        on = np.zeros_like(self._always)
        return Spans(events.n_steps, len(events.names), self._always, on, on + events.n_steps)


@dataclass
class MovingAverage:
    """Expects each stream to stay OFF for the mean of its last `window` OFF spans.

    >>> MovingAverage().fit(ticks).predict(ticks)["predicted"].tolist()
    [20.0, 30.0, 40.0]
    """

    window: int = 8

    def fit(self, events: Events | ArrayLike) -> Self:
        """Set the `window` to the power of two that has the least STE on `events`."""
        self.window = min(WINDOWS, key=lambda n: ste(events, MovingAverage(n).predict(events)))
        return self

    def predict(self, events: Events | ArrayLike) -> pd.DataFrame:
        """A table like a network's, with a row for each onset that has a wait to go by."""
        spans = (events := as_events(events)).spans
        on, off = (pd.Series(steps).groupby(spans.stream) for steps in (spans.on, spans.off))
        waits = (spans.on - off.shift()).groupby(spans.stream).rolling(self.window, 1).mean()
        return _onsets(events, on.shift(-1).to_numpy(), spans.off + waits.round().to_numpy())


def _onsets(events: Events, actual: Any, predicted: Any) -> pd.DataFrame:
    """From two steps for each of the spans. Where nothing is predicted there is no row."""
    streams, times = pd.Index(events.streams).take(events.spans.stream), events.clock.times
    rows = {"stream": streams, "kind": "on", "actual": times(actual), "predicted": times(predicted)}
    return pd.DataFrame(rows).dropna(subset="predicted", ignore_index=True)
