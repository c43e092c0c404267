"""The titles that people give to columns."""

import re
from functools import lru_cache


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


Words = frozenset[str]

TIME = _any_of(
    "time times timestamp timestamps datetime date ts t when at epoch step sample samples second "
    "seconds sec secs ms day zeit uhrzeit zeitstempel zeitpunkt datum heure fecha hora tijd"
)
DAY = _any_of("date datum fecha")
START = _any_of("start started starts begin began onset from since on beginn von debut début")
END = _any_of("end ended ends stop stopped finish finished until to off offset ende bis fin")
DURATION = _any_of("duration length dauer durée")
STREAM = _any_of(
    "name event label channel sensor device job task source type category signal tag machine "
    "service entity id key series host asset unit phase record track pitch equipment neuron "
    "maschine anlage gerät"
)
STATE = _any_of("state status value val on active running zustand wert état estado")
MEASURE = _any_of(
    "value val reading measurement level power watt watts current voltage temperature temp "
    "pressure amplitude wert leistung"
)
REMARK = _any_of("note notes comment comments remark remarks description message quality")
INDEX = _any_of("index idx row no nr # id level0")
SECONDS = {
    word: seconds
    for spellings, seconds in {
        "ms msec millis milliseconds": 1e-3,
        "s sec secs seconds": 1.0,
        "min mins minutes": 60.0,
        "h hr hrs hours": 3600.0,
        "days": 86400.0,
    }.items()
    for word in spellings.split()
}


def words(title: str) -> list[str]:
    """'eventTime_UTC (s)' and 'EVENTTIME utc s' both become ['event', 'time', 'utc', 's']."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower()
    spaced = re.sub(r"(?<=\w{3})(timestamp|time|(?<!up)date|id|name)\b", r" \1", spaced)
    return re.findall(r"[^\W\d_]+|\d+", spaced)


def key(title: str) -> str:
    """The same for titles that differ only in letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", title.casefold()) or title


def has(title: str, vocabulary: Words) -> bool:
    return not vocabulary.isdisjoint(words(title))


def only(title: str, vocabulary: Words, beside: Words = frozenset()) -> bool:
    """Whether the title is just such a word, apart from a unit and any words `beside`."""
    bare = re.sub(rf"[\[(].*[\])]|[ _]({'|'.join(SECONDS)}|utc|local)$", "", title, flags=re.I)
    extra = f"({'|'.join(beside)})*" if beside else ""
    pattern = f"{extra}({'|'.join(vocabulary)}){extra}"
    return len(title) < 60 and bool(re.fullmatch(pattern, key(bare)))


def unit(title: str) -> float | None:
    """The seconds in the unit that a title names, as in 'duration (min)'."""
    return next((SECONDS[word] for word in words(title) if word in SECONDS), None)


def is_stream_title(title: str) -> bool:
    return only(title, _any_of("stream streams"), _any_of("name id"))


@lru_cache(1024)
def is_time_title(title: str) -> bool:
    return only(title, TIME | START, TIME)
