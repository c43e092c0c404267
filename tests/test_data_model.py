"""One data model: logs, tables, arrays and trials go wherever the others do."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import ltddm
from ltddm import TDDM, Events, Forecaster
from ltddm.data.clock import Clock
from ltddm.data.events import as_log
from ltddm.data.placing import on_clock
from ltddm.data.spans import Spans
from ltddm.forecast import backtest
from ltddm.metrics import timing_errors
from sequences import random_streams

Y = Events.from_array(random_streams(np.random.default_rng(0), 200, 2), ["a", "b"])
TABLE = pd.DataFrame({"time": [0.0, 10.2, 20.1, 24.9, 30.3], "job": list("aaaba")})
FRAMES = pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])


@FRAMES
def test_any_frame_goes_where_a_pandas_one_does(convert):
    events, steps = Events.from_frame(TABLE), pd.DataFrame(Y.to_array(), columns=Y.names)
    model = TDDM().fit(convert(TABLE))
    table = model.predict(convert(TABLE))
    assert_frame_equal(table, TDDM().fit(events).predict(events))
    assert ltddm.score(convert(TABLE), convert(table)) == ltddm.score(events, table)
    assert Events.from_frame(convert(TABLE)) == events and Events.from_array(convert(steps)) == Y
    assert Events.from_times({"a": convert(TABLE)["time"]}) == Events.from_times({"a": TABLE.time})
    assert TDDM().fit([convert(steps)] * 2).names_ == Y.names
    assert len(ltddm.read_trials(convert(TABLE.assign(trial=[1, 1, 2, 2, 2])))) == 2


def test_the_forecaster_gets_exact_times_from_any_source(tmp_path):
    TABLE.to_csv(path := tmp_path / "jobs.csv", index=False)
    for source in (path, TABLE, ltddm.read(path, step=2)):
        rows = as_log(source).switches()
        assert rows[["time", "stream"]].to_numpy().tolist() == TABLE.to_numpy().tolist()
    assert as_log(ltddm.read(path).between(5, 25)).switches().time.tolist() == [10.2, 20.1, 24.9]


def test_a_slice_tells_only_the_switches_within_it():
    events = Events.from_spans({"a": [(0, 4), (6, 8), (10, 15)]}, step=1)
    parts = [as_log(part).switches() for part in (events[:2], events[2:12], events[12:])]
    assert [sorted(part.time) for part in parts] == [[0], [4, 6, 8, 10], [15]]


def test_score_and_plot_take_the_forecasters_table(tmp_path):
    times = np.arange(0.0, 300, 10)
    events, table = Events.from_times({"a": times}, 1), Forecaster().learn_many("a", times)
    assert ltddm.score(events, table).recall == table["predicted"].count() / 29 > 0.9
    drawn = ltddm.plot(events, table, path=tmp_path / "a.png").axes[0].collections
    assert len(drawn[1].get_paths()) == table["predicted"].count()


@pytest.mark.parametrize("cut", [0, 1, 77, 200])
def test_the_parts_of_a_sequence_join_to_the_whole(cut):
    log = Events.from_frame(Y.to_frame(), step=1)
    assert Y[:cut].join(Y[cut:]) == Y and log[:cut].join(log[cut:]) == log


def test_joined_logs_keep_their_exact_times_and_all_their_streams():
    first, later = Events.from_frame(TABLE[:3], step=1), Events.from_frame(TABLE[3:], step=0.1)
    joined = first.join(later)
    assert joined == Events.from_frame(TABLE, step=1)
    assert sorted(as_log(joined).on) == TABLE.time.tolist()
    with pytest.raises(ValueError, match="before these"):
        later.join(first)
    with pytest.raises(TypeError, match="same sort"):
        first.join(Y)


def test_joined_samples_keep_their_state_across_the_gap():
    frame = pd.DataFrame({"time": np.arange(8) * 10.0, "state": [0, 0, 1, 1, 1, 1, 0, 0]})
    first, later, whole = (Events.from_frame(f, step=1) for f in (frame[:4], frame[4:], frame))
    assert first.join(later) == whole


@pytest.mark.parametrize("dated", [False, True])
def test_trials_move_to_another_clock_as_each_would_alone(dated):
    rng = np.random.default_rng(0)
    seconds = rng.uniform(9, 20, 60).cumsum().round(2)
    times = pd.Timestamp("2025", tz="UTC") + pd.to_timedelta(seconds, "s") if dated else seconds
    rows = pd.DataFrame({"case": np.arange(60) // 4, "time": times, "job": ["a", "b"] * 30})
    trials, clock = ltddm.read_trials(rows, "case", step=1), Clock.starting(times[7], 3)
    assert all(np.shares_memory(one.spans.on, trials[0].spans.on.base) for one in trials)
    for k, moved in enumerate(on_clock(trials, clock, "the test")):
        assert moved == on_clock([trials[k]], clock, "the test")[0]
        steps = moved.spans.on + moved.clock.first
        assert sorted(steps) == clock.steps(pd.Index(times[4 * k : 4 * k + 4])).tolist()


def test_a_block_splits_into_the_trials_that_it_was_made_of():
    trials = [Y[:50], Y[:0], Y[90:200]]
    block = Spans.stacked([one.spans for one in trials])
    parts = Spans.of_lanes(np.array([50, 0, 110]), 2, block.stream, block.on, block.off)
    assert [part.to_dense().tolist() for part in parts] == [t.to_array().tolist() for t in trials]


def test_errors_are_capped_and_stand_beside_the_median_of_their_group():
    error, plain = timing_errors([0, 0, 0, 2], [4, 10, 46, 7], [5, np.inf, np.nan, 7])
    assert error.tolist() == [1, 20, 46, 0] and plain.tolist() == [6, 0, 36, 0]


def test_the_plain_timer_is_the_same_however_the_model_learned():
    fitted, online = TDDM().fit(Y), TDDM().partial_fit(Y[:80]).partial_fit(Y[80:])
    assert fitted.evaluate(Y)["plain_error"].equals(online.evaluate(Y)["plain_error"])


def test_the_backtest_and_evaluate_have_one_plain_timer():
    times = np.random.default_rng(0).integers(50, 71, 80).cumsum()
    events = Events.from_times({"a": times}, step=1)
    found = backtest.errors(backtest.backtest(Forecaster(), as_log(events).switches()))
    scored = Events.from_times({"a": times[backtest.UNSCORED - 1 :]}, step=1)
    expected = TDDM().fit(events).evaluate(scored)["plain_error"][0]
    assert found.loc["a", "plain_error"] == pytest.approx(expected)


def test_the_forecaster_takes_what_the_network_takes():
    expected = Forecaster().learn_many(TABLE["job"], TABLE["time"])
    for data in (TABLE, pl.from_pandas(TABLE), Events.from_frame(TABLE, step=2)):
        found = Forecaster().learn_many(data).sort_values("time", ignore_index=True)
        assert_frame_equal(found[expected.columns], expected)
    assert len(Forecaster().learn_many(Y)) == np.abs(np.diff(Y.to_array(), axis=0, prepend=0)).sum()


def test_events_in_a_notebook_show_each_stream_as_text():
    page = Events.from_times({"<b>": [0, 1000], "mute": []}, 1)._repr_html_()
    assert "<b>" not in page and "<th>&lt;b&gt;</th>" in page and f"█{'·' * 46}█" in page
