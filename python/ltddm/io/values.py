"""What a column of cells holds: names, numbers, or ON and OFF.

A column is a Series of trimmed text, or of a type of its own. Its index numbers its rows.
"""

import re
import unicodedata
import warnings
from collections import Counter
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ltddm.errors import BadValue
from ltddm.io.options import Options

Column = pd.Series
Mask = NDArray[np.bool_]
Kind = Literal["empty", "state", "number", "date", "clock", "text"]

MISSING = ["", "-", *"nan na n/a #n/a null none nat <na> unknown unavailable".split()]
_SWITCHES = (
    "on/off high/low up/down open/closed opened/close start/stop started/stopped begin/end "
    "running/idle run/ended starting/finished active/inactive ein/aus an/aus marche/arrêt"
)
_ANSWERS = "1/0 true/false yes/no y/n wahr/falsch vrai/faux ja/nein"
SWITCHES = re.split("[ /]", _SWITCHES)
STATES = {
    word: state
    for pair in f"{_SWITCHES} {_ANSWERS}".split()
    for word, state in zip(pair.split("/"), (1.0, 0.0), strict=True)
}
_BINARY = r"([01])(?:[.,]0+)?(?:[eE]\+?0+)?"
_CURRENCY = r"\s*[$€£¥]\s*"
_GAPS = " '\u2019\u00a0\u202f"  # between thousands
_GROUPS = {".": f"[,{_GAPS}]", ",": f"[.{_GAPS}]"}
_NUMBER = {
    mark: rf"[-+]?(([1-9]\d?\d?({gap}\d\d\d)+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    for mark, gap in _GROUPS.items()
}
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = (
    rf"\d{{1,4}}(?P<mark>[-/.]) ?\d\d?(?P=mark) ?\d{{1,4}}|\d{{8}}(?=T\d|[ _]\d\d:?\d\d)"
    r"|\d{4}年\d\d?月\d\d?日"
    rf"|\d+(st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*\d+|{_MONTH}[-/. ]+\d\d?[a-z]*[-/., ]+\d+"
)
_HALF = r"\s*([ap]\.?m\.?)?"
_HOUR = rf"[-T\s,:_]+(at )?\d[-\d:.,]*{_HALF}\s*(z|utc|[a-z]{{1,4}}t)?([-+][\d:]+)?( \d{{4}})?"
_LOOKS: dict[Kind, re.Pattern[str]] = {
    "clock": re.compile(rf"(\d+ days? )?\d+:\d\d(:\d\d)?([.,]\d+)?{_HALF}", re.I),
    "date": re.compile(rf"\[?([a-z]{{3,9}},? )?({_DAY})({_HOUR})?\]?", re.I),
    "number": re.compile("|".join(_NUMBER.values())),
}
# A spreadsheet would run such text. The command line writes an apostrophe before it.
FORMULA = r"'*[=+\-@\t\r]"


def is_text(column: Column) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def missing(column: Column) -> Mask:
    if not is_text(column):
        return column.isna().to_numpy(bool)
    return np.asarray(pc.is_in(pc.ascii_lower(pa.array(column)), pa.array(MISSING)), bool)


@lru_cache(1024)
def looks(cell: str) -> Kind:
    if cell.lower() in MISSING:
        return "empty"
    cell = unicodedata.normalize("NFKC", cell)
    if cell.isalpha() and cell.lower() in STATES:
        return "state"
    for kind, pattern in _LOOKS.items():
        if len(cell) < 80 and pattern.fullmatch(
            re.sub(_CURRENCY, "", cell) if kind == "number" else cell
        ):
            return kind
    return "text"


def kind_of(column: Column) -> Kind:
    """What most of a column's cells look like, so that a bad cell does not change its role."""
    if column.dtype.kind in "Mm":
        return "date" if column.dtype.kind == "M" else "clock"
    if not (counts := census(column)):
        counts = census(column := column[~missing(column)])
    binary = sum(count for cell, count in _sample(column).items() if re.fullmatch(_BINARY, cell))
    if binary > 0.9 * counts["number"]:
        counts["state"] += counts.pop("number")
    return max(counts, key=lambda kind: (counts[kind], kind != "text"), default="empty")


def _sample(column: Column) -> Counter[str]:
    return Counter(map(str, column.iloc[:: len(column) // 500 | 1].tolist()))


def census(column: Column) -> Counter[Kind]:
    """How a sample of the cells look, apart from the empty."""
    counts: Counter[Kind] = Counter()
    for cell, count in _sample(column).items():
        counts[looks(cell)] += count
    del counts["empty"]
    return counts


def place(column: Column, rows: Mask) -> str:
    return f"{column.index.name} {column.index[int(rows.argmax())]}"


def refuse(column: Column, wrong: Mask, problem: str) -> None:
    """Raise for the first wrong cell, if there is one."""
    if wrong.any():
        cell = str(column.iloc[wrong.argmax()])
        where = f"{place(column, wrong)} of {column.name!r}: " if column.index.name else ""
        raise BadValue(f"{where}{cell[:60]!r} {problem}")


def warn_missing(column: Column, absent: Mask) -> None:
    if count := np.count_nonzero(absent):
        warnings.warn(
            f"left out {count:,} of {len(column):,} rows that have no value for {column.name!r}, "
            f"the first on {place(column, absent)}",
            stacklevel=2,
        )


def name(cell: Any) -> str:
    text = str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    return unicodedata.normalize("NFC", text[1:] if re.match("'" + FORMULA, text) else text)


def cast(column: Column, to: Any) -> Any:
    """Arrow's quick, strict parse, or None if any cell does not fit."""
    try:
        pa.array(column.iloc[:100]).cast(to)  # a cast is slow to fail
        return pa.array(column).cast(to)
    except pa.ArrowInvalid:
        return None


def numbers(
    column: Column, options: Options, separator: str | None, problem: str = "is not a number"
) -> NDArray[np.float64]:
    """Parse numbers, with NaN for the missing. `separator` is the file's, a hint of its locale."""
    if not is_text(column):
        refuse(column, np.full(len(column), column.dtype.kind not in "biuf"), problem)
        return column.to_numpy(float, na_value=np.nan)
    mark = options.take("decimal")
    text = column.mask(missing(column))
    parsed = None if mark == "," else cast(text, pa.float64())
    if parsed is None:
        text = text.str.replace(_CURRENCY, "", regex=True).str.replace("\u2212", "-")
        if text.str.contains("[\uff10-\uff19]").any():  # digits of full width
            text = text.str.normalize("NFKC")
        wrong = {
            each: ~(text.isna() | text.str.fullmatch(_NUMBER[each])).to_numpy(bool) for each in ".,"
        }
        refuse(column, wrong["."] & wrong[","], problem)
        best = mark or min(wrong, key=lambda each: np.count_nonzero(wrong[each]))
        refuse(column, wrong[best], f"does not have {best!r} as its `decimal` mark")
        if mark is None and not (wrong["."].any() or wrong[","].any()):
            best = _decimal_mark(text, "," if text.str.contains(",").any() else ".", separator)
        text = text.str.replace(_GROUPS[best], "", regex=True).str.replace(",", ".")
        parsed = pa.array(text).cast(pa.float64())
    elif mark is None and separator in (";", "\t"):
        _decimal_mark(text, ".", separator)
    return np.asarray(parsed.to_numpy(zero_copy_only=False))


def _decimal_mark(text: Column, mark: str, separator: str | None) -> str:
    """Take the only mark in a column as decimal, unless it could as well group thousands."""
    marked = text.str.contains(mark, regex=False).to_numpy(bool)
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}").to_numpy(bool)
    if (marked == grouped).all():
        usual = mark == "." or separator == ";"
        beside_whole = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}").any()
        if not usual or (beside_whole and separator in (";", "\t")):
            refuse(text, marked, "is ambiguous: set `decimal` to the decimal mark, '.' or ','")
    return mark


def _folded(cell: Any) -> str:
    return unicodedata.normalize("NFKC", str(cell)).strip().casefold()


def matches(column: Column, wanted: list[Any]) -> Mask:
    """Which cells equal one of these values, in any letter case. 1 and 1.0 are equal."""

    def plain(cell: Any) -> str:
        return re.sub(r"^(-?\d+)[.,]0*$", r"\1", _folded(name(cell)))

    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    found: Mask = np.isin([plain(cell) for cell in distinct], [plain(cell) for cell in wanted])
    return found[codes]


def states(column: Column, options: Options, separator: str | None) -> NDArray[np.float64]:
    """1 for ON, 0 for OFF, and NaN where a row does not say."""
    absent = missing(column)
    if options.has("threshold"):
        measured = numbers(column, options, separator)
        refuse(column, np.isinf(measured), "is not a finite measurement")
        state = (measured > options.take("threshold")).astype(float)
    elif options.has("on", "off"):
        on, off = (matches(column, options.take(side) or []) for side in ("on", "off"))
        refuse(column, on & off, "is given as both `on` and `off`")
        if options.has("on") and options.has("off"):
            state = np.select([on, off], [1.0, 0.0], np.nan)
        else:
            state = (on if options.has("on") else ~off).astype(float)
        for side, found in (("on", on), ("off", off)):
            if options.has(side) and not found.any():
                wanted = " or ".join(map(repr, options.peek(side)))
                warnings.warn(f"`{side}` is {wanted}, but {column.name!r} never is", stacklevel=2)
        absent = absent & ~on & ~off
        if (neither := np.isnan(state) & ~absent).any():
            warnings.warn(
                f"left out {neither.sum():,} of {len(column):,} rows whose {column.name!r} is "
                "neither `on` nor `off`",
                stacklevel=2,
            )
    else:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        words = [re.sub(f"^{_BINARY}$", r"\1", _folded(cell)) for cell in distinct]
        state = np.array([STATES.get(word, np.nan) for word in words])[codes]
        refuse(
            column,
            np.isnan(state) & ~absent,
            "is neither ON nor OFF: give a `threshold` for a measurement, the states that are "
            "`on` and `off`, or `instants` if each row is an event",
        )
    warn_missing(column, absent)
    return np.where(absent, np.nan, state)
