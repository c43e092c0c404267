"""Figures of the results."""

from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.events import Events
from ltddm.experiment import models, style
from ltddm.experiment.models import COLORS
from ltddm.experiment.runs import Run
from ltddm.experiment.style import INK, MUTED
from ltddm.experiment.tasks import HELD_BACK, TRAINING
from ltddm.io.write import printable
from ltddm.metrics import onsets

# A figure of rasters has the first six of these that were run.
_KERAS = [(name, "replay") for name in (models.NARROW, models.WIDE)]
_SPARE = [(name, "replay") for name in ("Feed-forward", models.REACTIVE, "Majority")]
PANELS = {
    HELD_BACK: [(name, "predict") for name in (models.AUTO, models.LIVE, models.AVERAGE)]
    + [(models.PAPER_LTDDM, "replay"), *_KERAS, *_SPARE],
    TRAINING: [(name, "replay") for name in (models.PAPER_TDDM, models.PAPER_LTDDM, models.FULL)]
    + [(models.FULL, "predict"), *_KERAS, *_SPARE],
}
WIDEST_LINEAR = 30  # errors that differ by a larger factor are drawn on a logarithmic axis
MOST_STREAMS, MOST_SPANS = 12, 12  # in a raster or a legend, and in a typical row of a raster


def overview(scores: pd.DataFrame) -> Any:
    """Every model's STE, on data that it has not seen and on the data that it learned."""
    scores = scores.assign(ste=scores.ste / scores.steps)  # the two differ in length
    tasks, groups = scores.task.unique(), dict(list(scores.groupby("protocol")))
    heights = [rows.model.nunique() for rows in groups.values()]
    figure = style.figure(1.3 + 0.25 * sum(heights))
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
        top.set_title(printable(task), parse_math=False)
        bottom.set_xlabel("STE for each step (lower is better)")
    for label, face in ((HELD_BACK, INK), (TRAINING, "white")):
        grid[0, 0].plot([], [], "o", color=INK, markerfacecolor=face, label=label)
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
    figure, titles = style.figure(3.4), list(dict.fromkeys(run.task.title for run in runs))
    panels = dict(zip(titles, figure.subplots(1, len(titles), squeeze=False)[0], strict=True))
    levels = np.linspace(0, 1, 101)
    for run in (run for run in runs if len(run.quantiles)):
        shares = np.searchsorted(np.sort(run.quantiles), levels, "right") / len(run.quantiles)
        panels[run.task.title].plot(levels, shares, color=COLORS[run.model], label=run.model)
    for title, axes in panels.items():
        axes.plot([0, 1], [0, 1], ":", color=INK, label="true chances")
        axes.set(xlabel="chance that was forecast", ylabel="share that came by then", aspect=1)
        axes.set_title(printable(title), parse_math=False)
    figure.legend(*panels[titles[0]].get_legend_handles_labels(), loc="outside right center")
    return figure


def rasters(runs: list[Run], data: str) -> Any:
    """The start of some models' outputs on one task, over the truth."""
    outputs = {
        (r.model, how): out for r in runs for (on, how), out in r.outputs.items() if on == data
    }
    panels = [panel for panel in PANELS[data] if panel in outputs]
    whole = runs[0].task.part(data)
    names = whole.names[:MOST_STREAMS]
    starts = [on for on, _ in whole.select(names).spans.by_stream() if len(on) > MOST_SPANS]
    enough = len(starts) > len(names) / 2
    n_steps = int(np.median([on[MOST_SPANS] for on in starts])) if enough else whole.n_steps
    figure = style.figure(1.6 + 0.38 * len(names))
    grid = figure.subplots(2, 3, sharex=True, sharey=True)
    for axes, (model, protocol) in zip(grid.flat, panels, strict=False):
        output = outputs[model, protocol]
        if protocol == "predict":
            output = Events(whole.streams, onsets([whole], output)[0][1], whole.clock)
        truth, output = (events.select(names)[:n_steps] for events in (whole, output))
        style.overlay(axes, truth, output, COLORS[model])
        axes.set(title=f"{model}: {protocol}", xlabel="time" if whole.clock.timed else "step")
        axes.label_outer()
    return figure


def curves(points: pd.DataFrame, scores: pd.DataFrame) -> Any:
    """Training error by epoch, and by time, where a solver without epochs is a single point."""
    scores = scores[(scores.data == TRAINING) & (scores.protocol == "replay")]
    tasks = scores.task.unique()
    figure = style.figure(4.2 if len(tasks) == 1 else 6.8)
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
        by_epoch.set_title(printable(task), parse_math=False)
        by_epoch.set(xscale="log", xlabel="epoch", ylabel="STE")
        by_time.set(xscale="log", xlabel="CPU seconds of training", ylabel="STE")
    figure.legend(*grid[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def stream_curves(runs: list[Run]) -> Any:
    """On one task, a panel for each model that has epochs, and a line for each stream."""
    runs, figure = [run for run in runs if len(run.stream_curves)], style.figure(3.4)
    panels = figure.subplots(1, max(len(runs), 1), sharey=True, squeeze=False)[0]
    every = [error for run in runs for error in run.stream_curves.to_numpy().flat]
    if every and max(every) > WIDEST_LINEAR * min(every):
        panels[0].set_yscale("symlog", linthresh=10, linscale=0.5)
    for axes, run in zip(panels, runs, strict=False):
        errors = run.stream_curves
        lines = axes.plot(errors, linewidth=0.8)
        lines += axes.plot(errors.mean(axis=1), color=INK, linewidth=2)
        axes.set(title=run.model.replace(", ", ",\n", 1), xlabel="epoch", ylabel="STE")
        axes.set_xscale("log")
        axes.label_outer()
    if runs and len(names := runs[0].task.events.names) <= MOST_STREAMS:
        labels = [printable(name).replace("$", r"\$") for name in (*names, "mean")]
        figure.legend(lines, labels, loc="outside right center")
    return figure
