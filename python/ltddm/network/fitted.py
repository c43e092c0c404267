"""A fitted network: the core's model, with the names and the clock that its numbers stand for."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.events import Events, as_events
from ltddm.data.spans import Spans
from ltddm.data.trials import as_trials, is_trials
from ltddm.errors import BadValue
from ltddm.network.inputs import Block, Inputs

USERS_FRAME = 3  # from a method here, through the estimator's, to the code that called it


@dataclass(frozen=True)
class Call:
    """All that one verb of the core needs, and that its result is then read by."""

    core: _core.Model  # already past the prime
    inputs: Inputs
    block: Block
    control: _core.Control

    @property
    def clock(self) -> Clock:
        """The clock of the steps in results."""
        return self.block.trials[0].clock.at(0)

    def arguments(self) -> dict[str, Any]:
        return {"trials": self.block.for_core(), "control": self.control}

    def trials(self, played: tuple[Any, ...]) -> list[Events]:
        """The spans that the core played, as Events on the steps of each trial."""
        trials, named = self.block.trials, self.inputs.named
        parts = Spans(*played).split([one.n_steps for one in trials])
        return [
            Events(one.streams, spans, one.clock, one.known_start, named=named or one.named)
            for one, spans in zip(trials, parts, strict=True)
        ]

    def events(self, played: tuple[Any, ...]) -> Any:
        """The same, as a list only if the data was one."""
        return self.trials(played) if self.block.is_list else self.trials(played)[0]


@dataclass(frozen=True)
class Fitted:
    """All that a model has learned. Immutable, so that a failed call leaves a model as it was."""

    inputs: Inputs
    core: _core.Model

    @classmethod
    def fit(cls, settings: _core.Settings, data: Block, control: _core.Control) -> Self:
        inputs = Inputs.of(data)
        if inputs.anchored and not data.stimuli and not any(t.spans.on.any() for t in data.trials):
            warnings.warn(
                "no trial has a start, so the wait for its first event is unknown and was not "
                "learned: make the trials with start=",
                stacklevel=USERS_FRAME,
            )
        trials = inputs.placed(data).for_core()
        return cls(inputs, _core.Model.fit(settings, trials, inputs.calendar(), control))

    @classmethod
    def blank(cls, settings: _core.Settings, data: Block) -> Self:
        inputs = Inputs.of(data)
        trials = inputs.placed(data).for_core()
        return cls(inputs, _core.Model.blank(settings, trials, inputs.calendar()))

    def learned(self, settings: _core.Settings, data: Block, control: _core.Control) -> Self:
        data = self.inputs.placed(data)
        if not data.is_list and self._overlaps(first := data.trials[0]) and first.n_steps:
            warnings.warn(
                f"this data starts ({first.start}) before the last that was learned ended, so the "
                "network starts afresh on it",
                stacklevel=USERS_FRAME,
            )
        return type(self)(self.inputs, self.core.learned(settings, data.for_core(), control))

    def after(self, prime: Block, control: _core.Control) -> Self:
        """This network once it has run through the prime."""
        call = self.call(prime, None, control)
        return type(self)(self.inputs, call.core.after(**call.arguments()))

    def call(self, data: Block, prime: Any, control: _core.Control) -> Call:
        """For a verb that runs over data."""
        if prime is not None:
            if data.is_list:
                raise BadValue("trials each start afresh, so a list of them takes no prime")
            earlier, stimuli = _split(as_events(prime), data.stimuli, data.trials[0].n_steps)
            return self.after(earlier, control).call(replace(data, stimuli=stimuli), None, control)
        data = self.inputs.placed(data)
        if self.core.primed and not data.is_list and self._overlaps(first := data.trials[0]):
            raise BadValue(
                f"prime must end by the time that the data starts ({first.start}), but it runs to "
                f"{first.clock.at(self.core.end or 0).time_at(0)}"
            )
        return Call(self.core, self.inputs, data, control)

    def play(
        self, n_steps: int, copies: int, stimuli: Any, prime: Any, control: _core.Control
    ) -> Call:
        """For a verb that plays by itself. Its data says only which steps to play."""
        inputs, core, is_list = self.inputs, self.core, is_trials(stimuli)
        given = None if stimuli is None else as_trials(stimuli)
        if prime is not None:
            if is_list:
                raise BadValue("trials each start afresh, so a list of stimuli takes no prime")
            earlier, given = _split(as_events(prime), given, n_steps)
            return self.after(earlier, control).play(
                n_steps, copies, given and given[0], None, control
            )

        goes_on = core.primed and core.end is not None and not is_list
        clock = inputs.clock.at(core.first)
        if goes_on:
            own = inputs.clock if inputs.clock.timed else Clock.starting(0, 1)
            clock = (own if core.timed else Clock()).at(core.end or 0)

        def clock_of(cues: Events) -> Clock:
            """Timed stimuli set the start if they are a trial's, or lie past the usual steps."""
            is_trial = core.end is None and cues.known_start
            later = cues.clock.first >= core.first + n_steps
            return cues.clock if cues.clock.timed and not goes_on and (is_trial or later) else clock

        if (given := inputs.checked(given)) is not None:
            given = [cues if cues.clock.timed else cues[:n_steps] for cues in given]
        silence = Spans(n_steps, len(inputs.streams), *np.zeros((3, 0), np.int64))
        clocks = [clock] if given is None else map(clock_of, given)
        trials = [Events(inputs.streams, silence, own, named=inputs.named) for own in clocks]
        block = inputs.placed(Block(trials, given, is_list))
        block = Block(
            _each(block.trials, copies), block.stimuli and _each(block.stimuli, copies), is_list
        )
        return Call(core, inputs, block, control)

    def _overlaps(self, events: Events) -> bool:
        """Whether timed data starts before the step at which the network stands."""
        end = self.core.end
        return (
            end is not None and self.core.timed and events.clock.timed and events.clock.first < end
        )


def _each(trials: list[Events], copies: int) -> list[Events]:
    return [one for one in trials for _ in range(copies)]


def _split(
    prime: Events, stimuli: list[Events] | None, n_steps: int
) -> tuple[Block, list[Events] | None]:
    """The prime with its stimuli, and those of what follows. Timed ones go by their times."""
    if stimuli is None or (stimuli[0].clock.timed and prime.clock.timed):
        return Block([prime], stimuli, False), stimuli
    (given,) = stimuli
    if given.n_steps < prime.n_steps + n_steps:
        raise BadValue(
            f"with prime=, stimuli must cover it and then the data: expected "
            f"{prime.n_steps + n_steps:,} steps, got {given.n_steps:,}"
        )
    return Block([prime], [given[: prime.n_steps]], False), [given[prime.n_steps :]]
