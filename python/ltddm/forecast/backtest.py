"""From a log's events to the forecaster's intervals, and from those to its errors."""

import numpy as np
import pandas as pd

from ltddm.forecast.forecaster import FORECAST, Forecaster
from ltddm.metrics import timing_errors

UNSCORED = 11  # a stream's first events, during which it is warming up


def backtest(forecaster: Forecaster, events: pd.DataFrame) -> pd.DataFrame:
    """Learn a table of stream, time and state, and give a row for each event of its own.

    The rows are in order of time. `actual` and the forecast are measured from the event before,
    in seconds if the times are datetimes. `at` keeps the time.
    """
    rows = forecaster.learn_many(events["stream"], events["time"], events["state"], outcomes=True)
    # Duplicates, strays and the further lines of a run are no events of their own.
    rows = rows[rows["outcome"] == "learned"].sort_values("time", kind="stable")
    before = rows.groupby("stream")["time"].shift()
    table = pd.DataFrame({"stream": rows["stream"], "state": rows["state"], "at": rows["time"]})
    for name in ("time", *FORECAST):
        length = rows[name] - before
        table[name] = length if length.dtype == float else length.dt.total_seconds()
    # A failure ends a run, or else is an instant.
    runs = (table["state"] == "on").groupby(table["stream"]).transform("any")
    table["state"] = table["state"].replace("failed", "off").where(runs)
    return table.rename(columns={"time": "actual"})


def errors(intervals: pd.DataFrame) -> pd.DataFrame:
    """By stream: the timing error, a plain timer's, the share in the band, and the alarms."""
    groups = intervals.groupby("stream")["actual"]
    # A short stream is scored on what there is.
    warm = (groups.cumcount() >= UNSCORED) | (groups.transform("size") <= UNSCORED)
    table = intervals[warm & intervals["predicted"].notna() & intervals["actual"].notna()]
    actual = table["actual"]
    kinds = table.groupby(["stream", "state"], dropna=False).ngroup()
    error, plain = timing_errors(kinds, actual, np.maximum(table["predicted"], 0))
    scores = pd.DataFrame(
        {
            "error": error,
            "actual": actual,
            "plain_error": plain,
            "in_band_pct": 100.0 * actual.between(table["earliest"], table["latest"]),
            "alarms": actual > table["deadline"],
        }
    ).groupby(table["stream"])
    means = scores.mean()
    means.insert(1, "error_pct", 100 * means["error"] / means.pop("actual"))
    return means.assign(alarms=scores["alarms"].sum())
