"""Rasters of events."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.events import Events, as_events
from ltddm.data.spans import Spans
from ltddm.data.trials import Data, is_trials
from ltddm.errors import BadType
from ltddm.extras import require
from ltddm.metrics import as_predictions, onsets
from ltddm.storage import StrPath, replace

TRUTH, PREDICTION, HIDDEN = "#22272e", "#e8590c", "#1c7ed6"
SURPRISES = {"early": ("<", "#1c7ed6"), "late": (">", "#e8590c"), "missing": ("X", "#c92a2a")}
MOST_ROWS = 60
MOST_BARS = 20_000  # past this, bars within a column of the picture are drawn as one
COLUMNS = 4000


def plot(
    truth: Data,
    prediction: Data | None = None,
    *,
    hidden: pd.DataFrame | None = None,
    path: StrPath | None = None,
) -> Any:
    """Draw each stream's truth above its prediction, and return the matplotlib figure.

    `prediction` is Events, or a table from `predict` or `learn_many`. `hidden` is a table from
    `trace`, whose hidden units are drawn below. With a `path` the figure is saved there.

    >>> figure = ltddm.plot(ticks, model.predict(ticks), path="ticks.png")
    """
    if is_trials(truth):
        raise BadType("plot draws one sequence: choose a trial from the list")
    events = as_events(truth)
    latent = None if hidden is None else _hidden_spans(hidden, events)
    figure, axes = _figure(events, len(latent[0]) if latent else 0, path)
    if prediction is None:
        raster(axes[0], events)
    else:
        raster(axes[0], events, offset=-0.19, height=0.34, label="truth")
        if (table := as_predictions(prediction)) is not None:
            drawn = Events(events.streams, onsets([events], table)[0][1], events.clock)
            label = "predicted onset"
        else:
            drawn = as_events(prediction).matching(events.streams, events.named, "the truth")
            label = "prediction"
            if not (drawn.clock.timed and events.clock.timed):
                drawn = Events(drawn.streams, drawn.spans, events.clock)
        raster(axes[0], drawn, color=PREDICTION, offset=0.19, height=0.34, label=label)
    if latent is not None and len(axes) > 1:
        _bars(axes[1], *latent, color=HIDDEN, offset=0, height=0.6, label="hidden units")
    if prediction is not None or len(axes) > 1:
        figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return save(figure, path)


def plot_surprises(events: Events, table: pd.DataFrame, path: StrPath) -> None:
    """Draw the events, with a mark above each row of the table that `ltddm surprises` prints."""
    figure, (axes,) = _figure(events, 0, path)
    raster(axes, events, offset=0.14, height=0.44)
    for what, (marker, color) in SURPRISES.items():
        rows = table[table["what"] == what]
        # What is missing is marked where it should have been.
        at = (
            rows["expected"].where(rows["expected"] < rows["time"], rows["time"])
            if what == "missing"
            else rows["time"]
        )
        height = pd.Index(events.names).get_indexer(pd.Index(rows["stream"])) - 0.28
        axes.scatter(positions(pd.Index(at)), height, 40, color, marker, label=what, clip_on=False)
    figure.legend(loc="outside upper right", ncols=len(SURPRISES), frameon=False)
    save(figure, path)


def _figure(events: Events, n_hidden: int, path: StrPath | None) -> tuple[Any, Any]:
    """A figure with axes for the streams, and below them for any hidden units."""
    rows = [min(count, MOST_ROWS) for count in (len(events.streams), n_hidden) if count]
    size = (11, 1.2 + min(0.34 * rows[0], 12) + min(0.24 * sum(rows[1:]), 8) + 0.2 * len(rows))
    figure = new_figure(size, path)
    ratios = [rows[0], *(0.7 * count for count in rows[1:])]
    axes = figure.subplots(len(rows), sharex=True, squeeze=False, height_ratios=ratios)[:, 0]
    since = f", from {events.start:%Y-%m-%d %H:%M}" if events.clock.dated else ""
    axes[-1].set_xlabel(f"time{since}" if events.clock.timed else "step")
    return figure, axes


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
    spans, clock = events.spans, events.clock
    axes.plot([events.start, events.end], [0, 0], alpha=0)  # gives the axis its units and extent
    _bars(
        axes, events.names, spans.stream, clock.times(spans.on), clock.times(spans.off),
        color=color, offset=offset, height=height, label=label,
    )  # fmt: skip


def new_figure(size: tuple[float, float], path: StrPath | None) -> Any:
    if path is None:  # pyplot keeps the figure, for show() and for notebooks
        return require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
    return require("matplotlib.figure", "plot").Figure(size, layout="constrained")


def save(figure: Any, path: StrPath | None) -> Any:
    if path is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=Path(path).suffix[1:] or "png", dpi=150)
        replace(path, picture.getvalue())
    return figure


def short(text: str, width: int = 32) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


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
    left, right = (positions(times) for times in (start, end))
    if len(row) > MOST_BARS:
        row, left, right = _coarser(row, left, right)
    top, bottom = row + offset - height / 2, row + offset + height / 2
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
    # An outline keeps a narrow event visible, but in a crowd it would paint the row solid.
    outline = min(0.6, 150 / np.bincount(row).max(initial=1))
    bars = require("matplotlib.collections", "plot").PolyCollection(
        corners.transpose(2, 0, 1), color=color, linewidth=outline, label=label, snap=False
    )
    bars.set_rasterized(len(row) > MOST_BARS)
    axes.add_collection(bars)
    every = -(-len(names) // MOST_ROWS)
    axes.set_yticks(range(0, len(names), every), [*map(short, names[::every])], parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.margins(x=0.005)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_yticks(np.arange(0.5, len(names) - 1) if every == 1 else [], minor=True)
    axes.tick_params(axis="y", which="minor", length=0)
    axes.grid(axis="y", which="minor", color="#e9ecef")
    time_axis(axes, start)


def time_axis(axes: Any, times: pd.Index) -> None:
    if isinstance(times, pd.DatetimeIndex):
        dates = require("matplotlib.dates", "plot")
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(tz=times.tz))
        axes.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(locator, times.tz, show_offset=False)
        )


def _coarser(row: Any, left: Any, right: Any) -> tuple[Any, Any, Any]:
    """The same bars, joined where the picture could not tell them apart."""
    origin, width = left.min(), (right.max() - left.min()) / COLUMNS
    on, last = (((edge - origin) / width).astype(np.int64) for edge in (left, right))
    spans = Spans.merged(COLUMNS + 1, row.max() + 1, row.astype(np.int64), on, last + 1)
    return spans.stream, origin + spans.on * width, origin + spans.off * width


def positions(times: pd.Index) -> Any:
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
