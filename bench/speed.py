"""Measures every speed in one run, and writes the tables and the plot of docs/speed.md.

It takes under ten minutes on an idle Linux machine, and finds its data by LTDDM_DATA.
"""

import os
import platform
import re
from collections.abc import Iterator
from datetime import date
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure
from rich.console import Console
from rich.markdown import Markdown

import forecast_speed
import network_speed
from ltddm.plots.raster import PREDICTION, save
from network_speed import Race

DOCS = Path(__file__).parents[1] / "docs"
PROGRESS = Console(stderr=True)


def forecaster() -> Iterator[Race]:
    micro = forecast_speed.against_river()
    for work in ("learn_many", "learn_one and predict_one"):
        peer, ours = (micro[f"{name}, us an event"] / 1e6 for name in ("River k-NN", work))
        yield Race(f"the forecaster's {work}, for each event", "River k-NN", peer, ours)


def duration(seconds: float) -> str:
    size, unit = next(p for p in ((1, "s"), (1e-3, "ms"), (0, "µs")) if seconds >= p[0])
    return f"{seconds / (size or 1e-6):.3g} {unit}"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name = re.findall(r"model name\s*: (.*)", cpu) or [platform.machine()]
    simd = "AVX-512" if "avx512f" in cpu else "AVX2" if "avx2" in cpu else "no AVX"
    peers = ", ".join(f"{p} {version(p)}" for p in ("tensorflow", "keras", "river", "numpy"))
    return f"Measured on {date.today()}: {os.cpu_count()} cores of {name[0]} ({simd}); {peers}."


def plot(races: list[Race]) -> None:
    figure = Figure((9, 0.9 + 0.48 * len(races)), layout="constrained")
    axes = figure.subplots()
    ratios = [race.peer_seconds / race.our_seconds for race in races]
    labels = [f"{race.work}\nagainst {race.peer}" for race in races]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], 0.6, 1, color=PREDICTION, log=True)
    axes.bar_label(bars, [f"{ratio:,.0f}x" for ratio in ratios], padding=4)
    axes.set(xlim=(1, 3 * max(ratios)), xlabel="times as fast as the peer")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    save(figure, DOCS / "images" / "speed.png")


def main() -> None:
    sections = {}
    # These come first, while no peer has left threads or memory in this process.
    for name, parts in {
        "The network": ("threads", "growth", "fine_clock", "simd", "start_up"),
        "The forecaster": ("threads", "growth", "nsrdb"),
    }.items():
        module = network_speed if name == "The network" else forecast_speed
        rows = []
        for part in parts:
            with PROGRESS.status(f"{name}: {part}"):
                rows += [[what, number(value)] for what, value in getattr(module, part)().items()]
        sections[name] = table(["measure", "result"], rows)

    races: list[Race] = []
    for race in (forecaster, network_speed.ste, network_speed.epochs, network_speed.song):
        with PROGRESS.status(f"Beside the peers: {race.__name__}"):
            races[:0] = race()
    plot(races)
    rows = [
        [work, peer, duration(theirs), duration(ours), f"**{theirs / ours:,.0f}x**"]
        for work, peer, theirs, ours in races
    ]
    sections = {
        "Beside the peers": table(["work", "peer", "peer's time", "ltddm", "ratio"], rows)
    } | sections

    text = "\n\n".join([machine(), *(f"## {name}\n\n{body}" for name, body in sections.items())])
    Console(width=150).print(Markdown(text))
    page, marker = DOCS / "speed.md", "<!-- written by bench/speed.py -->"
    before, _, after = page.read_text().split(marker)
    page.write_text(f"{before}{marker}\n{text}\n{marker}{after}")


if __name__ == "__main__":
    main()
