"""Formats that are not read. They are named as such, since no option for a table would help."""

import re

from ltddm.errors import BadValue
from ltddm.io.table.schema import Schema

PARQUET = b"PAR1"  # how such a file begins

_EXPORT = "export its events as CSV, with a row for each"
_BINARY = {  # how a file begins, what it is, and what to do
    b"PK\x03\x04": ("a ZIP archive", "name it .zip, or if it is a workbook .xlsx"),
    PARQUET: ("Parquet", "name it .parquet"),
    b"\x1f\x8b": ("compressed", "name it .gz"),
    b"\xfd7zXZ": ("compressed", "name it .xz"),
    b"\x28\xb5\x2f\xfd": ("compressed", "name it .zst"),
    b"LPKSHHRH": ("a journal of systemd", "read what `journalctl --file FILE -o json` prints"),
    b"ARROW1": ("an Arrow or Feather file", "save it as Parquet"),
    b"SQLite format 3": ("an SQLite database", _EXPORT),
    b"\x89HDF": ("an HDF5 file", _EXPORT),
    b"MATLAB ": ("a MATLAB file", _EXPORT),
    b"ElfFile\0": ("a log of Windows", _EXPORT),
    b"%PDF-": ("a PDF document", _EXPORT),
}
_TEXT = {
    r"BEGIN:VCALENDAR": "an iCalendar file",
    r"<\?xml|<!(?i:doctype)|<(?:html|log|Events?)[ >]": "XML or HTML",
    r"(?:File: .*\n)?Start Date: .*\nEnd Date: .*\nSubject:": "a file of Med-PC",
    r'\{\s*"ocel:': "an object-centric event log (OCEL)",
}
_TIMETABLE = {"trip_id", "stop_sequence", "arrival_time"}


def refuse_binary(start: bytes) -> None:
    for signature, (what, advice) in _BINARY.items():
        if start.startswith(signature):
            raise BadValue(f"this is {what}, and cannot be read as it is: {advice}")


def refuse_text(lines: list[str], schema: Schema) -> None:
    """A `pattern` may take any text apart, and a `time` may choose a column of a timetable."""
    if schema.pattern:
        return
    head = "\n".join(lines).lstrip()
    for start, what in _TEXT.items():
        if re.match(start, head):
            raise BadValue(f"this is {what}, a format that is not read: {_EXPORT}")
    if not schema.time and _TIMETABLE.issubset(re.split(r"\W+", lines[0])):
        raise BadValue(
            f"this is a GTFS timetable, whose dates are in other files, and is not read: {_EXPORT}"
        )
