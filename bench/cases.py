"""Open cases and customers: `outlook` at its defaults, beside the usual tool of each field.

Name any of fines, sepsis and cdnow to run only those. Otherwise it rewrites docs/cases.md. The data
is found by LTDDM_DATA.
"""

import argparse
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
    return ltddm.read_trials(rows, trial=trial, time="time", **options)


@dataclass(frozen=True)
class Process:
    """A question is a test case up to one of its moments, which are its steps with events."""

    name: str
    step: str
    questions: int

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = pd.read_parquet(data(f"jobs/{self.name}.parquet"))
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

    @property
    def attributes(self) -> list[str]:
        return self.rows.columns.drop(["case", "activity", "time"]).tolist()

    def cases(self, told: bool) -> list[ltddm.Events]:
        """If `told`, with their attributes as features."""
        features = self.attributes if told else None
        rows = self.rows if told else self.rows.drop(columns=self.attributes)
        return read_cases(rows, "case", stream="activity", step=self.step, features=features)

    def parts(self, cases: list[ltddm.Events], moments: pd.DataFrame) -> list[ltddm.Events]:
        ends = moments["time"] + pd.Timedelta(self.step)
        return [cases[k].between(end=end) for k, end in zip(moments["number"], ends, strict=True)]

    def ours(self, told: bool = False) -> Scores:
        cases = self.cases(told)
        learned = cases[: self.moments.loc[self.moments["learned"], "number"].max() + 1]
        parts = self.parts(cases, self.asked())
        rows, seconds = timed(lambda: ltddm.LTDDM().fit(learned).outlook(parts))
        days = (rows[["remaining", "remaining_low", "remaining_high"]] / DAY).fillna(np.inf)
        answers = days.set_axis(["remaining", "low", "high"], axis=1).assign(
            ended=rows["ended"], next=rows["next_stream"].where(rows["ended"] < 0.5, ENDED)
        )
        return self.score(answers) | {"seconds": seconds}

    def features(self, told: bool) -> NDArray[np.float32]:
        """What came, how often each activity has, and the days since each and since the start."""
        moments = self.moments
        came = moments["came"].map(list).str.join("|").str.get_dummies()
        days = (moments["time"] - moments["time"].min()) / DAY
        cases = moments["number"]
        since = came.where(came > 0).mul(days, axis=0).groupby(cases).ffill().rsub(days, axis=0)
        age, gap = days - days.groupby(cases).transform("min"), days.groupby(cases).diff()
        columns = [came, came.groupby(cases).cumsum(), since, age, gap, moments["time"].dt.hour]
        if told:
            values = self.rows.groupby(["case", "time"], sort=False)[self.attributes].last()
            for _, own in values.groupby("case").ffill().items():
                columns.append(own.astype(float) if own.dtype.kind == "f" else own.factorize()[0])
        return np.column_stack(columns).astype(np.float32)

    def peer(self, told: bool = False) -> Scores:
        import lightgbm

        from trees import SETTINGS, boost

        seen, learned = self.features(told), self.moments["learned"].to_numpy()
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


def bg_nbd(past: pd.DataFrame) -> tuple[Any, Any]:
    """Each customer's chance of buying again, and expected purchases, with times in weeks.

    It is the model of Fader, Hardie and Lee (2005).
    """
    from scipy.optimize import minimize
    from scipy.special import betaln, gammaln, hyp2f1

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

    best = minimize(lambda p: -np.logaddexp(*logs(p)).mean(), np.zeros(4), method="L-BFGS-B").x
    (r, alpha, a, b), (active, left) = np.exp(best), logs(best)
    alive, past_share = (
        np.exp(active - np.logaddexp(active, left)),
        (alpha + age) / (alpha + age + LATER / week),
    )
    silent, shape = past_share ** (r + repeats), a + b + repeats - 1
    purchases = (
        shape / (a - 1) * (1 - silent * hyp2f1(r + repeats, b + repeats, shape, 1 - past_share))
    )
    return alive * (1 - silent), alive * purchases


def peer_customers() -> Scores:
    past, bought = customers()
    (chance, _), seconds = timed(lambda: bg_nbd(past))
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
        cells(name, tool + ", with features" * told, run(told), titles)
        for name, task in PROCESSES.items()
        if not asked or name in asked
        for tool, run in (("ltddm", task.ours), ("LightGBM", task.peer))
        for told in (False, True)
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
