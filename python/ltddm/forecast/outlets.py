"""All that a watch writes: its reports, and the file in which it keeps what it has learned."""

import errno
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ltddm import storage
from ltddm.errors import BadValue, warn
from ltddm.forecast.delivery import Notifier, Printer
from ltddm.forecast.forecaster import Forecaster
from ltddm.forecast.watch import Report, Watch
from ltddm.model import from_archive, to_archive

LAST_DELIVERY = 5.0  # seconds for which a watch that is ending waits for its notifications
_SHORTEST_REST = 1.0  # seconds between saves
_BACKLOG_REST = 60.0  # seconds more during a backlog, which a restart can read again
_REST_TO_WORK = 20  # a large state is saved less often, so that saving is a small share of the time


def lock(path: Path, stack: ExitStack) -> None:
    """Keep other watches from a state until the stack closes, or the process is killed."""
    if path.exists() and not path.is_file():
        return  # a device keeps nothing that two watches could spoil
    try:
        stack.enter_context(FileLock(f"{path.resolve()}.lock", blocking=False))
    except Timeout:
        raise BadValue(
            f"another watch is using {path}: stop it, or give this one its own --state"
        ) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        warn(f"{path} is not locked: {error.strerror}")
    storage.sweep(path)


def resume(path: Path | None, **settings: Any) -> tuple[Forecaster, dict[str, Any]]:
    """The saved forecaster and its watch's memory, or else a new one, with the settings given."""
    forecaster, memory = Forecaster(), {}
    if path and path.exists() and path.stat().st_size:
        if (saved := storage.read(path)).kind != "Forecaster":
            raise BadValue(f"{path} holds a network, not the state of a watch: give it as --model")
        forecaster, memory = from_archive(saved, Forecaster), saved.header.get("watch", {})
    return forecaster.set_params(**{k: v for k, v in settings.items() if v is not None}), memory


class Outlets:
    """Reports that could not be delivered are saved with the state, and so are in `memory`."""

    def __init__(
        self, watch: Watch, memory: dict[str, Any], state: Path | None, urls: tuple[str, ...]
    ) -> None:
        self._watch, self._state = watch, state
        self._printer = Printer(sys.stdout.fileno(), memory.get("unprinted", []))
        unsent = memory.get("unsent", [])
        self._notifiers = [Notifier(url, place, unsent) for place, url in enumerate(urls, 1)]
        self.save_failing, self._saved_pending, self._next_save = False, 0, time.monotonic()

    def send(self, reports: list[Report]) -> None:
        for notifier in self._notifiers:
            notifier.pending.extend(reports)
        self._printer.send(reports)

    def pending(self) -> int:
        return len(self._printer.pending) + len(self._unsent())

    def save_if_due(self, in_backlog: bool) -> None:
        """A full disk is when alerts are most needed, so a failure does not end the watch."""
        if (began := time.monotonic()) < self._next_save + in_backlog * _BACKLOG_REST:
            return
        if not self._watch.changed and self.pending() == self._saved_pending:
            return
        try:
            self._save()
        except OSError as error:
            if not self.save_failing:
                cause = f"{self._state} cannot be saved: {error.strerror}"
                warn(f"{cause}. The watch goes on, and will try again")
            self.save_failing = self._watch.changed = True
        ended = time.monotonic()
        self._next_save = ended + max(_SHORTEST_REST, _REST_TO_WORK * (ended - began))

    def close(self) -> None:
        until = time.monotonic() + LAST_DELIVERY
        for notifier in self._notifiers:
            notifier.close(until)
        self._save()

    def _unsent(self) -> list[Report]:
        """Each service has had the reports up to some point, so the longest rest holds all."""
        return max((notifier.pending[:] for notifier in self._notifiers), key=len, default=[])

    def _save(self) -> None:
        self._watch.changed, self._saved_pending = False, self.pending()
        if self._state:
            saved = to_archive(self._watch.forecaster)
            pending = {"unprinted": list(self._printer.pending), "unsent": self._unsent()}
            saved.header["watch"] = self._watch.memory() | pending
            storage.write(self._state, saved)
        self.save_failing = False
