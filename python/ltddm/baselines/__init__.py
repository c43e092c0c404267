"""What the network is compared with. Each has `fit`, `replay` and `history_`."""

from ltddm.baselines.base import Baseline
from ltddm.baselines.neural import LSTM, FeedForward
from ltddm.baselines.plain import Majority, Reactive

__all__ = ["LSTM", "Baseline", "FeedForward", "Majority", "Reactive"]
