"""The network on the user's files: fit, predict, generate, score and surprises."""

from pathlib import Path
from typing import Any

import click

import ltddm
from ltddm.cli.options import (
    CLOCK,
    INPUT,
    OUTPUT,
    READER,
    Reading,
    command,
    format_option,
    holidays_option,
    known_option,
    number_or_text,
    whole_or_text,
)
from ltddm.cli.output import count, note, show, style_of
from ltddm.errors import BadValue
from ltddm.io.write import printable

LOW_F1 = 0.1  # below this, the step is probably finer than the user cares about

_model_argument = click.argument("model_file", metavar="MODEL", type=INPUT)
_plot_option = click.option("--plot", type=OUTPUT, help="Draw the result: .png, .svg or .pdf.")
_prime_option = click.option("--prime", type=INPUT, help="Go on from the end of this file.")
_silent_option = click.option(
    "--allow-silent", is_flag=True, help="A stream that a file lacks had no events."
)


def _on_a_file(function: Any) -> click.Command:
    """Make a command that runs a saved model over a file, and writes a table."""
    for decorator in (
        format_option,
        _plot_option,
        _silent_option,
        known_option,
        _prime_option,
        click.option("-o", "--output", type=OUTPUT, help="Write the table, by its extension."),
        click.argument("file", type=INPUT),
        _model_argument,
    ):
        function = decorator(function)
    return command(*CLOCK, *READER)(function)


@command(*CLOCK, *READER)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="Where to save the model.")
@click.option(
    "--hidden", type=whole_or_text, metavar="N", help="Up to N hidden units, or auto (the default)."
)
@click.option("--cues", metavar="all|own|none", help="The streams that each one sees.")
@click.option("--solver", metavar="likelihood|paper", help="The first is the default.")
@click.option("--learning-rate", type=float, help="For the paper's rule; 0.1 by default.")
@click.option("--epochs", type=int, help="For the paper's rule; 200 by default.")
@click.option("--seed", type=int, help="0 by default.")
@click.option("--jobs", "n_jobs", type=int, help="Threads, or -1 for one on each core.")
@click.option(
    "--stimulus", metavar="NAME", multiple=True, help="A stream to use, not predict. Repeatable."
)
@click.option("--trial", metavar="COLUMN", help="The column that tells trials apart.")
@click.option(
    "--within",
    type=number_or_text,
    metavar="TIME",
    help="Test the chances of events within this long.",
)
@known_option
@holidays_option
@click.option("--explain", is_flag=True, help="Also say what drives each stream; --plot draws it.")
@_plot_option
@format_option
def fit(
    files: tuple[Path, ...],
    output: Path,
    stimulus: tuple[str, ...],
    trial: str | None,
    within: float | str | None,
    known: Path | None,
    explain: bool,
    plot: Path | None,
    style: str | None,
    reading: Reading,
    **settings: Any,
) -> None:
    """Learn when the events in FILE happen, and save the model.

    Prints the mean timing error on a part of the data, when that is held back, beside a
    plain timer's, and the Brier score of its chances beside that of a constant one. The saved
    model has learned it all. Several files are trials, which each start afresh.

    \b
    Examples:
      ltddm fit january.csv -o pumps.ltddm
      ltddm fit power.xlsx --value watts --threshold 30 -o fridge.ltddm
      ltddm fit trips.csv --known weather.csv --holidays US -o trips.ltddm
      ltddm fit rat.csv --trial trial --stimulus tone -o rat.ltddm
      ltddm fit song.mid --hidden 12 -o song.ltddm --plot song.png
    """
    from ltddm.cli import models, scoring

    if explain and style not in (None, "table"):
        raise BadValue(f"--explain is for people, and does not go with --format {style}")
    if settings["learning_rate"] is not None and settings["solver"] != "paper":
        raise BadValue("--learning-rate needs --solver paper: add that, or leave it out")
    if "features" in reading and (
        settings["solver"] == "paper" or settings["hidden"] not in (None, "auto")
    ):
        raise BadValue(
            "the paper's network would ignore --feature: leave out that, or --hidden and --solver"
        )
    model = ltddm.LTDDM(**{name: value for name, value in settings.items() if value is not None})
    data = models.read_training(files, stimulus, reading | {"trial": trial})
    if within is not None:  # so that a mistake in it is found before the work
        clock = data.first.events.clock
        if clock.count(within, "--within") < 1:
            raise BadValue(f"--within must be at least one step, which is {clock.spoken(1)}")
    ahead = models.read_known(known, reading)
    model.fit(data.events, stimuli=data.stimuli, known=ahead).save(output)
    note(f"Learned {models.summary(data.events)}, with {count(model.n_hidden_, 'hidden unit')}.")
    table, steps = scoring.held_back(model, data, within, ahead)
    note(f"Saved {output}. These errors are on a part of the data, when it is held back.")
    if steps:
        length = model.fitted_.inputs.clock.spoken(steps)
        note(f"The Brier scores are of the chance of each switch within {length}: see --within.")
    show(table, style)
    if explain:
        click.echo("\n" + "\n".join(map(printable, model.describe().split("\n"))))
    if plot and explain and len(model.gains_):
        ltddm.plot_gains(model, path=plot)
    elif plot:
        events, stimuli = data.first.events, data.first.stimuli
        hidden = model.trace(events, stimuli=stimuli) if model.n_hidden_ else None
        ltddm.plot(events, model.predict(events, stimuli=stimuli), hidden=hidden, path=plot)


@_on_a_file
def predict(output: Path | None, plot: Path | None, style: str | None, **inputs: Any) -> None:
    """Predict each switch in FILE from what came before it.

    A row has the stream, the kind of switch, and its actual and predicted times. Each stream's
    last row is a forecast. FILE is read as the training file was, and if it begins after that
    data, it goes on from there.

    \b
    Examples:
      ltddm predict pumps.ltddm february.csv -o predicted.csv
      ltddm predict pumps.ltddm march.csv --prime february.csv --plot march.png
      ltddm predict fridge.ltddm today.xlsx --format json
    """
    from ltddm.cli import models

    style = style_of(output, style)
    model, data, prime = models.opened(**inputs)
    table = model.predict(data.events, stimuli=data.stimuli, prime=prime)
    show(data.labelled(table), style, output)
    if plot:
        ltddm.plot(data.first.events, models.of_first_trial(table), path=plot)


@_on_a_file
@click.option(
    "--coverage",
    default=0.99,
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="List what falls outside a band of this probability: 0.99 by default, and 0 for all.",
)
def surprises(
    coverage: float, output: Path | None, plot: Path | None, style: str | None, **inputs: Any
) -> None:
    """List what was early, late or missing in FILE, worst first.

    A row has the time of the switch and the time that was expected. For one that has still not
    come, its time is the end of the file. The surprise is in nats. The quantile is near 0 for what
    was early, and near 1 for what was late.

    \b
    Examples:
      ltddm surprises pumps.ltddm february.csv
      ltddm surprises pumps.ltddm february.csv --coverage 0.999 --plot february.png
    """
    from ltddm.cli import models, scoring
    from ltddm.plots.raster import plot_surprises

    style = style_of(output, style)
    model, data, prime = models.opened(**inputs)
    table = scoring.surprises(model, data.events, coverage, stimuli=data.stimuli, prime=prime)
    note(f"Found {count(len(table), 'surprise')}.")
    show(data.labelled(table), style, output)
    if plot:
        plot_surprises(data.first.events, models.of_first_trial(table), plot)


@command(*READER)
@_model_argument
@click.option("--steps", type=int, help="How many steps; by default, as many as in training.")
@click.option("--length", type=number_or_text, metavar="TIME", help="Or how long, such as 12h.")
@click.option("--noise", type=float, help="How much the spans vary: 0.15 is usual for animals.")
@click.option("--simulate", is_flag=True, help="Draw the events from the fitted law instead.")
@click.option("--seed", type=int, help="Makes the noise, or the simulation, repeatable.")
@click.option("--stimuli", type=INPUT, help="A file with the stimuli, if the model has any.")
@click.option("-o", "--output", type=OUTPUT, help="Write a table, or .mid, by its extension.")
@_prime_option
@known_option
@_silent_option
@_plot_option
@format_option
def generate(output: Path | None, plot: Path | None, style: str | None, **asked: Any) -> None:
    """Let a model play by itself.

    It starts where its training data did. A row has a stream, and the start and end of an ON span.
    It plays the usual waits, so for events with the data's own rate and spread give --simulate.

    \b
    Examples:
      ltddm generate song.ltddm -o played.mid
      ltddm generate pumps.ltddm --prime february.csv --length 24h --plot tomorrow.png
      ltddm generate rat.ltddm --stimuli tones.csv --noise 0.15 --seed 1 --format csv
      ltddm generate neurons.ltddm --simulate --length 13 -o trial.csv
    """
    from ltddm.cli import models
    from ltddm.io import music

    if output and output.suffix.lower() in music.midi.SUFFIXES:
        if style:
            raise BadValue(f"--format {style} does not suit a MIDI file: leave it out")
        played = models.played(**asked)
        music.write_midi(played, output)
        note(f"Wrote {models.summary(played)}, to {output}.")
    else:
        style, played = style_of(output, style), models.played(**asked)
        show(played.to_frame(), style, output)
    if plot:
        ltddm.plot(played, path=plot)


@command(*CLOCK, *READER)
@click.argument("truth_file", metavar="TRUTH", type=INPUT)
@click.argument("prediction_file", metavar="PREDICTION", type=INPUT)
@_plot_option
@format_option
def score(
    truth_file: Path, prediction_file: Path, plot: Path | None, style: str | None, reading: Reading
) -> None:
    """Score PREDICTION against TRUTH, for each stream and for all.

    PREDICTION is what predict or generate wrote, or any file of events. Of predict's table the
    onsets are scored: error is their mean timing error, and plain_error is that of a timer which
    waits for the median of those waits. The other scores count steps, so --step sets how
    strict they are. Options for reading apply to TRUTH.

    \b
    Examples:
      ltddm score february.csv predicted.csv
      ltddm score february.csv predicted.csv --step 1min --format json
      ltddm score song.mid played.mid --plot both.png
    """
    from ltddm.cli import models, scoring

    truth, prediction = scoring.read_pair(truth_file, prediction_file, reading)
    table = scoring.scores(truth, prediction)
    note(f"Scored {models.summary(truth)}.")
    if truth.clock.timed and "step" not in reading and table["f1"].iloc[-1] < LOW_F1:
        note("F1 counts only the exact step: set --step to the precision that matters.")
    show(table, style)
    if plot:
        ltddm.plot(truth, prediction, path=plot)
