"""The look that every figure shares, and how one is made and saved."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from ltddm.extras import require
from ltddm.io.write import printable
from ltddm.storage import StrPath, replace

INK, MUTED, SHADE = "#22272e", "#6b7480", "#d5dae0"
ORANGE, TEAL, BLUE, RED = "#e8590c", "#0b8f6a", "#1c7ed6", "#c92a2a"
WIDTH = 12  # inches
MOST_ROWS = 12  # of panels


@contextmanager
def styled() -> Iterator[None]:
    """Draw with the settings in look.mplstyle. It is also a decorator."""
    with require("matplotlib", "plot").rc_context(fname=Path(__file__).with_suffix(".mplstyle")):
        yield


def new_figure(height: float, width: float = WIDTH, *, shown: bool = False) -> Any:
    """A figure of so many inches. pyplot keeps one that is `shown`, for show() and notebooks."""
    if shown:
        return require("matplotlib.pyplot", "plot").figure(figsize=(width, height))
    return require("matplotlib.figure", "plot").Figure((width, height))


def panels(
    names: list[str], height: float, width: float, path: StrPath | None, **layout: Any
) -> tuple[Any, Any]:
    """A figure and its grid of axes, with a row of this size in inches for each name."""
    rows = min(len(names), MOST_ROWS)
    figure = new_figure(1 + height * rows, width, shown=path is None)
    grid = figure.subplots(rows, squeeze=False, **layout)
    for name, axes in zip(names, grid[:, 0], strict=False):
        text = textwrap.fill(label(name, 54), 18)
        axes.set_ylabel(text, rotation=0, ha="right", va="center", color=INK)
    if len(names) > rows:
        figure.supxlabel(f"{rows} of {len(names):,} rows are shown: choose with streams=.", size=10)
    return figure, grid


def save(figure: Any, path: StrPath | None) -> Any:
    if path is not None:
        figure.savefig(picture := io.BytesIO(), format=Path(path).suffix[1:] or "png")
        replace(path, picture.getvalue())
    return figure


def label(text: str, width: int = 32) -> str:
    """A user's text, cut to a width, in which matplotlib finds no formula."""
    text = printable(text)
    return (text if len(text) <= width else f"{text[: width - 1]}…").replace("$", r"\$")


def name_time(axes: Any, start: Any, timed: bool) -> None:
    """Label an axis of time. Its own note of the date is the last tick's, which would mislead."""
    since = f", from {start:%Y-%m-%d %H:%M}" if isinstance(start, datetime) else ""
    axes.set_xlabel(f"time{since}" if timed else "step")
    if since:  # a tick for a day would have only its number
        axes.xaxis.update_units(start)
        dates = axes.xaxis.get_major_formatter()
        dates.formats[2] = dates.zero_formats[2] = dates.zero_formats[3] = "%b %d"
    axes.xaxis.get_offset_text().set_alpha(0 if since else 1)
