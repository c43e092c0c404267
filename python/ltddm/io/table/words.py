"""The words that people use in titles and cells, and what a cell looks like."""

import math
import re
import unicodedata
from collections.abc import Sequence, Set
from functools import lru_cache
from typing import Literal

from ltddm._core import rough_number

Words = Set[str]
Kind = Literal["empty", "state", "number", "date", "clock", "text"]

MOST = 0.5  # a larger share of a column's cells than this speaks for it


def any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


DAY = any_of("date datum fecha")
TIME = DAY | any_of(
    "time times timestamp timestamps datetime ts when zeit uhrzeit zeitstempel zeitpunkt heure "
    "hora tijd"
)
# These title the times only where no column has a plainer claim.
COUNT = any_of("t at epoch step sample samples second seconds sec secs ms day")
WHEN = TIME | COUNT
START = any_of("start started starts begin began onset from since on beginn von debut début")
END = any_of("end ended ends stop stopped finish finished until to off offset ende bis fin")
COMPLETION = any_of("complete completed completion")  # an end if it has dates, and else a count
DURATION = any_of("duration length dauer durée")
INTERVAL = any_of("rr nn ibi isi ioi iti interval intervals gap gaps delta interarrival")
STREAM = any_of(
    "name event label channel sensor device job task source type category signal tag machine "
    "service entity id key series host asset unit phase record track pitch equipment neuron "
    "maschine anlage gerät"
)
STATE = any_of("state status value val on active running zustand wert état estado")
OUTCOME = any_of("state status result outcome conclusion")
MEASURE = any_of(
    "value val reading measurement level power watt watts current voltage temperature temp "
    "pressure amplitude wert leistung"
)
REMARK = any_of("note notes comment comments remark remarks description message quality")
INDEX = any_of("index idx row no nr number # id level0 lineid")
CALENDAR = ("year", "month", "day", "hour", "minute", "second")
CLOSES = ("adjclose", "adjustedclose", "close", "closelast")  # best first
SECONDS = {
    word: seconds
    for spellings, seconds in {
        "us µs micros microseconds": 1e-6,
        "ms msec millis milliseconds": 1e-3,
        "s sec secs seconds": 1.0,
        "min mins minutes": 60.0,
        "h hr hrs hours": 3600.0,
        "days": 86400.0,
    }.items()
    for word in spellings.split()
}

MISSING = ["", "-", *"nan na n/a #n/a null none nat <na> unknown unavailable".split()]
SWITCHES = re.split(
    "[ /]",
    "on/off high/low up/down open/closed opened/close start/stop started/stopped begin/end "
    "running/idle run/ended starting/finished active/inactive ein/aus an/aus marche/arrêt",
)
_ANSWERS = re.split("[ /]", "1/0 true/false yes/no y/n wahr/falsch vrai/faux ja/nein")
IS_ON = {word: k % 2 == 0 for k, word in enumerate(SWITCHES + _ANSWERS)}
SUCCESSES = any_of("success successful succeeded ok done complete completed passed")
FAILURES = any_of("fail failed failure error errored crashed killed aborted timeout timed_out")
LOG_LEVELS = any_of("trace debug info notice warn warning error critical fatal")
ENDINGS = SUCCESSES | FAILURES

ZONES = "Z|UTC|GMT|MSK|[ECMPAHBIJKN][SD]T|[CEW]ES?T|A[ECWK][SD]T|NZ[SD]T"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WEEKDAY = r"(?:[a-z]{3,9},? )??"
YEARLESS = rf"{MONTH}[-/. ]+\d\d?"
DATE = (
    "|".join(rf"\d{{1,4}}{mark} ?\d\d?{mark} ?\d{{1,4}}" for mark in ("-", "/", r"\."))
    + r"|(?:19|20)\d{6}|\d{4}年\d\d?月\d\d?日"
    + rf"|\d+(?:st|nd|rd|th)?[-/. ]*{MONTH}[-/., ]*\d+|{YEARLESS}[a-z]*[-/., ]+\d+"
)
_HALF = r"\s*([ap]\.?m\.?)?"
_ZONE = r"( \d{4})?\s*(z|utc|[a-z]{1,4}t)?([-+][\d:]+( [a-z]{1,4}[ct])?)?( \d{4})?"
_HOURS = rf"[-T\s,:_]+(at )?\d[-\d:.,]*{_HALF}{_ZONE}"
_CLOCK = re.compile(rf"(?i)(\d+ days? )?\d+:\d\d(:\d\d)?([.,]\d+)?{_HALF}(z|[-+][\d:]+)?")
_DATE = re.compile(rf"(?i)\[?{WEEKDAY}({DATE})({_HOURS})?\]?")
MIDNIGHT = r"[ T](00?:00(:00(\.0+)?)?|12:00(:00)? ?AM)$"
_UNIT = re.compile(rf"(?i)[\[(].*[\])]|[ _]({'|'.join(SECONDS)}|utc|local)$")
_EXIT_CODE = re.compile(r"\w*(exit|return|ret)(code|status)|exitvalue|retval")
_LONGEST_VALUE = 80
FORMULA = r"'*[=+\-@\t\r]"  # a spreadsheet would run such text, so we write an apostrophe before it


@lru_cache(4096)
def looks(cell: str) -> Kind:
    """A date that cannot be read, such as 30 February, still looks like one."""
    if cell.lower() in MISSING:
        return "empty"
    if len(cell) >= _LONGEST_VALUE:
        return "text"
    if math.isfinite(rough_number(cell)):
        return "number"
    cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if cell.lower() in IS_ON:
        return "state"
    return "clock" if _CLOCK.fullmatch(cell) else "date" if _DATE.fullmatch(cell) else "text"


def name(cell: object) -> str:
    """A cell as the name of a stream."""
    text = str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    guarded = text[:1] == "'" and re.match(FORMULA, text[1:])
    return unicodedata.normalize("NFC", text[1:] if guarded else text)


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def folded(cell: object) -> str:
    """The same for cells that differ only in letter case, or as 1 and 1.0 do."""
    return re.sub(r"^(-?\d+)([.,]0*)?(e\+?0+)?$", r"\1", plain(name(cell)))


@lru_cache(4096)
def key(title: str) -> str:
    """The same for titles that differ only in letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", plain(title)) or title


@lru_cache(4096)
def words(title: str) -> list[str]:
    """'eventTime_UTC (s)' and 'EVENTTIME utc s' both become ['event', 'time', 'utc', 's']."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower()
    spaced = re.sub(r"(?<=\w{3})(timestamp|time|(?<!up)date|id|name)\b", r" \1", spaced)
    return re.findall(r"[^\W\d_]+|\d+", spaced)


def has(title: str, vocabulary: Words) -> bool:
    return not vocabulary.isdisjoint(words(title))


def only(title: str, vocabulary: Words, beside: Words = frozenset()) -> bool:
    """Whether the title is just such a word, apart from a unit and any words `beside`."""
    bare = key(_UNIT.sub("", title[:_LONGEST_VALUE]))
    extra = f"(?:{'|'.join(beside)}){{0,3}}" if beside else ""
    sides = (bare.partition(word)[::2] for word in vocabulary if word in bare)
    return any(all(re.fullmatch(extra, side) for side in pair) for pair in sides)


def is_exit_code(title: str, of_jobs: bool = True) -> bool:
    """Among other columns than those `of_jobs`, "exit" may be a door."""
    return bool(_EXIT_CODE.fullmatch(key(title))) or (of_jobs and key(title) in ("exit", "rc"))


def is_calendar(titles: Sequence[str]) -> bool:
    """Whether these columns begin with a year, a month and a day."""
    return tuple(map(key, titles[:3])) == CALENDAR[:3]


def unit(title: str) -> float | None:
    """The seconds in the unit that a title names, as in 'duration (min)'."""
    return next((SECONDS[word] for word in words(title) if word in SECONDS), None)
