"""The paper's rule, with and without clamping, beside the figures that the paper prints.

    python bench/paper_rule.py

It needs the public data, which it finds by LTDDM_DATA.
"""

from collections.abc import Iterator

import numpy as np
from rich.progress import track

import ltddm
from ltddm import LTDDM, TDDM, datasets
from ltddm.experiment.runs import PRINTED
from report import show, table

SEEDS = range(5)
MOST_EPOCHS = 200
RULES = {"clamped": True, "unclamped": False}


def scores() -> Iterator[list[str]]:
    """Under `replay`, as the median over seeds."""
    for task in track(("heartbeat", "music", "stock"), "Fitting", transient=True):
        events = getattr(datasets, task)()
        precision, recall, ste = PRINTED.T[task.title(), "LTDDM"][["precision", "recall", "ste"]]
        yield [task, "printed", f"{precision:.2f}", f"{recall:.2f}", f"{ste:,.0f}", ""]
        for rule, clamped in RULES.items():
            found = []
            for seed in SEEDS[: 1 if task == "stock" else None]:
                model = LTDDM(solver="paper", clamped=clamped, seed=seed).fit(events)
                played = model.replay(events)
                score = ltddm.score(events, played)
                one_term = ltddm.ste(events, played, one_term=True)
                found.append((score.precision, score.recall, score.ste, one_term))
            precision, recall, ste, one_term = np.median(found, axis=0)
            yield [
                task,
                rule,
                f"{precision:.2f}",
                f"{recall:.2f}",
                f"{ste:,.0f}",
                f"{one_term:,.0f}",
            ]


def figures() -> Iterator[list[str]]:
    """Figure 2 is an interval and a duration, and Figure 5 is two intervals."""
    one = np.tile(np.repeat([0, 1], [30, 12]), 10)
    two = np.tile(np.repeat([0, 1, 0, 1], [10, 5, 30, 5]), 6)
    for rule, clamped in RULES.items():
        for rate in (0.1, 0.5, 1.0):
            timer = TDDM(cues="none", solver="paper", clamped=clamped, learning_rate=rate)
            exact = (
                epoch
                for epoch in range(1, MOST_EPOCHS + 1)
                if ltddm.ste(one, timer.partial_fit([one]).generate(len(one))) == 0
            )
            models = [
                LTDDM(1, **timer.get_params()).set_params(seed=seed).fit(two) for seed in SEEDS
            ]
            learned = sum(ltddm.ste(two, model.generate(len(two))) == 0 for model in models)
            yield [rule, str(rate), str(next(exact, "never")), f"{learned} of {len(models)}"]


def main() -> None:
    for columns, rows in (
        (("task", "rule", "precision", "recall", "STE", "one-term STE"), scores()),
        (("rule", "learning rate", "epochs for Figure 2", "seeds that learn Figure 5"), figures()),
    ):
        show(table([dict(zip(columns, row, strict=True)) for row in rows]))


if __name__ == "__main__":
    main()
