"""Logs of cases as process mining tools save them, and tables as they are published."""

import gzip
import zipfile

import pandas as pd
import pytest

import ltddm
from ltddm.errors import InputError
from ltddm.io.write import as_table

CASE = "case:concept:name"
TITLES = [CASE, "concept:name", "lifecycle:transition", "time:timestamp"]


def at(hour):
    return f"2025-03-14T{hour:02}:00:00.000+01:00"


def as_xes(rows):
    """A trace's name comes after its events, and some attributes have others inside them."""
    text = '<?xml version="1.0"?>\n<log xmlns="http://www.xes-standard.org/">\n'
    text += '<global scope="event"><string key="concept:name" value="none"/></global>\n'
    for case, own in pd.DataFrame(rows).groupby(0):
        text += "<trace>\n"
        for _, activity, stage, time in own.to_numpy():
            text += (
                f'<event><string key="concept:name" value="{activity}">'
                '<string key="concept:name" value="inner"/></string>'
                f'<string key="lifecycle:transition" value="{stage}"/>'
                f'<date key="time:timestamp" value="{time}"/></event>\n'
            )
        text += f'<string key="concept:name" value="{case}"/><int key="cost" value="7"/></trace>\n'
    return text + "</log>\n"


@pytest.mark.parametrize("name", ["log.xes", "log.xes.gz", "log.csv"])
@pytest.mark.parametrize(
    ("stages", "streams", "events"),
    [
        ("complete complete complete complete", ["call", "pay"], 4),
        ("START COMPLETE START COMPLETE", ["call", "pay"], 2),
        ("start complete complete complete", ["call/complete", "call/start", "pay/complete"], 4),
    ],
)
def test_the_standards_titles_need_no_options(tmp_path, name, stages, streams, events):
    steps = list(zip(["call", "call", "pay", "pay"], stages.split(), [1, 3, 5, 8], strict=True))
    rows = [(case, *step, at(hour)) for case in ("007", "b") for *step, hour in steps]
    table = pd.DataFrame(rows, columns=TITLES).assign(**{"case:enddate": at(0), "org:group": "x"})
    text = (as_xes(rows) if ".xes" in name else table.to_csv(index=False)).encode()
    (path := tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    cases = ltddm.read_trials(path, trial=CASE)
    assert [case.id for case in cases] == ["007", "b"] and sorted(cases[0].names) == streams
    assert len(cases[0].to_frame()) == events and cases[0].start == pd.Timestamp(at(1))


def test_a_traces_attribute_is_a_feature(tmp_path):
    (path := tmp_path / "log.xes").write_text(as_xes([("a", "call", "complete", at(1))]))
    (case,) = ltddm.read_trials(path, trial=CASE, features="case:cost")
    assert case.to_frame()["case:cost"].tolist() == [7]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<log><trace>", "not a valid log in XES"),
        ("<log/>", "no trace with an event"),
        ('<!DOCTYPE log [<!ENTITY a "b">]><log/>', "declares entities"),
        (
            as_xes([("a", "call", "", at(1)), ("a", "pay", "", at(25))]),
            "line 6 of 'time:timestamp'",
        ),
    ],
)
def test_a_faulty_xes_is_refused(tmp_path, text, cause):
    (path := tmp_path / "log.xes").write_text(text)
    with pytest.raises(InputError, match=cause):
        ltddm.read(path)


def test_a_cases_own_dates_are_not_the_times_of_its_events():
    rows = [(case, job, at(case + k)) for case in (1, 2, 3) for k, job in enumerate("abc")]
    plain = pd.DataFrame(rows, columns=["case", "activity", "logged"])
    full = plain.assign(start_date=at(0), end_date=plain["case"].map(at), deadline=at(20))
    for cases in zip(*(ltddm.read_trials(one, trial="case") for one in (plain, full)), strict=True):
        pd.testing.assert_frame_equal(*(case.to_frame() for case in cases))


def test_columns_that_share_a_title_do_no_harm_unless_one_is_needed(tmp_path):
    (path := tmp_path / "log.csv").write_text("time,place,job,place\n1,x,a,u\n5,x,b,z\n")
    assert ltddm.read(path).names == ["a", "b"]
    assert ltddm.read(path, stream=4).names == ["u", "z"]
    with pytest.raises(InputError, match=r"'place \(column 2\)'"):
        ltddm.read(path, stream="place")


def test_an_archive_of_one_file_is_read(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "log.csv.zip", "w") as archive:
        archive.writestr("log.csv", "time,job\n1,a\n5,b\n")
        archive.writestr("__MACOSX/._log.csv", "\0")
    assert ltddm.read(path).names == ["a", "b"]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", "time,job\n7,a\n")
    with pytest.raises(InputError, match=r"one file, and has 'log.csv', 'more.csv'"):
        ltddm.read(path)


def test_chances_that_are_next_to_nothing_add_no_digits():
    chances = pd.DataFrame({"chance": [0.395898123, 1e-8, 2e-9, 3e-9]})
    assert as_table(chances).split()[2:4] == ["0.3959", "0.0000"]
