"""Networks that release 0.1 saved open whole: they play with the same bits, and predict by the rule
of any other network."""

import json

import numpy as np
import pytest

import ltddm
import oracle
from saved_networks import CUT, FOLDER, KINDS, digests

EXPECTED = json.loads((FOLDER / "networks-1.json").read_text())
PREDICTIONS = ("afresh", "continued", "after a gap", "primed")  # which gave the event's time away


@pytest.mark.parametrize("kind", KINDS)
def test_an_old_network_plays_the_same_also_after_saving_anew(kind, tmp_path):
    model = ltddm.load(FOLDER / f"network-{kind}-1.ltddm")
    found = digests(kind, model)
    assert found == EXPECTED[kind] | {name: found[name] for name in PREDICTIONS}
    model.save(tmp_path / "anew")
    assert digests(kind, ltddm.load(tmp_path / "anew")) == found


@pytest.mark.parametrize("kind", KINDS)
def test_an_old_network_predicts_as_the_definition_says(kind):
    model, (_, data, cues) = ltddm.load(FOLDER / f"network-{kind}-1.ltddm"), KINDS[kind]
    y, stimuli = data.to_array(), None if cues is None else cues.to_array()
    predicted = model.predict([y], stimuli=None if cues is None else [stimuli])["predicted"]
    np.testing.assert_allclose(predicted, oracle.Network(model).predict(y, stimuli)[:, 3])


@pytest.mark.parametrize("kind", KINDS)
def test_an_old_network_forecasts_and_learns_on(kind):
    model, (_, data, cues) = ltddm.load(FOLDER / f"network-{kind}-1.ltddm"), KINDS[kind]
    later = {"events": data[CUT:], "stimuli": None if cues is None else cues[CUT:]}
    table, rates = model.forecast(**later, within=5 * data.step), model.rates_
    assert (table["kind"] == "on").sum() == 3 and table["chance"].between(0, 1).all()
    assert -1000 < model.score(**later) < 0
    assert not model.partial_fit(**later).rates_.equals(rates)


def test_an_unfitted_model_keeps_its_settings():
    model = ltddm.load(FOLDER / "network-unfitted-1.ltddm")
    assert repr(model) == "LTDDM(hidden=4, seed=None)" and not hasattr(model, "rates_")


def test_a_dated_rhythm_goes_on():
    """Saved after ten bars of 5 and 20 minutes between runs, and a fan 2 minutes into each run."""
    model = ltddm.load(FOLDER / "network-1.ltddm")
    assert repr(model) == "LTDDM(hidden=2, seed=3)" and model.names_ == ["pump", "fan"]
    starts = model.generate(10**4).to_frame()["start"]
    assert str(starts.iloc[0]) == "2025-01-01 00:05:00+01:00"
    assert set(starts.diff().dropna().dt.seconds // 60) == {2, 7, 22}
    later = model.generate(370)[330:]
    assert model.evaluate(later)["error"].max().total_seconds() == 0
    assert model.partial_fit(later).history_["error"].iloc[-1] == 0
