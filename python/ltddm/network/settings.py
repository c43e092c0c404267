"""A network's settings, checked, and the seeds that come from them."""

import secrets
from typing import Any

import numpy as np

from ltddm import _core
from ltddm.errors import BadType, BadValue, share, whole
from ltddm.runtime import threads

LEARNING_RATE = 0.1
EPOCHS = 200  # of the paper's rule, unless the user says otherwise
MAX_EPOCHS = 10**7
MAX_HIDDEN = 2000
TUNING = _core.Tuning()  # of the learner of hidden timers; only the benchmarks set another


def entropy(seed: object) -> int:
    return secrets.randbits(64) if seed is None else whole(seed, "seed", 0, 2**64 - 1, "None or ")


def seeds(seed: object, count: int) -> Any:
    """A seed for each of several plays."""
    return np.random.SeedSequence(entropy(seed)).generate_state(count, np.uint64)


def checked(params: dict[str, Any]) -> _core.Settings:
    """The settings as the core takes them. Raises an InputError for one that cannot be used."""
    threads(params["n_jobs"])
    for name in ("learn_unfinished", "clamped"):
        if not isinstance(params[name], bool | np.bool_ | None):
            raise BadType(f"{name} must be True, False or None, not {params[name]!r}")
    for name in ("epochs", "initial_rate", "clamped"):
        if params["solver"] == "likelihood" and params[name] is not None:
            raise BadValue(
                f"solver='likelihood' would ignore {name}: leave it out, or use solver='paper'"
            )
    hidden, epochs, initial_rate = params.get("hidden", 0), params["epochs"], params["initial_rate"]
    return _core.Settings(
        cues=_chosen(params["cues"], "cues", _core.Cues),
        solver=_chosen(params["solver"], "solver", _core.Solver),
        hidden=None if hidden == "auto" else whole(hidden, "hidden", 0, MAX_HIDDEN, "'auto' or "),
        learning_rate=share(params["learning_rate"], "learning_rate"),
        epochs=EPOCHS if epochs is None else whole(epochs, "epochs", 1, MAX_EPOCHS),
        initial_rate=None if initial_rate is None else share(initial_rate, "initial_rate"),
        learn_unfinished=params["learn_unfinished"],
        seed=entropy(params["seed"]),
        clamped=params["clamped"] is None or params["clamped"],
        tuning=TUNING,
    )


def refuse_for_timers(settings: _core.Settings) -> None:
    """Refuse the settings that only the paper's network reads."""
    for name, is_set in (
        ("learning_rate", settings.learning_rate != LEARNING_RATE),
        ("learn_unfinished=False", settings.learn_unfinished is False),
    ):
        if is_set:
            raise BadValue(
                f"LTDDM() learns hidden timers, which would ignore {name}: leave it at its "
                "default, or choose the paper's network with hidden=n or solver='paper'"
            )


def _chosen(value: object, name: str, choices: Any) -> Any:
    names = choices.__members__
    if not isinstance(value, str) or value not in names:
        raise BadValue(f"{name} must be {' or '.join(map(repr, names))}, not {value!r}")
    return names[value]
