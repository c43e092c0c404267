"""Rasters put each bar at its time, and keep names as text."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm import Events
from ltddm.plots import raster

dates = pytest.importorskip("matplotlib.dates")


def bars(axes):
    """The start and the end of each bar that was drawn first."""
    return np.array([path.vertices[:2, 0] for path in axes.collections[0].get_paths()])


def test_names_stay_text_in_an_svg(tmp_path):
    ltddm.plot(Events.from_array(np.eye(3), ["$x$", "a\x1b[2J", "<b>"]), path=tmp_path / "a.svg")
    assert {"$x$", r"a\x1b[2J", "<b>"} <= set(
        ElementTree.parse(tmp_path / "a.svg").getroot().itertext()
    )


def test_dates_are_drawn_in_their_own_zone(tmp_path):
    times = pd.date_range("2025-03-01 01:00", periods=5, freq="h", tz="Asia/Tokyo")
    (axes,) = ltddm.plot(Events.from_times({"a": times}, "1min"), path=tmp_path / "a.png").axes
    assert bars(axes)[:, 0] == pytest.approx(dates.date2num(times), abs=1e-6)
    assert {"01:00", "05:00"} <= {text.get_text() for text in axes.get_xticklabels()}
    assert axes.get_xlabel() == "time, from 2025-03-01 01:00"


def test_a_crowd_is_drawn_as_few_bars_that_keep_its_gaps(tmp_path):
    times = 10 * np.r_[: raster.MOST_BARS, 2 * raster.MOST_BARS : 3 * raster.MOST_BARS]
    (axes,) = ltddm.plot(Events.from_times({"a": times}, 1), path=tmp_path / "a.png").axes
    thirds = 10 * raster.MOST_BARS * np.arange(4)
    assert bars(axes).ravel() == pytest.approx(thirds, abs=times[-1] / raster.COLUMNS)


def test_hidden_units_are_drawn_where_the_trace_has_them_on(tmp_path):
    steps = {"time": [0, 3, 4, 50, 51, 99] * 2, "state": [0, 0, 1, 1, 0, 1, 1, 1, 0, 0, 0, 0]}
    trace = pd.DataFrame(steps).assign(unit=np.repeat(["a", "b"], 6), layer="hidden")
    figure = ltddm.plot(np.zeros(100), hidden=trace, path=tmp_path / "a.png")
    assert bars(figure.axes[1]).tolist() == [[4, 51], [99, 100], [0, 4]]
