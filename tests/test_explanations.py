"""What a network of hidden timers says of itself: sentences, tables and plots."""

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm import LTDDM, TDDM, Events
from ltddm.data.times import spoken_range
from ltddm.errors import InputError

START = pd.Timestamp("2025-01-01")


def seconds(low, high, count, seed=0):
    return pd.to_timedelta(np.random.default_rng(seed).integers(low, high, count), "s")


def said(data, **given):
    return LTDDM().fit(data, **given).describe().splitlines()


@pytest.fixture(scope="module")
def plant():
    pump = START + pd.to_timedelta(np.cumsum(seconds(3600, 14000, 300).to_numpy()))
    fan = pump + seconds(24 * 60, 26 * 60, 300, seed=1)
    spans = {
        "pump": zip(pump, pump + seconds(1800, 2400, 300, seed=2), strict=True),
        "fan": zip(fan, fan + pd.Timedelta("10min"), strict=True),
    }
    events = Events.from_spans(spans, "1s")
    return LTDDM().fit(events), events


def test_a_cue_is_told_with_its_delay(plant):
    lines = plant[0].describe().splitlines()
    assert lines[0] == "fan starts 24 to 26 min after pump starts"
    assert "fan stops 10 min after it started" in lines
    assert lines[0] in plant[0]._repr_html_()


@pytest.mark.parametrize(
    ("first", "every", "jitter", "words"),
    [
        ("04:00", "B", 300, "at 04:00 to 04:05 on Mon to Fri"),
        ("23:58", "D", 240, "at 23:58 to 00:02"),
    ],
)
def test_a_schedule_is_told_on_the_wall_clock(first, every, jitter, words):
    runs = pd.date_range(f"2025-01-01 {first}", "2025-07-01", freq=every)
    runs = (runs + seconds(0, jitter, len(runs))).tz_localize("Europe/Paris")
    assert f"backup starts {words}" in said(Events.from_times({"backup": runs}, "1s"))


def test_two_events_make_no_schedule():
    runs = pd.date_range("2025-01-01 16:00", periods=200, freq="D") + seconds(0, 600, 200)
    rare = runs[[20, 90]] + pd.Timedelta("1min")
    lines = said(Events.from_times({"job": runs, "rare": rare}))
    assert [line.split(":")[0] for line in lines if "rare " in line] == [
        "nothing foretells when rare starts"
    ]


def test_two_usual_intervals_are_told_apart():
    waits = np.tile([20, 20, 50], 60) + np.random.default_rng(0).integers(-1, 2, 180)
    lines = said(Events.from_times({"a": waits.cumsum()}, 1))
    assert "a starts 19 to 21 or 49 to 51 after it last started" in lines


def test_a_job_on_the_hour_is_told_with_its_interval():
    runs = pd.date_range(START, periods=300, freq="7h") + seconds(0, 20, 300)
    lines = said(Events.from_times({"job": runs}, "1s"))
    assert any(line.startswith("job starts 6.99") and " h after it last" in line for line in lines)


def test_a_steady_job_and_its_outcomes_are_told_with_their_times():
    rng, starts = np.random.default_rng(0), 300 * np.arange(400)
    ends, failed = starts + rng.integers(50, 71, 400), rng.random(400) < 0.15
    lines = said(Events.from_times({"job": starts, "ok": ends[~failed], "bad": ends[failed]}, 1))
    assert "job starts 300 after it last started" in lines
    for name in ("ok", "bad"):
        assert any(line.startswith(f"{name} starts 5") and "after job" in line for line in lines)


def test_what_comes_only_between_two_events_is_told():
    rng = np.random.default_rng(0)
    hours = rng.integers(200, 2000, 200).cumsum().reshape(-1, 2)
    visits = (
        np.unique(np.concatenate([rng.integers(a, b, (b - a) // 100) for a, b in hours]) // 2) * 2
    )
    lines = said(Events.from_times({"door": hours[:, 0], "lock": hours[:, 1], "visit": visits}, 1))
    assert "visit starts more often after door starts and before lock starts" in lines


def test_runs_of_one_length_have_no_pace():
    rng = np.random.default_rng(0)
    pump = rng.integers(90, 240, 270).cumsum()
    starts = {"pump": pump, "cooler": pump + rng.integers(19, 22, 270)}
    lines = said(Events.from_spans({name: np.c_[on, on + 15] for name, on in starts.items()}, 1))
    assert "cooler stops 15 after it started" in lines
    assert not any("pace" in line for line in lines)


def test_a_drifting_pace_is_told():
    waits = 300 + 100 * np.sin(np.arange(900) / 40) + np.random.default_rng(0).normal(0, 2, 900)
    assert "beat keeps to its own recent pace" in said(
        Events.from_times({"beat": waits.cumsum()}, 1)
    )


def test_a_stream_that_nothing_foretells_is_told_by_its_rate():
    times = np.random.default_rng(0).choice(10**6, 100, replace=False) * 10
    events = Events.from_times({"a": times, "b": []}, 1, start=-1, end=10**7 - 1)
    assert said(events) == [
        "nothing foretells when a starts: it comes once in 100000 on average",
        "b never switches",
    ]


def test_a_cue_that_seldom_leads_anywhere_says_so():
    cues = np.random.default_rng(0).integers(100, 900, 500).cumsum()
    chosen = np.random.default_rng(1).choice(cues, 100, replace=False)
    lines = said(Events.from_times({"click": cues, "sale": chosen + 7}, 1))
    assert "sale starts 7 after click starts; 20% of those cues lead to it" in lines


def test_a_cue_that_shifts_the_odds_is_no_promise():
    rng, steps = np.random.default_rng(0), np.arange(200_000)
    cues = np.isin(steps, rng.integers(300, 900, 400).cumsum())
    stirred = np.convolve(cues, np.ones(100))[: len(steps)] > 0
    lines = said(rng.random(len(steps)) < np.where(stirred, 0.02, 0.004), stimuli=cues)
    assert lines[0].startswith("0 is more likely to start within ")
    assert 80 <= int(lines[0].split()[7]) <= 120


@pytest.mark.parametrize("delay", [0, 30])
def test_a_stimulus_is_told_with_its_true_delay(delay):
    steps, begins = np.arange(300), np.random.default_rng(0).integers(20, 200, 40)
    food = [Events.from_array(steps == t + delay, ["food"]) for t in begins]
    tones = [Events.from_array((steps >= t) & (steps < t + 60), ["tone"]) for t in begins]
    assert said(food, stimuli=tones)[0] == f"food starts {delay} steps after tone starts"


def test_a_stimulus_is_told_with_its_true_delay_though_several_are_under_way():
    sent = np.zeros(30_000, bool)
    sent[np.random.default_rng(0).integers(3, 100, 500).cumsum()] = True
    assert said(np.roll(sent, 300), stimuli=sent)[0].startswith("0 starts about 300 steps after")


def test_a_delay_is_not_told_from_a_later_cue():
    rng = np.random.default_rng(0)
    sent = (100 + rng.exponential(900, 2000)).cumsum().round()
    lines = said(Events.from_times({"a": sent, "b": sent + rng.integers(590, 611, 2000)}, 1))
    assert any(line.startswith(("b starts about 59", "b starts about 60")) for line in lines), lines


def test_the_phases_of_a_delay_are_in_the_unit_of_the_data():
    rng = np.random.default_rng(0)
    sent = (2 + rng.exponential(8, 600)).cumsum().round(2)
    times = {"sent": sent, "arrived": (sent + rng.normal(30, 0.2, 600)).round(2)}
    gains = LTDDM().fit(Events.from_times(times, 0.01)).gains_
    rows = gains[gains["timer"].str.startswith("the time past") & (gains["events"] > 20)]
    assert -0.5 < rows["high"].min() < 0 < rows["low"].max() < 0.6
    assert rows["phase"].astype(float).between(-1, 1).all()


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        ("24min 6s", "25min 54s", "24 to 26 min"),
        ("9s", "195s", "9 s to 3.3 min"),
        ("0s", "40s", "0 to 40 s"),
        ("3599s", "3602s", "59.98 to 60.04 min"),
        ("1h", "1h", "1 h"),
    ],
)
def test_a_range_is_rounded_outwards(low, high, words):
    assert spoken_range(pd.Timedelta(low), pd.Timedelta(high)) == words


def test_the_tables_give_the_drift(plant):
    model, events = plant
    gains = model.gains_
    assert (gains.groupby(["stream", "kind", "unit"])["events"].sum() >= 299).all()
    fan = gains.query("stream == 'fan' and kind == 'on' and events > 0")
    fan = fan[fan["unit"] == fan["unit"].iloc[0]]
    assert fan["low"].min() < 24.1 * 60 and fan["high"].max() > 25.9 * 60
    assert fan["gain"].median() > 100

    hidden = model.trace(events[:2000]).query("layer == 'hidden'")["unit"]
    assert set(hidden) == set(gains["unit"]) and hidden.nunique() == model.n_hidden_
    assert model.rates_.shape == (4, 1) and model.noise_.isna().all(axis=None)
    assert len(model.history_) == 1 and TDDM().fit(events).gains_.empty


def test_base_rates_can_be_set_by_hand():
    events = Events.from_times({"a": np.random.default_rng(0).choice(10**6, 50) * 10}, 1)
    model = LTDDM().fit(events)
    before = model.forecast(events, within=100)["chance"].item()
    model.rates_ = model.rates_ * 3
    assert model.forecast(events, within=100)["chance"].item() == pytest.approx(3 * before, 0.02)


def test_the_plots_draw_the_models_own_numbers(plant, tmp_path):
    pytest.importorskip("matplotlib")
    model, events = plant
    axes = ltddm.plot_gains(model, ["fan"], path=tmp_path / "gains.png").axes[0]
    assert axes.get_ylabel() == "fan starts"
    assert np.isin(axes.patches[0].get_data().values, model.gains_["gain"]).all()

    pump, fan = ltddm.plot_forecast(model, events, "10min", path=tmp_path / "chances.png").axes
    highest = [row.collections[0].get_paths()[0].vertices[:, 1].max() for row in (pump, fan)]
    assert highest[0] < 0.9 < highest[1]
    assert 11 <= len(fan.collections[1].get_segments()) <= 15

    with pytest.raises(InputError, match="no hidden timer"):
        ltddm.plot_gains(TDDM().fit(events))
    with pytest.raises(InputError, match="one sequence"):
        ltddm.plot_forecast(model, [events])


def test_a_stream_that_leads_the_others_is_told_by_its_own_interval():
    rng = np.random.default_rng(0)
    pump = rng.integers(90, 240, 270).cumsum()
    starts = {"pump": pump, "cooler": pump + rng.integers(19, 22, 270)}
    spans = {name: zip(times, times + 15, strict=True) for name, times in starts.items()}
    lines = said(Events.from_spans(spans, 1))
    assert any(line.startswith("pump starts") for line in lines), lines


def test_a_job_at_the_end_of_each_month_is_told_once():
    late = pd.to_timedelta(np.random.default_rng(0).integers(7200, 7260, 24), "s")
    runs = pd.date_range("2022-01-31", periods=24, freq="ME") + late
    said = LTDDM().fit(Events.from_times({"payroll": runs}, "1s")).describe()
    assert said == "payroll starts at 02:00 to 02:01 on the last day of the month"
