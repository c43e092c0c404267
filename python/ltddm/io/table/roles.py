"""Decide what each column is for. Where that is not obvious, ask.

The roles are filled in turn, each from the columns that are left: spans, times, streams and states.
Throughout, `c` is the Sample of one column.
"""

from itertools import groupby, pairwise, takewhile
from statistics import median

import pandas as pd

from ltddm.errors import BadValue, listed, warn
from ltddm.io.table import values
from ltddm.io.table import words as w
from ltddm.io.table.grid import FEW, LEVELS, NoRows
from ltddm.io.table.sample import SAMPLE, Sample, repeats
from ltddm.io.table.schema import ROLES, Schema

Columns = list[Sample]

_SERIAL = 10  # with more rows than this, a column that never repeats is no list of names
_SELDOM = 0.1  # the share of rows that may repeat the last, in a column that alternates
_STILL_GOING = 0.25  # the share of runs that may not have ended, in a list of runs
_TIMELIKE = ("date", "clock", "number", "state")
_INSTANTS = "`instants` if each row is an event"
_ADVICE = f"give a `threshold` for a measurement, or {_INSTANTS}"
# The titles of the columns that may complete a time, by what it lacks.
_DAYS = w.DAY | w.any_of("year month day week weekday doy jahr monat")
_HOURS = w.TIME - w.DAY | w.any_of("hour hours minute minutes seconds hh hhmm stunde")
_FRACTIONS = w.any_of("ms msec millis millisecond milliseconds microseconds nanos fraction")
_ZONES = w.any_of("tz timezone utcoffset ampm")
_OFFSET = rf"^([-+]\d\d:?\d\d|(?!UTC|Z)({w.ZONES})|[AP]M)$"
_PART_OF_A_DATE = rf"(?i)^(\d\d?[-/]\d\d?|{w.MONTH}\W*\d*|(mon|tue|wed|thu|fri|sat|sun)(\w*day)?)$"


def titles(columns: Columns) -> tuple[str, ...]:
    return tuple(column.title for column in columns)


def _named(columns: Columns, most: int = 5) -> str:
    return listed(titles(columns), most)


class Roles:
    """The columns that have each role. At first they are those that the schema names."""

    def __init__(self, columns: Columns, schema: Schema, lenient: bool) -> None:
        self.schema, self.lenient = schema, lenient
        self.few = len(columns[0].cells) < FEW
        self.headed = not all(c.untitled for c in columns)
        *given, self.features = (
            [columns[titles(columns).index(title)] for title in getattr(schema, role)]
            for role in ROLES
        )
        self.time, self.until, self.duration, self.stream, self.value, self.trial = given
        named = [c for role in given for c in role]
        if twice := [c for c in self.features if c in named]:
            raise BadValue(
                f"{_named(twice)} cannot be among the `features`, as it has another role"
            )
        # An exit code tells of failures alone, unless an option gives it another role.
        columns = [c for c in columns if c not in self.features]
        of_jobs = any(c.kind == "text" for c in columns)
        self.codes = [c for c in columns if w.is_exit_code(c.title, of_jobs) and c not in named]
        self.columns = columns = [c for c in columns if c not in self.codes]
        self.empty = [c for c in columns if c.kind == "empty"]
        filled = [c for c in columns if c.kind != "empty"]
        self.filled = [c for c in filled if len(filled) == 1 or not self._counts(c)]
        # A case's own dates, such as its deadline, are no part of the times of its events.
        dated = [c for c in self.filled if c.kind == "date"]
        if self.trial and len(own := [c for c in dated if self._is_of_trial(c)]) < len(dated):
            self.filled = [c for c in self.filled if c in named or c not in own]
        if self.few and not self.headed and any(c.kind == "text" for c in filled[:2]):
            for c in filled[:2]:  # beside a stream's name, even 0 and 1 are times
                c.kind = c.form

    def _is_of_trial(self, c: Sample) -> bool:
        """Whether all the rows of a trial have the same cell, in a table that is enough to tell."""
        trials = self.trial[0].whole
        pairs = pd.DataFrame({"trial": trials, "cell": c.whole}).drop_duplicates()
        return pairs["trial"].is_unique and len(trials) - len(pairs) >= FEW

    def _is_index(self, c: Sample) -> bool:
        return (w.key(c.title) in w.INDEX or (c.title == "column 1" and self.headed)) and c.unique

    def _counts(self, c: Sample) -> bool:
        """Whether a column only counts the rows: two of its title, place and length must suit."""
        leads = c.title == "column 1" and sum(other.kind != "empty" for other in self.columns) > 2
        return self._is_index(c) + leads + (not self.few) > 1 and c.counts_rows

    def free(self, *kinds: str) -> Columns:
        """The columns of these kinds, or of any, that have no role yet."""
        taken = self.time + self.until + self.duration + self.stream + self.value + self.trial
        return [c for c in self.filled if c not in taken and (c.kind in kinds or not kinds)]

    def spare(self, *kinds: str) -> Columns:
        """A column that chose the rows can still name their streams, but do nothing else."""
        return [c for c in self.free(*kinds) if c.title not in (self.schema.where or ())]

    def _unused(self) -> Columns:
        return [c for c in self.spare("number", "state") if not (self._is_index(c) or c.endings)]

    @property
    def outcome(self) -> Columns:
        """The columns that may say that a run failed."""
        said = [c for c in self.free("text", "state") if c.has(w.OUTCOME) or c.endings]
        return (
            said + self.codes + [c for c in self.empty if c.only(w.OUTCOME) and c not in self.value]
        )

    def is_several(self, times: Columns) -> bool:
        """Whether these are several times, and not the parts of one."""
        parts = " " in (self.schema.time_format or "") and not any(c.share(" ") for c in times)
        parts |= sorted(c.kind for c in times) == ["clock", "date"] or w.is_calendar(titles(times))
        return len(times) > 1 and not parts

    def is_prices(self) -> bool:
        """Whether there is a close beside another field of a quotation, or under a ticker."""
        counted = titles(self.free("number"))
        fields = {w.key(level) for title in counted for level in title.split(LEVELS)}
        beside = fields & {"volume", "high", "low", *w.CLOSES} - {"close"}
        return bool(fields & {*w.CLOSES} and (beside or LEVELS in "".join(counted)))

    def find(self, streams: bool) -> None:
        """Fill the roles that the schema leaves open. Some formats have no `streams`."""
        schema, given = self.schema, self.schema.shaped
        if not given:
            self._find_spans()
        self.time = self.time or self._find_time()
        spans = self.until or self.duration
        if self.time and not schema.time:
            self._check_whole(bool(given or spans))
        if (schema.on or schema.off) and not self.value:
            self.value = self._find_stated()
        if not self.time:
            # Rows may be steps, if they hold states or measurements and no free text.
            stepped = self.free("state", "number") + self.value
            worded = not self.headed and any(not c.switches for c in self.free("text"))
            if self.stream or spans or schema.instants or worded or not stepped:
                raise self._no_time()
        elif streams and not self.stream and not self.is_several(self.time):
            self.stream = self._find_stream()
        if schema.threshold is not None and not self.value:
            self.value = self._find_measured()
        if not (given or spans):
            self.value = self._find_states()
        self._check_trials()
        # An empty column matters if it might have been a stream, or their names, or their states.
        empty = [c for c in self.empty if not (c.untitled or c.has(w.REMARK | w.OUTCOME))]
        empty = [c for c in empty if c in self.time or not (given or c in spans)]
        if empty and not (self.stream and (self.value or spans)):
            warn(f"there are no values in {_named(empty)}")
        if not (given or spans):
            if streams and self.time and not self.stream and not self.is_several(self.time):
                self._check_names()
            self._question()

    def _no_time(self) -> BadValue:
        return BadValue(
            "cannot tell which column has the times: set `time` to one of "
            f"{_named(self.columns, 12)}, `intervals` if the values are gaps, a "
            "`threshold` if each row is a measurement, or a `pattern` for a log of free text"
        )

    def _find_spans(self) -> None:
        """Columns that are titled as a start and an end, or as a duration."""
        if not self.time and [w.key(c.title) for c in self.columns[:2]] == ["onset", "duration"]:
            self.time, self.duration = self.columns[:1], self.columns[1:2]  # as BIDS prescribes
            return
        free = self.spare(*_TIMELIKE) + self.empty * self.few  # a first run may not have ended

        def titled(vocabulary: w.Words) -> Columns:
            timed = [c for c in free if c.kind in ("date", "clock") or c.has(w.WHEN)]
            exact = [c for c in free if c.only(vocabulary, w.WHEN)]
            return exact or [c for c in timed if c.has(vocabulary - {"on", "to", "from"})]

        starts = self.time or titled(w.START)
        ends = [c for c in titled(w.END) if c not in starts]
        if starts and not ends:
            ends = [c for c in titled(w.COMPLETION) if c.kind != "number" and not c.switches]
            ends = [c for c in ends if c not in starts]
        lengths = [c for c in free if c.only(w.DURATION, {"seconds", "ms"})]
        ends = [c for c in ends if c.only(w.END, w.WHEN) or not lengths]
        # Neither streams named "start" and "stop" nor the bounds of a query are spans.
        if any(c.only(w.WHEN, w.WHEN) for c in free if c not in starts) and not self.few:
            ends = [c for c in ends if c.kind != "state" and c.varies]
        if all(c.kind == "state" for c in self.filled):
            return
        self.until = ends
        if ends and not starts and not ends[0].only({"offset"}):
            starts = self._find_time()
        self.until = ends if starts else []  # ends alone are the times of instants
        if self.until:
            self.time = self._with_day(starts)
            if self.is_several(self.time) or self.is_several(ends):
                both = _named(starts + ends)
                raise BadValue(f"set `time` and `until`: they could be {both}")
        elif len(lengths) == 1:
            self.duration = lengths
        elif not (self.time or self.headed) and _is_labels(self.filled):
            self.time, self.until = self.filled[:1], self.filled[1:2]

    def _find_time(self) -> Columns:
        """The column with the plainest claim. One titled as the time has it even if unreadable."""
        free = [c for c in self.spare() if not c.has(w.DURATION)]
        dated = [c for c in free if c.kind in ("date", "clock")]
        counted = [c for c in free if c.kind == "number"]
        counted = [c for c in counted if not self._is_index(c)] or counted
        gaps = [c for c in counted if c.has(w.INTERVAL)] or counted
        if self.schema.intervals and len(gaps) == 1:
            return gaps
        by_title = {w.key(c.title): c for c in free}
        calendar = [by_title[part] for part in takewhile(by_title.__contains__, w.CALENDAR)]
        if w.is_calendar(titles(calendar)) and not self.spare("date"):
            return calendar + dated * (len(calendar) == 3 and len(dated) == 1)
        plain = [c for c in free if c.only(w.TIME, w.WHEN)]
        starts = [c for c in free if c.only(w.START - {"on", "from"}, w.WHEN)]
        starts = [c for c in starts if c.kind != "state" or self.duration]
        ranks = (
            starts + plain if self.duration and starts else [],
            [c for c in dated if c.only(w.WHEN, w.WHEN)],
            dated + plain,
            starts,
            [c for c in free if c.only(w.COUNT, w.COUNT) and (c.kind != "text" or c.title == "t")],
            [c for c in counted if c.only(w.START, w.WHEN)],
            [c for c in counted if c.has(w.WHEN - {"at", "day"})],
        )
        found = self._with_day(next((r for r in ranks if r), []) or self._untitled_time(counted))
        if self.is_several(found):
            raise BadValue(
                f"{_named(found)} could all be times: set `time` to one of them (with "
                "`until` for spans), to several to make a stream of each, or to the parts of one "
                "time with their `time_format`"
            )
        for c in found if not self.schema.intervals else []:
            alone = len(self.filled) == 1 and not c.ordered and not c.only(w.TIME | w.START | {"t"})
            if c.kind == "number" and (alone or c.has(w.INTERVAL)):
                raise BadValue(f"{c.title!r} may hold gaps: set `intervals` if so, or else `time`")
        return found

    def _untitled_time(self, counted: Columns) -> Columns:
        """With no title to go by, times are the numbers that are in order."""
        measured, texts = self.schema.threshold is not None, self.free("text")
        if any(c.share(r"\d:\d\d") > w.MOST for c in texts):  # the times are in that text
            raise self._no_time()
        if not counted or (measured and len(counted) == 1):
            return []
        counted = [c for c in counted if not c.only(w.MEASURE | w.STREAM)]
        if spelled := [c for c in counted if c.compact]:
            return spelled
        # Beside names, the rows may be in order of stream.
        found = counted if len(counted) == 1 and texts else [c for c in counted if c.ordered]
        # Beside Unix times that are in no order, the rows may be sorted by something else.
        rivalled = any(c.unix for c in counted) and not any(c.unix for c in found)
        if not (found or measured) or (found and rivalled):
            raise self._no_time()
        stamps = [c for c in found if c.unix or w.words(c.title)[-1:] == ["at"]]
        return stamps or [c for c in found if c.fractional] or found

    def _with_day(self, found: Columns) -> Columns:
        """A date needs its time of day, and a time of day its date."""
        days = [c for c in found if c.kind == "date"] or self.spare("date")
        hours = [c for c in found if c.kind == "clock"] or self.spare("clock")
        if found and len(days) == len(hours) == 1 and {*days, *hours}.issuperset(found):
            return days if days[0].has_hours else days + hours
        return found

    def _check_whole(self, shaped: bool) -> None:
        """No column that may be a part of the time or of the span is left out without asking."""
        time, calendar = self.time, w.is_calendar(titles(self.time))
        days = calendar or time[0].kind in ("date", "text") or time[0].unix
        hours = len(time) > 3 if calendar else time[-1].kind != "date" or time[0].has_hours
        lacking = {*(() if days else _DAYS), *(() if hours else _HOURS)}
        zoned = not time[-1].share(":") or time[-1].share(r":.*(Z|[-+]\d\d)") or self.schema.zone
        if time[0].only(w.any_of("sec secs second seconds")):
            lacking |= w.any_of("hour min minute minutes nsec usec")
        if calendar or time[-1].share(":"):
            lacking |= set() if time[-1].share(r":\d\d:") else {"second", "seconds"}
            lacking |= set() if time[-1].share(r":\d\d[.,]\d") else _FRACTIONS
        for c in self.spare():
            dated = c.kind == "date" or c.share(_PART_OF_A_DATE) == 1
            completes = c.only(lacking) or (dated and not days) or (c.kind == "clock" and not hours)
            offsets = not zoned and (c.only(_ZONES) or c.share(_OFFSET) == 1)
            if (completes and c.varies) or offsets:
                raise BadValue(
                    f"{c.title!r} may be a part of the time: set `time` to all its parts, with "
                    f"their `time_format` or `zone`, or to {_named(time)} alone"
                )
            ends = c.has(w.DURATION - {"length"}) or c.only(w.END - {"to", "off", "offset"}, w.WHEN)
            if ends and not shaped and c.kind != "state" and c.varies:
                advice = f"set `until`, `duration` or {_INSTANTS}"
                raise BadValue(f"{c.title!r} may end a span: {advice}")
            begins = c.only(w.START - {"on", "from", "since"}, w.WHEN) and c.kind == time[0].kind
            if begins and not shaped and c.varies:
                raise BadValue(
                    f"{c.title!r} may begin a span: if so, set `time` to it and `until` to "
                    f"{_named(time)}, or else `time` to one of them"
                )

    def _find_stream(self) -> Columns:
        """The column that is titled as the names, or else the one that holds text."""
        free = [c for c in self.free("number", "state", "text") if not c.outlets]
        bids = [c for c in free if self.duration and c.title == "trial_type"]
        if exact := [c for c in free if c.names_streams] + bids:
            return exact[:1]
        switches = [c for c in free if c.switches]
        if self.schema.threshold is not None and not self.value:
            free = [c for c in free if [c] != self.free("number")]
        serial = [c for c in free if len(c.cells) > _SERIAL and c.unique and c.whole.is_unique]
        free = [c for c in free if not c.has(w.STATE | w.REMARK) and c not in serial]
        # An "event" column's ON and OFF are states, but the 0 and 1 of a "sensor id" are names.
        titled = [c for c in free if c.only(w.STREAM, w.STREAM | w.any_of("no number code trial"))]
        titled = [c for c in titled if not c.switches or c.has({"id", "name"})]
        titled = [c for c in titled if not c.fractional]
        titled = titled or [c for c in free if c.only({"activity"}, {"name"}) and c.is_names]
        texts = [c for c in free if c.kind == "text" or c.share(r"^0\d+$")]
        texts = [c for c in texts if not c.switches and c.share(".") > w.MOST]
        wide = len(switches) > 1 and not any(c.has(w.STATE) for c in switches)
        wide = wide and not (self.schema.instants or self.until or self.duration)
        others = [c for c in texts if c in self.spare() and not (wide or c.only(_DAYS))]
        # Nor are a ticket's "open" and "close" states, if it has other activities between them.
        stages = [c for c in switches if self.trial and not self.value and c.share(r"[^\W\d]")]
        stages = [c for c in stages if c.said - {*w.IS_ON} and not c.said >= {"on", "off"}]
        found = [c for c in titled if c in texts] or titled or others or stages
        found = found or self._numbered(free)
        outcomes = [c for c in found if c.said <= w.ENDINGS | w.LOG_LEVELS or c.has(w.OUTCOME)]
        if len(found := [c for c in found if c not in outcomes] or found) > 1:
            general = {"id", "host"}
            found = [c for c in found if c.varies] or [min(found, key=lambda c: c.has(general))]
        pairs = set(zip(*(c.cells for c in found), strict=True))
        if all(len(set(c.cells)) == len(pairs) for c in found):  # they name the same things
            found = [c for c in found if c.has({"name"})][:1] or found
        if len(found) > 1:
            raise BadValue(f"{_named(found)} could all name streams: set `stream` to one or more")
        for c in found if not titled else []:
            if len(c.cells) > _SERIAL and c.is_prose:
                raise BadValue(
                    f"{c.title!r} has messages, most of which come once: set `stream` to it if "
                    "each is a stream, or take the names out of them with a `pattern`"
                )
        return found

    def _numbered(self, free: Columns) -> Columns:
        """Whole numbers are names where they lead a row that has no titles, or a span."""
        before = self.columns[: self.columns.index(self.time[0])]
        if not (self.until or self.duration):
            whole = [c for c in free if c.kind != "text" and not c.fractional]
            whole = [c for c in whole if self.few or not c.unique]
            return before if whole[:1] == before and not (self.headed or self.schema.shaped) else []
        found = [c for c in self.spare("number", "state") if not c.only({"trial"}, w.INDEX)]
        if len(found := [c for c in found if c.may_name]) > 1 or not {*found} <= {*before}:
            warn(f"{_named(found)} is not used: `stream` names streams")
            return []
        return found

    def _find_stated(self) -> Columns:
        """The column that `on` or `off` speak of."""
        wanted, free = self.schema.on + self.schema.off, self.free("number", "state", "text")
        found = [c for c in free if values.matches(c.whole, wanted).any()]
        if len(found := [c for c in found or free * self.lenient if c.only(w.STATE)] or found) != 1:
            raise (BadValue if found else NoRows)(
                f"{_named(found) or 'no column'} can have the states "
                f"{listed(map(str, wanted))}: set `value` to the column of states"
            )
        return found

    def _find_measured(self) -> Columns:
        """The column that is titled as the value, or else each one of numbers or states."""
        if not (free := self._unused()):
            raise BadValue("there is no column of numbers for the `threshold`: set `value` to one")
        if len(found := [c for c in free if c.only(w.STATE) and not c.binary] or free) > 1:
            warn(f"each of {_named(found)} is a stream: `value` chooses")
        return found

    def _find_states(self) -> Columns:
        """Beside names, one column says ON and OFF. Without them, each that does is a stream."""
        found = [c for c in self.spare("state", "text") if c.switches]
        titled = [c for c in found if c.has(w.STATE)]
        if self.stream:
            clear = titled or [c for c in found if c.said & {*w.SWITCHES} or c.untitled]
            # The flags that only some events of a case have are its attributes.
            told = [c for c in found if not self.trial or c.share(".") >= w.MOST]
            if not (found := clear or [c for c in told if c.varies]):
                # Later lines of a log may fill a column of states that is empty so far.
                late = [c for c in self.columns if w.key(c.title) in ("state", "column3")]
                late = [c for c in late if c.share(".") < w.MOST and not c.endings]
                return late[:1] if self.lenient else []
            said = [w.folded(cell) for cell in found[0].cells]
            # A few runs that are still going, among many that ended, are no log of switches.
            going = sum(w.IS_ON.get(word, False) for word in said)
            listing = found[0].said & w.ENDINGS and going < _STILL_GOING * len(said)
            young = self.lenient and not repeats(said, self.stream) >= 0
            if len(clear) == 1 and not listing and (found[0].varies or young):
                return found
        elif not self.time or len(found) != 1 or titled or found[0].said != {"1"}:
            return found
        raise BadValue(
            f"cannot tell whether {_named(found)} says when a stream is ON: set `value` to "
            f"the column that does, or {_INSTANTS}"
        )

    def _check_names(self) -> None:
        """With no column of names, none that could be one is left out without asking."""
        asides = _DAYS | w.REMARK - {"message", "description"}
        found = [c for c in self.spare("text") if c.is_names and c.may_name and not c.has(asides)]
        if found := [c for c in found if c not in self.outcome and not c.outlets]:
            other = (
                f"`value` to {_named(self.value)}" if self.value else "`instants` for one stream"
            )
            raise BadValue(
                f"{_named(found)} could name streams: set `stream` if so, or else {other}"
            )

    def _check_trials(self) -> None:
        """Trials whose times start again would be laid over one another."""
        for c in self.spare() if self.time and not self.trial else []:
            if c.only({"trial"}, w.INDEX):
                rows = zip(c.cells[:SAMPLE], self.time[0].readings, strict=False)
                blocks = [(k, [x for _, x in block]) for k, block in groupby(rows, lambda r: r[0])]
                ranges = sorted((min(times), max(times), trial) for trial, times in blocks)
                if any(b[0] < a[1] or (b[0] == a[0] and b[2] != a[2]) for a, b in pairwise(ranges)):
                    raise BadValue(
                        f"the times start again with each {c.title!r}: read the trials with "
                        "read_trials or fit's --trial, or choose one with `where`"
                    )

    def _question(self) -> None:
        """What is left over may be a measurement or a state, and then the rows are not events."""
        for c in self.spare("number", "state", "text") if not self.value else []:
            if len(c.said) == 2 and not c.endings and repeats(c.cells, self.stream) < _SELDOM:
                raise BadValue(f"{c.title!r} alternates: say which state is `on`, or {_INSTANTS}")
        if self.stream and self.value and self.value[0].kind != "empty":
            return
        young = self.lenient and self.few
        unused = [c for c in self._unused() if c.varies or (young and c.only(w.MEASURE))]
        if not (named := _named(unused)):
            return
        if not self.stream and self.value:
            if len(self.value) == 1 and self.time and any(c.may_name for c in unused):
                raise BadValue(
                    f"cannot tell the use of {named}: set `stream` to it if it names streams, or "
                    f"else `value` to {self.value[0].title!r}"
                )
            warn(f"left out {named}, whose values are not 0 and 1")
        elif not self.stream or any(c.has(w.MEASURE | w.STATE) or c.untitled for c in unused):
            more = "" if self.stream else "name the `stream`, set `prices` for closing prices, "
            raise BadValue(f"cannot tell the use of {named}: {more}{_ADVICE}")
        else:
            verb = "is" if len(unused) == 1 else "are"
            warn(f"each row is an event, and {named} {verb} not used: {_ADVICE}")


def _is_labels(columns: Columns) -> bool:
    """Whether rows are a start, an end and a label, as programs for sound write them."""
    if [c.form for c in columns] != ["number", "number", "text"] or not columns[1].share("[.,2-9]"):
        return False
    starts, ends = columns[0].numbers, columns[1].numbers
    lengths = [end - start for start, end in zip(starts, ends, strict=False)] or [-1]
    return min(lengths) >= 0 and (len(lengths) == 1 or median(lengths) <= max(starts) - min(starts))
