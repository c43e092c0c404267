import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from hypothesis import settings

from ltddm.cli import main

# Background jobs start with Ctrl-C ignored, or hangups under nohup, and some tests send them.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data."""
    if not os.environ.get("LTDDM_DATA"):
        pytest.skip("LTDDM_DATA is not set")
    return Path(os.environ["LTDDM_DATA"]).resolve()


@pytest.fixture
def cli(tmp_path):
    """Run the command line in a scratch folder, and check its exit status."""

    def run(*arguments, status=0, stdin=None):
        command = [sys.executable, "-m", "ltddm", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, in a scratch folder."""

    def run(line, *more, status=0):
        monkeypatch.setattr(sys, "argv", ["ltddm", *line.split(), *more])
        with warnings.catch_warnings(action="default"), pytest.raises(SystemExit) as stop:
            main()
        said = capsys.readouterr()
        assert (stop.value.code or 0) == status, said.err
        return said

    monkeypatch.chdir(tmp_path)
    return run
