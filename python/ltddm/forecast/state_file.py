"""The file in which a watch keeps what it has learned. One watch at a time may have it."""

import errno
import time
import warnings
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ltddm import storage
from ltddm.errors import BadValue
from ltddm.forecast.forecaster import Forecaster
from ltddm.model import from_archive, to_archive

_SHORTEST_REST = 1.0  # seconds between saves
_BACKLOG_REST = 60.0  # seconds more during a backlog, which a restart can read again
_REST_TO_WORK = 20  # a large state is saved less often, so that saving is a small share of the time


def resume(
    path: Path | None, coverage: float | None = None, model: Any = None
) -> tuple[Forecaster, dict[str, Any] | None]:
    """The saved forecaster and its watch's memory, or else a new one, with the settings given."""
    forecaster, memory = Forecaster(), None
    if path and path.exists() and path.stat().st_size:
        if (saved := storage.read(path)).kind != "Forecaster":
            raise BadValue(f"{path} holds a network, not the state of a watch: give it as --model")
        forecaster, memory = from_archive(saved, Forecaster), saved.header.get("watch", {})
    settings = {"coverage": coverage, "model": model}
    return forecaster.set_params(**{k: v for k, v in settings.items() if v is not None}), memory


class StateFile:
    """Holds the file's lock until `close`. The system frees the lock if the process is killed."""

    def __init__(self, path: Path) -> None:
        self.path, self.failing, self._next = path, False, time.monotonic()
        self._lock = FileLock(f"{path.resolve()}.lock", blocking=False)
        if path.exists() and not path.is_file():
            return  # a device keeps nothing that two watches could spoil
        try:
            self._lock.acquire()
        except Timeout:
            raise BadValue(
                f"another watch is using {path}: stop it, or give this one its own --state"
            ) from None
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            warnings.warn(f"{path} is not locked: {error.strerror}", stacklevel=2)
        storage.sweep(path)

    def save(self, forecaster: Forecaster, memory: dict[str, Any]) -> None:
        saved = to_archive(forecaster)
        saved.header["watch"] = memory
        storage.write(self.path, saved)

    def is_due(self, in_backlog: bool) -> bool:
        return time.monotonic() >= self._next + in_backlog * _BACKLOG_REST

    def try_to_save(self, forecaster: Forecaster, memory: dict[str, Any]) -> None:
        """A full disk is when alerts are most needed, so a failure is only `failing`."""
        began, failed_before = time.monotonic(), self.failing
        try:
            self.save(forecaster, memory)
            self.failing = False
        except OSError as error:
            self.failing = True
            if not failed_before:
                cause = f"{self.path} cannot be saved: {error.strerror}"
                warnings.warn(f"{cause}. The watch goes on, and will try again", stacklevel=2)
        ended = time.monotonic()
        self._next = ended + max(_SHORTEST_REST, _REST_TO_WORK * (ended - began))

    def close(self) -> None:
        self._lock.release()
