"""Names, clocks, continuation, tables and mistakes."""

import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ltddm
from ltddm import LTDDM, TDDM, Events
from sequences import onsets, random_streams, rhythm

MODELS = pytest.mark.parametrize(
    "model", [LTDDM(3), LTDDM(2, solver="paper", epochs=3), TDDM(cues="own")], ids=repr
)


def log(seed, origin=100.0, unit=0.5):
    rng = np.random.default_rng(seed)
    edges = {name: rng.integers(1, 15, 60).cumsum().reshape(-1, 2) for name in "abc"}
    return {
        name: [(origin + a * unit, origin + b * unit) for a, b in e] for name, e in edges.items()
    }


def from_on(table, time):
    return table[~(table["actual"] < time)].reset_index(drop=True)


@MODELS
@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_next_stretch_gives_the_rows_of_the_whole(model, dated, seed):
    origin, unit = (
        (pd.Timestamp("2025-03-29", tz="Europe/Paris"), pd.Timedelta("1h")) if dated else (100, 0.5)
    )
    events = Events.from_spans(log(seed, origin, unit), step=unit)
    cut = 150 + seed
    model = model.clone().fit(events[:cut])
    later = events[cut:]
    assert_frame_equal(model.predict(later), from_on(model.predict(events), later.start))
    assert model.replay(later) == model.replay(events)[cut:]
    last = events[cut + 50 :]
    primed = model.predict(last, prime=events[cut : cut + 50])
    assert_frame_equal(primed, from_on(model.predict(events), last.start))
    assert_frame_equal(primed, model.predict(last, prime=events[: cut + 50]))


@MODELS
def test_a_later_log_continues_across_the_gap(model):
    spans = log(0)
    january = {name: pairs[:15] for name, pairs in spans.items()}
    february = {name: [(a + 200, b + 200) for a, b in spans[name][15:]] for name in "cba"}
    whole = Events.from_spans({name: january[name] + february[name] for name in "abc"}, step=0.5)
    later = Events.from_spans(february, step=0.1)
    model = model.clone().fit(Events.from_spans(january, step=0.5))
    assert_frame_equal(model.predict(later), from_on(model.predict(whole), later.start))


def test_a_gap_between_samples_keeps_the_last_state():
    frame = pd.DataFrame({"time": np.arange(200) * 10.0, "state": rhythm([(6, 4)], 20)})
    first, second, whole = (Events.from_frame(f, step=1) for f in (frame[:98], frame[98:], frame))
    model = TDDM().fit(first)
    assert_frame_equal(model.predict(second), from_on(model.predict(whole), second.start))


def test_an_unknown_first_span_is_neither_learned_nor_scored():
    def times(first, **clock):
        return Events.from_times({"a": [0.0, 50.0], "b": first + np.arange(5) * 10.0}, 1, **clock)

    early, late = (TDDM(cues="none").fit(times(first)).rates_.loc["b"] for first in (7, 9))
    assert_frame_equal(early, late)
    model = TDDM(cues="none").fit(times(7))
    assert model.predict(times(7)).query("stream == 'b'")["actual"].iloc[0] == 8
    assert model.predict(times(7, start=0)).query("stream == 'b'")["actual"].iloc[0] == 7


def test_the_last_row_of_a_log_forecasts_the_next_event():
    events = Events.from_times({"beat": [0.0, 0.8, 1.6, 2.4], "mute": []}, step=0.01)
    last = TDDM().fit(events).predict(events).groupby("stream").tail(1)
    assert last["kind"].tolist() == ["on", "on"] and last["actual"].isna().all()
    assert last["predicted"].tolist() == [3.2, np.inf]


def test_never_is_nat_for_datetimes():
    events = Events.from_times({"a": pd.date_range("2025", periods=4), "b": []})
    forecasts = TDDM().fit(events).predict(events).groupby("stream").tail(1)["predicted"]
    assert forecasts.tolist() == [pd.Timestamp("2025-01-05"), pd.NaT]


@pytest.mark.parametrize("solver", ["paper", "likelihood"])
def test_a_clock_of_a_trillion_steps(solver):
    times = np.cumsum(np.tile([1, 3], 25)) * 10**10
    events = Events.from_times({"a": times, "b": times[::2] + 5 * 10**9}, step=1, start=0)
    model = LTDDM(2, solver=solver).fit(events)
    assert events.n_steps > 10**12 and len(model.trace(events)) < 20_000
    assert len(model.predict(events)) == 152
    if solver == "likelihood":
        assert model.evaluate(events)["error"].max() < 10**5


def test_the_trace_of_a_long_clock_shows_the_phases_of_hidden_timers():
    times = np.random.default_rng(0).normal(50_000, 5000, 100).cumsum()
    events = Events.from_times({"a": times}, step=1)
    model = LTDDM().fit(events)
    whole, part = (model.trace(data) for data in (events, events[:300_000]))
    for unit, rows in part.groupby("unit"):
        coarse = whole[whole["unit"] == unit]
        line = np.interp(rows["time"], coarse["time"], coarse["evidence"])
        assert np.isclose(line, rows["evidence"]).mean() > 0.99


def test_generate_goes_on_after_a_prime():
    events = Events.from_array(rhythm([(5, 2), (20, 3), (9, 1)], 12))
    model = LTDDM().fit(events[:200])
    assert model.generate(150, prime=events[:317]) == events[317:467]


def test_timed_stimuli_may_begin_before_the_first_event():
    lights = np.cumsum(np.random.default_rng(0).integers(30, 90, 12))
    stimuli = Events.from_spans({"light": np.c_[lights, lights + 11]}, step=1, start=0)
    food = Events.from_times({"food": lights + 10}, step=1)
    model = TDDM().fit(food, stimuli=stimuli)
    assert model.evaluate(food, stimuli=stimuli)[["spans", "error"]].iloc[0].tolist() == [12, 0]
    played = model.generate(stimuli.n_steps, stimuli=stimuli)
    assert played.to_frame()["start"].tolist() == (lights + 10).tolist()


@pytest.mark.parametrize("model", [TDDM(), LTDDM()], ids=repr)
@pytest.mark.parametrize("onset", [5, 170])
def test_other_stimuli_do_not_bring_the_first_switch_of_training(model, onset):
    starts = np.random.default_rng(0).integers(30, 200, 40).cumsum()
    time = np.arange(starts[-1] + 30)
    since = time - starts[(np.searchsorted(starts, time, "right") - 1).clip(0)]
    samples = {"time": time, "tone": (since >= 0) & (since < 9), "food": since == 8}
    events = Events.from_frame(pd.DataFrame(samples))
    model = model.clone().fit(events.select("food"), stimuli=events.select("tone"))
    tone = Events.from_spans({"tone": [(onset, onset + 9)]}, step=1, start=0)
    assert onsets(model.generate(onset + 30, stimuli=tone)).tolist() == [onset + 8]
    assert model.generate(400, stimuli=events.select("tone")) == events.select("food")[:400]


def test_trials_start_afresh_and_gain_a_column():
    trials = [rhythm([(8, 2)], n) for n in (2, 3)]
    model = TDDM().fit(trials)
    for verb in (model.predict, model.evaluate, model.trace):
        table = verb(trials)
        second = table[table["trial"] == 1].drop(columns="trial").reset_index(drop=True)
        assert_frame_equal(second, verb(trials[1]))
    assert model.replay(trials) == [Events.from_array(y) for y in trials]


def test_trials_are_fitted_on_the_finest_of_their_steps():
    trials = [Events.from_times({"food": [time]}, start=0) for time in (8, 8.2, 8.4, 8.2)]
    model = TDDM().fit(trials)
    assert model.step_ == 0.1 and model.predict(trials)["actual"].min() == 8
    assert model.generate(100).to_frame()["start"].tolist() == [8.2]


def test_what_a_model_of_arrays_plays_matches_by_position():
    events = Events.from_times({"a": np.arange(0, 100, 10)}, step=1)
    assert ltddm.score(events, TDDM().fit(events.to_array()).replay(events)).recall > 0.8


def test_a_frame_of_numbers_with_a_column_of_times_is_a_table():
    frame = pd.DataFrame({"time": np.arange(20) * 10, "pump": [1, 0] * 10})
    assert TDDM().fit(frame).names_ == ["pump"]


def test_trials_with_no_start_are_pointed_out():
    with pytest.warns(UserWarning, match="start="):
        TDDM().fit([Events.from_times({"food": [t]}, step=1) for t in (8, 9)])


def test_evaluate_stands_beside_the_median_span():
    y = rhythm([(5, 2), (20, 2), (8, 2)], 6)
    row = LTDDM().fit(y).evaluate(y).iloc[0]
    assert row.tolist() == ["0", "on", 18, 0, pytest.approx((3 + 12 + 0) / 3), 0]


@pytest.mark.parametrize("cues", ["all", "own", "none"])
@pytest.mark.parametrize("solver", ["paper", "likelihood"])
def test_rates_can_be_set_by_hand(cues, solver):
    y = np.c_[rhythm([(5, 2), (11, 2)], 4), rhythm([(8, 2)], 8)]
    model = LTDDM(2, cues=cues, solver=solver).fit(Events.from_array(y, ["hidden 1", "bias"]))
    table = model.rates_
    assert table.index.is_unique and table.columns.is_unique
    model.rates_ = table.iloc[::-1, ::-1]
    assert_frame_equal(model.rates_, table)
    table = table * 0
    table.loc[("bias", "off"), "bias"], table.loc[("bias", "on"), "bias"] = 1 / 49, 1
    model.rates_ = table
    assert onsets(model.generate(200), 1).tolist() == [49, 99, 149, 199]
    for wrong, cause in (
        (-table, "negative"),
        (table[1:], "same rows"),
        (table + np.nan, "finite"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.rates_ = wrong


def test_describe_names_what_drives_each_stream():
    starts = pd.Timestamp("2025") + pd.to_timedelta(np.cumsum([40, 70, 55, 90, 62] * 3)[2:], "min")
    spans = {
        "pump": list(zip(starts, starts + pd.Timedelta("20min"), strict=True)),
        "fan": list(zip(starts + pd.Timedelta("5min"), starts + pd.Timedelta("8min"), strict=True)),
    }
    text = TDDM().fit(Events.from_spans(spans, step=1)).describe()
    assert "turns off  bias (20 min)" in text and "cue pump" in text.split("fan\n")[1]


Y = Events.from_array(np.c_[rhythm([(5, 2)], 6), rhythm([(4, 3)], 6)], ["a", "b"])
MISTAKES = {
    "0 or 1": lambda m: m.fit([0, 1, 2]),
    "NaN": lambda m: m.partial_fit(np.array([[0, np.nan]])),
    "expected shape": lambda m: m.fit(np.zeros((3, 3, 3))),
    "expected 2 streams": lambda m: m.partial_fit(np.zeros((5, 3))),
    "unknown streams 'c'": lambda m: m.predict(Events.from_array(Y.to_array(), ["a", "c"])),
    "missing streams 'b'": lambda m: m.partial_fit(Y.select(["a"])),
    "expected 2 streams, as": lambda m: m.partial_fit([Y.to_array(), np.zeros(9)]),
    "without stimuli": lambda m: m.replay(Y, stimuli=np.zeros(42)),
    "stimuli for 42 steps": lambda m: m.fit(Y, stimuli=np.zeros(41)),
    "each of 2 trials": lambda m: m.fit([Y, Y], stimuli=np.zeros(42)),
    "pass stimuli=": lambda m: m.clone().fit(Y, stimuli=np.zeros(42)).generate(9),
    "fitted on an array": lambda m: m.predict(Events.from_times({"a": [1], "b": [2]}, 0.5)),
    "put those events in the trials": lambda m: m.predict([Y], prime=Y),
    "prime= must be one sequence": lambda m: m.predict(Y, prime=[Y]),
    "not fitted": lambda m: m.clone().predict(Y),
    "n_steps": lambda m: m.generate(-1),
    "n_steps must be a whole": lambda m: m.generate(2.5),
    "noise": lambda m: m.generate(9, noise=float("nan")),
    "generate fewer steps": lambda m: m.generate(10**14),
    "hidden": lambda m: m.set_params(hidden=-1),
    "hidden must be 'auto'": lambda m: m.set_params(hidden="many"),
    "cues": lambda m: m.set_params(cues="some"),
    "solver": lambda m: m.set_params(solver=None),
    "learning_rate": lambda m: m.set_params(learning_rate=0),
    "would ignore epochs": lambda m: m.set_params(epochs=5),
    "would ignore initial_rate": lambda m: m.set_params(initial_rate=0.1),
    "seed": lambda m: m.set_params(seed=1.5),
    "n_jobs": lambda m: m.set_params(n_jobs=0),
    "no setting 'depth'": lambda m: m.set_params(depth=2),
    "call fit before partial_fit": lambda m: m.clone().partial_fit(Y),
    "use cues='own'": lambda m: m.fit(np.zeros((2, 50_000))),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_names_its_cause_and_changes_nothing(cause):
    model = LTDDM(2).fit(Y)
    before = pickle.dumps(model)
    with pytest.raises((ValueError, TypeError), match=cause):
        MISTAKES[cause](model)
    assert pickle.dumps(model) == before


def test_a_run_that_would_never_end_is_refused():
    model = LTDDM(1, cues="none").fit(Events.from_times({"a": np.cumsum([5, 9] * 9)}, step=1))
    with pytest.raises(ValueError, match="long silence"):
        model.predict(Events.from_times({"a": [1e13]}, step=1))


def test_ctrl_c_stops_a_fit_that_has_released_the_gil():
    model = LTDDM(solver="paper", epochs=50_000, cues="own", n_jobs=2)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(random_streams(np.random.default_rng(0), 50_000, 4))
    assert not hasattr(model, "rates_")


FINGERPRINT = """
import hashlib, pickle, numpy as np, ltddm
y = np.random.default_rng(0).random((400, 11)) < 0.2
y[3:, 1] = y[:-3, 0]
parts = []
for settings in ({}, {"hidden": 9}, {"solver": "paper", "epochs": 30}):
    model = ltddm.LTDDM(**settings).fit(y).partial_fit(y)
    parts += [model, model.generate(999, 0.15, 1).to_array(), model.trace(y)["evidence"].to_numpy()]
print(hashlib.sha256(pickle.dumps(parts)).hexdigest())
"""


def test_every_instruction_set_gives_the_same_bits():
    def fingerprint(simd):
        environment = os.environ | {"LTDDM_SIMD": simd}
        return subprocess.check_output([sys.executable, "-c", FINGERPRINT], env=environment)

    assert fingerprint("") == fingerprint("avx2") == fingerprint("portable")


@pytest.mark.parametrize("settings", [{}, {"hidden": 4}, {"cues": "own"}, {"solver": "paper"}])
def test_threads_do_not_change_the_result(settings):
    y = random_streams(np.random.default_rng(0), 500, 5)
    one, three = (LTDDM(**settings, n_jobs=n).fit(y) for n in (1, 3))
    assert_frame_equal(one.rates_, three.rates_, check_exact=True)
    assert one.generate(500, 0.2, 1) == three.generate(500, 0.2, 1)


def test_plot_draws_truth_prediction_and_hidden_states(tmp_path):
    events = Events.from_array(rhythm([(5, 2), (20, 3)], 4), ["$x^{"])
    model = LTDDM(1).fit(events)
    trace, path = model.trace(events), tmp_path / "plot.png"
    for prediction in (model.replay(events), model.predict(events)):
        top, bottom = ltddm.plot(events, prediction, hidden=trace, path=path).axes
        assert [len(drawn.get_paths()) for drawn in top.collections] == [8, 8]
        assert len(bottom.collections[0].get_paths()) >= 4
    assert path.read_bytes().startswith(b"\x89PNG")


def test_a_machine_stays_on_until_the_next_log_says_otherwise():
    cycle = [(0, "a", "on"), (10, "b", "on"), (20, "b", "off"), (40, "a", "off")]
    rows = [(100 * k + time, name, state) for k in range(20) for time, name, state in cycle]
    frame = pd.DataFrame(rows, columns=["time", "name", "state"])
    table = TDDM().fit(Events.from_frame(frame[:41])).predict(Events.from_frame(frame[41:]))
    assert table.iloc[0].tolist() == ["a", "off", 1040, 1040]


def test_evaluate_does_not_judge_a_gap_before_the_data():
    model = TDDM().fit(Events.from_times({"a": np.arange(0, 100, 10)}, step=1))
    later = Events.from_times({"a": np.arange(5000, 5100, 10)}, step=1)
    assert model.evaluate(later)[["spans", "error"]].iloc[0].tolist() == [9, 0]


def test_learning_the_same_stretch_twice_is_pointed_out():
    events = Events.from_times({"a": np.arange(0, 100, 10)}, step=1)
    with pytest.warns(UserWarning, match="starts afresh") as caught:
        TDDM().fit(events).partial_fit(events)
    assert caught[0].filename == __file__
