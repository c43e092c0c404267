"""A host that falls silent has one incident, in place of an alarm for each of its streams."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from ltddm.data.times import unix_unit
from ltddm.forecast.results import Change, Report
from ltddm.forecast.styles import Floats
from ltddm.forecast.traffic import NO_TRAFFIC, Traffic

SILENT = 3  # streams that a host must miss, with nothing heard between, to be taken as silent
BOOT = 600  # seconds after its first line, by which a host has started its services
_NAME = "host {}"  # as which it is reported
_NO_SILENCE = -math.inf, -math.inf

Expected = Callable[[str], tuple[float, float] | None]  # a stream's forecast, and its band's end


@dataclass
class _Excused:
    """An overdue stream that its host's incident stands for."""

    report: Report
    host: str
    wait: float  # how long after its last event it was overdue
    until: float  # it has that long again once its host is up


class Silence:
    """Takes and gives reports whose times are as the forecaster's core counts them."""

    def __init__(self, memory: dict[str, Any], expected: Expected) -> None:
        self._expected = expected
        self._host_of: dict[str, str] = {}
        self._streams: dict[str, set[str]] = defaultdict(set)
        self._place(memory.get("hosts", {}))
        self._heard: dict[str, float] = memory.get("heard", {})  # each stream and host, last
        # Each host's latest silence: when it began, and when it ended, which may be infinity.
        self._silences: dict[str, tuple[float, float]] = memory.get("silences", {})
        self._excused = {k: _Excused(**fields) for k, fields in memory.get("excused", {}).items()}
        self._alarmed = set(memory.get("alarmed", ()))  # the streams that were reported themselves
        self._traffic = NO_TRAFFIC  # the last batch, whose outages may yet be reported
        self._before: dict[str, float] = {}  # what that batch changed in `_heard`

    def memory(self) -> dict[str, Any]:
        return {
            "hosts": self._host_of,
            "heard": self._heard,
            "silences": self._silences,
            "excused": {stream: vars(excuse) for stream, excuse in self._excused.items()},
            "alarmed": list(self._alarmed),
        }

    def hear(self, traffic: Traffic, hosts: dict[str, str]) -> list[Report]:
        """Take a batch, and report the hosts that are back. A stream of several hosts has ""."""
        self._place({stream: host and _NAME.format(host) for stream, host in hosts.items()})
        self._traffic, self._before = traffic, {}
        for stream, time in traffic.latest().items() if self._host_of else ():
            for name in (stream, self._host_of[stream]) if stream in self._host_of else ():
                self._before.setdefault(name, before := self._heard.get(name, -math.inf))
                self._heard[name] = max(before, time)
        silent = [host for host, (_, until) in self._silences.items() if until == math.inf]
        return [back for host in silent for back in self._listen(host)]

    def times(self, name: str) -> Floats:
        """The events of a stream, or of a host, in the last batch."""
        return self._traffic.times(*self._streams.get(name, [name]))

    def fold(self, reports: list[Report], now: float) -> list[Report]:
        """Put a host's reports in place of its streams'. In a backlog, `now` is minus infinity."""
        told, begun = [], self._begun(reports)
        for place, report in enumerate(reports):
            if excuse := self._excused.pop(stream := report["stream"], None):
                if excuse.until < report["time"]:
                    told.append(self._told(excuse.report))
                elif report["status"] == "recovered" and stream not in self._alarmed:
                    continue
            if place in begun:
                host, since, missed = begun[place]
                self._silences[host] = since, math.inf
                told += [report | {"stream": host, "streams": missed}, *self._listen(host)]
            if not self._excuse(report):
                told.append(self._told(report))
        for stream in [stream for stream, excuse in self._excused.items() if excuse.until < now]:
            told.append(self._told(self._excused.pop(stream).report))
        return told

    def _place(self, hosts: dict[str, str]) -> None:
        for stream, host in hosts.items():
            if before := self._host_of.pop(stream, None):
                self._streams[before].remove(stream)
            if host:
                self._host_of[stream] = host
                self._streams[host].add(stream)

    def _begun(self, reports: list[Report]) -> dict[int, tuple[str, float, list[str]]]:
        """The host, start and missed streams of each new silence, by its first report's place."""
        places, times = defaultdict(list), cache(self.times)
        for place, report in enumerate(reports):
            if host := self._host_of_overdue(report):
                since = self._last(host, times(host), report["deadline"])
                if self._silences.get(host, _NO_SILENCE)[0] < since < report["predicted"]:
                    places[host, since].append(place)
        begun = {}
        for (host, since), own in places.items():
            missed = {reports[place]["stream"] for place in own}
            now = min(reports[own[-1]]["time"], _next(times(host), since))
            # Those that are past their bands are evidence already, or each would alarm in turn.
            bands = {stream: self._expected(stream) for stream in self._streams[host]}
            missed |= {k for k, band in bands.items() if band and since < band[0] <= band[1] < now}
            if len(missed) >= SILENT:
                begun[own[0]] = host, since, sorted(missed)
        return begun

    def _listen(self, host: str) -> list[Report]:
        """End a host's silence, if it is heard again."""
        since, _ = self._silences[host]
        if (until := _next(self.times(host), since)) == math.inf:
            return []
        self._silences[host] = since, until
        for excuse in self._excused.values():
            if excuse.host == host:
                excuse.until = min(excuse.until, _up(since, until) + excuse.wait)
        return [Change(host, "recovered", until, None, None)._asdict()]

    def _excuse(self, report: Report) -> bool:
        """Whether the stream was missed during its host's latest silence."""
        if not (host := self._host_of_overdue(report)):
            return False
        since, until = self._silences.get(host, _NO_SILENCE)
        stream, deadline = report["stream"], report["deadline"]
        if deadline < since or report["predicted"] > until:
            return False
        last = self._last(stream, self.times(stream), deadline)
        wait = deadline - last if last <= deadline else math.inf  # for one that is back already
        self._excused[stream] = _Excused(report, host, wait, _up(since, until) + wait)
        return True

    def _host_of_overdue(self, report: Report) -> str | None:
        return self._host_of.get(report["stream"]) if report["status"] == "overdue" else None

    def _last(self, name: str, times: Floats, until: float) -> float:
        """The last of a batch's times up to a moment, or else the last of earlier batches."""
        before = self._before.get(name, self._heard.get(name, -math.inf))
        place = times.searchsorted(until, "right")
        return max(float(times[place - 1]), before) if place else before

    def _told(self, report: Report) -> Report:
        well = report["status"] == "recovered"
        (self._alarmed.discard if well else self._alarmed.add)(report["stream"])
        return report


def _up(since: float, until: float) -> float:
    """When a host that was silent is running again. A short silence was no long boot."""
    return until + min(until - since, BOOT * (unix_unit(until) or 1))


def _next(times: Floats, after: float) -> float:
    place = times.searchsorted(after, "right")
    return float(times[place]) if place < len(times) else math.inf
