"""Whether each switch came early, late or on time, or is missing."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ON_TIME = "on time"
VERDICTS = pd.Index([ON_TIME, "early", "late", "missing"])
_ON_TIME, _EARLY, _LATE, _MISSING = range(len(VERDICTS))
UNUSUAL_NATS = 5  # over its stream's median, for a switch inside its band to be a surprise
SKIPPED = 0.9  # a start that is later by this share of its wait means that one is missing


def verdicts(rows: dict[str, NDArray[Any]], coverage: float, unfinished: bool) -> pd.Index:
    """For the core's rows of `surprise`, whose times are steps."""
    tail, quantile = (1 - coverage) / 2, rows["quantile"]
    if unfinished:
        return VERDICTS.take(np.where(quantile > 1 - tail, _MISSING, _ON_TIME))
    kinds = 2 * rows["stream"] + rows["kind"]
    usual = pd.Series(rows["surprise"]).groupby(kinds).transform("median").to_numpy()
    odd = (quantile < tail) | (quantile > 1 - tail) | (rows["surprise"] > usual + UNUSUAL_NATS)
    wait = rows["expected"] - rows["since"]
    skipped = (rows["time"] - rows["expected"] >= SKIPPED * wait) & ~rows["kind"]
    codes = np.select([~odd, quantile <= 0.5, skipped], [_ON_TIME, _EARLY, _MISSING], _LATE)
    return VERDICTS.take(codes)
