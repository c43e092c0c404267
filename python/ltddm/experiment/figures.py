"""Figures of the results."""

from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.events import Events
from ltddm.experiment import runs, style
from ltddm.experiment.runs import Run
from ltddm.experiment.style import INK, MUTED, ORANGE, TEAL, VIOLET
from ltddm.experiment.tasks import HELD_BACK, TRAINING, Task
from ltddm.metrics import onsets

COLORS = {
    runs.PAPER_TDDM: "#f59f00",
    runs.PAPER_LTDDM: ORANGE,
    runs.OUR_TDDM: "#63c9a5",
    runs.AUTO_LTDDM: "#20b486",
    runs.FULL_LTDDM: TEAL,
    runs.TIMER: "#63c9a5",
    runs.NARROW_LSTM: "#b197fc",
    runs.WIDE_LSTM: VIOLET,
    runs.FEED_FORWARD: "#1c7ed6",
    runs.REACTIVE: INK,
    runs.MAJORITY: MUTED,
}
PANELS = [
    (runs.PAPER_TDDM, "replay"),
    (runs.FULL_LTDDM, "replay"),
    (runs.NARROW_LSTM, "replay"),
    (runs.PAPER_LTDDM, "replay"),
    (runs.FULL_LTDDM, "predict"),
    (runs.WIDE_LSTM, "replay"),
    (runs.FEED_FORWARD, "replay"),  # if one of those is missing
]
WIDTH = 12
MOST_STREAMS, MOST_SPANS = 12, 12  # in a raster, and in a typical row of one


def overview(scores: pd.DataFrame) -> Any:
    """Every model's STE, on the data that it learned and on data that it did not."""
    scores = scores.assign(ste=scores.ste / scores.steps)  # the two differ in length
    tasks, groups = scores.task.unique(), dict(list(scores.groupby("protocol", sort=False)))
    heights = [rows.model.nunique() for rows in groups.values()]
    figure = style.figure(WIDTH, 1.3 + 0.27 * sum(heights))
    grid = figure.subplots(
        len(groups), len(tasks), sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    for line, (protocol, rows) in zip(grid, groups.items(), strict=True):
        names = rows.model.unique()
        for axes, task in zip(line, tasks, strict=True):
            errors = rows[rows.task == task].pivot(index="model", columns="data", values="ste")
            _dots(axes, errors.reindex(names))
        line[0].set_yticks(range(len(names)), names, color=INK)
        line[0].set_ylim(len(names) - 0.4, -0.6)
        line[0].set_ylabel(protocol, fontweight="bold", color=INK)
    for top, bottom, task in zip(grid[0], grid[-1], tasks, strict=True):
        style.title(top, task)
        bottom.set_xlabel("STE for each step (lower is better)")
    for label, face in ((TRAINING, "white"), (HELD_BACK, INK)):
        grid[0, 0].plot([], [], "o", color=INK, markerfacecolor=face, label=label)
    grid[0, 0].plot([], [], ":", color=MUTED, label="reactive, held back")
    figure.align_ylabels()
    figure.get_layout_engine().set(wspace=0.06)
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def _dots(axes: Any, errors: pd.DataFrame) -> None:
    place, colors = np.arange(len(errors)), [COLORS[name] for name in errors.index]
    axes.set_xscale("symlog", linthresh=0.01, linscale=1)  # logarithmic, with a place for 0
    axes.hlines(place, errors[TRAINING], errors[HELD_BACK], colors, alpha=0.35, linewidth=2)
    axes.scatter(errors[TRAINING], place, 46, "white", edgecolors=colors, linewidths=1.6, zorder=3)
    axes.scatter(errors[HELD_BACK], place, 30, colors, zorder=4)
    axes.axvline(errors.loc[runs.REACTIVE, HELD_BACK], color=MUTED, linestyle=":")
    axes.xaxis.get_major_locator().set_params(numticks=6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")
    axes.set_axisbelow(True)


def rasters(task: Task, of_task: list[Run], data: str) -> Any:
    """The start of some models' outputs, over the truth."""
    outputs = {
        (r.model, how): out for r in of_task for (on, how), out in r.outputs.items() if on == data
    }
    panels = [panel for panel in PANELS if panel in outputs][:6] or [(runs.REACTIVE, "replay")]
    whole = task.part(data)
    names = whole.names[:MOST_STREAMS]
    starts = [on for on, _ in whole.select(names).spans.by_stream() if len(on) > MOST_SPANS]
    enough = len(starts) > len(names) / 2
    n_steps = int(np.median([on[MOST_SPANS] for on in starts])) if enough else whole.n_steps
    shape = (2, 3) if len(panels) == 6 else (len(panels), 1)
    figure = style.figure(WIDTH, shape[0] * (0.8 + 0.19 * len(names)))
    grid = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    for axes, (model, protocol) in zip(grid.flat, panels, strict=True):
        output = outputs[model, protocol]
        if protocol == "predict":
            output = Events(whole.streams, onsets([whole], output)[0][1], whole.clock)
        truth, output = (events.select(names)[:n_steps] for events in (whole, output))
        style.overlay(axes, truth, output, COLORS[model])
        style.title(axes, f"{model}: {protocol}")
        axes.label_outer()
    for axes in grid[-1]:
        axes.set_xlabel("time" if whole.clock.timed else "step")
    return figure


def curves(points: pd.DataFrame, scores: pd.DataFrame) -> Any:
    """Training error by epoch, and by time, where a solver without epochs is a single point."""
    scores = scores[(scores.data == TRAINING) & (scores.protocol == "replay")]
    tasks = scores.task.unique()
    figure = style.figure(WIDTH, 4.2 if len(tasks) == 1 else 6.8)
    shape = (1, 2) if len(tasks) == 1 else (2, len(tasks))
    grid = figure.subplots(*shape, sharey=len(tasks) == 1 or "col").reshape(2, -1)
    for (by_epoch, by_time), task in zip(grid.T, tasks, strict=True):
        by_epoch.set_yscale("symlog", linthresh=10, linscale=0.5)
        for row in scores[scores.task == task].to_dict("records"):
            curve = points[(points.task == task) & (points.model == row["model"])]
            look: dict[str, Any] = {"color": COLORS[row["model"]], "label": row["model"]}
            if len(curve):
                look |= {"linewidth": 1.4, "marker": ".", "markevery": [-1]}
                by_epoch.plot(curve.epoch, curve.ste, **look)
                by_epoch.axvline(
                    row["converged"], color=look["color"], dashes=(4, 3), linewidth=0.8
                )
                by_time.plot(curve.cpu_seconds, curve.ste, **look)
            elif row["model"] == runs.REACTIVE:
                for axes in (by_epoch, by_time):
                    axes.axhline(row["ste"], linestyle=":", **look)
            elif row["model"] in (runs.OUR_TDDM, runs.FULL_LTDDM):
                by_time.plot(row["cpu_seconds"], row["ste"], "D", **look)
        style.title(by_epoch, task)
        by_epoch.set(xscale="log", xlabel="epoch")
        by_time.set(xscale="log", xlabel="CPU seconds of training")
        for axes in (by_epoch, by_time):
            axes.grid(axis="y")
            if axes.get_subplotspec().is_first_col():
                axes.set_ylabel("squared timing error")
    figure.legend(*grid[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
