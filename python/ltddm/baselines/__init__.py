"""What the network is compared with. Each has `fit`, `replay` and `history_`."""

from .base import Baseline
from .neural import LSTM, FeedForward
from .plain import Majority, Reactive

__all__ = ["LSTM", "Baseline", "FeedForward", "Majority", "Reactive"]
