"""Reports streams as their alarms begin and end."""

import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from ltddm.forecast.forecaster import Change, Forecaster
from ltddm.forecast.lines import Event

_UNIX_UNITS = (1, 1e3, 1e6, 1e9)  # to a second


class Watch:
    """`clock` is "wall", "log" or "auto". Under "log", now is the log's latest time plus the
    seconds since that arrived. `report` is called with each change.
    """

    def __init__(
        self, forecaster: Forecaster, clock: str, report: Callable[[dict[str, Any]], None]
    ) -> None:
        self.forecaster, self.unsaved = forecaster, True
        self._clock, self._report = clock, report
        self._latest, self._arrived = forecaster.latest, time.monotonic()

    def learn(self, event: Event) -> None:
        self._tell(self.forecaster.follow(event.stream, [event.time], event.state))
        self.unsaved = True
        if (latest := self.forecaster.latest) != self._latest:
            self._latest, self._arrived = latest, time.monotonic()

    def check(self) -> None:
        """Report the alarms that have begun or ended by now."""
        if (latest := self._latest) is None:
            return
        dated = isinstance(latest, datetime)
        unit = 1 if dated else next((u for u in _UNIX_UNITS if 1e9 <= latest / u < 4e9), None)
        if self._clock == "wall" or (self._clock == "auto" and unit):
            now = datetime.now(latest.tzinfo) if dated else time.time() * (unit or 1)
        else:
            passed = time.monotonic() - self._arrived
            now = latest + (pd.Timedelta(seconds=passed) if dated else passed * (unit or 1))
        self._tell(self.forecaster.changes(now))

    def save(self, path: Path) -> None:
        self.forecaster.save(path)
        self.unsaved = False

    def _tell(self, changes: list[Change]) -> None:
        for change in changes:
            self._report(change._asdict())
            self.unsaved = True
