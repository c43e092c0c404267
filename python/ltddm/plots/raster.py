"""Rasters of events."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.events import Events, as_events
from ltddm.errors import BadType
from ltddm.extras import require
from ltddm.metrics import is_prediction_table, onsets
from ltddm.network.schema import Data, by_name, is_trials
from ltddm.storage import StrPath, replace

TRUTH, PREDICTION, HIDDEN = "#22272e", "#e8590c", "#1c7ed6"
MOST_ROWS = 60


def plot(
    truth: Data,
    prediction: Data | None = None,
    *,
    hidden: pd.DataFrame | None = None,
    path: StrPath | None = None,
) -> Any:
    """Draw each stream's truth above its prediction, and return the matplotlib figure.

    `prediction` is Events, or a table from `predict`. `hidden` is a table from `trace`, whose
    hidden units are drawn below. With a `path` the figure is saved there.
    """
    if is_trials(truth):
        raise BadType("plot draws one sequence: choose a trial from the list")
    events = as_events(truth)
    rows = [min(len(events._names), MOST_ROWS)]
    latent = None if hidden is None else _hidden_spans(hidden, events)
    if latent is not None and len(latent[0]):
        rows.append(min(len(latent[0]), MOST_ROWS))
    size = (11, 1.2 + min(0.34 * rows[0], 12) + min(0.24 * sum(rows[1:]), 8) + 0.2 * len(rows))
    if path is None:  # pyplot keeps the figure, for show() and for notebooks
        figure = require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
    else:
        figure = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
    ratios = [rows[0], *(0.7 * count for count in rows[1:])]
    axes = figure.subplots(len(rows), sharex=True, squeeze=False, height_ratios=ratios)[:, 0]

    if prediction is None:
        raster(axes[0], events)
    else:
        raster(axes[0], events, offset=-0.19, height=0.34, label="truth")
        if isinstance(prediction, pd.DataFrame) and is_prediction_table(prediction):
            drawn = Events(events._names, onsets(events, prediction)[1], events._clock)
            label = "predicted onset"
        else:
            drawn = by_name(
                as_events(prediction), events._names, events._named, "streams", "the truth"
            )
            label = "prediction"
            if not (drawn._clock.timed and events._clock.timed):
                drawn = Events(drawn._names, drawn._runs, events._clock)
        raster(axes[0], drawn, color=PREDICTION, offset=0.19, height=0.34, label=label)
    if latent is not None and len(rows) > 1:
        _bars(axes[1], *latent, color=HIDDEN, offset=0, height=0.6, label="hidden units")
    if prediction is not None or len(rows) > 1:
        figure.legend(loc="outside upper right", ncols=3, frameon=False)
    since = f", from {events.start:%Y-%m-%d %H:%M}" if events._clock.dated else ""
    axes[-1].set_xlabel(f"time{since}" if events._clock.timed else "step")
    if path is not None:
        save(figure, path)
    return figure


def raster(
    axes: Any,
    events: Events,
    *,
    color: str = TRUTH,
    offset: float = 0,
    height: float = 0.6,
    label: str | None = None,
) -> None:
    """Draw a row of bars for each stream, the first at the top."""
    runs, clock = events._runs, events._clock
    axes.plot([events.start, events.end], [0, 0], alpha=0)  # gives the axis its units and extent
    _bars(
        axes, events.names, runs.stream, clock.times(runs.on), clock.times(runs.off),
        color=color, offset=offset, height=height, label=label,
    )  # fmt: skip


def save(figure: Any, path: StrPath) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:] or "png", dpi=150)
    replace(path, picture.getvalue())


def _bars(
    axes: Any,
    names: list[str],
    row: Any,
    start: pd.Index,
    end: pd.Index,
    *,
    color: str,
    offset: float,
    height: float,
    label: str | None,
) -> None:
    left, right = (_positions(times) for times in (start, end))
    top, bottom = row + offset - height / 2, row + offset + height / 2
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
    # An outline keeps a narrow event visible, but in a crowd it would paint the row solid.
    outline = min(0.6, 150 / np.bincount(row).max(initial=1))
    bars = require("matplotlib.collections", "plot").PolyCollection(
        corners.transpose(2, 0, 1), color=color, linewidth=outline, label=label, snap=False
    )
    bars.set_rasterized(len(row) > 20_000)
    axes.add_collection(bars)
    every = -(-len(names) // MOST_ROWS)
    shown = [name if len(name) <= 32 else f"{name[:31]}…" for name in names[::every]]
    axes.set_yticks(range(0, len(names), every), shown, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.margins(x=0.005)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_yticks(np.arange(0.5, len(names) - 1) if every == 1 else [], minor=True)
    axes.tick_params(axis="y", which="minor", length=0)
    axes.grid(axis="y", which="minor", color="#e9ecef")
    if isinstance(start, pd.DatetimeIndex):
        dates = require("matplotlib.dates", "plot")
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(tz=start.tz))
        axes.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(locator, start.tz, show_offset=False)
        )


def _positions(times: pd.Index) -> Any:
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(float)
    return require("matplotlib.dates", "plot").date2num(times.to_numpy("M8[ns]"))


def _hidden_spans(trace: pd.DataFrame, events: Events) -> tuple[list[str], Any, pd.Index, pd.Index]:
    """From a trace: the hidden units' names, and the unit, start and end of each ON span."""
    if not isinstance(trace, pd.DataFrame) or not {"unit", "layer", "time", "state"} <= set(trace):
        raise BadType("hidden must be the table that a model's trace() gives")
    rows = trace[trace["layer"] == "hidden"]
    unit, names = pd.factorize(rows["unit"])
    state = rows["state"].to_numpy(bool)
    same = np.diff(unit) == 0
    begins = state & ~np.r_[False, state[:-1] & same][: len(state)]
    ends = state & ~np.r_[state[1:] & same, False][: len(state)]
    times = pd.Index(rows["time"])
    return list(names), unit[begins], times[begins], times[ends] + events.step
