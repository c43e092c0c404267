"""Daily closes of the NASDAQ-100, from a file or from Yahoo Finance."""

import logging
from collections.abc import Iterable
from datetime import date

import pandas as pd

from ltddm import io
from ltddm.data.events import Events
from ltddm.datasets import store
from ltddm.errors import BadValue, parsing, warn
from ltddm.extras import require
from ltddm.io import prices
from ltddm.storage import StrPath

START, END = "2013-04-01", "2014-03-31"
LOCAL = "nasdaq100/close_adjusted.csv"
LEAD = pd.Timedelta(days=31)  # holds the 14 closes that the first day is compared with
WEEK = pd.Timedelta(days=7)  # markets are never shut for longer
# The index in that year, as nearly as it can be reconstructed: the paper gives no list.
TICKERS = (
    "AAPL ADBE ADI ADP ADSK AKAM ALTR ALXN AMAT AMGN AMZN ATVI AVGO BBBY BIDU BIIB BRCM CA CELG "
    "CERN CHKP CHRW CHTR CMCSA COST CSCO CTRX CTSH CTXS DISCA DISH DLTR DTV EBAY EQIX ESRX EXPD "
    "EXPE FAST FB FFIV FISV FOXA GILD GMCR GOOG GRMN HSIC ILMN INTC INTU ISRG KLAC KRFT LBTYA "
    "LINTA LLTC LMCA MAR MAT MDLZ MNST MSFT MU MXIM MYL NFLX NTAP NVDA NXPI ORLY PAYX PCAR PCLN "
    "QCOM REGN ROST SBAC SBUX SIAL SIRI SNDK SPLS SRCL STX SYMC TRIP TSCO TSLA TXN VIAB VIP VOD "
    "VRSK VRTX WDC WFM WYNN XLNX YHOO"
)


def stock(
    reading: prices.Reading = "jump",
    *,
    file: StrPath | None = None,
    tickers: Iterable[str] | None = None,
    start: str | date = START,
    end: str | date = END,
) -> Events:
    """A stream for each ticker, and a step for each trading day from `start` to `end` inclusive.

    A "jump" is a close at least 0.7 standard deviations above the mean of the 14 before it, and
    "up" is a close above the one before. Prices come from an exported `file`, if one is given.
    A warning names every ticker whose prices are missing.

    >>> days = pd.bdate_range("2024-01-01", periods=5, name="date")
    >>> pd.DataFrame({"ACME": [10, 11, 10, 12, 13]}, days).to_csv("closes.csv")
    >>> ups = ltddm.datasets.stock("up", file="closes.csv", start="2024-01-02", end="2024-01-05")
    >>> ups.to_array().T.tolist()
    [[1, 0, 1, 1]]
    """
    days = prices.history(reading)
    first, last = pd.Timestamp(start), pd.Timestamp(end)
    if not first <= last < pd.Timestamp.today().normalize():
        raise BadValue(f"start ({start}) and end ({end}) must be past days, in that order")
    if tickers is not None:
        tickers = [tickers] if isinstance(tickers, str) else list(dict.fromkeys(tickers))
        if not tickers:
            raise BadValue("tickers must name at least one stock")
    closes = _find(tickers, first, last) if file is None else io.read_closes(file)
    closes = closes.reindex(columns=tickers)
    dates = pd.DatetimeIndex(closes.index).tz_localize(None).normalize()
    begin, stop = int((dates < first).sum()), int((dates <= last).sum())
    if max(begin, days) >= stop:
        raise BadValue(f"the prices have no days from {start} to {end}: set start and end")
    if begin < days or dates[stop - 1] < last - WEEK:
        warn(f"the prices cover only {dates[max(begin, days)]:%F} to {dates[stop - 1]:%F}")
    return Events.from_log(prices.to_log(closes.iloc[max(begin - days, 0) : stop], reading))


def _find(wanted: list[str] | None, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
    if pd.Timestamp(START) <= first and last <= pd.Timestamp(END):
        for closes in map(_read, store.copies(LOCAL)):
            if set(wanted or ()) <= set(closes):
                return closes
    wanted = wanted or TICKERS.split()
    name = f"prices/{first:%F}_{last:%F}.csv"
    closes = _read(store.cache() / name) if (store.cache() / name).is_file() else pd.DataFrame()

    # Yahoo answers a delisting and an outage alike, and may cut a reply short. So a ticker that
    # lacks either end of the period is asked for again.
    def is_whole(ticker: str) -> bool:
        days = closes[ticker].dropna().index
        return bool(days.min() <= first - LEAD + WEEK and days.max() >= last - WEEK)

    if missing := [ticker for ticker in wanted if ticker not in closes or not is_whole(ticker)]:
        if not (found := _download(missing, first - LEAD, last)).empty:
            closes = found if closes.empty else found.combine_first(closes)
            store.keep(name, closes.to_csv(index_label="date").encode())
        if closes.columns.intersection(wanted).empty:
            raise store.DataUnavailableError(
                "Yahoo Finance gave no prices (no network, a rate limit or unknown tickers): try "
                "again later, give a file of exported prices, or set LTDDM_DATA to a folder that "
                f"holds {LOCAL}"
            )
    return closes.reindex(columns=wanted)


def _read(path: StrPath) -> pd.DataFrame:
    """Our own layout needs no guessing, and so reads in a fraction of the time."""
    with parsing(path, "a table of closes by date"):
        closes = pd.read_csv(path, index_col=0, parse_dates=True).astype(float)
        return closes.reindex(pd.DatetimeIndex(closes.index).unique().sort_values())


def _download(tickers: list[str], first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
    """The adjusted closes of those tickers that have any."""
    yfinance = require("yfinance", "stocks")
    logger = logging.getLogger("yfinance")  # it would list each failure that we report ourselves
    disabled, logger.disabled = logger.disabled, True
    try:
        after = last + pd.Timedelta(days=1)
        table = yfinance.download(
            tickers, f"{first:%F}", f"{after:%F}", auto_adjust=True, progress=False
        )
    finally:
        logger.disabled = disabled
    if table is None or table.empty:
        return pd.DataFrame()
    closes = pd.DataFrame({ticker: table["Close"].get(ticker.upper()) for ticker in tickers})
    return closes.dropna(axis=1, how="all").dropna(how="all")
