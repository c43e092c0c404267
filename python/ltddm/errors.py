"""The errors that a user can mend. Any other exception is a fault of ours."""

from collections.abc import Iterable


class InputError(Exception):
    """A mistake in data, a file or a setting. Its message names the cause."""


class BadValue(InputError, ValueError):
    """A value that cannot be used."""


class BadType(InputError, TypeError):
    """A value of the wrong type."""


def listed(names: Iterable[str], most: int = 5) -> str:
    """The first few names, for a message."""
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
