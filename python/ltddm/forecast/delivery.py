"""Where a watch's reports go: to its output, and to services. Neither makes the watch wait."""

import json
import math
import os
import select
import threading
import time
from collections import deque
from typing import Any

from ltddm.errors import warn
from ltddm.forecast.results import Report
from ltddm.forecast.service import Service

GATHER = 1.0  # seconds for which reports are gathered into one message
_GLANCE = 0.1  # seconds between a notifier's looks for new reports, and of a printer's patience
FIRST_RETRY, LONGEST_RETRY = 0.5, 60.0  # seconds; the wait doubles after each failure
_LONGEST_REST = 3600.0  # seconds that a service may ask for
MOST_PENDING = 100_000  # reports that wait for a service that is down; older ones are dropped
GIVE_UP = 86400.0  # seconds for which a message that some targets took is offered to the others


class Printer:
    """Writes reports as JSON lines. What a full disk or a full pipe refuses stays `pending`."""

    def __init__(self, descriptor: int, pending: list[Report]) -> None:
        self.pending, self._descriptor = deque(pending), descriptor
        self._written, self._failing = 0, False  # the bytes of the first line that are out

    @property
    def behind(self) -> bool:
        """Whether reports only wait for whoever reads them."""
        return bool(self.pending) and not self._failing

    def send(self, reports: list[Report]) -> None:
        self.pending += reports
        until = time.monotonic() + _GLANCE
        try:
            while self.pending:
                line = f"{json.dumps(self.pending[0])}\n".encode()
                while part := line[self._written :][: select.PIPE_BUF]:  # which a ready pipe takes
                    left = max(0, until - time.monotonic())
                    if not select.select([], [self._descriptor], [], left)[1]:
                        return
                    self._written += os.write(self._descriptor, part)
                self.pending.popleft()
                self._written, self._failing = 0, False
        except BrokenPipeError:
            raise
        except OSError as error:
            if not self._failing:
                warn(f"reports wait to be printed: {error.strerror}")
            self._failing = True


class _Backoff:
    """When to try again."""

    def __init__(self) -> None:
        self.wait, self.due = 0.0, -math.inf

    def fail(self, rest: float) -> None:
        self.wait = min(2 * self.wait, LONGEST_RETRY) if self.wait else FIRST_RETRY
        self.due = time.monotonic() + max(self.wait, rest)


class Notifier:
    """Sends what is `pending` to one service, on a thread of its own.

    A message that only some of the service's targets took is `unfinished`. It is tried again apart,
    so that one bad address keeps nothing from the others.
    """

    def __init__(
        self, service: Service, pending: list[Report], unfinished: list[dict[str, Any]]
    ) -> None:
        self.service, self.pending, self.unfinished = service, pending[:], unfinished[:]
        self._new, self._old = _Backoff(), _Backoff()  # for the pending, and for the unfinished
        self._closing, self._until = threading.Event(), math.inf
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def waiting(self) -> int:
        return len(self.pending) + sum(len(message["reports"]) for message in self.unfinished[:])

    def progress(self) -> list[int]:
        """Numbers that change whenever there is something new to save."""
        return [len(self.pending), *(len(message["reached"]) for message in self.unfinished[:])]

    def hurry(self, until: float) -> None:
        """Send what there is at once, and stop then, or at this `time.monotonic`."""
        self._until = until
        self._closing.set()

    def close(self, until: float) -> None:
        self.hurry(until)
        self._thread.join(max(0, until - time.monotonic()))
        if count := self.waiting():
            warn(f"{self.service.name} has not taken {count:,} of the reports")

    def _run(self) -> None:
        while (now := time.monotonic()) < self._until:
            in_turn = not (self.service.pages and self.unfinished)  # no recovery passes its alarm
            if self.unfinished and self._old.due <= now:
                self._finish(self.unfinished[0])
            elif self.pending and self._new.due <= now and in_turn:
                self._begin()
            elif self.pending or self.unfinished:
                del self.pending[:-MOST_PENDING]
                time.sleep(_GLANCE)
            elif self._closing.is_set():
                return
            else:
                self._closing.wait(_GLANCE)

    def _begin(self) -> None:
        if not (self.service.pages or self._new.wait):
            self._closing.wait(GATHER)
        reports = self.pending[: 1 if self.service.pages else None]
        message: dict[str, Any] = {"reports": reports, "reached": [], "began": time.time()}
        if not self._send(message, self._new):
            if not message["reached"]:
                return
            self.unfinished.append(message)
            self._old.due = max(self._old.due, self._new.due)
            self._old.wait, self._new.wait = self._old.wait or self._new.wait, 0
        del self.pending[: len(reports)]

    def _finish(self, message: dict[str, Any]) -> None:
        if not self._send(message, self._old):
            if time.time() - message["began"] < GIVE_UP:
                return
            warn(f"{self.service.name} has a target that took no message for a day")
        del self.unfinished[0]

    def _send(self, message: dict[str, Any], backoff: _Backoff) -> bool:
        if (failure := self.service.send(message["reports"], message["reached"])) is None:
            backoff.wait = 0
            return True
        if not backoff.wait:
            status = f" with HTTP status {failure.status}" if failure.status else ""
            whom = " for some of its targets" if message["reached"] else ""
            warn(f"{self.service.name} failed{whom}{status}, and will be tried again")
        backoff.fail(min(failure.rest, _LONGEST_REST))
        return False
