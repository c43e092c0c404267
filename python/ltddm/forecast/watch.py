"""Reports the streams of a live log as their alarms begin and end."""

import math
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.times import as_times
from ltddm.errors import BadType, BadValue, warn
from ltddm.forecast.clocks import Lengths, in_zone, is_date, local_zone, second, typical, wall_time
from ltddm.forecast.echo import Reader
from ltddm.forecast.forecaster import Forecaster
from ltddm.forecast.incidents import Incidents
from ltddm.forecast.results import Report
from ltddm.forecast.styles import parse, to_seconds
from ltddm.forecast.traffic import Traffic
from ltddm.io import Schema
from ltddm.io.follow import Rest
from ltddm.io.table.schema import UNIX

END: tuple[bytes, Any] = b"", "end"  # what a watch takes last, when its source has ended
PATIENCE = 5.0  # seconds for which a source may stall while it still has a backlog to give
_PRESENT = 2.0  # seconds: a line as young as this is no part of a backlog
_SHOWN_SKIPS = 10  # of one batch


def judged_at(forecaster: Forecaster, memory: dict[str, Any]) -> Any:
    """When a saved watch last judged its streams, or else their latest time."""
    now = memory.get("now")
    return pd.Timestamp(now) if isinstance(now, str) else forecaster.latest if now is None else now


class Watch:
    """Takes a log's bytes as they come, and gives what is to be reported.

    Args:
        memory: What the method `memory` gave when the forecaster was saved, if it was.
        lengths: The grace, and the streams that must run even if they never have.
        clock: What now is: "wall", "log" (its latest time, plus the seconds since that came) or
            "auto", which is "wall" for dates and Unix times.
        reading: The options of `ltddm.read`.
    """

    def __init__(
        self,
        forecaster: Forecaster,
        memory: dict[str, Any],
        lengths: Lengths,
        clock: str = "auto",
        **reading: Any,
    ) -> None:
        self.forecaster, self._clock = forecaster, clock
        self._lengths = replace(lengths, expected=memory.get("expected", {}) | lengths.expected)
        model = forecaster.model
        fields = memory.get("schema") or (model and model.fitted_.inputs.schema)
        self._schema = Schema.from_json(fields) if fields else None
        self._zone = reading.get("zone") or (self._schema and self._schema.zone)
        self._local = local_zone()
        if clock != "log" and not self._schema and forecaster.latest is None:
            reading["zone"] = self._zone or self._local  # or a change of clocks is an outage
        self.reader = Reader(self._schema, **reading)
        self._follows = self._schema.follows if self._schema else ()
        self._year_given = reading.get("year") is not None
        self._incidents = Incidents(forecaster, memory.get("incidents", {}))
        self.skipped, self.changed = 0, True
        self.now: Any = judged_at(forecaster, memory)
        self._latest = forecaster.latest
        self._began = memory.get("began", time.time())
        self.read_until = memory.get("read_until", self._began)  # by this computer's clock
        # While a new watch reads the log's history, it holds back each stream's last report.
        self._held = memory.get("held", {} if self._latest is None else None)
        self._caught_up, self._lag = False, math.inf
        self._arrived = self._gained = time.monotonic()
        if self._latest is not None:
            if not (self._schema and self._schema.by_jobs):
                self.reader.take_over(_switched(forecaster))
            self._lengths.apply(forecaster, self._latest, self._latest, self._zone)
            # The log's clock goes on from where it stood, or what was overdue would recover.
            self._arrived -= max(0, (self.now - self._latest) / second(self._latest))
        elif not model:  # until the log has a line, expected streams go by this computer's clock
            began = datetime.fromtimestamp(self._began, UTC)
            self._lengths.apply(forecaster, began, began, self._zone)

    def take(self, data: bytes, rest: Rest | Literal["end"]) -> list[Report]:
        """Learn the next bytes, and judge the streams unless the source has more to give."""
        reports = self._learn(*self.reader.read(data)) if data else []
        if rest == "waiting":
            return reports
        self.read_until = time.time() - _PRESENT
        if rest == "end":
            reports += self._learn(*self.reader.close())
        self._caught_up |= rest != "unknown" or time.monotonic() - self._gained > PATIENCE
        return reports + self._judge() if self._caught_up else reports

    def memory(self) -> dict[str, Any]:
        """What a restart needs beside the forecaster, as JSON values."""
        memory = {"now": _plain(self.now), "held": self._held, "read_until": self.read_until}
        memory["incidents"] = self._incidents.memory()
        if self._latest is None:  # a schema that has read no event is no guide to the next log
            return memory | {"began": self._began, "expected": self._lengths.expected}
        schema = self.reader.schema or self._schema
        # After a rotation the first line may be in a later year, so a given one is only followed.
        schema = schema and replace(schema, year=None, follows=self._follows)
        return memory | {"schema": schema and schema.to_json()}

    def _learn(self, log: EventLog, skipped: list[tuple[int, str]]) -> list[Report]:
        for stream in self.reader.retired():
            warn(f"{stream!r} is forgotten, since each of its jobs is now a stream")
            self.forecaster.forget(stream)
        self.skipped += len(skipped)
        for number, reason in skipped[:_SHOWN_SKIPS]:
            warn(f"line {number} is skipped: {reason}")
        if (more := len(skipped) - _SHOWN_SKIPS) > 0:
            warn(f"so are {more:,} more, up to line {skipped[-1][0]}")
        if (rows := log.switches()).empty:
            return []
        times, schema = in_zone(pd.Index(rows["time"]), self._local), self.reader.schema
        if self._year_given and isinstance(first := times[0], pd.Timestamp):
            self._follows, self._year_given = (first.year, first.month), False
        if self._latest is None:
            self._begin(typical(times), times[0])
        elif schema and schema.time_format in UNIX and isinstance(self._latest, float):
            # A state that began with Unix numbers keeps them, even if the reader makes dates.
            times = pd.DatetimeIndex(times).as_unit("us").astype("int64") / UNIX[schema.time_format]
        states = None if log.state is None else rows["state"]
        codes, names = pd.factorize(rows["stream"])
        times = as_times(times)
        try:
            changes = self.forecaster.follow(pd.Categorical.from_codes(codes, names), times, states)
        except BadType as error:
            advice = "give the same `zone` and `time_format` as before, or start a new state"
            raise BadValue(f"{error}: {advice}") from None
        self.changed = True
        if (latest := self.forecaster.latest) != self._latest:
            self._advance(latest)
        sure = (seconds := to_seconds(times)) <= parse(latest)[0]  # and not wildly far ahead
        traffic = Traffic(names.tolist(), codes[sure], seconds[sure])
        return self._told(self._incidents.among(changes, traffic, self.reader.hosts))

    def _begin(self, like: Any, first: Any) -> None:
        """The first lines show the sort and unit of the log's times, so expect streams in those."""
        if not self.forecaster.model:
            for stream in self.forecaster.streams:
                self.forecaster.forget(stream)
        if not self._by_wall(like):
            self._held = None  # its history is its present
        if self.now is None:
            self._lengths.apply(self.forecaster, like, first, self._zone)
            return
        # They have been expected since the watch began, and their alarms have been reported.
        self.now = wall_time(like) if self._by_wall(like) else first
        since = self.now - (time.time() - self._began) * second(like)
        self._lengths.apply(self.forecaster, like, since, self._zone)
        self.forecaster.changes(self.now)

    def _advance(self, latest: Any) -> None:
        """A backlog gains on the clock. It ends when it reaches the present, or stops gaining."""
        self._latest, self._arrived = latest, time.monotonic()
        lag = (self._present() - latest) / second(latest)
        self._caught_up |= lag < _PRESENT
        if lag < self._lag - _PRESENT:
            self._lag, self._gained = lag, self._arrived

    def _present(self) -> Any:
        if (latest := self._latest) is None:
            return datetime.now(UTC)
        if self._by_wall(latest):
            return wall_time(latest)
        return latest + (time.monotonic() - self._arrived) * second(latest)

    def _by_wall(self, moment: Any) -> bool:
        return self._clock == "wall" or (self._clock == "auto" and is_date(moment))

    def _judge(self) -> list[Report]:
        if self._latest is None and (self.forecaster.model or not self._lengths.expected):
            return []
        self.now = self._present()
        changes = self.forecaster.changes(self.now)
        self.changed |= bool(changes)
        reports = self._told(self._incidents.at(changes, self.now))
        if self._held is not None:  # of the history, only alarms that still stand are reported
            reports = [held for held in self._held.values() if held["status"] != "recovered"]
            self._held, self.changed = None, True
        return reports

    def _told(self, reports: list[Report]) -> list[Report]:
        self.changed |= bool(reports)
        if self._held is None:
            return reports
        self._held |= {report["stream"]: report for report in reports}
        return []


def _switched(forecaster: Forecaster) -> dict[str, bool]:
    """For each stream that has had events, whether they are states."""
    table = forecaster.status(forecaster.latest).reindex(columns=["stream", "events", "state"])
    table = table[table["events"] > 0]
    return dict(zip(map(str, table["stream"]), table["state"].notna(), strict=True))


def _plain(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value
