"""The paper's Figures 1, 2 and 5: one output unit, which sees nothing but time passing."""

from typing import Any

import numpy as np

from ltddm.data.events import Events
from ltddm.experiment import style
from ltddm.experiment.style import INK, ORANGE, TEAL
from ltddm.network.estimators import LTDDM, TDDM
from ltddm.plots.raster import HIDDEN, raster

WIDTH = 12


def interval() -> Any:
    return _by_epoch(_rhythm([11, 1], repeats=10), epochs=2)


def duration() -> Any:
    return _by_epoch(_rhythm([14, 6], repeats=6), epochs=7)


def two_intervals() -> Any:
    target = _rhythm([14, 2, 5, 2], repeats=6)
    figure = style.figure(WIDTH, 2)
    axes = figure.subplots()
    rows = {"target": (target, INK)}
    for solver, name, color in (
        ("paper", "paper's rule", ORANGE),
        ("likelihood", "likelihood", TEAL),
    ):
        model = LTDDM(hidden=1, cues="none", solver=solver).fit(target)  # type: ignore[arg-type]
        rows[f"{name}: output"] = model.replay(target).to_array()[:, 0], color
        states = model.trace(target).query("layer == 'hidden'").state.to_numpy()
        if len(states):
            rows[f"{name}: hidden unit"] = states, HIDDEN
    _draw(axes, rows)
    return figure


def _rhythm(spans: list[int], repeats: int) -> Any:
    """From the lengths of its spans, which begin with OFF."""
    return np.tile(np.repeat(np.arange(len(spans)) % 2, spans), repeats)


def _by_epoch(target: Any, epochs: int) -> Any:
    rows = {"target": (target, INK)}
    model = TDDM(cues="none", solver="paper")
    for epoch in range(1, epochs + 1):
        output = model.partial_fit([target]).replay(target)
        rows[f"paper's rule: epoch {epoch}"] = output.to_array()[:, 0], ORANGE
    at_once = TDDM(cues="none", solver="paper", learning_rate=1, epochs=1).fit(target)
    rows["at rate 1: epoch 1"] = at_once.replay(target).to_array()[:, 0], ORANGE
    rows["likelihood"] = TDDM(cues="none").fit(target).replay(target).to_array()[:, 0], TEAL
    figure = style.figure(WIDTH, 0.65 + 0.27 * len(rows))
    _draw(figure.subplots(), rows)
    return figure


def _draw(axes: Any, rows: dict[str, tuple[Any, str]]) -> None:
    states = np.column_stack([row for row, _ in rows.values()])
    colors = np.array([color for _, color in rows.values()])
    for color in dict.fromkeys(colors):
        raster(axes, Events.from_array(states * (colors == color), rows), color=color)
    for onset in np.flatnonzero(np.diff(states[:, 0], prepend=0) > 0):
        axes.axvline(onset, color=style.SHADE, linewidth=0.8, zorder=0)
    axes.tick_params(axis="y", labelcolor=INK)
    axes.set_xlabel("step")
