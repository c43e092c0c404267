"""The forecaster's speed beside River's k-NN, and how it scales. bench/speed.py runs these."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forecast_accuracy import river_model, river_samples
from ltddm import Forecaster
from ltddm.io import read_log
from report import Figure, Race
from tasks import data, read
from timing import apart, best, cost, gain

Log = tuple[NDArray[np.int64], NDArray[np.float64]]  # streams and times


def river() -> Iterator[Race]:
    """Time for each event on `sinus`. River's features are made before its clock starts."""
    events = read(data("forecast/sinus.csv"))
    streams, times = events["stream"], events["time"]
    stamps = pd.to_datetime(times, unit="s", origin="2024-01-01").dt.round("us")
    samples = [river_samples(np.diff(own)) for _, own in times.groupby(streams)]

    def by_river() -> None:
        for stream in samples:
            model = river_model()
            for features, gap in stream:
                model.predict_one(features)
                model.learn_one(features, gap)

    def one_by_one(pairs: Iterable[tuple[str, Any]]) -> None:
        forecaster = Forecaster()
        for stream, moment in pairs:
            forecaster.learn_one(stream, moment)
            if forecast := forecaster.predict_one(stream):
                _ = forecast.time  # a Timestamp is made only when it is read

    kinds = {"datetimes": stamps.dt.to_pydatetime(), "pandas Timestamps": stamps, "numbers": times}
    loops = [partial(one_by_one, list(zip(streams, own, strict=True))) for own in kinds.values()]
    works = by_river, *loops, lambda: Forecaster().learn_many(streams, times)
    peer, *singles, many = np.divide(best(*works, clock=time.process_time), len(events))
    for kind, seconds in zip(kinds, singles, strict=True):
        work = f"`learn_one` and `predict_one`, with {kind}, for each event"
        yield Race(work, "River k-NN", peer, seconds)
    work = "`learn_many`, one batch against the peer's loop, for each event"
    yield Race(work, "River k-NN", peer, many)


def made_up(streams: int, each: int) -> Log:
    """Noisy streams, interleaved as a live log's are."""
    times = np.random.default_rng(0).lognormal(0, 0.1, (each, streams)).cumsum(axis=0)
    return np.tile(np.arange(streams), each), times.ravel()


def nsrdb() -> Log:
    """All 1.7 million beats of all 18 records."""
    logs = [read_log(path) for path in sorted(data("nsrdb").glob("*.atr"))]
    streams = np.repeat(np.arange(len(logs)), [len(log.on) for log in logs])
    return streams, np.concatenate([log.on for log in logs])


def backtest_cost(make: Callable[..., Log], *size: int) -> pd.Series:
    Forecaster().learn_many(*made_up(1, 9))  # so that imports do not count
    log = make(*size)
    return cost(lambda: Forecaster().learn_many(*log), 2)


def scaling() -> Iterator[Figure]:
    log = made_up(200, 5000)
    works = (lambda n=n: Forecaster(n_jobs=n).learn_many(*log) for n in (1, 2))
    yield Figure("two threads for the forecaster, times one's speed", gain(*works))
    for what, *sizes in (
        ("events", (30, 10_000), (30, 100_000)),
        ("streams", (10_000, 30), (100_000, 30)),
    ):
        small, large = (apart(backtest_cost, made_up, *size) for size in sizes)
        for measure in ("time", "memory"):
            name = f"10x the {what} for the forecaster, times the {measure}"
            yield Figure(name, large[measure] / small[measure])
    yield Figure("the forecaster on 100,000 streams of 30 events, peak MB", large["peak memory"])
    beats, name = apart(backtest_cost, nsrdb), "the forecaster on all 1.7 million beats of nsrdb"
    yield Figure(f"{name}, CPU seconds", beats["time"])
    yield Figure(f"{name}, peak MB", beats["peak memory"])
