"""Where a watch's reports go: to its output, and to services by Apprise."""

import json
import logging
import os
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from datetime import datetime
from typing import Any

from ltddm.data.times import unix_unit
from ltddm.errors import BadValue, warn
from ltddm.extras import require
from ltddm.forecast.watch import Report
from ltddm.io.write import printable

GATHER = 1.0  # seconds for which reports are gathered into one message
_GLANCE = 0.1  # seconds between a notifier's looks for new reports
FIRST_RETRY, LONGEST_RETRY = 0.5, 60.0  # seconds; the wait doubles after each failure
MOST_PENDING = 100_000  # reports that wait for a service that is down; older ones are dropped
_ROOM = 0.5  # of the length that a service allows, since escaping makes text longer
_VERBATIM = ("json", "xml", "form", "mailto")  # schemes in which an @ mentions nobody


class Printer:
    """Writes reports as JSON lines. What a full disk refuses stays `pending`."""

    def __init__(self, descriptor: int, pending: list[Report]) -> None:
        self.pending, self._descriptor = deque(pending), descriptor
        self._written, self._failing = 0, False  # the bytes of the first line that are out

    def send(self, reports: list[Report]) -> None:
        self.pending += reports
        try:
            while self.pending:
                line = f"{json.dumps(self.pending[0])}\n".encode()
                while self._written < len(line):
                    self._written += os.write(self._descriptor, line[self._written :])
                self.pending.popleft()
                self._written, self._failing = 0, False
        except BrokenPipeError:
            raise
        except OSError as error:
            if not self._failing:
                warn(f"reports wait to be printed: {error.strerror}")
            self._failing = True


class Notifier:
    """Sends what is `pending` to one Apprise URL, on a thread so that the watch never waits.

    The URL holds secrets, so messages know it only by its `place` among those given.
    """

    def __init__(self, url: str, place: int, pending: list[Report]) -> None:
        apprise = require("apprise", "alerts")
        logging.getLogger("apprise").disabled = True  # its messages quote parts of URLs
        self._name, self._apprise = f"--notify URL number {place}", apprise.Apprise()
        with suppress(ValueError):
            self._apprise.add(apprise.Apprise.instantiate(url))
        if not self._apprise:
            raise BadValue(
                f"{self._name} is not one that Apprise knows. A webhook is json://HOST/PATH, or "
                "jsons://HOST/PATH for HTTPS"
            )
        self.pending, self._closing = pending[:], threading.Event()
        self._verbatim = url.lower().startswith(_VERBATIM)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self, until: float) -> None:
        """Wait for what is pending, but not past this `time.monotonic`."""
        self._closing.set()
        self._thread.join(max(0, until - time.monotonic()))
        if count := len(self.pending):
            warn(f"{self._name} has not taken {count:,} of the reports")

    def _run(self) -> None:
        while not self._closing.wait(_GLANCE) or self.pending:
            if not self.pending:
                continue
            self._closing.wait(GATHER)
            retry = FIRST_RETRY
            while not self._deliver(group := self.pending[:]):
                if retry == FIRST_RETRY:
                    warn(f"{self._name} failed, and will be tried again")
                del self.pending[:-MOST_PENDING]
                time.sleep(retry)
                retry = min(2 * retry, LONGEST_RETRY)
            del self.pending[: len(group)]

    def _deliver(self, group: list[Report]) -> bool:
        # The title can become a header, so it holds no name.
        counts = Counter(report["status"] for report in group)
        title = "ltddm: " + ", ".join(f"{count:,} {status}" for status, count in counts.items())
        room = longest = int(_ROOM * self._apprise[0].body_maxlen)
        lines: list[str] = []
        for line in map(_sentence, group):
            if (room := room - len(line) - 1) < 0 and lines:
                lines.append(f"and {len(group) - len(lines):,} more")
                break
            lines.append(line[:longest])
        body = "\n".join(lines)
        body = body if self._verbatim else body.replace("@", "@\N{ZERO WIDTH SPACE}")
        kind = "success" if set(counts) == {"recovered"} else "failure"
        return bool(self._apprise.notify(body, title, kind, body_format="text"))


def _sentence(report: Report) -> str:
    """Apprise escapes markup for services that declare it. Backticks stop the chats that don't."""
    name = printable(str(report["stream"])).replace("`", "'")
    if report["status"] == "overdue":
        return f"`{name}` is overdue: it was due at {_spoken(report['predicted'])}"
    verb = "is too frequent" if report["status"] == "too frequent" else report["status"]
    return f"`{name}` {verb} at {_spoken(report['time'])}"


def _spoken(moment: Any) -> str:
    if isinstance(moment, str):
        return datetime.fromisoformat(moment).isoformat(" ", "seconds")
    if moment and (unit := unix_unit(moment)):
        return datetime.fromtimestamp(moment / unit).astimezone().isoformat(" ", "seconds")
    return str(moment)
