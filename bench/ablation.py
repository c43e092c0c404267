"""What each kind of timer and each rule of the learner earns on real data.

It fits every set and recording without one part at a time, and writes the table of docs/timers.md.
All scores are of development data. The data is found by LTDDM_DATA.
"""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
from rich.progress import track

from ltddm import LTDDM, _core
from ltddm.network import settings
from report import PROGRESS, rewrite, show, table
from tasks import EXTRA, FROM_NOW, SEQUENCES

PAGE = Path(__file__).parents[1] / "docs" / "timers.md"
NEVER = 1e9
NOTICEABLE = 0.0005  # nats for each event

RULES: dict[str, dict[str, float]] = {
    "the screen": {"screened": 0},
    "the chain": {"least_ties": NEVER},
    "certainties in a step": {"certainties": 0},
    "all the events of rare streams": {"rare_events": 0},
    "points spread evenly": {"even_share": 0},
    "points at the busy hours": {"daily_share": 0},
    "points just before events": {"late_share": 0},
    "a second sample": {"most_samples": 1},
    "edges beside holes": {"holes": 0},
    "cutting phases again": {"recut_worth": NEVER},
    "joining like phases": {"joining_nats": -NEVER},
    "the calendar first": {"calendar_first": 0},
    "closed hours": {"closing_events": NEVER},
    "pairs": {"paired_timers": 0},
    "later waves": {"most_waves": 1},
    "gains in common": {"common_toll": NEVER},
    "tolls": {"table_toll": 0, "pair_toll": 0, "output_toll": 0, "foreign_toll": 0},
    "trust in plain cues": {"trust": 0},
    "prices": {"table_price": 0, "change_price": 0, "row_price": 0},
    "favours": {"favours": 0},
    "the toll on frail clocks": {"frail_toll": 0},
    "leaving gains to others": {"left_to_others": 0},
    "a second say in the finish": {"second_say": 0},
    "exclusions": {"excluding_events": NEVER},
    "mending the rates of a play": {"most_rehearsals": 0},
    "plain timers": {"plain_timers": 0},
}


@cache
def splits() -> dict[str, tuple[Any, Any]]:
    """For each task, what is learned and what is scored."""
    recordings = {name: make().development() for name, make in (FROM_NOW | EXTRA).items()}
    return {name: (task.train, task.dev) for name, task in SEQUENCES.items()} | {
        name: (task.past, task.events[task.split :]) for name, task in recordings.items()
    }


def measure(changes: dict[str, Any]) -> pd.Series:
    warnings.filterwarnings("ignore", ".* merges ")
    tuning = _core.Tuning()
    for name, value in changes.items():
        setattr(tuning, name, value)
    with patch.object(settings, "TUNING", tuning):
        return pd.Series({name: LTDDM().fit(a).score(b) for name, (a, b) in splits().items()})


def main() -> None:
    kinds = {f"`{kind}`": {"without": [kind]} for kind in _core.kinds_of_timer()}
    parts: dict[str, dict[str, Any]] = kinds | RULES
    splits()  # before the workers are forked, so that they share it
    with ProcessPoolExecutor() as workers:
        done = workers.map(measure, [{}, *parts.values()])
        whole, *others = track(done, "Fitting", len(parts) + 1, console=PROGRESS)
    rows, idle = [], []
    for part, without in zip(parts, others, strict=True):
        earned = whole - without
        if earned.abs().max() < NOTICEABLE:
            idle.append(part)
            continue
        rows.append(
            {
                "part": part,
                "mean": f"{earned.mean():+.3f}",
                "most": f"{earned.max():+.3f}",
                "on": str(earned.idxmax()) if earned.max() >= NOTICEABLE else "",
                "least": f"{earned.min():+.3f}",
            }
        )
    text = f"{table(rows)}\n\nThese changed no score: {', '.join(idle)}."
    show(text)
    rewrite(PAGE, __file__, text)


if __name__ == "__main__":
    main()
