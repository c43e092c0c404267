"""Commands that put models side by side."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ltddm.cli.options import CLOCK, INPUT, OUTPUT, READER, as_flags, command, format_option
from ltddm.cli.output import note, show
from ltddm.errors import BadValue

if TYPE_CHECKING:
    from ltddm.experiment.models import Effort
    from ltddm.experiment.tasks import Task

FOLDER = click.Path(file_okay=False, path_type=Path)
QUICK_EPOCHS, QUICK_SECONDS = 10, 3.0
SECONDS = 60.0


@command()
@click.option("-o", "--out", "plot", type=OUTPUT, default="demo.png", help="The picture: demo.png.")
@format_option
def demo(plot: Path, style: str | None) -> None:
    """Recall the paper's song, and forecast unseen events.

    The second picture has the name of the first, with "-forecast" added.
    """
    from ltddm.experiment import demo

    second = plot.with_stem(f"{plot.stem}-forecast")
    scores, unseen = demo.recall(plot), demo.forecast(second)
    show(scores, style)
    if style in (None, "table"):
        click.echo("\nThese are for the paper's song, learned and then recalled.")
        click.echo("In replay the song gives the cues. In generate the network plays alone.")
        click.echo(f"\n{unseen}\n")
    note(f"Wrote {plot} and {second}")


@command()
@click.option("-o", "--out", type=FOLDER, required=True, help="The folder for the report.")
@click.option(
    "--quick",
    is_flag=True,
    help=f"One reading of each task, {QUICK_EPOCHS} Keras epochs, and no wide LSTM.",
)
@click.option("--prices", type=INPUT, help="Exported prices, in place of a download.")
@format_option
def reproduce(out: Path, quick: bool, prices: Path | None, style: str | None) -> None:
    """Run the paper's experiment, and write a report.

    Every model learns heartbeats, a song and stock prices. That takes about half an hour, nearly
    all of it in the LSTMs, or about a minute with --quick.

    \b
    Examples:
      ltddm reproduce --out paper --quick
      ltddm reproduce --out paper --prices closes.csv
    """
    from ltddm.experiment import models, tasks

    effort = models.Effort(QUICK_EPOCHS, wide=False) if quick else models.Effort()
    _report(tasks.papers(prices, second=not quick), effort, out, style)


@command(*CLOCK, *READER)
@click.argument("file", type=INPUT)
@click.option("-o", "--out", type=FOLDER, help="The folder for the report.  [default: FILE-report]")
@click.option(
    "--quick", is_flag=True, help=f"At most {QUICK_EPOCHS} Keras epochs, and no wide LSTM."
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    help=f"Training time for each Keras model.  [default: {SECONDS:g}; quick: {QUICK_SECONDS:g}]",
)
@click.option(
    "--hidden",
    type=click.IntRange(0),
    default=12,
    show_default=True,
    help="The n of the LTDDM with hidden=n.",
)
@format_option
def compare(
    file: Path,
    out: Path | None,
    quick: bool,
    seconds: float | None,
    hidden: int,
    style: str | None,
    reading: dict[str, Any],
) -> None:
    """Compare every model on your data, and write a report.

    The models learn the first three quarters of FILE, and the last quarter is held back.

    \b
    Examples:
      ltddm compare pump.csv --quick
      ltddm compare greens.csv --step 1 --out greens
    """
    from ltddm.data.reading import read
    from ltddm.experiment import models, tasks

    task = tasks.own(file.name, read(file, **reading), hidden)
    effort = models.Effort(max_seconds=seconds or SECONDS)
    if quick:
        effort = models.Effort(QUICK_EPOCHS, seconds or QUICK_SECONDS, wide=False)
    _report({task.title: lambda: task}, effort, out or Path(f"{file.stem}-report"), style)


def _report(
    loaders: dict[str, Callable[[], "Task"]], effort: "Effort", folder: Path, style: str | None
) -> None:
    from ltddm.experiment import report, runs

    report.prepare(folder)
    done, notes = runs.run_all(loaders, effort, note)
    notes = [as_flags(text) for text in notes]
    if not done:
        raise BadValue(" ".join(notes))
    scores = report.write(done, notes, effort, folder)
    show(report.summary(scores) if style in (None, "table") else scores, style)
    for text in notes:
        note(f"warning: {text}")
    note(f"Wrote {folder / 'report.html'}")
