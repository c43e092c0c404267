"""The verbs that answer with probabilities: their tables, times, gaps, trials and mistakes."""

import itertools

import numpy as np
import pandas as pd
import pytest
import sklearn
from pandas.testing import assert_frame_equal
from sklearn.model_selection import GridSearchCV, cross_val_score

from ltddm import LTDDM, TDDM, Events
from ltddm.errors import InputError

MODELS = pytest.mark.parametrize(
    "model", [LTDDM(), LTDDM(2), TDDM(cues="own"), TDDM(solver="paper", epochs=20)], ids=repr
)
TIMES = ["predicted", "earliest", "latest"]


def plant(count=120, seed=0, origin=0, unit=1):
    """A pump runs for about 10 steps in each 50, and a bell rings 5 steps after it starts."""
    rng = np.random.default_rng(seed)
    on = rng.integers(45, 56, count).cumsum()
    pump = zip(origin + on * unit, origin + (on + rng.integers(9, 12, count)) * unit, strict=True)
    bell = zip(origin + (on + 5) * unit, origin + (on + 6) * unit, strict=True)
    return Events.from_spans({"pump": pump, "bell": bell}, step=unit)


EVENTS = plant()
PAST, LATER = EVENTS[:4000], EVENTS[4000:]


@MODELS
def test_a_forecast_has_a_row_for_each_moment_stream_and_kind(model):
    at = [4500, 4100.5, 9000, 4500]
    table = model.clone().fit(PAST).forecast(LATER, at, within=20)
    assert list(table) == ["at", "stream", "kind", *TIMES, "chance", "next"]
    kinds = [["pump", "on"], ["pump", "off"], ["bell", "on"]]
    assert table.iloc[:, :3].to_numpy().tolist() == [[t, *kind] for t in at for kind in kinds]
    assert (table["at"] < table["earliest"]).all() and table["chance"].between(0, 1).all()
    assert (table["earliest"] <= table["predicted"]).all()
    assert (table["predicted"] <= table["latest"]).all()
    assert_frame_equal(table[:3], table[9:].reset_index(drop=True))


@MODELS
def test_nothing_after_the_moment_changes_a_forecast(model):
    model = model.clone().fit(PAST)
    for steps in (1, 217, 240):
        whole = model.forecast(LATER, LATER.start + steps - 1, 20)
        assert_frame_equal(model.forecast(LATER[:steps], within=20), whole)


@MODELS
def test_a_moment_past_the_data_sees_a_silence(model):
    model, log = model.clone().fit(PAST), plant(3, origin=5000)
    at = log.end + 25
    padded = Events.from_frame(log.to_frame(), step=1, end=at + 1).select(log.names)
    assert_frame_equal(model.forecast(log, at), model.forecast(padded))


def test_what_was_on_at_the_end_of_the_data_stays_on():
    model, start = TDDM().fit(PAST), LATER.to_frame().query("stream == 'pump'")["start"].iloc[2]
    table = model.forecast(LATER.between(None, start + 2), at=start + 3).set_index(
        ["stream", "kind"]
    )
    assert start + 8 <= table.loc[("pump", "off"), "predicted"] <= start + 12


def test_a_log_is_forecast_from_its_last_switch():
    table = TDDM().fit(EVENTS).forecast(EVENTS).query("stream == 'pump' and kind == 'on'")
    assert table["at"].item() == EVENTS.end and 35 <= table["predicted"].item() - EVENTS.end <= 45
    assert table["chance"].isna().all()


def test_lengths_and_moments_take_what_a_step_takes():
    origin, minute = pd.Timestamp("2025-03-28", tz="Europe/Paris"), pd.Timedelta("1min")
    events = plant(origin=origin, unit=minute)
    model, at = TDDM().fit(events), events.end + 10 * minute
    table = model.forecast(events, at, within=30 * minute, horizon=60 * minute)
    for within, horizon, moment in (("30min", "1h", str(at.tz_localize(None))), (1800, 3600, [at])):
        assert_frame_equal(model.forecast(events, moment, within, horizon), table)
    assert table["predicted"].dt.tz == origin.tz and 0.2 < table["chance"][0] < 0.8
    assert model.forecast(events, at, horizon="5min")["predicted"].isna().all()
    wide = model.forecast(events, at, coverage=0.99)
    assert wide["earliest"][0] < table["earliest"][0] < table["latest"][0] < wide["latest"][0]


@MODELS
def test_the_likelihoods_of_all_continuations_sum_to_one(model):
    y = PAST.to_array()
    model = model.clone().fit(y)
    futures = [np.reshape(bits, (3, 2)) for bits in itertools.product([0, 1], repeat=6)]
    primed = [model.log_likelihood(future, prime=y[:52]) for future in futures]
    afresh = [model.log_likelihood(np.vstack([y[:1], future])) for future in futures]
    assert np.exp([primed, afresh]).sum(axis=1) == pytest.approx([1, 1])


@MODELS
def test_likelihood_adds_up_over_stretches_and_trials(model):
    model = model.clone().fit(PAST)
    whole = model.log_likelihood(PAST) + model.log_likelihood(LATER)
    assert whole == pytest.approx(model.log_likelihood(EVENTS))
    trials = [plant(n, seed=n) for n in (2, 9)]
    total = sum(map(model.log_likelihood, trials))
    assert model.log_likelihood(trials) == pytest.approx(total)
    assert model.score(trials) == pytest.approx(total / (2 * 11 - 2))


@pytest.mark.parametrize("model", [LTDDM(), TDDM()], ids=repr)
def test_the_worst_surprise_is_the_event_that_moved(model):
    times = np.random.default_rng(0).integers(96, 105, 300).cumsum()
    model = model.clone().fit(Events.from_times({"job": times[:200]}, step=1))
    for shift in (-40, 40):
        later = times[199:] + shift * (np.arange(101) >= 50)
        table = model.surprise(Events.from_times({"job": later[1:]}, step=1, start=later[0] + 1))
        assert list(table) == ["stream", "kind", "time", "surprise", "quantile", "expected", "what"]
        assert table["time"].tolist() == later[1:].tolist()
        worst = table.loc[table["surprise"].idxmax()]
        assert worst["time"] == later[50] and worst["quantile"] == pytest.approx(
            float(shift > 0), abs=0.02
        )


@pytest.mark.parametrize("model", [LTDDM(), TDDM()], ids=repr)
def test_a_gap_before_the_data_is_not_judged(model):
    model = model.clone().fit(PAST)
    near, far = (plant(30, seed=1, origin=origin) for origin in (4000, 10**6))
    assert model.score(far) == pytest.approx(model.score(near), abs=0.5)
    table = model.surprise(far)
    assert table["time"].min() > far.start and table["surprise"].max() < 12


def test_an_event_that_never_came_is_an_unfinished_span():
    model, quiet = TDDM().fit(PAST), Events.from_frame(LATER.to_frame(), end=LATER.end + 500)
    table = model.surprise(quiet, unfinished=True).set_index("stream")
    assert table.loc["pump", "kind"] == "on" and table.loc["pump", "quantile"] > 0.99


@MODELS
def test_simulations_follow_their_seed_and_their_prime(model):
    model = model.clone().fit(PAST)
    futures = model.simulate(300, n=3, seed=1, prime=LATER)
    assert {(one.start, len(one), *one.names) for one in futures} == {
        (LATER.end, 300, "pump", "bell")
    }
    assert futures == model.set_params(n_jobs=2).simulate(300, 3, 1, LATER)
    assert futures[0] != futures[1] and futures != model.simulate(300, 3, 2, LATER)
    assert [one.start for one in model.simulate(10)] == [PAST.start]


def test_a_prime_is_run_through_and_leaves_the_model_as_it_was():
    model, prime, rest = TDDM().fit(PAST), LATER[:500], LATER[500:]
    before = model.predict(LATER)
    assert_frame_equal(model.forecast(rest, prime=prime), model.forecast(LATER))
    assert_frame_equal(
        model.forecast(rest[:0], at=rest.start, prime=prime), model.forecast(LATER[:501])
    )
    assert_frame_equal(model.predict(LATER), before)
    with pytest.raises(ValueError, match="prime must end"):
        model.predict(LATER, prime=prime)


def test_noise_is_the_weber_fraction_of_each_stream_and_kind():
    waits = np.random.default_rng(0).wald(200, 200 / 0.1**2, 600)
    noise = TDDM().fit(Events.from_times({"press": waits.cumsum()}, step=1)).noise_
    assert noise.to_dict("index") == {"press": {"on": pytest.approx(0.1, rel=0.1), "off": 0}}


def conditioning(count):
    """Trials in which food comes about 20 steps after a tone starts."""
    rng = np.random.default_rng(0)
    starts, delays = rng.integers(5, 60, count), rng.integers(19, 22, count)
    clock = {"step": 1, "start": 0, "end": 90}
    food = [Events.from_times({"food": [t]}, **clock) for t in starts + delays]
    return food, [Events.from_spans({"tone": [(t, t + 25)]}, **clock) for t in starts]


@pytest.mark.parametrize("model", [LTDDM(), TDDM()], ids=repr)
def test_every_verb_takes_trials_with_stimuli(model):
    food, tones = conditioning(60)
    model = model.clone().fit(food, stimuli=tones)
    verbs = [model.surprise, lambda *data, **given: model.forecast(*data, 30, 10, **given)]
    for verb in verbs:
        table = verb(food[:3], stimuli=tones[:3])
        last = table[table["trial"] == 2].drop(columns="trial").reset_index(drop=True)
        assert_frame_equal(last, verb(food[2], stimuli=tones[2]))
    assert model.score(food, stimuli=tones) > model.score(food, stimuli=tones[::-1]) + 1
    played = model.simulate(90, n=4, seed=0, stimuli=tones[:2])
    assert [len(one) for one in played] == [90] * 8


def test_a_model_fitted_on_trials_starts_every_sequence_afresh():
    model = TDDM().fit([PAST])
    assert_frame_equal(model.predict(LATER), model.predict([LATER]).drop(columns="trial"))


def test_scikit_learn_cross_validates_and_searches_over_trials():
    trials = [plant(6, seed) for seed in range(9)]
    scores = cross_val_score(TDDM(), trials, cv=3)
    assert scores[2] == TDDM().fit(trials[:6]).score(trials[6:])
    search = GridSearchCV(TDDM(), {"cues": ["none", "all"]}, cv=3).fit(trials)
    assert search.best_params_ == {"cues": "all"} and search.best_estimator_.names_ == EVENTS.names


def test_scikit_learn_splits_stimuli_along_with_their_trials():
    food, tones = conditioning(20)
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(TDDM(), food, cv=2, params={"stimuli": tones})
    model = TDDM().fit(food[:10], stimuli=tones[:10])
    assert scores[1] == model.score(food[10:], stimuli=tones[10:])


def test_a_model_in_a_notebook_shows_names_as_text():
    model = TDDM().fit(Events.from_array([0, 0, 1] * 4, ["<b>"]))
    assert "&lt;b&gt;" in model._repr_html_() and "Not fitted" in model.clone()._repr_html_()


MISTAKES = {
    "before the start": lambda m: m.forecast(EVENTS, at=-5),
    "at least one time": lambda m: m.forecast(EVENTS, at=[]),
    "at must not be missing": lambda m: m.forecast(EVENTS, at=np.nan),
    "clock's are numbers": lambda m: m.forecast(EVENTS, at="2025-01-01"),
    "within must be positive": lambda m: m.forecast(EVENTS, within=-1),
    "horizon must be one too": lambda m: m.forecast(EVENTS, horizon="5min"),
    "coverage must be below 1": lambda m: m.forecast(EVENTS, coverage=1),
    "n must be a whole number": lambda m: m.simulate(5, n=0),
    "generate fewer steps": lambda m: m.simulate(10**7, n=1000),
    "pass stimuli by name": lambda m: m.fit(EVENTS, EVENTS),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_names_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        MISTAKES[cause](TDDM().fit(PAST))


def test_a_warning_points_at_the_line_of_the_call():
    model, close = TDDM().fit(PAST), {"pump": [5000, 5000.2, 5050], "bell": [5005]}
    with pytest.warns(UserWarning, match="merges") as caught:
        model.predict(Events.from_times(close, step=0.1))
    assert [warning.filename for warning in caught] == [__file__]


def test_the_papers_network_plays_a_slow_stream_to_its_end():
    """The bell waits only while the gate is open, which it is not for the first 6,000 ticks."""
    starts = np.arange(6) * 40_000
    spans = {
        "tick": np.arange(0, 240_000, 4)[:, None] + [0, 1],
        "tock": np.arange(0, 240_000, 4)[:, None] + [2, 3],
        "gate": starts[:, None] + [24_000, 30_000],
        "bell": starts[:, None] + [30_000, 30_001],
    }
    events = Events.from_spans(spans, 1)
    model = TDDM().fit(events)
    rates = model.rates_
    rates.loc[[("bell", "off"), ("tock", "off")]] = 0
    rates.loc[("bell", "off"), "cue gate"] = 1 / 6000
    rates.loc[("tock", "off"), "cue tick"] = 1
    model.rates_ = rates
    rows = model.forecast(events, at=196_500).query("stream == 'bell'")
    assert rows["predicted"].item() == pytest.approx(230_000, abs=5)
