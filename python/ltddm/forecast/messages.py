"""Reports in words."""

from collections import Counter
from datetime import datetime
from typing import Any

from ltddm.data.times import unix_unit
from ltddm.forecast.results import Report
from ltddm.io.write import printable

_NAMED = 10  # of the streams that a silent host has missed


def title(reports: list[Report]) -> str:
    """It can become a header, so it holds no name."""
    counts = Counter(report["status"] for report in reports)
    return "ltddm: " + ", ".join(f"{count:,} {status}" for status, count in counts.items())


def body(reports: list[Report], longest: int) -> str:
    """A line for each report. If not all fit, the alarms that still stand have the first claim."""
    last = {report["stream"]: place for place, report in enumerate(reports)}
    standing = {place for place in last.values() if reports[place]["status"] != "recovered"}
    lines: dict[int, str] = {}
    room = longest
    for place in sorted(range(len(reports)), key=lambda place: place not in standing):
        line = _sentence(reports[place])
        if (room := room - len(line) - 1) < 0 and lines:
            lines[len(reports)] = f"and {len(reports) - len(lines):,} more"
            break
        lines[place] = line[:longest]
    return "\n".join(line for _, line in sorted(lines.items()))


def _sentence(report: Report) -> str:
    name = _quoted(report["stream"])
    if missed := report.get("streams"):
        more = f" and {len(missed) - _NAMED:,} more" if len(missed) > _NAMED else ""
        names = ", ".join(map(_quoted, missed[:_NAMED]))
        return f"{name} is silent: from {_spoken(report['predicted'])} it missed {names}{more}"
    if report["status"] == "overdue":
        return f"{name} is overdue: it was due at {_spoken(report['predicted'])}"
    verb = "is too frequent" if report["status"] == "too frequent" else report["status"]
    return f"{name} {verb} at {_spoken(report['time'])}"


def _quoted(name: object) -> str:
    """Apprise escapes markup for services that declare it. Backticks stop the chats that don't."""
    return "`" + printable(str(name)).replace("`", "'") + "`"


def _spoken(moment: Any) -> str:
    if isinstance(moment, str):
        return datetime.fromisoformat(moment).isoformat(" ", "seconds")
    if moment and (unit := unix_unit(moment)):
        return datetime.fromtimestamp(moment / unit).astimezone().isoformat(" ", "seconds")
    return str(moment)
