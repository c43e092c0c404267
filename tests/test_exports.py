"""Files as their publishers saved them, beside a plain reading with the standard library."""

import csv
from datetime import datetime
from itertools import pairwise
from statistics import mean, stdev

import pandas as pd
import pytest

import ltddm
from ltddm.io import read_closes


def lines(path, delimiter=","):
    return list(csv.reader(path.read_text().splitlines(), delimiter=delimiter))


def starts(events, stream):
    return events.select(stream).to_frame().start.tolist()


@pytest.mark.parametrize(
    ("name", "skip", "column", "ticker", "first"),
    [
        ("nasdaq_com_2020", 1, 1, "close", "2018-12-20"),
        ("nasdaq_com_2025", 1, 1, "close", "2024-09-23"),
        ("yahoo_web", 1, 5, "close", "2022-10-03"),
        ("yfinance_download_multiheader", 3, 1, "AAPL", "2020-01-02"),
        ("yfinance_download_multiheader_adjclose", 3, 1, "AAPL", "2023-03-29"),
        ("yfinance_ticker_history", 1, 4, "close", "2010-01-04"),
    ],
)
def test_prices(data, name, skip, column, ticker, first):
    path = data / "exports" / f"{name}.csv"
    rows = lines(path)[skip:][:: -1 if "nasdaq" in name else 1]
    prices = [float(row[column].strip(" $")) for row in rows]
    closes = read_closes(path)
    assert closes[ticker].tolist() == prices
    assert closes.index[0] == pd.Timestamp(first)
    assert closes.index.tolist() == [pd.Timestamp(row[0][:10]) for row in rows]
    before = [prices[day - 14 : day] for day in range(14, len(prices))]
    jumps = [p >= mean(b) + 0.7 * stdev(b) for p, b in zip(prices[14:], before, strict=True)]
    assert ltddm.read(path) == ltddm.Events.from_array(jumps, [ticker])
    ups = [b > a for a, b in pairwise(prices)]
    assert ltddm.read(path, prices="up").to_array()[:, 0].tolist() == ups


def test_prices_with_a_column_for_each_ticker(data):
    path = data / "nasdaq100" / "close_adjusted.csv"
    expected = pd.read_csv(path, index_col=0, parse_dates=True)
    assert read_closes(path).equals(expected.set_axis(expected.index.as_unit("ns")))


def test_fridge(data):
    path = data / "exports" / "fridge_power.csv"
    samples = [(datetime.strptime(t, "%d/%m/%Y %X"), int(w) > 30) for t, w, _ in lines(path, ";")]
    changes = [t for (_, was), (t, now) in pairwise([(None, False), *samples]) if was != now]
    frame = ltddm.read(path, value=2, threshold=30).to_frame()
    assert (frame.start.tolist(), frame.end.tolist()) == (changes[::2], changes[1::2])
    assert len(frame) == 21


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_signal_controller(data, suffix):
    path = data / "exports" / f"signal_controller_log.{suffix}"
    table = pd.read_parquet(path) if suffix == "parquet" else pd.read_csv(path, parse_dates=[0])
    green, spans = {}, set()
    for row in table.itertuples():
        if row.EventId == 1:
            green.setdefault(row.Parameter, row.TimeStamp)
        elif row.EventId == 8 and row.Parameter in green:
            spans.add((str(row.Parameter), green.pop(row.Parameter), row.TimeStamp))
    with pytest.warns(UserWarning, match="rows whose 'EventId' is neither"):
        events = ltddm.read(path, stream="Parameter", on=1, off=8)
    spans |= {(str(phase), start, events.end) for phase, start in green.items()}
    assert set(events.to_frame().itertuples(index=False, name=None)) == spans
    assert events.names == ["2", "5", "6", "8"]


def test_beats(data):
    path = data / "exports" / "beat_annotations.txt"
    rows = lines(path, "\t")
    beats = ltddm.read(path, instants=True)
    assert starts(beats, "events") == pytest.approx([float(row[0]) for row in rows], abs=5.1e-4)
    bars = ltddm.read(path, instants=True, where={2: 1})
    downbeats = [float(row[0]) for row in rows if row[1] == "1"]
    assert starts(bars, "events") == pytest.approx(downbeats, abs=bars.step * 0.51)


def test_breaths(data):
    path = data / "exports" / "breath_samples.csv"
    events = ltddm.read(path, time=[1, 2], rate=125)
    for name, *samples in zip(*lines(path), strict=True):
        expected = [int(sample) / 125 for sample in samples if sample != "NaN"]
        assert starts(events, name.strip()) == pytest.approx(expected, abs=1e-9)


def test_drums(data):
    midi = pytest.importorskip("music21.midi")
    path = data / "exports" / "drums.mid"
    file = midi.MidiFile()
    file.readstr(path.read_bytes())
    tick, hits = 0, set()
    for event in file.tracks[0].events:
        tick += event.time if event.isDeltaTime() else 0
        if event.type == midi.MetaEvents.SET_TEMPO:
            quarter = int.from_bytes(event.data) / 1e6
        if event.isNoteOn():
            hits.add((tick * quarter / file.ticksPerQuarterNote, event.pitch))
    events = ltddm.read(path)
    expected = sorted(time for time, _ in hits)
    assert events.to_frame().start.tolist() == pytest.approx(expected, abs=events.step * 0.51)
    assert len(events.names) == len({pitch for _, pitch in hits})


def test_records_go_by_any_of_their_files(data):
    pytest.importorskip("wfdb")
    found = {ltddm.read(data / "mitdb" / f"100{end}") for end in (".hea", ".dat", ".atr")}
    assert [len(events.to_frame()) for events in found] == [2273]
