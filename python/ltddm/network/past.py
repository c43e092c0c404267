"""The switches that a network of hidden timers remembers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.network.fitted import Fitted


class Past:
    """A row for each switch, with all the trials end to end on one line of steps."""

    def __init__(self, fitted: Fitted) -> None:
        rows, extents = fitted.core.remembered()
        lengths = np.array(extents, np.int64).reshape(-1, 2)[:, 1]
        self.age, self.end = rows["step"], lengths.cumsum()[rows["trial"]]
        at = self.age + self.end - lengths[rows["trial"]]
        # A stimulus acts on its own step, and a stream on the next.
        self.order = np.argsort(at + (rows["source"] < len(fitted.inputs.streams)), kind="stable")
        self.code = 2 * rows["source"] + rows["ends"]  # a number for each mark
        self.rows: Any = pd.DataFrame(rows).groupby(["source", "ends"]).indices

    def of(self, mark: tuple[int, bool]) -> NDArray[Any]:
        """The rows of one kind of switch."""
        return np.asarray(self.rows.get(mark, ()), int)
