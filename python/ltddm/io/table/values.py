"""Columns as numbers, names and states."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ltddm.data.event_log import FAILED, INSTANT, OFF, ON
from ltddm.data.spans import Ints
from ltddm.io.table import words as w
from ltddm.io.table.grid import GIVE_ENCODING, LONGEST_LINE, Column, Mask, Report, ask
from ltddm.io.table.schema import Schema

Floats = NDArray[np.float64]

ONLY_STREAM = "events"  # not the file's name, which differs from month to month
UNTOLD = -1  # the state of a row that gives none
TRIAL_CAST = 100  # a cast is slow to fail, so these many cells go first
_NEITHER = (
    "is neither ON nor OFF: give a `threshold` for a measurement, the states that are `on` and "
    "`off`, or `instants` if each row is an event"
)


def is_text(column: Column) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def missing(column: Column) -> Mask:
    if not is_text(column):
        return column.isna().to_numpy(bool)
    return np.asarray(pc.is_in(pc.ascii_lower(pa.array(column)), pa.array(w.MISSING)), bool)


def cast(column: Column, to: Any) -> Any:
    """Arrow's quick, strict parse, as a NumPy array, or None if any cell does not fit."""
    try:
        (cells := pa.array(column))[:TRIAL_CAST].cast(to)
        return cells.cast(to).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _fits(column: Column) -> tuple[Column, dict[str, Mask]]:
    """The cells with no currency, and which of them are numbers under each decimal mark."""
    if column.str.contains(r"[^ -#%-~]").any():
        column = column.str.replace(w.CURRENCY, "", regex=True).str.replace("\u2212", "-")
        wide = column.str.contains("[\uff10-\uff19]").any()
        column = column.str.normalize("NFKC") if wide else column
    return column, {mark: column.str.fullmatch(w.NUMBER[mark]).to_numpy(bool) for mark in ".,"}


def find_decimal(column: Column, separator: str | None, before: str | None) -> str | None:
    """The mark that the cells show. Where they could have either, it is the one from `before`."""
    text, fits = _fits(
        column[column.str.contains(",", regex=False) | column.str.contains(".", regex=False)]
    )
    point, comma = (int((fits[a] & ~fits[b]).sum()) for a, b in (".,", ",."))
    if point or comma:
        return "." if point >= comma else ","
    if before or not (both := fits["."]).any():
        return before
    mark = "," if text[both].str.contains(",").any() else "."
    # Beside 7 or 980, in a file that may be European, 1.234 is as likely a thousand.
    beside = separator in (";", "\t") and column.str.fullmatch(r"[-+]?[1-9]\d{0,2}").any()
    if beside or (mark == "," and separator != ";"):
        ask(text, both, "is ambiguous: set `decimal` to the decimal mark, '.' or ','")
    return mark


def numbers(
    column: Column, mark: str | None, report: Report, problem: str = "is not a number"
) -> Floats:
    """NaN where there is none. With no decimal `mark`, a comma must have only one meaning."""
    if not is_text(column):
        ask(column, np.full(len(column), column.dtype.kind not in "biuf"), problem)
        values = column.to_numpy(float, na_value=np.nan)
    elif mark == "," or (values := cast(column, pa.float64())) is None:
        text, fits = _fits(column)
        report.fault(column, ~(fits["."] | fits[","] | missing(column)), problem)
        if mark is None:
            both = fits["."] & fits[","] & text.str.contains(",").to_numpy()
            report.fault(column, both, "is ambiguous: set `decimal` to '.' or ','")
            fits = {".": fits["."] & ~both, ",": fits[","] & ~fits["."]}
        else:
            other = fits.pop("." if mark == "," else ",") & ~fits[mark]
            report.fault(column, other, f"does not have {mark!r} as its `decimal` mark")
        values = np.full(len(column), np.nan)
        for each, rows in fits.items():
            plain = text[rows].str.replace(w.THOUSANDS[each], "", regex=True).str.replace(",", ".")
            values[rows] = cast(plain, pa.float64())
    report.fault(column, infinite := np.isinf(values), "is not finite")
    return np.where(infinite, np.nan, values) if infinite.any() else np.asarray(values)


def _coded(column: Column) -> tuple[NDArray[Any], list[Any]]:
    """A code for each cell, and the distinct cells."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.tolist()
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return codes, distinct.astype(object).fillna("").tolist()


def matches(column: Column, wanted: Iterable[Any]) -> Mask:
    codes, distinct = _coded(column)
    return np.isin(list(map(w.folded, distinct)), list(map(w.folded, wanted))).take(codes)


def labels(
    cells: pd.DataFrame, titles: Iterable[str], report: Report, sort: bool = True
) -> tuple[list[str], Ints]:
    """The names that these columns give together, and each row's, which is -1 if it has none."""
    names: list[Any] = [ONLY_STREAM]
    codes: Any = np.broadcast_to(0, len(cells))
    for position, title in enumerate(titles):
        part, texts = _coded(cells[title])
        if not (is_text(cells[title]) and (plain := "".join(texts)).isascii() and "'" not in plain):
            texts = list(map(w.name, texts))
        if "" in texts:
            report.omit_empty(cells[title], (np.array(texts) == "")[part])
        if report.lenient and any(spoilt := ["\ufffd" in text for text in texts]):
            report.fault(cells[title], np.array(spoilt)[part], f"is not text: {GIVE_ENCODING}")
        if (long := np.fromiter(map(len, texts), int) >= LONGEST_LINE).any():
            report.fault(cells[title], long[part], "is too long for a name")
        if position:
            part, pairs = pd.factorize(codes.astype(np.int64) * len(texts) + part)
            both = ((names[k // len(texts)], texts[k % len(texts)]) for k in pairs.tolist())
            texts = [f"{a}/{b}" if a and b else "" for a, b in both]
        names, codes = texts, part
    places, found = pd.factorize(np.array([name or None for name in names], object), sort=sort)
    return list(found), places[codes]


def states(column: Column, schema: Schema, report: Report) -> NDArray[np.int8]:
    """ON, OFF or FAILED. An empty cell is INSTANT, and any other that tells nothing is UNTOLD."""
    if schema.threshold is not None:
        measured = numbers(column, schema.decimal, report)
        report.omit_empty(column, absent := np.isnan(measured))
        return np.select([absent, measured > schema.threshold], [UNTOLD, ON], OFF).astype(np.int8)
    codes, distinct = _coded(column)
    words = list(map(w.folded, distinct))
    on, off = ({w.folded(cell) for cell in side} for side in (schema.on, schema.off))
    empty, neither = -2, -3

    def state(word: str) -> int:
        if word in on or word in off:
            return ON if word in on else FAILED if word in w.FAILURES else OFF
        if word in w.MISSING:
            return INSTANT if schema.stream and not (word or on or off) else empty
        if word in w.FAILURES and (report.lenient or not off):
            return FAILED
        if on or off:
            return neither if on and off else OFF if on else ON
        if word in w.IS_ON or word in w.SUCCESSES:
            return ON if w.IS_ON.get(word) else OFF
        return neither

    found = np.array([state(word) for word in words], np.int8)[codes]
    for side, given in (("on", on), ("off", off)):
        if given and given.isdisjoint(words) and not report.live:
            wanted = " or ".join(map(repr, getattr(schema, side)))
            warnings.warn(f"`{side}` is {wanted}, but {column.name!r} never is", stacklevel=2)
    if on and off:
        why = f"whose {column.name!r} is neither `on` nor `off`"
        report.omit(column.index, found == neither, why, asked=True)
    else:
        report.fault(column, found == neither, _NEITHER)
    report.omit_empty(column, found == empty)
    return np.asarray(np.maximum(found, UNTOLD))
