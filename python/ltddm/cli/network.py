"""The network on the user's files: fit, predict, generate and score."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ltddm.cli.options import (
    INPUT,
    OUTPUT,
    Grouped,
    clock_options,
    format_option,
    number_or_text,
    reader_options,
    whole_or_text,
)
from ltddm.cli.output import check_outputs, note, show, style_of
from ltddm.errors import BadValue, listed
from ltddm.io.write import printable

if TYPE_CHECKING:
    from ltddm.data.events import Events
    from ltddm.network.estimators import LTDDM, TDDM

Reading = dict[str, Any]

_model_argument = click.argument("model_file", metavar="MODEL", type=INPUT)
_plot_option = click.option("--plot", type=OUTPUT, help="Draw the result: .png, .svg or .pdf.")
_prime_option = click.option("--prime", type=INPUT, help="Go on from the end of this file.")
_silent_option = click.option(
    "--allow-silent", is_flag=True, help="A stream that a file lacks had no events."
)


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
@click.option("--explain", is_flag=True, help="Also say what drives each stream.")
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

    Prints the mean timing error on that same data, beside a plain timer's. Several files are
    trials, which each start afresh.

    \b
    Examples:
      ltddm fit january.csv -o pumps.ltddm
      ltddm fit power.xlsx --value watts --threshold 30 -o fridge.ltddm
      ltddm fit rat.csv --trial trial --stimulus tone -o rat.ltddm
      ltddm fit song.mid --hidden 12 -o song.ltddm --plot song.png
    """
    from ltddm.cli.scoring import pooled
    from ltddm.network.estimators import LTDDM

    check_outputs(files, output, plot=plot)
    if explain and style not in (None, "table"):
        raise BadValue(f"--explain is for people, and does not go with --format {style}")
    if settings["learning_rate"] is not None and settings["solver"] != "paper":
        raise BadValue("--learning-rate needs --solver paper")
    model = LTDDM(**{name: value for name, value in settings.items() if value is not None})
    parts = _read_trials(files, trial, reading)
    trials, stimuli = zip(*(_split(events, stimulus) for events in parts), strict=True)
    if not any(len(events._runs.on) for events in trials):
        raise BadValue("no stream is ever ON, so there is nothing to learn")
    data: Any = list(trials) if len(trials) > 1 else trials[0]
    given: Any = list(stimuli) if len(trials) > 1 and stimulus else stimuli[0]
    model.fit(data, stimuli=given).save(output)
    note(f"Learned {_summary(*trials)}, with {_count(model.n_hidden_, 'hidden unit')}.")
    note(f"Saved {output}. These errors are on the training data: test on a later file.")
    show(pooled(model.evaluate(data, stimuli=given)), style)
    if explain:
        click.echo("\n" + "\n".join(map(printable, model.describe().split("\n"))))
    if plot:
        hidden = model.trace(trials[0], stimuli=stimuli[0]) if model.n_hidden_ else None
        _draw(plot, trials[0], model.predict(trials[0], stimuli=stimuli[0]), hidden)


@click.command(cls=Grouped, short_help="Predict each switch in a file from what came before it.")
@_model_argument
@click.argument("file", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, help="Write the table to a file, by its extension.")
@_prime_option
@_silent_option
@_plot_option
@format_option
@clock_options
@reader_options
def predict(
    model_file: Path,
    file: Path,
    output: Path | None,
    prime: Path | None,
    allow_silent: bool,
    plot: Path | None,
    style: str | None,
    reading: Reading,
) -> None:
    """Predict each switch in FILE from what came before it.

    A row has the stream, the kind of switch, and its actual and predicted times. Each stream's
    last row is a forecast. A file that begins after the training data goes on from it.

    \b
    Examples:
      ltddm predict pumps.ltddm february.csv -o predicted.csv
      ltddm predict pumps.ltddm march.csv --prime february.csv --plot march.png
      ltddm predict fridge.ltddm today.xlsx --value watts --threshold 30 --format json
    """
    check_outputs([model_file, file, prime], output, plot=plot)
    style_of(output, style)
    model = _load(model_file)
    earlier = _earlier(model, prime, reading, allow_silent)
    events, stimuli = _read_for(model, file, reading, allow_silent)
    table = model.predict(events, stimuli=stimuli, prime=earlier)
    show(table, style, output)
    if output:
        note(f"Wrote {_count(len(table), 'prediction')} to {output}.")
    if plot:
        _draw(plot, events, table)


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

    A row has a stream, and the start and end of one of its ON runs.

    \b
    Examples:
      ltddm generate song.ltddm -o played.mid
      ltddm generate pumps.ltddm --prime february.csv --length 24h --plot tomorrow.png
      ltddm generate rat.ltddm --stimuli tones.csv --noise 0.15 --seed 1 --format csv
    """
    from ltddm.data.reading import read, steps_of
    from ltddm.io import music

    check_outputs([model_file, stimuli, prime], output, plot=plot)
    midi = output if output and output.suffix.lower() in music.midi.SUFFIXES else None
    if midi and style:
        raise BadValue(f"--format {style} does not suit a MIDI file")
    style_of(None if midi else output, style)
    if reading and not (prime or stimuli):
        raise BadValue(f"`{next(iter(reading))}` needs a file to read: --prime or --stimuli")
    model = _load(model_file)
    if bool(names := model._fitted.schema.stimuli) != bool(stimuli):
        raise BadValue("--stimuli is for a model that was fitted with some, which needs it")
    given = read(stimuli, **reading).select(names) if stimuli else None
    earlier = _earlier(model, prime, reading, allow_silent)
    played = model.generate(_steps(model, steps, length), noise, seed, stimuli=given, prime=earlier)
    if midi:
        music.write_midi(steps_of(played), midi)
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
    waits for the median of the earlier waits. The other scores count steps, so --step sets how
    strict they are. Options for reading apply to TRUTH.

    \b
    Examples:
      ltddm score february.csv predicted.csv
      ltddm score february.csv predicted.csv --step 1min --format json
      ltddm score song.mid played.mid --plot both.png
    """
    from ltddm.cli.scoring import matched, scores
    from ltddm.data.reading import read, read_prediction

    check_outputs([truth_file, prediction_file], plot=plot)
    spelling = {"date_order": reading.get("date_order")}
    truth, prediction = matched(
        read(truth_file, **reading), read_prediction(prediction_file, **spelling)
    )
    table = scores(truth, prediction)
    note(f"Scored {_summary(truth)}.")
    if truth._clock.timed and "step" not in reading and table["f1"].iloc[-1] < 0.1:
        note("F1 counts only the exact step: set --step to the precision that matters.")
    show(table, style)
    if plot:
        _draw(plot, truth, prediction)


def _load(path: Path) -> "TDDM | LTDDM":
    from ltddm.loading import load
    from ltddm.network.estimators import LTDDM, TDDM

    if not isinstance(model := load(path), TDDM | LTDDM):
        raise BadValue(f"{path} holds a forecaster, not a model that fit saved")
    return model


def _read_trials(files: tuple[Path, ...], trial: str | None, reading: Reading) -> "list[Events]":
    """A stream that a trial lacks is silent in it, as food is in a probe."""
    from ltddm.data.reading import read, read_trials

    if trial:
        trials = [events for file in files for events in read_trials(file, trial, **reading)]
    else:
        trials = [read(file, **reading) for file in files]
    if not all(events._named for events in trials):
        return trials
    names = list(dict.fromkeys(name for events in trials for name in events.names))
    if lacking := sum(len(events.names) < len(names) for events in trials):
        note(f"{lacking} of {len(trials)} trials lack a stream, which is taken as silent there.")
    return [events.select(names, silent=True) for events in trials]


def _split(events: "Events", stimuli: tuple[str, ...]) -> "tuple[Events, Events | None]":
    if not stimuli:
        return events, None
    given, rest = events.select(stimuli), [name for name in events.names if name not in stimuli]
    if not rest:
        raise BadValue("every stream is a stimulus, so there is none to predict")
    return events.select(rest), given


def _read_for(
    model: "TDDM | LTDDM", path: Path, reading: Reading, allow_silent: bool
) -> "tuple[Events, Events | None]":
    from ltddm.data.reading import read

    events, schema = read(path, **reading), model._fitted.schema
    names = (*schema.streams, *schema.stimuli)
    if schema.named and events._named and set(events.names) < set(names):
        if not allow_silent:
            lacking = listed(sorted(set(names) - set(events.names)))
            raise BadValue(f"{path} lacks {lacking}: if that means no events, use --allow-silent")
        events = events.select(names, silent=True)
    return _split(events, schema.stimuli)


def _earlier(
    model: "TDDM | LTDDM", path: Path | None, reading: Reading, allow_silent: bool
) -> "Events | None":
    if path is None:
        return None
    if model._fitted.schema.stimuli:
        raise BadValue("--prime does not go with stimuli: put both stretches in one file")
    whole = {name: value for name, value in reading.items() if name not in ("start", "end")}
    return _read_for(model, path, whole, allow_silent)[0]


def _steps(model: "TDDM | LTDDM", steps: int | None, length: float | str | None) -> int:
    from ltddm.data.times import as_step

    trained = model._fitted
    if steps is not None and length is not None:
        raise BadValue("give --steps or --length, not both")
    if length is not None:
        return round(float(as_step(length, trained.schema.clock.dated, "--length") / model.step_))
    if steps is not None:
        return steps
    if trained.position.end is None:
        raise BadValue("this model learned from trials: give --steps or --length")
    return trained.position.end - trained.opening.first


def _draw(path: Path, truth: "Events", prediction: Any = None, hidden: Any = None) -> None:
    from ltddm.plots.raster import plot

    plot(truth, prediction, hidden=hidden, path=path)


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _summary(*trials: "Events") -> str:
    from ltddm.data.times import spoken

    first = trials[0]
    step = f" of {spoken(first.step)}" if first._clock.timed else ""
    return (
        f"{_count(sum(len(trial._runs.on) for trial in trials), 'event')} "
        f"in {_count(len(first.names), 'stream')}, "
        f"over {_count(sum(map(len, trials)), 'step')}{step}"
    )


COMMANDS: list[click.Command] = [fit, predict, generate, score]
