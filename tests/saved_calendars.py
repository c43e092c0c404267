"""Networks that between them hold what format 3 added, and the data that they saw.

This file wrote tests/fixtures/timers-3.zip and the scores in it.
"""

import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from ltddm import LTDDM, Events, storage
from saved_timers import dated, log, scores

ARCHIVE = Path(__file__).parent / "fixtures" / "timers-3.zip"


def rota(rng):
    days = np.flatnonzero(np.arange(120) % 8 < 4)
    return dated(work=86400 * days + rng.randint(28_800, 29_400, len(days)))


def quarters(rng):
    firsts = pd.date_range("2020-01-01 02:00", periods=24, freq="QS")
    return Events.from_times({"bill": firsts + pd.to_timedelta(rng.randint(0, 120, 24), "m")}, "1s")


def moved(rng):
    days = np.arange(60)
    return dated(job=86400 * days + np.where(days < 20, 15_000, 22_200) + rng.randint(0, 20, 60))


def weekly(rng):
    """Its hour depends on the weekday."""
    starts = 604_800 * np.arange(30)[:, None] + [30_000, 230_000, 420_000]
    return dated(sync=starts.ravel() + rng.randint(0, 600, starts.size))


def chain(rng):
    """A part comes in the same step as one of two others."""
    times, left = rng.randint(50, 150, 200).cumsum(), rng.rand(200) < 0.5
    return log(left=times[left], right=times[~left], part=times)


def shocks(rng):
    """A large one, or one of one sort, is soon followed by another."""
    sizes, sorts = rng.exponential(1, 3000), rng.choice(["a", "b", "c"], 3000)
    waits = rng.exponential(1000, 3000) / np.where(sorts == "a", 3, 1)
    times = np.r_[0, waits.cumsum()[:-1]]
    echoes = times[sizes > 2].repeat(3)
    times = np.r_[times, echoes + rng.exponential(50, len(echoes))].round()
    sizes, sorts = np.r_[sizes, rng.rand(len(echoes))], np.r_[sorts, [None] * len(echoes)]
    rows = pd.DataFrame({"time": times, "size": sizes, "sort": sorts})
    return Events.from_frame(rows, features=["size", "sort"], step=1)


DAYS = pd.date_range("2024-01-01", periods=100)
HOLIDAYS = list(DAYS[5::11].strftime("%F"))
WEATHER = pd.DataFrame({"rain": np.arange(100) % 5 // 3, "sky": list("aabcbacbba") * 10}, DAYS)


def sales(rng):
    """They share steps, and depend on the weather and the holidays."""
    rates = 40 * 0.5 ** WEATHER["rain"] * np.where(WEATHER["sky"] == "a", 2, 1)
    counts = rng.poisson(rates.where(~DAYS.isin(pd.DatetimeIndex(HOLIDAYS)), 2))
    hours = pd.to_timedelta(rng.randint(8, 20, counts.sum()), "h")
    return Events.from_times({"sale": DAYS.repeat(counts) + hours}, "1h")


MAKERS = {maker.__name__: maker for maker in (rota, quarters, moved, weekly, chain, shocks, sales)}


def fitted(name, past):
    holidays, known = (HOLIDAYS, WEATHER) if name == "sales" else (None, None)
    return LTDDM(holidays=holidays).fit(past, known=known)


def tickets(rng):
    closes = rng.randint(5, 15, 100)
    return [Events.from_times({"open": [0], "close": [close]}, 1) for close in closes]


def parts(name):
    """What a network learned, and what followed. The old generator's numbers never change."""
    data = MAKERS[name](np.random.RandomState(0))
    return data[: len(data) * 3 // 4], data[len(data) * 3 // 4 :]


if __name__ == "__main__":
    assert storage.VERSION == 3, "it takes a release that writes format 3"
    found = {}
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as archive:
        for name in MAKERS:
            past, later = parts(name)
            model = fitted(name, past)
            with tempfile.TemporaryDirectory() as folder:
                model.save(Path(folder, "model"))
                archive.write(Path(folder, "model"), f"{name}.ltddm")
            found[name] = scores(model, later)
        with tempfile.TemporaryDirectory() as folder:
            LTDDM().fit(tickets(np.random.RandomState(0))).save(Path(folder, "model"))
            archive.write(Path(folder, "model"), "tickets.ltddm")
        archive.writestr("scores.json", json.dumps(found))
