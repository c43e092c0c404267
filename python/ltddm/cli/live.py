"""The command that forecasts from a file, and what it shares with `watch`."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from ltddm.cli.options import INPUT, OUTPUT, READER, command, format_option, number_or_text
from ltddm.cli.output import show
from ltddm.errors import BadValue

ALARM = 1  # the exit status of `forecast --now`


def _parsed(text: str, what: str) -> float | timedelta:
    from ltddm.data.times import as_length

    seconds = as_length(text, what)
    return timedelta(seconds=seconds) if isinstance(number_or_text(text), str) else seconds


def _length(_: click.Context, option: click.Parameter, given: str | None) -> Any:
    if given is None or (option.name == "min_gap" and number_or_text(given) == 0):
        return None
    return _parsed(given, option.opts[0])


def _periods(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    periods = {}
    for pair in given:
        name, _equals, every = pair.rpartition("=")
        if not name:
            raise click.BadParameter(f"{pair!r} is not NAME=TIME, such as backup=1d")
        periods[name] = _parsed(every, f"the period of --expect {name}")
    return periods


def forecaster_options(function: Any) -> Any:
    """Gives a command `coverage`, and the fields of `Lengths` by their own names."""
    length: dict[str, Any] = {"metavar": "TIME", "callback": _length}
    for option in (
        click.option(
            "--min-gap",
            help="Events closer than this are one burst: a number, or like 5min.",
            **length,
        ),
        click.option(
            "--coverage", type=float, metavar="SHARE", help="The share of events in the band (0.9)."
        ),
        click.option(
            "--expect",
            "expected",
            metavar="NAME=TIME",
            multiple=True,
            callback=_periods,
            help="A stream that must run this often, even if it never has. Repeatable.",
        ),
        click.option(
            "--grace",
            help="A stream is overdue this long after its forecast. By default its spread decides.",
            **length,
        ),
    ):
        function = option(function)
    return function


@command(*READER)
@click.argument("file", type=INPUT)
@click.option(
    "--now",
    type=number_or_text,
    metavar="TIME",
    help="Judge the streams at this time (a number, ISO 8601 or 'now'), and exit with status 1 if "
    "one is overdue, too frequent or failed. Without it they are judged at the file's last event.",
)
@click.option("--model", type=INPUT, help="Give this fitted network's forecast of each switch.")
@click.option(
    "--within",
    type=number_or_text,
    metavar="TIME",
    help="With --model, give the chance of each switch within this long.",
)
@click.option("--plot", type=OUTPUT, help="Draw the backtest, or with --model its chances.")
@forecaster_options
@format_option
def forecast(
    file: Path,
    now: float | str | None,
    model: Path | None,
    within: float | str | None,
    plot: Path | None,
    coverage: float | None,
    style: str | None,
    reading: dict[str, Any],
    **lengths: Any,
) -> int:
    """Give each stream's next event, band and status.

    FILE is a log, or the state of a watch. A log's errors are those of a backtest, in which each
    event is forecast before it is learned.

    \b
    Examples:
      ltddm forecast jobs.csv --plot jobs.png
      ltddm forecast jobs.csv --now now --format json > status.json || page-me
      ltddm forecast february.csv --model pumps.ltddm --within 10min
    """
    from ltddm import storage
    from ltddm.cli.statuses import Question, for_people
    from ltddm.forecast.clocks import Lengths
    from ltddm.forecast.results import ALARMS

    if within is not None and not model:
        raise BadValue("--within needs --model, a network that `ltddm fit` saved")
    question = Question(file, now, coverage, Lengths(**lengths), reading, plot)
    if storage.is_archive(file):
        if plot or model or reading:
            raise BadValue(f"{file} is no log, so --plot, --model and reading options do not apply")
        table = question.of_state()
    elif model:
        table = question.of_network(model, within)
    else:
        table = question.of_log()[0]
    show(table if model or style in ("csv", "json") else for_people(table), style)
    return ALARM if now is not None and table["status"].isin(ALARMS).any() else 0
