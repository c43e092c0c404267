"""A network's chances and counts, against what happened."""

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
from ltddm.plots.look import BLUE, INK, MOST_ROWS, ORANGE, WIDTH
from ltddm.storage import StrPath

MOMENTS = 400  # at which chances are drawn
INTERVALS, WINDOW = 12, 0.1  # the picture, and the default `within`, in usual intervals
WINDOWS = 90  # whose counts are drawn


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

    figure, grid = look.panels(names, 1.05, WIDTH, path, sharex=True)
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

    figure, grid = look.panels(names, 2.4 if len(names) < 3 else 1.2, WIDTH, path, sharex=True)
    for name, (axes,) in zip(names, grid, strict=False):
        own = rows[rows["stream"] == name]
        members = np.isin(exact.stream, pd.Index(truth.streams).get_indexer(pd.Index(drawn[name])))
        came, _ = np.histogram(starts[members], edges - 0.5)
        band = {"baseline": own["low"].to_numpy(), "fill": True, "alpha": 0.25, "label": "90% band"}
        axes.stairs(own["high"], times, color=ORANGE, **band)
        axes.stairs(own["expected"], times, baseline=None, color=ORANGE, lw=1.4, label="expected")
        middles = times[:-1] + (times[1:] - times[:-1]) / 2
        missed = (came < own["low"].to_numpy()) | (came > own["high"].to_numpy())
        for which, color, words in (~missed, INK, "what came"), (missed, BLUE, "outside the band"):
            dots = {"color": color, "markersize": 3.5, "clip_on": False, "label": words}
            axes.plot(middles[which], came[which], "o", **dots)
        axes.yaxis.get_major_locator().set_params(integer=True)
        axes.set(xlim=(times[0], times[-1]), ylim=(0, None))
    look.name_time(axes, times[0], clock.timed)
    figure.align_ylabels()
    title = f"Events in each window of {clock.spoken(window)}, as forecast when it began"
    figure.suptitle(title, x=0.02, ha="left", size=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=4)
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
        for row, name in enumerate(names[:MOST_ROWS])
    }
    return truth, list(names), drawn
