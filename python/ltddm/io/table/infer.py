"""Decide once, from a sample, what each column is for. Where that is not obvious, ask."""

import re
import warnings
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.event_log import ON
from ltddm.errors import BadValue, listed
from ltddm.io.table import apply, dates, values, words
from ltddm.io.table.grid import LEVELS, Column, Grid, NoRows, Report, ask, untitled
from ltddm.io.table.schema import CLOCKS, LOCAL, NUMBERS, ROLES, SHAPE, UNIX, ZONED, Schema
from ltddm.io.table.words import (
    COUNT,
    DAY,
    DURATION,
    END,
    INDEX,
    INTERVAL,
    MEASURE,
    OUTCOME,
    REMARK,
    START,
    STATE,
    STREAM,
    TIME,
    WHEN,
    Kind,
    Words,
    any_of,
    has,
    key,
    looks,
    only,
)

SAMPLE = 300  # rows from the top, and as many again from all over
CLOSES = ("adjclose", "adjustedclose", "close", "closelast")  # best first
_FEW = 3  # fewer rows than this show nothing by being alike
_TIMELIKE = ("date", "clock", "number", "state")
_ENDINGS = words.SUCCESSES | words.FAILURES
_ABOVE_DAYS = DAY | any_of("year month day week weekday doy jahr monat")
_BELOW_DAYS = TIME - DAY | any_of("hour hours minute minutes hh hhmm stunde")
_BELOW_SECONDS = any_of("ms msec millis millisecond milliseconds microseconds nanos fraction")
_ZONES = any_of("tz timezone utcoffset ampm")
_SERIALS = (36526, 54789)  # the years 2000 to 2049, as a spreadsheet counts days
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_EVENTS = "`instants` if each row is an event"


def infer(grid: Grid, options: dict[str, Any], before: Schema | None, lenient: bool) -> Schema:
    """`before` read an earlier file. It holds for this one, apart from what the options change."""
    if grid.cells.empty:
        raise NoRows("the table has no rows of data")
    if before is None:
        given = Schema().overridden(options)
        known = {k: v for k, v in grid.known.items() if v and k not in options}
        known = {k: v for k, v in known.items() if k not in SHAPE or not options.keys() & {*SHAPE}}
        sample = _Sample(grid, given.overridden(known), lenient)
        return sample.spelled(sample.found(), given.decimal)
    if all(map(untitled, grid.cells.columns)) and len(before.titles) == grid.cells.shape[1]:
        grid.cells.columns = pd.Index(before.titles)
    trial = tuple(filter(grid.find, before.trial))
    schema = replace(before, year=None, trial=trial, outcome=()).overridden(options)
    columns = [column for role in ROLES for column in getattr(schema, role)]
    if not (lacking := [c for c in [*columns, *(schema.where or ())] if not grid.find(c)]):
        sample = _Sample(grid, schema, lenient)
        found = sample.found() if options.keys() & {*SHAPE} else sample.settled()
        return sample.spelled(found, options.get("decimal"))
    # Other titles will do only where they leave no choice.
    kept = {name: getattr(before, name) or None for name in ("date_order", "zone", "intervals")}
    schema = infer(grid, kept | options, None, lenient)
    spare = _Sample(grid, schema, lenient).spare(*_TIMELIKE, "text")
    if spare and not options.keys() & {"time", "stream"}:
        raise BadValue(
            f"the earlier file was read by {listed(lacking)}, which this one lacks, and "
            f"{listed(spare)} would be left out: name its columns with `time` and `stream`"
        )
    return schema


class _Sample:
    """Some rows of a table as text, and the roles that its columns have been given so far."""

    def __init__(self, grid: Grid, schema: Schema, lenient: bool) -> None:
        where = {grid.title(t, "where"): kept for t, kept in (schema.where or {}).items()}
        self.roles = {
            role: list(dict.fromkeys(grid.title(t, role) for t in getattr(schema, role)))
            for role in ROLES
        }
        self.grid, self.lenient = grid, lenient
        self.schema = replace(schema, where=where or None, titles=tuple(grid.cells.columns))
        self.all = apply.chosen(grid.cells, self.schema)
        if self.all.empty:
            raise NoRows(f"`where` keeps no row: none has {where}")
        spread = np.linspace(0, len(self.all) - 1, SAMPLE).astype(int)
        self.places = np.union1d(np.arange(min(SAMPLE, len(self.all))), spread)
        self.rows = pd.DataFrame({t: self._text(_some(self.all[t], self.places)) for t in self.all})
        kinds = {title: self._kind(title) for title in self.rows.columns}
        self.empty = [title for title, kind in kinds.items() if kind == "empty"]
        self.kinds = {t: kind for t, kind in kinds.items() if kind != "empty"}
        self.kinds = {
            t: k for t, k in self.kinds.items() if len(self.kinds) == 1 or not self._counts(t)
        }

    @staticmethod
    def _text(column: Column) -> Column:
        return column.astype("str").fillna("")

    def _kind(self, title: str) -> Kind:
        """What most cells look like, so that a bad cell does not change a column's role."""
        column, cells = self.all[title], self.rows[title]
        if column.dtype.kind in "Mm" and column.notna().any():
            return "date" if column.dtype.kind == "M" else "clock"
        if values.missing(cells).all():  # the sample may have missed a column's few values
            cells = self._text(column[~values.missing(column)].iloc[:SAMPLE])
        census = Counter(map(looks, listing := cells.tolist()))
        del census["empty"]
        if _names_streams(title) or (not census and only(title, STREAM, STREAM)):
            return "text" if (self.rows[title] != "").any() else "empty"  # as NA is
        if (
            census["number"]
            and sum(words.folded(c) in ("0", "1") for c in listing) > 0.9 * census["number"]
        ):
            census["state"] += census.pop("number")
        kind: Kind = max(+census, key=lambda kind: (census[kind], kind != "text"), default="empty")
        return "date" if kind == "number" and only(title, DAY) else kind

    def _is_index(self, title: str) -> bool:
        """Whether a column is titled, or left untitled, as an index is, and repeats no value."""
        alone = title == "column 1" and not all(map(untitled, self.rows.columns))
        return (key(title) in INDEX or alone) and self.rows[title].is_unique

    def _counts(self, title: str) -> bool:
        """Whether a column only counts the rows."""
        leads = title == "column 1" and self.rows.shape[1] > 2
        enough = len(self.rows) >= _FEW
        if not (self._is_index(title) and (enough or leads)) and not (leads and enough):
            return False
        counts, last = self.numbers(title).to_numpy(), len(self.all) - 1
        return any(
            np.array_equal(counts, order + k)
            for order in (self.places, last - self.places)
            for k in (0, 1)
        )

    def numbers(self, title: str) -> Column:
        """A rough reading of a column."""
        found = pd.to_numeric(self.rows[title].str.replace(",", "."), errors="coerce").astype(float)
        return found[np.isfinite(found)]

    def said(self, title: str) -> set[str]:
        return set(values.said(self.rows[title])[1]) - {*words.MISSING}

    def varies(self, title: str) -> bool:
        column = self.all[title]
        return self.rows[title].nunique() > 1 or bool((column != column.iloc[0]).any())

    def is_sorted(self, title: str) -> bool:
        found = self.numbers(title)
        ordered = found.is_monotonic_increasing or found.is_monotonic_decreasing
        return ordered and found.nunique() > min(len(found) - 1, 1)

    def has_fractions(self, title: str) -> bool:
        return self.kinds[title] == "number" and bool((self.numbers(title) % 1 != 0).any())

    def may_name(self, title: str) -> bool:
        return (
            not self.has_fractions(title) and 1 < self.rows[title].nunique() < len(self.rows) * 0.7
        )

    def is_state(self, title: str) -> bool:
        """Whether a column says ON or OFF, even if it says other things too."""
        if self.kinds[title] != "text":
            return self.kinds[title] == "state"
        said = self.said(title)
        if has(title, STATE):
            return not said.isdisjoint(words.IS_ON) or (
                has(title, any_of("state")) and said.isdisjoint(_ENDINGS)
            )
        return said >= {"on", "off"} or (
            said <= {*words.SWITCHES, *_ENDINGS} and not said <= _ENDINGS
        )

    def free(self, *kinds: str) -> list[str]:
        taken = {title for titles in self.roles.values() for title in titles}
        return [t for t, kind in self.kinds.items() if t not in taken and kind in kinds]

    def spare(self, *kinds: str) -> list[str]:
        """A column that chose the rows can still name their streams, but do nothing else."""
        return [t for t in self.free(*kinds) if t not in (self.schema.where or ())]

    def settled(self) -> Schema:
        time = self.roles["time"]
        several = len(time) > 1 and not self._is_one_time(time)
        said = (
            t for t in self.free("text", "state") if has(t, OUTCOME) or self.said(t) <= _ENDINGS
        )
        outcome = [
            *said,
            *(t for t in self.empty if only(t, OUTCOME) and t not in self.roles["value"]),
        ]
        roles: Any = {
            role: tuple(titles) for role, titles in (self.roles | {"outcome": outcome}).items()
        }
        return replace(self.schema, **roles, several=several)

    def _is_one_time(self, titles: list[str]) -> bool:
        """Whether these are the parts of one time, as a date and a time of day are."""
        kinds = sorted(self.kinds.get(title, "") for title in titles)
        parts = " " in (self.schema.time_format or "") and not any(
            " " in self.rows[t].iloc[0] for t in titles
        )
        return kinds == ["clock", "date"] or parts or apply.is_calendar(titles)

    def found(self) -> Schema:
        """Give each column its role."""
        schema, roles = self.schema, self.roles
        stated = bool(roles["value"] or schema.on or schema.off) or schema.threshold is not None
        if (
            shapes := sum(map(bool, (schema.instants, stated, roles["until"], roles["duration"])))
        ) > 1:
            raise BadValue(
                "give only one of `instants`, `until`, `duration` and a `value` "
                "(with its `threshold`, `on` or `off`)"
            )
        if both := {*map(words.folded, schema.on)} & {*map(words.folded, schema.off)}:
            raise BadValue(f"{listed(both)} is given as both `on` and `off`")
        if schema.prices or (not shapes and self._is_prices()):
            roles["time"] = roles["time"] or self.free("date")[:1]
            if not roles["time"]:
                raise BadValue("prices need a column of dates: name it with `time`")
            return replace(self.settled(), prices=schema.prices or "jump")
        chosen = bool(roles["time"])
        if not shapes:
            self._find_spans()
        roles["time"] = roles["time"] or self._find_time()
        if roles["time"] and not chosen:
            self._check_whole()
        if (schema.on or schema.off) and not roles["value"]:
            roles["value"] = self._find_stated()
        spans = roles["until"] or roles["duration"]
        if not roles["time"]:
            if (
                roles["stream"]
                or spans
                or schema.instants
                or not self.free("state", "number") + roles["value"]
            ):
                raise self._no_time()
        elif not roles["stream"] and not self.settled().several and "stream" not in self.grid.known:
            roles["stream"] = self._find_stream()
        if schema.threshold is not None and not roles["value"]:
            roles["value"] = self._find_measured()
        if not (shapes or spans):
            roles["value"] = self._find_states()
        self._check_trials()
        if not (shapes or spans):
            self._question()
        elif spans and not roles["stream"]:
            roles["stream"] = self._numbered_streams()
        return self.settled()

    def _is_prices(self) -> bool:
        titles = [title for title, kind in self.kinds.items() if kind == "number"]
        fields = {key(level) for title in titles for level in title.split(LEVELS)}
        beside = fields & {"volume", "high", "low", *CLOSES} - {"close"}
        return bool(fields & {*CLOSES}) and (bool(beside) or any(LEVELS in t for t in titles))

    def _no_time(self) -> BadValue:
        return BadValue(
            f"cannot tell which column has the times: set `time` to one of "
            f"{listed(self.rows.columns, 12)}, "
            "`intervals` if the values are gaps, a `threshold` if each row is a measurement, or a "
            "`pattern` for a log of free text"
        )

    def _find_spans(self) -> None:
        roles, free = self.roles, self.spare(*_TIMELIKE)
        free += self.empty * (len(self.rows) < _FEW)  # a live log's first run may be going on

        def titled(vocabulary: Words) -> list[str]:
            exact = [t for t in free if only(t, vocabulary, WHEN)]
            timed = [t for t in free if self.kinds.get(t) in ("date", "clock") or has(t, WHEN)]
            return exact or [t for t in timed if has(t, vocabulary - {"on", "to", "from"})]

        starts = roles["time"] or titled(START)
        ends = [t for t in titled(END) if t not in starts]
        lengths = [t for t in free if only(t, DURATION, any_of("seconds ms"))]
        # Neither streams named "start" and "stop" nor the bounds of a query are spans.
        if any(only(t, WHEN, WHEN) for t in free if t not in starts) and len(self.rows) >= _FEW:
            ends = [t for t in ends if self.kinds[t] != "state" and self.varies(t)]
        elif set(self.kinds.values()) == {"state"}:
            ends = []
        if ends and not starts and not only(ends[0], any_of("offset")):
            roles["until"] = ends
            starts = self._find_time()
        if starts and ends:
            if any(len(side) > 1 and not self._is_one_time(side) for side in (starts, ends)):
                raise BadValue(f"set `time` and `until`: they could be {listed(starts + ends)}")
            roles["until"] = ends
            roles["time"] = self._with_day(starts)
        elif len(lengths) == 1:
            roles["until"], roles["duration"] = [], lengths
        elif self._is_labels():
            roles["time"], roles["until"] = ["column 1"], ["column 2"]
        else:
            roles["until"] = []

    def _is_labels(self) -> bool:
        """Whether rows are a start, an end and a label, as programs for sound write them."""
        if self.roles["time"] or list(self.kinds) != ["column 1", "column 2", "column 3"]:
            return False
        start, end = self.numbers("column 1"), self.numbers("column 2")
        lengths = (end - start).dropna()
        brief = len(lengths) == 1 or lengths.median() <= start.max() - start.min()
        named = (
            self.kinds["column 3"] == "text"
            and self.rows["column 2"].str.contains(r"[.,2-9]").any()
        )
        return bool(named and (lengths >= 0).all() and brief)

    def _find_time(self) -> list[str]:
        """The column with the plainest claim. One titled as the time has it even if unreadable."""
        kinds, free = (
            self.kinds,
            [t for t in self.spare(*_TIMELIKE, "text") if not has(t, DURATION)],
        )
        dated = [t for t in free if kinds[t] in ("date", "clock")]
        counted = [t for t in free if kinds[t] == "number"]
        plain = [t for t in free if only(t, TIME, WHEN)]
        if self.schema.intervals:
            gaps = [t for t in counted if has(t, INTERVAL)] or [
                t for t in counted if not self._is_index(t)
            ]
            if len(gaps) == 1:
                return gaps
        titled = {key(title): title for title in free}
        calendar = [titled[part] for part in takewhile(titled.__contains__, apply.CALENDAR)]
        if apply.is_calendar(calendar) and "date" not in kinds.values():
            return calendar + (dated if len(calendar) == 3 and len(dated) == 1 else [])
        starts = [t for t in free if only(t, START - {"on", "from"}, WHEN)]
        starts = [t for t in starts if kinds[t] != "state" or self.roles["duration"]]
        ranks = (
            [t for t in dated if only(t, WHEN, WHEN)],
            [*dated, *plain],
            starts,
            [t for t in free if only(t, COUNT, COUNT) and (kinds[t] != "text" or key(t) == "t")],
            [t for t in counted if only(t, START, WHEN)],
            [t for t in counted if has(t, WHEN - {"at", "day"})],
        )
        found = self._with_day(
            next((rank for rank in ranks if rank), []) or self._untitled_time(counted)
        )
        if self.roles["duration"] and starts and not {*starts} & {*found}:
            found = found + starts if {*found} & {*plain} else starts
        if len(found) > 1 and not self._is_one_time(found):
            raise BadValue(
                f"{listed(found)} could all be times: set `time` to one of them (with `until` for "
                "spans), to several to make a stream of each, or to the parts of one time with "
                "their `time_format`"
            )
        if found and kinds[found[0]] == "number" and not only(found[0], TIME | START | {"t"}, WHEN):
            alone = len(kinds) == 1 and not self.is_sorted(found[0])
            if (alone or has(found[0], INTERVAL)) and not self.schema.intervals:
                raise BadValue(
                    f"{found[0]!r} may hold the gaps between events: set `intervals` if so, or "
                    "else `time` to it"
                )
        return found

    def _untitled_time(self, counted: list[str]) -> list[str]:
        """With no title to go by, times are the numbers that are in order."""
        measured = self.schema.threshold is not None
        if not counted or (measured and len(counted) == 1):
            return []
        counted = [t for t in counted if not only(t, MEASURE | STREAM)]
        counted = [t for t in counted if not self._is_index(t)] or counted
        if any(self.rows[t].str.contains(r"\d:\d\d").mean() > 0.5 for t in self.free("text")):
            raise self._no_time()  # the times are more likely in that text
        if len(counted) == 1 and "text" in self.kinds.values():  # they may be in order of stream
            return counted
        if not (found := [t for t in counted if self.is_sorted(t)]) and not measured:
            raise self._no_time()
        unix = [t for t in found if self.numbers(t).min() >= 1e9]
        return unix or [t for t in found if self.has_fractions(t)] or found

    def _with_day(self, found: list[str]) -> list[str]:
        """A date needs its time of day, and a time of day its date."""

        def of(kind: str) -> list[str]:
            return [t for t in found if self.kinds.get(t) == kind] or self.spare(kind)

        days, hours = of("date"), of("clock")
        if not (found and len(days) == len(hours) == 1 and {*days, *hours}.issuperset(found)):
            return found
        return days if self._has_hours(days[0]) else days + hours

    def _has_hours(self, title: str) -> bool:
        text = self.rows[title].str.replace(apply.MIDNIGHT, "", regex=True)
        return bool(text.str.contains(r":|\d{6}.\d|\d{12}|^\d{5}[.,]\d*[1-9]").any())

    def _check_whole(self) -> None:
        """No column that may be a part of the time or of the span is left out without asking."""
        roles, schema = self.roles, self.schema
        time, kinds = roles["time"], {self.kinds.get(title) for title in roles["time"]}
        days = "date" in kinds or "text" in kinds or apply.is_calendar(time)
        days |= kinds == {"number"} and self.numbers(time[0]).min() >= 1e9
        hours = kinds != {"date"} or self._has_hours(time[0])
        hours &= len(time) > 3 or not apply.is_calendar(time)
        text = " ".join(self.rows[time].iloc[0])
        clocked = ":" in text or apply.is_calendar(time)
        parts = Words().union(
            () if days else _ABOVE_DAYS,
            () if hours else _BELOW_DAYS,
            _BELOW_SECONDS | {"second", "seconds"} if clocked and text.count(":") < 2 else (),
            _BELOW_SECONDS if clocked and not re.search(r":\d\d[.,]\d", text) else (),
            _ZONES
            if clocked and not schema.zone and not re.search(r"(Z|[-+]\d\d:?\d\d)$", text)
            else (),
        )
        for title in self.spare(*_TIMELIKE, "text"):
            lacking = {"date": not days, "clock": not hours}.get(self.kinds[title], False)
            dated = (
                not days
                and self.rows[title].str.fullmatch(rf"(?i)\d\d?[-/]\d\d?|{words.MONTH}\W*\d*").all()
            )
            if (lacking or dated or only(title, parts)) and (
                self.varies(title) or only(title, _ZONES)
            ):
                raise BadValue(
                    f"{title!r} may be a part of the time: set `time` to all its parts, with "
                    f"their `time_format` or `zone`, or to {listed(time)} alone"
                )
            spanned = has(title, DURATION - {"length"}) or only(
                title, END - {"to", "off", "offset"}, WHEN
            )
            shaped = any(roles[r] for r in ("until", "duration", "value")) or schema.instants
            shaped |= bool(schema.on or schema.off) or schema.threshold is not None
            if spanned and not shaped and self.kinds[title] != "state" and self.varies(title):
                raise BadValue(
                    f"{title!r} may end a span: set `until` or `duration` to it, or {_EVENTS}"
                )

    def _find_stream(self) -> list[str]:
        free, time = self.free("number", "state", "text"), self.roles["time"]
        if exact := [t for t in free if _names_streams(t)]:
            return exact[:1]
        switches = [t for t in free if self.is_state(t)]
        if self.schema.threshold is not None and not self.roles["value"]:
            free = [t for t in free if [t] != self.free("number")]
        serial = [
            t
            for t in free
            if len(self.rows) > 10 and self.rows[t].is_unique and self.all[t].is_unique
        ]
        free = [t for t in free if not has(t, STATE | REMARK) and t not in serial]
        # An "event" column's ON and OFF are states, but the 0 and 1 of a "sensor id" are names.
        titled = [t for t in free if only(t, STREAM, STREAM | any_of("no number code trial"))]
        titled = [t for t in titled if t not in switches or has(t, any_of("id name"))]
        titled = [t for t in titled if not self.has_fractions(t)]
        texts = [
            t for t in free if self.kinds[t] == "text" or self.rows[t].str.fullmatch(r"0\d+").any()
        ]
        texts = [t for t in texts if t not in switches and (self.rows[t] != "").mean() > 0.5]
        wide = len(switches) > 1 and not any(has(t, STATE) for t in switches)
        others = [t for t in texts if t not in (self.schema.where or ()) and not wide]
        found = [t for t in titled if t in texts] or titled or others
        if (
            not found
            and time == ["column 2"]
            and "column 1" in free
            and untitled(self.rows.columns[-1])
        ):
            found = [t for t in ["column 1"] if not self.has_fractions(t)]  # a numbered stream
        if len(found) > 1:
            found = [t for t in found if not (self.said(t) <= _ENDINGS or has(t, OUTCOME))] or found
            found = [t for t in found if self.varies(t)] or sorted(
                found, key=lambda t: has(t, any_of("id"))
            )[:1]
        if (
            len(found) > 1
            and len(self.rows[found].drop_duplicates()) == self.rows[found].nunique().min()
        ):
            found = [t for t in found if has(t, any_of("name"))][
                :1
            ] or found  # a name and its number
        if len(found) > 1:
            raise BadValue(f"{listed(found)} could all name streams: set `stream` to one or more")
        return [
            t
            for t in found
            if t in titled or t == "column 1" or not self.said(t) <= _ENDINGS or not self.said(t)
        ]

    def _numbered_streams(self) -> list[str]:
        """Spans have no measurement, so whole numbers before them that repeat are names."""
        titles = list(self.rows.columns)
        found = [t for t in self.spare("number", "state") if self.may_name(t)]
        if found and (
            len(found) > 1 or titles.index(found[0]) > titles.index(self.roles["time"][0])
        ):
            warnings.warn(f"{listed(found)} is not used: `stream` names streams", stacklevel=2)
            return []
        return found

    def _find_stated(self) -> list[str]:
        """The column that `on` or `off` speak of."""
        wanted, free = self.schema.on + self.schema.off, self.free("number", "state", "text")
        found = [t for t in free if values.matches(self.all[t], wanted).any()]
        found = [t for t in found or free if only(t, STATE)] or found
        if len(found) != 1:
            raise (BadValue if found else NoRows)(
                f"{listed(found) or 'no column'} can have the states {listed(map(str, wanted))}: "
                "set `value` to the column of states"
            )
        return found

    def _find_measured(self) -> list[str]:
        if not (free := [t for t in self.spare("number", "state") if not self._is_index(t)]):
            raise BadValue("there is no column of numbers for the `threshold`: set `value` to one")
        if len(found := [t for t in free if only(t, STATE)] or free) > 1:
            warnings.warn(f"each of {listed(found)} is a stream: `value` chooses", stacklevel=2)
        return found

    def _find_states(self) -> list[str]:
        found = [t for t in self.spare("state", "text") if self.is_state(t)]
        titled = [t for t in found if has(t, STATE)]
        if self.roles["stream"]:
            worded = [t for t in found if not self.said(t).isdisjoint(words.SWITCHES)]
            found = titled or worded or [t for t in found if self.varies(t)]
            if not found:  # later lines of a log may fill a column that is empty so far
                return [t for t in self.empty if self.lenient and key(t) in ("state", "column3")][
                    :1
                ]
            said = self.rows[found[0]].str.lower()
            # A few runs that are still going, among many that ended, are no log of switches.
            listing = said.isin(_ENDINGS).any() and said.map(words.IS_ON).eq(True).mean() < 0.25
            clear = len(found) == 1 and (found[0] in titled + worded or untitled(found[0]))
            if clear and not listing and (self.varies(found[0]) or self._is_young()):
                return found
        elif not self.roles["time"] or len(found) != 1 or titled or self.said(found[0]) != {"1"}:
            return found
        raise BadValue(
            f"cannot tell whether {listed(found)} says when a stream is ON: set `value` to the "
            f"column that does, or {_EVENTS}"
        )

    def _is_young(self) -> bool:
        """Whether a log's streams have too few rows for their states to have changed."""
        return self.lenient and int(self.rows.value_counts(self.roles["stream"]).max()) < _FEW

    def _check_trials(self) -> None:
        """Trials whose times start again would be laid over one another."""
        for title in self.spare("number", "state", "text") if self.roles["time"] else []:
            if only(title, any_of("trial"), any_of("id no number")) and not self.roles["trial"]:
                times = self.numbers(self.roles["time"][0]).iloc[:SAMPLE]
                trials = self.rows[title][times.index]
                ranges = times.groupby((trials != trials.shift()).cumsum()).agg(["min", "max"])
                ranges = ranges.sort_values("min")
                # Rows in order of time may be on one clock, unless several trials begin together.
                firsts = times.groupby(trials).min()
                if (ranges["min"] < ranges["max"].shift()).any() or firsts.duplicated().any():
                    raise BadValue(
                        f"the times start again with each {title!r}: read the trials with "
                        "read_trials or fit's --trial, or choose one with `where`"
                    )

    def _repeats(self, told: Column) -> float:
        """The share of the first rows that say what the row before said of their stream."""
        told = told.iloc[:SAMPLE]
        streams = [self.rows[t][told.index] for t in self.roles["stream"] + self.roles["trial"]]
        before = (told.groupby(streams) if streams else told).shift()
        return float((told == before).sum() / before.count()) if before.count() >= _FEW else np.nan

    def _question(self) -> None:
        """What is left over may be a measurement or a state, and then the rows are not events."""
        time, stream, value = (self.roles[role] for role in ("time", "stream", "value"))
        for title in self.spare("number", "state", "text") if not value else []:
            pair = self.rows[title].nunique() == 2 and not self.said(title) <= _ENDINGS
            if pair and self._repeats(self.rows[title]) < 0.1:
                raise BadValue(
                    f"{title!r} alternates as a state does: say which is `on`, or {_EVENTS}"
                )
        empty = [t for t in self.empty if not (untitled(t) or has(t, REMARK | OUTCOME))]
        if empty and not (stream and value):
            warnings.warn(f"there are no values in {listed(empty)}", stacklevel=2)
        unused = [t for t in self.spare("number", "state") if not self._is_index(t)]
        young = self.lenient and len(self.rows) < _FEW
        unused = [t for t in unused if self.varies(t) or (young and only(t, MEASURE))]
        if not unused or (value and stream):
            return
        if len(value) == 1 and time and (names := [t for t in unused if self.may_name(t)]):
            raise BadValue(
                f"cannot tell the use of {names[0]!r}: set `stream` to it if it names streams, "
                f"or else `value` to {value[0]!r}"
            )
        advice = f"give a `threshold` for a measurement, or {_EVENTS}"
        if value:
            warnings.warn(f"left out {listed(unused)}, whose values are not 0 and 1", stacklevel=2)
        elif not stream:
            raise BadValue(
                f"cannot tell the use of {listed(unused)}: name the `stream`, set `prices` for "
                f"closing prices, {advice}"
            )
        elif measures := [t for t in unused if has(t, MEASURE | STATE) or untitled(t)]:
            raise BadValue(f"cannot tell the use of {listed(measures)}: {advice}")
        else:
            warnings.warn(
                f"each row is an event, and {listed(unused)} is not used: {advice}", stacklevel=2
            )

    def spelled(self, schema: Schema, decimal: str | None) -> Schema:
        """Settle how numbers and times are written, from every row if the sample cannot tell."""
        measured = schema.value if schema.threshold is not None else ()
        titles = (
            list(self.kinds)
            if schema.prices
            else schema.time + schema.until + schema.duration + measured
        )
        if decimal is None:
            counted = [
                t
                for t in titles
                if values.is_text(self.all[t]) and looks(self._typical(t)) == "number"
            ]
            for rows in (self.rows, self.all) if counted else ():
                try:
                    cells = pd.concat([rows[t] for t in counted]).rename(" or ".join(counted))
                    decimal = decimal or values.find_decimal(
                        cells, self.grid.separator, schema.decimal
                    )
                except BadValue:
                    if rows is self.all:
                        raise
                if decimal:
                    break
        schema = replace(schema, decimal=decimal)
        schema = self._timed(schema) if schema.time else schema
        if schema.value and not schema.prices:
            told = values.states(
                self.rows[schema.value[0]], schema, Report(lenient=True, live=True)
            )
            repeats = self._repeats(pd.Series(told == ON, self.rows.index)[told > 0])
            schema = replace(
                schema, samples=bool(measured) or len(schema.value) > 1 or repeats > 0.25
            )
        return schema

    def _typical(self, title: str) -> str:
        cells = [
            cell
            for cell in self.rows[title].tolist()[:SAMPLE]
            if looks(cell) not in ("empty", "text")
        ]
        return str(cells[len(cells) // 2]) if cells else ""

    def _timed(self, schema: Schema) -> Schema:
        first, form = schema.time[0], schema.time_format
        day = next((t for t in schema.time if self.kinds.get(t) == "date"), first)
        if self.all[first].dtype.kind == "M" and len(schema.time) == 1:
            return replace(
                schema, times=ZONED if self.all[first].dt.tz else LOCAL, time_format=None
            )
        if not schema.several and len(schema.time) == 2 and not (form and "%" in form):
            schema = replace(schema, time=(day, *(t for t in schema.time if t != day)))
        kind = "date" if apply.is_calendar(schema.time) else looks(self._typical(day))
        if kind in ("number", "state") and not form and not schema.rate and not schema.intervals:
            schema = replace(schema, time_format=(form := self._find_count(day)))
        elif kind in ("date", "clock") and "%" not in (form or ""):
            schema = replace(schema, time_format=(form := None))
        if form in (None, "number") and kind != "date":
            clocks = kind == "clock" or (kind == "empty" and self.rows[day].str.contains(":").any())
            if not (clocks and kind == "empty"):
                return replace(schema, times=CLOCKS if clocks else NUMBERS)

        def written(rows: pd.DataFrame) -> Column:
            parts = (
                [rows[t] for t in schema.time]
                if schema.several
                else [apply.joined(rows, schema.time, schema)]
            )
            ends = [rows[t] for t in schema.until if self.kinds.get(t) == "date"]
            return self._text(
                pd.concat(parts + ends).rename(" or ".join(str(p.name) for p in parts + ends))
            )

        if form:
            schema = replace(schema, times=ZONED if form in UNIX or "%z" in form.lower() else LOCAL)
        else:
            try:
                order = schema.date_order or dates.find_order(written(self.rows))
            except BadValue:
                order = dates.find_order(written(self.all))
            schema = replace(
                schema,
                date_order=order,
                times=ZONED if dates.has_offsets(written(self.rows)) else LOCAL,
            )
        carry = dates.Carry()
        if not schema.year and not schema.several and len(schema.time) < 3:
            times = dates.parse(
                apply.joined(self.rows, schema.time, schema), schema, Report(True, True), carry
            )
            schema = replace(schema, year=carry.year and int(times.dropna()[0].year))
        return schema

    def _find_count(self, title: str) -> str:
        """Numbers stay numbers, unless they spell a date or are titled as one."""
        if (found := self.numbers(title)).empty:
            return "number"
        low, high, whole = found.min(), found.max(), (found % 1 == 0).all()
        compact = _COMPACT.get(len(f"{high:.0f}"))
        if whole and compact and all(re.match("19|20", f"{end:.0f}") for end in (low, high)):
            text = found.astype(np.int64).astype(str)
            if pd.to_datetime(text, format=compact, errors="coerce").notna().all():
                return compact
        if has(title, DAY | {"datetime"}) and 20_000 <= low <= high < 80_000:
            return "excel"

        def near(per_day: float, slack: float) -> bool:
            return bool(np.abs(found * per_day - np.rint(found * per_day)).max() < slack)

        if _SERIALS[0] <= low <= high < _SERIALS[1]:
            doubt = "could be a spreadsheet's serial date: set `time_format` to excel or number"
            if not near(1e4, 1e-5) and (near(86400, 0.05) or near(864e5, 0.02)):
                ask(self.rows[title], self.rows.index.isin(found.index), doubt)
            elif whole:
                warnings.warn(f"{low:.0f} is taken as a plain number, but {doubt}", stacklevel=2)
        return "number"


def _some(column: Column, places: Any) -> Column:
    """Arrow would join the chunks of a whole column of text before it took a few cells."""
    if not values.is_text(column) or len(places) == len(column):
        return pd.Series(column.iloc[places])
    cells = column.array.__arrow_array__()
    return pd.Series([cells[k].as_py() for k in places.tolist()], column.index[places], "str")


def _names_streams(title: str) -> bool:
    return only(title, any_of("stream streams"), any_of("name id"))
