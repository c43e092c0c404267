"""Figures of the results."""

from typing import Any

import numpy as np
import pandas as pd

from ltddm.experiment import models
from ltddm.experiment.models import COLORS
from ltddm.experiment.runs import Run
from ltddm.experiment.tasks import HELD_BACK, TRAINING
from ltddm.plots.look import INK, MUTED, label, name_time, new_figure
from ltddm.plots.raster import as_drawn, overlay

# A figure of rasters has the first six of these that were run.
_PEERS = [models.NARROW, models.WIDE, models.FORWARD, models.REACTIVE, "Majority"]
PANELS = {
    HELD_BACK: [models.AUTO, models.LIVE, models.AVERAGE, models.PAPER_LTDDM, *_PEERS],
    TRAINING: [models.PAPER_TDDM, models.PAPER_LTDDM, models.FULL, models.AUTO, *_PEERS],
}
WIDEST_LINEAR = 30  # errors that differ by a larger factor are drawn on a logarithmic axis
MOST_STREAMS, MOST_SPANS = 12, 12  # in a raster or a legend, and in a typical row of a raster


def overview(scores: pd.DataFrame) -> Any:
    """Every model's STE, on data that it has not seen and on the data that it learned."""
    scores = scores.assign(ste=scores.ste / scores.steps)  # the two differ in length
    tasks, groups = scores.task.unique(), dict(list(scores.groupby("protocol")))
    heights = [rows.model.nunique() for rows in groups.values()]
    figure = new_figure(1.3 + 0.25 * sum(heights))
    grid = figure.subplots(
        len(groups), len(tasks), sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    for line, (protocol, rows) in zip(grid, groups.items(), strict=True):
        names = rows.model.unique()
        for axes, task in zip(line, tasks, strict=True):
            errors = rows[rows.task == task].pivot(index="model", columns="data", values="ste")
            _dots(axes, errors.reindex(names))
        line[0].set_ylabel(protocol, fontweight="bold", color=INK)
    for top, bottom, task in zip(grid[0], grid[-1], tasks, strict=True):
        top.set_title(label(task))
        bottom.set_xlabel("STE for each step (lower is better)")
    for data, face in ((HELD_BACK, INK), (TRAINING, "white")):
        grid[0, 0].plot([], [], "o", color=INK, markerfacecolor=face, label=data)
    grid[0, 0].plot([], [], ":", color=MUTED, label="reactive, held back")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def _dots(axes: Any, errors: pd.DataFrame) -> None:
    place, colors = np.arange(len(errors)), [COLORS[name] for name in errors.index]
    axes.set_xscale("symlog", linthresh=0.01, linscale=1)  # logarithmic, with a place for 0
    axes.hlines(place, errors[TRAINING], errors[HELD_BACK], colors, alpha=0.35, linewidth=2)
    axes.scatter(errors[TRAINING], place, 46, "white", edgecolors=colors, linewidths=1.6, zorder=3)
    axes.scatter(errors[HELD_BACK], place, 30, colors, zorder=4)
    axes.axvline(errors.loc[models.REACTIVE, HELD_BACK], color=MUTED, linestyle=":")
    axes.xaxis.get_major_locator().set_params(numticks=6)
    axes.set_yticks(place, errors.index, color=INK)
    axes.set_ylim(len(errors) - 0.4, -0.6)
    axes.grid()


def calibration(runs: list[Run]) -> Any:
    """Where the held-back onsets fell within their forecasts. True chances give the diagonal."""
    figure, titles = new_figure(3.4), list(dict.fromkeys(run.task.title for run in runs))
    panels = dict(zip(titles, figure.subplots(1, len(titles), squeeze=False)[0], strict=True))
    levels = np.linspace(0, 1, 101)
    for run in (run for run in runs if len(run.quantiles)):
        shares = np.searchsorted(np.sort(run.quantiles), levels, "right") / len(run.quantiles)
        panels[run.task.title].plot(levels, shares, color=COLORS[run.model], label=run.model)
    for title, axes in panels.items():
        axes.plot([0, 1], [0, 1], ":", color=INK, label="true chances")
        axes.set(xlabel="chance that was forecast", ylabel="share that came by then")
        axes.set(title=label(title), aspect=1)
    figure.legend(*panels[titles[0]].get_legend_handles_labels(), loc="outside right center")
    return figure


def rasters(runs: list[Run], data: str) -> Any:
    """The start of some models' outputs on one task, over the truth."""
    outputs, whole = {run.model: run.outputs for run in runs}, runs[0].task.part(data)
    truth = whole.select(whole.names[:MOST_STREAMS])
    ends = [on[MOST_SPANS] for on, _ in truth.spans.by_stream() if len(on) > MOST_SPANS]
    if len(ends) > len(truth.names) / 2:
        truth = truth[: int(np.median(ends))]
    figure = new_figure(1.6 + 0.38 * len(truth.names))
    grid = figure.subplots(2, 3, sharex=True, sharey=True)
    for axes, model in zip(grid.flat, filter(outputs.get, PANELS[data]), strict=False):
        # Recall is shown as the paper shows it, and unseen data under predict where that can be.
        predicts = data == HELD_BACK and (data, "predict") in outputs[model]
        protocol = "predict" if predicts else "replay"
        output = as_drawn(outputs[model][data, protocol], whole).select(truth.names)
        overlay(axes, truth, output[: len(truth)], COLORS[model])
        axes.set_title(f"{model}: {protocol}")
        axes.tick_params("x", labelrotation=45 if whole.clock.dated else 0)  # dates are many
        name_time(axes, whole.start, whole.clock.timed)
        axes.label_outer()
    return figure


def curves(points: pd.DataFrame, scores: pd.DataFrame) -> Any:
    """Training error by epoch, and by time, where a solver without epochs is a single point."""
    scores = scores[(scores.data == TRAINING) & (scores.protocol == "replay")]
    tasks = scores.task.unique()
    figure = new_figure(4.2 if len(tasks) == 1 else 6.8)
    shape = (1, 2) if len(tasks) == 1 else (2, len(tasks))
    grid = figure.subplots(*shape, sharey=len(tasks) == 1 or "col").reshape(2, -1)
    for (by_epoch, by_time), task in zip(grid.T, tasks, strict=True):
        by_epoch.set_yscale("symlog", linthresh=10, linscale=0.5)
        for row in scores[scores.task == task].to_dict("records"):
            curve = points[(points.task == task) & (points.model == row["model"])]
            look: dict[str, Any] = {"color": COLORS[row["model"]], "label": row["model"]}
            if len(curve):
                by_epoch.plot(curve.epoch, curve.ste, **look)
                by_epoch.axvline(row["converged"], dashes=(4, 3), linewidth=0.8, **look)
                by_time.plot(curve.cpu_seconds, curve.ste, **look)
            elif row["model"] == models.REACTIVE:
                for axes in (by_epoch, by_time):
                    axes.axhline(row["ste"], linestyle=":", **look)
            elif row["model"] in (models.AUTO, models.FULL):
                by_time.plot(row["cpu_seconds"], row["ste"], "D", **look)
        by_epoch.set(title=label(task), xscale="log", xlabel="epoch", ylabel="STE")
        by_time.set(xscale="log", xlabel="CPU seconds of training", ylabel="STE")
    figure.legend(*grid[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def stream_curves(runs: list[Run]) -> Any:
    """On one task, a panel for each model that has epochs, and a line for each stream."""
    errors = {run.model: run.stream_curves for run in runs if len(run.stream_curves)}
    figure, every = new_figure(3.4), pd.concat(errors)
    panels = figure.subplots(1, len(errors), sharey=True, squeeze=False)[0]
    if every.to_numpy().max() > WIDEST_LINEAR * every.to_numpy().min():
        panels[0].set_yscale("symlog", linthresh=10, linscale=0.5)
    for axes, (model, own) in zip(panels, errors.items(), strict=True):
        lines = axes.plot(own, linewidth=0.8) + axes.plot(own.mean(axis=1), color=INK, linewidth=2)
        axes.set(title=model.replace(", ", ",\n"), xscale="log", xlabel="epoch", ylabel="STE")
        axes.label_outer()
    if len(every.columns) <= MOST_STREAMS:
        figure.legend(lines, [*map(label, every.columns), "mean"], loc="outside right center")
    return figure
