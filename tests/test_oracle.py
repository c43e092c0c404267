"""The event-driven engine against the step-by-step definition."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import oracle
from ltddm import LTDDM
from ltddm.model import to_archive
from sequences import random_streams, rates, shortest


def case(seed, solver):
    """A fitted model, its data, and other data like it. Sizes straddle the SIMD widths."""
    rng = np.random.default_rng(seed)
    streams, stimuli = rng.choice([1, 2, 3, 9]), rng.choice([0, 0, 1, 3])
    y, other = (random_streams(rng, rng.integers(40, 200), streams) for _ in range(2))
    s, other_s = (random_streams(rng, len(a), stimuli) if stimuli else None for a in (y, other))
    if stimuli and seed % 2:
        # This one stops as a stream starts, so that the default solver holds it.
        s[:, 0] = 1 - y[:, 0]
    settings = {"cues": ("all", "own", "none")[seed % 3], "solver": solver, "seed": seed}
    if solver == "paper":
        settings |= {"epochs": 1, "learning_rate": rng.choice([0.1, 0.5]), "initial_rate": 0.15}
    model = LTDDM(int(rng.choice([0, 1, 3, 10])), **settings).fit(y, stimuli=s)
    return model, y, s, other, other_s


SOLVERS = pytest.mark.parametrize("solver", ["paper", "likelihood"])
SEEDS = pytest.mark.parametrize("seed", range(24))


@SOLVERS
@SEEDS
def test_the_three_verbs(seed, solver):
    model, y, _, other, s = case(seed, solver)
    network = oracle.Network(model)

    table, expected = model.predict(other, stimuli=s), network.predict(other, s)
    assert table["stream"].astype(int).tolist() == expected[:, 0].tolist()
    assert (table["kind"] == "off").tolist() == expected[:, 1].tolist()
    np.testing.assert_array_equal(table["actual"], expected[:, 2])
    np.testing.assert_allclose(table["predicted"], expected[:, 3], rtol=1e-10)

    outputs, hidden, evidence = network.play(other, s, own_cues=False)
    np.testing.assert_array_equal(model.replay(other, stimuli=s).to_array(), outputs)
    trace = model.trace(other, stimuli=s)
    states = trace["state"].to_numpy().reshape(-1, len(other)).T
    np.testing.assert_array_equal(states, np.hstack([outputs, hidden]))
    traced = trace["evidence"][trace["layer"] == "output"].to_numpy().reshape(-1, len(other)).T
    np.testing.assert_allclose(traced, evidence, atol=1e-12)

    opening = np.repeat(y[:1], len(other), axis=0)
    generated = model.generate(len(other), stimuli=s).to_array()
    np.testing.assert_array_equal(generated, network.play(opening, s, own_cues=True)[0])


def test_the_cases_have_stimuli_that_are_held_and_others():
    models = [case(seed, "likelihood")[0] for seed in range(24)]
    held = np.concatenate([c.held for model in models for c in oracle.Network(model).circuits])
    assert min(Counter(held)[0], Counter(held)[1]) >= 5


@pytest.mark.parametrize("clamped", [True, False])
def test_the_papers_rule_in_every_case(clamped):
    cases = Counter()
    for seed in range(36):
        model, _, _, y, s = case(seed, "paper")
        network = oracle.Network(model)
        network.each("learn_paper", y, s, model.learning_rate, shortest(model), cases, clamped)
        model.set_params(clamped=clamped).partial_fit([y], stimuli=None if s is None else [s])
        np.testing.assert_allclose(rates(model), network.rates, rtol=1e-6, atol=1e-11)
    assert len(cases) == 5 and min(cases.values()) > 100


@pytest.mark.parametrize("seed", range(6))
def test_fit_repeats_the_papers_rule_over_epochs_and_trials(seed):
    rng = np.random.default_rng(seed)
    trials = [random_streams(rng, 60, 2) for _ in range(3)]
    once, thrice = (LTDDM(3, solver="paper", epochs=n, seed=seed).fit(trials) for n in (1, 3))
    network = oracle.Network(once)
    for y in trials * 2:
        network.each("learn_paper", y, None, 0.1, shortest(once), Counter())
    np.testing.assert_allclose(rates(thrice), network.rates, rtol=1e-6, atol=1e-11)


@SEEDS
def test_the_online_rule_of_the_default_solver(seed):
    model, _, _, y, s = case(seed, "likelihood")
    network = oracle.Network(model)
    network.each("learn_online", y, s, model.learning_rate)
    model.partial_fit([y], stimuli=None if s is None else [s])
    np.testing.assert_allclose(rates(model), network.rates, rtol=1e-8, atol=1e-12)


@SOLVERS
@SEEDS
def test_chunks_equal_one_pass_bit_for_bit(seed, solver):
    whole, _, _, y, s = case(seed, solver)
    chunked = case(seed, solver)[0]
    whole.partial_fit(y, stimuli=s)
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(y), 6))
    for part in np.split(np.arange(len(y)), cuts):
        chunked.partial_fit(y[part], stimuli=None if s is None else s[part])
    ours, theirs = to_archive(chunked), to_archive(whole)
    assert ours.header == theirs.header
    np.testing.assert_equal(ours.arrays, theirs.arrays)


@SOLVERS
@SEEDS
def test_the_future_changes_no_earlier_prediction(seed, solver):
    model, _, _, y, s = case(seed, solver)
    cut = len(y) // 2
    changed = np.vstack([y[:cut], random_streams(np.random.default_rng(seed), *y.shape)[cut:]])
    for data in (y, changed):  # end every span, since an open one is never predicted in the past
        data[-1] = 1 - data[-2]
    before, after = (model.predict(data, stimuli=s) for data in (y, changed))
    columns = ["stream", "kind", "predicted"]
    past = [t[t["predicted"] < cut][columns].reset_index(drop=True) for t in (before, after)]
    pd.testing.assert_frame_equal(*past)
    assert model.replay(y, stimuli=s)[: cut + 1] == model.replay(changed, stimuli=s)[: cut + 1]
