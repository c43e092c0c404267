"""All that a model has learned. Immutable, so that a failed call leaves a model as it was."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.spans import Runs
from ltddm.network.schema import Schema, Trial, is_sampled

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Position:
    """Where a network stands, just before step `end`. The default is a fresh start."""

    end: int | None = None
    timed: bool = False
    following: _core.State = _core.State()  # noqa: RUF009  with outputs that follow the data
    playing: _core.State = _core.State()  # noqa: RUF009  with outputs that switch by themselves

    def gap_to(self, trial: Trial) -> int | None:
        """The steps until the trial begins, or None unless it comes later on the same clock."""
        if self.end is None or trial.events._clock.timed != self.timed or trial.first < self.end:
            return None
        return trial.first - self.end

    def sequence(self, trial: Trial, gap: int, *, closed: bool = False) -> _core.Sequence:
        """A gap between logs has no events, and one between samples keeps the last of them."""
        held = (
            self.following.arrays()["streams"]
            if self.end is not None and is_sampled(trial.events)
            else None
        )
        return trial.sequence(gap=gap, held=held, closed=closed)


@dataclass(frozen=True)
class Opening:
    """How the first training sequence begins, for `generate`."""

    first: int
    known: bool
    on: Floats
    switch: Floats  # each stream's first switch, which matters if the start is unknown

    def runs(self, n_steps: int) -> Runs:
        on, switch = self.on > 0, np.minimum(self.switch, n_steps).astype(np.int64)
        spans = np.where(on, 0, switch), np.where(on, switch, n_steps)
        return Runs.merged(n_steps, len(on), np.arange(len(on)), *spans)


@dataclass(frozen=True)
class Trained:
    schema: Schema
    cues: str
    solver: str
    network: _core.Network
    shortest: float  # the paper's rule aims no hidden span at fewer steps
    opening: Opening
    position: Position
    span_counts: Floats  # by stream and state
    span_totals: Floats  # over the counts, these give a plain timer's intervals
    history: Floats

    @cached_property
    def hidden(self) -> NDArray[np.int64]:
        """The number of hidden units in each circuit."""
        return self.network.arrays()["hidden"].astype(np.int64)

    @property
    def plain(self) -> Floats:
        counts = self.span_counts
        return np.divide(self.span_totals, counts, np.full_like(counts, np.inf), where=counts > 0)

    def rebuilt(self, arrays: Mapping[str, Floats]) -> _core.Network:
        return _network(self.schema, self.cues, arrays)

    def pack(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        schema, opening, position = self.schema, self.opening, self.position
        header = {
            "schema": vars(schema) | {"clock": schema.clock.to_json()},
            "cues": self.cues,
            "solver": self.solver,
            "shortest": self.shortest,
            "opening": {"first": opening.first, "known": opening.known},
            "position": {"end": position.end, "timed": position.timed},
        }
        groups = {
            "network": self.network.arrays(),
            "following": position.following.arrays(),
            "playing": position.playing.arrays(),
            "opening": {"on": opening.on, "switch": opening.switch},
            "training": {
                "span_counts": self.span_counts,
                "span_totals": self.span_totals,
                "history": self.history,
            },
        }
        return header, {
            f"{group}.{name}": array
            for group, arrays in groups.items()
            for name, array in arrays.items()
        }

    @classmethod
    def unpack(cls, header: dict[str, Any], arrays: Mapping[str, Floats]) -> Self:
        def group(name: str) -> dict[str, Floats]:
            prefix = f"{name}."
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        fields = header["schema"]
        schema = Schema(
            tuple(fields["streams"]),
            fields["named"],
            tuple(fields["stimuli"]),
            fields["stimuli_named"],
            Clock.from_json(fields["clock"]),
        )
        network = _network(schema, header["cues"], group("network"))
        states = {name: _core.State(network, group(name)) for name in ("following", "playing")}
        return cls(
            schema,
            header["cues"],
            header["solver"],
            network,
            header["shortest"],
            Opening(**header["opening"] | group("opening")),
            Position(**header["position"] | states),
            **group("training"),
        )


def _network(schema: Schema, cues: str, arrays: Mapping[str, Floats]) -> _core.Network:
    shape = len(schema.streams), len(schema.stimuli)
    return _core.Network(getattr(_core.Cues, cues), *shape, arrays)
