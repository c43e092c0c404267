"""Each format of file, and each library's frame, as a grid."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine as calamine

from ltddm.errors import BadType, BadValue, listed
from ltddm.io.table import foreign
from ltddm.io.table.chunks import text_grid
from ltddm.io.table.grid import LEVELS, Grid, Scan
from ltddm.io.table.header import HEAD, find_header
from ltddm.io.table.schema import Schema
from ltddm.io.table.values import is_text
from ltddm.io.table.words import looks
from ltddm.io.table.xes import xes_grid

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")


def _unzipped(raw: IO[bytes]) -> IO[bytes]:
    """The one file of an archive, beside what a Mac hides in it."""
    archive = zipfile.ZipFile(raw)
    names = [one.filename for one in archive.infolist() if not one.is_dir()]
    if len(names := [name for name in names if not Path(name).name.startswith(".")]) != 1:
        raise zipfile.BadZipFile(f"it must hold one file, and has {listed(names) or 'none'}")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # it has a password, or an unusual compression
        raise zipfile.BadZipFile(f"{names[0]!r} must be unpacked first") from error


PACKED: dict[str, Callable[[IO[bytes]], Any]] = {  # as logrotate may leave a log
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".zip": _unzipped,
    ".bz2": lambda raw: io.BufferedReader(pa.CompressedInputStream(raw, "bz2")),
    ".zst": lambda raw: io.BufferedReader(pa.CompressedInputStream(raw, "zstd")),
}
BADLY_PACKED = OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def suffix(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() in PACKED else path).suffix.lower()


def file_grid(path: Path, schema: Schema, scan: Scan) -> Grid:
    """Any extension that names no other format is text."""
    if path.is_dir():
        if not any(map(_is_parquet, filter(Path.is_file, path.rglob("*")))):
            raise BadValue(
                "the folder has no Parquet files: give one file, or first join rotated logs into "
                "one, oldest first"
            )
        return _parquet(path)
    unpack = PACKED.get(packing := path.suffix.lower())
    faults = BADLY_PACKED if unpack else ()
    with path.open("rb") as raw, _damaged(f"{packing} file", *faults):
        file = unpack(raw) if unpack else raw
        if (kind := suffix(path)) in WORKBOOKS:
            return _workbook(io.BytesIO(file.read()), schema, scan)
        if kind in _PARQUET:
            return _parquet(io.BytesIO(file.read()))
        if kind == ".npy":
            return _npy(io.BytesIO(file.read()))
        if kind == ".xes":
            return xes_grid(file)
        grid = text_grid(file, raw, schema, scan)
    if kind == ".beats":  # the numbers beside the times count the beats of a bar
        grid.known = {"time": 1, "instants": True}
    return grid


@contextmanager
def _damaged(what: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise BadValue(f"this is not a valid {what}: {error}") from None


def _workbook(file: IO[bytes], schema: Schema, scan: Scan) -> Grid:
    with _damaged("workbook", calamine.CalamineError):
        book = calamine.load_workbook(file)
        sheets = {
            name: _sheet(book.get_sheet_by_name(name, load_merged_cells=True))
            for name in book.sheet_names
        }
    if (name := schema.sheet) is None:
        # A sheet with no two rows of numbers or times is notes.
        filled = [name for name, rows in sheets.items() if rows]
        tables = [name for name in filled if sum(map(_has_values, sheets[name][:HEAD])) > 1]
        if len(tables := tables or filled) != 1:
            raise BadValue(f"choose a `sheet` from {listed(tables)}" if filled else "it is empty")
        name = tables[0]
    elif name not in sheets:
        if not str(name).isdecimal() or not 1 <= int(name) <= len(sheets):
            raise BadValue(f"there is no `sheet` {name!r}, only {listed(sheets)}")
        name = list(sheets)[int(name) - 1]
    rows = {number: row for number, row in enumerate(sheets[str(name)], 1) if any(row)}
    header = find_header(dict(list(rows.items())[:HEAD]), schema.header, "row")
    rows = {n: row for n, row in rows.items() if n >= header.first and row != header.written}
    cells = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="row"), dtype="str")
    return Grid(header.rows(cells, scan))


def _sheet(sheet: Any) -> list[list[str]]:
    """The cells as a text file would have them. One that is merged down several rows is in each."""

    def written(cell: Any) -> str:
        if isinstance(cell, timedelta):
            return str(pd.Timedelta(cell))
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()

    rows = [list(map(written, row)) for row in sheet.to_python(False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            if any(row) and left < len(row):
                row[left] = rows[top][left]
    return rows


def _has_values(row: list[str]) -> bool:
    return any(looks(cell) not in ("text", "empty") for cell in row)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(foreign.PARQUET)) == foreign.PARQUET


def _parquet(source: Path | IO[bytes]) -> Grid:
    """A file, or a folder of them, which has every column that any of its files has."""
    from pyarrow import dataset, parquet  # which are slow to import

    with _damaged("Parquet file, or folder of them", pa.ArrowException, OSError):
        # Times of the old 96-bit kind would wrap around as nanoseconds.
        unit = {"coerce_int96_timestamp_unit": "us"}
        if not isinstance(source, Path):
            return frame_grid(parquet.read_table(source, **unit))
        form = dataset.ParquetFileFormat(**unit)
        files = dataset.dataset(source, format=form).get_fragments()
        schemas = [file.physical_schema for file in files]
        whole = pa.unify_schemas(schemas, promote_options="permissive")
        # A subfolder's name stays text, as job=007 must, unless the files have that column too.
        names = {part.name.split("=")[0] for part in source.rglob("*=*") if part.is_dir()}
        keys = pa.schema(dict.fromkeys(sorted(names - {*whole.names}), pa.string()))
        whole, folders = pa.unify_schemas([whole, keys]), dataset.partitioning(keys, flavor="hive")
        return frame_grid(dataset.dataset(source, whole, form, partitioning=folders).to_table())


def _npy(file: IO[bytes]) -> Grid:
    with _damaged(".npy file", ValueError, EOFError, MemoryError):
        array = np.lib.format.read_array(file, allow_pickle=False)
    if array.ndim not in (1, 2):
        raise BadValue(f"expected shape (steps,) or (steps, streams), got {array.shape}")
    return frame_grid(pd.DataFrame(array.astype(array.dtype.newbyteorder("="))))


def frame_grid(source: Any) -> Grid:
    """From a frame of pandas, polars or Arrow. An index that says something is kept."""
    if not isinstance(source, pd.DataFrame | pd.Series):
        if not hasattr(source, "__arrow_c_stream__"):
            raise BadType(f"expected a path or a DataFrame, got {type(source).__name__}")
        # Beside a null, large whole numbers would become floats, and different names the same.
        source = pa.table(source).flatten().to_pandas(types_mapper=_NULLABLE.get)
    frame = pd.DataFrame(source).copy(deep=False)
    titles: Any = frame.columns.to_flat_index()
    titles = [LEVELS.join(filter(None, map(str, t))) if type(t) is tuple else t for t in titles]
    frame.columns = pd.Index([""] * len(titles) if titles == [*range(len(titles))] else titles)
    names = ["" if str(n).startswith("__") else n or "" for n in frame.index.names]
    if any(names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(names=names, allow_duplicates=True)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
    columns = {k: _plain(column) for k, (_, column) in enumerate(frame.items())}
    cells = pd.DataFrame(columns, frame.index, copy=False).set_axis(frame.columns, axis=1)
    # With no column of times, rows are steps, so an empty one must not vanish.
    if any(column.dtype.kind not in "biuf" for column in columns.values()):
        empty = [c.eq("") if is_text(c) else c.isna() for c in columns.values()]
        blank = np.all(empty, axis=0)
        cells = cells[~blank] if blank.any() else cells
    return Grid(cells)


def _plain(column: pd.Series) -> pd.Series:
    """As numbers or times, or else as trimmed text."""
    if isinstance(column.dtype, pd.ArrowDtype):
        cells = pa.array(column).to_pandas(types_mapper=_NULLABLE.get)
        column = cells.set_axis(column.index)
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        column = column.astype(object)
        whole = pd.api.types.infer_dtype(column) == "integer"
        with suppress(UnicodeError):
            column = column if whole and column.hasnans else column.infer_objects()
    if column.dtype.kind in "biufMm":
        return column
    try:
        text = column.astype("str")
    except UnicodeError:
        text = column.map(_spelled_out, na_action="ignore").astype("str")
    return text.fillna("").str.strip()


def _spelled_out(cell: Any) -> str:
    """Bytes that are no text, and halves of characters, keep apart as their escapes."""
    raw = cell if isinstance(cell, bytes) else str(cell).encode(errors="backslashreplace")
    return raw.decode(errors="backslashreplace")
