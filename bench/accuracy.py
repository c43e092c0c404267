"""The network's accuracy at default settings: recall of training sequences, then unseen data.

    python bench/accuracy.py [--seed N] [--cases N]

With no options it writes the tables of docs/accuracy.md. The data is found by LTDDM_DATA.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rich.progress import track

import ltddm
from ltddm import LTDDM, TDDM, Events
from report import PROGRESS, over, rewrite, show, table
from tasks import LEARNED, data, read

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
Row = tuple[str, str, str]


def rhythm(spans: NDArray[np.int64]) -> NDArray[np.int64]:
    """From rows of (steps OFF, steps ON)."""
    return np.repeat(np.tile([0, 1], len(spans)), spans.ravel())


def random_cycle(rng: np.random.Generator) -> NDArray[np.int64]:
    count = rng.integers(2, 7)
    return np.column_stack([rng.integers(3, 40, count), rng.integers(1, 8, count)])


def plays(model: LTDDM, expected: NDArray[np.int64] | Events) -> bool:
    return ltddm.ste(expected, model.generate(len(expected))) == 0


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} exact"


def rhythms(seed: int, cases: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    exact = []
    for _ in range(cases // 4):
        cycle = np.column_stack([rng.choice(np.arange(3, 40), 2, False), [rng.integers(1, 8)] * 2])
        for scale in (1, 10, 100):
            y = np.tile(rhythm(cycle * scale), 4)
            exact.append(plays(LTDDM(1, cues="none", seed=seed).fit(y), np.tile(y, 3)))
    yield (
        "two intervals at 1x, 10x and 100x, for three times the training length",
        '`hidden=1, cues="none"`',
        share(exact),
    )
    for repeats, cues in ((8, "all"), (8, "none"), (3, "all"), (3, "none")):
        cycles = [rhythm(random_cycle(rng)) for _ in range(cases)]
        exact = [
            plays(LTDDM(cues=cues, seed=seed).fit(np.tile(y, repeats)), np.tile(y, 24))
            for y in cycles
        ]
        yield f"24 repeats of a random rhythm, from {repeats}", f'`cues="{cues}"`', share(exact)


def songs(seed: int) -> Iterator[Row]:
    for last_step in (True, False):
        song = ltddm.datasets.music(last_step=last_step)
        models = [LTDDM(12, seed=seed + i).fit(song) for i in range(20)]
        units = [model.n_hidden_ for model in models]
        exact = [plays(model, song) for model in models]
        yield (
            f"the paper's song, {'with' if last_step else 'without'} last-step events, 20 seeds",
            "`hidden=12`",
            f"{share(exact)}, {min(units)} to {max(units)} units",
        )
    tunes = [ltddm.datasets.music(n) for n in track(range(1, 41), "Reading", console=PROGRESS)]
    exact = [plays(LTDDM(48, seed=seed).fit(tune), tune) for tune in tunes if len(tune) < 500]
    yield "songs under 500 steps among the first 40 of `ballad10`", "`hidden=48`", share(exact)


def onset_errors(model: LTDDM | TDDM, events: Events, split: int) -> pd.Series:
    """Each stream's mean absolute error after `split`, uncapped."""
    rows = model.fit(events[:split]).predict(events[split:]).dropna(subset="actual")
    onsets = rows[rows["kind"] == "on"]
    return (onsets["predicted"] - onsets["actual"]).abs().groupby(onsets["stream"]).mean()


def against_timer(events: Events, split: int, seed: int) -> pd.DataFrame:
    models = {"model": LTDDM(seed=seed), "timer": TDDM(cues="none")}
    return pd.DataFrame({name: onset_errors(one, events, split) for name, one in models.items()})


def ratios(errors: pd.DataFrame) -> str:
    each = errors["model"] / errors["timer"]
    return (
        f"{errors['model'].sum() / errors['timer'].sum():.2f} overall, median {each.median():.2f}, "
        f"worst {each.max():.2f}; {(each > 1.005).sum()} of {len(each)} worse"
    )


def jittered(seed: int, cases: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    errors = []
    for _ in range(cases // 2):
        spans = np.tile(random_cycle(rng), (40, 1))
        spans[:, 0] += rng.integers(-1, 2, len(spans))
        events = Events.from_array(rhythm(spans))
        errors.append(against_timer(events, len(events) // 2, seed))
    yield "rhythms with a step of jitter", "20 repeats, then 20", ratios(pd.concat(errors))


def recordings(seed: int) -> Iterator[Row]:
    junctions = [ltddm.read(path, step=1) for path in sorted(data("greens").glob("*.csv"))]
    errors = pd.concat([against_timer(events, 7200, seed) for events in junctions])
    yield "traffic signals", "two hours, then one", ratios(errors)
    hearts = ltddm.datasets.heartbeat(seconds=240)
    errors = against_timer(hearts, len(hearts) // 2, seed)
    yield "ten independent hearts", "two minutes, then two", ratios(errors)


def single_streams(seed: int) -> Iterator[Row]:
    """Each stream's error counts as a share of its mean interval."""
    for path in sorted(data("forecast").glob("*.csv")):
        errors = np.zeros(2)
        for _, rows in read(path).groupby("stream"):
            times = np.unique(rows["time"])
            learned = int(LEARNED * len(times))
            events = Events.from_times({"a": times})
            split = len(events.between(None, times[learned - 1])) + 1
            theirs = ltddm.Forecaster().learn_many("a", times)[learned:]
            both = (
                onset_errors(LTDDM(seed=seed), events, split).item(),
                (theirs["predicted"] - theirs["time"]).abs().mean(),
            )
            errors += np.divide(both, np.diff(times[learned - 1 :]).mean())
        yield path.stem, "70%, then 30%", over(np.divide(*errors))


def set_out(title: str, middle: str, rows: list[Row]) -> str:
    cells = [dict(zip(("data", middle, "result"), row, strict=True)) for row in rows]
    return f"## {title}\n\n{table(cells)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=200)
    options = parser.parse_args()
    seed, cases = options.seed, options.cases
    recall = [*rhythms(seed, cases), *songs(seed)]
    unseen, stretches = [*jittered(seed, cases), *recordings(seed)], "training, then test"
    tables = [
        set_out("Recall of the training sequence", "settings", recall),
        set_out("Unseen data, beside a plain timer", stretches, unseen),
        set_out("Unseen data, beside the forecaster", stretches, list(single_streams(seed))),
    ]
    show(text := "\n\n".join(tables))
    if not sys.argv[1:]:
        rewrite(PAGE, __file__, text)


if __name__ == "__main__":
    main()
