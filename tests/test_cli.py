"""The network's commands, run in this process for speed, and the tables that they write."""

import csv
import io
import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ltddm
from ltddm.cli.output import show
from ltddm.io import read_predicted

PUMP, FAN = "007", "=1+1, 冷 fan"


@pytest.fixture
def months(run):
    """The pump starts at random, and the fan follows it by 25 minutes."""
    waits = np.random.default_rng(0).integers(60, 300, 480).cumsum()
    starts = pd.Timestamp("2025-01-01") + pd.to_timedelta(waits, "min")
    changes = [(PUMP, "ON", 0), (PUMP, "OFF", 20), (FAN, "ON", 25), (FAN, "OFF", 40)]
    for month, name in ((1, "jan"), (2, "feb")):
        rows = [
            (start + pd.Timedelta(after, "min"), *change)
            for start in starts[starts.month == month]
            for *change, after in changes
        ]
        pd.DataFrame(rows[::-1], columns=["Time", "Machine", "State"]).to_csv(
            f"{name}.csv", sep=";", index=False, date_format="%d.%m.%Y %H:%M"
        )
    run("fit jan.csv -o model")


def records(said):
    return {row["stream"]: row for row in json.loads(said.out)}


def test_last_months_log_gives_this_months_score(months, cli):
    cli("predict", "model", "feb.csv", "-o", "predicted.csv")
    scores = json.loads(cli("score", "feb.csv", "predicted.csv", "--format", "json").stdout)
    pump, fan, every = scores
    truth = ltddm.read("feb.csv")
    expected = ltddm.score(truth, ltddm.LTDDM().fit(ltddm.read("jan.csv")).predict(truth))
    assert (every["stream"], every["ste"], every["f1"]) == ("(all)", expected.ste, expected.f1)
    assert fan["stream"] == FAN and fan["error"] < 0.1 * fan["plain_error"]
    assert 0.9 < pump["error"] / pump["plain_error"] < 1.2


def test_score_takes_whatever_predict_wrote(run, months):
    expected = ltddm.load("model").predict(ltddm.read("feb.csv"))
    for style in ("table", "csv", "json"):
        Path(f"piped.{style}".replace("table", "txt")).write_text(
            run(f"predict model feb.csv --format {style}").out, "utf-8"
        )
    for suffix in ("tsv", "jsonl", "parquet"):
        run(f"predict model feb.csv -o piped.{suffix}")
    files = list(Path().glob("piped.*"))
    assert len(files) == 6
    for file in files:
        pd.testing.assert_frame_equal(read_predicted(file), expected)


def test_the_errors_of_score(run):
    Path("truth.csv").write_text("time\n0\n10\n20\n34\n44\n")
    rows = [(10, 9), (20, 21), (34, 31), (44, "inf"), ("", 55)]
    Path("p.csv").write_text(
        "stream,kind,actual,predicted\n" + "".join(f"events,on,{a},{p}\n" for a, p in rows)
    )
    found = records(run("score truth.csv p.csv --format json"))["events"]
    assert found["error"] == pytest.approx((1 + 3 + 34 / 3) / 3)  # "never" counts as the mean wait
    assert found["plain_error"] == pytest.approx(4 / 3)


@pytest.mark.parametrize("played", ["played.csv", "played.mid"])
def test_a_rhythm_is_played_back(run, played):
    if played.endswith("mid"):
        pytest.importorskip("mido")
    y = np.tile([[0, 0], [0, 0], [1, 0], [1, 0], [0, 0], [0, 1], [0, 0]], (8, 1))
    pd.DataFrame(y, columns=["C4", "G4"]).to_csv("song.csv", index=False)
    run("fit song.csv -o model")
    run(f"generate model -o {played}")
    found = records(run(f"score song.csv {played} --format json"))["(all)"]
    assert (found["ste"], found["f1"]) == (0, 1)


def test_generate_goes_on_from_a_file(run, months):
    line = "generate model --prime feb.csv --length 48h --noise 0.1 --format csv --seed"
    first, again, other = (run(line, seed).out for seed in "112")
    assert first == again != other
    table, end = pd.read_csv(io.StringIO(first), parse_dates=[1, 2]), ltddm.read("feb.csv").end
    assert end <= table.start.min() < table.end.max() <= end + pd.Timedelta(48, "h")


def test_generate_may_simulate(run):
    times = np.random.default_rng(0).gamma(4, 5, 500).cumsum().round()
    pd.DataFrame({"time": times}).to_csv("spikes.csv", index=False)
    run("fit spikes.csv -o cell")
    drawn = json.loads(run("generate cell --simulate --steps 9000 --seed 3 --format json").out)
    [same] = ltddm.load("cell").simulate(9000, seed=3)
    assert [row["start"] for row in drawn] == same.to_frame()["start"].tolist()
    assert np.diff([row["start"] for row in drawn]).std() == pytest.approx(10, rel=0.2)


def test_stimuli_and_trials(run):
    for k, tone in enumerate([5, 30, 17, 42]):
        rows = f"tone,{tone},{tone + 12}\nfood,{tone + 10},{tone + 12}\n"
        Path(f"{k}.csv").write_text("stream,start,end\n" + rows)
    run("fit 0.csv 1.csv 2.csv -o model --stimulus tone --start 0 --end 60")
    predicted = json.loads(run("predict model 3.csv --start 0 --format json").out)
    assert predicted[0] == {"stream": "food", "kind": "on", "actual": 52, "predicted": 52}
    played = run("generate model --stimuli 3.csv --steps 55 --format json")
    assert records(played)["food"]["start"] == 52
    assert "--steps" in run("generate model --stimuli 3.csv", status=2).err


def test_a_stream_may_be_declared_silent(run, months):
    line = f"predict model feb.csv --where machine={PUMP} --format json"
    assert "--allow-silent" in run(line, status=2).err
    assert records(run(line, "--allow-silent"))[FAN]["actual"] is None


def test_plots_and_the_account(run, months):
    pytest.importorskip("matplotlib")
    said = run("fit jan.csv -o model --explain --plot a.svg").out
    assert f"{FAN} starts " in said and f" min after {PUMP} st" in said
    assert "the time since" in Path("a.svg").read_text("utf-8")
    assert "turns on" in run("fit jan.csv -o plain --hidden 1 --explain --plot e.svg").out
    run("forecast feb.csv --model model --within 10min --plot f.svg")
    assert "chance of a start within 10 min" in Path("f.svg").read_text("utf-8")
    run("predict model feb.csv -o p.csv --plot b.svg")
    run("score feb.csv p.csv --plot c.svg")
    run("generate model --plot d.svg")
    assert all(PUMP in Path(f"{name}.svg").read_text("utf-8") for name in "abcdef")


def test_a_mistake_is_one_line_and_changes_nothing(run, months):
    Path("odd.csv").write_text("time\n03/04/2025\n")
    Path("cut").write_bytes(Path("model").read_bytes()[:-9])
    ltddm.Forecaster().save("live")
    run("predict model feb.csv -o p.csv")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    for line, cause in {
        "fit absent.csv -o model": "absent.csv: No such file",
        "fit jan.csv": "--output",
        "fit odd.csv -o model": "set --date-order",
        "fit jan.csv -o ./jan.csv": "overwritten",
        "fit jan.csv -o no/model": "no folder",
        "fit jan.csv -o model --hidden many": "hidden must be",
        "fit jan.csv -o model --epochs 5": "would ignore epochs",
        "fit jan.csv -o model --step soon": "step must be",
        "fit jan.csv -o model --stream \x1b[2J": r"--stream is '\x1b[2J'",
        "predict jan.csv feb.csv": "not an ltddm model",
        "predict cut feb.csv": "damaged",
        "predict live feb.csv": "forecaster",
        "predict model odd.csv --date-order dmy": "unknown streams 'events'",
        "predict model feb.csv -o p.pdf": "cannot write .pdf",
        "predict model feb.csv -o p.csv --format json": "does not suit",
        "generate model --steps -1": "n_steps",
        "generate model --steps 1 --length 1": "not both",
        "generate model --threshold 3": "--threshold needs a file",
        "score jan.csv p.csv": "but the truth runs from 2025-01",
    }.items():
        said = run(line, status=2)
        assert not said.out and said.err.count("\n") == 1 and cause in said.err, said.err
    assert before == {file: file.read_bytes() for file in Path().iterdir()}


def test_help_has_examples_and_loads_no_numpy(run):
    for command in ("fit", "predict", "generate", "score"):
        assert f"Examples:\n    ltddm {command} " in run(command, "--help").out
    script = "import sys, ltddm.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


NAMES = ["=SUM(A1)", "+1", "-x", "@a", "'=b", "it's", "a\rb", "NA", "\x1b[31m"]


def test_names_stay_text_in_a_spreadsheet_and_come_back(tmp_path):
    table = pd.DataFrame({"stream": NAMES, "start": -5.0, "end": -1.0})
    show(table, "csv", tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        _, *rows = csv.reader(file)
    assert [row[0] for row in rows] == [f"'{name}" for name in NAMES[:5]] + NAMES[5:]
    assert rows[0][1] == "-5.0"
    assert ltddm.read(tmp_path / "a.csv").names == sorted(
        name.replace("\r", "\n") for name in NAMES
    )


def test_a_table_for_people(capsys):
    waits = pd.to_timedelta([750, None], "s")
    show(pd.DataFrame({"name": ["冷", "\x1b[2J"], "wait": waits, "share": [1 / 3, np.nan]}))
    assert capsys.readouterr().out.splitlines() == [
        "name         wait  share",
        "-------  --------  -----",
        "冷       12.5 min  0.333",
        r"\x1b[2J",
    ]


def test_evaluate_and_score_give_the_same_errors(run, months):
    run("predict model feb.csv -o p.csv")
    found = records(run("score feb.csv p.csv --format json"))
    table = ltddm.load("model").evaluate(ltddm.read("feb.csv")).query("kind == 'on'")
    for row, name in itertools.product(table.itertuples(), ("error", "plain_error")):
        assert found[row.stream][name] == pytest.approx(getattr(row, name).total_seconds())


def test_fit_reports_its_error_on_data_that_was_held_back(run):
    times = np.cumsum([10] * 41 + [13] * 10)
    Path("a.csv").write_text("time\n" + "\n".join(map(str, times)))
    onsets = json.loads(run("fit a.csv -o model --hidden 0 --format json").out)[0]
    assert (onsets["kind"], onsets["spans"], onsets["error"]) == ("on", 10, 3)
    assert ltddm.load("model").rates_.equals(ltddm.TDDM().fit(ltddm.read("a.csv")).rates_)


def test_predict_reads_a_file_as_fit_read_its_own(run):
    rows = [f"{t},{100 * (t % 10 < 3) + t % 2}" for t in range(200)]
    Path("a.csv").write_text("\n".join(["time,watts", *rows[:100]]))
    Path("b.csv").write_text("\n".join(["time,watts", *rows[100:]]))
    run("fit a.csv --value watts --threshold 30 -o model")
    table = pd.read_csv(io.StringIO(run("predict model b.csv --format csv").out)).dropna()
    assert len(table) == 20 and table["actual"].equals(table["predicted"])


def test_generate_reads_its_stimuli_as_fit_read_its_file(run):
    volts = np.zeros((3000, 2))
    tones = np.random.default_rng(0).integers(30, 90, 30).cumsum()
    for tone in tones:
        volts[tone : tone + 12, 0] = volts[tone + 10 : tone + 12, 1] = 5
    pd.DataFrame(volts + 0.25, columns=["tone", "food"]).to_csv("a.csv", index_label="time")
    run("fit a.csv --value tone --value food --threshold 3 --stimulus tone --hidden 0 -o model")
    played = json.loads(run("generate model --stimuli a.csv --format json").out)
    assert [row["start"] for row in played] == (tones + 10).tolist()


def test_predict_and_surprises_name_the_trials_of_a_file(run):
    rows = [f"c{k},open,0\nc{k},fix,{20 + k % 3 + 40 * (k == 31)}" for k in range(40)]
    Path("a.csv").write_text("\n".join(["case,activity,time", *rows[:30]]))
    Path("b.csv").write_text("\n".join(["case,activity,time", *rows[30:]]))
    run("fit a.csv --trial case --stream activity --hidden 0 -o model")
    assert json.loads(run("predict model b.csv --format json").out)[0]["trial"] == "c30"
    worst = json.loads(run("surprises model b.csv --format json").out)[0]
    assert (worst["trial"], worst["stream"], worst["time"]) == ("c31", "fix", 61)
    run("predict model b.csv -o p.csv")
    # As one sequence, its trials would lie on top of each other.
    assert "several trials" in run("score b.csv p.csv --stream activity", status=2).err


@pytest.mark.parametrize("settings", ["", "--hidden 0"])
def test_surprises_are_what_was_early_late_or_missing(run, settings):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(gap - 2, gap + 3, count) for gap, count in ((100, 300), (70, 400)))
    a[[220, 240, 260]] = 55, 150, 200
    rows = pd.concat(pd.DataFrame({"time": t.cumsum(), "job": n}) for n, t in (("a", a), ("b", b)))
    rows[rows.time < 20000].to_csv("past.csv", index=False)
    rows[rows.time >= 20000].to_csv("later.csv", index=False)
    run(f"fit past.csv -o model {settings}")
    found = json.loads(run("surprises model later.csv --format json --plot s.png").out)
    times = a.cumsum()
    assert {(row["stream"], row["what"], row["time"]) for row in found[:4]} == {
        ("a", "early", times[220]),
        ("a", "late", times[240]),
        ("a", "missing", times[260]),
        ("b", "missing", times[-1]),
    }
    stopped = next(row for row in found if row["stream"] == "b")
    assert stopped["expected"] == pytest.approx(b.sum() + 70, abs=3)
    assert np.all(np.diff([row["surprise"] for row in found]) <= 0) and Path("s.png").exists()


def test_surprises_of_a_file_that_has_none(run):
    Path("a.csv").write_text("time\n" + "\n".join(map(str, range(0, 500, 10))))
    run("fit a.csv -o model")
    assert json.loads(run("surprises model a.csv --format json --plot s.png").out) == []


def test_a_fault_of_ours_is_not_called_the_users_mistake(run, monkeypatch):
    Path("a.csv").write_text("time\n1\n5\n9\n")
    monkeypatch.setattr(ltddm.LTDDM, "fit", lambda *_, **__: int("a bug"))
    said = run("fit a.csv -o model", status=70).err
    assert "Traceback" in said and "a fault in ltddm" in said


def test_a_closed_pipe_ends_quietly_and_not_as_overdue(run, months):
    command = [sys.executable, "-m", "ltddm", "predict", "model", "feb.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read() and process.wait() == 141


def test_fit_leaves_out_the_ends_of_instants_and_names_silent_streams(run):
    steps = np.arange(400)
    states = {"beat": steps % 7 == 0, "pump": steps % 20 < 5, "idle": steps < 0}
    pd.DataFrame(states).astype(int).to_csv("log.csv", index_label="time")
    said = run("fit log.csv -o model --format json")
    rows = [(row["stream"], row["kind"]) for row in json.loads(said.out)]
    assert rows == [("beat", "on"), ("pump", "on"), ("pump", "off")]
    assert "no events in 'idle'" in said.err
