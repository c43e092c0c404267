"""Files, frames and the lines of a live log, as EventLogs. Nothing here knows of Events."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ltddm.io.sources import read_closes, read_log, read_predicted, read_switches
    from ltddm.io.table.live import LineReader
    from ltddm.io.table.schema import Schema

__all__ = ["LineReader", "Schema", "read_closes", "read_log", "read_predicted", "read_switches"]
_MODULES = {"LineReader": "table.live", "Schema": "table.schema"}


def __getattr__(name: str) -> Any:
    """The readers are imported when first used, so that a command's --help needs no pandas."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"ltddm.io.{_MODULES.get(name, 'sources')}"), name)
