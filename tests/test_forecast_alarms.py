"""Alarms that are due are raised, and no others."""

import pickle

import numpy as np
import pandas as pd
import pytest

import forecast_alarms as bench
import ltddm
from ltddm import Forecaster
from ltddm.forecast.backtest import backtest, errors

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
MONDAY = pd.Timestamp("2025-01-06")
SEEDS = pytest.mark.parametrize("seed", range(4))


def dated(seconds):
    return MONDAY + pd.to_timedelta(np.round(seconds, 3), "s")


def alarms(times, states=None, forecaster=None):
    """Each alarm's status and its seconds from MONDAY."""
    changes = (forecaster or Forecaster()).follow("job", dated(times), states)
    return [
        (change.status, (change.time - MONDAY).total_seconds())
        for change in changes
        if change.status != "recovered"
    ]


def taught(times, states=None, **settings):
    forecaster = Forecaster(**settings)
    forecaster.learn_many("job", dated(times), states)
    return forecaster


def row(forecaster, now):
    return forecaster.status(dated(now)).iloc[0]


def traffic(rng, per_hour, days, opens=8, closes=18, weekends=True):
    times = np.sort(rng.uniform(0, days * DAY, rng.poisson(per_hour * 24 * days)))
    hour, day = times % DAY / HOUR, times // DAY % 7
    return times[(hour >= opens) & (hour < closes) & (weekends | (day < 5))]


@SEEDS
@pytest.mark.parametrize("period", [DAY, WEEK])
@pytest.mark.parametrize("spread", [(0, 12), (-12, 12)])
def test_a_job_that_keeps_within_12_minutes_is_reported_within_90(seed, period, spread):
    due = period * np.arange(1, 61)
    times = due + MINUTE * np.random.default_rng(seed).uniform(*spread, 60)
    rows = Forecaster().learn_many("job", dated(times))[30:]
    assert (rows["deadline"] > rows["time"]).all()
    assert (rows["deadline"] - dated(due[30:])).max() < pd.Timedelta("90min")


@SEEDS
@pytest.mark.parametrize("jitter", [0, 5, 200])
@pytest.mark.parametrize("week", [np.arange(168) * HOUR, np.arange(5) * DAY], ids=len)
def test_missed_runs_are_not_excused_by_being_frequent(seed, jitter, week):
    rng = np.random.default_rng(seed)
    due = (week + WEEK * np.arange(600 // len(week))[:, None]).ravel()
    due = due + rng.uniform(0, jitter, len(due))
    ran = rng.random(len(due)) > 0.1
    rows = Forecaster().learn_many("job", dated(due[ran]))
    missed = np.append(False, ~ran[:-1])[ran][200:]
    alarmed = (rows["time"] > rows["deadline"]).to_numpy()[200:]
    assert alarmed[missed].mean() > 0.9
    assert alarmed[~missed].mean() < 0.01


@pytest.mark.parametrize("retries", [1, 4, 9])
@pytest.mark.parametrize(("period", "jitter"), [(DAY, 0), (DAY, 700), (HOUR, 2), (DAY, 4 * HOUR)])
def test_retries_do_not_replace_a_schedule(period, jitter, retries):
    times = period * np.arange(40) + np.random.default_rng(0).uniform(0, jitter, 40)
    again = times[30] + 2 * MINUTE * np.arange(1, retries + 1)
    assert alarms(np.sort(np.append(times, again))) == []
    shown = row(taught(np.append(times[:31], again)), times[30] + period / 2)
    assert abs(shown["predicted"] - dated(times[31])).total_seconds() <= 2 * jitter + period / 3


@SEEDS
def test_retries_on_many_days_are_not_too_frequent(seed):
    rng, runs = np.random.default_rng(seed), DAY * np.arange(90)
    again = [run + MINUTE * 2.0 ** np.arange(rng.integers(2, 9)) for run in runs[10::3]]
    assert alarms(np.sort(np.concatenate([runs, *again]))) == []


def test_the_first_run_of_a_slow_job_with_several_lines_raises_no_alarm():
    assert alarms((DAY * np.arange(9)[:, None] + MINUTE * np.array([0, 4, 13, 19])).ravel()) == []


@SEEDS
@pytest.mark.parametrize("lines", [15, 100])
def test_nor_does_a_first_run_of_many_lines(seed, lines):
    rng = np.random.default_rng(seed)
    run = rng.exponential(10, (9, lines)).cumsum(axis=1)
    assert alarms((DAY * np.arange(9)[:, None] + run).ravel()) == []


@SEEDS
def test_a_young_stream_with_a_loose_beat_or_many_events_is_missed(seed):
    rng = np.random.default_rng(seed)
    for gaps in (rng.uniform(8, 12, 15), rng.exponential(1, 300), rng.exponential(90, 99)):
        assert row(taught(gaps.cumsum()), DAY)["status"] == "overdue"


@SEEDS
@pytest.mark.parametrize(("jitter", "share"), [(5 * MINUTE, 0.2), (15 * MINUTE, 0.1)])
def test_frequent_retries_neither_raise_an_alarm_nor_hide_a_missed_run(seed, jitter, share):
    rng = np.random.default_rng(seed)
    runs = HOUR * np.arange(600) + rng.uniform(0, jitter, 600)
    again = [run + 30 * np.arange(1, rng.integers(2, 8)) for run in runs if rng.random() < share]
    rows = Forecaster().learn_many("job", dated(np.concatenate([runs, *again])))
    deadlines = rows["deadline"][100:599]
    assert (deadlines > dated(runs[100:599])).all()
    assert (deadlines < dated(runs[101:])).mean() > 0.85


@SEEDS
def test_lone_events_at_night_do_not_put_off_an_alarm_by_day(seed):
    rng = np.random.default_rng(seed)
    times = np.sort(np.append(traffic(rng, 20, 42, weekends=False), traffic(rng, 0.5, 42, 0, 24)))
    rows = Forecaster().learn_many("job", dated(times))
    noon = (abs(times % DAY - 12 * HOUR) < 2 * HOUR) & (times % WEEK < 5 * DAY) & (times > 2 * WEEK)
    assert (rows["deadline"] - rows["time"])[noon].quantile(0.99) < pd.Timedelta("6h")


def test_the_backtest_of_a_job_that_logs_several_lines_is_of_its_runs():
    rng = np.random.default_rng(0)
    starts = DAY * np.arange(40) + rng.uniform(0, 12 * MINUTE, 40)
    times = np.concatenate([t + np.cumsum(rng.exponential(30, rng.integers(2, 6))) for t in starts])
    events = pd.DataFrame({"stream": "job", "time": dated(times), "state": None})
    assert errors(backtest(Forecaster(), events))["error"].item() < 12 * MINUTE


def test_an_outage_whose_deadline_is_near_closing_time_is_mostly_caught_that_day():
    logs = [traffic(np.random.default_rng(seed), 20, 20.51, 11, 14) for seed in range(40)]
    shown = [row(taught(times), 20 * DAY + 14 * HOUR)["status"] for times in logs]
    assert shown.count("overdue") > len(logs) / 2


def test_days_of_traffic_that_have_as_many_events_are_no_timetable():
    rng = np.random.default_rng(0)
    counts = [60] * 4 + list(rng.poisson(60, 20))
    times = [day * DAY + rng.uniform(11, 14, count) * HOUR for day, count in enumerate(counts)]
    assert [time for _, time in alarms(np.sort(np.concatenate(times))) if time > WEEK] == []


@SEEDS
@pytest.mark.parametrize("lines", [(2, 2), (4, 4), (2, 7)])
@pytest.mark.parametrize("period", [6 * HOUR, DAY])
def test_a_job_that_logs_several_lines_is_forecast_by_its_runs(seed, lines, period):
    rng = np.random.default_rng(seed)
    starts = period * np.arange(30) + rng.uniform(0, 12 * MINUTE, 30)
    times = np.concatenate(
        [t + np.cumsum(rng.choice([1, 2, 40], rng.integers(*lines, endpoint=True))) for t in starts]
    )
    # A first run of evenly spaced lines cannot be told from a heartbeat.
    assert [time for _, time in alarms(times) if time > period] == []
    forecast = taught(times).predict_one("job")
    assert abs(forecast.time - dated(30 * period)) < pd.Timedelta("20min")
    assert forecast.deadline < dated(30 * period + 2 * HOUR)


@SEEDS
@pytest.mark.parametrize(
    "shape", [{"per_hour": 6}, {"per_hour": 60, "opens": 6.5}, {"per_hour": 9, "weekends": False}]
)
def test_daytime_traffic_is_let_sleep_and_an_outage_is_caught_that_day(seed, shape):
    times = traffic(np.random.default_rng(seed), days=28, **shape)
    assert [time for _, time in alarms(times) if time > WEEK + DAY] == []
    for day in (15, 23):
        forecaster = taught(times[times < day * DAY + 12 * HOUR])
        assert row(forecaster, day * DAY + 18 * HOUR)["status"] == "overdue"


@SEEDS
def test_brisk_traffic_has_no_more_false_alarms_a_week_than_slow_traffic(seed):
    times = traffic(np.random.default_rng(seed), per_hour=300, days=21)
    assert [time for _, time in alarms(times) if time > WEEK] == []
    assert row(taught(times[times < 20.5 * DAY]), 20.5 * DAY + 15 * MINUTE)["status"] == "overdue"


@SEEDS
def test_at_night_the_forecast_is_the_morning(seed):
    times = traffic(np.random.default_rng(seed), 1.2, 21, 9, 17)
    shown = row(taught(np.append(times, DAY * np.arange(21) + 9 * HOUR)), 21 * DAY + 3 * HOUR)
    assert shown["status"] == "on time"
    assert abs(shown["predicted"] - dated(21 * DAY + 9 * HOUR)) < pd.Timedelta("5min")


@SEEDS
def test_a_stream_that_is_not_overdue_shows_no_forecast_in_the_past(seed):
    rng, forecaster = np.random.default_rng(seed), Forecaster()
    streams = {"traffic": traffic(rng, 2, 9), "twice": [0, 2], "few": [0, 50, 900, 1000]}
    streams["loose"] = np.cumsum(rng.lognormal(8, 0.5, 200))
    for name, times in streams.items():
        forecaster.learn_many(name, dated(times))
    forecaster.expect("new", "1d")
    for now in dated(rng.uniform(8.7 * DAY, 11 * DAY, 60)):
        table = forecaster.status(now).query("status != 'overdue'")
        assert (table["earliest"] >= now - pd.Timedelta("1us")).all()
        assert table["predicted"].between(table["earliest"], table["latest"]).all()


@pytest.mark.parametrize("step", [2, 3, 5, 10])
@pytest.mark.parametrize("month", range(1, 13))
def test_every_nth_date_is_known_after_three_months(step, month):
    days = pd.date_range(f"2025-{month}-01", periods=500)
    rows = Forecaster().learn_many("job", days[days.day % step == 1])
    rows = rows[rows["time"] >= days[0] + pd.DateOffset(months=3)]
    assert (rows["time"] <= rows["deadline"]).all()
    assert (rows["predicted"] == rows["time"]).mean() > 0.97


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_a_monthly_band_follows_coverage(coverage):
    times = pd.date_range("1980-01-01", periods=500, freq="MS")
    times += pd.to_timedelta(np.random.default_rng(0).normal(4 * HOUR, 300, 500).round(), "s")
    rows = Forecaster(coverage).learn_many("job", times)[12:]
    inside = rows["time"].between(rows["earliest"], rows["latest"]).mean()
    assert inside == pytest.approx(coverage, abs=0.05)


@pytest.mark.parametrize("apart", [1, MINUTE, 30 * MINUTE])
@pytest.mark.parametrize("before", [24, 400])
def test_a_job_that_runs_away_is_too_frequent_until_it_stops(apart, before):
    start = HOUR * before
    loop = start + apart * np.arange(1, 41)
    times = np.concatenate([HOUR * np.arange(before + 1), loop])
    forecaster = Forecaster()
    assert [status for status, _ in alarms(times, None, forecaster)] == ["too frequent"]
    assert row(forecaster, loop[-1] + apart)["status"] == "too frequent"
    after = HOUR * (loop[-1] // HOUR + np.arange(1, 60))
    assert [change.status for change in forecaster.follow("job", dated(after))] == ["recovered"]


def test_a_faster_period_that_lasts_becomes_the_streams_own():
    times = np.append(HOUR * np.arange(50), 49 * HOUR + 10 * MINUTE * np.arange(1, 400))
    assert row(taught(times), times[-1])["status"] == "on time"


def test_a_failed_run_is_no_sign_of_health():
    times, states = DAY * np.arange(32), [None] * 20 + ["failed"] * 10 + [None] * 2
    assert alarms(times, states) == [("failed", 20 * DAY)]
    assert row(taught(times[:30], states[:30]), 29.5 * DAY)["status"] == "failed"
    assert row(taught(times[:30], states[:30]), 31 * DAY)["status"] == "overdue"
    assert row(taught(times, states), 31.5 * DAY)["status"] == "on time"


def test_a_run_that_failed_stands_until_one_succeeds():
    times = (HOUR * np.arange(20)[:, None] + [0, 60]).ravel()
    states = ["on", "off"] * 18 + ["on", "failed", "on", "off"]
    shown = [row(taught(times[:n], states[:n]), times[n - 1]) for n in (38, 39, 40)]
    assert [one["status"] for one in shown] == ["failed", "failed", "on time"]
    assert [one["state"] for one in shown] == ["off", "on", "off"]


@pytest.mark.parametrize("times", [[0, 2], [0, 2, 4], [0, 1, 400, 401], [0, DAY]])
def test_there_is_no_alarm_without_evidence_that_a_stream_recurs(times):
    shown = row(taught(times), 90 * DAY)
    assert shown["status"] == "warming up"
    assert shown["deadline"] is pd.NaT


def runs_of(starts, lengths):
    return np.column_stack([starts, starts + lengths]).ravel(), ["on", "off"] * len(starts)


LENGTHS = {
    "varied": lambda rng: rng.uniform(60, 2400, 100),
    "steady but for one": lambda rng: np.where(np.arange(100) == 60, 60, rng.normal(1200, 20, 100)),
    "exact but for one": lambda rng: np.where(np.arange(100) == 60, 60, 1200),
}


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("sleeps", [False, True])
def test_the_next_start_is_timed_however_long_the_runs_take(lengths, sleeps):
    lengths = LENGTHS[lengths](np.random.default_rng(0))
    starts = np.r_[0, np.cumsum(lengths + 900)] if sleeps else HOUR * np.arange(101)
    log = runs_of(starts[:-1], lengths)
    assert alarms(*log) == []
    forecast = taught(*log).predict_one("job")
    assert abs(forecast.time - dated(starts[-1])) < pd.Timedelta("10s")
    assert forecast.deadline - forecast.time < pd.Timedelta("5min")


@pytest.mark.parametrize("following", [41 * HOUR + 600, 42 * HOUR])
def test_a_run_that_outlasts_its_slot_is_the_only_alarm(following):
    lengths = np.r_[np.random.default_rng(0).uniform(60, 600, 40), HOUR + 595, 100]
    found = alarms(*runs_of(np.r_[HOUR * np.arange(41), following], lengths))
    assert len(found) == 1 and 40 * HOUR < found[0][1] < 41 * HOUR + 595


@SEEDS
def test_retries_of_failed_runs_do_not_upset_a_schedule(seed):
    rng, rows = np.random.default_rng(seed), []
    for start in (DAY * np.arange(30)[:, None] + np.arange(8 * HOUR, 18 * HOUR, 1800)).ravel():
        if rng.random() < 0.05:
            rows += [(start, "on"), (start := start + 100, "failed")]
        rows += [(start := start + rng.uniform(1, 9), "on"), (start + rng.uniform(99, 400), "off")]
    times, states = zip(*rows, strict=True)
    assert {status for status, time in alarms(times, states) if time > 7 * DAY} == {"failed"}
    last = taught(times, states).predict_one("job")
    assert last.deadline - dated(30 * DAY + 8 * HOUR) < pd.Timedelta("10min")


@pytest.mark.parametrize("cut", [60, 61])
def test_a_scheduled_job_goes_on_from_a_saved_state(cut):
    times, states = runs_of(HOUR * np.arange(50), np.random.default_rng(0).uniform(60, 2400, 50))
    times, states = np.delete(times, 61), np.delete(states, 61)  # a lost end
    first = taught(times[:cut], states[:cut])
    tables = [
        one.learn_many("job", dated(times[cut:]), states[cut:])
        for one in (pickle.loads(pickle.dumps(first)), first)
    ]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_a_start_after_a_lost_end_is_a_new_run():
    times = np.delete((HOUR * np.arange(30)[:, None] + [0, 60]).ravel(), 41)
    states = np.delete(["on", "off"] * 30, 41)
    changes = Forecaster().follow("job", dated(times), states)
    assert [change.status for change in changes] == ["overdue", "recovered"]
    assert changes[1].time == dated(21 * HOUR)


@pytest.mark.parametrize("runs", [4, 30])
def test_a_stuck_run_is_overdue_though_all_the_runs_before_took_under_an_hour(runs):
    starts, lengths = DAY * np.arange(runs), np.random.default_rng(0).choice([3, 9, 27], runs)
    times = np.column_stack([starts, starts + lengths]).ravel()[:-1]
    assert row(taught(times, (["on", "off"] * runs)[:-1]), times[-1] + HOUR)["status"] == "overdue"


def test_a_stuck_run_that_keeps_saying_so_stays_overdue():
    times = np.append((HOUR * np.arange(20)[:, None] + [0, 60]), 20 * HOUR + 300 * np.arange(99))
    changes = Forecaster().follow("job", dated(times), ["on", "off"] * 20 + ["on"] * 99)
    assert [change.status for change in changes] == ["overdue"]


@pytest.mark.parametrize("ahead", [12 * HOUR, 400 * DAY, 50 * 365 * DAY])
@pytest.mark.parametrize(("at", "count"), [(0, 1), (1, 1), (3, 1), (20, 1), (20, 5)])
def test_lines_dated_far_ahead_are_set_aside(ahead, at, count):
    times, forecaster = HOUR * np.arange(40.0), Forecaster()
    times[at : at + count] += ahead
    with pytest.warns(UserWarning, match="set aside|older"):
        for time in dated(times):
            forecaster.learn_one("job", time)
            forecaster = pickle.loads(pickle.dumps(forecaster))
    assert forecaster.predict_one("job").time == dated(40 * HOUR)
    assert row(forecaster, 42 * HOUR)[["status", "events"]].tolist() == ["overdue", 40]


def test_a_last_line_far_ahead_does_not_silence_a_dead_job():
    with pytest.warns(UserWarning, match="set aside"):
        forecaster = taught(np.append(HOUR * np.arange(20), 9000 * DAY))
    assert forecaster.latest == dated(19 * HOUR)
    assert forecaster.predict_one("job").time == dated(20 * HOUR)
    assert [change.status for change in forecaster.changes(dated(DAY))] == ["overdue"]


@pytest.mark.filterwarnings("ignore:.*set aside")
@pytest.mark.parametrize("stream", ["a", "another"])
def test_a_line_in_milliseconds_does_not_move_the_logs_clock(stream):
    times, forecaster = 1.7e9 + 60 * np.arange(30), Forecaster()
    assert forecaster.follow(["a", "b"] * 30, times.repeat(2)) == []
    assert forecaster.follow(stream, [1000 * times[-1]]) == []
    assert forecaster.latest == times[-1]
    assert forecaster.changes(forecaster.latest) == []


@pytest.mark.parametrize("outage", [2 * HOUR, 9 * DAY])
def test_an_outage_is_reported_once_however_the_log_is_cut(outage):
    times = dated(HOUR * np.arange(60) + outage * (np.arange(60) >= 30))
    whole = Forecaster().follow("job", times)
    assert [(change.status, change.time) for change in whole] == [
        ("overdue", dated(30 * HOUR + 2 * MINUTE)),
        ("recovered", times[30]),
    ]
    for cut in (29, 30, 31, 32):
        forecaster = Forecaster()
        first = forecaster.follow("job", times[:cut])
        restarted = pickle.loads(pickle.dumps(forecaster))
        assert first + restarted.follow("job", times) == whole
        assert restarted.status(times[-1])["events"].item() == 60


@pytest.mark.parametrize("grace", ["10min", 600, pd.Timedelta("10min")])
def test_grace_sets_the_deadline(grace):
    times = DAY * np.arange(30) + np.random.default_rng(0).uniform(0, HOUR, 30)
    for forecaster in (taught(times, grace=grace), taught(times).set_params(grace=grace)):
        forecast = forecaster.predict_one("job")
        assert (forecast.deadline - forecast.time).total_seconds() == pytest.approx(600)


def test_grace_counts_from_the_morning_after_a_night():
    times = (DAY * np.arange(9)[:, None] + 9 * HOUR + MINUTE * np.arange(480)).ravel()
    assert taught(times, grace="5min").predict_one("job").deadline == dated(9 * DAY + 545 * MINUTE)


def test_a_declared_stream_is_missed_before_it_has_run():
    forecaster = Forecaster(grace="1h")
    with pytest.raises(ValueError, match="since"):
        forecaster.expect("job", "1d")
    forecaster.expect("job", "1d", since=MONDAY)
    forecaster = pickle.loads(pickle.dumps(forecaster))
    forecaster.expect("job", "1d", since=dated(DAY))  # as a watch does when it starts again
    assert [row(forecaster, h * HOUR)["status"] for h in (24, 26)] == ["warming up", "overdue"]
    forecaster.learn_one("job", dated(26 * HOUR))
    assert forecaster.predict_one("job").deadline == dated(51 * HOUR)
    forecaster.learn_many("job", dated(HOUR * np.arange(27, 50)))
    assert forecaster.predict_one("job").time == dated(50 * HOUR)


def test_the_alarms_beat_both_peers():
    false_alarms, delays = bench.summary(*bench.compare(bench.make(seed=2, streams=2)))
    assert false_alarms["ltddm"] < min(false_alarms["phi"], false_alarms["fixed"])
    assert delays["ltddm"] < delays[["phi", "phi, matched", "fixed, matched"]].min()


@pytest.fixture(scope="module")
def cued():
    """A network that has seen uploads follow exports, and the end of what it saw."""
    rng = np.random.default_rng(0)
    exports = np.cumsum(rng.uniform(HOUR, 9 * HOUR, 150)).round()
    uploads = exports + rng.normal(180, 15, 150).round()
    past = ltddm.Events.from_times({"export": dated(exports), "upload": dated(uploads)})
    return ltddm.LTDDM().fit(past), uploads[-1]


def statuses(forecaster, now):
    return forecaster.status(dated(now)).set_index("stream")["status"].to_dict()


def test_an_upload_is_overdue_only_once_its_export_has_run(cued, tmp_path):
    model, end = cued
    forecaster = Forecaster(model=model)
    assert statuses(forecaster, end + 9 * DAY) == {"export": "overdue", "upload": "on time"}
    for export in end + 5 * HOUR * np.arange(1, 20):
        forecaster.learn_one("export", dated(export))
        forecaster.save(tmp_path / "state")
        forecaster = ltddm.load(tmp_path / "state")
        off = forecaster.predict_one("upload").time - dated(export + 180)
        assert abs(off) < pd.Timedelta("40s")
        assert statuses(forecaster, export + 4 * MINUTE)["upload"] == "on time"
        assert statuses(forecaster, export + 10 * MINUTE)["upload"] == "overdue"
        forecaster.learn_one("upload", dated(export + 180))
        assert statuses(forecaster, export + 9 * DAY) == {"export": "overdue", "upload": "on time"}


def test_a_cue_that_awaits_its_answer_survives_a_restart_with_the_same_model(cued, tmp_path):
    model, end = cued
    forecaster = Forecaster(model=model)
    forecaster.learn_one("export", dated(end + 5 * HOUR))
    forecaster.save(tmp_path / "state")
    model.save(tmp_path / "model")
    restarted = ltddm.load(tmp_path / "state").set_params(model=ltddm.load(tmp_path / "model"))
    assert restarted.predict_one("upload") == forecaster.predict_one("upload")
    assert statuses(restarted, end + 6 * HOUR)["upload"] == "overdue"


def test_cues_work_alike_in_batches_and_leave_other_streams_alone(cued):
    model, end = cued
    exports, pings = end + 5 * HOUR * np.arange(1, 9), end + HOUR * np.arange(41)
    events = pd.concat(
        pd.DataFrame({"stream": name, "time": dated(times)})
        for name, times in (
            ("export", exports),
            ("upload", np.delete(exports, 4) + 170),
            ("ping", pings),
        )
    ).sort_values("time", ignore_index=True)
    single, expected = Forecaster(model=model), []
    for _, stream, time in events.itertuples():
        forecast = single.predict_one(stream)
        expected.append(forecast.deadline if forecast else pd.NaT)
        single.learn_one(stream, time)
    rows = Forecaster(model=model).learn_many(events)
    assert rows["deadline"].tolist() == expected
    own = Forecaster().learn_many(events)
    assert rows.query("stream == 'ping'").equals(own.query("stream == 'ping'"))
    late, recovered = Forecaster().set_params(model=model).follow(events)
    assert (late.stream, late.status, recovered.status) == ("upload", "overdue", "recovered")
    assert dated(exports[4] + 3 * MINUTE) < late.time < dated(exports[4] + 10 * MINUTE)


@pytest.mark.parametrize("form", [dated, np.asarray])
def test_a_cue_is_found_between_exactly_periodic_jobs_beside_another_stream(form):
    exports, other = DAY * np.arange(40), np.random.default_rng(0).integers(0, 39 * DAY, 100)
    past = {"export": exports, "upload": exports + 180, "other": np.sort(other)}
    model = ltddm.LTDDM().fit(ltddm.Events.from_times({k: form(t) for k, t in past.items()}))
    forecaster, late = Forecaster(model=model), 41 * DAY + 5 * HOUR
    forecaster.learn_many(["export", "upload", "export"], form([40 * DAY, 40 * DAY + 180, late]))
    assert forecaster.predict_one("upload").time == form([late + 180])[0]


def test_a_model_must_be_a_fitted_network_with_the_same_sort_of_times(cued):
    with pytest.raises(TypeError, match="TDDM or LTDDM"):
        Forecaster(model="jobs.ltddm")
    with pytest.raises(ValueError, match="fit"):
        Forecaster(model=ltddm.LTDDM())
    with pytest.raises(TypeError, match="datetimes"):
        Forecaster(model=cued[0]).learn_one("export", 5)
