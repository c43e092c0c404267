"""Files of format 3, which every later release must open. Once released, never write them again."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from ltddm import load
from saved_calendars import ARCHIVE, MAKERS, parts, tickets
from saved_timers import scores

EXPECTED = json.loads(zipfile.Path(ARCHIVE, "scores.json").read_text())
# The primitive and form of rest, in step, time of week, rota, season and own time; of holiday;
# and of the timers on features and known values.
NEW_KINDS = {(0, 6), (1, 1), (7, 2), (7, 6), (7, 7), (7, 9), (7, 10)}
NEW_KINDS |= {(8, 0), (8, 1), (8, 2), (9, 0), (9, 1)}


def opened(name, folder):
    (folder / name).write_bytes(zipfile.Path(ARCHIVE, f"{name}.ltddm").read_bytes())
    return load(folder / name)


def test_the_saved_networks_hold_every_kind_of_timer_that_is_new(tmp_path):
    kinds = set()
    for arrays in (opened(name, tmp_path).fitted_.core.save() for name in MAKERS):
        kinds |= {
            *zip(arrays["network.timer.primitive"], arrays["network.timer.form"], strict=True)
        }
    assert kinds >= NEW_KINDS


@pytest.mark.parametrize("name", MAKERS)
def test_a_network_opens_and_scores_as_it_did(name, tmp_path):
    model, (past, later) = opened(name, tmp_path), parts(name)
    assert model.names_ == past.names
    assert scores(model, later) == pytest.approx(EXPECTED[name], abs=1e-4)
    assert model.describe() and len(model.gains_)
    model.save(tmp_path / "again")
    assert scores(load(tmp_path / "again"), later) == scores(model, later)
    assert np.isfinite(model.partial_fit(later).score(later))


def test_trials_still_end(tmp_path):
    ticket = tickets(np.random.RandomState(0))[:1]
    ended = opened("tickets", tmp_path).outlook(ticket, at=[1, 100])["ended"]
    assert ended.tolist() == pytest.approx([0, 1], abs=0.02)


def test_arrivals_are_still_counted(tmp_path):
    _, later = parts("sales")
    row = opened("sales", tmp_path).count(later[:1], len(later) * later.step - pd.Timedelta("1h"))
    assert row["expected"][0] == pytest.approx(len(later.to_frame()), rel=0.1)


def test_a_chain_still_holds_in_a_simulation(tmp_path):
    played = opened("chain", tmp_path).simulate(20_000, seed=0)[0].to_array()[1:]
    assert set(played.sum(axis=1)) == {0, 2}
