"""Decide what each column is for. Where that is not obvious, ask."""

import math
import warnings
from dataclasses import dataclass, field

import pandas as pd

from ltddm.errors import BadValue, listed
from ltddm.io.table import Table
from ltddm.io.times import MIDNIGHT
from ltddm.io.titles import (
    DURATION,
    END,
    MEASURE,
    REMARK,
    START,
    STATE,
    STREAM,
    TIME,
    Words,
    has,
    is_stream_title,
    only,
)
from ltddm.io.values import STATES, SWITCHES, matches, missing

_TIMELIKE = ("date", "clock", "number", "state")
_SAMPLE = 1000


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
    filters = table.keep_where()
    roles = Roles(*map(table.named, ("time", "until", "duration", "stream", "value")))
    instants, stated = options.take("instants"), options.has("value", "threshold", "on", "off")
    if (shapes := sum(map(bool, (instants, stated, roles.until, roles.duration)))) > 1:
        raise BadValue(
            "give only one of `instants`, `until`, `duration` and a `value` "
            "(with its `threshold`, `on` or `off`)"
        )

    def free(*kinds: str) -> list[str]:
        taken = {title for role in vars(roles).values() for title in role}
        return [t for t, kind in table.kinds.items() if t not in taken and kind in kinds]

    def spare(*kinds: str) -> list[str]:
        """A column that chose the rows can still name their streams, but do nothing else."""
        return [t for t in free(*kinds) if t not in filters]

    if not shapes:
        _find_spans(table, roles, spare(*_TIMELIKE))
    roles.time = roles.time or _find_time(table, spare(*_TIMELIKE))
    if options.has("on", "off") and not roles.value:
        roles.value = _find_stated(table, free("number", "state", "text"))
    if not roles.time:
        if roles.stream or roles.until or roles.duration or instants or not free("state", "number"):
            raise _no_time(table)
    elif not roles.stream and not table.is_several(roles.time):
        roles.stream = _find_stream(table, free("number", "state", "text"), filters)
    if options.has("threshold") and not roles.value:
        roles.value = _find_measured(table, spare("number", "state"))
    if not (shapes or roles.until or roles.duration):
        roles.value = _find_states(table, roles, spare("state", "text"))
        _check_trials(table, roles, spare("number", "state", "text"))
        _question(table, roles, spare("number", "state", "text"))
    _check_trials(table, roles, spare("number", "state", "text"))
    if not roles.stream and (roles.until or roles.duration):
        roles.stream = _numbered_streams(table, roles, spare("number", "state"))
    return roles


def _check_trials(table: Table, roles: Roles, unused: list[str]) -> None:
    """Trials whose times start again would be laid over one another."""
    for title in unused:
        if only(title, Words({"trial"}), Words({"id", "no", "number"})) and roles.time:
            times = _numbers(table, roles.time[0])
            ranges = times.groupby(table[title][times.index]).agg(["min", "max"]).sort_values("min")
            if (ranges["min"] <= ranges["max"].shift()).any():
                raise BadValue(
                    f"the times start again with each {title!r}: read the trials with read_trials "
                    "or fit's --trial, or choose one with `where`"
                )


def _no_time(table: Table) -> ValueError:
    return ValueError(
        "cannot tell which column has the times: set `time` to one of "
        f"{listed(table.frame.columns, 12)}, or give a `threshold` if each row is a measurement"
    )


def _varies(table: Table, title: str) -> bool:
    column = table[title]
    return bool((column != column.iloc[0]).any())


def _is_serial(table: Table, title: str) -> bool:
    """Whether each row has a value of its own, as an identifier does."""
    return (
        len(table.frame) > 10 and table[title].iloc[:_SAMPLE].is_unique and table[title].is_unique
    )


def _is_index(table: Table, title: str) -> bool:
    """Rows may have been sorted or left out since they were counted."""
    return table.may_count_rows(title) and table[title].is_unique


def _numbers(table: Table, title: str) -> pd.Series:
    """A rough reading of the first rows."""
    text = table[title].iloc[:_SAMPLE].astype(str).str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce")
    return values[values.abs() < math.inf]


def _is_sorted(table: Table, title: str) -> bool:
    values = _numbers(table, title)
    return values.nunique() > min(len(values) - 1, 1) and (
        values.is_monotonic_increasing or values.is_monotonic_decreasing
    )


def _has_fractions(table: Table, title: str) -> bool:
    return table.kinds[title] == "number" and bool((_numbers(table, title) % 1 != 0).any())


def _find_spans(table: Table, roles: Roles, free: list[str]) -> None:
    def titled(vocabulary: Words) -> list[str]:
        exact = [t for t in free if only(t, vocabulary, TIME)]
        timed = [t for t in free if table.kinds[t] in ("date", "clock") or has(t, TIME)]
        return exact or [t for t in timed if has(t, vocabulary - {"on", "to", "from"})]

    starts = roles.time or titled(START)
    ends = [t for t in titled(END) if t not in starts]
    # Neither streams named "start" and "stop" nor the bounds of a query are spans.
    if any(only(t, TIME, TIME) for t in free if t not in starts) and len(table.frame) > 2:
        ends = [t for t in ends if table.kinds[t] != "state" and _varies(table, t)]
    elif set(table.kinds.values()) == {"state"}:
        ends = []
    if ends and not starts and not only(ends[0], Words({"offset"})):
        starts = _find_time(table, [t for t in free if t not in ends])
    if starts and ends:
        if table.is_several(starts) or table.is_several(ends):
            raise BadValue(f"set `time` and `until`: they could be {listed(starts + ends)}")
        roles.time, roles.until = _with_day(table, starts, [t for t in free if t not in ends]), ends
    elif len(lengths := [t for t in free if only(t, DURATION, Words({"seconds", "ms"}))]) == 1:
        roles.duration = lengths


def _find_time(table: Table, free: list[str]) -> list[str]:
    kinds = table.kinds
    free = [t for t in free if not has(t, DURATION)]
    dated = [t for t in free if kinds[t] in ("date", "clock")]
    counted = [t for t in free if kinds[t] == "number"]
    plain = [t for t in free if only(t, TIME, TIME)]
    ranks = (
        [t for t in plain if t in dated],
        dated,
        [t for t in plain if has(t, Words({"time", "times", "timestamp"}))],
        plain,
        [t for t in counted if only(t, START, TIME)],
        [t for t in counted if has(t, TIME - {"at", "day"})],
    )
    found = next(filter(None, ranks), None) or _untitled_time(table, counted)
    found = _with_day(table, found, dated)
    if table.is_several(found):
        raise BadValue(
            f"{listed(found)} could all be times: set `time` to one of them (with `until` for "
            "spans), or to several to make a stream of each"
        )
    return found


def _untitled_time(table: Table, counted: list[str]) -> list[str]:
    """With no title to go by, times are the numbers that are in order."""
    measured = table.options.has("threshold")
    if not counted or (measured and len(counted) == 1):
        return []
    counted = [t for t in counted if not only(t, MEASURE | STREAM)]
    if len(counted) == 1 and "text" in table.kinds.values():  # they may be in order of stream
        return counted
    found = [t for t in counted if _is_sorted(table, t)]
    if not found and not measured:
        raise _no_time(table)
    return [t for t in found if _has_fractions(table, t)] or found


def _with_day(table: Table, found: list[str], others: list[str]) -> list[str]:
    """A date needs its time of day, and a time of day its date."""

    def of(kind: str) -> list[str]:
        given, rest = ([t for t in part if table.kinds.get(t) == kind] for part in (found, others))
        return given or rest

    days, hours = of("date"), of("clock")
    if not (found and len(days) == len(hours) == 1 and {*days, *hours}.issuperset(found)):
        return found
    dates = table[days[0]].iloc[:_SAMPLE].astype(str).str.replace(MIDNIGHT, "", regex=True)
    return days if dates.str.contains(":").any() else days + hours


def _is_state(table: Table, title: str) -> bool:
    """Whether a column says ON or OFF, even if it says other things too."""
    if table.kinds[title] != "text":
        return table.kinds[title] == "state"
    said = set(table[title].iloc[:_SAMPLE].astype(str).str.lower())
    if has(title, STATE):
        return has(title, Words({"state"})) or not said.isdisjoint(STATES)
    return said >= {"on", "off"}


def _has_names(table: Table, title: str) -> bool:
    """Whether most rows have text, as 007 is."""
    cells = table[title].iloc[:_SAMPLE].astype(str)
    named = table.kinds[title] == "text" or cells.str.fullmatch(r"0\d+").any()
    return bool(named and (cells != "").mean() > 0.5)


def _find_stream(table: Table, free: list[str], filters: list[str]) -> list[str]:
    if exact := [t for t in free if is_stream_title(t)]:
        return exact[:1]
    switches = [t for t in free if _is_state(table, t)]
    if table.options.has("threshold") and not table.options.has("value"):
        numeric = [t for t in free if table.kinds[t] == "number"]
        free = [t for t in free if [t] != numeric]
    free = [t for t in free if not has(t, STATE | REMARK) and not _is_serial(table, t)]
    # The ON and OFF of an "event" column are states, but the 0 and 1 of a "sensor id" are names.
    titled = [
        t
        for t in free
        if only(t, STREAM, STREAM | {"no", "number", "code", "trial"})
        and (t not in switches or has(t, Words({"id", "name"})))
        and not _has_fractions(table, t)
    ]
    texts = [t for t in free if t not in switches and _has_names(table, t)]
    wide = len(switches) > 1 and not any(has(t, STATE) for t in switches)
    untitled = [t for t in texts if t not in filters and not wide]
    found = [t for t in titled if t in texts] or titled or untitled
    if len(found) > 1:
        found = [t for t in found if _varies(table, t)] or found[:1]
    if len(found) > 1 and len(table.frame[found].drop_duplicates()) == min(
        table[t].nunique() for t in found
    ):  # a name and a number for the same things
        found = [t for t in found if has(t, Words({"name"}))][:1] or found
    if len(found) > 1:
        raise BadValue(f"{listed(found)} could all name streams: set `stream` to one or more")
    return found


def _numbered_streams(table: Table, roles: Roles, free: list[str]) -> list[str]:
    """Spans have no measurement, so whole numbers that come before them and repeat are names."""
    before = list(table.frame.columns[: list(table.frame.columns).index(roles.time[0])])
    found = [t for t in free if _may_name(table, t)]
    if found and (len(found) > 1 or found[0] not in before):
        warnings.warn(f"{listed(found)} is not used: `stream` names streams", stacklevel=2)
        return []
    return found


def _may_name(table: Table, title: str) -> bool:
    return not _has_fractions(table, title) and 1 < table[title].nunique() < len(table.frame) * 0.7


def _find_stated(table: Table, free: list[str]) -> list[str]:
    """The column that `on` or `off` speak of."""
    wanted = [*(table.options.peek("on") or []), *(table.options.peek("off") or [])]
    found = [t for t in free if matches(table[t], wanted).any()]
    found = [t for t in found if only(t, STATE)] or found
    if len(found) != 1:
        raise BadValue(
            f"{listed(found) or 'no column'} can have the states {listed(map(str, wanted))}: "
            "set `value` to the column of states"
        )
    return found


def _find_measured(table: Table, free: list[str]) -> list[str]:
    if not (free := [t for t in free if not _is_index(table, t)]):
        raise BadValue("there is no column of numbers for the `threshold`: set `value` to one")
    found = [t for t in free if only(t, STATE)] or free
    if len(found) > 1:
        warnings.warn(f"each of {listed(found)} is a stream: `value` chooses", stacklevel=2)
    return found


def _find_states(table: Table, roles: Roles, free: list[str]) -> list[str]:
    found = [t for t in free if _is_state(table, t)]
    titled = [t for t in found if has(t, STATE)]
    if roles.stream:
        sample = table.frame.iloc[:_SAMPLE]
        worded = [t for t in found if sample[t].astype(str).str.lower().isin(SWITCHES).any()]
        found = titled or worded or [t for t in found if _varies(table, t)]
        clear = len(found) == 1 and found[0] in {*titled, *worded, *table.untitled}
        if not found or (clear and _varies(table, found[0])):
            return found
    elif not roles.time or len(found) != 1 or titled or not matches(table[found[0]], [1]).all():
        return found
    raise BadValue(
        f"cannot tell whether {listed(found)} says when a stream is ON: set `value` to the "
        "column that does, or `instants` if each row is an event"
    )


def _alternates(table: Table, title: str, streams: list[str]) -> bool:
    rows = table.frame.iloc[:_SAMPLE]
    before = (rows.groupby(streams)[title] if streams else rows[title]).shift()
    return (
        rows[title].nunique() == 2 and before.count() > 2 and (rows[title] == before).mean() < 0.1
    )


def _question(table: Table, roles: Roles, unused: list[str]) -> None:
    """What is left over may be a measurement or a state, and then the rows are not events."""
    for title in unused:
        if not roles.value and _alternates(table, title, roles.stream):
            raise BadValue(
                f"{title!r} alternates as a state does: give the value that is `on`, "
                "or `instants` if each row is an event"
            )
    empty = [t for t in table.frame.columns if t not in table.kinds and t not in table.untitled]
    empty = [t for t in empty if not has(t, REMARK) and missing(table[t]).all()]
    if empty and not (roles.stream and roles.value):
        warnings.warn(f"there are no values in {listed(empty)}", stacklevel=2)
    unused = [
        t
        for t in unused
        if table.kinds[t] != "text" and _varies(table, t) and not _is_index(table, t)
    ]
    if not unused or (roles.value and roles.stream):
        return
    if len(roles.value) == 1 and roles.time:
        for title in unused:
            if _may_name(table, title):
                raise BadValue(
                    f"cannot tell the use of {title!r}: set `stream` to it if it names streams, "
                    f"or else `value` to {roles.value[0]!r}"
                )
    if roles.value:
        warnings.warn(f"left out {listed(unused)}, whose values are not 0 and 1", stacklevel=2)
        return
    advice = "give a `threshold` for a measurement, or `instants` if each row is an event"
    if not roles.stream:
        raise BadValue(
            f"cannot tell the use of {listed(unused)}: name the `stream`, set `prices` for "
            f"closing prices, {advice}"
        )
    if measures := [t for t in unused if has(t, MEASURE | STATE) or t in table.untitled]:
        raise BadValue(f"cannot tell the use of {listed(measures)}: {advice}")
    warnings.warn(f"each row is an event, and {listed(unused)} is not used: {advice}", stacklevel=2)
