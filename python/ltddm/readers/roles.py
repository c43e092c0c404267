"""Decide what each column is for. Where that is not obvious, ask."""

import warnings
from dataclasses import dataclass, field

import pandas as pd

from ..events import listed
from . import titles as words
from .table import Table
from .titles import has, only
from .values import STATES, missing

_TIMELIKE = ("date", "clock", "number", "state")


@dataclass
class Roles:
    """Titles of columns. `time` and `until` may each be a date and a time of day."""

    time: list[str] = field(default_factory=list)
    until: list[str] = field(default_factory=list)
    duration: list[str] = field(default_factory=list)
    stream: list[str] = field(default_factory=list)
    value: list[str] = field(default_factory=list)


def find_roles(table: Table) -> Roles:
    options = table.options
    used = table.keep_where()
    roles = Roles(*map(table.named, ("time", "until", "duration", "stream", "value")))
    instants = options.take("instants")
    stated = options.has("value", "threshold", "on", "off")
    if sum(map(bool, (instants, stated, roles.until, roles.duration))) > 1:
        raise ValueError(
            "give only one of `instants`, `until`, `duration` and a `value` "
            "(with its `threshold`, `on` or `off`)"
        )

    def free(*kinds: str) -> list[str]:
        taken = {*used, *(title for role in vars(roles).values() for title in role)}
        return [
            title
            for title, kind in table.kinds.items()
            if title not in taken and (not kinds or kind in kinds)
        ]

    if not (instants or stated or roles.until or roles.duration):
        _find_spans(table, roles, free(*_TIMELIKE))
    roles.time = roles.time or _find_time(table, free(*_TIMELIKE))
    if not roles.time:
        if roles.stream or roles.until or roles.duration or instants or not free("state", "number"):
            raise _no_time(table)
    elif not roles.stream and not is_several(table, roles.time):
        roles.stream = _find_stream(table, free(), stated and not roles.value)
    if roles.until or roles.duration or instants or roles.value:
        return roles
    if stated:
        roles.value = _find_stated(table, free("number", "state", "text"))
    else:
        roles.value = _find_states(table, roles, free())
        _question(table, roles, free("number", "state"))
    return roles


def is_several(table: Table, time: list[str]) -> bool:
    """Whether these are several columns of times, rather than one, or a date and a time of day."""
    return len(time) > 1 and sorted(table.kinds.get(t, "") for t in time) != ["clock", "date"]


def _no_time(table: Table) -> ValueError:
    return ValueError(
        f"cannot tell which column has the times: set `time` to one of "
        f"{listed(table.frame.columns, 12)}"
    )


def _varies(table: Table, title: str) -> bool:
    column = table[title]
    return bool((column != column.iloc[0]).any())


def _find_spans(table: Table, roles: Roles, free: list[str]) -> None:
    def titled(vocabulary: set[str]) -> list[str]:
        exact = [t for t in free if only(t, vocabulary, words.TIME)]
        dated = [t for t in free if table.kinds[t] in ("date", "clock") or has(t, words.TIME)]
        return exact or [t for t in dated if has(t, vocabulary - {"on", "to", "from"})]

    starts = roles.time or titled(words.START)
    ends = [t for t in titled(words.END) if t not in starts]
    if len(table.frame) > 2 and all(table.kinds.get(t) == "state" for t in ends):
        ends = []  # a stream named "stop"
    if not starts and ends and not only(ends[0], {"offset"}):
        starts = _find_time(table, [t for t in free if t not in ends])
    lengths = [t for t in free if only(t, words.DURATION, {"seconds", "minutes", "hours", "min"})]
    if starts and ends:
        if is_several(table, starts) or is_several(table, ends):
            raise ValueError(f"set `time` and `until`: they could be {listed(starts + ends)}")
        if [table.kinds.get(t) for t in starts] == ["clock"]:
            starts = [t for t in free if table.kinds[t] == "date" and t not in ends][:1] + starts
        roles.time, roles.until = starts, ends
    elif len(lengths) == 1:
        roles.duration = lengths


def _find_time(table: Table, free: list[str]) -> list[str]:
    kinds = table.kinds
    counted = [t for t in free if kinds[t] == "number"]
    dated = [t for t in free if kinds[t] in ("date", "clock")]
    plain = [t for t in free if only(t, words.TIME, words.TIME)]
    ranks = (
        [t for t in plain if t in dated],
        [t for t in plain if not dated and only(t, {"time", "times", "timestamp"})],
        [t for t in dated if not has(t, words.DURATION)],
        plain,
        [t for t in free if only(t, words.START, words.TIME) and kinds[t] != "state"],
        [t for t in counted if has(t, words.TIME - {"at", "day"})],
    )
    found = next(filter(None, ranks), [])
    if len(found) == 1 and kinds[found[0]] in ("date", "clock"):  # "Date" beside "Time of day"
        other = [t for t in dated if kinds[t] != kinds[found[0]] and not has(t, words.DURATION)]
        day = table[found[0] if kinds[found[0]] == "date" else (other or found)[0]]
        if len(other) == 1 and not day.iloc[:100].astype(str).str.contains(r":\d\d").any():
            found = found + other
    if (not found and counted and not table.options.has("threshold")) or (
        not found and len(counted) > 1
    ):
        found = counted if len(counted) == 1 else [t for t in counted if _is_sorted(table, t)]
        found = found if len(found) < 2 else [t for t in found if _has_fractions(table, t)] or found
        if not found and not table.options.has("threshold"):
            raise _no_time(table)
    if is_several(table, found):
        raise ValueError(
            f"{listed(found)} could all be times: set `time` to one of them (with `until` for "
            "spans), or to several to make a stream of each"
        )
    return found


def _sample(table: Table, title: str) -> pd.Series:
    column = table[title].iloc[:1000]
    text = column[~missing(column)].astype(str).str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").dropna()


def _is_sorted(table: Table, title: str) -> bool:
    sample = _sample(table, title)
    return sample.nunique() > 1 and (
        sample.is_monotonic_increasing or sample.is_monotonic_decreasing
    )


def _has_fractions(table: Table, title: str) -> bool:
    return bool((_sample(table, title) % 1 != 0).any())


def _is_state(table: Table, title: str) -> bool:
    """Whether a column says ON or OFF, even if it says other things too."""
    kind = table.kinds[title]
    if kind == "text" and has(title, words.STATE):
        sample = table[title].iloc[:1000]
        return has(title, {"state"}) or bool(sample.str.lower().isin(STATES).any())
    return kind == "state"


def _find_stream(table: Table, free: list[str], stated: bool) -> list[str]:
    if exact := [t for t in free if only(t, {"stream", "streams"}, {"name", "id"})]:
        return exact[:1]
    kinds = table.kinds
    # The ON and OFF of an "event" column are states, but the 0 and 1 of a "sensor" are names.
    switches = [t for t in free if _is_state(table, t)]
    free = [t for t in free if kinds[t] not in ("date", "clock") and not has(t, words.STATE)]
    titled = [
        t
        for t in free
        if only(t, words.STREAM, words.STREAM | {"no", "number", "code"})
        and not (t in switches and (has(t, {"event", "type"}) or not has(t, {"id", "name"})))
        and not (kinds[t] == "number" and _has_fractions(table, t))
    ]
    texts = [t for t in free if kinds[t] == "text" and not has(t, words.REMARK)]
    for found in ([t for t in titled if t in texts], titled, texts):
        if len(found) > 1:  # neither a constant nor a serial number names streams
            sizes = {t: table[t].nunique() for t in found}
            found = (
                [t for t in found if 1 < sizes[t] < len(table.frame)]
                or [t for t in found if sizes[t] > 1]
                or found[:1]
            )
        if (
            stated
            and len(free) == len(found)
            and not switches
            and free == texts
            and not any(has(t, words.STATE) for t in kinds)
        ):
            found = [t for t in found if not _holds_stated(table, t)]
        if len(found) > 1:
            raise ValueError(f"{listed(found)} could all name streams: set `stream` to one or more")
        if found:
            return found
    return []


def _holds_stated(table: Table, title: str) -> bool:
    from .values import matches

    wanted = [*(table.options.peek("on") or []), *(table.options.peek("off") or [])]
    return bool(matches(table[title], wanted).any())


def _find_stated(table: Table, free: list[str]) -> list[str]:
    """The columns that `threshold`, `on` or `off` speak of."""
    if table.options.has("threshold"):
        found = [t for t in free if table.kinds[t] != "text"]
    else:
        found = [t for t in free if _holds_stated(table, t)]
    found = [t for t in found if only(t, words.STATE)] or found
    if not found or (len(found) > 1 and not table.options.has("threshold")):
        raise ValueError(
            "set `value` to the column of states: one of "
            + listed(found or free or table.frame.columns)
        )
    return found


def _find_states(table: Table, roles: Roles, free: list[str]) -> list[str]:
    found = [t for t in free if _is_state(table, t)]
    if not roles.stream:
        return found
    titled = [t for t in found if has(t, words.STATE)]
    worded = [t for t in found if not _sample(table, t).size and _varies(table, t)]
    found = titled or worded or [t for t in found if _varies(table, t)]
    if (
        len(found) > 1
        or (found and not (titled or worded or found[0] in table.untitled))
        or (found and not _varies(table, found[0]))
    ):
        raise ValueError(
            f"cannot tell whether {listed(found)} says when a stream is ON: set `value` to the "
            "column that does, or `instants` if each row is an event"
        )
    return found


def _question(table: Table, roles: Roles, unused: list[str]) -> None:
    """Numbers that are left over may be a measurement, and then rows are samples, not events."""
    unused = [t for t in unused if _varies(table, t)]
    if not unused or (roles.value and roles.stream):
        return
    if roles.value:
        warnings.warn(f"left out {listed(unused)}, whose values are not 0 and 1", stacklevel=2)
        return
    advice = "give a `threshold` for a measurement, or `instants` if each row is an event"
    if not roles.stream:
        raise ValueError(f"cannot tell the use of {listed(unused)}: name the `stream`, {advice}")
    if measures := [t for t in unused if has(t, words.MEASURE) or t in table.untitled]:
        raise ValueError(f"cannot tell the use of {listed(measures)}: {advice}")
    warnings.warn(f"each row is an event, and {listed(unused)} is not used: {advice}", stacklevel=2)
