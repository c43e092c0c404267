"""Names and tables as text that stays text. Libraries load late, so that `--help` is quick."""

import json
import math
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"  # with those of text direction
_SMALLEST_SHOWN = 100  # shares get two digits down to the largest over this


def printable(text: str) -> str:
    """Spell out control codes, which a terminal would obey."""
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text)


def as_csv(frame: "pd.DataFrame", separator: str = ",") -> str:
    """A cell that a spreadsheet would run as a formula gets a quote in front."""
    from ltddm.io.table.words import FORMULA

    def safe(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell

    frame = frame.rename(columns=safe)
    for title in frame.select_dtypes("timedelta"):
        frame[title] = frame[title].dt.total_seconds()
    ending = "\n"
    for title in frame.select_dtypes(["str", "object", "category"]):
        distinct = frame[title].astype("category")
        frame[title] = distinct.map(safe, na_action="ignore")
        if any("\r" in str(cell) for cell in distinct.cat.categories):
            ending = "\r\n"  # Python quotes a lone carriage return only if lines end in one
    return frame.to_csv(index=False, sep=separator, lineterminator=ending)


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
        width, pad = max(lengths), str.rjust if column.dtype.kind in "iufm" else str.ljust
        # A wide character, as in Chinese, takes two places.
        padded = [pad(cell, len(cell) + width - n) for cell, n in zip(cells, lengths, strict=True)]
        columns.append([padded[0], "-" * width, *padded[1:]])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cells(column: "pd.Series") -> list[str]:
    import pandas as pd

    from ltddm.data.times import spoken

    if column.dtype.kind == "f":
        return _numbers(column)
    if column.dtype.kind == "m":
        return column.map(spoken, na_action="ignore").astype("str").fillna("").tolist()
    # Times that lie over a tenth of a second apart need no more than milliseconds.
    if column.dtype.kind == "M" and column.dropna().diff().abs().median().value > 10**8:
        # Local times cannot be rounded in the hour that comes twice, so round them in UTC.
        zone = column.dt.tz
        column = pd.to_datetime(column, utc=True).dt.round("ms").dt.tz_convert(zone)
    return [printable(cell) for cell in column.astype("str").fillna("").tolist()]


def _numbers(column: "pd.Series") -> list[str]:
    """Short decimals are in full. Others get places for a typical value and a typical gap."""
    import numpy as np

    values = column.to_numpy(float, na_value=np.nan)
    finite = values[np.abs(values) < 1e15]
    sizes = (abs(finite[finite != 0]), np.diff(np.unique(finite[finite >= 10])))
    scale = min((np.median(part) for part in sizes if len(part)), default=1.0)
    if len(finite) and sizes[0].max(initial=0) <= 1:  # as chances are, most of them next to 0
        scale = max(scale, sizes[0].max(initial=0) / _SMALLEST_SHOWN)
    enough = min(max(0 if scale >= 1000 else 3, 1 - math.floor(math.log10(scale))), 9)
    places = next((k for k in range(7) if (finite.round(k) == finite).all()), enough)
    return ["" if np.isnan(value) else f"{value:.{places}f}" for value in values]
