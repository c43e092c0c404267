"""Runs the manual's examples, and follows its links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r"^```\n\n```text\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def words(text):
    """Without the spaces and the zeros with which some versions of pandas pad a table."""
    return " ".join(text.replace(".000000", "").split())


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, request):
    """A page's blocks run in order, in one folder and one process, and print what it shows."""
    script = ["import subprocess", "if __name__ == '__main__':"]
    for language, code in BLOCK.findall(page.read_text()):
        shell = f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
        script.append(f"    exec({code!r})" if language == "python" else f"    {shell}")
    (tmp_path / "page.py").write_text("\n".join(script))
    environment = {name: value for name, value in os.environ.items() if name != "LTDDM_DATA"}
    if 'os.environ["LTDDM_DATA"]' in page.read_text():
        environment["LTDDM_DATA"] = str(request.getfixturevalue("data"))
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment["MPLBACKEND"] = "agg"
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for shown in OUTPUT.findall(page.read_text()):
        assert words(shown) in words(done.stdout), done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", h).lower().replace(" ", "-") for h in headings
            ]
