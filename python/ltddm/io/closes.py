"""Closing prices, as Yahoo, yfinance and Nasdaq export them."""

import numpy as np
import pandas as pd

from ltddm.errors import BadValue
from ltddm.io.table import LEVELS, Table
from ltddm.io.times import parse_times
from ltddm.io.titles import key
from ltddm.io.values import name, numbers, refuse

_CLOSES = ("adjclose", "adjustedclose", "close", "closelast")  # best first
_BESIDE = {"volume", "high", "low"}


def _fields(table: Table) -> set[str]:
    titles = [title for title, kind in table.kinds.items() if kind == "number"]
    return {key(level) for title in titles for level in title.split(LEVELS)}


def is_export(table: Table) -> bool:
    fields = _fields(table)
    return not fields.isdisjoint(_CLOSES) and (
        bool(fields & (_BESIDE | {*_CLOSES} - {"close"}))
        or any(LEVELS in title for title in table.frame.columns)
    )


def closes(table: Table) -> pd.DataFrame:
    """Dates, ascending, by tickers. A table with no column of closes has one for each ticker."""
    table.keep_where()
    kinds = table.kinds
    dated = [t for t in kinds if kinds[t] == "date"]
    if not (time := table.named("time") or dated):
        raise BadValue("prices need a column of dates: name it with `time`")
    table.keep_present(time[0])
    dates = _days(table, time[0])
    symbols = table.named("stream") or [t for t in kinds if key(t) in ("ticker", "symbol")]
    prices = [t for t in table.frame.columns if t not in (time[0], *symbols)]
    found = {name(t): t for t in table.named("value")} or _close_columns(table, prices)
    if not found:
        raise BadValue("there is no column of prices: name it with `value`")
    frame = pd.DataFrame(
        {ticker: numbers(table[t], table.options, table.separator) for ticker, t in found.items()}
    )
    frame.index = pd.MultiIndex.from_arrays([dates, *(table[t].map(name) for t in symbols)])
    refuse(table[time[0]], frame.index.duplicated(), "is there twice")
    if symbols:
        return frame.iloc[:, 0].unstack().rename_axis(index="date", columns=None)
    return frame.set_axis(dates.rename("date")).sort_index()


def _close_columns(table: Table, titles: list[str]) -> dict[str, str]:
    """Each ticker's column. yfinance gives a ticker that failed an empty adjusted close."""
    ranked = []
    for title in titles:
        levels = title.split(LEVELS)
        for level in levels:
            if key(level) in _CLOSES:
                ticker = "/".join(other for other in levels if other != level) or "close"
                ranked.append((ticker, title not in table.kinds, _CLOSES.index(key(level)), title))
    if not ranked:
        return {name(t): t for t in titles if t not in table.untitled or t in table.kinds}
    best = {ticker: title for ticker, *_, title in sorted(ranked, reverse=True)}
    return dict(sorted(best.items()))


def _days(table: Table, title: str) -> pd.DatetimeIndex:
    times = parse_times(table[title], table.options, table.separator)
    if not isinstance(times, pd.DatetimeIndex):
        raise BadValue(f"prices need dates, but {title!r} has numbers: give its `time_format`")
    local = times.tz_localize(None)
    days = local.round("D")  # summer time moves midnight by an hour
    return days if np.abs((local - days).total_seconds()).max() <= 3600 else local
