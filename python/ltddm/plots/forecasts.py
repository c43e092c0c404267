"""What drives a network of hidden timers, and its chances against what happened."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.times import Step
from ltddm.data.trials import Data, is_trials
from ltddm.errors import BadType, BadValue
from ltddm.network.estimators import NetworkModel
from ltddm.network.inputs import Block
from ltddm.plots.raster import (
    HIDDEN,
    PREDICTION,
    TRUTH,
    new_figure,
    positions,
    save,
    short,
    time_axis,
)
from ltddm.storage import StrPath

MOST_PANELS = 12  # down the picture
MOST_TIMERS = 3  # across it, and lines in one panel
MOST_TICKS = 5
MOMENTS = 400  # at which chances are drawn
INTERVALS, WINDOW = 12, 0.1  # the picture, and the default `within`, in usual intervals
LINES = (PREDICTION, HIDDEN, "#2f9e44")


def plot_gains(
    model: NetworkModel, streams: Sequence[str] | None = None, *, path: StrPath | None = None
) -> Any:
    """Draw each stream's drift against its strongest timers, and return the matplotlib figure.

    A line is the factor on the drift in each phase, and the bars count the training events there.
    `streams` chooses some by name. With a `path` the figure is saved there.

    >>> beats = Events.from_times({"beat": np.random.default_rng(0).normal(60, 2, 99).cumsum()}, 1)
    >>> figure = ltddm.plot_gains(ltddm.LTDDM().fit(beats), path="gains.png")
    """
    table = model.gains_
    if streams is not None:
        table = table[table["stream"].isin(np.atleast_1d(streams))]
    if table.empty:
        raise BadValue("no hidden timer drives these streams: describe() says what the model does")
    outputs = list(table.groupby(["stream", "kind"], sort=False))
    columns = min(MOST_TIMERS, max(rows["unit"].nunique() for _, rows in outputs[:MOST_PANELS]))
    figure, grid = _panels(len(outputs), columns, (1.5 + 4.2 * columns, 2.2), path)
    for ((stream, kind), rows), panels in zip(outputs, grid, strict=False):
        timers = [timer for _, timer in rows.groupby("unit", sort=False)]
        for axes, timer in zip(panels, timers, strict=False):
            _gains(axes, timer)
        for axes in panels[len(timers) :]:
            axes.remove()
        _label(panels[0], f"{stream} {'starts' if kind == 'on' else 'stops'}")
    figure.suptitle("Lines are factors on the drift, and bars count the training events.", size=10)
    return save(figure, path)


def plot_forecast(
    model: NetworkModel,
    events: Data,
    within: Step | None = None,
    *,
    until: Any = None,
    stimuli: Data | None = None,
    path: StrPath | None = None,
) -> Any:
    """Draw each stream's chance of starting `within` so long, with what happened. Gives the figure.

    The picture covers a dozen usual intervals up to the time `until`, or to the end of the events.
    By default `within` is a tenth of one. With a `path` the figure is saved there.

    >>> figure = ltddm.plot_forecast(model, ticks, within=3, path="chances.png")
    """
    if is_trials(events):
        raise BadType("plot_forecast draws one sequence: choose a trial from the list")
    (truth,) = model.fitted_.inputs.placed(Block.of(events, stimuli)).trials
    clock, names = truth.clock, truth.names
    usual = len(truth) / max(np.median(truth.spans.counts()), 1)  # in steps
    window = max(round(usual * WINDOW), 1) if within is None else clock.count(within, "within")
    last = max(len(truth) - 1 if until is None else clock.step_at(until, "until"), 1)
    steps = np.unique(np.linspace(max(last - INTERVALS * usual, 0), last, MOMENTS).round())
    moments, length = clock.times(steps), window * clock.step
    rows = model.forecast(events, moments, length, length, stimuli=stimuli).query("kind == 'on'")

    figure, grid = _panels(len(names), 1, (11, 1.05), path, sharex=True)
    spans, at = truth.to_frame(), positions(moments)
    spans = spans[(spans["end"] >= moments[0]) & (spans["start"] <= moments[-1])]
    label = f"chance of a start within {clock.spoken(window)}"
    for name, (axes,) in zip(names, grid, strict=False):
        own, ran = rows[rows["stream"] == name], spans[spans["stream"] == name]
        start, end = (positions(pd.Index(ran[edge])) for edge in ("start", "end"))
        axes.fill_between(at, own["chance"], color=PREDICTION, alpha=0.5, label=label)
        axes.vlines(start, -0.15, 1, TRUTH, linewidth=0.8, label="what happened")
        axes.hlines(np.full(len(ran), -0.1), start, end, TRUTH, linewidth=4)
        axes.set(xlim=(at[0], at[-1]), ylim=(-0.2, 1.05), yticks=[0, 1])
        _label(axes, name)
    time_axis(axes, moments)
    axes.set_xlabel(f"time, from {moments[0]:%Y-%m-%d %H:%M}" if clock.dated else "time")
    handles = axes.get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper right", ncols=2, frameon=False)
    return save(figure, path)


def _panels(
    rows: int, columns: int, size: tuple[float, float], path: StrPath | None, **options: Any
) -> tuple[Any, Any]:
    """A figure and its grid of axes. `size` is that of one row, in inches."""
    shown = min(rows, MOST_PANELS)
    figure = new_figure((size[0], 1 + size[1] * shown), path)
    grid = figure.subplots(shown, columns, squeeze=False, **options)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    if rows > shown:
        figure.supxlabel(f"The first {shown} of {rows:,} rows are shown.", size=10)
    return figure, grid


def _label(axes: Any, text: str) -> None:
    axes.set_ylabel(
        textwrap.fill(text, 18, max_lines=3), rotation=0, ha="right", va="center", parse_math=False
    )


def _gains(axes: Any, timer: pd.DataFrame) -> None:
    """Phases are drawn equally wide, since they are narrow where the events are."""
    if named := timer["low"].isna().all():  # each phase is a thing, and not a range
        busiest = timer.groupby("phase")["events"].sum().nlargest(MOST_TICKS)
        timer = timer[timer["phase"].isin(busiest.index)]
    given = sorted(timer.groupby("given", sort=False), key=lambda pair: -pair[1]["events"].sum())
    given = given[:1] + [pair for pair in given[1:] if pair[1]["events"].any()]
    labels, counts = given[0][1]["phase"].tolist(), axes.twinx()
    edges, below = np.arange(len(labels) + 1), np.zeros(len(labels))
    for (name, rows), color in zip(given, LINES, strict=False):
        other, _, phase = str(name).partition(": ")
        axes.stairs(rows["gain"], edges, baseline=None, color=color, lw=1.6, label=short(phase))
        counts.bar(edges[:-1] + 0.5, rows["events"], 0.85, below, color=color, alpha=0.2)
        below = below + rows["events"].to_numpy()
    counts.set_ylim(0, 2 * below.max() + 1)
    counts.set_axis_off()
    every = -(-len(labels) // MOST_TICKS)
    style = {"size": 8, "parse_math": False} | ({"rotation": 20, "ha": "right"} if named else {})
    axes.set_xticks(edges[:-1:every] + named / 2, [*map(short, labels[::every])], **style)
    axes.set(yscale="log", xlim=(0, len(labels)))
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 0.1), max(high, 10))  # so that a weak timer looks flat
    axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")
    axes.tick_params(axis="y", labelsize=8)
    axes.set_xlabel(textwrap.fill(timer["timer"].iloc[0], 55), size=9, parse_math=False)
    if other:
        place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "frameon": False, "ncols": 2}
        legend = axes.legend(title=short(other, 64), fontsize=7, title_fontsize=7, **place)
        for text in (*legend.get_texts(), legend.get_title()):
            text.set_parse_math(False)
