"""Measures every speed in one run, and writes the tables and the plot of docs/speed.md.

Name any parts to run only those, which prints their rows and leaves the page alone. It needs
Linux and two idle cores, and finds its data by LTDDM_DATA.
"""

import argparse
import os
import platform
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import forecast_speed
import job_speed
import network_speed
import question_speed
import unseen
import watch_speed
from ltddm.plots.look import INK, ORANGE, new_figure, save, styled
from report import PROGRESS, Figure, Race, geometric, rewrite, show, table, times
from tasks import DRUMMERS, EXTRA, FROM_NOW
from timing import apart

DOCS = Path(__file__).parents[1] / "docs"
PEERS = ("tensorflow", "keras", "lightgbm", "river", "numpy")


class Section(NamedTuple):
    title: str
    text: str
    race: Race | None = None  # its times in short, for the plot


Result = Race | Figure | Section


def mean_race(work: str, peer: str, results: pd.DataFrame) -> Race:
    seconds = (geometric(results[side]) for side in ("peer seconds", "seconds"))
    return Race(work, peer, *seconds)


def sequences() -> Iterator[Section]:
    results = unseen.Bench().sequences()
    race = mean_race("`fit` on unseen sequences", "recurrent point process", results)
    yield Section("Unseen sequences", unseen.sequences_table(results), race)


def from_now() -> Iterator[Section]:
    for title, tasks in {
        "From now": FROM_NOW,
        "From now, on eight more recordings": EXTRA,
        "From now, on six more performances of groove": DRUMMERS,
    }.items():
        results = unseen.Bench().from_now(tasks)
        race = mean_race(f"`fit` and all questions {title.lower()}", "LightGBM", results)
        yield Section(title, unseen.from_now_table(results), race)


PARTS: dict[str, Callable[[], Iterable[Result]]] = {
    "sequences": sequences,
    "from-now": from_now,
    "song": network_speed.song,
    "epochs": network_speed.epochs,
    "river": forecast_speed.river,
    "ste": network_speed.ste,
    "streams": network_speed.streams,
    "simd": network_speed.simd,
    "threads": network_speed.threads,
    "growth": network_speed.growth,
    "fine-clock": network_speed.fine_clock,
    "questions": question_speed.questions,
    "jobs": job_speed.jobs,
    "verbs": network_speed.verbs,
    "forecaster": forecast_speed.scaling,
    "watch": watch_speed.watch,
    "start-up": network_speed.start_up,
}


def measure(part: str) -> list[Result]:
    PROGRESS.quiet = True  # the process that waits for this one shows the progress
    return list(PARTS[part]())


def machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name = re.findall(r"model name\s*: (.*)", cpu) or [platform.machine()]
    simd = "AVX-512" if "avx512f" in cpu else "AVX2" if "avx2" in cpu else "no AVX"
    peers = ", ".join(f"{peer} {version(peer)}" for peer in PEERS)
    return f"Measured on {date.today()}: {os.cpu_count()} cores of {name[0]} ({simd}); {peers}."


@styled()
def plot(races: list[Race]) -> None:
    figure = new_figure(0.9 + 0.42 * len(races), 10)
    axes = figure.subplots()
    ratios = [race.ratio for race in races]
    labels = [f"{race.work}\nagainst {race.peer}".replace("`", "") for race in races]
    colours = [ORANGE if ratio >= 1 else "grey" for ratio in ratios]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], 0.6, 1, color=colours, log=True)
    axes.bar_label(bars, [times(ratio) for ratio in ratios], padding=4, fontsize=9)
    least = min(ratios) / 80 if min(ratios) < 1 else 1  # a loss needs room for its label
    axes.set(xlim=(least, 4 * max(ratios)), xlabel="times as fast as the peer")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set_ylim(len(races) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, labelsize=9, labelcolor=INK)
    axes.spines["left"].set_visible(False)
    save(figure, DOCS / "images" / "speed.png")


def set_out(results: list[Result]) -> str:
    races, figures = ([r.cells() for r in results if type(r) is kind] for kind in (Race, Figure))
    sections = [result for result in results if isinstance(result, Section)]
    sections += [Section("Other work, beside the peers", table(races))] if races else []
    sections += [Section("By itself", table(figures))] if figures else []
    return "\n\n".join(f"## {title}\n\n{text}" for title, text, _ in sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(PARTS)}")
    parts = parser.parse_args().parts
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part named {', '.join(sorted(unknown))}")
    results = []
    for part in parts or PARTS:
        with PROGRESS.status(f"Measuring {part}"):
            measured = apart(measure, part)
        show(set_out(measured))  # at once, so that a later failure loses nothing
        results += measured
    if not parts:
        rewrite(DOCS / "speed.md", __file__, f"{machine()}\n\n{set_out(results)}")
        races = (result.race if isinstance(result, Section) else result for result in results)
        plot([race for race in races if isinstance(race, Race)])


if __name__ == "__main__":
    main()
