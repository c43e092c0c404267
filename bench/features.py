"""Features: the default network with them and without, beside LightGBM.

It rewrites the table of docs/features.md. The data is found by LTDDM_DATA.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ltddm
from cases import DAY, PROCESSES, Scores, cells
from report import rewrite, show, table
from tasks import data
from unseen import timed

PAGE = Path(__file__).parents[1] / "docs" / "features.md"
INTENSIVE = "Admission IC"
NOISES = 20


def auc(chance: Any, came: Any) -> float:
    ranks, some = pd.Series(np.asarray(chance)).rank().to_numpy(), came.sum()
    return float((ranks[np.asarray(came)].mean() - (some + 1) / 2) / (len(came) - some))


def chances(seen: Any, came: Any, learned: Any) -> tuple[Any, float]:
    """LightGBM's, for the rows that it has not learned."""
    import lightgbm

    from trees import CHANCE, boost

    def answer() -> Any:
        settings = CHANCE | {"learning_rate": 0.05, "num_leaves": 6, "feature_fraction": 0.5}
        binned = lightgbm.Dataset(seen[learned], params=settings).construct()
        return boost(settings, binned, np.arange(learned.sum()), came[learned]).predict(
            seen[~learned]
        )

    return timed(answer)


class IntensiveCare:
    """At every moment of the later cases of sepsis: is the patient admitted within a day?"""

    process = PROCESSES["sepsis"]

    @cached_property
    def came(self) -> Any:
        moments = self.process.moments
        admitted = moments["time"].where(moments["came"].map({INTENSIVE}.issubset))
        following = admitted.groupby(moments["number"]).shift(-1).groupby(moments["number"]).bfill()
        return (following - moments["time"] <= DAY).to_numpy()

    def ours(self, told: bool) -> Scores:
        moments, cases = self.process.moments, self.process.cases(told)
        later = moments[~moments["learned"]]
        parts = self.process.parts(cases, later)
        learned = cases[: later["number"].min()]
        ask = {"within": DAY, "horizon": DAY, "streams": [INTENSIVE]}
        rows, seconds = timed(lambda: ltddm.LTDDM().fit(learned).forecast(parts, **ask))
        return {"auc": auc(rows["chance"], self.came[later.index]), "seconds": seconds}

    def peer(self, told: bool) -> Scores:
        learned = self.process.moments["learned"].to_numpy()
        chance, seconds = chances(self.process.features(told), self.came, learned)
        return {"auc": auc(chance, self.came[~learned]), "seconds": seconds}


@dataclass(frozen=True)
class Quakes:
    """Just after each shock of 5.5 or more: does one of 5 or more come within a day?"""

    split: str = "2010-01-01"
    end: str = "2100-01-01"

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = pd.read_parquet(data("jobs/quakes.parquet")).query("time < @self.end")
        strong = rows["magnitude"] >= 5
        following = rows["time"].where(strong).shift(-1).bfill()
        return rows.assign(
            stream=np.where(strong, "strong", "weak"), came=following - rows["time"] <= DAY
        )

    @property
    def asked(self) -> pd.DataFrame:
        return self.rows.query("time >= @self.split and magnitude >= 5.5")

    def score(self, chance: Any, seconds: float) -> Scores:
        chance, asked = np.asarray(chance), self.asked
        largest = chance[asked["magnitude"] > 7].mean()
        return {
            "brier": np.square(chance - asked["came"]).mean(),
            "largest": largest,
            "seconds": seconds,
        }

    def ours(self, told: bool) -> Scores:
        shocks = ltddm.Events.from_frame(
            self.rows[["time", "stream", "magnitude"] if told else ["time", "stream"]],
            features=["magnitude"] if told else None,
        )
        past, ask = shocks.between(end=self.split), {"horizon": DAY, "streams": ["strong"]}
        rows, seconds = timed(
            lambda: ltddm.LTDDM().fit(past).forecast(shocks, self.asked["time"], DAY, **ask)
        )
        return self.score(rows["chance"], seconds)

    def peer(self, told: bool) -> Scores:
        """It sees the shocks of the last hour, day, week and month, and if `told`, their sizes."""
        sizes = self.rows.set_index("time")["magnitude"]
        windows = ("1h", "1D", "7D", "30D")
        columns = [
            own.rolling(length).sum() for own in (sizes >= 0, sizes >= 5) for length in windows
        ]
        if told:
            columns += [sizes, *(sizes.rolling(length).max() for length in windows)]
        learned = sizes.index < self.split
        chance, seconds = chances(np.column_stack(columns), self.rows["came"].to_numpy(), learned)
        return self.score(chance[sizes[~learned] >= 5.5], seconds)


def with_noise() -> Scores:
    """What features of pure noise cost on the quakes, in nats for each later event and in time."""
    task, rng = Quakes(), np.random.default_rng(0)
    noise = {f"noise {k}": rng.normal(size=len(task.rows)) for k in range(NOISES)}
    found = []
    for columns in ({}, noise):
        rows = task.rows[["time", "stream"]].assign(**columns)
        shocks = ltddm.Events.from_frame(rows, features=list(columns) or None)
        model, seconds = timed(partial(ltddm.LTDDM().fit, shocks.between(end=task.split)))
        found.append((model.score(shocks.between(task.split)), seconds))
    return {"nats": found[0][0] - found[1][0], "times": found[1][1] / found[0][1]}


def sides(name: str, task: Any, titles: dict[str, str]) -> str:
    return table(
        [
            cells(name, tool + ", with features" * told, run(told), titles)
            for tool, run in (("ltddm", task.ours), ("LightGBM", task.peer))
            for told in (False, True)
        ]
    )


def main() -> None:
    noise = with_noise()
    parts = [
        sides("sepsis", IntensiveCare(), {"auc": "AUC"}),
        sides("quakes", Quakes(), {"brier": "Brier", "largest": "chance after the largest"}),
        f"On the quakes, {NOISES} features of pure noise cost {noise['nats']:.3f} nats for each "
        f"event, and `fit` takes {noise['times']:.1f} times as long.",
    ]
    show(text := "\n\n".join(parts))
    rewrite(PAGE, __file__, text)


if __name__ == "__main__":
    main()
