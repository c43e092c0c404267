"""The paper's song, learned by both solvers."""

import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ltddm import datasets
from ltddm.baselines.base import clocks
from ltddm.data.events import Events
from ltddm.experiment import style
from ltddm.experiment.paper import PRINTED
from ltddm.experiment.scores import MEASURES
from ltddm.metrics import score
from ltddm.network.estimators import LTDDM
from ltddm.plots.raster import save
from ltddm.storage import StrPath


@dataclass(frozen=True)
class Take:
    """One solver's two ways through the song."""

    name: str
    model: LTDDM
    seconds: float
    replayed: Events
    generated: Events


def learn() -> tuple[Events, list[Take]]:
    song, takes = datasets.music(), []
    for name, model in (
        ("paper's rule", LTDDM(hidden=12, solver="paper")),
        ("likelihood", LTDDM(hidden=12)),
    ):
        began = clocks()
        model.fit(song)
        seconds = (clocks() - began)[0]
        takes.append(Take(name, model, seconds, model.replay(song), model.generate(song.n_steps)))
    return song, takes


def table(song: Events, takes: list[Take]) -> pd.DataFrame:
    rows: list[dict[str, Any]] = [
        {"model": f"{name}, as printed in the paper", "protocol": "replay"}
        | {measure: PRINTED[measure]["Music", name] for measure in MEASURES}
        for name in ("LSTM", "LTDDM")
    ]
    for take in takes:
        for protocol, output in (("replay", take.replayed), ("generate", take.generated)):
            found = score(song, output)
            scores = {measure: round(getattr(found, measure), 2) for measure in MEASURES}
            rows.append({"model": f"LTDDM, {take.name}", "protocol": protocol} | scores)
    return pd.DataFrame(rows)


def verdict(song: Events, output: Events) -> str:
    """How many notes have the right pitch, start and length, and how many others there are."""
    written, played = song.to_frame(), output.to_frame()
    right = len(written.merge(played))
    return f"{right} of {len(written)} notes exact, {len(played) - right} wrong"


def melody(events: Events) -> str:
    """The first notes, by name."""
    return textwrap.shorten(" ".join(events.to_frame().stream), 88, placeholder=" ...") or "silence"


def draw(song: Events, takes: list[Take], path: StrPath) -> None:
    paper, ours = takes
    with style.styled():
        figure = style.figure(11, 6.6)
        top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=[12, 12, 5])
        _roll(top, song, paper.replayed, style.ORANGE, "The paper's rule, hearing the song as cues")
        _roll(middle, song, ours.generated, style.TEAL, "The default solver, playing from memory")
        if ours.model.n_hidden_:
            style.hidden_states(bottom, ours.model.trace(song))
        bottom.set_title(f"The {ours.model.n_hidden_} hidden timers that it found")
        bottom.tick_params(axis="y", labelleft=False)
        bottom.set_xlabel("time, in 32nd notes (grey: the song as written)")
        bottom.set_xticks(range(0, song.n_steps + 1, 16))
        figure.get_layout_engine().set(hspace=0.07, w_pad=0.2, h_pad=0.13)
        save(figure, path)


def _roll(axes: Any, song: Events, output: Events, color: str, title: str) -> None:
    falling = song.names[::-1]
    style.overlay(axes, song.select(falling), output.select(falling), color)
    axes.set_title(title, color=color, fontsize=13)
    summary = f"{verdict(song, output)}   |   F1 {score(song, output).f1:.2f}"
    axes.set_title(summary, loc="right", fontweight="normal", color=style.MUTED)
    axes.tick_params(axis="y", labelsize=9)
    axes.tick_params(axis="x", length=0)
    axes.spines["bottom"].set_visible(False)
