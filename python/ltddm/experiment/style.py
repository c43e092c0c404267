"""The look that every figure shares."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ltddm.data.events import Events
from ltddm.extras import require
from ltddm.io.write import printable
from ltddm.plots.raster import raster

INK, MUTED, SHADE = "#22272e", "#6b7480", "#d5dae0"
ORANGE, TEAL, BLUE = "#e8590c", "#0b8f6a", "#1c7ed6"
WIDTH = 12  # inches
SETTINGS = Path(__file__).with_name("figures.mplstyle")


@contextmanager
def styled() -> Iterator[None]:
    with require("matplotlib", "plot").rc_context(fname=SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, which the browser draws
        yield


def figure(height: float) -> Any:
    return require("matplotlib.figure", "plot").Figure((WIDTH, height), layout="constrained")


def overlay(axes: Any, truth: Events, output: Events, color: str) -> None:
    """The output as thin bars, over the truth as pale wide ones."""
    names = tuple(map(printable, truth.names))
    raster(axes, replace(truth, streams=names), color=SHADE, height=0.8)
    raster(axes, replace(output, streams=names), color=color, height=0.36)
