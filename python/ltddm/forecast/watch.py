"""Reports the streams of a live log as their alarms begin and end."""

import math
import time
import warnings
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.times import describe
from ltddm.errors import BadValue
from ltddm.forecast.clocks import Lengths, later, per_second, seconds_between, typical, wall_time
from ltddm.forecast.forecaster import Forecaster
from ltddm.forecast.results import Change
from ltddm.io import LineReader, Schema
from ltddm.io.follow import Rest
from ltddm.io.table.schema import UNIX

Report = dict[str, Any]  # a Change, as JSON holds it

PATIENCE = 5.0  # seconds for which a source may stall while it still has a backlog to give
_PRESENT = 2.0  # seconds: a line as young as this is no part of a backlog
_BANNER = 10  # unreadable lines with which a log may begin
_SHOWN_SKIPS = 10  # of one batch


def judged_at(forecaster: Forecaster, memory: dict[str, Any]) -> Any:
    """When a saved watch last judged its streams, or else their latest time."""
    now = memory.get("now")
    return pd.Timestamp(now) if isinstance(now, str) else forecaster.latest if now is None else now


class Watch:
    """Takes a log's bytes as they come, and gives what is to be reported.

    Args:
        clock: What now is: "wall", "log" (its latest time, plus the seconds since that came) or
            "auto", which is "wall" for dates and Unix times.
        lengths: The grace, and the streams that must run even if they never have.
        reading: The options of `ltddm.read`.
        memory: What `memory` gave when the forecaster was saved, or None for a new watch.
    """

    def __init__(
        self,
        forecaster: Forecaster,
        clock: str = "auto",
        lengths: Lengths | None = None,
        reading: dict[str, Any] | None = None,
        memory: dict[str, Any] | None = None,
    ) -> None:
        self.forecaster, self._clock, self._lengths = forecaster, clock, lengths or Lengths()
        memory = {"held": {}} if memory is None else memory
        model = forecaster.model
        fields = memory.get("schema") or (model and model.fitted_.inputs.schema)
        self._schema = Schema.from_json(fields) if fields else None
        self.reader = LineReader(self._schema, **reading or {})
        self.skipped, self.changed, self._has_read = 0, True, False
        self._latest = forecaster.latest
        self._began = memory.get("began", time.time())
        self.now = judged_at(forecaster, memory)
        # While a new watch reads the log's history, the alarms that have begun and not yet ended.
        self._held: dict[str, Report] | None = memory.get("held")
        self._caught_up, self._lag = False, math.inf
        self._arrived = self._gained = time.monotonic()
        if self._latest is not None:
            self._lengths.apply(forecaster, self._latest, self._latest)
            # The log's clock goes on from where it stood, or what was overdue would recover.
            self._arrived -= max(0, seconds_between(self._latest, self.now))

    def take(self, data: bytes, rest: Rest) -> list[Report]:
        """Learn the next bytes, and judge the streams unless the source has more to give."""
        reports = self._learn(*self.reader.read(data)) if data else []
        if rest == "waiting":
            return reports
        self._check_read(allowed=_BANNER)
        self._caught_up |= rest == "none" or time.monotonic() - self._gained > PATIENCE
        return reports + self._judge() if self._caught_up else reports

    def close(self) -> list[Report]:
        """At the end of the input."""
        reports = self._learn(*self.reader.close())
        self._check_read(allowed=0)
        return reports + self._judge()

    def memory(self) -> dict[str, Any]:
        """What a restart needs beside the forecaster, as JSON values."""
        # A schema that has read no event is no guide to the next log.
        schema = None if self._latest is None else self.reader.schema or self._schema
        return {
            # After a rotation, the log's first line may be in another year.
            "schema": schema and replace(schema, year=None).to_json(),
            "began": self._began,
            "now": _plain(self.now),
            "held": self._held,
        }

    def _check_read(self, allowed: int) -> None:
        """A watch that can read nothing must not look like one that finds nothing wrong."""
        schema = self.reader.schema
        if schema and self.skipped > allowed and not (self._has_read or schema.where):
            raise BadValue(f"no line could be read as {schema}")

    def _learn(self, log: EventLog, skipped: list[tuple[int, str]]) -> list[Report]:
        self.skipped += len(skipped)
        for number, reason in skipped[:_SHOWN_SKIPS]:
            warnings.warn(f"line {number} is skipped: {reason}", stacklevel=2)
        if (more := len(skipped) - _SHOWN_SKIPS) > 0:
            warnings.warn(f"so are {more:,} more, up to line {skipped[-1][0]}", stacklevel=2)
        if (rows := log.switches()).empty:
            return []
        times = self._in_sort(pd.Index(rows["time"]))
        if self._latest is None:
            self._begin(times)
        states = None if log.state is None else rows["state"]
        changes = self.forecaster.follow(rows["stream"], times, states)
        self.changed = self._has_read = True
        if (latest := self.forecaster.latest) != self._latest:
            self._latest, self._arrived = latest, time.monotonic()
            self._note_progress()
        return self._told(changes, history=self._by_wall(self._latest))

    def _in_sort(self, times: pd.Index) -> pd.Index:
        """A state that began with Unix numbers keeps them, even if the reader makes dates."""
        schema, latest = self.reader.schema, self._latest
        if schema and schema.time_format in UNIX and isinstance(latest, float):
            microseconds = pd.DatetimeIndex(times).as_unit("us").astype("int64")
            times = microseconds / UNIX[schema.time_format]
        if latest is not None and describe(times) != (known := describe(pd.Index([latest]))):
            raise BadValue(
                f"the log's times are {describe(times)}, but those learned so far are {known}: "
                "give the same `zone` and `time_format` as before, or start a new state"
            )
        return times

    def _begin(self, times: pd.Index) -> None:
        """The first lines show the sort and the unit of the log's times."""
        like = typical(times)
        if self.now is None:
            self._lengths.apply(self.forecaster, like, times[0])
            return
        # While the log was empty, the expected streams were kept by this computer's clock.
        self.now = None
        for stream in self.forecaster.streams:
            self.forecaster.forget(stream)
        now = wall_time(like) if self._by_wall(like) else times[0]
        self._lengths.apply(self.forecaster, like, later(now, self._began - time.time()))
        self.forecaster.changes(now)  # which have been reported

    def _note_progress(self) -> None:
        """A backlog gains on the clock. It ends when it reaches the present, or stops gaining."""
        by_wall = self._by_wall(self._latest)
        lag = seconds_between(self._latest, wall_time(self._latest)) if by_wall else 0
        self._caught_up |= lag < _PRESENT
        if lag < self._lag - _PRESENT:
            self._lag, self._gained = lag, time.monotonic()

    def _judge(self) -> list[Report]:
        if (latest := self._latest) is None:
            if not self._lengths.expected or self.forecaster.model:
                return []
            if self.now is None or self._lengths.expected.keys() - set(self.forecaster.streams):
                began = datetime.fromtimestamp(self._began, UTC)
                self._lengths.apply(self.forecaster, began, began)
            self.now = datetime.now(UTC)
        elif self._by_wall(latest):
            self.now = wall_time(latest)
        else:
            self.now = later(latest, time.monotonic() - self._arrived)
        reports = self._told(self.forecaster.changes(self.now), history=True)
        if self._held is not None:
            reports, self._held, self.changed = list(self._held.values()), None, True
        return reports

    def _told(self, changes: list[Change], history: bool) -> list[Report]:
        """Of a log's history, only the alarms that last until the present are worth a report."""
        reports = [{k: _plain(v) for k, v in change._asdict().items()} for change in changes]
        self.changed |= bool(reports)
        if self._held is None:
            return reports
        if not history:
            self._held = None
            return reports
        for report in reports:
            self._held.pop(report["stream"], None)
            if report["status"] != "recovered":
                self._held[report["stream"]] = report
        return []

    def _by_wall(self, moment: Any) -> bool:
        return self._clock == "wall" or (self._clock == "auto" and bool(per_second(moment)))


def _plain(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value
