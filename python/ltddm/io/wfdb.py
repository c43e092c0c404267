"""WFDB records, as on PhysioNet: annotated events, or peaks in a signal."""

import math
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.spans import Ints
from ltddm.errors import BadValue, listed, parsing, warn
from ltddm.extras import require

SUFFIXES = (".hea", ".dat", ".atr", ".qrs")
BEATS = "NLRaVFJASEj/QB?enfr"
MILLIVOLTS = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "μv": 1e-3, "nv": 1e-6}
MAX_SAMPLES = 2 * 10**8
GAP = "~"  # the name of a segment in which nothing was recorded

Marks = tuple[Ints, float, range]  # the samples with an event, their rate, and all that were read


def read_wfdb(
    path: Path,
    *,
    annotator: str | None = None,
    symbols: Iterable[str] | None = None,
    threshold: float | None = None,
    channel: str | int | None = None,
    start: float | None = None,
    end: float | None = None,
    step: float | None = None,
) -> EventLog:
    """One stream, named after the record, from `start` up to `end` seconds.

    Its events are the beats, or else the `symbols`, in the file of an `annotator` ("atr" unless
    `path` is another). Given a `threshold`, in mV for a voltage, they are instead the peaks above
    it in a `channel` (the first by default). A step is one sample by default.
    """
    for name, value in (("threshold", threshold), ("start", start), ("end", end)):
        if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
            raise BadValue(f"`{name}` must be a finite number, not {value!r}")
    path.stat()  # so that a missing file is reported as such
    record = path.absolute().with_suffix("")
    if threshold is not None:
        if annotator is not None or symbols is not None:
            raise BadValue("`threshold` finds peaks, so it cannot go with `annotator` or `symbols`")
        samples, rate, window = _peaks(record, threshold, channel, start, end)
    elif channel is not None:
        raise BadValue("`channel` is for finding peaks, so it needs a threshold")
    else:
        own = "atr" if path.suffix.lower() in (".hea", ".dat") else path.suffix[1:]
        wanted = list(BEATS if symbols is None else symbols)
        samples, rate, window = _annotations(record, annotator or own, wanted, start, end)
    samples = np.unique(samples[(samples >= window.start) & (samples < window.stop)])
    times, sampled = (pd.Index(np.divide(s, rate)) for s in (samples, (window[0], window[-1])))
    step = 1 / rate if step is None else step
    return EventLog((record.name,), np.zeros_like(samples), times, sampled=sampled, step=step)


def is_whole(annotations: bytes) -> bool:
    """A file of annotations is made of pairs of bytes, and its last pair is zero."""
    return len(annotations) % 2 == 0 and annotations.endswith(b"\0\0")


def _annotations(
    record: Path, annotator: str, symbols: list[str], start: float | None, end: float | None
) -> Marks:
    wfdb, file = require("wfdb", "wfdb"), Path(f"{record}.{annotator}")
    if not file.is_file():
        raise BadValue(
            f"there are no annotations in {file}: name another `annotator`, or give a threshold "
            "to find peaks in the signal"
        )
    if not is_whole(file.read_bytes()):  # wfdb would read what there is
        raise BadValue(f"{file} is cut short, or is not a file of WFDB annotations")
    header = _header(record) if Path(f"{record}.hea").is_file() else None
    with parsing(file, "WFDB"):
        # A day of beats is slow to read, so the rate is asked first, to know where to stop.
        if not (rate := wfdb.read_annotations(file, annotator=annotator, stop=1).fs):
            raise BadValue(f"{file} has no sampling rate: put {record.name}.hea beside it")
        last = None if end is None else max(math.ceil(end * rate), 1)
        found = wfdb.read_annotations(file, annotator=annotator, stop=last)
    length = math.inf
    if end is None:  # annotation often stops before the signal does, and that is not silence
        length = found.sample.max(initial=-1) + 1
    elif header and header.n_frames:
        length = round(header.n_frames * rate / header.fs)
    chosen = np.isin(found.symbol, symbols)
    if end is None and not chosen.any():
        raise BadValue(
            f"{file} has none of the symbols {listed(symbols)}; set `symbols` to some of those "
            f"that it has: {listed(sorted(set(map(str, found.symbol))), 20) or 'none'}"
        )
    return found.sample[chosen], rate, _window(start, end, rate, length)


def _peaks(
    record: Path, threshold: float, channel: Any, start: float | None, end: float | None
) -> Marks:
    wfdb, signal = require("wfdb", "wfdb"), require("scipy.signal", "wfdb")
    header = _header(record)
    segments = getattr(header, "segments", ())
    parts = [_header(record.parent / s.name) for s in segments if s.name != GAP] or [header]
    names = [described.name for described in getattr(parts[0], "signals", ())]
    if channel in names:
        channel = names.index(channel)
    elif str(channel := 0 if channel is None else channel) not in map(str, range(len(names))):
        raise BadValue(f"{record.name} has no channel {channel!r}; it has {listed(names)}")
    millivolts, per_frame = _scale(record, parts, int(channel))
    first, last = 0, None
    if header.n_frames:  # which a header need not give
        frames = _window(start and math.floor(start), end, header.fs, header.n_frames)
        if (count := len(frames) * per_frame) > MAX_SAMPLES:
            raise BadValue(
                f"{count:,} samples pass the limit of {MAX_SAMPLES:,}: give `start` and `end`"
            )
        margin = math.ceil(header.fs)  # a peak at the window's edge is known by what lies beyond
        first, last = max(frames.start - margin, 0), min(frames.stop + margin, header.n_frames)
    with parsing(f"the signal of {record}", "WFDB"):
        found = wfdb.read_record(
            record, layout="expanded", start=first, stop=last, channels=[int(channel)]
        )
    values, rate, first = found.signals.values[0], header.fs * per_frame, first * per_frame
    window = _window(start, end, rate, first + len(values))
    if invalid := np.isnan(values[window.start - first : window.stop - first]).sum():
        warn(f"{invalid:,} samples of {record.name} are invalid, and any peaks there are missed")
    # As MATLAB's findpeaks, which the paper used: strictly above, and a plateau's first sample.
    edges = signal.find_peaks(np.nan_to_num(values, nan=np.inf), plateau_size=1)[1]["left_edges"]
    return first + edges[values[edges] > threshold / millivolts], rate, window


def _scale(record: Path, parts: list[Any], channel: int) -> tuple[float, int]:
    """The millivolts in a channel's unit, and its samples to a frame, which all segments share."""
    signals = [parts[0].signals[channel]]
    if len(parts) > 1:  # one of no length only lays out the channels
        recorded = (signal for part in parts if part.n_frames != 0 for signal in part.signals)
        signals = [signal for signal in recorded if signal.name == signals[0].name] or signals
    found = {(MILLIVOLTS.get(str(s.units).casefold(), 1.0), s.samples_per_frame) for s in signals}
    if len(found) > 1:
        raise BadValue(f"{record.name} has segments that differ in units or rate: read each alone")
    return found.pop()


def _header(record: Path) -> Any:
    wfdb, file = require("wfdb", "wfdb"), Path(f"{record}.hea")
    if not file.is_file():
        raise BadValue(f"a WFDB signal needs its header, but there is no {file}")
    with parsing(file, "WFDB"):
        return wfdb.read_header(file)


def _window(start: float | None, end: float | None, rate: float, length: float) -> range:
    """The samples from one time up to another, of those that a record has."""
    first = 0 if start is None else max(math.ceil(round(start * rate, 6)), 0)
    last = length if end is None else min(math.ceil(round(end * rate, 6)), length)
    if first >= last:
        raise BadValue(f"the record has no samples from start ({start or 0}) to end ({end})")
    return range(first, int(last))
