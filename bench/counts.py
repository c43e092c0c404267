"""Counts: `count` at its defaults, beside a weekday's median, LightGBM and BG/NBD.

It rewrites the tables of docs/counts.md, unless `--development` asks for the earlier months, on
which the constants were chosen. The data is found by LTDDM_DATA.
"""

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ltddm
from cases import CUT, DAY, LATER, Scores, bg_nbd, cells, customers, read_cases
from ltddm.data.holidays import days_of
from report import rewrite, show, table
from tasks import data
from unseen import timed

PAGE = Path(__file__).parents[1] / "docs" / "counts.md"
DAYS_OFF = ["2014-11-28", "2014-12-24", "2014-12-26"]  # beside the federal holidays
WEEKS = 4  # that the weekday's median looks back
BAND = (0.05, 0.95)


@dataclass(frozen=True)
class Bikes:
    """At each midnight from `split` up to `end`, a question asks for the day's trips."""

    split: str = "2014-10-01"
    end: str = "2015-01-01"

    @cached_property
    def times(self) -> pd.Series:
        return pd.read_parquet(data("jobs/bikes.parquet"))["time"]

    @cached_property
    def daily(self) -> pd.Series:
        return self.times.dt.floor("D").value_counts().sort_index()

    @property
    def days(self) -> pd.DatetimeIndex:
        return pd.date_range(self.split, self.end, inclusive="left")

    @cached_property
    def rain(self) -> pd.DataFrame:
        return pd.read_parquet(data("jobs/weather.parquet")).set_index("date")[["rain"]]

    @cached_property
    def holidays(self) -> list[Any]:
        return [*days_of("US").astype("M8[D]").tolist(), *DAYS_OFF]

    def score(self, expected: Any, low: Any, high: Any, seconds: float) -> Scores:
        truth = self.daily[self.days].to_numpy()
        band = (np.asarray(low) <= truth) & (truth <= np.asarray(high))
        return {
            "error": np.abs(np.asarray(expected) - truth).mean(),
            "band": band.mean(),
            "seconds": seconds,
        }

    def ours(self, told: bool) -> Scores:
        trips = ltddm.Events.from_times({"trip": self.times})
        past = trips.between(end=self.split)
        holidays, known = (self.holidays, self.rain) if told else (None, None)
        at = self.days - trips.step  # the last step before each midnight

        def answer() -> pd.DataFrame:
            return ltddm.LTDDM(holidays=holidays).fit(past, known=known).count(trips, "1D", at)

        rows, seconds = timed(answer)
        return self.score(rows["expected"], rows["low"], rows["high"], seconds)

    def median(self) -> Scores:
        """Its band is from the ratios of the training days to their medians."""
        usual = pd.concat([self.daily.shift(7 * k) for k in range(1, WEEKS + 1)], axis=1).median(
            axis=1
        )
        low, high = (self.daily / usual)[: self.days[0] - DAY].quantile(BAND)
        usual = usual[self.days]
        return self.score(usual, low * usual, high * usual, np.nan)

    def trees(self, told: bool) -> Scores:
        """It is given the counts of each day, and learns their ratio to the weekday's median."""
        import lightgbm

        from trees import SETTINGS

        daily = self.daily
        usual = pd.concat([daily.shift(7 * k) for k in range(1, WEEKS + 1)], axis=1).median(axis=1)
        ratio = daily / usual
        seen = pd.DataFrame({f"back {k}": ratio.shift(k) for k in (1, 2, 7)}).assign(
            week=ratio.shift(1).rolling(7).mean(), weekday=daily.index.day_of_week, usual=usual
        )
        if told:
            seen = seen.assign(
                rain=self.rain["rain"].astype(float),
                off=daily.index.isin(pd.DatetimeIndex(self.holidays)),
            )
        learned = (daily.index < self.split) & ratio.notna()
        settings = SETTINGS | {
            "min_data_in_leaf": 3,
            "num_leaves": 6,
            "feature_fraction": 1,
            "min_data_in_bin": 1,
        }

        def answer() -> list[Any]:
            goals = [{"objective": "l1"}, *({"objective": "quantile", "alpha": q} for q in BAND)]
            rows = lightgbm.Dataset(seen[learned], ratio[learned], params=settings)
            models = (lightgbm.train(settings | goal, rows, 30) for goal in goals)
            return [model.predict(seen.loc[self.days]) * usual[self.days] for model in models]

        answers, seconds = timed(answer)
        return self.score(*answers, seconds)


DEVELOPMENT = [Bikes("2014-03-15", "2014-07-01"), Bikes("2014-07-01", "2014-10-01")]


def score_purchases(expected: Any, seconds: float) -> Scores:
    rows = pd.read_parquet(data("jobs/cdnow.parquet"))[["customer", "time"]].drop_duplicates()
    later = (rows["time"] > CUT).groupby(rows["customer"], sort=False).sum().to_numpy()
    return {
        "mean": expected.mean(),
        "rmse": np.sqrt(np.square(expected - later).mean()),
        "seconds": seconds,
    }


def our_purchases() -> Scores:
    cases = read_cases(customers()[0], "customer")
    rows, seconds = timed(lambda: ltddm.LTDDM().fit(cases).count(cases, LATER))
    return score_purchases(rows["expected"].to_numpy(), seconds)


def peer_purchases() -> Scores:
    past = customers()[0]
    (_, expected), seconds = timed(lambda: bg_nbd(past))
    return score_purchases(expected, seconds)


def bikes_table(task: Bikes) -> str:
    tools = {
        "the weekday's median": task.median(),
        "LightGBM": task.trees(False),
        "ltddm": task.ours(False),
        "LightGBM, with rain and holidays": task.trees(True),
        "ltddm, with rain and holidays": task.ours(True),
    }
    titles = {"error": "error in trips", "band": "in band"}
    return table([cells("bikes", tool, scores, titles) for tool, scores in tools.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true")
    if parser.parse_args().development:
        return show("\n\n".join(map(bikes_table, DEVELOPMENT)))
    titles, sides = (
        {"mean": "mean count", "rmse": "RMSE"},
        {"ltddm": our_purchases, "BG/NBD": peer_purchases},
    )
    purchases = table([cells("CDNOW", tool, run(), titles) for tool, run in sides.items()])
    show(text := f"{bikes_table(Bikes())}\n\n{purchases}")
    rewrite(PAGE, __file__, text)


if __name__ == "__main__":
    main()
