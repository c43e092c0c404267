"""What an analyst would write with pandas and LightGBM, from a file to the answers.

`python bench/job_peers.py cases log.csv` runs one. It imports nothing of ltddm's, so that its
start costs what such a script's would.
"""

import sys

import lightgbm
import pandas as pd

SETTINGS = {"num_threads": 1, "verbose": -1, "num_leaves": 15, "learning_rate": 0.2}
ROUNDS = 30


def cases(log: str) -> object:
    """Each case's next activity or end, and its remaining time."""
    rows = pd.read_csv(log, parse_dates=["time"], engine="pyarrow")
    own, activity = rows.groupby("case"), rows["activity"].astype("category").cat.codes
    hours = (rows["time"] - own["time"].transform("min")).dt.total_seconds() / 3600
    seen = pd.DataFrame({"activity": activity, "age": hours, "amount": own["amount"].ffill()})
    following = activity.groupby(rows["case"]).shift(-1, fill_value=-1) + 1
    left = hours.groupby(rows["case"]).transform("max") - hours
    goals = [
        ({"objective": "multiclass", "num_class": following.max() + 1}, following),
        ({"objective": "l1"}, left),
    ]
    last = seen[~rows["case"].duplicated(keep="last")]
    return [
        lightgbm.train(SETTINGS | goal, lightgbm.Dataset(seen, labels), ROUNDS).predict(last)
        for goal, labels in goals
    ]


def arrivals(log: str, weather: str) -> object:
    """Tomorrow's count, and its band."""
    times = pd.read_csv(log, parse_dates=["time"], engine="pyarrow")["time"]
    seen = pd.read_csv(weather, parse_dates=["date"], index_col="date")
    daily = times.dt.floor("D").value_counts().reindex(seen.index)
    seen = seen.assign(weekday=seen.index.day_of_week, day=daily.shift(1), week=daily.shift(7))
    rows = lightgbm.Dataset(seen[daily.notna()], daily.dropna())
    goals = ({"objective": "quantile", "alpha": share} for share in (0.05, 0.5, 0.95))
    return [lightgbm.train(SETTINGS | goal, rows, ROUNDS).predict(seen[-1:]) for goal in goals]


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
