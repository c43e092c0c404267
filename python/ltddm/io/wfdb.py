"""WFDB records, as on PhysioNet: annotated events, or peaks in a signal."""

import errno
import math
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.event_log import EventLog
from ltddm.errors import BadValue, listed
from ltddm.extras import require

SUFFIXES = (".hea", ".dat", ".atr", ".qrs")
BEATS = "NLRaVFJASEj/QB?enfr"
MILLIVOLTS = {"v": 1e3, "mv": 1.0, "uv": 1e-3}
MAX_SAMPLES = 2 * 10**8


def read_wfdb(
    path: str | os.PathLike[str],
    *,
    annotator: str | None = None,
    symbols: Iterable[str] | None = None,
    threshold: float | None = None,
    channel: str | int | None = None,
    start: float | None = None,
    end: float | None = None,
    step: float | None = None,
) -> EventLog:
    """A record's events, in seconds. A step is one sample by default; see `wfdb_log`."""
    marks = _marks(Path(path), annotator, symbols, threshold, channel, start, end)
    return replace(marks.log(), step=1 / marks.rate if step is None else step)


def wfdb_log(
    path: str | os.PathLike[str],
    *,
    annotator: str | None = None,
    symbols: Iterable[str] | None = None,
    threshold: float | None = None,
    channel: str | int | None = None,
    start: float | None = None,
    end: float | None = None,
) -> EventLog:
    """One stream, named after the record, from `start` up to `end` seconds.

    Its events are the beats, or else the `symbols`, in the file of an `annotator` ("atr" unless
    `path` is another). Given a `threshold`, in mV for a voltage, they are instead the peaks above
    it in a `channel` (the first by default).
    """
    return _marks(Path(path), annotator, symbols, threshold, channel, start, end).log()


@dataclass(frozen=True)
class _Marks:
    name: str
    rate: float
    samples: NDArray[np.int64]
    window: range

    def log(self) -> EventLog:
        window = self.window
        samples = np.unique(self.samples)
        samples = samples[(samples >= window.start) & (samples < window.stop)]
        times, sampled = (
            pd.Index(np.divide(s, self.rate)) for s in (samples, (window[0], window[-1]))
        )
        return EventLog((self.name,), np.zeros(len(samples), np.int64), times, sampled=sampled)


def _marks(
    path: Path,
    annotator: str | None,
    symbols: Iterable[str] | None,
    threshold: float | None,
    channel: str | int | None,
    start: float | None,
    end: float | None,
) -> _Marks:
    for name, value in (("threshold", threshold), ("start", start), ("end", end)):
        if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
            raise BadValue(f"{name} must be a finite number, not {value!r}")
    record = path.absolute().with_suffix("")
    if not path.is_file():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if threshold is not None:
        if annotator is not None or symbols is not None:
            raise BadValue("threshold finds peaks, so it cannot go with annotator or symbols")
        return _peaks(record, threshold, channel, start, end)
    if channel is not None:
        raise BadValue("channel is for finding peaks, so it needs a threshold")
    if annotator is None:
        annotator = "atr" if path.suffix.lower() in ("", ".hea", ".dat") else path.suffix[1:]
    return _annotations(record, annotator, list(BEATS if symbols is None else symbols), start, end)


def _annotations(
    record: Path, annotator: str, symbols: list[str], start: float | None, end: float | None
) -> _Marks:
    wfdb = require("wfdb", "wfdb")
    file = Path(f"{record}.{annotator}")
    if not file.is_file():
        raise BadValue(
            f"there are no annotations in {file}: name another annotator, or give a threshold "
            "to find peaks in the signal"
        )
    content = file.read_bytes()
    if len(content) % 2 or not content.endswith(b"\0\0"):  # wfdb would read what there is
        raise BadValue(f"{file} is cut short, or is not a file of WFDB annotations")
    with _reading(file):
        # Annotations may have a rate of their own, which the briefest reading tells.
        rate = wfdb.rdann(str(record), annotator, sampto=1).fs
    if not rate:
        raise BadValue(f"{file} has no sampling rate: put {record.name}.hea beside it")
    with _reading(file):
        last = None if end is None else max(math.ceil(end * rate), 1)
        found = wfdb.rdann(str(record), annotator, sampto=last)
    length = math.inf
    if end is None:  # annotation often stops before the signal does, and that is not silence
        length = found.sample.max(initial=-1) + 1
    elif Path(f"{record}.hea").is_file() and (header := _header(record)).sig_len:
        length = round(header.sig_len * rate / header.fs)
    chosen = np.isin(found.symbol, symbols)
    if end is None and not chosen.any():
        raise BadValue(
            f"{file} has none of the symbols {listed(symbols)}; set symbols to some of those "
            f"that it has: {listed(sorted(set(map(str, found.symbol))), 20) or 'none'}"
        )
    return _Marks(record.name, rate, found.sample[chosen], _window(start, end, rate, length))


def _peaks(
    record: Path, threshold: float, channel: Any, start: float | None, end: float | None
) -> _Marks:
    wfdb, signal = require("wfdb", "wfdb"), require("scipy.signal", "wfdb")
    header = _header(record)
    names = list(header.sig_name or [])
    if channel in names:
        channel = names.index(channel)
    elif str(channel := 0 if channel is None else channel) not in map(str, range(header.n_sig)):
        raise BadValue(f"{record.name} has no channel {channel!r}; it has {listed(names)}")
    rate, length = header.fs, header.sig_len or math.inf
    # A header need not give the length, and wfdb then reads only to the end.
    first, last = 0, None
    if header.sig_len:
        window = _window(start, end, rate, length)
        if len(window) > MAX_SAMPLES:
            raise BadValue(
                f"{len(window):,} samples pass the limit of {MAX_SAMPLES:,}: give start and end"
            )
        # A peak at the window's edge is known by what lies beyond.
        margin = math.ceil(rate)
        first, last = max(window.start - margin, 0), min(window.stop + margin, length)
    with _reading(f"the signal of {record}"):
        found = wfdb.rdrecord(str(record), first, last, channels=[int(channel)])
    values = found.p_signal[:, 0]
    window = _window(start, end, rate, first + len(values))
    if invalid := np.isnan(values[window.start - first : window.stop - first]).sum():
        warnings.warn(
            f"{invalid:,} samples of {record.name} are invalid, and any peaks there are missed",
            stacklevel=4,
        )
    # As MATLAB's findpeaks, which the paper used: strictly above, and a plateau's first sample.
    edges = signal.find_peaks(np.nan_to_num(values, nan=np.inf), plateau_size=1)[1]["left_edges"]
    peaks = edges[values[edges] > threshold / MILLIVOLTS.get(str(found.units[0]).lower(), 1.0)]
    return _Marks(record.name, rate, first + peaks, window)


def _header(record: Path) -> Any:
    wfdb, file = require("wfdb", "wfdb"), Path(f"{record}.hea")
    if not file.is_file():
        raise BadValue(f"a WFDB signal needs its header, but there is no {file}")
    with _reading(file):
        return wfdb.rdheader(str(record), rd_segments=True)


def _window(start: float | None, end: float | None, rate: float, length: float) -> range:
    """The samples from one time up to another, of those that a record has."""
    first = 0 if start is None else max(math.ceil(round(start * rate, 6)), 0)
    last = length if end is None else min(math.ceil(round(end * rate, 6)), length)
    if first >= last:
        raise BadValue(f"the record has no samples from start ({start or 0}) to end ({end})")
    return range(first, int(last))


@contextmanager
def _reading(what: object) -> Iterator[None]:
    try:
        yield
    except OSError:
        raise
    except Exception as error:  # wfdb raises every kind, plain Exception too
        raise BadValue(f"{what} is damaged, or is not WFDB: {error}") from error
