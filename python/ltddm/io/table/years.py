"""Years for the dates that have none, as a syslog writes them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm._core import NO_YEAR
from ltddm.io.table.grid import Column, Mask, Scan
from ltddm.io.table.schema import Schema
from ltddm.io.table.values import is_text

Stamps = NDArray[np.datetime64]

_YEAR = np.timedelta64(366, "D")
_FAR = np.timedelta64(40, "D")  # more than a monthly job waits
_NEAR = np.timedelta64(7, "D")
_BRIEF = np.timedelta64(1, "h")  # a wrong clock is set soon after the boot


@dataclass(eq=False)
class _Trail:
    """Where the earlier batches left a column of dates."""

    sure: np.datetime64 | None = None  # the last date that was believed
    leap: np.datetime64 | None = None  # the first of those after it, which were not
    sparse: bool = False  # a leap has proved true


def with_years(column: Column, stamps: Stamps, schema: Schema, scan: Scan) -> Stamps:
    """Dates with no year follow one another, and unless the schema says so none is to come.

    `scan.months` has the year and the month in which the column's last batch ended.
    """
    if not is_text(column) or not (rows := stamps < np.datetime64(f"{NO_YEAR + 1}-01-02")).any():
        return stamps
    stamps, stray = stamps.copy(), rows.copy()
    stray[rows] = _strays(stamps[rows], scan.strays.setdefault(column.name, _Trail()), scan.live)
    scan.omit(column.index, stray, "whose date is far from those around it")
    stamps[stray] = np.datetime64("NaT", "ns")
    if not (rows := rows & ~stray).any():
        return stamps
    months = stamps[rows].astype("M8[M]")
    within, month = stamps[rows] - months, months.astype(np.int64) - (NO_YEAR - 1970) * 12
    year, before = scan.months.get(column.name, (schema.year, month[0]))
    if year is None and schema.follows:
        year, before = schema.follows[0], schema.follows[1] - 1
    # A step back of two months or more is into a new year. January to December is into the old.
    turns = np.diff(month, prepend=before)
    years = np.cumsum((turns < -1).astype(int) - (turns > 10))

    def dated(first: int) -> Stamps:
        return np.asarray(((first - 1970 + years) * 12 + month).astype("M8[M]"))

    if year is None:
        now = pd.Timestamp.now()
        year = now.year - int(years.max())
        year -= bool((dated(year) + within).max() > now + pd.Timedelta(days=1))
    scan.months[column.name] = year + int(years[-1]), int(month[-1])
    wrong = rows.copy()
    stamps[rows] = dated(year) + within
    wrong[rows] = stamps[rows].astype("M8[M]") != dated(year)
    scan.fault(column, wrong, "is no day of the assumed year: give the first row's `year`")
    return stamps


def _strays(dates: Stamps, trail: _Trail, live: bool) -> Mask:
    """The lines of a host whose clock was wrong: the log leaps by months, and soon comes back.

    A live log cannot show that yet, so there the first leap is doubted until it has lasted.
    """
    stray, sure = np.zeros(len(dates), bool), dates[0] if trail.sure is None else trail.sure
    leaps = np.flatnonzero(_apart(dates[1:], dates[:-1]) > _FAR) + 1
    for first, end in pairwise([0, *leaps.tolist(), len(dates)]):
        if _apart(dates[first], sure) > _FAR:
            began = dates[first] if trail.leap is None else trail.leap
            if end < len(dates):
                stray[first:end] = _apart(dates[end], sure) < _NEAR and (
                    _apart(dates[end - 1], dates[first]) < _NEAR
                )
            else:
                stray[first:] = live and not trail.sparse and _apart(dates[-1], began) < _BRIEF
            if stray[first]:
                trail.leap = began
                continue
            trail.sparse = True
        sure, trail.leap = dates[end - 1], None
    trail.sure = sure
    return stray


def _apart(these: Stamps | np.datetime64, those: Stamps | np.datetime64) -> NDArray[np.timedelta64]:
    """The shorter way round the year."""
    return np.minimum(gaps := np.abs(these - those), _YEAR - gaps)
