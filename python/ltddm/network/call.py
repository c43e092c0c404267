"""One call of the core, and its results in the data's own names and times."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.events import Events
from ltddm.data.exact import Exact
from ltddm.data.spans import Ints, Spans
from ltddm.errors import BadValue
from ltddm.network.inputs import Block

T = TypeVar("T")

KINDS = pd.Index(["on", "off"])  # the switch that ends an OFF span, and an ON span
LAYERS = pd.Index(["output", "hidden"])
TIMES = ("at", "time", "actual", "predicted", "expected", "earliest", "latest", "next_time")
MOST_PLAYED = 10**8
LENGTHS = ("error", "plain_error", "remaining", "remaining_low", "remaining_high")


@dataclass(slots=True)
class Call:
    """The core's model once it has run through any prime, and the data on its streams and steps."""

    core: _core.Model
    data: Block
    control: _core.Control

    @property
    def clock(self) -> Clock:
        """The clock of the steps in questions and results."""
        return self.data.trials[0].clock.at(0)

    def run(self, verb: Callable[..., T], **arguments: Any) -> T:
        return verb(self.core, _core.Trials(*self.data), control=self.control, **arguments)

    def table(
        self, rows: dict[str, NDArray[Any]], names: tuple[str, ...] = (), **replaced: Any
    ) -> pd.DataFrame:
        """From the core's columns, which have steps for times and numbers for `names`.

        By default those are the streams'.
        """
        clock, columns = self.clock, dict[str, Any](rows)
        streams = pd.Index(names or self.data.trials[0].streams)
        columns |= {name: streams.take(rows[name]) for name in rows if name.endswith("stream")}
        if "kind" in rows:
            columns["kind"] = KINDS.take(rows["kind"].view(np.int8))
        columns |= {name: clock.times(rows[name]) for name in rows if name in TIMES}
        columns |= {name: clock.lengths(rows[name]) for name in rows if name in LENGTHS}
        if not self.data.is_list:
            del columns["trial"]
        elif any(one.id is not None for one in self.data.trials):
            ids = pd.Index([one.id for one in self.data.trials]).take(rows["trial"])
            columns = {"trial": rows["trial"], "id": ids} | columns
        return pd.DataFrame(columns | replaced, copy=False)

    def trace(self, hidden: list[str]) -> pd.DataFrame:
        """In each trial the core has one unit after another, all at the same steps."""
        steps, states, evidence = zip(*self.run(_core.Model.trace), strict=True)
        streams, lengths = self.data.trials[0].streams, np.array([len(own) for own in steps])
        units = pd.Index([*streams, *hidden])
        numbers = np.arange(len(units), dtype=np.min_scalar_type(-len(units)))
        unit = np.tile(numbers, len(steps)).repeat(lengths.repeat(len(units)))
        times = np.split(self.clock.values(_joined(steps)), lengths.cumsum()[:-1])
        columns = {
            "unit": pd.Categorical.from_codes(unit, units),
            "layer": pd.Categorical.from_codes((unit >= len(streams)).view(np.int8), LAYERS),
            "time": self.clock.index(_joined([np.tile(own, len(units)) for own in times])),
            "state": _joined(states),
            "evidence": _joined(evidence),
        }
        if self.data.is_list:
            columns = {"trial": np.arange(len(steps)).repeat(lengths * len(units))} | columns
        return pd.DataFrame(columns, copy=False)

    def played(self, verb: Callable[..., list[Any]], **arguments: Any) -> list[Events]:
        """The spans of each play, on the steps of its trial. Every trial has equally many."""
        plays, trials = self.run(verb, **arguments), self.data.trials
        each = (one for one in trials for _ in range(len(plays) // len(trials)))
        return [
            _played(one, Spans(*spans), sizes)
            for one, (spans, sizes) in zip(each, plays, strict=True)
        ]


def _played(trial: Events, spans: Spans, sizes: Ints) -> Events:
    """`sizes` has the stream, step and count of each step with several events, row by row."""
    exact = None
    if len(sizes):
        more_streams, more_steps, counts = sizes.reshape(-1, 3).T
        if counts.sum() > MOST_PLAYED:
            raise BadValue(f"that would pass the limit of {MOST_PLAYED:,} events: play fewer steps")
        stream, steps = spans.steps()
        steps = np.r_[steps, more_steps.repeat(counts - 1)]
        exact = Exact(
            np.r_[stream, more_streams.repeat(counts - 1)], trial.clock.values(1.0 * steps)
        )
    return Events(
        *(trial.streams, spans, trial.clock, trial.known_start),
        named=trial.named,
        exact=exact,
        instants=trial.instants,
    )


def _joined(parts: Any) -> Any:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)  # one may be too big to copy
