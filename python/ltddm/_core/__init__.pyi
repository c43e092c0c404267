from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ltddm._core import forecast as forecast
from ltddm.data.spans import Ints, Runs

_Floats = NDArray[np.float64]
_RunsFields = tuple[int, int, Ints, Ints, Ints]

class Cues(Enum):
    all = 0
    own = 1
    none = 2

class Control:
    def __init__(self, threads: int, progress: Callable[[float], None] | None, /) -> None: ...

class Sequence:
    def __init__(self, streams: Runs, stimuli: Runs, known_start: bool, /) -> None: ...

class Network:
    @overload
    def __init__(self, cues: Cues, streams: int, stimuli: int, /) -> None: ...
    @overload
    def __init__(
        self, cues: Cues, streams: int, stimuli: int, arrays: Mapping[str, _Floats], /
    ) -> None: ...
    def arrays(self) -> dict[str, _Floats]: ...

class State:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, network: Network, arrays: Mapping[str, _Floats], /) -> None: ...
    def arrays(self) -> dict[str, _Floats]: ...

class PaperRule:
    def __init__(self, rate: float, shortest: float, learn_unfinished: bool, /) -> None: ...

class OnlineRule:
    def __init__(self, rate: float, learn_unfinished: bool, /) -> None: ...

def predict(
    network: Network, data: Sequence, state: State, control: Control, /
) -> tuple[NDArray[Any], State]: ...
def replay(
    network: Network, data: Sequence, state: State, probes: Ints, control: Control, /
) -> tuple[_RunsFields, _RunsFields, list[_Floats], State]: ...
def generate(
    network: Network, data: Sequence, state: State, noise: float, seed: int, control: Control, /
) -> _RunsFields: ...
def mean_span(trials: list[Sequence], /) -> float: ...
def randomized(network: Network, hidden: int, bound: float, seed: int, /) -> Network: ...
def fit_paper(
    network: Network, trials: list[Sequence], epochs: int, rule: PaperRule, control: Control, /
) -> tuple[Network, list[float]]: ...
def fit_likelihood(
    network: Network,
    trials: list[Sequence],
    hidden: int | None,
    learn_unfinished: bool,
    seed: int,
    control: Control,
    /,
) -> tuple[Network, list[float]]: ...
def learn(
    network: Network,
    data: Sequence,
    state: State,
    rule: PaperRule | OnlineRule,
    control: Control,
    /,
) -> tuple[Network, State]: ...
def ste(truth: Runs, prediction: Runs, /) -> _Floats: ...
def overlap(truth: Runs, prediction: Runs, /) -> Ints: ...
