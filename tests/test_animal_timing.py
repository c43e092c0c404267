import numpy as np
import pytest

from ltddm import LTDDM, TDDM, Events


@pytest.mark.parametrize("interval", [100, 10**4, 10**7])
def test_webers_law(interval):
    rewards = Events.from_times({"reward": interval * np.arange(1, 21)}, 1, start=0)
    played = TDDM().fit(rewards).generate(50_000 * interval, noise=0.15, seed=interval)
    waits = played.to_frame().start.diff().dropna()
    assert waits.mean() == pytest.approx(interval, rel=0.01)
    assert waits.std() / waits.mean() == pytest.approx(0.15, abs=0.004)
    assert waits.skew() == pytest.approx(0.45, abs=0.06)


@pytest.mark.parametrize("delay", [20, 100, 1000])
@pytest.mark.parametrize("model", [TDDM(cues="none"), LTDDM(), TDDM(solver="paper")], ids=repr)
def test_the_peak_procedure(model, delay):
    rng, steps = np.random.default_rng(delay), np.arange(5 * delay)
    onsets = rng.integers(delay // 5, 2 * delay, 40)
    food = [(steps == onset + delay) & (i % 4 > 0) for i, onset in enumerate(onsets)]
    model.fit(food, stimuli=[steps >= onset for onset in onsets])
    onsets = rng.integers(delay // 5, 2 * delay, 200)
    probes = model.generate(5 * delay, 0.15, 0, stimuli=[steps >= onset for onset in onsets])
    first = np.array([probe.to_array().argmax() for probe in probes]) - onsets
    assert first.mean() == pytest.approx(delay, rel=0.05)
    assert first.std() / first.mean() == pytest.approx(0.15, abs=0.03)


def noisy_intervals(cv, seed):
    """1,500 intervals of about 1,000 steps, from the inverse Gaussian law."""
    waits = np.random.default_rng(seed).wald(1000, 1000 / cv**2, 1500)
    return Events.from_times({"press": waits.cumsum()}, 1, start=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cv", [0.05, 0.3])
def test_the_weber_fraction_is_recovered(cv, seed):
    presses = noisy_intervals(cv, seed)
    model = TDDM().fit(presses)
    assert model.noise_.loc["press", "on"] == pytest.approx(cv, rel=0.1)
    assert model.n_parameters_ == 3  # the rate, the Weber fraction and the share of strays
    assert model.aic(presses) == 6 - 2 * model.log_likelihood(presses)


def test_aic_prefers_the_model_that_sees_the_light():
    rng, steps = np.random.default_rng(0), np.arange(400)
    onsets = rng.integers(20, 200, 60)
    food = [steps == onset + round(rng.wald(100, 100 / 0.1**2)) for onset in onsets]
    lights = [steps >= onset for onset in onsets]
    seeing, blind = TDDM().fit(food, stimuli=lights), TDDM().fit(food)
    assert seeing.aic(food, stimuli=lights) < blind.aic(food) - 50


def test_an_instant_has_no_length_to_count_even_on_the_last_step():
    beats = [0, 0, 0, 1] * 9
    assert {TDDM(cues="none").fit(y).n_parameters_ for y in (beats, [*beats, 0])} == {3}


def test_the_parameters_of_hidden_timers_are_about_what_they_overfit():
    """That is what Akaike's count is for. Every gain would count for twice as much and more."""
    rng, counts, overfits = np.random.default_rng(0), [], []

    def subject():
        light = (50 + rng.gamma(4, 100, 300)).round().cumsum()
        press, lick = light + rng.normal(40, 6, 300), light + rng.gamma(2, 10, 300)
        return Events.from_times({"light": light, "press": press.round(), "lick": lick.round()}, 1)

    for _ in range(10):
        pair = [subject()], [subject()]
        for own, other in (pair, pair[::-1]):
            model = LTDDM().fit(own[0])
            counts.append(model.n_parameters_)
            overfits.append(model.log_likelihood(own) - model.log_likelihood(other))
    assert np.mean(counts) == pytest.approx(np.mean(overfits), rel=0.35)


@pytest.mark.parametrize("model", [TDDM(), LTDDM(), LTDDM(1, solver="paper")], ids=repr)
def test_a_learning_curve_predicts_each_trial_before_learning_it(model):
    steps = np.arange(90)
    food = [steps == onset + 30 for onset in range(5, 50, 5)]
    lights = [steps >= onset for onset in range(5, 50, 5)]
    model.partial_fit(food[:1], stimuli=lights[:1])
    curve = model.learning_curve(food, stimuli=lights)
    assert curve.trial.unique().tolist() == list(range(len(food)))
    for trial, rows in curve.groupby("trial"):  # this also shows that the model was left alone
        events, stimuli = [food[trial]], [lights[trial]]
        assert rows.predicted.tolist() == model.predict(events, stimuli=stimuli).predicted.tolist()
        model.partial_fit(events, stimuli=stimuli)
    with pytest.raises(ValueError, match="list of trials"):
        model.learning_curve(food[0], stimuli=lights[0])
