"""A picture of a backtest."""

import math
from typing import Any

import pandas as pd

from ltddm.extras import require
from ltddm.forecast.forecaster import ALARMS
from ltddm.plots.raster import HIDDEN, PREDICTION, TRUTH, save
from ltddm.storage import StrPath

MOST_STREAMS = 6
MOST_EVENTS = 150
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


def draw(intervals: pd.DataFrame, status: pd.DataFrame, now: Any, path: StrPath) -> None:
    """Each stream's last intervals against their forecasts. Streams with an alarm come first."""
    shown = status[status["events"] > 1] if status["events"].max() > 1 else status
    shown = shown.sort_values("status", key=lambda s: ~s.isin(ALARMS), kind="stable")[:MOST_STREAMS]
    series = []  # the waits and the runs of a stream with durations are drawn apart
    for name, state, last in zip(shown["stream"], shown["status"], shown["last"], strict=True):
        own = intervals[intervals["stream"] == name]
        late = own["state"].fillna("").iloc[-1] if state == "overdue" else None
        for ended_by, rows in own.groupby(own["state"].fillna("")):
            title = name[:80] + {"": "", "on": ", waits", "off": ", runs"}[str(ended_by)]
            # The open interval is of the other kind than the last one, if there are two kinds.
            overdue = late is not None and (ended_by != late or not late)
            if overdue:
                waited = now - last
                seconds = waited.total_seconds() if isinstance(waited, pd.Timedelta) else waited
                ongoing = pd.DataFrame({"at": [now], "actual": seconds, "deadline": 0.0})
                rows = pd.concat([rows, ongoing.astype({"at": rows["at"].dtype})])
            title += f": {state}" if overdue or late is None else ""
            series.append(
                (title, overdue or (late is None and state in ALARMS), rows.tail(MOST_EVENTS))
            )
    size = (11, 1 + 1.7 * len(series))
    figure = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
    panels = figure.subplots(len(series), squeeze=False)[:, 0]
    for axes, (title, alarm, rows) in zip(panels, series, strict=True):
        _panel(axes, rows)
        color = PREDICTION if alarm else TRUTH
        axes.set_title(title, loc="left", color=color, fontsize=10, parse_math=False)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=5, frameon=False
    )
    more = f" ({len(shown)} of {len(status):,} streams)" if len(shown) < len(status) else ""
    label = f"time of the event that ends each interval, as of {now}{more}"
    figure.supxlabel(label, fontsize=10)
    save(figure, path)


def _panel(axes: Any, rows: pd.DataFrame) -> None:
    at, dated = rows["at"], rows["at"].dtype.kind == "M"
    lengths = rows.drop(columns=["stream", "state", "at"])
    axes.set_ylabel("interval")
    if dated:
        at = at.dt.tz_localize(None)
        usual = lengths["actual"].median()
        unit = next((name for name, size in _UNITS.items() if usual >= 1.5 * size), "seconds")
        lengths /= _UNITS[unit]
        axes.set_ylabel(unit)
        dates = require("matplotlib.dates", "plot")
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    actual, late = lengths["actual"], lengths["actual"] > lengths["deadline"]
    lengths["deadline"] = lengths["deadline"].where(
        lengths["predicted"].notna() & (lengths["deadline"] < math.inf)
    )
    band = lengths["earliest"], lengths["latest"]
    axes.fill_between(at, *band, step="pre", color=HIDDEN, alpha=0.18, lw=0, label="band")
    axes.step(at, lengths["predicted"], where="pre", color=HIDDEN, lw=1, label="forecast")
    axes.plot(at, actual, ".", color=TRUTH, ms=4, label="actual")
    axes.plot(at[late], actual[late], "o", color=PREDICTION, ms=5, label="overdue")
    if actual.min() > 0 and actual.max() > 30 * actual.min():
        axes.set_yscale("log")
        axes.set_ylim(actual.min() / 1.5, actual.max() * 2)
    elif actual.max() > 0:  # the wide bands of the first few events would flatten all the rest
        top = max(actual.max(), lengths["deadline"].median())
        margin = 0.12 * (top - actual.min()) or 0.1 * top
        axes.set_ylim(actual.min() - margin, top + margin)
    axes.step(
        at, lengths["deadline"], where="pre", color=PREDICTION, lw=0.7, ls=":", label="deadline"
    )
    axes.spines[["top", "right"]].set_visible(False)
