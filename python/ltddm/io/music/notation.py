"""Scores in kern, ABC and MusicXML, through music21."""

import warnings
import zipfile
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.io.music.abc import tune_text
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
        text, tune = tune_text(path, tune), None
    try:
        if kind == "humdrum":
            parsed = music21.converter.parseFile(path, format=kind, forceSource=True)
        else:
            if kind == "musicxml":  # music21 itself would go by the suffix, in lower case
                archive = music21.converter.ArchiveManager(path)
                text = _as_heard(
                    archive.getData() if zipfile.is_zipfile(path) else path.read_bytes()
                )
            parsed = music21.converter.parseData(text, format=kind)
    except Exception as error:  # music21 raises every kind
        raise BadValue(f"{path} is damaged, or is not {kind}: {error}") from error
    scores = list(parsed.scores) if isinstance(parsed, music21.stream.Opus) else [parsed]
    return scores[choose(path, list(range(1, len(scores) + 1)), tune)]


def _as_heard(content: str | bytes) -> str:
    """MusicXML rewritten where music21 goes by what is printed, and not by what sounds."""
    root = ElementTree.fromstring(content)
    drums = {
        item.get("id"): item.findtext("midi-unpitched") for item in root.iter("midi-instrument")
    }
    for measure in root.iter("measure"):
        for note in measure.findall("note"):
            if note.find("cue") is not None and note.find("chord") is not None:
                measure.remove(note)
            elif note.find("cue") is not None:
                for pitch in note.findall("pitch") + note.findall("unpitched"):
                    pitch.clear()
                    pitch.tag = "rest"
            # A note of a kit has an instrument of its own, whose key travels as its octave.
            for place, own in product(note.findall("unpitched"), note.findall("instrument")):
                if number := drums.get(own.get("id")):
                    place.clear()
                    ElementTree.SubElement(place, "display-step").text = "C"
                    ElementTree.SubElement(place, "display-octave").text = str(
                        DRUM + int(number) - 1
                    )
        for direction in measure.findall("direction/sound[@tempo]/.."):
            for mark in direction.findall("direction-type/metronome"):
                mark.clear()
                mark.tag = "words"
    return ElementTree.tostring(root, "unicode")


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
    if note.displayOctave >= DRUM:
        return str(NAMES[note.displayOctave])
    number = getattr(note.getInstrument(), "percMapPitch", None)
    return f"drum at {note.displayName}" if number is None else NAMES[DRUM + number]
