"""From a file's log to the forecaster's events, and from its forecasts to their errors."""

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.times import join

UNSCORED = 11  # a stream's first events, during which it is warming up


def switches(log: EventLog) -> pd.DataFrame:
    """A row for each instant, or two for each span: stream, time and state."""
    stream = pd.array(log.names, dtype="str").take(log.stream)
    if log.off is None:
        return pd.DataFrame({"stream": stream, "time": log.on, "state": None})
    # Span by span, so that one which ends as the next begins does so first.
    spans = np.lexsort((log.off.argsort().argsort(), log.on.to_numpy()))
    order = np.column_stack([spans, spans + len(spans)]).ravel()
    rows = pd.DataFrame(
        {
            "stream": stream.take(spans.repeat(2)),
            "time": join([log.on, log.off])[order],
            "state": np.tile(["on", "off"], len(spans)),
        }
    ).dropna()
    if log.sampled is not None:  # a run that was under way at the first sample began before it
        rows = rows[(rows["state"] == "off") | (rows["time"] > log.sampled[0])]
    return rows


def intervals(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of `learn_many` in order of time, measured from the event before each.

    Datetimes become seconds. `at` keeps the time.
    """
    rows = rows.sort_values("time", kind="stable")
    before = rows.groupby("stream")["time"].shift()
    table = pd.DataFrame({"stream": rows["stream"], "state": rows["state"], "at": rows["time"]})
    for name in ("time", "predicted", "earliest", "latest", "deadline"):
        length = rows[name] - before
        table[name] = length if length.dtype == float else length.dt.total_seconds()
    return table.rename(columns={"time": "actual"})


def errors(table: pd.DataFrame) -> pd.DataFrame:
    """By stream, the mean absolute error of `intervals`, the share in the band, and the alarms."""
    groups = table.groupby("stream")["actual"]
    # A short stream is scored on what there is.
    warm = (groups.cumcount() >= UNSCORED) | (groups.transform("size") <= UNSCORED)
    table = table[warm & table["predicted"].notna()]
    scores = pd.DataFrame(
        {
            "error": (table["predicted"] - table["actual"]).abs(),
            "actual": table["actual"],
            "in_band_pct": 100.0 * table["actual"].between(table["earliest"], table["latest"]),
            "alarms": table["actual"] > table["deadline"],
        }
    ).groupby(table["stream"])
    means = scores.mean()
    means.insert(1, "error_pct", 100 * means["error"] / means.pop("actual"))
    return means.assign(alarms=scores["alarms"].sum())


def distinct(rows: pd.DataFrame, min_gap: float | None) -> pd.DataFrame:
    """Leave out repeats and the rest of each burst, which are not events of their own."""
    if rows["state"].notna().any():
        return rows
    rows = rows.sort_values("time", kind="stable")
    gaps = rows.groupby("stream")["time"].diff()
    seconds = gaps if gaps.dtype == float else gaps.dt.total_seconds()
    return rows[(seconds != 0) & ~(seconds < (min_gap or 0))]
