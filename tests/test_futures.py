"""What the network says by playing futures: far ones, those of a few streams, and long plays."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ltddm
from ltddm import LTDDM, TDDM, Events
from ltddm.errors import InputError

TIMES = ["earliest", "predicted", "latest"]


def log(**streams):
    return Events.from_times(streams, step=1)


def plant(seed=0, count=300):
    """A fan follows a pump, and a door keeps to itself."""
    rng = np.random.default_rng(seed)
    pump = (700 + rng.exponential(4000, count)).cumsum().round()
    return log(pump=pump, fan=pump + 600, door=rng.uniform(0, pump[-1], count).round())


def bursts(rng, size, count=100):
    starts = (rng.exponential(1000 * size, count) + 50 * size).cumsum().round()
    runs = [start + rng.integers(2, 6, rng.geometric(1 / size)).cumsum() for start in starts]
    return np.concatenate(runs)


def in_turn(rng, jobs, rounds):
    times = rng.integers(50, 70, jobs * rounds).cumsum()
    return log(**{f"job {k:03}": times[k::jobs] for k in range(jobs)})


def share_played(model, events, n=4):
    played = model.simulate(events.n_steps, n, seed=0)
    return np.mean([len(one.spans.on) for one in played]) / len(events.spans.on)


@pytest.mark.parametrize("model", [LTDDM(), TDDM()], ids=repr)
@pytest.mark.parametrize("every", [1000, 5000])
def test_a_service_comes_after_its_cycles_however_many_they_are(model, every):
    cycles = np.random.default_rng(every).integers(40, 81, 30 * every + 1).cumsum()
    events = log(cycle=cycles, service=cycles[every - 1 :: every] + 5)
    model, wait = model.clone().fit(events), 60 * every
    early, late = (model.forecast(events, within=share * wait).iloc[1] for share in (0.8, 1.25))
    assert early["chance"] < 0.03 and late["chance"] > 0.97
    assert late["predicted"] - events.end == pytest.approx(wait, rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_times_that_a_fixed_delay_joins_agree(seed):
    events = plant(seed)
    at = events.end + np.array([10, 900, 4000, 9000])
    table = LTDDM().fit(events).forecast(events, at, within=2000).set_index("stream")
    gaps = table.loc["fan", TIMES].to_numpy() - table.loc["pump", TIMES].to_numpy()
    assert gaps[:, :2] == pytest.approx(np.full((4, 2), 600), abs=1)
    assert gaps[:2, 2] == pytest.approx([600, 600], abs=1)  # after a long wait, strays count too


def test_an_answer_does_not_depend_on_the_other_moments_or_on_the_threads():
    rng = np.random.default_rng(0)
    first = rng.integers(80, 200, 300).cumsum()
    second = first + rng.integers(20, 60, 300)
    events = log(a=first[:-1], b=second[:-1], c=second[:-1] + rng.integers(2, 15, 299))
    model, at = LTDDM().fit(events), np.arange(20_000, 20_600, 7)
    table = model.forecast(events, at, within=30, horizon=400)
    alone = [model.forecast(events, moment, within=30, horizon=400) for moment in at[::9]]
    picked = table[table["at"].isin(at[::9])].reset_index(drop=True)
    assert_frame_equal(pd.concat(alone, ignore_index=True), picked, check_exact=True)
    threaded = model.set_params(n_jobs=2).forecast(events, at, within=30, horizon=400)
    assert_frame_equal(threaded, table, check_exact=True)


@pytest.mark.parametrize("model", [LTDDM(), TDDM()], ids=repr)
def test_some_streams_get_the_rows_that_they_have_among_all(model):
    events = plant()
    model, at = model.clone().fit(events), events.end + 1000
    whole = model.forecast(events, at, 3000).set_index("stream")
    some = model.forecast(events, at, 3000, streams=["fan", "door"]).set_index("stream")
    assert some.index.tolist() == ["fan", "door"]
    assert_frame_equal(some, whole.loc[some.index], rtol=1e-3, atol=0.03)
    assert model.forecast(events, streams="door")["stream"].tolist() == ["door"]


def test_the_first_of_many_rare_streams_comes_at_the_sum_of_their_rates():
    rng = np.random.default_rng(0)
    events = log(**{f"unit {k}": rng.choice(10**7, 100, replace=False) for k in range(50)})
    row = LTDDM().fit(events).forecast(events, within=2000, streams={"any": events.names}).iloc[0]
    assert row["stream"] == "any" and row["next"] == pytest.approx(1)
    assert row["chance"] == pytest.approx(1 - np.exp(-1), abs=0.08)
    assert row["predicted"] - row["at"] == pytest.approx(2000 * np.log(2), rel=0.3)


def test_the_first_of_a_cue_and_its_follower_is_whichever_is_due():
    events, group = plant(), {"either": ["fan", "pump"]}
    model, pump = LTDDM().fit(events), events.to_frame().query("stream == 'pump'")["start"]
    for at, due in ((pump.iloc[-2] + 100, "fan"), (pump.iloc[-2] + 650, "pump")):
        own = model.forecast(events, at, streams=due)["predicted"].item() - at
        first = model.forecast(events, at, streams=group)["predicted"].item() - at
        assert first == pytest.approx(own, rel=0.1)


def test_rare_streams_together_may_well_come_before_a_timetable():
    rng = np.random.default_rng(0)
    rare = {f"unit {k}": rng.choice(10**6, 30, replace=False) for k in range(20)}
    events = log(job=np.arange(1, 1001) * 1000 + rng.integers(0, 2, 1000), **rare)
    table = LTDDM().fit(events).forecast(events, events.end).set_index("stream")
    assert table["next"].sum() == pytest.approx(1)
    assert table.loc["job", "next"] == pytest.approx(np.exp(-0.6), abs=0.06)


@pytest.mark.parametrize(
    ("streams", "cause"),
    [(["fam"], "no stream is named 'fam'"), ([], "at least one"), ({"none": []}, "at least one")],
)
def test_a_mistake_in_the_streams_names_its_cause(streams, cause):
    with pytest.raises(InputError, match=cause):
        TDDM().fit(plant()).forecast(plant(), streams=streams)


@pytest.mark.parametrize("size", [10, 50, 150])
@pytest.mark.parametrize("noise", [0, 0.15])
def test_generated_bursts_keep_the_rate_of_the_data(size, noise):
    events = log(x=bursts(np.random.default_rng(size), size))
    model = LTDDM().fit(events)
    played = model.generate(10 * events.n_steps, noise, seed=0)
    assert len(played.spans.on) / 10 == pytest.approx(len(events.spans.on), rel=0.1)
    assert model.generate(10**6) == model.generate(10**6)


def test_a_follower_of_irregular_events_is_still_generated_at_its_delay():
    events = plant().select(["pump", "fan"])
    played = LTDDM().fit(events).generate(events.n_steps).to_frame()
    pump, fan = (played.query("stream == @name")["start"].to_numpy() for name in ("pump", "fan"))
    assert len(pump) == pytest.approx(300, rel=0.1) and np.isin(fan - 600, pump).all()


def test_many_jobs_in_turn_keep_their_rate():
    events = in_turn(np.random.default_rng(0), 41, 100)
    assert share_played(LTDDM().fit(events), events) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_shift_does_not_take_a_night_for_its_pace(seed):
    rng, monday = np.random.default_rng(seed), pd.Timestamp("2026-01-05")
    days = [d * 1440 + 480 + rng.normal(3, 0.3, 170).cumsum() for d in range(42) if d % 7 < 5]
    times = monday + pd.to_timedelta(np.concatenate(days), "min")
    events = Events.from_times({"press": times}, "1s")
    assert share_played(LTDDM().fit(events), events, 8) == pytest.approx(1, abs=0.1)


def rooms(rng, count):
    """One person is in one of three rooms at a time."""
    edges = rng.integers(5, 200, 2 * count).cumsum().reshape(-1, 2)
    where = rng.integers(0, 3, count)
    return {f"room {k}": edges[where == k].tolist() for k in range(3)}


def test_streams_that_never_overlap_never_do_in_a_simulation():
    events = Events.from_spans(rooms(np.random.default_rng(0), 300), step=1)
    played = LTDDM().fit(events).simulate(10 * events.n_steps, seed=0)[0].to_array()
    assert played.sum(axis=1).max() == 1 and played.any(axis=0).all()


def test_a_sensor_that_sticks_holds_the_others_shut_only_until_one_comes():
    rng = np.random.default_rng(0)
    model, later = LTDDM().fit(Events.from_spans(rooms(rng, 300), step=1)), rooms(rng, 60)
    stuck = Events.from_spans(later | {"room 0": [(0, 12_000)]}, step=1)
    starts = model.surprise(stuck).query("kind == 'on' and time < 12_000")["surprise"]
    assert starts.iloc[0] > 15 and starts.iloc[1:].median() < starts.iloc[0] - 8


def test_a_length_of_time_can_be_played():
    times = pd.date_range("2025-01-01", periods=50, freq="7min")
    model = LTDDM().fit(Events.from_times({"job": times}, "1min"))
    assert model.generate("2h") == model.generate(120)
    assert len(model.simulate(pd.Timedelta("1D"))[0]) == 1440


@pytest.mark.parametrize("model", [LTDDM(), TDDM()], ids=repr)
def test_a_surprise_is_early_late_or_missing(model):
    waits = np.random.default_rng(0).integers(98, 103, 300)
    waits[[220, 240, 260]] = 55, 150, 200
    times = waits.cumsum()
    events = Events.from_times({"job": times}, step=1, end=times[-1] + 400)
    model, later = model.clone().fit(events[:20_000]), events[20_000:]
    worst = model.surprise(later).nlargest(3, "surprise").sort_values("time")
    assert worst["what"].tolist() == ["early", "late", "missing"]
    assert worst["expected"].tolist() == pytest.approx(times[[219, 239, 259]] + 100, abs=3)
    assert (model.surprise(later)["what"] == "on time").mean() > 0.9
    awaited = model.surprise(later, unfinished=True).iloc[0]
    assert awaited["what"] == "missing"
    assert awaited["expected"] == pytest.approx(times[-1] + 100, abs=3)
    assert model.surprise(later[:-390], unfinished=True)["what"].tolist() == ["on time"]


def test_the_command_takes_a_horizon_and_some_streams(run):
    plant().to_frame()[["stream", "start"]].to_csv("log.csv", index=False)
    run("fit log.csv --step 1 -o model")
    asked = "forecast log.csv --model model --format json --only fan"
    (row,) = json.loads(run(f"{asked} --plot fan.png").out)
    assert row["stream"] == "fan" and row["predicted"] > row["at"]
    assert json.loads(run(f"{asked} --horizon 5").out)[0]["predicted"] is None
    assert "--only needs --model" in run("forecast log.csv --only fan", status=2).err


def test_a_plot_draws_the_streams_that_are_asked_for():
    events = plant()
    figure = ltddm.plot_forecast(
        LTDDM().fit(events), events, streams={"machines": ["pump", "fan"], "door": "door"}
    )
    assert [axes.get_ylabel() for axes in figure.axes] == ["machines", "door"]


def test_a_forecaster_finds_a_rare_cue_beside_busy_traffic():
    rng = np.random.default_rng(0)
    export = (20_000 + rng.exponential(50_000, 30)).cumsum().round()
    traffic = np.unique(rng.integers(0, export[-1] // 2, 100_000) * 2)
    events = log(export=export, upload=export + rng.integers(290, 310, 30), traffic=traffic)
    live, now = ltddm.Forecaster(model=LTDDM().fit(events)), events.end + 30_000
    live.learn_one("export", now)
    assert live.status(now + 600).set_index("stream").loc["upload", "status"] == "overdue"


def recordings():
    import tasks

    return tasks.FROM_NOW | tasks.EXTRA


@pytest.mark.filterwarnings("ignore:.* merges ")
@pytest.mark.parametrize("name", recordings())
def test_a_simulation_of_a_real_recording_keeps_its_rate_and_its_rules(name, data):
    events = recordings()[name]().events
    model = LTDDM().fit(events)
    assert share_played(model, events, 8) == pytest.approx(1, abs=0.2)
    if re.match("junction", name):
        real, played = events.to_array(), model.simulate(5 * events.n_steps, seed=0)[0].to_array()
        apart = real.T.astype(int) @ real == 0
        assert ((played @ apart) & played).any(axis=1).mean() < 0.001
