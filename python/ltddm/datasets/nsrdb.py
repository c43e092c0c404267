"""Heartbeats from PhysioNet's MIT-BIH Normal Sinus Rhythm Database."""

import math
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Literal

import numpy as np

from ltddm.data.clock import Clock
from ltddm.data.events import Events
from ltddm.data.spans import Spans
from ltddm.datasets import store
from ltddm.errors import BadType, BadValue
from ltddm.extras import require
from ltddm.io.wfdb import is_whole, read_wfdb
from ltddm.runtime import progress

URL = "https://physionet.org/files/nsrdb/1.0.0"
RECORDS = ("16265", "16272", "16273", "16420", "16483", "16539", "16773", "16786", "16795", "17052")
HERTZ = 128
FRAME_BYTES = 3  # two signals of 12 bits
THRESHOLD = 0.5  # mV
SECONDS = {"annotations": 120, "peaks": 60}  # of each reading, by default
MAX_SECONDS = 20 * 3600  # every record is annotated for at least this long


def heartbeat(
    reading: Literal["annotations", "peaks"] = "annotations",
    *,
    rate: float = 12.8,
    start: float = 0,
    seconds: float | None = None,
) -> Events:
    """The beats of the first ten records, with `rate` steps to a second.

    They are the database's "annotations" (120 seconds by default), or the "peaks" above 0.5 mV
    (60 seconds), which the paper describes but which count some beats twice. Steps are numbered
    from the start of the records, so `heartbeat(start=120)` follows on from `heartbeat()`.

    >>> beats = ltddm.datasets.heartbeat(seconds=60)
    >>> len(beats), beats.names[:2]
    (768, ['16265', '16272'])
    """
    if reading not in SECONDS:
        raise BadValue(f"reading must be 'annotations' or 'peaks', not {reading!r}")
    seconds = SECONDS[reading] if seconds is None else seconds
    for name, value in (("rate", rate), ("start", start), ("seconds", seconds)):
        if isinstance(value, bool) or not isinstance(value, Real):
            raise BadType(f"{name} must be a number, not {value!r}")
    if not 0 < rate <= 1e9:
        raise BadValue(f"rate must be above 0 and at most 1e9 steps a second, not {rate}")
    if not 0 <= start < (end := start + seconds) <= MAX_SECONDS:
        raise BadValue(f"start and seconds must give a stretch between 0 and {MAX_SECONDS:,} s")
    require("wfdb", "wfdb")  # before any download
    beats = []
    with progress("Reading heartbeats") as report:
        for record in RECORDS:
            if reading == "peaks":
                log = read_wfdb(_signal(record, end), threshold=THRESHOLD, start=start, end=end)
            else:
                log = read_wfdb(_annotations(record), start=start, end=end)
            if log.sampled is None or log.sampled[1] + 1 / HERTZ < end:
                raise BadValue(f"this copy of record {record} ends before {end} s")
            beats.append(np.floor(np.round(log.on.to_numpy() * rate, 6)).astype(np.int64))
            report(len(beats) / len(RECORDS))
    first, last = math.floor(round(start * rate, 6)), math.ceil(round(end * rate, 6))
    stream = np.repeat(np.arange(len(RECORDS)), [len(steps) for steps in beats])
    on = np.concatenate(beats) - first
    spans = Spans.merged(last - first, len(RECORDS), stream, on, on + 1)
    return Events(RECORDS, spans, Clock(first=first))


def _annotations(record: str) -> Path:
    name = f"{record}.atr"
    return _copy(f"nsrdb/{name}") or _download(name, is_whole)


def _signal(record: str, end: float) -> Path:
    """A record with signal up to `end`. Only that much is downloaded, of 35 MB."""
    name, size = f"{record}.dat", FRAME_BYTES * (math.ceil(end) + 2) * HERTZ
    found = _copy(f"nsrdb/{name}", size) or (_copy(f"nsrdb_60s/{name}") if end <= 60 else None)
    return found or _download(name, lambda data: len(data) == size and not data.isascii(), size)


def _copy(name: str, size: int = 0) -> Path | None:
    """The first copy on this computer that has a header and at least `size` bytes."""
    headed = (path for path in store.copies(name) if path.with_suffix(".hea").is_file())
    return next((path for path in headed if path.stat().st_size >= size), None)


def _download(name: str, whole: Callable[[bytes], bool], size: int | None = None) -> Path:
    """Cache a file of a record, with the record's header."""
    record = Path(name).stem
    if not name.endswith(".hea") and not (store.cache() / f"nsrdb/{record}.hea").is_file():
        _download(
            f"{record}.hea", lambda text: text.startswith(record.encode()) and b"ECG2" in text
        )
    return store.download(f"{URL}/{name}", f"nsrdb/{name}", whole, size)
