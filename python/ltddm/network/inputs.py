"""The streams, stimuli and clock that a model expects, and how data is brought onto them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.events import Events, on_clock
from ltddm.data.spans import Spans
from ltddm.data.trials import as_trials, is_trials
from ltddm.data.zones import offsets
from ltddm.errors import BadValue, listed


@dataclass(frozen=True)
class Block:
    """One sequence or a list of trials, with their stimuli. They cross into the core together."""

    trials: list[Events]
    stimuli: list[Events] | None
    is_list: bool

    @classmethod
    def of(cls, data: Any, stimuli: Any) -> Self:
        trials, is_list = as_trials(data), is_trials(data)
        if stimuli is None:
            return cls(trials, None, is_list)
        if is_trials(stimuli) and not is_list:
            raise BadValue("stimuli is a list of trials, but the data is a single sequence")
        if is_list and not (is_trials(stimuli) and len(stimuli) == len(trials)):
            raise BadValue(f"stimuli must be a list with an entry for each of {len(trials)} trials")
        return cls(trials, as_trials(stimuli), is_list)

    def for_core(self) -> _core.Trials:
        trials, stimuli = self.trials, self.stimuli
        return _core.Trials(
            data=Spans.stacked([one.spans for one in trials]),
            extents=[(one.clock.first, one.n_steps) for one in trials],
            stimuli=stimuli and Spans.stacked([one.spans for one in stimuli]),
            stimuli_extents=[(one.clock.first, one.n_steps) for one in stimuli or ()],
            timed=[one.clock.timed for one in trials],
            known_start=[one.known_start for one in trials],
            ended=[one.ended for one in trials],
            untold=trials[0].untold().tolist() if trials[0].sampled else [],
            afresh=self.is_list,
        )


@dataclass(frozen=True)
class Inputs:
    """What the training data was like, and so what all later data must be like."""

    streams: tuple[str, ...]
    named: bool
    stimuli: tuple[str, ...]
    stimuli_named: bool
    clock: Clock
    schema: dict[str, Any] | None = None  # how its table was read, as JSON
    anchored: bool = False  # whether a log's first event is the start from which waits count

    @classmethod
    def of(cls, block: Block) -> Self:
        first, given = block.trials[0], block.stimuli and block.stimuli[0]
        stimuli = (given.streams, given.named) if isinstance(given, Events) else ((), False)
        schema = first.schema and first.schema.to_json()
        return cls(
            first.streams,
            first.named,
            *stimuli,
            first.clock.at(0),
            schema,
            _are_cases(block.trials),
        )

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"clock": self.clock.to_json()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        names: Any = {name: tuple(fields[name]) for name in ("streams", "stimuli")}
        return cls(**{**fields, **names, "clock": Clock.from_json(fields["clock"])})

    def calendar(self) -> _core.Calendar:
        if not (clock := self.clock).dated:
            return _core.Calendar()
        origin, step = (time.value / 1e9 for time in (clock.origin, clock.step))
        return _core.Calendar(*offsets(clock.zone), origin=origin, step=step)

    def placed(self, block: Block) -> Block:
        """The same data with the model's streams, in its order, and on its steps."""
        trials = self._timed(
            [one.matching(self.streams, self.named, "the model") for one in block.trials]
        )
        if self.anchored:
            trials = [one if one.known_start else replace(one, known_start=True) for one in trials]
        if (stimuli := self.checked(block.stimuli)) is None:
            return Block(trials, None, block.is_list)
        for k, (given, events, cues) in enumerate(zip(block.trials, trials, stimuli, strict=True)):
            if not (cues.clock.timed and events.clock.timed):
                if cues.n_steps != events.n_steps:
                    raise BadValue(
                        f"expected stimuli for {events.n_steps:,} steps, got {cues.n_steps:,}"
                    )
                stimuli[k] = replace(cues, clock=events.clock)
            elif (early := cues.clock.first - events.clock.first) < 0 and given.begins_anywhere:
                # The first event's stimulus comes before it.
                longer = events.window(early, events.n_steps)
                trials[k] = replace(longer, known_start=cues.known_start or self.anchored)
        return Block(trials, stimuli, block.is_list)

    def checked(self, stimuli: list[Events] | None) -> list[Events] | None:
        """The model's stimuli, in its order and on its steps."""
        if stimuli is None:
            if self.stimuli:
                raise BadValue(
                    f"the model was fitted with stimuli ({listed(self.stimuli)}): pass stimuli="
                )
            return None
        if not self.stimuli:
            raise BadValue("the model was fitted without stimuli, so it cannot take any")
        wanted = self.stimuli, self.stimuli_named, "the model", "stimuli"
        return self._timed([one.matching(*wanted) for one in stimuli])

    def _timed(self, trials: list[Events]) -> list[Events]:
        """Timed data goes onto the model's clock. An array's rows are the model's steps."""
        if self.clock.timed:
            return on_clock(trials, self.clock, "the model")
        for step in {one.step for one in trials} - {1}:
            raise BadValue(
                f"the model was fitted on an array, whose step is unknown, and this data has a "
                f"step of {step}: pass its to_array(), or fit on timed data"
            )
        return on_clock(trials, Clock.starting(0, 1), "the model")


def _are_cases(trials: list[Events]) -> bool:
    """Whether trials with no start are like the cases of a process, whose streams come once each.

    The wait for a stream's first event is then all that there is to learn about it.
    """
    if len(trials) < 2 or not all(one.begins_anywhere for one in trials):
        return False
    counts = np.concatenate([one.spans.counts() for one in trials])
    return bool((counts == 1).sum() > (counts > 1).sum())
