"""The paper's three tasks, as Events on a clock of steps.

Files are looked for in the folder that `LTDDM_DATA` names, then in the user's cache, and are
otherwise downloaded into that cache.
"""

from .essen import music
from .nasdaq import stock
from .nsrdb import heartbeat
from .store import DataUnavailableError

__all__ = ["DataUnavailableError", "heartbeat", "music", "stock"]
