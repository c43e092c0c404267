"""Turns the archives of format 1, which release 0.1 wrote, into those of format 2.

This file is frozen. It describes files that exist, so it must not follow changes to the models.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Header = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


def upgrade(kind: str, header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """The header and arrays that format 2 has for the same model."""
    return {"TDDM": _network, "LTDDM": _network, "Forecaster": _forecaster}[kind](header, arrays)


def _network(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Format 1 kept some numbers in its header, and had no law for the thresholds."""
    if not (trained := header["trained"]):
        return {"params": header["params"], "inputs": None}, {}
    inputs, opening, position = trained["schema"], trained["opening"], trained["position"]
    placed = position["end"] is not None
    no_stimuli = np.zeros(len(arrays["network.hidden"]) * len(inputs["stimuli"]))
    fields = {
        "model.kind": 0,
        "model.streams": len(inputs["streams"]),
        "model.stimuli": len(inputs["stimuli"]),
        "model.cues": ["all", "own", "none"].index(trained["cues"]),
        "model.solver": ["likelihood", "paper"].index(trained["solver"]),
        "model.shortest": trained["shortest"],
        "model.history.size": len(arrays["training.history"]),
        "model.history": arrays["training.history"],
        "model.history.streams.size": 0,
        "opening.first": opening["first"],
        "opening.known_start": opening["known"],
        "opening.on": arrays["opening.on"],
        "opening.switches": arrays["opening.switch"],
        "opening.onsets": [-1] * len(inputs["stimuli"]),  # unknown
        "tally.spans": arrays["training.span_counts"],
        "tally.steps": arrays["training.span_totals"],
        "position.placed": placed,
        "network.held": no_stimuli,
        "network.laws.size": 0,
        "following.started": placed,
        "playing.started": placed,
    }
    if placed:
        fields |= {
            "position.end": position["end"],
            "position.timed": position["timed"],
            "position.primed": False,
            "position.on": arrays["following.streams"],
            "following.stimuli": no_stimuli,
            "playing.stimuli": no_stimuli,
        }
    kept = ("network.", "following.", "playing.")
    fields |= {name: array for name, array in arrays.items() if name.startswith(kept)}
    upgraded = {name: np.array(value, float, ndmin=1) for name, value in fields.items()}
    return {"params": header["params"], "inputs": inputs}, upgraded


def _forecaster(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Its three lists of numbers have no names, and cpp/src/forecaster/format1.cpp reads them."""
    params = {name: header[name] for name in ("coverage", "min_gap", "n_jobs")}
    reported = set(header.get("overdue", ()))  # by a watch
    overdue = [number for number, name in enumerate(header["streams"]) if name in reported]
    kept = {"params": params, "streams": header["streams"], "styles": header["styles"]}
    return kept, arrays | {"overdue": np.array(overdue, np.int64)}
