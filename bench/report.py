"""What the benchmarks measure, and how it is set out as Markdown."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rich.console import Console
from rich.markdown import Markdown

PROGRESS = Console(stderr=True)


class Figure(NamedTuple):
    measure: str
    value: float

    def cells(self) -> dict[str, str]:
        return {"measure": self.measure, "result": number(self.value)}


class Race(NamedTuple):
    work: str
    peer: str
    peer_seconds: float
    our_seconds: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.our_seconds

    def cells(self) -> dict[str, str]:
        return {
            "work": self.work,
            "peer": self.peer,
            "peer's time": duration(self.peer_seconds),
            "ltddm": duration(self.our_seconds),
            "ratio": times(self.ratio),
        }


def geometric(values: ArrayLike) -> float:
    """The geometric mean, which is NaN if any value is."""
    return float(np.exp(np.log(np.asarray(values)).mean()))


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def times(ratio: float) -> str:
    return "" if math.isnan(ratio) else f"{number(ratio)}x{' (a loss)' * bool(ratio < 1)}"


def over(ratio: float) -> str:
    """Our error over a peer's."""
    return f"{ratio:.2f}{' (a loss)' * bool(round(ratio, 2) > 1)}"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    size, unit = next(p for p in ((1, "s"), (1e-3, "ms"), (0, "µs")) if seconds >= p[0])
    return f"{number(seconds / (size or 1e-6))} {unit}"


def table(rows: list[dict[str, str]]) -> str:
    """A column with nothing in it is left out."""
    cells = pd.DataFrame(rows).replace("nan", "").fillna("")
    cells = cells.loc[:, (cells != "").any()]
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rewrite(page: Path, script: str, text: str) -> None:
    """Replace the part of a page that lies between a script's two markers."""
    marker = f"<!-- written by bench/{Path(script).name} -->"
    before, _, after = page.read_text().split(marker)
    page.write_text(f"{before}{marker}\n{text}\n{marker}{after}")


def show(markdown: str) -> None:
    console = Console()
    console.print(Markdown(markdown)) if console.is_terminal else print(markdown, end="\n\n")
