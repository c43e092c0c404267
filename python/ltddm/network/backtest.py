"""How good a network's chances and bands were, at evenly spaced moments of some data."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.spans import Spans
from ltddm.errors import BadValue
from ltddm.network.call import Call

QUESTIONS = 2000  # moments in all the trials together,
FEWEST, MOST = 2, 400  # but each has between so many
HORIZON = 10  # times the window: a band is judged only as far as that
COVERAGE = 0.9
KEYS = ["trial", "stream", "kind"]


def backtest(call: Call, within: float) -> pd.DataFrame:
    """The means by trial, stream and kind, which are numbers. `within` is in steps.

    Every window lies within the time that its trial was watched. A trial that is complete is asked
    about up to its last event, since nothing can have come after that.
    """
    trials, window = call.data.trials, int(within)
    if window < 1:
        raise BadValue(f"within must be at least one step, which is {call.clock.spoken(1)}")
    firsts, lengths = np.array([(one.clock.first, one.n_steps) for one in trials]).T
    watched = np.maximum([one.watched or 0 for one in trials], lengths)
    complete = np.array([call.data.is_list and one.ended and one.watched is None for one in trials])
    last = np.where(complete, lengths - 1, watched - 1 - window)
    if (last < 0).all():
        raise BadValue(
            "within is longer than the data that is tested, so no forecast can be judged: "
            "give a shorter one"
        )
    count = np.clip(QUESTIONS // len(trials), FEWEST, MOST)
    # A moment before a trial begins has no rows.
    moments = np.where(last[:, None] < 0, -1, np.outer(last, np.linspace(0, 1, count)).round())
    questions = _core.Questions(
        firsts[:, None] + moments.astype(np.int64), window, HORIZON * window, COVERAGE, []
    )
    rows = call.run(_core.Model.forecast, questions=questions)

    trial, at = rows["trial"], rows["at"] - firsts[rows["trial"]]
    wait = _next_switches(Spans.stacked([one.spans for one in trials]), rows, at, call) - at
    reach = np.minimum(np.where(complete, np.inf, watched - 1)[trial] - at, HORIZON * window)
    earliest, latest = (np.minimum(rows[end] - rows["at"], reach) for end in ("earliest", "latest"))
    table = pd.DataFrame({name: rows[name] for name in KEYS}).assign(came=wait <= window)
    usual = table.groupby(KEYS[1:])["came"].transform("mean")
    scores = table[KEYS].assign(
        brier=np.square(rows["chance"] - table["came"]),
        plain_brier=np.square(usual - table["came"]),
        in_band=(earliest <= np.minimum(wait, reach)) & (np.minimum(wait, reach) <= latest),
    )
    return scores.groupby(KEYS, as_index=False).mean()


def _next_switches(
    lanes: Spans, rows: dict[str, NDArray[Any]], at: NDArray[Any], call: Call
) -> NDArray[Any]:
    """For each row, the step of its trial at which its switch next came, or infinity."""
    streams = len(call.data.trials[0].streams)
    lane = rows["trial"] * streams + rows["stream"]
    spans = pd.DataFrame({"lane": lanes.stream, "on": lanes.on, "off": lanes.off})
    asked = pd.DataFrame({"lane": lane, "at": at}).sort_values("at")
    found = {}
    for edge in ("on", "off"):
        later = pd.merge_asof(
            asked,
            spans[["lane", edge]].sort_values(edge),
            left_on="at",
            right_on=edge,
            by="lane",
            direction="forward",
            allow_exact_matches=False,
        )
        found[edge] = later[edge].set_axis(asked.index).sort_index().fillna(np.inf).to_numpy()
    # Instants that touch are one span, each of whose steps is an event.
    instant = np.array([call.core.is_instant(k) for k in range(streams)])[rows["stream"]]
    again = instant & (found["off"] <= found["on"]) & (at + 1 < found["off"])
    again &= found["off"] < np.inf
    return np.where(rows["kind"], found["off"], np.where(again, at + 1, found["on"]))
