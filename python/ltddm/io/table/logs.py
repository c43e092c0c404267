"""Text that has no separators: which sort of log it is, and its lines taken apart."""

import re
from collections import Counter
from functools import partial

import pandas as pd
import pyarrow as pa

from ltddm._core import count_lines, split_syslog
from ltddm.errors import warn
from ltddm.io.table import patterns, records, system
from ltddm.io.table import words as w
from ltddm.io.table.grid import FEW, Grid, Layout, Mask, Scan, as_cells
from ltddm.io.table.schema import ROLES, Options, Schema

REQUESTS = {"stream": (), "instants": True}  # a web server's log is one stream of events

_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # for a terminal
_JOURNAL = {"time": system.JOURNAL_TIME, "time_format": "unix-us", **system.KNOWN}

_CLOCK = rf"[T _:,]+\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?i: ?[ap]m\b)?(?: ?(?:{w.ZONES})\b)?"
# Hours alone are an offset where they cannot be a measurement, as in "06:00:00 -12 dBm".
_HOURS_AHEAD = r"[-+][01]\d\b| [-+]0\d(?= \D|:)| [-+]1[0-4](?= \[|:)"
_OFFSET = rf"(?:(?= ?[-+])(?: ?[-+]\d\d:?\d\d\b(?!\.\d)(?: (?:{w.ZONES})\b)?|{_HOURS_AHEAD})|)"
_STAMP = (
    rf"(?i:{w.WEEKDAY}{w.YEARLESS}){_CLOCK}(?: (?:19|20)\d\d\b)?{_OFFSET}"
    rf"|(?i:{w.WEEKDAY}(?:{w.DATE})){_CLOCK}{_OFFSET}"
    r"|1\d{9}(?:\.\d+)?|(?<=\[) *\d+\.\d+(?=\])"  # Unix time, or the kernel's seconds
)
_LEVELS = "|".join(w.LOG_LEVELS)
_LEVEL = rf"(?:[\[<](?i:{_LEVELS}) *[\]>]|\b(?:{_LEVELS.upper()})\b:?)"
_LEADING_LEVEL = rf"(?:{_LEVEL}|(?i:{_LEVELS})  )"  # in a column of its own, it may have any case
_ACCESS = (
    r'^(?:\S+ )?(?P<client>\S+) \S+ \S+ \[(?P<time>[^\]\n]+)\] "(?P<method>[^\s"]*+)'
    r' ?(?P<path>[^\s"?]*+).*?" (?P<code>\d+)'
)
# A month first, a process's number or an offset from UTC tells syslog from "backup job: done".
_SIGNS_OF_SYSLOG = rf"^<\d+>|^(?i:{w.MONTH}) |\[\d+\]:|^\S+T\S+[-+]\d\d:?\d\d (?!{_LEVEL})"
_STAMPED = rf"^(?:{_LEVEL} +)?\[?(?P<time>(?>{_STAMP}))\]?(?:[:,]? +|:(?!\d+\s))(?P<message>.*)"
_DOCKER = r'(?=.*"stream": ?"std(?:out|err)").*"log": ?"'
_REGULAR = 0.9  # of a table's rows have the same number of cells
_POSTGRES = r".{0,200}?\b(?:LOG|DETAIL|HINT|STATEMENT|NOTICE|WARNING|ERROR|FATAL|PANIC):  "
_LAST_WORD = "|".join([*w.IS_ON.keys() - {"0", "1"}, *w.SUCCESSES, *w.FAILURES])


def find(lines: list[str], schema: Schema) -> Layout | None:
    """The layout of a log, or None for a table of cells."""
    if schema.pattern:
        roles = re.compile(schema.pattern).groupindex.keys() & {
            "time",
            "until",
            "duration",
            "stream",
        }
        return partial(_matched, schema.pattern, {role: role for role in roles})
    if schema.separator or schema.header is not None:
        return None
    lines = list(map(_plain, lines))
    if 2 * len(_fitting(r'\s*\[?\{\s*"', lines)) >= len(lines) or records.is_document(lines[0]):
        if any(f'"{system.JOURNAL_TIME}"' in line for line in lines):
            return _journal
        if 2 * len(_fitting(_DOCKER, lines)) > len(lines):
            return _docker
        return lambda text, first, scan: Grid(records.of_json(text, first, scan, schema.sheet))
    if 2 * len(_fitting(records.PAIRS, lines)) > len(lines):
        return lambda text, *more: Grid(records.of_pairs(_plain(text), *more))

    # Half of the lines must fit. Those of a traceback, which begin with no number, do not count.
    half = max(len(_fitting(r"\W?\w*\d|\w+,? +\w+ +\d", lines)), 1) / 2
    if len(_fitting(_ACCESS, lines)) > half:
        return partial(_matched, _ACCESS, {"time": "time", **REQUESTS})
    signs = any(re.search(_SIGNS_OF_SYSLOG, line) for line in lines)
    if signs and split_syslog("\n".join(lines))[2] > half:
        return _syslog

    stamped = _fitting(_STAMPED, lines)
    named = {column for role in ROLES for column in getattr(schema, role)}
    if len(stamped) <= half or named - {"time", "message", "state"} or _is_table(stamped, lines):
        return None
    # "backup started" is a switch only if the log tells of ends too, or has only just begun.
    messages = pd.Series([line["message"].strip() for line in stamped])
    said = [word.lower() for word in _messages(messages, quiet=True)["state"] if word]
    young = 0 < len(said) < FEW and {"on", "off", "start", "stop", "end"}.issuperset(said)
    switched = young or len({w.IS_ON.get(word, False) for word in said}) == 2
    shape = {"value": "state"} if switched else {"instants": True}
    return partial(_matched, _STAMPED, {"time": "time", "stream": "message", **shape})


def _plain(text: str) -> str:
    """Without a terminal's colours, or the no-break spaces of a web page."""
    return (_COLOUR.sub("", text) if "\x1b" in text else text).replace("\xa0", " ")


def _fitting(pattern: str, lines: list[str]) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern).match, lines)))


def _is_table(stamped: list[re.Match[str]], lines: list[str]) -> bool:
    """Under titles, beside separators or before numbers alone, a timestamp begins a row."""
    above = "".join(lines[: lines.index(stamped[0].string)][-1:])
    if any(w.only(word, w.WHEN | w.START, w.WHEN) for word in re.split(r"[\s,;|]+", above)):
        return True
    rests = [line.string[line.end("time") :] for line in stamped]
    if all(rest.startswith(",") for rest in rests):  # a message has any number of commas
        widths = Counter(re.sub(r'"[^"]*"', "", rest).count(",") for rest in rests)
        ragged = max(widths.values()) < _REGULAR * len(rests)
        worded = all(re.match(r",(?: +[^, ]+){2}", rest) for rest in rests)
        stated = any(w.looks(rest.rpartition(",")[2].strip()) == "state" for rest in rests)
        levelled = all(re.match(rf", +{_LEADING_LEVEL}(?![ :]*(,|$))", rest) for rest in rests)
        return not (levelled or (ragged and worded and not stated))
    cells = rf"[|;,] *+(?!{_LEVEL})|(\S+ +)?[-+\d.,e ]+$|$|[A-Z]{{0,5}}[\t;,]"
    return all(re.match(cells, line["message"]) for line in stamped[len(stamped) // 2 :])


def _matched(pattern: str, known: Options, text: str, first: int, scan: Scan) -> Grid:
    """A column for each named group of the user's pattern, or of one of ours."""
    text, named = _plain(text), re.compile(pattern).groupindex
    numbers = pd.RangeIndex(first, first + count_lines(text), name="line")
    if asked := pattern not in (_ACCESS, _STAMPED):
        cells = patterns.groups(pattern, text, numbers, scan)
    else:  # ours keep to one line, so one call can take all the text, in a third of the time
        found = pa.array(re.split(rf"(?m)(?:{pattern}|^).*\n", text), pa.large_string())
        groups = pd.array(found[:-1], "str")  # for each line: an empty text, and then its groups
        cells = pd.DataFrame({g: groups[k :: len(named) + 1] for g, k in named.items()}, numbers)
    if (unfit := cells.isna().all(axis=1).to_numpy()).any():
        _leave_out(text, numbers, unfit, scan, asked)
        cells = cells[~unfit]
    cells = pd.DataFrame({name: column.fillna("").str.strip() for name, column in cells.items()})
    if pattern == _STAMPED:
        cells = cells.assign(**_messages(cells["message"]))
    return Grid(cells, known)


def _journal(text: str, first: int, scan: Scan) -> Grid:
    return Grid(system.of_journal(records.of_json(text, first, scan, None)), _JOURNAL)


def _docker(text: str, first: int, scan: Scan) -> Grid:
    cells = records.of_json(text, first, scan, None)
    lines = cells.reindex(columns=["log"], fill_value="")["log"].astype("str")
    said = _messages(lines.map(_plain).astype("str"))
    return Grid(cells.assign(**said), {"time": "time", "stream": "message", "instants": True})


def _syslog(text: str, first: int, scan: Scan) -> Grid:
    columns, lines, _ = split_syslog(text := _plain(text))
    numbers: pd.Index = pd.RangeIndex(first, first + count_lines(text), name="line")
    if len(lines) < len(numbers):
        _leave_out(text, numbers, ~numbers.isin(first + lines), scan, asked=False)
        numbers = numbers[lines]
    cells = dict(zip(("time", "host", *system.SOURCES), map(as_cells, columns), strict=True))
    return Grid(system.of_syslog(pd.DataFrame(cells, numbers)), {"time": "time", **system.KNOWN})


def _leave_out(text: str, numbers: pd.Index, unfit: Mask, scan: Scan, asked: bool) -> None:
    filled = [bool(line.strip()) for line in text.split("\n")[:-1]]
    why = f"that do not fit the {'`pattern`' if asked else 'log'}"
    scan.omit(numbers, unfit & filled, why, asked)


def _messages(messages: pd.Series, quiet: bool = False) -> pd.DataFrame:
    """A message names its stream, without its level or a last word such as 'failed'."""
    rows, distinct = pd.factorize(messages)
    levels = rf"^{_POSTGRES}|^([-| ]|{_LEADING_LEVEL})+|( [-|])? {_LEVEL}"
    text = pd.Series(distinct, dtype="str").str.replace(levels, "", regex=True)
    # The numbers in a sentence differ from run to run, but that of "pump 2" is a part of its name.
    masked = text.str.replace(r"(^|[^\w])\d[\w.:/-]*", r"\1#", regex=True)
    short = text.str.fullmatch(rf"(?i)\S+( \S+)?( +({_LAST_WORD})\.?)?")
    codes, distinct = pd.factorize(text.where(short, masked))
    if not quiet and len(distinct) < text.nunique():
        merged = "messages that differ only in their numbers are one stream"
        warn(f"{merged}: a `pattern` can part them")
    stated = rf"(?is)^(?P<message>.*?)(?::?(?<! ) ++(?P<state>{_LAST_WORD})\.?)?$"
    parts = pd.Series(distinct).str.extract(stated)
    return parts.fillna("").astype("str").take(codes[rows]).set_axis(messages.index)
