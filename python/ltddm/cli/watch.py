"""The command that follows a live log."""

import sys
import warnings
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import click

from ltddm.cli.live import SETTINGS
from ltddm.cli.options import INPUT, OUTPUT, READER, command, holidays_option
from ltddm.cli.output import note
from ltddm.cli.signals import Stop

_LOOPBACK = "127.0.0.1"


def _address(_: click.Context, __: click.Parameter, given: str | None) -> tuple[str, int] | None:
    if given is None:
        return None
    host, _colon, port = given.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 1 << 16:
        raise click.BadParameter(f"{given!r} is not PORT or HOST:PORT, with a port up to 65535")
    return host.strip("[]") or _LOOPBACK, int(port)


@command(*SETTINGS, *READER)
@click.argument(
    "file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-"
)
@click.option("--state", type=OUTPUT, help="Keep what is learned in this file, and resume from it.")
@click.option("--model", type=INPUT, help="Forecast this fitted network's streams by their cues.")
@click.option(
    "--clock",
    type=click.Choice(["auto", "wall", "log"]),
    default="auto",
    help="What now is: this computer's time, or the log's latest plus the seconds since it came. "
    "auto takes wall for dates and Unix times.",
)
@click.option(
    "--notify",
    metavar="URL",
    multiple=True,
    envvar="LTDDM_NOTIFY",
    help="Also send reports to this Apprise URL. Repeatable. To keep a secret off the command "
    "line, put the URLs in LTDDM_NOTIFY.",
)
@click.option(
    "--metrics",
    metavar="[HOST:]PORT",
    callback=_address,
    help="Serve metrics for Prometheus, on loopback unless a host is given.",
)
@holidays_option
def watch(
    file: Path,
    state: Path | None,
    model: Path | None,
    clock: str,
    notify: tuple[str, ...],
    metrics: tuple[str, int] | None,
    holidays: str | None,
    coverage: float | None,
    reading: dict[str, Any],
    **lengths: Any,
) -> int:
    """Report streams that are overdue, too frequent or failed.

    Follows FILE through rotation, or reads standard input to its end. It reads the tables and raw
    logs that the other commands read. Each alarm and each recovery is a JSON line.

    \b
    Examples:
      ltddm watch /var/log/syslog --state syslog.ltddm --expect backup=1d
      tail -F -n +1 jobs.log | ltddm watch --notify json://localhost:8080/alerts
    """
    with ExitStack() as stack:
        stop = Stop(stack)
        from ltddm.cli.models import load_network
        from ltddm.forecast.clocks import Lengths
        from ltddm.forecast.exporter import Exporter
        from ltddm.forecast.outlets import LAST_WORK, Outlets, lock, resume
        from ltddm.forecast.watch import END, Watch
        from ltddm.io import follow

        stack.enter_context(warnings.catch_warnings(action="always", category=UserWarning))
        if state:
            lock(state, stack)
        network = model and load_network(model)
        forecaster, memory = resume(state, coverage=coverage, holidays=holidays, model=network)
        watcher = Watch(forecaster, memory, Lengths(**lengths), clock, **reading)
        outlets = Outlets(watcher, memory, file, state, notify)
        if metrics:
            Exporter(*metrics, watcher, outlets)
        stack.callback(outlets.close)
        stack.callback(stop.allow, LAST_WORK)
        stdin, introduced = str(file) == "-", False
        missed = () if stdin else follow.rotated(file, watcher.read_until)
        source = follow.read(sys.stdin.fileno()) if stdin else follow.follow(file)
        for data, rest in chain(missed, stack.enter_context(closing(source)), [END]):
            reports = watcher.take(data, rest)
            if not introduced and (introduced := bool(watcher.reader.schema)):
                with suppress(OSError):
                    note(f"Reading {watcher.reader.schema}.")
            outlets.send(reports)
            if stop.status:
                break
            outlets.save_if_due(in_backlog=rest in ("waiting", "end"))
        while outlets.printer.behind and not stop.status:
            outlets.send([])
    return stop.status
