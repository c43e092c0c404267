"""Files, frames and the lines of a live log, as EventLogs. Nothing here knows of Events."""

import lazy_loader

# The names are in __init__.pyi. They load on first use, so that `ltddm --help` needs no pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
