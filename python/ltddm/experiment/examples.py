"""The paper's Figures 1, 2 and 5: one output unit, which sees nothing but time passing."""

from typing import Any

import numpy as np

from ltddm.data.events import Events
from ltddm.network.estimators import LTDDM, TDDM
from ltddm.plots.look import BLUE, INK, ORANGE, SHADE, TEAL, new_figure
from ltddm.plots.raster import raster


def by_epoch(spans: list[int], repeats: int, epochs: int) -> Any:
    """A plain timer's output as it learns a rhythm, whose `spans` begin with OFF."""
    target, rows = _rhythm(spans, repeats), {}
    model = TDDM(cues="none", solver="paper")
    for epoch in range(1, epochs + 1):
        rows[f"paper's rule: epoch {epoch}"] = model.partial_fit([target]).replay(target), ORANGE
    at_once = model.set_params(learning_rate=1, epochs=1).fit(target)
    rows["at rate 1: epoch 1"] = at_once.replay(target), ORANGE
    rows["likelihood"] = TDDM(cues="none").fit(target).replay(target), TEAL
    return _drawn(target, rows)


def with_hidden_unit(spans: list[int], repeats: int) -> Any:
    """Each solver's output and hidden unit, once it has learned such a rhythm."""
    target, rows = _rhythm(spans, repeats), {}
    paper, ours = LTDDM(1, cues="none", solver="paper"), LTDDM(1, cues="none")
    for name, model, color in (("paper's rule", paper, ORANGE), ("likelihood", ours, TEAL)):
        states = model.fit(target).trace(target).query("layer == 'hidden'").state
        rows[f"{name}: output"] = model.replay(target), color
        rows[f"{name}: hidden unit"] = Events.from_array(states), BLUE
    return _drawn(target, rows)


def _rhythm(spans: list[int], repeats: int) -> Events:
    return Events.from_array(np.tile(np.repeat(np.arange(len(spans)) % 2, spans), repeats))


def _drawn(target: Events, rows: dict[str, tuple[Events, str]]) -> Any:
    rows = {"target": (target, INK)} | rows
    outputs, colors = zip(*rows.values(), strict=True)
    together = Events.from_array(np.hstack([output.to_array() for output in outputs]), rows)
    axes = new_figure(0.65 + 0.27 * len(rows)).subplots()
    raster(axes, together, np.take(colors, together.spans.stream))
    axes.vlines(target.spans.on, -0.5, len(rows), SHADE, linewidth=0.8, zorder=0)
    axes.set_xlabel("step")
    return axes.figure
