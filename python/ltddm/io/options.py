"""The options of `read`. Messages name them in backticks, which the command line respells."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ltddm.errors import BadType, BadValue

_COLUMN = (str, Integral)
_CELL = (str, Real)
_LISTS: dict[str, Any] = {
    "time": _COLUMN,
    "stream": _COLUMN,
    "until": _COLUMN,
    "value": _COLUMN,
    "on": _CELL,
    "off": _CELL,
}
_SINGLE: dict[str, Any] = {
    "duration": _COLUMN,
    "threshold": Real,
    "instants": bool,
    "where": Mapping,
    "time_format": str,
    "zone": str,
    "rate": Real,
    "separator": str,
    "encoding": str,
    "header": Integral,
    "sheet": _COLUMN,
}
CHOICES = {"date_order": ("dmy", "mdy", "ymd"), "decimal": (".", ","), "prices": ("jump", "up")}
_CLOCK = ("step", "start", "end")


class Options:
    """The options that a caller gave. One that no part of the reader takes is refused."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = {
            name: _checked(name, value) for name, value in given.items() if value is not None
        }
        self._taken = {"date_order", "decimal", "instants"}  # next month's file may not need them

    def has(self, *names: str) -> bool:
        return any(self._given.get(name, False) is not False for name in names)

    def peek(self, name: str) -> Any:
        return self._given.get(name)

    def take(self, name: str) -> Any:
        self._taken.add(name)
        return self.peek(name)

    def refuse_rest(self, what: str) -> None:
        if rest := [f"`{name}`" for name in self._given if name not in self._taken]:
            verb = "does" if len(rest) == 1 else "do"
            raise BadValue(f"{' and '.join(rest)} {verb} not apply to {what}")


def _checked(name: str, value: Any) -> Any:
    if name in _LISTS:
        values = list(value) if isinstance(value, list | tuple) else [value]
        if not values or not all(isinstance(item, _LISTS[name]) for item in values):
            raise BadType(f"`{name}` takes text, a number or a list of them, not {value!r}")
        return values
    if name in CHOICES:
        if value not in CHOICES[name]:
            choices = " or ".join(map(repr, CHOICES[name]))
            raise BadValue(f"`{name}` must be {choices}, not {value!r}")
    elif name in _SINGLE:
        if not isinstance(value, _SINGLE[name]):
            raise BadType(f"`{name}` cannot be {value!r}")
    elif name not in _CLOCK:
        known = ", ".join([*_LISTS, *_SINGLE, *CHOICES, *_CLOCK])
        raise BadType(f"`{name}` is not an option for a table; those are {known}")
    if name in ("threshold", "rate") and not np.isfinite(value):
        raise BadValue(f"`{name}` must be finite, not {value}")
    if name == "rate" and value <= 0:
        raise BadValue(f"`rate` must be positive, not {value}")
    return value
