import contextlib
import io
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ltddm
from ltddm.cli.live import forecast
from ltddm.forecast import lines
from ltddm.forecast.watch import Watch


def run(*arguments):
    """`ltddm forecast` in this process, which is quicker: its table and its exit status."""
    words = [*map(str, arguments), "--format", "csv"]
    done = CliRunner().invoke(forecast, words, standalone_mode=False, catch_exceptions=False)
    return pd.read_csv(io.StringIO(done.stdout), index_col="stream"), done.return_value


@pytest.fixture
def jobs(tmp_path):
    hourly = pd.date_range("2025-01-06", periods=40, freq="h")
    rows = [("hourly", t) for t in hourly] + [("$stopped$", t) for t in hourly[:20]]
    pd.DataFrame(rows, columns=["job", "time"]).to_csv(tmp_path / "jobs.csv", index=False)
    return tmp_path / "jobs.csv"


def test_forecast_prints_a_table_and_a_picture_and_exits_1_if_overdue(cli, jobs, tmp_path):
    done = cli("forecast", jobs, "--now", "2025-01-07 15:30", "--plot", "a.png", status=1)
    assert done.stdout.splitlines()[2].split()[:2] == ["$stopped$", "overdue"]
    assert "2025-01-07 16:00:00" in done.stdout.splitlines()[3]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_the_table_shows_large_times_precisely(tmp_path):
    pd.DataFrame({"time": 1.7e9 + np.arange(30) / 4}).to_csv(tmp_path / "a.csv", index=False)
    done = CliRunner().invoke(forecast, [str(tmp_path / "a.csv"), "--time-format", "number"])
    assert "1700000007.250  1700000007.500" in done.stdout


def test_forecast_judges_at_the_last_event_or_as_of_now(jobs):
    table, status = run(jobs)
    assert (table["status"].tolist(), status) == (["overdue", "on time"], 0)
    table, status = run(jobs, "--now", "2025-01-06 15:30", "--zone", "Asia/Tokyo")
    assert (table["events"].tolist(), status) == ([16, 16], 0)
    assert run(jobs, "--now", "now")[1] == 1
    for now, message in (("5", "datetimes"), ("2020-01-01", "before the first"), ("soon", "--now")):
        with pytest.raises(ValueError, match=message):
            run(jobs, "--now", now)


def test_forecast_reports_the_backtest_error(tmp_path):
    times = np.cumsum(np.random.default_rng(0).uniform(50, 70, 100))
    bursts = (times[:, None] + [0, 1, 2]).ravel()
    pd.DataFrame({"time": bursts}).to_csv(tmp_path / "a.csv", index=False)
    rows = ltddm.Forecaster().learn_many("a", times)[11:]
    table, _ = run(tmp_path / "a.csv", "--min-gap", "5s")
    assert table["error"].item() == pytest.approx((rows["predicted"] - rows["time"]).abs().mean())


def test_forecast_catches_a_run_that_lasts_too_long(tmp_path):
    starts = 600 * np.arange(20)
    spans = pd.DataFrame({"stream": "pump", "start": starts, "end": starts + 60})
    spans.loc[19, "end"] += 300
    spans[::-1].to_csv(tmp_path / "a.csv", index=False)
    table, status = run(tmp_path / "a.csv", "--now", starts[-1] + 100)
    assert table.loc["pump", ["status", "state", "predicted"]].tolist() == ["overdue", "on", 11460]
    assert status == 1


NINE = datetime(2025, 1, 6, 9)


@pytest.mark.parametrize(
    ("text", "event"),
    [
        ("a,5", ("a", 5, None)),
        ("007,5.5\r", ("007", 5.5, None)),
        ("5;a", ("a", 5, None)),
        ('"a, b", 5, ON', ("a, b", 5, "on")),
        ("a\t5\toff", ("a", 5, "off")),
        ("5", ("events", 5, None)),
        ("a 2025-01-06 09:00:00", ("a", NINE, None)),
        ("2025-01-06T09:00 17 stop", ("17", NINE, "off")),
        ('{"stream": "a", "time": 5, "state": "on"}', ("a", 5, "on")),
        ('{"Job": "a", "ts": "2025-01-06T09:00", "took": 3}', ("a", NINE, None)),
        ("time,event,job\n5,start,a", ("a", 5, "on")),
        ("time,job,status\n5,a,end", ("a", 5, "off")),
        ("time,job,status\n5,a,failed", ("a", 5, None)),
        ("\ufeffTimestamp,Note,Job name\n5,x,a", ("a", 5, None)),
    ],
)
def test_lines_as_people_write_them(text, event):
    parser = lines.Parser()
    assert [parser.parse(line) for line in text.encode().split(b"\n")][-1] == event


@pytest.mark.parametrize(
    "line",
    [b"a", b"7", b"error 42", b"a,", b",5", b"a,nan", b"a,5,up", b"a,5,on,x", b"\xff,5", b"a,time",
     b"{", b'{"time": 5, "x": 1}', b'{"stream": [], "time": 5}', b'{"a":' * 9999,
     b"a" * 99999 + b",5", b"a,9999-01-01", b"a\r,5"],
    ids=lambda line: repr(line[:20]),
)  # fmt: skip
def test_lines_that_are_no_event(line):
    parser = lines.Parser()
    parser.parse(b"a,1")
    with pytest.raises(ValueError):
        parser.parse(line)


def test_a_zone_is_given_to_times_with_and_without_an_offset():
    parser, zone = lines.Parser(ZoneInfo("Europe/Paris")), ZoneInfo("Europe/Paris")
    for line in (b"a,2025-01-06T09:00", b"a,2025-01-06T08:00Z"):
        assert repr(parser.parse(line).time) == repr(NINE.replace(tzinfo=zone))


def test_a_file_is_followed_through_rotation(tmp_path):
    (log := tmp_path / "log").write_bytes(b"one\ntw")
    arriving = lines.split(lines.follow(log))

    def so_far():
        return [line for _ in range(5) if (line := next(arriving))]

    assert so_far() == [b"one"]
    with log.open("ab") as file:
        file.write(b"o\n")
    log.rename(tmp_path / "log.1")
    log.write_bytes(b"three\n")
    assert so_far() == [b"two", b"three"]
    log.write_bytes(b"4\n")
    assert so_far() == [b"4"]


def untidy_log():
    """With repeats, old events, runs of no length, a stream that stops and one that misses."""
    rng, events = np.random.default_rng(0), []
    for second in range(60, 6000, 60):
        events += [("a", second + rng.random(), None)] * rng.choice([0, 1, 2], p=[0.1, 0.8, 0.1])
        events += [("a", second - 200.0, None)] * (rng.random() < 0.1)
        events += [("b", second + 2.0, "on"), ("b", second + 2.0 + rng.integers(2), "off")]
        events += [("c", second + 5.0, None)] * (second < 2000)
    return [lines.Event(*event) for event in events]


@pytest.mark.filterwarnings("ignore:an event of")
def test_a_watch_fed_its_log_again_ends_as_if_it_had_never_stopped(tmp_path):
    def feed(events, forecaster, reports):
        watch = Watch(forecaster, "log", reports.append)
        for event in events:
            watch.learn(event)
        watch.save(tmp_path / "state")
        return (tmp_path / "state").read_bytes()

    events, expected = untidy_log(), []
    whole = feed(events, ltddm.Forecaster(), expected)
    assert {"overdue", "recovered"} == {report["status"] for report in expected}
    for stop in range(1, len(events), 97):
        feed(events[:stop], ltddm.Forecaster(), reports := [])
        assert feed(events, ltddm.load(tmp_path / "state"), reports) == whole
        assert reports == expected


@pytest.fixture(autouse=True)
def close_watchers():
    with Watching.started:
        yield


class Watching:
    started = contextlib.ExitStack()

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "ltddm", "watch", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True)
        self.reports = queue.Queue()
        threading.Thread(target=lambda: [*map(self.reports.put, self.process.stdout)]).start()
        self.started.callback(self.close)

    def close(self):
        self.process.kill()
        self.process.__exit__(None, None, None)

    def write(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def report(self):
        report = json.loads(self.reports.get(timeout=60))
        return report["stream"], report["status"]


def test_watch_reports_in_silence_and_recovers(tmp_path):
    watch = Watching("--state", tmp_path / "state")
    try:
        now = time.time()
        watch.write(
            "stream,time\n"
            + "".join(f"a,{now - i}\nslow,{now - 900 * i}\n" for i in range(20, -1, -1))
        )
        assert watch.report() == ("a", "overdue")
        assert time.time() > now + 1.25
        watch.write(f"\x1b[2Jnonsense\na,{time.time()}\n")
        assert watch.report() == ("a", "recovered")
        watch.process.terminate()
        assert watch.process.wait(60) == 128 + signal.SIGTERM
    finally:
        watch.process.kill()
    assert watch.process.stderr.read().startswith("warning: line 44 is skipped")
    assert ltddm.load(tmp_path / "state").status(0)["events"].tolist() == [22, 21]


def test_watch_survives_being_killed(cli, tmp_path):
    log = [f"{stream},{when},{state or ''}\n" for stream, when, state in untidy_log()]
    watch, state = Watching("--state", tmp_path / "killed"), tmp_path / "killed"
    try:
        watch.write("".join(log[:150]))
        for _ in range(600):
            if state.exists() and ltddm.load(state).streams:
                break
            time.sleep(0.1)
    finally:
        os.kill(watch.process.pid, signal.SIGKILL)
        watch.process.wait()
    cli("watch", "--state", "killed", stdin="".join(log))
    done = cli("watch", "--state", "whole", stdin="".join(log))
    assert "older than its last one" in done.stderr
    assert ltddm.load(state).status(6000).equals(ltddm.load(tmp_path / "whole").status(6000))
