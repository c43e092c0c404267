"""A fitted network: the core's model, with the names and the clock that its numbers stand for."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.events import Events, as_events
from ltddm.data.holidays import Holidays, as_saved
from ltddm.data.spans import Spans
from ltddm.data.trials import is_trials
from ltddm.errors import BadValue, warn
from ltddm.network.call import Call
from ltddm.network.inputs import NO_COLUMNS, TO_TIMERS, Block, Inputs
from ltddm.network.known import Known, check_reach
from ltddm.network.settings import refuse_for_timers


class Ahead(NamedTuple):
    """What a model is told of the times to come, as the user gave it."""

    holidays: Holidays | None
    known: Any


@dataclass(frozen=True)
class Fitted:
    """All that a model has learned. Immutable, so that a failed call leaves a model as it was."""

    inputs: Inputs
    core: _core.Model

    @classmethod
    def fit(
        cls, settings: _core.Settings, data: Block, ahead: Ahead, control: _core.Control
    ) -> Self:
        inputs, trials, calendar = _prepared(settings, data, ahead)
        if inputs.anchored and not data.stimuli and not any(t.spans.on.any() for t in data.trials):
            warn(
                "no trial has a start, so the wait for its first event is unknown and was not "
                "learned: say when the trials begin, with start="
            )
        return cls(inputs, _core.Model.fit(settings, trials, calendar, control))

    @classmethod
    def blank(cls, settings: _core.Settings, data: Block, ahead: Ahead) -> Self:
        """A network for data like this, which has learned nothing yet."""
        inputs, trials, calendar = _prepared(settings, data, ahead)
        return cls(inputs, _core.Model.blank(settings, trials, calendar))

    def knowing(self, table: Any) -> Self:
        """With a table of what is known ahead, which replaces its own from its first row on."""
        if table is None:
            return self
        if not self.inputs.known.names:
            raise BadValue(
                "the model was fitted without known=: leave it out, or fit again with it"
            )
        clock = self.inputs.timed_clock
        known = Known.of(table, clock).on(clock, self.inputs.known)
        return replace(self, core=self.core.with_known(known))

    def learned(self, settings: _core.Settings, data: Block, control: _core.Control) -> Self:
        if not self.core.has_rates:
            refuse_for_timers(settings)
        inputs = self.inputs.learning(data)
        data = _checked(inputs.placed(data), self.core.has_rates, self.core.known_end)
        if not self.core.has_rates and any(one.instants for one in data.trials):
            inputs = replace(inputs, instants=True)
        if not data.is_list and (first := data.trials[0]).n_steps and _overlaps(self.core, first):
            warn(
                f"this data starts ({first.start}) before the last that was learned ended, so the "
                "network starts afresh on it: to go on from there, give only the later events"
            )
        return type(self)(inputs, self.core.learned(settings, _core.Trials(*data), control))

    def call(self, data: Block, prime: Any, control: _core.Control, asking: bool = False) -> Call:
        """For a verb that runs over data. One that is `asking` needs it only up to its moments."""
        core, data = self._primed(data, prime, control)
        data = _checked(
            self.inputs.placed(data), core.has_rates, None if asking else core.known_end
        )
        if prime is not None and _overlaps(core, first := data.trials[0]):
            raise BadValue(
                f"prime must end by the time that the data starts ({first.start}), but it runs to "
                f"{first.clock.at(core.end or 0).time_at(0)}: cut it short, or give the two as one"
            )
        return Call(core, data, control)

    def play(self, n_steps: int, stimuli: Any, prime: Any, control: _core.Control) -> Call:
        """For a verb that plays by itself. Its data says only which steps to play."""
        inputs, clock = self.inputs, self.inputs.clock.at(self.core.first)
        silence = Spans(n_steps, len(inputs.streams), *np.zeros((3, 0), np.int64))
        blank = Events(inputs.streams, silence, clock, named=inputs.named, instants=inputs.instants)
        data = Block.of([blank] * len(stimuli) if is_trials(stimuli) else blank, stimuli)
        core, data = self._primed(data, prime, control)
        given = [c if c.clock.timed else c[:n_steps] for c in inputs.placed_stimuli(data.stimuli)]
        if prime is not None and core.end is not None:
            clock = (inputs.timed_clock if core.timed else Clock()).at(core.end)
            data.trials[0] = replace(blank, clock=clock)
        else:  # timed stimuli set the start if they are a trial's, or lie past the usual steps
            for k, cues in enumerate(given):
                is_trial = core.end is None and cues.known_start
                if cues.clock.timed and (is_trial or cues.clock.first >= core.first + n_steps):
                    data.trials[k] = replace(blank, clock=cues.clock)
        data = _checked(inputs.placed(data._replace(stimuli=given)), core.has_rates, core.known_end)
        return Call(core, data, control)

    def _primed(self, data: Block, prime: Any, control: _core.Control) -> tuple[_core.Model, Block]:
        """The prime takes the first steps of the stimuli, unless both have times to go by."""
        if prime is None:
            return self.core, data
        if data.is_list:
            raise BadValue(
                "prime= is what came before one sequence, and this is a list of trials: leave it "
                "out, or put those events in the trials themselves"
            )
        if is_trials(prime):
            raise BadValue(
                "prime= must be one sequence, and this is a list of trials: give only the one "
                "that came just before the data"
            )
        prime, earlier = as_events(prime), data.stimuli
        if data.stimuli and not ((given := data.stimuli[0]).clock.timed and prime.clock.timed):
            if given.n_steps < (needed := prime.n_steps + data.trials[0].n_steps):
                raise BadValue(
                    f"with prime=, stimuli must cover it and then the data: expected "
                    f"{needed:,} steps, got {given.n_steps:,}"
                )
            earlier, data = [given[: len(prime)]], data._replace(stimuli=[given[len(prime) :]])
        before = self.inputs.placed(Block([prime], earlier, False))
        return self.core.after(_core.Trials(*before), control), data


def _prepared(
    settings: _core.Settings, data: Block, ahead: Ahead
) -> tuple[Inputs, _core.Trials, _core.Calendar]:
    """What a new model is made from."""
    given = [name for name, value in ahead._asdict().items() if value is not None]
    if settings.leaves_choice:
        refuse_for_timers(settings)
    elif given:
        raise BadValue(f"the paper's network would ignore {given[0]}: leave it out, or {TO_TIMERS}")
    inputs, known = Inputs.of(data, settings.leaves_choice), None
    inputs = replace(inputs, holidays=as_saved(ahead.holidays))
    if ahead.known is not None:
        known = Known.of(ahead.known, inputs.timed_clock)
        inputs = replace(inputs, known=NO_COLUMNS.learning(known.columns, known.cells))
    calendar, data = inputs.calendar(ahead.holidays, known), inputs.placed(data)
    if known:
        first = inputs.timed_clock.steps(known.times[:1])[0]
        if all(one.clock.first + one.n_steps <= first for one in data.trials):
            raise BadValue(
                f"known begins ({known.times[0]}) only after the events have ended, so its effect "
                "cannot be learned: give a table that also covers their time"
            )
    _checked(data, not settings.leaves_choice, calendar.known.end if known else None)
    return inputs, _core.Trials(*data), calendar


def _checked(data: Block, has_rates: bool, known_end: int | None) -> Block:
    """Placed data, which must lie within any known table."""
    if has_rates and (crowded := [one for one in data.trials if one.instants]):
        given = sum(one.n_events for one in crowded)
        if joined := given - sum(len(one.spans.on) for one in crowded):
            warn(
                f"the paper's network merges {joined:,} of {given:,} events with others of the "
                f"same or the next step: to keep them all, give a finer step, or {TO_TIMERS}"
            )
    if known_end is not None:
        last = max(one.clock.first + one.n_steps - 1 for one in data.trials)
        check_reach(known_end, last, data.trials[0].clock.at(0), "the data", "end the data there")
    return data


def _overlaps(core: _core.Model, events: Events) -> bool:
    """Whether timed data starts before the step at which the network stands."""
    both_timed = core.timed and events.clock.timed
    return both_timed and core.end is not None and events.clock.first < core.end
