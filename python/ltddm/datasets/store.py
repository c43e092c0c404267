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


def copies(name: str) -> list[Path]:
    """The files of this name on this computer, in the order in which to try them."""
    named = os.environ.get("LTDDM_DATA")
    folders = [Path(named).expanduser(), cache()] if named else [cache()]
    return [folder / name for folder in folders if (folder / name).is_file()]


def keep(name: str, content: bytes) -> Path:
    path = cache() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    storage.replace(path, content)
    return path


def download(url: str, name: str, whole: Callable[[bytes], bool], size: int | None = None) -> Path:
    """Cache a file, or its first `size` bytes, if what arrives is `whole`."""
    try:
        with urlopen(url, timeout=TIMEOUT) as reply:
            content = reply.read(size)
        if not whole(content):
            raise HTTPException("the reply is cut short, or is not that file")
        return keep(name, content)
    except (OSError, HTTPException) as error:
        raise DataUnavailableError(
            f"could not download {url} ({error}): try again, or set LTDDM_DATA to a folder that "
            f"holds {name} and the other files from there"
        ) from error
