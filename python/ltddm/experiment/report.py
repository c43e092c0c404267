"""One HTML file that needs nothing else, with its tables as CSV and its figures as SVG."""

import base64
import os
import platform
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from ltddm import __version__, storage
from ltddm.errors import BadValue
from ltddm.experiment import examples, figures, runs, style
from ltddm.experiment.runs import Results
from ltddm.experiment.scores import MEASURES, tabulate
from ltddm.experiment.tasks import HELD_BACK, TRAINING, Task
from ltddm.extras import require
from ltddm.io.write import as_csv, printable

COSTS = ["converged", "seconds", "cpu_seconds"]
HEADINGS = {
    "f1": "F1",
    "ste": "STE",
    "converged": "epochs to converge",
    "seconds": "wall s",
    "cpu_seconds": "CPU s",
}
MOST_STREAMS = 50


def prepare(folder: Path) -> None:
    """Fail now, not after the training, if the report could not be written."""
    for module in ("matplotlib", "jinja2"):
        require(module, "plot")
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise BadValue(f"cannot write in {folder}")


def write(results: Results, folder: Path) -> pd.DataFrame:
    """Write report.html, three CSV files and the figures, and give the scores."""
    prepare(folder)
    tables = tabulate(results.runs)
    for name, table in tables.items():
        storage.replace(folder / f"{name}.csv", as_csv(table).encode())
    of_paper = bool(results.tasks[0].reading)
    groups = [[task for task in results.tasks if task.main == main] for main in (True, False)]
    with style.styled():
        sections = [_section(results, tables, tasks, folder) for tasks in groups if tasks]
        drawn = (examples.interval, examples.duration, examples.two_intervals) if of_paper else ()
        small = {draw.__name__: _embed(draw(), folder, draw.__name__) for draw in drawn}
    jinja2 = require("jinja2", "plot")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    page = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    ).render(
        of_paper=of_paper,
        sections=sections,
        examples=small,
        notes=results.notes,
        effort=results.effort,
        version=__version__,
        computer=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
    )
    storage.replace(folder / "report.html", page.encode())
    return tables["scores"]


def _section(
    results: Results, tables: dict[str, pd.DataFrame], tasks: list[Task], folder: Path
) -> dict[str, Any]:
    titles, of_paper = [task.title for task in tasks], bool(tasks[0].reading)
    scores, streams, curves = (table[table.task.isin(titles)] for table in tables.values())
    training, held_back = (scores[scores.data == data] for data in (TRAINING, HELD_BACK))
    suffix = "" if tasks[0].main else "-second"
    rasters = {}
    for task in tasks:
        of_task = [run for run in results.runs if run.task is task]
        drawn = figures.rasters(task, of_task, TRAINING if of_paper else HELD_BACK)
        name = re.sub(r"\W+", "-", f"raster {task.title}" if of_paper else "raster")
        rasters[task.title] = _embed(drawn, folder, name.strip("-").lower())
    if of_paper:
        shown = {
            "precision": _table(training, ["precision", "recall"]),
            "f1": _table(training, ["f1", "accuracy"]),
            "ste": _table(training, ["ste", "converged"]),
            "time": _table(
                training[training.protocol == "replay"].dropna(subset="seconds"),
                ["hidden", "seconds", "cpu_seconds"],
            ),
            "held_back": _table(held_back, ["f1", "accuracy", "ste"]),
        }
    else:
        shown = {
            "training": _table(training, [*MEASURES, "hidden", "epochs", *COSTS]),
            "held_back": _table(held_back, MEASURES),
            "streams": _by_stream(streams),
        }
    return {
        "tasks": tasks,
        "tables": shown,
        "overview": _embed(figures.overview(scores), folder, f"overview{suffix}"),
        "curves": _embed(figures.curves(curves, scores), folder, f"curves{suffix}"),
        "rasters": rasters,
    }


def _embed(figure: Any, folder: Path, name: str) -> str:
    picture = style.svg(figure)
    storage.replace(folder / "figures" / f"{name}.svg", picture)
    return "data:image/svg+xml;base64," + base64.b64encode(picture).decode()


def _table(scores: pd.DataFrame, measures: list[str]) -> dict[str, Any]:
    """A group of rows for each protocol, and a group of columns for each task."""
    tasks, groups = scores.task.unique().tolist(), {}
    beside = [f"paper_{m}" in scores and scores[f"paper_{m}"].notna().any() for m in measures]
    for protocol, rows in scores.groupby("protocol", sort=False):
        names = rows.model.unique()
        parts = [rows[rows.task == task].set_index("model").reindex(names) for task in tasks]
        columns = [list(_cells(part, measure)) for part in parts for measure in measures]
        groups[protocol] = list(zip(names, zip(*columns, strict=True), strict=True))
    headings = [HEADINGS.get(measure, measure) for measure in measures]
    return {
        "tasks": tasks,
        "headings": headings,
        "groups": groups,
        "beside": any(beside),
        "colors": figures.COLORS,
    }


def _cells(rows: pd.DataFrame, measure: str) -> Iterator[dict[str, Any]]:
    values = rows[measure]
    best = _text(values.min() if measure == "ste" else values.max(), measure)
    printed = rows.get(f"paper_{measure}", values * float("nan"))
    for value, theirs in zip(values, printed, strict=True):
        text = _text(value, measure)
        paper = _text(theirs, measure)
        yield {
            "text": text,
            "paper": paper,
            "best": measure in MEASURES and text == best,
            "wide": measure == "ste",
        }


def _text(value: float, measure: str) -> str:
    if pd.isna(value):
        return ""
    if measure == "ste":
        return (
            f"{value:,.1f}" if value < 1e7 else f"{value:.1e}".replace("e+0", "e").replace("+", "")
        )
    if measure.endswith("seconds"):
        return f"{value:.3f}" if value < 1 else f"{value:,.1f}"
    return f"{value:.2f}" if measure in MEASURES else f"{value:,.0f}"


def _by_stream(streams: pd.DataFrame) -> dict[str, Any]:
    rows = streams[(streams.data == HELD_BACK) & (streams.protocol == "predict")]
    rows = rows[rows.model != runs.REACTIVE]
    names, models = rows.stream.unique(), rows.model.unique()
    errors = rows.pivot(index="model", columns="stream", values="ste").reindex(models)
    cells = {
        name: list(_cells(errors[name].to_frame("ste"), "ste")) for name in names[:MOST_STREAMS]
    }
    return {"models": models, "rows": cells, "more": len(names) - len(cells)}
