"""The forecaster on jobs that keep a timetable."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ltddm import Forecaster, load

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400


def timetable(days, hours):
    return np.array([day * DAY + hour * HOUR for day in days for hour in hours], float)


WEEKS = {
    "weekdays": timetable(range(5), [9]),
    "monday and thursday": timetable([0, 3], [9]),
    "three days": timetable([0, 2, 4], [6]),
    "all but sunday": timetable(range(6), [23.5]),
    "weekends": timetable([5, 6], [8, 20]),
    "twice a weekday": timetable(range(5), [8, 17.5]),
    "uneven days": timetable(range(6), [9.75, 14.25, 18.25, 21.5, 22.25]),
    "close pair": timetable(range(7), [9, 9.1]),
    "office hours": timetable(range(5), range(9, 18)),
    "office quarters": timetable(range(5), np.arange(8, 18, 0.25)),
    "every day's quarters": timetable(range(7), np.arange(9, 18, 0.25)),
    "all weekday long": timetable(range(5), np.arange(0, 24, 0.5)),
    "short friday": np.append(timetable(range(4), range(9, 18)), timetable([4], range(9, 13))),
    "one slot off": np.where(np.arange(168) == 30, 30.2, np.arange(168)) * HOUR,
    "one slot short": np.delete(np.arange(168.0), 150) * HOUR,
    "one extra": np.sort(np.append(np.arange(168.0), 50.04)) * HOUR,
    "one burst": np.arange(256.0) * 2 * MINUTE,
}


def repeated(week, weeks, rng, jitter=5, start=0):
    times = (week + WEEK * np.arange(weeks + 1)[:, None]).ravel()
    times = times[(times >= start) & (times < start + weeks * WEEK)]
    return times + rng.uniform(-jitter, jitter, len(times))


def backtest(times):
    rows = Forecaster().learn_many("job", times)
    off = rows["predicted"] - rows["time"]
    rows["off"] = (off if off.dtype == float else off.dt.total_seconds()).abs()
    rows["alarm"] = rows["time"] > rows["deadline"]
    return rows


def settled(times, weeks=4):
    return backtest(times)[times >= times[0] + weeks * WEEK]


@pytest.mark.parametrize("name", WEEKS)
def test_a_weekly_schedule_is_known_from_the_fifth_week(name):
    rng = np.random.default_rng(0)
    for start in np.arange(21) * DAY / 3 + 5 * HOUR:
        rows = settled(repeated(WEEKS[name], 10, rng, rng.choice([0, 2, 20]), start))
        assert rows["off"].max() < 5 * MINUTE, start
        assert not rows["alarm"].any(), start


def test_any_weekly_schedule_is_known_from_the_fifth_week():
    rng = np.random.default_rng(1)
    for _ in range(150):
        grid = rng.choice([5, 15, 30]) * MINUTE
        count = int(2 ** rng.uniform(0, 8.003))
        week = np.sort(rng.choice(np.arange(0.0, WEEK, grid), count, replace=False))
        rows = settled(repeated(week, 12, rng, rng.choice([1, 10]), rng.uniform(0, WEEK)))
        assert rows["off"].max() < 5 * MINUTE, week
        assert not rows["alarm"].any(), week


@pytest.mark.parametrize("week", [4, 5, 9, 30])
def test_a_missed_monday_is_overdue_within_seven_hours(week):
    times = repeated(WEEKS["weekdays"], week + 6, np.random.default_rng(week))
    rows = backtest(np.delete(times, 5 * week))
    assert rows["deadline"][5 * week] < times[5 * week] + 7 * HOUR
    assert rows["off"][5 * week + 1 :].max() < MINUTE
    assert not rows["alarm"][5 * week + 1 :].any()


@pytest.mark.parametrize("name", ["weekdays", "office hours", "all weekday long", "one slot short"])
def test_runs_missed_at_random_are_the_only_alarms(name):
    rng = np.random.default_rng(2)
    times = repeated(WEEKS[name], 30, rng)
    ran = (rng.random(len(times)) > 0.03) | (times < 5 * WEEK)
    rows = backtest(times[ran])
    after_a_miss = np.append(False, ~ran[:-1])[ran]
    late = times[ran] > 4 * WEEK
    assert (rows["alarm"] == after_a_miss)[late].mean() > 0.995
    assert (rows["off"] < MINUTE)[late & ~after_a_miss].mean() > 0.995


@pytest.mark.parametrize("name", ["weekdays", "office hours", "office quarters"])
@pytest.mark.parametrize(
    "upset", ["holiday", "outage", "manual runs", "late run", "near-duplicate"]
)
def test_an_upset_does_not_lose_the_timetable(name, upset):
    times = repeated(WEEKS[name], 12, np.random.default_rng(3))
    at = times[times > 6 * WEEK + DAY][0]
    if upset == "holiday":
        times = times[(times < 6 * WEEK) | (times > 6 * WEEK + DAY)]
    elif upset == "outage":
        times = times[(times < 5 * WEEK) | (times > 6 * WEEK + DAY)]
    elif upset == "late run":
        times[times == at] += 10 * MINUTE
    else:
        extra = [0.5] if upset == "near-duplicate" else [100, 250, 320, 500]
        times = np.sort(np.append(times, at + np.array(extra)))
    rows = backtest(times)[times > 6 * WEEK + 3 * DAY]
    assert rows["off"].max() < MINUTE
    assert not rows["alarm"].any()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("weekdays", "all but sunday"),
        ("all but sunday", "weekdays"),
        ("office hours", "short friday"),
        ("short friday", "office hours"),
        ("office quarters", "twice a weekday"),
    ],
)
def test_a_new_timetable_replaces_the_old(old, new):
    rng = np.random.default_rng(4)
    times = np.append(repeated(WEEKS[old], 20, rng), 20 * WEEK + repeated(WEEKS[new], 12, rng))
    rows = settled(times, 26)
    assert rows["off"].max() < MINUTE
    assert not rows["alarm"].any()


def local(week, zone, start="2024-01-01"):
    seconds = repeated(week, 48, np.random.default_rng(5), 0)
    times = pd.Timestamp(start) + pd.to_timedelta(seconds, "s")
    times = times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="NaT").dropna()
    return times + pd.to_timedelta(np.random.default_rng(6).uniform(0, 5, len(times)), "s")


ZONES = ["America/New_York", "Europe/Berlin", "Australia/Sydney", "Australia/Lord_Howe"]
DAILY = {"daily": timetable(range(7), [9]), "four a day": timetable(range(7), [0, 6, 12, 18])}


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize(
    "name", [*DAILY, "weekdays", "weekends", "office hours", "office quarters"]
)
def test_a_job_on_the_wall_clock_is_followed_through_daylight_saving(zone, name):
    times = local((WEEKS | DAILY)[name], zone)
    rows = backtest(times)[times > times[0] + pd.Timedelta(weeks=4)]
    assert not rows["alarm"].any()
    assert rows["off"].max() < MINUTE


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("name", [*DAILY, "weekdays", "office quarters", "one slot short"])
def test_a_job_on_utc_raises_no_alarm_in_a_zone_with_daylight_saving(zone, name):
    times = local((WEEKS | DAILY)[name], "UTC").tz_convert(zone)
    rows = backtest(times)[times > times[0] + pd.Timedelta(weeks=4)]
    assert not rows["alarm"].any()
    # The first change shows which clock it keeps, unless the job runs right through it.
    assert (rows["off"] > MINUTE).sum() <= (2 if len(times) > 8000 else 1)


@pytest.mark.parametrize("zone", ZONES[:3])
@pytest.mark.parametrize("every", ["10min", "30min", "1h", "2h"])
@pytest.mark.parametrize("clock", ["wall", "elapsed"])
def test_a_frequent_job_raises_no_alarm_when_the_clocks_change(zone, every, clock):
    times = pd.date_range("2024-03-01", "2024-11-10", freq=every, tz=zone)
    if clock == "wall":
        times = pd.date_range("2024-03-01", "2024-11-10", freq=every)
        times = times.tz_localize(zone, np.ones(len(times), bool), "shift_forward").unique()
    rows = backtest(times)[12:]
    assert not rows["alarm"].any()
    assert (rows["off"] > MINUTE).sum() <= 4


def test_daylight_saving_in_the_first_weeks_does_not_delay_the_timetable():
    for start in pd.date_range("2024-02-12", "2024-03-11", freq="7D"):
        times = local(WEEKS["office hours"], "America/New_York", start)
        rows = backtest(times)[times > times[0] + pd.Timedelta(weeks=4)]
        assert not rows["alarm"].any()
        assert rows["off"].max() < MINUTE


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("rule", ["MS", "ME", "SMS", "QS", "BMS", "BME", "WOM-2TUE", "LWOM-FRI"])
def test_a_schedule_by_months_is_read_from_the_calendar(rule, zone):
    times = (pd.date_range("2021-01-01", periods=60, freq=rule) + pd.Timedelta("4h")).tz_localize(
        zone
    )
    rows = backtest(times)[12:]
    assert (rows["off"] < MINUTE).all()
    assert (rows["deadline"] - rows["time"]).between(pd.Timedelta(0), pd.Timedelta("2D")).all()


@pytest.mark.parametrize("period", [0.01, 0.5, 0.9, 0.97, 1.03, 1.5, 2, 3, 1000])
@pytest.mark.parametrize("before", ["constant", "jittered", "noisy", "weekdays", "office hours"])
def test_a_new_period_is_adopted_within_five_events(before, period):
    rng = np.random.default_rng(7)
    for count in (30, 203, 604):
        if before in WEEKS:
            old = repeated(WEEKS[before], 130, rng)[:count]
        else:
            spread = {"constant": 0, "jittered": 0.001, "noisy": 0.2}[before]
            old = np.cumsum(HOUR * rng.lognormal(0, spread, count))
        gap = period * np.median(np.diff(old))
        rows = backtest(np.append(old, old[-1] + gap * np.arange(1, 200)))[count + 5 :]
        # A timetable may yet be right about the night to come, but it is wrong only once.
        assert rows["off"][: 1 if before in WEEKS else None].max() < 0.01 * gap
        assert (rows["off"] < 0.01 * gap).mean() > 0.97


@pytest.mark.parametrize("name", WEEKS)
def test_a_stream_that_stops_is_reported(name):
    times = repeated(WEEKS[name], 8, np.random.default_rng(8))
    waited = backtest(times)["deadline"][12:] - times[11:-1]
    assert (waited <= 4.01 * np.maximum.accumulate(np.diff(times))[10:-1]).all()


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize(
    "week",
    [
        timetable(range(5), np.arange(9, 17, 1 / 12)),
        timetable(range(5), np.arange(9.5, 16, 1 / 60)),
        timetable(range(7), np.arange(6, 22, 1 / 30)),
        timetable(range(5), np.arange(0, 24, 1 / 12)),
    ],
    ids=len,
)
def test_the_nights_and_weekends_of_a_busy_job_are_foreseen(week, zone):
    times = repeated(week, 9, np.random.default_rng(9), 2, start=2 * DAY)
    if zone:
        times = (pd.Timestamp("2024-09-23") + pd.to_timedelta(times, "s")).tz_localize(zone)
    rows = backtest(times)[4 * len(week) :]
    assert rows["off"].max() < MINUTE
    assert not rows["alarm"].any()


def test_runs_that_are_now_and_then_delayed_do_not_lose_the_timetable():
    rng = np.random.default_rng(10)
    for week in WEEKS.values():
        times = repeated(week, 14, rng, 0.1)
        rows = settled(times + rng.uniform(0, 40, len(times)) * (rng.random(len(times)) < 0.03))
        assert rows["off"].max() < 5 * MINUTE
        assert not rows["alarm"].any()


def long_schedules():
    """Schedules that reach back further than the 256 intervals that a file keeps."""
    weeks = {
        "quarters": WEEKS["office quarters"],
        "busy": timetable(range(5), np.arange(9, 17, 1 / 12)),
        "minutes": timetable(range(5), np.arange(9.5, 16, 1 / 60)),
    }
    seconds = {name: (week + WEEK * np.arange(9)[:, None]).ravel() for name, week in weeks.items()}
    times = {name: pd.to_datetime(s, unit="s", origin="2025-04-07") for name, s in seconds.items()}
    times["monthly"] = pd.date_range("2024-01-01", periods=30, freq="ME")
    return {name: each.round("s").tz_localize("Europe/Paris") for name, each in times.items()}


def test_a_file_of_format_1_keeps_its_schedules_and_its_pauses():
    # Release 0.1 wrote it, from the events before `saved_at`. Never write it again.
    saved_at = pd.Timestamp("2025-05-22 12:10:30", tz="Europe/Paris")
    saved = load(Path(__file__).parent / "fixtures" / "schedules-1.ltddm")
    table = saved.status(saved_at).set_index("stream")
    assert table.loc["paused", ["status", "events", "duplicates"]].tolist() == ["paused", 3, 1]
    for name, times in long_schedules().items():
        assert table.loc[name, "events"] == (times < saved_at).sum()
        rows = saved.learn_many(name, times[times > saved_at])
        assert (rows["predicted"] - rows["time"]).abs().max() < pd.Timedelta("5s")
        assert (rows["time"] < rows["deadline"]).all()
