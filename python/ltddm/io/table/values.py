"""Columns as numbers, names and states."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.event_log import FAILED, INSTANT, OFF, ON
from ltddm.data.spans import Ints
from ltddm.errors import warn
from ltddm.io.table import words as w
from ltddm.io.table.grid import GIVE_ENCODING, LONGEST_LINE, Column, Floats, Mask, Scan, ask
from ltddm.io.table.schema import Schema
from ltddm.runtime import threads

States = NDArray[np.int8]

ONLY_STREAM = "events"  # not the file's name, which differs from month to month
_UNREADABLE = 1  # among the core's problems
UNTOLD = -1  # the state of a row that gives none
_NEITHER = -2  # that of a word which is not known, which gives none either


def is_text(column: Column) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def as_text(column: Column) -> Column:
    """The cells as a file would have them."""
    text = column.astype("str").fillna("")
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def missing(column: Column) -> Mask:
    if not is_text(column):
        return column.isna().to_numpy(bool)
    return np.asarray(pc.is_in(pc.ascii_lower(pa.array(column)), pa.array(w.MISSING)), bool)


def chunks(column: Column) -> list[tuple[Ints, NDArray[np.uint8]]]:
    """Text as the core's parsers take it: in each chunk, where the cells end, and their bytes."""
    found = []
    for cells in pa.chunked_array(as_text(column), pa.large_string()).chunks:
        _, ends, content = cells.buffers()
        ends = np.frombuffer(ends, np.int64)[cells.offset :][: len(cells) + 1]
        found.append((ends, np.frombuffer(content or b"", np.uint8)))
    return found


def fault(column: Column, problems: NDArray[np.int8], scan: Scan, *messages: str) -> None:
    """Report the problems that a parser found. The messages are in the order of `Problem`."""
    if problems.any():
        problems = np.where(missing(column), 0, problems)
        for number, message in enumerate(messages, 1):
            scan.fault(column, problems == number, message)


def find_decimal(column: Column, separator: str | None, before: str | None) -> str | None:
    """The mark that the cells show. Where they could have either, it is the one from `before`."""
    point, comma = (_core.numbers(chunks(column), mark, threads(-1))[0] for mark in ".,")
    lead = np.isnan(comma).sum() - np.isnan(point).sum()  # of the point, in cells that it reads
    if (np.isnan(point) != np.isnan(comma)).any():
        return "." if lead >= 0 else ","
    if before or not (both := (point < comma) | (point > comma)).any():
        return before
    mark = "," if column[both].str.contains(",").any() else "."
    # Beside 7 or 980, in a file that may be European, 1.234 is as likely a thousand.
    beside = separator in (";", "\t") and column.str.fullmatch(r"[-+]?[1-9]\d{0,2}").any()
    if beside or (mark == "," and separator != ";"):
        ask(column, both, "is ambiguous: set `decimal` to the decimal mark, '.' or ','")
    return mark


def are_numbers(column: Column) -> bool:
    """Whether every cell of text is one, by either decimal mark."""
    return not (_core.numbers(chunks(column), None, threads(-1))[1] == _UNREADABLE).any()


def numbers(
    column: Column, mark: str | None, scan: Scan, unreadable: str = "is not a number"
) -> Floats:
    """NaN where there is none. With no decimal `mark`, a comma must have only one meaning."""
    if not is_text(column):
        ask(column, np.full(len(column), column.dtype.kind not in "biuf"), unreadable)
        found = column.to_numpy(float, na_value=np.nan)
        scan.fault(column, infinite := np.isinf(found), "is not finite")
        return np.where(infinite, np.nan, found) if infinite.any() else found
    found, problems = _core.numbers(chunks(column), mark, threads(-1))
    ambiguous = "is ambiguous: set `decimal` to '.' or ','"
    other = f"does not have {mark!r} as its `decimal` mark"
    fault(column, problems, scan, unreadable, ambiguous, "is not finite", other)
    return found


def _coded(column: Column) -> tuple[NDArray[Any], list[Any]]:
    """A code for each cell, and the distinct cells."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.tolist()
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return codes, distinct.astype(object).fillna("").tolist()


def matches(column: Column, wanted: Iterable[Any]) -> Mask:
    codes, distinct = _coded(column)
    return np.isin(list(map(w.folded, distinct)), list(map(w.folded, wanted))).take(codes)


def failures(column: Column) -> Mask:
    """The rows that say a run failed: by a word, or by an exit code other than 0."""
    codes, distinct = _coded(column)
    coded = w.is_exit_code(str(column.name))
    said = map(w.folded, distinct)
    failed = [x in w.FAILURES or (coded and x != "0" and w.looks(x) == "number") for x in said]
    return np.array(failed, bool).take(codes)


def chosen(cells: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The rows that `where` keeps."""
    for title, kept in (schema.where or {}).items():
        cells = cells[matches(cells[title], kept)]
        for other in cells.select_dtypes("category"):
            cells[other] = cells[other].cat.remove_unused_categories()
    return cells


def labels(
    cells: pd.DataFrame, titles: Iterable[str], scan: Scan, sort: bool = True
) -> tuple[list[str], Ints]:
    """The names that these columns give together, and each row's, which is -1 if it has none."""
    names: list[Any] = [ONLY_STREAM]
    codes: Any = np.broadcast_to(0, len(cells))
    for position, title in enumerate(titles):
        part, texts = _coded(column := cells[title])
        # Among many streams, one look at them all is far quicker than `name` on each.
        if not (is_text(column) and (plain := "".join(texts)).isascii() and "'" not in plain):
            texts = list(map(w.name, texts))
        if "" in texts:
            scan.omit_empty(column, part == texts.index(""))
        if scan.lenient and any(spoilt := ["\ufffd" in text for text in texts]):
            scan.fault(column, np.array(spoilt)[part], f"is not text: {GIVE_ENCODING}")
        if (long := np.fromiter(map(len, texts), int) >= LONGEST_LINE).any():
            scan.fault(column, long[part], "is too long for a name")
        if position:
            part, pairs = pd.factorize(codes.astype(np.int64) * len(texts) + part)
            both = ((names[k // len(texts)], texts[k % len(texts)]) for k in pairs.tolist())
            texts = [f"{a}/{b}" if a and b else "" for a, b in both]
        names, codes = texts, part
    places, found = pd.factorize(np.array([name or None for name in names], object), sort=sort)
    return list(found), places[codes]


def states(column: Column, schema: Schema, scan: Scan) -> States:
    """ON, OFF or FAILED. Beside a name, an empty cell is INSTANT. No state at all is negative."""
    if schema.threshold is not None and column.name not in schema.binary:
        measured = numbers(column, schema.decimal, scan)
        above = np.where(measured > schema.threshold, np.int8(ON), np.int8(OFF))
        return np.where(np.isnan(measured), np.int8(UNTOLD), above)
    codes, distinct = _coded(column)
    words = list(map(w.folded, distinct))
    on, off = (set(map(w.folded, side)) for side in (schema.on, schema.off))

    def state(word: str) -> int:
        if word in on or word in off:
            return ON if word in on else FAILED if word in w.FAILURES else OFF
        if word in w.MISSING:
            return INSTANT if schema.stream and not (word or on or off) else UNTOLD
        if word in w.FAILURES and (scan.lenient or not off):
            return FAILED
        if on or off:
            return _NEITHER if on and off else OFF if on else ON
        if word in w.IS_ON or word in w.SUCCESSES:
            return ON if w.IS_ON.get(word) else OFF
        if schema.threshold is not None and w.looks(word) == "number":  # it was measured after all
            return ON if _core.rough_number(word) > schema.threshold else OFF
        return _NEITHER

    found: States = np.array(list(map(state, words)), np.int8)[codes]
    for side, given in (("on", on), ("off", off)):
        if given and given.isdisjoint(words) and not scan.live:
            wanted = " or ".join(map(repr, getattr(schema, side)))
            warn(f"`{side}` is {wanted}, but {column.name!r} never is")
    if on and off:
        why = f"whose {column.name!r} is neither `on` nor `off`"
        scan.omit(column.index, found == _NEITHER, why, asked=True)
    else:
        advice = "give a `threshold` for a measurement, the states that are `on` and `off`"
        problem = f"is neither ON nor OFF: {advice}, or `instants` if each row is an event"
        scan.fault(column, found == _NEITHER, problem)
    return found
