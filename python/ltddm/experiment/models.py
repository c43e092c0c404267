"""The models that take part. Each has `fit`, and `predict` or `replay` or both."""

import math
from typing import Any, NamedTuple, Self

import pandas as pd

from ltddm.baselines import LSTM, FeedForward, Majority, MovingAverage, Reactive
from ltddm.data.events import Events
from ltddm.forecast.forecaster import Forecaster
from ltddm.metrics import as_predictions
from ltddm.network.estimators import LTDDM, TDDM
from ltddm.plots.look import BLUE, INK, MUTED, ORANGE, TEAL

# Up to its first comma, a name is the one that the paper's tables have for that sort of model.
AUTO, FULL = "LTDDM, likelihood, hidden=auto", "LTDDM, likelihood, hidden=n"
PAPER_TDDM, PAPER_LTDDM = "TDDM, paper's rule", "LTDDM, paper's rule"
NARROW, WIDE, FORWARD = "LSTM, a unit a stream", "LSTM, 128 units", "Feed-forward"
LIVE, AVERAGE, REACTIVE = "Forecaster", "Moving average", "Reactive"


class Effort(NamedTuple):
    """How long each Keras model may train, and whether the slowest of them does."""

    epochs: int = 1000
    max_seconds: float = math.inf
    wide: bool = True


class Entrant(NamedTuple):
    name: str
    color: str
    model: Any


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
    every = [
        Entrant(AUTO, TEAL, LTDDM()),
        Entrant(FULL, "#38d9a9", LTDDM(hidden)),
        Entrant("TDDM, likelihood", "#82c91e", TDDM()),
        Entrant("Plain timer", "#a3b8a8", TDDM(cues="none")),
        Entrant(LIVE, "#1098ad", Live()),
        Entrant(AVERAGE, "#a5714b", MovingAverage()),
        Entrant(PAPER_TDDM, "#f59f00", TDDM(solver="paper")),
        Entrant(PAPER_LTDDM, ORANGE, LTDDM(solver="paper")),
        Entrant(f"{PAPER_LTDDM}, unclamped", "#c2255c", LTDDM(solver="paper", clamped=False)),
        Entrant(NARROW, "#b197fc", LSTM(**keras)),
        Entrant(WIDE, "#7048e8", LSTM(128, **keras)),
        Entrant(FORWARD, BLUE, FeedForward(**keras)),
        Entrant(REACTIVE, INK, Reactive()),
        Entrant("Majority", MUTED, Majority()),
    ]
    return [entrant for entrant in every if effort.wide or entrant.name != WIDE]


COLORS = {entrant.name: entrant.color for entrant in entrants(0, Effort())}
