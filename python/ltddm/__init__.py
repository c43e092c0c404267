"""Learn when events happen."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import datasets
    from .estimators import LTDDM, TDDM
    from .events import Events
    from .forecaster import Forecast, Forecaster
    from .loading import load
    from .metrics import Score, score, ste
    from .plots import plot
    from .readers import read, read_trials

__version__ = "0.1.0"
__all__ = [
    "LTDDM",
    "TDDM",
    "Events",
    "Forecast",
    "Forecaster",
    "Score",
    "datasets",
    "load",
    "plot",
    "read",
    "read_trials",
    "score",
    "ste",
]

# Names load on first use, so that `ltddm --help` does not wait for pandas.
_MODULES = {
    "LTDDM": "estimators",
    "TDDM": "estimators",
    "Events": "events",
    "Forecast": "forecaster",
    "Forecaster": "forecaster",
    "Score": "metrics",
    "datasets": "datasets",
    "load": "loading",
    "plot": "plots",
    "read": "readers",
    "read_trials": "readers",
    "score": "metrics",
    "ste": "metrics",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'ltddm' has no attribute {name!r}")
        module = import_module(f".{_MODULES[name]}", __name__)
        globals()[name] = module if name == _MODULES[name] else getattr(module, name)
        return globals()[name]
