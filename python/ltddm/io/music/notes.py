"""Notes as every music format gives them, and the names of their streams."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ltddm.data.clock import Clock
from ltddm.data.spans import Ints
from ltddm.errors import BadValue

Note = tuple[str, float, float, bool]  # a row of the table of Notes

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
    """A row for each note, with `on` and `off` in quarter notes. Each `stream` is a category.

    A `hit` has no length that matters, as on a drum.
    """

    table: pd.DataFrame  # stream, on, off, hit
    length: float
    tempos: dict[float, float]  # the seconds in a quarter note, from each position on
    performed: bool = False  # whether notes fall off every grid
    written: tuple[Clock, float] | None = None  # write_midi's clock, and its step in quarter notes

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.table.stream.cat.categories)

    @property
    def stream(self) -> Ints:
        return np.asarray(self.table.stream.cat.codes, np.int64)

    def seconds(self, quarters: ArrayLike) -> NDArray[np.float64]:
        changes, pace = np.array(sorted(({0.0: QUARTER_SECONDS} | self.tempos).items())).T
        elapsed = np.concatenate([[0], np.cumsum(np.diff(changes) * pace[:-1])])
        now = np.searchsorted(changes, quarters, "right") - 1
        return np.asarray(elapsed[now] + (quarters - changes[now]) * pace[now])

    def folded(self) -> Self:
        """With pitches as the 12 pitch classes. Other streams stay as they are."""
        keys = {name: key_of(name) for name in self.names}
        folds = {name: CLASSES[k % 12] for name, k in keys.items() if k is not None and k < DRUM}
        rows = self.table.assign(stream=[folds.get(name, name) for name in self.table.stream])
        others = [name for name in keys if name not in folds]
        return replace(self, table=tabulate(rows, [*CLASSES, *others] if folds else others))


def tabulate(rows: list[Note] | pd.DataFrame, first: Sequence[str] = ()) -> pd.DataFrame:
    """Streams are in order: the `first`, pitches from low to high, drums, and the rest."""
    table = pd.DataFrame(rows, columns=["stream", "on", "off", "hit"])
    # Notes that begin together in one stream are one note, as long as the longest.
    table = table.groupby(["on", "stream"], as_index=False).agg({"off": "max", "hit": "min"})
    others = set(table.stream).difference(first)
    names = [*first, *(name for name in NAMES if name in others), *sorted(others - set(NAMES))]
    return table.astype(
        {"stream": pd.CategoricalDtype(names), "on": float, "off": float, "hit": bool}
    )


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
