"""A picture of a backtest."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ltddm.forecast.results import ALARMS
from ltddm.plots.look import BLUE, INK, ORANGE, label, new_figure, save, styled
from ltddm.storage import StrPath

MOST_STREAMS = 6
MOST_EVENTS = 150
LONGEST_NAME = 80
WIDEST_RANGE = 30  # the longest interval over the shortest, beyond which the scale is logarithmic
_KINDS = {"": "", "on": ", waits", "off": ", runs"}  # by the state that ends an interval
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


@styled()
def draw(intervals: pd.DataFrame, status: pd.DataFrame, now: Any, path: StrPath) -> None:
    """Each stream's last intervals against their forecasts. Streams with an alarm come first."""
    shown = status[status["events"] > 1] if status["events"].max() > 1 else status
    shown = shown.sort_values("status", key=lambda s: ~s.isin(ALARMS), kind="stable")[:MOST_STREAMS]
    series = [one for row in shown.itertuples() for one in _series(intervals, row, now)]
    figure = new_figure(1 + 1.7 * len(series))
    panels = figure.subplots(len(series), squeeze=False)[:, 0]
    for axes, (title, alarm, rows) in zip(panels, series, strict=True):
        _panel(axes, rows)
        axes.set_title(title, color=ORANGE if alarm else INK)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=5)
    more = f" ({len(shown)} of {len(status):,} streams)" if len(shown) < len(status) else ""
    panels[-1].set_xlabel(f"time of the event that ends each interval, as of {now}{more}")
    save(figure, path)


def _series(intervals: pd.DataFrame, stream: Any, now: Any) -> Iterator[tuple[str, bool, Any]]:
    """A title, whether it is an alarm's, and the rows. Waits and runs are drawn apart."""
    own = intervals[intervals["stream"] == stream.stream].fillna({"state": ""})
    for ended_by, rows in own.groupby("state"):
        title = label(stream.stream, LONGEST_NAME) + _KINDS[str(ended_by)]
        # The open interval is of the other kind than the last one, if there are two kinds.
        if stream.status == "overdue" and ended_by and ended_by == own["state"].iloc[-1]:
            yield title, False, rows.tail(MOST_EVENTS)
            continue
        if stream.status == "overdue":
            waited = now - stream.last
            seconds = waited.total_seconds() if isinstance(waited, pd.Timedelta) else waited
            ongoing = pd.DataFrame({"at": [now], "actual": seconds, "deadline": 0.0})
            rows = pd.concat([rows, ongoing.astype({"at": rows["at"].dtype})])
        yield f"{title}: {stream.status}", stream.status in ALARMS, rows.tail(MOST_EVENTS)


def _panel(axes: Any, rows: pd.DataFrame) -> None:
    at, lengths, unit = rows["at"], rows.drop(columns=["stream", "state", "at"]), "interval"
    if at.dtype.kind == "M":
        usual = lengths["actual"].median()
        unit = next((name for name, size in _UNITS.items() if usual >= 1.5 * size), "seconds")
        at, lengths = at.dt.tz_localize(None), lengths / _UNITS[unit]
    axes.set_ylabel(unit)
    axes.xaxis.get_offset_text().set_visible(unit == "interval")  # the last tick's date misleads
    actual, late = lengths["actual"], lengths["actual"] > lengths["deadline"]
    deadline = lengths["deadline"].where(lengths["predicted"].notna()).replace(math.inf, math.nan)
    band = lengths["earliest"], lengths["latest"]
    axes.fill_between(at, *band, step="pre", color=BLUE, alpha=0.18, lw=0, label="band")
    axes.step(at, lengths["predicted"], where="pre", color=BLUE, lw=1, label="forecast")
    axes.plot(at, actual, ".", color=INK, ms=4, label="actual")
    axes.plot(at[late], actual[late], "o", color=ORANGE, ms=5, label="overdue")
    axes.step(at, deadline, where="pre", color=ORANGE, lw=0.7, ls=":", label="deadline")
    if actual.min() > 0 and actual.max() > WIDEST_RANGE * actual.min():
        axes.set_yscale("log")
        axes.set_ylim(actual.min() / 1.5, actual.max() * 2)
    elif actual.max() > 0:  # the wide bands of the first few events would flatten all the rest
        top = max(actual.max(), deadline.median())
        margin = 0.12 * (top - actual.min()) or 0.1 * top
        axes.set_ylim(actual.min() - margin, top + margin)
