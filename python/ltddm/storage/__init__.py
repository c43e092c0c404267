"""The saved format: a signature, a version, a checksum, then JSON and named arrays in an .npz.

A change to what any model saves raises `VERSION`, and adds to `UPGRADES` a function that turns
the archives of the version before into the new ones. Models only ever see the newest form.
"""

import fcntl
import glob
import hashlib
import io
import json
import os
import secrets
import shutil
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ltddm.errors import BadValue, parsing
from ltddm.storage import format1, format2

SIGNATURE = b"LTDDM\r\n\x1a"
VERSION = 3
_PREFIX = struct.Struct("<8sI32s")
_PARTIAL = ".{}.{}.tmp"  # a file that is being written: its name, and eight random digits
_KEPT = 50  # characters of that name, so that a long one still fits
_SHARED, _PRIVATE = 0o666, 0o600

StrPath = str | os.PathLike[str]
Header = dict[str, Any]
Arrays = dict[str, NDArray[Any]]

# For each older version, the step to the next one. It takes an archive's three parts.
UPGRADES: dict[int, Callable[[str, Header, Arrays], tuple[Header, Arrays]]] = {
    1: format1.upgrade,
    2: format2.upgrade,
}


class Archive(NamedTuple):
    """What a model is made of: its class's name, JSON values and numeric arrays."""

    kind: str
    header: Header
    arrays: Arrays


def write(path: StrPath, archive: Archive) -> None:
    """Save an archive in the newest format. It holds users' data, so a new file is private."""
    text = json.dumps({"kind": archive.kind, "header": archive.header}, default=_plain)
    members: dict[str, Any] = {"json": np.frombuffer(text.encode(), np.uint8), **archive.arrays}
    buffer = io.BytesIO()
    np.savez(buffer, **members)
    body = buffer.getbuffer()
    prefix = _PREFIX.pack(SIGNATURE, VERSION, hashlib.sha256(body).digest())
    replace(path, prefix, body, mode=_PRIVATE)


def read(path: StrPath) -> Archive:
    """Open a file of this format or an older one. No code in it is run."""
    with Path(path).open("rb") as file:
        prefix = file.read(_PREFIX.size)
        if not prefix.startswith(SIGNATURE):
            raise BadValue(f"{path} is not an ltddm model, or is damaged")
        body = file.read()
    _, version, checksum = _PREFIX.unpack(prefix.ljust(_PREFIX.size, b"\0"))
    if version > VERSION:
        raise BadValue(
            f"{path} has format {version}, from a newer release of ltddm (or is damaged); "
            f"this release reads up to format {VERSION}: upgrade ltddm"
        )
    if checksum != hashlib.sha256(body).digest():
        raise BadValue(f"{path} is damaged: its contents do not match its checksum")
    with parsing(path, "a model"):
        arrays = dict(np.load(io.BytesIO(body), allow_pickle=False))
        text = json.loads(arrays.pop("json").tobytes())
        kind, header = str(text["kind"]), {**text["header"]}
        for older in range(version, VERSION):
            header, arrays = UPGRADES[older](kind, header, arrays)
    return Archive(kind, header, arrays)


def replace(path: StrPath, *parts: bytes | memoryview, mode: int = _SHARED) -> None:
    """Write a file so that a crash leaves either the old one or the new one, whole.

    A new file gets the `mode`, less the umask. One that exists keeps its own.
    """
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device stays what it is
        Path(path).write_bytes(b"".join(parts))
        return
    sweep(target := Path(path).resolve())
    try:
        with _partial(target, mode) as file:
            if target.exists():
                shutil.copymode(target, file.name)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def _partial(target: Path, mode: int) -> Iterator[BinaryIO]:
    """A new file beside the target, whose lock shows `sweep` that its writer is alive."""
    while True:
        partial = target.with_name(_PARTIAL.format(target.name[:_KEPT], secrets.token_hex(4)))
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            try:
                with suppress(OSError):  # where there are no locks, nothing is swept either
                    fcntl.flock(file, fcntl.LOCK_EX)
                if partial.exists():  # or it was swept in the moment before it was locked
                    yield file
                    return
            finally:
                partial.unlink(missing_ok=True)


def sweep(path: StrPath) -> None:
    """Remove what killed processes left of this file half written."""
    target = Path(path).resolve()
    pattern = _PARTIAL.format(glob.escape(target.name[:_KEPT]), "[0-9a-f]" * 8)
    for partial in filter(Path.is_file, target.parent.glob(pattern)):
        with suppress(OSError), partial.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            partial.unlink()


def is_archive(path: Path) -> bool:
    """Whether a file begins as a saved model does. A pipe is left unread."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def _plain(value: object) -> object:
    """What JSON holds of a setting that it has no type for. A length of time is in seconds."""
    if isinstance(value, timedelta | np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"cannot save a {type(value).__name__}")
