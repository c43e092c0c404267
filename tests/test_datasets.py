import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import wfdb
import yfinance

from ltddm import datasets
from ltddm.datasets import DataUnavailableError, nsrdb, store


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    """An empty cache, and no way to a real host."""

    def refuse(*_, **__):
        raise ConnectionError("offline")

    monkeypatch.setattr(store, "cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(nsrdb, "URL", (tmp_path / "nowhere").as_uri())
    for method in ("get", "cache_get", "post"):
        monkeypatch.setattr(yfinance.data.YfData, method, refuse)
    yfinance.set_tz_cache_location(str(tmp_path / "zones"))


def test_the_papers_song():
    song, plain = datasets.music(), datasets.music(last_step=False)
    assert (song.to_array().shape, song.start, song.step) == ((160, 12), 0, 1)
    assert (song.to_array().sum(), plain.to_array().sum()) == (145, 140)
    assert song[:-1] == plain[:-1]
    assert song.to_array().any(axis=0).all()


@pytest.mark.parametrize("number", [1, 7, 24])
def test_songs_equal_music21s_own_reading(number):
    from music21 import converter, corpus

    tunes = corpus.getWork("essenFolksong/ballad10").read_text().split("X:")
    # Only under this first line does music21 carry an accidental through its bar.
    score = converter.parseData(f"%abc-2.1\nX:{tunes[number]}", format="abc").flatten()
    expected = np.zeros((round(score.highestTime * 8), 12))
    for note in score.notes:
        end = note.offset + note.quarterLength
        expected[round(note.offset * 8) : round(end * 8), note.pitch.pitchClass] = 1
    assert np.array_equal(datasets.music(number, last_step=False).to_array(), expected)


def test_heartbeat(data):
    beats = datasets.heartbeat().to_array()
    assert (beats.shape, round(beats.mean(), 3)) == ((1536, 10), 0.105)
    fine = datasets.heartbeat(rate=128).to_array()
    assert np.array_equal(fine.reshape(1536, 10, 10).max(axis=1), beats)
    assert datasets.heartbeat(start=120) == datasets.heartbeat(seconds=240)[1536:]
    peaks = datasets.heartbeat("peaks", rate=128)
    assert (peaks.n_steps, peaks.select("16773").to_array().sum()) == (7680, 157)


@pytest.mark.parametrize(("reading", "share"), [("jump", 0.44), ("up", 0.53)])
def test_stock(data, reading, share):
    with pytest.warns(UserWarning, match=r"'CTRX' \(25\)"):
        days = datasets.stock(reading).to_array()
    assert (days.shape, round(days.mean(), 2)) == ((253, 100), share)


@pytest.mark.parametrize("row", ["2013-04-02,high", "2013-04-01,2", "someday,2"])
def test_a_damaged_local_table_of_prices_is_named(tmp_path, monkeypatch, row):
    monkeypatch.setenv("LTDDM_DATA", str(tmp_path))
    (tmp_path / "nasdaq100").mkdir()
    (tmp_path / "nasdaq100/close_adjusted.csv").write_text(f"date,A\n2013-04-01,1\n{row}\n")
    with pytest.raises(ValueError, match=r"close_adjusted\.csv is damaged"):
        datasets.stock()


@pytest.mark.parametrize(
    ("load", "message"),
    [
        (partial(datasets.music, 9999), "no tune 9999"),
        (partial(datasets.music, collection="../bach"), "no collection.*ballad10"),
        (partial(datasets.heartbeat, "beats"), "'annotations' or 'peaks'"),
        (partial(datasets.heartbeat, rate=0), "rate"),
        (partial(datasets.heartbeat, seconds=float("nan")), "stretch"),
        (partial(datasets.heartbeat, start=10**6), "stretch"),
        (partial(datasets.stock, "down"), "'jump' or 'up'"),
        (partial(datasets.stock, end="2012-01-01"), "in that order"),
        (partial(datasets.stock, tickers=[]), "at least one"),
    ],
)
def test_bad_arguments(load, message):
    with pytest.raises(ValueError, match=message):
        load()


@pytest.fixture
def physionet(tmp_path, monkeypatch):
    """A server with two records, each with a beat every second, laid out as the real ones."""
    monkeypatch.delenv("LTDDM_DATA", raising=False)
    monkeypatch.setattr(nsrdb, "RECORDS", nsrdb.RECORDS[:2])
    beats, signal = np.arange(64, 128 * 200, 128), np.full((128 * 200, 2), -20)
    signal[beats, 0] = 300
    for name in nsrdb.RECORDS:
        layout = {"fmt": ["212"] * 2, "adc_gain": [200] * 2, "baseline": [0, 0]}
        wfdb.wrsamp(
            name, 128, ["mV"] * 2, ["ECG1", "ECG2"], None, signal, **layout, write_dir=tmp_path
        )
        wfdb.wrann(name, "atr", beats, ["N"] * len(beats), write_dir=tmp_path)
    site = SimpleNamespace(asked=[], fault=None, faulty="")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            fault = site.fault if self.path.endswith(site.faulty) else None
            content = (tmp_path / self.path[1:]).read_bytes()
            if fault == "silent":
                return finished.wait(5)
            if fault == "page":
                content = b"<html>Sign in to this network</html>" * 1000
            self.send_response(503 if fault == "error" else 200)
            if fault != "unsized":
                self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(
                content[: len(content) // 8 * 2 if fault in ("cut", "unsized") else None]
            )

        def log_message(self, *_):
            pass

    finished = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(nsrdb, "URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield site
        finished.set()
        server.shutdown()


@pytest.mark.parametrize("reading", ["annotations", "peaks"])
def test_heartbeats_are_downloaded_once(physionet, reading):
    beats = datasets.heartbeat(reading, rate=2, seconds=60)
    assert beats.to_array().T.tolist() == [[0, 1] * 60] * 2
    assert datasets.heartbeat(reading, rate=2, seconds=60) == beats
    assert len(physionet.asked) == 4
    assert datasets.heartbeat(reading, start=100, seconds=90).to_array().sum() == 180


@pytest.mark.parametrize("fault", ["error", "cut", "unsized", "page", "silent"])
@pytest.mark.parametrize("suffix", [".hea", ".atr", ".dat"])
def test_a_failed_download_is_reported_and_not_kept(physionet, monkeypatch, fault, suffix):
    physionet.fault, physionet.faulty = fault, f"16272{suffix}"
    load = partial(datasets.heartbeat, "peaks" if suffix == ".dat" else "annotations", seconds=60)
    with monkeypatch.context() as patch:
        patch.setattr(store, "TIMEOUT", 0.3 if fault == "silent" else 30)
        with pytest.raises(DataUnavailableError, match=r"could not download.*LTDDM_DATA"):
            load()
    assert not (store.cache() / "nsrdb" / physionet.faulty).exists()
    physionet.fault = None
    assert load().to_array().sum() == 120


def test_a_record_that_ends_early_is_not_silence(physionet):
    with pytest.raises(ValueError, match="ends before 240"):
        datasets.heartbeat(start=120)


@pytest.fixture
def yahoo(monkeypatch):
    """Replies for yfinance to parse. Every price rises on Mondays, and on no other day."""
    monkeypatch.delenv("LTDDM_DATA", raising=False)
    site = SimpleNamespace(asked=set(), listed={"AAPL", "NA"}, last="2014-03-31")

    def get(self, url, params=None, **_):
        ticker = url.rpartition("/")[2]
        site.asked.add(ticker)
        days = pd.bdate_range("2013-03-01", site.last, tz="America/New_York") + pd.Timedelta("10h")
        closes = (50.0 - days.day_of_week).tolist()
        quote = dict.fromkeys(["open", "high", "low", "close"], closes) | {
            "volume": [1] * len(days)
        }
        meta = {"currency": "USD", "exchangeTimezoneName": "America/New_York"}
        result = {
            "meta": meta | {"instrumentType": "EQUITY", "validRanges": ["1d"], "priceHint": 2},
            "timestamp": [int(day.timestamp()) for day in days],
            "indicators": {"quote": [quote], "adjclose": [{"adjclose": closes}]},
        }
        chart = {"result": [result], "error": None}
        if ticker not in site.listed:
            chart = {"result": None, "error": {"code": "Not Found", "description": "delisted"}}
        reply = {"chart": chart}
        return SimpleNamespace(text=json.dumps(reply), json=lambda: reply, status_code=200, url=url)

    for method in ("get", "cache_get"):
        monkeypatch.setattr(yfinance.data.YfData, method, get)
    return site


def test_prices_are_downloaded_once(yahoo):
    days = datasets.stock("up", tickers=["NA", "AAPL"])
    mondays = pd.bdate_range("2013-04-01", "2014-03-31").day_of_week == 0
    assert (days.names, days.to_array().T.tolist()) == (["NA", "AAPL"], [mondays.tolist()] * 2)
    yahoo.asked.clear()
    assert datasets.stock("up", tickers=["NA", "AAPL"]) == days
    assert not yahoo.asked


def test_missing_tickers_are_named_and_asked_for_again(yahoo):
    with pytest.warns(UserWarning, match="99 of 100 tickers.*'ADBE'.*'YHOO'"):
        assert datasets.stock().names == ["AAPL"]
    yahoo.asked.clear()
    yahoo.listed.add("MSFT")
    assert datasets.stock(tickers=["AAPL", "MSFT"]).names == ["AAPL", "MSFT"]
    assert yahoo.asked == {"MSFT"}


def test_prices_that_stop_early_are_reported_and_asked_for_again(yahoo):
    yahoo.last = "2013-06-28"
    with pytest.warns(UserWarning, match="cover only 2013-04-01 to 2013-06-28"):
        datasets.stock(tickers="AAPL")
    yahoo.last = "2014-03-31"
    assert len(datasets.stock(tickers="AAPL")) == len(pd.bdate_range("2013-04-01", yahoo.last))


def test_no_prices_is_an_error(monkeypatch):
    monkeypatch.delenv("LTDDM_DATA", raising=False)
    with pytest.raises(DataUnavailableError, match="LTDDM_DATA"):
        datasets.stock(tickers=["AAPL", "MSFT"])
    assert not store.cache().exists()


def test_tunes_are_onsets_from_the_first_note_to_the_last():
    first = datasets.tunes("ballad10", key="D")[0].to_frame()
    assert (first.end - first.start == 1).all() and len(first) > 10
    with pytest.raises(ValueError, match="no songs in 'X'"):
        datasets.tunes(key="X")
