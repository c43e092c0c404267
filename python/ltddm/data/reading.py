"""From files to Events."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.clock import Clock
from ltddm.data.event_log import EventLog
from ltddm.data.events import Events
from ltddm.data.spans import Runs
from ltddm.io import read_log, read_predicted
from ltddm.storage import StrPath


def read(path: StrPath, **options: Any) -> Events:
    """Read a table, music or a WFDB record, by the file's extension.

    Obvious columns are found by themselves. Otherwise name `time`, `stream`, `until` or
    `duration`, and for samples their `value` with its `threshold`, or its `on` and `off` states.
    `step`, `start` and `end` set the clock. docs/files.md lists every option.
    """
    return events_of(read_log(path, **options))


def read_trials(path: StrPath, trial: str | int = "trial", **options: Any) -> list[Events]:
    """Read a table that has a column of trials, in the order in which they first appear.

    All get the same streams and step. If their times overlap, each starts at 0 or at `start`.
    """
    log = read_log(path, trial=trial, **options)
    if log.step is None and not log.in_steps:
        log = replace(log, step=log.default_step())
    trials = []
    for k in range(len(log.trials)):
        rows = log.trial == k
        off = None if log.off is None else log.off[rows]
        sampled = None if log.sampled is None else log.sampled[2 * k : 2 * k + 2]
        one = replace(log, stream=log.stream[rows], on=log.on[rows], off=off, sampled=sampled)
        trials.append(events_of(replace(one, trial=None, trials=(), since=None)))
    return trials


def read_frame(frame: pd.DataFrame, **options: Any) -> Events:
    return events_of(read_log(frame, **options))


def read_prediction(path: StrPath, **options: Any) -> Events | pd.DataFrame:
    """The table that `predict` wrote, or else any file of events."""
    found = read_predicted(path, **options)
    return events_of(found) if isinstance(found, EventLog) else found


def events_of(log: EventLog) -> Events:
    """A log's events, on the clock that it asks for."""
    if log.in_steps:
        on, off = (np.asarray(steps, np.int64) for steps in (log.on, log.off))
        runs = Runs.merged(int(log.bounds()[1][0]) + 1, len(log.names), log.stream, on, off)
        start = 0 if log.start is None else log.start
        clock = Clock(first=int(start)) if log.step is None else Clock.starting(start, log.step)
        return Events(log.names, runs, clock, _named=log.named)
    events = Events._from_log(log, log.step, log.start, log.end)
    if len(events._runs.on) < len(log.on) and (count := len(log.on) - log.n_distinct()):
        warnings.warn(
            f"{count:,} of {len(log.on):,} events repeat, touch or overlap another of their "
            "stream, and are joined to it",
            stacklevel=3,
        )
    return events


def steps_of(events: Events) -> EventLog:
    """Events as a log in steps, which `events_of` turns back."""
    runs, step = events._runs, events.step if events._clock.timed else None
    on, off, sampled = (pd.Index(x, float) for x in (runs.on, runs.off, [0, runs.n_steps - 1]))
    names, start = tuple(events.names), events.start
    return EventLog(names, runs.stream, on, off, sampled, start=start, step=step, in_steps=True)
