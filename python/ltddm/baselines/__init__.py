"""What the network is compared with."""

from ltddm.baselines.base import Baseline
from ltddm.baselines.neural import LSTM, FeedForward
from ltddm.baselines.plain import Majority, MovingAverage, Reactive

__all__ = ["LSTM", "Baseline", "FeedForward", "Majority", "MovingAverage", "Reactive"]
