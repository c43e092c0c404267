"""From bytes to whole lines, and from lines to a grid, for a file and a live log alike."""

import codecs
import io
import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise, takewhile

import pandas as pd
import pyarrow as pa
import webencodings
from rich.cells import cell_len

from ltddm import _core
from ltddm.errors import BadValue
from ltddm.io.table import logs
from ltddm.io.table.grid import GIVE_ENCODING, LONGEST_LINE, Grid, Layout, NoRows, Scan, as_cells
from ltddm.io.table.header import HEAD, Header, find_header
from ltddm.io.table.schema import SEPARATORS, Options, Schema
from ltddm.io.table.words import WHEN, key, looks

COMMENT = re.compile(r"(?m)^#([\w-]+:)?(?!\S).*")
_ONE_COLUMN = "\x1f"  # a separator that no text has
_UTF_16 = "\0?([^\0]\0){4}"  # as it looks in another encoding
_DATE_THEN_HOUR = re.compile(r" (?<=\d\d-\d\d )(?=\d\d:\d\d)")
_DIRECTIVE = re.compile(r"(?m)^#(Fields: |.*)")  # in the logs of IIS, where that one has the titles


class Decoder:
    """Chunks of bytes in, whole lines of text out. A byte-order mark outranks the `encoding`."""

    def __init__(self, encoding: str | None, lenient: bool) -> None:
        codec = webencodings.Encoding(encoding or "utf-8", codecs.lookup(encoding or "utf-8"))
        self._decoder = webencodings.IncrementalDecoder(codec, "replace" if lenient else "strict")
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._refusal = BadValue(f"this is not {codec.name} text: {GIVE_ENCODING}")
        self._rest, self._begun = "", False

    def lines(self, chunk: bytes, final: bool, longest: int | None = None) -> str:
        try:
            text = self._newlines.decode(self._decoder.decode(chunk, final), final)
        except UnicodeError:
            raise self._refusal from None
        text = self._rest + text
        cut = len(text) if final else text.rfind("\n") + 1
        text, self._rest = text[:cut], text[cut:][:longest]
        if not self._begun and re.match(_UTF_16, text):
            raise self._refusal
        self._begun |= bool(text)
        # A log that was emptied in place has the first of these, and joined files the second.
        for mark in "\0\ufeff":
            text = text.replace(mark, "") if mark in text else text
        return text + "\n" if final and text and not text.endswith("\n") else text


def find_layout(text: str, schema: Schema, lenient: bool) -> Layout:
    """From the first lines of a file or a log."""
    lines = [line[:LONGEST_LINE] for line in text.split("\n", HEAD + (schema.header or 0))[:-1]]
    if not (filled := [s for s in lines if s.strip().strip('"') and not s.startswith("```")]):
        raise NoRows("the file is empty")
    # Some tables must be tidied before a separator parts their cells.
    head, given = "\n".join(lines), schema.header
    tidy: Callable[[str], str] = str
    known: Options = {}
    if re.search(r"(?m)^#Fields: date\s", head) and not (schema.pattern or schema.separator):
        tidy, separator, known = partial(_DIRECTIVE.sub, ""), " ", logs.REQUESTS
    elif layout := logs.find(filled, schema):
        return layout
    elif re.fullmatch(r"-+( +-+)+\s*", "".join(lines[1:2])) and not schema.separator:
        cuts = [dashes.start() for dashes in re.finditer("-+", lines[1])]
        tidy, separator, given = partial(_unruled, cuts), ",", 1
    else:
        comments = len(list(takewhile(COMMENT.match, filled)))  # the last may be the header
        separator = _separator(filled[max(comments - 1, 0) :], schema)
    header = _header(tidy(head), separator, given)
    # Under fewer titles than cells, a date and its time of day are one, though spaces part others.
    spaced = separator == " " and any(header.titles) and not known
    if spaced and len(header.titles) < max(_widths(filled[-1], " "), default=0):
        tidy = partial(_DATE_THEN_HOUR.sub, "T")
        header = _header(tidy(head), separator, given)
    if lenient and header.titles == ["", ""]:
        header.titles.append("")  # for a state, which later lines may have
    return lambda text, first, scan: Grid(
        _split(header, separator, tidy(text), first, scan), known, separator
    )


def _split(header: Header, separator: str, text: str, first: int, scan: Scan) -> pd.DataFrame:
    if (above := header.first - first) > 0:
        text, first = text.split("\n", above)[-1], header.first
    most = len(header.titles) + 1  # the last column shows a row that has too many cells
    columns, lines, _, unclosed = _core.split(text, separator, most, header.written)
    for line in unclosed:
        scan.fault_row("line", first + line, "has a quotation mark that is never closed")
    whole = len(lines) and lines[-1] + 1 == len(lines)
    index = pd.RangeIndex(first, first + len(lines)) if whole else pd.Index(lines + first)
    cells = dict(enumerate(map(as_cells, columns)))
    return header.rows(pd.DataFrame(cells, index.rename("line"), copy=False), scan)


def _widths(text: str, separator: str) -> list[int]:
    return list(_core.split(text, separator, 1, [])[2].tolist())


def _header(head: str, separator: str, given: int | None) -> Header:
    columns, lines, widths, unclosed = _core.split(head, separator, LONGEST_LINE, [])
    cells = zip(*(pa.array(as_cells(column)).to_pylist() for column in columns), strict=True)
    rows = {int(n) + 1: list(row[:k]) for n, row, k in zip(lines, cells, widths, strict=True)}
    rows |= {n + 1: ['"'] for n in unclosed}
    if re.match(r'"[^"]*"\n"1"[,; \t]', head) and not given:  # R's one column, and its rows
        rows[1] = ["row", *rows[1]]
    return find_header(dict(sorted(rows.items())), given, "line")


def _unruled(cuts: list[int], text: str) -> str:
    """As CSV, a table such as the commands print, whose second line rules off each column."""
    rows = []
    for line in text.split("\n"):
        # The cuts count a terminal's columns, of which some characters take two.
        ends = range(1, len(line) + 1)
        places = [bisect(ends, cut, key=lambda end: cell_len(line[:end])) for cut in cuts]
        cells = (line[a:b].replace('"', '""') for a, b in pairwise([*places, None]))
        rows.append(",".join(f'"{cell}"' for cell in cells))
    return "\n".join(rows)


def _separator(lines: list[str], schema: Schema) -> str:
    """The separator that gives the most rows the same number of cells, if they have several."""
    if schema.separator:
        return SEPARATORS.get(schema.separator, schema.separator)
    if declared := re.fullmatch(r'"?sep=([\t;,| ])"?\s*', lines[0], re.I):
        return declared[1]

    def regularity(separator: str) -> int:
        widths = Counter(_widths("\n".join(lines), separator))
        single, most = widths.pop(1, 0), max(widths.values(), default=0)
        return most if most >= min(single, HEAD // 2) else 0

    scores = {separator: regularity(separator) for separator in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    body = [line.strip() for line in lines[len(lines) // 2 :]]
    # Each line may be one time, as 1,5 and "Mar 14, 2025" are. Titles above can tell.
    whole = [looks(line.strip('"')) in ("number", "date", "clock") for line in body]
    if 2 * sum(whole) <= len(whole) or (scores[best] and not all(whole)):
        spaced = bool(regularity(" ")) and WHEN.isdisjoint(map(key, lines))
        return best if scores[best] else " " if spaced else _ONE_COLUMN
    titles = [line for line in lines if looks(line.strip().strip('"')) == "text"][-1:]
    if not scores[best]:
        return " " if all(re.fullmatch(r"[\d.]+( +[\d.]+)+", s) for s in body) else _ONE_COLUMN
    if best != "," or (titles and "," in titles[0]):
        return best
    if titles or schema.decimal == "," or all(re.search("[a-z]", s, re.I) for s in body):
        return _ONE_COLUMN
    stated = all(re.search(r", ?([01]|1\d{9})$", s) for s in body)  # a state, or a Unix time
    if stated or not all(re.search(r"\d,\d+$", s) for s in body):
        return best
    raise BadValue(
        f"{body[0]!r} could be two cells or one number: set `separator` or `decimal` to ','"
    )
