"""Closing prices, as Yahoo, yfinance and Nasdaq export them, and the events in them."""

from typing import Literal

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.spans import Spans
from ltddm.errors import BadValue, warn
from ltddm.io.table import dates, values
from ltddm.io.table.grid import LEVELS, Grid, Scan, ask, untitled
from ltddm.io.table.schema import Schema
from ltddm.io.table.words import CLOSES, key, name

Reading = Literal["jump", "up"]
JUMP = 0.7  # sample standard deviations


def closes(grid: Grid, schema: Schema) -> pd.DataFrame:
    """Dates, ascending, by tickers. A table with no column of closes has one for each ticker."""
    cells, time, scan = values.chosen(grid.cells, schema), schema.time[0], Scan()
    scan.omit_empty(cells[time], absent := values.missing(cells[time]))
    cells = cells[~absent]
    times = dates.parse(cells[time], schema, scan)
    if not isinstance(times, pd.DatetimeIndex):
        raise BadValue(f"prices need dates, but {time!r} has numbers: give its `time_format`")
    local = times.tz_localize(None)
    days = local.round("D")  # summer time moves midnight by an hour
    days = days if np.abs((local - days).total_seconds()).max() <= 3600 else local
    symbols = list(schema.stream) or [t for t in cells.columns if key(t) in ("ticker", "symbol")]
    found = {name(t): t for t in schema.value} or _close_columns(
        cells.drop(columns=[time, *symbols])
    )
    if not found:
        raise BadValue("there is no column of prices: name it with `value`")
    frame = pd.DataFrame(
        {k: values.numbers(cells[t], schema.decimal, scan) for k, t in found.items()}
    )
    frame.index = pd.MultiIndex.from_arrays([days, *(cells[t].map(name) for t in symbols)])
    ask(cells[time], frame.index.duplicated(), "is there twice")
    if symbols:
        return frame.iloc[:, 0].unstack().rename_axis(index="date", columns=None)
    return frame.set_axis(days.rename("date")).sort_index()


def _close_columns(cells: pd.DataFrame) -> dict[str, str]:
    """Each ticker's column. yfinance gives a ticker that failed an empty adjusted close."""
    ranked, empty = [], {title: values.missing(cells[title]).all() for title in cells.columns}
    for title in cells.columns:
        for level in (levels := title.split(LEVELS)):
            if key(level) in CLOSES:
                ticker = "/".join(other for other in levels if other != level) or "close"
                ranked.append((ticker, empty[title], CLOSES.index(key(level)), title))
    if not ranked:
        return {name(t): t for t in cells.columns if not (untitled(t) and empty[t])}
    best = {ticker: title for ticker, *_, title in sorted(ranked, reverse=True)}
    return dict(sorted(best.items()))


def history(reading: Reading) -> int:
    """How many earlier closes a day is compared with."""
    if reading not in ("jump", "up"):
        raise BadValue(f"reading must be 'jump' or 'up', not {reading!r}")
    return 14 if reading == "jump" else 1


def to_log(closes: pd.DataFrame, reading: Reading = "jump") -> EventLog:
    """A stream for each ticker and a step for each trading day, from what `closes` gives.

    "jump" is a close at least 0.7 standard deviations above the mean of the 14 before it, and
    "up" is a close above the one before. The first 14 days, or the first day, only serve as that
    history. A warning names the tickers with missing prices: one with none is left out, and in the
    others a day that cannot be judged is OFF.
    """
    days = history(reading)
    empty = closes.columns[closes.count() <= days]
    if len(empty) == closes.shape[1]:
        raise BadValue(f"no ticker has the {days + 1} days of prices that {reading!r} needs")
    if len(empty):
        warn(
            f"{len(empty)} of {closes.shape[1]} tickers have too few prices, or none, and are "
            f"left out: {', '.join(map(repr, empty))}"
        )
    marks = pd.DataFrame(
        {ticker: _mark(closes[ticker].dropna(), days) for ticker in closes.columns.drop(empty)},
        index=closes.index[days:],
    )
    if len(unknown := marks.isna().sum().loc[lambda count: count > 0]):
        counts = ", ".join(f"{ticker!r} ({count})" for ticker, count in unknown.items())
        warn(f"prices are missing, so some days cannot be judged and are OFF: {counts}")
    return EventLog.of_steps(tuple(marks.columns), Spans.from_dense((marks == 1).to_numpy()))


def _mark(closes: "pd.Series[float]", days: int) -> "pd.Series[float]":
    """1 or 0 for each day that has enough `days` before it."""
    before = closes.shift().rolling(days)
    if days == 1:
        marks = closes > closes.shift()
    else:  # a price that stands still is 0.7 of no deviation above its mean, but it is no jump
        marks = (closes >= before.mean() + JUMP * before.std()) & (closes > before.min())
    return marks.iloc[days:].astype(float)
