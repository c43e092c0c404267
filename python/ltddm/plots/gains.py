"""What drives a network of hidden timers."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from ltddm import _core
from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.network import timers
from ltddm.network.estimators import NetworkModel
from ltddm.network.inputs import Inputs
from ltddm.network.scales import THINGS, WHOLE, Scale, figure, source, switch
from ltddm.plots import look
from ltddm.plots.look import BLUE, INK, MUTED, ORANGE, SHADE, label
from ltddm.storage import StrPath

MOST_TIMERS = 3  # across the picture
MOST_TICKS, MOST_NAMES = 6, 8  # along an axis of readings, and of things
MINOR = 0.1  # the least strength of a timer, as a share of its row's strongest
VISIBLE = 1.2  # the least ratio of a timer's highest gain to its lowest
LEAST_REACH, MOST_REACH = 2, 100  # of the scale of gains, on either side of 1
ROOM = 55  # for the letters of labels that lie level under a panel
TIMES = "\N{MULTIPLICATION SIGN}"


@look.styled()
def plot_gains(
    model: NetworkModel, streams: Sequence[str] | None = None, *, path: StrPath | None = None
) -> Any:
    """Draw how each stream's strongest timers move its rate, and return the matplotlib figure.

    A line is the factor on the rate in each phase, over bars that count the training events there.
    A pair of timers is a map of that factor. `streams` chooses some by name. With a `path` the
    figure is saved there.

    >>> beats = Events.from_times({"beat": np.random.default_rng(0).normal(60, 2, 99).cumsum()}, 1)
    >>> figure = ltddm.plot_gains(ltddm.LTDDM().fit(beats), path="gains.png")
    """
    inputs = model.fitted_.inputs
    chosen = {
        mark: effects
        for mark, effects in timers.effects(model.fitted_).items()
        if streams is None or source(inputs, mark) in np.atleast_1d(streams)
    }
    if not chosen:
        raise BadValue("no hidden timer drives these streams: describe() says what the model does")
    # If there is no room for all, those come first whose timers explain most.
    marks = sorted(chosen, key=lambda mark: -chosen[mark][0].strength * sum(chosen[mark][0].events))
    rows = [(mark, row) for mark in marks for row in _rows(chosen[mark])]
    shown = sorted(rows[: look.MOST_ROWS], key=lambda pair: pair[0])
    columns = max(len(row) for _, row in shown)
    names = [switch(inputs, mark) for mark, _ in (*shown, *rows[len(shown) :])]
    picture, grid = look.panels(names, 2.5, 2 + 4.8 * columns, path, ncols=columns)
    for (_, row), panels in zip(shown, grid, strict=True):
        for axes, effect in zip(panels, row, strict=False):
            (_pair if effect.across.edges else _single)(axes, inputs, effect)
        for axes in panels[len(row) :]:
            axes.remove()
    picture.suptitle(
        "The factor on each stream's rate, other things being equal.\n"
        "Grey counts the training events. Scales are stretched where those are dense.",
        size=10,
    )
    return look.save(picture, path)


def _rows(effects: list[_core.Effect]) -> list[list[_core.Effect]]:
    """The strongest timers that would not look flat, and then a row for the user's own values."""
    first, *rest = effects
    rest = [one for one in rest if max(one.gains) >= VISIBLE * min(one.gains)]
    main = [first, *(one for one in rest if one.strength >= MINOR * first.strength)][:MOST_TIMERS]
    given = [one for one in rest[len(main) - 1 :] if one.along.given or one.across.given]
    return [main, given[:MOST_TIMERS]] if given else [main]


def _single(axes: Any, inputs: Inputs, effect: _core.Effect) -> None:
    """Phases are drawn equally wide, since they are narrow where the events are."""
    gains, events = np.array(effect.gains), np.array(effect.events)
    shown = _phases(axes.xaxis, Scale(inputs, effect.along), events)
    seen = _seen(gains[shown], events[shown])
    edges, shown, counts = np.arange(seen.start, seen.stop + 1), shown[seen], axes.twinx()
    if effect.along.unit in THINGS:
        axes.plot(edges[:-1] + 0.5, gains[shown], "o", color=ORANGE)
    else:
        axes.stairs(gains[shown], edges, baseline=None, color=ORANGE, lw=1.8)
    counts.bar(edges[:-1] + 0.5, events[shown], 0.85, color=SHADE)
    counts.set_ylim(0, 2 * events.max() + 1)
    counts.set_axis_off()
    axes.set_zorder(counts.get_zorder() + 1)
    axes.patch.set_visible(False)

    axes.axhline(1, color=MUTED, lw=0.6, ls=":")
    low, high = min(gains[shown].min(), 1 / LEAST_REACH), max(gains[shown].max(), LEAST_REACH)
    axes.set(yscale="log", xlim=(seen.start, seen.stop), ylim=(low / VISIBLE, high * VISIBLE))
    _factors(axes.yaxis, low, high)
    _title(axes, timers.reading(inputs, effect.along))


def _seen(gains: np.ndarray, events: np.ndarray) -> slice:
    """Without an outer phase that has no events and yet no low gain: the data was never in it."""
    lows = np.minimum(gains[[1, -2]], 1 / VISIBLE) if len(gains) > 2 else np.inf
    first, last = (events[[0, -1]] == 0) & (gains[[0, -1]] >= lows)
    return slice(int(first), len(gains) - int(last))


def _pair(axes: Any, inputs: Inputs, effect: _core.Effect) -> None:
    shape = len(effect.across.edges) + 1, -1
    gains, events = np.reshape(effect.gains, shape), np.reshape(effect.events, shape)
    columns = _phases(axes.xaxis, Scale(inputs, effect.along), events.sum(axis=0))
    rows = _phases(axes.yaxis, Scale(inputs, effect.across), events.sum(axis=1))
    gains, events = gains[np.ix_(rows, columns)], events[np.ix_(rows, columns)]
    reach = np.clip(max(gains.max(), 1 / gains.min()), LEAST_REACH, MOST_REACH)
    colors = require("matplotlib.colors", "plot")
    shades = colors.LinearSegmentedColormap.from_list("gains", [BLUE, "white", ORANGE])
    cells = axes.pcolormesh(gains, cmap=shades, norm=colors.LogNorm(1 / reach, reach))
    down, along = np.nonzero(events)
    axes.scatter(along + 0.5, down + 0.5, 30 * events[down, along] / events.max(), MUTED, lw=0)
    key = axes.figure.colorbar(cells, cax=axes.inset_axes((1.02, 0, 0.03, 1)))
    _factors(key.ax.yaxis, 1 / reach, reach)
    across, up = (timers.reading(inputs, one) for one in (effect.along, effect.across))
    _title(axes, f"across: {across}", f"up: {up}")


def _phases(axis: Any, scale: Scale, events: np.ndarray) -> np.ndarray:
    """Label an axis, and give the phases that it has. Of many things, it has the busiest."""
    shown, slanted = np.arange(len(events)), axis.axis_name == "x"
    if scale.unit in THINGS:
        if len(events) > MOST_NAMES:
            shown = np.sort(np.argsort(-events)[: np.clip(np.count_nonzero(events), 2, MOST_NAMES)])
        places, names = np.arange(len(shown)) + 0.5, np.array(scale.phases())[shown].tolist()
    elif len(events) <= (MOST_NAMES if scale.unit in WHOLE else MOST_TICKS):
        places, names = shown + 0.5, scale.phases()
    else:
        places, names = _landmarks(scale)
    slant = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"}
    closest = np.diff(np.sort(places)).min(initial=len(shown)) / len(shown)  # of the axis
    crowded = slanted and max(map(len, names), default=0) > ROOM * closest
    axis.set_ticks(places, [label(name, 26) for name in names], size=8, **slant if crowded else {})
    return shown


def _landmarks(scale: Scale) -> tuple[Any, list[str]]:
    """A round reading near each of a few evenly spaced places, where phase k begins at k."""
    edges, ticks = np.array(scale.edges), {}
    places = np.arange(1, len(edges) + 1)
    width = (len(edges) + 1) / (MOST_TICKS - len(scale.absent))
    if scale.unit in WHOLE:
        every = math.ceil(width)
        ticks = dict(zip(scale.borders[::every], places[::every] + 0.5, strict=True))
    elif len(edges):
        for middle in np.arange(1 + width / 4, len(edges) + width / 4, width):
            low, high = np.interp([middle - width / 4, middle + width / 4], places, edges)
            value, words = scale.landmark(low, high) if low < high else (low, "")
            ticks[words or scale.borders[scale.edges.index(low)]] = np.interp(value, edges, places)
    ticks |= dict.fromkeys(scale.absent, len(edges) + 1.5)
    return list(ticks.values()), list(ticks)


def _factors(axis: Any, low: float, high: float) -> None:
    """Ticks at round factors, with 1 among them."""
    decades = math.log10(high / low)
    powers = 10.0 ** (np.arange(-30, 31) * math.ceil(decades / (MOST_TICKS - 1)))
    ticks = np.outer(powers, [1, 2, 5] if decades < 2 else [1]).ravel()
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    words = (
        f"{TIMES}{figure(t)}" if t >= 1 else f"\N{DIVISION SIGN}{figure(1 / t)}" for t in ticks
    )
    axis.set_ticks(ticks, list(words), size=8)
    axis.set_ticks([], minor=True)


def _title(axes: Any, *lines: str) -> None:
    text = "\n".join(textwrap.fill(label(line, 120), 60) for line in lines)
    axes.set_title(text, size=9, weight="normal", color=INK)
