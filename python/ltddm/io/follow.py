"""The bytes of a live log as they arrive, from a pipe or from a file that may be rotated."""

import os
import re
import select
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ltddm.errors import warn
from ltddm.io.table.formats import BADLY_PACKED, PACKED

TICK = 0.1  # seconds for which bytes are gathered, and so the longest that a caller waits
CHUNK = 1 << 24  # bytes: enough that even among 50,000 streams each has several lines at a time
_PIECE = 1 << 20  # bytes to ask for when few are likely to be there
LINGER = 3600.0  # seconds of silence after which a rotated file is let go
_MARK = 4096  # the last bytes read, by which a file shows that it has not been rewritten
_HOLE = bytes(4)  # no text begins so

# What is known of the bytes that follow. A quiet pipe may only be slow, but a file has an end.
Rest = Literal["waiting", "unknown", "none"]
Arrivals = Generator[tuple[bytes, Rest], None, None]


def read(descriptor: int) -> Arrivals:
    """What comes through a descriptor until its end, at least once in each `TICK`."""
    while True:
        data, until = bytearray(), time.monotonic() + TICK
        while len(data) < CHUNK and (left := until - time.monotonic()) > 0:
            if select.select([descriptor], [], [], left)[0]:
                if not (part := os.read(descriptor, _PIECE)):
                    yield bytes(data), "waiting"
                    return
                data += part
        yield bytes(data), "waiting" if len(data) >= CHUNK else "unknown"


def follow(path: Path) -> Arrivals:
    """Like `read`, but for ever, and through every file that comes to have this name."""
    if not path.is_file():
        # As one of a named pipe's writers, we never see its end while the others come and go.
        with path.open("r+b" if path.is_fifo() else "rb", buffering=0) as pipe:
            yield from read(pipe.fileno())
        return
    tails = [_Tail(path)]
    try:
        while True:
            with suppress(OSError):  # the new file may not be there yet, or not yet be readable
                if not any(os.path.samestat(path.stat(), tail.identity) for tail in tails):
                    fresh = _Tail(path)
                    tails[-1].heard = time.monotonic()
                    tails.append(fresh)
            # A writer goes on in the renamed file until it is told to reopen. Oldest lines first.
            for tail in tails:
                yield tail.lines(), "waiting"
                while tail.behind:
                    yield tail.lines(), "waiting"
            while len(tails) > 1 and time.monotonic() - tails[0].heard > LINGER:
                os.close(tails.pop(0).descriptor)
            yield b"", "none"
            time.sleep(TICK)
    finally:
        for tail in tails:
            os.close(tail.descriptor)


def rotated(path: Path, since: float) -> Arrivals:
    """The files such as log.1 and log-20250301.gz that were written after a time, oldest first."""
    packings = "|".join(map(re.escape, PACKED))
    pattern = re.compile(rf"{re.escape(path.name)}[.-][\d_-]+({packings})?")
    try:
        found = [(p.stat().st_mtime, p) for p in path.parent.iterdir() if pattern.fullmatch(p.name)]
        for _, older in sorted(pair for pair in found if pair[0] > since):
            with older.open("rb") as raw:
                file = PACKED[older.suffix](raw) if older.suffix in PACKED else raw
                while data := file.read(CHUNK):
                    yield data, "waiting"
    except BADLY_PACKED as error:
        warn(f"what was rotated out of {path} cannot be read: {error}")


class _Tail:
    """One file. It gives only whole lines, so that those of two files are never spliced."""

    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)
        self.identity, self.heard = os.fstat(self.descriptor), time.monotonic()
        self.behind = False
        self._offset, self._mark, self._rest = 0, b"", b""

    def lines(self) -> bytes:
        known = len(self._mark)
        size = min(max(os.fstat(self.descriptor).st_size - self._offset, _PIECE), CHUNK)
        data = os.pread(self.descriptor, known + size, self._offset - known)
        if not data.startswith(self._mark):  # it was emptied, even if it is now longer than before
            self._offset, self._mark, self._rest = 0, b"", b""
            return self.lines()
        if new := data[known:]:
            self.heard = time.monotonic()
        self._offset, self._mark = self._offset + len(new), data[-_MARK:]
        self.behind = len(new) == size
        if (text := self._rest + new).startswith(_HOLE):
            text = text.lstrip(b"\0")  # left by a writer that kept its place in an emptied file
        cut = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        cut += cut > 0 and text[cut : cut + 1] == b"\0"  # the other half of a newline in UTF-16
        self._rest = text[cut:][:CHUNK]
        return text[:cut]
