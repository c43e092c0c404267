"""Networks of several kinds, the data that they learned, and a digest of all that they answer.

Run by release 0.1, this file wrote the networks of these kinds in tests/fixtures, and their
digests in networks-1.json.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd

from ltddm import LTDDM, TDDM, Events, __version__

FOLDER = Path(__file__).parent / "fixtures"
CUT = 300


def irregular(streams, salt):
    """Streams that flip at steps given by plain arithmetic, so that no generator matters."""
    step = np.arange(2 * CUT)[:, None]
    flips = (step * step * (np.arange(streams) + salt) + 7 * step) % 101 < 17
    return Events.from_array(flips.cumsum(axis=0) % 2, [f"s{salt}{k}" for k in range(streams)])


def dated(events):
    """The same spans as a log of hours, across a change of clocks."""
    origin, frame = pd.Timestamp("2025-03-20", tz="Europe/Paris"), events.to_frame()
    frame[["start", "end"]] = frame[["start", "end"]].map(lambda h: origin + pd.Timedelta(h, "h"))
    spans = {name: rows[["start", "end"]] for name, rows in frame.groupby("stream")}
    return Events.from_spans(spans, step="1h")


Y, CUES = irregular(3, 1), irregular(2, 5)
LOG = dated(Y)
TRIALS = [Y[k : k + 50] for k in range(0, CUT, 50)]
# Each kind's training, and the stimuli and data that follow it.
KINDS = {
    "auto": (lambda: LTDDM().fit(LOG[:CUT]), LOG, None),
    "hidden": (lambda: LTDDM(3, cues="own").fit(Y[:CUT], stimuli=CUES[:CUT]), Y, CUES),
    "paper": (
        lambda: LTDDM(2, solver="paper", epochs=5).fit(Y[:99]).partial_fit(Y[99:CUT]),
        Y,
        None,
    ),
    "trials": (lambda: TDDM().fit(TRIALS), Y, None),
    "online": (lambda: TDDM(cues="none").partial_fit(LOG[:CUT]), LOG, None),
}


def digests(kind, model):
    _, data, cues = KINDS[kind]

    def given(first, last=None):
        return {"stimuli": None if cues is None else cues[first:last]}

    answers = {
        "afresh": model.predict(data, **given(0)),
        "continued": model.predict(data[CUT:], **given(CUT)),
        "after a gap": model.predict(data[CUT + 40 :], **given(CUT + 40)),
        "primed": model.predict(data[400:], prime=data[CUT:400], **given(CUT)),
        "replay": model.replay(data[CUT:], **given(CUT)).to_frame(),
        "trace": model.trace(data[CUT:], **given(CUT)),
        "generate": model.generate(200, **given(0)).to_frame(),
        "generate primed": model.generate(99, prime=data[CUT:400], **given(CUT)).to_frame(),
        "rates": model.rates_.reset_index(),
        "history": model.history_.reset_index(),
    }
    texts = {
        name: t.to_csv(float_format=float.hex, lineterminator="\n") for name, t in answers.items()
    }
    return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}


if __name__ == "__main__":
    assert __version__ == "0.1.0", "it takes the old release"
    models = {kind: train() for kind, (train, *_) in KINDS.items()}
    for kind, model in models.items():
        model.save(FOLDER / f"network-{kind}-1.ltddm")
    LTDDM(4, seed=None).save(FOLDER / "network-unfitted-1.ltddm")
    found = {kind: digests(kind, model) for kind, model in models.items()}
    (FOLDER / "networks-1.json").write_text(json.dumps(found, indent=1) + "\n")
