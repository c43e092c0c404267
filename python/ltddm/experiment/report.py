"""One HTML file that needs nothing else, with its tables as CSV and its figures as SVG."""

import base64
import os
import platform
import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ltddm import __version__, storage
from ltddm.errors import BadValue
from ltddm.experiment import examples, figures
from ltddm.experiment.models import COLORS, Effort
from ltddm.experiment.runs import Run
from ltddm.experiment.tasks import HELD_BACK, TRAINING
from ltddm.extras import require
from ltddm.io.write import as_csv, printable
from ltddm.plots.look import save, styled

CURVES = ["task", "model", "epoch", "ste", "seconds", "cpu_seconds"]


def prepare(folder: Path) -> None:
    """Fail now, not after the training, if the report could not be written."""
    for module in ("matplotlib", "jinja2"):
        require(module, "plot")
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise BadValue(f"cannot write in {folder}")


def write(runs: list[Run], notes: list[str], effort: Effort, folder: Path) -> pd.DataFrame:
    """Write report.html, three CSV files and the figures, and give the scores."""
    curves = [run.curve.assign(task=run.task.title, model=run.model) for run in runs]
    tables = {
        "scores": pd.DataFrame(row for run in runs for row in run.scores),
        "streams": pd.DataFrame(row for run in runs for row in run.streams),
        "curves": pd.concat([c for c in curves if len(c)] or curves).reindex(columns=CURVES),
    }
    for name, table in tables.items():
        storage.replace(folder / f"{name}.csv", as_csv(table).encode())
    jinja2 = require("jinja2", "plot")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"printable": printable, "embed": partial(_embed, folder=folder)}
    environment.globals |= {"figures": figures, "examples": examples, "colors": COLORS}
    computer = f"ltddm {__version__} on {platform.system()} {platform.machine()}"
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, which the browser draws
        page = environment.get_template("report.html").render(
            tables, runs=runs, notes=notes, effort=effort, computer=computer, cores=os.cpu_count()
        )
    storage.replace(folder / "report.html", page.encode())
    return tables["scores"]


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    """For a terminal: prediction of unseen data, and beside it recall."""
    keys, both = ["task", "protocol", "model"], ["f1", "ste"]
    unseen, learned = (scores[scores.data == data] for data in (HELD_BACK, TRAINING))
    table = unseen.reindex(columns=[*keys, *both, "log_likelihood", "in_band"]).merge(
        learned[[*keys, *both]], on=keys, suffixes=(f" {HELD_BACK}", f" {TRAINING}")
    )
    table = table.sort_values(["task", "protocol"], kind="stable").round(2)
    return table.iloc[:, int(table.task.nunique() == 1) :]


def _embed(figure: Any, name: str, folder: Path) -> str:
    """Save a figure under a name that suits any file system, and give it as a URL."""
    path = folder / "figures" / (re.sub(r"\W+", "-", name).strip("-").lower() + ".svg")
    save(figure, path)
    return "data:image/svg+xml;base64," + base64.b64encode(path.read_bytes()).decode()
