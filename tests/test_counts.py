"""Events that share a step, and how many will come."""

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm import LTDDM, TDDM, Events

START = pd.Timestamp("2025-01-06")
DAY = pd.Timedelta(days=1)


def test_every_event_is_kept_however_many_share_a_step_or_its_neighbour():
    events = Events.from_times({"trip": [0, 0, 0, 60, 60, 61]})
    assert events.to_frame()["start"].tolist() == [0, 0, 0, 60, 60, 61]
    assert "6 events" in repr(events) and "3 events" in repr(events[1:]) and events.step == 1
    assert len(events[:30].join(events[30:]).to_frame()) == 6


def test_the_papers_network_says_what_it_joins():
    with pytest.warns(UserWarning, match="merges 3 of 6 events"):
        TDDM().fit(Events.from_times({"trip": [0, 0, 0, 60, 60, 61]}))


def arrivals(rng, daily, step):
    """So many on each day, mostly around noon."""
    days = pd.date_range(START, periods=len(daily)).repeat(rng.poisson(daily))
    hours = pd.to_timedelta(rng.normal(12, 3, len(days)).clip(0, 23.9), "h")
    return Events.from_times({"trip": (days + hours).floor(step)}, step)


def weekly(rng, step):
    return arrivals(rng, np.where(np.arange(84) % 7 < 5, 300, 100), step)


def followed(rng):
    pump = rng.exponential(200, 600).round().cumsum()
    return Events.from_times({"pump": pump, "fan": (pump + 25).repeat(rng.integers(1, 4, 600))}, 1)


def lasting(rng):
    edges = rng.integers(20, 60, 300).cumsum().reshape(-1, 2)
    return Events.from_spans({"pump": edges}, 1)


WORLDS = {
    "seconds": (lambda rng: weekly(rng, "1s"), "3D"),
    "minutes": (lambda rng: weekly(rng, "1min"), "3D"),
    "hours": (lambda rng: weekly(rng, "1h"), "3D"),
    "days": (lambda rng: weekly(rng, "1D"), "7D"),
    "followed briefly": (followed, 600),
    "followed": (followed, 40_000),
    "lasting": (lasting, 1000),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("world", WORLDS)
def test_count_agrees_with_simulate(world, seed):
    make, within = WORLDS[world]
    model = LTDDM().fit(events := make(np.random.default_rng(seed)))
    rows = model.count(events, within).set_index("stream")
    played = model.simulate(within, 200, seed, prime=events)
    counts = pd.DataFrame([one.counts() for one in played], columns=events.names)
    assert rows["expected"].to_numpy() == pytest.approx(counts.mean().to_numpy(), rel=0.1)
    assert ((rows["low"] <= counts) & (counts <= rows["high"])).mean().min() > 0.75


@pytest.mark.parametrize("step", ["1s", "1min", "1h", "1D"])
def test_a_days_count_is_the_same_at_any_step(step):
    model = LTDDM().fit(events := weekly(np.random.default_rng(0), step))
    eves = pd.date_range(START + 84 * DAY, periods=7) - events.step
    rows = model.count(events, "1D", eves)
    assert rows["expected"].tolist() == pytest.approx([300] * 5 + [100] * 2, rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_level_that_wanders_is_followed_and_stays_in_the_band(seed):
    rng = np.random.default_rng(seed)
    daily = 200 * np.exp(rng.normal(0, 0.06, 300).cumsum() + rng.normal(0, 0.1, 300))
    events, days = arrivals(rng, daily, "1min"), pd.date_range(START, periods=300)[150:]
    model = LTDDM().fit(events.between(end=days[0]))
    rows = model.count(events, "1D", days - events.step)
    counts = events.to_frame()["start"].dt.floor("D").value_counts().sort_index()
    # Exponential smoothing is the best forecast of such a level, and this is its best weight.
    came, smoothed = counts[days].to_numpy(), counts.ewm(alpha=0.4).mean().shift()[days]
    assert np.abs(rows["expected"] - came).mean() < 1.2 * np.abs(smoothed - came).mean()
    assert 0.8 < ((rows["low"] <= came) & (came <= rows["high"])).mean() < 0.98
    # The level is a part of where a model stands, so later data alone gives the same.
    later = model.count(events.between(days[0]), "1D", days[1:] - events.step)
    assert later["expected"].to_numpy() == pytest.approx(rows["expected"][1:].to_numpy(), rel=0.01)


def scattered(rng, daily, first, last):
    """So many on each day, between these seconds of it."""
    days = pd.date_range(START, periods=len(daily)).repeat(rng.poisson(daily))
    return days + pd.to_timedelta(rng.integers(first, last, len(days)), "s")


@pytest.mark.parametrize("seconds", [1, 20])
def test_a_batch_job_that_takes_seconds_is_counted_beside_the_days_work(seconds):
    rng, days = np.random.default_rng(0), pd.date_range(START, periods=98)
    batch = scattered(rng, np.full(98, 50), 7 * 3600, 7 * 3600 + seconds)
    work = scattered(rng, np.full(98, 100), 9 * 3600, 17 * 3600)
    model = LTDDM().fit(events := Events.from_times({"task": batch.append(work)}, "1s"))
    for hour, came in ((0, 50), (8, 100)):
        rows = model.count(events, "9h", days[-8:-1] + pd.Timedelta(hours=hour))
        assert rows["expected"].tolist() == pytest.approx([came] * 7, rel=0.25)


def weekly_counts(daily, learned, seed=0, known=None):
    """Each later week's count as it was foreseen, over its true mean."""
    times = scattered(np.random.default_rng(seed), daily, 9 * 3600, 17 * 3600)
    events, weeks = Events.from_times({"sale": times}, "1s"), np.arange(learned, len(daily) - 7, 7)
    model = LTDDM().fit(events.between(end=START + learned * DAY), known=known)
    rows = model.count(events, "7D", START + pd.to_timedelta(weeks, "D"))
    return rows["expected"].to_numpy() / [daily[day : day + 7].sum() for day in weeks]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", ["growth", "launch", "growth with bills"])
def test_a_trend_is_not_put_down_to_the_days_of_the_month(shape, seed):
    days = pd.date_range(START, periods=430)
    daily = np.geomspace(10, 700, len(days)) * np.where(days.day_of_week < 5, 1, 0.4)
    if shape == "launch":
        daily = np.where(np.arange(len(days)) < 365, 0.05, 200)
    if shape == "growth with bills":
        daily = daily * np.where(days.day == 1, 6, 1)
    assert weekly_counts(daily, 400, seed) == pytest.approx(1, rel=0.25)


def test_a_known_value_that_changes_slowly_is_not_lost_in_the_trend():
    closed = np.arange(450) % 120 >= 80
    known = pd.DataFrame({"vacation": closed.astype(int)}, pd.date_range(START, periods=450))
    assert weekly_counts(np.where(closed, 50, 100), 300, known=known) == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("factor", [0.4, 3])
def test_a_lasting_shift_is_followed_though_training_had_none(factor):
    daily = np.where(np.arange(440) < 400, 50, 50 * factor)
    assert weekly_counts(daily, 400)[2:] == pytest.approx(1, rel=0.2)


def test_one_days_rush_is_not_taken_for_a_lasting_shift():
    daily = np.where(np.arange(440) == 406, 250, 50)
    assert weekly_counts(daily, 400)[2:] == pytest.approx(1, rel=0.1)


def test_learning_on_keeps_the_week_of_a_stream_that_fills_the_memory_in_days(tmp_path):
    daily = np.where(pd.date_range(START, periods=54).day_of_week < 5, 8000, 3000)
    times = scattered(np.random.default_rng(0), daily, 0, 86_400)
    events, cut = Events.from_times({"call": times}, "1s"), START + 42 * DAY
    LTDDM().fit(events.between(end=cut)).save(tmp_path / "model")
    model = ltddm.load(tmp_path / "model").partial_fit(events.between(cut, cut + 3 * DAY))
    days = pd.date_range(cut + 4 * DAY, periods=7)
    rows = model.count(events.between(cut + 3 * DAY), "1D", days)
    assert rows["expected"].to_numpy() == pytest.approx(daily[46:53], rel=0.1)


@pytest.mark.parametrize("days", [7, 14, 30])
def test_a_long_timetable_is_counted_exactly(days):
    times = pd.date_range(START, periods=240, freq=days * DAY)
    events = Events.from_times({"report": times})
    rows = LTDDM().fit(events.between(end=times[220])).count(events, 4 * days * DAY, times[220:230])
    assert rows["expected"].to_numpy() == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("share", [0.5, 0.6, 0.7, 0.8])
def test_real_events_on_the_hour_are_counted_steadily(share, data):
    times = pd.read_parquet(data / "jobs/sepsis.parquet")["time"].sort_values()
    events, cut = Events.from_times({"care": times}), times.iloc[int(share * len(times))].floor("D")
    weeks = pd.date_range(cut, periods=9, freq="7D")
    rows = LTDDM().fit(events.between(end=cut)).count(events, "7D", weeks[:-1])
    came = np.diff(times.searchsorted(weeks))
    assert np.abs(rows["expected"] - came).mean() < 0.3 * came.mean()


@pytest.mark.parametrize("seed", range(2))
def test_a_stream_of_bursts_is_counted_at_the_level_to_which_it_has_grown(seed):
    rng = np.random.default_rng(seed)
    firsts = scattered(rng, np.geomspace(0.1, 3, 3000), 0, 86_400)
    times = firsts.repeat(rng.geometric(0.5, len(firsts)))
    times = (times + pd.to_timedelta(rng.integers(0, 600, len(times)), "s")).sort_values()
    weeks = pd.date_range(START + 2600 * DAY, periods=51, freq="7D")
    events = Events.from_times({"commit": times}, "1s")
    rows = LTDDM().fit(events.between(end=weeks[0])).count(events, "7D", weeks[:-1])
    came = np.diff(times.searchsorted(weeks))
    assert rows["expected"].mean() == pytest.approx(came.mean(), rel=0.2)
    assert ((rows["low"] <= came) & (came <= rows["high"])).mean() > 0.75


def test_a_saved_model_counts_as_it_did(tmp_path):
    events = weekly(np.random.default_rng(0), "1min")
    past, later = events[:100_000], events[100_000:]
    (model := LTDDM().fit(past)).save(tmp_path / "trips")
    again = ltddm.load(tmp_path / "trips").count(later, "1D")
    pd.testing.assert_frame_equal(again, model.count(later, "1D"))


def test_a_group_is_counted_together_and_a_cue_shows_at_once():
    model = LTDDM().fit(events := followed(np.random.default_rng(0)))
    pump = events.to_frame().query("stream == 'pump'")["start"]
    at = pump[(pump.diff() > 100).to_numpy()].iloc[-1]
    rows = model.count(events, 30, at, {"fan": "fan", "pump": "pump", "both": ["pump", "fan"]})
    fan, pump, both = rows["expected"]
    assert fan == pytest.approx(2, abs=0.2) and both == pytest.approx(fan + pump)


def test_trials_are_counted_to_their_ends():
    rng = np.random.default_rng(0)
    visits = (rng.integers(5, 15, count).cumsum() for count in rng.geometric(0.25, 1000))
    model = LTDDM().fit([Events.from_times({"visit": times}, 1) for times in visits])
    rows = model.count([Events.from_times({"visit": [8]}, 1)], 10_000, at=[8, 500])
    assert rows["expected"].tolist() == pytest.approx([3, 0], abs=0.4)
    assert rows["low"].tolist() == [0, 0] and 8 <= rows["high"][0] <= 14 and rows["high"][1] == 0


@pytest.mark.parametrize("model", [LTDDM(), TDDM()], ids=repr)
def test_the_papers_network_counts_too(model):
    ticks = Events.from_times({"tick": range(0, 300, 10)})
    assert model.fit(ticks).count(ticks, 105)["expected"][0] == pytest.approx(10, abs=0.1)


def test_the_command_line_counts_with_what_is_known(run, tmp_path):
    rng = np.random.default_rng(0)
    rain = pd.Series(rng.random(62) < 0.3, pd.date_range(START, periods=62), name="rain")
    rain.iloc[-2:] = True
    trips = arrivals(rng, np.where(rain[:60], 50, 200), "1min").to_frame()
    trips[["start", "stream"]].to_csv("trips.csv", index=False)
    rain[:60].astype(int).rename_axis("date").to_csv("past.csv")
    rain[55:].astype(int).rename_axis("date").to_csv("next.csv", sep=";", date_format="%d %b %Y")
    run("fit trips.csv --known past.csv --holidays US -o trips.ltddm")
    ask = "forecast trips.csv --model trips.ltddm --count --within 1d --format csv"
    assert "what is known ahead ends at" in run(ask, status=2).err
    said = run(f"{ask} --known next.csv --plot counts.png").out
    assert float(said.splitlines()[1].split(",")[2]) == pytest.approx(50, rel=0.2)
    assert (tmp_path / "counts.png").stat().st_size
