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

    def collect(self) -> Iterator[Any]:
        """Called for each scrape, so a watch that nobody scrapes pays nothing."""
        from prometheus_client.core import CounterMetricFamily as Counter
        from prometheus_client.core import GaugeMetricFamily as Gauge

        waiting, failing = self._outlets.pending(), self._outlets.save_failing
        yield Counter("ltddm_skipped_lines", "Lines that could not be read.", self._watch.skipped)
        yield Gauge("ltddm_pending_reports", "Reports that wait to be delivered.", waiting)
        yield Gauge("ltddm_save_failing", "1 while the state cannot be saved.", failing)
        if (now := self._watch.now) is None:
            return
        table = self._watch.forecaster.status(now)
        alarm = table["status"].isin(ALARMS)
        last, deadline = ((table[t] - now) / second(now) for t in ("last", "deadline"))
        for kind, name, meaning, values in (
            (Gauge, "alarm", "1 if the stream is overdue, too frequent or failed.", alarm),
            (Gauge, "status", "1, with the stream's status as a label.", [1] * len(table)),
            (Gauge, "silence_seconds", "The time since the stream's last event.", -last),
            (Gauge, "deadline_seconds", "The time left until the stream is overdue.", deadline),
            (Counter, "events", "The stream's events.", table["events"]),
        ):
            labels = ["stream", "status"] if name == "status" else ["stream"]
            family = kind(f"ltddm_{name}", meaning, labels=labels)
            for row, value in zip(table[labels].to_numpy(str).tolist(), values, strict=True):
                if math.isfinite(value):
                    family.add_metric(row, value)
            yield family
