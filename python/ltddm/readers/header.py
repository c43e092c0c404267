"""Find the table in a grid of text: its header, and what stands above and below it."""

import re
import warnings

import numpy as np
import pandas as pd

from .options import Options
from .table import LEVELS
from .titles import is_time_title
from .values import Kind, kind_of, looks

HEAD = 200  # the header is looked for in this many rows
_VALUES = ("number", "date", "clock", "state")
_UNIT = re.compile(
    r"[\[(].*[\])]|[mµun]?s|secs?|seconds|min|h|utc|[ymdhs]+([-/.: ][ymdhs]+)+", re.I
)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.I)


def with_header(grid: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The rows of data, under their titles. With no header, the columns keep their numbers."""
    filled = (grid != "").to_numpy()
    rows = filled.any(axis=1)
    if not rows.any():
        raise ValueError("the table is empty")
    grid = grid if rows.all() else grid.iloc[np.flatnonzero(rows)]
    head = grid.iloc[: 2 * HEAD].to_numpy().tolist()
    sample = grid.iloc[min(len(grid) // 2, HEAD) : 2 * HEAD]
    kinds = {k: kind for k in range(grid.shape[1]) if (kind := kind_of(sample[k])) in _VALUES}
    if (given := options.take("header")) is None:
        at = _find(head[:HEAD], grid, kinds)
    elif given and given not in grid.index:
        raise ValueError(f"`header` is {given}, but that {grid.index.name} is empty or not there")
    else:
        at = int(grid.index.searchsorted(given)) if given else None
    if at is None:
        first = 0 if given == 0 else next((k for k, r in enumerate(head) if _is_data(r, kinds)), 0)
        _leave_out(grid.iloc[:first], "above the table")
        body = grid.iloc[first:]
    else:
        titles = _titles(grid.iloc[max(at - 2, 0) : at + 1].to_numpy().tolist())
        if given is None and any(_is_data(row, kinds) for row in head[:at]):
            _leave_out(grid.iloc[:at], "above the header")
        body = _under(grid.iloc[at + 1 :], grid.iloc[at].tolist(), kinds).set_axis(titles, axis=1)
    return _without_spill(body)


def _is_data(row: list[str], kinds: dict[int, Kind]) -> bool:
    return any(looks(row[k]) in _VALUES for k in kinds)


def _find(head: list[list[str]], grid: pd.DataFrame, kinds: dict[int, Kind]) -> int | None:
    def labels(row: list[str]) -> int:
        return sum(looks(cell) == "text" for cell in row)

    titled = [k for k, row in enumerate(head) if any(is_time_title(row[c]) for c in kinds)]
    if titled:  # "Date: 2025-03-14" above a table has fewer labels than its header
        return max(titled, key=lambda k: (labels(head[k]), -_is_data(head[k], kinds), -k))
    first = next((k for k, row in enumerate(head) if _is_data(row, kinds)), None)
    if first is None:
        return 0
    row = head[first]
    cells = [cell for cell in row if cell]
    if not row[0] and cells == [str(k) for k in range(len(cells))]:  # as pandas names columns
        return first
    if (
        set(kinds.values()) == {"state"}
        and len(head) > first + 1
        and any(looks(row[k]) != "state" for k in kinds)
        and all(looks(other[k]) == "state" for other in head[first + 1 :] for k in kinds)
        and len(kinds) > 1
    ):  # streams named by numbers
        return first
    # The fullest row above the data is its header. One that leaves columns bare is a title.
    needed = max(len(cells) - 1, min(len(cells), 2))
    full = [k for k in range(first) if sum(map(bool, head[k])) >= needed]
    if not full and first and not head[first - 1][0] and any(head[first - 1][1:]):
        return first - 1  # an index has no title
    return max(full, key=lambda k: (labels(head[k]), k), default=None)


def _titles(rows: list[list[str]]) -> list[str]:
    """pandas writes a header of two levels as two rows, and its index's name on a third."""
    *levels, last = rows
    titles = [re.sub(r"^#\s+|^\ufeff", "", cell) for cell in last]
    if len(levels) == 2 and not any(last[1:]) and all(row[1] for row in levels):
        titles[1:] = [LEVELS.join(filter(None, pair)) for pair in zip(*levels, strict=True)][1:]
    return titles


def _under(body: pd.DataFrame, header: list[str], kinds: dict[int, Kind]) -> pd.DataFrame:
    """Without a row of units, or the header again where files were joined."""
    if len(body) and not _is_data(row := body.iloc[0].tolist(), kinds):
        units = any(_UNIT.fullmatch(row[k]) for k in kinds)
        body = body.iloc[1:] if units or all(looks(cell) == "empty" for cell in row) else body
    again = np.ones(len(body), bool)
    for k, title in enumerate(header):
        if again.any():
            again &= body[k].str.lstrip("\ufeff").eq(title).to_numpy(bool)
    return body[~again] if again.any() and any(looks(t) == "text" for t in header) else body


def _without_spill(body: pd.DataFrame) -> pd.DataFrame:
    """Drop a closing total or code fence, and refuse a row with more cells than the others."""
    if len(body) > 1:
        label = next(cell for cell in body.iloc[-1] if cell)
        if label == "```":
            body = body.iloc[:-1]
        elif _TOTAL.fullmatch(label) and (body == label).to_numpy().sum() == 1:
            _leave_out(body.iloc[-1:], "as a total")
            body = body.iloc[:-1]
    filled = (body != "").to_numpy()
    width = body.shape[1]
    while width > 1 and (body.columns[width - 1] in ("", width - 1)):
        share = filled[:, width - 1].mean() if len(body) else 0
        if share and (share < 0.5 or (body.columns[width - 1] == "" and _is_fraction(body, width))):
            row = body.index[int(filled[:, width - 1].argmax())]
            raise ValueError(
                f"{body.index.name} {row} has more cells than the header or other rows"
            )
        if share:
            break
        width -= 1
    return body.iloc[:, :width]


def _is_fraction(body: pd.DataFrame, width: int) -> bool:
    """Whether the last cells may be what a decimal comma split off."""
    return kind_of(body.iloc[:, width - 1]) in ("number", "state")


def _leave_out(rows: pd.DataFrame, why: str) -> None:
    if len(rows):
        first, last = rows.index[0], rows.index[-1]
        which = f" {first}" if first == last else f"s {first} to {last}"
        warnings.warn(f"left out {rows.index.name}{which} {why}", stacklevel=2)
