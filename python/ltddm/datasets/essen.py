"""Folk songs of the Essen collection, which comes with music21."""

import re
from pathlib import Path

from ltddm.data.events import Events
from ltddm.data.reading import read
from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.io.music import GRID
from ltddm.runtime import progress


def music(number: int = 24, *, collection: str = "ballad10", last_step: bool = True) -> Events:
    """A song as 12 pitch classes, with a step for each 32nd note. By default, the paper's.

    With `last_step`, as in the paper, a pitch that never sounds gets one event on the last step.

    >>> ltddm.datasets.music(7, collection="kinder0").names[:3]
    ['C', 'C#', 'D']
    """
    song = read(_path(collection), tune=number, fold=True, grid=GRID)
    if not last_step:
        return song
    notes = song.to_array()
    notes[-1, ~notes.any(axis=0)] = 1
    return Events.from_array(notes, song.names)


def tunes(collection: str = "kinder0", key: str = "G") -> list[Events]:
    """Every song of a `collection` that is in one `key`, from its first note to its last.

    The streams and steps are those of `music`, but a note is ON for its first step alone.

    >>> len(ltddm.datasets.tunes("ballad10", key="D"))
    18
    """
    path, songs = _path(collection), []
    keys = re.findall(r"(?ms)^X: *(\d+).*?^K: *(\S+)", path.read_text("utf-8", errors="replace"))
    if not (numbers := [int(number) for number, own in keys if own == key]):
        raise BadValue(f"{collection} has no songs in {key!r}: give a key such as 'G' or 'Bb'")
    with progress("Reading songs") as report:
        for number in numbers:
            song = read(path, tune=number, fold=True, onsets=True, grid=GRID)
            songs.append(song[song.spans.on.min() : song.spans.off.max()])
            report(len(songs) / len(numbers))
    return songs


def _path(collection: str) -> Path:
    folder = Path(require("music21", "music").common.getCorpusFilePath(), "essenFolksong")
    paths = {path.stem: path for path in sorted(folder.glob("*.abc"))}
    if collection not in paths:
        raise BadValue(f"there is no collection {collection!r}; there are {', '.join(paths)}")
    return paths[collection]
