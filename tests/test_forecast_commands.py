import io

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ltddm
from ltddm.cli.live import forecast


def run(*arguments):
    """`ltddm forecast` in this process, which is quicker: its table and its exit status."""
    words = [*map(str, arguments), "--format", "csv"]
    done = CliRunner().invoke(forecast, words, standalone_mode=False, catch_exceptions=False)
    return pd.read_csv(io.StringIO(done.stdout), index_col="stream"), done.return_value


@pytest.fixture
def jobs(tmp_path):
    hourly = pd.date_range("2025-01-06", periods=40, freq="h")
    rows = [("hourly", t) for t in hourly] + [("$stopped$", t) for t in hourly[:20]]
    pd.DataFrame(rows, columns=["job", "time"]).to_csv(tmp_path / "jobs.csv", index=False)
    return tmp_path / "jobs.csv"


def test_forecast_prints_a_table_and_a_picture_and_exits_1_if_overdue(cli, jobs, tmp_path):
    done = cli("forecast", jobs, "--now", "2025-01-07 15:30", "--plot", "a.png", status=1)
    assert done.stdout.splitlines()[2].split()[:2] == ["$stopped$", "overdue"]
    assert "2025-01-07 16:00:00" in done.stdout.splitlines()[3]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_people_see_the_alarms_first(jobs):
    jobs.write_text(jobs.read_text().replace("$stopped$", "stopped"))
    lines = CliRunner().invoke(forecast, [str(jobs)]).stdout.splitlines()
    assert [line.split()[0] for line in lines[2:]] == ["stopped", "hourly"]


def test_the_table_shows_large_times_precisely(tmp_path):
    pd.DataFrame({"time": 1.7e9 + np.arange(30) / 4}).to_csv(tmp_path / "a.csv", index=False)
    done = CliRunner().invoke(forecast, [str(tmp_path / "a.csv"), "--time-format", "number"])
    assert "1700000007.250  1700000007.500" in done.stdout


def test_forecast_judges_at_the_last_event_or_as_of_now(jobs):
    table, status = run(jobs)
    assert (table["status"].tolist(), status) == (["overdue", "on time"], 0)
    table, status = run(jobs, "--now", "2025-01-06 15:30", "--zone", "Asia/Tokyo")
    assert (table["events"].tolist(), status) == ([16, 16], 0)
    assert run(jobs, "--now", "now")[1] == 1
    for now, message in (("5", "datetimes"), ("2020-01-01", "before the first"), ("soon", "--now")):
        with pytest.raises(ValueError, match=message):
            run(jobs, "--now", now)


def test_forecast_reports_the_backtest_error(tmp_path):
    times = np.cumsum(np.random.default_rng(0).uniform(50, 70, 100))
    bursts = (times[:, None] + [0, 1, 2]).ravel()
    pd.DataFrame({"time": bursts}).to_csv(tmp_path / "a.csv", index=False)
    rows = ltddm.Forecaster().learn_many("a", times)[11:]
    table, _ = run(tmp_path / "a.csv", "--min-gap", "5s")
    assert table["error"].item() == pytest.approx((rows["predicted"] - rows["time"]).abs().mean())


def test_forecast_catches_a_run_that_lasts_too_long(tmp_path):
    starts = 600 * np.arange(20)
    spans = pd.DataFrame({"stream": "pump", "start": starts, "end": starts + 60})
    spans.loc[19, "end"] += 300
    spans[::-1].to_csv(tmp_path / "a.csv", index=False)
    table, status = run(tmp_path / "a.csv", "--now", starts[-1] + 100)
    assert table.loc["pump", ["status", "state", "predicted"]].tolist() == ["overdue", "on", 11460]
    assert status == 1


def write(path, rows):
    path.write_text("job,time,status\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    return path


HOURS = pd.date_range("2025-01-06", periods=40, freq="h")


def test_failed_and_too_frequent_count_in_the_exit_status(tmp_path):
    good = [("a", time, "ok") for time in HOURS]
    assert run(write(tmp_path / "a.csv", good), "--now", HOURS[-1])[1] == 0
    failed = write(tmp_path / "a.csv", [*good[:-1], ("a", HOURS[-1], "failed")])
    table, status = run(failed, "--now", HOURS[-1])
    assert (table["status"].item(), status) == ("failed", 1)
    loop = [("a", time, "ok") for time in pd.date_range(HOURS[-1], periods=40, freq="min")[1:]]
    table, status = run(write(tmp_path / "a.csv", good + loop), "--now", loop[-1][1])
    assert (table["status"].item(), status) == ("too frequent", 1)


def test_grace_sets_the_deadline_and_expect_misses_what_never_ran(jobs):
    table, _ = run(jobs, "--grace", "3h", "--expect", "a=b=1d", "--expect", "weekly=7d")
    assert table.loc["hourly", "deadline"] == "2025-01-07 19:00:00"
    assert table.loc[["a=b", "weekly"], "status"].tolist() == ["overdue", "warming up"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--grace", "soon"], "--grace must be"),
        (["--grace", "-5"], "--grace must be positive"),
        (["--expect", "backup"], "NAME=TIME"),
        (["--expect", "backup=1M"], "months"),
        (["--within", "5"], "needs --model"),
    ],
)
def test_a_mistaken_option_is_named(jobs, options, message):
    with pytest.raises((ValueError, click.BadParameter), match=message):
        run(jobs, *options)


def test_a_wildly_dated_line_makes_nothing_overdue(tmp_path):
    rows = [(job, time, "ok") for time in HOURS for job in "ab"]
    rows.insert(50, ("a", "2075-01-01 00:00:00", "ok"))
    with pytest.warns(UserWarning, match="set aside"):
        table, _ = run(write(tmp_path / "a.csv", rows))
    assert table["status"].tolist() == ["on time", "on time"]


def test_forecast_shows_a_saved_forecaster(jobs, tmp_path):
    forecaster = ltddm.Forecaster()
    forecaster.learn_many(jobs)
    forecaster.save(state := tmp_path / "state")
    columns = ["status", "last", "predicted", "deadline"]
    assert run(state)[0][columns].equals(run(jobs)[0][columns])
    assert [run(state, *now)[1] for now in ([], ["--now", "now"])] == [0, 1]
    with pytest.raises(ValueError, match="is no log"):
        run(state, "--zone", "UTC")


def test_forecast_by_a_model_is_the_models_own_table(jobs, tmp_path):
    model = ltddm.TDDM().fit(events := ltddm.read(jobs))
    model.save(saved := tmp_path / "model")
    table, status = run(jobs, "--model", saved, "--within", "90min")
    expected = model.forecast(events, within="90min").set_index("stream")
    assert table["chance"].tolist() == pytest.approx(expected["chance"].tolist())
    assert (list(table), status) == (list(expected), 0)
    with pytest.raises(ValueError, match="give it as --model"):
        run(saved)
