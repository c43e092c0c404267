"""A network's settings and the arguments of its verbs, checked."""

import secrets
from typing import Any

import numpy as np

from ltddm import _core
from ltddm.errors import BadType, BadValue, share, whole
from ltddm.runtime import threads

EPOCHS = 200  # of the paper's rule, unless the user says otherwise
MAX_EPOCHS = 10**7
MAX_HIDDEN = 2000


def entropy(seed: object) -> int:
    return secrets.randbits(64) if seed is None else whole(seed, "seed", 0, 2**64 - 1, "None or ")


def seeds(seed: object, count: int) -> Any:
    """A seed for each of several plays."""
    return np.random.SeedSequence(entropy(seed)).generate_state(count, np.uint64)


def checked(
    *,
    cues: Any,
    solver: Any,
    learning_rate: Any,
    epochs: Any,
    seed: Any,
    initial_rate: Any,
    learn_unfinished: Any,
    clamped: Any,
    n_jobs: Any,
    hidden: Any = 0,
) -> _core.Settings:
    """The settings as the core takes them. Raises an InputError for one that cannot be used."""
    threads(n_jobs)
    for name, value in (("learn_unfinished", learn_unfinished), ("clamped", clamped)):
        if not isinstance(value, bool | np.bool_ | None):
            raise BadType(f"{name} must be True, False or None, not {value!r}")
    automatic = isinstance(hidden, str) and hidden == "auto"
    settings = _core.Settings(
        cues=_chosen(cues, "cues", _core.Cues),
        solver=_chosen(solver, "solver", _core.Solver),
        hidden=None if automatic else whole(hidden, "hidden", 0, MAX_HIDDEN, "'auto' or "),
        learning_rate=share(learning_rate, "learning_rate"),
        epochs=EPOCHS if epochs is None else whole(epochs, "epochs", 1, MAX_EPOCHS),
        initial_rate=None if initial_rate is None else share(initial_rate, "initial_rate"),
        learn_unfinished=None if learn_unfinished is None else bool(learn_unfinished),
        seed=entropy(seed),
        clamped=clamped is None or bool(clamped),
    )
    for name, value in (("epochs", epochs), ("initial_rate", initial_rate), ("clamped", clamped)):
        if solver != "paper" and value is not None:
            raise BadValue(
                f"solver='likelihood' would ignore {name}: leave it out, or use solver='paper'"
            )
    return settings


def _chosen(value: object, name: str, choices: Any) -> Any:
    names = choices.__members__
    if not isinstance(value, str) or value not in names:
        raise BadValue(f"{name} must be {' or '.join(map(repr, names))}, not {value!r}")
    return names[value]
