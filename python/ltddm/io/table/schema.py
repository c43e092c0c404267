"""How a table is read. Messages name options in backticks, which the command line respells."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from numbers import Integral, Real
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np

from ltddm.errors import BadType, BadValue, listed
from ltddm.io.table.words import folded

ROLES = ("time", "until", "duration", "stream", "value", "trial", "outcome")
SHAPE = ("until", "duration", "value", "threshold", "on", "off", "instants", "prices")
UNIX = {"unix": 1e6, "unix-ms": 1e3, "unix-us": 1.0, "unix-ns": 1e-3}  # in microseconds
NUMBERS, CLOCKS, LOCAL, ZONED = "numbers", "times of day", "local dates", "dates with offsets"

_SPOKEN = {"value": "any states in", "outcome": "any failures in"}
_LISTS = dict.fromkeys(ROLES[:-1], (str, Integral)) | dict.fromkeys(("on", "off"), (str, Real))
_SINGLE: dict[str, Any] = (
    dict.fromkeys(("time_format", "zone", "separator", "encoding", "pattern"), str)
    | dict.fromkeys(("instants", "intervals"), bool)
    | {"threshold": Real, "rate": Real, "where": Mapping, "header": Integral, "year": Integral}
    | {"sheet": (str, Integral)}
)
_CHOICES = {"date_order": ("dmy", "mdy", "ymd"), "decimal": (".", ","), "prices": ("jump", "up")}
_RANGES = {"threshold": (-math.inf, math.inf), "rate": (0, math.inf), "year": (1677, 2262)}
_RANGES["header"] = (-1, math.inf)


@dataclass(frozen=True)
class Schema:
    """The options of `read`. Inference fills in those not given, and then nothing guesses.

    >>> print(Schema(time=("at",), stream=("job",), times=LOCAL, zone="Europe/Paris"))
    time 'at' (local dates, zone Europe/Paris), stream 'job', each row an event
    """

    time: tuple[Any, ...] = ()
    until: tuple[Any, ...] = ()
    duration: tuple[Any, ...] = ()
    stream: tuple[Any, ...] = ()
    value: tuple[Any, ...] = ()
    trial: tuple[Any, ...] = ()
    threshold: float | None = None
    on: tuple[Any, ...] = ()
    off: tuple[Any, ...] = ()
    instants: bool = False
    intervals: bool = False
    where: dict[str, list[str]] | None = None
    prices: Any = None
    date_order: str | None = None
    time_format: str | None = None
    decimal: str | None = None
    zone: str | None = None
    rate: float | None = None
    year: int | None = None  # of the first row, where dates have none
    separator: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | int | None = None
    pattern: str | None = None
    # The rest are found, and are no options.
    outcome: tuple[str, ...] = ()  # the columns that may say that a run failed
    times: str | None = None  # NUMBERS, CLOCKS, LOCAL or ZONED
    several: bool = False  # each `time` column is a stream, and not a part of one time
    samples: bool = False  # rows tell a state again and again, and not only when it changes
    titles: tuple[str, ...] = ()  # for a log that is taken up again below its header

    def overridden(self, options: Mapping[str, Any]) -> Self:
        """With these options in place of its own. One that gives another shape ends the old."""
        given = {
            name: _checked(name, value)
            for name, value in options.items()
            if value is not None and (value is not False or name == "intervals")
        }
        stale = set(SHAPE) if given.keys() & set(SHAPE) else set()
        if given.keys() & {"threshold", "on", "off"}:
            stale -= {"value"}
        elif "value" in given:
            stale -= {"threshold", "on", "off"}
        stale |= {"time_format", "rate"} if given.keys() & {"time_format", "rate"} else set()
        return replace(self, **{name: getattr(Schema, name) for name in stale} | given)

    def __post_init__(self) -> None:
        if self.shaped > 1:
            raise BadValue(
                "give only one of `instants`, `until`, `duration` and a `value` "
                "(with its `threshold`, `on` or `off`)"
            )
        if both := {*map(folded, self.on)} & {*map(folded, self.off)}:
            raise BadValue(f"{listed(both)} is given as both `on` and `off`")

    @property
    def shaped(self) -> int:
        """In how many ways it says what a row is."""
        stated = self.value or self.on or self.off or self.threshold is not None
        return sum(map(bool, (self.instants, stated, self.until, self.duration)))

    def to_json(self) -> dict[str, Any]:
        fields = {k: v for k, v in asdict(self).items() if v != getattr(Schema, k)}
        return {k: list(v) if isinstance(v, tuple) else v for k, v in fields.items()}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        given: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
        return cls(**given)

    def __str__(self) -> str:
        zone = self.zone or ("UTC" if self.time_format in UNIX else None)
        spelling: dict[str, Any] = {
            "format": self.time_format,
            "order": self.date_order,
            "zone": zone,
        }
        spelling |= {"year taken as": self.year, "decimal": self.decimal}
        notes = [
            f"{name} {value}"
            for name, value in spelling.items()
            if value not in (None, ".", "number")
        ]
        notes += ["no zone"] * (self.times == LOCAL and not zone) + ["intervals"] * self.intervals
        notes += [f"{self.rate:g} to a second"] if self.rate else []
        time = f"time {listed(self.time)} ({', '.join([str(self.times), *notes])})"
        parts = [time if self.time else "each row a step"]
        roles = {_SPOKEN.get(role, role): getattr(self, role) for role in ROLES[1:]}
        parts += [f"{role} {listed(titles)}" for role, titles in roles.items() if titles]
        parts += [f"ON above {self.threshold:g}"] if self.threshold is not None else []
        if self.prices:
            parts.append(f"closing prices as {self.prices!r}")
        elif not (self.until or self.duration or self.value):
            parts.append("each column a stream" if self.several else "each row an event")
        return ", ".join(parts)


def _checked(name: str, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if name in _LISTS:
        values = value if isinstance(value, list | tuple) else [value]
        if not values or not all(isinstance(item, _LISTS[name]) for item in values):
            raise BadType(f"`{name}` takes text, a number or a list of them, not {value!r}")
        if name in ("duration", "trial") and len(values) > 1:
            raise BadType(f"`{name}` takes one column, not {value!r}")
        return tuple(item.item() if isinstance(item, np.generic) else item for item in values)
    if name in _CHOICES:
        if value not in _CHOICES[name]:
            raise BadValue(f"`{name}` must be one of {listed(_CHOICES[name])}, not {value!r}")
    elif name not in _SINGLE:
        known = ", ".join([*_LISTS, *_SINGLE, *_CHOICES, "step, start, end"])
        raise BadType(f"`{name}` is not an option for a table; those are {known}")
    elif not isinstance(value, _SINGLE[name]):
        raise BadType(f"`{name}` cannot be {value!r}")
    if name in _RANGES and not (low := _RANGES[name][0]) < value < _RANGES[name][1]:
        raise BadValue(f"`{name}` must be between {low} and {_RANGES[name][1]}, not {value}")
    if name == "time_format" and "%" not in value and value not in ("number", "excel", *UNIX):
        raise BadValue(
            f"`time_format` must be number, excel, {', '.join(UNIX)} or a pattern such as "
            f"'%d/%m/%Y %H:%M', not {value!r}"
        )
    if name == "zone":
        try:
            ZoneInfo(value)
        except (KeyError, ValueError, OSError):
            raise BadValue(f"`zone` must be a name such as Europe/Paris, not {value!r}") from None
    if name == "pattern":
        try:
            groups = re.compile(value).groupindex
        except re.error as error:
            raise BadValue(f"`pattern` is not a regular expression: {error}") from None
        if not groups:
            raise BadValue(
                "`pattern` needs named groups, such as (?P<time>...) and (?P<stream>...)"
            )
    if name == "where":
        return {
            str(column): list(map(str, kept if isinstance(kept, list | tuple | set) else [kept]))
            for column, kept in value.items()
        }
    return value
