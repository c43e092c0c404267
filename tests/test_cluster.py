import os
import pickle
import signal

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm import cluster

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


def table(streams=12, each=200):
    """Runs that often end as they begin, so that the order of rows matters."""
    rng = np.random.default_rng(0)
    gaps = rng.integers([20, 0], [30, 3], (streams, each, 2)).reshape(streams, -1)
    events = {
        "stream": np.repeat([f"s{i}" for i in range(streams)], 2 * each),
        "time": pd.Timestamp("2025-03-30", tz="Europe/Paris")
        + pd.to_timedelta(gaps.cumsum(1).ravel(), "s"),
        "state": np.tile(["on", "off"], streams * each),
    }
    return pd.DataFrame(events).sort_values("time", kind="stable", ignore_index=True)


def alone(events):
    forecaster = ltddm.Forecaster(coverage=0.8)
    return forecaster, forecaster.learn_many(events["stream"], events["time"], events["state"])


def same(rows, expected):
    pd.testing.assert_frame_equal(
        rows.sort_index().astype({"stream": "str"}), expected, check_exact=True
    )


@pytest.fixture
def synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("streams", [1, 12])
def test_partitions_give_what_one_process_gives(synchronous, streams):
    events = table(streams)
    forecaster, expected = alone(events)
    parts = dd.from_pandas(events, npartitions=5)
    same(cluster.backtest(parts, forecaster).compute(), expected)
    assert pickle.dumps(cluster.fit(forecaster, parts)) == pickle.dumps(forecaster)


@pytest.mark.parametrize("cues", ["own", "none"])
def test_a_network_is_fitted_for_each_stream(synchronous, cues):
    events = table(3, 40).query("state == 'on'").drop(columns="state")
    model = ltddm.TDDM(cues=cues)
    fitted = cluster.fit(model, dd.from_pandas(events, npartitions=4), step=1)
    assert list(fitted) == ["s0", "s1", "s2"]
    for name, own in events.groupby("stream"):
        expected = model.clone().fit(ltddm.Events.from_frame(own, step=1))
        assert fitted[name].rates_.equals(expected.rates_)


@pytest.mark.parametrize("by", ["stream", "site"])
def test_networks_by_key_forecast_as_in_one_process(synchronous, by):
    events = table(4, 60).query("state == 'on'").drop(columns="state")
    if by == "site":
        events["site"] = events["stream"].isin(["s0", "s3"]).map({True: "north", False: "south"})
    model, parts = ltddm.LTDDM(cues="own" if by == "stream" else "all"), dd.from_pandas(events, 3)
    models = cluster.fit(model, parts, by, step=1)
    assert all(len(one.gains_) for one in models.values())
    found = cluster.forecast(models, parts, by, within="30s", step=1)
    assert found[by].unique().tolist() == sorted(set(events[by]))
    for key, rows in events.groupby(by):
        own = ltddm.Events.from_frame(rows[["stream", "time"]], step=1)
        expected = model.clone().fit(own).forecast(own, within="30s")
        ours = found.loc[found[by] == key, expected.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(ours, expected, check_exact=True)


@pytest.mark.parametrize("kind", ["text", "timestamp[us, tz=Europe/Paris][pyarrow]"])
def test_a_backtest_of_any_type_of_time_can_be_written(synchronous, tmp_path, kind):
    events = table(2, 20)
    times = (
        events["time"].map(pd.Timestamp.isoformat)
        if kind == "text"
        else events["time"].astype(kind)
    )
    cluster.backtest(dd.from_pandas(events.assign(time=times), 5)).to_parquet(tmp_path / "rows")
    found = pd.read_parquet(tmp_path / "rows").sort_index()
    assert found["predicted"].tolist() == alone(events)[1]["predicted"].tolist()


def test_what_cannot_be_split_is_refused():
    events = table(1, 5)
    with pytest.raises(ValueError, match="cues='own'"):
        cluster.fit(ltddm.LTDDM(), dd.from_pandas(events))
    with pytest.raises(ValueError, match="no column 'time'"):
        cluster.backtest(dd.from_pandas(events.drop(columns="time")))
    with pytest.raises(TypeError, match="Dask DataFrame"):
        cluster.backtest(events)


def test_a_cluster_survives_the_death_of_a_worker(tmp_path):
    def die_once(rows):
        try:
            (tmp_path / "died").touch(exist_ok=False)
        except FileExistsError:
            return rows
        os.kill(os.getpid(), signal.SIGKILL)

    events = table()
    forecaster, expected = alone(events)
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    settings |= {"dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with distributed.LocalCluster(**settings) as workers, distributed.Client(workers):
        parts = dd.from_pandas(events, npartitions=6)
        rows = cluster.backtest(parts, forecaster)
        # The first worker to finish a partition dies, with shuffled rows that are still needed.
        same(rows.map_partitions(die_once, meta=rows._meta).compute(), expected)
        assert (tmp_path / "died").exists()
        assert pickle.dumps(cluster.fit(forecaster, parts)) == pickle.dumps(forecaster)
