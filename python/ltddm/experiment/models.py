"""The models that take part. Each has `fit`, and `predict` or `replay` or both."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import pandas as pd

from ltddm.baselines import LSTM, FeedForward, Majority, MovingAverage, Reactive
from ltddm.data.events import Events
from ltddm.experiment.style import INK, MUTED, ORANGE, TEAL
from ltddm.forecast.forecaster import Forecaster
from ltddm.metrics import as_predictions
from ltddm.network.estimators import LTDDM, TDDM

AUTO, FULL = "LTDDM, likelihood, hidden=auto", "LTDDM, likelihood, hidden=n"
PAPER_TDDM, PAPER_LTDDM = "TDDM, paper's rule", "LTDDM, paper's rule"
NARROW, WIDE = "LSTM, a unit a stream", "LSTM, 128 units"
LIVE, AVERAGE, REACTIVE = "Forecaster", "Moving average", "Reactive"


@dataclass(frozen=True)
class Effort:
    """How long each Keras model may train, and whether the slowest of them does."""

    epochs: int = 1000
    max_seconds: float = math.inf
    wide: bool = True


class Entrant(NamedTuple):
    name: str
    color: str
    make: Callable[[], Any]
    printed: str = ""  # its name in the paper's tables, if it is in them


class Live:
    """The forecaster, which learns as it predicts."""

    def fit(self, events: Events) -> Self:
        return self

    def predict(self, events: Events) -> pd.DataFrame:
        rows = (forecaster := Forecaster()).learn_many(events)
        # A network is also charged for the onsets that it still awaits when the data ends.
        awaited = forecaster.status(events.end).reindex(columns=["stream", "state", "predicted"])
        return pd.concat([as_predictions(rows), awaited.query("state != 'on'").assign(kind="on")])


def entrants(hidden: int, effort: Effort) -> list[Entrant]:
    keras: dict[str, Any] = {"epochs": effort.epochs, "max_seconds": effort.max_seconds}
    paper = partial(LTDDM, solver="paper")
    every = [
        Entrant(AUTO, TEAL, LTDDM, "LTDDM"),
        Entrant(FULL, "#38d9a9", partial(LTDDM, hidden), "LTDDM"),
        Entrant("TDDM, likelihood", "#82c91e", TDDM, "TDDM"),
        Entrant("Plain timer", "#a3b8a8", partial(TDDM, cues="none")),
        Entrant(LIVE, "#1098ad", Live),
        Entrant(AVERAGE, "#a5714b", MovingAverage),
        Entrant(PAPER_TDDM, "#f59f00", partial(TDDM, solver="paper"), "TDDM"),
        Entrant(PAPER_LTDDM, ORANGE, paper, "LTDDM"),
        Entrant(f"{PAPER_LTDDM}, unclamped", "#c2255c", partial(paper, clamped=False), "LTDDM"),
        Entrant(NARROW, "#b197fc", partial(LSTM, **keras), "LSTM"),
        Entrant(WIDE, "#7048e8", partial(LSTM, 128, **keras), "LSTM"),
        Entrant("Feed-forward", "#1c7ed6", partial(FeedForward, **keras)),
        Entrant(REACTIVE, INK, Reactive, "Reactive"),
        Entrant("Majority", MUTED, Majority, "Majority"),
    ]
    return [entrant for entrant in every if effort.wide or entrant.name != WIDE]


COLORS = {entrant.name: entrant.color for entrant in entrants(0, Effort())}
