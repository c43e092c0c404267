"""What a question is about: some streams by name, or the first of several under a new name."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from ltddm.data.given import as_labels
from ltddm.errors import BadValue, listed

Streams = str | Iterable[Any] | Mapping[str, Any]


class Targets(NamedTuple):
    names: tuple[str, ...]
    members: list[list[int]]  # the numbers of each one's streams; empty if each stream is one

    @classmethod
    def of(cls, asked: Streams | None, streams: tuple[str, ...]) -> Self:
        """None is every stream."""
        if asked is None:
            return cls(streams, [])
        if isinstance(asked, Mapping):
            groups = dict(zip(as_labels(asked), map(_names, asked.values()), strict=True))
        else:
            groups = {name: (name,) for name in _names(asked)}
        if not groups or not all(groups.values()):
            raise BadValue("streams must name at least one stream, as must each group in it")
        numbers = {name: number for number, name in enumerate(streams)}
        if unknown := sorted(set().union(*groups.values()) - set(numbers)):
            raise BadValue(f"no stream is named {listed(unknown)}; there are {listed(streams)}")
        return cls(tuple(groups), [[numbers[name] for name in own] for own in groups.values()])


def _names(asked: Any) -> tuple[str, ...]:
    several = isinstance(asked, Iterable) and not isinstance(asked, str)
    return tuple(dict.fromkeys(map(str, asked if several else [asked])))
