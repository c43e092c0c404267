"""The values that events carry, as numbers or as categories."""

from typing import Any

import pandas as pd

from ltddm.io.table import values
from ltddm.io.table import words as w
from ltddm.io.table.grid import Column, Scan
from ltddm.io.table.schema import Schema

NUMBER, CATEGORY = "number", "category"
_FLAGS = ("true", "false")


def find_kinds(cells: pd.DataFrame, schema: Schema) -> dict[str, str]:
    """Each feature's name and kind, as an earlier file had them. An empty column has no kind."""
    earlier = {w.key(name): (name, kind) for name, kind in (schema.kinds or {}).items()}
    found = (earlier.get(w.key(title), (title, "")) for title in schema.features)
    return {
        name: kind or _kind(cells[title])
        for title, (name, kind) in zip(schema.features, found, strict=True)
    }


def _kind(column: Column) -> str:
    if column.dtype.kind in "iuf":
        return NUMBER if column.notna().any() else ""
    distinct = values.as_text(column.drop_duplicates())
    if (told := distinct[~values.missing(distinct)]).empty:
        return ""
    return NUMBER if values.are_numbers(told) else CATEGORY


def read(cells: pd.DataFrame, schema: Schema, scan: Scan) -> pd.DataFrame:
    """A row for each row of the `cells`."""
    columns: dict[str, Any] = {}
    for title, (name, kind) in zip(schema.features, (schema.kinds or {}).items(), strict=True):
        column = cells[title]
        if kind == CATEGORY:
            columns[name] = _categories(column)
        else:
            column = column if column.dtype.kind in "iuf" else values.as_text(column)
            problem = "is not a number, as this feature was before"
            columns[name] = values.numbers(column, schema.decimal, scan, problem)
    return pd.DataFrame(columns)


def _categories(column: Column) -> pd.Categorical:
    codes, distinct = pd.factorize(values.as_text(column))
    names = [x.lower() if x.lower() in _FLAGS else w.name(x) for x in distinct.tolist()]
    told = pd.Series(names, dtype="str").mask(values.missing(pd.Series(distinct)))
    return pd.Categorical(told).take(codes)
