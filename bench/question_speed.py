"""What questions cost, by their number and that of the streams. bench/speed.py runs this."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import ltddm
from ltddm import LTDDM, Events, Forecaster
from network_speed import cued
from report import Figure
from timing import best


def crowd(streams: int, bursts: int = 4000) -> Events:
    """Bursts of events in any stream, so that each depends on all the others."""
    random = np.random.default_rng(0)
    starts = (600 + random.exponential(3000, bursts)).cumsum().round()
    times = np.concatenate(
        [start + random.integers(2, 9, random.geometric(0.1)).cumsum() for start in starts]
    )
    stream = random.integers(0, streams, len(times))
    return Events.from_times({k: times[stream == k] for k in range(streams)}, step=1)


def seconds(work: Callable[[], object]) -> float:
    return best(work, rounds=2, clock=time.process_time)[0]


def questions() -> Iterator[Figure]:
    events = crowd(200)
    model, name = LTDDM().fit(events), "200 interdependent streams"
    whole = seconds(partial(model.forecast, events))
    yield Figure(f"`forecast` of {name} with no horizon, CPU seconds", whole)
    one = seconds(partial(model.forecast, events, streams="0"))
    yield Figure("the same for one of them", one)
    with TemporaryDirectory() as folder:
        drawing = partial(ltddm.plot_forecast, model, events, path=Path(folder, "chances.png"))
        yield Figure(f"`plot_forecast` of {name}, CPU seconds", seconds(drawing))

    events = crowd(5)
    model = LTDDM().fit(events)
    few, many = (
        seconds(partial(model.forecast, events, np.linspace(events.start, events.end, count)))
        for count in (1000, 10_000)
    )
    yield Figure("`forecast` of five such streams at 1,000 moments, CPU seconds", few)
    yield Figure("10x the moments, times the time", many / few)
    trials = [events[start : start + 2000] for start in range(0, 10**7, 2000)]
    few, many = (seconds(partial(model.forecast, trials[:count])) for count in (500, 5000))
    yield Figure("10x the trials, times the time", many / few)

    models = [LTDDM().fit(cued(count)) for count in (40, 400)]
    few, many = (seconds(partial(Forecaster, model=own)) for own in models)
    name = "10x the streams (40 to 400) for `Forecaster(model=)`, times the time"
    yield Figure(name, many / few)
    with TemporaryDirectory() as folder:
        models[1].save(Path(folder, "model"))
        cued(400).to_frame()[["stream", "start"]].to_csv(Path(folder, "log.csv"), index=False)
        command = [sys.executable, "-m", "ltddm", "surprises", "model", "log.csv", "-o", "out.csv"]
        running = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        yield Figure("`ltddm surprises` on 400 streams, seconds", best(running, rounds=2)[0])
