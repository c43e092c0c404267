"""The verbs, which run a fitted network over data or let it play by itself."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, overload

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.clock import MAX_STEPS
from ltddm.data.events import Events
from ltddm.data.given import as_pandas
from ltddm.data.times import Step, Times, as_times
from ltddm.data.trials import Data, Trials, is_trials
from ltddm.errors import BadType, BadValue, as_coverage, share, whole
from ltddm.metrics import ratio
from ltddm.model import Model
from ltddm.network import rates, settings
from ltddm.network.backtest import backtest
from ltddm.network.call import Call
from ltddm.network.fitted import Fitted
from ltddm.network.inputs import Block
from ltddm.network.known import check_reach
from ltddm.network.targets import Streams, Targets
from ltddm.network.verdicts import verdicts
from ltddm.runtime import progress, threads

Given = Data | Trials

MAX_FUTURES = 10**6


class NotFittedError(BadValue, AttributeError):
    """The model has not been fitted."""


class Verbs(Model):
    """The calls of a network that leave it as it is.

    Each verb takes `events`: Events, a table, an array of 0 and 1, or a list of such trials, which
    each start afresh. `stimuli` are the external streams, if the model was fitted with some. A
    `prime` is earlier data to run through first, without learning. `known` is a table of what is
    known ahead, for a model that was fitted with one.

    In the examples, `ticks` is `Events.from_times({"tick": [0, 10, 20, 30]}, step=1)`, and `model`
    is `TDDM().fit(ticks)`.
    """

    n_jobs: int
    _fitted: Fitted | None = None

    @property
    def fitted_(self) -> Fitted:
        """All that was learned, for the other parts of ltddm. Its form may change."""
        if self._fitted is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._fitted

    @fitted_.setter
    def fitted_(self, fitted: Fitted) -> None:
        self._fitted = fitted

    def predict(
        self,
        events: Given,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> pd.DataFrame:
        """A row for each span: stream, kind (the switch that ends it), actual and predicted.

        Each stream's last row is its open span, with no `actual`. Never is `inf`, or `NaT`.

        >>> model.predict(ticks).tail(3)
          stream kind  actual  predicted
        4   tick   on    30.0       30.0
        5   tick  off    31.0       31.0
        6   tick   on     NaN       40.0
        """
        with self._running(events, stimuli, prime, known) as call:
            return call.table(call.run(_core.Model.predict))

    def evaluate(
        self,
        events: Given,
        within: Step | None = None,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> pd.DataFrame:
        """The mean absolute error of `predict` by stream and kind, beside a plain timer's.

        The plain timer waits for the median of these very spans. Each error is capped at the larger
        of its span and the mean span.

        `within` adds a backtest of `forecast` from evenly spaced moments: the `brier` score of its
        chances, the `plain_brier` of always giving the usual chance, and the share `in_band`.

        >>> model.evaluate(Events.from_times({"tick": [0, 10, 24, 34]}, step=1)).round(2)
          stream kind  spans  error  plain_error  ratio
        0   tick   on      3   1.33         1.33    1.0
        1   tick  off      3   0.00         0.00    1.0
        """
        with self._running(events, stimuli, prime, known) as call:
            rows = call.run(_core.Model.evaluate)
            rows["ratio"] = ratio(rows["error"], rows["plain_error"])
            if within is not None:
                asked = backtest(call, call.clock.count(within, "within"))
                both = pd.DataFrame(rows).merge(asked, "outer").fillna({"spans": 0})
                rows = {str(name): column.to_numpy() for name, column in both.items()}
                rows["spans"] = rows["spans"].astype(int)
        return call.table(rows)

    def forecast(
        self,
        events: Given,
        at: Any = None,
        within: Step | None = None,
        horizon: Step | None = None,
        coverage: float = 0.9,
        *,
        streams: Streams | None = None,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> pd.DataFrame:
        """When each stream will next switch, as seen from `at` and from the events up to then.

        Args:
            at: One time or many, which may be later than the last event. By default it is the
                last step of the data, or of the table whose calendar the trials share.
            within: The length of time that `chance` covers. Without it, `chance` is NaN.
            horizon: A switch more than this long after `at` is never, which is `inf` or `NaT`.
            coverage: The probability of the band from `earliest` to `latest`.
            streams: The names of the streams to ask about, which is quicker than all. A dict such
                as `{"failure": ["pump fails", "fan fails"]}` asks for the first of several.

        Returns:
            A row for each moment, stream and kind of switch. `predicted` is the median time, and
            `next` is the probability that this is the next switch of any stream.

        >>> model.forecast(ticks, at=34, within=3)[["at", "stream", "kind", "predicted"]]
             at stream kind  predicted
        0  34.0   tick   on       40.0
        """
        with self._running(events, stimuli, prime, known, asking=True) as call:
            targets = Targets.of(streams, call.data.trials[0].streams)
            return _ask(call, _core.Model.forecast, at, within, horizon, coverage, targets)

    def outlook(
        self,
        events: Given,
        at: Any = None,
        within: Step | None = None,
        coverage: float = 0.9,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> pd.DataFrame:
        """For each trial and moment: whether it has ended, what is next, and how long it has left.

        `at`, `within` and `coverage` are as for `forecast`. `ended` is the probability that nothing
        more will come. `next_stream` and `next_time` are the likeliest stream and the median time,
        given that something does, and `chance` is that of any event within `within`. `remaining` is
        the median time to the last event, with a band from `remaining_low` to `remaining_high`.

        >>> tickets = [Events.from_times({"open": [0], "close": [8 + k]}, 1) for k in range(5)]
        >>> rows = ltddm.LTDDM().fit(tickets * 50).outlook(tickets[:1], at=[2, 20])
        >>> rows[["at", "ended", "remaining"]].round(1)
             at  ended  remaining
        0   2.0    0.0        8.0
        1  20.0    1.0        0.0
        """
        with self._running(events, stimuli, prime, known, asking=True) as call:
            return _ask(call, _core.Model.outlook, at, within, None, coverage, Targets((), []))

    def count(
        self,
        events: Given,
        within: Step,
        at: Any = None,
        streams: Streams | None = None,
        coverage: float = 0.9,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> pd.DataFrame:
        """How many events of each stream will start within `within` of each moment.

        The arguments are as for `forecast`, and a group of `streams` gets their sum. A row has the
        `expected` number, and the band from `low` to `high`.

        >>> model.count(ticks, within=55).round()
             at stream  expected  low  high
        0  30.0   tick       5.0  5.0   5.0
        """
        if within is None:
            raise BadType("count needs the length of time to count over, such as within='1D'")
        with self._running(events, stimuli, prime, known, asking=True) as call:
            targets = Targets.of(streams, call.data.trials[0].streams)
            return _ask(call, _core.Model.count, at, within, None, coverage, targets)

    def log_likelihood(
        self,
        events: Given,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> float:
        """The log probability in nats of all that follows the first step, summed over trials.

        >>> late = Events.from_times({"tick": [0, 10, 20, 35]}, step=1)
        >>> model.log_likelihood(late) < model.log_likelihood(ticks) < 0
        True
        """
        with self._running(events, stimuli, prime, known) as call:
            return call.run(_core.Model.log_likelihood)[0]

    def score(
        self,
        events: Given,
        y: None = None,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> float:
        """`log_likelihood` for each event that it covers. Higher is better.

        It is what scikit-learn's cross-validation compares, and `y` is for that.

        >>> model.score(ticks) == model.log_likelihood(ticks) / 3
        True
        """
        refuse_target(events, y)
        with self._running(events, stimuli, prime, known) as call:
            total, count = call.run(_core.Model.log_likelihood)
        return total / max(count, 1)

    def surprise(
        self,
        events: Given,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
        unfinished: bool = False,
        coverage: float = 0.99,
    ) -> pd.DataFrame:
        """A row for each switch: stream, kind, time, its surprise in nats, and its quantile.

        The quantile is where the switch fell in its forecast: near 0 is early, and near 1 is late.
        `expected` is its predicted time. `what` is "on time" within a band of probability
        `coverage`, and else "early", "late" or "missing". With `unfinished`, the rows are instead
        those of the switches that are still awaited.

        >>> rows = model.surprise(Events.from_times({"tick": [0, 10, 20, 24]}, step=1))
        >>> rows.nlargest(1, "surprise")[["stream", "time", "expected", "what"]]
          stream  time  expected   what
        2   tick  24.0      30.0  early
        """
        coverage = share(coverage, "coverage", zero=True)
        with self._running(events, stimuli, prime, known) as call:
            rows = call.run(_core.Model.surprise, open=unfinished)
        what = verdicts(rows, coverage, unfinished)
        del rows["since"]
        return call.table(rows, what=what)

    def trace(
        self,
        events: Given,
        *,
        stimuli: Given | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> pd.DataFrame:
        """Every unit's state and evidence under `replay`: unit, layer, time, state, evidence.

        On a long clock it has only the steps around each switch, and for hidden timers an even
        spread of others. A hidden timer's evidence is its log gain for the stream that it drives
        most, and it is ON while that is positive.

        >>> model.trace(ticks).columns.tolist()
        ['unit', 'layer', 'time', 'state', 'evidence']
        """
        with self._running(events, stimuli, prime, known) as call:
            return call.trace(rates.hidden_names(self.fitted_))

    @overload
    def replay(
        self, events: list[Any], *, stimuli: Trials | None = None, known: Any = None
    ) -> list[Events]: ...
    @overload
    def replay(
        self,
        events: Data,
        *,
        stimuli: Data | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> Events: ...
    def replay(
        self, events: Any, *, stimuli: Any = None, prime: Any = None, known: Any = None
    ) -> Any:
        """The outputs, when they take their cues from the data but switch by themselves.

        With hidden timers they switch where `predict` says.

        >>> model.replay(ticks) == ticks
        True
        """
        with self._running(events, stimuli, prime, known) as call:
            played = call.played(_core.Model.replay)
        return played if is_trials(events) else played[0]

    @overload
    def generate(
        self,
        n_steps: Step,
        noise: float = 0.0,
        seed: int | None = None,
        *,
        stimuli: list[Any],
        known: Any = None,
    ) -> list[Events]: ...
    @overload
    def generate(
        self,
        n_steps: Step,
        noise: float = 0.0,
        seed: int | None = None,
        *,
        stimuli: Data | None = None,
        prime: Data | None = None,
        known: Any = None,
    ) -> Events: ...
    def generate(
        self,
        n_steps: Step,
        noise: float = 0.0,
        seed: int | None = None,
        *,
        stimuli: Any = None,
        prime: Any = None,
        known: Any = None,
    ) -> Any:
        """Play on the network's own cues, from the first step of training or after `prime`.

        `n_steps` may also be a length of time, such as "12h".
        `noise` is the coefficient of variation of each span's threshold: 0.15 is usual for
        animals. A list of stimuli gives a list of trials.

        >>> model.generate(25).to_frame()["start"].tolist()
        [0.0, 10.0, 20.0]
        """
        noise = share(noise, "noise", zero=True)
        with self._playing(n_steps, stimuli, prime, known) as call:
            seeds = settings.seeds(seed, len(call.data.trials))
            played = call.played(_core.Model.generate, noise=noise, seeds=seeds)
        return played if is_trials(stimuli) else played[0]

    def simulate(
        self,
        n_steps: Step,
        n: int = 1,
        seed: int | None = None,
        prime: Data | None = None,
        *,
        stimuli: Given | None = None,
        known: Any = None,
    ) -> list[Events]:
        """A list of `n` sequences of `n_steps`, drawn from the fitted law. A `seed` repeats them.

        `n_steps` may also be a length of time, such as "12h".
        They begin as the training data did, or after `prime`. A list of stimuli gives `n` for each.

        >>> [future.start for future in model.simulate(50, n=2, seed=1, prime=ticks)]
        [31.0, 31.0]
        """
        with self._playing(n_steps, stimuli, prime, known) as call:
            seeds = settings.seeds(seed, whole(n, "n", 1, MAX_FUTURES) * len(call.data.trials))
            return call.played(_core.Model.simulate, seeds=seeds)

    @contextmanager
    def _control(self, description: str) -> Iterator[_core.Control]:
        with progress(description) as report:
            yield _core.Control(threads(self.n_jobs), report)

    @contextmanager
    def _running(
        self, events: Any, stimuli: Any, prime: Any, known: Any, asking: bool = False
    ) -> Iterator[Call]:
        with self._control("Running") as control:
            yield self.fitted_.knowing(known).call(
                Block.of(events, stimuli), prime, control, asking
            )

    @contextmanager
    def _playing(self, n_steps: Step, stimuli: Any, prime: Any, known: Any) -> Iterator[Call]:
        steps: Any = n_steps
        if isinstance(n_steps, str | timedelta | np.timedelta64):
            steps = math.ceil(self.fitted_.inputs.clock.count(n_steps, "the length to play"))
        steps = whole(steps, "n_steps", 0, MAX_STEPS)
        with self._control("Generating") as control:
            yield self.fitted_.knowing(known).play(steps, stimuli, prime, control)


def refuse_target(events: Any, y: Any) -> None:
    """scikit-learn may pass a label for each trial. Any other `y` was meant to be used."""
    if y is not None and (not is_trials(events) or is_trials(y)):
        raise BadType("a model learns its events and takes no y: pass stimuli by name, as stimuli=")


def _ask(
    call: Call,
    verb: Callable[..., dict[str, Any]],
    at: Any,
    within: Step | None,
    horizon: Step | None,
    coverage: float,
    targets: Targets,
) -> pd.DataFrame:
    """The table of a verb that stands at some moments."""
    clock = call.clock
    moments = None if at is None else _moments(as_pandas(at), clock.tz)
    questions = _core.Questions(
        at=None if moments is None else clock.reached(moments),
        within=0 if within is None else clock.count(within, "within"),
        horizon=math.inf if horizon is None else clock.count(horizon, "horizon"),
        coverage=as_coverage(coverage),
        targets=targets.members,
    )
    if call.core.known_end is not None:
        last = max(
            one.clock.first + max(one.n_steps, one.watched or 0) - 1 for one in call.data.trials
        )
        last = last if moments is None else clock.reached(moments).max()
        reach = max(
            clock.count(length, "a length") if length else 0 for length in (within, horizon)
        )
        check_reach(call.core.known_end, last + int(reach), clock, "the question", "ask earlier")
    rows = call.run(verb, questions=questions)
    moment = rows.pop("moment")
    if within is None:
        rows["chance"][:] = np.nan
    asked = {} if moments is None else {"at": moments[moment]}
    counts = {name: rows.pop(name) for name in ("expected", "low", "high") if name in rows}
    return call.table(rows, targets.names, **asked, **counts)


def _moments(at: Any, zone: Any) -> Times:
    if (times := as_times(at if pd.api.types.is_list_like(at) else [at], "at", zone)).empty:
        raise BadValue("at must hold at least one time")
    return times
