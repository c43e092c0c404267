"""The titles that people give to columns."""

import re

TIME = {
    *"time times timestamp datetime date ts t when at epoch step sample samples".split(),
    *"second seconds sec secs ms day zeit uhrzeit zeitstempel datum heure fecha hora".split(),
}
START = {"start", "started", "begin", "began", "onset", "from", "since", "on", "beginn", "von"}
END = {"end", "ended", "stop", "stopped", "finish", "finished", "until", "to", "off", "offset"}
END |= {"ende", "bis"}
DURATION = {"duration", "length", "dauer"}
STREAM = {
    *"name event label channel sensor device job task source type category signal tag".split(),
    *"machine service entity id key series host asset unit phase record track pitch".split(),
}
STATE = {"state", "status", "value", "val", "on", "active", "running", "zustand", "wert"}
MEASURE = {
    *"value val reading measurement level power watt watts current voltage".split(),
    *"temperature temp pressure amplitude wert".split(),
}
REMARK = {"notes", "comment", "comments", "remark", "remarks", "description", "message", "note"}


def words(title: str) -> list[str]:
    """'eventTime_UTC (s)' becomes ['event', 'time', 'utc', 's']."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower()
    return re.findall(
        r"[^\W\d_]+|\d+", re.sub(r"(time) ?(stamp)|(date)[ _/]?(time)", r"\1\2\3\4", spaced)
    )


def key(title: str) -> str:
    """The same for titles that differ only in letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", title.casefold()) or title


def has(title: str, vocabulary: set[str]) -> bool:
    """Whether the title has such a word, as event_time, EventTime and EVENTTIME do."""
    found = words(title)
    glued = [
        m.groups()
        for w in found
        if (m := re.fullmatch(r"(.{3,}?)(time|timestamp|date|id|name)", w))
    ]
    return not vocabulary.isdisjoint([*found, *(part for pair in glued for part in pair)])


def only(title: str, vocabulary: set[str], beside: set[str] | None = None) -> bool:
    """Whether the title is just such a word, apart from a unit and any words `beside`."""
    rest = key(re.sub(r"[\[(].*[\])]|[ _](s|ms|sec|utc|local)$", "", title, flags=re.I))
    extra = "|".join(beside or ["$^"])
    return bool(re.fullmatch(f"({extra})*({'|'.join(vocabulary)})({extra})*", rest))


def is_time_title(title: str) -> bool:
    return only(title, TIME, TIME) or only(title, START - {"on", "start", "started", "begin"}, TIME)
