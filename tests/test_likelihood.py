"""What the default solver learns."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import ltddm
from ltddm import LTDDM, TDDM, Events
from sequences import onsets, random_cycle, random_streams, rates, rhythm


def plays(model, expected):
    return ltddm.ste(expected, model.generate(len(expected))) == 0


def test_a_plain_timer_is_at_the_maximum_of_the_likelihood():
    lengths = np.random.default_rng(0).integers(10, 30, 50)
    y = np.r_[rhythm([(n, 1) for n in lengths]), np.zeros(26, int)]

    def loss(parameters):
        rate, beta = np.exp(parameters)
        ends = expit(beta * (rate * lengths - 1)) - expit(beta * (rate * (lengths - 1) - 1))
        return -np.log(ends).sum() - np.log(1 - expit(beta * (rate * 25 - 1)))

    best = np.exp(minimize(loss, [-3, 1], method="Nelder-Mead", tol=1e-10).x[0])
    assert TDDM(cues="none").fit(y).rates_.iloc[0, 0] == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("scale", [1, 10, 100, 10_000])
@pytest.mark.parametrize("spans", [[(5, 2), (20, 2)], [(14, 1), (4, 1)], [(30, 3), (29, 6)]])
def test_figure_5_one_hidden_unit_learns_two_intervals(spans, scale):
    ends = np.cumsum(np.tile(np.ravel(spans), 12)).reshape(-1, 2) * scale
    whole = Events.from_spans({"a": ends}, step=1, start=0)
    for seed in range(5):
        model = LTDDM(1, cues="none", seed=seed).fit(whole[: len(whole) // 3])
        assert plays(model, whole) and model.n_hidden_ == 1


@pytest.mark.parametrize("shift", range(0, 290, 17))
def test_figure_5_from_anywhere_in_its_cycle(shift):
    y = np.roll(rhythm([(50, 20), (200, 20)], 12), shift)
    model = LTDDM(1, cues="none").fit(y[: len(y) // 3])
    assert plays(model, y) and model.replay(y) == Events.from_array(y)
    assert model.evaluate(y)["error"].max() == 0


def test_a_regular_stream_need_not_be_silent_for_long_to_have_stopped():
    y = np.r_[rhythm([(19, 1)], 10), np.zeros(30, int)]
    assert plays(LTDDM(3).fit(y), np.r_[y, np.zeros(9000, int)])


@pytest.mark.parametrize("cues", ["all", "none"])
@pytest.mark.parametrize("repeats", [3, 8])
def test_a_repeating_rhythm_goes_on_exactly(repeats, cues):
    rng = np.random.default_rng(repeats)
    cycles = [random_cycle(rng) for _ in range(40)]
    exact = [plays(LTDDM(cues=cues).fit(rhythm(c, repeats)), rhythm(c, 24)) for c in cycles]
    assert np.mean(exact) >= 0.95


def test_a_rhythm_goes_on_whatever_its_lead_in_and_wherever_it_is_cut():
    rng = np.random.default_rng(0)
    exact = []
    for _ in range(40):
        cycle = random_cycle(rng)
        y = np.r_[np.zeros(rng.integers(60), int), rhythm(cycle, 24)[rng.integers(cycle.sum()) :]]
        exact.append(plays(LTDDM().fit(y[: len(y) // 3 + rng.integers(20)]), y))
    assert np.mean(exact) >= 0.95


def test_a_log_that_begins_anywhere_is_played_in_phase():
    times = {"a": np.arange(0, 900, 30), "b": np.cumsum([7, 11, 49] + [11, 49] * 13)}
    events = Events.from_times(times, step=1)
    assert plays(LTDDM(cues="none").fit(events[:400]), events[:800])


@pytest.mark.parametrize("last_step", [True, False])
def test_the_papers_song_note_for_note(last_step):
    song = ltddm.datasets.music(last_step=last_step)
    for seed in range(10):
        model = LTDDM(12, seed=seed).fit(song)
        assert plays(model, song) and model.replay(song) == song
        assert model.history_["error"].iloc[-1] == 0 < model.history_["error"].iloc[0]


def test_other_songs():
    songs = [ltddm.datasets.music(number) for number in range(1, 9)]
    assert all(plays(LTDDM(48).fit(song), song) for song in songs if len(song) < 500)


def test_a_prediction_stays_finite_when_its_cue_does_not_come():
    rng = np.random.default_rng(0)
    starts = np.cumsum(rng.integers(40, 80, 60))
    follows = starts + rng.integers(8, 13, 60)
    spans = {"a": np.c_[starts, starts + 20], "b": np.c_[follows, follows + 1]}
    model = TDDM().fit(Events.from_spans(spans, step=1))
    silent = Events.from_spans({"a": [], "b": [(0, 1), (60, 61)]}, step=1)
    assert np.isfinite(model.predict(silent)["predicted"]).all()


@pytest.mark.parametrize("cues", ["all", "own", "none"])
@pytest.mark.parametrize("hidden", [1, 4])
@pytest.mark.parametrize("jitter", [0, 2])
def test_a_stream_that_stops_stays_stopped(cues, hidden, jitter):
    rng = np.random.default_rng(0)
    y = np.zeros((600, 2), int)
    y[np.arange(10, 300, 15) + rng.integers(-jitter, jitter + 1, 20), 0] = 1
    y[5::20, 1] = 1
    played = LTDDM(hidden, cues=cues).fit(y).generate(100_000)
    assert 18 <= len(onsets(played)) <= 22 and onsets(played).max() < 320
    assert onsets(played, 1).max() > 99_900


@pytest.mark.parametrize("stays", [0, 1])
def test_a_single_switch_is_not_repeated(stays):
    y = np.r_[rhythm([(20, 3)]), np.zeros(200, int)] ^ stays
    assert plays(LTDDM(2).fit(y), np.r_[y, np.full(10**6, stays)])


def test_probe_trials_do_not_lengthen_a_delay():
    rng = np.random.default_rng(0)
    trials, lights = [], []
    for trial in range(80):
        light, food = np.zeros((2, 600), int)
        begins = rng.integers(20, 200)
        light[begins : begins + (300 if trial % 4 == 0 else 101)] = 1
        food[begins + 100] = trial % 4 != 0
        trials.append(food)
        lights.append(light)

    def delay(**settings):
        played = LTDDM(**settings).fit(trials, stimuli=lights).generate(600, stimuli=lights[0])
        return onsets(played)[0] - lights[0].argmax()

    assert delay() == 100
    assert delay(learn_unfinished=True, hidden=0) > 110


def delay_conditioning(count, seed, delays=(100,), rewarded=1.0):
    """Trials in which one of the tones stops at the very step at which its food comes."""
    rng, steps = np.random.default_rng(seed), np.arange(500)
    food, tones = np.zeros((count, 500), int), np.zeros((count, 500, len(delays)), int)
    for trial, begins in enumerate(rng.integers(20, 200, count)):
        tone = trial % len(delays)
        tones[trial, :, tone] = (steps >= begins) & (steps < begins + delays[tone])
        food[trial, begins + delays[tone]] = rng.random() < rewarded
    return list(food), list(tones)


@pytest.mark.parametrize("model", [TDDM(), LTDDM(2), LTDDM()], ids=repr)
@pytest.mark.parametrize("delays", [(100,), (1,), (30, 70, 200)], ids=str)
def test_a_stimulus_that_stops_as_the_reward_comes_is_still_timed(model, delays):
    food, tones = delay_conditioning(60, 0, delays)
    model = model.clone().fit(food, stimuli=tones)
    food, tones = delay_conditioning(9, 1, delays)
    rows = model.predict(food, stimuli=tones).dropna().query("kind == 'on'")
    assert rows["predicted"].tolist() == rows["actual"].tolist() == np.argmax(food, 1).tolist()
    assert model.surprise(food, stimuli=tones)["surprise"].max() < 0.5


@pytest.mark.parametrize("model", [TDDM(), LTDDM()], ids=repr)
def test_it_is_the_delay_that_is_learned_and_not_the_stop(model):
    food, tones = delay_conditioning(30, 0)
    probe = np.arange(500) >= 50
    assert onsets(model.clone().fit(food, stimuli=tones).generate(500, stimuli=probe))[0] == 150


def test_such_a_stimulus_is_timed_when_few_trials_are_rewarded_and_after_saving(tmp_path):
    food, tones = delay_conditioning(60, 0, rewarded=0.25)
    TDDM().fit(food, stimuli=tones).save(tmp_path / "rat")
    played = ltddm.load(tmp_path / "rat").generate(500, stimuli=tones[0])
    assert onsets(played)[0] == tones[0].argmax() + 100


def test_a_stimulus_is_held_across_a_cut_at_its_stop():
    food, tones = delay_conditioning(30, 0)
    model, comes = TDDM().fit(food, stimuli=tones), food[0].argmax()
    table = model.surprise(food[0][comes:], prime=food[0][:comes], stimuli=tones[0])
    assert table["surprise"][0] < 0.01


def test_online_learning_times_such_a_stimulus_as_one_that_outlasts_the_reward():
    food, tones = delay_conditioning(50, 0)
    longer = [tone | np.roll(tone, 1) for tone in tones]
    stopping, outlasting = (
        TDDM().partial_fit(food, stimuli=given).surprise(food, stimuli=given)["surprise"]
        for given in (tones, longer)
    )
    assert np.abs(stopping - outlasting).max() < 0.1


def test_holding_a_stimulus_leaves_what_follows_its_end_at_once():
    food, tones = delay_conditioning(30, 0)
    rng = np.random.default_rng(0)
    for tone in tones[::3]:  # some trials have a later tone of any length, which a lamp copies too
        tone[350 : rng.integers(360, 490)] = 1
    trials = [np.c_[y, tone] for y, tone in zip(food, tones, strict=True)]
    model = TDDM(cues="none").fit(trials, stimuli=tones)
    assert model.evaluate(trials, stimuli=tones)["error"].max() == 0


def test_a_complement_slows_a_timer():
    rng = np.random.default_rng(0)
    paused = random_streams(rng, 3000, 1)[:, 0]
    y = np.diff(np.cumsum(1 - paused) // 25, prepend=0)
    model = TDDM(cues="none").fit(y[:2000], stimuli=paused[:2000])
    assert model.rates_.loc[("0", "off")].idxmax() == "not stimulus 0"
    assert model.evaluate(y, stimuli=paused)["ratio"].iloc[0] < 0.3


def test_a_timer_adds_up_the_bouts_of_a_stimulus_exactly():
    """Each bout has five steps, so the event comes at the last step of every fourth."""
    bouts = rhythm([(wait, 5) for wait in np.random.default_rng(0).integers(2, 30, 200)])
    y = np.diff(np.cumsum(bouts) // 20, prepend=0)
    model = TDDM(cues="none").fit(y, stimuli=bouts)
    assert model.evaluate(y, stimuli=bouts)["error"].max() == 0
    assert 1 / model.rates_.loc[("0", "off"), "stimulus 0"] == pytest.approx(19.5, abs=0.5)


AWKWARD = {
    "empty": np.zeros((0, 2)),
    "one step": np.ones((1, 2)),
    "silent": np.zeros((50, 2)),
    "always on": np.ones((50, 2)),
    "one event": np.eye(50)[:, [20, 0, 49]],
    "every step": np.arange(50)[:, None] % 2,
    "collinear": np.repeat(rhythm([(7, 2), (3, 1), (9, 4)])[:, None], 4, axis=1),
    "opposite": np.c_[rhythm([(5, 3)], 9), 1 - rhythm([(5, 3)], 9)],
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("settings", [{}, {"hidden": 3}, {"hidden": 0}, {"solver": "paper"}])
def test_awkward_data_gives_finite_rates(name, settings):
    y = AWKWARD[name]
    model = LTDDM(**settings).fit(y)
    assert np.isfinite(rates(model)).all() and (rates(model) >= 0).all()
    assert model.predict(y)["actual"].isna().sum() == (y.shape[1] if len(y) else 0)
    assert len(model.trace(y)) == len(y) * (y.shape[1] + model.n_hidden_)
    assert np.isfinite(model.evaluate(y)["error"]).all() and model.describe()
    assert model.replay(y).n_steps == len(y)
    if settings == {"hidden": 3}:
        assert plays(model, y)


@pytest.mark.parametrize("hidden", [3, "auto"])
def test_long_data_is_recruited_on_its_start_and_fitted_on_all(hidden):
    rng = np.random.default_rng(0)
    spans = np.tile([(10, 1), (30, 1), (18, 1)], (5000, 1))
    spans[:, 0] += rng.integers(-1, 2, len(spans))
    y = rhythm(spans)
    assert LTDDM(hidden).fit(y).evaluate(y)["error"].iloc[0] < 0.8


def test_online_learning_leaves_the_hidden_units_and_right_timings():
    y = rhythm([(5, 2), (20, 3)], 6)
    model = LTDDM().fit(y)
    before = rates(model)
    assert model.n_hidden_ > 0 and (rates(model.partial_fit(y)) == before).all()
    hidden = model.rates_.iloc[2:]
    assert model.partial_fit(rhythm([(9, 1)], 5)).rates_.iloc[2:].equals(hidden)
    assert (rates(model) != before).any()


@pytest.mark.parametrize("cv", [0.05, 0.3])
def test_double_events_do_not_upset_online_learning(cv):
    rng = np.random.default_rng(0)
    waits = np.where(rng.random(1500) < 0.02, 3, rng.wald(200, 200 / cv**2, 1500))
    model = TDDM().partial_fit(Events.from_times({"press": waits.cumsum().round()}, step=1))
    assert model.noise_.loc["press", "on"] == pytest.approx(cv, rel=0.1)


def test_online_learning_follows_a_change_to_a_far_shorter_interval():
    model = TDDM(cues="none").partial_fit(np.r_[rhythm([(400, 1)], 80), rhythm([(20, 1)], 60)])
    assert 1 / model.rates_.iloc[0, 0] == pytest.approx(20, abs=0.5)


def test_a_prediction_does_not_depend_on_when_an_early_event_came():
    """A cue gives 0.6 of the evidence at once, and the bias would give the rest by step 400."""
    cue = np.arange(500) == 10
    model = TDDM(cues="none").fit(np.arange(500) == 300, stimuli=cue)
    rates = model.rates_ * 0
    rates.loc[("0", "off"), ["bias", "stimulus 0"]] = 0.001, 0.6
    model.rates_ = rates
    for comes in (20, 150, 399):
        assert model.predict(np.arange(500) == comes, stimuli=cue)["predicted"][0] == 400
