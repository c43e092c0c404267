import base64
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ltddm
from ltddm import Events, datasets
from ltddm.baselines import neural
from ltddm.cli import experiments
from ltddm.datasets import DataUnavailableError
from ltddm.experiment import models, runs, tasks


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.texts)
        pictures = [base64.b64decode(link.partition("base64,")[2]) for link in self.links]
        self.drawn = {text for svg in pictures for text in ElementTree.XML(svg).itertext()}

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def invoke(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def no_keras(monkeypatch):
    monkeypatch.setattr(neural, "_keras", failing(ModuleNotFoundError("pip install 'ltddm[lstm]'")))


@pytest.fixture
def only_music(monkeypatch):
    for name in ("heartbeat", "stock"):
        monkeypatch.setattr(datasets, name, failing(DataUnavailableError("set LTDDM_DATA")))


def run(task, name):
    entrants = models.entrants(task.hidden, models.Effort(3))
    return runs.run(task, next(entrant for entrant in entrants if entrant.name == name))


def scores(task, *names):
    rows = [row for name in names for row in run(task, name).scores]
    return pd.DataFrame(rows).set_index(["data", "protocol", "model"])


def test_predicted_heartbeats_beat_the_reactive_model(data):
    task = tasks.papers()["Heartbeat (annotations)"]()
    assert task.part("training") == datasets.heartbeat()
    rows = scores(task, models.FULL, models.LIVE, models.REACTIVE)
    ours = rows.loc["training", "predict", models.FULL]
    reactive = rows.loc["training", "replay", models.REACTIVE]
    assert (reactive.ste, reactive.paper_ste) == (1686.5, 1654)
    assert ours.ste <= 0.45 * reactive.ste
    assert ours.f1 >= 0.63
    assert np.isnan(ours.paper_f1)  # the paper has no such protocol
    unseen = rows.ste.loc["held back"].loc["predict"]
    assert unseen[models.LIVE] < unseen[models.REACTIVE]


@pytest.mark.parametrize("name", [models.PAPER_LTDDM, models.AUTO, models.FULL, "Majority"])
def test_held_back_data_is_not_learned(name):
    """Changing the last steps changes no held-back output before them."""
    y = np.random.default_rng(0).random((200, 3)) < 0.45
    changed = np.concatenate([y[:170], np.ones((30, 3))])
    both = [tasks.Task("", "", Events.from_array(one), 200, 150) for one in (y, changed)]
    first, second = (run(task, name).outputs["held back", "replay"] for task in both)
    assert (first.start, first.n_steps) == (150, 50)
    assert first[:20] == second[:20]


@pytest.mark.parametrize("name", [models.AUTO, models.FULL, f"{models.PAPER_LTDDM}, unclamped"])
def test_no_model_foretells_random_waits(name):
    """A follower gives evidence early in each wait, which must not betray when the wait ends."""
    pump = np.random.default_rng(0).integers(60, 300, 240).cumsum()
    spans = {"pump": np.c_[pump, pump + 20], "fan": np.c_[pump + 25, pump + 40]}
    task = tasks.own("", Events.from_spans(spans, 1))
    rows = (
        run(task, name).outputs["held back", "predict"].query("stream == 'pump' and kind == 'on'")
    )
    rows = rows.dropna()
    assert (rows.predicted - rows.actual).abs().median() > 40  # the best guess is 60 off


def test_a_fault_of_ours_is_not_a_skipped_model(monkeypatch):
    monkeypatch.setattr(ltddm.LTDDM, "fit", failing(ValueError("a bug")))
    task = tasks.own("", Events.from_array([0, 0, 1] * 12))
    with pytest.raises(ValueError, match="a bug"):
        runs.run_all({"": lambda: task}, models.Effort(), print)


def test_held_back_likelihood_and_calibration():
    waits = np.random.default_rng(0).wald(500, 500 / 0.1**2, 2000)
    task = tasks.own("", Events.from_times({"beat": waits.cumsum()}, 1))
    names = models.AUTO, "Plain timer", models.LIVE
    rows = scores(task, *names).loc["held back"].loc["predict"]
    assert rows.in_band.tolist() == pytest.approx([0.9] * 3, abs=0.04)
    entropy = np.log(50 * np.sqrt(2 * np.pi * np.e))  # of a normal law with this spread
    assert rows.log_likelihood.tolist()[:2] == pytest.approx([-entropy] * 2, abs=0.1)


def test_the_reactive_model_is_a_step_late_at_the_end_of_a_log():
    log = Events.from_times({"often": np.arange(0, 1000, 10), "last": [5, 305, 1005]}, 1)
    rows = scores(tasks.own("", log), models.REACTIVE).loc["held back"]
    assert rows.ste.tolist() == [25, 25]  # 24 events of one stream, and 1 of the other


@pytest.mark.parametrize("name", [models.AUTO, models.LIVE, models.AVERAGE])
def test_an_onset_that_was_not_predicted_is_missed(name):
    log = Events.from_times({"once before": [0, 90], "new": [100]}, 1)
    assert scores(tasks.own("", log), name).recall["held back", "predict", name] == 0


def test_the_learning_curves_end_at_the_fitted_model():
    task = tasks.papers()["Music (last step)"]()
    found, song = run(task, models.PAPER_LTDDM), task.part("training")
    last, row = ltddm.score(song, found.outputs["training", "replay"]), found.scores[-1]
    assert found.curve.iloc[-1].tolist() == [200, last.ste, row["seconds"], row["cpu_seconds"]]
    assert found.stream_curves.loc[200].to_dict() == last.by_stream.ste.to_dict()
    early = ltddm.LTDDM(solver="paper", epochs=3).fit(song).replay(song)
    assert found.stream_curves.loc[3].sum() == ltddm.ste(song, early)


@pytest.mark.parametrize(("errors", "epoch"), [([9, 5, 0, 0], 3), ([50, 112, 109, 100], 3)])
def test_convergence(errors, epoch):
    assert runs.converged(pd.DataFrame({"epoch": [1, 2, 3, 4], "ste": errors})) == epoch


def test_reproduce_names_what_it_skips(tmp_path, no_keras, only_music):
    done = invoke(experiments.reproduce, "--out", tmp_path, "--quick", "--format", "csv")
    assert done.stdout == (tmp_path / "scores.csv").read_text()
    page = Page(tmp_path / "report.html")
    for text in (page.text, done.stderr):
        assert "Stock (jump) was skipped: set LTDDM_DATA" in text
        assert re.search(r"Skipped LSTM.*ltddm\[lstm\]", text)
    assert "18,817.0" in page.texts  # the paper's
    assert all(f"Figure {number}" in page.text for number in (1, 2, 5, 6, 7, 12))
    assert page.text.index("Prediction of unseen data") < page.text.index("Recall of the training")
    assert all(link.startswith("data:image/svg") for link in page.links)
    assert len(page.links) == len(list((tmp_path / "figures").iterdir())) == 9
    rows = pd.read_csv(io.StringIO(done.stdout)).set_index(["data", "protocol", "model"])
    assert rows.f1["training", "replay", "Reactive"] == pytest.approx(0.483, abs=5e-4)
    assert rows.ste["training", "replay", models.FULL] == 0


def test_reproduce_with_no_data_is_an_error(tmp_path, monkeypatch, only_music):
    monkeypatch.setattr(datasets, "music", failing(ModuleNotFoundError("install music21")))
    with pytest.raises(ValueError, match=r"LTDDM_DATA.*install music21"):
        invoke(experiments.reproduce, "--out", tmp_path)


def test_compare_keeps_names_as_text_on_a_clock_too_fine_for_keras(tmp_path, monkeypatch):
    names = ["<script>alert(1)</script>", r"$\oops$", "=1+1", "{{ 7*7 }}", "ポンプ", "a\x1b[2Jb"]
    hours = pd.date_range("2025-03-01", periods=800, freq="h", tz="Europe/Paris")
    rows = [(name, time) for k, name in enumerate(names) for time in hours[k :: 20 + k]]
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(rows, columns=["stream", "time"]).to_csv("<b>$^$.csv", index=False)
    done = invoke(experiments.compare, "<b>$^$.csv", "--step", "1s")
    folder = tmp_path / "<b>$^$-report"
    page = Page(folder / "report.html")
    shown = {*names[:-1], r"a\x1b[2Jb"}
    assert shown <= set(page.texts)
    assert shown | {"<b>$^$.csv"} <= page.drawn
    assert "script" not in page.tags
    assert "'=1+1" in set(pd.read_csv(folder / "streams.csv").stream)
    assert re.search("Skipped LSTM.*coarser --step", done.stderr)
    table = pd.read_csv(folder / "scores.csv").query("data == 'held back' and protocol == 'replay'")
    assert table.model.nunique() == 9
    assert table.set_index("model").ste["Plain timer"] == 0
    assert all(name in done.stdout for name in table.model)


def test_compare_needs_something_to_learn():
    with pytest.raises(ValueError, match="no events to learn"):
        tasks.own("late", Events.from_array([0] * 9 + [1]))


def test_a_keras_run_is_scored_like_the_others():
    found = run(tasks.own("", Events.from_array([0, 0, 1] * 12)), "Feed-forward")
    held_back, training = pd.DataFrame(found.scores).itertuples()
    assert (training.epochs, training.steps, held_back.steps) == (3, 27, 9)
    assert found.curve.iloc[-1][["ste", "seconds"]].tolist() == [training.ste, training.seconds]
    assert found.stream_curves["0"].tolist() == found.curve.ste.tolist()


def test_demo(tmp_path):
    lines = invoke(experiments.demo, "--out", tmp_path / "demo.png").stdout.splitlines()
    assert any(re.fullmatch(r"LTDDM, as printed.* 0\.46 .*18817\.0", line) for line in lines)
    assert any(re.fullmatch(r"LTDDM, likelihood +generate( +1\.00){4} +0\.0", x) for x in lines)
    assert any(re.fullmatch(r"LTDDM, paper's rule +generate( +0\.\d\d){4} .*", x) for x in lines)
    ours, plain = map(float, re.findall(r"\d+\.\d+", lines[-2]))
    assert 0 < ours < plain
    for name in ("demo.png", "demo-forecast.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")
