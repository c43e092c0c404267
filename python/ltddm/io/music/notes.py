"""Notes as every music format gives them, and the names of their streams."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.spans import Ints
from ltddm.errors import BadValue

Floats = NDArray[np.float64]
Written = tuple[Any, Any, float]  # write_midi's start and step, and that step in quarter notes

QUARTER_SECONDS = 0.5  # where no tempo is given
CLASSES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
DRUM = 128  # a key is a MIDI note number, plus this for a drum
GENERAL_MIDI_DRUMS = (  # from note 35
    "acoustic bass drum, bass drum, side stick, snare, hand clap, electric snare, low floor tom, "
    "closed hi-hat, high floor tom, pedal hi-hat, low tom, open hi-hat, low-mid tom, hi-mid tom, "
    "crash cymbal 1, high tom, ride cymbal 1, chinese cymbal, ride bell, tambourine, "
    "splash cymbal, cowbell, crash cymbal 2, vibraslap, ride cymbal 2, high bongo, low bongo, "
    "mute high conga, open high conga, low conga, high timbale, low timbale, high agogo, "
    "low agogo, cabasa, maracas, short whistle, long whistle, short guiro, long guiro, claves, "
    "high wood block, low wood block, mute cuica, open cuica, mute triangle, open triangle"
)
_DRUMS = dict(enumerate(GENERAL_MIDI_DRUMS.split(", "), 35))
NAMES = (
    *(f"{CLASSES[note % 12]}{note // 12 - 1}" for note in range(DRUM)),
    *(_DRUMS.get(note, f"drum {note}") for note in range(128)),
)


def key_of(name: str) -> int | None:
    """The key that a stream's name stands for, if any. A pitch class is in the middle octave."""
    if name in NAMES:
        return NAMES.index(name)
    if not (pitch := re.fullmatch(r"([A-G])([#b]?)(\d?)", name)):
        return None
    letter, accidental, octave = pitch.groups()
    key = 12 * (int(octave or 4) + 1) + CLASSES.index(letter) + {"#": 1, "b": -1, "": 0}[accidental]
    return key if key < DRUM else None


@dataclass(frozen=True, eq=False)
class Notes:
    """A row for each note, with its stream's name, and `on` and `off` in quarter notes.

    A `hit` has no length that matters, as on a drum.
    """

    names: tuple[str, ...]
    table: pd.DataFrame  # stream, on, off, hit
    length: float
    tempos: dict[float, float]  # the seconds in a quarter note, from each position on
    performed: bool = False  # whether notes fall off every grid
    written: Written | None = None

    @property
    def stream(self) -> Ints:
        return np.asarray(pd.Index(self.names).get_indexer(pd.Index(self.table.stream)), np.int64)

    def seconds(self, quarters: Floats) -> Floats:
        changes, pace = np.array(sorted(({0.0: QUARTER_SECONDS} | self.tempos).items())).T
        elapsed = np.concatenate([[0], np.cumsum(np.diff(changes) * pace[:-1])])
        now = np.searchsorted(changes, quarters, "right") - 1
        return np.asarray(elapsed[now] + (quarters - changes[now]) * pace[now])

    def folded(self) -> Self:
        """With pitches as the 12 pitch classes. Other streams stay as they are."""
        keys = {name: key_of(name) for name in self.names}
        folds = {name: CLASSES[k % 12] for name, k in keys.items() if k is not None and k < DRUM}
        others = tuple(name for name in self.names if name not in folds)
        table = self.table.assign(stream=self.table.stream.map(lambda name: folds.get(name, name)))
        return replace(self, names=(CLASSES if folds else ()) + others, table=table)


def tabulate(rows: list[tuple[str, float, float, bool]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["stream", "on", "off", "hit"])
    return table.astype({"on": float, "off": float, "hit": bool})


def in_order(names: set[str]) -> tuple[str, ...]:
    """Pitches from low to high, then drums, then the rest."""
    return (*(name for name in NAMES if name in names), *sorted(names.difference(NAMES)))


def choose(path: Path, numbers: list[int], tune: int | None) -> int:
    """The place of a tune among those of a file."""
    if tune is None and len(numbers) == 1:
        return 0
    if tune is not None and numbers.count(tune) == 1:
        return numbers.index(tune)
    if tune in numbers:
        raise BadValue(f"{path} has more than one tune numbered {tune}: renumber them")
    problem = f"{len(numbers)} tunes" if tune is None else f"no tune {tune!r}"
    shown = ", ".join(map(str, numbers if len(numbers) < 6 else [*numbers[:3], "...", numbers[-1]]))
    raise BadValue(f"{path} has {problem}: set tune to one of {shown}")
