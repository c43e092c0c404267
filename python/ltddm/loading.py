"""Opens a saved model of any kind."""

from typing import Any

from ltddm import storage
from ltddm.errors import parsing
from ltddm.forecast.forecaster import Forecaster
from ltddm.model import from_archive
from ltddm.network.estimators import LTDDM, TDDM


def load(path: storage.StrPath) -> Any:
    """Read the TDDM, LTDDM or Forecaster that `save` wrote to `path`. No code in it is run.

    >>> ltddm.TDDM(cues="own").fit([0, 0, 1] * 5).save("rhythm.ltddm")
    >>> ltddm.load("rhythm.ltddm")
    TDDM(cues='own')
    """
    with parsing(path, "a valid model"):
        return from_archive(storage.read(path), TDDM, LTDDM, Forecaster)
