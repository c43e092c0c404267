import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import ltddm
from ltddm import Events
from ltddm.baselines import LSTM, FeedForward, Majority, MovingAverage, Reactive, neural

RHYTHM = np.tile([[1, 0], [0, 0], [0, 1], [0, 0]], (12, 1))


@given(arrays(bool, st.tuples(st.integers(1, 20), st.integers(1, 3))))
def test_plain_baselines_equal_their_definitions(y):
    late = Reactive().fit(y).replay(y).to_array()
    assert not late[0].any()
    assert np.array_equal(late[1:], y[:-1])
    assert (Majority().fit(y).replay(~y).to_array() == (y.mean(axis=0) > 0.5)).all()


def test_plain_baselines_take_any_clock():
    events = Events.from_spans({"a": [(0, 7e11)], "b": [(8e11, 1e12)]}, 1)
    assert Reactive().fit(events).replay(events).to_frame().start.tolist() == [1, 8e11 + 1]
    assert Majority().fit(events).replay(events).to_frame().values.tolist() == [["a", 0, 1e12]]


def test_reactive_scores_the_papers_lstm_row_on_music():
    song = ltddm.datasets.music()
    found = ltddm.score(song, Reactive().fit(song).replay(song))
    expected = (0.483, 0.483, 0.976)
    assert (found.precision, found.recall, found.accuracy) == pytest.approx(expected, abs=5e-4)


def test_reactive_on_heartbeat(data):
    beats = ltddm.datasets.heartbeat()
    assert ltddm.ste(beats, Reactive().fit(beats).replay(beats)) == 1686.5


def test_streams_match_by_name():
    events = Events.from_array([[1, 0]] * 3, ["a", "b"])
    model = Majority().fit(events)
    assert model.replay(events.select(["b", "a"])) == events
    with pytest.raises(ValueError, match="missing streams 'b'"):
        model.replay(events.select("a"))
    with pytest.raises(ValueError, match="step"):
        model.replay(Events.from_times({"a": [0], "b": [1]}, 0.5))


@pytest.mark.parametrize("model", [LSTM(32, epochs=305), FeedForward(window=4, epochs=305)])
def test_networks_learn_and_see_only_the_past(model):
    assert model.fit(RHYTHM).replay(RHYTHM)[8:] == Events.from_array(RHYTHM)[8:]
    history = model.history_
    assert history.epoch.tolist() == [*range(1, 101), *range(110, 301, 10), 305]
    assert history.ste.iloc[-1] == ltddm.ste(RHYTHM, model.replay(RHYTHM))
    assert history.loss.iloc[-1] < history.loss.iloc[0] / 2
    changed = np.concatenate([RHYTHM[:20], 1 - RHYTHM[20:]])
    assert model.replay(changed)[:21] == model.replay(RHYTHM)[:21]


def test_long_data_is_cut_into_pieces_and_time_is_kept(monkeypatch):
    monkeypatch.setattr(neural, "PIECE", 5)
    pieces = neural._batches(np.arange(1, 49))
    assert (pieces.shape, pieces[pieces > 0].tolist()) == ((2, 5, 5), list(range(1, 49)))
    first, again = (FeedForward(max_seconds=1e-9).fit(RHYTHM).history_ for _ in range(2))
    assert first.epoch.tolist() == [1]
    assert first.loss.equals(again.loss)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Reactive().replay(RHYTHM), "call fit first"),
        (lambda: Majority().fit(RHYTHM[:0]), "no steps"),
        (lambda: LSTM(0).fit(RHYTHM), "units"),
        (lambda: LSTM(epochs=-1).fit(RHYTHM), "epochs"),
        (lambda: FeedForward(window=0).fit(RHYTHM), "window"),
        (lambda: LSTM().fit(Events.from_times({"a": [0, 1e12]}, 1)), "coarser"),
    ],
)
def test_misuse(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_reactive_echoes_the_last_event_of_a_log():
    beats = Events.from_times({"beat": np.arange(10) * 500}, step=1)
    assert ltddm.ste(beats, Reactive().fit(beats).replay(beats)) == 10


def test_the_moving_average_waits_for_the_mean_of_the_last_waits():
    events = Events.from_spans({"a": [(0, 2), (6, 7), (15, 18), (20, 21)], "b": [(3, 4)]}, 1)
    rows = MovingAverage(2).predict(events)
    assert rows.stream.tolist() == ["a"] * 3
    assert rows.predicted.tolist() == [7 + 4, 18 + 6, 21 + 5]
    assert rows.actual.fillna(-1).tolist() == [15, 20, -1]


def test_the_moving_average_chooses_its_window():
    rng = np.random.default_rng(0)
    steady, drifting = rng.normal(1000, 30, 600), 1000 + rng.normal(0, 10, 600).cumsum()
    long, short = (
        MovingAverage().fit(Events.from_times({"a": waits.cumsum()}, 1)).window
        for waits in (steady, drifting)
    )
    assert short == 1 and long >= 16
