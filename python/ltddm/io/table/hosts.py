"""Which host each stream of a log is on, so that a watch can tell when a whole host is silent."""

import numpy as np
import pandas as pd

from ltddm.data.event_log import EventLog
from ltddm.io.table.words import key

_TITLES = {"host", "hostname", "computer", "computername", "machine", "server", "node"}


def hosts(cells: pd.DataFrame, log: EventLog) -> dict[str, str]:
    """The host of each stream of these rows, which is "" if they name several or none."""
    title = next((title for title in cells.columns if key(title) in _TITLES), None)
    if title is None:
        return {}
    named = log.stream >= 0
    codes, names = pd.factorize(cells[title].astype("str").fillna(""))
    streams, codes = log.stream[named], codes[named]
    found = np.full(len(log.names), len(names))
    found[streams] = codes
    found[streams[found[streams] != codes]] = len(names)
    return dict(zip(log.names, np.array([*names, ""], object)[found], strict=True))
