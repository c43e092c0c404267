"""From format 2 to format 3, which differ in a network of hidden timers and in a forecaster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# For each kind of timer, by its number in format 2: its primitive, and its form there.
FORMS = np.array(
    [
        *[(0, 0), (0, 1), (0, 2), (2, 6), (2, 8), (2, 9), (2, 7), (5, 0), (5, 1), (0, 3)],
        *[(0, 4), (4, 0), (2, 10), (3, 6), (7, 8), (6, 0), (6, 1), (0, 5), (7, 1), (7, 0)],
        *[(7, 3), (7, 4), (7, 5), (6, 2), (1, 0), (2, 0), (2, 1), (2, 2), (3, 0), (3, 1)],
        *[(3, 2), (3, 3), (2, 3), (2, 4), (2, 5), (3, 4), (3, 5), (5, 2), (5, 3)],
    ],
    float,
)
TOTAL, TERMS = 13, 4  # only a total had terms, and now every timer has these many
NO_TERM = {"mark": np.float64(-1), "counted": np.float64(0), "weight": np.float32(0)}
FLOOR_EVENTS = np.float32(0.5)  # that a floor would have given in all the steps that were waited
PATIENT = 3  # the switches that a patient output's floor gave in its longest wait
# These shaped played futures alone, where a chain now does. A new fit gives the network one.
DROPPED = (
    *("circuit.ties", "tie.", "circuit.rivals", "rivals.", "circuit.relays", "relay."),
    "circuit.longest_trial",
)
# What a forecaster has gained, all of which begins at zero: so many numbers for each of its parts.
GAINED = {
    "series.unit": {"record.sums": 10, "series.breaks": 1},
    "track.last": {f"holidays.{name}": 1 for name in ("day", "events", "settled", "balance")},
}
ABSENT = ("ends", "features", "arrivals", "known.columns", "calendar.holidays.size")


def upgrade(
    kind: str, header: dict[str, Any], arrays: dict[str, NDArray[Any]]
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    for part in GAINED.keys() & arrays.keys():
        size = len(arrays[part])
        arrays = arrays | {name: np.zeros(each * size) for name, each in GAINED[part].items()}
    if "network.timer.reads" not in arrays:
        return header, arrays
    dropped = tuple(f"network.{name}" for name in DROPPED)
    arrays = {name: column for name, column in arrays.items() if not name.startswith(dropped)}
    reads = arrays.pop("network.timer.reads").astype(int)
    added: dict[str, NDArray[Any]] = {
        "timer.primitive": FORMS[reads, 0],
        "timer.form": FORMS[reads, 1],
        "timer.offset": np.zeros(len(reads), np.float32),
        "circuit.chained": np.zeros_like(arrays["network.circuit.outputs"]),
        "circuit.waited": FLOOR_EVENTS / arrays["network.circuit.floors"],
        "mark.rivals": np.zeros(2 * len(arrays["network.mark.source"])),
        "circuit.irregular": np.zeros_like(arrays["network.circuit.floors"]),
        "size.mean": np.ones(streams := int(arrays["model.streams"][0])),
        "size.spread": np.zeros(streams),
        "patience.floor": (PATIENT / arrays.get("network.patience.steps", np.ones(0))).astype("f4"),
        "known_from": np.zeros_like(arrays["network.lasting"]),
    }
    added |= dict.fromkeys(ABSENT, np.zeros(1))
    if "network.remembered.first" in arrays:
        unknown = np.zeros(len(arrays["network.remembered.first"]))
        added |= {
            f"remembered.{name}": unknown for name in ("instants", "silence", "window", "details")
        }
    for name, nothing in NO_TERM.items():
        terms = added[f"term.{name}"] = np.full(len(reads) * TERMS, nothing)
        terms[np.repeat(reads == TOTAL, TERMS)] = arrays.get(f"network.term.{name}", [])
    for name, column in list(arrays.items()):  # each state that the model stands in has these
        if name.endswith(".evidence"):
            arrays[name.replace("evidence", "anchors")] = column
        elif name.endswith(".proposal"):
            arrays[name.replace("proposal", "pauses")] = np.zeros(len(column))
    return header, arrays | {f"network.{name}": column for name, column in added.items()}
