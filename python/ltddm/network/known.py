"""What is known ahead: a table in which each row holds from its time until the next."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.given import as_pandas
from ltddm.data.times import Times, as_times
from ltddm.data.values import Cells, Columns
from ltddm.errors import BadType, BadValue, listed
from ltddm.io import read_known


class Known(NamedTuple):
    """A table's rows, in order of time."""

    times: Times
    columns: Columns
    cells: Cells

    @classmethod
    def of(cls, table: Any, clock: Clock) -> Self:
        """From a frame that is indexed by time, or else has a column of times."""
        if isinstance(table := as_pandas(table), pd.Series):
            table = table.to_frame("known" if table.name is None else table.name)
        if not isinstance(table, pd.DataFrame):
            raise BadType(f"known must be a table indexed by time, not {type(table).__name__}")
        if table.index.name is None and table.index.dtype.kind == "i":
            if clock.dated:
                table = read_known(table)
            elif "time" in table:
                table = table.set_index("time")
        if len(table) < 2 or table.columns.empty:
            raise BadValue(
                "known needs a column of values, and at least two rows: the last row holds for as "
                "long as is usual for the others"
            )
        times = as_times(table.index, "the index of known", clock.tz)
        if (times.dtype.kind == "M") != clock.dated:
            raise BadValue(f"known must be indexed by time, in {clock.sort} as the events are")
        if times.has_duplicates:
            time = times[times.duplicated()][0]
            apart = [str(name) for name, own in table[times == time].items() if own.is_unique]
            differ = f", which differ in {listed(apart, 3)}" if apart else ""
            raise BadValue(
                f"known has several rows for {time}{differ}: keep one row for each time, with a "
                "column for each thing that is known"
            )
        order = times.argsort()
        return cls(times[order], *Columns.read(table.iloc[order]))

    def on(self, clock: Clock, columns: Columns) -> _core.Known:
        """On a model's steps, and in its columns."""
        cells = columns.taking(self.columns, self.cells, "known lacks {}, which the model reads")
        steps = clock.steps(self.times)
        # A window that ends on the stroke of the next row's time is still within the table.
        usual = int(np.median(np.diff(steps)))
        end = steps[-1] + max(usual + (usual > 1), 1)
        return _core.Known(np.append(steps, end), columns.nominal, cells)


def check_reach(end: int | None, last: float, clock: Clock, what: str, way: str) -> None:
    """Refuse a step that is past the `end` of a known table."""
    if end is not None and last >= end:
        raise BadValue(
            f"{what} reaches {clock.time_at(int(last))}, but what is known ahead ends at "
            f"{clock.time_at(end - 1)}: give a known table that goes on until then, or {way}"
        )
