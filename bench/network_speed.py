"""The network's speed beside its peers, and how it scales. bench/speed.py runs these."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.linalg.lapack import sposv
from threadpoolctl import threadpool_limits

import ltddm
from ltddm import LTDDM, TDDM, Events, datasets
from report import Figure, Race
from tasks import SEQUENCES, spans
from timing import apart, best, cost, gain

WINDOW = 32  # the steps that the feed-forward baseline sees, and so the ridge regression too
PENALTY = 1e-3


def paper_epoch(events: Events) -> float:
    """A whole default `fit`, with all that Python does around it, over its epochs."""
    model = LTDDM(solver="paper")
    return best(partial(model.fit, events), rounds=10)[0] / len(model.history_)


def lstm_epoch(events: Events, epochs: int, piece: int) -> float:
    """Its fastest epoch, with compiling and scoring left out."""
    from ltddm.baselines import LSTM, neural

    with patch.object(neural, "PIECE", piece):
        return float(LSTM(epochs=epochs).fit(events).history_["seconds"].diff().min())


def epochs() -> Iterator[Race]:
    slow, fast, stock = datasets.heartbeat(), datasets.heartbeat(rate=128), datasets.stock()
    whole = 10**9
    for task, events, peer, count, piece in (
        ("heartbeat at 12.8 Hz", slow, "10 units", 100, whole),
        ("heartbeat at 128 Hz", fast, "10 units", 8, whole),
        ("heartbeat at 128 Hz", fast, "on a batch of 8 pieces", 10, 2048),
        ("stock", stock, "100 units", 30, whole),
    ):
        # In turns, since a machine's pace drifts.
        turns = [(lstm_epoch(events, count, piece), paper_epoch(events)) for _ in range(2)]
        work = f"an epoch of the paper's rule, {task}"
        yield Race(work, f"LSTM, {peer}", *np.min(turns, 0))


def windows(steps: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each step, all the streams over the steps before it."""
    padded = np.vstack([np.zeros((WINDOW, steps.shape[1]), np.float32), steps[:-1]])
    return sliding_window_view(padded.ravel(), WINDOW * steps.shape[1])[:: steps.shape[1]].copy()


def ridge(steps: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Weights and intercepts, by the dual form, since there are fewer steps than features."""
    seen = windows(steps)
    kernel = seen @ seen.T + 1
    kernel.flat[:: len(kernel) + 1] += PENALTY
    dual = sposv(kernel.T, steps, overwrite_a=True)[1]
    return seen.T @ dual, dual.sum(axis=0)


def until_exact(history: pd.DataFrame) -> float:
    """A Keras model is charged its fastest pace, up to the score before its first exact one."""
    if not (exact := history["ste"] == 0).any():
        raise RuntimeError("a peer did not learn the song")
    pace = (history["seconds"].diff() / history["epoch"].diff()).min()
    return float(pace * history["epoch"].shift(fill_value=0)[exact.idxmax()])


def song() -> Iterator[Race]:
    """Our time is the median over seeds."""
    from ltddm.baselines import LSTM, FeedForward

    events, work = datasets.music(), "knowing the paper's song exactly"
    steps = events.to_array().astype(np.float32)
    models = [LTDDM(12, seed=seed) for seed in range(15)]
    with threadpool_limits(1):  # threads only slow so small a problem
        fits = [partial(model.fit, events) for model in models]
        times, (solved,) = best(*fits), best(partial(ridge, steps), rounds=300)
    ours, (weights, intercepts) = float(np.median(times)), ridge(steps)
    if any(model.generate(len(events)) != events for model in models):
        raise RuntimeError("ltddm did not learn the song")
    if not np.array_equal(windows(steps) @ weights + intercepts > 0.5, steps):
        raise RuntimeError("the ridge regression did not learn the song")
    yield Race(work, "ridge regression", solved, ours)
    for name, peer in {
        "feed-forward, 128 units": FeedForward(128, WINDOW, epochs=1000),
        "LSTM, 128 units": LSTM(128, epochs=1000),
    }.items():
        yield Race(work, name, until_exact(peer.fit(events).history_), ours)


def ste() -> Iterator[Race]:
    def one_way(ours: NDArray[Any], theirs: NDArray[Any]) -> float:
        after = np.searchsorted(theirs, ours).clip(1, len(theirs) - 1)
        nearest = np.minimum(np.abs(ours - theirs[after - 1]), np.abs(theirs[after] - ours))
        return float(nearest @ nearest)

    def by_numpy() -> float:
        return (one_way(a, b) + one_way(b, a)) / 2

    a, b = np.random.default_rng(0).integers(2, 100, (2, 200_000)).cumsum(axis=1)
    pair = [Events.from_times({"a": t}, 1, start=0, end=10**8) for t in (a, b)]
    if by_numpy() != ltddm.ste(*pair):
        raise RuntimeError("the two STEs differ")
    times = best(by_numpy, partial(ltddm.ste, *pair), rounds=50)
    yield Race("STE on 200,000 events", "numpy searchsorted", *times)


def noisy(streams: int, each: int) -> Events:
    times = np.random.default_rng(0).integers(20, 60, (streams, each)).cumsum(axis=1)
    return Events.from_times(dict(enumerate(times)), step=1)


def cued(streams: int, each: int = 200) -> Events:
    """Noisy streams in pairs, of which the second follows the first, so there are cues to find."""
    random = np.random.default_rng(0)
    firsts = random.integers(200, 600, (streams // 2, each)).cumsum(axis=1)
    seconds = firsts + random.integers(40, 50, firsts.shape)
    return Events.from_times(dict(enumerate([*firsts, *seconds])), step=1)


def groove(copies: int) -> list[Events]:
    """The training split, with each copy at a tempo of its own so that none repeats another."""
    trials = []
    for trial in SEQUENCES["groove"].train:
        stream, on, _ = spans(trial)
        for tempo in 1 + np.arange(copies) / 100:
            times = {name: on[stream == k] * tempo for k, name in enumerate(trial.names)}
            trials.append(Events.from_times(times, step=1))
    return trials


def threads() -> Iterator[Figure]:
    """By the wall clock, so it needs two idle cores."""
    for name, settings, events in (
        ("the default `fit` of groove", {}, groove(1)),
        ("the paper's rule", {"cues": "own", "solver": "paper"}, noisy(40, 300)),
        ("`LTDDM(hidden=20)`", {"hidden": 20}, noisy(10, 400)),
    ):
        fits = (partial(LTDDM(**settings, n_jobs=n).fit, events) for n in (1, 2))
        yield Figure(f"two threads for {name}, times one's speed", gain(*fits, rounds=3))


def warm_cost(work: Callable[[], object], rounds: int = 3) -> pd.Series:
    LTDDM().fit(noisy(2, 20)).predict(noisy(2, 20))  # so that imports do not count
    return cost(work, rounds)


def fit_cost(make: Callable[[int], Any], size: int, rounds: int) -> pd.Series:
    events = make(size)
    return warm_cost(lambda: LTDDM().fit(events), rounds)


def size_cost(streams: int, each: int) -> pd.Series:
    events = noisy(streams, each)
    return warm_cost(lambda: TDDM(cues="own").fit(events).predict(events))


def clock_cost(model: Any, solver: str, fineness: int) -> pd.Series:
    beats = datasets.heartbeat(seconds=600).to_frame().groupby("stream")[["start", "end"]]
    events = Events.from_spans(dict(iter(beats)), step=1 / fineness)
    return warm_cost(lambda: model(solver=solver).fit(events).predict(events))


def streams() -> Iterator[Figure]:
    ratio = apart(fit_cost, cued, 600, 2) / apart(fit_cost, cued, 60, 5)
    name = "10x the streams (60 to 600) for the default `fit`"
    yield Figure(f"{name}, times the time", ratio["time"])
    yield Figure(f"{name}, times the memory", ratio["memory"])
    for count in (1000, 2000):
        seconds = apart(fit_cost, cued, count, 1)["time"]
        yield Figure(f"the default `fit` of {count:,} streams, CPU seconds", seconds)


def growth() -> Iterator[Figure]:
    own = '`TDDM(cues="own")`'
    for name, measure, small, large in (
        ("groove for the default `fit`", fit_cost, (groove, 1, 2), (groove, 10, 1)),
        (f"the events for {own}", size_cost, (20, 10_000), (20, 100_000)),
        (f"the streams for {own}", size_cost, (2_000, 100), (20_000, 100)),
    ):
        ratio = apart(measure, *large) / apart(measure, *small)
        for what in ("time", "memory"):
            yield Figure(f"10x {name}, times the {what}", ratio[what])


def fine_clock() -> Iterator[Figure]:
    for model in (TDDM, LTDDM):
        for solver in ("likelihood", "paper"):
            ratio = apart(clock_cost, model, solver, 1000) / apart(clock_cost, model, solver, 1)
            name = f'a clock 1,000 times finer for `{model.__name__}(solver="{solver}")`'
            for what in ("time", "peak memory"):
                yield Figure(f"{name}, times the {what}", ratio[what])


def kernel_seconds() -> list[float]:
    hearts = datasets.heartbeat()
    fits = (partial(LTDDM().fit, groove(1)), partial(LTDDM(10).fit, hearts))
    return [*best(*fits, rounds=2, clock=time.process_time), paper_epoch(hearts)]


def simd() -> Iterator[Figure]:
    turns = [[apart(kernel_seconds, LTDDM_SIMD=s) for s in ("portable", "")] for _ in range(2)]
    default, hidden, paper = np.divide(*np.min(turns, axis=0))
    yield Figure("SIMD for the default `fit` of groove, times the portable speed", default)
    yield Figure("SIMD for `LTDDM(hidden=10)`, times the portable speed", hidden)
    yield Figure("SIMD for the paper's rule, times the portable speed", paper)


def verbs() -> Iterator[Figure]:
    """The other calls, where they are asked to do very little or very much."""
    past, million = cued(2), cued(2, 500_000)
    short = [past[start : start + 2000] for start in range(0, 50_000, 500)]
    model, (_, on, _) = LTDDM().fit(past), spans(past)
    predicting = best(partial(model.predict, short), clock=time.process_time)[0] / len(short)
    yield Figure("`predict`, µs for each short trial", 1e6 * predicting)
    edges = np.unique(on)[-200:]
    model, singles = LTDDM().fit(past[: edges[0]]), (past[a:b] for a, b in pairwise(edges))
    learning = np.median([best(partial(model.partial_fit, one), rounds=1) for one in singles])
    yield Figure("`partial_fit`, µs for one event", 1e6 * learning)
    model = LTDDM().fit(million[:100_000])
    for verb in (model.predict, model.trace):
        spent, name = cost(partial(verb, million), 1), f"`{verb.__name__}` of a million events"
        yield Figure(f"{name}, CPU seconds", spent["time"])
        yield Figure(f"{name}, MB", spent["memory"])


def start_up() -> Iterator[Figure]:
    commands = {
        "Python alone": ["-c", "pass"],
        "`import ltddm`": ["-c", "import ltddm"],
        "`ltddm --help`": ["-m", "ltddm", "--help"],
        "`import pandas`": ["-c", "import pandas"],
        "`from ltddm import LTDDM`": ["-c", "from ltddm import LTDDM"],
    }
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # as an installed package is
    start = partial(subprocess.check_output, env=cached)
    runs = (partial(start, [sys.executable, *command]) for command in commands.values())
    for name, seconds in zip(commands, best(*runs), strict=True):
        yield Figure(f"{name}, ms", 1000 * seconds)
