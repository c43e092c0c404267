"""Drift rates by name: as a table, which can be edited, and in words."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..clock import Clock
from .trained import Trained

STATES = ["off", "on"]
MOST_NAMED = 6
NEGLIGIBLE = 0.01  # of the threshold, over a typical span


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
        raise TypeError(
            f"rates_ must be a DataFrame like the present one, not {type(rates).__name__}"
        )
    if rates.shape != current.shape or not all(
        set(ours) == set(theirs) for ours, theirs in zip(current.axes, rates.axes, strict=True)
    ):
        raise ValueError("rates_ must have the same rows and columns as the present one")
    units, stimuli, seen, order = _layout(trained)
    given = rates.reindex(index=current.index).reindex(columns=stimuli, fill_value=0)
    values = given.to_numpy(float).reshape(len(units), 2, -1)[np.argsort(order)]
    flat = values.reshape(seen.shape)[seen]
    if not ((flat >= 0) & (flat <= 1e100)).all():
        raise ValueError("drift rates must be finite, and not negative")
    return replace(trained, network=trained.rebuilt(trained.network.arrays() | {"rates": flat}))


def account(trained: Trained) -> str:
    """For each unit and switch, the stimuli that drive it."""
    frame, clock = table(trained).fillna(0), trained.schema.clock
    arrays, plain = trained.network.arrays(), trained.plain
    typical = plain[np.isfinite(plain)].max(initial=1)
    lines = ["Each stimulus is shown with the time that it would take, alone, to cause the switch."]
    for row, rates in enumerate(frame.to_numpy()):
        unit, on = frame.index[row][0], row % 2
        hidden = row // 2 - len(trained.schema.streams)
        if not on:
            start = ""
            if hidden >= 0:
                state = int(arrays["starts_on"][hidden])
                start = f" starts {STATES[state]}"
                if lead := arrays["head_start"][hidden]:
                    fastest = frame.iloc[row + state].max()
                    start += f", at first for {_duration((1 - lead) / fastest, clock)}" * bool(
                        fastest
                    )
            lines.append(f"{unit}{start}")
        floor = NEGLIGIBLE * min(1 / (plain[row] if hidden < 0 else typical), rates.max())
        drivers = [c for c in np.argsort(-rates, kind="stable") if rates[c] > max(floor, 2e-12)]
        named = [f"{frame.columns[c]} ({_duration(1 / rates[c], clock)})" for c in drivers]
        more = f" and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else ""
        lines.append(
            f"  turns {STATES[1 - on]:<3}  {', '.join(named[:MOST_NAMED]) or 'never'}{more}"
        )
    return "\n".join(lines)


def _duration(steps: float, clock: Clock) -> str:
    value, unit = steps * (clock.step.total_seconds() if clock.dated else clock.step), ""
    if clock.dated:
        units = [(86400, " d"), (3600, " h"), (60, " min")]
        size, unit = next((pair for pair in units if value >= 2 * pair[0]), (1, " s"))
        value /= size
    number = np.format_float_positional(value, 3, fractional=False, trim="-")
    return number + (unit if clock.timed else " steps")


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
