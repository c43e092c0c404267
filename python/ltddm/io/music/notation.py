"""Scores in kern, ABC and MusicXML, through music21."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.io.music.notes import DRUM, NAMES, Notes, choose, in_order, tabulate

FORMATS = {
    ".krn": "humdrum",
    ".kern": "humdrum",
    ".abc": "abc",
    ".xml": "musicxml",
    ".musicxml": "musicxml",
    ".mxl": "musicxml",
}


def read_notes(path: Path, tune: int | None) -> Notes:
    music21 = require("music21", "music")
    score = _played(_parse(music21, path, tune), path).toSoundingPitch()
    rows: list[tuple[str, float, float, bool]] = []
    for part in score.parts or [score]:
        tied: dict[tuple[str, float], int] = {}  # the row of each note that goes on, by its end
        for element in part.flatten().notes:
            if not element.quarterLength or isinstance(element, music21.harmony.Harmony):
                continue  # grace notes and chord symbols
            on = float(element.offset)
            off = float(music21.common.opFrac(element.offset + element.quarterLength))
            for note in getattr(element, "notes", [element]):
                hit = isinstance(note, music21.note.Unpitched)
                name = _drum(note) if hit else NAMES[note.pitch.midi]
                # Note by note, since stripTies() misses a tie on only some notes of a chord.
                if (row := tied.pop((name, on), len(rows))) < len(rows):
                    rows[row] = (name, rows[row][1], off, hit)
                else:
                    rows.append((name, on, off, hit))
                if note.tie is not None and note.tie.type in ("start", "continue"):
                    tied[name, off] = row
    tempos = {
        float(mark.offset): 60 / pace
        for mark in score.flatten().getElementsByClass("MetronomeMark")
        if (pace := mark.getQuarterBPM())
    }
    names = in_order({row[0] for row in rows})
    return Notes(names, tabulate(rows), float(score.highestTime), tempos)


def _parse(music21: Any, path: Path, tune: int | None) -> Any:
    kind = FORMATS[path.suffix.lower()]
    if kind == "abc":
        text, tune = _abc_tune(path, tune), None
    try:
        if kind == "abc":
            parsed = music21.converter.parseData(text, format=kind)
        elif zipfile.is_zipfile(path):  # music21 itself would go by the suffix, in lower case
            text = music21.converter.ArchiveManager(path).getData()
            parsed = music21.converter.parseData(text, format=kind)
        else:
            parsed = music21.converter.parseFile(path, format=kind, forceSource=True)
    except Exception as error:  # music21 raises every kind
        raise BadValue(f"{path} is damaged, or is not {kind}: {error}") from error
    scores = list(parsed.scores) if isinstance(parsed, music21.stream.Opus) else [parsed]
    return scores[choose(path, list(range(1, len(scores) + 1)), tune)]


def _abc_tune(path: Path, tune: int | None) -> str:
    """The text of one tune, since parsing a whole collection takes long."""
    text = path.read_text("utf-8-sig", errors="replace")  # only titles and lyrics leave ASCII
    head, *found = re.split(r"^[ \t]*X:[ \t]*(\d+).*", text, flags=re.MULTILINE)
    place = choose(path, [int(number) for number in found[::2]] or [1], tune)
    if found:  # of what comes before the first tune, fields and directives hold for all
        shared = re.findall(r"^(?:[A-Z]:|%).*\n", head, re.MULTILINE)
        text = "".join(shared) + "X:1" + found[2 * place + 1]
    # Without two plain bar lines music21 makes no bars, and so loses the repeats.
    return text.rstrip() + "\n| |\n" if ":|" in text else text


def _played(score: Any, path: Path) -> Any:
    """With its repeats written out."""
    if not score.recurse().getElementsByClass("RepeatMark"):
        return score
    try:
        return score.expandRepeats()
    except Exception as error:
        warnings.warn(f"{path} is read without its repeats: {error}", stacklevel=2)
        return score


def _drum(note: Any) -> str:
    number = getattr(note.getInstrument(), "percMapPitch", None)
    return f"drum at {note.displayName}" if number is None else NAMES[DRUM + number]
