"""TDDM and LTDDM."""

import html
import threading
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.holidays import Holidays, as_saved
from ltddm.data.trials import Trials, is_trials
from ltddm.errors import BadValue
from ltddm.network import account, rates, settings, timers
from ltddm.network.call import KINDS
from ltddm.network.fitted import Ahead, Fitted
from ltddm.network.inputs import Block, Inputs
from ltddm.network.verbs import Given, Verbs, refuse_target
from ltddm.runtime import progress, threads
from ltddm.storage import Arrays, Header


class NetworkModel(Verbs):
    """What TDDM and LTDDM share beside the verbs: how they learn, and what they have learned."""

    cues: str
    solver: str
    learning_rate: float
    epochs: int | None
    seed: int | None
    initial_rate: float | None
    learn_unfinished: bool | None
    clamped: bool | None
    holidays: Holidays | None = None

    def __init__(self, arguments: dict[str, Any]) -> None:
        """From the `locals()` of a constructor whose arguments are the settings."""
        self._learning = threading.Lock()
        super().__init__(**{k: v for k, v in arguments.items() if k not in ("self", "__class__")})

    def fit(
        self, events: Given, y: None = None, *, stimuli: Given | None = None, known: Any = None
    ) -> Self:
        """Learn from the start, on a sequence or on a list of trials. `y` is for scikit-learn.

        `known` is a table, indexed by time, of what is known ahead. Each row holds until the next.

        >>> ltddm.TDDM().fit(ticks).names_
        ['tick']
        """
        refuse_target(events, y)
        wanted, data = settings.checked(self.get_params()), Block.of(events, stimuli)
        with self._learning, self._control("Fitting") as control:
            self._fitted = Fitted.fit(wanted, data, Ahead(self.holidays, known), control)
        return self

    def partial_fit(
        self, events: Given, y: None = None, *, stimuli: Given | None = None, known: Any = None
    ) -> Self:
        """One online pass over a chunk that continues the sequence, or over a list of trials.

        Hidden timers are instead fitted anew on the events that the model remembers, each time that
        those have grown by a sixteenth. They are the latest 50,000, and in one sequence also the
        last 1,000 of each stream. Of cases that share a calendar, they are an even sample.

        >>> model.partial_fit(Events.from_times({"tick": [40, 50]}, step=1))
        TDDM()
        """
        refuse_target(events, y)
        wanted, data = settings.checked(self.get_params()), Block.of(events, stimuli)
        with self._learning, self._control("Learning") as control:
            self._fitted = self._so_far(wanted, data, known).learned(wanted, data, control)
        return self

    def _so_far(self, wanted: _core.Settings, data: Block, known: Any) -> Fitted:
        if self._fitted is None:
            return Fitted.blank(wanted, data, Ahead(self.holidays, known))
        if as_saved(self.holidays) != self._fitted.inputs.holidays:
            raise BadValue(
                "holidays has changed since the model was fitted, and partial_fit would ignore "
                "that: set it back, or call fit again"
            )
        return self._fitted.knowing(known)

    def learning_curve(
        self, trials: Trials, *, stimuli: Trials | None = None, known: Any = None
    ) -> pd.DataFrame:
        """The rows of `predict` for each of the `trials`, just before `partial_fit` learns it.

        The learning is done by a copy, which begins with what this model knows, if anything.

        >>> pupil = ltddm.TDDM(cues="none", solver="paper", learning_rate=0.5)
        >>> rows = pupil.learning_curve([np.arange(101) == 100] * 6)
        >>> rows.query("kind == 'on'")["predicted"].tolist()
        [2959.0, 194.0, 132.0, 114.0, 107.0, 104.0]
        """
        if not is_trials(trials):
            raise BadValue(
                "a learning curve needs a list of trials: cut the sequence into some, or read "
                "them with read_trials"
            )
        wanted, data = settings.checked(self.get_params()), Block.of(trials, stimuli)
        fitted, rows = self._so_far(wanted, data, known), []
        control = _core.Control(threads(self.n_jobs), None)
        with progress("Learning") as report:
            for number, events in enumerate(data.trials):
                trial = Block([events], data.stimuli[number : number + 1], True)
                call = fitted.call(trial, None, control)
                rows.append(call.table(call.run(_core.Model.predict), trial=number))
                fitted = fitted.learned(wanted, trial, control)
                report(len(rows) / len(data.trials))
        return pd.concat(rows, ignore_index=True)

    def aic(self, events: Given, *, stimuli: Given | None = None, known: Any = None) -> float:
        """Akaike's information criterion, given the training data. The lower is the better model.

        >>> model.aic(ticks) == 2 * model.n_parameters_ - 2 * model.log_likelihood(ticks)
        True
        """
        return 2 * self.n_parameters_ - 2 * self.log_likelihood(
            events, stimuli=stimuli, known=known
        )

    def describe(self) -> str:
        """In words, what drives each stream. With hidden timers, it says how often that holds.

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
        streams, kinds = pd.Index(self.names_, name="stream"), KINDS.rename("kind")
        return pd.DataFrame(fractions, streams, kinds)

    @property
    def n_hidden_(self) -> int:
        """The number of hidden units over all streams. A timer, or a pair of them, is one."""
        return sum(self.fitted_.core.hidden)

    @property
    def n_parameters_(self) -> int:
        """How many numbers were fitted. A gain that is shrunk towards 1 counts only in part."""
        return self.fitted_.core.n_parameters()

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
        settings.checked(params)

    def _state(self) -> tuple[Header, Arrays]:
        params = self.get_params()
        if self.holidays is not None:
            params["holidays"] = as_saved(self.holidays)
        if (fitted := self._fitted) is None:
            return {"params": params, "inputs": None}, {}
        return {"params": params, "inputs": fitted.inputs.to_json()}, fitted.core.save()

    def _restore(self, header: Header, arrays: Arrays) -> None:
        if header["inputs"] is not None:
            inputs = Inputs.from_json({"holidays": self.holidays} | header["inputs"])
            self._fitted = Fitted(inputs, _core.Model.load(arrays))


class TDDM(NetworkModel):
    """The time-adaptive drift-diffusion model: an LTDDM with no hidden units.

    Its settings are those of `LTDDM`, but for `hidden` and `holidays`.

    >>> ltddm.TDDM().fit([0, 0, 0, 1] * 5).generate(8).to_array().T
    array([[0, 0, 0, 1, 0, 0, 0, 1]], dtype=uint8)
    """

    def __init__(
        self,
        *,
        cues: Literal["all", "own", "none"] = "all",
        solver: Literal["likelihood", "paper"] = "likelihood",
        learning_rate: float = settings.LEARNING_RATE,
        epochs: int | None = None,
        seed: int | None = 0,
        initial_rate: float | None = None,
        learn_unfinished: bool | None = None,
        clamped: bool | None = None,
        n_jobs: int = 1,
    ) -> None:
        super().__init__(locals())


class LTDDM(NetworkModel):
    """The latent time-adaptive drift-diffusion model.

    Args:
        hidden: Up to this many hidden units, to fit the training sequence. Unless cues="all", it
            counts units for each stream. "auto" recalls data that repeats exactly, and on any other
            finds the hidden timers that help on unseen data. So it does on a dated log whose period
            is whole hours.
        cues: The streams that each stream sees: "all", its "own", or "none".
        solver: "likelihood", or "paper" for the paper's online rule.
        learning_rate: For the paper's rule, and for `partial_fit` of a TDDM or with hidden=n.
        epochs: For the paper's rule; 200 by default.
        seed: For the starting rates, the candidate hidden units, or the sample that picks timers.
        initial_rate: For the paper's rule, the upper bound of the starting rates.
        learn_unfinished: Whether to learn from the span that is open when the data ends. By
            default the likelihood solver does on a single sequence, and not on trials.
            Hidden timers always do, and refuse False.
        clamped: For the paper's rule, False lets an output fire before the data does, and scales
            its correction by λ. By default outputs are clamped, as in the paper's experiment.
        holidays: A place such as "US" or "DE-BY", or a list of dates, which hidden timers may read.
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
        learning_rate: float = settings.LEARNING_RATE,
        epochs: int | None = None,
        seed: int | None = 0,
        initial_rate: float | None = None,
        learn_unfinished: bool | None = None,
        clamped: bool | None = None,
        holidays: Holidays | None = None,
        n_jobs: int = 1,
    ) -> None:
        super().__init__(locals())
