"""The examples in docstrings give the output that they show, and every public call has one."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ltddm

FOLDER = Path(ltddm.__file__).parent
MODULES = sorted(
    ".".join(["ltddm", *path.relative_to(FOLDER).with_suffix("").parts]).removesuffix(".__init__")
    for path in FOLDER.rglob("*.py")
    if ">>>" in path.read_text("utf-8")
)


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch, request):
    if name == "ltddm.datasets.nsrdb":  # it would download the records
        monkeypatch.setenv("LTDDM_DATA", str(request.getfixturevalue("data")))
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(import_module(name)):
        ticks = ltddm.Events.from_times({"tick": [0, 10, 20, 30]}, step=1)
        test.globs |= {"ltddm": ltddm, "np": np, "pd": pd, "Path": Path, "Events": ltddm.Events}
        test.globs |= {"ticks": ticks, "model": ltddm.TDDM().fit(ticks)}
        runner.run(test)
    assert runner.tries and not runner.failures


@pytest.mark.parametrize(
    "owner", [ltddm, ltddm.datasets, ltddm.LTDDM], ids=["ltddm", "datasets", "LTDDM"]
)
def test_every_function_has_an_example(owner):
    calls = inspect.getmembers(owner, inspect.isfunction)
    public = {name: call for name, call in calls if not name.startswith(("_", "get_metadata"))}
    assert public and not [name for name, call in public.items() if ">>>" not in call.__doc__]
