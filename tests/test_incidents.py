"""One incident is one alert."""

import copy
import json
import time

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm.forecast.clocks import Lengths
from ltddm.forecast.watch import Watch

START = pd.Timestamp("2025-06-02")
HOUR = 60  # minutes, in which these logs are written
DAY = 24 * HOUR


def replay(lines, batch=None, restart=False):
    """The reports, as the log comes in batches of so many lines, and is judged after each."""
    watch, reports = Watch(ltddm.Forecaster(), {}, Lengths(), "log", year=2025), []
    for at in range(0, len(lines), batch := batch or len(lines)):
        reports += watch.take("".join(lines[at : at + batch]).encode(), "none")
        if restart:
            memory = json.loads(json.dumps(watch.memory()))
            watch = Watch(copy.deepcopy(watch.forecaster), memory, Lengths(), "log", year=2025)
    return reports


def brief(reports):
    return [(report["stream"], report["status"]) for report in reports]


def checks(outcomes, minutes):
    times = pd.date_range(START, periods=len(outcomes), freq=f"{minutes}min")
    words = ["success" if good else "failed" for good in outcomes]
    return ["job,time,status\n", *map("site,{},{}\n".format, times, words)]


def syslog(jobs, minutes, down=(0, 0), stops=None):
    """Jobs of `web` by their periods, which is `down` for a while, beside a host that never is."""
    rows = [(at, "db", "pulse") for at in range(0, minutes, 30)]
    for job, period in jobs.items():
        times = range(7, (stops or {}).get(job, minutes), period)
        rows += [(at, "web", job) for at in times if not down[0] <= at < down[1]]
    return [
        f"{START + pd.Timedelta(minutes=at):%b %d %T} {host} {job}[9]: done\n"
        for at, host, job in sorted(rows)
    ]


@pytest.mark.parametrize(("minutes", "batch"), [(1, None), (15, 37), (60, 90)])
def test_a_flapping_check_is_one_incident_that_ends_when_it_settles(minutes, batch):
    runs = np.random.default_rng(0).integers(1, 8, 30)
    flaps = [good for run in runs for good in [0] + [1] * run]
    lines = checks([1] * 60 + flaps + [0] + [1] * 25 + [0, 1], minutes)
    reports = replay(lines, batch, restart=True)
    assert [report["status"] for report in reports] == ["failed", "recovered"] * 4
    ended = START + pd.Timedelta(minutes=minutes * (61 + len(flaps)))
    assert reports[5]["time"] == ended.isoformat()


def test_a_flapping_check_that_stops_is_reported_as_overdue():
    lines = [*checks([1] * 60 + [0, 1] * 5, 1), "other,2025-06-02 02:00:00,success\n"]
    assert [status for _, status in brief(replay(lines))][4:] == ["failed", "overdue"]


def test_each_night_of_a_nightly_job_stands_alone():
    reports = replay(checks([1] * 15 + [0, 1] * 5, DAY))
    assert [report["status"] for report in reports] == ["failed", "recovered"] * 5


JOBS = {"poll": 10, "sync": 10, "mail": 10, "index": HOUR, "trim": 4 * HOUR}


@pytest.mark.parametrize(("batch", "restart"), [(None, False), (40, False), (170, True)])
def test_a_silent_host_is_one_incident(batch, restart):
    lines = syslog(JOBS, 4 * DAY, down=(3 * DAY, 3 * DAY + 9 * HOUR))
    silent, back = replay(lines, batch, restart)
    assert brief([silent, back]) == [("host web", "overdue"), ("host web", "recovered")]
    assert {"poll", "sync", "mail"} <= set(silent["streams"])
    assert (silent["predicted"], back["time"]) == ("2025-06-05T00:07:00", "2025-06-05T09:07:00")


def test_a_host_that_is_only_just_back_is_one_incident():
    lines = syslog(JOBS, 3 * DAY + 4 * HOUR + 10, down=(2 * DAY, 3 * DAY + 4 * HOUR))
    assert brief(replay(lines)) == [("host web", "overdue"), ("host web", "recovered")]


def test_a_host_that_is_back_has_time_to_start_its_jobs():
    lines = syslog(JOBS, 3 * DAY, down=(2 * DAY, 2 * DAY + 5 * HOUR))
    boot = next(k for k, line in enumerate(lines) if line.startswith("Jun 04 05:00"))
    lines.insert(boot, "Jun 04 04:50:00 web kernel: Linux\n")
    assert brief(replay(lines)) == [("host web", "overdue"), ("host web", "recovered")]


def test_a_host_that_stays_silent_is_one_alarm():
    assert brief(replay(syslog(JOBS, 4 * DAY, (3 * DAY, 4 * DAY)))) == [("host web", "overdue")]


@pytest.mark.parametrize("batch", [None, 50])
def test_a_job_that_does_not_come_back_with_its_host_is_reported(batch):
    lines = syslog(JOBS, 4 * DAY, (3 * DAY, 3 * DAY + 5 * HOUR), stops={"index": 3 * DAY})
    expected = [("host web", "overdue"), ("host web", "recovered"), ("index", "overdue")]
    assert brief(replay(lines, batch)) == expected


@pytest.mark.parametrize("batch", [None, 50])
def test_jobs_that_stop_on_a_host_that_goes_on_are_each_reported(batch):
    stops = dict.fromkeys(["sync", "mail", "index"], 2 * DAY)
    reports = replay(syslog(JOBS, 3 * DAY, stops=stops), batch)
    assert sorted(brief(reports)) == [(job, "overdue") for job in sorted(stops)]


def test_jobs_that_stop_one_by_one_on_a_quiet_host_are_each_reported():
    stops = {"dump": 15, "trim": 17, "scan": 19}
    lines = [
        f"Jun {day:2} {hour:02}:00:00 web {job}[9]: done\n"
        for day in range(1, 22)
        for hour, job in enumerate([*stops, "mail"])
        if day < stops.get(job, 22)
    ]
    assert brief(replay(lines)) == [(job, "overdue") for job in stops]


def test_a_live_host_is_silent_at_its_first_deadline():
    """Its other streams are past their bands by then, though not yet overdue."""
    now = round(time.time())
    periods = {"a": 60, "b": 3600, "c": 7200}
    rows = sorted((now - 70 - k * p, job) for job, p in periods.items() for k in range(1, 30))
    log = "time,host,job\n" + "".join(f"{at},web,{job}\n" for at, job in rows)
    watch = Watch(ltddm.Forecaster(), {}, Lengths(), stream="job")
    [report] = watch.take(log.encode(), "none")
    assert (report["stream"], report["streams"]) == ("host web", ["a", "b", "c"])
    assert (watch.forecaster.status(now)["status"] == "overdue").sum() == 1


def test_a_unit_that_fails_each_night_is_one_alarm():
    def entry(night, second, message, **fields):
        time = (START + pd.Timedelta(days=night, seconds=second)).value // 1000
        own = {"_HOSTNAME": "db", "_PID": "1", "SYSLOG_IDENTIFIER": "systemd", "MESSAGE": message}
        own |= {"__REALTIME_TIMESTAMP": str(time), "UNIT": "dump.service"}
        return json.dumps(own | fields) + "\n"

    lines = []
    for night in range(25):
        lines.append(entry(night, 0, "Starting dump.service - Dump...", JOB_TYPE="start"))
        good = not 15 <= night < 24
        said = "Deactivated successfully." if good else "Failed with result 'oom-kill'."
        result = {} if good else {"UNIT_RESULT": "oom-kill"}
        lines.append(entry(night, 30, f"dump.service: {said}", **result))
        said = "Finished" if good else "Failed to start"
        result = {"JOB_TYPE": "start", "JOB_RESULT": "done" if good else "failed"}
        lines.append(entry(night, 30.01, f"{said} dump.service - Dump.", **result))
    for batch in (None, 7):
        expected = [("dump.service", "failed"), ("dump.service", "recovered")]
        assert brief(replay(lines, batch)) == expected
