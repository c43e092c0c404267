"""Days off: a place's public holidays, or a user's own."""

from collections.abc import Collection
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.spans import Ints
from ltddm.errors import BadType, BadValue
from ltddm.extras import require

Holidays = str | Collection[Any]

YEARS = range(1970, 2100)  # of a place's holidays


def days_of(holidays: Holidays) -> Ints:
    """In order, as days since 1970-01-01. From a place such as "US" or "DE-BY", or from dates."""
    if isinstance(holidays, str):
        dates = _of_place(holidays)
    elif not isinstance(holidays, Collection):  # a model reads its settings more than once
        raise BadType(f"holidays must be a place or a list of dates, not {type(holidays).__name__}")
    elif not (dates := list(holidays)) or any(isinstance(one, Real) for one in dates):
        raise BadValue(
            "holidays must hold dates, such as '2025-12-25', or be a place such as 'US'. A "
            "calendar of the holidays package has none until it is given its years"
        )
    try:
        days = pd.DatetimeIndex(dates).tz_localize(None).to_numpy("datetime64[D]")
    except (TypeError, ValueError) as error:
        raise BadValue(f"holidays must be a place such as 'DE-BY', or dates: {error}") from None
    return np.unique(days[~np.isnat(days)]).astype(np.int64)


def as_saved(holidays: Holidays | None) -> str | list[str] | None:
    """The same setting as JSON, which has no dates."""
    if isinstance(holidays, str | None):
        return holidays
    return [str(day) for day in days_of(holidays).astype("M8[D]")]


@cache
def _of_place(place: str) -> list[Any]:
    country, _, region = place.strip().upper().partition("-")
    try:
        return list(
            require("holidays", "holidays").country_holidays(country, region or None, YEARS)
        )
    except NotImplementedError as error:
        raise BadValue(
            f"no holidays are known for {place!r} ({error}): give a country's ISO code, such as "
            "'US', or a region's, such as 'DE-BY'"
        ) from None
