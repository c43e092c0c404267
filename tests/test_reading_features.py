"""The values that events carry, as far as the reader's log."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ltddm.cli import ltddm as commands
from ltddm.cli.options import as_flags
from ltddm.io import Schema, read_log

VISITS = pd.DataFrame(
    {
        "time": [9, 5, 1],
        "event": ["lab", "triage", "triage"],
        "Level": [1234.5, np.nan, 2],
        "ward": [" B", None, "A"],
        "active": [True, False, None],
    }
)
NAMES = ["level", "ward", "active"]
EXPECTED = pd.DataFrame(
    {
        "Level": [2, np.nan, 1234.5],
        "ward": pd.Categorical(["A", None, "B"]),
        "active": pd.Categorical([None, "false", "true"]),
    }
)
WRITERS = {
    "a.csv": lambda f, p: f.to_csv(p, index=False),
    "b.csv": lambda f, p: f.to_csv(p, index=False, sep=";", decimal=",", na_rep="NA"),
    "a.jsonl": lambda f, p: f.to_json(p, orient="records", lines=True),
    "a.parquet": lambda f, p: f.to_parquet(p),
    "a.xlsx": lambda f, p: f.to_excel(p, index=False),
}


@pytest.mark.parametrize("name", [*WRITERS, None])
def test_every_format_gives_the_same_features(tmp_path, name):
    if name:
        WRITERS[name](VISITS, tmp_path / name)
    log = read_log(tmp_path / name if name else VISITS, features=NAMES)
    assert (log.names, log.on.tolist()) == (("lab", "triage"), [1, 5, 9])
    assert_frame_equal(log.features, EXPECTED)


def test_a_run_has_the_features_of_its_start():
    rows = {"time": [1, 2, 3, 4], "state": ["on", "on", "off", "on"], "load": [5, 6, 7, 8]}
    assert read_log(pd.DataFrame(rows), features="load").features["load"].tolist() == [5, 8]


def test_features_follow_the_rows_that_are_kept():
    log = read_log(VISITS, features=NAMES, where={"event": "triage"})
    assert log.features["ward"].tolist()[0] == "A" and len(log.features) == 2


def test_the_next_table_is_read_as_the_first():
    schema = Schema.from_json(
        json.loads(json.dumps(read_log(VISITS, features=NAMES).schema.to_json()))
    )
    later = VISITS.assign(ward=[1, 2, 2]).rename(columns=str.upper)
    found = read_log(later, schema=schema).features
    assert list(found) == list(EXPECTED) and found["ward"].tolist() == ["2", "2", "1"]
    with pytest.raises(ValueError, match="`features` include 'ward', which this table lacks"):
        read_log(VISITS.drop(columns="ward"), schema=schema)
    with pytest.raises(ValueError, match="row 1 of 'Level': 'high' is not a number"):
        read_log(VISITS.assign(Level="high"), schema=schema)


def test_a_feature_must_be_there_and_have_no_other_role():
    with pytest.raises(ValueError, match="`features` is 'age', but the columns are"):
        read_log(VISITS, features="age")
    with pytest.raises(ValueError, match="'ward' cannot be among the `features`"):
        read_log(VISITS, features=NAMES, stream="ward")


def test_the_command_line_takes_features(tmp_path, capsys):
    VISITS.to_csv(path := tmp_path / "a.csv", index=False)
    commands.main(
        ["forecast", str(path), *(f"--feature={x}" for x in NAMES)], standalone_mode=False
    )
    assert "features 'Level', 'ward', 'active'" in capsys.readouterr().err
    assert as_flags("`features`") == "--feature"
