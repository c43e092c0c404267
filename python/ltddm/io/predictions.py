"""The table that `predict` wrote."""

import numpy as np
import pandas as pd

from ltddm.io.table import Table
from ltddm.io.times import parse_times
from ltddm.io.titles import key
from ltddm.io.values import missing, name, refuse

_TITLES = ("stream", "kind", "actual", "predicted")


def is_prediction(table: Table) -> bool:
    return {key(title) for title in table.frame.columns}.issuperset(_TITLES)


def prediction(table: Table) -> pd.DataFrame:
    stream, kind, *columns = (table[table.title(title, title)] for title in _TITLES)
    kind = kind.astype(str).str.lower()
    refuse(kind, ~kind.isin(["on", "off"]).to_numpy(), "is neither on nor off")
    both = pd.concat(columns).rename("actual or predicted")
    known = ~missing(both) & ~both.isin(["inf", np.inf]).to_numpy()
    times = parse_times(both[known], table.options, table.separator)
    every = pd.Series(times, np.flatnonzero(known)).reindex(range(len(both)))
    actual, predicted = (every.iloc[k * len(kind) :].iloc[: len(kind)].array for k in (0, 1))
    return pd.DataFrame(
        dict(zip(_TITLES, (stream.map(name), kind, actual, predicted), strict=True))
    ).reset_index(drop=True)
