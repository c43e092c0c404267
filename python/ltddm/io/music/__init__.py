"""Music as events: a stream for each pitch or drum, ON while it sounds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltddm.data.event_log import EventLog
from ltddm.data.spans import Ints, Spans
from ltddm.data.times import as_step
from ltddm.errors import BadValue, warn, whole
from ltddm.io.music import midi, notation
from ltddm.io.music.midi import write_midi
from ltddm.io.music.notes import Notes
from ltddm.storage import StrPath

__all__ = ["SUFFIXES", "music_log", "read_music", "write_midi"]

SUFFIXES = (*notation.FORMATS, *midi.SUFFIXES)
GRID = 32  # steps to a whole note
MAX_GRID = 2**16


def read_music(
    path: StrPath,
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
    if grid is not None and step is not None:
        raise BadValue("give either `grid`, for note values, or `step`, for seconds")
    notes = _notes(Path(path), tune, fold)
    if onsets:
        notes = replace(notes, table=notes.table.assign(hit=True))
    if grid is None and step is None and notes.written:
        clock, quarters = notes.written
        step = clock.step if clock.timed else None
        return replace(_on_grid(notes, quarters), start=clock.time_at(0), step=step)
    if step is not None or (grid is None and notes.performed):
        return _in_seconds(notes, step)
    if grid is None:
        grid = GRID
        while grid < MAX_GRID and _crowded(notes, 4 / grid):
            grid *= 2
        if grid > GRID:
            warn(f"32nd notes would merge some notes of {path}, so a step is 1/{grid} note")
    if merged := _crowded(notes, 4 / whole(grid, "grid", 1, MAX_GRID)):
        warn(
            f"a grid of {grid} merges {merged} notes into their neighbours: use a finer grid to "
            "keep them apart"
        )
    return _on_grid(notes, 4 / grid)


def music_log(path: StrPath, *, tune: int | None = None, fold: bool = False) -> EventLog:
    """When each note begins, in seconds from the start of the piece."""
    return _onsets(_notes(Path(path), tune, fold))


def _notes(path: Path, tune: int | None, fold: bool) -> Notes:
    reader = midi if path.suffix.lower() in midi.SUFFIXES else notation
    notes: Notes = reader.read_notes(path, tune)
    if not notes.names:
        raise BadValue(f"{path} has no notes")
    return notes.folded() if fold else notes


def _nearest(times: ArrayLike, step: float) -> Ints:
    return np.asarray(np.floor(np.divide(times, step) + 0.5), np.int64)


def _crowded(notes: Notes, step: float) -> int:
    """How many notes would begin with an earlier one, or be a hit that touches the one before."""
    table = notes.table.assign(step=_nearest(notes.table.on, step))
    together = table.on > table.groupby("step").on.transform("min")
    touching = table.hit & (table.groupby("stream").step.diff() == 1)
    return int((together | touching).sum())


def _on_grid(notes: Notes, step: float) -> EventLog:
    table, names = notes.table, notes.names
    on = _nearest(table.on, step)
    off = np.where(table.hit, on + 1, np.maximum(_nearest(table.off, step), on + 1))
    n_steps = int(np.r_[off, _nearest(notes.length, step)].max())
    return EventLog.of_steps(names, Spans.merged(n_steps, len(names), notes.stream, on, off))


def _onsets(notes: Notes) -> EventLog:
    return EventLog(notes.names, notes.stream, pd.Index(notes.seconds(notes.table.on)))


def _in_seconds(notes: Notes, step: float | None) -> EventLog:
    table, log = notes.table, _onsets(notes)
    step = log.default_step(apart=True) if step is None else as_step(step, dated=False)
    on = _nearest(log.on, step)
    ends = on + 1
    if not table.hit.all():
        # A note is let go a step before its stream is struck again, so that both are seen.
        again = pd.Series(on).groupby(log.stream).shift(-1).to_numpy()
        off = np.fmin(notes.seconds(table.off), (again - 1) * step)
        log = replace(log, off=pd.Index(np.where(table.hit, log.on, np.maximum(off, log.on))))
        ends = np.maximum(ends, _nearest(off, step))
    n_steps = int(np.r_[ends, _nearest(notes.seconds(notes.length), step)].max())
    return replace(log, start=0.0, end=n_steps * step, step=step)
