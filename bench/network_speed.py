"""The network's speed beside its peers, and how it scales. bench/speed.py runs these."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ltddm
from ltddm import LTDDM, TDDM, Events, datasets
from timing import best, gain, megabytes


class Race(NamedTuple):
    work: str
    peer: str
    peer_seconds: float
    our_seconds: float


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
        yield Race(f"an epoch of the paper's LTDDM, {task}", f"LSTM, {peer}", *np.min(turns, 0))


def song() -> Iterator[Race]:
    """The LSTM is scored every tenth epoch, and is charged only up to the score before its first
    exact one. Our time is the median over seeds."""
    from ltddm.baselines import LSTM

    events = datasets.music()
    history = LSTM(128, epochs=1000).fit(events).history_
    exact = history.index[history["ste"] == 0]
    models = [LTDDM(12, seed=seed) for seed in range(15)]
    ours = float(np.median(best(*(partial(model.fit, events) for model in models), rounds=3)))
    if exact.empty or any(model.generate(len(events)) != events for model in models):
        raise RuntimeError("a model did not learn the song")
    seconds = float(history["seconds"][exact[0] - 1])
    yield Race("knowing the paper's song exactly", "LSTM, 128 units", seconds, ours)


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


def threads() -> dict[str, float]:
    """By the wall clock, so it needs two idle cores."""
    jobs: dict[str, tuple[dict[str, Any], Events]] = {
        'streams, `LTDDM(cues="own")`': ({"cues": "own"}, noisy(40, 300)),
        "streams, the paper's rule": ({"cues": "own", "solver": "paper"}, noisy(40, 300)),
        "candidates, `LTDDM(hidden=20)`": ({"hidden": 20}, noisy(10, 400)),
    }
    ratios = {}
    for name, (settings, events) in jobs.items():
        fits = (partial(LTDDM(**settings, n_jobs=n).fit, events) for n in (1, 2))
        ratios[f"two threads over {name}, times one's speed"] = gain(*fits)
    return ratios


def fit_and_predict(model: LTDDM | TDDM, events: Events) -> Callable[[], object]:
    return lambda: model.fit(events).predict(events)


def cost(model: LTDDM | TDDM, events: Events) -> dict[str, float]:
    fit_and_predict(model, events[:100])()
    before = megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # restarts the count of the peak
    seconds = best(fit_and_predict(model, events), rounds=3, clock=time.process_time)[0]
    return {"seconds": seconds, "added": megabytes("VmHWM") - before, "peak": megabytes("VmHWM")}


def size_cost(streams: int, each: int) -> dict[str, float]:
    return cost(TDDM(cues="own"), noisy(streams, each))


def clock_cost(hidden: bool, solver: Any, fineness: int) -> dict[str, float]:
    spans = datasets.heartbeat(seconds=600).to_frame().groupby("stream")[["start", "end"]]
    events = Events.from_spans(dict(iter(spans)), step=1 / fineness)
    return cost((LTDDM if hidden else TDDM)(solver=solver), events)


def kernel_seconds() -> dict[str, float]:
    hearts = datasets.heartbeat()
    return {
        "the paper's rule": paper_epoch(hearts),
        "the default solver": best(partial(LTDDM(10).fit, hearts))[0],
    }


def apart(function: Callable[..., object], *arguments: object, **environment: str) -> pd.Series:
    """Call a function in a process of its own."""
    command = [sys.executable, __file__, function.__name__, json.dumps(arguments)]
    return pd.Series(json.loads(subprocess.check_output(command, env=os.environ | environment)))


def growth() -> dict[str, float]:
    ratios = {}
    for name, small, large in (
        ("events", (20, 10_000), (20, 100_000)),
        ("streams", (2_000, 100), (20_000, 100)),
    ):
        ratio = apart(size_cost, *large) / apart(size_cost, *small)
        ratios[f'10x the {name} for `TDDM(cues="own")`, times the time'] = ratio["seconds"]
        ratios[f'10x the {name} for `TDDM(cues="own")`, times the memory'] = ratio["added"]
    return ratios


def fine_clock() -> dict[str, float]:
    ratios = {}
    for hidden in (False, True):
        for solver in ("likelihood", "paper"):
            ratio = apart(clock_cost, hidden, solver, 1000) / apart(clock_cost, hidden, solver, 1)
            name = f'a clock 1,000 times finer for `{"L" * hidden}TDDM(solver="{solver}")`'
            ratios[f"{name}, times the time"] = ratio["seconds"]
            ratios[f"{name}, times the peak memory"] = ratio["peak"]
    return ratios


def simd() -> dict[str, float]:
    turns = [[apart(kernel_seconds, LTDDM_SIMD=s) for s in ("portable", "")] for _ in range(2)]
    portable, widest = (pd.DataFrame(side).min() for side in zip(*turns, strict=True))
    ratio = portable / widest
    return {f"SIMD for {name}, times the portable speed": value for name, value in ratio.items()}


def start_up() -> dict[str, float]:
    commands = {
        "Python alone": ["-c", "pass"],
        "`import ltddm`": ["-c", "import ltddm"],
        "`ltddm --help`": ["-m", "ltddm", "--help"],
        "`import pandas`": ["-c", "import pandas"],
        "`from ltddm import LTDDM`": ["-c", "from ltddm import LTDDM"],
    }
    runs = (partial(subprocess.check_output, [sys.executable, *c]) for c in commands.values())
    return {f"{name}, ms": 1000 * t for name, t in zip(commands, best(*runs), strict=True)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
