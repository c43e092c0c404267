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


@dataclass(frozen=True)
class Task:
    """Recall is scored on `training`. Prediction is scored on `held_back`, by a model that has
    learned only what comes before it, which is another model if the two overlap.
    """

    name: str
    reading: str
    about: str
    events: Events
    n_training: int
    n_before: int
    hidden: int = HIDDEN
    main: bool = True  # False for a task's second reading

    @property
    def title(self) -> str:
        return f"{self.name} ({self.reading})" if self.reading else self.name

    @property
    def training(self) -> Events:
        return self.events[: self.n_training]

    @property
    def before(self) -> Events:
        return self.events[: self.n_before]

    @property
    def held_back(self) -> Events:
        return self.events[self.n_before :]

    def part(self, data: str) -> Events:
        return self.training if data == TRAINING else self.held_back


def own(name: str, events: Events, hidden: int = HIDDEN) -> Task:
    """The user's data: the last quarter is held back."""
    n_before = 3 * events.n_steps // 4
    if not len(events[:n_before].spans.on):
        raise BadValue(f"{name} has no events to learn from before its held-back last quarter")
    about = "The models learn the first three quarters, and the last quarter is held back."
    return Task(name, "", about, events, n_before, n_before, hidden)


def papers(prices: StrPath | None = None, second: bool = True) -> dict[str, Callable[[], Task]]:
    """By title, a function that loads each of the paper's tasks, and their second readings."""
    stock = partial(datasets.stock, file=prices)
    readings: dict[str, dict[str, tuple[Callable[[], Events], str]]] = {
        "Heartbeat": {
            "annotations": (
                partial(datasets.heartbeat, seconds=240),
                "Annotated beats of ten people, for two minutes, at 12.8 steps a second.",
            ),
            "peaks": (
                partial(datasets.heartbeat, "peaks"),
                "Peaks above 0.5 mV in the first minute of ten ECGs. Some beats count twice.",
            ),
        },
        "Music": {
            "last step": (
                datasets.music,
                "A folk song in 32nd notes. Each unused pitch has one event, on the last step.",
            ),
            "plain": (
                partial(datasets.music, last_step=False),
                "A folk song in 32nd notes. Unused pitches stay silent.",
            ),
        },
        "Stock": {
            "jump": (
                partial(stock, "jump"),
                "NASDAQ-100 closes 0.7 standard deviations above the 14 before, for a year.",
            ),
            "up": (partial(stock, "up"), "NASDAQ-100 closes above the one before, for a year."),
        },
    }
    return {
        f"{name} ({reading})": partial(_load, name, reading, about, load, i == 0)
        for name, both in readings.items()
        for i, (reading, (load, about)) in enumerate(both.items())
        if second or i == 0
    }


def _load(name: str, reading: str, about: str, load: Callable[[], Events], main: bool) -> Task:
    events = load()
    hidden = len(events.names) if name == "Heartbeat" else HIDDEN
    if reading == "annotations":  # the only data that goes on past the paper's stretch
        n_training = n_before = events.n_steps // 2
        about += " The next two minutes are held back."
    else:
        n_training, n_before = events.n_steps, 3 * events.n_steps // 4
        about += " A second fit holds back the last quarter."
    return Task(name, reading, about, events, n_training, n_before, hidden, main)
