"""Write a table for people, or as CSV or JSON for programs."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ltddm.errors import BadValue
from ltddm.io.write import as_csv, as_json, as_table, printable

_WRITERS: dict[str, Callable[[Any], bytes]] = {
    "table": lambda frame: f"{as_table(frame)}\n".encode(),
    "csv": lambda frame: as_csv(frame).encode(),
    "tsv": lambda frame: as_csv(frame, "\t").encode(),
    "json": lambda frame: as_json(frame, lines=False).encode(),
    "jsonl": lambda frame: as_json(frame, lines=True).encode(),
    "parquet": lambda frame: frame.to_parquet(index=False),
}
_EXTENSIONS = [f".{style}" for style in _WRITERS if style != "table"]


def note(message: str) -> None:
    click.echo(printable(message), err=True)


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def style_of(path: Path | None, style: str | None) -> str | None:
    """What the file's extension stands for, or else `--format`."""
    if path is None:
        return style
    if (extension := path.suffix.lower()) in _EXTENSIONS:
        if style not in (None, extension[1:]):
            raise BadValue(f"--format {style} does not suit a {path.suffix} file: leave it out")
        return extension[1:]
    if style is None and extension not in ("", ".txt"):
        raise BadValue(f"cannot write {path.suffix} files, only {' '.join(_EXTENSIONS)}")
    return style or "csv"


def show(frame: Any, style: str | None = None, path: Path | None = None) -> None:
    """Write the frame's columns, but not its index, to a file or to standard output."""
    from ltddm.storage import replace

    if path:
        replace(path, _WRITERS[style or "table"](frame))
        note(f"Wrote {count(len(frame), 'row')} to {path}.")
    elif style in (None, "table"):  # programs get UTF-8, and people their terminal's encoding
        click.echo(as_table(frame).encode(sys.stdout.encoding or "utf-8", "backslashreplace"))
    else:
        click.echo(_WRITERS[style](frame), nl=False)
