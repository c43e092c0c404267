"""What the forecaster answers with. Tuples of labels are in the order of the core's codes."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Name = str | int
Report = dict[str, Any]  # a Change, as JSON holds it

STATUSES = (
    *("warming up", "on time", "early", "overdue", "paused", "too frequent", "failed"),
    "irregular",
)
ALARMS = ("overdue", "too frequent", "failed")
TOLD = tuple(status if status in ALARMS else "recovered" for status in STATUSES)

# What can become of an event, and the warning that each calls for.
OUTCOMES = {
    "learned": None,
    "same run": None,
    "duplicate": None,
    "out of order": "older than its last one, and was counted in out_of_order but not learned",
    "set aside": "dated so far ahead that it is set aside, unless later events follow on from it",
    "corrected": "proof that the lines just before were wrongly dated: those are set aside",
    "mixed": "left out: a stream has either instants or the states 'on' and 'off', but not both",
    "replayed": None,
}


class Forecast(NamedTuple):
    """The next event's time, the band around it, and the time after which it is overdue.

    A stream that has earned none has a `deadline` of infinity, or NaT.
    """

    time: Any
    earliest: Any
    latest: Any
    deadline: Any


class Change(NamedTuple):
    """A stream became "overdue", "too frequent" or "failed" at `time`, or "recovered".

    `predicted` and `deadline` are those that stood until then, or None.
    """

    stream: Name
    status: str
    time: Any
    predicted: Any
    deadline: Any


def converting(convert: Callable[[Any], Any]) -> type[Forecast]:
    """A class of Forecast that holds datetimes, and converts each one only when it is read.

    Making four Timestamps takes several times as long as learning an event.
    """

    def field(name: str) -> Any:
        held = getattr(Forecast, name).__get__
        return property(lambda self: convert(held(self)))

    class Converting(Forecast):
        __slots__ = ()
        time, earliest, latest, deadline = map(field, Forecast._fields)

        def __iter__(self) -> Iterator[Any]:
            return map(convert, super().__iter__())

        def __getitem__(self, place: Any) -> Any:
            return tuple(self)[place]

        def __reduce__(self) -> tuple[Any, ...]:
            return Forecast, tuple(self)

        def __repr__(self) -> str:
            return repr(Forecast(*self))

    return Converting
