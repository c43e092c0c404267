from .sources import read_closes, read_known, read_log, read_predicted, read_switches
from .table.live import LineReader
from .table.schema import Schema

__all__ = [
    "LineReader",
    "Schema",
    "read_closes",
    "read_known",
    "read_log",
    "read_predicted",
    "read_switches",
]
