"""Rasters of events."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.events import Events, as_events
from ltddm.data.spans import Spans
from ltddm.data.trials import Data, is_trials
from ltddm.errors import BadType
from ltddm.extras import require
from ltddm.metrics import as_predictions, onsets
from ltddm.plots import look
from ltddm.plots.look import BLUE, INK, ORANGE, RED, SHADE
from ltddm.storage import StrPath

SURPRISES = {"early": ("<", BLUE), "late": (">", ORANGE), "missing": ("X", RED)}
MOST_NAMES = 40  # down a raster, which grows no taller for more streams
MOST_BARS = 20_000  # past this, bars within a column of the picture are drawn as one
COLUMNS = 4000


@look.styled()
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
    units = [] if hidden is None else _hidden_units(hidden, events)
    top, *below = _panels([events, *units], path)
    if prediction is None:
        raster(top, events)
    else:
        name = "prediction" if as_predictions(prediction) is None else "predicted onset"
        raster(top, events, INK, 0.34, -0.19, label="truth")
        raster(top, as_drawn(prediction, events), ORANGE, 0.34, 0.19, label=name)
    if units:
        raster(below[0], units[0], BLUE, label="hidden units")
    if prediction is not None or units:
        top.figure.legend(loc="outside upper right", ncols=3)
    return look.save(top.figure, path)


@look.styled()
def plot_surprises(events: Events, table: pd.DataFrame, path: StrPath) -> None:
    """Draw the events, with a mark above each row of the table that `ltddm surprises` prints."""
    (axes,) = _panels([events], path)
    raster(axes, events, INK, 0.44, 0.14)
    for what, (marker, color) in SURPRISES.items():
        rows = table[table["what"] == what]
        # What is missing is marked where it should have been.
        at = rows[["expected", "time"]].min(axis=1) if what == "missing" else rows["time"]
        height = pd.Index(events.names).get_indexer(pd.Index(rows["stream"])) - 0.28
        axes.plot(at, height, marker, color=color, label=what, clip_on=False, in_layout=False)
    axes.figure.legend(loc="outside upper right", ncols=len(SURPRISES))
    look.save(axes.figure, path)


def as_drawn(prediction: Any, truth: Events) -> Events:
    """A prediction as Events with the truth's streams. Of a table, the onsets are drawn."""
    if (table := as_predictions(prediction)) is not None:
        return Events(truth.streams, onsets([truth], table)[0][1], truth.clock)
    drawn = as_events(prediction).matching(truth.streams, truth.named, "the truth")
    timed = drawn.clock.timed and truth.clock.timed
    return drawn if timed else Events(drawn.streams, drawn.spans, truth.clock)


def overlay(axes: Any, truth: Events, output: Events, color: str) -> None:
    """The output as thin bars, over the truth as pale wide ones."""
    raster(axes, truth, SHADE, 0.8)
    raster(axes, output, color, 0.36)


def raster(
    axes: Any, events: Events, color: Any = INK, height: float = 0.6, shift: float = 0, **more: Any
) -> None:
    """Draw a row of bars for each stream, the first at the top. Rows are 1 apart."""
    spans, names = events.spans, events.names
    if crowded := len(spans.on) > MOST_BARS:
        width = math.ceil(spans.n_steps / COLUMNS)
        on, off = spans.on - spans.on % width, spans.off + -spans.off % width
        spans = Spans.merged(spans.n_steps, spans.n_streams, spans.stream, on, off)
    axes.plot([events.start, events.end], [0, 0], alpha=0)  # gives the axis its units and extent
    left, right = (axes.convert_xunits(events.clock.values(at)) for at in (spans.on, spans.off))
    top, bottom = spans.stream + shift - height / 2, spans.stream + shift + height / 2
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
    # An outline keeps a narrow event visible, but in a crowd it would paint the row solid.
    outline = min(0.6, 150 / spans.counts().max(initial=1))
    bars = require("matplotlib.collections", "plot").PolyCollection(
        corners.transpose(2, 0, 1), color=color, lw=outline, snap=False, rasterized=crowded, **more
    )
    axes.add_collection(bars)
    every = math.ceil(len(names) / MOST_NAMES)
    axes.set_yticks(range(0, len(names), every), map(look.label, names[::every]), color=INK)
    axes.set_yticks(np.arange(0.5, len(names) - 1) if every == 1 else [], minor=True)
    axes.set(ylim=(len(names) - 0.5, -0.5), xmargin=0.005)
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(True, axis="y", which="minor")
    axes.spines["left"].set_visible(False)


def _panels(parts: list[Events], path: StrPath | None) -> Any:
    """The axes of a new figure, one under another, each as tall as the streams of its part."""
    rows = [min(len(events.streams), MOST_NAMES) for events in parts]
    figure = look.new_figure(1.4 + 0.3 * sum(rows), shown=path is None)
    panels = figure.subplots(len(rows), sharex=True, squeeze=False, height_ratios=rows)[:, 0]
    look.name_time(panels[-1], parts[0].start, parts[0].clock.timed)
    return panels


def _hidden_units(trace: pd.DataFrame, events: Events) -> list[Events]:
    """The states of a trace's hidden units on the clock of the events, if it has any."""
    if not isinstance(trace, pd.DataFrame) or not {"unit", "layer", "time", "state"} <= set(trace):
        raise BadType("hidden must be the table that a model's trace() gives")
    rows = trace.loc[trace["layer"] == "hidden", ["unit", "time", "state"]]
    (unit, names), state = pd.factorize(rows["unit"]), rows["state"].to_numpy(bool)
    # A trace skips steps, so a span is a stretch of rows in which one unit stays ON.
    stays = state[1:] & state[:-1] & (unit[1:] == unit[:-1])
    first, last = state & ~np.r_[False, stays], state & ~np.r_[stays, False]
    on, end = (events.clock.steps(pd.Index(rows["time"])[edge]) for edge in (first, last))
    spans = Spans.merged(events.n_steps, len(names), unit[first], on, end + 1)
    return [Events(tuple(names), spans, events.clock)] if len(names) else []
