"""Files saved by release 0.2, which every later release must open. Never write them again."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from ltddm import Events, load
from saved_networks import CUT, FOLDER, LOG, Y
from saved_timers import ARCHIVE, parts, scores

PUMP = pd.Timestamp("2025-03-01", tz="Europe/Paris") + pd.to_timedelta(
    (60 + np.arange(300) ** 2 % 181).cumsum(), "min"
)
PLANT = Events.from_times({"pump": PUMP, "fan": PUMP + pd.Timedelta("25min")}, "1min")


@pytest.mark.parametrize(
    ("kind", "later", "log_likelihood"),
    [
        ("timers", PLANT.between(PUMP[200], None), -458.403556621),
        ("lasting", LOG[CUT:], -193.813872089),
        ("hidden", Y[CUT:], -331.218273546),
    ],
)
def test_a_network_goes_on_from_where_it_stood(kind, later, log_likelihood):
    model = load(FOLDER / f"network-{kind}-2.ltddm")
    assert model.log_likelihood(later) == pytest.approx(log_likelihood, rel=1e-9)
    assert model.partial_fit(later).names_ == later.names


SAVED = json.loads(zipfile.Path(ARCHIVE, "scores.json").read_text())


def test_the_saved_networks_hold_every_kind_of_timer():
    assert {kind for _, _, kinds, _, _ in SAVED for kind in kinds} == set(range(39))


@pytest.mark.parametrize("saved", SAVED, ids=lambda saved: f"{saved[0]}-{saved[1]}")
def test_every_kind_of_timer_opens_and_scores_as_it_did(saved, tmp_path):
    name, seed, _, remembered, expected = saved
    (tmp_path / "model").write_bytes(zipfile.Path(ARCHIVE, f"{name}-{seed}.ltddm").read_bytes())
    model, (past, later) = load(tmp_path / "model"), parts(name, seed)
    assert model.names_ == (past[0] if isinstance(past, list) else past).names
    assert len(model.fitted_.core.remembered()[0]["step"]) == remembered
    assert scores(model, later) == pytest.approx(expected, abs=1e-4)
    assert model.describe() and len(model.gains_)
    model.save(tmp_path / "again")
    assert scores(load(tmp_path / "again"), later) == scores(model, later)
    assert np.isfinite(model.partial_fit(later).score(later))


def test_a_forecaster_keeps_its_schedule_and_its_pause():
    forecaster = load(FOLDER / "forecaster-2.ltddm")
    assert forecaster.predict_one("backup").time == pd.Timestamp("2025-02-17 02:00", tz=PUMP.tz)
    status = forecaster.status(pd.Timestamp("2025-02-17 09:00", tz=PUMP.tz))
    assert status[["stream", "status", "events"]].to_numpy().tolist() == [
        ["backup", "overdue", 30],
        ["report", "paused", 30],
    ]


def test_a_forecaster_keeps_the_schedule_of_runs_that_differ_in_length():
    forecaster = load(FOLDER / "runs-2.ltddm")
    assert forecaster.predict_one("sync").time == 30 * 3600
