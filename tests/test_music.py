import shutil
import zipfile
from collections import Counter

import mido
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltddm import Events, read
from ltddm.errors import InputError
from ltddm.io.music import music_log, write_midi

HEAD = "X:1\nM:4/4\nL:1/4\nK:C\n"
TUNE = [("C4", 0, 8), ("E4", 8, 24), ("F#5", 32, 40), ("C4", 40, 64)]
KERN = "**kern\n*M4/4\n=1\n4c\n2e\n4r\n=2\n4ff#\n2.c\n==\n*-\n"


def rows(events):
    return list(events.to_frame().itertuples(index=False, name=None))


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture
def save_midi(tmp_path):
    def save(notes, channel=0, tempos=()):
        """Notes are (number, on, off), in ticks of 480 to a quarter."""
        timed = [(at, 0, mido.MetaMessage("set_tempo", tempo=tempo)) for at, tempo in tempos]
        for note, on, off in notes:
            for at, velocity in ((on, 64), (off, 0)):
                message = mido.Message("note_on", channel=channel, note=note, velocity=velocity)
                timed.append((at, velocity, message))
        timed.sort(key=lambda row: row[:2])
        waits = np.diff([row[0] for row in timed], prepend=0).tolist()
        track = mido.MidiTrack(row[2].copy(time=w) for row, w in zip(timed, waits, strict=True))
        mido.MidiFile(ticks_per_beat=480, tracks=[track]).save(tmp_path / "piece.mid")
        return tmp_path / "piece.mid"

    return save


def test_every_format_gives_the_same_tune(save, tmp_path):
    from music21 import converter

    abc = save("tune.abc", HEAD + "C E2 z | ^f C3 |]\n")
    paths = [abc, save("tune.krn", KERN)]
    score = converter.parse(KERN, format="humdrum")
    for kind, name in (("musicxml", "a.musicxml"), ("mxl", "c.mxl"), ("midi", "a.mid")):
        paths.append(score.write(kind, tmp_path / name))
    paths.append(shutil.copy(paths[2], tmp_path / "b.xml"))
    paths += [shutil.copy(path, tmp_path / f"UPPER{path.suffix.upper()}") for path in paths]
    assert zipfile.is_zipfile(tmp_path / "UPPER.MXL")
    for path in paths:
        events = read(path)
        assert (rows(events), events.step, events.start) == (TUNE, 1, 0), path


def test_options(save):
    path = save("tune.abc", HEAD + "C C c2 | z4 |]\n")
    assert rows(read(path)) == [("C4", 0, 16), ("C5", 16, 32)]
    assert read(path).n_steps == 64
    assert rows(read(path, onsets=True)) == [("C4", 0, 1), ("C4", 8, 9), ("C5", 16, 17)]
    assert rows(read(path, grid=4)) == [("C4", 0, 2), ("C5", 2, 4)]
    folded = read(path, fold=True)
    assert (len(folded.names), rows(folded)) == (12, [("C", 0, 32)])
    assert rows(read(path, step=0.1)) == [("C4", 0, 0.4), ("C4", 0.5, 1), ("C5", 1, 2)]
    for bad in ({"grid": 0}, {"grid": 1 / 32}, {"grid": 8, "step": 0.1}, {"step": -1}):
        with pytest.raises(InputError, match=r"grid|step"):
            read(path, **bad)


def test_ties_chords_graces_and_repeats(save):
    path = save("a.abc", HEAD + '|: "G7"{d}C2- C [EG] | A4 :|\n')
    once = [("C4", 0), ("E4", 24), ("G4", 24), ("A4", 32)]
    twice = once + [(name, at + 64) for name, at in once]
    assert [row[:2] for row in rows(read(path, onsets=True))] == twice
    chord = save("a.krn", "**kern\n=1\n[2c 2e\n2c] 2e\n==\n*-\n")
    assert rows(read(chord, onsets=True)) == [("C4", 0, 1), ("E4", 0, 1), ("E4", 16, 17)]


def test_triplets_leave_no_gaps_and_short_notes_get_a_finer_grid(save):
    path = save("a.abc", HEAD + "(3C/2D/2E/2 F3 |]\n")
    assert rows(read(path)) == [("C4", 0, 3), ("D4", 3, 5), ("E4", 5, 8), ("F4", 8, 32)]
    path = save("b.krn", "**kern\n64c\n64d\n64e\n64f\n*-\n")
    with pytest.warns(UserWarning, match="1/64"):
        assert np.array_equal(read(path).to_array(), np.eye(4))
    with pytest.warns(UserWarning, match="merges 1 notes"):
        read(path, grid=32)


def test_a_collection_needs_a_tune(save):
    path = save("two.abc", "X:3\nL:1/4\nK:C\nC|]\n\nX:7\nL:1/4\nK:C\nD|]\n")
    assert rows(read(path, tune=7)) == [("D4", 0, 8)]
    for tune, message in ((None, "2 tunes.*3, 7"), (1, "no tune 1")):
        with pytest.raises(ValueError, match=message):
            read(path, tune=tune)


def test_an_edited_file_is_read_afresh(save):
    assert read(save("a.abc", HEAD + "C4|]")).names == ["C4"]
    assert read(save("a.abc", HEAD + "D4|]")).names == ["D4"]


@pytest.mark.parametrize("suffix", [".abc", ".krn", ".xml", ".mxl", ".mid"])
def test_bad_files(save, tmp_path, suffix):
    with pytest.raises(FileNotFoundError):
        read(tmp_path / f"absent{suffix}")
    for text in ("", "<html>12</html>", "time,stream\n1,bad\n"):
        with pytest.raises(ValueError, match="bad"):
            read(save(f"bad{suffix}", text))


def test_quantised_drums_keep_every_hit(save_midi):
    path = save_midi([(38, at, at + 60) for at in (0, 60, 120)], channel=9)
    with pytest.warns(UserWarning, match="1/64"):
        assert rows(read(path)) == [("snare", 0, 1), ("snare", 2, 3), ("snare", 4, 5)]


def test_a_performance_keeps_legato_repeats_apart(save_midi):
    path = save_midi([(60, 7, 500), (60, 487, 967), (60, 967, 1400)])
    events = read(path)
    assert np.allclose(events.to_frame().start, np.array([7, 487, 967]) / 960, atol=0.01)


def test_seconds_follow_the_tempo(save, save_midi):
    path = save_midi([(60, at, at + 9) for at in (480, 960, 1440)], tempos=[(960, 1_000_000)])
    assert list(music_log(path).on) == [0.5, 1, 2]
    path = save("a.abc", "X:1\nM:4/4\nL:1/4\nQ:1/2=30\nK:C\nC D E2|]\n")
    assert list(music_log(path).on) == [0, 1, 2]


def test_real_drums_lose_no_hit(data):
    path = data / "exports/drums.mid"
    now, hits = 0, []
    for message in mido.MidiFile(path):
        now += message.time
        if message.type == "note_on" and message.velocity:
            hits.append((message.note, now))
    log, frame = music_log(path), read(path).to_frame()
    assert np.allclose(np.sort(log.on), [at for _, at in hits])
    assert np.allclose(frame.start, [at for _, at in hits], atol=read(path).step)
    assert sorted(frame.stream.value_counts()) == sorted(Counter(n for n, _ in hits).values())
    assert (frame.stream == "snare").sum() == sum(note == 38 for note, _ in hits)
    with pytest.warns(UserWarning, match="merges"):
        read(path, grid=32)


NAMES = st.sampled_from(["C", "C4", "Db4", "C#4", "snare", "drum 3", "G9", "B9"]) | st.text()


@given(st.lists(NAMES, min_size=1, max_size=8, unique=True), st.integers(0, 40), st.integers(0, 99))
def test_written_midi_reads_back(tmp_path_factory, names, n_steps, seed):
    dense = np.random.default_rng(seed).random((n_steps, len(names))) < 0.4
    events, path = Events.from_array(dense, names), tmp_path_factory.getbasetemp() / "out.mid"
    write_midi(events, path)
    assert read(path) == events


@pytest.mark.parametrize(
    "events",
    [
        Events.from_array([0, 1, 1, 0, 1, 0])[2:],
        Events.from_times({"a": [3.0, 3.8], "b": []}, 0.001),
        Events.from_times({"a": pd.date_range("2024-03-01", periods=3, tz="Europe/Paris")}, "1h"),
    ],
)
def test_written_midi_keeps_the_clock(tmp_path, events):
    write_midi(events, tmp_path / "out.mid")
    assert read(tmp_path / "out.mid") == events


def test_other_programs_hear_the_right_notes(tmp_path):
    spans = {"Bb3": [(0, 0.5)], "pump": [(0.5, 1)], "C": [(1, 1.5)], "snare": [(1.5, 2)]}
    write_midi(Events.from_spans(spans, 0.01), tmp_path / "out.mid")
    file = mido.MidiFile(tmp_path / "out.mid")
    heard = [(m.channel, m.note) for m in file if m.type == "note_on"]
    assert heard == [(0, 58), (0, 62), (0, 60), (9, 38)]
    assert file.length == pytest.approx(2)


def test_what_midi_cannot_hold_is_refused(tmp_path):
    for events in (Events.from_times({"a": [0, 1e12]}, 1), Events.from_array(np.ones((1, 2000)))):
        with pytest.raises(ValueError, match="limit"):
            write_midi(events, tmp_path / "out.mid")
    assert not list(tmp_path.iterdir())


def pitches(path):
    return [name for name, *_ in rows(read(path, onsets=True))]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("^F F F f | F4 |]\n\nCollected in a village.", "F#4 F#4 F#4 F#5 F4"),
        ("[^FA] F =F [FA] | F4 |]", "F#4 A4 F#4 F4 F4 A4 F4"),
        ("_B [GB] z2 | C4 |]", "A#4 G4 A#4 C4"),
        ("C2 ^F2- | F2 F2 |]", "C4 F#4 F4"),
        ('"Am"HC !trill!D JE F | G4 |] % a b c', "C4 D4 E4 F4 G4"),
        ("%%propagate-accidentals octave\n^F f F2 | C4 |]", "F#4 F5 F#4 C4"),
        ("C D E F |\nw:a b c d\nK:G\nF4 | G4 |]", "C4 D4 E4 F4 F#4 G4"),
    ],
)
def test_abc_is_read_as_its_standard_says(save, body, expected):
    assert pitches(save("a.abc", HEAD + body + "\n")) == expected.split()


def test_an_invisible_rest_takes_time(save):
    assert rows(read(save("a.abc", HEAD + "C x2 D |]\n"))) == [("C4", 0, 8), ("D4", 24, 32)]


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("C4 | [K:G] F4 |]", "inline change"),
        ("C4 | [L:1/8] F4 |]", "inline change"),
        ("C4 | Z2 | F4 |]", "several bars"),
        ("C4 & E4 |]", "overlay"),
        ("^/F4 |]", "microtone"),
        ("K:D =c\nC4 |]", "own accidentals"),
        ("V:1\nC4 |\nV:2\nE4 |\nV:1\nD4 |\nV:2\nF4 |", "take turns"),
        ("V:S\nC4 |\nV:A\nE4 |", "has a name"),
    ],
)
def test_abc_that_would_be_misread_is_refused_by_name(save, body, name):
    with pytest.raises(ValueError, match=f"{name}.*not supported"):
        read(save("a.abc", HEAD + body + "\n"))


def musicxml(notes, instruments=""):
    return (
        f'<score-partwise><part-list><score-part id="P"><part-name/>{instruments}</score-part>'
        '</part-list><part id="P"><measure number="1"><attributes><divisions>1</divisions>'
        f"</attributes>{notes}</measure></part></score-partwise>"
    )


def test_musicxml_is_read_as_it_sounds(save):
    note = "<note>{}<pitch><step>{}</step><octave>4</octave></pitch><duration>1</duration></note>"
    tempo = (
        "<direction><direction-type><metronome><beat-unit>quarter</beat-unit><per-minute>c. 60"
        '</per-minute></metronome></direction-type><sound tempo="60"/></direction>'
    )
    notes = note.format("", "C") + note.format("<cue/>", "D") + note.format("", "E")
    log = music_log(save("a.musicxml", musicxml(tempo + notes)))
    assert (log.names, log.on.tolist()) == (("C4", "E4"), [0, 2])

    kit = '<midi-instrument id="{0}"><midi-unpitched>{0}</midi-unpitched></midi-instrument>'
    hit = '<note><unpitched/><duration>1</duration><instrument id="{}"/></note>'
    text = musicxml(hit.format(37) + hit.format(39), kit.format(37) + kit.format(39))
    assert pitches(save("kit.musicxml", text)) == ["bass drum", "snare"]


def raw_midi(path, track, before=b""):
    """A quarter note is 96 ticks, or 60 in hexadecimal, and 8 steps."""
    track = bytes.fromhex(track + " 00 ff2f00")
    header = b"MThd" + bytes.fromhex("00000006 0000 0001 0060")
    path.write_bytes(header + before + b"MTrk" + len(track).to_bytes(4) + track)
    return path


def test_a_note_that_never_ends_swallows_no_other(tmp_path):
    path = raw_midi(tmp_path / "a.mid", "00 903c40 60 3c40 30 3c00 30 3c40 30 3c00")
    assert rows(read(path)) == [("C4", 0, 12), ("C4", 16, 20)]
    path = raw_midi(tmp_path / "a.mid", "00 903c40 60 b07b00 60 903e40 60 803e00")
    assert rows(read(path)) == [("C4", 0, 8), ("D4", 16, 24)]


def test_unknown_chunks_and_meta_events_are_skipped(tmp_path):
    path = raw_midi(tmp_path / "a.mid", "60 ff080141 00 903c40 60 803c00", b"XFIH\0\0\0\2ab")
    assert rows(read(path)) == [("C4", 8, 16)]


def test_a_file_that_is_cut_short_anywhere_is_refused(tmp_path):
    content = raw_midi(tmp_path / "a.mid", "00 903c40 60 803c00 00 ff0103414243").read_bytes()
    for size in range(len(content)):
        (tmp_path / "a.mid").write_bytes(content[:size])
        with pytest.raises(ValueError, match="damaged"):
            read(tmp_path / "a.mid")
