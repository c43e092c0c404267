"""Process logs in XES (IEEE 1849), and the tables that process mining tools make of them."""

from typing import IO, Any
from xml.parsers import expat

import pandas as pd

from ltddm.errors import BadValue
from ltddm.io.table.grid import Grid, NoRows
from ltddm.io.table.words import folded

_ACTIVITY, _TIME, _STAGE = "concept:name", "time:timestamp", "lifecycle:transition"
_OF_CASE = "case:"  # before the title of a trace's attribute


def xes_grid(file: IO[bytes]) -> Grid:
    """A row for each event, with its attributes and its trace's. Nested ones are left out."""
    rows: list[dict[str, str]] = []
    lines: list[int] = []
    path: list[str] = []
    case: dict[str, str] = {}
    first = 0  # the row of the trace's first event

    def start(tag: str, attributes: dict[str, str]) -> None:
        inside = path[1:]
        path.append(tag := tag.rpartition(":")[2])
        if inside == ["trace"] and tag == "event":
            rows.append({})
            lines.append(parser.CurrentLineNumber)
        elif "key" in attributes and "value" in attributes:
            if inside == ["trace", "event"]:
                rows[-1][attributes["key"]] = attributes["value"].strip()
            elif inside == ["trace"]:
                case[_OF_CASE + attributes["key"]] = attributes["value"].strip()

    def end(_: str) -> None:
        nonlocal first
        if path.pop() == "trace":
            rows[first:] = (case | row for row in rows[first:])
            first = len(rows)
            case.clear()

    def refuse(*_: Any) -> None:
        raise BadValue("this declares entities of XML, which a log in XES has no use for")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse
    try:
        parser.ParseFile(file)
    except expat.ExpatError as error:
        raise BadValue(f"this is not a valid log in XES: {error}") from None
    if not rows:
        raise NoRows("the log has no trace with an event")
    return Grid(pd.DataFrame(rows, pd.Index(lines, name="line"), dtype="str").fillna(""))


def implied(cells: pd.DataFrame) -> dict[str, Any]:
    """The options that the standard's titles imply.

    If every activity has a "start" and a "complete", those are states. Else each stage is a stream.
    """
    if not {_ACTIVITY, _TIME} <= {*cells.columns}:
        return {}
    options = {"time": _TIME, "stream": _ACTIVITY}
    if _STAGE not in cells or cells[_STAGE].nunique() < 2:
        return options | {"instants": True}
    stages = cells.groupby(_ACTIVITY)[_STAGE].unique()
    if all({*map(folded, own)} == {"start", "complete"} for own in stages):
        return options | {"value": _STAGE}
    return options | {"stream": [_ACTIVITY, _STAGE], "instants": True}
