"""From the forecaster's changes to a watch's reports, in which one incident is one alarm."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.times import unix_unit
from ltddm.forecast.flapping import Flapping
from ltddm.forecast.forecaster import Forecaster
from ltddm.forecast.results import Change, Report
from ltddm.forecast.silence import Silence
from ltddm.forecast.styles import NUMBER, Floats, Style, parse
from ltddm.forecast.traffic import NO_TRAFFIC, Traffic

_TIMES = ("time", "predicted", "deadline")


class Incidents:
    """`memory` is what the method of that name gave."""

    def __init__(self, forecaster: Forecaster, memory: dict[str, Any]) -> None:
        self._forecaster = forecaster
        self._silence = Silence(memory.get("silence", {}), self._expected)
        self._flapping = Flapping(memory.get("flapping", ()))

    def memory(self) -> dict[str, Any]:
        return {"silence": self._silence.memory(), "flapping": self._flapping.memory()}

    def among(self, changes: list[Change], traffic: Traffic, hosts: dict[str, str]) -> list[Report]:
        """For what a batch showed. More of a backlog may follow, so it moves no clock."""
        back = self._silence.hear(traffic, hosts)
        reports = back + self._silence.fold(list(map(_counted, changes)), -math.inf)
        return self._damped(reports, self._silence.times, -math.inf, self._forecaster.latest)

    def at(self, changes: list[Change], now: Any) -> list[Report]:
        """For what the clock showed."""
        reports = self._silence.fold(list(map(_counted, changes)), seconds := _seconds(now))
        return self._damped(reports, NO_TRAFFIC.times, seconds, now)

    def _damped(
        self, reports: list[Report], times: Callable[[str], Floats], now: float, like: Any
    ) -> list[Report]:
        reports.sort(key=lambda report: report["time"])
        reports = self._flapping.damp(reports, times, now, unix_unit(like) or 1)
        return _written(reports, parse(like)[1]) if reports else []

    def _expected(self, stream: str) -> tuple[float, float] | None:
        forecast = self._forecaster.predict_one(stream)
        if forecast is None or _seconds(forecast.deadline) is None:
            return None
        return _seconds(forecast.time), _seconds(forecast.latest)


def _seconds(time: Any) -> Any:
    if isinstance(time, float):
        return time if time < math.inf else None
    return None if time is None or time is pd.NaT else parse(time)[0]


def _counted(change: Change) -> Report:
    """With times as the forecaster's core counts them."""
    stream, status, *times = change
    return dict(zip(Change._fields, (stream, status, *map(_seconds, times)), strict=True))


def _written(reports: list[Report], style: Style) -> list[Report]:
    """With times in the log's own style, as JSON holds them."""
    if style == NUMBER:
        return reports
    written = [dict(report) for report in reports]
    for key in _TIMES:
        known = [report for report in written if report[key] is not None]
        times = style.many(np.array([report[key] for report in known], float))
        for report, time in zip(known, times, strict=True):
            report[key] = time.isoformat()
    return written
