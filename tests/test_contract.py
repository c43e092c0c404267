"""What holds for every model."""

import contextlib
import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
import sklearn.base
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from pandas.testing import assert_frame_equal

import ltddm
from ltddm import LTDDM, TDDM, Events, Forecaster
from sequences import random_streams, rhythm

Y = random_streams(np.random.default_rng(0), 400, 3)
Y[:, 2] = np.resize(rhythm([(5, 2), (11, 1)]), 400)


@dataclass
class Subject:
    """Speaks to networks and forecasters alike, in stretches of one sequence."""

    model: object

    def begin(self):
        if isinstance(self.model, Forecaster):
            return self.learn(Y, 0, 200)
        return Subject(self.model.fit(Y[:200]))

    def learn(self, y, first, last):
        if isinstance(self.model, Forecaster):
            steps, streams = np.nonzero(y[first:last])
            self.model.learn_many(streams, steps + first)
        else:
            self.model.partial_fit(y[first:last])
        return self

    def answer(self):
        if isinstance(self.model, Forecaster):
            self.model.predict_one(0)
            return self.model.status(400)
        for verb in (self.model.replay, self.model.evaluate, self.model.trace):
            verb(Y)
        self.model.generate(50, noise=0.1)
        return self.model.predict(Events.from_array(Y)[200:])


MODELS = [
    TDDM(),
    TDDM(solver="paper", cues="none", epochs=5),
    LTDDM(),
    LTDDM(3, cues="own", seed=7),
    LTDDM(solver="paper", epochs=5, learning_rate=0.2),
    Forecaster(),
    Forecaster(coverage=0.8, min_gap=2),
]


@pytest.fixture(params=MODELS, ids=repr)
def subject(request):
    return Subject(request.param.clone()).begin()


def test_prediction_is_pure(subject):
    before = pickle.dumps(subject.model)
    assert_frame_equal(subject.answer(), subject.answer(), check_exact=True)
    assert pickle.dumps(subject.model) == before


@pytest.mark.parametrize("way", ["pickle", "deepcopy", "save"])
def test_a_copy_learns_on_as_the_original_does(subject, way, tmp_path):
    subject.learn(Y, 200, 277)
    if way == "save":
        subject.model.save(tmp_path / "model")
        twin = ltddm.load(tmp_path / "model")
    else:
        twin = (
            pickle.loads(pickle.dumps(subject.model))
            if way == "pickle"
            else copy.deepcopy(subject.model)
        )
    assert type(twin) is type(subject.model) and twin.get_params() == subject.model.get_params()
    ours, theirs = (s.learn(Y, 277, 400).model.__reduce__()[1][0] for s in (subject, Subject(twin)))
    np.testing.assert_equal(ours.arrays, theirs.arrays)


@pytest.mark.parametrize("clone", [lambda model: model.clone(), sklearn.base.clone])
def test_a_clone_has_the_settings_and_learns_the_same(subject, clone):
    twin = clone(subject.model)
    assert twin.get_params() == subject.model.get_params()
    assert not hasattr(twin, "rates_") and not getattr(twin, "streams", ())
    assert_frame_equal(Subject(twin).begin().answer(), subject.answer(), check_exact=True)


@pytest.mark.parametrize("settings", [{"hidden": 3}, {"solver": "paper", "epochs": 2}])
def test_another_seed_gives_another_network(settings):
    first, second = (LTDDM(**settings, seed=seed).fit(Y).rates_ for seed in (1, 2))
    assert not first.equals(second)


def test_chunks_equal_the_whole(subject):
    whole = Subject(copy.deepcopy(subject.model)).learn(Y, 200, 400)
    for first, last in ((200, 201), (201, 201), (201, 333), (333, 400)):
        subject.learn(Y, first, last)
    assert_frame_equal(subject.answer(), whole.answer(), check_exact=True)


def test_input_is_left_unchanged(subject):
    y = Y.copy()
    subject.learn(y, 200, 400)
    assert (y == Y).all() and y.flags.writeable


def test_threads_can_share_a_model(subject):
    """No update is lost, and each reader sees the model as it stood after a whole one."""
    alone, turns = Subject(copy.deepcopy(subject.model)), 16

    def learn(who, turn):
        if isinstance(who.model, Forecaster):  # each turn has its own stream, so order is free
            who.model.learn_many(100 + turn, np.flatnonzero(Y[:, 2]))
        else:
            who.learn(Y, 200, 400)

    def work(turn):
        learn(subject, turn)
        return len(Subject(pickle.loads(pickle.dumps(subject.model))).answer())

    with ThreadPoolExecutor(4) as pool:
        sizes = list(pool.map(work, range(turns)))
    for turn in range(turns):
        learn(alone, turn)
    assert_frame_equal(subject.answer(), alone.answer(), check_exact=True)
    assert max(sizes) == len(alone.answer())


@settings(max_examples=150)
@given(
    hnp.arrays(
        st.sampled_from(["?", "u1", "i1", ">i4", "u8", "f2", ">f8", "c8"]),
        hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=9),
    ),
    st.booleans(),
    st.sampled_from(MODELS[:5]),
)
def test_any_array_gives_a_result_or_a_clear_error(array, binary, model):
    array = (array != 0).astype(array.dtype) if binary else array
    array = np.asarray(array).T[::-1] if array.ndim else np.asarray(array)
    array.flags.writeable = False
    valid = array.ndim in (1, 2) and array.shape[1:] != (0,) and array.dtype.kind != "c"
    valid = valid and np.isin(array, [0, 1]).all()
    with (
        contextlib.nullcontext()
        if valid
        else pytest.raises((ValueError, TypeError), match=r"0 (and|or) 1|shape")
    ):
        fitted = model.clone().fit(array).partial_fit(array)
        assert fitted.replay(array).n_steps == len(array)
        table, steps = fitted.predict(array), Events.from_array(array).to_array().astype(int)
        assert table["actual"].count() == np.abs(np.diff(steps, axis=0)).sum()
        assert ltddm.score(array, table.assign(predicted=table["actual"])).ste == 0


def test_importing_loads_no_extra():
    extras = {"dask", "keras", "matplotlib", "music21", "scipy", "tensorflow", "wfdb", "yfinance"}
    code = "import sys; from ltddm import *; print(*sys.modules)"
    assert not extras & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
