"""What one line of a syslog or of the journal tells: of which job it speaks, and what happened.

A job is a command of cron, a unit of systemd, or else the program that wrote the line.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ltddm.io.table.grid import Column, Mask
from ltddm.io.table.schema import JOB

Told = tuple[str, str]  # a job and what happened to it; there is no job in the manager's chatter

STATE = "state"
SOURCES = ("program", "pid", "text")  # the columns that a job and its state come from
JOURNAL_TIME = "__REALTIME_TIMESTAMP"
KNOWN = {"stream": JOB, "value": STATE}

# What may happen. systemd starts and stops a unit, which may also end by itself. cron launches.
STARTING, STARTED, FINISHED, STOPPING, STOPPED = (
    "starting started finished stopping stopped".split()
)
LAUNCHED, RETURNED, ENDED, FAILED = "launched", "returned", "ended", "failed"
ABORTED = "aborted"  # a start failed, which mostly comes beside the failure of its unit
OUTPUT = "output"  # a job's own line, which does not show that its run went well
CHILD_FAILED = "child failed"  # cron then gives the number of a process, in place of the job

_NOTHING: Told = "", ""
_FOLDED = r"(?:message repeated \d+ times?: \[ ?)?"
_CRON = r"(?i)(?:/\S*/)?crond?"
_COMMAND = re.compile(
    rf"{_FOLDED}(?:\((?P<user>\S+)\) (?P<verb>CMD|CMDEND|END) \((?:\[\d+\] )?(?P<command>.*)"
    r"|USER (?P<owner>\S+) pid +\d+ cmd (?P<plain>.*)"  # BusyBox
    r"|\(CRON\) error \(grandchild #(?P<child>\d+) failed)"
)
_UNIT_TYPES = "service|mount|automount|swap|socket|timer|path|scope|slice|target|device"
_UNIT = rf"\S+\.(?:{_UNIT_TYPES})"
_BEFORE = {  # the words before a unit, or before its description
    "Starting": STARTING,
    "Started": STARTED,
    "Mounted": STARTED,
    "Finished": FINISHED,
    "Stopping": STOPPING,
    "Stopped": STOPPED,
    "Failed to start": ABORTED,
    "Dependency failed for": ABORTED,
}
_AFTER = {
    ": Deactivated successfully": ENDED,
    ": Succeeded": ENDED,
    ": Skipped due to": ENDED,
    ": Scheduled restart job": STOPPED,
    ": Failed with result": FAILED,
    " entered failed state": FAILED,
}
_OF_A_UNIT = re.compile(
    rf"{_FOLDED}(?:({'|'.join(_BEFORE)}) (?:({_UNIT})(?![^ .])|(.*))"
    rf"|(?:Unit )?({_UNIT})({'|'.join(_AFTER)}))"
)
# Units that come and go with each login, container or `systemd-run`, by name or by description.
_PASSING = re.compile(
    r"\.(scope|slice|target|device)$|^(user|user-runtime-dir)@|^run-[a-z]\w*\d|[\da-f]{32}"
    r"|^(Session c?\d+ of |User (Manager|Runtime Directory|Slice) |target )"
)
_CONNECTION = re.compile(r"@\d+-.*(?=\.)")  # an instance for each connection to a socket
_CRON_UNITS = ("cron.service", "crond.service", "cronie.service")
_JOURNAL = {  # the fields that may give each column, best first
    "host": ["_HOSTNAME"],
    "program": ["SYSLOG_IDENTIFIER", "_COMM"],
    "pid": ["SYSLOG_PID", "_PID"],
    "text": ["MESSAGE"],
    "unit": ["UNIT", "_SYSTEMD_UNIT", "SYSLOG_IDENTIFIER", "_COMM"],
}
_RESULTS = {"done": STARTED, "failed": ABORTED, "timeout": ABORTED, "dependency": ABORTED}

# A daemon's "Failed password" or "lookup failed" is no failure of its own, so the subject counts.
_NEWS = (
    r"(?i)^(?:\W?(?:error|fatal)\W+)?(?P<subject>(?:[\w./-]+ ){0,3}?)(?:has |was )?"
    r"(?:(?:failed|failure|crashed|aborted|killed|timed out)(?: with | after |[:,;] | [(-]|[.!]*$)"
    r"|(?:fail|error|timeout)[.!]*$|exit(?:ed)?(?: with)? (?:code|status)[ :=]+[1-9]"
    r"|(?P<begins>start|starting|started|begin|beginning)\b)"
)
_WORD = re.compile(r"[^\W_]+")
_RUNS = {"job", "run", "task", "script"}


@lru_cache(4096)
def is_unit(job: str) -> bool:
    """Whether this is the name of a unit. Before version 251, systemd mostly logs descriptions."""
    return bool(re.fullmatch(_UNIT, job))


def is_no_job(stream: str) -> bool:
    """Whether it names what only runs or holds jobs, as streams by program or by unit may."""
    name = stream.rpartition("/")[2]  # after a host or a folder
    if is_unit(name):
        return _output(name, "")[0] != name
    return name == "systemd" or bool(re.fullmatch(_CRON, name))


def of_syslog(cells: pd.DataFrame) -> pd.DataFrame:
    """With a job and a state for each line."""
    program, text = cells["program"], cells["text"]
    told = _Columns(program)
    told.fill(text.str.match(_NEWS), _own, program, text)
    codes, programs = pd.factorize(program)
    told.fill(programs.str.fullmatch(_CRON)[codes], _cron, text)
    told.fill((programs == "systemd")[codes], _systemd, text)
    return told.beside(cells)


def of_journal(cells: pd.DataFrame) -> pd.DataFrame:
    """The same, and the columns of a syslog. A field may be absent from many lines in a row."""

    def first(*fields: str) -> Column:
        found = pd.Series("", cells.index, "str")
        for field in filter(cells.__contains__, fields):
            found = found.mask(found == "", cells[field])
        return found

    cells = cells.assign(**{title: first(*fields) for title, fields in _JOURNAL.items()})
    program, text = cells["program"], cells["text"]
    told = _Columns(program.mask(program == "", cells["unit"]))
    writer = first("_SYSTEMD_USER_UNIT", "_SYSTEMD_UNIT")
    told.fill(writer != "", _output, writer, program)
    told.fill(text.str.match(_NEWS), _own, program, text, writer)
    told.fill(program.str.fullmatch(_CRON), _cron, text)
    about = first("USER_UNIT", "UNIT")
    results = first("JOB_TYPE"), first("JOB_RESULT"), first("UNIT_RESULT")
    told.fill((program == "systemd") | (about != ""), _systemd, text, about, *results)
    return told.beside(cells)


class _Columns:
    """The job and the state of each line, which at first are its program and none."""

    def __init__(self, program: Column) -> None:
        codes, programs = pd.factorize(program)
        self._codes, self._told = codes, [(name, "") for name in programs.tolist()]

    def fill(self, lines: Mask | Column, tell: Callable[..., Told], *columns: Column) -> None:
        """Let `tell` read these lines' cells. Logs repeat themselves, so it reads each once."""
        if not len(rows := np.flatnonzero(lines)):
            return
        cells, codes = [pa.array(column).take(rows) for column in columns], np.zeros_like(rows)
        for column in cells:
            part, distinct = pd.factorize(pd.Series(column, dtype="str"))
            codes = pd.factorize(codes * len(distinct) + part)[0]
        some = np.empty(codes.max() + 1, int)
        some[codes] = np.arange(len(rows))
        self._codes[rows] = len(self._told) + codes
        self._told += map(tell, *(column.take(some).to_pylist() for column in cells))

    def beside(self, cells: pd.DataFrame) -> pd.DataFrame:
        found: dict[str, Any] = {}
        for k, title in enumerate((JOB, STATE)):
            found[title] = pd.array([told[k] for told in self._told], "str").take(self._codes)
        return cells.assign(**found)


def _own(program: str, text: str, unit: str = "") -> Told:
    """A program says that something began or failed, which may be its own run."""
    job, state = _output(unit, program)
    found = re.match(_NEWS, text)
    subject = set(_WORD.findall(found["subject"].lower())) if found else set()
    own = not subject or subject & {*_RUNS, *_WORD.findall(program.lower())}
    if not (found and own) or is_unit(job):
        return job, state
    return job, OUTPUT if found["begins"] else FAILED


def _output(unit: str, program: str) -> Told:
    """What cron's jobs and a user's session write is no work of the unit that holds them."""
    own = unit.endswith(".service") and unit not in _CRON_UNITS and not _PASSING.search(unit)
    return (_CONNECTION.sub("@", unit), OUTPUT) if own else (program, "")


def _cron(text: str) -> Told:
    if not (found := _COMMAND.match(text)):
        return _NOTHING
    if found["child"]:
        return found["child"], CHILD_FAILED
    command = found["plain"] or (found["command"] or "").removesuffix("]").removesuffix(")")
    job, user = " ".join(command.split()), found["user"] or found["owner"]
    state = LAUNCHED if found["verb"] in ("CMD", None) else RETURNED
    return job if user == "root" else f"{job} ({user})", state


def _described(description: str) -> str:
    """One word may also be the name of a program, whose lines are another stream."""
    return description if " " in description else f"{description} (unit)"


def _systemd(text: str, unit: str = "", task: str = "", result: str = "", fate: str = "") -> Told:
    """From the message, and in the journal from its fields, which no translation changes."""
    state = ""
    if found := _OF_A_UNIT.match(text):
        before, named, described, subject, after = found.groups()
        unit = unit or named or subject or _described(described.rstrip(".]"))
        state = _BEFORE.get(before) or _AFTER[after]
    elif task == "stop":
        state = STOPPED if result else STOPPING
    elif task == "start" or (result and not task):
        state = _RESULTS.get(result, "") if result else STARTING
    if fate:
        state = ENDED if fate in ("success", "exec-condition") else FAILED
    if not (state and unit) or _PASSING.search(unit):
        return _NOTHING
    return _CONNECTION.sub("@", unit), state
