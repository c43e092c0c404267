"""A deadline is earned: by what a stream has kept, and by how it has spent its holidays."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forecast_logs
import ltddm
from ltddm import Forecaster
from test_forecast_alarms import DAY, HOUR, MINUTE, SEEDS, WEEK, alarms, dated, row, taught, traffic
from test_forecast_commands import run


def bursts(rng, count=70):
    """Lines within seconds of one another, at random about twice a day, to the whole second."""
    starts = rng.exponential(12 * HOUR, count).cumsum()
    lines = [start + rng.exponential(0.7, rng.integers(2, 25)).cumsum() for start in starts]
    return np.sort(np.concatenate(lines)).round()


def on_change(rng, poll=20 * MINUTE, share=0.7):
    polls = np.arange(0, 14 * DAY, poll)
    return polls[rng.random(len(polls)) < share]


def weekdays(weeks, hours=(16,)):
    days = np.arange(7 * weeks)
    return (DAY * days[days % 7 < 5, None] + HOUR * np.array(hours)).ravel()


@SEEDS
def test_random_bursts_have_no_deadline_and_say_so(seed):
    times = bursts(np.random.default_rng(seed))
    assert len(alarms(times)) <= 1
    shown = row(taught(times[times < WEEK]), 99 * DAY)
    assert (shown["status"], shown["deadline"]) == ("irregular", pd.NaT)


@SEEDS
@pytest.mark.parametrize(("poll", "share"), [(20 * MINUTE, 0.7), (5 * MINUTE, 0.9), (HOUR, 0.5)])
def test_a_stream_that_logs_on_change_gets_a_wider_deadline(seed, poll, share):
    times = on_change(np.random.default_rng(seed), poll, share)
    found = [time for _, time in alarms(times)]
    assert len(found) <= 4
    assert len([time for time in found if time > 2 * DAY]) <= 1
    assert row(taught(times), times[-1] + 48 * poll)["status"] == "overdue"


@pytest.mark.parametrize("make", [bursts, on_change])
def test_expect_overrides_what_a_stream_has_earned(make):
    times = make(np.random.default_rng(0))
    forecaster = taught(times)
    forecaster.expect("job", "30min")
    assert forecaster.predict_one("job").deadline == dated(times[-1] + 33 * MINUTE)


@pytest.mark.parametrize("every", [MINUTE, 5 * MINUTE, 15 * MINUTE])
@pytest.mark.parametrize("pauses", [[3], [3, 17.5]])
def test_a_short_daily_pause_is_an_alarm_once_and_hides_nothing_else(every, pauses):
    times = np.arange(0, 12 * DAY, every)
    paused = [(times % DAY > h * HOUR) & (times % DAY < h * HOUR + 4 * every + 300) for h in pauses]
    times = times[~np.any(paused, axis=0)]
    assert [time for _, time in alarms(times) if time > DAY] == []
    noon = 11 * DAY + 12 * HOUR
    assert row(taught(times[times <= noon]), noon + 2 * every)["status"] == "overdue"


def test_a_pause_that_begins_later_is_an_alarm_twice():
    times = np.arange(0, 30 * DAY, 5 * MINUTE)
    times = times[(times < 10 * DAY) | (abs(times % DAY - 3 * HOUR) > 10 * MINUTE)]
    assert [time // DAY for _, time in alarms(times)] == [10, 11]


@SEEDS
@pytest.mark.parametrize("jitter", [0, 15 * MINUTE])
@pytest.mark.parametrize("first", range(5))
def test_only_the_first_weekend_can_be_an_alarm(seed, jitter, first):
    times = weekdays(10)[first:]
    times = times + np.random.default_rng(seed).uniform(0, jitter, len(times))
    assert [time for _, time in alarms(times) if time > WEEK] == []


def test_only_the_first_night_is_an_alarm():
    times = (DAY * np.arange(7)[:, None] + HOUR * np.arange(6.5, 23)).ravel()
    assert [time // HOUR for _, time in alarms(times)] == [23]


@pytest.mark.parametrize("outage", [3 * DAY, 5 * DAY, 11 * DAY])
@pytest.mark.parametrize("days_after", [2, 3, 4, 5, 6])
def test_an_early_outage_is_no_schedule(outage, days_after):
    back = 6 * HOUR + outage
    times = np.append(HOUR * np.arange(6), back + HOUR * np.arange(24 * days_after + 5))
    assert taught(times).predict_one("job").deadline <= dated(times[-1] + 65 * MINUTE)


def test_two_outages_of_a_schedule_do_not_excuse_a_third():
    times = HOUR * np.arange(60 * 24)
    times = times[~np.isin(times // DAY, [20, 45])]
    assert len(alarms(times)) == 2
    assert taught(times).predict_one("job").deadline == dated(60 * DAY + 2 * MINUTE)


def test_a_beat_that_keeps_slipping_for_a_moment_is_given_that_long():
    gaps = np.where(np.arange(9000) % 1777 == 1000, 90, 40)
    assert len(alarms(gaps.cumsum())) == 2
    assert row(taught(gaps.cumsum()), gaps.sum() + 5 * MINUTE)["status"] == "overdue"


def test_a_line_of_a_run_may_be_left_out():
    times = (HOUR * np.arange(90)[:, None] + [0, 60, 120]).ravel()
    assert [time for _, time in alarms(np.delete(times, [122, 200])) if time > DAY] == []


@pytest.mark.parametrize(
    "times",
    [np.arange(9), [0, 33 * MINUTE, 6 * HOUR, 6.6 * HOUR], np.r_[0:12, 5 * HOUR : 5 * HOUR + 9]],
    ids=["one burst", "an afternoon", "two bursts"],
)
def test_a_few_lines_promise_nothing(times):
    assert row(taught(times), 90 * DAY)["deadline"] is pd.NaT


def test_three_runs_like_clockwork_earn_a_deadline():
    assert row(taught(DAY * np.arange(3) + [1, 2, 1]), 4.1 * DAY)["status"] == "overdue"


def test_a_short_run_may_end_as_late_as_it_may_start():
    times, states = (DAY * np.arange(20)[:, None] + [0, 1]).ravel()[:-1], ["on", "off"] * 20
    forecaster = taught(times, states[:-1])
    shown = [row(forecaster, times[-1] + wait * MINUTE)["status"] for wait in (20, 40)]
    assert shown == ["on time", "overdue"]


def test_a_flurry_of_restarts_does_not_hurry_the_next_run():
    starts = np.r_[0, DAY + 10 * np.arange(20), 2 * DAY]
    times = (starts[:, None] + [0, 1]).ravel()[:-1]
    forecaster = taught(times, (["on", "off"] * len(starts))[:-1])
    overdue = [row(forecaster, times[-1] + wait)["status"] == "overdue" for wait in (60, HOUR)]
    assert overdue == [False, True]


@pytest.mark.parametrize("make", [bursts, on_change, lambda rng: weekdays(4)])
def test_a_record_goes_on_from_a_saved_state(make):
    times = make(np.random.default_rng(1))
    for cut in (9, len(times) // 2):
        first = taught(times[:cut])
        ours, restored = (
            one.learn_many("job", dated(times[cut:]))
            for one in (pickle.loads(pickle.dumps(first)), first)
        )
        pd.testing.assert_frame_equal(ours, restored, check_exact=True)


def test_min_grace_only_lengthens_deadlines(tmp_path):
    streams = {"sync": HOUR * np.arange(300), "updater": traffic(np.random.default_rng(0), 1, 12)}
    events = pd.concat(pd.DataFrame({"stream": k, "time": dated(t)}) for k, t in streams.items())
    own, quiet = (Forecaster(min_grace=least).learn_many(events) for least in (None, "15min"))
    assert quiet["deadline"].isna().equals(own["deadline"].isna())
    assert not (quiet["deadline"] < own["deadline"]).any()
    events.to_csv(tmp_path / "jobs.csv", index=False)
    table, _ = run(tmp_path / "jobs.csv", "--min-grace", "15min", "--expect", "new=10min")
    deadlines = pd.to_datetime(table["deadline"], format="ISO8601")
    assert deadlines["sync"] == dated(300 * HOUR + 15 * MINUTE)
    assert deadlines["new"] == dated(25 * MINUTE)


def crontab(days):
    minutes = pd.date_range("2025-03-03", periods=days * 96, freq="15min")
    return "".join(
        f"{time:%b %e %T} shop CRON[{k}]: (root) CMD (/opt/poll)\n"
        f"{time:%b %e %T} shop systemd[1]: Finished Sync.\n"
        for k, time in enumerate(minutes)
    )


def test_a_watch_of_format_2_keeps_the_names_of_its_streams(cli, tmp_path):
    # Release 0.2 wrote it, from crontab(1). Never write it again.
    state = shutil.copy(Path(__file__).parent / "fixtures" / "syslog-2.ltddm", tmp_path)
    done = cli("watch", "--state", state, "--clock", "log", "--year", "2025", stdin=crontab(3))
    assert done.stdout == ""
    table, _ = run(state)
    assert table["status"].to_dict() == {"CRON": "on time", "systemd": "on time"}
    assert table["events"].tolist() == [3 * 96] * 2


def test_the_benchmark_of_logs_counts_alarms_and_removed_jobs(tmp_path):
    lines = [line for line in crontab(4).splitlines(True) if "Mar  5 12:00" not in line]
    (tmp_path / "shop.log").write_text("".join(line for line in lines if "CRON" in line))
    found = forecast_logs.judge(tmp_path / "shop.log", 2025)
    assert [found[name] for name in ("false alarms", "trials", "reported")] == [1, 2, 2]


# Bavaria's in 2025, which has Easter, several Thursdays, and two days in a row.
OFF = ["01-01", "01-06", "04-18", "04-21", "05-01", "05-29", "06-09", "06-19", "10-03"]
OFF = pd.to_datetime([f"2025-{day}" for day in (*OFF, "11-01", "12-25", "12-26")])
SCHEDULES = {
    "daily": ("D", "6h", False),
    "weekdays": ("D", "6h", True),
    "mondays": ("W-MON", "6h", False),
    "thursdays": ("W-THU", "23h", False),
    "hourly": ("h", "17min", False),
    "weekday hours": ("h", "17min", True),
    "quarters": ("15min", "0h", False),
}


def schedule(name, zone=None, end="2025-12-31"):
    every, offset, office = SCHEDULES[name]
    times = pd.date_range("2025-01-20", end, freq=every) + pd.Timedelta(offset)
    times = times[(times.day_of_week < 5) & (abs(times.hour - 11) < 6)] if office else times
    return times.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").dropna()


def resting(times):
    return times[~times.tz_localize(None).normalize().isin(OFF)]


def overdue_after_march(times, states=None, **settings):
    changes = Forecaster(**settings).follow("job", times, states)
    return [one.time for one in changes if one.status == "overdue" and one.time.month > 3]


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_job_that_rests_on_holidays_raises_no_alarm_on_them(name):
    times = resting(schedule(name))
    assert overdue_after_march(times)
    assert overdue_after_march(times, holidays="DE-BY") == []


@pytest.mark.parametrize("name", ["daily", "weekdays", "mondays", "weekday hours"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/Los_Angeles"])
def test_it_is_due_at_its_first_slot_after_them_and_missed_then(name, zone):
    due = resting(schedule(name, zone))
    for holiday in pd.DatetimeIndex(["2025-04-18", "2025-06-09", "2025-12-25"], tz=zone):
        forecaster, following = Forecaster(holidays=OFF), due[due > holiday][0]
        forecaster.learn_many("job", due[due < holiday])
        forecast = pickle.loads(pickle.dumps(forecaster)).predict_one("job")
        assert abs(forecast.time - following) < pd.Timedelta("1min")
        assert following < forecast.deadline < following + pd.Timedelta("65min")


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_job_that_runs_on_holidays_is_watched_on_them(name):
    times, forecaster = schedule(name), Forecaster(holidays="DE-BY")
    missed = times[(times > "2025-06") & times.normalize().isin(OFF)][0]
    forecaster.learn_many("job", times[times < missed])
    assert missed < forecaster.predict_one("job").deadline < missed + pd.Timedelta("65min")


def test_a_heartbeat_is_watched_on_its_first_holiday_once_it_has_run():
    forecaster = taught(5 * MINUTE * np.arange(700), holidays=["2025-01-08"])
    assert row(forecaster, 5 * MINUTE * 701)["status"] == "overdue"


@pytest.mark.parametrize("name", ["daily", "weekdays", "weekday hours"])
def test_runs_with_a_duration_rest_too(name):
    starts = resting(schedule(name))
    lengths = pd.to_timedelta(np.random.default_rng(0).integers(200, 300, len(starts)), "s")
    times, states = starts.append(starts + lengths).sort_values(), ["on", "off"] * len(starts)
    assert overdue_after_march(times, states, holidays=OFF) == []


@SEEDS
def test_traffic_with_a_few_events_on_holidays_rests_on_them(seed):
    rng, days = np.random.default_rng(seed), np.array([29, 38, 39])
    busy = traffic(rng, 20, 49, weekends=False)
    times = np.sort(np.append(busy[~np.isin(busy // DAY, days)], traffic(rng, 0.2, 49, 0, 24)))
    found = alarms(times, None, Forecaster(holidays=dated(DAY * days)))
    assert [time for _, time in found if time // DAY in days] == []
    assert [time for _, time in alarms(times) if time // DAY in days]


def test_the_days_are_saved_with_the_state(tmp_path, monkeypatch):
    times, forecaster = schedule("daily", end="2025-04-17"), Forecaster(holidays="DE-BY")
    forecaster.learn_many("job", times)
    forecaster.save(tmp_path / "state")
    monkeypatch.setattr("ltddm.forecast.forecaster.days_of", None)
    saved = ltddm.load(tmp_path / "state").set_params(coverage=0.8)
    assert repr(saved) == "Forecaster(coverage=0.8, holidays='DE-BY')"
    assert saved.predict_one("job").time == pd.Timestamp("2025-04-19 06:00")
    assert saved.set_params(holidays=None).predict_one("job").time.day == 18


def test_holidays_need_a_calendar():
    forecaster = Forecaster(holidays=OFF)
    assert "2025-04-18" in repr(forecaster)
    with pytest.raises(ValueError, match="plain numbers"):
        forecaster.learn_one("job", 5)
    forecaster.use_unix_time()
    forecaster.learn_many("job", schedule("daily", end="2025-04-17").as_unit("s").astype(int))
    assert forecaster.predict_one("job").time == pd.Timestamp("2025-04-19 06:00").timestamp()


def test_the_commands_take_holidays(cli, tmp_path):
    log = tmp_path / "jobs.csv"
    times = resting(schedule("daily", end="2025-04-25")).delete(-2)
    pd.DataFrame({"job": "backup", "time": times}).to_csv(log, index=False)
    now = "--now", "2025-04-21 12:00"
    assert [run(log, *now, *more)[1] for more in ([], ["--holidays", "DE-BY"])] == [1, 0]
    with pytest.raises(ValueError, match="give --holidays to `ltddm fit`"):
        run(log, "--holidays", "DE-BY", "--model", log)
    done = cli("watch", "--clock", "log", "--holidays", "DE-BY", stdin=log.read_text())
    assert [json.loads(line)["time"][:10] for line in done.stdout.splitlines()] == [
        "2025-04-24",
        "2025-04-25",
    ]
