"""Closing prices as events."""

import warnings
from typing import Literal

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.errors import BadType, BadValue, listed

Reading = Literal["jump", "up"]
JUMP = 0.7  # sample standard deviations


def history(reading: Reading) -> int:
    """How many earlier closes a day is compared with."""
    if reading not in ("jump", "up"):
        raise BadValue(f"reading must be 'jump' or 'up', not {reading!r}")
    return 14 if reading == "jump" else 1


def to_log(closes: pd.DataFrame, reading: Reading = "jump") -> EventLog:
    """A stream for each ticker and a step for each trading day, from closes by date and ticker.

    "jump" is a close at least 0.7 standard deviations above the mean of the 14 before it, and
    "up" is a close above the one before. The first 14 days, or the first day, only serve as that
    history. A warning names the tickers with missing prices: one with none is left out, and in the
    others a day that cannot be judged is OFF.
    """
    days = history(reading)
    closes = _checked(closes, days)
    if len(empty := closes.columns[closes.count() <= days]):
        if len(empty) == closes.shape[1]:
            raise BadValue(f"no ticker has the {days + 1} prices that {reading!r} needs")
        warnings.warn(
            f"{len(empty)} of {closes.shape[1]} tickers have too few prices, or none, and are "
            f"left out: {', '.join(map(repr, empty))}",
            stacklevel=2,
        )
    marks = pd.DataFrame(
        {ticker: _mark(closes[ticker].dropna(), days) for ticker in closes.columns.drop(empty)},
        index=closes.index[days:],
    )
    if len(unknown := marks.isna().sum().loc[lambda count: count > 0]):
        counts = ", ".join(f"{ticker!r} ({count})" for ticker, count in unknown.items())
        warnings.warn(
            f"prices are missing, so some days cannot be judged and are OFF: {counts}", stacklevel=2
        )
    return EventLog.of_steps(tuple(marks.columns), (marks == 1).to_numpy())


def _mark(closes: "pd.Series[float]", days: int) -> "pd.Series[float]":
    before = closes.shift().rolling(days)
    if days == 1:
        marks = closes > closes.shift()
    else:  # a price that stands still is 0.7 of no deviation above its mean, but it is no jump
        marks = (closes >= before.mean() + JUMP * before.std()) & (closes > before.min())
    return marks.iloc[days:].astype(float)


def _checked(closes: pd.DataFrame, days: int) -> pd.DataFrame:
    if not isinstance(closes, pd.DataFrame):
        raise BadType(f"expected a DataFrame of dates by tickers, got {type(closes).__name__}")
    if not (closes.index.is_unique and closes.index.is_monotonic_increasing):
        raise BadValue("the dates of the prices must ascend, with none repeated or missing")
    closes = closes.rename(columns=str)
    if len(repeated := closes.columns[closes.columns.duplicated()]):
        raise BadValue(f"there is more than one column of prices for {listed(repeated)}")
    try:
        closes = closes.astype(float)
    except (ValueError, TypeError) as error:
        raise BadValue(f"prices must be numbers: {error}") from None
    if len(wrong := closes.columns[closes.abs().max() == np.inf]):
        raise BadValue(f"prices must be finite, but one of {listed(wrong)} is not")
    if len(closes) <= days:
        raise BadValue(f"at least {days + 1} days of prices are needed, not {len(closes)}")
    return closes
