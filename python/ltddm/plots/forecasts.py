"""What drives a network of hidden timers, and its chances and counts against what happened."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.events import Events
from ltddm.data.times import Step
from ltddm.data.trials import Data, is_trials
from ltddm.errors import BadType, BadValue
from ltddm.network.estimators import NetworkModel
from ltddm.network.inputs import Block
from ltddm.network.targets import Streams, Targets
from ltddm.plots import look
from ltddm.plots.look import BLUE, INK, ORANGE, TEAL, WIDTH, label
from ltddm.storage import StrPath

MOST_PANELS = 12  # down the picture
MOST_TIMERS = 3  # across it
MOST_TICKS = 5
MOMENTS = 400  # at which chances are drawn
INTERVALS, WINDOW = 12, 0.1  # the picture, and the default `within`, in usual intervals
WINDOWS = 90  # whose counts are drawn
LINES = (ORANGE, BLUE, TEAL)  # for the busiest phases of the other timer of a pair


@look.styled()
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
    outputs = table.groupby(["stream", "kind"], sort=False)
    names = [f"{stream} {'starts' if kind == 'on' else 'stops'}" for (stream, kind), _ in outputs]
    columns = min(MOST_TIMERS, outputs["unit"].nunique()[:MOST_PANELS].max())
    figure, grid = _panels(names, 2.2, 1.5 + 4.2 * columns, path, ncols=columns)
    for (_, rows), panels in zip(outputs, grid, strict=False):
        for axes, (_, timer) in zip(panels, rows.groupby("unit", sort=False), strict=False):
            _gains(axes, timer)
        for axes in panels[rows["unit"].nunique() :]:
            axes.remove()
    figure.suptitle("Lines are factors on the drift, and bars count the training events.", size=10)
    return look.save(figure, path)


@look.styled()
def plot_forecast(
    model: NetworkModel,
    events: Data,
    within: Step | None = None,
    *,
    streams: Streams | None = None,
    until: Any = None,
    stimuli: Data | None = None,
    known: Any = None,
    path: StrPath | None = None,
) -> Any:
    """Draw each stream's chance of starting `within` so long, with what happened. Gives the figure.

    The picture covers a dozen usual intervals up to the time `until`, or to the end of the events.
    By default `within` is a tenth of one. `streams` is as for `forecast`. With a `path` the figure
    is saved there.

    >>> figure = ltddm.plot_forecast(model, ticks, within=3, path="chances.png")
    """
    truth, names, drawn = _subjects(model, events, streams, stimuli)
    clock = truth.clock
    counts = dict(zip(truth.streams, truth.counts(), strict=True))
    busy = np.median([sum(counts[name] for name in own) for own in drawn.values()])
    usual = len(truth) / max(busy, 1)  # in steps
    window = max(round(usual * WINDOW), 1) if within is None else clock.count(within, "within")
    last = max(len(truth) - 1 if until is None else clock.step_at(until, "until"), 1)
    steps = np.unique(np.linspace(max(last - INTERVALS * usual, 0), last, MOMENTS).round())
    moments, length = clock.times(steps), window * clock.step
    rows = model.forecast(
        events, moments, length, clock.step, streams=drawn, stimuli=stimuli, known=known
    )
    rows = rows[rows["kind"] == "on"]

    figure, grid = _panels(names, 1.05, WIDTH, path, sharex=True)
    spans = truth.to_frame()
    spans = spans[(spans["end"] >= moments[0]) & (spans["start"] <= moments[-1])]
    legend = f"chance of a start within {clock.spoken(window)}"
    for name, (axes,) in zip(names, grid, strict=False):
        own, ran = rows[rows["stream"] == name], spans[spans["stream"].isin(drawn[name])]
        axes.fill_between(moments, own["chance"], color=ORANGE, alpha=0.5, label=legend)
        axes.vlines(ran["start"], -0.15, 1, INK, linewidth=0.8, label="what happened")
        axes.hlines(np.full(len(ran), -0.1), ran["start"], ran["end"], INK, linewidth=4)
        axes.set(xlim=(moments[0], moments[-1]), ylim=(-0.2, 1.05), yticks=[0, 1])
    look.name_time(axes, moments[0], clock.timed)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return look.save(figure, path)


@look.styled()
def plot_counts(
    model: NetworkModel,
    events: Data,
    within: Step,
    *,
    streams: Streams | None = None,
    until: Any = None,
    stimuli: Data | None = None,
    known: Any = None,
    path: StrPath | None = None,
) -> Any:
    """Draw what `count` said before each window of `within`, with what came. Gives the figure.

    It has the last 90 whole windows up to the time `until`, or to the end of the events. Windows
    of dated events keep in step with midnight. The other arguments are as for `plot_forecast`.

    >>> figure = ltddm.plot_counts(model, ticks, within=10, path="counts.png")
    """
    truth, names, drawn = _subjects(model, events, streams, stimuli)
    clock, window = truth.clock, int(truth.clock.count(within, "within"))
    last = len(truth) if until is None else min(clock.step_at(until, "until"), len(truth))
    first = clock.step_at(truth.start.normalize()) if clock.dated else 0
    edges = np.arange(0)
    if window > 0:
        edges = last - (last - first) % window - window * np.arange(WINDOWS, -1, -1)
    if len(edges := edges[edges > 0]) < 2:
        raise BadValue("within must be at least a step, and short enough for the events to fill it")
    moments, times = clock.times(edges[:-1] - 1), clock.times(edges)
    rows = model.count(events, within, moments, drawn, stimuli=stimuli, known=known)
    exact, starts, _ = truth.each_event()

    figure, grid = _panels(names, 2.4 if len(names) < 3 else 1.2, WIDTH, path, sharex=True)
    for name, (axes,) in zip(names, grid, strict=False):
        own = rows[rows["stream"] == name]
        members = np.isin(exact.stream, pd.Index(truth.streams).get_indexer(pd.Index(drawn[name])))
        came, _ = np.histogram(starts[members], edges - 0.5)
        band = {"baseline": own["low"].to_numpy(), "fill": True, "alpha": 0.25, "label": "90% band"}
        axes.stairs(own["high"], times, color=ORANGE, **band)
        axes.stairs(own["expected"], times, baseline=None, color=ORANGE, lw=1.4, label="expected")
        middles = times[:-1] + (times[1:] - times[:-1]) / 2
        axes.plot(middles, came, "o", color=INK, markersize=3, label="what came")
        axes.set(xlim=(times[0], times[-1]), ylim=(0, None))
    look.name_time(axes, times[0], clock.timed)
    figure.suptitle(f"Events in each {clock.spoken(window)}", x=0.02, ha="left", size=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return look.save(figure, path)


def _subjects(
    model: NetworkModel, events: Data, streams: Streams | None, stimuli: Data | None
) -> tuple[Events, list[str], dict[str, list[str]]]:
    """The events on the model's clock, the rows that were asked for, and the streams of each."""
    if is_trials(events):
        raise BadType("a plot shows one sequence: choose a trial from the list")
    (truth,) = model.fitted_.inputs.placed(Block.of(events, stimuli)).trials
    names, members = Targets.of(streams, truth.streams)
    drawn = {
        name: [truth.streams[k] for k in (members[row] if members else [row])]
        for row, name in enumerate(names[:MOST_PANELS])
    }
    return truth, list(names), drawn


def _panels(
    names: list[str], height: float, width: float, path: StrPath | None, **layout: Any
) -> tuple[Any, Any]:
    """A figure and its grid of axes, with a row of this size in inches for each name."""
    rows = min(len(names), MOST_PANELS)
    figure = look.new_figure(1 + height * rows, width, shown=path is None)
    grid = figure.subplots(rows, squeeze=False, **layout)
    for name, axes in zip(names, grid[:, 0], strict=False):
        text = textwrap.fill(label(name, 54), 18)
        axes.set_ylabel(text, rotation=0, ha="right", va="center", color=INK)
    if len(names) > rows:
        figure.supxlabel(f"The first {rows} of {len(names):,} rows are shown.", size=10)
    return figure, grid


def _gains(axes: Any, timer: pd.DataFrame) -> None:
    """Phases are drawn equally wide, since they are narrow where the events are."""
    if named := timer["low"].isna().all():  # each phase is a thing, and not a range
        busiest = timer.groupby("phase")["events"].sum().nlargest(MOST_TICKS)
        timer = timer[timer["phase"].isin(busiest.index)]
    # A pair of timers has a line for each phase of the other one in which there were events.
    lines = sorted(timer.groupby("given", sort=False), key=lambda pair: -pair[1]["events"].sum())
    lines = lines[:1] + [pair for pair in lines[1:] if pair[1]["events"].any()]
    phases, counts = lines[0][1]["phase"].map(label), axes.twinx()
    edges, below = np.arange(len(phases) + 1), np.zeros(len(phases))
    for (given, rows), color in zip(lines, LINES, strict=False):
        other, _, phase = str(given).partition(": ")
        axes.stairs(rows["gain"], edges, baseline=None, color=color, lw=1.6, label=label(phase))
        counts.bar(edges[:-1] + 0.5, rows["events"], 0.85, below, color=color, alpha=0.2)
        below = below + rows["events"].to_numpy()
    counts.set_ylim(0, 2 * below.max() + 1)
    counts.set_axis_off()

    every = math.ceil(len(phases) / MOST_TICKS)
    slant = {"rotation": 20, "ha": "right"} if named else {}
    axes.set_xticks(edges[:-1:every] + named / 2, phases[::every], **slant)
    axes.set(yscale="log", xlim=(0, len(phases)))
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 0.1), max(high, 10))  # so that a weak timer looks flat
    axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")
    axes.tick_params(labelsize=8)
    axes.set_xlabel(textwrap.fill(label(timer["timer"].iloc[0], 165), 55), size=9, color=INK)
    if other:
        place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2}
        axes.legend(title=label(other, 64), fontsize=7, title_fontsize=7, **place)
