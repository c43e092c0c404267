"""The events of one batch of a live log, by stream."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ltddm.forecast.styles import Floats

_NEVER = np.zeros(0)


class Traffic:
    """`codes` index `names`, and `seconds` are times as the forecaster's core counts them."""

    def __init__(self, names: Iterable[str], codes: NDArray[np.intp], seconds: Floats) -> None:
        self.places = {name: place for place, name in enumerate(names)}
        self._codes, self._seconds = codes, seconds

    def times(self, *streams: str) -> Floats:
        """When any of these streams had an event, in order and each time once."""
        places = [self.places[name] for name in streams if name in self.places]
        if not places:
            return _NEVER
        return np.unique(np.concatenate([self._by_stream[place] for place in places]))

    def latest(self) -> dict[str, float]:
        """The time of each stream's last event."""
        found = np.full(len(self.places), -np.inf)
        np.maximum.at(found, self._codes, self._seconds)
        return dict(zip(self.places, found.tolist(), strict=True))

    @cached_property
    def _by_stream(self) -> list[Floats]:
        """Most batches hold no incident, and so are never sorted."""
        narrow = self._codes.astype(np.min_scalar_type(len(self.places)))  # for a radix sort
        ends = np.bincount(self._codes, minlength=len(self.places)).cumsum()
        return np.split(self._seconds[np.argsort(narrow, kind="stable")], ends[:-1])


NO_TRAFFIC = Traffic((), np.zeros(0, np.intp), _NEVER)
