"""Lines of a log, as they arrive, and the event that each holds."""

import csv
import json
import math
import os
import re
import select
import time
from collections.abc import Iterator
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from ltddm.errors import BadValue
from ltddm.forecast.rows import State
from ltddm.io.table import words as titles
from ltddm.io.table.values import ONLY_STREAM

TICK = 0.1  # seconds of silence after which a reader says that it has caught up
LONGEST_LINE = 1 << 16

_STATES: dict[str, State] = dict.fromkeys(("on", "start", "true", "1"), "on")
_STATES |= dict.fromkeys(("off", "stop", "end", "false", "0"), "off")
# A date and its time of day are one word.
_WORD = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d\S*|\S+")


class Event(NamedTuple):
    stream: str
    time: float | datetime
    state: State


def read(descriptor: int) -> Iterator[bytes]:
    """What arrives until the end of input, with nothing in it whenever no more is waiting."""
    while True:
        while not select.select([descriptor], [], [], TICK)[0]:
            yield b""
        if not (chunk := os.read(descriptor, LONGEST_LINE)):
            return
        yield chunk
        if not select.select([descriptor], [], [], 0)[0]:
            yield b""


def follow(path: Path) -> Iterator[bytes]:
    """Like `read`, but for ever, and from the top again when the file is rotated or emptied."""
    while True:
        with path.open("rb", buffering=0) as file:
            while True:
                moved = _replaced(path, file.fileno())  # asked first, so that no last line is lost
                yield from read(file.fileno())
                if moved:
                    break
                yield b""
                time.sleep(TICK)
        yield b"\n"


def _replaced(path: Path, descriptor: int) -> bool:
    try:
        now = path.stat()
    except FileNotFoundError:
        return False
    shrunk = path.is_file() and now.st_size < os.lseek(descriptor, 0, os.SEEK_CUR)
    return shrunk or not os.path.samestat(now, os.fstat(descriptor))


def split(chunks: Iterator[bytes]) -> Iterator[bytes | None]:
    """Whole lines, and None for each empty chunk. A line that is too long is cut short."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest[: LONGEST_LINE + 1] + chunk).split(b"\n")
        yield from lines if chunk else [None]
    if rest:
        yield rest


class Parser:
    """Reads JSON objects, or cells: a stream and a time in either order, and perhaps a state."""

    def __init__(self, zone: tzinfo | None = None) -> None:
        self._zone = zone
        self._titles: list[str] = []
        self._strictness = 0  # once lines have had separators, loose words are no event

    def parse(self, line: bytes) -> Event | None:
        """None for a blank line or a header. ValueError for anything else that is no event."""
        if len(line) > LONGEST_LINE:
            raise BadValue(f"it is longer than {LONGEST_LINE:,} bytes")
        if not (text := line.decode("utf-8-sig").strip()):
            return None
        separator = next((mark for mark in "\t;," if mark in text), None)
        try:
            if text.startswith("{"):
                return self._event(*_by_title(json.loads(text)), strictness=2)
            cells = (
                next(csv.reader([text], delimiter=separator, skipinitialspace=True))
                if separator
                else _WORD.findall(text)
            )
        except (RecursionError, csv.Error):
            raise BadValue("it is neither JSON nor CSV") from None
        cells = [cell.strip() for cell in cells]
        strictness = 2 if separator else int(len(cells) > 1)
        if strictness < self._strictness:
            raise BadValue("expected a stream and a time, as on the lines before")
        is_header = any(
            titles.only(c, titles.WHEN | titles.START, titles.WHEN) for c in cells
        ) and not re.search(r"\d", text)
        if is_header and (not self._strictness or cells == self._titles):
            self._titles, self._strictness = cells, strictness
            return None
        if not self._titles:
            return self._event(*_by_place(cells), strictness=strictness)
        if len(cells) != len(self._titles):
            raise BadValue(f"expected {len(self._titles)} cells, as in the header")
        return self._event(
            *_by_title(dict(zip(self._titles, cells, strict=True))), strictness=strictness
        )

    def _event(self, stream: Any, when: Any, state: Any, strictness: int) -> Event:
        if type(stream) not in (str, int) or stream == "":
            raise BadValue("it names no stream")
        if (moment := _time(when)) is None:
            raise BadValue(f"{str(when)[:40]!r} is not a number or an ISO 8601 time")
        if state not in (None, "") and str(state).lower() not in _STATES:
            raise BadValue(f"{str(state)[:40]!r} is not on or off")
        if isinstance(moment, datetime) and self._zone:
            moment = (
                moment.astimezone(self._zone)
                if moment.tzinfo
                else moment.replace(tzinfo=self._zone)
            )
        self._strictness = max(self._strictness, strictness)
        return Event(str(stream), moment, _STATES.get(str(state).lower()))


def _time(cell: Any) -> float | datetime | None:
    for convert in (float, datetime.fromisoformat):
        try:
            moment: float | datetime = convert(str(cell))
        except ValueError:
            continue
        sound = 1680 < moment.year < 2260 if isinstance(moment, datetime) else math.isfinite(moment)
        return moment if sound else None
    return None


def _by_place(cells: list[str]) -> tuple[Any, Any, Any]:
    if len(cells) > 3:
        raise BadValue("expected a stream, a time and perhaps a state, or a header to name them")
    if len(cells) == 1:
        return ONLY_STREAM, cells[0], None
    stream, when, state = (*cells, None)[:3]
    if isinstance(first := _time(stream), datetime) or (first is not None and _time(when) is None):
        stream, when = when, stream
    return stream, when, state


def _by_title(fields: dict[str, Any]) -> tuple[Any, Any, Any]:
    def find(name: str, others: titles.Words) -> Any:
        if name in fields:
            return fields[name]
        found = (title for title in fields if titles.only(title, others | {name}, titles.STREAM))
        return fields.get(next(found, name))

    # "status" and "event" say on or off in some logs, and anything at all in others.
    says = (t for t in fields if t.lower() == "state" or _is_switch(t, fields[t]))
    state = fields.pop(title) if (title := next(says, None)) else None
    stream = find("stream", titles.STREAM) if len(fields) > 1 else ONLY_STREAM
    return stream, find("time", titles.WHEN), state


def _is_switch(title: str, cell: Any) -> bool:
    named = title.lower() in ("status", "event", "action")
    return named and str(cell).isalpha() and str(cell).lower() in _STATES
