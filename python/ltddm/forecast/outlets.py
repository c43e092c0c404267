"""All that a watch writes: its reports, and the file in which it keeps what it has learned."""

import errno
import platform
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
from ltddm.forecast.results import Report
from ltddm.forecast.service import Service
from ltddm.forecast.watch import Watch
from ltddm.model import from_archive, to_archive

LAST_DELIVERY = 5.0  # seconds for which a watch that is ending waits for its notifications
LAST_WORK = LAST_DELIVERY + 15.0  # with its last save
_SHORTEST_REST = 1.0  # seconds between saves
_BACKLOG_REST = 60.0  # seconds more during a backlog, which a restart can read again
_REST_TO_WORK = 20  # a large state is saved less often, so that saving is a small share of the time


def lock(path: Path, stack: ExitStack) -> None:
    """Keep other watches from a state until the stack closes, or the process is killed."""
    if _is_device(path):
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
        self,
        watch: Watch,
        memory: dict[str, Any],
        log: Path,
        state: Path | None,
        urls: tuple[str, ...],
    ) -> None:
        self._watch, self._state = watch, state
        self.printer = Printer(sys.stdout.fileno(), memory.get("unprinted", []))
        # It is saved, since a container has another name at each start.
        self._name = memory.get("name") or f"{platform.node()}:{(state or log).absolute()}"
        folder = Path(f"{state}.incidents") if state and not _is_device(state) else None
        services = [Service(url, k, self._name, folder) for k, url in enumerate(urls, 1)]
        self._notifiers, unsent = [], memory.get("unsent", [])
        for service in services:
            had, unfinished = memory.get("services", {}).get(service.id, (0, []))
            self._notifiers.append(Notifier(service, unsent[had:], unfinished))
        self.save_failing, self._next_save = False, time.monotonic()
        self._saved_progress = self._progress()

    def send(self, reports: list[Report]) -> None:
        for notifier in self._notifiers:
            notifier.pending.extend(reports)
        self.printer.send(reports)

    def pending(self) -> int:
        unsent = max((notifier.waiting() for notifier in self._notifiers), default=0)
        return len(self.printer.pending) + unsent

    def save_if_due(self, in_backlog: bool) -> None:
        """A full disk is when alerts are most needed, so a failure does not end the watch."""
        if (began := time.monotonic()) < self._next_save + in_backlog * _BACKLOG_REST:
            return
        if not self._watch.changed and self._progress() == self._saved_progress:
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
            notifier.hurry(until)
        for notifier in self._notifiers:
            notifier.close(until)
        self._save()

    def _progress(self) -> list[Any]:
        return [len(self.printer.pending), *(notifier.progress() for notifier in self._notifiers)]

    def _undelivered(self) -> dict[str, Any]:
        """Each service has had the reports up to some point, so the longest rest holds all."""
        rests = {n.service.id: (n.pending[:], n.unfinished[:]) for n in self._notifiers}
        unsent = max((pending for pending, _ in rests.values()), key=len, default=[])
        services = {k: (len(unsent) - len(own), others) for k, (own, others) in rests.items()}
        return {"unprinted": list(self.printer.pending), "unsent": unsent, "services": services}

    def _save(self) -> None:
        self._watch.changed, self._saved_progress = False, self._progress()
        if self._state:
            saved = to_archive(self._watch.forecaster)
            own = {"name": self._name, **self._undelivered()}
            saved.header["watch"] = self._watch.memory() | own
            storage.write(self._state, saved)
        self.save_failing = False


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file()
