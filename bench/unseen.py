"""Accuracy and CPU time on unseen data: ltddm at its defaults, beside its peers.

Name any protocols or tasks to run only those. The data is found by LTDDM_DATA.
"""

import argparse
import json
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ltddm import LTDDM
from report import PROGRESS, duration, geometric, number, over, show, table, times
from tasks import DRUMMERS, EXTRA, FROM_NOW, SEQUENCES, FromNow, Sequences
from timing import best

CACHE = Path(__file__).parents[1] / "build" / "peers.json"
ROUNDS = 3  # each side is charged the least of this many times
STEADY = 1.0  # seconds: work that takes longer than this varies little, and is timed once
MEAN = "geometric mean"
Scores = dict[str, float]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    results = []
    seconds = best(lambda: results.append(work()), rounds=1, clock=time.process_time)
    if seconds[0] < STEADY:
        seconds += best(work, rounds=ROUNDS - 1, clock=time.process_time)
    return results[0], min(seconds)


def our_likelihood(task: Sequences) -> Scores:
    trials = task.train + task.dev
    model, seconds = timed(lambda: LTDDM().fit(trials))
    return {"likelihood": task.score(model, task.test), "seconds": seconds}


def peer_likelihood(task: Sequences) -> Scores:
    """The peer is charged its fastest epoch's time for each epoch."""
    import recurrent

    history = recurrent.train(task)
    spent = history["seconds"].min() * pd.Series(history.index + 1)
    chosen = history.index[history["better"]][-1]
    return {"likelihood": history["test"][chosen], "seconds": spent[chosen]}


def our_answers(task: FromNow) -> Scores:
    model, fitting = timed(lambda: LTDDM().fit(task.past))
    forecasts, asking = timed(lambda: task.ask(model))
    return task.score(task.answers(forecasts)) | {"fitting": fitting, "seconds": fitting + asking}


def peer_answers(task: FromNow) -> Scores:
    from trees import Trees

    model, fitting = timed(lambda: Trees(task))
    answers, asking = timed(lambda: model.answer(task))
    return task.score(answers) | {"fitting": fitting, "seconds": fitting + asking}


@dataclass
class Bench:
    """Each protocol gives a row for each task. The peer's columns begin with "peer"."""

    only: str | None = None
    cached: bool = False
    development: bool = False

    def sequences(self, names: Iterable[str] = SEQUENCES) -> pd.DataFrame:
        tasks = {name: SEQUENCES[name] for name in names}
        return self.compare(tasks, our_likelihood, peer_likelihood)

    def from_now(self, names: Iterable[str] = FROM_NOW) -> pd.DataFrame:
        tasks = {name: (FROM_NOW | EXTRA | DRUMMERS)[name]() for name in names}
        if self.development:
            tasks = {f"{name}, development": task.development() for name, task in tasks.items()}
        return self.compare(tasks, our_answers, peer_answers)

    def compare(self, tasks: dict[str, Any], ours: Callable, peer: Callable) -> pd.DataFrame:
        kept = json.loads(CACHE.read_text()) if CACHE.exists() else {}
        rows = {}
        for name, task in tasks.items():
            with PROGRESS.status(name):
                row = {} if self.only == "peers" else ours(task)
                reused = self.cached and name in kept and self.only != "ltddm"
                if self.only != "ltddm":
                    if not reused:
                        kept[name] = peer(task)
                        CACHE.parent.mkdir(exist_ok=True)
                        CACHE.write_text(json.dumps(kept, indent=1))
                    row |= {f"peer {what}": value for what, value in kept[name].items()}
            rows[name + " (peer cached)" * reused] = row
        return pd.DataFrame.from_dict(rows, "index")


class Row(dict):
    """The figures of a side that was not run are NaN, and print as nothing."""

    def __missing__(self, key: str) -> float:
        return math.nan


def speeds(row: Row) -> dict[str, str]:
    return {
        "CPU": duration(row["seconds"]),
        "peer's CPU": duration(row["peer seconds"]),
        "speed": times(row["peer seconds"] / row["seconds"]),
    }


def means(results: pd.DataFrame) -> Row:
    """The geometric mean of each column whose figures have one."""
    return Row({name: geometric(own) for name, own in results.items() if (own > 0).all()})


def sequences_table(results: pd.DataFrame) -> str:
    def cells(name: str, row: Row) -> dict[str, str]:
        ours, theirs = row["likelihood"], row["peer likelihood"]
        return {
            "set": name,
            "log-likelihood": f"{ours:.3f}{' (a loss)' * bool(ours < theirs)}",
            "peer's": f"{theirs:.3f}",
            **speeds(row),
        }

    rows = [cells(name, Row(row)) for name, row in results.iterrows()]
    return table([*rows, {"set": MEAN} | speeds(means(results))])


def from_now_table(results: pd.DataFrame) -> str:
    def cells(name: str, row: Row) -> dict[str, str]:
        shown = {"task": name}
        for what, label in (("error", "error"), ("brier", "Brier")):
            shown[label] = number(row[what])
            shown[f"peer's {label}"] = number(row[f"peer {what}"])
            shown[f"{label} ratio"] = over(row[what] / row[f"peer {what}"])
        covered = {"in band": f"{row['covered']:.2f}", "fit": duration(row["fitting"])}
        return shown | covered | speeds(row)

    rows, mean = [cells(name, Row(row)) for name, row in results.iterrows()], means(results)
    ratios = {title: cell for title, cell in cells(MEAN, mean).items() if title.endswith("ratio")}
    return table([*rows, {"task": MEAN} | ratios | speeds(mean)])


def main() -> None:
    protocols = {
        "sequences": (SEQUENCES, Bench.sequences, sequences_table),
        "from-now": (FROM_NOW, Bench.from_now, from_now_table),
        "extra": (EXTRA, Bench.from_now, from_now_table),
        "drummers": (DRUMMERS, Bench.from_now, from_now_table),
    }
    known = [*protocols, *SEQUENCES, *FROM_NOW, *EXTRA, *DRUMMERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--only", choices=["ltddm", "peers"], help="run one side alone")
    parser.add_argument("--cached", action="store_true", help="reuse the peers' last results")
    parser.add_argument(
        "--development", action="store_true", help="ask from now within the training stretches"
    )
    options = vars(parser.parse_args())
    asked = options.pop("names") or (["from-now"] if options["development"] else protocols)
    if unknown := set(asked) - set(known):
        parser.error(f"there is no protocol or task named {', '.join(sorted(unknown))}")
    if options["development"] and set(asked) & {"sequences", *SEQUENCES}:
        parser.error("--development is for the tasks from now; the sequences have a dev split")
    for protocol, (tasks, run, set_out) in protocols.items():
        if names := [name for name in tasks if protocol in asked or name in asked]:
            show(f"## {protocol}\n\n{set_out(run(Bench(**options), names))}")


if __name__ == "__main__":
    main()
