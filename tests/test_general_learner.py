"""What the learner must do whatever else a log has: rare streams, many streams, long periods."""

import itertools

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm import LTDDM, TDDM, Events
from sequences import cut, log

MONDAY = pd.Timestamp("2025-01-06")
HOUR, DAY = pd.Timedelta("1h"), pd.Timedelta("1D")


def late(rng, times, most):
    return times + pd.to_timedelta(rng.integers(0, most + 1, len(times)), "s")


def traffic(rng, days, every):
    gaps = 2 + rng.geometric(1 / (every - 2), int(days * 86400 / every))
    return MONDAY + pd.to_timedelta(gaps.cumsum(), "s")


def chances(model, events, stream, at, within):
    table = model.forecast(events, at, within, within)
    return table.query("stream == @stream and kind == 'on'")["chance"].to_numpy()


@pytest.mark.parametrize("jitter", [0, 30])
@pytest.mark.parametrize("seed", range(2))
def test_a_nightly_job_is_expected_beside_busy_traffic(seed, jitter):
    rng = np.random.default_rng(seed)
    runs = late(rng, pd.date_range(MONDAY + 2 * HOUR, periods=40), jitter)
    events = Events.from_times({"backup": runs, "request": traffic(rng, 40, 10)}, "1s")
    model, midnight = LTDDM().fit(events), MONDAY + 40 * DAY
    assert chances(model, events, "backup", midnight, "3h") > 0.95
    assert chances(model, events, "backup", midnight, "110min") < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_long_delay_is_timed_beside_busy_traffic(seed):
    rng = np.random.default_rng(seed)
    pump = MONDAY + pd.to_timedelta(rng.uniform(14, 40, 50).cumsum(), "h").round("s")
    times = {"pump": pump, "fan": late(rng, pump + 10 * HOUR, 60), "request": traffic(rng, 58, 60)}
    events = Events.from_times(times, "1s")
    model = LTDDM().fit(events.between(None, pump[40]))
    assert chances(model, events, "fan", pump[41:46], "5h").max() < 0.02
    assert chances(model, events, "fan", pump[41:46], "11h").min() > 0.95


@pytest.mark.parametrize("seed", range(2))
def test_rare_jobs_are_not_forgotten_beside_traffic(seed):
    rng = np.random.default_rng(seed)
    times = {
        "weekly": late(rng, pd.date_range(MONDAY + 5 * HOUR, periods=53, freq="7D"), 30),
        "monthly": late(rng, pd.date_range("2025-02-01 03:00", periods=12, freq="MS"), 30),
        "request": traffic(rng, 368, 120),
    }
    events = Events.from_times(times, "1s")
    model = LTDDM().fit(events[: len(events) // 2])
    for first, last in itertools.pairwise(np.linspace(len(events) // 2, len(events), 4, dtype=int)):
        model.partial_fit(events[first:last])
    for name, day in ("weekly", "2026-01-12"), ("monthly", "2026-02-01"):
        eve, own = chances(model, events, name, pd.Timestamp(day) - DAY * np.arange(2)[::-1], "1D")
        assert eve < 0.05 and own > 0.85
    assert "never" not in model.describe()


@pytest.mark.parametrize("jitter", [0, 1])
def test_a_run_by_hand_does_not_move_a_job(jitter):
    runs = late(np.random.default_rng(0), pd.date_range(MONDAY + 2 * HOUR, periods=30), jitter)
    model = LTDDM().fit(Events.from_times({"job": runs}, "1s"))
    by_hand = Events.from_times({"job": [MONDAY + 29 * DAY + 15 * HOUR]}, "1s")
    row = model.forecast(by_hand, within="12h").iloc[0]
    assert row["chance"] > 0.95
    assert abs(row["predicted"] - (MONDAY + 30 * DAY + 2 * HOUR)) <= pd.Timedelta("1s")


@pytest.mark.parametrize("every", ["1h", "1D", "3D", "7D"])
def test_a_dated_log_that_repeats_exactly_is_still_recalled(every):
    runs = pd.date_range(MONDAY + 2 * HOUR, periods=40, freq=every)
    events = Events.from_times({"job": runs[:20]}, "1min")
    steps = (runs[-1] - runs[19]) // pd.Timedelta("1min")
    played = LTDDM().fit(events).generate(steps, prime=events)
    assert played.to_frame()["start"].tolist() == runs[20:].tolist()


@pytest.mark.parametrize("number", [None, 2, 3, 5])
def test_a_song_is_predicted_no_worse_than_by_a_plain_timer(data, number):
    song = ltddm.datasets.music() if number is None else ltddm.datasets.music(number)
    ours, plain = (
        ltddm.score(song, m.fit(song).predict(song)) for m in (LTDDM(), TDDM(cues="none"))
    )
    assert ours.f1 >= plain.f1


@pytest.mark.parametrize(("on", "off"), [(4, 4), (2, 3), (14, 7)])
@pytest.mark.parametrize("each_day", [1, 30])
def test_a_rota_of_whole_days_is_learned(on, off, each_day):
    rng, days = np.random.default_rng(0), pd.date_range(MONDAY, periods=200)
    works = np.arange(200) % (on + off) < on
    minutes = rng.uniform(480, 490 if each_day == 1 else 960, (works.sum(), each_day))
    times = days[works].repeat(each_day) + pd.to_timedelta(minutes.ravel() // 1 * 60, "s")
    events = Events.from_times({"work": times.unique()}, "1s", start=MONDAY, end=days[-1] + DAY)
    model = LTDDM().fit(events.between(None, days[160]))
    assert np.square(chances(model, events, "work", days[160:], "1D") - works[160:]).mean() < 0.01
    assert f"on {on} days in every {on + off}" in model.describe()


@pytest.mark.parametrize(("freq", "count"), [("QS", 12), ("QS", 20), ("QE", 16), ("2MS", 18)])
@pytest.mark.parametrize("jitter", [0, 60])
def test_a_job_in_every_so_many_months_lets_the_others_go_by(freq, count, jitter):
    runs = pd.date_range("2020-01-01", periods=count + 1, freq=freq) + 2 * HOUR
    runs = late(np.random.default_rng(0), runs, jitter)
    events = Events.from_times({"job": runs}, "1s")
    model = LTDDM().fit(Events.from_times({"job": runs[:-1]}, "1s"))
    month = runs[-1].normalize().replace(day=1)
    own = chances(model, events, "job", month, "743h")
    assert own > 0.9
    assert chances(model, events, "job", month - pd.DateOffset(months=1), "28D") < 0.1


@pytest.mark.parametrize("every", ["1D", "7D"])
@pytest.mark.parametrize("jitter", [0, 30])
@pytest.mark.parametrize("first", ["2025-01-01", "2025-08-01"])
def test_a_local_job_in_unix_times_follows_the_clocks(every, jitter, first):
    local = pd.date_range(f"{first} 04:00", periods=200, tz="Europe/Paris")[:: int(every[0])]
    seconds = late(np.random.default_rng(0), local, jitter).as_unit("s").astype("int64")
    past, later = cut(Events.from_times({"job": seconds}, 1), 80 * 86400)
    rows = LTDDM().fit(past).predict(later).dropna().query("kind == 'on'")
    assert ((rows["predicted"] - rows["actual"]).abs() > 60).sum() <= 1


@pytest.mark.parametrize("silent", [3, 40, 125])
@pytest.mark.parametrize("in_trials", [False, True])
def test_silent_streams_cost_next_to_nothing(silent, in_trials):
    rng = np.random.default_rng(0)
    which = np.cumsum(rng.choice([1, 1, 1, 2], 6000)) % 5
    times = np.cumsum(2 + rng.lognormal(2 + which / 2, 0.7).round())
    scores = []
    for count in (0, silent):
        streams = {f"s{k}": times[which == k] for k in range(5)} | dict.fromkeys(
            map(str, range(count)), ()
        )
        events = log(**streams)
        pieces = [events[k : k + 4000] for k in range(0, len(events), 4000)]
        past, later = cut(pieces, len(pieces) // 2) if in_trials else cut(events, len(events) // 2)
        scores.append(LTDDM().fit(past).score(later))
    assert scores[1] > scores[0] - 0.03


@pytest.mark.parametrize("in_trials", [False, True])
def test_many_streams_keep_the_timers_that_they_share(in_trials):
    """Any of them follows any other after the same wait, so only their crowd says when."""
    rng, scores = np.random.default_rng(0), []
    times = np.cumsum(rng.integers(900, 1100, 24_000))
    for streams in (10, 150):
        which = rng.integers(0, streams, len(times))
        events = log(**{f"s{k}": times[which == k] for k in range(streams)})
        pieces = [events[k : k + 200_000] for k in range(0, len(events), 200_000)]
        past, later = cut(pieces, len(pieces) // 2) if in_trials else cut(events, len(events) // 2)
        scores.append(LTDDM().fit(past).score(later) + np.log(streams))
    assert scores[0] > -np.log(200) - 0.1 and scores[1] > scores[0] - 0.1


def test_a_part_that_comes_with_one_of_two_others_is_never_parted():
    rng = np.random.default_rng(0)
    times, left = rng.integers(50, 150, 400).cumsum(), rng.random(400) < 0.5
    for part in ("a part", "z part"):  # which has its turn before them, or after
        events = log(**{part: times, "left": times[left], "right": times[~left]})
        model = LTDDM().fit(events.select(sorted(events.names)))
        played = model.simulate(100_000, seed=0)[0].to_array()[1:]
        assert np.isin(played.sum(axis=1), [0, 2]).mean() == 1 and played.sum() > 1800


def test_a_switch_that_only_comes_with_another_is_said_to():
    times = 10 * np.arange(1, 200) + np.random.default_rng(0).integers(0, 3, 199)
    said = LTDDM().fit(Events.from_times({"a": times, "b": times}, 1)).describe()
    assert "b starts when a starts" in said and "nothing foretells" not in said


def test_the_likelihood_gives_credit_for_a_shared_step():
    times = np.random.default_rng(0).integers(50, 150, 600).cumsum()
    scores = []
    for streams in ({"a": times}, {"a": times, "b": times, "c": times}):
        past, later = cut(log(**streams), times[300])
        scores.append(LTDDM().fit(past).log_likelihood(later) / 300)
    assert scores[1] == pytest.approx(scores[0], abs=0.05)


def test_the_continuations_of_a_chain_sum_to_one():
    rng = np.random.default_rng(0)
    first = rng.random(3000) < 0.2
    y = np.c_[
        first,
        np.where(first, 0.8, 0.05) > rng.random(3000),
        np.where(first, 0, 0.3) > rng.random(3000),
    ]
    model = LTDDM().fit(y)
    futures = [np.reshape(bits, (3, 3)) for bits in itertools.product([0, 1], repeat=9)]
    each = np.exp([model.log_likelihood(future, prime=y[:50]) for future in futures])
    assert each.sum() == pytest.approx(1, abs=1e-5)
    played = model.simulate(30_000, seed=0)[0].to_array()
    assert np.corrcoef(played.T) == pytest.approx(np.corrcoef(y.T), abs=0.05)


def test_a_silence_of_centuries_is_scored_as_its_weeks_add_up():
    rng = np.random.default_rng(0)
    days = pd.bdate_range(MONDAY, periods=60)
    times = days.repeat(20) + pd.to_timedelta(rng.integers(4 * 3600, 8 * 3600, 1200) * 2, "s")
    model = LTDDM().fit(Events.from_times({"call": times.unique()}, "1s"))
    nats = [
        -model.log_likelihood(
            [Events.from_times({"call": []}, "1s", start=MONDAY, end=MONDAY + k * DAY)]
        )
        for k in (7000, 70_000)
    ]
    assert nats[1] - nats[0] == pytest.approx(2 * np.log(10), abs=0.01)  # the tail of the threshold


@pytest.mark.parametrize("number", [227, 452, 454])
def test_another_seed_hardly_moves_a_junction(data, number):
    past, later = cut(ltddm.read(data / f"greens/junction{number}.csv", step=1, start=0), 7200)
    assert np.ptp([LTDDM(seed=seed).fit(past).score(later) for seed in range(4)]) < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_bursts_are_not_taken_for_a_calendar(seed):
    rng = np.random.default_rng(seed)
    shocks = rng.uniform(0, 1500, 600)
    days = shocks.repeat(rng.zipf(2, 600).clip(max=150))
    days = days + rng.lognormal(-4, 1.5, len(days))
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D").round("s")
    timers = LTDDM().fit(Events.from_times({"shock": times})).gains_["timer"]
    assert not timers.str.contains("month|week").any(), timers.unique()


@pytest.mark.parametrize("seed", range(3))
def test_generate_keeps_the_rate_of_bursts_in_trials(seed):
    rng = np.random.default_rng(seed)
    gaps = np.where(
        rng.random((12, 400)) < 0.75, rng.gamma(4, 8, (12, 400)), rng.exponential(150, (12, 400))
    )
    times = gaps.cumsum(axis=1)
    trials = [
        Events.from_times({"cell": own[own < 15_000]}, 1, start=0, end=15_000) for own in times
    ]
    played = LTDDM().fit(trials).generate(15_000)
    assert played.n_events == pytest.approx(np.mean([one.n_events for one in trials]), rel=0.25)
