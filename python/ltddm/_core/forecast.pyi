from collections.abc import Callable
from typing import Final

import numpy as np
from numpy.typing import NDArray

MOST_STREAMS: Final[int]

class Forecaster:
    def __init__(self, coverage: float, min_gap: float, /) -> None: ...
    def add_zone(self, changes: NDArray[np.float64], offsets: NDArray[np.float64], /) -> int: ...
    def learn(self, stream: int, time: float, kind: int, zone: int, /) -> bool: ...
    def learn_many(
        self,
        streams: NDArray[np.int64],
        times: NDArray[np.float64],
        kinds: NDArray[np.int8],
        zone: int,
        threads: int,
        progress: Callable[[float], None] | None,
        /,
    ) -> tuple[NDArray[np.float64], int]: ...
    def holds(self, stream: int, /) -> bool: ...
    def predict(self, stream: int, /) -> tuple[float, float, float, float] | None: ...
    def summaries(
        self, streams: NDArray[np.int64], now: float, /
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
    def zone(self, stream: int, /) -> int: ...
    def pause(self, stream: int, /) -> None: ...
    def forget(self, stream: int, /) -> None: ...
    def state(
        self, streams: NDArray[np.int64], /
    ) -> tuple[NDArray[np.float64], NDArray[np.float32], NDArray[np.uint16]]: ...
    def restore(
        self,
        doubles: NDArray[np.float64],
        floats: NDArray[np.float32],
        shorts: NDArray[np.uint16],
        /,
    ) -> int: ...
