import statistics

import numpy as np
import pandas as pd
import pytest

from ltddm import Events


def to_events(closes, reading="jump"):
    return Events.from_frame(closes.reset_index(names="date"), prices=reading)


@pytest.fixture
def closes():
    walk = 100 + np.random.default_rng(0).normal(size=(60, 3)).cumsum(axis=0)
    return pd.DataFrame(walk, pd.bdate_range("2020-01-01", periods=60), ["A", "NA", "007"])


def jumps(prices):
    windows = [(prices[day - 14 : day], prices[day]) for day in range(14, len(prices))]
    return [now >= statistics.mean(past) + 0.7 * statistics.stdev(past) for past, now in windows]


def test_readings_equal_their_definitions(closes):
    events = to_events(closes)
    assert events.names == ["A", "NA", "007"]
    assert events.to_array().T.tolist() == [jumps(list(closes[name])) for name in closes]
    assert np.array_equal(to_events(closes, "up").to_array(), np.diff(closes, axis=0) > 0)


@pytest.mark.parametrize("reading", ["jump", "up"])
def test_a_price_that_stands_still_is_off(closes, reading):
    closes.iloc[20:, 0] = 100.1
    assert not to_events(closes, reading).to_array()[-26:, 0].any()


def test_missing_prices_are_named_and_spoil_no_other_day(closes):
    closes.iloc[30, 0] = closes.iloc[:20, 1] = np.nan
    with pytest.warns(UserWarning, match=r"'A' \(1\), 'NA' \(20\)"):
        marks = to_events(closes).to_array()
    assert np.delete(marks[:, 0], 16).tolist() == jumps(list(closes.A.dropna()))
    assert not marks[16, 0]


def test_a_ticker_without_prices_is_left_out(closes):
    with pytest.warns(UserWarning, match="left out: 'A'"):
        assert to_events(closes.assign(A=np.nan)).names == ["NA", "007"]


def test_the_days_may_come_in_any_order(closes):
    assert to_events(closes[::-1]) == to_events(closes)


def test_bad_prices(closes):
    for bad, message in [
        (closes.iloc[[0, *range(60)]], "twice"),
        (closes[:14], "15 days"),
        (closes * np.nan, "no ticker"),
        (closes.assign(A="high"), "not a number"),
        (closes.assign(A=np.inf), "finite"),
        (closes[["A", "A"]], "more than one"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_events(bad)
    with pytest.raises(ValueError, match=r"jump.* or .*up"):
        to_events(closes, "down")
