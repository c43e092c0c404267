"""Open cases and customers: `outlook` at its defaults, beside the usual tool of each field.

Name any of fines, sepsis and cdnow to run only those. Otherwise it rewrites docs/cases.md. The data
is found by LTDDM_DATA.
"""

import argparse
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ltddm
from report import duration, number, rewrite, show, table
from tasks import data
from unseen import timed

PAGE = Path(__file__).parents[1] / "docs" / "cases.md"
LEARNED = 0.8  # of the cases, by their start
ENDED = "ended"
DAY = pd.Timedelta(days=1)
CUT, LATER = pd.Timestamp("1997-09-30"), pd.Timedelta(days=273)  # of the customers
Scores = dict[str, float]


def read_cases(rows: pd.DataFrame, trial: str, **options: Any) -> list[ltddm.Events]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* (merges|repeat,) ")
        return ltddm.read_trials(rows, trial=trial, time="time", **options)


@dataclass(frozen=True)
class Process:
    """A question is a test case up to one of its moments, which are its steps with events."""

    name: str
    step: str
    questions: int

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = pd.read_parquet(data(f"jobs/{self.name}.parquet"))[["case", "activity", "time"]]
        start = rows.groupby("case")["time"].transform("min")
        rows = rows.assign(start=start, time=rows["time"].dt.floor(self.step))
        return rows.sort_values(["start", "case", "time"], kind="stable").drop(columns="start")

    @cached_property
    def moments(self) -> pd.DataFrame:
        """Every moment of every case, with what came then and what was still to come."""
        rows = self.rows.groupby(["case", "time"], sort=False)["activity"].agg(frozenset)
        rows = rows.rename("came").reset_index()
        cases = rows.groupby("case", sort=False)
        return rows.assign(
            number=cases.ngroup(),
            learned=cases.ngroup() < LEARNED * cases.ngroups,
            next=cases["came"].shift(-1).map(lambda own: own if own == own else {ENDED}),
            remaining=(cases["time"].transform("max") - rows["time"]) / DAY,
        )

    def asked(self) -> pd.DataFrame:
        return self.moments[~self.moments["learned"]].sample(self.questions, random_state=0)

    def score(self, answers: pd.DataFrame) -> Scores:
        """`answers` has the columns next, ended and remaining, and perhaps low and high."""
        asked = self.asked().reset_index(drop=True)
        truth, remaining = asked["next"], asked["remaining"]
        scores = {
            "next": np.mean([a in b for a, b in zip(answers["next"], truth, strict=True)]),
            "brier": np.square(answers["ended"] - truth.map({ENDED}.issubset)).mean(),
            "days": (answers["remaining"] - remaining).abs().mean(),
        }
        if "low" in answers:
            scores["band"] = remaining.between(answers["low"], answers["high"]).mean()
        return {name: float(value) for name, value in scores.items()}

    def ours(self) -> Scores:
        cases, asked = read_cases(self.rows, "case", step=self.step), self.asked()
        learned = cases[: self.moments.loc[self.moments["learned"], "number"].max() + 1]
        ends = asked["time"] + pd.Timedelta(self.step)
        parts = [cases[k].between(end=end) for k, end in zip(asked["number"], ends, strict=True)]
        rows, seconds = timed(lambda: ltddm.LTDDM().fit(learned).outlook(parts))
        days = (rows[["remaining", "remaining_low", "remaining_high"]] / DAY).fillna(np.inf)
        answers = days.set_axis(["remaining", "low", "high"], axis=1).assign(
            ended=rows["ended"], next=rows["next_stream"].where(rows["ended"] < 0.5, ENDED)
        )
        return self.score(answers) | {"seconds": seconds}

    def features(self) -> NDArray[np.float32]:
        """What came, how often each activity has, and the days since each and since the start."""
        moments = self.moments
        came = moments["came"].map(list).str.join("|").str.get_dummies()
        days = (moments["time"] - moments["time"].min()) / DAY
        cases = moments["number"]
        since = came.where(came > 0).mul(days, axis=0).groupby(cases).ffill().rsub(days, axis=0)
        age, gap = days - days.groupby(cases).transform("min"), days.groupby(cases).diff()
        columns = [came, came.groupby(cases).cumsum(), since, age, gap, moments["time"].dt.hour]
        return np.column_stack(columns).astype(np.float32)

    def peer(self) -> Scores:
        import lightgbm

        from trees import SETTINGS, boost

        seen, learned = self.features(), self.moments["learned"].to_numpy()
        labels, names = pd.factorize(self.moments["next"].map(min))
        asked = seen[self.asked().index]

        def answer() -> pd.DataFrame:
            settings = SETTINGS | {"feature_fraction": 0.7, "max_bin": 63}
            binned = lightgbm.Dataset(seen[learned], params=settings).construct()
            rows = np.arange(learned.sum())
            classes = {"objective": "multiclass", "num_class": len(names), "lambda_l2": 3}
            chances = boost(settings | classes, binned, rows, labels[learned]).predict(asked)
            days = self.moments["remaining"].to_numpy()[learned]
            left = boost(settings | {"objective": "l1"}, binned, rows, days).predict(asked)
            chances = pd.DataFrame(chances, columns=names)
            found = {"next": chances.idxmax(axis=1), "ended": chances[ENDED], "remaining": left}
            return pd.DataFrame(found)

        answers, seconds = timed(answer)
        return self.score(answers) | {"seconds": seconds}


PROCESSES = {"fines": Process("fines", "1D", 1500), "sepsis": Process("sepsis", "1min", 500)}


def customers() -> tuple[pd.DataFrame, NDArray[np.bool_]]:
    """The purchases that are learned, and whether each customer then bought again."""
    rows = pd.read_parquet(data("jobs/cdnow.parquet"))[["customer", "time"]].drop_duplicates()
    past = rows[rows["time"] <= CUT]
    return past, np.isin(past["customer"].unique(), rows.loc[rows["time"] > CUT, "customer"])


def score_customers(chance: Any, bought: NDArray[np.bool_], seconds: float) -> Scores:
    return {"mean": chance.mean(), "brier": np.square(chance - bought).mean(), "seconds": seconds}


def our_customers() -> Scores:
    past, bought = customers()
    cases = read_cases(past, "customer")
    rows, seconds = timed(lambda: ltddm.LTDDM().fit(cases).outlook(cases, within=LATER))
    return score_customers(rows["chance"], bought, seconds)


def peer_customers() -> Scores:
    """BG/NBD, by the likelihood of Fader, Hardie and Lee (2005), with times in weeks."""
    from scipy.optimize import minimize
    from scipy.special import betaln, gammaln

    past, bought = customers()
    times, week = past.groupby("customer", sort=False)["time"], 7 * DAY
    repeats = times.size().to_numpy() - 1
    recency, age = (((end - times.min()) / week).to_numpy() for end in (times.max(), CUT))

    def logs(parameters: NDArray[np.float64]) -> tuple[Any, Any]:
        """Of each customer's history, if they are still active and if they have left."""
        r, alpha, a, b = np.exp(parameters)
        shared = gammaln(r + repeats) - gammaln(r) + r * np.log(alpha) - betaln(a, b)
        active = betaln(a, b + repeats) - (r + repeats) * np.log(alpha + age)
        left = betaln(a + 1, b + (repeats - 1).clip(0)) - (r + repeats) * np.log(alpha + recency)
        return shared + active, np.where(repeats > 0, shared + left, -np.inf)

    def answer() -> Any:
        best = minimize(lambda p: -np.logaddexp(*logs(p)).mean(), np.zeros(4), method="L-BFGS-B").x
        (r, alpha, _, _), (active, left) = np.exp(best), logs(best)
        silent = ((alpha + age) / (alpha + age + LATER / week)) ** (r + repeats)
        return np.exp(active - np.logaddexp(active, left)) * (1 - silent)

    chance, seconds = timed(answer)
    return score_customers(chance, bought, seconds)


def cells(task: str, tool: str, scores: Scores, columns: dict[str, str]) -> dict[str, str]:
    figures = {title: number(scores[name]) for name, title in columns.items() if name in scores}
    blank = dict.fromkeys(columns.values(), "")
    return {"log": task, "tool": tool} | blank | figures | {"CPU": duration(scores["seconds"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    asked = parser.parse_args().names
    titles = {
        "next": "next right",
        "brier": "ended, Brier",
        "days": "error in days",
        "band": "in band",
    }
    rows = [
        cells(name, tool, run(), titles)
        for name, task in PROCESSES.items()
        if not asked or name in asked
        for tool, run in (("ltddm", task.ours), ("LightGBM", task.peer))
    ]
    tables = [table(rows)] if rows else []
    if not asked or "cdnow" in asked:
        titles = {"mean": "mean chance", "brier": "Brier"}
        sides = (("ltddm", our_customers), ("BG/NBD", peer_customers))
        tables.append(table([cells("CDNOW", tool, run(), titles) for tool, run in sides]))
    show(text := "\n\n".join(tables))
    if not asked:
        rewrite(PAGE, __file__, text)


if __name__ == "__main__":
    main()
