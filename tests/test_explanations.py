"""What a network of hidden timers says of itself: sentences, tables and plots."""

import re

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
    assert "visit starts between door and the next lock" in lines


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
    told = re.fullmatch(r"0 is (.*) times as likely to start up to (.*) steps after 0 .*", lines[0])
    assert told and float(told[1]) == pytest.approx(5, 0.2) and 80 <= int(told[2]) <= 120


@pytest.mark.parametrize("delay", [0, 30])
def test_a_stimulus_is_told_with_its_true_delay(delay):
    steps, begins = np.arange(300), np.random.default_rng(0).integers(20, 200, 40)
    food = [Events.from_array(steps == t + delay, ["food"]) for t in begins]
    tones = [Events.from_array((steps >= t) & (steps < t + 60), ["tone"]) for t in begins]
    when = f"{delay} steps after" if delay else "when"
    assert said(food, stimuli=tones)[0] == f"food starts {when} tone starts"


def test_a_stimulus_is_told_with_its_true_delay_though_several_are_under_way():
    sent = np.zeros(30_000, bool)
    sent[np.random.default_rng(0).integers(3, 100, 500).cumsum()] = True
    assert said(np.roll(sent, 300), stimuli=sent)[0].startswith("0 starts 300 steps after")


def test_a_delay_is_not_told_from_a_later_cue():
    rng = np.random.default_rng(0)
    sent = (100 + rng.exponential(900, 2000)).cumsum().round()
    lines = said(Events.from_times({"a": sent, "b": sent + rng.integers(590, 611, 2000)}, 1))
    assert "b starts 590 to 610 after a starts" in lines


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


def test_the_plot_of_gains_has_round_ticks_and_the_users_own_values(tmp_path):
    pytest.importorskip("matplotlib")
    rng, days = np.random.default_rng(0), DAYS[:100]
    sky = rng.choice(["dry", "wet"], 100)
    counts = rng.poisson(np.where(sky == "wet", 20, 60))
    hours = pd.to_timedelta(rng.normal(13, 3, counts.sum()).clip(0, 23.9), "h").round("s")
    events = Events.from_times({"trip": days.repeat(counts) + hours}, start=days[0])
    model = LTDDM().fit(events, known=pd.DataFrame({"sky": sky}, days))
    ticks = {
        axes.get_title("left"): [tick.get_text() for tick in axes.get_xticklabels()]
        for axes in ltddm.plot_gains(model, path=tmp_path / "gains.png").axes
    }
    assert len(ticks["the time of day"]) >= 4
    assert all(re.fullmatch(r"\d\d:[03]0", tick) for tick in ticks["the time of day"])
    assert {"dry", "wet"} <= set(ticks["sky"])

    (axes,) = ltddm.plot_counts(model, events, "1D", path=tmp_path / "counts.png").axes
    inside, outside = (line.get_ydata() for line in axes.lines)
    assert sorted([*inside, *outside]) == sorted(counts[-91:-1]) and len(outside) < 20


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


DAYS = pd.date_range("2023-01-01", "2024-12-31")


@pytest.mark.parametrize(
    ("days", "rules"),
    [
        (DAYS[:300:3], ["on 1 day in every 3"]),
        (DAYS[1::28], ["on 1 day in every 28"]),
        (DAYS[(DAYS.day <= 7) & (DAYS.day_of_week == 0)], ["on Mon", "on day 1 to 7 of the month"]),
        (
            pd.date_range("2023", periods=24, freq="BME"),
            ["with 0 to 2 days of the month left", "of those days"],
        ),
        (pd.date_range("2020", periods=20, freq="QS"), ["on day 1 ", "in Jan, Apr, Jul or Oct"]),
        (DAYS[:200][DAYS[:200].day_of_week.isin([0, 2, 4])], ["on Mon, Wed or Fri"]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_timetable_is_told_by_its_rule(days, rules, seed):
    runs = days + pd.Timedelta("2h") + seconds(0, 60, len(days), seed)
    line = said(Events.from_times({"job": runs}, "1s"))[0]
    assert line.startswith("job starts at 02:00 to 02:01 ") and all(rule in line for rule in rules)
    assert ("of those days" in line) == ("of those days" in rules)


def test_a_timetable_that_is_often_skipped_says_how_often():
    days = DAYS[:400][np.random.default_rng(0).permutation(400) < 200]
    runs = days + pd.Timedelta("2h") + seconds(0, 60, 200)
    line = said(Events.from_times({"job": runs}, "1s"))[0]
    assert line == "job starts at 02:00 to 02:01; it does so on 50% of those days"


@pytest.mark.parametrize("often", [0.05, 0.15, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_a_cue_is_told_beside_a_timetable(often, seed):
    rng = np.random.default_rng(seed)
    failures = DAYS[rng.random(len(DAYS)) < often] + pd.Timedelta("6h")
    errors = failures[rng.random(len(failures)) < 0.95] - pd.Timedelta("1D")
    times = {"failure": failures, "error": errors + seconds(1, 3600, len(errors), seed)}
    lines = said(Events.from_times(times, "1s"))
    assert any(line.startswith("failure starts at 06:00; it does so on") for line in lines), lines
    assert any(re.match(r"failure starts 23\S* to 24 h after error", line) for line in lines), lines


def test_a_cue_of_a_cue_is_left_unsaid():
    rng = np.random.default_rng(0)
    a = rng.integers(300, 900, 400).cumsum()
    b = a + rng.integers(40, 60, 400)
    lines = said(Events.from_times({"a": a, "b": b, "c": b + rng.integers(10, 13, 400)}, 1))
    assert [line for line in lines if line[0] == "c"] == ["c starts 10 to 12 after b starts"]


def test_streams_that_exclude_one_another_are_said_to():
    edges = np.random.default_rng(0).integers(20, 200, 1200).cumsum().reshape(-1, 2)
    north = np.random.default_rng(1).random(600) < 0.5
    lines = said(Events.from_spans({"north": edges[north], "east": edges[~north]}, 1))
    assert "east does not start while north is ON" in lines


def factor(lines, ending):
    (line,) = (line for line in lines if line.endswith(ending))
    return float(line.split()[2])


def test_known_values_and_holidays_are_told_with_the_ratios_of_their_rates():
    rng, days = np.random.default_rng(0), DAYS[:300]
    sky, off = rng.choice(["{dry}", "wet"], 300), rng.random(300) < 0.1
    counts = rng.poisson(np.where(sky == "wet", 20, 60) * np.where(off, 0.25, 1))
    events = Events.from_times({"trip": days.repeat(counts) + seconds(0, 86400, counts.sum())})
    model = LTDDM(holidays=list(days[off])).fit(events, known=pd.DataFrame({"sky": sky}, days))
    lines = model.describe().splitlines()
    wet, rest = (counts[~own].mean() / counts[own].mean() for own in (sky == "wet", off))
    assert factor(lines, "when sky is {dry} as when sky is wet") == pytest.approx(wet, 0.05)
    assert factor(lines, "on other days as on holidays") == pytest.approx(rest, 0.05)


def test_events_that_share_a_step_all_count_in_a_ratio():
    rng, days = np.random.default_rng(0), DAYS[:140]
    counts = rng.poisson(np.where(days.day_of_week < 5, 120, 40))
    hours = pd.to_timedelta(rng.integers(0, 24, counts.sum()), "h")
    lines = said(Events.from_times({"trip": days.repeat(counts) + hours}, "1h"))
    assert factor(lines, "on Mon to Fri as otherwise") == pytest.approx(3, 0.1)


def test_figures_from_only_the_latest_events_are_said_to_be():
    beats = np.random.default_rng(0).integers(50, 60, 60_000).cumsum()
    assert said(Events.from_times({"beat": beats}, 1)) == [
        "beat starts 50 to 59 after it last started",
        "the times and shares above are those of 49,999 remembered events",
    ]


def test_a_flag_of_a_case_is_told_with_its_gain():
    rng = np.random.default_rng(0)
    urgent = rng.random(800) < 0.5
    waits = 1 + rng.exponential(np.where(urgent, 100, 400)).round()
    opened = pd.DataFrame({"case": range(800), "time": 0, "stream": "open", "urgent": urgent})
    rows = pd.concat([opened, opened.assign(time=waits, stream="close")])
    lines = said(ltddm.read_trials(rows, trial="case", features=["urgent"], step=1))
    ending = "when urgent is true as when urgent is false, other things being equal"
    assert factor(lines, ending) == pytest.approx(4, 0.25)


def test_the_phases_of_a_timer_have_names_that_differ():
    cues = START + pd.to_timedelta(seconds(200_000, 600_000, 400).to_numpy().cumsum())
    times = {"order": cues, "parcel": cues + seconds(104_000, 104_800, 400, seed=1)}
    gains = LTDDM().fit(Events.from_times(times, "1s")).gains_
    assert not gains.duplicated(["stream", "kind", "unit", "given", "phase"]).any()
    assert gains["phase"].str.fullmatch(r"1 d 4 h 5\d min.*").any()


@pytest.mark.parametrize(("rate", "when"), [(0.03, "before drug starts"), (0.075, "drug starts")])
def test_a_mild_effect_of_a_stimulus_is_told(rate, when):
    rng, dosed = np.random.default_rng(0), np.arange(60) % 2 == 1
    trials = [Events.from_array(rng.random(2000) < (rate if x else 0.05), ["cell"]) for x in dosed]
    [line] = said(trials, stimuli=[Events.from_array(np.full(2000, x), ["drug"]) for x in dosed])
    ratio = re.fullmatch(rf"cell is (\S+) times as likely to start .*{when} as otherwise", line)[1]
    assert float(ratio) == pytest.approx(max(rate / 0.05, 0.05 / rate), abs=0.15)
    assert ("before" in line) == (rate < 0.05)


def test_the_last_of_hundreds_of_events_is_no_ending():
    rng = np.random.default_rng(0)
    times = [{name: rng.uniform(0, 10, 200) for name in "ab"} for _ in range(12)]
    lines = said([Events.from_times(one, step=0.001) for one in times])
    assert len(lines) >= 2 and not any("ends after" in line for line in lines)
