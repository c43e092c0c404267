"""How a table is read. Messages name options in backticks, which the command line respells."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import takewhile
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np

from ltddm.data.times import FIRST_YEAR, LAST_YEAR, YEARS
from ltddm.errors import BadType, BadValue, listed
from ltddm.io.table.words import folded

Options = dict[str, Any]

JOB = "job"  # the column of a system's log that names its jobs
ROLES = ("time", "until", "duration", "stream", "value", "trial", "features")
SHAPE = ("until", "duration", "value", "threshold", "on", "off", "instants", "prices")
UNIX = {"unix": 1e6, "unix-ms": 1e3, "unix-us": 1.0, "unix-ns": 1e-3}  # in microseconds
NUMBERS, CLOCKS, LOCAL, ZONED = "numbers", "times of day", "local dates", "dates with offsets"
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}

# What an option must be, and a test of that, which may raise an error in place of saying no.
_TESTS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "date_order": ("dmy, mdy or ymd", lambda x: x in ("dmy", "mdy", "ymd")),
    "decimal": ("'.' or ','", lambda x: x in (".", ",")),
    "prices": ("jump or up", lambda x: x in ("jump", "up")),
    "threshold": ("finite", math.isfinite),
    "rate": ("positive and finite", lambda x: 0 < x < math.inf),
    "year": (f"from {YEARS}", lambda x: FIRST_YEAR <= x <= LAST_YEAR),
    "header": ("the number of a line, or 0", lambda x: x >= 0),
    "zone": ("a name such as Europe/Paris", ZoneInfo),
    "encoding": ("a name such as cp1252", "text".encode),
    "separator": (
        "one character, tab or space",
        lambda x: x in SEPARATORS or re.fullmatch(r"[\t !#-~]", x),
    ),
    "time_format": (
        f"number, excel, {', '.join(UNIX)} or a pattern such as '%d/%m/%Y %H:%M'",
        lambda x: "%" in x or x in ("number", "excel", *UNIX),
    ),
    "pattern": (
        "a regular expression with named groups, such as (?P<time>...) and (?P<stream>...)",
        lambda x: re.compile(x).groupindex,
    ),
}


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
    features: tuple[Any, ...] = ()
    threshold: float | int | None = None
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
    rate: float | int | None = None
    year: int | None = None  # of the first row, where dates have none
    separator: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | int | None = None
    pattern: str | None = None
    # The rest are found, and are no options.
    outcome: tuple[str, ...] = ()  # the columns that may say that a run failed
    binary: tuple[str, ...] = ()  # the columns of states among those of measurements
    kinds: dict[str, str] | None = None  # see `features.find_kinds`
    times: str | None = None  # NUMBERS, CLOCKS, LOCAL or ZONED
    utc: bool = False  # dates are in UTC, though they do not say so
    several: bool = False  # each `time` column is a stream, and not a part of one time
    samples: bool = False  # rows tell a state again and again, and not only when it changes
    awaited: bool = False  # no row has a state yet, but later lines of the log may
    follows: tuple[int, ...] = ()  # a year and a month, from which dates that have none go on
    titles: tuple[str, ...] = ()  # for a log that is taken up again below its header
    # In a system's log, what `Jobs` must remember so that a later log gives the same streams.
    jobs: dict[str, dict[str, Any]] | None = field(default=None, compare=False)

    def overridden(self, given: Options) -> Self:
        """With `checked` options in place of its own. One that gives another shape ends the old."""
        stale = set(SHAPE) if given.keys() & set(SHAPE) else set()
        if given.keys() & {"threshold", "on", "off"}:
            stale -= {"value"}
        elif "value" in given:
            stale -= {"threshold", "on", "off"}
        stale |= {"binary"} if stale else set()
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

    @property
    def by_jobs(self) -> bool:
        """Whether its streams are the jobs in a system's log."""
        return self.jobs is not None and JOB in self.stream

    def to_json(self) -> dict[str, Any]:
        fields = {k: v for k, v in asdict(self).items() if v != getattr(Schema, k)}
        return {k: list(v) if isinstance(v, tuple) else v for k, v in fields.items()}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        given: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
        return cls(**given)

    def __str__(self) -> str:
        zone = self.zone or ("UTC" if self.time_format in UNIX or self.utc else None)
        notes = {
            self.times: True,
            f"format {self.time_format}": self.time_format not in (None, "number"),
            f"order {self.date_order}": self.date_order,
            f"zone {zone}" if zone else "no zone": zone or self.times == LOCAL,
            f"year taken as {self.year}": self.year,
            "decimal comma": self.decimal == ",",
            "intervals": self.intervals,
            f"{self.rate or 0:g} to a second": self.rate,
        }
        spelling = ", ".join(str(note) for note, holds in notes.items() if holds)
        parts = [f"time {shown(self.time)} ({spelling})" if self.time else "each row a step"]
        roles = {role: getattr(self, role) for role in ("until", "duration", "stream", "trial")}
        roles |= {"states from": not self.awaited and self.value, "any failures in": self.outcome}
        roles["features"] = self.features
        parts += [f"{role} {shown(titles)}" for role, titles in roles.items() if titles]
        if self.threshold is not None:
            but = f" except in {shown(self.binary)}" if self.binary else ""
            parts.append(f"ON above {self.threshold:g}{but}")
        if self.prices:
            parts.append(f"closing prices as {self.prices!r}")
        elif not (self.until or self.duration or roles["states from"]):
            parts.append("each column a stream" if self.several else "each row an event")
        if unused := self.unused:
            parts[-1] += f"; not used: {shown(unused)}"
        return ", ".join(parts)

    @property
    def unused(self) -> list[str]:
        """The columns that play no part. A system's log makes its jobs of all but one."""
        used = {
            title for role in (*ROLES, "outcome", "where") for title in getattr(self, role) or ()
        }
        if self.jobs is not None:
            return ["host"] * ("host" not in used)
        return [] if self.prices else [title for title in self.titles if title not in used]


def shown(titles: Iterable[str]) -> str:
    """Titles for a message. A column that has none goes by its number, without quotation marks."""
    return re.sub(r"'(column \d+)'", r"\1", listed(titles))


def checked(options: Mapping[str, Any]) -> Options:
    """The options that were set, in the form that a schema has them."""
    return {
        name: _checked(name, value)
        for name, value in options.items()
        if value is not None and (value is not False or name == "intervals")
    }


def _checked(name: str, value: Any) -> Any:
    known = list(takewhile("outcome".__ne__, Schema.__annotations__))
    if name not in known:
        all_known = ", ".join([*known, "step, start, end"])
        raise BadType(f"`{name}` is not an option for a table; those are {all_known}")
    if getattr(Schema, name) == ():
        items = tuple(map(_native, _several(value)))
        allowed = str | int if name in ROLES else str | int | float
        if not items or not all(isinstance(item, allowed) for item in items):
            raise BadType(f"`{name}` takes text, a number or a list of them, not {value!r}")
        if name in ("duration", "trial") and len(items) > 1:
            raise BadType(f"`{name}` takes one column, not {value!r}")
        return items
    value = _native(value)
    types: Any = Schema.__annotations__ | {"where": Mapping, "prices": str}
    if not isinstance(value, types[name]):
        raise BadType(f"`{name}` cannot be {value!r}")
    if name == "where":
        return {str(column): list(map(str, _several(kept))) for column, kept in value.items()}
    wanted, test = _TESTS.get(name, ("", lambda _: True))
    with suppress(LookupError, ValueError, OSError, re.error):
        if test(value):
            return value
    raise BadValue(f"`{name}` must be {wanted}, not {value!r}")


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple | set) else [value]


def _native(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
