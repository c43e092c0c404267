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
from ltddm.io.table import foreign, logs
from ltddm.io.table.grid import (
    FEW,
    GIVE_ENCODING,
    LONGEST_LINE,
    Grid,
    Layout,
    NoRows,
    Scan,
    as_cells,
)
from ltddm.io.table.header import HEAD, Header, find_header
from ltddm.io.table.schema import SEPARATORS, Options, Schema
from ltddm.io.table.words import WHEN, key, looks

COMMENT = re.compile(r"(?m)^#([\w-]+:)?(?!\S).*")
_ONE_COLUMN = "\x1f"  # a separator that no text has
_UTF_16 = "\0?([^\0]\0){4}"  # as it looks in another encoding
_DATE_THEN_HOUR = re.compile(r" (?<=\d\d-\d\d )(?=\d\d:\d\d)")
_DIRECTIVE = re.compile(r"(?m)^#.*")
_FIELDS = r"#[Ff]ields[:\t](.*)"  # the directive that has the titles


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
    foreign.refuse_text(filled, schema)
    if layout := _directed(head, schema) or logs.find(filled, schema):
        return layout
    if re.fullmatch(r"-+( +-+)+\s*", "".join(lines[1:2])) and not schema.separator:
        cuts = [dashes.start() for dashes in re.finditer("-+", lines[1])]
        tidy, separator, given = partial(_unruled, cuts), ",", 1
    else:
        comments = len(list(takewhile(COMMENT.match, filled)))  # the last may be the header
        separator = _separator(filled[max(comments - 1, 0) :], schema)
    header = _header(tidy(head), separator, given)
    if not (any(header.titles) or schema.separator or given is not None):
        _refuse_free_text(filled, separator)
    # Under fewer titles than cells, a date and its time of day are one, though spaces part others.
    spaced = separator == " " and any(header.titles)
    if spaced and len(header.titles) < max(_widths(filled[-1], " "), default=0):
        tidy = partial(_DATE_THEN_HOUR.sub, "T")
        header = _header(tidy(head), separator, given)
    if lenient and header.titles == ["", ""]:
        header.titles.append("")  # for a state, which later lines may have
    return lambda text, first, scan: Grid(
        _split(header, separator, tidy(text), first, scan), separator=separator
    )


def _refuse_free_text(lines: list[str], separator: str) -> None:
    """Where most lines have no one number of cells, they are sentences and not rows."""
    widths = Counter(_widths("\n".join(lines), separator))
    usual, count = max(widths.items(), key=lambda pair: pair[1], default=(0, 0))
    if len(widths) > FEW and 2 * count <= widths.total() and usual < max(widths):
        raise BadValue(
            "this is no table, and no log of a known kind: take it apart with a `pattern`"
        )


def _directed(head: str, schema: Schema) -> Layout | None:
    """The logs of Zeek, and those in W3C's format, whose times are in UTC unless they say so."""
    if schema.pattern or schema.separator:
        return None
    if re.search(r"(?m)^#separator |^#fields\tts\t", head):
        return partial(_under_fields, {}, "\t", {"time": "ts", "time_format": "unix"}, False)
    if re.search(r"(?m)^#Fields: (\S+ )*date\s", head):
        return partial(_under_fields, {}, " ", logs.REQUESTS, "#Time Format: Local" not in head)
    return None


def _under_fields(
    titles: dict[int, list[str]],
    separator: str,
    known: Options,
    utc: bool,
    text: str,
    first: int,
    scan: Scan,
) -> Grid:
    """A directive may change the columns at any line, so `titles` keeps each by its line."""
    parts = []
    for piece in re.split(r"(?m)^(?=#[Ff]ields)", text) if "ields" in text else [text]:
        if fields := re.match(_FIELDS, piece):
            titles[first] = list(dict.fromkeys(fields[1].split()))
        if above := max((line for line in titles if line <= first), default=0):
            rows = _DIRECTIVE.sub("", piece) if "#" in piece else piece
            parts.append(_split(Header(titles[above], first), separator, rows, first, scan))
        first += _core.count_lines(piece)
    cells = pd.concat(parts).fillna("") if parts else pd.DataFrame()
    return Grid(cells, known, separator, utc=utc, in_turn=True)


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
