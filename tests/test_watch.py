import copy
import gzip
import json
import lzma
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm import storage
from ltddm.cli import ltddm as commands
from ltddm.forecast import watch as module
from ltddm.forecast.clocks import Lengths
from ltddm.forecast.outlets import lock, resume
from ltddm.forecast.watch import Watch
from ltddm.model import to_archive
from watching import beats, eventually, watching

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def watch(tmp_path, monkeypatch, capfd):
    """Run the command in this process on a log: the streams and statuses that it reports."""
    monkeypatch.chdir(tmp_path)

    def run(log, *arguments):
        Path("input").write_bytes(log if isinstance(log, bytes) else log.encode())
        with Path("input").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            assert commands.main(["watch", *map(str, arguments)], standalone_mode=False) == 0
        output, run.said = capfd.readouterr()
        run.reports = [json.loads(line) for line in output.splitlines()]
        return brief(run.reports)

    return run


def brief(reports):
    return [(report["stream"], report["status"]) for report in reports]


def events(path):
    forecaster = ltddm.load(path)
    return forecaster.status(forecaster.latest).set_index("stream")["events"].to_dict()


def started(clock="auto"):
    return Watch(ltddm.Forecaster(), {}, Lengths(), clock)


def restarted(watcher, **remembered):
    memory = json.loads(json.dumps(watcher.memory())) | remembered
    return Watch(copy.deepcopy(watcher.forecaster), memory, Lengths())


def test_a_raw_syslog_is_read_and_the_reading_is_said(watch):
    log = "".join(
        f"Mar {day:2} 04:02:01 host {program}[7{day}]: done\n"
        for day in range(1, 21)
        for program in ("backup", "mail")[: 1 + (day < 15)]
    )
    assert watch(log, "--clock", "log", "--year", 2025) == [("mail", "overdue")]
    assert watch.reports[0]["predicted"] == "2025-03-15T04:02:01"
    assert watch.said.count("\n") == 1 and "stream 'job'" in watch.said


def test_a_restart_goes_on_from_the_year_that_was_given(watch):
    days = pd.date_range("2019-12-10 04:00", "2020-03-05 04:00")
    lines = [f"{day:%b %e %T} db backup[3]: done\n" for day in days]
    watch("".join(lines[:10]), "--clock", "log", "--year", 2019, "--state", "s")
    for log in lines[:30], lines[30:]:  # the whole log, and then one that was rotated
        assert watch("".join(log), "--clock", "log", "--state", "s") == []
    assert events("s") == {"backup": len(days)} and ltddm.load("s").latest == days[-1]


def test_reading_options_apply(watch):
    log = "".join(f"<{job}> at {60 * i}\n" for i in range(30) for job in "ab"[: 1 + (i < 20)])
    assert watch(log, "--pattern", r"<(?P<stream>\w)> at (?P<time>\d+)") == [("b", "overdue")]


def test_the_hour_that_comes_twice_is_kept(watch):
    times = pd.date_range("2025-11-01 22:00", periods=25, freq="15min", tz="America/Chicago")
    watch("".join(f"a,{t:%FT%T}\n" for t in times), "--zone", "America/Chicago", "--state", "s")
    assert events("s") == {"a": 25}


@pytest.mark.parametrize(
    "log",
    [
        "hello world\n",
        "nothing\nhere is\nany event\nat all\n",
        "job,time\na,soon\n",
        b"\xff\xfe\xfd\0\1" * 99,
    ],
)
def test_a_log_with_no_readable_line_is_an_error(watch, log):
    with warnings.catch_warnings(record=True), pytest.raises(ltddm.errors.InputError):
        watch(log, "--state", "s")
    assert watch(beats("a", 6000), "--state", "s") == []  # and it has not spoiled the state


def test_a_followed_log_with_no_readable_line_is_an_error_too():
    with pytest.raises(ValueError, match="no line could be read"):
        started().take(b"job,time\n" + b"a,soon\n" * 30, "none")


def test_the_logs_clock_goes_on_after_a_restart():
    first = started()
    first.take(beats("a", 6000).encode(), "none")
    assert brief(first.take(b"", "none")) == []
    later = restarted(first, now=7000.0)
    assert brief(later.take(b"", "end")) == [("a", "overdue")]
    assert restarted(later).take(b"", "end") == []


def test_failures_and_loops_are_reported(watch):
    rows = [("a", 3600 * i, "failed" if i == 30 else "ok") for i in range(40)]
    rows += [("a", 3600 * 39 + 60 * i, "ok") for i in range(1, 40)]
    log = "job,time,status\n" + "".join("{},{},{}\n".format(*row) for row in rows)
    assert [status for _, status in watch(log)] == ["failed", "recovered", "too frequent"]


@pytest.mark.parametrize("place", [0, 30, 60])
@pytest.mark.parametrize("wild", [1.7e12, 3.3e9])
@pytest.mark.parametrize("form", ["unix", "number"])
def test_a_wild_time_makes_no_healthy_stream_overdue(watch, place, wild, form):
    lines = [f"{job},{1.7e9 + 60 * i:.0f}\n" for i in range(30) for job in "ab"]
    lines.insert(place, f"a,{wild:.0f}\n")
    with pytest.warns(UserWarning):
        reports = watch("".join(lines), "--clock", "log", "--state", "s", "--time-format", form)
    assert reports == []
    later = beats("b", 1.7e9 + 60 * 49)
    assert watch(later, "--clock", "log", "--state", "s") == [("a", "overdue")]


@pytest.mark.parametrize("unit", [1, 1000, 10**6])
def test_a_length_is_in_the_unit_of_unix_times(watch, unit):
    log = beats("a", 1_700_000_000 * unit, 60 * unit)
    watch(log, "--grace", "5min", "--expect", "b=1h")
    deadlines = sorted(report["deadline"] / unit - 1.7e9 for report in watch.reports)
    assert deadlines == pytest.approx([360, 3600 + 300 - 19 * 60])


@pytest.mark.parametrize("unit", [1, 1000])
def test_unix_times_have_a_calendar_and_a_zone(watch, unit):
    days = pd.date_range("2025-01-01 04:00", periods=480, tz="Europe/Paris")
    times = days[days.day % 2 == 1].as_unit("s").astype("int64") * unit
    log = [f"odd,{time}\n" for time in times]
    options = "--clock", "log", "--state", "s"
    watch("".join(log[:60]), "--zone", "Europe/Paris", *options)
    assert watch("".join(log[:-1]), *options) == []
    assert ltddm.load("s").predict_one("odd").time == times[-1]


@pytest.fixture
def in_paris(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Paris")
        time.tzset()
        yield
    time.tzset()


def test_a_change_of_this_computers_clocks_is_no_outage(watch, in_paris):
    times = pd.date_range("2025-03-29", "2025-03-31", freq="10min", tz="Europe/Paris")
    log = [f"a,{time:%FT%T}\n" for time in times]
    watch("".join(log[:100]), "--state", "s")
    assert watch("".join(log), "--state", "s", "--clock", "log") == [("a", "recovered")]


@pytest.mark.parametrize("zone", ["Europe/Paris", "UTC"])
def test_offsets_that_are_this_computers_follow_its_clocks(watch, capfd, in_paris, zone):
    times = pd.date_range("2025-10-01 07:00", periods=40, tz=zone)
    log = "".join(f"{time.isoformat()} web report[12]: sent\n" for time in times)
    assert watch(log, "--clock", "log") == []
    commands.main(["forecast", "input", "--format", "json"], standalone_mode=False)
    assert json.loads(capfd.readouterr().out)[0]["alarms"] == 0


@pytest.mark.parametrize("jobs", ["abc", "abb"])
def test_hosts_whose_clocks_differ_do_not_turn_a_backlog_round(watch, jobs):
    log = "".join(
        f"{pd.Timestamp(2025, 6, 10) + pd.Timedelta(hours=hour, seconds=-k):%b %d %T} "
        f"h{k} {job}[1]: tick\n"
        for hour in range(48)
        for k, job in enumerate(jobs)
        if k or hour < 40
    )
    with warnings.catch_warnings(record=True):
        assert watch(log, "--clock", "log", "--year", 2025) == [("a", "overdue")]


def test_a_line_on_which_a_pattern_is_slow_is_skipped(watch):
    lines = [f"{60 * k} {'ab'[k % 2]};\n" for k in range(250)]
    pattern = r"^(?P<time>\d+) (?P<stream>(\w|\w\w)+)(?=;)"
    lines.insert(240, f"14400 {'a' * 200}\n")
    with pytest.warns(UserWarning, match="line 241 is skipped: it takes the `pattern` too long"):
        watch("".join(lines), "--pattern", pattern, "--state", "s")
    assert events("s") == {"a": 125, "b": 125}


REPORT = json.dumps({"stream": "a", "status": "overdue", "time": 9, "predicted": 5, "deadline": 6})


def entry(tag, message, minute):
    time = {"__REALTIME_TIMESTAMP": str(1_750_000_000_000_000 + 60_000_000 * minute)}
    return json.dumps(time | {"SYSLOG_IDENTIFIER": tag, "MESSAGE": message}, separators=",:")


@pytest.mark.parametrize(
    ("line", "own"),
    [
        ("Jun 10 00:{:02}:00 web a[1]: ran".format, "Jun 10 00:10:01 web ltddm[7]: Reading time"),
        ("Jun 10 00:{:02}:00 web a[1]: ran".format, f"Jun 10 00:10:01 web python[7]: {REPORT}"),
        (partial(entry, "a", "ran"), entry("ltddm", "Reading time", 10)),
        (partial(entry, "a", "ran"), entry("sh", REPORT, 10)),
        ('{{"stream": "a", "time": {}}}'.format, REPORT),
        ("a,{}".format, "warning: line 4 is skipped: 'soon' is not a time"),
        ("a,{}".format, "Reading time column 2 (numbers), stream column 1, each row an event."),
    ],
)
def test_a_watch_ignores_its_own_output(watch, line, own):
    lines = [*map(line, range(11)), own, own, *map(line, range(11, 30))]
    assert watch("\n".join(lines), "--clock", "log", "--state", "s") == []
    assert events("s") == {"a": 30}


def test_a_signal_stops_a_watch_that_is_stuck(tmp_path):
    stuck = "lambda *_: print(flush=True) or re.match('(a+)+b', 'a' * 99)"
    script = (
        "import re; from ltddm.cli import main, signals; from ltddm.forecast.watch import Watch; "
        f"signals.PATIENCE = 0.1; Watch.take = {stuck}; main()"
    )
    with subprocess.Popen([sys.executable, "-c", script, "watch"], stdin=-1, stdout=-1) as process:
        try:
            process.stdout.readline()
            process.terminate()
            assert process.wait(60) == 128 + signal.SIGTERM
        finally:
            process.kill()


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_network_takes_lengths_with_units_on_unix_times(run, unit):
    Path("log.csv").write_text("job,time\n" + beats("a", 1_700_000_000 * unit, 3000 * unit, 40))
    ltddm.LTDDM().fit(ltddm.read("log.csv")).save("model")
    asked = "forecast log.csv --model model --format json --horizon 1d --within"
    chances = [json.loads(run(asked, length).out)[0]["chance"] for length in ("30min", "1h")]
    assert chances == pytest.approx([0, 1], abs=0.05)


def test_history_is_silent_but_an_outage_in_a_restarts_backlog_is_not(watch):
    now = round(time.time())
    history = beats("a", now - 90_000, 600) + beats("a", now - 30_000, 600, 50)
    first = started()
    assert first.take(history.encode(), "waiting") == []
    assert brief(restarted(first).take(b"", "end")) == [("a", "overdue")]
    assert brief(first.take(b"", "end")) == [("a", "overdue")]

    watch(beats("b", now - 7200, 3600), "--state", "s", "--clock", "log")
    log = beats("b", now - 7200, 3600) + f"b,{now}\n"
    assert watch(log, "--state", "s") == [("b", "overdue"), ("b", "recovered")]
    assert watch(log, "--state", "s") == []


def test_a_failure_that_stands_at_the_end_of_history_is_reported(watch):
    now = round(time.time())
    rows = [f"a,{now - 3600 * i},{'failed' if i in (0, 1, 9) else 'ok'}\n" for i in range(30)]
    assert watch("job,time,status\n" + "".join(rows[::-1])) == [("a", "failed")]


def test_a_slow_source_raises_no_alarm_until_it_has_caught_up(monkeypatch):
    now = time.time()
    before = started("log")
    before.take((beats("a", now - 3000) + beats("dead", now - 3000)).encode(), "none")
    slow = restarted(before)
    assert slow.take(b"", "unknown") == []
    assert slow.take(beats("a", now - 1200, count=30).encode(), "unknown") == []
    assert brief(slow.take(beats("a", now).encode(), "unknown")) == [("dead", "overdue")]

    silent = restarted(before)
    monkeypatch.setattr(module, "PATIENCE", 0)
    assert sorted(brief(silent.take(b"", "unknown"))) == [("a", "overdue"), ("dead", "overdue")]


def test_an_expected_stream_is_missed_from_the_start_of_the_log(watch):
    assert watch(beats("a", 6000), "--expect", "b=10min", "--expect", "c=1h") == [("b", "overdue")]


@pytest.mark.parametrize("now", [time.time, lambda: pd.Timestamp.now().isoformat(), lambda: 7])
def test_an_expected_stream_is_missed_in_an_empty_log(now):
    first = Watch(ltddm.Forecaster(), {"began": time.time() - 900}, Lengths(expected={"b": 600}))
    assert brief(first.take(b"", "none")) == [("b", "overdue")]
    second = restarted(first)  # which is not told again what to expect
    assert second.take(b"", "none") == []
    assert second.take(f"a,{now()}\n".encode(), "none") == []
    assert brief(second.take(f"b,{now()}\n".encode(), "none")) == [("b", "recovered")]


def test_a_saved_min_gap_stands_until_another_is_given(watch):
    for options, saved in ((["--min-gap", "5s"], 5), ([], 5), (["--min-gap", "0"], 0)):
        watch(beats("a", 6000), "--state", "s", *options)
        assert ltddm.load("s").min_gap == saved


def test_a_restart_reads_the_log_as_before(watch):
    watch("host,when,job\n" + "".join(f"x,{d}/01/2025,a\n" for d in range(13, 32)), "--state", "s")
    watch("y,01/02/2025,a\n", "--state", "s")
    assert ltddm.load("s").latest == pd.Timestamp("2025-02-01")
    with pytest.raises(ValueError, match="same `zone`"):
        watch("y,02/02/2025,a\n", "--state", "s", "--zone", "Asia/Tokyo")


def untidy_log():
    """With repeats, old events, runs of no length, a stream that stops and one that misses."""
    rng, rows = np.random.default_rng(0), []
    for second in range(60, 6000, 60):
        rows += [("a", second + rng.random(), "")] * rng.choice([0, 1, 2], p=[0.1, 0.8, 0.1])
        rows += [("a", second - 200.0, "")] * (rng.random() < 0.1)
        rows += [("b", second + 2.0, "on"), ("b", second + 2.0 + rng.integers(2), "off")]
        rows += [("c", second + 5.0, "")] * (second < 2000)
    return ["stream,time,state\n", *("{},{},{}\n".format(*row) for row in rows)]


@pytest.mark.filterwarnings("ignore:an event of")
def test_a_watch_fed_its_log_again_ends_as_if_it_had_never_stopped():
    log, whole = untidy_log(), started()
    expected = brief(whole.take("".join(log).encode(), "none"))
    assert {"overdue", "recovered"} == {status for _, status in expected}
    for stop in range(2, len(log), 23):
        first = started()
        reports = first.take("".join(log[:stop]).encode(), "waiting")
        reports += (second := restarted(first)).take("".join(log).encode(), "none")
        assert brief(reports) == expected
        assert second.forecaster.status(6000).equals(whole.forecaster.status(6000))


def test_the_state_of_release_one_resumes_whole(watch):
    """That watch read this log but for its last line, by the log's clock."""
    Path("s").write_bytes((FIXTURES / "watch-1.ltddm").read_bytes())
    log = beats("b", 1_699_990_000) + beats("a", 1_700_000_060, count=21)
    assert watch(log, "--state", "s", "--clock", "log") == []  # b was reported then
    assert events("s") == {"a": 21, "b": 20}
    assert watch("b,1700000070\n", "--state", "s", "--clock", "log") == [("b", "recovered")]


def test_a_second_watch_is_refused_and_leftovers_are_swept(watch, tmp_path):
    lock(tmp_path / "s", held := ExitStack())
    (tmp_path / "link").symlink_to("s")
    for name in (".s.0123abcd.tmp", ".s.mine.tmp"):
        (tmp_path / name).write_text("half")
    with pytest.raises(ValueError, match="another watch is using link"):
        watch(beats("a", 6000), "--state", "link")
    assert len(list(tmp_path.glob(".*.tmp"))) == 2 and not Path("s").exists()
    held.close()
    watch(beats("a", 6000), "--state", "s")
    assert [path.name for path in tmp_path.glob(".*.tmp")] == [".s.mine.tmp"]


def test_a_state_that_is_no_state_is_left_alone(watch):
    Path("notes").write_text("precious")
    with pytest.raises(ValueError, match="not an ltddm model"):
        watch(beats("a", 6000), "--state", "notes")
    assert Path("notes").read_text() == "precious"


def test_forecast_shows_a_watch_as_it_last_judged(watch, capfd):
    assert watch(beats("a", 1_700_000_000), "--state", "s") == [("a", "overdue")]
    assert commands.main(["forecast", "s"], standalone_mode=False) == 0
    assert capfd.readouterr().out.splitlines()[2].split()[:3] == ["a", "overdue", "1700000000.0"]


def test_a_watch_reports_in_silence_and_saves_on_hangup(tmp_path):
    (log := tmp_path / "log").write_text(beats("slow", time.time(), 900))
    with watching(log, "--state", state := tmp_path / "state") as watch, log.open("a", 1) as writer:
        eventually(state.exists)
        writer.write(beats("a", now := time.time(), 0.5))
        assert watch.report() == ("a", "overdue")
        assert time.time() > now + 0.5
        writer.write(f"\x1b[2Jnonsense\na,{time.time()}\n")
        assert watch.report() == ("a", "recovered")
        status, said = watch.end(signal.SIGHUP)
    assert status == 128 + signal.SIGHUP
    assert "warning: line 41 is skipped" in said and "\x1b" not in said
    assert events(state) == {"a": 21, "slow": 20}


@pytest.mark.parametrize(
    ("name", "write"), [("log.1", open), ("log-20250301.gz", gzip.open), ("log.1.xz", lzma.open)]
)
def test_a_log_that_was_rotated_while_no_watch_ran_shows_no_outage(tmp_path, name, write):
    now, state, header = round(time.time()), tmp_path / "s", "job,time\n"
    lines = beats("a", now, 600, 60).splitlines(keepends=True)
    first = started("log")
    first.take(("".join([header, *lines[:20]]) + beats("dead", now - 24_000, 600)).encode(), "none")
    saved = to_archive(first.forecaster)
    storage.write(state, saved._replace(header=saved.header | {"watch": first.memory()}))
    (tmp_path / "log.2").write_text("a,5\n")
    os.utime(tmp_path / "log.2", (now - 99, now - 99))
    with write(tmp_path / name, "wt") as older:
        older.writelines([header, *lines[:50]])
    (tmp_path / "log").write_text("".join([header, *lines[50:]]))
    with watching(tmp_path / "log", "--state", state) as watch:
        assert watch.report() == ("dead", "overdue")
        assert "warning" not in watch.end(signal.SIGTERM)[1]
    assert events(state) == {"a": 60, "dead": 20}


def test_a_killed_watch_frees_its_state(watch, tmp_path):
    log = untidy_log()
    with watching("--state", tmp_path / "killed") as killed:
        killed.write("".join(log[:150]))
        eventually(lambda: ltddm.load(tmp_path / "killed").streams)
    with pytest.warns(UserWarning, match="older than its last one"):
        for name in ("killed", "whole"):
            watch("".join(log), "--state", name)
    assert ltddm.load("killed").status(6000).equals(ltddm.load("whole").status(6000))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux changes another process's limits")
def test_a_watch_goes_on_through_a_full_disk(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))

    with watching("--state", state := tmp_path / "state", preexec_fn=limit_files) as watch:
        assert "cannot be saved" in watch.process.stderr.readline()
        watch.write(beats("b", 3000) + beats("a", 6000))
        assert watch.report() == ("b", "overdue")
        assert not state.exists()
        resource.prlimit(watch.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert eventually(lambda: events(state)) == {"a": 20, "b": 20}


def test_reports_that_a_closed_pipe_refused_are_printed_after_the_restart(watch, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "ltddm", "watch", "--state", "s"]
    log = (beats("b", 3000) + beats("a", 6000)).encode()
    done = subprocess.run(command, input=log, stdout=writing, stderr=-1)
    os.close(writing)
    assert (done.returncode, done.stderr.count(b"\n")) == (141, 1)
    assert watch(log, "--state", "s") == [("b", "overdue")]
    assert storage.is_archive(Path("s")) and resume(Path("s"))[1]["unprinted"] == []


def exports(days, seed):
    """An export at a random time of each day, and its upload about five minutes later."""
    random = np.random.default_rng(seed)
    times = days + pd.to_timedelta(random.integers(0, 80_000, len(days)), "s")
    delays = pd.to_timedelta(random.integers(280, 320, len(days)), "s")
    pairs = zip(times, times + delays, strict=True)
    return [line for a, b in pairs for line in (f"export,{a}\n", f"upload,{b}\n")]


def test_a_model_makes_an_upload_due_after_its_export(watch, capfd):
    days = pd.date_range("2025-01-01", periods=130)
    Path("past.csv").write_text("job,time\n" + "".join(exports(days[:120], 0)))
    ltddm.LTDDM().fit(ltddm.read("past.csv")).save("model")
    *lines, upload = exports(days[120:], 1)
    late = pd.Timestamp(upload.partition(",")[2]) + pd.Timedelta("30min")
    log = "job,time\n" + "".join(lines) + f"other,{late}\n"
    options = ["--clock", "log", "--model", "model", "--state", "s"]
    assert ("upload", "overdue") not in watch(log, "--clock", "log")
    assert [status for job, status in watch(log, *options) if job == "upload"] == ["overdue"]
    assert watch(f"{log}upload,{late}\n", *options) == [("upload", "recovered")]

    Path("now.csv").write_text("job,time\n" + "".join(lines))
    question = ["forecast", "now.csv", "--now", str(late), "--model", "model", "--format", "json"]
    assert commands.main(question, standalone_mode=False) == 1
    assert ("upload", "overdue") in brief(json.loads(capfd.readouterr().out))


MANUAL = (Path(__file__).parents[1] / "docs" / "watch.md").read_text()


@pytest.mark.parametrize("stamp", ["%b %e %T", "%FT%T.%f+00:00"])
@pytest.mark.parametrize("row", ["only cron's commands", "streams that a pattern finds"])
def test_the_manuals_recipes_find_crons_commands(watch, row, stamp):
    options = shlex.split(re.search(rf"\| {row} \| `(.*?)`", MANUAL)[1])
    log = "".join(
        f"{time:{stamp}} web {line}\n"
        for time in pd.date_range("2025-06-08", periods=12, freq="6h")
        for line in ("CRON[5]: (root) CMD (dump --all)", "CRON[6]: (root) CMD (trim)", "ssh[7]: hi")
    )
    watch(log, *options, "--clock", "log", "--state", "s")
    assert events("s") == {"dump --all": 12, "trim": 12}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("source", ["syslog", "journal"])
def test_systemd_takes_the_manuals_unit(tmp_path, source):
    unit, journal = re.findall(r"(?s)```ini\n(.*?)```", MANUAL)
    if source == "journal":
        unit = re.sub(r"ExecStart=.*\n.*\n", lambda _: journal, unit)
    (folder := tmp_path / "etc/systemd/system").mkdir(parents=True)
    (folder / "ltddm.service").write_text(unit.replace("/opt/ltddm/bin/ltddm", sys.executable))
    verify = ["systemd-analyze", "verify", folder / "ltddm.service"]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert done.returncode == 0 and "ltddm.service" not in done.stderr, done.stderr
    subprocess.run(["systemctl", "--quiet", "--root", tmp_path, "enable", "ltddm"], check=True)
    assert (folder / "multi-user.target.wants/ltddm.service").is_symlink()
