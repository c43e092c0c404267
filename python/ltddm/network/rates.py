"""Drift rates by name: as a table, which can be edited, and in words."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.clock import Clock
from ltddm.errors import BadType, BadValue, listed
from ltddm.network.trained import Trained

STATES = ["off", "on"]
MOST_NAMED = 6
NEGLIGIBLE = 0.01  # of the threshold, over a typical span
NEVER = 1.001e-12  # the rate of a hidden unit that is to stay put
THRESHOLD = 1 - 1e-13


def hidden_names(trained: Trained) -> list[str]:
    streams = trained.schema.streams
    owners = [""] if trained.cues == "all" else [f" of {name}" for name in streams]
    names = [
        f"hidden {h + 1}{owner}"
        for owner, count in zip(owners, trained.hidden, strict=True)
        for h in range(count)
    ]
    while not set(streams).isdisjoint(names):
        names = [f"{name}'" for name in names]
    return names


def table(trained: Trained) -> pd.DataFrame:
    """A row for each unit and state, and a column for each stimulus. NaN where it is not seen."""
    units, stimuli, seen, order = _layout(trained)
    values = np.full(seen.shape, np.nan)
    values[seen] = trained.network.arrays()["rates"]
    frame = pd.DataFrame(
        values.reshape(len(units), 2, -1)[order].reshape(seen.shape),
        pd.MultiIndex.from_product([units, STATES], names=["unit", "state"]),
        pd.Index(stimuli, name="stimulus"),
    )
    if trained.solver == "paper":  # its rule leaves out the complements
        return frame.loc[:, ~frame.columns.str.startswith("not ")]
    return frame


def assigned(trained: Trained, rates: pd.DataFrame) -> Trained:
    current = table(trained)
    if not isinstance(rates, pd.DataFrame):
        raise BadType(
            f"rates_ must be a DataFrame like the present one, not {type(rates).__name__}"
        )
    for ours, theirs, what in zip(current.axes, rates.axes, ("rows", "columns"), strict=True):
        if len(ours) != len(theirs) or set(ours) != set(theirs):
            odd = listed(sorted(map(str, set(ours) ^ set(theirs)))) or "a repeated one"
            raise BadValue(
                f"rates_ must keep the same {what} ({listed(map(str, ours))}), and differs in {odd}"
            )
    units, stimuli, seen, order = _layout(trained)
    given = rates.reindex(index=current.index).reindex(columns=stimuli, fill_value=0)
    values = given.to_numpy(float).reshape(len(units), 2, -1)[np.argsort(order)]
    flat = values.reshape(seen.shape)[seen]
    if not ((flat >= 0) & (flat <= 1e100)).all():
        raise BadValue("drift rates must be finite, and not negative")
    return replace(trained, network=trained.rebuilt(trained.network.arrays() | {"rates": flat}))


def account(trained: Trained) -> str:
    """For each unit and switch, the stimuli that drive it."""
    frame, clock, arrays = table(trained).fillna(0), trained.schema.clock, trained.network.arrays()
    rates, stimuli = frame.to_numpy().reshape(-1, 2, frame.shape[1]), frame.columns
    units, streams = frame.index.get_level_values("unit")[::2], len(trained.schema.streams)
    plain, leads = trained.plain, arrays["head_start"][_layout(trained)[3]]
    lines = ["Each stimulus is shown with the time that it would take, alone, to cause the switch."]
    for unit, name in enumerate(units):
        lead = leads[unit]
        if unit >= streams:
            on = int(arrays["starts_on"][unit - streams])
            name += f" starts {STATES[on]}"
            if lead and (fastest := rates[unit, on].max()):
                name += f", and its first switch takes {_duration(fastest, clock, lead)}"
        elif lead:
            name += f" starts with evidence of {lead:.2g}"
        lines.append(name)
        for state, row in enumerate(rates[unit]):
            typical = plain[2 * unit + state] if unit < streams else 1
            floor = max(NEGLIGIBLE * min(1 / typical, row.max()), NEVER)
            drivers = [c for c in np.argsort(-row, kind="stable") if row[c] > floor]
            named = [f"{stimuli[c]} ({_duration(row[c], clock)})" for c in drivers[:MOST_NAMED]]
            more = f" and {len(drivers) - MOST_NAMED} more" if len(drivers) > MOST_NAMED else ""
            lines.append(f"  turns {STATES[1 - state]:<3}  {', '.join(named) or 'never'}{more}")
    return "\n".join(lines)


def _duration(rate: float, clock: Clock, lead: float = 0) -> str:
    steps = np.ceil((THRESHOLD - lead) / rate)
    value, unit = steps * (clock.step.total_seconds() if clock.dated else clock.step), ""
    if clock.dated:
        units = [(86400, " d"), (3600, " h"), (60, " min")]
        size, unit = next((pair for pair in units if value >= 2 * pair[0]), (1, " s"))
        value /= size
    number = np.format_float_positional(value, 3, fractional=False, trim="-")
    return number + (unit if clock.timed else " step" if steps == 1 else " steps")


def _layout(trained: Trained) -> tuple[list[str], list[str], NDArray[np.bool_], NDArray[np.intp]]:
    """Units (outputs first) and stimuli by name, which cells the core has, and each unit's row."""
    schema, hidden = trained.schema, trained.hidden
    cues = {"all": [f"cue {name}" for name in schema.streams], "own": ["own cue"], "none": []}
    inputs = cues[trained.cues] + [f"stimulus {name}" for name in schema.stimuli]
    most = int(hidden.max())
    latent = [f"hidden {h + 1}" for h in range(most)]
    stimuli = ["bias", *inputs, *latent, *(f"not {name}" for name in inputs)]

    sizes = hidden + len(schema.streams) // len(hidden)
    own_hidden = np.repeat(hidden, sizes)
    is_output = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes) >= own_hidden
    column = np.arange(len(stimuli)) - len(inputs) - 1
    seen = (column < 0) | is_output[:, None] & ((column < own_hidden[:, None]) | (column >= most))
    units = [*schema.streams, *hidden_names(trained)]
    return units, stimuli, seen.repeat(2, axis=0), np.argsort(~is_output, kind="stable")
