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

import forecast_speed
import network_speed
import question_speed
import unseen
import watch_speed
from ltddm.plots.look import INK, ORANGE, new_figure, save, styled
from report import PROGRESS, Figure, Race, geometric, rewrite, show, table, times
from tasks import DRUMMERS, EXTRA
from timing import apart

DOCS = Path(__file__).parents[1] / "docs"
PEERS = ("tensorflow", "keras", "lightgbm", "river", "numpy")


class Section(NamedTuple):
    title: str
    text: str


Result = Race | Figure | Section


def sequences() -> Iterator[Result]:
    results = unseen.Bench().sequences()
    for name, row in results.iterrows():
        seconds, accurate = (row["peer seconds"], row["seconds"]), row["likelihood"] >= row["goal"]
        yield Race(f"`fit` on {name}", "recurrent point process", *seconds, 2, 30, accurate)
    means = (geometric(results[side]) for side in ("peer seconds", "seconds"))
    yield Race("`fit`, geometric mean of those eight", "recurrent point process", *means, 6, 30)
    yield Section("Unseen sequences", unseen.sequences_table(results))


def from_now() -> Iterator[Result]:
    results = unseen.Bench().from_now()
    seconds = (geometric(results[side]) for side in ("peer seconds", "seconds"))
    accurate = all(goal.reached for goal in unseen.from_now_goals(results))
    work = "`fit` and all questions from now, geometric mean of eight tasks"
    yield Race(work, "LightGBM", *seconds, 1, 3, accurate)
    yield Section("From now", unseen.from_now_table(results))
    extra = unseen.from_now_table(unseen.Bench().from_now(EXTRA))
    yield Section("From now, on eight more recordings", extra)
    drummers = unseen.from_now_table(unseen.Bench().from_now(DRUMMERS))
    yield Section("From now, on six more performances of groove", drummers)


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
    sections = [Section("Beside the peers", table(races))] if races else []
    sections += [result for result in results if isinstance(result, Section)]
    sections += [Section("By itself", table(figures))] if figures else []
    return "\n\n".join(f"## {title}\n\n{text}" for title, text in sections)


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
        plot([result for result in results if isinstance(result, Race)])
        rewrite(DOCS / "speed.md", __file__, f"{machine()}\n\n{set_out(results)}")


if __name__ == "__main__":
    main()
