"""The main job, on an installation with no extras."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import ltddm


def run(*arguments, status=0):
    done = subprocess.run(
        [Path(sys.executable).with_name("ltddm"), *arguments], capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done


assert Path(ltddm.__file__).is_relative_to(sys.prefix)
assert not any(map(find_spec, ["dask", "matplotlib", "music21", "scipy", "tensorflow", "wfdb"]))

for month in ("01", "02"):
    rows = [
        f"pump,2025-{month}-{day:02} {hour}:00,2025-{month}-{day:02} {hour}:20"
        for day in range(1, 32 if month == "01" else 29)
        for hour in ("06", "10")
    ]
    Path(f"{month}.csv").write_text("\n".join(["machine,start,end", *rows]))

run("fit", "01.csv", "-o", "pump.ltddm")
Path("predicted.csv").write_text(run("predict", "pump.ltddm", "02.csv", "--format", "csv").stdout)
assert json.loads(run("score", "02.csv", "predicted.csv", "--format", "json").stdout)
february = ltddm.read("02.csv")
assert ltddm.score(february, ltddm.load("pump.ltddm").predict(february)).f1 == 1
assert "pump" in run("forecast", "02.csv", "--now", "2025-02-28 12:00").stdout
assert "ltddm[plot]" in run("demo", status=2).stderr
