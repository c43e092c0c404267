"""Files, frames and the lines of a live log, as EventLogs. Nothing here knows of Events."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ltddm.io.sources import read_closes, read_log, read_predicted, read_switches

__all__ = ["read_closes", "read_log", "read_predicted", "read_switches"]


def __getattr__(name: str) -> Any:
    """The readers are imported when first used, so that a command's --help needs no pandas."""
    if name not in __all__:
        raise AttributeError(name)
    from ltddm.io import sources

    return getattr(sources, name)
