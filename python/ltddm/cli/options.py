"""What the commands share: their options, and what is done before and after each one."""

import logging
import re
import sys
from collections.abc import Callable
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import click

from ltddm.cli.output import note
from ltddm.errors import BadValue
from ltddm.extras import require

Reading = dict[str, Any]  # the options of `ltddm.read` that were given

INPUT = click.Path(path_type=Path)  # a folder may hold Parquet
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


# How the library's messages spell what a command has an option for.
_SETTING = re.compile(r"\b(cues|solver|hidden)='?(all|own|none|likelihood|paper|auto|n)\b'?")
_ARGUMENT = re.compile(r"\b(features|holidays|known|prime|start)=(?=[ ,:]|$)")


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def whole_or_text(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for pair in given:
        column, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not COLUMN=VALUE")
        wanted.setdefault(column, []).append(value)
    return wanted


class _Read(click.Option):
    """An option of `ltddm.read`. One that has no `metavar` takes no value.

    Where its name is not that of its `flag`, it follows the flag after a space.
    """

    def __init__(self, flag: str, metavar: str | None, help: str, **more: Any) -> None:
        super().__init__(flag.split(), metavar=metavar, help=help, is_flag=not metavar, **more)


READER = [
    _Read("--time", "COLUMN", "The times, or starts. A title, or a number from 1.", multiple=True),
    _Read("--until", "COLUMN", "The ends of spans.", multiple=True),
    _Read("--duration", "COLUMN", "The lengths of spans."),
    _Read("--stream", "COLUMN", "The names of streams. Repeat it to join several.", multiple=True),
    _Read("--value", "COLUMN", "A state or measurement. Repeat it for several.", multiple=True),
    _Read("--feature features", "COLUMN", "A value that events carry. Repeatable.", multiple=True),
    _Read("--threshold", "NUMBER", "A measurement is ON above this.", type=float),
    _Read("--on", "VALUE", "A state that means ON. Repeatable.", multiple=True),
    _Read("--off", "VALUE", "A state that means OFF. Repeatable.", multiple=True),
    _Read("--instants", None, "Each row is an event, whatever else it holds."),
    _Read("--intervals", None, "The values are the gaps between events."),
    _Read("--pattern", "REGEX", "Take a log's lines apart, by the groups time, stream and state."),
    _Read(
        "--where",
        "COLUMN=VALUE",
        "Keep only such rows. Repeatable.",
        multiple=True,
        callback=_pairs,
    ),
    _Read("--prices", "jump|up", "Read closing prices as jumps, or as days that close up."),
    _Read("--date-order", "dmy|mdy|ymd", "The order of a date such as 03/04/25."),
    _Read("--time-format", "FORMAT", "number, excel, unix, unix-ms, or like '%d.%m. %H:%M'."),
    _Read("--zone", "NAME", "The time zone, such as Europe/Paris."),
    _Read("--year", "YEAR", "The first row's year, where dates have none.", type=int),
    _Read("--rate", "HZ", "Times count samples, this many to a second.", type=float),
    _Read("--decimal", ".|,", "The decimal mark."),
    _Read("--separator", "CHARACTER", "What separates cells: a character, tab or space."),
    _Read("--encoding", "NAME", "The text's encoding, if not UTF-8."),
    _Read("--header", "LINE", "The line that has the titles, or 0 for none.", type=int),
    _Read("--sheet", "NAME", "The sheet of a workbook."),
    _Read("--tune", "NUMBER", "Music: one tune of a collection.", type=int),
    _Read("--fold", None, "Music: the 12 pitch classes, in place of pitches."),
    _Read("--annotator", "NAME", "WFDB: the file of annotations, if not atr."),
    _Read("--symbols", "SYMBOL", "WFDB: an annotation to take. Repeatable.", multiple=True),
    _Read(
        "--channel", "NAME", "WFDB: the signal whose peaks pass --threshold.", type=whole_or_text
    ),
]
CLOCK = [
    _Read("--step", "LENGTH", "The clock's step: a number, or like 5min.", type=number_or_text),
    _Read("--start", "TIME", "When the clock starts: a number or ISO 8601.", type=number_or_text),
    _Read("--end", "TIME", "When the clock ends.", type=number_or_text),
    _Read("--grid", "NUMBER", "Music: the steps to a whole note.", type=int),
    _Read("--onsets", None, "Music: a note is ON for its first step alone."),
]
format_option = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json"]),
    help="A table for people (the default), or csv or json for programs.",
)
known_option = click.option(
    "--known",
    type=INPUT,
    help="A table of what is known ahead, with a column of times.",
)
holidays_option = click.option(
    "--holidays", metavar="PLACE", help="Allow for the public holidays of a place, such as DE-BY."
)


def command(*reading: click.Option) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a command. Those of the `reading` options that are given come to it as `reading`."""
    return lambda function: click.command(cls=_Command, params=[*reading])(function)


class _Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        """How each table was read is said at the end, so that a mistake stays one line."""
        self._check_files(ctx.params)
        for name in (str(option.name) for option in self.params if isinstance(option, _Read)):
            reading, value = ctx.params.setdefault("reading", {}), ctx.params.pop(name)
            if ctx.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE:
                reading[name] = value
        logger, understood = logging.getLogger("ltddm.io"), BufferingHandler(sys.maxsize)
        logger.setLevel(logging.INFO)
        logger.addHandler(understood)
        ctx.call_on_close(lambda: logger.removeHandler(understood))
        result = super().invoke(ctx)
        for line in dict.fromkeys(record.getMessage() for record in understood.buffer):
            note(f"Read {line}.")
        return result

    def _check_files(self, given: dict[str, Any]) -> None:
        """Refuse, before any long work, what could not be written or would destroy another file."""
        paths = [*given.values(), *given.get("files", ())]  # only `files` holds several
        named = [path.resolve() for path in paths if isinstance(path, Path)]
        for path in filter(None, (given[str(p.name)] for p in self.params if p.type is OUTPUT)):
            if named.count(path.resolve()) > 1:
                raise BadValue(f"{path} is named twice, and would be overwritten: write to another")
            if not path.parent.is_dir():
                raise BadValue(f"cannot write {path}: there is no folder {path.parent}")
        if plot := given.get("plot"):
            known = require("matplotlib.backend_bases", "plot").FigureCanvasBase.filetypes
            if plot.suffix and plot.suffix[1:].lower() not in known:
                raise BadValue(f"cannot draw {plot.suffix} files: use .png, .svg or .pdf")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The options for reading have a heading of their own."""
        for title, kind in (("Options", click.Option), ("Reading files", _Read)):
            options = [p for p in self.get_params(ctx) if type(p) is kind]
            if records := [record for p in options if (record := p.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(records)


def as_flags(message: str) -> str:
    """Respell the options that a message names: `date_order` is --date-order, and cues='own' is
    --cues own."""
    flags = {option.name: option.opts[0] for option in (*READER, *CLOCK)}
    message = _SETTING.sub(r"--\1 \2", message)
    message = _ARGUMENT.sub(lambda found: flags.get(found[1], f"--{found[1]}"), message)
    return re.sub(r"`(\w+)`", lambda found: flags.get(found[1], found[0]), message)
