"""False alarms and the delay to a true one, beside two peers, and what each timer is worth.

    python bench/forecast_alarms.py [SEED]

Each family gives healthy streams. A false alarm is an event that comes after its deadline. Had the
stream died instead, the alarm would have come at that deadline, so the delay is the mean time from
each event to its deadline, or 0 if that had passed. The first half of each stream is not scored.
The forecaster's constants were chosen on seeds 0 and 3, and the manual reports seed 1.
"""

import sys
from collections.abc import Callable, Iterable
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from ltddm._core import forecast as core
from report import geometric

Times = NDArray[np.float64]  # in seconds
Families = dict[str, list[Times]]
Tables = tuple[pd.DataFrame, pd.DataFrame]  # the shares of false alarms, and the delays

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
MONDAY = 1_736_121_600  # 2025-01-06
STREAMS = 20  # of each family
TIMERS = ("pace", "cycle", "months", "openings", "habit", "week")  # in the core's order


def every(period: float, count: int) -> Times:
    return period * np.arange(count, dtype=float)


def weekly(days: Iterable[int], hours: Iterable[float], weeks: int) -> Times:
    week = np.array([day * DAY + hour * HOUR for day in days for hour in hours])
    return (week + WEEK * np.arange(weeks)[:, None]).ravel()


def traffic(rng: Generator, rate: Callable[[Any, Any], Any], weeks: int = 6) -> Times:
    """Random events, of which `rate(day, hour)` come in an hour."""
    hours = np.arange(weeks * 168)
    counts = rng.poisson(rate(hours // 24 % 7, hours % 24))
    return (hours.repeat(counts) + rng.random(counts.sum())) * HOUR


def late(rng: Generator, times: Times, most: float) -> Times:
    return times + rng.uniform(0, most, len(times))


def retried(rng: Generator, times: Times, apart: float) -> Times:
    """A tenth of the runs are tried again, up to six times."""
    again = [t + apart * np.arange(1, rng.integers(2, 8)) for t in times if rng.random() < 0.1]
    return np.concatenate([times, *again])


def logged(rng: Generator, times: Times) -> Times:
    """Each run writes from three to eight lines."""
    return np.concatenate([t + np.cumsum(rng.exponential(30, rng.integers(3, 9))) for t in times])


def dates(rule: Callable[[pd.DatetimeIndex], Any]) -> Times:
    days = pd.date_range("2025-01-06", periods=1100)
    return (days[rule(days)] - days[0]).total_seconds().to_numpy() + 4 * HOUR


FAMILIES = {
    "heartbeat, each minute": lambda rng: np.cumsum(rng.normal(MINUTE, 1, 2000)),
    "loop, 10 min and its work": lambda rng: np.cumsum(600 + rng.lognormal(4, 0.6, 2000)),
    "hourly": lambda rng: every(HOUR, 1000) + rng.exponential(20, 1000),
    "hourly, loose, with retries": lambda rng: retried(rng, late(rng, every(HOUR, 1000), 900), 60),
    "daily, within 12 min": lambda rng: late(rng, every(DAY, 120), 12 * MINUTE),
    "daily, with retries": lambda rng: retried(rng, late(rng, every(DAY, 120), 60), 5 * MINUTE),
    "daily, several lines": lambda rng: logged(rng, late(rng, every(DAY, 120), 12 * MINUTE)),
    "weekly": lambda rng: late(rng, every(WEEK, 60), 12 * MINUTE),
    "weekdays": lambda rng: late(rng, weekly(range(5), [9], 20), 2 * MINUTE),
    "office hours": lambda rng: late(rng, weekly(range(5), range(9, 18), 12), 30),
    "office minutes": lambda rng: late(rng, weekly(range(5), np.arange(9, 17, 1 / 30), 8), 5),
    "odd dates": lambda rng: late(rng, dates(lambda days: days.day % 2 == 1), 60),
    "monthly": lambda rng: late(rng, dates(lambda days: days.day == 1), 12 * MINUTE),
    "random, all day": lambda rng: traffic(rng, lambda day, hour: 6 + 0 * hour, 2),
    "random, daytime": lambda rng: traffic(rng, lambda day, hour: 6 * (abs(hour - 12.5) < 5)),
    "random, quiet nights": lambda rng: traffic(
        rng, lambda day, hour: np.where((abs(hour - 12.5) < 5) & (day < 5), 20, 0.5)
    ),
}


def ours(times: Times, muted: int = 0) -> Times:
    """The deadline that stood before each event."""
    form = tuple, None, None  # which only single times need
    forecaster = core.Forecaster(form, None)
    forecaster.configure(coverage=0.9, min_gap=0, grace=0, muted=muted)
    forecaster.add_zone(np.zeros(0), np.zeros(1), 1, form)  # zone 1, which is UTC
    streams, kinds = np.zeros(len(times), np.int64), np.zeros(0, np.int8)
    return forecaster.learn_many(streams, times, kinds, 1, 1, None)[0][:, 3]


def phi_accrual(times: Times) -> tuple[Times, Times]:
    """The deadline at threshold 0, and what each standard deviation adds: the last 1,000 intervals
    are taken to be normal.
    """
    gaps = pd.Series(times).diff().rolling(1000, min_periods=2)
    return (times + gaps.mean()).shift().to_numpy(), gaps.std().shift().to_numpy()


def fixed_period(times: Times) -> tuple[Times, Times]:
    """The period is the median interval of the whole stream, and the grace a share of it."""
    period = np.median(np.diff(times))
    return np.append(np.nan, times[:-1] + period), np.full(len(times), period)


# Each peer, and its usual setting: a phi of 8, and a grace of a quarter of the period.
PEERS = {
    "phi": (phi_accrual, -NormalDist().inv_cdf(1e-8)),
    "fixed": (fixed_period, 0.25),
}


def scored(streams: list[Times], column: Callable[[Times], Times]) -> Times:
    return np.concatenate([column(times)[len(times) // 2 :] for times in streams])


def judge(slack: Times) -> tuple[float, float]:
    """From each event's time to its deadline: the share of false alarms, and the delay."""
    return np.mean(slack < 0), np.maximum(slack, 0).mean()


def slack_of_ours(streams: list[Times], muted: int = 0) -> Times:
    return scored(streams, lambda times: ours(times, muted) - times)


def tables(rows: dict[str, dict[str, tuple[float, float]]]) -> Tables:
    pairs = pd.DataFrame(rows).T
    return pairs.map(lambda pair: pair[0]), pairs.map(lambda pair: pair[1])


def compare(families: Families) -> Tables:
    """For each family, and each way to set a deadline: the false alarms, and the delay."""
    rows = {name: {"ltddm": judge(slack_of_ours(streams))} for name, streams in families.items()}
    allowed = np.mean([row["ltddm"][0] for row in rows.values()])
    for label, (peer, usual) in PEERS.items():
        parts = {
            name: (
                scored(streams, lambda times, peer=peer: peer(times)[0] - times),
                scored(streams, lambda times, peer=peer: peer(times)[1]),
            )
            for name, streams in families.items()
        }
        # The tightest one setting that has no more false alarms than ours over all families.
        matched = next(
            setting
            for setting in np.geomspace(0.01, 1e5, 400)
            if np.mean([judge(a + setting * b)[0] for a, b in parts.values()]) <= allowed
        )
        for name, (slack, unit) in parts.items():
            # With hindsight, the tightest setting that has no more than ours on this family alone.
            tuned = np.quantile(-slack / unit, 1 - rows[name]["ltddm"][0], method="higher") + 1e-9
            for suffix, setting in (("", usual), (", matched", matched), (", tuned", tuned)):
                rows[name][label + suffix] = judge(slack + setting * unit)
    return tables(rows)


def ablate(families: Families) -> Tables:
    """The same two tables, with each timer left out in turn."""
    masks = {"all timers": 0} | {f"no {name}": 1 << k for k, name in enumerate(TIMERS) if k}
    rows = {
        name: {label: judge(slack_of_ours(streams, mask)) for label, mask in masks.items()}
        for name, streams in families.items()
    }
    return tables(rows)


def make(seed: int, streams: int = STREAMS) -> Families:
    rng = np.random.default_rng(seed)
    return {
        name: [MONDAY + np.sort(family(rng)) for _ in range(streams)]
        for name, family in FAMILIES.items()
    }


def summary(alarms: pd.DataFrame, delays: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The mean share of false alarms, and the geometric mean of the delays."""
    return alarms.mean(), delays.apply(geometric)


def show(alarms: pd.DataFrame, delays: pd.DataFrame) -> None:
    alarms.loc["all"], delays.loc["all"] = summary(alarms, delays)
    for title, table in (("False alarms, %", 100 * alarms), ("Delay, minutes", delays / MINUTE)):
        print(f"\n{title}\n{table.to_string(float_format='{:,.2f}'.format)}")


if __name__ == "__main__":
    families = make(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
    show(*compare(families))
    show(*ablate(families))
