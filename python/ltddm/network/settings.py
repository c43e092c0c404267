"""A model's settings, checked, and the limits on its size."""

import secrets
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ltddm.errors import BadType, BadValue
from ltddm.runtime import threads

EPOCHS = 200
MAX_EPOCHS = 10**7
MAX_HIDDEN = 2000
MAX_JOINT_STREAMS = 2000
MAX_RATES = 10**8


def whole(value: object, name: str, least: int, most: int, otherwise: str = "") -> int:
    message = f"{name} must be {otherwise}a whole number from {least} to {most:,}, not {value!r}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise (BadValue if otherwise and isinstance(value, str) else BadType)(message)
    if not least <= int(value) <= most:
        raise BadValue(message)
    return int(value)


def share(value: object, name: str, *, zero: bool = False) -> float:
    message = f"{name} must be a number {'from 0 to' if zero else 'above 0 and at most'} 1"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise BadType(f"{message}, not {value!r}")
    if not (0 < float(value) <= 1 or (zero and value == 0)):
        raise BadValue(f"{message}, not {value}")
    return float(value)


def entropy(seed: object) -> int:
    return secrets.randbits(64) if seed is None else whole(seed, "seed", 0, 2**64 - 1, "None or ")


def _choose(value: object, name: str, *choices: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise BadValue(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


@dataclass(frozen=True)
class Settings:
    cues: str
    solver: str
    learning_rate: float
    epochs: int | None
    seed: int | None
    initial_rate: float | None
    learn_unfinished: bool | None
    n_jobs: int
    hidden: Any = 0

    def __post_init__(self) -> None:
        _choose(self.cues, "cues", "all", "own", "none")
        _choose(self.solver, "solver", "likelihood", "paper")
        share(self.learning_rate, "learning_rate")
        entropy(self.seed)
        threads(self.n_jobs)
        if not (isinstance(self.hidden, str) and self.hidden == "auto"):
            whole(self.hidden, "hidden", 0, MAX_HIDDEN, "'auto' or ")
        if not isinstance(self.learn_unfinished, bool | np.bool_ | None):
            raise BadType(
                f"learn_unfinished must be True, False or None, not {self.learn_unfinished!r}"
            )
        if self.epochs is not None:
            whole(self.epochs, "epochs", 1, MAX_EPOCHS)
        if self.initial_rate is not None:
            share(self.initial_rate, "initial_rate")
        for name in ("epochs", "initial_rate"):
            if self.solver != "paper" and getattr(self, name) is not None:
                raise BadValue(
                    f"solver='likelihood' would ignore {name}: leave it out, or use solver='paper'"
                )

    def budget(self, streams: int) -> int | None:
        """Hidden units for each circuit, or None if the solver is to choose."""
        if self.hidden != "auto":
            return int(self.hidden)
        if self.solver == "paper":
            return streams if self.cues == "all" else 1
        return None

    def unfinished(self, trials: int) -> bool:
        """A trial with no event is a probe, and the paper's rule waits for a switch."""
        if self.learn_unfinished is None:
            return self.solver == "likelihood" and trials == 1
        return bool(self.learn_unfinished)

    def check_size(self, streams: int, stimuli: int) -> None:
        if self.cues == "all" and streams > MAX_JOINT_STREAMS:
            raise BadValue(
                f"cues='all' takes at most {MAX_JOINT_STREAMS:,} streams, and there are "
                f"{streams:,}: use cues='own', whose cost is linear in streams"
            )
        hidden = self.budget(streams) or 0
        circuits, outputs = (1, streams) if self.cues == "all" else (streams, 1)
        inputs = 1 + outputs + stimuli
        if 2 * circuits * (hidden * inputs + outputs * (2 * inputs + hidden)) > MAX_RATES:
            raise BadValue(
                f"the network would pass the limit of {MAX_RATES:,} drift rates: use fewer "
                "hidden units, streams or stimuli"
            )
