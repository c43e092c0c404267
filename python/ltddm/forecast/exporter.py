"""A watch's streams and its own health, as metrics for Prometheus."""

import math
from collections.abc import Iterator
from typing import Any

from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.forecast.clocks import second
from ltddm.forecast.outlets import Outlets
from ltddm.forecast.results import ALARMS
from ltddm.forecast.watch import Watch

_METRICS: dict[str, tuple[str, list[str], str]] = {
    "skipped_lines": ("counter", [], "Lines that could not be read."),
    "pending_reports": ("gauge", [], "Reports that wait to be delivered."),
    "save_failing": ("gauge", [], "1 while the state cannot be saved."),
    "alarm": ("gauge", ["stream"], "1 if the stream is overdue, too frequent or failed."),
    "status": ("gauge", ["stream", "status"], "1, with the stream's status as a label."),
    "silence_seconds": ("gauge", ["stream"], "The time since the stream's last event."),
    "deadline_seconds": ("gauge", ["stream"], "The time left until the stream is overdue."),
    "events": ("counter", ["stream"], "The stream's events."),
}


class Exporter:
    """Serves until the process ends."""

    def __init__(self, host: str, port: int, watch: Watch, outlets: Outlets) -> None:
        self._watch, self._outlets = watch, outlets
        prometheus = require("prometheus_client", "alerts")
        (registry := prometheus.CollectorRegistry()).register(self)
        try:
            prometheus.start_http_server(port, host, registry)
        except OSError as error:
            raise BadValue(f"--metrics cannot listen on {host}:{port}: {error.strerror}") from None

    def describe(self) -> Iterator[Any]:
        """The metrics with no values, by which a scrape can ask for some of them by name."""
        return iter(_families().values())

    def collect(self) -> Iterator[Any]:
        """Called for each scrape, so a watch that nobody scrapes pays nothing."""
        families = _families()
        families["skipped_lines"].add_metric([], self._watch.skipped)
        families["pending_reports"].add_metric([], self._outlets.pending())
        families["save_failing"].add_metric([], self._outlets.save_failing)
        if (now := self._watch.now) is not None:
            table = self._watch.forecaster.status(now)
            last, deadline = ((table[t] - now) / second(now) for t in ("last", "deadline"))
            for name, values in {
                "alarm": table["status"].isin(ALARMS),
                "status": [1] * len(table),
                "silence_seconds": -last,
                "deadline_seconds": deadline,
                "events": table["events"],
            }.items():
                labels = table[_METRICS[name][1]].to_numpy(str).tolist()
                for row, value in zip(labels, values, strict=True):
                    if math.isfinite(value):
                        families[name].add_metric(row, value)
        return iter(families.values())


def _families() -> dict[str, Any]:
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    kinds: dict[str, Any] = {"counter": CounterMetricFamily, "gauge": GaugeMetricFamily}
    return {
        name: kinds[kind](f"ltddm_{name}", meaning, labels=labels)
        for name, (kind, labels, meaning) in _METRICS.items()
    }
