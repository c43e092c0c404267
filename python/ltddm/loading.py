"""Opens a saved model of any kind."""

from importlib import import_module
from typing import Any

from ltddm import storage
from ltddm.errors import BadValue

_MODULES = {
    "TDDM": ".network.estimators",
    "LTDDM": ".network.estimators",
    "Forecaster": ".forecast.forecaster",
}


def load(path: storage.StrPath) -> Any:
    """Read a TDDM, LTDDM or Forecaster that `save` wrote. No code in the file is run."""
    saved = storage.read(path)
    try:
        module = import_module(_MODULES[saved.kind], __package__)
        return getattr(module, saved.kind)._from_archive(saved)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadValue(f"{path} is damaged: it does not hold a valid model ({error})") from error
