"""False alarms on real servers' syslogs, and whether a job is missed when its lines are removed.

    python bench/forecast_logs.py [FOLDER]

The logs are in FOLDER, or else in $LTDDM_DATA/syslogs, and docs/forecaster.md says where they are
from. They are read and followed at the default settings, as `ltddm watch` does. What is judged true
or scheduled here is model-labelled.
"""

import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ltddm import Forecaster
from ltddm.forecast.results import Change
from ltddm.io import read_switches
from tasks import data

YEARS = {  # in which each log begins
    **{"asterisk": 2016, "capstone": 2016, "dns": 2019, "docker": 2022, "mail": 2024},
    **{"cluster": 2014, "inventory": 2024, "nginx": 2021, "odoo": 2022, "print": 2011},
    **{"streaming": 2019, "backup": 2025, "course": 2018, "tunnel": 2016, "vpn": 2017},
}
# An alarm is true if the log says that the job failed, or if it is of a run that was due at one of
# these minutes and truly did not happen. Every other alarm is false.
TRUE = {
    ("nginx", "04-01 00:17"): "cron refused to run the job, as root's password had expired",
    ("streaming", "03-30 19:44"): "the host was booting, and then cron refused likewise",
    ("vpn", "05-29 16:50"): "the job had been taken out of the crontab",
}

UNSCORED, WEEK = pd.Timedelta("2D"), pd.Timedelta("7D")
LEAST_RUNS = 3  # that a job has had when it is removed
LEAST_DAYS = 6  # on which a unit starts, if it is scheduled
SOON = 1.1  # of the job's longest interval
_COMMAND = re.compile(r"CMD \(\s*(.*)\)")


class Trial(NamedTuple):
    delay: pd.Timedelta  # from the first run that was removed to the alarm, or NaT if none comes
    period: pd.Timedelta  # the job's longest interval


def alarms(events: pd.DataFrame, now: pd.Timestamp) -> list[Change]:
    forecaster = Forecaster()
    changes = forecaster.follow(events["stream"], events["time"], events["state"])
    changes += [one._replace(time=one.deadline or now) for one in forecaster.changes(now)]
    return [one for one in changes if one.status != "recovered"]


def is_true(alarm: Change, log: str) -> bool:
    missed = alarm.status == "overdue" and (log, f"{alarm.predicted:%m-%d %H:%M}") in TRUE
    return missed or alarm.status == "failed"


def scheduled(events: pd.DataFrame, text: str) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    """Each command of cron and each unit that starts most days: its name, events and starts."""
    commands = {command.strip() for command in _COMMAND.findall(text)}
    for job, own in events.groupby("stream"):
        starts = own["time"][own["state"].isna() | (own["state"] == "on")].drop_duplicates()
        is_unit = own["state"].eq("on").any() and starts.dt.date.nunique() >= LEAST_DAYS
        if is_unit or job in commands or job.rpartition(" (")[0] in commands:
            yield job, own, starts


def trials(events: pd.DataFrame, text: str) -> Iterator[Trial]:
    """Each job is removed once on each scored day. The clock runs on past the end of the log."""
    cuts = pd.date_range(events["time"].min() + UNSCORED, events["time"].max())
    for job, own, starts in scheduled(events, text):
        for removed in {starts[starts >= cut].min() for cut in cuts}:
            if (starts < removed).sum() >= LEAST_RUNS:
                forecaster, kept = Forecaster(), own[own["time"] < removed]
                forecaster.follow(job, kept["time"], kept["state"])
                deadline = forecaster.predict_one(job).deadline
                yield Trial(deadline - removed, starts.diff().max())


def judge(path: Path, year: int) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"):
        events = read_switches(path, year=year).switches()
        times = events["time"]
        scored = [one for one in alarms(events, times.max()) if one.time > times.min() + UNSCORED]
        found = pd.DataFrame(trials(events, path.read_text(errors="replace")))
    true = sum(is_true(alarm, path.stem) for alarm in scored)
    return {
        "scored weeks": (times.max() - times.min() - UNSCORED) / WEEK,
        "streams": events["stream"].nunique(),
        "true alarms": true,
        "false alarms": len(scored) - true,
        "trials": len(found),
        "reported": found["delay"].notna().sum(),
        "reported soon": (found["delay"] <= SOON * found["period"]).sum(),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else data("syslogs")
    rows = {name: judge(folder / f"{name}.log", year) for name, year in YEARS.items()}
    table = pd.DataFrame(rows).T
    table.loc["all"] = table.sum()
    print(table.to_string(float_format="{:.3g}".format))
