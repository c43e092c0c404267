"""The forecaster's error beside its peers', on the recordings in $LTDDM_DATA/forecast.

Every interval is forecast before it is learned. A stream's first ten are not scored. The figure is
mean absolute error as a percentage of the stream's mean scored interval, averaged over streams.
It writes the table of docs/forecaster.md.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import ltddm
from report import geometric, over, rewrite, show, table
from tasks import data, read

PAGE = Path(__file__).parents[1] / "docs" / "forecaster.md"
Floats = NDArray[np.float64]
UNSCORED = 10
LAGS = 8
DELETED = 50  # one event in so many
SKIPPED = 1.75  # median intervals: a longer one has room for an event that did not come


def lagged(gaps: Floats) -> Floats:
    """For each interval after the first, the eight before it, padded with the first."""
    return sliding_window_view(np.concatenate([np.full(LAGS - 1, gaps[0]), gaps[:-1]]), LAGS)


def last(gaps: Floats) -> Floats:
    return gaps[:-1]


def moving_average(gaps: Floats) -> Floats:
    return pd.Series(gaps).ewm(alpha=0.1, adjust=False).mean().to_numpy()[:-1]


def median_of_15(gaps: Floats) -> Floats:
    return pd.Series(gaps).rolling(15, min_periods=1).median().to_numpy()[:-1]


def tddm(gaps: Floats) -> Floats:
    return 1 / moving_average(1 / gaps)


def river_model() -> Any:
    """River's k-NN with its exact search, which on 100 points is quicker than its default."""
    from river import neighbors

    engine = neighbors.LazySearch(window_size=100)
    return neighbors.KNNRegressor(n_neighbors=5, engine=engine, aggregation_method="median")


def river_samples(gaps: Floats) -> list[tuple[dict[int, float], float]]:
    pairs = zip(lagged(gaps).tolist(), gaps[1:].tolist(), strict=True)
    return [(dict(enumerate(lags)), gap) for lags, gap in pairs]


def river_knn(gaps: Floats) -> Floats:
    model, forecasts = river_model(), []
    for features, gap in river_samples(gaps):
        forecasts.append(model.predict_one(features) or features[LAGS - 1])
        model.learn_one(features, gap)
    return np.array(forecasts)


def autoregression(gaps: Floats) -> Floats:
    """Recursive least squares on 8 log intervals, less their moving mean. Outliers weigh less."""
    logs = np.log(gaps)
    means = pd.Series(logs).ewm(alpha=0.03).mean().to_numpy()[:-1]
    weights, covariance, usual, forecasts = np.zeros(LAGS), 0.1 * np.eye(LAGS), 0.1, []
    for lags, mean, log in zip(lagged(logs) - means[:, None], means, logs[1:], strict=True):
        forecasts.append(mean + weights @ lags)
        miss = log - forecasts[-1]
        usual += 0.03 * (abs(miss) + 1e-6 - usual)
        gain = covariance @ lags
        scale = usual * max(usual, abs(miss)) + lags @ gain
        weights += gain * miss / scale
        covariance = (covariance - np.outer(gain, gain) / scale) / 0.995
    return np.exp(forecasts)


PEERS = {
    "last": last,
    "moving average": moving_average,
    "median of 15": median_of_15,
    "River k-NN": river_knn,
    "AR(8)": autoregression,
    "TDDM": tddm,
}


def error(gaps: Floats, forecasts: Floats) -> float:
    """`forecasts` are of every interval but the first."""
    return 100 * np.abs(forecasts - gaps[1:])[UNSCORED - 1 :].mean() / gaps[UNSCORED:].mean()


def backtest(events: pd.DataFrame) -> tuple[float, float, float, float]:
    """The forecaster's error, and the shares of scored events in its band and past its deadline.

    The last share is of those past their deadline with no event's worth of time skipped.
    """
    rows = ltddm.Forecaster().learn_many(events["stream"], events["time"])
    errors = [
        error(np.diff(own["time"]), (own["predicted"] - own["time"].shift()).to_numpy()[2:])
        for _, own in rows.groupby("stream")
    ]
    gaps = rows.groupby("stream")["time"].diff()
    rows["skipped"] = gaps > SKIPPED * gaps.groupby(rows["stream"]).transform("median")
    scored = rows[rows.groupby("stream").cumcount() > UNSCORED]
    covered = scored["time"].between(scored["earliest"], scored["latest"]).mean()
    alarms = scored["time"] > scored["deadline"]
    return np.mean(errors), covered, alarms.mean(), (alarms & ~scored["skipped"]).mean()


def deleted_caught(events: pd.DataFrame) -> float:
    """Delete some events, and give the share of those that raise an alarm."""
    number = events.groupby("stream").cumcount()
    kept = events[number % DELETED != DELETED - 1]
    rows = ltddm.Forecaster().learn_many(kept["stream"], kept["time"])
    after = rows[((number % DELETED == 0) & (number > 0))[kept.index].to_numpy()]
    return (after["time"] > after["deadline"]).mean()


def compare(path: Path) -> tuple[dict[str, str], float]:
    """A row of the table, and the forecaster's error over the best peer's."""
    events = read(path)
    streams = [np.diff(own["time"]) for _, own in events.groupby("stream")]
    peers = {name: np.mean([error(g, peer(g)) for g in streams]) for name, peer in PEERS.items()}
    best, (ours, covered, alarms, unskipped) = min(peers.values()), backtest(events)
    cells = {name: f"**{own:.2f}**" if own == best else f"{own:.2f}" for name, own in peers.items()}
    cells |= {"Forecaster": f"{ours:.2f}", "to best peer": over(ours / best)}
    cells |= {"in 90% band": f"{covered:.1%}", "alarms": f"{alarms:.2%}"}
    return {"file": path.stem, **cells, "with no skip": f"{unskipped:.2%}"}, ours / best


def main() -> None:
    rows, ratios = zip(*map(compare, sorted(data("forecast").glob("*.csv"))), strict=True)
    mean = {"file": "geometric mean", "to best peer": over(geometric(ratios))}
    caught = deleted_caught(read(data("forecast/sinus.csv")))
    text = (
        f"{table([*rows, mean])}\n\nWhen one beat in {DELETED} is deleted from `sinus`, "
        f"{caught:.1%} of the deletions raise an alarm."
    )
    show(text)
    rewrite(PAGE, __file__, text)


if __name__ == "__main__":
    main()
