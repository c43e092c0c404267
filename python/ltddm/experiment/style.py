"""The look that every figure shares."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from ltddm.data.events import Events
from ltddm.extras import require
from ltddm.io.write import printable
from ltddm.plots.raster import HIDDEN, raster

INK, MUTED, SHADE = "#22272e", "#6b7480", "#d5dae0"
ORANGE, TEAL, VIOLET = "#e8590c", "#0b8f6a", "#7048e8"
_SETTINGS = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10.5,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11.5,
    "axes.titleweight": "bold",
    "grid.color": "#eceff2",
    "legend.frameon": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "svg.fonttype": "none",
}


@contextmanager
def styled() -> Iterator[None]:
    with require("matplotlib", "plot").rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, which the browser draws
        yield


def figure(width: float, height: float) -> Any:
    return require("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def svg(drawn: Any) -> bytes:
    picture = io.BytesIO()
    drawn.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()


def title(axes: Any, text: str) -> None:
    axes.set_title(printable(text), parse_math=False)


def overlay(axes: Any, truth: Events, output: Events, color: str) -> None:
    """The output as thin bars, over the truth as pale wide ones."""
    names = tuple(map(printable, truth.names))
    raster(axes, replace(truth, streams=names), color=SHADE, height=0.8)
    raster(axes, replace(output, streams=names), color=color, height=0.36)


def hidden_states(axes: Any, trace: pd.DataFrame) -> None:
    """The hidden units of a trace that has every step."""
    rows = trace[trace.layer == "hidden"]
    states = rows.state.to_numpy().reshape(rows.unit.nunique(), -1).T
    raster(axes, Events.from_array(states), color=HIDDEN, height=0.4)
