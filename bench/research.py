"""Every figure and picture in the manual's pages on the paper's experiment and on research.

    python bench/research.py [PART...]

The parts are experiment, demo, animal-timing, melodies, ectopic-beats and diagrams, and by default
all are run. Figures are printed, the tables of docs/experiment.md are rewritten, and pictures go
into docs/images. The Keras models are left to `ltddm reproduce`, since they take half an hour.
The public data is found by LTDDM_DATA.
"""

import re
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
from rich.progress import track

from ltddm.experiment import demo, figures, models, runs, tasks
from ltddm.plots.look import styled

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGES = ("animal-timing", "melodies", "ectopic-beats", "diagrams")
KERAS = (models.NARROW, models.WIDE, models.FORWARD)
FORMATS = {"f1": ".2f", "ste": ",.0f", "log_likelihood": ".2f", "in_band": ".0%"}
FORMATS |= {"converged": ".0f", "cpu_seconds": ".3f"}
# A comment above a table says what it holds: the readings, data, protocol and measures.
TABLE = re.compile(r"(?m)^<!-- (first|second); (.*); (.*); (.*) -->\n(?:\n|\|.*\n)+")


def refreshed(table: re.Match[str], scores: dict[str, pd.DataFrame]) -> str:
    """The table, with new figures in the rows of those models that were run."""
    text, (readings, data, protocol, measures) = table[0], table.groups()
    chosen = scores[readings].query(f"data == '{data}' and protocol == '{protocol}'")
    for model, rows in chosen.groupby("model"):
        cells = [
            cell(row[measure], measure)
            for row in rows.to_dict("records")
            for measure in measures.split()
        ]
        line = f"| {model} | {' | '.join(cells)} |"
        text = re.sub(rf"(?m)^\| {re.escape(str(model))} \|.*", line, text)
    return text


def cell(value: float, measure: str) -> str:
    if pd.isna(value):
        return ""
    return format(value, FORMATS[measure]) if value < 1e7 else f"{value:.1e}".replace("+0", "")


def run_on(chosen: list[tasks.Task]) -> list[runs.Run]:
    """Every model but those of Keras."""
    pairs = [
        (task, entrant)
        for task in chosen
        for entrant in models.entrants(task.hidden, models.Effort())
        if entrant.name not in KERAS
    ]
    return [runs.run(*pair) for pair in track(pairs, "Training")]


def experiment() -> None:
    loaded = [load() for load in tasks.papers().values()]
    first, second = ([task for task in loaded if task.main == main] for main in (True, False))
    done = {"first": run_on(first), "second": run_on(second)}
    scores = {k: pd.DataFrame(row for run in done[k] for row in run.scores) for k in done}
    page = DOCS / "experiment.md"
    text = TABLE.sub(lambda table: refreshed(table, scores), page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    print(*(table[0] for table in TABLE.finditer(text)), sep="")
    with styled():
        figures.overview(scores["first"]).savefig("overview.png", dpi=110)
        figures.calibration(done["first"]).savefig("calibration.png", dpi=110)
        beats = [run for run in done["first"] if run.task.printed == "Heartbeat"]
        figures.stream_curves(beats).savefig("curves.png", dpi=110)


def main() -> None:
    with chdir(DOCS / "images"):
        for part in sys.argv[1:] or ("experiment", "demo", *PAGES):
            print(f"\n# {part}")
            if part == "experiment":
                experiment()
            elif part == "demo":
                print(demo.recall(Path("demo.png")).to_string())
                print(demo.forecast(Path("demo-forecast.png")))
            else:
                text = (DOCS / f"{part}.md").read_text("utf-8")
                exec("\n".join(re.findall(r"(?ms)^```python\n(.*?)^```$", text)), {})


if __name__ == "__main__":
    main()
