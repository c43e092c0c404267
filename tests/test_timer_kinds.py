"""Each kind of hidden timer, on made-up data that calls for it."""

import re

import numpy as np
import pandas as pd
import pytest

from ltddm import LTDDM, TDDM, Events
from sequences import cut, log, onset_errors


@pytest.mark.parametrize("hours", [[4], [4, 7], [5, 6, 9, 13, 20, 22]])
@pytest.mark.parametrize("jitter", [0, 20, 300])
def test_daily_jobs_keep_their_hours_across_a_change_of_clocks(hours, jitter):
    rng, days = np.random.default_rng(0), pd.date_range("2025-02-10", "2025-03-15")
    seconds = {str(hour): 3600 * hour + rng.integers(0, jitter + 1, len(days)) for hour in hours}
    runs = {
        name: (days + pd.to_timedelta(own, "s")).tz_localize("Europe/Paris")
        for name, own in seconds.items()
    }
    events = Events.from_times(runs, "1s")
    played = LTDDM().fit(events).generate(30 * 86400 + 600, prime=events).to_frame()
    assert played.groupby("stream").size().tolist() == [30] * len(hours)
    assert (played["start"].dt.hour == played["stream"].astype(int)).all()
    assert played["start"].dt.minute.max() <= 5


DAYS = pd.date_range("2023-01-03 04:00", periods=840, tz="Europe/Paris")


@pytest.mark.parametrize(
    "runs",
    [DAYS[:120:2], DAYS[:180:3], DAYS[::10], DAYS[::14], DAYS[DAYS.day % 2 == 1]],
    ids=["2", "3", "10", "14", "odd dates"],
)
@pytest.mark.parametrize("minutes", [0, 40])
def test_a_job_on_every_so_many_days_lets_the_others_go_by(runs, minutes):
    runs += pd.to_timedelta(np.random.default_rng(0).integers(0, 120, len(runs)), "s")
    ends = runs + pd.Timedelta(minutes=minutes, seconds=1)
    events = Events.from_spans({"job": zip(runs, ends, strict=True)}, "1s")
    errors = onset_errors(LTDDM(), *cut(events, len(events) // 2))
    assert errors.item() < pd.Timedelta("2min")


@pytest.mark.parametrize("hours", [0.4, 1])
@pytest.mark.parametrize("seed", range(3))
def test_a_loose_routine_rests_at_the_weekend(hours, seed):
    rng, days = np.random.default_rng(seed), pd.bdate_range("2025-04-07", periods=60)
    times = {
        name: (days + pd.to_timedelta(rng.normal(hour, hours, 60), "h")).round("s")
        for name, hour in (("unlock", 8.5), ("lock", 17.5))
    }
    events, nights = Events.from_times(times), pd.date_range(days[40], periods=21)
    model = LTDDM().fit(events.between(None, nights[0]))
    chances = model.forecast(events, nights, "1d", "1d").query("stream == 'unlock'")["chance"]
    weekend = nights.day_of_week > 4
    assert chances[weekend].mean() < 0.13 and chances[~weekend].mean() > 0.9
    assert model.describe().count("on Mon to Fri") == 2


def shift(rng, first, last, every):
    """The minutes at which a machine ends its cycles, from about one minute up to another."""
    cycles = rng.lognormal(np.log(every), 0.1, int(2 * (last - first) / every))
    minutes = first + rng.uniform(0, 5) + np.r_[0, cycles.cumsum()]
    return minutes[minutes < last]


MONDAY = pd.Timestamp("2026-01-05")
HOURS = {  # the weekdays on which work begins, and the minutes of such a day's events
    "day shift": (range(5), lambda rng: shift(rng, 480, 1020, 3)),
    "night shift": (range(5), lambda rng: shift(rng, 1320, 1800, 4)),
    "lunch": (range(5), lambda rng: np.r_[shift(rng, 480, 720, 3), shift(rng, 765, 1020, 3)]),
    "three days": ((0, 2, 4), lambda rng: shift(rng, 480, 1020, 10)),
    "round the clock": ((0,), lambda rng: shift(rng, 360, 360 + 5 * 1440, 6)),
    "every six seconds": (range(5), lambda rng: shift(rng, 480, 1020, 0.1)),
    "random calls": (range(5), lambda rng: np.sort(rng.choice(np.arange(480, 1020, 0.1), 100))),
    "sharp cron": (range(5), lambda rng: np.arange(480, 1020, 20) + rng.gamma(2, 0.03, 27)),
    "loose cron": (range(5), lambda rng: np.arange(480, 1020, 20) + rng.gamma(2, 1, 27)),
}


def working_weeks(name, rng):
    days, minutes = HOURS[name]
    all_minutes = [1440 * day + minutes(rng) for day in range(43) if day % 7 in days]
    return (MONDAY + pd.to_timedelta(np.concatenate(all_minutes), "min")).round("s").unique()


@pytest.mark.parametrize("name", HOURS)
@pytest.mark.parametrize("seed", range(3))
def test_a_stream_that_keeps_hours_resumes_at_the_right_time_and_day(name, seed):
    times = working_weeks(name, np.random.default_rng(seed))
    past, later = cut(Events.from_times({"work": times}, "1s", start=MONDAY), 28 * 86400)
    rests = (times[1:] - times[:-1] > pd.Timedelta("6h")) & (times[:-1] > later.start)
    table = LTDDM().fit(past).forecast(later, times[:-1][rests] + pd.Timedelta("4h"))
    assert rests.sum() >= 2
    assert (table["predicted"] - times[1:][rests]).abs().max() < pd.Timedelta("30min")


@pytest.mark.parametrize("seed", range(3))
def test_a_factory_of_many_machines_rests_at_the_weekend(seed):
    rng, times = np.random.default_rng(seed), {}
    for machine in range(20):
        first, every = rng.choice([360, 480, 840]), rng.uniform(8, 30)
        days = [1440 * d + shift(rng, first, first + 480, every) for d in range(36) if d % 7 < 5]
        times[f"machine {machine}"] = MONDAY + pd.to_timedelta(np.concatenate(days), "min")
    past, later = cut(Events.from_times(times, "1s", start=MONDAY), 28 * 86400)
    nights = MONDAY + pd.to_timedelta([30, 33], "D") + pd.Timedelta("2h")
    table = LTDDM().fit(past).forecast(later, nights, "20h", "20h")
    wednesday, saturday = table.groupby("at")["chance"].mean()
    assert wednesday > 0.9 and saturday < 0.2


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_unix_times_have_the_calendar_of_utc(unit):
    times = working_weeks("day shift", np.random.default_rng(0))
    numbers, second = (
        times.as_unit(unit).astype("int64"),
        pd.Timedelta("1s") / pd.Timedelta(1, unit),
    )
    dated, unix = Events.from_times({"work": times}), Events.from_times({"work": numbers}, second)
    model = LTDDM().fit(unix)
    assert model.score(unix) == LTDDM().fit(dated).score(dated)
    assert re.search(r"work starts at 08:0\d to 1[67]:\d\d on Mon to Fri \(UTC\)", model.describe())


def test_the_hours_of_a_machine_are_told_and_do_not_bind_its_follower():
    rng = np.random.default_rng(0)

    def with_follower(times):
        delays = pd.to_timedelta(rng.integers(55, 65, len(times)), "s")
        return Events.from_times({"press": times, "dryer": times + delays}, "1s")

    model = LTDDM().fit(with_follower(working_weeks("day shift", rng)))
    assert re.search(r"press starts at 08:0\d to 1[67]:\d\d on Mon to Fri", model.describe())
    assert re.search(r"press starts 2.\d to [34].\d min after it last started", model.describe())
    overtime = pd.date_range("2026-02-22 03:00", periods=3, freq="3min")
    table = model.forecast(with_follower(overtime), overtime, "2min")
    assert (table.query("stream == 'dryer'")["chance"] > 0.9).all()


def test_the_hour_of_a_job_that_comes_once_in_each_trial_is_told():
    rng, minute, trials = np.random.default_rng(0), pd.Timedelta("1min"), []
    for day in pd.date_range(MONDAY, periods=60):
        job, start = day + rng.integers(540, 545) * minute, day + rng.integers(400) * minute
        trials.append(
            Events.from_times({"job": [job]}, minute, start=start, end=day + 1380 * minute)
        )
    assert "job starts at 09:00 to 09:04" in LTDDM().fit(trials).describe()


def test_a_loose_follower_of_an_hourly_job_waits_for_it():
    rng, hours = np.random.default_rng(0), pd.date_range(MONDAY, periods=400, freq="h")
    uploads = hours + pd.to_timedelta(rng.integers(120, 720, 400), "s")
    events = Events.from_times({"export": hours, "upload": uploads}, "1s")
    table = LTDDM().fit(events).forecast(events, hours[-1] + pd.Timedelta("61min"), "15min")
    assert table.set_index("stream")["chance"]["upload"] < 0.2  # the export did not run


def crontab(rng):
    """Ten weeks of jobs, from a Monday, across the spring's change of clocks."""
    minutes = pd.date_range("2025-02-03", periods=70 * 1440, freq="min", tz="Europe/Paris")
    hour, minute, weekday = minutes.hour, minutes.minute, minutes.day_of_week
    moved = np.where(minutes < "2025-02-28", 4, 6)
    lines = {
        "every five": minute % 5 == 0,
        "hourly": minute == 7,
        "office": (minute % 15 == 0) & (hour >= 8) & (hour < 18) & (weekday < 5),
        "twice daily": (minute == 0) & np.isin(hour, [6, 20]),
        "weekdays": (minute == 30) & (hour == 9) & (weekday < 5),
        "weekly": (minute == 0) & (hour == 5) & (weekday == 6),
        "moved": (minute == 10) & (hour == moved),
    }
    late = {
        name: pd.to_timedelta(rng.integers(0, 20, own.sum()), "s") for name, own in lines.items()
    }
    return Events.from_times({name: minutes[own] + late[name] for name, own in lines.items()}, "1s")


@pytest.mark.parametrize("seed", range(3))
def test_rare_jobs_are_timed_among_frequent_ones(seed):
    past, later = cut(crontab(np.random.default_rng(seed)), 42 * 86400)
    assert (onset_errors(LTDDM(), past, later) < pd.Timedelta("2min")).all()


def test_a_delay_is_found_though_several_cues_are_under_way():
    rng = np.random.default_rng(0)
    sent = (200 + rng.exponential(800, 1000)).cumsum().round()
    events = log(sent=sent, arrived=sent + rng.normal(3000, 20, len(sent)).round())
    past, later = cut(events, 700_000)
    model = LTDDM()
    assert onset_errors(model, past, later)["arrived"] < 100  # a plain timer is off by 550
    assert re.match(r"arrived starts 2,9\d0 to 3,0\d0 after sent starts", model.describe())


def machine(rng, count):
    """Runs of 30 to 300 steps, with rests between them."""
    return (
        np.c_[rng.integers(100, 600, count), rng.integers(30, 300, count)].cumsum().reshape(-1, 2)
    )


def instants(times):
    return np.column_stack([times, times + 1])


@pytest.mark.parametrize(
    ("rates", "said"),
    [
        ((0, 1, 0), "the time that a is ON comes to 1,"),
        ((0, 1, 3), "times the time that"),
        ((1, 2, 0), "the time that has passed"),
    ],
)
def test_what_comes_after_so_much_use_is_timed(rates, said):
    """This is the paper's own unit, whose evidence grows while its cues are ON."""
    rng = np.random.default_rng(0)
    a, b = machine(rng, 1500), machine(rng, 1500)
    steps = np.arange(min(a.max(), b.max()))
    on = [np.searchsorted(runs.ravel(), steps, "right") % 2 for runs in (a, b)]
    used = np.cumsum(np.dot(rates, [np.ones(len(steps)), *on]))
    levels = np.cumsum(rng.normal(1500, 3, int(used[-1] / 1510)))
    spans = {"a": a, "b": b, "service": instants(np.searchsorted(used, levels))}
    parts, model = cut(Events.from_spans(spans, step=1), len(steps) // 2), LTDDM()
    assert (
        onset_errors(model, *parts)["service"]
        < 0.15 * onset_errors(TDDM(cues="none"), *parts)["service"]
    )
    assert said in model.describe().splitlines()[0]


def test_every_seventh_run_is_counted_among_other_streams():
    rng = np.random.default_rng(0)
    a, b = machine(rng, 1400), machine(rng, 1400)
    check = a[6::7, 1] + rng.integers(14, 17, 200)
    parts = cut(Events.from_spans({"a": a, "b": b, "check": instants(check)}, 1), a[700, 0])
    model = LTDDM()
    assert onset_errors(model, *parts)["check"] < 2
    assert "check starts once the count of a comes to 7 since it" in model.describe()


def server(rng, count):
    asked, done = (2 + rng.geometric(1 / 50, count)).cumsum(), [0]
    for time in asked:
        done.append(max(time, done[-1]) + 1 + rng.geometric(1 / 30))
    return {"asked": asked, "done": np.array(done[1:])}


def test_a_server_is_expected_to_answer_only_while_requests_wait():
    rng = np.random.default_rng(0)
    asked, done = server(rng, 1000).values()
    events = log(asked=asked, done=done, other=(2 + rng.geometric(1 / 20, 2400)).cumsum())
    model, at = LTDDM().fit(events[:25_000]), np.arange(26_000, 45_000, 50)
    chances = model.forecast(events, at, 5, 5).query("stream == 'done'")["chance"]
    waiting = np.searchsorted(asked, at, "right") > np.searchsorted(done, at, "right")
    assert chances[waiting].mean() == pytest.approx(1 - np.exp(-5 / 31), rel=0.2)
    assert chances[~waiting].mean() < 0.025
    assert "done starts while it has yet to answer asked" in model.describe()


@pytest.mark.parametrize("lost", ["asked", "done"])
def test_a_backlog_recovers_from_a_lost_event(lost):
    times = server(np.random.default_rng(0), 2000)
    past, later = cut(log(**times), 50_000)
    times[lost] = np.delete(times[lost], 1050)
    model = LTDDM().fit(past)
    assert model.score(log(**times)[50_000:]) > model.score(later) - 0.02


def answered(rng, asked, delay):
    return log(asked=asked.round(), done=(asked + rng.normal(delay, 2, len(asked))).round())


def test_a_belt_that_was_never_empty_in_training_may_be_later():
    rng = np.random.default_rng(0)
    busy, quiet = (answered(rng, (15 + rng.exponential(m, 300)).cumsum(), 600) for m in (100, 300))
    assert onset_errors(LTDDM(), busy, quiet)["done"] < 3


@pytest.mark.parametrize("pace", [0.3, 3])
@pytest.mark.parametrize("seed", range(3))
def test_what_follows_a_steady_cue_follows_it_at_another_pace(pace, seed):
    rng = np.random.default_rng(seed)
    past, later = (answered(rng, k * rng.uniform(200, 210, 300).cumsum(), 25) for k in (1, pace))
    assert onset_errors(LTDDM(), past, later)["done"] < 3


def test_a_delay_that_drifts_is_followed_beyond_what_training_saw():
    rng = np.random.default_rng(0)
    asked = (400 + rng.geometric(1 / 300, 400)).cumsum()
    done = asked + np.linspace(50, 300, 400).round() + rng.integers(-2, 3, 400)
    model = LTDDM()
    assert onset_errors(model, *cut(log(asked=asked, done=done), asked[200]))["done"] < 3
    assert "done starts after asked starts, with a delay that drifts" in model.describe()


@pytest.mark.parametrize(("kept", "strays", "nats"), [(0.7, 0, 3.5), (1, 150, 3.9)])
def test_a_period_is_kept_through_lost_and_stray_events(kept, strays, nats):
    """At best, these cost 3.0 and 3.3 nats. A timer on the last event gets 4.8 and 4.6."""
    rng = np.random.default_rng(0)
    beats = (300 * np.arange(600) + rng.normal(0, 2, 600))[rng.random(600) < kept]
    times = np.unique(np.r_[beats, rng.uniform(0, 180_000, strays)].round())
    past, later = cut(log(a=times[np.diff(times, prepend=-9) > 1]), 120_000)
    assert LTDDM().fit(past).score(later) > -nats


@pytest.mark.parametrize("seed", range(4))
def test_a_steady_job_does_not_lean_on_the_lines_that_end_its_runs(seed):
    rng, starts = np.random.default_rng(seed), 300 * np.arange(333)
    ends, failed = (starts + rng.normal(60, 12, 333)).round(), rng.random(333) < 0.15
    other = (2 + rng.geometric(1 / 600, 150)).cumsum()
    events = log(start=starts, ok=ends[~failed], failed=ends[failed], other=other)
    played = LTDDM().fit(events).simulate(50_000, seed=0, prime=events)[0]
    assert np.mean(played.select("start").to_frame()["start"] % 300 == 0) > 0.95


def drumming(rng, bars, skipped=0):
    """Three drums, each with its own chance on each of a bar's 16 beats."""
    chances = np.random.default_rng(9).choice([0.03, 0.7], (3, 16), p=[0.6, 0.4])
    hits = [np.flatnonzero(rng.random((bars, 16)) < own) for own in chances]
    times = [100 * (own[own >= skipped] + 1) for own in hits]
    return log(**{f"drum {k}": own + rng.integers(-4, 5, len(own)) for k, own in enumerate(times)})


def test_the_place_in_a_bar_is_found_wherever_a_recording_begins():
    rng = np.random.default_rng(0)
    model = LTDDM().fit(drumming(rng, 80))
    assert model.gains_["timer"].str.startswith("the beat in a bar of 16 beats").any()
    scores = [model.score([drumming(rng, 60, skipped)]) for skipped in (0, 3, 8, 13)]
    assert np.ptp(scores) < 0.15 and min(scores) > -3.5  # the true law gives -3.2
