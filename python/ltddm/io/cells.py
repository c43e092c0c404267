"""Each file format as a frame. Its index numbers the rows as the user sees them."""

import csv
import gzip
import io
import json
import re
import zlib
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine as calamine
from rich.cells import cell_len

from ltddm.errors import BadValue, listed
from ltddm.io.header import HEAD, with_header
from ltddm.io.options import Options
from ltddm.io.table import Table
from ltddm.io.titles import TIME, key
from ltddm.io.values import looks
from ltddm.runtime import progress

CHUNK = 10**6  # cells parsed at a time
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_ONE_COLUMN = "\x1f"


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, options: Options) -> Table:
    content = path.read_bytes()
    if path.suffix.lower() == ".gz":
        with _damaged("gzip file", OSError, EOFError, zlib.error):
            content = gzip.decompress(content)
    if not content.strip():
        raise BadValue("the file is empty")
    return FORMATS[suffix(path)](content, options)


@contextmanager
def _damaged(what: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise BadValue(f"this is not a valid {what}: {error}") from None


@contextmanager
def _text(content: bytes, options: Options) -> Iterator[TextIO]:
    encoding = options.take("encoding") or "utf-8-sig"
    try:
        file = io.TextIOWrapper(io.BytesIO(content), encoding)
    except LookupError:
        raise BadValue(f"`encoding` must be a name such as cp1252, not {encoding!r}") from None
    try:
        yield file
    except UnicodeError:
        raise BadValue(
            f"this is not {encoding.removesuffix('-sig')} text: give its `encoding`, such as "
            "cp1252 or utf-16 for a file from Windows"
        ) from None


def _delimited(content: bytes, options: Options) -> Table:
    with _text(content, options) as file, _damaged("table", csv.Error), progress("Reading") as done:
        lines = list(islice(file, 2 * HEAD + (options.peek("header") or 0)))
        if re.fullmatch(r"-+( +-+)+\s*", "".join(lines[1:2])) and not options.has("separator"):
            return _aligned([*lines, *file], options)
        separator = _separator(lines, options)
        # One spare column: pandas may cut a row that is too long without a word.
        widths = [len(row) for row in _split(lines, separator)]
        width = max(widths, default=0) + 1
        file.seek(0)
        parts = []
        try:
            for part in pd.read_csv(
                file,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                chunksize=max(CHUNK // width, HEAD),
            ):
                parts.append(part.apply(lambda column: column.str.strip()))
                done(file.buffer.tell() / len(content))
        except pd.errors.ParserError as error:
            long = re.search(r"in line (\d+), saw", str(error))
            raise BadValue(
                f"line {long[1]} has more cells than the others"
                if long
                else "a quotation mark is never closed"
            ) from None
    grid = _numbered(pd.concat(parts), "line")
    return Table(with_header(grid, options.take("header"), widths), options, separator)


def _aligned(lines: list[str], options: Options) -> Table:
    """A table for people, whose second line rules off each column."""
    edges = [dashes.start() for dashes in re.finditer("-+", lines[1])]

    def split(line: str) -> list[str]:
        cuts = edges
        if not line.isascii():  # characters differ in width
            places = range(1, len(line) + 1)
            cuts = [bisect(places, edge, key=lambda k: cell_len(line[:k])) for edge in edges]
        return [line[a:b].strip() for a, b in pairwise([*cuts, None])]

    grid = _numbered(pd.DataFrame(list(map(split, lines)), dtype=str), "line").drop(2)
    return Table(with_header(grid, options.take("header") or 1), options)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str], options: Options) -> str:
    """The separator that gives the most rows the same number of cells."""
    if (given := options.take("separator")) is not None:
        separator: str = _SEPARATORS.get(given, given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise BadValue(f"`separator` must be one character, tab or space, not {given!r}")
        return separator
    if declared := re.fullmatch(r'"?sep=([\t;,| ])"?\s*', lines[0], re.I):
        return declared[1]
    lines = [line for line in lines if line.strip().strip('"') and not line.startswith("```")]

    def regularity(separator: str) -> int:
        widths = Counter(len(row) for row in _split(lines, separator))
        single = widths.pop(1, 0)
        most = max(widths.values(), default=0)
        return most if most >= min(single, HEAD) else 0

    best = max("\t;|,", key=regularity)
    body = [line.strip() for line in lines[len(lines) // 2 :]]
    if not all(looks(line.strip('"')) in ("number", "date", "clock") for line in body):
        spaced = bool(regularity(" ")) and TIME.isdisjoint(map(key, lines))
        return best if regularity(best) else " " if spaced else _ONE_COLUMN
    # Each line could be one time, as 1,5 and "Mar 14, 2025" are. Titles above may tell.
    titles = [line for line in lines if looks(line.strip().strip('"')) == "text"][-1:]
    if not regularity(best):
        spaced = all(re.fullmatch(r"[\d.]+( +[\d.]+)+", line) for line in body)
        return " " if spaced else _ONE_COLUMN
    if best != "," or (titles and "," in titles[0]):
        return best
    if titles or options.peek("decimal") == "," or all(re.search("[a-z]", s, re.I) for s in body):
        return _ONE_COLUMN
    if not all(re.search(r"\d,\d+$", line) for line in body) or all(
        re.search(r", ?[01]$", line) for line in body
    ):
        return best
    raise BadValue(
        f"{body[0]!r} could be two cells or one number: set `separator` or `decimal` to ','"
    )


def _numbered(frame: pd.DataFrame, unit: str) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name=unit))


def _workbook(content: bytes, options: Options) -> Table:
    with _damaged("workbook", calamine.CalamineError):
        book = calamine.load_workbook(io.BytesIO(content))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        }
    if (name := options.take("sheet")) is None:
        # A sheet with no two rows of numbers or times is notes.
        filled = [name for name, rows in sheets.items() if rows]
        tables = [name for name in filled if sum(map(_has_values, sheets[name][:HEAD])) > 1]
        if len(tables or filled) != 1:
            choice = f"choose a `sheet` from {listed(tables or filled)}"
            raise BadValue(choice if filled else "the workbook is empty")
        name = (tables or filled)[0]
    elif name not in sheets:
        if not str(name).isdecimal() or not 1 <= int(name) <= len(sheets):
            raise BadValue(f"there is no `sheet` {name!r}, only {listed(sheets)}")
        name = list(sheets)[int(name) - 1]
    grid = pd.DataFrame([[_written(cell) for cell in row] for row in sheets[name]], dtype=str)
    return Table(with_header(_numbered(grid, "row"), options.take("header")), options)


def _has_values(row: list[Any]) -> bool:
    return any(looks(_written(cell)) not in ("text", "empty") for cell in row)


def _written(cell: Any) -> str:
    """A spreadsheet's cell, as a text file would have it."""
    if isinstance(cell, timedelta):
        return str(pd.Timedelta(cell))
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _json(content: bytes, options: Options) -> Table:
    """JSON Lines, or one array of objects. Numbers stay as written, as they may be names."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode

    def record(line: str, number: int) -> Any:
        try:
            return decode(line) if line.strip() else {}
        except (json.JSONDecodeError, RecursionError) as error:
            number += getattr(error, "lineno", 1) - 1 if "\n" in line.strip() else 0
            raise BadValue(f"line {number} is not JSON: {getattr(error, 'msg', '')}") from None

    with _text(content, options) as file, progress("Reading") as done:
        array = file.read(HEAD).lstrip().startswith("[")
        file.seek(0)
        records = (
            iter(record(file.read(), 1))
            if array
            else (record(line, number) for number, line in enumerate(file, 1))
        )
        parts = []
        while batch := list(islice(records, CHUNK // 10)):
            rows = [item if isinstance(item, dict) else {"time": item} for item in batch]
            parts.append(pd.json_normalize(rows).astype("str"))
            done(file.buffer.tell() / len(content))
    frame = pd.concat(parts or [pd.DataFrame()])
    return Table.of(frame, options, "record" if array else "line")


def _parquet(content: bytes, options: Options) -> Table:
    with _damaged("Parquet file", pa.ArrowException, OSError):
        return Table.of(pd.read_parquet(io.BytesIO(content)), options)


def _npy(content: bytes, options: Options) -> Table:
    with _damaged(".npy file", ValueError, EOFError, MemoryError):
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if array.ndim not in (1, 2):
        raise BadValue(f"expected shape (steps,) or (steps, streams), got {array.shape}")
    return Table.of(pd.DataFrame(array.astype(array.dtype.newbyteorder("="))), options)


FORMATS = (
    dict.fromkeys(("", ".csv", ".tsv", ".tab", ".txt", ".log", ".dat"), _delimited)
    | dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook)
    | dict.fromkeys((".jsonl", ".ndjson", ".json"), _json)
    | {".parquet": _parquet, ".pq": _parquet, ".npy": _npy}
)
