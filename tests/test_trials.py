"""Tables of trials, in Python and on the command line."""

import json

import pandas as pd
import pytest

import ltddm


@pytest.fixture
def table(tmp_path):
    """Food 12 s into a tone, except in every fourth trial."""
    rows = ["trial,event,onset,offset"]
    for trial in range(16):
        tone = 3 + trial * 7 % 11
        rows.append(f"{trial},tone,{tone},{tone + 12.5}")
        rows += [f"{trial},food,{tone + 12},{tone + 12.5}"] * (trial % 4 > 0)
    (path := tmp_path / "trials.csv").write_text("\n".join(rows))
    return path


def test_each_trial_has_every_stream_and_starts_at_zero(table):
    trials = ltddm.read_trials(table)
    assert len(trials) == 16
    assert {(tuple(t.names), t.start, t.step) for t in trials} == {(("food", "tone"), 0, 0.1)}
    assert trials[0].to_frame().to_numpy().tolist() == [["tone", 3, 15.5]]
    assert trials[1].to_frame()["start"].tolist() == [10, 22]


def test_samples_and_rows_without_times(tmp_path):
    (path := tmp_path / "wide.csv").write_text("run,tone,food\na,1,0\na,0,1\nb,0,0\nb,1,0\nb,1,1")
    arrays = [trial.to_array().tolist() for trial in ltddm.read_trials(path, "run")]
    assert arrays == [[[0, 1], [1, 0]], [[0, 0], [0, 1], [1, 1]]]
    path.write_text("trial,time,tone,food\n1,0,1,0\n1,2,0,1\n2,0,0,0\n2,2,1,0\n2,4,1,1")
    assert [trial.to_array().tolist() for trial in ltddm.read_trials(path, step=2)] == arrays
    with pytest.raises(ValueError, match="start again"):
        ltddm.read(path)


def test_read_does_not_lay_trials_over_one_another(table):
    with pytest.raises(ValueError, match="read_trials"):
        ltddm.read(table)
    assert ltddm.read(table, where={"trial": 1}).names == ["food", "tone"]
    table.write_text("trial,event,onset,offset\n1,tone,1,2\n1,food,3,4\n2,tone,9,10")
    assert len(ltddm.read(table).to_frame()) == 3  # all on one clock


def test_fit_pools_its_errors_and_takes_probes(cli, table, tmp_path):
    def onset_row(*arguments):
        done = cli("fit", *arguments, "--stimulus", "tone", "-o", "rat.ltddm", "--format", "json")
        return {name: json.loads(done.stdout)[0][name] for name in ("kind", "spans", "error")}

    assert onset_row(table, "--trial", "trial") == {"kind": "on", "spans": 3, "error": 0}
    for k, trial in enumerate(ltddm.read_trials(table)):
        trial.to_frame().to_csv(tmp_path / f"{k}.csv", index=False)
    files = [f"{k}.csv" for k in range(16)]
    assert onset_row(*files, "--start", 0, "--step", 0.1) == {"kind": "on", "spans": 3, "error": 0}


@pytest.mark.parametrize("model", [ltddm.LTDDM(), ltddm.TDDM()], ids=repr)
def test_the_waits_of_a_case_count_from_its_first_event(model):
    steps = {"open": 0, "fix": 2, "close": 5}
    rows = [(k, 17 * k + wait, name) for k in range(20) for name, wait in steps.items()]
    cases = ltddm.read_trials(
        pd.DataFrame(rows, columns=["trial", "time", "job"]), stream="job", step=0.5
    )
    table = model.clone().fit(cases[:15]).predict(cases[15]).query("kind == 'on'").dropna()
    assert dict(zip(table["stream"], table["predicted"], strict=True)) == {"fix": 257, "close": 260}


def test_cases_that_overlap_in_unix_time_do_not_start_in_1970():
    times = [1_700_000_000, 1_700_000_050, 1_700_000_020, 1_700_000_090]
    cases = ltddm.read_trials(pd.DataFrame({"trial": [1, 1, 2, 2], "time": times}))
    assert [case.start for case in cases] == times[::2]


def test_a_trial_with_no_usable_row_is_left_out(tmp_path):
    (path := tmp_path / "a.csv").write_text("trial,event,time\n1,a,3\n2,a,NA\n3,a,3\n3,a,9")
    with pytest.warns(UserWarning, match="1 of 4 rows"):
        trials = ltddm.read_trials(path)
    assert [trial.to_frame()["start"].tolist() for trial in trials] == [[3], [3, 9]]
