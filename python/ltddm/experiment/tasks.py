"""What the models are asked to learn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ltddm import datasets
from ltddm.data.events import Events
from ltddm.errors import BadValue
from ltddm.storage import StrPath

HIDDEN = 12  # as many as the paper's song has streams
TRAINING, HELD_BACK = "training", "held back"
# For each of the paper's tasks, the two ways to read its description. The first is the main one.
READINGS = {
    "Heartbeat": {
        "annotations": "Annotated beats of ten people, for two minutes, at 12.8 steps a second.",
        "peaks": "Peaks above 0.5 mV in the first minute of ten ECGs. Some beats count twice.",
    },
    "Music": {
        "last step": "A folk song in 32nd notes. Each unused pitch sounds on the last step.",
        "plain": "A folk song in 32nd notes. Unused pitches stay silent.",
    },
    "Stock": {
        "jump": "NASDAQ-100 closes 0.7 standard deviations above the 14 before, for a year.",
        "up": "NASDAQ-100 closes above the one before, for a year.",
    },
}


@dataclass(frozen=True)
class Task:
    """Recall is scored on the first `n_training` steps. Prediction is scored on the steps after
    the first `n_before`, by a model that has learned only those.
    """

    title: str
    about: str
    events: Events
    n_training: int
    n_before: int
    hidden: int = HIDDEN
    printed: str = ""  # its name in the paper's tables, if it is in them
    main: bool = True  # False for a task's second reading

    def part(self, data: str) -> Events:
        return self.events[: self.n_training] if data == TRAINING else self.events[self.n_before :]


def own(name: str, events: Events, hidden: int = HIDDEN) -> Task:
    """The user's data: the last quarter is held back."""
    n_before = 3 * events.n_steps // 4
    if not len(events[:n_before].spans.on):
        raise BadValue(f"{name} has no events to learn from before its held-back last quarter")
    about = "The models learn the first three quarters, and the last quarter is held back."
    return Task(name, about, events, n_before, n_before, hidden)


def papers(prices: StrPath | None = None, second: bool = True) -> dict[str, Callable[[], Task]]:
    """By title, a function that loads each of the paper's tasks, and their second readings."""
    return {
        f"{name} ({reading})": partial(_load, name, reading, prices, place == 0)
        for name, both in READINGS.items()
        for place, reading in enumerate(both)
        if second or place == 0
    }


def _load(name: str, reading: str, prices: StrPath | None, main: bool) -> Task:
    if name == "Heartbeat":
        events = datasets.heartbeat(seconds=240) if main else datasets.heartbeat("peaks")
    elif name == "Music":
        events = datasets.music(last_step=main)
    else:
        events = datasets.stock("jump" if main else "up", file=prices)
    steps, held = (events.n_steps, 3 * events.n_steps // 4), "A second fit holds back a quarter."
    if reading == "annotations":  # the only data that goes on past the paper's stretch
        steps, held = (events.n_steps // 2,) * 2, "The next two minutes are held back."
    hidden = len(events.names) if name == "Heartbeat" else HIDDEN
    about = f"{READINGS[name][reading]} {held}"
    return Task(f"{name} ({reading})", about, events, *steps, hidden, name, main)
