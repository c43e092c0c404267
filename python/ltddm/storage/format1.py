"""Turns the archives of format 1, which release 0.1 wrote, into those of format 2.

This file is frozen. It describes files that exist, so it must not follow changes to the models.
"""

from typing import Any

from numpy.typing import NDArray

Header = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


def upgrade(kind: str, header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """The header and arrays that format 2 has for the same model."""
    return {"TDDM": _network, "LTDDM": _network, "Forecaster": _forecaster}[kind](header, arrays)


def _network(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    return header, arrays


def _forecaster(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    return header, arrays
