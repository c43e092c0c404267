"""Scores in kern, ABC and MusicXML, through music21."""

import zipfile
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from ltddm.errors import parsing, warn
from ltddm.extras import require
from ltddm.io.music.abc import tune_text
from ltddm.io.music.notes import DRUM, NAMES, Note, Notes, choose, tabulate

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
    rows: list[Note] = []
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
    return Notes(tabulate(rows), float(score.highestTime), tempos)


def _parse(music21: Any, path: Path, tune: int | None) -> Any:
    kind = FORMATS[path.suffix.lower()]
    text = path.read_text("utf-8-sig", errors="replace")  # only titles and lyrics leave ASCII
    with parsing(path, kind):
        if kind == "abc":
            text, tune = tune_text(text, path, tune), None
        elif zipfile.is_zipfile(path):  # music21 itself would go by the suffix, in lower case
            text = _as_heard(music21.converter.ArchiveManager(path).getData())
        elif kind == "musicxml":
            text = _as_heard(path.read_bytes())  # XML says what its encoding is
        parsed = music21.converter.parseData(text, format=kind)
    scores = list(parsed.scores) if isinstance(parsed, music21.stream.Opus) else [parsed]
    return scores[choose(path, list(range(1, len(scores) + 1)), tune)]


def _as_heard(content: str | bytes) -> str:
    """MusicXML rewritten where music21 goes by what is printed, and not by what sounds."""
    root = fromstring(content)
    drums = {
        item.get("id"): item.findtext("midi-unpitched") for item in root.iter("midi-instrument")
    }
    for measure in root.iter("measure"):
        for note in measure.findall("note"):
            if note.find("cue") is not None and note.find("chord") is not None:
                measure.remove(note)
            elif note.find("cue") is not None:
                _replace(note.findall("pitch") + note.findall("unpitched"), "rest")
            # A note of a kit has an instrument of its own, whose key travels as its octave.
            for place, own in product(note.findall("unpitched"), note.findall("instrument")):
                if number := drums.get(own.get("id")):
                    place.clear()
                    SubElement(place, "display-step").text = "C"
                    SubElement(place, "display-octave").text = str(DRUM + int(number) - 1)
    # A printed mark, such as "c. 60", would hide the tempo that is played.
    _replace(root.findall(".//direction/sound[@tempo]/../direction-type/metronome"), "words")
    return tostring(root, "unicode")


def _replace(elements: list[Element], tag: str) -> None:
    for element in elements:
        element.clear()
        element.tag = tag


def _played(score: Any, path: Path) -> Any:
    """The score with its repeats written out."""
    if not score.recurse().getElementsByClass("RepeatMark"):
        return score
    try:
        return score.expandRepeats()
    except Exception as error:
        warn(f"{path} is read without its repeats: {error}")
        return score


def _drum(note: Any) -> str:
    if note.displayOctave >= DRUM:
        return str(NAMES[note.displayOctave])
    number = getattr(note.getInstrument(), "percMapPitch", None)
    return f"drum at {note.displayName}" if number is None else NAMES[DRUM + number]
