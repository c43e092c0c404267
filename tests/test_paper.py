"""What the paper says of its rule."""

import numpy as np
import pytest

import ltddm
from ltddm import LTDDM, TDDM, Events
from sequences import onsets, rhythm


@pytest.mark.parametrize("interval", [7, 49, 10**5, 10**11])
@pytest.mark.parametrize("solver", ["paper", "likelihood"])
def test_figure_1_one_pass_at_rate_1_learns_any_interval(interval, solver):
    times = np.arange(6) * interval
    events = Events.from_times({"a": times[:3]}, step=1)
    model = TDDM(cues="none", solver=solver, learning_rate=1).partial_fit(events)
    assert model.generate(times[-1] + 1).to_frame()["start"].tolist() == times.tolist()


def test_figure_1_the_events_needed_do_not_depend_on_the_interval():
    def events_needed(interval):
        model = TDDM(cues="none", solver="paper")
        for count in range(1, 100):
            model.partial_fit([Events.from_times({"a": [interval]}, step=1, start=0)])
            if abs(1 / model.rates_.loc[("a", "off"), "bias"] / interval - 1) < 0.05:
                return count

    needed = {events_needed(interval) for interval in (7, 49, 10**3, 10**5, 10**9)}
    assert len(needed) == 1 and 25 <= needed.pop() <= 30  # 0.9 ** 29 is under 0.05


def test_figure_2_an_interval_and_a_duration():
    y = rhythm([(30, 12)], 10)
    model = TDDM(cues="none", solver="paper", epochs=40).fit(y)
    assert ltddm.ste(y, model.generate(len(y))) == 0
    errors = model.history_["error"]
    assert errors.index.name == "epoch" and len(errors) == 40
    assert errors.iloc[0] > 5 and errors.iloc[-1] < 1e-9


def test_without_clamping_an_early_output_is_corrected_by_where_it_fired():
    """Both rules see a stimulus that came only after the output had crossed its threshold."""
    y, late = np.arange(42) == 40, np.arange(42) >= 30

    def rate_of_the_stimulus(**settings):
        model = TDDM(cues="none", solver="paper", learning_rate=1, epochs=1, **settings)
        model.fit([np.arange(42) == 20], stimuli=[np.arange(42) >= 15])
        before = model.rates_.loc[("0", "off"), "stimulus 0"]
        return (
            model.partial_fit([y], stimuli=[late]).rates_.loc[("0", "off"), "stimulus 0"] / before
        )

    assert rate_of_the_stimulus(clamped=False) == 1 > rate_of_the_stimulus()
    with pytest.raises(ValueError, match="would ignore clamped"):
        TDDM(clamped=False).fit(y)


def test_each_stream_has_a_learning_curve():
    y = np.c_[rhythm([(30, 10)], 10), rhythm([(3, 1)], 100)]
    model = TDDM(cues="none", solver="paper", epochs=20).fit(y)
    curves = model.stream_history_
    assert list(curves) == model.names_ and curves.index.equals(model.history_.index)
    alone = TDDM(cues="none", solver="paper", epochs=20).fit(y[:, 0]).history_["error"]
    assert curves["0"].to_numpy() == pytest.approx(alone.to_numpy(), rel=0.2)
    pooled = np.average(curves, axis=1, weights=[19, 199])  # their finished spans
    assert pooled == pytest.approx(model.history_["error"].to_numpy())


def test_heartbeats_under_replay(data):
    hearts = ltddm.datasets.heartbeat()
    for seed in range(3):
        model = LTDDM(solver="paper", seed=seed).fit(hearts)
        score = ltddm.score(hearts, model.replay(hearts))
        assert model.n_hidden_ == 10
        assert 0.18 < score.f1 < 0.22 and 16_000 < score.ste < 18_000


def test_the_unfinished_span_is_learned_only_on_request():
    y = np.r_[rhythm([(10, 1)], 5), np.zeros(100, int)]
    default, asked = (
        TDDM(cues="none", solver="paper", learn_unfinished=choice).fit(y).rates_.iloc[0, 0]
        for choice in (None, True)
    )
    assert default == pytest.approx(0.1) and asked < 0.09


@pytest.mark.parametrize("interval", [200, 20_000])
def test_noise_follows_webers_law(interval):
    events = Events.from_times({"a": np.arange(4) * interval}, step=1)
    played = TDDM(cues="none").fit(events).generate(20_000 * interval, noise=0.15, seed=1)
    waits = played.to_frame()["start"].diff().dropna()
    assert waits.mean() == pytest.approx(interval, rel=0.01)
    assert waits.std() / waits.mean() == pytest.approx(0.15, rel=0.03)
    assert waits.skew() == pytest.approx(0.45, abs=0.07)


def test_noise_is_seeded():
    model = TDDM().fit(rhythm([(30, 5)], 4))
    same, again, other = (model.generate(2000, 0.15, seed) for seed in (1, 1, 2))
    assert same == again != other
    assert len({tuple(onsets(model.generate(2000, 0.15))) for _ in range(3)}) == 3
