"""Where data is kept, and how it gets there."""

import os
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import platformdirs

from ltddm import storage

TIMEOUT = 30.0  # seconds of silence


class DataUnavailableError(OSError):
    """Data is not on this computer, and could not be downloaded. The message gives the remedy."""


def cache() -> Path:
    return platformdirs.user_cache_path("ltddm")


def folders() -> list[Path]:
    """Where to look, in order."""
    named = os.environ.get("LTDDM_DATA")
    return [Path(named).expanduser(), cache()] if named else [cache()]


def keep(name: str, content: bytes) -> None:
    path = cache() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    storage.replace(path, content)


def download(url: str, name: str, whole: Callable[[bytes], bool], size: int | None = None) -> None:
    """Cache a file, or its first `size` bytes, if what arrives is `whole`."""
    try:
        with urlopen(url, timeout=TIMEOUT) as reply:
            content = reply.read(size)
        if not whole(content):
            raise HTTPException("the reply is cut short, or is not that file")
        keep(name, content)
    except (OSError, HTTPException) as error:
        raise DataUnavailableError(
            f"could not download {url} ({error}): try again, or set LTDDM_DATA to a folder that "
            f"holds {name} and the other files from there"
        ) from error
