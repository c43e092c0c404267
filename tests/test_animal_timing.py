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
