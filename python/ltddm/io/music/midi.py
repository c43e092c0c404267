"""MIDI files, through mido, which keeps every note at its own tick."""

import io
import json
import os
from collections import defaultdict, deque
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm import storage
from ltddm.data.event_log import EventLog
from ltddm.data.times import as_length
from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.io.music.notes import (
    DRUM,
    NAMES,
    QUARTER_SECONDS,
    Notes,
    Written,
    choose,
    in_order,
    key_of,
    tabulate,
)

SUFFIXES = (".mid", ".midi")
DRUM_CHANNEL = 9
CHANNELS = [channel for channel in range(16) if channel != DRUM_CHANNEL]
TICKS = 480  # in a quarter note
MAX_TICKS = 2**28 - 1  # the longest wait that the format can hold
LEGEND = "ltddm 1 "  # begins the text that holds what MIDI cannot: the names and the clock

Voice = tuple[int, int]  # channel and note number


def read_notes(path: Path, tune: int | None) -> Notes:
    mido = require("mido", "music")
    content = path.read_bytes()
    try:
        file = mido.MidiFile(file=io.BytesIO(content), clip=True)
        voices, written = _legend(file)
    except Exception as error:  # mido raises every kind
        cause = str(error) or "it is cut short"
        raise BadValue(f"{path} is damaged, or is not MIDI: {cause}") from error
    if file.ticks_per_beat <= 0:
        raise BadValue(f"{path} counts time in SMPTE frames: export it with beats")
    tunes = [[track] for track in file.tracks] if file.type == 2 else [file.tracks]
    tracks = tunes[choose(path, list(range(1, len(tunes) + 1)), tune)]

    rows, tempos, length = [], {}, 0.0
    for track in tracks:
        tick, now = 0, 0.0
        sounding: dict[Voice, deque[float]] = defaultdict(deque)
        spans = []
        for message in track:
            tick += message.time
            now = tick / file.ticks_per_beat
            if message.type == "set_tempo":
                tempos[now] = message.tempo / 1e6
            elif message.type in ("note_on", "note_off"):
                voice = message.channel, message.note
                if message.type == "note_on" and message.velocity:
                    sounding[voice].append(now)
                elif sounding[voice]:
                    spans.append((voice, sounding[voice].popleft(), now))
        spans += [(voice, on, now) for voice, ons in sounding.items() for on in ons]
        for voice, on, off in spans:
            drum = voice[0] == DRUM_CHANNEL
            name = voices.get(voice, NAMES[voice[1] + DRUM * drum])
            rows.append((name, on, off, drum and voice not in voices))
        length = max(length, now)

    table, named = tabulate(rows), tuple(voices.values())
    names = named + in_order(set(table.stream).difference(named))
    # The finest grids of a score are 64th notes and triplets of 32nds.
    on_grid = np.any([np.abs((table.on * n + 0.5) % 1 - 0.5) < 1e-6 for n in (16, 12)], axis=0)
    return Notes(names, table, length, tempos, not on_grid.all(), written)


def _legend(file: Any) -> tuple[dict[Voice, str], Written | None]:
    for message in file.tracks[0] if file.tracks else []:
        if message.type == "text" and message.text.startswith(LEGEND):
            legend = json.loads(message.text.removeprefix(LEGEND))
            voices = {(channel, note): str(name) for name, channel, note in legend["streams"]}
            if not 1 <= legend["ticks"] <= MAX_TICKS or len(set(voices.values())) < len(voices):
                raise BadValue("its list of streams has been altered")
            return voices, (*_clock(**legend["clock"]), legend["ticks"] / TICKS)
    return {}, None


def _clock(origin: Any, step: Any, first: int, timed: bool, zone: Any = None) -> tuple[Any, Any]:
    """The start and the step that a legend gives. With datetimes its step is in nanoseconds."""
    if isinstance(origin, str):
        origin, step = pd.Timestamp(origin).as_unit("ns"), pd.Timedelta(step, "ns")
        origin = origin.tz_convert(zone) if zone else origin
    return origin + first * step, step if timed else None


def write_midi(log: EventLog, path: str | os.PathLike[str]) -> None:
    """Write a log that is in steps as a MIDI file, which reads back the same.

    A stream named after a pitch or a drum plays it, and any other gets a note of its own. Timed
    steps of up to a second play in real time. Other steps are 32nd notes, at 120 beats a minute.
    """
    mido = require("mido", "music")
    assert log.in_steps and log.off is not None
    n_steps, timed = int(log.bounds()[1][0]) + 1, log.step is not None
    ticks, tempo = TICKS // 8, QUARTER_SECONDS
    if timed and (seconds := as_length(log.step, "step")) <= 1:
        ticks = max(round(seconds / QUARTER_SECONDS * TICKS), 1)
        tempo = seconds / ticks * TICKS
    if n_steps * ticks > MAX_TICKS:
        raise BadValue(
            f"{n_steps:,} steps pass the limit of {MAX_TICKS // ticks:,} for a MIDI file"
        )
    voices = _voices(list(log.names))
    clock = {"origin": log.start or 0, "step": log.step or 1, "first": 0, "timed": timed}
    if isinstance(log.start, pd.Timestamp):
        zone = getattr(log.start.tz, "key", None)
        clock |= {"origin": log.start.isoformat(), "step": log.step.value, "zone": zone}
    legend = {
        "streams": [[name, *voice] for name, voice in zip(log.names, voices, strict=True)],
        "ticks": ticks,
        "clock": clock,
    }
    track = mido.MidiTrack()
    track.append(mido.MetaMessage("text", text=LEGEND + json.dumps(legend)))
    track.append(mido.MetaMessage("set_tempo", tempo=max(round(tempo * 1e6), 1)))
    edges = np.concatenate([log.off, log.on]).astype(np.int64) * ticks
    order = np.argsort(edges, kind="stable")
    for edge, wait in zip(order, np.diff(edges[order], prepend=0).tolist(), strict=True):
        is_on, run = divmod(edge, len(log.on))
        channel, note = voices[log.stream[run]]
        kind = "note_on" if is_on else "note_off"
        track.append(mido.Message(kind, channel=channel, note=note, velocity=80, time=wait))
    rest = n_steps * ticks - int(edges.max(initial=0))
    track.append(mido.MetaMessage("end_of_track", time=rest))
    content = io.BytesIO()
    mido.MidiFile(type=0, ticks_per_beat=TICKS, tracks=[track]).save(file=content)
    storage.replace(path, content.getvalue())


def _voices(names: list[str]) -> list[Voice]:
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
