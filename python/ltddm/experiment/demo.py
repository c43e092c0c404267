"""Both halves of the model: the paper's song recalled, and unseen events forecast."""

import textwrap
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltddm import datasets
from ltddm.data.events import Events
from ltddm.experiment import style
from ltddm.experiment.runs import MEASURES, PRINTED
from ltddm.experiment.tasks import HIDDEN
from ltddm.metrics import score
from ltddm.network.estimators import LTDDM, TDDM
from ltddm.plots.forecasts import plot_forecast
from ltddm.plots.raster import raster, save

ORDERS = 400  # more than the workshop gets in a day


def recall(path: Path) -> tuple[pd.DataFrame, str]:
    """Learn the song with both solvers, and draw it. Gives the scores, and the songs in words."""
    song = datasets.music()
    paper, ours = LTDDM(HIDDEN, solver="paper"), LTDDM(HIDDEN)
    rows: dict[tuple[str, str], dict[str, Any]] = {
        (f"{name}, as printed in the paper", "replay"): dict(PRINTED.T["Music", name])
        for name in ("LSTM", "LTDDM")
    }
    story = f"the song\n    {_melody(song)}"
    for name, model in (("paper's rule", paper), ("likelihood", ours)):
        began = time.perf_counter()
        model.fit(song)
        story += f"\n{name}, trained in {time.perf_counter() - began:.2f} s: "
        played = model.generate(song.n_steps)
        story += f"{_verdict(song, played)}\n    {_melody(played)}"
        for protocol, output in (("replay", model.replay(song)), ("generate", played)):
            rows[f"LTDDM, {name}", protocol] = vars(score(song, output))

    with style.styled():
        figure = style.figure(7)
        top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=[12, 12, 5])
        _roll(top, song, paper.replay(song), style.ORANGE, "The paper's rule, hearing the song")
        _roll(middle, song, played, style.TEAL, "LTDDM(hidden=12), playing from memory")
        states = ours.trace(song).query("layer == 'hidden'").pivot(index="time", columns="unit")
        raster(bottom, Events.from_array(states["state"]), color=style.BLUE, height=0.4)
        bottom.set_title(f"The {ours.n_hidden_} hidden units that it found")
        bottom.set_xlabel("time, in 32nd notes (grey: the song as written)")
        save(figure, path)
    table = pd.DataFrame(rows).T[MEASURES].astype(float).round(2)
    return table.reset_index(names=["model", "protocol"]), story


def forecast(path: Path) -> str:
    """Learn one day of a workshop, and draw the forecast of another. Gives the score in words."""
    known, unseen = _workshop("2025-03-03", seed=0), _workshop("2025-03-04", seed=1)
    model, plain = LTDDM().fit([known]), TDDM(cues="none").fit([known])  # each day starts afresh
    with style.styled():
        figure = plot_forecast(model, unseen, within="20s", path=path)
        title = "A made-up workshop, on a day that it has not seen"
        figure.suptitle(title, x=0.01, ha="left", weight="bold", color=style.TEAL)
        save(figure, path)
    return (
        f"{title}, in which orders come at random and set off machines:\n    an event surprises it "
        f"by {-model.score(unseen):.2f} nats, and a plain timer by {-plain.score(unseen):.2f}"
    )


def _workshop(day: str, seed: int) -> Events:
    """An order starts the press, which usually starts the dryer. The pump keeps its own time."""
    rng = np.random.default_rng(seed)
    order = (90 + rng.exponential(120, ORDERS)).cumsum()
    press = order + rng.normal(35, 3, ORDERS)
    dryer = (press + rng.normal(50, 4, ORDERS))[rng.random(ORDERS) < 0.8]
    pump = rng.normal(200, 8, ORDERS).cumsum()
    times = {"order": order, "press": press, "dryer": dryer, "pump": pump}
    midnight = pd.Timestamp(day)
    dated = {name: midnight + pd.to_timedelta(own, "s") for name, own in times.items()}
    return Events.from_times(dated, "1s").between(end=midnight + pd.Timedelta("18h"))


def _verdict(song: Events, output: Events) -> str:
    """How many notes have the right pitch, start and length, and how many others there are."""
    written, played = song.to_frame(), output.to_frame()
    right = len(written.merge(played))
    return f"{right} of {len(written)} notes exact, {len(played) - right} wrong"


def _melody(events: Events) -> str:
    return textwrap.shorten(" ".join(events.to_frame().stream), 88, placeholder=" ...") or "silence"


def _roll(axes: Any, song: Events, output: Events, color: str, title: str) -> None:
    falling = song.names[::-1]
    style.overlay(axes, song.select(falling), output.select(falling), color)
    axes.set_title(title, color=color, fontsize=13)
    summary = f"{_verdict(song, output)}   |   F1 {score(song, output).f1:.2f}"
    axes.set_title(summary, loc="right", fontweight="normal", color=style.MUTED)
