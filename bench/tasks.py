"""The tasks on which models are compared on unseen data, and how their answers are scored.

There are two protocols. A `Sequences` asks for the likelihood of whole test sequences. A `FromNow`
asks, at evenly spaced moments, when each stream will next start. The data is found by LTDDM_DATA.
"""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ltddm
from ltddm import Events

LEARNED = 0.7  # the share of a recording that is learned, where a task does not say otherwise
TICKS = 480  # steps in a beat of the drum recordings


def data(path: str) -> Path:
    return Path(os.environ["LTDDM_DATA"]) / path


def read(path: Path) -> pd.DataFrame:
    """A recording of the folder `forecast`, with the columns `stream` and `time`."""
    return pd.read_csv(path, dtype={"stream": str})


def from_rows(rows: pd.DataFrame, step: Any, names: list[str] | None = None) -> Events:
    """Events from columns `stream` and `time`. Neighbours that the step merges count as one."""
    streams, times = rows["stream"].to_numpy(), rows["time"].to_numpy()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* merges ")
        return Events.from_times(
            {name: times[streams == name] for name in names or sorted(set(streams))}, step
        )


def spans(events: Events) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Each event's stream by number, its first step and the step after its last, in time order."""
    own = events.spans
    order = np.lexsort((own.stream, own.on))
    return own.stream[order], own.on[order], own.off[order]


def wall_clock(events: Events, steps: NDArray[np.int64]) -> dict[str, Any]:
    """The hour and the weekday of each step, which the peers are told if the events have dates."""
    if not events.clock.dated:
        return {}
    times = events.clock.times(steps)
    return {"hour": times.hour + times.minute / 60, "weekday": times.weekday}


@dataclass(frozen=True)
class Sequences:
    """A set of sequences, each a trial from its first event to its last."""

    name: str
    step: float | str
    step_in_units: float  # so that a probability for a step becomes a density for the usual unit

    def trials(self, split: str) -> list[Events]:
        rows = pd.read_parquet(data(f"sequences/{self.name}.parquet"))
        if isinstance(self.step, str):
            rows["time"] = pd.to_datetime(rows["time"], unit="s")
        names = sorted(rows["stream"].unique())
        sequences = rows[rows["split"] == split].groupby("sequence")
        return [from_rows(sequence, self.step, names) for _, sequence in sequences]

    train = cached_property(lambda self: self.trials("train"))
    dev = cached_property(lambda self: self.trials("dev"))
    test = cached_property(lambda self: self.trials("test"))

    def per_event(self, log_likelihood: float, n_events: int, n_trials: int) -> float:
        """The figure that is published: a log density for each event but a trial's first."""
        return log_likelihood / (n_events - n_trials) - math.log(self.step_in_units)

    def score(self, model: Any, trials: list[Events]) -> float:
        n_events = sum(len(trial.spans.on) for trial in trials)
        return self.per_event(model.log_likelihood(trials), n_events, len(trials))


SEQUENCES = {
    task.name: task
    for task in (
        Sequences("taxi", 1 / 3600, 1 / 3600),
        Sequences("earthquake", 1e-6, 1e-6),
        Sequences("taobao", 1e-4, 1e-4),
        Sequences("helpdesk", "1s", 1 / 86_400),
        Sequences("groove", 1 / TICKS, 1 / TICKS),
        Sequences("badges", "1s", 1 / 86_400),
        Sequences("sepsis", "1s", 1 / 86_400),
        Sequences("hippocampus", 1e-3, 1e-3),
    )
}


class Answers(NamedTuple):
    """Each is an array of moments by streams. Waits are in steps, and NaN means never."""

    median: NDArray[np.float64]
    chance: NDArray[np.float64]  # of an onset within the window
    earliest: NDArray[np.float64] | None = None
    latest: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class FromNow:
    """One recording, learned before the step `split` and asked about after it. All is in steps."""

    events: Events
    split: int
    horizon: int
    window: int
    every: int

    @property
    def past(self) -> Events:
        return self.events[: self.split]

    @property
    def moments(self) -> NDArray[np.int64]:
        """They stop a horizon before the recording does, so that every truth is known."""
        return np.arange(self.split, self.events.n_steps - self.horizon, self.every)

    def development(self) -> Self:
        """The same task within the training stretch, for choosing constants."""
        return replace(self, events=self.past, split=int(LEARNED * self.split))

    def truth(self, moments: NDArray[np.int64]) -> NDArray[np.float64]:
        """The wait for each stream's next onset, which is NaN while the stream is ON."""
        stream, on, off = spans(self.events)
        columns = []
        for k in range(len(self.events.names)):
            begun = np.searchsorted(on[stream == k], moments, "right")
            waits = np.append(on[stream == k], np.inf)[begun] - moments
            columns.append(np.where(np.append(0, off[stream == k])[begun] > moments, np.nan, waits))
        return np.column_stack(columns)

    def ask(self, model: Any) -> pd.DataFrame:
        """Put every question to a fitted ltddm model."""
        step = self.events.step
        return model.forecast(
            self.events,
            at=self.events.clock.times(self.moments),
            within=self.window * step,
            horizon=self.horizon * step,
        )

    def answers(self, table: pd.DataFrame) -> Answers:
        """From a table such as `forecast` gives."""
        rows, step = table[table["kind"] == "on"], self.events.step
        moment = pd.Index(self.moments).get_indexer(
            ((rows["at"] - self.events.start) / step).round()
        )
        stream = pd.Index(self.events.names).get_indexer(rows["stream"])
        if min(moment.min(), stream.min()) < 0:
            raise ValueError("the table answers a question that was not asked")

        def grid(values: pd.Series) -> NDArray[np.float64]:
            cells = np.full((len(self.moments), len(self.events.names)), np.nan)
            cells[moment, stream] = values
            return cells

        median, earliest, latest = (
            grid(((rows[column] - rows["at"]) / step).round(3))
            for column in ("predicted", "earliest", "latest")
        )
        return Answers(median, grid(rows["chance"]), earliest, latest)

    def score(self, answers: Answers) -> dict[str, float]:
        """The mean error in steps, the Brier score and, given a band, the share that it covers.

        Every wait is capped at the horizon, so a band that reaches past it holds a truth beyond it.
        """
        truth = self.truth(self.moments)
        asked = ~np.isnan(truth)

        def capped(waits: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.fmin(waits[asked], self.horizon)

        wait = capped(truth)
        scores = {
            "error": np.abs(capped(answers.median) - wait).mean(),
            "brier": np.square(answers.chance[asked] - (wait <= self.window)).mean(),
        }
        if answers.earliest is not None and answers.latest is not None:
            inside = (capped(answers.earliest) <= wait) & (wait <= capped(answers.latest))
            scores["covered"] = inside.mean()
        return {name: float(value) for name, value in scores.items()}


def busy(rows: pd.DataFrame, least: int) -> pd.DataFrame:
    """Only the streams that have more than `least` events."""
    return rows[rows.groupby("stream")["time"].transform("size") > least]


def junction(number: int) -> FromNow:
    events = ltddm.read(data(f"greens/junction{number}.csv"), step=1, start=0)
    return FromNow(events, 7200, 300, 30, 2)


def home() -> FromNow:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* overlap ")
        events = ltddm.read(data("home/ordonez_b.csv"), step="1s")
    return FromNow(events, events.between(end="2012-11-26").n_steps, 43_200, 1800, 600)


def beats(record: int, kinds: str) -> FromNow:
    import wfdb

    notes = wfdb.read_annotations(data(f"mitdb/{record}.atr"))
    times = {kind: notes.sample[np.array(notes.symbol) == kind] for kind in kinds}
    return FromNow(Events.from_times(times, 1, start=0), round(900 * notes.fs), 1440, 180, 100)


def controller(codes: tuple[int, ...], datetimes: bool = False) -> FromNow:
    log = pd.read_parquet(data("exports/signal_controller_log.parquet"))
    log = log[log["EventId"].isin(codes)]
    stamps = log["TimeStamp"]
    rows = pd.DataFrame(
        {
            "stream": log["EventId"].astype(str) + "/" + log["Parameter"].astype(str),
            "time": stamps if datetimes else (stamps - stamps.min()).dt.total_seconds(),
        }
    )
    events = from_rows(busy(rows, 60), "100ms" if datetimes else 0.1)
    return FromNow(events, events.n_steps * 2 // 3, 1200, 100, 20)


def by_events(events: Events, horizon: int, window: int, every: int) -> FromNow:
    """A task that learns the first 70% of the events."""
    _, on, _ = spans(events)
    return FromNow(events, int(on[int(LEARNED * len(on))]), horizon, window, every)


def drums(sequence: int) -> FromNow:
    rows = pd.read_parquet(data("sequences/groove.parquet"))
    events = from_rows(busy(rows[rows["sequence"] == sequence], 100), 1 / TICKS)
    return by_events(events, 4 * TICKS, TICKS // 4, 77)


def recording(file: str, prefix: str, step: float, *lengths: int) -> FromNow:
    rows = read(data(f"forecast/{file}.csv"))
    return by_events(from_rows(rows[rows["stream"].str.startswith(prefix)], step), *lengths)


FROM_NOW: dict[str, Callable[[], FromNow]] = {
    "junction 227": partial(junction, 227),
    "junction 452": partial(junction, 452),
    "junction 454": partial(junction, 454),
    "home": home,
    "beats 119": partial(beats, 119, "NV"),
    "controller": partial(controller, (1, 8, 82)),
    "drums 217": partial(drums, 217),
    "drums 415": partial(drums, 415),
}

# No constant of any model is chosen on these, not even on their training stretches.
EXTRA: dict[str, Callable[[], FromNow]] = {
    "signals 1136": partial(recording, "signals", "1136/", 1, 300, 30, 2),
    "vehicles 454": partial(recording, "vehicles", "454/", 0.1, 1200, 100, 20),
    "clearances": partial(controller, (10, 43, 44), datetimes=True),
    "beats 100": partial(beats, 100, "NA"),
    "sinus 16265": partial(recording, "sinus", "16265", 1 / 128, 512, 48, 35),
    "drums 206": partial(drums, 206),
    "drums 24": partial(drums, 24),
    "samba": partial(recording, "drums", "latin-samba/", 0.001, 2000, 125, 77),
}

# The longest of groove's performances that are not above.
DRUMMERS: dict[str, Callable[[], FromNow]] = {
    f"drums {number}": partial(drums, number) for number in (63, 91, 92, 210, 211, 213)
}
