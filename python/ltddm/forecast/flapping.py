"""A stream that keeps alarming and recovering has one incident, which lasts until it settles."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ltddm.forecast.results import Report
from ltddm.forecast.styles import Floats

FLAPPING = 3  # alarms in a row, between which the stream has not settled
SETTLING_EVENTS = 20  # after a recovery, by which a stream has settled
SETTLING_SECONDS = 12 * 3600  # or this long, so that each night of a nightly job stands alone


@dataclass
class _Spell:
    """A stream's alarms since it was last settled."""

    alarms: int = 1
    told: list[str] = field(default_factory=list)  # the statuses of its open incident
    recovery: Any = None  # the report of its last recovery, unless it has alarmed since
    events: int = 0  # since that recovery
    counted: float = 0  # the time up to which those are counted


class Flapping:
    """Takes and gives reports whose times are as the forecaster's core counts them."""

    def __init__(self, memory: Iterable[Any]) -> None:
        self._spells = {stream: _Spell(**fields) for stream, fields in memory}
        self._settling = {stream for stream, spell in self._spells.items() if spell.recovery}

    def memory(self) -> list[Any]:
        return [(stream, vars(spell)) for stream, spell in self._spells.items()]

    def damp(
        self, reports: list[Report], times: Callable[[str], Floats], now: float, second: float
    ) -> list[Report]:
        """Leave out what an open incident has told, and hold back a recovery that may not last.

        `times` gives a stream's events in this batch. In a backlog, `now` is minus infinity.
        """
        longest, timed = SETTLING_SECONDS * second, []
        for report in reports:
            stream, time = report["stream"], report["time"]
            if stream in self._settling:
                own = times(stream)
                timed += self._settle(stream, own[: own.searchsorted(time)], time, longest)
            if self._is_news(report):
                timed.append((time, report))
        for stream in sorted(self._settling, key=str):
            own = times(stream)
            timed += self._settle(stream, own, max(now, own[-1]) if len(own) else now, longest)
        return [report for _, report in sorted(timed, key=lambda pair: pair[0])]

    def _is_news(self, report: Report) -> bool:
        stream, status = report["stream"], report["status"]
        spell = self._spells.setdefault(stream, _Spell())
        if status == "recovered":
            spell.recovery, spell.events, spell.counted = report, 0, report["time"]
            self._settling.add(stream)
            if spell.alarms < FLAPPING:
                spell.told = []
            return not spell.told
        spell.alarms += spell.recovery is not None
        spell.recovery = None
        self._settling.discard(stream)
        if news := status not in spell.told:
            spell.told.append(status)
        return news

    def _settle(
        self, stream: str, times: Floats, now: float, longest: float
    ) -> list[tuple[float, Report]]:
        """Count the stream's good events. If it has settled, give any recovery that was held."""
        spell, enough = self._spells[stream], math.inf
        if len(times) and len(fresh := times[times.searchsorted(spell.counted, "right") :]):
            if len(fresh) >= (lacking := SETTLING_EVENTS - spell.events):
                enough = fresh[lacking - 1]
            spell.events, spell.counted = spell.events + len(fresh), float(fresh[-1])
        if (settled := min(enough, spell.recovery["time"] + longest)) > now:
            return []
        del self._spells[stream]
        self._settling.remove(stream)
        return [(settled, spell.recovery)] if spell.told else []
