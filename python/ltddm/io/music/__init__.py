"""Music as events: a stream for each pitch or drum, ON while it sounds."""

import errno
import os
import warnings
from dataclasses import replace
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.times import as_step
from ltddm.errors import BadValue
from ltddm.io.music import midi, notation
from ltddm.io.music.midi import write_midi
from ltddm.io.music.notes import Notes

__all__ = ["SUFFIXES", "music_log", "read_music", "write_midi"]

SUFFIXES = (*notation.FORMATS, *midi.SUFFIXES)
GRID = 32
MAX_GRID = 2**16


def read_music(
    path: str | os.PathLike[str],
    *,
    tune: int | None = None,
    fold: bool = False,
    onsets: bool = False,
    grid: int | None = None,
    step: float | None = None,
) -> EventLog:
    """Read kern, ABC, MusicXML or MIDI.

    `tune` is the number of one tune in a collection. `fold` gives the 12 pitch classes in place
    of pitches. With `onsets` a note is ON for its first step alone, as a drum hit always is.

    A score comes in steps, `grid` of them to a whole note, and a performance comes in seconds,
    with steps of `step`. Give either to choose the clock. By default it keeps the notes apart.
    """
    if grid is not None:
        if step is not None:
            raise BadValue("give either `grid`, for note values, or `step`, for seconds")
        if isinstance(grid, bool) or not isinstance(grid, Integral) or not 1 <= grid <= MAX_GRID:
            raise BadValue(f"grid must be a whole number from 1 to {MAX_GRID}, not {grid!r}")
    notes = _notes(Path(path), tune, fold)
    if onsets:
        notes = replace(notes, table=notes.table.assign(hit=True))
    if grid is None and step is None and notes.written:
        start, step, quarters = notes.written
        return replace(_on_grid(notes, quarters), start=start, step=step)
    if step is not None or (grid is None and notes.performed):
        return _in_seconds(notes, step)
    if grid is None:
        grid = GRID
        while grid < MAX_GRID and _crowded(notes, 4 / grid):
            grid *= 2
        if grid > GRID:
            warnings.warn(
                f"32nd notes would merge some notes of {path}, so a step is 1/{grid} note",
                stacklevel=2,
            )
    if merged := _crowded(notes, 4 / grid):
        warnings.warn(
            f"a grid of {grid} merges {merged} notes into their neighbours: use a finer grid to "
            "keep them apart",
            stacklevel=2,
        )
    return _on_grid(notes, 4 / grid)


def music_log(
    path: str | os.PathLike[str], *, tune: int | None = None, fold: bool = False
) -> EventLog:
    """When each note begins, in seconds from the start of the piece."""
    return _onsets(_notes(Path(path), tune, fold))


def _notes(path: Path, tune: int | None, fold: bool) -> Notes:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise BadValue(f"{path} is not music: its name must end in one of {', '.join(SUFFIXES)}")
    if not path.is_file():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    notes = (midi.read_notes if suffix in midi.SUFFIXES else notation.read_notes)(path, tune)
    if not notes.names:
        raise BadValue(f"{path} has no notes")
    notes = notes.folded() if fold else notes
    # Notes that begin together in one stream are one note, as long as the longest.
    table = notes.table.groupby(["on", "stream"], as_index=False).agg({"off": "max", "hit": "min"})
    return replace(notes, table=table)


def _nearest(times: "pd.Series[float]", step: float) -> "pd.Series[int]":
    return ((times / step + 0.5) // 1).astype(np.int64)


def _crowded(notes: Notes, step: float) -> int:
    """How many notes would begin with an earlier one, or be a hit that touches the one before."""
    table = notes.table
    on = _nearest(table.on, step)
    together = table.on > table.on.groupby(on).transform("min")
    return int((together | (table.hit & (on.groupby(table.stream).diff() == 1))).sum())


def _on_grid(notes: Notes, step: float) -> EventLog:
    table = notes.table
    on, off = (np.asarray(_nearest(edge, step), np.int64) for edge in (table.on, table.off))
    off = np.where(table.hit, on + 1, np.maximum(off, on + 1))
    n_steps = max(int(notes.length / step + 0.5), int(off.max(initial=0)))
    first, last, sampled = (pd.Index(steps, float) for steps in (on, off, [0, n_steps - 1]))
    return EventLog(notes.names, notes.stream, first, last, sampled, in_steps=True)


def _onsets(notes: Notes) -> EventLog:
    return EventLog(notes.names, notes.stream, pd.Index(notes.seconds(notes.table.on.to_numpy())))


def _in_seconds(notes: Notes, step: float | None) -> EventLog:
    table, log = notes.table, _onsets(notes)
    step = log.default_step() if step is None else as_step(step, dated=False)
    on = last = _nearest(pd.Series(log.on), step)
    if not table.hit.all():
        # A note is let go a step before its stream is struck again, so that both are seen.
        again = on.groupby(log.stream).shift(-1).to_numpy()
        off = np.fmin(notes.seconds(table.off.to_numpy()), (again - 1) * step)
        log = replace(log, off=pd.Index(np.where(table.hit, log.on, np.maximum(off, log.on))))
        last = on.clip(lower=_nearest(pd.Series(off), step) - 1)
    length = int(notes.seconds(np.array([notes.length]))[0] / step + 0.5)
    n_steps = max(length, int(last.to_numpy().max(initial=0)) + 1)
    return replace(log, start=0.0, end=n_steps * step, step=step)
