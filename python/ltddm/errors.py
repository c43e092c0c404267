"""What a user can mend. Any other exception is a fault of ours."""

import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

_OURS = ("ltddm.", "contextlib", "functools")  # the modules through which our calls pass


class InputError(Exception):
    """A mistake in data, a file or a setting. Its message names the cause."""


class BadValue(InputError, ValueError):
    """A value that cannot be used."""


class BadType(InputError, TypeError):
    """A value of the wrong type."""


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in ltddm the cause was found."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_OURS):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


@contextmanager
def parsing(what: object, kind: str) -> Iterator[None]:
    """Around a library's parser, which may raise any exception at all for a damaged file."""
    try:
        yield
    except (OSError, InputError, Warning):  # a warning is raised only if the user asks for that
        raise
    except Exception as error:
        raise BadValue(f"{what} is damaged, or is not {kind}: {error}") from error


def listed(names: Iterable[str], most: int = 5) -> str:
    """The first few names, for a message."""
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def whole(value: Any, name: str, least: int, most: int, otherwise: str = "") -> int:
    """A setting that must be a whole number. `otherwise` is what else it may be, as "None or "."""
    is_whole = isinstance(value, int | Integral) and not isinstance(value, bool)
    if is_whole and least <= value <= most:
        return int(value)
    error = BadValue if is_whole or (otherwise and isinstance(value, str)) else BadType
    raise error(f"{name} must be {otherwise}a whole number from {least} to {most:,}, not {value!r}")


def share(value: object, name: str, *, zero: bool = False) -> float:
    """A setting that must be at most 1, and above 0 unless it may be `zero`."""
    message = f"{name} must be a number {'from 0 to' if zero else 'above 0 and at most'} 1"
    if isinstance(value, bool) or not isinstance(value, float | Real):
        raise BadType(f"{message}, not {value!r}")
    if not (0 < float(value) <= 1 or (zero and value == 0)):
        raise BadValue(f"{message}, not {value}")
    return float(value)


def as_coverage(value: object) -> float:
    """The share of events that a band is to hold."""
    if (coverage := share(value, "coverage")) == 1:
        raise BadValue("coverage must be below 1, such as 0.9")
    return coverage
