"""Opens a saved model of any kind."""

from importlib import import_module
from typing import Any

from . import archive

_MODULES = {"TDDM": ".estimators", "LTDDM": ".estimators", "Forecaster": ".forecaster"}


def load(path: archive.StrPath) -> Any:
    """Read a TDDM, LTDDM or Forecaster that `save` wrote. No code in the file is run."""
    saved = archive.read(path)
    try:
        module = import_module(_MODULES[saved.kind], __package__)
        return getattr(module, saved.kind)._from_archive(saved)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: it does not hold a valid model ({error})") from error
