"""Options that several commands share."""

import logging
import re
import sys
from collections.abc import Callable
from functools import wraps
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import click

from ltddm.io.write import printable

Command = Callable[..., Any]

INPUT = click.Path(dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for pair in given:
        column, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not COLUMN=VALUE")
        wanted.setdefault(column, []).append(value)
    return wanted


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def whole_or_text(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _option(metavar: str | None, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


_READER = {
    "time": _option(
        "COLUMN", "The times, or starts of spans. A title, or a number from 1.", multiple=True
    ),
    "until": _option("COLUMN", "The ends of spans.", multiple=True),
    "duration": _option("COLUMN", "The lengths of spans."),
    "stream": _option("COLUMN", "The names of streams. Repeat it to join several.", multiple=True),
    "value": _option("COLUMN", "A state or measurement. Repeat it for several.", multiple=True),
    "threshold": _option("NUMBER", "A measurement is ON above this.", type=float),
    "on": _option("VALUE", "A state that means ON. Repeatable.", multiple=True),
    "off": _option("VALUE", "A state that means OFF. Repeatable.", multiple=True),
    "instants": _option(None, "Each row is an event, whatever else it holds.", is_flag=True),
    "intervals": _option(None, "The values are the gaps between events.", is_flag=True),
    "pattern": _option("REGEX", "Take a log's lines apart, by the groups time, stream and state."),
    "where": _option(
        "COLUMN=VALUE", "Keep only such rows. Repeatable.", multiple=True, callback=_pairs
    ),
    "prices": _option("jump|up", "Read closing prices as jumps, or as days that close up."),
    "date_order": _option("dmy|mdy|ymd", "The order of a date such as 03/04/25."),
    "time_format": _option("FORMAT", "number, excel, unix, unix-ms, or like '%d.%m. %H:%M'."),
    "zone": _option("NAME", "The time zone, such as Europe/Paris."),
    "year": _option("YEAR", "The first row's year, where dates have none.", type=int),
    "rate": _option("HZ", "Times count samples, this many to a second.", type=float),
    "decimal": _option(".|,", "The decimal mark."),
    "separator": _option("CHARACTER", "What separates cells: a character, tab or space."),
    "encoding": _option("NAME", "The text's encoding, if not UTF-8."),
    "header": _option("LINE", "The line that has the titles, or 0 for none.", type=int),
    "sheet": _option("NAME", "The sheet of a workbook."),
    "tune": _option("NUMBER", "Music: one tune of a collection.", type=int),
    "fold": _option(None, "Music: the 12 pitch classes, in place of pitches.", is_flag=True),
    "annotator": _option("NAME", "WFDB: the file of annotations, if not atr."),
    "symbols": _option("SYMBOL", "WFDB: an annotation to take. Repeatable.", multiple=True),
    "channel": _option(
        "NAME", "WFDB: the signal whose peaks pass --threshold.", type=whole_or_text
    ),
}
_CLOCK = {
    "step": _option("LENGTH", "The clock's step: a number, or like 5min.", type=number_or_text),
    "start": _option("TIME", "When the clock starts: a number or ISO 8601.", type=number_or_text),
    "end": _option("TIME", "When the clock ends.", type=number_or_text),
    "grid": _option("NUMBER", "Music: the steps to a whole note.", type=int),
    "onsets": _option(None, "Music: a note is ON for its first step alone.", is_flag=True),
}


class ReaderOption(click.Option):
    """Help lists these under a heading of their own."""


class Grouped(click.Command):
    """A command whose help keeps its own options apart from those for reading files."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, reading in (("Options", False), ("Reading files", True)):
            options = [p for p in self.get_params(ctx) if isinstance(p, click.Option)]
            params = [p for p in options if isinstance(p, ReaderOption) == reading]
            if records := [record for p in params if (record := p.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(records)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _telling(command: Command) -> Command:
    """Say how each table was read, once the command is done, so that a mistake stays one line."""

    @wraps(command)
    def tell(**arguments: Any) -> Any:
        logger, notes = logging.getLogger("ltddm.io"), BufferingHandler(sys.maxsize)
        logger.setLevel(logging.INFO)
        logger.addHandler(notes)
        try:
            result = command(**arguments)
        finally:
            logger.removeHandler(notes)
        for line in dict.fromkeys(note.getMessage() for note in notes.buffer):
            click.echo(f"Read {printable(line)}.", err=True)
        return result

    return tell


def _gathered(specs: dict[str, dict[str, Any]]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(**arguments: Any) -> Any:
            values = {name: arguments.pop(name) for name in specs}
            given = {k: v for k, v in values.items() if v is not False and v not in (None, (), {})}
            return command(reading=arguments.pop("reading", {}) | given, **arguments)

        for name, spec in reversed(specs.items()):
            click.option(_flag(name), name, cls=ReaderOption, **spec)(gather)
        return gather

    return decorate


# Both give the command one argument, `reading`: the options that were set, for `read`.
clock_options = _gathered(_CLOCK)


def reader_options(command: Command) -> Command:
    return _gathered(_READER)(_telling(command))


format_option = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json"]),
    help="A table for people (the default), or csv or json for programs.",
)


def as_flags(message: str) -> str:
    """Respell the options that a message names: `date_order` becomes --date-order."""
    return re.sub(r"`(\w+)`", lambda m: _flag(m[1]) if m[1] in _READER | _CLOCK else m[0], message)
