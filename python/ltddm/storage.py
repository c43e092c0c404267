"""The saved format: a signature, a version, a checksum, then JSON and arrays in an .npz."""

import hashlib
import io
import json
import os
import secrets
import shutil
import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ltddm.errors import BadValue

SIGNATURE = b"LTDDM\r\n\x1a"
VERSION = 1
_PREFIX = struct.Struct("<8sI32s")

StrPath = str | os.PathLike[str]


class Archive(NamedTuple):
    """What a model is made of: its class's name, JSON values and numeric arrays."""

    kind: str
    header: dict[str, Any]
    arrays: Mapping[str, NDArray[Any]]


def write(path: StrPath, archive: Archive) -> None:
    text = json.dumps({"kind": archive.kind, "header": archive.header})
    members: dict[str, Any] = {"json": np.frombuffer(text.encode(), np.uint8), **archive.arrays}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **members)
    body = buffer.getbuffer()
    replace(path, _PREFIX.pack(SIGNATURE, VERSION, hashlib.sha256(body).digest()) + body)


def read(path: StrPath) -> Archive:
    with Path(path).open("rb") as file:
        prefix = file.read(_PREFIX.size)
        if not prefix.startswith(SIGNATURE):
            raise BadValue(f"{path} is not an ltddm model, or is damaged")
        body = file.read()
    _, version, checksum = _PREFIX.unpack(prefix.ljust(_PREFIX.size, b"\0"))
    if version > VERSION:
        raise BadValue(
            f"{path} has format {version}, from a newer release of ltddm (or is damaged); "
            f"this release reads format {VERSION}: upgrade ltddm"
        )
    if version != VERSION or checksum != hashlib.sha256(body).digest():
        raise BadValue(f"{path} is damaged: its contents do not match its checksum")
    try:
        arrays = dict(np.load(io.BytesIO(body), allow_pickle=False))
        text = json.loads(arrays.pop("json").tobytes())
        return Archive(str(text["kind"]), {**text["header"]}, arrays)
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise BadValue(f"{path} is damaged: its contents are not those of a model") from error


def replace(path: StrPath, content: bytes) -> None:
    """Write a file so that a crash leaves either the old one or the new one, whole."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device stays what it is
        Path(path).write_bytes(content)
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)
