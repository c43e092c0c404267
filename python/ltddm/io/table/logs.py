"""Text that has no separators: JSON, and raw logs whose lines a pattern takes apart."""

import json
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa

from ltddm.errors import BadValue, listed
from ltddm.io.table import words
from ltddm.io.table.grid import Report
from ltddm.io.table.schema import ROLES, Schema
from ltddm.io.table.words import DATE, MONTH, START, WHEN, has, looks, only

Found = tuple[Callable[[str, int, Report], pd.DataFrame], dict[str, Any]]


_decode = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str
).decode  # 007 is a name
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # for a terminal
_JOURNAL_TIME = "__REALTIME_TIMESTAMP"
_JOURNAL_NAMES = ["UNIT", "_SYSTEMD_UNIT", "SYSLOG_IDENTIFIER", "_COMM"]  # best first

_STAMP = (
    rf"(?i:{DATE}[T _:,\xa0]+\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m\b)?)"
    rf"(?: ?(?:{words.ZONES})\b)?(?: (?:19|20)\d\d\b(?<!-\d\d \d\d:\d\d:\d\d \d{{4}}))?"
    rf"(?: ?[-+]\d\d:?\d\d\b(?: (?:{words.ZONES})\b)?)?"
)
_LEVELS = "|".join(words.LEVELS)
_LEVEL = rf"(?:[\[<](?i:{_LEVELS}) *[\]>]|\b(?:{_LEVELS.upper()})\b:?)"
_ACCESS = (
    r'^(?:\S+ )?(?P<client>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] "(?P<method>[^\s"]*)'
    r' ?(?P<path>[^\s"?]*).*?" (?P<code>\d+)'
)
_SYSLOG = (
    rf"^(?:<\d+>)?(?P<time>\w{{3}} [ \d]\d [\d:.]{{8,}}|{_STAMP}) (?P<host>\S+)"
    r" (?P<program>[^\s:\[]+)(?:\[\d+\])?:(?P<text>.*)"
)
_SYSLOG_5424 = r"^<\d+>1 (?P<time>\S+) (?P<host>\S+) (?P<program>\S+)(?P<text>.*)"
_STAMPED = rf"^\[?(?P<time>(?>{_STAMP}))\]?:?[ \xa0]+(?P<message>.*)"
_LAST_WORD = "|".join([*words.IS_ON.keys() - {"0", "1"}, *words.SUCCESSES, *words.FAILURES])


def find(lines: list[str], schema: Schema) -> Found | None:
    """How to split a log, and the options that its format implies. None for a table of cells."""
    if schema.pattern:
        groups = re.compile(schema.pattern).groupindex
        known: dict[str, Any] = {role: role for role in ROLES[:4] if role in groups}
        return partial(_matched, schema.pattern, True), known
    if schema.separator or schema.header is not None:
        return None

    lines = [_COLOUR.sub("", line) for line in lines]
    heads = [line for line in lines if re.match(r"\W?\w*\d|\w+,? +\w+ +\d", line)]

    def most(pattern: str) -> bool:
        """The lines of a traceback, which belong to the one above, do not count."""
        return 2 * sum(bool(re.match(pattern, line)) for line in lines) > max(len(heads), 1)

    objects = sum(bool(re.match(r'\s*\[?\{\s*"', line)) for line in lines)
    if 2 * objects >= len(lines) or is_document(lines[0]):
        journal = any(f'"{_JOURNAL_TIME}"' in line for line in lines)
        known = {
            "time": _JOURNAL_TIME,
            "time_format": "unix-us",
            "stream": "unit",
            "instants": True,
        }
        return partial(_json, schema.sheet), known if journal else {}
    if not any(":" in line and " " in line for line in lines):
        return None
    if most(_ACCESS):
        return partial(_matched, _ACCESS, False), {"time": "time", "stream": (), "instants": True}
    programs = any(re.search(rf"(?i)^(<\d+>)?{MONTH} |\[\d+\]:", line) for line in lines)
    for pattern in [_SYSLOG_5424, *[_SYSLOG] * programs]:
        if most(pattern):
            known = {"time": "time", "stream": "program", "instants": True}
            return partial(_matched, pattern, False), known
    # Under titles, beside separators or before numbers alone, a timestamp begins a row of a table.
    named = [column for role in ROLES for column in getattr(schema, role)]
    if not most(_STAMPED) or set(named) - {"time", "message", "state"}:
        return None
    stamped = [found["message"] for line in lines if (found := re.match(_STAMPED, line))]
    tabular = rf"[|;,] *+(?!{_LEVEL})|(\S+ +)?[-+\d.,e ]+$|$|[A-Z]{{0,5}}[\t;,]"
    above = lines[: next(k for k, line in enumerate(lines) if re.match(_STAMPED, line))]
    titled = any(
        only(word, WHEN | START, WHEN) for word in re.split(r"[\s,;|]+", "".join(above[-1:]))
    )
    if titled or all(re.match(tabular, message) for message in stamped[len(stamped) // 2 :]):
        return None
    # "backup started" is a switch only if the log tells of ends too.
    said = [
        str(word).lower() for word in _messages(pd.Series(stamped), quiet=True)["state"] if word
    ]
    sides = {words.IS_ON.get(word, False) for word in said}
    switched = len(sides) == 2 or (
        0 < len(said) < 3 and {"on", "off", "start", "stop", "end"} >= {*said}
    )
    known = {"time": "time", "stream": "message"} | (
        {"value": "state"} if switched else {"instants": True}
    )
    return partial(_matched, _STAMPED, False), known


def is_document(line: str) -> bool:
    """Whether a first line begins JSON that is not an object on each line."""
    return bool(re.match(r'\s*(\{\s*$|\[\s*($|[{"]|[-\d.e]+\s*(,|\]\s*$))|\{.*[\[{]\s*$)', line))


def _matched(pattern: str, asked: bool, text: str, first: int, report: Report) -> pd.DataFrame:
    """A column for each named group."""
    lines, compiled = _COLOUR.sub("", text).split("\n")[:-1], re.compile(pattern)
    # One flat list, since an object kept for each line would keep the garbage collector busy.
    none = [None] * compiled.groups
    found = (match.groups("") if match else none for match in map(compiled.search, lines))
    groups = pd.array(pa.array(list(chain.from_iterable(found)), pa.large_string()), "str")
    numbers = pd.RangeIndex(first, first + len(lines), name="line")
    columns = {name: groups[k - 1 :: compiled.groups] for name, k in compiled.groupindex.items()}
    cells = pd.DataFrame({name: pd.Series(c, numbers).str.strip() for name, c in columns.items()})
    if (unfit := cells.iloc[:, 0].isna().to_numpy()).any():
        why = f"that do not fit the {'`pattern`' if asked else 'log'}"
        report.omit(numbers, unfit & [bool(line.strip()) for line in lines], why, asked)
        cells = cells[~unfit]
    return cells.assign(**_messages(cells["message"])) if pattern == _STAMPED else cells


def _messages(messages: pd.Series, quiet: bool = False) -> pd.DataFrame:
    """A message names its stream, without its level or a last word such as 'failed'."""
    rows, distinct = pd.factorize(messages)
    text = pd.Series(distinct, dtype="str").str.replace(
        rf"^([-| ]|{_LEVEL})+|( [-|])? {_LEVEL}", "", regex=True
    )
    # The numbers in a sentence differ from run to run, but that of "pump 2" is a part of its name.
    masked = text.str.replace(r"(^|[^\w])\d[\w.:/-]*", r"\1#", regex=True)
    short = text.str.fullmatch(rf"(?i)\S+( \S+)?( +({_LAST_WORD})\.?)?")
    codes, distinct = pd.factorize(text.where(short, masked))
    if not quiet and len(distinct) < text.nunique():
        warnings.warn(
            "messages that differ only in their numbers are one stream: a `pattern` can part them",
            stacklevel=2,
        )
    parts = pd.Series(distinct).str.extract(
        rf"(?is)^(?P<message>.*?)(?::? +(?P<state>{_LAST_WORD})\.?)?$"
    )
    return parts.fillna("").astype("str").take(codes[rows]).set_axis(messages.index)


def _json(sheet: Any, text: str, first: int, report: Report) -> pd.DataFrame:
    """An object on each line, or one document that holds rows. A nested key is 'job.name'."""
    lines = text.split("\n")[:-1]
    numbers: pd.Index = pd.RangeIndex(first, first + len(lines), name="line")
    records = None
    with suppress(ValueError, RecursionError):
        records = _decode(
            f"[{','.join(lines)}]" if not is_document(text[: text.find("\n")]) else f"[{text}]"
        )
    if records is not None and len(records) == 1 and (rows := _rows(records[0], sheet)) is not None:
        records, numbers = rows, pd.RangeIndex(1, len(rows) + 1, name="record")
    elif records is None or len(records) != len(lines):
        records = [_record(line, number, report) for number, line in enumerate(lines, first)]
    cells = _flat(
        pd.DataFrame(
            [r if type(r) is dict else {"time": r} for r in records], numbers, dtype=object
        )
    )
    if _JOURNAL_TIME in cells:
        units = cells.reindex(columns=_JOURNAL_NAMES).astype("str").replace("", None)
        cells["unit"] = units.bfill(axis=1).iloc[:, 0].fillna("")
    return cells[(cells != "").any(axis=1)]


def _record(line: str, number: int, report: Report) -> Any:
    try:
        return _decode(line) if line.strip() and not line.startswith("```") else {}
    except (ValueError, RecursionError) as error:
        report.fault_lines([number], f"is not JSON: {getattr(error, 'msg', 'it nests too deeply')}")
        return {}


def _flat(frame: pd.DataFrame, depth: int = 8) -> pd.DataFrame:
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
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None

    def lists(node: dict[str, Any], above: str) -> Iterator[tuple[str, list[Any]]]:
        for name, item in node.items():
            if isinstance(item, dict):
                yield from lists(item, f"{above}{name}.")
            elif item and isinstance(item, list) and isinstance(item[0], dict):
                row = _flat(pd.DataFrame(item[:1], dtype=object)).iloc[0]
                if any(has(str(t), WHEN | START) or looks(c) == "date" for t, c in row.items()):
                    yield above + name, item

    found = dict(lists(document, ""))
    if found and (sheet not in found if sheet is not None else len(found) > 1):
        raise BadValue(f"the JSON holds lists of rows: set `sheet` to one of {listed(found)}")
    if document and not found and all(isinstance(item, list) for item in document.values()):
        return pd.DataFrame.from_dict(document, orient="index").T.to_dict("records")
    return found.get(sheet) or next(iter(found.values()), None)
