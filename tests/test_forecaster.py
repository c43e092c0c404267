import copy
import hashlib
import os
import pickle
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forecast_accuracy as bench
from ltddm import Forecast, Forecaster, load, storage
from ltddm.model import to_archive

FORECAST = ["predicted", "earliest", "latest", "deadline"]
PARIS = ZoneInfo("Europe/Paris")


def taught(times, **settings):
    forecaster = Forecaster(**settings)
    forecaster.learn_many("a", times)
    return forecaster


def status(forecaster, now):
    return forecaster.status(now)["status"].item()


def mixed(count, streams=4, seed=0):
    """Noise, rhythms and near-regular streams, in no order, with some times repeated."""
    rng = np.random.default_rng(seed)
    shapes = [
        lambda: rng.exponential(1, count),
        lambda: np.resize([1, 1, 3], count) + rng.normal(0, 0.002, count),
        lambda: rng.normal(2, 0.1, count),
        lambda: rng.choice([0, 1, 2], count, p=[0.02, 0.95, 0.03]),
    ]
    times = np.concatenate([np.cumsum(shapes[i % 4]()) for i in range(streams)])
    names = np.repeat([f"s{i}" for i in range(streams)], count)
    return pd.DataFrame({"stream": names, "time": times}).sample(frac=1, random_state=seed)


def test_the_first_forecast_comes_with_the_second_event():
    forecaster = Forecaster()
    assert forecaster.predict_one("a") is None
    forecaster.learn_one("a", 10)
    assert forecaster.predict_one("a") is None
    assert status(forecaster, 1e9) == "warming up"
    forecaster.learn_one("a", 70)
    forecast = forecaster.predict_one("a")
    assert isinstance(forecast, Forecast)
    assert forecast.earliest < forecast.time == 130 < forecast.latest <= forecast.deadline
    assert status(forecaster, 71) == "warming up"
    assert status(forecaster, 1e4) == "warming up"
    forecaster.learn_one("a", 130)
    assert status(forecaster, 1e4) == "overdue"


@pytest.mark.parametrize("period", [1e-9, 0.1, 7, 86400, 1e12])
def test_a_constant_period_is_exact(period):
    rows = Forecaster().learn_many("a", period * np.arange(600))[2:]
    assert np.allclose(rows["predicted"], rows["time"], rtol=1e-12, atol=0)


def test_warming_up_takes_twelve_events_unless_they_are_regular():
    noisy = np.cumsum(np.random.default_rng(0).uniform(1, 2, 12))
    assert status(taught(noisy[:11]), noisy[10]) == "warming up"
    assert status(taught(noisy), noisy[11]) != "warming up"
    assert status(taught([0, 1, 2]), 2) == "warming up"
    assert status(taught([0, 1, 2, 3, 4]), 4) == "on time"


def test_statuses():
    forecaster = taught(60 * np.arange(30))
    assert [status(forecaster, 1740 + t) for t in (0, 74, 76)] == ["on time", "on time", "overdue"]
    forecaster.learn_one("a", 1760)
    assert status(forecaster, 1761) == "early"
    forecaster.learn_one("a", 1800)
    assert status(forecaster, 1801) == "on time"
    forecaster.pause("a")
    assert status(forecaster, 1e9) == "paused"
    forecaster.forget("a")
    assert forecaster.status(0).empty
    assert forecaster.predict_one("a") is None


@pytest.mark.parametrize("jitter", [0, 0.1, 5])
@pytest.mark.parametrize("count", [3, 50])
def test_a_pause_is_not_learned(jitter, count):
    forecaster = taught(np.cumsum(np.random.default_rng(0).normal(60, jitter, count)))
    forecaster.pause("a")
    rows = forecaster.learn_many("a", 1e6 + 17 + 60 * np.arange(9))
    assert rows["predicted"].isna().tolist() == [True] + [False] * 8
    assert (rows["predicted"] - rows["time"]).abs().max() < jitter + 0.01
    assert (rows["deadline"] - rows["time"]).max() < (250 if count == 3 else 45)


@pytest.mark.parametrize("jitter", [0, 0.1, 3])
@pytest.mark.parametrize("at", [0, 1, 5, 40])
def test_duplicates_and_a_stray_do_no_harm(jitter, at):
    times = np.cumsum(np.random.default_rng(0).normal(60, jitter, 60))
    clean = taught(times).predict_one("a")
    assert taught(np.repeat(times, 3)).predict_one("a") == clean
    strayed = taught(np.append(times, times[at] + 0.01))
    if at:
        assert strayed.predict_one("a") == clean
        assert strayed.status(0)["duplicates"].item() == 1
    else:  # nothing yet shows that the first interval is tiny
        assert np.allclose(strayed.predict_one("a")[:3], clean[:3], rtol=0, atol=0.01 + 2 * jitter)


def test_strays_that_keep_coming_do_no_harm():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.normal(60, 2, 600))
    rows = Forecaster().learn_many("a", np.append(times, times[rng.random(600) < 0.05] + 0.01))
    assert (rows["predicted"] - rows["time"])[20:600].abs().max() < 12
    assert not (rows["time"] > rows["deadline"])[20:].any()


@pytest.mark.parametrize("min_gap", [2, timedelta(seconds=2), np.timedelta64(2, "s")])
def test_min_gap_makes_a_burst_one_event(min_gap):
    forecaster = taught((60 * np.arange(20)[:, None] + np.arange(5)).ravel(), min_gap=min_gap)
    assert forecaster.predict_one("a").time == 1200
    forecaster.learn_many("a", np.arange(1200, 2000))
    assert status(forecaster, 2001) == "on time"
    assert status(forecaster, 2100) == "overdue"


def test_an_old_event_is_counted_and_reported_but_not_learned():
    forecaster = taught(np.arange(20.0))
    before = forecaster.predict_one("a")
    with pytest.warns(UserWarning, match="'a' is older"):
        forecaster.learn_one("a", 3.5)
    with pytest.warns(UserWarning, match=r"'a', at 1.0, is older .* \(2 are"):
        forecaster.learn_many("a", [1, 2])
    assert forecaster.predict_one("a") == before
    assert forecaster.status(20)[["events", "out_of_order"]].values.tolist() == [[23, 3]]


def test_the_wait_and_the_duration_are_forecast_apart():
    forecaster, time = Forecaster(), 0
    for wait in np.random.default_rng(0).uniform(100, 900, 40):
        forecaster.learn_one("pump", time := time + wait, state="on")
        forecaster.learn_one("pump", time := time + 30, state="off")
    assert 300 < forecaster.predict_one("pump").time - time < 700
    forecaster.learn_one("pump", time := time + 500, state="on")
    forecaster.learn_one("pump", time + 20, state="on")  # still running
    assert forecaster.predict_one("pump").time == pytest.approx(time + 30)
    assert forecaster.status(time + 31)[["status", "state"]].values.tolist() == [["on time", "on"]]
    assert status(forecaster, time + 45) == "overdue"


def test_runs_too_short_for_the_clock_still_alternate():
    forecaster = Forecaster()
    forecaster.learn_many("a", np.repeat(60 * np.arange(20), 2), ["on", "off"] * 20)
    assert forecaster.predict_one("a").time == 1200


@pytest.mark.parametrize(
    "first",
    [
        datetime(2025, 3, 1, 9, 0, 0, 123456),
        datetime(1960, 3, 1, 9, tzinfo=UTC),
        datetime(2025, 3, 1, 9, tzinfo=PARIS),
        datetime(2025, 3, 1, 9, tzinfo=dateutil.tz.gettz("Asia/Tokyo")),
        datetime(2025, 3, 1, 9, tzinfo=timezone(timedelta(hours=-3.5))),
        pd.Timestamp("2025-03-01 09:00"),
        pd.Timestamp("2025-03-01 09:00:00.25", tz="America/Chicago"),
        np.datetime64("2025-03-01T09:00:00"),
    ],
    ids=repr,
)
def test_datetimes_come_back_as_they_went_in(first):
    hour = np.timedelta64(1, "h") if isinstance(first, np.datetime64) else timedelta(hours=1)
    times = [first + i * hour for i in range(9)]
    single, batch = Forecaster(), Forecaster()
    for time in times[:-1]:
        single.learn_one("a", time)
    forecast = pickle.loads(pickle.dumps(single)).predict_one("a")
    assert type(forecast.time) is type(first)
    assert str(pd.Timestamp(forecast.time)) == str(pd.Timestamp(times[-1]))
    assert batch.learn_many("a", times).loc[8, FORECAST].tolist() == list(forecast)
    assert str(single.status(times[-1])["predicted"][0]) == str(pd.Timestamp(times[-1]))


def test_each_stream_keeps_its_own_zone():
    forecaster = Forecaster()
    for zone in ("Europe/Paris", "America/New_York"):
        forecaster.learn_many(zone, pd.date_range(end="2025-03-29 09:00", periods=15, tz=zone))
    for zone in forecaster.streams:
        assert str(forecaster.predict_one(zone).time) == str(
            pd.Timestamp("2025-03-30 9:00", tz=zone)
        )
    assert str(forecaster.status(datetime.now(UTC))["last"].dt.tz) == "UTC"


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([None, 0.3]), st.booleans())
def test_a_batch_equals_a_loop_in_order_of_time(seed, min_gap, spans):
    events = mixed(seed % 60 + 1, seed=seed).reset_index(drop=True)
    events["state"] = (
        np.random.default_rng(seed).choice(["on", "off"], len(events)) if spans else None
    )
    batch, single = Forecaster(min_gap=min_gap), Forecaster(min_gap=min_gap)
    rows = batch.learn_many(events["stream"], events["time"], events["state"])
    expected = np.full((len(events), 4), np.nan)
    for row, stream, time, state in events.sort_values("time", kind="stable").itertuples():
        expected[row] = single.predict_one(stream) or np.nan
        single.learn_one(stream, time, state)
    np.testing.assert_array_equal(rows[FORECAST], expected)
    assert rows[["stream", "time"]].equals(events[["stream", "time"]])
    assert batch.status(0).equals(single.status(0))


def test_chunks_threads_and_saving_change_nothing(tmp_path):
    events = mixed(7000, 40).sort_values("time", kind="stable")
    whole = Forecaster().learn_many(events["stream"], events["time"])
    assert Forecaster(n_jobs=3).learn_many(events["stream"], events["time"]).equals(whole)
    forecaster, parts = Forecaster(n_jobs=2), []
    for part in np.split(np.arange(len(events)), [7, 300, 5000]):
        parts.append(forecaster.learn_many(events["stream"].iloc[part], events["time"].iloc[part]))
        forecaster.save(tmp_path / "state")
        forecaster = load(tmp_path / "state")
    assert pd.concat(parts, ignore_index=True).equals(whole)


def test_the_future_changes_no_forecast():
    events = mixed(300)
    whole = Forecaster().learn_many(events["stream"], events["time"])
    past = whole[whole["time"] < 200].reset_index(drop=True)
    assert Forecaster().learn_many(past["stream"], past["time"]).equals(past)


@pytest.mark.parametrize("scale", [2.0**-40, 1e-6, 3.7, 1e9])
def test_scaling_the_times_scales_the_forecasts(scale):
    events = mixed(1000)
    plain = Forecaster().learn_many(events["stream"], events["time"])[FORECAST]
    scaled = Forecaster().learn_many(events["stream"], events["time"] * scale)[FORECAST]
    np.testing.assert_allclose(scaled / scale, plain, rtol=0, atol=1e-5)


def test_every_lane_width_gives_the_same_bits(tmp_path):
    events = mixed(800)
    events.to_pickle(tmp_path / "events")
    script = (
        "import hashlib, sys, ltddm, pandas; e = pandas.read_pickle(sys.argv[1]);"
        "rows = ltddm.Forecaster().learn_many(e.stream, e.time);"
        "print(hashlib.sha256(rows.iloc[:, 1:].to_numpy().tobytes()).hexdigest())"
    )
    rows = Forecaster().learn_many(events["stream"], events["time"])
    for width in ("portable", "avx2"):
        command = [sys.executable, "-c", script, tmp_path / "events"]
        printed = subprocess.check_output(
            command, env=os.environ | {"LTDDM_SIMD": width}, text=True
        )
        assert printed.strip() == hashlib.sha256(rows.iloc[:, 1:].to_numpy().tobytes()).hexdigest()


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.9, 0.98])
@pytest.mark.parametrize("shape", ["poisson", "normal", "tight", "grid", "rhythm"])
def test_the_band_is_calibrated(coverage, shape):
    rng = np.random.default_rng(0)
    times = {
        "poisson": np.cumsum(rng.exponential(1, 3000)),
        "normal": np.cumsum(rng.normal(1, 0.1, 3000)),
        "tight": np.cumsum(rng.normal(1, 0.001, 3000)),
        "grid": np.arange(3000) + rng.uniform(0, 0.01, 3000),
        "rhythm": np.cumsum(np.resize([1, 1, 9], 3000)) + rng.laplace(0, 0.01, 3000),
    }[shape]
    rows = Forecaster(coverage).learn_many("a", times)[12:]
    inside = rows["time"].between(rows["earliest"], rows["latest"]).mean()
    assert inside == pytest.approx(coverage, abs=0.025)


def test_the_state_of_a_series_is_bounded():
    sizes = [
        sum(
            a.nbytes
            for a in to_archive(taught(np.cumsum(np.resize(np.arange(1, 257), n)))).arrays.values()
        )
        for n in (2000, 20000)
    ]
    assert sizes[0] == sizes[1] < 8000


def test_copies_and_clones():
    forecaster = taught(np.arange(20.0), coverage=0.8, min_gap=0.1)
    saved = pickle.dumps(forecaster)
    forecaster.predict_one("a"), forecaster.predict_one("b"), forecaster.status(99)
    twin = copy.deepcopy(forecaster)
    assert twin.predict_one("a") == forecaster.predict_one("a")
    twin.learn_one("a", 20.5)
    assert pickle.dumps(forecaster) == saved
    for clone in (forecaster.clone(), pytest.importorskip("sklearn.base").clone(forecaster)):
        assert repr(clone) == "Forecaster(coverage=0.8, min_gap=0.1)"
        assert clone.streams == ()


def test_names_stay_as_they_are_and_are_reused_cleanly(tmp_path):
    forecaster, names = Forecaster(), ["007", 7, "NA", "", "7", "é\n"]
    forecaster.learn_many(names * 2, [0] * 6 + [1, 2, 3, 4, 5, 6])
    forecaster.forget(7), forecaster.forget("")
    forecaster.learn_many(["x", "y", "z"] * 2, [0, 0, 0, 7, 8, 9])
    forecaster.save(tmp_path / "state")
    table = load(tmp_path / "state").status(0)
    assert table["stream"].tolist() == ["007", "7", "NA", "x", "y", "z", "é\n"]
    assert table["predicted"].tolist() == [2, 10, 6, 14, 16, 18, 12]


def test_strided_and_read_only_arrays_are_left_alone():
    times = np.arange(40.0)[::-2]
    times.flags.writeable = False
    rows = Forecaster().learn_many(np.zeros(40, np.int8)[::2], times)
    assert rows["predicted"][0] == 39
    rows.loc[0, "time"] = 0
    assert times[0] == 39
    assert list(Forecaster().learn_many([], [])) == ["stream", "time", *FORECAST]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.learn_one("a", np.nan), "finite"),
        (lambda f: f.learn_one("b", np.inf), "finite"),
        (lambda f: f.learn_one("b", 10**400), "finite"),
        (lambda f: f.learn_one("b", -1e300), "within 1e200"),
        (lambda f: f.learn_one("a", None), "missing"),
        (lambda f: f.learn_one("a", True), "numbers|bool"),
        (lambda f: f.learn_one("a", [9]), "one number"),
        (lambda f: f.learn_one("a", datetime(2025, 1, 1)), "has learned numbers"),
        (lambda f: f.learn_one(None, 9), "name"),
        (lambda f: f.learn_one("a", 9, "on"), "not both"),
        (lambda f: f.learn_one("b", 9, "up"), "'on' or 'off'"),
        (lambda f: f.learn_many(["b", "a"], [9, np.nan]), "missing"),
        (lambda f: f.learn_many(["b", None], [9, 10]), "row 1 is missing"),
        (lambda f: f.learn_many(["b"], [9, 10]), "shape"),
        (lambda f: f.learn_many("b", [[9, 10]]), "flat"),
        (lambda f: f.learn_many(["b", "a"], [9, 10], ["on", "on"]), "not both"),
        (lambda f: f.learn_many(np.arange(10**6), np.zeros(10**6)), "1,000,001 streams"),
        (lambda f: f.status(datetime(2025, 1, 1)), "has learned numbers"),
        (lambda f: f.status(np.nan), "finite"),
        (lambda f: f.pause("b"), "unknown stream 'b'"),
        (lambda f: f.forget("b"), "unknown stream 'b'"),
        (lambda f: Forecaster(coverage=90), "coverage"),
        (lambda f: Forecaster(min_gap=-1), "min_gap"),
        (lambda f: Forecaster(min_gap="soon"), "min_gap"),
        (lambda f: Forecaster(grace=0), "grace"),
        (lambda f: f.expect("b", "1 month"), "every"),
        (lambda f: f.use_unix_time(0), "per_second"),
        (lambda f: f.use_unix_time(zone="Mars/Olympus"), "time zone"),
        (lambda f: Forecaster(n_jobs=0), "n_jobs"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    forecaster = taught([1, 2, 3])
    saved = pickle.dumps(forecaster)
    with pytest.raises((ValueError, TypeError), match=message):
        call(forecaster)
    assert pickle.dumps(forecaster) == saved


@pytest.mark.parametrize(
    "spoil",
    [
        lambda header, arrays: header["streams"].append("b"),
        lambda header, arrays: header.update(streams=[None]),
        lambda header, arrays: header.update(style=1),
        lambda header, arrays: header.update(styles=[["Timestamp", "Mars/Olympus"]]),
        lambda header, arrays: header.update(styles=[["sundial", None]]),
        lambda header, arrays: header.pop("params"),
        lambda header, arrays: arrays.pop("history.gaps"),
        lambda header, arrays: arrays.update({"law.ratios": arrays["law.ratios"][:-1]}),
        lambda header, arrays: arrays.update({"track.kind": arrays["track.kind"] + 9}),
        lambda header, arrays: arrays.update({"track.last": arrays["track.last"] * np.nan}),
        lambda header, arrays: arrays.update({"repeats.runs": arrays["repeats.runs"] * 1.0}),
    ],
)
def test_an_inconsistent_file_is_refused_despite_its_checksum(spoil, tmp_path):
    saved = to_archive(taught(np.arange(40.0)))
    spoil(saved.header, saved.arrays)
    storage.write(tmp_path / "state", saved)
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "state")


def fixture_events():
    """A little of everything that is saved, from arithmetic alone."""
    steps = np.arange(400)
    hours = pd.date_range("2025-02-03", periods=1700, freq="h")
    office = hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour < 17)][:400]
    noon = pd.Timestamp("2025-02-03 12:00", tz=PARIS)
    noisy = noon + pd.to_timedelta(np.cumsum(50 + steps**2 * 7 % 23), "s")
    return [
        ("office", office.tz_localize(PARIS), None),
        (7, noisy, None),
        ("pump", noisy.tz_convert("UTC"), np.tile(["on", "off"], 200)),
    ]


def test_a_file_of_format_1_opens_and_goes_on_learning():
    # It holds the first 300 of each stream's events. Never write it again.
    saved = load(Path(__file__).parent / "fixtures" / "forecaster-1.ltddm")
    assert (saved.coverage, saved.min_gap, saved.streams) == (0.8, 2, (7, "office", "pump"))
    assert saved.predict_one("office").time == pd.Timestamp("2025-03-26 13:00", tz=PARIS)
    for name, times, states in fixture_events():
        rows = saved.learn_many(name, times[300:], None if states is None else states[300:])
        assert (rows["predicted"] - rows["time"]).abs().mean() < pd.Timedelta("2s")
    assert saved.status(datetime.now(UTC))["events"].tolist() == [400] * 3


def test_threads_can_share_a_forecaster():
    forecaster, failures = Forecaster(n_jobs=2), []
    times = np.cumsum(np.random.default_rng(0).uniform(1, 2, 4000))

    def work(name):
        try:
            for part in np.split(times, 20):
                forecaster.learn_many(name, part[:-1])
                forecaster.learn_one(name, part[-1])
                forecaster.learn_one(f"{name} again", 0)
                forecaster.forget(f"{name} again")
                pickle.loads(pickle.dumps(forecaster)).status(0)
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=work, args=[name]) for name in "abcd"]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert not failures
    assert {forecaster.predict_one(name) for name in "abcd"} == {taught(times).predict_one("a")}


# The error of the best of six peers on each file, as bench/forecast_accuracy.py defines it.
BEST_PEER = {
    "arrhythmia": 7.82,
    "breaths": 9.67,
    "drums": 38.65,
    "fridge": 25.13,
    "signals": 14.97,
    "sinus": 4.32,
    "vehicles": 78.14,
}


@pytest.mark.parametrize("name", BEST_PEER)
def test_recordings(data, name):
    events = bench.read(data / "forecast" / f"{name}.csv")
    error, covered, alarms, unskipped = bench.backtest(events)
    assert error < BEST_PEER[name]
    assert 0.87 <= covered <= 0.92
    assert unskipped < 0.007
    if name == "sinus":
        assert alarms <= 0.0015
        assert bench.deleted_caught(events) >= 0.99


@pytest.mark.parametrize("convert", [pd.Timestamp, np.datetime64])
def test_a_forecast_has_the_type_of_its_times_however_it_is_read(convert):
    forecaster = Forecaster()
    for day in range(1, 9):
        forecaster.learn_one("job", convert(f"2025-03-0{day}"))
    forecast = forecaster.predict_one("job")
    copied = pickle.loads(pickle.dumps(forecast))
    ways = [forecast.time, forecast[0], next(iter(forecast)), forecast._asdict()["time"], copied[0]]
    assert {type(time) for time in ways} == {convert}
    assert ways == [convert("2025-03-09")] * 5
    assert repr(forecast) == repr(copied)
