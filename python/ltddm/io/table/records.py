"""Text whose rows name their own cells: JSON and logfmt."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import pandas as pd

from ltddm.errors import BadValue, listed
from ltddm.io.table import words as w
from ltddm.io.table.grid import Scan

# Numbers stay text, as in any other table.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
_DEPTH = 8  # of the nested keys that become columns
_NO_ROWS = "this document of JSON has no list of rows with times"
_NO_DOCUMENT = "this is neither one whole document of JSON, nor an object on each line"
# Half of a surrogate pair is no character, so its escape stays spelled out.
_ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]))")
_PAIR = re.compile(r"""(?<!\S)([\w.@/-]++)=(?:"((?:[^"\\]++|\\.)*+)"|(\S*+))""")
PAIRS = rf"(?:{_PAIR.pattern}\s*+){{2,}}+$"


def is_document(text: str) -> bool:
    """Whether this begins JSON that is not an object on each line."""
    start = r'\{ *$|\[[ \[]*($|[{"]|[-\d.e]+ *(,|\] *$))|\{.*[\[{] *$'
    return bool(re.match(rf"(?m)\s*({start})", text))


def of_json(text: str, first: int, scan: Scan, sheet: Any) -> pd.DataFrame:
    """An object on each line, or one document that holds rows. A nested key is 'job.name'."""
    text = re.sub(r"(?m)^```.*", "", text) if "```" in text else text  # as it is pasted
    if "\\" in text and re.search(r"\\u[dD]", text):
        text = _ESCAPE.sub(lambda found: "\\" * bool(found[1]) + found[0], text)
    lines, whole = text.split("\n")[:-1], is_document(text) or "\n" not in text.strip()
    numbers: pd.Index = pd.RangeIndex(first, first + len(lines), name="line")
    records = None
    with suppress(ValueError, RecursionError):
        records = _decode(f"[{text if whole else ','.join(lines)}]")
    if records is not None and len(records) == 1 and (rows := _rows(records[0], sheet)) is not None:
        records, numbers = rows, pd.RangeIndex(1, len(rows) + 1, name="record")
    elif records is None or len(records) != len(lines):
        if whole and not scan.live and text.lstrip().split("\n", 1)[0].strip() in ("{", "["):
            raise BadValue(_NO_ROWS if records else _NO_DOCUMENT)
        records = [_record(line, number, scan) for number, line in enumerate(lines, first)]
    records = [record if type(record) is dict else {"time": record} for record in records]
    return _filled(records, numbers)


def of_pairs(text: str, first: int, scan: Scan) -> pd.DataFrame:
    """logfmt, whose lines are like: at=06:00 job=sync msg="all well"."""
    records = []
    for number, line in enumerate(text.split("\n")[:-1], first):
        pairs = _PAIR.findall(line)
        if line.strip() and not pairs:
            scan.fault_row("line", number, "has no key=value")
        records.append({key: plain or _unescaped(quoted) for key, quoted, plain in pairs})
    return _filled(records, pd.RangeIndex(first, first + len(records), name="line"))


def _unescaped(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text) if "\\" in text else text


def _filled(records: list[Any], numbers: pd.Index) -> pd.DataFrame:
    cells = _flat(pd.DataFrame(records, numbers, dtype=object))
    return cells[(cells != "").any(axis=1)]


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
