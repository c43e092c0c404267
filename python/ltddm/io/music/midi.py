"""MIDI files, with every note at its own tick."""

import io
import json
import struct
from collections import Counter, defaultdict
from itertools import pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ltddm import storage
from ltddm.data.clock import Clock
from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.io.music.notes import DRUM, NAMES, QUARTER_SECONDS, Notes, choose, key_of, tabulate

if TYPE_CHECKING:
    from ltddm.data.placing import Placed

SUFFIXES = (".mid", ".midi")
DRUM_CHANNEL = 9
CHANNELS = [channel for channel in range(16) if channel != DRUM_CHANNEL]
TICKS = 480  # in a quarter note
MAX_TICKS = 2**28 - 1  # the longest wait that the format can hold
LEGEND = "ltddm 1 "  # begins the text that holds what MIDI cannot: the names and the clock
NOTE_OFF, NOTE_ON, CONTROL, PROGRAM, PRESSURE = 0x80, 0x90, 0xB0, 0xC0, 0xD0  # kinds of message
SYSTEM, META = 0xF0, 0xFF
TEXT, SET_TEMPO = b"\x01", b"\x51"  # types of meta event
ALL_NOTES_OFF = (120, 123, 124, 125, 126, 127)  # the controllers that silence a channel

Voice = tuple[int, int]  # channel and note number
Track = list[tuple[int, int, bytes]]  # each message's tick, status and data


def read_notes(path: Path, tune: int | None) -> Notes:
    try:
        (kind, per_quarter), tracks = _chunks(path.read_bytes())
        voices, written = _legend(tracks[0])
    except (ValueError, LookupError, TypeError, struct.error) as error:
        cause = error if isinstance(error, ValueError) else "it is cut short"
        raise BadValue(f"{path} is damaged, or is not MIDI: {cause}") from error
    if per_quarter <= 0:
        raise BadValue(f"{path} counts time in SMPTE frames: export it with beats")
    tunes = [[track] for track in tracks] if kind == 2 else [tracks]
    rows, tempos, length = [], {}, 0.0
    for track in tunes[choose(path, list(range(1, len(tunes) + 1)), tune)]:
        for voice, on, off in _spans(track):
            drum = voice[0] == DRUM_CHANNEL
            name = voices.get(voice, NAMES[voice[1] + DRUM * drum])
            rows.append((name, on / per_quarter, off / per_quarter, drum and voice not in voices))
        for tick, status, data in track:
            if (status, data[:1]) == (META, SET_TEMPO):
                tempos[tick / per_quarter] = int.from_bytes(data[1:]) / 1e6
            length = max(length, tick / per_quarter)

    table = tabulate(rows, list(voices.values()))
    # The finest grids of a score are 64th notes and triplets of 32nds.
    on_grid = np.any([np.abs((table.on * n + 0.5) % 1 - 0.5) < 1e-6 for n in (16, 12)], axis=0)
    return Notes(table, length, tempos, not on_grid.all(), written)


def _chunks(content: bytes) -> tuple[tuple[int, int], list[Track]]:
    """The file's type and ticks to a quarter note, and its tracks. Other chunks are skipped."""
    name, size, kind, count, per_quarter = struct.unpack_from(">4sLHHh", content)
    if name != b"MThd":
        raise BadValue("it has no MThd header")
    tracks: list[Track] = []
    at = 8 + size
    while len(tracks) < count:
        name, size = struct.unpack_from(">4sL", content, at)
        if name == b"MTrk":
            tracks.append(_messages(io.BytesIO(content[at + 8 : at + 8 + size]), size))
        at += 8 + size
    return (kind, per_quarter), tracks


def _messages(file: io.BytesIO, size: int) -> Track:
    """mido cannot do this for us, since it drops the wait before a meta event that is new to it."""

    def number() -> int:
        value = 0
        for byte in (file.read(1)[0] for _ in range(4)):
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value
        raise BadValue("a number in it is too long")

    track, tick, running = [], 0, 0
    while file.tell() < size:
        tick += number()
        if (status := file.read(1)[0]) >= SYSTEM:
            kind = file.read(1) if status == META else b""
            data = kind + file.read(length := number())
            if len(data) < len(kind) + length:
                raise BadValue("it is cut short")
        else:
            if status < NOTE_OFF:  # that was data, and the status of the message before runs on
                file.seek(-1, io.SEEK_CUR)
                status = running
            running, count = status, 1 if status & 0xF0 in (PROGRAM, PRESSURE) else 2
            data = bytes(min(file.read(1)[0], 127) for _ in range(count))
        track.append((tick, status, data))
    return track


def _spans(track: Track) -> list[tuple[Voice, int, int]]:
    """A note that is never let go ends at the next of its pitch, or when all notes do."""
    notes: dict[Voice, list[list[int]]] = defaultdict(list)
    held: Counter[Voice] = Counter()  # notes of one pitch may overlap, and then the last end counts
    for tick, status, data in track:
        kind, channel = status & 0xF0, status & 0x0F
        if kind == NOTE_ON and data[1]:
            notes[channel, data[0]].append([tick])
            held[channel, data[0]] += 1
        elif kind in (NOTE_ON, NOTE_OFF) and held[channel, data[0]]:
            notes[channel, data[0]][-1][1:] = [tick]
            held[channel, data[0]] -= 1
        elif kind == CONTROL and data[0] in ALL_NOTES_OFF:
            for voice in [voice for voice in +held if voice[0] == channel]:
                notes[voice][-1].append(tick)
                del held[voice]
    return [
        (voice, note[0], (note + following)[1])
        for voice, played in notes.items()
        for note, following in pairwise([*played, [track[-1][0]]])
    ]


def _legend(track: Track) -> tuple[dict[Voice, str], tuple[Clock, float] | None]:
    """The names of the voices and the clock, if write_midi wrote this track."""
    for _, status, data in track:
        if status == META and data.startswith(mark := TEXT + LEGEND.encode()):
            legend = json.loads(data.removeprefix(mark))
            voices = {(channel, note): str(name) for name, channel, note in legend["streams"]}
            if not 1 <= legend["ticks"] <= MAX_TICKS or len(set(voices.values())) < len(voices):
                raise BadValue("its list of streams has been altered")
            return voices, (Clock.from_json(legend["clock"]), legend["ticks"] / TICKS)
    return {}, None


def write_midi(events: "Placed", path: storage.StrPath) -> None:
    """Write a MIDI file that reads back as the same Events.

    A stream named after a pitch or a drum plays it, and any other gets a note of its own. Timed
    steps of up to a second play in real time. Other steps are 32nd notes, at 120 beats a minute.
    """
    mido = require("mido", "music")
    spans, clock = events.spans, events.clock
    ticks, tempo = TICKS // 8, QUARTER_SECONDS  # in a step, and the seconds in a quarter note
    if clock.timed and clock.unit <= 1:
        ticks = max(round(clock.unit / QUARTER_SECONDS * TICKS), 1)
        tempo = clock.unit / ticks * TICKS
    if spans.n_steps > (most := MAX_TICKS // ticks):
        raise BadValue(f"{spans.n_steps:,} steps pass the limit of {most:,} for a MIDI file")
    voices = _voices(events.streams)
    streams = [[name, *voice] for name, voice in zip(events.streams, voices, strict=True)]
    legend = {"streams": streams, "ticks": ticks, "clock": clock.to_json()}
    track = mido.MidiTrack()
    track.append(mido.MetaMessage("text", text=LEGEND + json.dumps(legend)))
    track.append(mido.MetaMessage("set_tempo", tempo=max(round(tempo * 1e6), 1)))
    edges = np.concatenate([spans.off, spans.on]) * ticks  # at one tick, ends come first
    order = np.argsort(edges, kind="stable")
    for edge, wait in zip(order, np.diff(edges[order], prepend=0).tolist(), strict=True):
        is_on, span = divmod(edge, len(spans.on))
        channel, note = voices[spans.stream[span]]
        kind = "note_on" if is_on else "note_off"
        track.append(mido.Message(kind, channel=channel, note=note, velocity=80, time=wait))
    rest = spans.n_steps * ticks - int(edges.max(initial=0))
    track.append(mido.MetaMessage("end_of_track", time=rest))
    content = io.BytesIO()
    mido.MidiFile(type=0, ticks_per_beat=TICKS, tracks=[track]).save(file=content)
    storage.replace(path, content.getvalue())


def _voices(names: tuple[str, ...]) -> list[Voice]:
    """A different channel and note for each stream."""
    if len(names) > (most := 128 * len(CHANNELS)):
        raise BadValue(f"{len(names):,} streams pass the limit of {most:,} for a MIDI file")
    # Spare notes come from a pentatonic scale around middle C, where any chord sounds well.
    notes = sorted(range(128), key=lambda n: (n % 12 not in (0, 2, 4, 7, 9), abs(n - 60)))
    free = dict.fromkeys(product(CHANNELS, notes))
    voices: dict[str, Voice] = {}
    for name in names:
        if (key := key_of(name)) is not None and key >= DRUM:
            voices[name] = DRUM_CHANNEL, key - DRUM
        elif key is not None:  # at most a few names, such as C and C4, share a pitch
            voices[name] = next((channel, key) for channel in CHANNELS if (channel, key) in free)
            del free[voices[name]]
    spare = iter(free)
    return [voices.get(name) or next(spare) for name in names]
