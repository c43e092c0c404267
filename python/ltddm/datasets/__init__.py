"""The paper's three tasks, as Events on a clock of steps.

Files are looked for in the folder that `LTDDM_DATA` names, then in the user's cache, and are
otherwise downloaded into that cache.
"""

from ltddm.datasets.essen import music, tunes
from ltddm.datasets.nasdaq import stock
from ltddm.datasets.nsrdb import heartbeat
from ltddm.datasets.store import DataUnavailableError

__all__ = ["DataUnavailableError", "heartbeat", "music", "stock", "tunes"]
