"""From the lines of a system's log, in order, to the runs of its jobs."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ltddm.data.event_log import STATES
from ltddm.io.table import system as s
from ltddm.io.table.boots import Boots
from ltddm.io.table.grid import Mask
from ltddm.io.table.schema import JOB, Schema

# A stream has either instants or states for good, so a job's kind is saved with the schema.
_INSTANTS = "instants"
_STARTS = "starts"  # no end of its own has been logged, so to have started is to have succeeded
_RUNS = "runs"

_INSTANT, _ON, _OFF, _FAILED = [state or "" for state in STATES]
_FAILURES = s.FAILED, s.ABORTED
_ECHOES = {_FAILURES, _FAILURES[::-1], (s.ENDED, s.FINISHED)}  # two lines that tell of one end
_HABIT = 3  # starts that each follow a start, after which a unit is taken for no daemon
_CHILDREN = 1 << 12  # the latest processes of cron, one of which may yet fail

Said = tuple[str, ...]


@dataclass(eq=False)
class _Run:
    """Where one job stands on one host."""

    last: str = ""  # what last happened to it
    on: bool = False
    failed: bool = False
    awaited: bool = False  # systemd has yet to say how the start went
    restarts: int = 0  # with no word of an end or a stop
    to_come: list[str] = field(default_factory=list)  # in this batch, the next last

    def ends_by_itself(self, state: str) -> bool:
        """Whether this line shows that its ends are logged."""
        if state == s.ENDED:
            return self.last in (s.STARTING, s.STARTED)
        return state == s.FINISHED or (state == s.STARTED and self.to_come[-1:] == [s.ENDED])

    def hear(self, state: str, kind: str) -> Said:
        """The states that a line gives."""
        if state == s.OUTPUT:
            return (_FAILED if self.failed else _INSTANT,)
        if state == s.LAUNCHED and kind == _INSTANTS:
            state, self.restarts = s.STARTED, _HABIT
        if said := self._switches(state, kind):
            self.on = said[-1] == _ON
            self.failed = said[-1] == _FAILED or (self.failed and self.on)
        if kind != _INSTANTS:
            return said
        return () if self.on or not said else (_FAILED if self.failed else _INSTANT,)

    def _switches(self, state: str, kind: str) -> Said:
        """An end with no start is a run of no length."""
        last, awaited = self.last, self.awaited
        self.last, self.awaited = state, state == s.STARTING or (awaited and state == s.ENDED)
        begin: Said = () if self.on else (_ON,)
        if state in (s.STARTING, s.LAUNCHED):
            return (_ON,)
        if (last, state) in _ECHOES or (awaited and (last, state) == (s.ENDED, s.STARTED)):
            self.last = ""
            return ()
        if state == s.RETURNED:
            self.last = last
            return (_OFF,) if self.on else ()
        if state == s.STARTED:
            return begin if kind == _RUNS else self._unended(last, begin)
        if state == s.FAILED and last in (s.STARTED, s.STOPPING):
            return () if self.failed and not self.on else (_FAILED,)
        if state in _FAILURES:
            return *begin, _FAILED
        if state == s.FINISHED or (state == s.ENDED and last != s.STOPPING):
            return *begin, _OFF
        self.restarts = 0
        return (_OFF,) if self.on and state != s.STOPPING else ()

    def _unended(self, last: str, begin: Said) -> Said:
        """A daemon has recovered once it is up. A job has once a run has passed with no failure."""
        self.restarts += last == s.STARTED
        doubtful = last in _FAILURES and self.restarts >= _HABIT
        fails = self.failed and (doubtful or self.to_come[-1:] == [s.FAILED])
        return *begin, _FAILED if fails else _OFF


@dataclass(eq=False)
class Jobs:
    """What one pass through a log knows of its jobs."""

    kinds: dict[str, str]
    names: dict[str, str]  # the stream of a unit's description, or of a unit that goes by that
    boots: Boots
    runs: dict[tuple[str, str], _Run] = field(default_factory=lambda: defaultdict(_Run))
    children: pd.DataFrame | None = None  # cron's latest processes, and their commands
    starting: set[str] = field(default_factory=set)  # descriptions
    finishing: set[str] = field(default_factory=set)  # the hosts whose systemd says "Finished"
    failing: list[str] = field(default_factory=list)
    before: s.Told = "", ""  # systemd's last line

    @classmethod
    def of(cls, schema: Schema) -> "Jobs":
        saved = schema.jobs or {}
        kinds, names, since = (dict(saved.get(key, {})) for key in ("kinds", "names", "since"))
        return cls(kinds, names, Boots(since))

    @classmethod
    def of_streams(cls, switched: dict[str, bool]) -> "Jobs":
        kinds = {name: _STARTS if x else _INSTANTS for name, x in switched.items()}
        return cls(kinds, {}, Boots(dict.fromkeys(switched, 0)))

    def saved(self, schema: Schema) -> Schema:
        kinds, names, since = dict(self.kinds), dict(self.names), dict(self.boots.since)
        return replace(schema, jobs={"kinds": kinds, "names": names, "since": since})

    def rows(self, cells: pd.DataFrame, schema: Schema) -> pd.DataFrame:
        """A row for each instant or switch, or for each line if the streams are not the jobs."""
        if not schema.by_jobs:
            return cells
        job, state = _Coded(cells[JOB]), _Coded(cells[s.STATE])
        if not (any(state.names) or self.kinds) and all(job.names):
            return cells
        self._hear_cron(cells, job, state)
        # Most lines are instants whatever came before them, unless their job has a failure.
        failing = job.among([*{*self.failing, *job.distinct(state.among([s.FAILED]))} - {""}])
        instants = job.among([x for x in job.names if self.kinds.get(x, _INSTANTS) == _INSTANTS])
        state.fill(~instants & state.among([""]), s.OUTPUT)  # of a command of the same name
        state.fill(failing & state.among([""]), s.FINISHED)
        state.fill(instants & ~failing & state.among([s.LAUNCHED]), "")
        counts, told = (~job.among([""])).astype(int), np.flatnonzero(~state.among([""]))
        jobs, states = job.listed(told), state.listed(told)
        hosts, programs = (_Coded(cells[t].take(told)).listed() for t in ("host", "program"))
        jobs = self._named(hosts, programs, jobs, states)
        jobs, said = self._follow(hosts, programs, jobs, states)
        if not schema.value:
            said = [tuple(word for word in words if word != _OFF)[-1:] for words in said]
        job.put(told, jobs)
        counts[told] = list(map(len, said))
        if (counts != 1).any():
            cells = cells.take(rows := np.arange(len(cells)).repeat(counts))
            job.codes, state.codes = job.codes[rows], state.codes[rows]
        state.put(~state.among([""]), list(chain.from_iterable(said)))
        return cells.assign(**{JOB: job.column(), s.STATE: state.column()})

    def _hear_cron(self, cells: pd.DataFrame, job: "_Coded", state: "_Coded") -> None:
        """Name its failures. A command's launches are instants, unless their ends are logged."""
        launched, failed = state.among([s.LAUNCHED]), state.among([s.CHILD_FAILED])
        if launched.any():
            earlier = None if self.children is None else self.children.tail(_CHILDREN)
            self.children = pd.concat([earlier, cells.loc[launched, ["pid", JOB]]])
        if failed.any():
            commands = {} if self.children is None else dict(self.children.to_numpy().tolist())
            job.put(failed, [commands.get(pid, "") for pid in job.listed(failed)])
            state.fill(failed, s.FAILED)
        ending = job.distinct(state.among([s.RETURNED]))
        for command in job.distinct(launched):
            self.kinds.setdefault(command, _RUNS if command in ending else _INSTANTS)

    def _follow(
        self, hosts: list[str], programs: list[str], jobs: list[str], states: list[str]
    ) -> tuple[list[str], list[Said]]:
        """The stream of each line that tells of a job, and the states that it gives."""
        runs = list(map(self.runs.__getitem__, zip(hosts, jobs, strict=True)))
        for run, state in zip(reversed(runs), reversed(states), strict=True):
            if state != s.OUTPUT:
                run.to_come.append(state)
        said: list[Said] = []
        for k, (run, job, state) in enumerate(zip(runs, jobs, states, strict=True)):
            if state != s.OUTPUT:
                run.to_come.pop()
            kind = self.kinds.get(job) or self._kind(job, state, programs[k])
            if kind == _STARTS and run.ends_by_itself(state):
                kind = self.kinds[job] = _RUNS
            if state == s.OUTPUT and kind != _INSTANTS:
                jobs[k] = programs[k]  # a daemon's output goes by its program, as in a syslog
                said.append((_INSTANT,) if kind == _STARTS and programs[k] else ())
            else:
                said.append(run.hear(state, kind) if kind else ())
        self.failing = [job for (_, job), run in self.runs.items() if run.failed]
        return jobs, said

    def _kind(self, job: str, state: str, program: str) -> str:
        """That of a job which is new, or none if it is not to be followed."""
        if state == s.OUTPUT or not (program == "systemd" or s.is_unit(job)):
            kind = _INSTANTS if state != s.RETURNED else ""
        else:  # mounts, sockets and timers are many, and matter only once they have failed
            matters = state in _FAILURES or job.endswith(".service") or not s.is_unit(job)
            kind = _STARTS if matters else ""
        return self.kinds.setdefault(job, kind) if job and kind else ""

    def _named(
        self, hosts: list[str], programs: list[str], jobs: list[str], states: list[str]
    ) -> list[str]:
        """Each line's stream, though systemd may give a description in place of a unit."""
        of_systemd = {*compress(jobs, map("systemd".__eq__, programs))}
        if not (self.names or self.starting) and all(map(s.is_unit, of_systemd)):
            self.before = (jobs[-1], states[-1]) if programs[-1:] == ["systemd"] else self.before
            return jobs
        described = []
        for k, (program, job, state) in enumerate(zip(programs, jobs, states, strict=True)):
            if program == "systemd" and state != s.OUTPUT:
                self._learn_name(hosts[k], job, state)
                if not s.is_unit(job):
                    described.append(k)
        for k in described:  # a first start has no name until its end shows whether it has a unit
            jobs[k] = jobs[k] if jobs[k] in self.names else ""
        return list(map(self.names.get, jobs, jobs))

    def _learn_name(self, host: str, job: str, state: str) -> None:
        """Of the two lines that tell of one end, one names the unit and one describes it."""
        (other, said), self.before = self.before, (job, state)
        if s.is_unit(job):
            if (said, state) == (s.ABORTED, s.FAILED) and not s.is_unit(other):
                self._link(other, job)
        elif state == s.STARTING:
            self.starting.add(job)
        elif state != s.STOPPING:
            self.names.setdefault(job, job)
            if state == s.FINISHED:
                self.finishing.add(host)
            is_up = state == s.STARTED and host in self.finishing  # and so has not ended
            answers = state == s.STOPPED or (job in self.starting and not is_up)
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


class _Coded:
    """A column of text as the places of its cells among `names`, which is quick to change."""

    def __init__(self, column: pd.Series) -> None:
        self.codes, distinct = pd.factorize(column)
        self.names: list[str] = pa.array(distinct).to_pylist()

    def among(self, wanted: list[str]) -> Mask:
        return np.array([*map(set(wanted).__contains__, self.names)], bool)[self.codes]

    def listed(self, rows: Any = slice(None)) -> list[str]:
        return list(map(self.names.__getitem__, self.codes[rows].tolist()))

    def distinct(self, rows: Mask) -> list[str]:
        return [self.names[code] for code in pd.unique(self.codes[rows])]

    def put(self, rows: Any, cells: list[str]) -> None:
        codes, distinct = pd.factorize(np.array(cells, object))
        self.codes[rows] = len(self.names) + codes
        self.names += distinct.tolist()

    def fill(self, rows: Mask, cell: str) -> None:
        self.codes[rows] = len(self.names)
        self.names.append(cell)

    def column(self) -> Any:
        return pd.array(self.names, "str").take(self.codes)
