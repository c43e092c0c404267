"""Opens a saved model of any kind."""

from typing import Any

from ltddm import storage
from ltddm.errors import BadValue
from ltddm.forecast.forecaster import Forecaster
from ltddm.model import from_archive
from ltddm.network.estimators import LTDDM, TDDM


def load(path: storage.StrPath) -> Any:
    """Read the TDDM, LTDDM or Forecaster that `save` wrote to `path`. No code in it is run.

    >>> ltddm.TDDM(cues="own").fit([0, 0, 1] * 5).save("rhythm.ltddm")
    >>> ltddm.load("rhythm.ltddm")
    TDDM(cues='own')
    """
    saved = storage.read(path)
    try:
        return from_archive(saved, TDDM, LTDDM, Forecaster)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadValue(f"{path} is damaged: it does not hold a valid model ({error})") from error
