import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import ltddm
import oracle
from ltddm import TDDM, Events
from sequences import random_streams, rhythm


@pytest.mark.parametrize("seed", range(60))
def test_ste_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    steps = rng.integers(1, 300)
    pair = [random_streams(rng, steps, 4) * (rng.random(4) < 0.8) for _ in range(2)]
    if seed % 2:  # events of one step take their own path
        pair = [y & ~np.roll(y, 1, axis=0) & 1 for y in pair]
    assert ltddm.ste(*pair) == ltddm.ste(*pair[::-1]) == oracle.ste(*pair)


def test_ste_does_not_overflow_on_a_long_clock():
    n = 10**12
    whole, first, none = (
        Events.from_spans({"a": spans}, step=1, start=0, end=n)
        for spans in ([(0, n)], [(0, 1)], [])
    )
    assert ltddm.ste(whole, first) == pytest.approx(n**3 / 6, rel=1e-9)
    assert ltddm.ste(first, none) == pytest.approx(n**2 / 2, rel=1e-9)
    assert ltddm.ste(none, none) == 0


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, prediction = random_streams(rng, 200, 5), random_streams(rng, 200, 5)
    prediction[:, 0] = 0
    score = ltddm.score(truth, prediction)
    expected = precision_recall_fscore_support(truth, prediction, zero_division=0)[:3]
    np.testing.assert_allclose(score.by_stream[["precision", "recall", "f1"]].T, expected)
    np.testing.assert_allclose([score.precision, score.recall, score.f1], np.mean(expected, 1))
    assert score.accuracy == pytest.approx((truth == prediction).mean())
    assert score.ste == score.by_stream["ste"].sum() == oracle.ste(truth, prediction)


def test_silence_predicted_as_silence_is_right_but_lifts_no_average():
    score = ltddm.score(np.zeros(9), np.zeros(9))
    assert (score.ste, score.f1, score.accuracy) == (0, 1, 1)
    assert ltddm.score([[1, 0], [0, 0]], [[0, 0], [1, 0]]).f1 == 0


def test_events_align_by_name_and_time():
    truth = Events.from_times({"a": [1.0, 2.0], "b": [1.5]}, step=0.1)
    prediction = Events.from_times({"b": [1.5], "a": [0.8, 2.3]}, step=0.01)
    assert ltddm.score(truth, prediction).by_stream["ste"].to_dict() == {"a": 13, "b": 0}
    assert ltddm.ste(truth[3:8], truth) == 0
    with pytest.raises(ValueError, match="unknown streams 'c'"):
        ltddm.ste(truth, Events.from_times({"a": [1], "c": [2]}, step=0.1))
    with pytest.raises(ValueError, match="9 steps, and the prediction 8"):
        ltddm.ste(np.zeros(9), np.zeros(8))
    with pytest.raises(ValueError, match="expected 2 streams"):
        ltddm.ste(np.zeros((9, 2)), np.zeros(9))


@pytest.mark.parametrize("origin", [0.0, np.datetime64("2025-03-01T00:00:00")])
def test_a_table_is_scored_by_its_onsets(origin):
    def pump(starts):
        pairs = [(origin + start, origin + start + 4) for start in starts]
        return Events.from_spans({"pump": pairs}, step=1)

    model = TDDM().fit(pump([0, 10, 20, 30]))
    same = pump([0, 10, 20, 30])
    assert ltddm.score(same, model.predict(same)).f1 == 1
    changed = pump([0, 10, 22, 27])  # predicted at 10, 20 and 32
    score = ltddm.score(changed, model.predict(changed))
    assert (score.ste, score.f1) == (2**2 + 5**2, pytest.approx(1 / 3))


def test_trials_are_pooled():
    trials = [rhythm([(9, 1)], 3), rhythm([(9, 1)], 2), rhythm([(7, 1), (9, 1)])]
    model = TDDM().fit(trials[:2])
    assert ltddm.score(trials, model.predict(trials)).recall == pytest.approx(6 / 7)
    played = model.replay(trials)
    assert ltddm.ste(trials, played) == sum(map(ltddm.ste, trials, played)) > 0


def test_the_two_one_term_stes_add_up_to_the_whole():
    truth, prediction = np.random.default_rng(0).random((2, 200, 3)) < 0.2
    missed, false = (
        ltddm.ste(*pair, one_term=True) for pair in ((truth, prediction), (prediction, truth))
    )
    assert missed + false == ltddm.ste(truth, prediction) and missed != false
