"""A file of text as a grid. A long one is read in chunks, on every core."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from ltddm._core import count_lines
from ltddm.io.table import foreign
from ltddm.io.table import words as w
from ltddm.io.table.grid import Grid, Scan
from ltddm.io.table.records import is_document
from ltddm.io.table.schema import Schema
from ltddm.io.table.text import Decoder, find_layout
from ltddm.io.table.values import as_text
from ltddm.runtime import progress, threads

_Part = tuple[pd.Index, dict[str, Any]]  # the lines of a chunk, and its columns in Arrow

CHUNK = 1 << 22  # bytes of text that are split at a time
_TRIAL_CAST = 100  # a cast is slow to fail, so these many cells go first


def text_grid(file: Any, raw: IO[bytes], schema: Schema, scan: Scan) -> Grid:
    """`raw` is the `file` as it is on disk, where it may be compressed."""
    foreign.refuse_binary(file.peek(1))
    chunks, size = _chunks(file, Decoder(schema.encoding, scan.lenient)), os.fstat(raw.fileno())
    text, first = next(chunks)
    layout = find_layout(text, schema, scan.lenient)
    grid, jobs = layout(text, first, scan), []
    cores = 1 if grid.in_turn else threads(-1)
    with ThreadPoolExecutor(cores) as pool, progress("Reading") as done:
        for chunk in chunks:
            jobs.append(pool.submit(lambda c: _compact(layout(*c, scan), schema), chunk))
            if len(jobs) > cores:  # so that only a few chunks of text are held at a time
                jobs[-cores - 1].result()
            done(raw.tell() / size.st_size if size.st_size else 0)
        if jobs:
            grid.cells = _joined([_compact(grid, schema), *(job.result() for job in jobs)])
    return grid


def _chunks(file: Any, decoder: Decoder) -> Iterator[tuple[str, int]]:
    """Lines, and the number of the first. No chunk ends in a quoted cell or a document of JSON."""
    pieces, quotes, first, more = [], 0, 1, True
    while more:
        chunk, more = file.read(CHUNK) + file.readline(), bool(file.peek(1))
        pieces.append(piece := decoder.lines(chunk, not more))
        quotes += piece.count('"') if '"' in piece else 0  # the search is quicker than the count
        unfinished = not piece or quotes % 2 or (first == 1 and is_document(pieces[0]))
        if not (more and unfinished):
            yield (text := "".join(pieces)), first
            pieces, first = [], first + count_lines(text)


def _compact(grid: Grid, schema: Schema) -> _Part:
    """With types in place of the text that has only one reading.

    Text is most of the memory that a file takes, and memory is most of the time.
    """
    names = set(
        map(grid.find, [*schema.stream, *schema.trial, *schema.features, *(schema.where or ())])
    )
    plain = grid.separator not in (";", "\t") and schema.decimal != "," and not schema.time_format
    columns = {str(title): pa.chunked_array(column) for title, column in grid.cells.items()}
    for title, cells in columns.items():
        kind = w.looks(cells[0].as_py()) if len(cells) else "empty"
        if plain and title not in names and w.only(title, w.TIME | w.START | w.END | {"t"}, w.TIME):
            to = pa.timestamp("ns") if kind == "date" else pa.float64()
            with suppress(pa.ArrowInvalid):
                cells[:_TRIAL_CAST].cast(to)
                columns[title] = cells.cast(to)
        elif kind in ("text", "state") and w.has(title, w.STREAM | w.STATE | {"stream"}):
            columns[title] = cells.dictionary_encode()
    return grid.cells.index, columns


def _joined(parts: list[_Part]) -> pd.DataFrame:
    """A column is text again if any chunk of it had to stay so. In JSON, a chunk may lack one."""
    parts, columns = [part for part in parts if len(part[0])] or parts, {}
    for title in dict.fromkeys(title for _, part in parts for title in part):
        pieces = [part.pop(title, pa.nulls(len(lines))) for lines, part in parts]
        if len({piece.type for piece in pieces}) > 1:
            pieces = [pa.chunked_array(as_text(piece.to_pandas())) for piece in pieces]
        columns[title] = pa.chunked_array([c for p in pieces for c in p.chunks]).to_pandas().array
        del pieces
        pa.default_memory_pool().release_unused()  # or Arrow would keep all that the chunks took
    return pd.DataFrame(columns, parts[0][0].append([lines for lines, _ in parts[1:]]), copy=False)
