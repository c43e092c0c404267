"""The benchmark on unseen data scores what it says, and its recurrent peer is a proper law."""

import importlib
from itertools import product

import numpy as np
import pandas as pd
import pytest

from ltddm import Events
from tasks import FromNow


def test_a_table_is_scored_while_a_stream_is_off_and_up_to_the_horizon():
    events = Events.from_spans({"a": [(6, 7.5), (20, 21)]}, step=0.5, start=0, end=21.5)
    task = FromNow(events, split=10, horizon=20, window=2, every=4)
    assert task.moments.tolist() == [10, 14, 18, 22]
    np.testing.assert_equal(task.truth(task.moments).ravel(), [2, np.nan, 22, 18])
    table = pd.DataFrame(
        {
            "at": [5, 7, 9, 11],
            "stream": "a",
            "kind": "on",
            "predicted": [6.5, 8, np.nan, 19],
            "earliest": [6, 8, 12, 12],
            "latest": [7, 8, np.nan, 19.5],
            "chance": [0.5, 1, 0, 0],
        }
    )
    expected = {"error": (1 + 0 + 2) / 3, "brier": 0.25 / 3, "covered": 2 / 3}
    assert task.score(task.answers(table)) == pytest.approx(expected)


def test_the_recurrent_peer_s_chances_of_every_next_chord_sum_to_one():
    pytest.importorskip("tensorflow")
    recurrent, random = importlib.import_module("recurrent"), np.random.default_rng(0)
    steps = random.integers(2, 6, (3, 30)).cumsum(axis=1)
    encoder = recurrent.Encoder([Events.from_times(dict(zip("abc", steps, strict=True)), 1)])
    model = recurrent.PointProcess(encoder, recurrent.BROAD)
    chords = [np.flatnonzero(hits) for hits in product([0, 1], repeat=3) if any(hits)]
    lanes = []
    for gap, chord in product(range(1, 40), chords):
        on = np.r_[0, 0, [gap] * len(chord)]
        first = np.arange(len(on)) == 0
        events = {"stream": np.r_[0, 1, chord], "on": on, "gap": np.diff(on, prepend=0)}
        lanes.append(encoder.rows(pd.DataFrame(events | {"first": first})))
    lengths = np.array([len(lane.first) for lane in lanes])
    places = np.arange(lengths.max())
    rows = recurrent.Rows(
        *(
            np.stack([part.take(places, axis=0, mode="clip") for part in parts], axis=1)
            for parts in zip(*lanes, strict=True)
        )
    )
    rest = np.zeros((len(lanes), recurrent.UNITS), np.float32)
    model(rows, rest)  # builds the weights
    model.timing.kernel.assign(random.normal(0, 0.3, model.timing.kernel.shape))
    model.timing.bias.assign_add(np.eye(len(model.timing.bias.numpy()))[0] * 3)  # chords are common
    logs = model(rows, rest)[0].numpy() * (places[:, None] < lengths)
    assert np.exp(logs.sum(axis=0)).sum() == pytest.approx(1, abs=1e-4)
