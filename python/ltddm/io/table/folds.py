"""The messages that a syslog folds into one line, such as "last message repeated 9 times"."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.data.spans import Ints
from ltddm.data.times import Times, ticks
from ltddm.io.table import system
from ltddm.io.table.schema import JOB

COUNT = "message repeated "  # how such a text begins, and the title of the column that counts

_COPIED = ["host", *system.SOURCES, JOB, system.STATE]
_ANY_HOST = "---"  # macOS has a rule in the host's place
_MOST = 1000  # events for one line
_SECOND = 10**9


@dataclass(eq=False)
class Folds:
    """What a folded line needs to know of those above it, which may be in an earlier batch."""

    above: dict[str, list[Any]] = field(default_factory=dict)  # each host's last line
    latest: dict[str, int] = field(default_factory=dict)  # each stream's last time

    def opened(self, cells: pd.DataFrame) -> pd.DataFrame:
        """With a count for each line, and its host's line above in place of "last message"."""
        if (folded := cells["text"].str.startswith(COUNT).to_numpy()).any():
            counts = np.ones(len(cells), int)
            counts[folded] = cells["text"][folded].str.extract(r"(\d{1,9})")[0].fillna("1")
            cells = cells.assign(**{COUNT: counts})
            if (bare := folded & (cells["program"] == "last").to_numpy()).any():
                cells = self._filled(cells, bare)
        codes, hosts = pd.factorize(cells["host"])
        lasts = _lasts(codes, np.arange(len(cells)), len(hosts))
        for row in cells.take(np.sort(lasts))[_COPIED].to_numpy().tolist():
            self.above[row[0]] = self.above[_ANY_HOST] = row
        return cells

    def _filled(self, cells: pd.DataFrame, bare: Any) -> pd.DataFrame:
        earlier = pd.DataFrame(list(self.above.values()), columns=_COPIED, dtype="str")
        earlier = earlier.take(
            np.argsort([host == _ANY_HOST for host in self.above], kind="stable")
        )
        lines = pd.concat([earlier, cells[_COPIED]], ignore_index=True)
        hosts = lines["host"].mask(lines["host"] == _ANY_HOST).ffill()
        lines.iloc[len(earlier) + np.flatnonzero(bare)] = None
        lines = lines.groupby(hosts, dropna=False).ffill().tail(len(cells))
        cells[_COPIED] = lines.set_axis(cells.index)
        return cells[cells["program"].notna()]  # the line above may have been rotated away

    def spread(self, log: EventLog, counts: Ints | None) -> tuple[Ints, Times] | None:
        """The row and time of each message. Folded ones came evenly since their stream's last."""
        at, found = ticks(log.on), None
        if counts is not None and log.on.dtype.kind == "M":
            earlier = np.array([self.latest.get(name, 0) for name in log.names], np.int64)
            before = pd.Series(at).groupby(log.stream).shift(fill_value=0).to_numpy()
            before = np.where(before, before, earlier[log.stream])
            gaps = np.where(before, at - before, 0)
            counts = np.minimum(counts, gaps // _SECOND).clip(1, _MOST)
            rows = np.arange(len(at)).repeat(counts)
            to_come = counts.cumsum()[rows] - 1 - np.arange(len(rows))
            back = to_come * (gaps // counts)[rows] // _SECOND
            found = rows, log.on[rows] - back.astype("m8[s]")
        self.latest |= zip(log.names, _lasts(log.stream, at, len(log.names)).tolist(), strict=True)
        return found


def counts(cells: pd.DataFrame, rows: Ints | slice) -> Ints | None:
    """How many messages these rows stand for, if any line was folded. A switch counts once."""
    if COUNT not in cells:
        return None
    return np.where(cells[system.STATE].isin(["on", "off"]), 1, cells[COUNT])[rows]


def _lasts(codes: Ints, values: Any, size: int) -> Any:
    """The last value that each code has."""
    found = np.zeros(size, values.dtype)
    found[codes] = values
    return found
