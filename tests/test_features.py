"""Features, what is known ahead, and holidays."""

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm import LTDDM, TDDM, Events
from ltddm.errors import InputError

START = pd.Timestamp("2025-01-06")


def orders(rng, count=600, regions=("north", "south", "west")):
    """Large orders are mostly checked before they ship, and those of the south ship late."""
    amount, region = rng.uniform(0, 100, count).round(), rng.choice(regions, count)
    checked = rng.random(count) < np.where(amount > 60, 0.9, 0.1)
    delay = rng.integers(20, 30, count) + 40 * (region == "south")
    placed = pd.DataFrame({"case": range(count), "event": "place", "time": 0, "region": region})
    rows = [
        placed.assign(amount=amount),
        placed[checked].assign(event="check", time=rng.integers(3, 9, checked.sum())),
        placed.assign(event="ship", time=delay),
    ]
    return pd.concat(rows).sort_values(["case", "time"], ignore_index=True)


def cases_of(rows, features=("amount", "region")):
    return ltddm.read_trials(rows, "case", stream="event", step=1, features=list(features))


def order(amount, region):
    rows = {"case": 0, "event": ["place"], "time": 0, "amount": amount, "region": region}
    (case,) = cases_of(pd.DataFrame(rows))
    return [case.select(["place", "check", "ship"], silent=True)]


@pytest.fixture(scope="module")
def shop():
    return LTDDM().fit(cases_of(orders(np.random.default_rng(0))))


def chance(model, case, stream, within):
    return model.forecast(case, within=within, streams=[stream])["chance"][0]


def test_a_number_and_a_category_move_the_answers(shop):
    assert chance(shop, order(90, "north"), "check", 15) == pytest.approx(0.9, abs=0.1)
    assert chance(shop, order(20, "north"), "check", 15) == pytest.approx(0.1, abs=0.07)
    # The region is on every row, and a played check must not change it.
    assert chance(shop, order(90, "north"), "ship", 40) > 0.9
    assert chance(shop, order(90, "south"), "ship", 40) < 0.1


def test_a_category_that_training_never_saw_is_missing(shop):
    unseen, missing = (shop.outlook(order(20, region), within=40) for region in ("moon", None))
    pd.testing.assert_frame_equal(unseen, missing)


def test_a_missing_column_or_text_for_a_number_is_refused(shop):
    rows = orders(np.random.default_rng(1), 30)
    with pytest.raises(InputError, match="features 'region', which the events lack"):
        shop.outlook(cases_of(rows.drop(columns="region"), ["amount"]))
    with pytest.raises(InputError, match=r"'amount' held numbers.*'much'"):
        shop.outlook(order("much", "north"))


def test_features_are_explained(shop):
    said = shop.describe()
    assert "amount" in said and "region" in said
    assert "south" in " ".join(shop.gains_["phase"]) + " ".join(shop.gains_["given"])


def test_a_saved_model_keeps_its_features(shop, tmp_path):
    shop.save(tmp_path / "shop")
    case, again = order(90, "south"), ltddm.load(tmp_path / "shop")
    pd.testing.assert_frame_equal(again.outlook(case, within=50), shop.outlook(case, within=50))


def test_a_cluster_reads_features_as_one_process_does(shop):
    frames = pytest.importorskip("dask.dataframe")
    from ltddm import cluster

    rows = orders(np.random.default_rng(1), 40).query("event == 'place'")
    found = cluster.outlook(shop, frames.from_pandas(rows, 8), "case", at=0)
    cases = [case.select(shop.names_, silent=True) for case in cases_of(rows)]
    pd.testing.assert_frame_equal(found, shop.outlook(cases, 0))


def test_the_papers_network_says_that_it_reads_no_features():
    with pytest.warns(UserWarning, match="reads no features"):
        TDDM().fit(cases_of(orders(np.random.default_rng(1), 30)))


def shocks(rng, count=4000, noises=0):
    """Each large shock sets off a few small ones, and two streams may share a step."""
    times, sizes = rng.exponential(1000, count).cumsum(), rng.exponential(1, count)
    echoes = times[sizes > 3].repeat(4)
    times = np.r_[times, echoes + rng.exponential(60, len(echoes))].round()
    rows = {"time": times, "size": np.r_[sizes, rng.uniform(0, 1, len(echoes))]}
    rows["stream"] = rng.choice(["east", "west"], len(times))
    rows |= {f"noise {k}": rng.normal(size=len(times)) for k in range(noises)}
    return pd.DataFrame(rows).sort_values("time", ignore_index=True)


def events_of(rows):
    features = rows.columns.drop(["time", "stream"]).tolist() or None
    return Events.from_frame(rows, step=1, features=features)


def test_noise_costs_next_to_nothing_and_a_size_pays():
    rows = shocks(np.random.default_rng(0), 6000, noises=20)
    scores = []
    for kept in (rows[["time", "stream"]], rows.drop(columns="size"), rows):
        events = events_of(kept)
        split = len(events) * 2 // 3
        scores.append(LTDDM().fit(events[:split]).score(events[split:]))
    plain, noisy, told = scores
    assert noisy > plain - 0.01 and told > plain + 0.05


@pytest.mark.parametrize("seed", range(3))
def test_no_feature_after_a_moment_changes_an_answer(seed):
    rng = np.random.default_rng(seed)
    rows = shocks(rng, 1500)
    model = LTDDM().fit(events_of(rows))
    assert "size" in model.describe()
    for at in rows["time"].sample(4, random_state=seed) - rng.integers(0, 2, 4):
        other = rows.assign(size=rows["size"].where(rows["time"] <= at, 9 - rows["size"]))
        for ask in (model.forecast, model.count, model.outlook):
            first, second = (ask(events_of(own), at=at, within=200) for own in (rows, other))
            pd.testing.assert_frame_equal(first, second)


def test_a_feature_says_nothing_of_its_own_step():
    """The first event of a step tells whether the second comes with it, but only afterwards."""
    rng = np.random.default_rng(0)
    times, both = rng.integers(50, 150, 2000).cumsum(), rng.random(2000) < 0.5
    first = pd.DataFrame({"time": times, "stream": "a", "both": both * 1.0})
    rows = pd.concat([first, first[both].assign(stream="b", both=np.nan)])
    told, plain = events_of(rows), events_of(rows.drop(columns="both"))
    assert LTDDM().fit(told).score(told) < LTDDM().fit(plain).score(plain) + 0.02


def test_slices_joins_and_chunks_keep_features():
    events = events_of(shocks(np.random.default_rng(0), 1000))
    early, late = events[: len(events) // 2], events[len(events) // 2 :]
    pd.testing.assert_frame_equal(early.join(late).to_frame(), events.to_frame())
    whole, chunks = LTDDM().partial_fit(events), LTDDM().partial_fit(early).partial_fit(late)
    assert "size" in whole.describe() and chunks.describe() == whole.describe()


def test_a_played_event_brings_values_like_those_of_its_stream():
    rng = np.random.default_rng(0)
    events = events_of(shocks(rng))
    played = LTDDM().fit(events).simulate(len(events), 4, seed=0)
    short = [np.mean(one.to_frame()["start"].diff() < 60) for one in (events, *played)]
    assert np.mean(short[1:]) == pytest.approx(short[0], abs=0.04)


def sales(rng, opening, each=30):
    counts = rng.poisson(each * opening.to_numpy(float))
    seconds = pd.to_timedelta(rng.integers(9 * 3600, 18 * 3600, counts.sum()), "s")
    return Events.from_times({"sale": opening.index.repeat(counts) + seconds})


@pytest.mark.parametrize("spelling", [bool, float, lambda on: "open" if on else "shut"])
def test_a_shop_that_is_known_to_be_shut_gets_no_sale(spelling):
    rng = np.random.default_rng(0)
    opening = pd.Series(rng.random(130) < 0.75, pd.date_range(START, periods=130))
    events, known = sales(rng, opening), opening.map(spelling).to_frame("shop")
    model = LTDDM().fit(events.between(end=opening.index[100]), known=known[:100])
    eves, is_open = opening.index[101:125], opening[101:125].to_numpy()
    chances = model.forecast(events, eves, "1D", "1D", known=known)["chance"]
    counts = model.count(events, "1D", eves, known=known)["expected"]
    assert chances[~is_open].max() < 0.05 and chances[is_open].min() > 0.95
    assert counts[~is_open].max() < 0.1 and counts[is_open].mean() == pytest.approx(30, abs=2)
    assert "sale does not start when shop is" in model.describe()


def test_a_known_table_is_the_same_from_an_index_a_column_of_text_or_a_file(tmp_path):
    opening = pd.Series(np.arange(40) % 5 > 0, pd.date_range(START, periods=40), name="open")
    events = sales(np.random.default_rng(0), opening[:30])
    model, eves = LTDDM().fit(events, known=opening), opening.index[30:38]
    written = pd.DataFrame({"open": opening.array, "date": opening.index.astype("str")})
    written.to_csv(tmp_path / "days.csv", index=False)
    for known in (written, ltddm.io.read_known(tmp_path / "days.csv")):
        rows = model.count(events, "1D", eves, known=known)
        pd.testing.assert_frame_equal(rows, model.count(events, "1D", eves))
    both = pd.concat([written.assign(town="Ayr"), written.assign(town="Ely")], ignore_index=True)
    with pytest.raises(InputError, match=r"several rows for .*, which differ in 'town'"):
        model.count(events, "1D", known=both)


def test_events_may_go_on_past_the_known_table_if_the_question_does_not():
    opening = pd.Series(np.arange(40) % 5 > 0, pd.date_range(START, periods=40), name="open")
    events, eves = sales(np.random.default_rng(0), opening), opening.index[20:28]
    model = LTDDM().fit(past := events.between(end=opening.index[29]), known=opening[:30])
    pd.testing.assert_frame_equal(model.count(events, "1D", eves), model.count(past, "1D", eves))
    for ask in (model.forecast, model.outlook, model.score):
        with pytest.raises(InputError, match="what is known ahead ends at"):
            ask(events)


def test_a_question_past_the_known_table_is_refused():
    opening = pd.Series(np.arange(40) % 5 > 0, pd.date_range(START, periods=40), name="open")
    events = sales(np.random.default_rng(0), opening[:30])
    model = LTDDM().fit(events, known=opening)
    assert len(model.count(events, "1D", opening.index[-1]))
    for ask in (
        lambda: model.count(events, "11D"),
        lambda: model.forecast(events, horizon="11D"),
        lambda: model.count(events, "2D", known=opening[:30]),
        lambda: model.simulate("11D", prime=events),
        lambda: LTDDM().fit(events, known=opening[:20]),
    ):
        with pytest.raises(InputError, match="what is known ahead ends at"):
            ask()
    with pytest.raises(InputError, match="known lacks 'open'"):
        model.count(events, "1D", known=opening.rename("rain"))
    with pytest.raises(InputError, match="fitted without known="):
        LTDDM().fit(events).count(events, "1D", known=opening)
    with pytest.raises(InputError, match="would ignore known"):
        TDDM().fit(events, known=opening)


@pytest.mark.parametrize("rests", [True, False])
def test_a_nightly_job_rests_on_holidays_only_if_it_did(rests, tmp_path):
    holidays = pytest.importorskip("holidays").country_holidays("DE", "BY", [2024, 2025])
    days = pd.date_range("2024-01-02", "2025-06-30")
    days = days[[not (rests and day in holidays) for day in days]]
    runs = days + pd.to_timedelta(np.random.default_rng(0).integers(7200, 7500, len(days)), "s")
    events = Events.from_times({"job": runs})
    LTDDM(holidays="DE-BY").fit(events.between(end="2025-04-01")).save(tmp_path / "job")
    rows = ltddm.load(tmp_path / "job").forecast(events, ["2025-05-01", "2025-05-02"], "1D")
    assert rows["chance"].tolist() == pytest.approx([1 - rests, 1], abs=0.1)


@pytest.mark.parametrize("model", [LTDDM, ltddm.Forecaster])
def test_holidays_that_hold_no_dates_are_refused(model):
    holidays = pytest.importorskip("holidays")
    events = Events.from_times({"job": pd.date_range("2025-01-01", periods=30)})
    for given in (holidays.US(), [], [20251225], iter(["2025-12-25"])):
        with pytest.raises(ltddm.errors.InputError, match="holidays must"):
            made = model(holidays=given)
            made.fit(events)


def test_holidays_need_a_calendar():
    with pytest.raises(InputError, match="holidays need events with datetimes"):
        LTDDM(holidays=["2025-01-01"]).fit(Events.from_times({"tick": [0, 10, 25]}))
