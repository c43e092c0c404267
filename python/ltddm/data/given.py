"""Checks of the arrays, frames and names from which users make Events."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ltddm.data.event_log import EventLog
from ltddm.data.spans import numbered
from ltddm.data.times import Times, as_times, join
from ltddm.errors import BadType, BadValue, listed

MAX_CELLS = 2 * 10**9


def as_pandas(data: Any) -> Any:
    """A polars or Arrow table or column as pandas has it, and anything else as it is."""
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def is_table(data: object) -> bool:
    """Whether it is a frame with names or times in it, and so not one of 0 and 1."""
    if not isinstance(data, pd.DataFrame):
        return False
    kinds = {pd.api.types.infer_dtype(column) for _, column in data.items()}
    if not kinds.isdisjoint({"string", "categorical", "datetime64", "datetime", "date"}):
        return True
    return "time" in data and not data["time"].isin([0, 1]).to_numpy().all()


def as_binary(y: ArrayLike) -> NDArray[np.bool_]:
    if np.ma.is_masked(y):
        raise BadValue("values must be 0 or 1, but some are masked: fill them, as by filled(0)")
    try:
        array = np.asarray(y)
    except ValueError:
        raise BadValue(
            "expected shape (steps,) or (steps, streams), got ragged rows: give trials "
            "of different lengths as a list of arrays"
        ) from None
    if array.dtype == object and array.ndim:  # as from a DataFrame with columns of several types
        array = np.array(array.tolist()).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        found = f"an array of {array.dtype}" if array.ndim else type(y).__name__
        raise BadType(f"expected Events or an array of 0 and 1, got {found}")
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise BadValue(f"expected shape (steps,) or (steps, streams), got {array.shape}")
    if array.size > MAX_CELLS:
        raise BadValue(f"an array is limited to {MAX_CELLS:,} cells: use from_times or from_spans")
    array = array[:, None] if array.ndim == 1 else array
    dense: NDArray[np.bool_] = array == 1
    if (wrong := ~dense & (array != 0)).any():
        step, stream = np.unravel_index(wrong.argmax(), wrong.shape)
        value = "NaN" if np.isnan(array[step, stream]) else array[step, stream]
        raise BadValue(f"values must be 0 or 1, but stream {stream} is {value} at step {step}")
    return dense


def log_of(streams: Mapping[Any, Any], what: Literal["times", "spans"], **clock: Any) -> EventLog:
    """From each stream's times, or its (start, end) pairs, by its name."""
    if not isinstance(streams, Mapping):
        raise BadType(f"expected a dict from stream name to {what}, got {type(streams).__name__}")
    names, columns = as_labels(streams), []
    for name, given in streams.items():
        whose, given = f"the {what} of {name!r}", as_pandas(given)
        columns.append([as_times(given, whose)] if what == "times" else _pairs(given, whose))
    ons, *offs = map(list, zip(*columns, strict=True))
    return EventLog(names, numbered(ons), join(ons), join(*offs) if offs else None, **clock)


def _pairs(pairs: Any, what: str) -> list[Times]:
    """The starts and the ends of (start, end) pairs."""
    if not isinstance(pairs, np.ndarray | pd.DataFrame):
        pairs = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    table = pd.DataFrame(pairs if len(pairs) else np.zeros((0, 2)))
    if table.shape[1] != 2:
        raise BadValue(f"{what} must be (start, end) pairs")
    return [as_times(column, what) for _, column in table.items()]


def as_labels(names: Iterable[object]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise BadType(f"names must be a list of names, such as [{names!r}]")
    labels = tuple(str(name) for name in names)
    if not labels:
        raise BadValue("there must be at least one stream")
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise BadValue(f"stream names must differ, but there is more than one {listed(repeated)}")
    return labels
