"""The forecaster's commands."""

import json
import math
import signal
import sys
import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ltddm.cli.options import INPUT, OUTPUT, Grouped, format_option, number_or_text, reader_options
from ltddm.cli.output import show
from ltddm.errors import BadValue
from ltddm.io.write import printable

if TYPE_CHECKING:
    import pandas as pd

    from ltddm.forecast.watch import Watch

OVERDUE = 1  # the exit status of `forecast --now`

coverage_option = click.option(
    "--coverage", type=float, metavar="SHARE", help="The share of events that the band holds (0.9)."
)


def _length(_: click.Context, __: click.Parameter, given: float | str | None) -> float | None:
    if not isinstance(given, str):
        return given
    import pandas as pd

    try:
        return float(pd.Timedelta(given).total_seconds())
    except ValueError:
        raise click.BadParameter(f"{given!r} is not a number, or a length like 5min") from None


min_gap_option = click.option(
    "--min-gap",
    type=number_or_text,
    callback=_length,
    metavar="LENGTH",
    help="Events closer than this are one burst: a number, or like 5min.",
)


def _given(**settings: float | None) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


@click.command(cls=Grouped)
@click.argument("file", type=INPUT)
@click.option(
    "--now",
    type=number_or_text,
    metavar="TIME",
    help="Judge the streams at this time (a number, ISO 8601 or 'now'), and exit with status 1 if "
    "one is overdue. Without it they are judged at the file's last event.",
)
@click.option("--plot", type=OUTPUT, help="Draw the backtest in this picture.")
@coverage_option
@min_gap_option
@format_option
@reader_options
def forecast(
    file: Path,
    now: float | str | None,
    plot: Path | None,
    coverage: float | None,
    min_gap: float | None,
    style: str | None,
    reading: dict[str, Any],
) -> int:
    """Give each stream's next event, band and status.

    The errors are those of a backtest, in which each event is forecast before it is learned.

    \b
    Examples:
      ltddm forecast jobs.csv --plot jobs.png
      ltddm forecast jobs.csv --now now --format json > status.json || page-me
    """
    from ltddm.forecast import backtest
    from ltddm.forecast.forecaster import ALARMS, Forecaster
    from ltddm.io import read_switches

    forecaster = Forecaster(**_given(coverage=coverage, min_gap=min_gap), n_jobs=-1)
    log = read_switches(file, **reading)
    events = log.switches()
    if events.empty:
        raise BadValue(f"{file} has no events")
    if now is None:
        moment = events["time"].max() if log.sampled is None else log.sampled[-1]
    else:
        moment = _moment(now, events["time"])
        if (events := events[events["time"] <= moment]).empty:
            raise BadValue(f"--now is before the first event of {file}")

    intervals = backtest.backtest(forecaster, events)
    if now is None and moment == events["time"].max():
        moment = forecaster.latest
    status = forecaster.status(moment).drop(columns="out_of_order")
    if log.off is not None:  # the reader has already joined repeated states
        status = status.drop(columns="duplicates")
    table = status.join(backtest.errors(intervals), on="stream")
    table["alarms"] = table["alarms"].fillna(0).astype(int)
    if plot:
        from ltddm.plots.backtest import draw

        draw(intervals, status, moment, plot)
    show(table if style in ("csv", "json") else _for_people(table, intervals), style)
    return OVERDUE if now is not None and status["status"].isin(ALARMS).any() else 0


def _moment(now: float | str, times: "pd.Series") -> Any:
    """A time typed without a zone is in that of the file."""
    import pandas as pd

    from ltddm.data.times import as_times, describe

    zone, dated = getattr(times.dtype, "tz", None), times.dtype.kind == "M"
    if now == "now":
        if not dated and not 1e9 <= times.max() < 4e9:
            raise BadValue("the file's times are not Unix seconds, so --now needs a number")
        return pd.Timestamp.now(zone) if dated else time.time()
    moment = as_times([now], "--now's times")
    if zone and isinstance(moment, pd.DatetimeIndex) and not moment.tz:
        moment = moment.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    if describe(moment) != (sort := describe(pd.Index(times))):
        raise BadValue(f"the file's times are {sort}, so --now must be one too, not {now}")
    return moment[0]


def _for_people(table: "pd.DataFrame", intervals: "pd.DataFrame") -> "pd.DataFrame":
    """Fewer digits and columns, to fit a terminal."""
    import pandas as pd

    table = table.round({"error_pct": 1, "in_band_pct": 0}).drop(
        columns=["duplicates", "plain_error"], errors="ignore"
    )
    for name in ("earliest", "latest"):
        table[name] = (table[name] - table["predicted"]).abs()
    shortest = intervals.groupby("stream")["actual"].median().min()
    times = ["last", "predicted", "deadline"]
    if table["last"].dtype.kind == "M":
        unit = "ms" if shortest < 30 else "s"
        table[times] = table[times].apply(lambda time: time.dt.tz_localize(None).dt.round(unit))
        table["error"] = pd.to_timedelta(table["error"], "s")
    else:  # a large time must still show a hundredth of an interval
        places = max(0, 2 - math.floor(math.log10(shortest))) if shortest > 0 else 3
        table[times] = table[times].map(f"{{:.{places}f}}".format, na_action="ignore")
    table = table.rename(columns={"earliest": "band -", "latest": "band +"})
    return table.rename(columns={"error_pct": "error %", "in_band_pct": "in band %"})


@click.command()
@click.argument(
    "file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-"
)
@click.option("--state", type=OUTPUT, help="Keep what is learned in this file, and resume from it.")
@click.option(
    "--clock",
    type=click.Choice(["auto", "wall", "log"]),
    default="auto",
    help="What now is: this computer's time, or the log's latest plus the seconds since it came. "
    "auto takes wall for dates and Unix times.",
)
@click.option("--zone", metavar="NAME", help="The log's time zone, such as Europe/Paris.")
@coverage_option
@min_gap_option
def watch(
    file: Path,
    state: Path | None,
    clock: str,
    zone: str | None,
    coverage: float | None,
    min_gap: float | None,
) -> int:
    """Report streams as they become overdue, and as they recover.

    Follows FILE, or reads standard input to its end. A line is `stream,time`, `stream,time,on`,
    `stream,time,off`, or a JSON object with stream, time and state. Reports are JSON lines.

    \b
    Examples:
      tail -F -n +1 jobs.log | ltddm watch --state jobs.ltddm
      ltddm watch jobs.log --zone Europe/Paris
    """
    from zoneinfo import ZoneInfo

    from ltddm.forecast import lines

    try:
        parser = lines.Parser(ZoneInfo(zone) if zone else None)
    except (KeyError, ValueError, OSError):
        raise BadValue(f"--zone {zone} is not a time zone such as Europe/Paris") from None
    watcher = _resume(state, clock, _given(coverage=coverage, min_gap=min_gap))
    signals: list[int] = []  # handled between lines, so that the state is never half changed
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: signals.append(caught))
    warnings.simplefilter("always", UserWarning)

    chunks = lines.read(sys.stdin.fileno()) if str(file) == "-" else lines.follow(file)
    count, next_check, next_save = 0, time.monotonic() + 0.5, 0.0
    for line in lines.split(chunks):
        if signals:
            break
        if line is not None:
            count += 1
            try:
                if event := parser.parse(line):
                    watcher.learn(event)
            except (ValueError, TypeError) as error:
                click.echo(printable(f"warning: line {count} is skipped: {error}"), err=True)
        elif time.monotonic() > next_check:  # only once caught up, or a backlog would look late
            watcher.check()
            next_check = time.monotonic() + lines.TICK
        if state and watcher.unsaved and (began := time.monotonic()) > next_save:
            watcher.save(state)
            next_save = time.monotonic() + max(1, 20 * (time.monotonic() - began))
    else:
        watcher.check()
    if state:
        watcher.save(state)
    return 128 + signals[0] if signals else 0


def _resume(state: Path | None, clock: str, settings: dict[str, Any]) -> "Watch":
    from ltddm import storage
    from ltddm.forecast.forecaster import Forecaster
    from ltddm.forecast.watch import Watch

    if not state or not state.exists() or not state.stat().st_size:
        return Watch(Forecaster(**settings), clock, _print)
    saved = storage.read(state)
    if saved.kind != "Forecaster":
        raise BadValue(f"{state} holds a {saved.kind} model, not the state of a watch")
    forecaster = Forecaster._from_archive(saved)
    for name, value in settings.items():
        if (kept := getattr(forecaster, name)) != value:
            flag = name.replace("_", "-")
            raise BadValue(
                f"{state} was learned with --{flag} {kept or 0}: keep that, or remove it"
            )
    return Watch(forecaster, clock, _print)


def _print(report: dict[str, Any]) -> None:
    click.echo(json.dumps(report, default=lambda time: time.isoformat()))


COMMANDS: list[click.Command] = [forecast, watch]
