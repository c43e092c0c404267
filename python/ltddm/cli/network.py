"""The network on the user's files: fit, predict, generate, score and surprises."""

from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ltddm.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    Grouped,
    clock_options,
    format_option,
    number_or_text,
    reader_options,
    whole_or_text,
)
from ltddm.cli.output import check_outputs, note, show, style_of
from ltddm.errors import BadValue
from ltddm.io.write import printable

if TYPE_CHECKING:
    from ltddm.cli.models import Data
    from ltddm.data.events import Events
    from ltddm.network.estimators import NetworkModel

Reading = dict[str, Any]

_model_argument = click.argument("model_file", metavar="MODEL", type=INPUT)
_plot_option = click.option("--plot", type=OUTPUT, help="Draw the result: .png, .svg or .pdf.")
_prime_option = click.option("--prime", type=INPUT, help="Go on from the end of this file.")
_silent_option = click.option(
    "--allow-silent", is_flag=True, help="A stream that a file lacks had no events."
)


def _on_a_file(command: Command) -> Command:
    """Gives a command a saved model and a file's data, and writes out the table that it returns."""

    @_model_argument
    @click.argument("file", type=INPUT)
    @click.option(
        "-o", "--output", type=OUTPUT, help="Write the table to a file, by its extension."
    )
    @_prime_option
    @_silent_option
    @_plot_option
    @format_option
    @clock_options
    @reader_options
    @wraps(command)
    def run(
        model_file: Path,
        file: Path,
        output: Path | None,
        prime: Path | None,
        allow_silent: bool,
        style: str | None,
        reading: Reading,
        **options: Any,
    ) -> None:
        from ltddm.cli.models import load_network, read_for

        check_outputs([model_file, file, prime], output, plot=options["plot"])
        style_of(output, style)
        model = load_network(model_file)
        data = read_for(model, file, reading, allow_silent, prime)
        table = command(model, data, **options)
        show(data.labelled(table), style, output)
        if output:
            note(f"Wrote {_count(len(table), 'row')} to {output}.")

    return run


@click.command(cls=Grouped, short_help="Learn a model from a file of events.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="Where to save the model.")
@click.option(
    "--hidden",
    metavar="N",
    type=whole_or_text,
    help="Up to N hidden units, 0 for a TDDM, or auto (the default).",
)
@click.option(
    "--cues", type=click.Choice(["all", "own", "none"]), help="The streams that each one sees."
)
@click.option(
    "--solver", type=click.Choice(["likelihood", "paper"]), help="The first is the default."
)
@click.option("--learning-rate", type=float, help="For the paper's rule; 0.1 by default.")
@click.option("--epochs", type=int, help="For the paper's rule; 200 by default.")
@click.option("--seed", type=int, help="0 by default.")
@click.option("--jobs", "n_jobs", type=int, help="Threads, or -1 for one on each core.")
@click.option(
    "--stimulus", metavar="NAME", multiple=True, help="A stream to use, not predict. Repeatable."
)
@click.option("--trial", metavar="COLUMN", help="The column that tells trials apart.")
@click.option("--explain", is_flag=True, help="Also say what drives each stream; --plot draws it.")
@_plot_option
@format_option
@clock_options
@reader_options
def fit(
    files: tuple[Path, ...],
    output: Path,
    stimulus: tuple[str, ...],
    trial: str | None,
    explain: bool,
    plot: Path | None,
    style: str | None,
    reading: Reading,
    **settings: Any,
) -> None:
    """Learn when the events in FILE happen, and save the model.

    Prints the mean timing error on the last fifth of the data, when that is held back, beside a
    plain timer's. The saved model has learned it all. Several files are trials, which each start
    afresh.

    \b
    Examples:
      ltddm fit january.csv -o pumps.ltddm
      ltddm fit power.xlsx --value watts --threshold 30 -o fridge.ltddm
      ltddm fit rat.csv --trial trial --stimulus tone -o rat.ltddm
      ltddm fit song.mid --hidden 12 -o song.ltddm --plot song.png
    """
    from ltddm.cli.models import read_training
    from ltddm.cli.scoring import held_back
    from ltddm.data.trials import as_trials
    from ltddm.network.estimators import LTDDM

    check_outputs(files, output, plot=plot)
    if explain and style not in (None, "table"):
        raise BadValue(f"--explain is for people, and does not go with --format {style}")
    if settings["learning_rate"] is not None and settings["solver"] != "paper":
        raise BadValue("--learning-rate needs --solver paper")
    model = LTDDM(**{name: value for name, value in settings.items() if value is not None})
    data = read_training(files, trial, stimulus, reading)
    model.fit(data.events, stimuli=data.stimuli).save(output)
    trials = as_trials(data.events)
    note(f"Learned {_summary(*trials)}, with {_count(model.n_hidden_, 'hidden unit')}.")
    note(f"Saved {output}. These errors are on the last fifth of the data, when it is held back.")
    show(held_back(model, data.events, data.stimuli), style)
    if explain:
        click.echo("\n" + "\n".join(map(printable, model.describe().split("\n"))))
    if plot and explain and model.fitted_.core.effects():
        from ltddm.plots.forecasts import plot_gains

        plot_gains(model, path=plot)
    elif plot:
        first, cues = trials[0], data.stimuli and as_trials(data.stimuli)[0]
        hidden = model.trace(first, stimuli=cues) if model.n_hidden_ else None
        _draw(plot, first, model.predict(first, stimuli=cues), hidden)


@click.command(cls=Grouped, short_help="Predict each switch in a file from what came before it.")
@_on_a_file
def predict(model: "NetworkModel", data: "Data", plot: Path | None) -> Any:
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
    table = model.predict(data.events, stimuli=data.stimuli, prime=data.prime)
    if plot:
        _draw(plot, *data.drawn(table))
    return table


@click.command(cls=Grouped, short_help="Let a model play by itself.")
@_model_argument
@click.option("--steps", type=int, help="How many steps; by default, as many as in training.")
@click.option("--length", type=number_or_text, metavar="TIME", help="Or how long, such as 12h.")
@click.option("--noise", default=0.0, help="How much the spans vary: 0.15 is usual for animals.")
@click.option("--seed", type=int, help="Makes the noise repeatable.")
@click.option("--stimuli", type=INPUT, help="A file with the stimuli, if the model has any.")
@click.option("-o", "--output", type=OUTPUT, help="Write a table, or .mid, by its extension.")
@_prime_option
@_silent_option
@_plot_option
@format_option
@reader_options
def generate(
    model_file: Path,
    steps: int | None,
    length: float | str | None,
    noise: float,
    seed: int | None,
    stimuli: Path | None,
    output: Path | None,
    prime: Path | None,
    allow_silent: bool,
    plot: Path | None,
    style: str | None,
    reading: Reading,
) -> None:
    """Let the model play by itself, from the start of its training data.

    A row has a stream, and the start and end of one of its ON spans.

    \b
    Examples:
      ltddm generate song.ltddm -o played.mid
      ltddm generate pumps.ltddm --prime february.csv --length 24h --plot tomorrow.png
      ltddm generate rat.ltddm --stimuli tones.csv --noise 0.15 --seed 1 --format csv
    """
    from ltddm.cli.models import load_network, read_prime
    from ltddm.data.reading import read
    from ltddm.io import music

    check_outputs([model_file, stimuli, prime], output, plot=plot)
    midi = output if output and output.suffix.lower() in music.midi.SUFFIXES else None
    if midi and style:
        raise BadValue(f"--format {style} does not suit a MIDI file")
    style_of(None if midi else output, style)
    if reading and not (prime or stimuli):
        raise BadValue(f"`{next(iter(reading))}` needs a file to read: --prime or --stimuli")
    model = load_network(model_file)
    if bool(names := model.fitted_.inputs.stimuli) != bool(stimuli):
        raise BadValue("--stimuli is for a model that was fitted with some, which needs it")
    given = read(stimuli, **reading).select(names) if stimuli else None
    earlier = read_prime(model, prime, reading, allow_silent)
    played = model.generate(_steps(model, steps, length), noise, seed, stimuli=given, prime=earlier)
    if midi:
        music.write_midi(played.to_log(in_steps=True), midi)
    else:
        show(played.to_frame(), style, output)
    if output:
        note(f"Wrote {_summary(played)}, to {output}.")
    if plot:
        _draw(plot, played)


@click.command(cls=Grouped, short_help="Score a prediction against what happened.")
@click.argument("truth_file", metavar="TRUTH", type=INPUT)
@click.argument("prediction_file", metavar="PREDICTION", type=INPUT)
@_plot_option
@format_option
@clock_options
@reader_options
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
    from ltddm.cli.scoring import matched, scores
    from ltddm.data.event_log import EventLog
    from ltddm.data.events import Events
    from ltddm.data.reading import read
    from ltddm.io import read_predicted

    check_outputs([truth_file, prediction_file], plot=plot)
    truth = read(truth_file, **reading)
    told = read_predicted(prediction_file, date_order=reading.get("date_order"))
    truth, prediction = matched(
        truth, Events.from_log(told) if isinstance(told, EventLog) else told
    )
    table = scores(truth, prediction)
    note(f"Scored {_summary(truth)}.")
    if truth.clock.timed and "step" not in reading and table["f1"].iloc[-1] < 0.1:
        note("F1 counts only the exact step: set --step to the precision that matters.")
    show(table, style)
    if plot:
        _draw(plot, truth, prediction)


@click.command(cls=Grouped, short_help="List what was early, late or missing, worst first.")
@_on_a_file
@click.option(
    "--coverage",
    default=0.99,
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="List what falls outside a band of this probability: 0.99 by default, and 0 for all.",
)
def surprises(model: "NetworkModel", data: "Data", coverage: float, plot: Path | None) -> Any:
    """List the switches in FILE that were early, late or missing, worst first.

    A row has the time of the switch and the time that was expected. For one that has still not
    come, its time is the end of the file. The surprise is in nats. The quantile is near 0 for what
    was early, and near 1 for what was late.

    \b
    Examples:
      ltddm surprises pumps.ltddm february.csv
      ltddm surprises pumps.ltddm february.csv --coverage 0.999 --plot february.png
    """
    from ltddm.cli import scoring
    from ltddm.plots.raster import plot_surprises

    table = scoring.surprises(model, data.events, coverage, stimuli=data.stimuli, prime=data.prime)
    note(f"Found {_count(len(table), 'surprise')}.")
    if plot:
        plot_surprises(*data.drawn(table), plot)
    return table


def _steps(model: "NetworkModel", steps: int | None, length: float | str | None) -> int:
    inputs, core = model.fitted_.inputs, model.fitted_.core
    if steps is not None and length is not None:
        raise BadValue("give --steps or --length, not both")
    if length is not None:
        return round(inputs.clock.count(length, "--length"))
    if steps is not None:
        return steps
    if core.end is None:
        raise BadValue("this model learned from trials: give --steps or --length")
    return core.end - core.first


def _draw(path: Path, truth: "Events", prediction: Any = None, hidden: Any = None) -> None:
    from ltddm.plots.raster import plot

    plot(truth, prediction, hidden=hidden, path=path)


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _summary(*trials: "Events") -> str:
    from ltddm.data.times import spoken

    first = trials[0]
    step = f" of {spoken(first.step)}" if first.clock.timed else ""
    return (
        f"{_count(sum(len(trial.spans.on) for trial in trials), 'event')} "
        f"in {_count(len(first.names), 'stream')}, "
        f"over {_count(sum(map(len, trials)), 'step')}{step}"
    )


COMMANDS: list[click.Command] = [fit, predict, generate, score, surprises]
