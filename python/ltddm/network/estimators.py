"""TDDM and LTDDM."""

import threading
from collections.abc import Callable
from typing import Any, Literal, Self, TypeVar, overload

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.clock import MAX_STEPS
from ltddm.data.events import Events, as_events
from ltddm.errors import BadValue
from ltddm.model import Model
from ltddm.network import rates, running, tables, training
from ltddm.network.running import Run
from ltddm.network.schema import Data, Trials, is_trials, paired
from ltddm.network.settings import Settings, entropy, share, whole
from ltddm.network.trained import Trained
from ltddm.runtime import progress, threads
from ltddm.storage import Arrays, Header

T = TypeVar("T")


class NotFittedError(BadValue, AttributeError):
    """The model has not been fitted."""


class _Model(Model):
    """What TDDM and LTDDM share, which is everything but their settings."""

    cues: str
    solver: str
    learning_rate: float
    epochs: int | None
    seed: int | None
    initial_rate: float | None
    learn_unfinished: bool | None
    n_jobs: int

    def __init__(self, **params: Any) -> None:
        self._trained: Trained | None = None
        self._learning = threading.Lock()
        super().__init__(**params)

    def _check(self, **params: Any) -> None:
        Settings(**params)

    def fit(self, events: Data | Trials, *, stimuli: Data | Trials | None = None) -> Self:
        """Learn from the start, on a sequence or on a list of trials."""
        settings, pairs = Settings(**self.get_params()), paired(events, stimuli)
        with self._learning:
            self._trained = training.fit(settings, pairs)
        return self

    def partial_fit(self, events: Data | Trials, *, stimuli: Data | Trials | None = None) -> Self:
        """One online pass over a chunk that continues the sequence, or over a list of trials."""
        settings, pairs = Settings(**self.get_params()), paired(events, stimuli)
        with self._learning:
            self._trained = training.partial_fit(settings, self._trained, pairs, is_trials(events))
        return self

    def predict(
        self,
        events: Data | Trials,
        *,
        stimuli: Data | Trials | None = None,
        prime: Data | None = None,
    ) -> pd.DataFrame:
        """A row for each span: stream, kind (the switch that ends it), actual and predicted.

        Each stream's last row is its open span, with no `actual`. Never is `inf`, or `NaT`.
        """
        return _stacked(self._run(tables.predictions, events, stimuli, prime))

    def evaluate(
        self,
        events: Data | Trials,
        *,
        stimuli: Data | Trials | None = None,
        prime: Data | None = None,
    ) -> pd.DataFrame:
        """The mean absolute error of `predict` by stream and kind, beside a plain timer's.

        The plain timer waits for the median training span. Each error is capped at the larger of
        its span and the mean span.
        """
        return _stacked(self._run(tables.evaluation, events, stimuli, prime))

    def trace(
        self,
        events: Data | Trials,
        *,
        stimuli: Data | Trials | None = None,
        prime: Data | None = None,
    ) -> pd.DataFrame:
        """Every unit's state and evidence under `replay`: unit, layer, time, state, evidence.

        On a long clock it has only the steps between which evidence is a straight line.
        """
        return _stacked(self._run(tables.trace, events, stimuli, prime))

    @overload
    def replay(self, events: list[Any], *, stimuli: Trials | None = None) -> list[Events]: ...
    @overload
    def replay(
        self, events: Data, *, stimuli: Data | None = None, prime: Data | None = None
    ) -> Events: ...
    def replay(self, events: Any, *, stimuli: Any = None, prime: Any = None) -> Any:
        """The outputs, when they take their cues from the data but switch by themselves."""
        return self._run(lambda run: run.as_events(run.replay()[0]), events, stimuli, prime)

    @overload
    def generate(
        self, n_steps: int, noise: float = 0.0, seed: int | None = None, *, stimuli: list[Any]
    ) -> list[Events]: ...
    @overload
    def generate(
        self,
        n_steps: int,
        noise: float = 0.0,
        seed: int | None = None,
        *,
        stimuli: Data | None = None,
        prime: Data | None = None,
    ) -> Events: ...
    def generate(
        self,
        n_steps: int,
        noise: float = 0.0,
        seed: int | None = None,
        *,
        stimuli: Any = None,
        prime: Any = None,
    ) -> Any:
        """Play on the network's own cues, from the first step of training or after `prime`.

        `noise` is the coefficient of variation of each span's threshold: 0.15 is usual for
        animals. A list of stimuli gives a list of trials.
        """
        trained = self._fitted
        n_steps, noise = whole(n_steps, "n_steps", 0, MAX_STEPS), share(noise, "noise", zero=True)
        trials = stimuli if is_trials(stimuli) else [stimuli]
        seeds = np.random.SeedSequence(entropy(seed)).generate_state(len(trials), np.uint64)
        played = []
        with progress("Generating") as report:
            control = _core.Control(threads(self.n_jobs), report)
            for given, own_seed in zip(trials, seeds, strict=True):
                run = running.generation(trained, n_steps, _given(given), _given(prime), control)
                played.append(running.generate(run, noise, int(own_seed)))
        return played if is_trials(stimuli) else played[0]

    def describe(self) -> str:
        """In words, the cues and hidden units that drive each stream."""
        return rates.account(self._fitted)

    @property
    def rates_(self) -> pd.DataFrame:
        """A copy of the drift rates for each step. Assign an edited one to set them by hand."""
        return rates.table(self._fitted)

    @rates_.setter
    def rates_(self, table: pd.DataFrame) -> None:
        with self._learning:
            self._trained = rates.assigned(self._fitted, table)

    @property
    def n_hidden_(self) -> int:
        """The number of hidden units, over all streams."""
        return int(self._fitted.hidden.sum())

    @property
    def history_(self) -> pd.DataFrame:
        """The mean timing error in steps on the training data of `fit`, by epoch or recruit."""
        trained = self._fitted
        name, first = ("epoch", 1) if trained.solver == "paper" else ("recruit", 0)
        index = pd.RangeIndex(first, first + len(trained.history), name=name)
        return pd.DataFrame({"error": trained.history}, index)

    @property
    def names_(self) -> list[str]:
        """The streams' names."""
        return list(self._fitted.schema.streams)

    @property
    def step_(self) -> Any:
        """The length of a step."""
        return self._fitted.schema.clock.step

    def _state(self) -> tuple[Header, Arrays]:
        header, arrays = self._trained.pack() if self._trained else (None, {})
        return {"trained": header}, arrays

    def _restore(self, header: Header, arrays: Arrays) -> None:
        if header["trained"]:
            self._trained = Trained.unpack(header["trained"], arrays)

    @property
    def _fitted(self) -> Trained:
        if self._trained is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._trained

    def _run(self, verb: Callable[[Run], T], events: Any, stimuli: Any, prime: Any) -> T | list[T]:
        trained, pairs = self._fitted, paired(events, stimuli)
        with progress("Running") as report:
            control = _core.Control(threads(self.n_jobs), report)
            if not is_trials(events):
                return verb(Run.of(trained, *pairs[0], _given(prime), control))
            if prime is not None:
                raise BadValue("trials each start afresh, so a list of them takes no prime")
            return [verb(Run(trained, trained.schema.trial(*pair), control)) for pair in pairs]


class TDDM(_Model):
    """The time-adaptive drift-diffusion model: an LTDDM with no hidden units."""

    def __init__(
        self,
        *,
        cues: Literal["all", "own", "none"] = "all",
        solver: Literal["likelihood", "paper"] = "likelihood",
        learning_rate: float = 0.1,
        epochs: int | None = None,
        seed: int | None = 0,
        initial_rate: float | None = None,
        learn_unfinished: bool | None = None,
        n_jobs: int = 1,
    ) -> None:
        super().__init__(**_arguments(locals()))


class LTDDM(_Model):
    """The latent time-adaptive drift-diffusion model.

    Args:
        hidden: Up to this many hidden units, to fit the training sequence; or "auto", for those
            that help on unseen data. Unless cues="all", it counts units for each stream.
        cues: The streams that each stream sees: "all", its "own", or "none".
        solver: "likelihood", or "paper" for the paper's online rule.
        learning_rate: For the paper's rule, and for `partial_fit`.
        epochs: For the paper's rule; 200 by default.
        seed: For the starting rates, or the candidate hidden units.
        initial_rate: For the paper's rule, the upper bound of the starting rates.
        learn_unfinished: Whether to learn from the span that is open when the data ends. By
            default the likelihood solver does on a single sequence, and not on trials.
        n_jobs: Threads, or -1 for one on each core. Results do not depend on it.
    """

    hidden: int | Literal["auto"]

    def __init__(
        self,
        hidden: int | Literal["auto"] = "auto",
        *,
        cues: Literal["all", "own", "none"] = "all",
        solver: Literal["likelihood", "paper"] = "likelihood",
        learning_rate: float = 0.1,
        epochs: int | None = None,
        seed: int | None = 0,
        initial_rate: float | None = None,
        learn_unfinished: bool | None = None,
        n_jobs: int = 1,
    ) -> None:
        super().__init__(**_arguments(locals()))


def _arguments(names: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in names.items() if name not in ("self", "__class__")}


def _given(data: Data | None) -> Events | None:
    return None if data is None else as_events(data)


def _stacked(result: pd.DataFrame | list[pd.DataFrame]) -> pd.DataFrame:
    if isinstance(result, pd.DataFrame):
        return result
    table = pd.concat(result, keys=range(len(result)), names=["trial", None])
    return table.reset_index("trial").reset_index(drop=True)
