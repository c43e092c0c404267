"""From the lines of a system's log, in order, to the runs of its jobs."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.event_log import STATES, EventLog
from ltddm.data.spans import Ints
from ltddm.data.times import Times, ticks
from ltddm.io.table import system as s
from ltddm.io.table.schema import Schema

# A stream has either instants or states for good, so a job's kind is saved with the schema.
_INSTANTS = "instants"
_STARTS = "starts"  # no end of its own has been logged, so to have started is to have succeeded
_RUNS = "runs"

_INSTANT, _ON, _OFF, _FAILED = [state or "" for state in STATES]
_FAILURES = s.FAILED, s.ABORTED
_ECHOES = {_FAILURES, _FAILURES[::-1], (s.ENDED, s.FINISHED)}  # two lines that tell of one end
_AS_INSTANTS = dict.fromkeys([s.LAUNCHED, s.STARTED, s.FINISHED, s.OUTPUT], (_INSTANT,))
_AS_INSTANTS |= dict.fromkeys(_FAILURES, (_FAILED,))
_CHILDREN = 1 << 12  # the latest processes of cron, one of which may yet fail
_FOLD = "message repeated "
_MOST_FOLDED = 1000  # events for one line
_SECOND = 10**9


@dataclass(eq=False)
class _Run:
    """Where one job stands on one host."""

    last: str = ""  # what last happened to it
    on: bool = False
    failed: bool = False
    awaited: bool = False  # systemd has yet to say how the start went

    def hear(self, state: str, kind: str, following: str) -> tuple[str, ...]:
        """The switches that a line makes. An end with no start is a run of no length."""
        last, awaited = self.last, self.awaited
        self.last, self.awaited = state, state == s.STARTING or (awaited and state == s.ENDED)
        begin: tuple[str, ...] = () if self.on else (_ON,)
        said: tuple[str, ...] = ()
        if state in (s.STARTING, s.LAUNCHED):
            said = (_ON,)
        elif (last, state) in _ECHOES or (awaited and (last, state) == (s.ENDED, s.STARTED)):
            self.last = ""
        elif state in _FAILURES:
            up = state == s.FAILED and last in (s.STARTED, s.STOPPING)
            said = (_FAILED,) if up else (*begin, _FAILED)
        elif state == s.STARTED and kind == _RUNS:
            said = begin
        elif state == s.STARTED and self.failed and following == s.FAILED:
            self.last = ""  # no recovery, so its failure stands for the whole run
        elif state in (s.STARTED, s.FINISHED) or (state == s.ENDED and last != s.STOPPING):
            said = *begin, _OFF
        elif self.on and state != s.STOPPING:
            said = (_OFF,)
        if said:
            self.on = said[-1] == _ON
            self.failed = said[-1] == _FAILED or (self.failed and self.on)
        return said


@dataclass(eq=False)
class Jobs:
    """What one pass through a log knows of its jobs."""

    kinds: dict[str, str]
    names: dict[str, str]  # the stream of a unit's description, or of a unit that goes by that
    runs: dict[tuple[str, str], _Run] = field(default_factory=lambda: defaultdict(_Run))
    children: dict[str, str] = field(default_factory=dict)  # cron's commands, by their process
    starting: set[str] = field(default_factory=set)  # descriptions
    before: s.Told = "", ""  # systemd's last line
    above: pd.DataFrame | None = None  # each host's last line
    latest: dict[str, int] = field(default_factory=dict)  # each stream's last time

    @classmethod
    def of(cls, schema: Schema) -> "Jobs":
        saved = schema.jobs or {}
        return cls(dict(saved.get("kinds", {})), dict(saved.get("names", {})))

    def saved(self, schema: Schema) -> Schema:
        return replace(schema, jobs={"kinds": dict(self.kinds), "names": dict(self.names)})

    def rows(self, cells: pd.DataFrame, schema: Schema) -> pd.DataFrame:
        """A row for each instant or switch, or for each line if the streams are not the jobs."""
        cells = self._unfolded(cells)
        if s.JOB not in schema.stream:
            return cells
        counts, told = (cells[s.JOB] != "").to_numpy(int), (cells[s.STATE] != "").to_numpy()
        if not told.any():
            return cells if counts.all() else cells[counts > 0]
        lines = cells.loc[told, ["host", "pid", "program", s.JOB, s.STATE]]
        jobs, said = self._follow(*(_listed(column) for _, column in lines.items()))
        if not schema.value:
            said = [tuple(word for word in words if word != _OFF)[-1:] for words in said]
        counts[told] = list(map(len, said))
        rows = np.arange(len(cells)).repeat(counts)
        cells, told = cells.take(rows), told[rows]
        new = np.repeat(np.array(jobs, object), list(map(len, said)))
        for title, values in ((s.JOB, new), (s.STATE, [w for words in said for w in words])):
            column = cells[title].array.copy()
            column[told] = values
            cells[title] = column
        return cells

    def _follow(
        self,
        hosts: list[str],
        pids: list[str],
        programs: list[str],
        jobs: list[str],
        states: list[str],
    ) -> tuple[list[str], list[tuple[str, ...]]]:
        """The stream of each line that tells of a job, and the states that it gives."""
        jobs = self._named(pids, programs, jobs, states)
        following, ahead = [""] * len(jobs), dict[tuple[str, str], str]()
        for k in reversed(range(len(jobs))):
            if states[k] != s.OUTPUT:
                following[k], ahead[hosts[k], jobs[k]] = (
                    ahead.get((hosts[k], jobs[k]), ""),
                    states[k],
                )
        said: list[tuple[str, ...]] = []
        for k, (host, job, state) in enumerate(zip(hosts, jobs, states, strict=True)):
            ends = following[k] == s.ENDED
            if not (kind := self.kinds.get(job)):
                kind = self._kind(job, state, programs[k], ends)
            if not kind:
                said.append(())
            elif kind == _INSTANTS:
                said.append(_AS_INSTANTS.get(state, ()))
            elif state == s.OUTPUT:  # a daemon's goes by its program, as it does in a syslog
                jobs[k] = programs[k]
                said.append((_INSTANT,) if kind == _STARTS and programs[k] else ())
            else:
                run = self.runs[host, job]
                by_itself = state == s.ENDED and run.last in (s.STARTING, s.STARTED)
                if by_itself or state == s.FINISHED or (state == s.STARTED and ends):
                    kind = self.kinds[job] = _RUNS
                said.append(run.hear(state, kind, following[k]))
        return jobs, said

    def _kind(self, job: str, state: str, program: str, ends: bool) -> str:
        """That of a job which is new, or none if it is not to be followed."""
        if state == s.LAUNCHED:
            kind = _RUNS if ends else _INSTANTS
        elif state == s.OUTPUT or not (program == "systemd" or s.is_unit(job)):
            kind = _INSTANTS if state != s.ENDED else ""
        else:  # mounts, sockets and timers are many, and matter only once they have failed
            matters = state in _FAILURES or job.endswith(".service") or not s.is_unit(job)
            kind = _STARTS if matters else ""
        return self.kinds.setdefault(job, kind) if job and kind else ""

    def _named(
        self, pids: list[str], programs: list[str], jobs: list[str], states: list[str]
    ) -> list[str]:
        """Each line's stream, where it knows its job only by a process or by a description."""
        described = []
        for k, (job, state) in enumerate(zip(jobs, states, strict=True)):
            if state == s.LAUNCHED:
                self.children[pids[k]] = job
            elif job.startswith(s.CHILD) and state == s.FAILED:
                jobs[k] = self.children.get(job.removeprefix(s.CHILD), "")
            elif programs[k] == "systemd" and state != s.OUTPUT:
                self._learn_name(job, state)
                described += [] if s.is_unit(job) else [k]
        self.children = dict(list(self.children.items())[-_CHILDREN:])
        for k in described:  # a first start has no name until its end shows whether it has a unit
            jobs[k] = jobs[k] if jobs[k] in self.names else ""
        return list(map(self.names.get, jobs, jobs))

    def _learn_name(self, job: str, state: str) -> None:
        """Of the two lines that tell of one end, one names the unit and one describes it."""
        (other, said), self.before = self.before, (job, state)
        if s.is_unit(job):
            if (said, state) == (s.ABORTED, s.FAILED) and not s.is_unit(other):
                self._link(other, job)
        elif state == s.STARTING:
            self.starting.add(job)
        elif state != s.STOPPING:
            self.names.setdefault(job, job)
            answers = state == s.STOPPED or job in self.starting
            self.starting.discard(job)
            agrees = state == s.STOPPED or (said == s.FAILED) == (state == s.ABORTED)
            if answers and agrees and said in (s.ENDED, s.FAILED):
                self._link(job, other)

    def _link(self, description: str, unit: str) -> None:
        self.before = "", ""
        if self.names[description] != description or unit in self.names:
            return
        if description in self.kinds and unit not in self.kinds:  # a stream keeps its name
            self.names[unit] = description
        else:
            self.names[description] = unit

    def _unfolded(self, cells: pd.DataFrame) -> pd.DataFrame:
        """In place of "last message repeated", its host's line above. Both sorts get a count."""
        folded = cells["text"].str.startswith(_FOLD).to_numpy()
        if folded.any():
            counts = cells["text"][folded].str.extract(rf"{_FOLD}(\d{{1,9}})")[0].fillna("1")
            cells = cells.assign(**{_FOLD: 1})
            cells.loc[folded, _FOLD] = counts.astype(int).to_numpy()
            bare = folded & (cells["program"] == "last").to_numpy()
            copied = ["host", *s.SOURCES, s.JOB, s.STATE]
            lines = cells[copied].mask(np.broadcast_to(bare[:, None], (len(cells), len(copied))))
            lines = pd.concat([self.above, lines], ignore_index=True)[copied]
            hosts = pd.concat([self.above, cells], ignore_index=True)["host"]
            hosts = hosts.mask(hosts == "---").ffill()  # macOS has a rule in the host's place
            lines = lines.groupby(hosts, dropna=False).ffill().tail(len(cells))
            cells[copied] = lines.set_axis(cells.index)
            cells = cells[cells["program"].notna()]
        lasts = cells[~cells["host"].duplicated(keep="last")]
        self.above = pd.concat([self.above, lasts]).drop_duplicates("host", keep="last")
        return cells

    def spread(self, log: EventLog, counts: Ints | None) -> tuple[Ints, Times] | None:
        """The row and time of each folded message. They came evenly since their stream's last."""
        at, found = ticks(log.on), None
        if counts is not None and log.on.dtype.kind == "M":
            earlier = np.array([self.latest.get(name, 0) for name in log.names], np.int64)
            before = pd.Series(at).groupby(log.stream).shift(fill_value=0).to_numpy()
            before = np.where(before, before, earlier[log.stream])
            gaps = np.where(before, at - before, 0)
            counts = np.minimum(counts, gaps // _SECOND).clip(1, _MOST_FOLDED)
            rows = np.arange(len(at)).repeat(counts)
            to_come = counts.cumsum()[rows] - 1 - np.arange(len(rows))
            back = to_come * (gaps // counts)[rows] // _SECOND
            found = rows, log.on[rows] - back.astype("m8[s]")
        last = np.zeros(len(log.names), np.int64)
        last[log.stream] = at
        self.latest |= zip(log.names, last.tolist(), strict=True)
        return found


def folds(cells: pd.DataFrame, rows: Ints | slice) -> Ints | None:
    """How many messages each row stands for, if any line was folded. A switch is never repeated."""
    if _FOLD not in cells:
        return None
    return np.where(cells[s.STATE].isin([_ON, _OFF]), 1, cells[_FOLD])[rows]


def _listed(column: pd.Series) -> list[Any]:
    """Far quicker than `tolist`, where cells repeat."""
    codes, distinct = pd.factorize(column)
    return list(distinct.to_numpy(object)[codes])
