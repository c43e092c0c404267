"""The command that forecasts from a file, and what it shares with `watch`."""

import math
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ltddm.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    Grouped,
    format_option,
    number_or_text,
    reader_options,
)
from ltddm.cli.output import check_outputs, note, show
from ltddm.errors import BadValue

if TYPE_CHECKING:
    import pandas as pd

    from ltddm.forecast.clocks import Lengths
    from ltddm.forecast.forecaster import Forecaster

ALARM = 1  # the exit status of `forecast --now`
_BRISK = 30  # seconds: times are shown to the millisecond if a stream is quicker than this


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


def forecaster_options(command: Command) -> Command:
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
        command = option(command)
    return command


def resume(
    state: Path | None, coverage: float | None, model: Any
) -> "tuple[Forecaster, dict[str, Any] | None]":
    """The forecaster in `state` and its watch's memory, or a new one, with the settings given."""
    from ltddm.forecast.forecaster import Forecaster
    from ltddm.forecast.state_file import read_state

    saved = state and state.exists() and state.stat().st_size
    forecaster, memory = read_state(state) if state and saved else (Forecaster(), None)
    settings = {"coverage": coverage, "model": model}
    return forecaster.set_params(**{k: v for k, v in settings.items() if v is not None}), memory


@click.command(cls=Grouped)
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
@reader_options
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
    from ltddm.forecast.clocks import Lengths
    from ltddm.forecast.forecaster import ALARMS

    check_outputs([file, model], plot=plot)
    if within is not None and not model:
        raise BadValue("--within needs --model, a network that `ltddm fit` saved")
    question = _Question(file, now, coverage, Lengths(**lengths), reading, plot)
    if storage.is_archive(file):
        if plot or model or reading:
            raise BadValue(f"{file} is no log, so --plot, --model and reading options do not apply")
        table = question.of_state()
    elif model:
        table = question.of_network(model, within)
    else:
        table = question.of_log()[0]
    show(table if model or style in ("csv", "json") else _for_people(table), style)
    return ALARM if now is not None and table["status"].isin(ALARMS).any() else 0


@dataclass(frozen=True)
class _Question:
    """What `forecast` was asked, and its table for each sort of input."""

    file: Path
    now: float | str | None
    coverage: float | None
    lengths: "Lengths"
    reading: dict[str, Any]
    plot: Path | None

    def of_log(self, model: Any = None, schema: Any = None) -> "tuple[pd.DataFrame, Any]":
        """Each stream's status and backtest, and the time at which they are judged."""
        from ltddm.forecast import backtest
        from ltddm.forecast.clocks import typical
        from ltddm.io import read_switches

        forecaster = resume(None, self.coverage, model)[0].set_params(n_jobs=-1)
        log = read_switches(self.file, schema=schema, **self.reading)
        if (events := log.switches()).empty:
            raise BadValue(f"{self.file} has no events")
        like, moment = typical(events["time"]), None
        if self.now is not None:
            moment = _moment(self.now, like)
            if (events := events[events["time"] <= moment]).empty:
                raise BadValue(f"--now is before the first event of {self.file}")
        elif log.sampled is not None and log.sampled[-1] > events["time"].max():
            moment = log.sampled[-1]

        self.lengths.apply(forecaster, like, events["time"].min())
        intervals = backtest.backtest(forecaster, events)
        at: Any = forecaster.latest if moment is None else moment  # no wild line moves `latest`
        status = forecaster.status(at).drop(columns="out_of_order")
        if log.off is not None:  # the reader has already joined repeated states
            status = status.drop(columns="duplicates")
        if self.plot:
            from ltddm.plots.backtest import draw

            draw(intervals, status, at, self.plot)
        table = status.join(backtest.errors(intervals), on="stream")
        return table.assign(alarms=table["alarms"].fillna(0).astype(int)), at

    def of_state(self) -> "pd.DataFrame":
        from ltddm.forecast.watch import judged_at

        forecaster, memory = resume(self.file, self.coverage, None)
        if (then := judged_at(forecaster, memory or {})) is None:
            raise BadValue(f"{self.file} has learned no events yet")
        like = then if forecaster.latest is None else forecaster.latest
        at = then if self.now is None else _moment(self.now, like)
        self.lengths.apply(forecaster, like, like)
        note(f"As of {at.isoformat(' ', 'seconds') if hasattr(at, 'tzinfo') else round(at, 3)}.")
        return forecaster.status(at)

    def of_network(self, path: Path, within: float | str | None) -> "pd.DataFrame":
        """The network's own table, with the statuses of `watch --model` if any option asks."""
        from ltddm.cli.models import forecast_file, load_network
        from ltddm.io import Schema

        asked = {"within": within} | ({} if self.coverage is None else {"coverage": self.coverage})
        if self.now is None and not (self.lengths.expected or self.lengths.grace):
            return forecast_file(path, self.file, self.reading, self.plot, **asked)
        inputs = (model := load_network(path)).fitted_.inputs
        schema = Schema.from_json(inputs.schema) if inputs.schema else None
        status, at = replace(self, plot=None).of_log(None if inputs.stimuli else model, schema)
        table = forecast_file(path, self.file, self.reading, self.plot, at=at, **asked)
        return table.merge(status[["stream", "status"]], "outer", "stream")


def _moment(now: float | str, like: Any) -> Any:
    """`--now` as a time of the same sort as another. If it has no zone, it is in the other's."""
    import pandas as pd

    from ltddm.data.times import describe, in_zone
    from ltddm.forecast.clocks import per_second, wall_time

    if now == "now":
        if not per_second(like):
            raise BadValue("the file's times are not Unix times, so --now needs a number")
        return wall_time(like)
    moment = in_zone(now, getattr(like, "tzinfo", None), "--now's times")
    if describe(pd.Index([moment])) != (sort := describe(pd.Index([like]))):
        raise BadValue(f"the file's times are {sort}, so --now must be one too, not {now}")
    return moment


def _for_people(table: "pd.DataFrame") -> "pd.DataFrame":
    """Fewer digits and columns, to fit a terminal."""
    import pandas as pd

    table = table.round({"error_pct": 1, "in_band_pct": 0})
    table = table.drop(columns=["duplicates", "out_of_order", "plain_error"], errors="ignore")
    for name in ("earliest", "latest"):
        table[name] = (table[name] - table["predicted"]).abs()
    shortest = (table["predicted"] - table["last"]).min()
    times = ["last", "predicted", "deadline"]
    if table["last"].dtype.kind == "M":
        unit = "ms" if shortest < pd.Timedelta(seconds=_BRISK) else "s"
        table[times] = table[times].apply(lambda time: time.dt.tz_localize(None).dt.round(unit))
        if "error" in table:
            table["error"] = pd.to_timedelta(table["error"], "s")
    else:  # a large time must still show a hundredth of an interval
        places = max(0, 2 - math.floor(math.log10(shortest))) if shortest > 0 else 3
        table[times] = table[times].map(f"{{:.{places}f}}".format, na_action="ignore")
    table = table.rename(columns={"earliest": "band -", "latest": "band +"})
    return table.rename(columns={"error_pct": "error %", "in_band_pct": "in band %"})


COMMANDS: list[click.Command] = [forecast]
