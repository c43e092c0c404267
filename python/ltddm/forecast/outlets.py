"""All that a watch writes: its reports, and its state."""

import sys
import time
from typing import Any

from ltddm.forecast.delivery import Notifier, Printer
from ltddm.forecast.state_file import StateFile
from ltddm.forecast.watch import Report, Watch

LAST_DELIVERY = 5.0  # seconds for which a watch that is ending waits for its notifications


class Outlets:
    """Reports that could not be delivered are saved with its state."""

    def __init__(
        self,
        watcher: Watch,
        state: StateFile | None,
        notifiers: list[Notifier],
        memory: dict[str, Any],
    ) -> None:
        self._watcher, self._state, self._notifiers = watcher, state, notifiers
        self._printer = Printer(sys.stdout.fileno())
        self._printer.pending += memory.get("unprinted", [])
        for notifier in notifiers:
            notifier.send(memory.get("unsent", []))
        self._saved_pending = 0

    def send(self, reports: list[Report]) -> None:
        for notifier in self._notifiers:
            notifier.send(reports)
        self._printer.send(reports)

    def troubles(self) -> tuple[int, bool]:
        """How many reports wait, and whether saving fails."""
        pending = len(self._printer.pending) + len(self._unsent())
        return pending, bool(self._state and self._state.failing)

    def save_if_due(self, in_backlog: bool) -> None:
        if not self._state or not self._state.is_due(in_backlog):
            return
        pending, failing = self.troubles()
        if self._watcher.changed or failing or pending != self._saved_pending:
            self._watcher.changed, self._saved_pending = False, pending
            self._state.try_to_save(self._watcher.forecaster, self._memory())

    def close(self) -> None:
        until = time.monotonic() + LAST_DELIVERY
        for notifier in self._notifiers:
            notifier.close(until)
        if self._state:
            self._state.save(self._watcher.forecaster, self._memory())

    def _unsent(self) -> list[Report]:
        """Each service has had the reports up to some point, so the longest rest holds all."""
        return max((notifier.pending[:] for notifier in self._notifiers), key=len, default=[])

    def _memory(self) -> dict[str, Any]:
        pending = {"unprinted": self._printer.pending, "unsent": self._unsent()}
        return self._watcher.memory() | pending
