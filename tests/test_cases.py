"""Cases that end, histories that are still open, and fleets."""

import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ltddm
from ltddm import LTDDM, TDDM, Events, read_trials
from ltddm.errors import InputError

START, HOUR, DAY = pd.Timestamp("2025-01-01"), pd.Timedelta("1h"), pd.Timedelta("1D")


def table(rows):
    return pd.DataFrame(rows, columns=["case", "activity", "time"])


def openings(rng, count, days=200):
    return START + pd.to_timedelta(np.sort(rng.integers(0, days * 1440, count)), "min")


def tickets(count=600, seed=0):
    """Each is assigned after one or two hours, and closed one to three days after that."""
    rng, rows = np.random.default_rng(seed), []
    for case, opened in enumerate(openings(rng, count)):
        assigned = opened + pd.Timedelta(rng.integers(60, 120), "min")
        closed = assigned + pd.Timedelta(rng.integers(1440, 4320), "min")
        rows += [(case, "open", opened), (case, "assign", assigned), (case, "close", closed)]
    return table(rows)


def orders(count=1000):
    rng, rows = np.random.default_rng(0), []
    for case, placed in enumerate(openings(rng, count)):
        then = placed + pd.Timedelta(rng.integers(60, 600), "min")
        rows += [
            (f"o{case}", "place", placed),
            (f"o{case}", "pack" if case % 5 else "cancel", then),
        ]
    return table(rows)


def customers():
    """Of a thousand, 900 buy once, and the rest about every ten days."""
    rng, rows = np.random.default_rng(0), []
    for case, first in enumerate(rng.integers(0, 60, 1000)):
        days = first + np.r_[0, rng.geometric(0.1, 80).cumsum()][: 81 if case % 10 == 0 else 1]
        rows += [(case, "buy", START + day * DAY) for day in days[days < 425]]
    return table(rows)


@pytest.fixture(scope="module")
def desk():
    cases = read_trials(tickets(), trial="case")
    return cases, LTDDM().fit(cases)


def test_a_closed_ticket_has_ended_and_nothing_comes_again(desk):
    cases, model = desk
    for at in (None, cases[0].end):
        row = model.outlook(cases[:1], at, within="30d").iloc[0]
        assert row["ended"] > 0.99 and row["chance"] < 0.01 and row["remaining_high"] == 0 * DAY
        rows = model.forecast(cases[:1], at, within="30d")
        assert rows["chance"].max() < 0.01 and rows["predicted"].isna().all()
    assert model.predict(cases[:3]).query("actual.isna() and kind == 'on'").predicted.isna().all()
    assert (model.surprise(cases[:3], unfinished=True)["what"] == "on time").all()


def test_an_open_ticket_has_its_next_activity_and_its_time_left(desk):
    cases, model = desk
    row = model.outlook(cases[:1], cases[0].start, within="3h").iloc[0]
    assert row["ended"] < 0.01 and row["next_stream"] == "assign" and row["chance"] > 0.98
    assert (row["next_time"] - row["at"]) / HOUR == pytest.approx(1.5, abs=0.1)
    days = [row[name] / DAY for name in ("remaining_low", "remaining", "remaining_high")]
    assert days == pytest.approx([1.16, 2.06, 2.96], abs=0.2)


def test_a_table_keeps_the_order_and_the_ids_and_leaves_out_what_has_not_begun(desk):
    cases, model = desk
    at = [cases[300].start, cases[5].start]
    rows = model.outlook([cases[300], cases[5], cases[599]], at)
    assert list(rows)[:4] == ["trial", "id", "at", "ended"]
    assert rows[["trial", "id"]].to_numpy().tolist() == [[0, 300], [1, 5], [1, 5]]
    assert set(model.forecast(cases[:9], cases[3].start)["id"]) == {0, 1, 2, 3}
    assert cases[7][:5].id == cases[7].between(end=START).id == cases[7].select("open").id == 7
    assert model.outlook(cases[:2])["at"].tolist() == [tickets()["time"].max()] * 2


def test_nothing_after_the_moment_changes_an_outlook(desk):
    cases, model = desk
    at = cases[9].start + 5 * HOUR
    known = cases[9].between(end=at + cases[9].step)
    assert_frame_equal(model.outlook([known], within="1D"), model.outlook([cases[9]], at, "1D"))


def test_tickets_that_are_still_open_are_not_taken_to_have_ended():
    rows = tickets(2000)
    cases = read_trials(rows[rows["time"] < START + 6 * DAY], trial="case")
    found = LTDDM().fit(cases).outlook(cases)
    closed = np.array([case.select("close").spans.on.size for case in cases]) > 0
    assert 0.2 < closed.mean() < 0.8
    assert found["ended"][~closed].max() < 0.2 and found["ended"][closed].min() > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_an_export_of_the_cases_that_closed_lately_shows_that_they_end(seed):
    """Its older closings are only those that were reopened, as one in ten is."""
    rng, rows = np.random.default_rng(seed), []
    for case, day in enumerate(rng.uniform(0, 2000, 20_000)):
        names = ["open", "close", *["reopen", "close"] * (rng.geometric(0.9) - 1)]
        days = day + rng.lognormal(3.5, 1.5, len(names)).cumsum()
        if 1900 < days[-1] < 2000:
            rows += [
                (case, name, START + int(own) * DAY) for name, own in zip(names, days, strict=True)
            ]
    cases = read_trials(table(rows), trial="case", stream="activity")
    found = LTDDM().fit(cases).outlook(cases)
    assert found["ended"].min() > 0.8 and found["remaining"].median() == 0 * DAY


@pytest.mark.parametrize("days", [60, 61, 62])  # up to Saturday, Sunday and Monday
def test_a_fleet_that_rests_as_its_log_stops_has_not_ended(days):
    rng = np.random.default_rng(days)
    times = START + pd.to_timedelta(rng.integers(0, days * 1440, 40_000), "min")
    rows = pd.DataFrame({"machine": rng.integers(0, 200, len(times)), "time": times})
    rows = rows[(times.day_of_week < 5) | (rng.random(len(times)) < 0.05)]
    fleet = read_trials(rows, trial="machine")
    assert LTDDM().fit(fleet).outlook(fleet)["ended"].max() < 0.05


def test_a_log_too_large_to_remember_is_not_judged_by_its_youngest_cases():
    """The latest 50,000 events are of cases that have only just been opened."""
    old = tickets(3000)
    opened = old["time"].max() + pd.to_timedelta(np.arange(50_000) % 30, "min")
    new = pd.DataFrame({"case": 3000 + np.arange(50_000), "activity": "open", "time": opened})
    cases = read_trials(pd.concat([old, new]), trial="case")
    model = LTDDM().fit(cases)
    (row,) = model.outlook(cases[-1:]).itertuples()
    assert row.ended < 0.05
    assert 1.5 * DAY < row.remaining < 2.5 * DAY
    assert "close starts 1 to 3 d after assign starts" in model.describe()


def test_an_end_gives_what_a_table_that_stops_there_does():
    rows, end = tickets(), START + 100 * DAY
    with pytest.warns(UserWarning, match="outside start and end"):
        cases = read_trials(rows, trial="case", end=end)
    found = LTDDM().fit(cases).outlook(cases)
    closed = rows[rows["activity"] == "close"].set_index("case")["time"] < end
    assert ((found["ended"] > 0.5) == closed[found["id"]].to_numpy()).all()


def test_an_order_is_packed_or_else_cancelled():
    cases = read_trials(orders(), trial="case")
    model = LTDDM().fit(cases)
    rows = model.forecast([case[:1] for case in cases[:20]], within="2D").groupby("stream")
    assert rows["chance"].mean().tolist() == pytest.approx([0.2, 0.8, 0], abs=0.03)
    assert rows["next"].mean().tolist() == pytest.approx([0.2, 0.8, 0], abs=0.03)
    assert rows["predicted"].count().tolist() == [0, 20, 0]
    played = np.array([one.spans.counts() for one in model.simulate("30D", 500, seed=0)])
    assert (played.sum(axis=1) == 2).mean() > 0.99
    assert "a case ends after pack 100% of the time, which makes 80% of all" in model.describe()


def test_customers_who_bought_once_long_ago_have_left():
    cases = read_trials(customers(), trial="case")
    assert cases[0].step == DAY
    model = LTDDM().fit(cases)
    chance, loyal = model.outlook(cases, within="90D")["chance"], np.arange(1000) % 10 == 0
    assert chance[~loyal].max() < 0.02 and chance[loyal].mean() > 0.9
    assert "00:00" not in model.describe() and set(model.forecast(cases[:1])["kind"]) == {"on"}


def test_a_case_has_ended_unless_something_more_will_come():
    rng, rows = np.random.default_rng(0), []
    for case, opened in enumerate(openings(rng, 1000, days=10)):
        steps = [step for step in "abcdef" if rng.random() < 0.5]
        times = opened + pd.to_timedelta(rng.integers(10, 600, 6).cumsum(), "min")
        rows += zip(itertools.repeat(case), steps, times)
    cases = read_trials(table([row for row in rows if row[2] < START + 10 * DAY]), trial="case")
    outlook = LTDDM().fit(cases).outlook(cases, within="100D")
    assert (outlook["ended"] + outlook["chance"]).to_numpy() == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(("typical", "spread"), [(9, 1), (8, 2)])
def test_a_log_that_is_short_beside_its_waits_does_not_keep_most_cases_open(typical, spread):
    rng, rows, now = np.random.default_rng(0), [], START + 40 * DAY
    for case, opened in enumerate(openings(rng, 1000, days=40)):
        waits = rng.lognormal(typical, spread, rng.geometric(0.5) - 1).clip(max=1e6).round()
        rows += [(case, "call", opened + pd.Timedelta(minutes=t)) for t in [0, *waits.cumsum()]]
    cases = read_trials(table([row for row in rows if row[2] < now]), trial="case")
    still_open = len({case for case, _, time in rows if time >= now})
    said = (1 - LTDDM().fit(cases).outlook(cases)["ended"]).sum()
    assert said == pytest.approx(still_open, rel=0.35)


def test_a_backtest_tells_a_model_that_knows_of_endings_from_one_that_does_not():
    cases = read_trials(customers(), trial="case")
    right, wrong = (m.fit(cases).evaluate(cases, within="90D") for m in (LTDDM(), TDDM()))
    assert right["brier"].mean() < 0.6 * right["plain_brier"].mean() < wrong["brier"].mean()
    assert right["in_band"].mean() > 0.85


def test_a_backtest_of_one_sequence_scores_the_forecasts_of_its_moments():
    times = np.random.default_rng(0).integers(90, 111, 400).cumsum()
    events = Events.from_times({"job": times}, step=1)
    model = LTDDM().fit(events)
    row, ends = (own for _, own in model.evaluate(events, within=30).iterrows())
    assert row["plain_brier"] == pytest.approx(0.3 * 0.7, abs=0.02) and row["brier"] < 0.06
    assert 0.88 < row["in_band"] < 0.97 and np.isnan(ends["brier"])
    with pytest.raises(InputError, match="longer than the data"):
        model.evaluate(events, within=10**6)


def test_dates_that_follow_one_another_are_each_an_event():
    days = START + pd.to_timedelta(np.flatnonzero(np.random.default_rng(0).random(400) < 0.7), "D")
    events = Events.from_times({"buy": days})
    assert events.step == DAY and events.to_array().sum() == len(days)
    rows = LTDDM().fit(events).forecast(events, within="1D")
    assert rows["chance"].tolist() == pytest.approx([0.7], abs=0.1)


def test_a_fleet_that_never_ends_is_not_said_to():
    rng = np.random.default_rng(0)
    hours = [(k, h) for k in range(60) for h in rng.choice(4000, 40, replace=False)]
    cases = read_trials(table([(k, "fault", START + h * HOUR) for k, h in hours]), trial="case")
    rows = LTDDM().fit(cases).outlook(cases, within="100h")
    assert (rows["ended"] == 0).all() and rows["remaining"].isna().all()
    assert rows["chance"].mean() == pytest.approx(1 - np.exp(-1), abs=0.05)


def short_trials():
    rng = np.random.default_rng(0)
    times = [np.r_[0, rng.integers(2, 5, rng.integers(0, 3)).cumsum()] for _ in range(200)]
    return [Events.from_times({"a": own}, step=1) for own in times]


def test_the_likelihoods_of_all_ways_for_an_open_trial_to_go_sum_to_one():
    model = LTDDM().fit(short_trials())
    ways = [np.r_[1, bits] for bits in itertools.product([0, 1], repeat=7)]
    assert sum(np.exp(model.log_likelihood([way])) for way in ways) == pytest.approx(1)
    whole, first = np.r_[1, 0, 0, 1, 0, 0, 0, 0], 3
    parts = model.log_likelihood(whole[:first]) + model.log_likelihood(
        whole[first:], prime=whole[:first]
    )
    assert parts == pytest.approx(model.log_likelihood(whole))


def test_a_trial_that_stops_at_its_last_event_is_scored_as_one_that_goes_on():
    model, trial = LTDDM().fit(short_trials()), Events.from_times({"a": [0, 3, 5]}, step=1)
    assert model.log_likelihood([trial]) == pytest.approx(
        -model.surprise([trial])["surprise"].sum()
    )
    assert model.log_likelihood([trial]) == pytest.approx(2 * np.log(1 / 3), abs=0.3)


def test_an_ending_is_saved_and_learns_on(desk, tmp_path):
    cases, model = desk
    model.save(tmp_path / "model")
    loaded, at = ltddm.load(tmp_path / "model"), cases[20].start
    assert_frame_equal(loaded.outlook(cases, at), model.outlook(cases, at))
    learned = LTDDM().fit(cases[:100]).partial_fit(cases[100:130])
    assert learned.outlook(cases[:1])["ended"].item() > 0.99


def test_the_papers_network_has_no_outlook(desk):
    with pytest.raises(InputError, match="needs hidden timers"):
        TDDM().fit(desk[0]).outlook(desk[0])


def test_the_commands_give_a_row_for_each_case_with_the_open_ones_first(run):
    rows = tickets()
    rows[rows["time"] < START + 100 * DAY].to_csv("log.csv", index=False)
    said = run("fit log.csv --trial case -o model --within 1d --format csv")
    scores = pd.read_csv(io.StringIO(said.out)).set_index("stream").loc["close"]
    assert scores["brier"] <= scores["plain_brier"] and "within 1 d" in said.err
    found = pd.DataFrame(json.loads(run("forecast log.csv --model model --format json").out))
    assert found["trial"].is_unique and len(found) == (rows["time"][::3] < START + 100 * DAY).sum()
    going = found["ended"] < 0.5
    assert going.any() and going.is_monotonic_decreasing
    assert found["next_time"][going].is_monotonic_increasing
    earlier = run("forecast log.csv --model model --trial case --now 2025-01-10 --format json")
    assert len(json.loads(earlier.out)) == (rows["time"][::3] <= START + 9 * DAY).sum()


@pytest.mark.parametrize("at", [None, START + 50 * DAY])
def test_a_cluster_answers_as_one_process_does(desk, at):
    frames = pytest.importorskip("dask.dataframe")
    from ltddm import cluster

    rows, model = tickets(80, seed=1).sort_values("time", ignore_index=True), desk[1]
    found = cluster.outlook(model, frames.from_pandas(rows, 4), "case", at=at, within="1D")
    assert_frame_equal(found, model.outlook(read_trials(rows, trial="case"), at, "1D"))


@pytest.mark.parametrize(("name", "next_right"), [("fines", 0.775), ("sepsis", 0.69)])
def test_real_processes_are_foretold(name, next_right, data):
    import cases

    scores = cases.PROCESSES[name].ours()
    assert scores["next"] >= next_right and scores["brier"] <= 0.052 and scores["band"] >= 0.85


def test_real_customers_are_foretold(data):
    import cases

    assert cases.our_customers()["brier"] <= 0.164


@pytest.mark.parametrize("unit", ["D", "W"])  # in weeks, the errors add up to over 292 years
def test_fit_does_not_judge_by_cases_too_new_to_show_their_waits(run, unit):
    rng = np.random.default_rng(0)
    placed = np.sort(rng.uniform(0, 100, 10_000))
    days = {"place": placed, "ship": placed + rng.gamma(4, 8, len(placed))}
    rows = pd.DataFrame(days).rename_axis("case").stack().rename_axis(["case", "event"])
    times = START + pd.to_timedelta(rows[rows < 100], unit).dt.round("min")
    times.rename("time").to_csv("log.csv")
    table = json.loads(run("fit log.csv --trial case -o model --format json").out)
    (row,) = [row for row in table if row["stream"] == "ship"]
    assert row["spans"] > 100 and row["ratio"] < 1.1
