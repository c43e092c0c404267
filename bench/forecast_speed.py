"""The forecaster's speed beside River's k-NN, and how it scales. Needs $LTDDM_DATA.

Each function measures both sides of its ratios itself, in turns, and keeps the best time of each.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ltddm
from forecast_accuracy import lagged, read, river_model
from timing import best, gain, megabytes


def folder():
    return Path(os.environ["LTDDM_DATA"])


def against_river():
    """Time for each event on `sinus`. River's features are made before its clock starts."""
    events = read(folder() / "forecast" / "sinus.csv")
    pairs = list(zip(events["stream"].tolist(), events["time"].tolist(), strict=True))
    stamps = pd.to_datetime(events["time"], unit="s", origin="2024-01-01").dt.round("us")
    stamped = list(zip(events["stream"].tolist(), stamps, strict=True))
    dated = list(zip(events["stream"].tolist(), stamps.dt.to_pydatetime(), strict=True))
    samples = [
        [
            (dict(enumerate(x)), y)
            for x, y in zip(lagged(gaps).tolist(), gaps[1:].tolist(), strict=True)
        ]
        for gaps in (np.diff(own["time"]) for _, own in events.groupby("stream"))
    ]

    def river():
        for stream in samples:
            model = river_model()
            for features, gap in stream:
                model.predict_one(features)
                model.learn_one(features, gap)

    def one_by_one(pairs):
        forecaster = ltddm.Forecaster()
        for stream, moment in pairs:
            forecaster.learn_one(stream, moment)
            if forecast := forecaster.predict_one(stream):
                _ = forecast.time  # a Timestamp is made only when it is read

    def batch():
        ltddm.Forecaster().learn_many(events["stream"], events["time"])

    loops = [lambda own=own: one_by_one(own) for own in (pairs, dated, stamped)]
    times = best(river, *loops, batch, clock=time.process_time)
    peer, single, with_dates, with_stamps, many = (seconds / len(events) for seconds in times)
    return {
        "River k-NN, us an event": 1e6 * peer,
        "learn_many, us an event": 1e6 * many,
        "learn_one and predict_one, us an event": 1e6 * single,
        "with datetimes, us an event": 1e6 * with_dates,
        "with Timestamps, us an event": 1e6 * with_stamps,
        "learn_many, times River's speed": peer / many,
        "learn_one and predict_one, times River's speed": peer / single,
    }


def made_up(streams, each):
    """Noisy streams, interleaved as a live log's are."""
    times = np.random.default_rng(0).lognormal(0, 0.1, (each, streams)).cumsum(axis=0)
    return np.tile(np.arange(streams), each), times.ravel()


def threads():
    """Two threads' speed over one's, by the wall clock, so it needs two idle cores."""
    events = made_up(200, 5000)
    works = [lambda n=n: ltddm.Forecaster(n_jobs=n).learn_many(*events) for n in (1, 2)]
    return {"two threads, times one's speed": gain(*works)}


def nsrdb_beats():
    from ltddm.io import read_log

    logs = [read_log(path) for path in sorted((folder() / "nsrdb").glob("*.atr"))]
    streams = np.repeat(np.arange(len(logs)), [len(log.on) for log in logs])
    return streams, np.concatenate([log.on for log in logs])


def measure_here(shape):
    ltddm.Forecaster().learn_many(*made_up(1, 9))
    events = made_up(*shape) if shape else nsrdb_beats()
    before, began = megabytes("VmRSS"), time.process_time()
    ltddm.Forecaster().learn_many(*events)
    seconds, peak = time.process_time() - began, megabytes("VmHWM")
    return {"events": len(events[0]), "seconds": seconds, "peak": peak, "added": peak - before}


def measure(*shape):
    """One backtest in a process of its own, whose peak memory is then the backtest's."""
    return json.loads(subprocess.check_output([sys.executable, __file__, json.dumps(shape)]))


def growth():
    """What ten times the events, or ten times the streams, cost."""
    ratios = {}
    for name, small, large in (
        ("events", (30, 10_000), (30, 100_000)),
        ("streams", (10_000, 30), (100_000, 30)),
    ):
        small, large = (
            pd.DataFrame(measure(*shape) for _ in range(2)).min() for shape in (small, large)
        )
        ratios[f"10x the {name}, times the time"] = large["seconds"] / small["seconds"]
        ratios[f"10x the {name}, times the memory"] = large["added"] / small["added"]
    return ratios | {"100,000 streams of 30 events, peak MB": large["peak"]}


def nsrdb():
    """All the beats of all 18 records. The peak includes Python, the libraries and the reading."""
    run = measure()
    return {
        "nsrdb beats": run["events"],
        "nsrdb seconds": run["seconds"],
        "nsrdb peak MB": run["peak"],
    }


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(measure_here(json.loads(sys.argv[1]))))
    else:
        for part in (against_river, threads, growth, nsrdb):
            for name, figure in part().items():
                print(f"{name:50}{figure:14,.2f}")
