"""Write a table for people, or as CSV or JSON for programs."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ltddm.errors import BadValue
from ltddm.extras import require
from ltddm.io.write import as_csv, as_json, as_table, printable

if TYPE_CHECKING:
    import pandas as pd

_STYLES = {".csv": "csv", ".tsv": "tsv", ".json": "json", ".jsonl": "jsonl", ".parquet": "parquet"}


def note(message: str) -> None:
    click.echo(printable(message), err=True)


def check_outputs(inputs: Iterable[Path | None], *outputs: Path | None, plot: Path | None) -> None:
    """Refuse, before any long work, what could not be written or would destroy another file."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, (*outputs, plot)):
        if path.resolve() in taken:
            raise BadValue(f"{path} is named twice, and would be overwritten")
        if not path.parent.is_dir():
            raise BadValue(f"cannot write {path}: there is no folder {path.parent}")
        taken.add(path.resolve())
    if plot:
        known = require("matplotlib.backend_bases", "plot").FigureCanvasBase.filetypes
        if plot.suffix and plot.suffix[1:].lower() not in known:
            raise BadValue(f"cannot draw {plot.suffix} files: use .png, .svg or .pdf")


def style_of(path: Path | None, style: str | None) -> str:
    """`--format`, or else what the file's extension stands for."""
    if path is None:
        return style or "table"
    implied = _STYLES.get(path.suffix.lower(), "csv" if path.suffix in ("", ".txt") else None)
    if implied is None and style is None:
        raise BadValue(f"cannot write {path.suffix} files, only {' '.join(_STYLES)}")
    if style and path.suffix.lower() in _STYLES and style != implied:
        raise BadValue(f"--format {style} does not suit a {path.suffix} file")
    return style or str(implied)


def show(frame: "pd.DataFrame", style: str | None = None, path: Path | None = None) -> None:
    """Write the frame's columns, but not its index, to a file or to standard output."""
    style = style_of(path, style)
    if style == "table" and path is None:
        encoding = sys.stdout.encoding or "utf-8"
        click.echo(as_table(frame).encode(encoding, "backslashreplace").decode(encoding))
        return
    if style == "parquet":
        content = frame.to_parquet(index=False)
    elif style in ("csv", "tsv"):
        content = as_csv(frame, "," if style == "csv" else "\t").encode()
    elif style == "table":
        content = (as_table(frame) + "\n").encode()
    else:
        content = as_json(frame, lines=style == "jsonl").encode()
    if path is None:
        click.echo(content, nl=False)
    else:
        from ltddm.storage import replace

        replace(path, content)
