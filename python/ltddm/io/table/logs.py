"""Text that has no separators: JSON, and raw logs whose lines a pattern takes apart."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa

from ltddm._core import count_lines, split_syslog
from ltddm.errors import BadValue, listed, warn
from ltddm.io.table import patterns, system
from ltddm.io.table import words as w
from ltddm.io.table.grid import FEW, Grid, Layout, Mask, Scan, as_cells
from ltddm.io.table.schema import ROLES, Options, Schema

REQUESTS = {"stream": (), "instants": True}  # a web server's log is one stream of events

# Numbers stay text, as in any other table.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
_DEPTH = 8  # of the nested keys that become columns
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # for a terminal
_JOURNAL = {"time": system.JOURNAL_TIME, "time_format": "unix-us", **system.KNOWN}

_CLOCK = rf"[T _:,]+\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?i: ?[ap]m\b)?(?: ?(?:{w.ZONES})\b)?"
_OFFSET = rf"(?: ?[-+]\d\d:?\d\d\b(?: (?:{w.ZONES})\b)?)?"
_STAMP = (
    rf"(?i:{w.WEEKDAY}{w.YEARLESS}){_CLOCK}(?: (?:19|20)\d\d\b)?{_OFFSET}"
    rf"|(?i:{w.WEEKDAY}(?:{w.DATE})){_CLOCK}{_OFFSET}"
    r"|1\d{9}(?:\.\d+)?|(?<=\[) *\d+\.\d+(?=\])"  # Unix time, or the kernel's seconds
)
_LEVELS = "|".join(w.LOG_LEVELS)
_LEVEL = rf"(?:[\[<](?i:{_LEVELS}) *[\]>]|\b(?:{_LEVELS.upper()})\b:?)"
_ACCESS = (
    r'^(?:\S+ )?(?P<client>\S+) \S+ \S+ \[(?P<time>[^\]\n]+)\] "(?P<method>[^\s"]*+)'
    r' ?(?P<path>[^\s"?]*+).*?" (?P<code>\d+)'
)
# A month first, a process's number or an offset from UTC tells syslog from "backup job: done".
_SIGNS_OF_SYSLOG = rf"^<\d+>|^(?i:{w.MONTH}) |\[\d+\]:|^\S+T\S+[-+]\d\d:?\d\d (?!{_LEVEL})"
_STAMPED = rf"^(?:{_LEVEL} +)?\[?(?P<time>(?>{_STAMP}))\]?:? +(?P<message>.*)"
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
    if 2 * len(_fitting(r'\s*\[?\{\s*"', lines)) >= len(lines) or is_document(lines[0]):
        journal = any(f'"{system.JOURNAL_TIME}"' in line for line in lines)
        return partial(_json, schema.sheet, _JOURNAL if journal else {})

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
    cells = rf"[|;,] *+(?!{_LEVEL})|(\S+ +)?[-+\d.,e ]+$|$|[A-Z]{{0,5}}[\t;,]"
    return all(re.match(cells, line["message"]) for line in stamped[len(stamped) // 2 :])


def is_document(text: str) -> bool:
    """Whether this begins JSON that is not an object on each line."""
    start = r'\{ *$|\[[ \[]*($|[{"]|[-\d.e]+ *(,|\] *$))|\{.*[\[{] *$'
    return bool(re.match(rf"(?m)\s*({start})", text))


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


def _syslog(text: str, first: int, scan: Scan) -> Grid:
    columns, lines, _ = split_syslog(text := _plain(text))
    numbers = pd.RangeIndex(first, first + count_lines(text), name="line")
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
    levels = rf"^([-| ]|{_LEVEL})+|( [-|])? {_LEVEL}"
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


def _json(sheet: Any, known: Options, text: str, first: int, scan: Scan) -> Grid:
    """An object on each line, or one document that holds rows. A nested key is 'job.name'."""
    text = re.sub(r"(?m)^```.*", "", text) if "```" in text else text  # as it is pasted
    lines, whole = text.split("\n")[:-1], is_document(text) or "\n" not in text.strip()
    numbers: pd.Index = pd.RangeIndex(first, first + len(lines), name="line")
    records = None
    with suppress(ValueError, RecursionError):
        records = _decode(f"[{text if whole else ','.join(lines)}]")
    if records is not None and len(records) == 1 and (rows := _rows(records[0], sheet)) is not None:
        records, numbers = rows, pd.RangeIndex(1, len(rows) + 1, name="record")
    elif records is None or len(records) != len(lines):
        records = [_record(line, number, scan) for number, line in enumerate(lines, first)]
    records = [record if type(record) is dict else {"time": record} for record in records]
    cells = _flat(pd.DataFrame(records, numbers, dtype=object))
    cells = cells[(cells != "").any(axis=1)]
    return Grid(system.of_journal(cells) if known is _JOURNAL else cells, known)


def _record(line: str, number: int, scan: Scan) -> Any:
    try:
        return _decode(line) if line.strip() else {}
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it nests too deeply")
        scan.fault_row("line", number, f"is not JSON: {cause}")
        return {}


def _flat(frame: pd.DataFrame, depth: int = _DEPTH) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for title, column in frame.items():
        if pd.api.types.infer_dtype(column) not in ("string", "boolean"):
            inner = [cell if type(cell) is dict and depth else {} for cell in column]
            nested = _flat(pd.DataFrame(inner, frame.index, dtype=object), depth - 1)
            columns |= {f"{title}.{name}": cells for name, cells in nested.items()}
            column = column.map(lambda cell: None if isinstance(cell, dict | list) else cell)
            if column.isna().all():
                continue
        columns[str(title)] = column.astype("str").fillna("").str.strip()
    return pd.DataFrame(columns, frame.index)


def _rows(document: Any, sheet: Any) -> list[Any] | None:
    """The rows that a document holds, or None if it is itself one row."""
    if isinstance(document, list):  # Home Assistant gives a list of rows for each entity
        nested = all(type(item) is list and {*map(type, item)} <= {dict} for item in document)
        return list(chain.from_iterable(document)) if nested else document
    if not isinstance(document, dict):
        return None

    def lists(node: dict[str, Any], above: str) -> Iterator[tuple[str, list[Any]]]:
        for name, item in node.items():
            if isinstance(item, dict):
                yield from lists(item, f"{above}{name}.")
            elif item and isinstance(item, list) and isinstance(item[0], dict):
                row = _flat(pd.DataFrame(item[:1], dtype=object)).iloc[0]
                if w.has(" ".join(row.index), w.WHEN | w.START) or "date" in map(w.looks, row):
                    yield above + name, item

    found = dict(lists(document, ""))
    if found and (sheet not in found if sheet is not None else len(found) > 1):
        raise BadValue(f"the JSON holds lists of rows: set `sheet` to one of {listed(found)}")
    if document and not found and all(isinstance(item, list) for item in document.values()):
        return pd.DataFrame.from_dict(document, orient="index").T.to_dict("records")
    return found.get(sheet) or next(iter(found.values()), None)
