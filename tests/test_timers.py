"""The network of hidden timers, through the public calls."""

import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import kstest

import ltddm
from ltddm import LTDDM, TDDM, Events
from sequences import against_timer, cut, log, onset_errors, onsets, random_cycle, rhythm


def plant(count=150, seed=0):
    """A pump runs now and then, and a bell rings 4 to 6 steps after it starts."""
    rng = np.random.default_rng(seed)
    on = rng.integers(30, 90, count).cumsum()
    ring = on + rng.integers(4, 7, count)
    spans = {"pump": np.c_[on, on + rng.integers(9, 16, count)], "bell": np.c_[ring, ring + 1]}
    return Events.from_spans(spans, step=1)


def short_short_long(rng, repeats=60):
    return np.cumsum(np.tile([20, 20, 50], repeats) + rng.integers(-1, 2, 3 * repeats))


EVENTS = plant()
PAST, LATER = cut(EVENTS, 6000)


@pytest.fixture(scope="module")
def model():
    fitted = LTDDM().fit(PAST)
    assert len(fitted.gains_)
    return fitted


@pytest.mark.parametrize("since_pump", [-1, 2, 10])
def test_the_likelihoods_of_all_continuations_sum_to_one(since_pump):
    y = PAST.to_array()
    model, prime = LTDDM().fit(y), y[: onsets(PAST)[5] + since_pump + 1]
    futures = [np.reshape(bits, (4, 2)) for bits in itertools.product([0, 1], repeat=8)]
    chances = np.exp([model.log_likelihood(future, prime=prime) for future in futures])
    assert chances.sum() == pytest.approx(1, abs=1e-5) and chances.min() > 0


@pytest.mark.parametrize("since_pump", [2, 25, 60])
def test_forecasts_agree_with_simulations(model, since_pump):
    seen, within, count = LATER[: onsets(LATER)[3] + since_pump + 1], 20, 1500
    futures = model.simulate(300, count, seed=0, prime=seen)
    for row in model.forecast(seen, within=within).query("kind == 'on'").itertuples():
        stream = model.names_.index(row.stream)
        was_on = seen.to_array()[-1:, stream]
        rises = [np.diff(one.to_array()[:, stream].astype(int), prepend=was_on) for one in futures]
        first = np.array([np.argmax(rise > 0) for rise in rises]) + futures[0].start
        assert np.mean(first <= row.at + within) == pytest.approx(row.chance, abs=0.05)
        for time, share in ((row.earliest, 0.05), (row.predicted, 0.5), (row.latest, 0.95)):
            assert np.mean(first < time) - 0.1 < share < np.mean(first <= time) + 0.1


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_a_band_holds_its_share_of_what_the_model_itself_plays(model, coverage):
    """The bell is many switches away, where only a few of the futures are followed."""
    inside = []
    for seed, start in enumerate(onsets(LATER)[:40]):
        seen = LATER[: start + 8 + seed]
        band = model.forecast(seen, coverage=coverage).set_index(["stream", "kind"]).loc["bell"]
        for future in model.simulate(400, 100, seed, seen):
            rings = future.spans.on[future.spans.stream == model.names_.index("bell")]
            first = future.start + rings.min(initial=400)
            inside.append(band["earliest"].item() <= first <= band["latest"].item())
    assert 0.25 < (1 - np.mean(inside)) / (1 - coverage) < 1.25


def test_nothing_after_the_moment_changes_a_forecast(model):
    other = plant(seed=1)
    for steps in np.random.default_rng(0).integers(1, 900, 6):
        at, seen = LATER.start + steps - 1, LATER[:steps]
        expected = model.forecast(seen, within=20)
        assert_frame_equal(model.forecast(LATER, at, 20), expected)
        assert_frame_equal(model.forecast(seen.join(other.between(at + 2, None)), at, 20), expected)


LAWS = {
    "exponential": lambda rng, count: rng.exponential(1000, count),
    "gamma": lambda rng, count: rng.gamma(11, 90, count),
    "uniform": lambda rng, count: rng.uniform(200, 1800, count),
    "log-normal": lambda rng, count: rng.lognormal(7, 1, count),
    "soon or late": lambda rng, count: rng.normal(rng.choice([300, 3000], count), 30),
}


def renewal(law, rng, count):
    return np.cumsum(np.ceil(LAWS[law](rng, count)) + 1)


@pytest.mark.parametrize("law", LAWS)
def test_quantiles_are_uniform_on_data_of_a_known_law(law):
    times = renewal(law, np.random.default_rng(0), 4000)
    rows = LTDDM().fit(log(a=times[:2000])).surprise(log(a=times[2000:]))
    assert kstest(rows["quantile"], "uniform").statistic < 0.043  # its 5% critical value


@pytest.mark.parametrize(("count", "allowed"), [(10, 1.08), (200, 1.03)])
@pytest.mark.parametrize("law", ["exponential", "gamma", "uniform", "log-normal"])
def test_with_no_structure_it_is_as_good_as_a_plain_timer(law, count, allowed):
    rng, errors = np.random.default_rng(0), []
    for _ in range(20):
        times = renewal(law, rng, count + 100)
        parts = cut(log(a=times), int(times[count - 1] - times[0] + 1))
        errors.append([onset_errors(one, *parts).item() for one in (LTDDM(), TDDM(cues="none"))])
    ours, plain = np.sum(errors, axis=0)
    assert ours <= allowed * plain


FINGERPRINT = """
import hashlib, os, pickle, numpy as np, ltddm
parts = []
for streams in (5, 50):
    y = np.random.default_rng(0).random((1500, streams)) < 0.05
    y[3:, 1] = y[:-3, 0]
    model = ltddm.LTDDM(n_jobs=int(os.environ["JOBS"])).fit(y[:1200]).partial_fit(y[1200:])
    tables = model.gains_, model.forecast(y, [700, 900], 9), model.surprise(y), model.predict(y)
    parts += [table.to_csv() for table in tables]
    parts.append(model.simulate(200, seed=1)[0].to_array().tobytes())
print(hashlib.sha256(pickle.dumps(parts)).hexdigest())
"""


def test_every_width_and_number_of_threads_gives_the_same_bits():
    def fingerprint(simd, jobs):
        environment = os.environ | {"LTDDM_SIMD": simd, "JOBS": jobs}
        return subprocess.check_output([sys.executable, "-c", FINGERPRINT], env=environment)

    assert fingerprint("", "1") == fingerprint("avx2", "2") == fingerprint("portable", "3")


def same(one, other):
    assert_frame_equal(one.gains_, other.gains_, check_exact=True)
    at = EVENTS.end + 5
    assert_frame_equal(*(m.forecast(EVENTS[-1:], at, 20) for m in (one, other)), check_exact=True)
    assert one.describe() == other.describe()


@pytest.mark.parametrize("fitted", [False, True])
def test_chunks_equal_one_pass(fitted):
    whole, chunked = (LTDDM().fit(PAST) if fitted else LTDDM() for _ in range(2))
    rest = LATER if fitted else EVENTS
    cuts = [0, *np.sort(np.random.default_rng(0).integers(500, len(rest), 9)), len(rest)]
    for first, last in itertools.pairwise(cuts):
        chunked.partial_fit(rest[first:last])
    same(whole.partial_fit(rest), chunked)


def test_online_learning_follows_a_new_delay():
    rng = np.random.default_rng(0)
    cue = rng.integers(60, 200, 650).cumsum()
    events = log(a=cue, b=cue + np.repeat([20, 40], [300, 350]) + rng.integers(-1, 2, 650))
    model = LTDDM().fit(events.between(None, cue[300]))
    model.partial_fit(events.between(cue[300], cue[600]))
    report = model.evaluate(events.between(cue[600], None)).set_index(["stream", "kind"])
    assert report.loc[("b", "on"), "error"] < 1


def test_a_saved_or_pickled_model_learns_on_as_the_original_does(tmp_path):
    original = LTDDM().fit(PAST)
    original.save(tmp_path / "model")
    copies = [ltddm.load(tmp_path / "model"), pickle.loads(pickle.dumps(original))]
    expected = original.predict(LATER)
    original.partial_fit(LATER)
    for copy in copies:
        assert_frame_equal(copy.predict(LATER), expected)
        same(copy.partial_fit(LATER), original)


def test_a_prime_stands_for_the_data_before(model):
    first, second = cut(LATER, 1003)
    whole = model.log_likelihood(first) + model.log_likelihood(second, prime=first)
    assert whole == pytest.approx(model.log_likelihood(LATER), rel=1e-5)
    at = second.start + 40
    assert_frame_equal(model.forecast(second, at, 9, prime=first), model.forecast(LATER, at, 9))


def test_cues_still_work_after_a_long_gap(model):
    frame = LATER.to_frame()
    frame[["start", "end"]] += 10**9
    report = model.evaluate(Events.from_frame(frame, step=1)).set_index(["stream", "kind"])
    assert report.loc[("bell", "on"), "error"] < 1


def test_a_stimulus_is_timed_in_trials():
    rng, steps = np.random.default_rng(0), np.arange(300)
    begins = rng.integers(20, 150, 60)
    food = [steps == t + 50 + rng.integers(-1, 2) for t in begins]
    tones = [(steps >= t) & (steps < t + 70) for t in begins]
    model = LTDDM().fit(food[:40], stimuli=tones[:40])
    rows = model.predict(food[40:], stimuli=tones[40:]).dropna().query("kind == 'on'")
    assert len(rows) == 20 and (rows["predicted"] - begins[40:] - 50).abs().max() <= 1
    each = [model.log_likelihood(y, stimuli=tone) for y, tone in zip(food, tones, strict=True)]
    assert sum(each) == pytest.approx(model.log_likelihood(food, stimuli=tones))


def test_the_open_row_is_never_in_the_past(model):
    silent = Events.from_frame(LATER[:300].to_frame(), step=1, end=LATER.end)
    for events in (silent, *(LATER[:steps] for steps in range(1, 200, 7))):
        table = model.predict(events)
        assert (table["predicted"][table["actual"].isna()] >= events.end).sum() == 2


def test_replay_plays_the_switches_of_predict(model):
    told = model.predict(LATER).dropna().query("stream == 'bell' and kind == 'on'")["predicted"]
    played = model.replay(LATER).to_frame().query("stream == 'bell'")["start"]
    assert len(told) > 40 and told.isin(played).all()


def test_jittered_rhythms_are_predicted():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(15):
        spans = np.tile(random_cycle(rng), (40, 1))
        spans[:, 0] += rng.integers(-1, 2, len(spans))
        ratios.append(against_timer(*cut(Events.from_array(rhythm(spans)), spans.sum() // 2)))
    assert np.median(ratios) < 0.12 and np.mean(ratios) < 0.14


@pytest.mark.parametrize("lost", [90, 91, 92])
def test_a_lost_event_does_not_put_a_rhythm_out_of_step(lost):
    times = short_short_long(np.random.default_rng(lost))
    parts = cut(log(a=np.delete(times, lost)), times[lost] - times[0] - 5)
    assert against_timer(*parts).item() < 0.13


@pytest.mark.parametrize("stray", [-(10**9), 10**9])
@pytest.mark.parametrize("seed", range(4))
def test_one_row_decades_away_does_not_spoil_a_rhythm(stray, seed):
    """The network may go by the pace, which takes some events to find the rhythm anew."""
    times = short_short_long(np.random.default_rng(seed))
    model = LTDDM().fit(log(a=np.r_[times[:90], stray]))
    prime, later = cut(log(a=times[90:]), times[120] - times[90])
    assert model.evaluate(later, prime=prime)["ratio"].iloc[0] < 0.15


def test_a_hundred_independent_rhythms_do_not_mislead_each_other():
    rng, times = np.random.default_rng(0), {}
    for stream in range(100):
        waits = np.tile(random_cycle(rng)[:, 0] + 3, 400)
        own = np.cumsum(waits + rng.integers(-1, 2, len(waits)))
        times[f"s{stream}"] = own[own < 4000]
    parts = cut(log(**times), 2000)
    together, alone = (against_timer(*parts, cues=cues).median() for cues in ("all", "own"))
    assert together < 0.15 and together < 1.1 * alone


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_cue_that_doubles_the_wait_is_found(seed):
    rng = np.random.default_rng(seed)
    cued = rng.random(400) < 0.08
    times = np.r_[0, np.cumsum(np.where(cued, 200, 100) + rng.integers(-1, 2, 400))]
    events = log(a=times, cue=times[:-1][cued] + 10)
    assert against_timer(*cut(events, times[200]))["a"] < 0.12


def test_a_light_is_forecast_from_the_bell_that_is_expected():
    bells = np.cumsum(60 + np.random.default_rng(0).integers(-2, 3, 100))
    events = log(bell=bells, light=bells + 5)
    bell, light = LTDDM().fit(events).forecast(events, bells[-1] + 55)["predicted"] - bells[-1]
    assert bell == pytest.approx(60, abs=1) and light - bell == pytest.approx(5, abs=1)


@pytest.mark.parametrize("within", [None, 60])
def test_the_forecasts_of_a_small_network_agree_with_one_another(within):
    pump = np.random.default_rng(0).integers(60, 300, 250).cumsum()
    events = log(pump=pump, fan=pump + 25, bell=pump + 40)
    table = LTDDM().fit(events).forecast(events, pump[:40] + 45, within)
    times = table.pivot(index="at", columns="stream", values="predicted")
    assert (times["fan"] - times["pump"]).tolist() == pytest.approx([25] * 40, abs=1)
    assert (times["bell"] - times["pump"]).tolist() == pytest.approx([40] * 40, abs=1)


def test_a_rare_switch_has_a_small_chance_and_not_none(model):
    quiet = LATER[: onsets(LATER)[3] + 20]  # the bell has rung, and the pump is not due
    row = model.forecast(quiet, within=3).query("stream == 'bell' and kind == 'on'").iloc[0]
    assert 0 < row["chance"] < 0.005 and 0 < row["next"] < 0.01


def test_a_job_that_follows_a_daily_one_follows_it_at_any_hour():
    late = pd.to_timedelta(np.random.default_rng(0).integers(0, 600, 60), "s")
    runs, delay = pd.date_range("2025-01-01 04:00", periods=60) + late, pd.Timedelta("15min")
    model = LTDDM().fit(Events.from_times({"backup": runs, "report": runs + delay}, "1s"))
    by_hand = runs[-1] + pd.Timedelta("9h")
    table = model.forecast(Events.from_times({"backup": [by_hand], "report": []}, "1s"))
    assert table.set_index("stream").loc["report", "predicted"] == by_hand + delay


def test_a_stream_stays_silent_while_its_cue_does():
    pump = np.random.default_rng(0).integers(60, 240, 200).cumsum()
    events = log(pump=pump, fan=pump + 25)
    table = LTDDM().fit(events).forecast(events, at=pump[-1] + 2000, within=20)
    assert table.set_index("stream").loc["fan", "chance"] < 0.005


def test_noise_keeps_the_means_of_a_rhythm():
    waits = np.tile([200, 1000], 40)
    played = LTDDM().fit(log(a=waits.cumsum())).generate(600_000, noise=0.15, seed=0)
    waits = np.diff(played.to_frame()["start"])
    for own, mean in ((waits[waits < 450], 200), (waits[waits >= 450], 1000)):
        assert len(own) == pytest.approx(500, rel=0.05)
        assert own.mean() == pytest.approx(mean, rel=0.03)
        assert own.std() / own.mean() == pytest.approx(0.15, abs=0.02)


@pytest.mark.parametrize("spread", [0, 86400])
def test_the_activities_of_a_process_are_timed_from_each_other(spread):
    late = pd.to_timedelta(np.random.default_rng(0).integers(0, spread // 60 + 1, 30), "min")
    opened = pd.date_range("2025-03-01", periods=30) + late
    hours = {"open": 0, "fix": 2, "close": 5}
    rows = [
        (case, activity, time + pd.Timedelta(hours=after))
        for case, time in enumerate(opened)
        for activity, after in hours.items()
    ]
    frame = pd.DataFrame(rows, columns=["case", "activity", "time"])
    cases = ltddm.read_trials(frame, trial="case", stream="activity", step="1min")
    told = LTDDM().fit(cases[:25]).predict(cases[25:]).dropna().query("kind == 'on'")
    assert len(told) == 10 and (told["predicted"] == told["actual"]).all()


def test_traffic_signals_are_predicted(data):
    """The figures are those of docs/accuracy.md."""
    junctions = [ltddm.read(path, step=1) for path in (data / "greens").glob("*.csv")]
    ratios = np.concatenate([against_timer(*cut(events, 7200)) for events in junctions])
    assert len(ratios) == 18 and np.median(ratios) < 0.1 and (ratios > 1).sum() <= 2
    assert ratios.max() < 2.75  # a switch that beats its usual cue is not put off for an hour


@pytest.mark.parametrize("number", [227, 452, 454])
def test_a_simulated_junction_keeps_going(data, number):
    events = ltddm.read(data / f"greens/junction{number}.csv", step=1)[:7200]
    futures = LTDDM().fit(events).simulate(7200, 32, seed=0, prime=events)
    greens = np.mean([len(future.to_frame()) for future in futures])
    assert greens == pytest.approx(len(events.to_frame()), rel=0.05)


def test_a_heart_is_followed_to_a_rate_that_training_never_had(data):
    beats = pd.read_csv(data / "forecast/sinus.csv").query("stream == 16420")["time"][:1400]
    events = Events.from_times({"heart": beats})
    past, later = cut(events, len(events.between(None, beats.iloc[980])))
    assert LTDDM().fit(past).score(later) > -4.5  # with a fixed wait beside its pace, it is -8.7


def test_independent_hearts_do_not_mislead(data):
    assert against_timer(*cut(ltddm.datasets.heartbeat(seconds=240), 1536)).max() <= 1.005


def test_a_change_of_pace_is_followed():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        waits = np.r_[rng.normal(60, 4, 45), rng.normal(30, 4, 45)].round().astype(int)
        y = Events.from_array(rhythm([(wait, 1) for wait in waits]))
        assert onset_errors(LTDDM(), *cut(y, waits[:60].sum() + 60)).item() < 6


DAYS = pd.to_datetime(["1900-01-01", "1900-01-03", "1960-05-05", "2100-01-01"])
AWKWARD = {
    "no steps": Events.from_array(np.zeros((0, 2))),
    "one event": log(a=[5]),
    "two events": log(a=[5, 9]),
    "three events": log(a=[5, 9, 20]),
    "a silent stream": log(a=[5, 9, 20, 22, 40], b=[]),
    "always on": Events.from_spans({"a": [(0, 90)], "b": [(3, 4), (20, 29), (50, 52)]}, step=1),
    "only ends": Events.from_spans({"a": [(0, 30)], "b": [(3, 4), (20, 21), (50, 51)]}, step=1),
    "coin flips": Events.from_array(np.random.default_rng(0).random((300, 3)) < 0.5),
    "copies": log(**dict.fromkeys("abcdef", np.arange(30) ** 2 * 2)),
    "every scale": log(a=3.0 ** np.arange(1, 31)),
    "centuries": Events.from_times({"a": DAYS}, "1s"),
    "nanoseconds": Events.from_times({"a": DAYS[0] + pd.to_timedelta([0, 9, 50, 10**12])}, "1ns"),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_gives_sound_answers(name):
    events = AWKWARD[name]
    for model in (LTDDM().fit(events), LTDDM().partial_fit(events)):
        assert np.isfinite(model.gains_["gain"].astype(float)).all()
        assert np.isfinite(model.rates_).all(axis=None) and np.isfinite(model.score(events))
        assert "nan" not in model.describe() and all(n in model.describe() for n in events.names)
        assert model.surprise(events)["quantile"].between(0, 1).all()
        assert model.simulate(50, seed=0)[0].n_steps == model.generate(50).n_steps == 50
        if len(events):
            table = model.forecast(events, within=events.step)
            assert table["chance"].between(0, 1).all()
            assert not (table["predicted"] <= table["at"]).any()
