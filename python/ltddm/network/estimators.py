"""TDDM and LTDDM."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self, overload

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.clock import MAX_STEPS
from ltddm.data.events import Events
from ltddm.data.times import Step
from ltddm.data.trials import Data, Trials, is_trials
from ltddm.errors import BadType, BadValue, share, whole
from ltddm.model import Model
from ltddm.network import account, rates, settings, tables, timers
from ltddm.network.fitted import Call, Fitted
from ltddm.network.inputs import Block, Inputs
from ltddm.runtime import progress, threads
from ltddm.storage import Arrays, Header

Given = Data | Trials

MAX_FUTURES = 10**6


class NotFittedError(BadValue, AttributeError):
    """The model has not been fitted."""


class NetworkModel(Model):
    """What TDDM and LTDDM share, which is everything but their settings.

    Each verb takes `events`: Events, a table, an array of 0 and 1, or a list of such trials, which
    each start afresh. `stimuli` are the external streams, if the model was fitted with some. A
    `prime` is earlier data to run through first, without learning.

    In the examples, `ticks` is `Events.from_times({"tick": [0, 10, 20, 30]}, step=1)`, and `model`
    is `TDDM().fit(ticks)`.
    """

    cues: str
    solver: str
    learning_rate: float
    epochs: int | None
    seed: int | None
    initial_rate: float | None
    learn_unfinished: bool | None
    clamped: bool | None
    n_jobs: int

    def __init__(self, **params: Any) -> None:
        self._fitted: Fitted | None = None
        self._learning = threading.Lock()
        super().__init__(**params)

    def fit(self, events: Given, y: None = None, *, stimuli: Given | None = None) -> Self:
        """Learn from the start, on a sequence or on a list of trials. `y` is for scikit-learn.

        >>> ltddm.TDDM().fit(ticks).names_
        ['tick']
        """
        wanted, data = settings.checked(**self.get_params()), _block(events, y, stimuli)
        with self._learning, self._control("Fitting") as control:
            self._fitted = Fitted.fit(wanted, data, control)
        return self

    def partial_fit(self, events: Given, y: None = None, *, stimuli: Given | None = None) -> Self:
        """One online pass over a chunk that continues the sequence, or over a list of trials.

        Hidden timers are instead fitted anew on the latest 50,000 events, each time that those have
        grown by a sixteenth.

        >>> model.partial_fit(Events.from_times({"tick": [40, 50]}, step=1))
        TDDM()
        """
        wanted, data = settings.checked(**self.get_params()), _block(events, y, stimuli)
        with self._learning, self._control("Learning") as control:
            fitted = self._fitted or Fitted.blank(wanted, data)
            self._fitted = fitted.learned(wanted, data, control)
        return self

    def learning_curve(self, trials: Trials, *, stimuli: Trials | None = None) -> pd.DataFrame:
        """The rows of `predict` for each of the `trials`, just before `partial_fit` learns it.

        The learning is done by a copy, which begins with what this model knows, if anything.

        >>> pupil = ltddm.TDDM(cues="none", solver="paper", learning_rate=0.5)
        >>> rows = pupil.learning_curve([np.arange(101) == 100] * 6)
        >>> rows.query("kind == 'on'")["predicted"].tolist()
        [2959.0, 194.0, 132.0, 114.0, 107.0, 104.0]
        """
        if not is_trials(trials):
            raise BadValue("a learning curve needs a list of trials, not a single sequence")
        wanted, data = settings.checked(**self.get_params()), Block.of(trials, stimuli)
        fitted, rows = self._fitted or Fitted.blank(wanted, data), []
        control = _core.Control(threads(self.n_jobs), None)
        with progress("Learning") as report:
            for number, events in enumerate(data.trials):
                trial = Block([events], data.stimuli and [data.stimuli[number]], True)
                before = tables.predictions(fitted.call(trial, None, control))
                rows.append(before.assign(trial=number))
                fitted = fitted.learned(wanted, trial, control)
                report(len(rows) / len(data.trials))
        return pd.concat(rows, ignore_index=True)

    def after(self, events: Data, *, stimuli: Data | None = None) -> Self:
        """A copy that has run through `events` without learning, as if every call had that prime.

        >>> model.after(Events.from_times({"tick": [43]}, step=1)).generate(20).to_frame()
          stream  start   end
        0   tick   53.0  54.0
        1   tick   63.0  64.0
        """
        if is_trials(events):
            raise BadValue("trials each start afresh, so nothing comes after a list of them")
        copy = self.clone()
        with self._control("Running") as control:
            copy._fitted = self.fitted_.after(Block.of(events, stimuli), control)
        return copy

    def predict(
        self, events: Given, *, stimuli: Given | None = None, prime: Data | None = None
    ) -> pd.DataFrame:
        """A row for each span: stream, kind (the switch that ends it), actual and predicted.

        Each stream's last row is its open span, with no `actual`. Never is `inf`, or `NaT`.

        >>> model.predict(ticks).tail(3)
          stream kind  actual  predicted
        4   tick   on    30.0       30.0
        5   tick  off    31.0       31.0
        6   tick   on     NaN       40.0
        """
        with self._call(events, stimuli, prime) as call:
            return tables.predictions(call)

    def evaluate(
        self, events: Given, *, stimuli: Given | None = None, prime: Data | None = None
    ) -> pd.DataFrame:
        """The mean absolute error of `predict` by stream and kind, beside a plain timer's.

        The plain timer waits for the median of these very spans. Each error is capped at the larger
        of its span and the mean span.

        >>> model.evaluate(Events.from_times({"tick": [0, 10, 24, 34]}, step=1)).round(2)
          stream kind  spans  error  plain_error  ratio
        0   tick   on      3   1.33         1.33    1.0
        1   tick  off      3   0.00         0.00    1.0
        """
        with self._call(events, stimuli, prime) as call:
            return tables.evaluation(call)

    def forecast(
        self,
        events: Given,
        at: Any = None,
        within: Step | None = None,
        horizon: Step | None = None,
        coverage: float = 0.9,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
    ) -> pd.DataFrame:
        """When each stream will next switch, as seen from `at` and from the events up to then.

        Args:
            at: One time or many, which may be later than the last event. By default it is the
                last step of the data.
            within: The length of time that `chance` covers. Without it, `chance` is NaN.
            horizon: A switch more than this long after `at` is never, which is `inf` or `NaT`.
            coverage: The probability of the band from `earliest` to `latest`.

        Returns:
            A row for each moment, stream and kind of switch. `predicted` is the median time, and
            `next` is the probability that this is the next switch of any stream.

        >>> model.forecast(ticks, at=34, within=3)[["at", "stream", "kind", "predicted"]]
             at stream kind  predicted
        0  34.0   tick   on       40.0
        """
        if share(coverage, "coverage") == 1:
            raise BadValue("coverage must be below 1, such as 0.9")
        with self._call(events, stimuli, prime) as call:
            return tables.forecasts(call, at, within, horizon, float(coverage))

    def log_likelihood(
        self, events: Given, *, stimuli: Given | None = None, prime: Data | None = None
    ) -> float:
        """The log probability in nats of all that follows the first step, summed over trials.

        >>> late = Events.from_times({"tick": [0, 10, 20, 35]}, step=1)
        >>> model.log_likelihood(late) < model.log_likelihood(ticks) < 0
        True
        """
        with self._call(events, stimuli, prime) as call:
            return call.core.log_likelihood(**call.arguments())[0]

    def score(
        self,
        events: Given,
        y: None = None,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
    ) -> float:
        """`log_likelihood` for each event that it covers. Higher is better.

        It is what scikit-learn's cross-validation compares, and `y` is for that.

        >>> model.score(ticks) == model.log_likelihood(ticks) / 3
        True
        """
        _refuse_target(events, y)
        with self._call(events, stimuli, prime) as call:
            total, count = call.core.log_likelihood(**call.arguments())
        return total / max(count, 1)

    def aic(self, events: Given, *, stimuli: Given | None = None) -> float:
        """Akaike's information criterion, given the training data. The lower is the better model.

        >>> model.aic(ticks) == 2 * model.n_parameters_ - 2 * model.log_likelihood(ticks)
        True
        """
        return 2 * self.n_parameters_ - 2 * self.log_likelihood(events, stimuli=stimuli)

    def surprise(
        self,
        events: Given,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        unfinished: bool = False,
    ) -> pd.DataFrame:
        """A row for each switch: stream, kind, time, its surprise in nats, and its quantile.

        The quantile is where the switch fell in its forecast: near 0 is early, and near 1 is late.
        With `unfinished`, the rows are instead those of the switches that are still awaited.

        >>> rows = model.surprise(Events.from_times({"tick": [0, 10, 20, 24]}, step=1))
        >>> rows.nlargest(1, "surprise")[["stream", "kind", "time"]]
          stream kind  time
        2   tick   on  24.0
        """
        with self._call(events, stimuli, prime) as call:
            return tables.surprises(call, unfinished=unfinished)

    def trace(
        self, events: Given, *, stimuli: Given | None = None, prime: Data | None = None
    ) -> pd.DataFrame:
        """Every unit's state and evidence under `replay`: unit, layer, time, state, evidence.

        On a long clock it has only the steps between which evidence is a straight line. A hidden
        timer's evidence is its log gain for the stream that it drives most, and it is ON while that
        is positive.

        >>> model.trace(ticks).columns.tolist()
        ['unit', 'layer', 'time', 'state', 'evidence']
        """
        with self._call(events, stimuli, prime) as call:
            return tables.trace(call)

    @overload
    def replay(self, events: list[Any], *, stimuli: Trials | None = None) -> list[Events]: ...
    @overload
    def replay(
        self, events: Data, *, stimuli: Data | None = None, prime: Data | None = None
    ) -> Events: ...
    def replay(self, events: Any, *, stimuli: Any = None, prime: Any = None) -> Any:
        """The outputs, when they take their cues from the data but switch by themselves.

        With hidden timers they switch where `predict` says.

        >>> model.replay(ticks) == ticks
        True
        """
        with self._call(events, stimuli, prime) as call:
            return call.events(call.core.replay(**call.arguments()))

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

        >>> model.generate(25).to_frame()["start"].tolist()
        [0.0, 10.0, 20.0]
        """
        noise = share(noise, "noise", zero=True)
        with self._play(n_steps, 1, stimuli, prime) as call:
            seeds = settings.seeds(seed, len(call.block.trials))
            return call.events(call.core.generate(noise=noise, seeds=seeds, **call.arguments()))

    def simulate(
        self,
        n_steps: int,
        n: int = 1,
        seed: int | None = None,
        prime: Data | None = None,
        *,
        stimuli: Given | None = None,
    ) -> list[Events]:
        """A list of `n` sequences of `n_steps`, drawn from the fitted law. A `seed` repeats them.

        They begin as the training data did, or after `prime`. A list of stimuli gives `n` for each.

        >>> [future.start for future in model.simulate(50, n=2, seed=1, prime=ticks)]
        [31.0, 31.0]
        """
        with self._play(n_steps, whole(n, "n", 1, MAX_FUTURES), stimuli, prime) as call:
            seeds = settings.seeds(seed, len(call.block.trials))
            return call.trials(call.core.simulate(seeds=seeds, **call.arguments()))

    def describe(self) -> str:
        """In words, what drives each stream. For hidden timers, a range holds 90% of the events.

        >>> pump = np.random.default_rng(0).integers(60, 300, 99).cumsum()
        >>> plant = Events.from_times({"pump": pump, "fan": pump + 25}, step=1)
        >>> ltddm.LTDDM().fit(plant).describe().splitlines()[0]
        'fan starts 25 after pump starts'
        >>> print(ltddm.TDDM(cues="none").fit(ticks).describe())
        Each stimulus is shown with the time that it would take, alone, to cause the switch.
        tick
          turns on   bias (9)
          turns off  bias (1)
        """
        return (rates.account if self.fitted_.core.has_rates else account.describe)(self.fitted_)

    @property
    def fitted_(self) -> Fitted:
        """All that was learned, for the other parts of ltddm. Its form may change."""
        if self._fitted is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._fitted

    @property
    def rates_(self) -> pd.DataFrame:
        """A copy of the drift rates for each step. Assign an edited one to set them by hand.

        With hidden timers they are the base rates, which `gains_` multiply.
        """
        return rates.table(self.fitted_)

    @rates_.setter
    def rates_(self, table: pd.DataFrame) -> None:
        with self._learning:
            self._fitted = rates.assigned(self.fitted_, table)

    @property
    def gains_(self) -> pd.DataFrame:
        """The hidden timers' factors on the drift: a row for each stream, kind, timer and phase.

        A stream's strongest timers come first. Where drift is a sum of rates, there are no rows.

        >>> beats = np.random.default_rng(0).normal(60, 2, 99).cumsum()
        >>> gains = ltddm.LTDDM().fit(Events.from_times({"beat": beats}, step=1)).gains_
        >>> gains.columns.tolist()
        ['stream', 'kind', 'unit', 'timer', 'given', 'phase', 'low', 'high', 'gain', 'events']
        """
        return timers.table(self.fitted_)

    @property
    def noise_(self) -> pd.DataFrame:
        """The fitted Weber fraction, with a row for each stream and a column for each kind.

        With hidden timers it is NaN, since their gains shape the spread and no one number does.
        """
        core = self.fitted_.core
        fractions = np.reshape(core.weber_fractions(), (-1, 2)) if core.has_rates else np.nan
        streams, kinds = pd.Index(self.names_, name="stream"), tables.KINDS.rename("kind")
        return pd.DataFrame(fractions, streams, kinds)

    @property
    def n_hidden_(self) -> int:
        """The number of hidden units over all streams. A timer, or a pair of them, is one."""
        return sum(self.fitted_.core.hidden)

    @property
    def n_parameters_(self) -> int:
        """How many numbers were fitted: rates and gains in use, and each threshold's law."""
        core = self.fitted_.core
        in_use = (self.rates_ > rates.NEVER).sum(axis=1).to_numpy(copy=True)
        for stream in range(len(self.names_)):
            if core.mean_span(stream, True) == 1:  # events of one step have no length to learn
                in_use[2 * stream + 1] = 0
        if core.has_rates:  # a law has a Weber fraction and a share of strays
            return int(in_use.sum() + 2 * np.count_nonzero(self.noise_))
        return int(in_use.sum() + sum(np.count_nonzero(np.log(e.gains)) for e in core.effects()))

    @property
    def history_(self) -> pd.DataFrame:
        """The mean timing error in steps on the training data of `fit`, by epoch or recruit.

        With hidden timers it has one row: the error on the events that the model remembers.
        """
        return self._by_round({"error": self.fitted_.core.history})

    @property
    def stream_history_(self) -> pd.DataFrame:
        """`history_` with a column for each stream, from which to draw its learning curve.

        >>> model = ltddm.TDDM(solver="paper", epochs=3).fit([[0, 1], [0, 0], [1, 0], [0, 1]] * 9)
        >>> model.stream_history_.shape
        (3, 2)
        """
        errors = self.fitted_.core.stream_history
        return self._by_round(dict(zip(self.names_, errors, strict=False)))

    def _by_round(self, errors: dict[str, list[float]]) -> pd.DataFrame:
        name, first = ("epoch", 1) if self.fitted_.core.solver.name == "paper" else ("recruit", 0)
        table = pd.DataFrame(errors, dtype=float)
        return table.set_axis(pd.RangeIndex(first, first + len(table), name=name))

    @property
    def names_(self) -> list[str]:
        """The streams' names."""
        return list(self.fitted_.inputs.streams)

    @property
    def step_(self) -> Any:
        """The length of a step."""
        return self.fitted_.inputs.clock.step

    def get_metadata_routing(self) -> Any:
        """Lets scikit-learn, where its routing is on, split `stimuli` along with the trials."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in (request.fit, request.partial_fit, request.score):
            method.add_request(param="stimuli", alias=True)
        return request

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def _repr_html_(self) -> str:
        said = "Not fitted yet." if self._fitted is None else self.describe()
        return (
            f"<details open><summary><code>{html.escape(repr(self))}</code></summary>"
            f'<pre style="max-height: 24em; overflow: auto">{html.escape(said)}</pre></details>'
        )

    def _check(self, **params: Any) -> None:
        settings.checked(**params)

    def _state(self) -> tuple[Header, Arrays]:
        if (fitted := self._fitted) is None:
            return {"inputs": None}, {}
        return {"inputs": fitted.inputs.to_json()}, fitted.core.save()

    def _restore(self, header: Header, arrays: Arrays) -> None:
        if header["inputs"] is not None:
            self._fitted = Fitted(Inputs.from_json(header["inputs"]), _core.Model.load(arrays))

    @contextmanager
    def _control(self, description: str) -> Iterator[_core.Control]:
        with progress(description) as report:
            yield _core.Control(threads(self.n_jobs), report)

    @contextmanager
    def _call(self, events: Any, stimuli: Any, prime: Any) -> Iterator[Call]:
        with self._control("Running") as control:
            yield self.fitted_.call(Block.of(events, stimuli), prime, control)

    @contextmanager
    def _play(self, n_steps: int, copies: int, stimuli: Any, prime: Any) -> Iterator[Call]:
        fitted, n_steps = self.fitted_, whole(n_steps, "n_steps", 0, MAX_STEPS)
        with self._control("Generating") as control:
            yield fitted.play(n_steps, copies, stimuli, prime, control)


class TDDM(NetworkModel):
    """The time-adaptive drift-diffusion model: an LTDDM with no hidden units.

    Its settings are those of `LTDDM`, but for `hidden`.

    >>> ltddm.TDDM().fit([0, 0, 0, 1] * 5).generate(8).to_array().T
    array([[0, 0, 0, 1, 0, 0, 0, 1]], dtype=uint8)
    """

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
        clamped: bool | None = None,
        n_jobs: int = 1,
    ) -> None:
        super().__init__(**_arguments(locals()))


class LTDDM(NetworkModel):
    """The latent time-adaptive drift-diffusion model.

    Args:
        hidden: Up to this many hidden units, to fit the training sequence. Unless cues="all", it
            counts units for each stream. "auto" recalls data that repeats exactly, and on any other
            finds the hidden timers that help on unseen data.
        cues: The streams that each stream sees: "all", its "own", or "none".
        solver: "likelihood", or "paper" for the paper's online rule.
        learning_rate: For the paper's rule, and for `partial_fit` without hidden timers.
        epochs: For the paper's rule; 200 by default.
        seed: For the starting rates, or the candidate hidden units.
        initial_rate: For the paper's rule, the upper bound of the starting rates.
        learn_unfinished: Whether to learn from the span that is open when the data ends. By
            default the likelihood solver does on a single sequence, and not on trials.
            Hidden timers always do.
        clamped: For the paper's rule, False lets an output fire before the data does, and scales
            its correction by λ. By default outputs are clamped, as in the paper's experiment.
        n_jobs: Threads, or -1 for one on each core. Results do not depend on it.

    >>> rhythm = [1, 0, 1, 0, 0, 0, 0] * 6
    >>> ltddm.LTDDM().fit(rhythm).generate(14).to_array().T
    array([[1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0]], dtype=uint8)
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
        clamped: bool | None = None,
        n_jobs: int = 1,
    ) -> None:
        super().__init__(**_arguments(locals()))


def _arguments(names: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in names.items() if name not in ("self", "__class__")}


def _block(events: Any, y: Any, stimuli: Any) -> Block:
    _refuse_target(events, y)
    return Block.of(events, stimuli)


def _refuse_target(events: Any, y: Any) -> None:
    """scikit-learn may pass a label for each trial. Any other `y` was meant to be used."""
    if y is not None and (not is_trials(events) or is_trials(y)):
        raise BadType("a model learns its events and takes no y: pass stimuli by name, as stimuli=")
