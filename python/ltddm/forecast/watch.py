"""Reports streams as they become overdue and as they recover."""

import math
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ltddm import storage
from ltddm.forecast import styles
from ltddm.forecast.forecaster import Forecaster
from ltddm.forecast.lines import Event

_UNIX_UNITS = (1, 1e3, 1e6, 1e9)  # to a second


class Watch:
    """`clock` is "wall", "log" or "auto". Under "log", now is the log's latest time plus the
    seconds since that arrived. `report` is called with each change.
    """

    def __init__(
        self,
        forecaster: Forecaster,
        overdue: list[str],
        clock: str,
        report: Callable[[dict[str, Any]], None],
    ) -> None:
        self.forecaster, self.unsaved = forecaster, True
        self._overdue, self._clock, self._report = set(overdue), clock, report
        self._deadlines: dict[str, float] = {}  # of the streams that are not overdue
        self._soonest = math.inf  # no deadline is before this
        self._latest, self._arrived = -math.inf, time.monotonic()
        self._style = styles.NUMBER
        # For each restored stream: its last time, whether it has states, and its events so far.
        self._known: dict[str, tuple[float, bool, int]] = {}
        if forecaster.streams:
            now: Any = {"numbers": 0.0, "datetimes with a zone": datetime.now(UTC)}
            table = forecaster.status(now.get(forecaster._sort, datetime.now()))
            for row in table.to_dict("records"):
                last, self._style = styles.parse(row["last"])
                self._known[row["stream"]] = last, row.get("state") in ("on", "off"), row["events"]
                self._latest = max(self._latest, last)
                self._expect(row["stream"])

    def learn(self, event: Event) -> None:
        seconds, style = styles.parse(event.time)
        self.forecaster._check_sort(style, "its time is one of the")
        if self._replayed(event, seconds):
            return
        if not self._by_wall(max(seconds, self._latest), style):
            self._check(seconds)
        before = (
            self.forecaster.predict_one(event.stream) if event.stream in self._overdue else None
        )
        self.forecaster.learn_one(*event)
        self.unsaved, self._style = True, style
        if seconds > self._latest:
            self._latest, self._arrived = seconds, time.monotonic()
        if before and before != self.forecaster.predict_one(event.stream):
            self._overdue.remove(event.stream)
            self._tell(event.stream, "recovered", event.time, before)
        self._expect(event.stream)

    def check(self) -> None:
        """Report the streams that are overdue by now."""
        unit = _unit(self._latest, self._style) or 1
        if not self._by_wall(self._latest, self._style):
            self._check(self._latest + (time.monotonic() - self._arrived) * unit)
        elif self._style.sort == "datetimes without a zone":
            self._check(styles.parse(datetime.now())[0])
        else:
            self._check(time.time() * unit)

    def save(self, path: Path) -> None:
        saved = self.forecaster._to_archive()
        saved.header["overdue"] = sorted(self._overdue, key=str)
        storage.write(path, saved)
        self.unsaved = False

    def _by_wall(self, seconds: float, style: styles.Style) -> bool:
        return self._clock == "wall" or (self._clock == "auto" and bool(_unit(seconds, style)))

    def _replayed(self, event: Event, seconds: float) -> bool:
        """Whether the restored state has had this event. Counting keeps its tallies exact."""
        if event.stream not in self._known:
            return False
        last, has_states, count = self._known[event.stream]
        if has_states != (event.state is not None):
            return False  # it was refused then, and will be again
        if seconds > last or not count:
            del self._known[event.stream]
            return False
        self._known[event.stream] = last, has_states, count - 1
        return True

    def _expect(self, stream: str) -> None:
        self._deadlines.pop(stream, None)
        if stream not in self._overdue and (forecast := self.forecaster.predict_one(stream)):
            deadline = forecast.deadline
            if deadline == deadline:  # it is NaT if it is past the last datetime
                self._deadlines[stream] = seconds = styles.parse(deadline)[0]
                self._soonest = min(self._soonest, seconds)

    def _check(self, now: float) -> None:
        if now <= self._soonest:
            return
        due = [stream for stream, deadline in self._deadlines.items() if deadline < now]
        for stream in sorted(due, key=self._deadlines.__getitem__):
            self._tell(stream, "overdue", self._style.one(now), self.forecaster.predict_one(stream))
            self._overdue.add(stream)
            del self._deadlines[stream]
            self.unsaved = True
        self._soonest = min(self._deadlines.values(), default=math.inf)

    def _tell(self, stream: str, status: str, now: Any, forecast: Any) -> None:
        self._report(
            {
                "stream": stream,
                "status": status,
                "time": now,
                "predicted": forecast.time,
                "deadline": forecast.deadline,
            }
        )


def _unit(value: float, style: styles.Style) -> float | None:
    """How many of a time's units make a second, if it can be read as a date of our day."""
    if style.type != "number":
        return 1
    return next((unit for unit in _UNIX_UNITS if 1e9 <= value / unit < 4e9), None)
