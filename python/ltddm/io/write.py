"""Names and tables as text that stays text. Libraries load late, so that `--help` is quick."""

import json
import math
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def printable(text: str) -> str:
    """Spell out control codes, which a terminal would obey."""
    controls = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
    return re.sub(controls, lambda found: ascii(found[0])[1:-1], text)


def as_csv(frame: "pd.DataFrame", separator: str = ",") -> str:
    from ltddm.io.table.words import FORMULA

    def safe(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell

    frame = frame.rename(columns=safe)
    for title in frame.select_dtypes("timedelta"):
        frame[title] = frame[title].dt.total_seconds()
    for title in frame.select_dtypes(["str", "object", "category"]):
        frame[title] = frame[title].astype("category").map(safe, na_action="ignore")
    # Python quotes a lone carriage return only if lines end in one.
    ending = "\r\n" if frame.select_dtypes("category").apply(_has_return).any() else "\n"
    return frame.to_csv(index=False, sep=separator, lineterminator=ending)


def _has_return(column: "pd.Series") -> bool:
    return any("\r" in str(cell) for cell in column.cat.categories)


def as_json(frame: "pd.DataFrame", lines: bool) -> str:
    """JSON has no infinity, so that is null, as what is missing is."""

    def plain(cell: Any) -> Any:
        if cell != cell or cell in (math.inf, -math.inf):
            return None
        if hasattr(cell, "total_seconds"):
            return cell.total_seconds()
        return cell.isoformat() if hasattr(cell, "isoformat") else cell

    records = [
        json.dumps({title: plain(cell) for title, cell in row.items()}, ensure_ascii=False)
        for row in frame.to_dict("records")
    ]
    return "".join(f"{r}\n" for r in records) if lines else "[" + ",\n ".join(records) + "]\n"


def as_table(frame: "pd.DataFrame") -> str:
    """Aligned columns. No cell is cut or wrapped, so that grep and less work."""
    from rich.cells import cell_len

    columns = []
    for title, column in frame.items():
        cells = [printable(str(title)), *_cells(column)]
        lengths = [cell_len(cell) for cell in cells]
        width, right = max(lengths), column.dtype.kind in "iufm"
        padded = [
            " " * (width - length) + cell if right else cell + " " * (width - length)
            for cell, length in zip(cells, lengths, strict=True)
        ]
        columns.append([padded[0], "-" * width, *padded[1:]])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cells(column: "pd.Series") -> list[str]:
    from ltddm.data.times import spoken

    if column.dtype.kind == "f":
        return _numbers(column)
    if column.dtype.kind == "m":
        return column.map(spoken, na_action="ignore").astype("str").fillna("").tolist()
    if column.dtype.kind == "M" and column.dropna().diff().abs().median().value > 10**8:
        zone = column.dt.tz  # local times cannot be rounded in the hour that comes twice
        column = column.dt.tz_convert("UTC") if zone else column
        column = column.dt.round("ms").dt.tz_convert(zone) if zone else column.dt.round("ms")
    return [printable(cell) for cell in column.astype("str").fillna("").tolist()]


def _numbers(column: "pd.Series") -> list[str]:
    """Short decimals in full. Of others, enough for a typical value and for the gaps between."""
    import numpy as np

    values = column.to_numpy(float, na_value=np.nan)
    finite = values[np.abs(values) < 1e15]
    sizes = (abs(finite[finite != 0]), np.diff(np.unique(finite[finite >= 10])))
    scale = min((np.median(part) for part in sizes if len(part)), default=1.0)
    enough = min(max(0 if scale >= 1000 else 3, 1 - math.floor(math.log10(scale))), 9)
    places = next((k for k in range(7) if (finite.round(k) == finite).all()), enough)
    return ["" if np.isnan(value) else f"{value:.{places}f}" for value in values]
