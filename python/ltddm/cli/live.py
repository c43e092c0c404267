"""The command that forecasts from a file, and what it shares with `watch`."""

from pathlib import Path
from typing import Any

import click

from ltddm.cli.options import (
    INPUT,
    OUTPUT,
    READER,
    command,
    format_option,
    holidays_option,
    known_option,
    number_or_text,
)
from ltddm.cli.output import show
from ltddm.errors import BadValue

ALARM = 1  # the exit status of `forecast --now`


def _periods(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    periods = {}
    for pair in given:
        name, _equals, every = pair.rpartition("=")
        if not name:
            raise click.BadParameter(f"{pair!r} is not NAME=TIME, such as backup=1d")
        periods[name] = number_or_text(every)
    return periods


_TIME: dict[str, Any] = {"type": number_or_text, "metavar": "TIME"}
# These give a command `coverage`, and the fields of `Lengths` by their own names.
SETTINGS = [
    click.Option(["--grace"], help="How late a stream may be (else its spread decides).", **_TIME),
    click.Option(["--min-grace"], help="How late any stream may be, at the least.", **_TIME),
    click.Option(
        ["--expect", "expected"],
        metavar="NAME=TIME",
        multiple=True,
        callback=_periods,
        help="A stream that must run this often, even if it never has. Repeatable.",
    ),
    click.Option(["--coverage"], type=float, metavar="SHARE", help="The share in the band (0.9)."),
    click.Option(["--min-gap"], help="Events closer than this, such as 5min, are one.", **_TIME),
]


@command(*SETTINGS, *READER)
@click.argument("file", type=INPUT)
@click.option(
    "--now",
    help="Judge the streams at this time (a number, ISO 8601 or 'now'), and exit with status 1 if "
    "one is overdue, too frequent or failed. Without it they are judged at the file's last event.",
    **_TIME,
)
@click.option("--model", type=INPUT, help="Give this fitted network's forecast of each switch.")
@click.option("--within", help="With --model, give each switch's chance within this long.", **_TIME)
@click.option("--horizon", help="With --model, look no further ahead, which is quicker.", **_TIME)
@click.option(
    "--only",
    metavar="STREAM",
    multiple=True,
    help="With --model, a stream to ask about. Repeatable.",
)
@click.option("--trial", metavar="COLUMN", help="With --model, the column that tells cases apart.")
@click.option("--count", is_flag=True, help="With --model, say how many events come --within.")
@click.option("--plot", type=OUTPUT, help="Draw the backtest, or with --model its answers.")
@known_option
@holidays_option
@format_option
def forecast(
    file: Path,
    now: float | str | None,
    model: Path | None,
    within: float | str | None,
    horizon: float | str | None,
    only: tuple[str, ...],
    trial: str | None,
    count: bool,
    known: Path | None,
    plot: Path | None,
    coverage: float | None,
    holidays: str | None,
    style: str | None,
    reading: dict[str, Any],
    **lengths: Any,
) -> int:
    """Give each stream's next event, band and status.

    FILE is a log, or the state of a watch. A log's errors are those of a backtest, in which each
    event is forecast before it is learned. With --model, a log of cases gets a row for each case.

    \b
    Examples:
      ltddm forecast jobs.csv --plot jobs.png
      ltddm forecast jobs.csv --now now --format json > status.json || page-me
      ltddm forecast february.csv --model pumps.ltddm --within 10min
      ltddm forecast february.csv --model pumps.ltddm --only fan --horizon 1d
      ltddm forecast trips.csv --model trips.ltddm --count --within 1d --known weather.csv
      ltddm forecast tickets.csv --model tickets.ltddm --trial ticket --within 7d
    """
    from ltddm import storage
    from ltddm.cli.statuses import Question, for_people
    from ltddm.forecast.clocks import Lengths
    from ltddm.forecast.results import ALARMS

    asked: dict[str, Any] = {
        "within": within,
        "horizon": horizon,
        "only": only or None,
        "trial": trial,
    }
    asked |= {"count": count or None, "known": known}
    for name, value in asked.items():
        if value is not None and not model:
            raise BadValue(f"--{name} needs --model, a network that `ltddm fit` saved")
    if count and (within is None or horizon is not None):
        raise BadValue("--count needs --within, such as --within 1d, and takes no --horizon")
    if holidays and model:
        raise BadValue(
            "a network keeps the holidays of its fit: give --holidays to `ltddm fit` instead"
        )
    reading = reading | ({} if trial is None else {"trial": trial})
    question = Question(file, now, coverage, holidays, Lengths(**lengths), reading, plot)
    if storage.is_archive(file):
        if plot or model or reading or lengths["min_gap"] is not None:
            raise BadValue(
                f"{file} is no log but a saved state: leave out --plot, --model, --min-gap and "
                "the options for reading"
            )
        table = question.of_state()
    elif model:
        table = question.of_network(model, known, within, horizon, only or None, count)
    else:
        table = question.of_log()[0]
    show(table if model or style in ("csv", "json") else for_people(table), style)
    return (
        ALARM if now is not None and "status" in table and table["status"].isin(ALARMS).any() else 0
    )
