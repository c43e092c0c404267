"""Both halves of the model: the paper's song recalled, and unseen events forecast."""

from pathlib import Path

import numpy as np
import pandas as pd

from ltddm import datasets
from ltddm.data.events import Events
from ltddm.experiment.runs import MEASURES, PRINTED
from ltddm.experiment.tasks import HIDDEN
from ltddm.metrics import score
from ltddm.network.estimators import LTDDM, TDDM
from ltddm.plots.forecasts import plot_forecast
from ltddm.plots.look import BLUE, MUTED, ORANGE, TEAL, new_figure, save, styled
from ltddm.plots.raster import overlay, raster

ORDERS = 400  # more than the workshop gets in a day


@styled()
def recall(path: Path) -> pd.DataFrame:
    """Learn the song with both solvers, and draw it. Gives the scores, beside the paper's."""
    song = datasets.music()
    paper, ours = LTDDM(HIDDEN, solver="paper").fit(song), LTDDM(HIDDEN).fit(song)
    rows = {
        (f"{name}, as printed in the paper", "replay"): dict(PRINTED.T["Music", name])
        for name in ("LSTM", "LTDDM")
    }
    for name, model in (("LTDDM, paper's rule", paper), ("LTDDM, likelihood", ours)):
        rows[name, "replay"] = vars(score(song, model.replay(song)))
        rows[name, "generate"] = vars(score(song, model.generate(song.n_steps)))

    *rolls, bottom = new_figure(7).subplots(3, sharex=True, height_ratios=[12, 12, 5])
    for axes, output, color, title in (
        (rolls[0], paper.replay(song), ORANGE, "The paper's rule, hearing the song"),
        (rolls[1], ours.generate(len(song)), TEAL, f"LTDDM(hidden={HIDDEN}), playing from memory"),
    ):
        overlay(axes, song.select(song.names[::-1]), output.select(song.names[::-1]), color)
        axes.set_title(title, color=color, fontsize=13)
        axes.set_title(_verdict(song, output), loc="right", fontweight="normal", color=MUTED)
    states = ours.trace(song).query("layer == 'hidden'").pivot(index="time", columns="unit")
    raster(bottom, Events.from_array(states["state"]), BLUE, 0.4)
    bottom.set_title(f"The {ours.n_hidden_} hidden units that it found")
    bottom.set_xlabel("time, in 32nd notes (grey: the song as written)")
    save(bottom.figure, path)
    table = pd.DataFrame(rows).T[MEASURES].astype(float).round(2)
    return table.reset_index(names=["model", "protocol"])


def _verdict(song: Events, output: Events) -> str:
    """How many notes have the right pitch, start and length, and how many others there are."""
    written, played = song.to_frame(), output.to_frame()
    right = len(written.merge(played))
    return f"{right} of {len(written)} notes exact, {len(played) - right} wrong"


@styled()
def forecast(path: Path) -> str:
    """Learn one day of a workshop, and draw the forecast of another. Gives the score in words."""
    known, unseen = _workshop("2025-03-03", seed=0), _workshop("2025-03-04", seed=1)
    model, plain = LTDDM().fit([known]), TDDM(cues="none").fit([known])  # each day starts afresh
    title = "A made-up workshop, on a day that it has not seen"
    figure = plot_forecast(model, unseen, within="20s", path=path)
    figure.suptitle(title, x=0.01, ha="left", weight="bold", color=TEAL)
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
