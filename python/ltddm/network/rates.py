"""Drift rates by name: as a table, which can be edited, and in words."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.errors import BadType, BadValue, listed
from ltddm.network.fitted import Fitted

STATES = ["off", "on"]
MOST_NAMED = 6
NEGLIGIBLE = 0.01  # of the threshold, over a typical span


def hidden_names(fitted: Fitted) -> list[str]:
    """They differ from those of the streams."""
    counts, streams = fitted.core.hidden, fitted.inputs.streams
    owners = [""] if len(counts) == 1 else [f" of {name}" for name in streams]
    names = [
        f"hidden {h + 1}{owner}"
        for owner, count in zip(owners, counts, strict=True)
        for h in range(count)
    ]
    while not set(streams).isdisjoint(names):
        names = [f"{name}'" for name in names]
    return names


def table(fitted: Fitted) -> pd.DataFrame:
    """A row for each unit and state, and a column for each stimulus. NaN where it is not seen."""
    frame = _whole_table(fitted)
    if fitted.core.solver.name == "paper":  # its rule leaves out the complements
        return frame.loc[:, ~frame.columns.str.startswith("not ")]
    return frame


def assigned(fitted: Fitted, rates: pd.DataFrame) -> Fitted:
    """The network with the rates of an edited `table`."""
    if not isinstance(rates, pd.DataFrame):
        raise BadType(
            f"rates_ must be a DataFrame like the present one, not {type(rates).__name__}"
        )
    for ours, theirs, what in zip(table(fitted).axes, rates.axes, ("rows", "columns"), strict=True):
        if len(ours) != len(theirs) or set(ours) != set(theirs):
            odd = listed(sorted(map(str, set(ours) ^ set(theirs)))) or "a repeated one"
            raise BadValue(
                f"rates_ must keep the same {what} ({listed(map(str, ours))}), and differs in {odd}"
            )
    whole = _whole_table(fitted)
    given = rates.reindex(index=whole.index).reindex(columns=whole.columns, fill_value=0)
    numbers = pd.to_numeric(given.to_numpy().ravel(), errors="coerce")  # the core refuses NaN
    return replace(fitted, core=fitted.core.with_rates(np.asarray(numbers, float)))


def account(fitted: Fitted) -> str:
    """For each unit and switch, the stimuli that drive it."""
    frame, core, clock = table(fitted).fillna(0), fitted.core, fitted.inputs.clock
    rates, stimuli = frame.to_numpy().reshape(-1, 2, frame.shape[1]), frame.columns
    units, streams = frame.index.get_level_values("unit")[::2], len(fitted.inputs.streams)
    lines = ["Each stimulus is shown with the time that it would take, alone, to cause the switch."]
    for unit, (name, (on, lead)) in enumerate(zip(units, core.unit_starts(), strict=True)):
        if unit >= streams:
            name += f" starts {STATES[on]}"
            if lead and (fastest := rates[unit, int(on)].max()):
                name += f", and its first switch takes {_duration(fastest, clock, lead)}"
        elif lead:
            name += f" starts with evidence of {lead:.2g}"
        lines.append(name)
        for state, row in enumerate(rates[unit]):
            typical = core.mean_span(unit, bool(state)) if unit < streams else 1
            floor = max(NEGLIGIBLE * min(1 / typical, row.max()), _core.IDLE_RATE)
            drivers = [c for c in np.argsort(-row, kind="stable") if row[c] > floor]
            named = [f"{stimuli[c]} ({_duration(row[c], clock)})" for c in drivers[:MOST_NAMED]]
            more = f" and {len(drivers) - MOST_NAMED} more" if len(drivers) > MOST_NAMED else ""
            lines.append(f"  turns {STATES[1 - state]:<3}  {', '.join(named) or 'never'}{more}")
    return "\n".join(lines)


def _duration(rate: float, clock: Clock, lead: float = 0) -> str:
    return clock.spoken(np.ceil((_core.THRESHOLD - lead) / rate))


def _whole_table(fitted: Fitted) -> pd.DataFrame:
    core, streams = fitted.core, fitted.inputs.streams
    values = core.rates()
    cues = {"all": [f"cue {name}" for name in streams], "own": ["own cue"], "none": []}
    inputs = cues[core.cues.name] + [f"stimulus {name}" for name in fitted.inputs.stimuli]
    latent = [f"hidden {h + 1}" for h in range(max(core.hidden))]
    stimuli = ["bias", *inputs, *latent, *(f"not {name}" for name in inputs)]
    units = [*streams, *hidden_names(fitted)]
    if not core.has_rates:  # hidden timers multiply these base rates
        units, stimuli = list(streams), ["bias"]
    return pd.DataFrame(
        values.reshape(-1, len(stimuli)),
        pd.MultiIndex.from_product([units, STATES], names=["unit", "state"]),
        pd.Index(stimuli, name="stimulus"),
    )
