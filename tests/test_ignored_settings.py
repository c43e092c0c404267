"""A setting or an option that would have no effect is refused, with the way out."""

import re

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm import LTDDM, TDDM, Events

TIMES = pd.Timestamp("2025-01-01") + pd.to_timedelta(
    np.random.default_rng(0).integers(60, 300, 60).cumsum(), "min"
)
PAST, LATER = (Events.from_times({"pump": part}, "1min") for part in (TIMES[:40], TIMES[40:]))


@pytest.mark.parametrize("setting", [{"learning_rate": 0.5}, {"learn_unfinished": False}])
def test_hidden_timers_refuse_the_settings_of_the_papers_network(setting):
    for learn in (
        lambda: LTDDM(**setting).fit(PAST),
        lambda: LTDDM(**setting).partial_fit(PAST),
        lambda: LTDDM(**setting).learning_curve([PAST]),
        lambda: LTDDM().fit(PAST).set_params(**setting).partial_fit(LATER),
    ):
        with pytest.raises(ValueError, match=f"would ignore {min(setting)}.*hidden=n"):
            learn()


@pytest.mark.parametrize("settings", [{"hidden": 0}, {"hidden": 1}, {"solver": "paper"}])
def test_a_learning_rate_that_is_taken_has_an_effect(settings):
    slow, quick = (
        LTDDM(**settings, learning_rate=rate).fit(PAST).partial_fit(LATER) for rate in (0.1, 0.5)
    )
    assert not slow.rates_.equals(quick.rates_)


@pytest.mark.parametrize(
    "change", [{"hidden": 3}, {"cues": "own"}, {"solver": "paper"}, {"holidays": ["2025-01-06"]}]
)
def test_partial_fit_refuses_a_change_that_needs_a_new_fit(change):
    with pytest.raises(ValueError, match=f"{min(change)}.* has changed.*call fit again"):
        LTDDM().fit(PAST).set_params(**change).partial_fit(LATER)


def test_a_saved_model_with_holidays_learns_on(tmp_path):
    LTDDM(holidays=[pd.Timestamp("2025-01-06")]).fit(PAST).save(tmp_path / "model")
    assert ltddm.load(tmp_path / "model").partial_fit(LATER).holidays == ["2025-01-06"]


OPTIONS = {
    "fit log.csv -o new --learning-rate 0.5": "needs --solver paper",
    "fit log.csv -o new --epochs 5": "--solver likelihood would ignore epochs",
    "fit log.csv -o new --hidden 2 --feature load": "would ignore --feature",
    "fit log.csv -o new --solver paper --holidays US": "ignore holidays: .* --hidden auto",
    "predict model log.csv --known log.csv": "fitted without --known: leave it out",
    "predict model log.csv --step 1h": "own step of 1 min: leave out --step",
    "fit log.csv -o new --step 1min --within 1s": "at least one step, which is 1 min",
    "generate model --simulate --noise 0.1": "leave out --noise",
    "generate model --seed 1": "add --noise",
    "generate model --allow-silent": "file of --prime",
    "generate model --stimuli log.csv": "leave out --stimuli",
    "generate model --sheet a": "--sheet needs a file",
    "forecast log.csv --model model --min-gap 5min": "add --now",
    "forecast log.csv --model model --count --within 1d --grace 1h": "counts have no status",
    "forecast state --min-gap 5min": "leave out .*--min-gap",
}


@pytest.mark.parametrize("line", OPTIONS)
def test_an_option_that_would_be_ignored_is_refused(run, line):
    pd.DataFrame({"time": TIMES, "job": "pump", "load": range(60)}).to_csv("log.csv", index=False)
    TDDM().fit(PAST).save("model")
    ltddm.Forecaster().save("state")
    assert re.search(OPTIONS[line], run(line, status=2).err)
