"""Played futures join what the data has in one step, and part what it never has."""

import numpy as np
import pytest

from ltddm import LTDDM, Events
from sequences import log


def test_streams_that_switch_together_stay_together_in_a_simulation():
    rng = np.random.default_rng(0)
    times = rng.integers(80, 120, 100).cumsum()
    model = LTDDM().fit(log(left=times, right=times, other=rng.integers(50, 150, 100).cumsum()))
    starts = model.simulate(20_000, seed=0)[0].to_frame().groupby("stream")["start"]
    assert starts.get_group("left").isin(starts.get_group("right")).mean() > 0.9


def choices(chances, jitter, count=400):
    """Each request is answered by one stream, 20 steps later, and the next comes 30 after that."""
    rng = np.random.default_rng(0)
    asked, answered = (
        (np.tile([30, 20], count) + rng.integers(0, jitter + 1, 2 * count))
        .cumsum()
        .reshape(-1, 2)
        .T
    )
    chosen = rng.permutation(
        np.repeat(range(len(chances)), np.multiply(chances, count).astype(int))
    )
    return log(ask=asked, **{f"answer {k}": answered[chosen == k] for k in range(len(chances))})


@pytest.mark.parametrize("chances", [(0.5, 0.5), (0.9, 0.1), (0.4, 0.3, 0.2, 0.1)])
@pytest.mark.parametrize("jitter", [0, 3])
def test_a_choice_has_one_outcome(chances, jitter):
    events = choices(chances, jitter)
    model, asked = LTDDM().fit(events), events.select("ask").to_frame()["start"]
    table = model.forecast(events, asked[10:110] + 1).query("stream != 'ask'")
    assert table.groupby("stream")["next"].mean().tolist() == pytest.approx(chances, abs=0.06)
    futures = model.simulate(35, 300, seed=0, prime=events.between(None, asked[50] + 1))
    assert np.mean([len(future.to_frame()) == 1 for future in futures]) > 0.95


def test_a_choice_between_answers_to_a_stimulus_has_one_outcome():
    steps, left = np.arange(60), np.arange(80) % 4 == 0
    begins = np.random.default_rng(0).integers(5, 30, 80)
    tones = [steps >= begin for begin in begins]
    trials = [
        np.outer(steps == t + 20, [one, not one])
        for t, one in zip(begins, np.random.default_rng(1).permutation(left), strict=True)
    ]
    model = LTDDM().fit(trials, stimuli=tones)
    table = model.forecast(trials[0], begins[0] + 5, 30, stimuli=tones[0])
    assert table["chance"].tolist() == pytest.approx([0.25, 0.75], abs=0.07)
    assert table["next"].tolist() == pytest.approx([0.25, 0.75], abs=0.07)


FOLLOWING = np.array([[0, 0.7, 0.3], [0.8, 0, 0.2], [1, 0, 0]])  # the chances of the next mode


def modes(rng, count, cv, names):
    """The spans of a machine that is always in one of three modes."""
    path = [0]
    while len(path) < count:
        path.append(rng.choice(3, p=FOLLOWING[path[-1]]))
    ends = np.cumsum(2 + rng.gamma(cv**-2, np.take([100, 200, 60], path) * cv**2).round())
    spans = np.c_[np.r_[0, ends[:-1]], ends]
    return {name: spans[np.equal(path, k)] for k, name in enumerate(names)}


@pytest.mark.parametrize(("cv", "count"), [(0.005, 600), (0.3, 600), (1, 600), (0.3, 6000)])
def test_a_machine_is_played_in_one_mode_at_a_time(cv, count):
    rng = np.random.default_rng(0)
    events = Events.from_spans(modes(rng, count, cv, "abc") | modes(rng, count, cv, "xyz"), 1)
    events = events[: len(events) * 9 // 10]
    model = LTDDM().fit(events)
    for played in (model.generate(2000, prime=events), *model.simulate(200_000, 1, 0, events)):
        assert (played.to_array().reshape(-1, 2, 3).sum(axis=2) == 1).all()
    path = played.select(list("abc")).to_frame()["stream"].map("abc".index).to_numpy()
    counts = np.histogram2d(path[:-1], path[1:], 3)[0]
    assert counts / counts.sum(axis=1, keepdims=True) == pytest.approx(FOLLOWING, abs=0.1)


def test_an_alarm_stays_with_the_mode_that_sets_it_off():
    spans = modes(np.random.default_rng(0), 600, 0.3, "abc")
    events = Events.from_spans(spans | {"alarm": spans["c"][:, :1] + [0, 1]}, 1)[:-1]
    played = LTDDM().fit(events).simulate(50_000, seed=0, prime=events)[0].to_frame()
    starts = played.groupby("stream")["start"]
    assert starts.get_group("alarm").isin(starts.get_group("c")).mean() > 0.8
