"""Events and their clock."""

import json
import pickle
import warnings
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ltddm import Events
from ltddm.data.clock import Clock
from ltddm.data.placing import on_clock
from ltddm.data.times import as_times
from ltddm.errors import InputError

binary = arrays.arrays(
    np.uint8, st.tuples(st.integers(0, 12), st.integers(1, 3)), elements=st.integers(0, 1)
)
bound = st.none() | st.integers(-15, 15)
DAY = pd.Timestamp("2025-03-29 12:00", tz="Europe/Paris")


@given(binary, bound, bound)
def test_slices_match_numpy_and_keep_their_place(y, a, b):
    events = Events.from_array(y)
    part = events[a:b]
    assert part.to_array().dtype == np.uint8
    assert np.array_equal(part.to_array(), y[a:b])
    assert part.start == slice(a, b).indices(len(y))[0]
    assert events.between(part.start, part.end) == part == pickle.loads(pickle.dumps(part))


@given(binary, st.sampled_from(["?", "i1", ">i8", "u8", "f2", ">f8", "O"]))
def test_any_layout_of_an_array(y, dtype):
    padded = np.repeat(np.repeat(y[::-1], 2, 0), 3, 1).astype(dtype, order="F")
    view = padded[::-2, ::3]
    view.flags.writeable = False
    events = Events.from_array(view)
    padded[...] = 1
    assert np.array_equal(events.to_array(), y)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)), max_size=8))
def test_spans_in_any_order_equal_painting_them(spans):
    y = np.zeros(40, int)
    for start, length in spans:
        y[start : start + length] = 1
    pairs = [(start / 2, (start + length) / 2) for start, length in spans]
    assert np.array_equal(Events.from_spans({"a": pairs}, 0.5, start=0, end=20).to_array()[:, 0], y)


def test_times_round_to_the_nearest_step_from_the_first():
    events = Events.from_times({"a": [0.574, 0.2], "b": [0.336]}, step=0.01)
    assert (events.names, events.start, events.step, events.n_steps) == (["a", "b"], 0.2, 0.01, 38)
    assert events.to_frame().start.tolist() == [0.2, 0.34, 0.57]
    assert events.select("b").to_array().sum() == 1


@pytest.mark.parametrize("step", [3600, timedelta(hours=1), np.timedelta64(60, "m"), "1h", "3600"])
def test_datetimes_come_back_in_their_zone_across_a_change_of_clocks(step):
    later = pd.Timestamp("2025-03-30 10:00", tz="UTC")
    events = Events.from_times({"a": [DAY], "b": [later.to_pydatetime()]}, step)
    assert events.n_steps == 24
    assert [str(t)[8:] for t in events.to_frame().start] == [
        "29 12:00:00+01:00",
        "30 12:00:00+02:00",
    ]
    clock = events[3:].clock
    assert Clock.from_json(json.loads(json.dumps(clock.to_json()))) == clock


def test_a_time_with_no_zone_is_in_that_of_the_events():
    events = Events.from_times({"a": [DAY]}, "1h", start="2025-03-29 09:00", end="2025-03-30")
    assert events.n_steps == 15 and events.between("2025-03-29 12:00").start == DAY


def test_every_sort_of_datetime():
    days = ["2025-03-01", "2025-03-05"]
    forms = [days, np.array(days, "M8[D]"), pd.Series(pd.to_datetime(days))]
    forms += [[sort.fromisoformat(day) for day in days] for sort in (date, datetime)]
    assert {Events.from_times({"a": form}).n_steps for form in forms} == {5}


@pytest.mark.parametrize(
    ("times", "step"),
    [
        ([0, 0.8, 1.6], 0.1),
        ([0, 10, 1000], 1),
        ([0, 1, 2], 0.1),
        ([1.7e18, 1.7e18 + 1e9, 1.71e18], 1e4),
        ([0, 45.123, 90], 0.001),
        ([0, np.pi, 2 * np.pi], 0.01),
        ([1.7e9 + 0.1, 1.7e9 + 0.8], 0.1),
        (["2025-01-01 03:00:07", "2025-01-08 03:00:02"], pd.Timedelta(1, "s")),
        (["2025-01-01", "2025-01-02"], pd.Timedelta(1, "D")),
    ],
)
def test_the_default_step_keeps_times_as_written(times, step):
    assert Events.from_times({"a": times}).step == step


@pytest.mark.parametrize(
    ("times", "start"),
    [([8.2], 0), ([0.5, 10.5], 0), ([5, 15], 4.25), (["2025-01-01 14:30"], "2025-01-01")],
)
def test_the_default_step_keeps_times_as_written_from_a_start(times, start):
    events = Events.from_times({"a": times}, start=start)
    assert events.to_frame().start.tolist() == as_times(times).tolist()


@given(st.sets(st.integers(0, 10**7), min_size=1, max_size=20), st.floats(1e-9, 1e6), st.booleans())
def test_the_default_step_keeps_events_distinct(ticks, scale, spans):
    times = np.array(sorted(ticks)) * scale
    pairs = times[: len(times) // 2 * 2].reshape(-1, 2)
    events = Events.from_spans({"a": pairs}) if spans else Events.from_times({"a": times})
    assert len(events.to_frame()) == len(pairs if spans else times)


def test_a_coarse_step_says_how_many_spans_it_merges_and_keeps_every_instant():
    with pytest.warns(UserWarning, match="merges 1 of 3 events"):
        spans = Events.from_spans({"a": [(0, 0.8), (1.2, 2), (7, 8)]}, 1)
    assert len(spans.to_frame()) == 2
    assert len(Events.from_times({"a": [0, 0, 0.2, 1, 7]}, 1).to_frame()) == 5


def test_moving_to_another_clock_rounds_only_once():
    events = Events.from_times({"a": [0, 4.46]}, 0.1)
    (moved,) = on_clock([events], Clock.starting(0.0, 1.0), "the test")
    assert moved.to_frame().start.tolist() == [0, 4]


def test_empty_constant_and_single():
    assert Events.from_array([]).to_frame().empty
    assert Events.from_times({"a": []}).to_array().shape == (0, 1)
    assert Events.from_spans({"a": []}, 60, end=DAY).n_steps == 0
    assert Events.from_times({"a": [], "b": [DAY]}).to_array().tolist() == [[0, 1]]
    assert Events.from_array([1, 1, 1]).to_frame().to_numpy().tolist() == [["0", 0, 3]]


def test_events_cannot_be_changed():
    events = Events.from_array([0, 1])
    events.names.append("b")
    events.to_array()[:] = 0
    with pytest.raises(AttributeError):
        events.step = 2
    assert events == Events.from_array([0, 1])


def test_a_long_clock_costs_nothing_until_it_is_made_dense():
    events = Events.from_times({"a": [0, 1e12]}, 1)
    assert events[-2:].to_array().tolist() == [[0], [1]]
    with pytest.raises(ValueError, match="to_frame"):
        events.to_array()


def times(values, *arguments, **more):
    return lambda: Events.from_times({"a": values}, *arguments, **more)


def array(*arguments):
    return lambda: Events.from_array(*arguments)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (array([0, 0.7]), "0.7 at step 1"),
        (array([[0, 256]]), "stream 1 is 256"),
        (array([-1]), "is -1"),
        (array([0, np.nan]), "NaN"),
        (array([0, None]), "array of 0 and 1"),
        (array(np.ma.masked_equal([0, 1], 1)), "masked"),
        (array(["0", "1"]), "array of 0 and 1"),
        (array([1j]), "complex"),
        (array(None), "NoneType"),
        (array(1), r"got \(\)"),
        (array(np.zeros((2, 2, 2))), r"got \(2, 2, 2\)"),
        (array(np.zeros((2, 0))), r"got \(2, 0\)"),
        (array([[0], [0, 1]]), "ragged"),
        (array(np.broadcast_to(0, 10**12)), "from_times"),
        (array([[0, 1]], ["a"]), "1 names for 2"),
        (array([[0, 1]], ["a", "a"]), "more than one 'a'"),
        (array([[0, 1]], "ab"), "list of names"),
        (lambda: Events.from_times([1, 2]), "expected a dict"),
        (lambda: Events.from_times({}), "at least one stream"),
        (lambda: Events.from_times({"a": [1], "b": [DAY]}), "mix"),
        (times(5), "flat sequence"),
        (times([[1], [2, 3]]), "flat sequence"),
        (times([1, np.nan]), "NaN"),
        (times([DAY, pd.NaT]), "NaT"),
        (times([1, np.inf]), "infinite"),
        (times([10**400]), "too large"),
        (times([True]), "boolean"),
        (times(["03/04/2025"]), "ISO8601"),
        (times(["now"]), "ISO 8601"),
        (times([DAY, datetime(2025, 4, 1)]), "time zone"),
        (times(["2025-04-01 10:00Z", "2025-04-02"]), "time zone"),
        (times([date(1, 1, 1)]), "not usable datetimes"),
        (times(["1700-01-01", "2200-01-01"]), "285 years"),
        (times([-1e308, 1e308]), "too far apart"),
        (times([0, 1], 1e-300), "coarser step"),
        *[(times([1], step), "step must be positive") for step in (0, -1, np.nan, np.inf)],
        (times([1], True), "step must be a number"),
        (times([1], "5min"), "plain numbers"),
        (times([DAY], "soon"), "step must be"),
        (times([DAY], 1e-12), "1e-9"),
        (times([DAY], 1, start=0), "datetimes with a zone"),
        (times([5], 1, start=4, end=2), "before the start"),
        (lambda: Events.from_spans({"a": [1, 2]}), "pairs"),
        (lambda: Events.from_spans({"a": 3}), "pairs"),
        (lambda: Events.from_spans({"a": [(3, 2)]}), "before it starts"),
        (lambda: Events.from_frame([1, 2]), "DataFrame"),
        (lambda: Events.from_array([1]).select("b"), "no stream is named 'b'"),
        (lambda: Events.from_array([1])[0], "slice"),
        (lambda: Events.from_array([1])[::2], "slice"),
        (lambda: Events.from_array([1])[0.5:], "between"),
        (lambda: Events.from_array([1]).between(DAY), "datetimes"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()


def test_the_last_year_of_datetimes_is_whole():
    events = Events.from_times({"a": [datetime(2261, 12, 31)]}, "1D")
    assert events.to_frame().end.tolist() == [datetime(2262, 1, 1)]
    with pytest.raises(InputError, match="1678 to 2261"):
        Events.from_times({"a": [datetime(2262, 1, 1)]}, "1D")


numbers = st.floats() | st.integers(-(2**70), 2**70) | st.integers(-9, 9)
dates = st.datetimes() | st.datetimes(datetime(1677, 9, 22), datetime(2262, 4, 11))


@pytest.mark.parametrize("time", [numbers, dates], ids=["numbers", "datetimes"])
@given(data=st.data())
def test_hostile_times_give_a_result_or_a_clear_error(time, data):
    values = sorted(data.draw(st.lists(time, max_size=4)))
    step, start, end = (data.draw(st.none() | part) for part in (numbers, time, time))
    make, given = Events.from_times, values
    if data.draw(st.booleans()):
        make, given = Events.from_spans, list(zip(values[::2], values[1::2], strict=False))
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            events = make({"a": given}, step, start=start, end=end)
    except InputError as error:
        assert any(word in str(error) for word in ("step", "times", "span", "start", "end"))
    else:
        frame = events.to_frame()
        assert len(frame) <= len(given)
        assert frame.start.between(events.start, events.end).all()
        assert (frame.start <= frame.end).all()
