"""One sequence or a list of trials, as users give them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltddm.data.event_log import EventLog
from ltddm.data.events import Events, as_events

Data = Events | EventLog | ArrayLike
Trials = Sequence[Data]

_SEQUENCES = (Events, EventLog, np.ndarray, pd.DataFrame, pd.Series)


def is_trials(data: object) -> bool:
    """Whether it is a list of Events, arrays or frames. Nested lists of numbers are one array."""
    return isinstance(data, list | tuple) and any(
        isinstance(item, _SEQUENCES) or hasattr(item, "to_pandas") for item in data
    )


def as_trials(data: Any) -> list[Events]:
    """Each trial as Events. A single sequence is one trial."""
    return [as_events(one) for one in (data if is_trials(data) else [data])]
