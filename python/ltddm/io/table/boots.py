"""What a host's boots do to its log: they start everything at once, and they set the clock."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ltddm.data.event_log import FAILED, INSTANT, OFF, ON, EventLog
from ltddm.data.spans import Ints
from ltddm.data.times import Times, ticks
from ltddm.io.table.grid import Mask
from ltddm.io.table.values import States

_KERNEL, _BANNER = "kernel", "Linux version "  # its first words
# A boot lasts from so long before that line, which a logger may write after others, until so long
# after it. These are in nanoseconds.
_BEFORE, _AFTER = 60 * 10**9, 300 * 10**9
_NEVER = np.iinfo(np.int64).max
_OVER = -_NEVER  # the start of a run, where none is under way


@dataclass(eq=False)
class Boots:
    """Three boots look like a schedule to everything that they start, and would make all of it
    overdue once the host stays up. So a job counts from its first event at any other time.
    """

    since: dict[str, int]  # the time of that event, for each job that has had one
    times: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # of each host

    def note(self, cells: pd.DataFrame, times: Times) -> None:
        """Remember the boots among these lines."""
        if not len(kernel := np.flatnonzero(cells["program"].array == _KERNEL)):
            return
        banners = kernel[cells["text"].take(kernel).str.contains(_BANNER, regex=False)]
        banners = banners[times[banners].notna()]
        for host, at in zip(cells["host"].take(banners), ticks(times)[banners], strict=True):
            self.times[host].append(int(at))

    def idle(self, cells: pd.DataFrame, places: Ints, log: EventLog, states: States) -> Ints:
        """The rows of jobs that until then had neither failed nor begun outside a boot.

        `places` are those of the log's rows among the cells.
        """
        since = np.array([self.since.get(name, _NEVER) for name in log.names], np.int64)
        rows = np.flatnonzero(ticks(log.on) < since[log.stream])
        at, stream, state = ticks(log.on)[rows], log.stream[rows], states[rows]
        idle = state == OFF
        if self.times and len(rows):
            idle |= (state != FAILED) & self._booting(cells, places[rows], at)
        counts = ~idle & (new := since == _NEVER)[stream]
        np.minimum.at(since, stream[counts], at[counts])
        self.since |= {log.names[k]: int(since[k]) for k in np.flatnonzero(new & (since < _NEVER))}
        return np.compress(idle & (at < since[stream]), rows)

    def _booting(self, cells: pd.DataFrame, places: Ints, at: Ints) -> Mask:
        codes, hosts = pd.factorize(cells["host"])
        codes, booting = codes[places], np.zeros(len(at), bool)
        for code in np.flatnonzero(hosts.isin(list(self.times))).tolist():
            rows, boots = np.flatnonzero(codes == code), np.sort([*self.times[hosts[code]], _NEVER])
            booting[rows] = boots[boots.searchsorted(at[rows] - _AFTER)] <= at[rows] + _BEFORE
        # The kernel is no job, and it is these bursts which show that it keeps no schedule.
        booting[booting] = cells["program"].take(places[booting]) != _KERNEL
        return booting


def in_order(
    log: EventLog, states: States, latest: dict[str, int], running: dict[str, bool]
) -> Times:
    """The times, with no end before its start, though the clock was set back between their lines.

    `latest` and `running` say where earlier batches left each stream.
    """
    if not len(rows := np.flatnonzero(states > INSTANT)):
        return log.on
    rows = rows[np.argsort(log.stream[rows], kind="stable")]
    at, stream, is_on = ticks(log.on)[rows], log.stream[rows], states[rows] == ON
    began = [latest[name] if running.get(name) else _OVER for name in log.names]
    is_first = np.diff(stream, prepend=-1) != 0
    starts = np.where(is_first, np.take(began, stream), np.roll(np.where(is_on, at, _OVER), 1))
    if not (early := ~is_on & (at < starts)).any():
        return log.on
    moves = np.zeros(len(states), "m8[ns]")
    moves[rows[early]] = starts[early] - at[early]
    return log.on + moves
