"""Runs a trained network over one sequence, from wherever that sequence takes up."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.events import Events
from ltddm.data.spans import Ints, Runs
from ltddm.errors import BadValue
from ltddm.network.schema import Trial
from ltddm.network.trained import Floats, Position, Trained
from ltddm.network.training import NO_PROBES

MAX_GENERATED = 10**8


@dataclass(frozen=True)
class Run:
    trained: Trained
    trial: Trial
    control: _core.Control
    position: Position = Position()  # noqa: RUF009
    gap: int = 0

    @classmethod
    def of(
        cls,
        trained: Trained,
        events: Events,
        stimuli: Events | None,
        prime: Events | None,
        control: _core.Control,
    ) -> Self:
        """After `prime`, or else after training if the data comes later, or else afresh."""
        position = trained.position
        if prime is not None:
            earlier, stimuli = _split(stimuli, prime, events.n_steps)
            position = cls.of(trained, prime, earlier, None, control).end()
        trial = trained.schema.trial(events, stimuli)
        gap = position.gap_to(trial)
        if gap is None and prime is None:
            return cls(trained, trial, control)
        if gap is None and trial.events._clock.timed and position.timed:
            raise BadValue(
                f"prime must end by the time that the data starts ({events.start}), but it "
                f"runs to {prime and prime.end}"
            )
        return cls(trained, trial, control, position, gap or 0)

    def end(self) -> Position:
        """Where the network stands afterwards."""
        if not self.trial.events.n_steps:
            return self.position
        network, sequence = self.trained.network, self.position.sequence(self.trial, self.gap)
        following = _core.predict(network, sequence, self.position.following, self.control)[1]
        playing = _core.replay(network, sequence, self.position.playing, NO_PROBES, self.control)[3]
        return Position(self.trial.end, self.trial.events._clock.timed, following, playing)

    def predict(self) -> NDArray[Any]:
        """The core's spans, in the data's own steps."""
        sequence = self.position.sequence(self.trial, self.gap, closed=True)
        state = self.position.following
        spans, _ = _core.predict(self.trained.network, sequence, state, self.control)
        if self.gap:
            for field in ("begin", "actual", "predicted"):
                spans[field] -= self.gap
            spans = spans[~(spans["actual"] < 0)]
        return spans

    def replay(self, probes: Ints = NO_PROBES) -> tuple[Runs, Runs, list[Floats]]:
        """The outputs, the hidden units, and the evidence of both at the probed steps."""
        sequence = self.position.sequence(self.trial, self.gap)
        outputs, hidden, evidence, _ = _core.replay(
            self.trained.network, sequence, self.position.playing, probes + self.gap, self.control
        )
        window = self.gap, self.gap + self.trial.events.n_steps
        return Runs(*outputs).window(*window), Runs(*hidden).window(*window), evidence

    def as_events(self, runs: Runs) -> Events:
        named = self.trial.events._named or self.trained.schema.named
        return replace(self.trial.events, _runs=runs, _ended=False, _named=named, _log=None)


def generation(
    trained: Trained,
    n_steps: int,
    stimuli: Events | None,
    prime: Events | None,
    control: _core.Control,
) -> Run:
    """A run over data that only says how each stream begins."""
    schema, opening = trained.schema, trained.opening
    cycles = trained.plain.reshape(-1, 2).sum(axis=1)
    if (expected := (n_steps / cycles).sum()) > MAX_GENERATED:
        raise BadValue(
            f"{n_steps:,} steps would hold about {expected:.2g} events, and the limit is "
            f"{MAX_GENERATED:,}: generate fewer steps"
        )
    clock, position = replace(schema.clock, first=opening.first), Position()
    if prime is not None:
        earlier, stimuli = _split(stimuli, prime, n_steps)
        primed = Run.of(trained, prime, earlier, None, control)
        clock, position = primed.trial.events._clock.shifted(len(primed.trial.events)), primed.end()
        position = replace(position, playing=position.following)
        if position.end is not None:
            on = position.following.arrays()["streams"]
            opening = replace(opening, on=on, switch=np.full_like(on, np.inf))
    stimuli = schema.checked(stimuli)
    if stimuli is not None and not stimuli._clock.timed:
        stimuli = stimuli[:n_steps]
    elif stimuli is not None and prime is None:
        is_trial = trained.position.end is None and stimuli._known_start
        if is_trial or stimuli._clock.first >= opening.first + n_steps:
            clock = stimuli._clock
    events = Events(schema.streams, opening.runs(n_steps), clock, _named=schema.named)
    trial = replace(
        schema.trial(events, stimuli), events=replace(events, _known_start=opening.known)
    )
    return Run(trained, trial, control, position)


def generate(run: Run, noise: float, seed: int) -> Events:
    sequence, state = run.trial.sequence(), run.position.playing
    return run.as_events(
        Runs(*_core.generate(run.trained.network, sequence, state, noise, seed, run.control))
    )


def _split(
    stimuli: Events | None, prime: Events, n_steps: int
) -> tuple[Events | None, Events | None]:
    """The stimuli for the prime, and for what follows. Timed ones are placed by their times."""
    if stimuli is None or (stimuli._clock.timed and prime._clock.timed):
        return stimuli, stimuli
    if stimuli.n_steps < prime.n_steps + n_steps:
        raise BadValue(
            f"with prime=, stimuli must cover it and then the data: expected "
            f"{prime.n_steps + n_steps:,} steps, got {stimuli.n_steps:,}"
        )
    return stimuli[: prime.n_steps], stimuli[prime.n_steps :]
