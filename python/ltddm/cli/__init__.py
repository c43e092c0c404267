"""The command line. Commands import what they need when they run, so that help is quick."""

import inspect
import os
import sys
import traceback
import warnings
from contextlib import suppress
from typing import Any, NoReturn

import click

from ltddm import __version__
from ltddm.cli import experiments, live, network, watch
from ltddm.cli.options import as_flags
from ltddm.cli.output import note
from ltddm.errors import InputError

# Exit codes. Commands use 1 to say that something is overdue, so no failure may end with it.
MISTAKE = 2
OUR_FAULT = 70
INTERRUPTED = 130
CLOSED_OUTPUT = 141


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """End quietly when a reader such as `head` has seen enough. Click would exit with 1."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return CLOSED_OUTPUT


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="ltddm")
def ltddm() -> None:
    """Learn when events happen.

    \b
    From last month's log to this month's score:
      ltddm fit january.csv -o pumps.ltddm
      ltddm predict pumps.ltddm february.csv -o predicted.csv
      ltddm score february.csv predicted.csv
    """


for module in (network, experiments, live, watch):
    for _, command in inspect.getmembers(module, lambda member: isinstance(member, click.Command)):
        ltddm.add_command(command)


def _say(label: str, message: object) -> None:
    line = " ".join(str(message).splitlines())
    with suppress(OSError):  # a watch must outlive the disk or the terminal that takes its warnings
        note(f"{label}: {as_flags(line)}")


def main() -> NoReturn:
    warnings.showwarning = lambda message, *_, **__: _say("warning", message)
    try:
        sys.exit(ltddm.main(prog_name="ltddm", standalone_mode=False))
    except click.Abort:
        sys.exit(INTERRUPTED)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
    except click.ClickException as error:
        _say("error", error.format_message())
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        _say("error", "there is not enough memory: use a smaller file, or fewer streams")
    except (InputError, ModuleNotFoundError) as error:
        _say("error", error)
    except Exception:
        traceback.print_exc()
        _say("error", "this is a fault in ltddm, and not in your data: please report it")
        sys.exit(OUR_FAULT)
    sys.exit(MISTAKE)
