"""Where a watch's reports go: to its output, and to services by Apprise."""

import json
import logging
import os
import threading
import time
import warnings
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import Any

from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.forecast.clocks import per_second
from ltddm.forecast.watch import Report
from ltddm.io.write import printable

GATHER = 1.0  # seconds for which reports are gathered into one message
FIRST_RETRY, LONGEST_RETRY = 0.5, 60.0  # seconds; the wait doubles after each failure
MOST_PENDING = 100_000  # reports that wait for a service that is down; older ones are dropped
_ROOM = 0.5  # of the length that a service allows, since escaping makes text longer
_VERBATIM = ("json", "xml", "form", "mailto")  # schemes in which an @ mentions nobody


class Printer:
    """Writes reports as JSON lines. What a full disk refuses stays `pending`."""

    def __init__(self, descriptor: int) -> None:
        self.pending: list[Report] = []
        self._descriptor, self._written, self._failing = descriptor, 0, False

    def send(self, reports: list[Report]) -> None:
        self.pending += reports
        done = 0
        try:
            while done < len(self.pending):
                line = f"{json.dumps(self.pending[done])}\n".encode()
                self._written += os.write(self._descriptor, line[self._written :])
                if self._written == len(line):
                    done, self._written, self._failing = done + 1, 0, False
        except BrokenPipeError:
            raise
        except OSError as error:
            if not self._failing:
                warnings.warn(f"reports wait to be printed: {error.strerror}", stacklevel=2)
            self._failing = True
        finally:
            del self.pending[:done]


class Notifier:
    """Sends reports to one Apprise URL, on a thread of its own so that the watch never waits.

    The URL holds secrets, so messages know it only by its `place` among those given.
    """

    def __init__(self, url: str, place: int) -> None:
        apprise = require("apprise", "alerts")
        logging.getLogger("apprise").disabled = True  # its messages quote parts of URLs
        service = None
        with suppress(ValueError):
            service = apprise.Apprise.instantiate(url)
        if service is None:
            raise BadValue(
                f"--notify URL number {place} is not one that Apprise knows. A webhook is "
                "json://HOST/PATH, or jsons://HOST/PATH for HTTPS"
            )
        self.pending: list[Report] = []
        self._apprise, self._name = apprise.Apprise(service), f"--notify URL number {place}"
        self._longest = int(_ROOM * service.body_maxlen)
        self._verbatim = url.lower().startswith(_VERBATIM)
        self._news, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def send(self, reports: list[Report]) -> None:
        if reports:
            self.pending += reports
            self._news.set()

    def close(self, until: float) -> None:
        """Wait for what is pending, but not past this `time.monotonic`."""
        self._closing.set()
        self._news.set()
        self._thread.join(max(0, until - time.monotonic()))
        if count := len(self.pending):
            warnings.warn(f"{self._name} has not taken {count:,} of the reports", stacklevel=2)

    def _run(self) -> None:
        retry = FIRST_RETRY
        while self.pending or not self._closing.is_set():
            if not self.pending:
                self._news.wait()
                self._closing.wait(GATHER)
                self._news.clear()
            elif self._deliver(group := self.pending[:]):
                del self.pending[: len(group)]
                retry = FIRST_RETRY
                self._closing.wait(GATHER)
            else:
                if retry == FIRST_RETRY:
                    warnings.warn(f"{self._name} failed, and will be tried again", stacklevel=1)
                del self.pending[:-MOST_PENDING]
                time.sleep(retry)
                retry = min(2 * retry, LONGEST_RETRY)

    def _deliver(self, group: list[Report]) -> bool:
        # The title can become a header, so it holds no name.
        counts = Counter(report["status"] for report in group)
        title = "ltddm: " + ", ".join(f"{count:,} {status}" for status, count in counts.items())
        lines: list[str] = []
        room = self._longest
        for line in map(_sentence, group):
            if (room := room - len(line) - 1) < 0 and lines:
                lines.append(f"and {len(group) - len(lines):,} more")
                break
            lines.append(line[: self._longest])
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
    if moment and (unit := per_second(moment)):
        return datetime.fromtimestamp(moment / unit).astimezone().isoformat(" ", "seconds")
    return str(moment)
