"""Learn when events happen."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ltddm import datasets
    from ltddm.data.events import Events
    from ltddm.data.reading import read, read_trials
    from ltddm.forecast.forecaster import Forecast, Forecaster
    from ltddm.loading import load
    from ltddm.metrics import Score, score, ste
    from ltddm.network.estimators import LTDDM, TDDM
    from ltddm.plots.raster import plot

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
    "LTDDM": "network.estimators",
    "TDDM": "network.estimators",
    "Events": "data.events",
    "Forecast": "forecast.forecaster",
    "Forecaster": "forecast.forecaster",
    "Score": "metrics",
    "datasets": "datasets",
    "load": "loading",
    "plot": "plots.raster",
    "read": "data.reading",
    "read_trials": "data.reading",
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
