"""Folk songs of the Essen collection, which comes with music21."""

from pathlib import Path

from ltddm.data.events import Events
from ltddm.data.reading import read
from ltddm.errors import BadValue
from ltddm.extras import require


def music(number: int = 24, *, collection: str = "ballad10", last_step: bool = True) -> Events:
    """A song as 12 pitch classes, with a step for each 32nd note. By default, the paper's.

    With `last_step`, as in the paper, a pitch that never sounds gets one event on the last step.
    """
    folder = Path(require("music21", "music").common.getCorpusFilePath(), "essenFolksong")
    paths = {path.stem: path for path in sorted(folder.glob("*.abc"))}
    if collection not in paths:
        raise BadValue(f"there is no collection {collection!r}; there are {', '.join(paths)}")
    song = read(paths[collection], tune=number, fold=True, grid=32)
    if not last_step:
        return song
    notes = song.to_array()
    notes[-1, ~notes.any(axis=0)] = 1
    return Events.from_array(notes, song.names)
