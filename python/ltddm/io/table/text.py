"""From bytes to whole lines, and from lines to a grid, for a file and a live log alike."""

import codecs
import csv
import io
import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import webencodings
from rich.cells import cell_len

from ltddm.errors import BadValue
from ltddm.io.table import logs
from ltddm.io.table.grid import GIVE_ENCODING, LONGEST_LINE, POOL, Grid, NoRows, Report, edges
from ltddm.io.table.header import HEAD, Header, Row, find_header
from ltddm.io.table.schema import Schema
from ltddm.io.table.words import WHEN, key, looks

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_TEXT: Any = pd.StringDtype(na_value=np.nan)
_ONE_COLUMN = "\x1f"


class Decoder:
    """Chunks of bytes in, whole lines of text out. A byte-order mark outranks the `encoding`."""

    def __init__(self, encoding: str | None, lenient: bool) -> None:
        try:
            codec = webencodings.Encoding(encoding or "utf-8", codecs.lookup(encoding or "utf-8"))
            "".encode(codec.name)  # some codecs, such as zip, are not for text
        except LookupError:
            raise BadValue(f"`encoding` must be a name such as cp1252, not {encoding!r}") from None
        self._decoder = webencodings.IncrementalDecoder(codec, "replace" if lenient else "strict")
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._name, self._rest, self._begun = codec.name, "", False

    def lines(self, chunk: bytes, final: bool, longest: int | None = None) -> str:
        try:
            text = self._newlines.decode(self._decoder.decode(chunk, final), final)
        except UnicodeError:
            raise BadValue(f"this is not {self._name} text: {GIVE_ENCODING}") from None
        text = self._rest + text
        cut = len(text) if final else text.rfind("\n") + 1
        text, self._rest = text[:cut], text[cut:][:longest]
        if not self._begun and re.match("\0?([^\0]\0){4}", text):
            raise BadValue(f"this is not {self._name} text: {GIVE_ENCODING}")
        self._begun |= bool(text)
        if "\0" in text or "\x1b" in text:  # padding, and the colours of a terminal
            text = re.sub(r"\0+|\x1b\[[\d;]*m", "", text)
        return text + "\n" if final and text and not text.endswith("\n") else text


@dataclass(eq=False)
class Layout:
    """How lines become cells. `split` takes lines, the number of the first, and a report."""

    split: Callable[[str, int, Report], pd.DataFrame]
    header: Header | None = None
    separator: str | None = None
    known: dict[str, Any] = field(default_factory=dict)

    def grid(self, text: str, first: int, report: Report) -> Grid:
        """Of these lines, the first of which has this number."""
        if self.header and (above := self.header.first - first) > 0:
            text, first = text.split("\n", above)[-1], self.header.first
        cells = self.split(text, first, report)
        cells = cells.rename_axis(str(cells.index.name or "line"))
        cells = self.header.rows(cells, report) if self.header else cells
        return Grid(cells, self.separator, self.known)


def find_layout(text: str, schema: Schema, lenient: bool) -> Layout:
    """From the first lines of a file or a log."""
    lines = text.split("\n", HEAD + (schema.header or 0))[:-1]
    lines = [line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] for line in lines]
    if not (filled := [s for s in lines if s.strip().strip('"') and not s.startswith("```")]):
        raise NoRows("the file is empty")
    if found := logs.find(filled, schema):
        return Layout(found[0], known=found[1])
    if re.fullmatch(r"-+( +-+)+\s*", "".join(lines[1:2])) and not schema.separator:
        rules = [dashes.start() for dashes in re.finditer("-+", lines[1])]
        titles = _cut(lines[0], rules)
        return Layout(
            lambda text, first, _: _frame(
                {n: _cut(line, rules) for n, line in enumerate(text.split("\n"), first)}, len(rules)
            ),
            Header(titles, 3, titles),
        )
    head = "\n".join(lines) + "\n"
    splitter = _Splitter(_separator(filled, schema), bool(re.search(r'[,;|\t] +"', head)))
    rows = splitter.rows(splitter.tidied(head), 1, Report(lenient=True))
    if splitter.separator == " " and len(rows) > 1 and not re.search(r"\d", filled[0]):
        widths = [len(row) for row in rows.values() if row]
        splitter.glued = widths[0] < widths[-1]
        rows = splitter.rows(splitter.tidied(head), 1, Report(lenient=True))
    if re.match(r'"[^"]*"\n"1"[,; \t]', head) and not schema.header:  # R's one column, and its rows
        rows[1] = ["row", *rows[1]]
    header = find_header(rows, schema.header, "line")
    if lenient and header.titles == ["", ""]:
        header.titles.append("")  # for a state, which later lines may have
    widths = [len(row) for n, row in rows.items() if n >= header.first and row]
    splitter.width = Counter(widths).most_common(1)[0][0] if widths else len(header.titles)
    return Layout(splitter.split, header, splitter.separator)


def _cut(line: str, cuts: list[int]) -> Row:
    """A line of a table for people, whose second line rules off each column."""
    if not line.isascii():  # characters differ in width
        places = range(1, len(line) + 1)
        cuts = [bisect(places, cut, key=lambda k: cell_len(line[:k])) for cut in cuts]
    return [line[a:b].strip() for a, b in pairwise([*cuts, None])]


def _frame(rows: dict[int, Row], width: int) -> pd.DataFrame:
    """Cells past the usual width are joined in one more column, so that a wild row costs little."""
    size = width + 2 * any(len(row) > width for row in rows.values())
    cut = [
        [*row[: size - 1], "".join(row[size - 1 :]), *[""] * size][:size] for row in rows.values()
    ]
    return pd.DataFrame(cut, pd.Index(list(rows), int), range(size), "str")


@dataclass(eq=False)
class _Splitter:
    separator: str
    padded: bool = False  # spaces may come before a quotation mark
    glued: bool = False  # a date and its time of day are one cell, though spaces part the others
    width: int = 1

    def tidied(self, text: str) -> str:
        if self.glued:
            text = re.sub(r" (?<=\d\d-\d\d )(?=\d\d:\d\d)", "T", text)
        if self.separator == " " and re.search(r"\t|  |\n | \n|\A ", text):
            return "\n".join(" ".join(line.split()) for line in text.split("\n"))
        return (
            re.sub(rf'(?<=[\n{re.escape(self.separator)}]) +"', '"', text) if self.padded else text
        )

    def rows(self, text: str, first: int, report: Report) -> dict[int, Row]:
        """Row by row. A quotation mark that is never closed spoils its own line alone."""
        lines, rows, at = text.split("\n")[:-1], {}, 0
        while at < len(lines):
            start, rest = at, (lines[k] + "\n" for k in range(at, len(lines)))
            reader = csv.reader(rest, delimiter=self.separator, strict=True)
            try:
                for row in reader:
                    rows[first + at], at = [cell.strip() for cell in row], start + reader.line_num
            except csv.Error:
                if start + reader.line_num > at + 1 or lines[at].count('"') % 2:
                    report.fault_lines([first + at], "has a quotation mark that is never closed")
                else:  # text follows a closing mark, as in '"a" b'
                    row = next(csv.reader([lines[at][:LONGEST_LINE]], delimiter=self.separator))
                    rows[first + at] = [cell.strip() for cell in row]
                at += 1
        return rows

    def split(self, text: str, first: int, report: Report) -> pd.DataFrame:
        """Arrow splits the lines of the usual width, unless a cell runs over several."""
        text, odd = self.tidied(text), {}

        def set_aside(row: Any) -> str:
            odd[row.number - 1] = row.text
            return "skip"

        if not text:
            return _frame({}, self.width)
        names, content = [str(k) for k in range(self.width)], text.encode()
        table = pa.csv.read_csv(
            pa.py_buffer(content),
            pa.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            pa.csv.ParseOptions(
                delimiter=self.separator, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pa.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
            POOL,
        )
        count = len(table) + len(odd)
        if '"' in text and (count != count_lines(text) or text.count('"') % 2):
            return _frame(self.rows(text, first, report), self.width)
        lines: pd.Index = pd.RangeIndex(first, first + count)
        lines = lines.delete(list(odd)) if odd else lines
        columns = (_TEXT.__from_arrow__(_trimmed(column)) for column in table)
        cells = pd.DataFrame(dict(enumerate(columns)), lines, copy=False)
        if not odd:
            return cells
        rows = self.rows("\n".join(odd.values()) + "\n", 0, Report(lenient=True))
        numbers = np.array(list(odd)) + first
        others = _frame({numbers[k]: row for k, row in rows.items()}, self.width)
        return pd.concat([cells, others]).fillna("").sort_index()


def _trimmed(cells: Any) -> Any:
    content = b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)
    if content.isascii() and b" " not in content and b"\t" not in content:
        return cells
    ends = np.concatenate([edges(cells), edges(cells, last=True)]).view(np.int8)  # not ASCII: < 0
    return (
        pc.utf8_trim_whitespace(cells, memory_pool=POOL)
        if ((ends <= ord(" ")) & (ends != 0)).any()
        else cells
    )


def count_lines(text: str) -> int:
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def _separator(lines: list[str], schema: Schema) -> str:
    """The separator that gives the most rows the same number of cells."""
    if (given := schema.separator) is not None:
        separator = _SEPARATORS.get(given, given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise BadValue(f"`separator` must be one character, tab or space, not {given!r}")
        return separator
    if declared := re.fullmatch(r'"?sep=([\t;,| ])"?\s*', lines[0], re.I):
        return declared[1]

    def regularity(separator: str) -> int:
        if separator not in "".join(lines):
            return 0
        splitter = _Splitter(separator, padded=True)
        rows = splitter.rows(splitter.tidied("\n".join(lines) + "\n"), 1, Report(lenient=True))
        widths = Counter(map(len, rows.values()))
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
    if not all(re.search(r"\d,\d+$", s) for s in body) or all(
        re.search(r", ?([01]|1\d{9})$", s)
        for s in body  # a state, or a Unix time
    ):
        return best
    raise BadValue(
        f"{body[0]!r} could be two cells or one number: set `separator` or `decimal` to ','"
    )
