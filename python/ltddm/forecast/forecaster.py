"""Online forecasts of each stream's next event."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd

from ltddm import runtime
from ltddm._core import forecast as core
from ltddm.data.holidays import Holidays, days_of
from ltddm.data.times import Step, Time, as_length
from ltddm.data.zones import offsets
from ltddm.errors import BadType, BadValue, as_coverage, warn
from ltddm.forecast.results import OUTCOMES, STATUSES, TOLD, Change, Forecast, Name
from ltddm.forecast.rows import WARNINGS, Rows, State, as_kind, as_name, label_column, name_column
from ltddm.forecast.styles import DATED, NUMBER, Style, parse
from ltddm.model import Model, from_archive, to_archive
from ltddm.storage import Archive, Arrays, Header

FORECAST = ("predicted", "earliest", "latest", "deadline")
_MODEL = "model/"  # begins the names of the model's arrays in a saved forecaster
_NO_DAYS = np.zeros(0, np.int64)


class Forecaster(Model):
    """Learns, one event at a time, when each of any number of named streams fires next.

    Args:
        coverage: The share of events that the band should hold.
        min_gap: Instants less than this apart are one event, at the time of the first.
        n_jobs: The threads of `learn_many`, or -1 for every core.
        model: A fitted TDDM or LTDDM. The forecaster goes on from where its training ended, and a
            stream that follows another's events is due only once such a cue has come.
        grace: A stream is overdue this long after its forecast. By default its own spread decides.
        min_grace: No stream is overdue sooner than this after its forecast.
        holidays: A place such as "DE-BY", or dates. A stream may rest on those days, unless it has
            shown that it runs on them.

    Lengths are numbers, timedeltas or text such as "5min".

    >>> forecaster = ltddm.Forecaster(grace=5)
    >>> for time in (0, 60, 120, 180, 240):
    ...     forecaster.learn_one("ping", time)
    >>> forecast = forecaster.predict_one("ping")
    >>> forecast.time, forecast.deadline
    (300.0, 305.0)
    """

    coverage: float
    min_gap: Step | None
    n_jobs: int
    grace: Step | None
    model: Any
    min_grace: Step | None
    holidays: Holidays | None

    def __init__(
        self,
        coverage: float = 0.9,
        min_gap: Step | None = None,
        n_jobs: int = 1,
        grace: Step | None = None,
        model: Any = None,
        min_grace: Step | None = None,
        holidays: Holidays | None = None,
    ) -> None:
        self._core = core.Forecaster(NUMBER.form(), pd.NaT)
        self._lock = threading.RLock()
        self._numbers: dict[Name, int] = {}  # the core's number for each stream
        self._names: dict[int, Name] = {}
        self._free: list[int] = []  # numbers of forgotten streams
        self._styles = [NUMBER]  # in the order of the core's zones
        self._zone = 0  # of the last times that were learned
        # The type, tzinfo and zone of the last single time, so that the next need not be parsed.
        self._familiar: tuple[Any, Any, int] = None, None, 0
        self.model = self.holidays = None
        self._days = _NO_DAYS  # of the holidays
        super().__init__(
            coverage=coverage,
            min_gap=min_gap,
            n_jobs=n_jobs,
            grace=grace,
            model=model,
            min_grace=min_grace,
            holidays=holidays,
        )

    def _check(self, **params: Any) -> None:
        coverage = as_coverage(params["coverage"])
        runtime.threads(params["n_jobs"])
        min_gap = as_length(params["min_gap"], "min_gap") if params["min_gap"] else 0
        grace = 0 if params["grace"] is None else as_length(params["grace"], "grace")
        min_grace = as_length(params["min_grace"], "min_grace") if params["min_grace"] else 0
        days = self._days
        if (holidays := params["holidays"]) is not self.holidays:
            days = _NO_DAYS if holidays is None else days_of(holidays)
        with self._lock:
            if self._numbers:
                _check_calendar(self._styles[self._zone], days)
            # A watch that starts again gives the same model, and keeps what it has learned since.
            if (model := params["model"]) is not self.model and not _same(model, self.model):
                self._teach(model, coverage)
            self._core.configure(coverage, min_gap, grace, min_grace=min_grace)
            if days is not self._days:
                self._core.set_holidays(days)
                self._days = days

    def _teach(self, model: Any, coverage: float) -> None:
        from ltddm.forecast.cues import lessons

        style, found = (NUMBER, {}) if model is None else lessons(model, coverage)
        with self._admitting(list(found), style) as (numbers, zone):
            self._core.forget_lessons()
            number = dict(zip(found, numbers.tolist(), strict=True))
            for name, (first, delays) in found.items():
                given = [(number[cue], ends, each) for (cue, ends), each in delays.items()]
                self._core.teach(number[name], first, given, zone)  # type: ignore[arg-type]

    @property
    def streams(self) -> tuple[Name, ...]:
        """The names of the streams, sorted."""
        with self._lock:
            return tuple(sorted(self._numbers, key=lambda name: (isinstance(name, str), name)))

    @property
    def latest(self) -> Any:
        """The time of the latest event, or None. One that is wildly far ahead does not count."""
        with self._lock:
            return self._core.latest(self._zone)

    def learn_one(self, stream: Name, time: Time, state: State = None) -> None:
        """Learn that `stream` fired at `time`.

        A stream with durations gives the `state` that it switches to, "on" or "off". A run that
        failed gives "failed".

        >>> forecaster = ltddm.Forecaster()
        >>> forecaster.learn_one("backup", "2025-03-01 02:00", "failed")
        >>> forecaster.status("2025-03-01 09:00")["status"].item()
        'failed'
        """
        with self._lock:
            kind = 0 if state is None else as_kind(state)
            number = self._numbers.get(stream if type(stream) is str else as_name(stream))
            familiar_type, tzinfo, zone = self._familiar
            alike = type(time) is familiar_type and getattr(time, "tzinfo", None) is tzinfo
            if not alike or number is None:
                seconds, style = parse(time)
                with self._admitting([as_name(stream)], style) as ((number,), zone):
                    outcome = self._core.learn(number, seconds, kind, zone)
                if not isinstance(time, str):  # whose type does not tell its zone
                    self._familiar = type(time), getattr(time, "tzinfo", None), zone
            elif (outcome := self._core.learn(number, time, kind, zone)) is None:
                outcome = self._core.learn(number, parse(time)[0], kind, zone)
        if outcome and (warning := WARNINGS[outcome]):
            warn(f"an event of {stream!r} is {warning}")

    def predict_one(self, stream: Name) -> Forecast | None:
        """The next event of `stream` as of its last, or None if it is paused or has no interval.

        >>> forecaster = ltddm.Forecaster()
        >>> _ = forecaster.learn_many("ping", [0, 60, 120])
        >>> forecaster.predict_one("ping").time
        180.0
        """
        with self._lock:
            number = self._numbers.get(stream)
            return None if number is None else self._core.predict(number)

    def learn_many(
        self, streams: Any, times: Any = None, states: Any = None, *, outcomes: bool = False
    ) -> pd.DataFrame:
        """Learn events in order of time, and give the forecast that stood just before each.

        Args:
            streams: A name for each time, or one name for all. Without `times`, the whole data:
                Events, a table, or the path of a file.
            times: Numbers or datetimes, in any order. The rows are in this order.
            states: "on", "off", "failed" or None for each time.
            outcomes: Whether to add the column `outcome`: "learned", "duplicate" and so on.

        >>> ltddm.Forecaster().learn_many("ping", [0, 60, 120, 185])["predicted"].tolist()
        [nan, nan, 120.0, 180.0]
        """
        rows, threads = Rows(streams, times, states), runtime.threads(self.n_jobs)
        with self._lock, self._admitting(rows.names, rows.style) as (numbers, zone):
            batch = numbers[rows.codes], rows.seconds, rows.kinds, zone
            with runtime.progress("Learning") as progress:
                before, found = self._core.learn_many(*batch, threads, progress)
        rows.warn(found)
        table = rows.table() | dict(zip(FORECAST, map(rows.style.many, before.T), strict=True))
        if outcomes:
            table["outcome"] = label_column(found, OUTCOMES)
        return pd.DataFrame(table, copy=False)

    def follow(self, streams: Any, times: Any = None, states: Any = None) -> list[Change]:
        """Learn events in the order given, and list the alarms that began and ended among them.

        The arguments are those of `learn_many`. After `ltddm.load`, events that the saved
        forecaster has had are skipped, so a log can be fed again from its start.

        >>> changes = ltddm.Forecaster(grace=5).follow("ping", [0, 60, 120, 180, 240, 400])
        >>> [(change.status, change.time) for change in changes]
        [('overdue', 305.0), ('recovered', 400.0)]
        """
        rows = Rows(streams, times, states)
        with self._lock:
            with self._admitting(rows.names, rows.style) as (numbers, zone):
                batch = numbers[rows.codes], rows.seconds, rows.kinds, zone
                changes, found = self._core.follow(*batch)
            told = self._changes(changes)
        rows.warn(found)
        return told

    def changes(self, now: Time) -> list[Change]:
        """List the streams whose alarm at `now` is not the one that this or `follow` last gave.

        It is quick enough to call many times a second, and what it has given is saved.

        >>> forecaster = ltddm.Forecaster()
        >>> _ = forecaster.learn_many("ping", [0, 60, 120, 180, 240])
        >>> [change.status for change in forecaster.changes(400)], forecaster.changes(401)
        (['overdue'], [])
        """
        with self._lock:
            return self._changes(self._core.changes(self._now(now)[0]))

    def status(self, now: Time) -> pd.DataFrame:
        """A row for each stream: its status at `now`, its last event, its forecast and counts.

        Unless a stream is overdue, its forecast allows for its silence until `now`.

        >>> forecaster = ltddm.Forecaster()
        >>> _ = forecaster.learn_many("ping", [0, 60, 120, 180, 240])
        >>> forecaster.status(400)[["stream", "status", "predicted"]]
          stream   status  predicted
        0   ping  overdue      300.0
        """
        with self._lock:
            (seconds, style), names = self._now(now), self.streams
            found = self._core.summaries([self._numbers[name] for name in names], seconds)
            zones = {known.zone for known in self._styles if known.sort == style.sort}
        if len(zones) == 1:
            style = style._replace(zone=zones.pop())
        table = {"stream": name_column(names), **found}
        table |= {name: style.many(found[name]) for name in ("last", *FORECAST)}
        table["status"] = label_column(found["status"], STATUSES)
        table["state"] = label_column(found["state"])
        return pd.DataFrame(table).drop(columns=[] if found["state"].any() else "state")

    def expect(self, stream: Name, every: Step, since: Time | None = None) -> None:
        """Declare that `stream` runs `every` so often, so that it is missed even if it never runs.

        It is first due that long after `since`, which by default is `latest`, and which a second
        declaration does not move. Once it has shown itself punctual, its own record takes over.

        >>> forecaster = ltddm.Forecaster()
        >>> forecaster.expect("backup", "1d", since="2025-03-01")
        >>> forecaster.status("2025-03-03")["status"].item()
        'overdue'
        """
        period = as_length(every, "every")
        with self._lock:
            if since is None and (since := self.latest) is None:
                raise BadValue("no event has been learned, so expect needs `since`: when to begin")
            seconds, style = parse(since, "since")
            with self._admitting([as_name(stream)], style) as ((number,), zone):
                self._core.expect(number, period, seconds, zone)

    def use_unix_time(self, per_second: float = 1, zone: str = "UTC") -> None:
        """From now on, take numbers as Unix times, so that they have a calendar as datetimes do.

        `per_second` is 1,000 for milliseconds. Lengths of time stay in the numbers' own unit.

        >>> forecaster = ltddm.Forecaster()
        >>> forecaster.use_unix_time()
        >>> firsts = np.arange("2025-01", "2025-08", dtype="M8[M]").astype("M8[s]").astype(int)
        >>> _ = forecaster.learn_many("bills", firsts)
        >>> np.datetime64(round(forecaster.predict_one("bills").time), "s").item()
        datetime.datetime(2025, 8, 1, 0, 0)
        """
        with self._lock:
            self._check_sort(NUMBER, "Unix times are")
            self._zone = self._zone_of(Style("number", zone, as_length(per_second, "per_second")))
            self._familiar = None, None, 0

    def pause(self, stream: Name) -> None:
        """Raise no alarm for `stream` until its next event, and do not learn the wait for it.

        >>> forecaster = ltddm.Forecaster()
        >>> _ = forecaster.learn_many("ping", [0, 60, 120])
        >>> forecaster.pause("ping")
        >>> forecaster.status(9000)["status"].item()
        'paused'
        """
        with self._lock:
            self._core.pause(self._number(stream))

    def forget(self, stream: Name) -> None:
        """Remove `stream` and all that was learned of it.

        >>> forecaster = ltddm.Forecaster()
        >>> _ = forecaster.learn_many(["ping", "pong"], [0, 1])
        >>> forecaster.forget("ping")
        >>> forecaster.streams
        ('pong',)
        """
        with self._lock:
            self._core.forget(number := self._number(stream))
            self._free.append(number)
            del self._numbers[stream], self._names[number]

    def _state(self) -> tuple[Header, Arrays]:
        with self._lock:
            names = self.streams
            header: Header = {"streams": [*names], "styles": self._styles[1:], "style": self._zone}
            arrays = dict(self._core.state([self._numbers[name] for name in names]))
        # These are settings, but JSON has no place for them, and loading needs no list of holidays.
        header["params"] = self.get_params() | {"model": None, "holidays": None}
        if self.holidays is not None:
            place = self.holidays if isinstance(self.holidays, str) else None
            header["holidays"] = [place, self._days.tolist()]
        if self.model is not None:
            kind, own, inner = to_archive(self.model)
            header["model"] = [kind, own]
            arrays |= {_MODEL + name: array for name, array in inner.items()}
        return header, arrays

    def _restore(self, header: Header, arrays: Arrays) -> None:
        if "model" in header:
            from ltddm.network.estimators import LTDDM, TDDM

            inner = {k.removeprefix(_MODEL): v for k, v in arrays.items() if k.startswith(_MODEL)}
            arrays = {k: v for k, v in arrays.items() if not k.startswith(_MODEL)}
            kind, own = header["model"]
            self.model = from_archive(Archive(kind, own, inner), TDDM, LTDDM)
        if "holidays" in header:
            place, days = header["holidays"]
            self._days = np.array(days, np.int64)
            self.holidays = place or self._days.astype("M8[D]").tolist()
            self._core.set_holidays(self._days)
        for fields in header["styles"]:
            if (style := Style(*fields)).type not in (*DATED, "number"):
                raise BadValue(f"unknown type of time {style.type!r}")
            self._zone_of(style)
        self._names = dict(enumerate(map(as_name, header["streams"])))
        self._numbers = {name: number for number, name in self._names.items()}
        if "overdue" in arrays:  # format 1's numbers, which only the core can read
            self._core.restore_format1(**arrays, count=len(self._names))
        else:
            self._core.restore(arrays, len(self._names))
        zones = set(map(self._core.zone, self._names))
        self._zone = header.get("style", max(zones, default=0))
        sorts = {self._styles[zone].sort for zone in {*zones, self._zone}}
        if len(self._numbers) < len(self._names) or len(sorts) > 1:
            raise BadValue("its streams do not match their state")

    def _changes(self, changes: list[Any]) -> list[Change]:
        return [Change(self._names[number], TOLD[code], *times) for number, code, *times in changes]

    def _number(self, stream: Name) -> int:
        if stream not in self._numbers:
            raise BadValue(f"unknown stream {stream!r}")
        return self._numbers[stream]

    @contextmanager
    def _admitting(self, names: list[Name], style: Style) -> Iterator[tuple[Any, int]]:
        """Give the streams' numbers and the zone. New names stay if the core took them."""
        new = [name for name in names if name not in self._numbers]
        if (total := len(self._numbers) + len(new)) > core.MOST_STREAMS:
            raise BadValue(
                f"that makes {total:,} streams, and a forecaster holds {core.MOST_STREAMS:,}: "
                "split them over several, as ltddm.cluster does"
            )
        zone = self._zone
        if names:
            self._check_sort(style, "these times are")
            zone = self._zone_of(style)
            _check_calendar(self._styles[zone], self._days)
        vacant = chain(reversed(self._free), count(len(self._numbers) + len(self._free)))
        fresh = dict(zip(new, vacant, strict=False))
        try:
            yield np.array([fresh.get(n, self._numbers.get(n)) for n in names], np.int64), zone
            self._zone = zone
        finally:  # even after Ctrl-C
            if new and self._core.holds(fresh[new[0]]):
                del self._free[-len(new) :]
                self._numbers |= fresh
                self._names |= {number: name for name, number in fresh.items()}
                self._zone, self._familiar = zone, (None, None, 0)

    def _now(self, now: Time) -> tuple[float, Style]:
        seconds, style = parse(now, "now")
        self._check_sort(style, "now is one of the")
        return seconds, style

    def _check_sort(self, style: Style, what: str) -> None:
        if self._numbers and style.sort != (sort := self._styles[self._zone].sort):
            raise BadType(f"{what} {style.sort}, but this forecaster has learned {sort}")

    def _zone_of(self, style: Style) -> int:
        if style == NUMBER and self._styles[self._zone].type == "number":
            return self._zone  # which may be that of Unix times
        if style not in self._styles:
            changes, shifts = (seconds * style.second for seconds in offsets(style.zone))
            self._core.add_zone(changes, shifts, style.second, style.form())
            self._styles.append(style)
        return self._styles.index(style)


def _check_calendar(style: Style, holidays: Any) -> None:
    if len(holidays) and style == NUMBER:
        raise BadValue("holidays need dates or Unix times, and these times are plain numbers")


def _same(one: Any, other: Any) -> bool:
    """Whether both are models that have learned the same numbers."""
    if not (isinstance(one, Model) and isinstance(other, Model)):
        return False
    ours, theirs = ({k: a.tobytes() for k, a in to_archive(m).arrays.items()} for m in (one, other))
    return ours == theirs
