"""Cases and counts, from a file to the answers: in Python and by the commands, small and large.

The logs are made up. bench/speed.py runs this.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import job_peers
import ltddm
from report import Figure, Race
from timing import apart, best, cost

START = pd.Timestamp("2025-01-01")
DAYS = 200
OURS, PEER = [sys.executable, "-m", "ltddm"], [sys.executable, str(Path(job_peers.__file__))]


def orders(count: int) -> pd.DataFrame:
    """Orders of which the larger are mostly checked. About a third are open at the end."""
    random = np.random.default_rng(0)
    amount = random.uniform(0, 100, count).round()
    days = random.uniform(0, DAYS, count) + random.gamma(4, 8, (4, count)).cumsum(axis=0)
    rows = pd.concat(
        pd.DataFrame(
            {"case": range(count), "activity": name, "day": day - days[0] + days[0] % DAYS}
        )
        for name, day in zip(("place", "check", "pack", "ship"), days, strict=True)
    )
    rows["amount"] = np.where(rows["activity"] == "place", np.tile(amount, 4), np.nan)
    skipped = (rows["activity"] == "check") & (
        np.tile(amount, 4) < random.uniform(0, 100, len(rows))
    )
    rows = rows[~skipped & (rows["day"] < DAYS)].sort_values("day")
    return rows.assign(time=START + pd.to_timedelta(rows.pop("day"), "D").dt.round("min"))


def trips(count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Trips, of which there are fewer at weekends and in the rain, and the weather."""
    random = np.random.default_rng(0)
    weather = pd.DataFrame({"date": pd.date_range(START, periods=DAYS + 2)})
    weather["rain"] = (random.random(DAYS + 2) < 0.2).astype(int)
    days = pd.DatetimeIndex(weather["date"][:DAYS])
    rates = np.where(days.day_of_week < 5, 1, 0.4) * (1 - 0.4 * weather["rain"][:DAYS])
    days = days.repeat(random.poisson(count * rates / rates.sum()))
    hours = pd.to_timedelta(random.normal(13, 3, len(days)).clip(0, 23.9), "h")
    return pd.DataFrame({"time": (days + hours).round("s").sort_values()}), weather


def our_cases() -> object:
    cases = ltddm.read_trials("log.csv", trial="case", features=["amount"])
    return ltddm.LTDDM().fit(cases).outlook(cases)


def our_arrivals() -> object:
    events = ltddm.read("log.csv")
    weather = pd.read_csv("weather.csv", parse_dates=["date"], index_col="date")
    return ltddm.LTDDM().fit(events, known=weather).count(events, "1D")


def commands(start: list[str], *lines: str) -> Callable[[], object]:
    return lambda: [
        subprocess.run([*start, *line.split()], check=True, capture_output=True) for line in lines
    ]


def races(work: str, *sides: Callable[[], object]) -> Iterator[Race]:
    """The sides are the peer's and ours in Python, and then the same as commands."""
    seconds = best(*sides, rounds=2)
    yield Race(f"{work}, in Python", "pandas and LightGBM", *seconds[:2])
    yield Race(f"{work}, by `ltddm fit` and `forecast`", "those as a script", *seconds[2:])


def cost_of_cases(count: int) -> pd.Series:
    with TemporaryDirectory() as folder, chdir(folder):
        orders(count).to_csv("log.csv", index=False)
        return cost(our_cases, rounds=1)


def jobs() -> Iterator[Race | Figure]:
    with TemporaryDirectory() as folder, chdir(folder):
        for count in (1000, 100_000):
            orders(count).to_csv("log.csv", index=False)
            yield from races(
                f"the outlook of {count:,} cases with a feature",
                partial(job_peers.cases, "log.csv"),
                our_cases,
                commands(PEER, "cases log.csv"),
                commands(
                    OURS,
                    "fit log.csv --trial case --feature amount -o model",
                    "forecast log.csv --model model --format csv",
                ),
            )
        for count in (10_000, 1_000_000):
            for table, name in zip(trips(count), ("log.csv", "weather.csv"), strict=True):
                table.to_csv(name, index=False)
            yield from races(
                f"tomorrow's count after {count:,} trips, with the weather",
                partial(job_peers.arrivals, "log.csv", "weather.csv"),
                our_arrivals,
                commands(PEER, "arrivals log.csv weather.csv"),
                commands(
                    OURS,
                    "fit log.csv --known weather.csv -o model",
                    "forecast log.csv --model model --count --within 1d",
                ),
            )
    growth = apart(cost_of_cases, 300_000) / apart(cost_of_cases, 30_000)
    for measure in ("time", "memory"):
        name = f"10x the cases (to 300,000, a third of them open), times the {measure}"
        yield Figure(name, growth[measure])
