"""What a network of hidden timers has found, in sentences.

The network says which timers matter. Each figure is then measured on the events that it remembers,
since a phase may be far wider than the events in it.
"""

import math
from calendar import day_abbr
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.times import spoken_range
from ltddm.network import timers
from ltddm.network.fitted import Fitted
from ltddm.network.timers import DAY, HOUR, Mark

Numbers = NDArray[Any]
Ranges = list[tuple[Any, Any]]
Claim = tuple[str, float, Mark | None]  # a sentence, how far it can be relied on, and its cue

HELD = 0.9  # the share of the events that a range holds
LITTLE_WIDER = 1.25  # it holds them all if that widens it by less than this factor
MOSTLY = 0.8  # a claim that is true less often than this says how often
VAGUE = 0.6  # a range that covers more than this share of all the time says nothing
WIDE = 20  # nor does a range of intervals whose ends differ by more than this factor
HOLE = 0.25  # a range is split where it is empty for this share of its width
COMMON = 0.15  # the share of the events that a cue, or a part of a range, needs to be named
TRIVIAL = 0.1  # in nats for each event
FAINT = 0.25  # the weight of a claim with no times, and the least beside a stream's strongest
MOST_CLAIMS = 3  # for each kind of switch
CONVINCING = 8  # the evidence in nats, or else the events, that chance would not give
AFTER_ANY = ("since any", "burst", "habit")
CALENDAR = ("time of day", "time of hour", "weekday", "day of month")
RHYTHMS = ("pace", "echo", "second echo", "time of hour")


def describe(fitted: Fitted) -> str:
    """A few sentences for each stream, with the streams that are best foretold first."""
    past, accounts = _Past(fitted), []
    by_mark = groupby(timers.effects(fitted), lambda effect: (effect.stream, effect.on))
    effects = {mark: list(own) for mark, own in by_mark}
    for stream, name in enumerate(fitted.inputs.streams):
        marks = [mark for mark in ((stream, False), (stream, True)) if len(past.of(mark))]
        said = [pair for mark in marks for pair in past.sentences(mark, effects.get(mark, []))]
        once = " after its first step" * bool(len(past.of((stream, False), given=True)))
        accounts.append(said or [(f"{name} never switches{once}", -1)])
    accounts.sort(key=lambda said: -max(weight for _, weight in said))
    return "\n".join(sentence for said in accounts for sentence, _ in said)


class _Past:
    """The remembered switches, with all trials end to end on one line of steps."""

    def __init__(self, fitted: Fitted) -> None:
        self.inputs, self.clock = fitted.inputs, fitted.inputs.clock
        self.hears_all = fitted.core.cues.name == "all"
        rows, extents = fitted.core.remembered()
        firsts, lengths = np.array(extents, np.int64).reshape(-1, 2).T
        self.length, ends = lengths.sum(), lengths.cumsum()
        self.age, self.step = rows["step"], rows["step"] + firsts[rows["trial"]]
        self.at, self.end = self.age + (ends - lengths)[rows["trial"]], ends[rows["trial"]]
        # A stimulus acts on its own step, and a stream on the next.
        self.heard = self.at + (rows["source"] < len(self.inputs.streams))
        self.code = 2 * rows["source"] + rows["ends"]
        self.counts = np.bincount(self.code)
        self.order = np.argsort(self.heard, kind="stable")
        self.rows: Any = pd.DataFrame(rows).groupby(["source", "ends"]).indices

    def of(self, mark: Mark, given: bool = False) -> Numbers:
        """The rows of one kind of switch. Those on a trial's first step are `given`."""
        rows: Numbers = self.rows.get(mark, np.zeros(0, int))
        return rows if given else rows[self.age[rows] > 0]

    def sentences(self, mark: Mark, effects: list[_core.Effect]) -> list[tuple[str, float]]:
        """The few that say most about one kind of switch, each with its weight."""
        said: dict[Any, tuple[str, float]] = {}  # the weightiest sentence about each cue
        for effect in effects:
            if (strength := timers.strength(effect)) >= TRIVIAL:
                for words, trust, cue in list(self.claims(mark, effect)) or [
                    self.odds(mark, effect)
                ]:
                    # The times since a stream's own start and stop tell the same story.
                    topic = mark if cue and cue[0] == mark[0] else cue or words
                    if strength * trust > said.get(topic, ("", 0))[1]:
                        said[topic] = words, strength * trust
        if best := sorted(said.values(), key=lambda pair: -pair[1])[:MOST_CLAIMS]:
            return [pair for pair in best if pair[1] >= FAINT * best[0][1]]
        own = self.of(mark)
        if mark[1]:
            lengths, _ = self.delays(own, self.of((mark[0], False), given=True))
            usual = f"it lasts {self.clock.spoken(lengths.mean())}"
        else:
            usual = f"it comes once in {self.clock.spoken(self.length / len(own))}"
        return [(f"nothing foretells when {self.name(mark)}: {usual} on average", 0)]

    def claims(self, mark: Mark, effect: _core.Effect) -> Iterator[Claim]:
        """What the timer says of when the switch comes, if it does more than shift the odds."""
        along, own, stream = effect.along, self.of(mark), self.inputs.streams[mark[0]]
        if along.reads == "since":
            delays, _ = self.delays(own, self.of(along.marks[0], given=True))
            yield from self.follows(mark, along.marks[0], delays)
        elif along.reads in AFTER_ANY:
            delays, latest = self.delays(own, self.heard_by(mark, effect))
            codes, counts = np.unique(self.code[latest], return_counts=True)
            reliable = np.maximum(MOSTLY * self.counts[codes], CONVINCING)
            for code in codes[counts >= np.minimum(COMMON * len(own), reliable)]:
                cue = int(code // 2), bool(code % 2)
                yield from self.follows(mark, cue, delays[self.code[latest] == code])
        elif along.reads in CALENDAR and (when := self.schedule(own)):
            yield f"{self.name(mark)} {when}", 1, None
        elif along.reads == "age":
            ranges, _ = _ranges(self.age[own])
            yield f"{self.name(mark)} {self.spoken(ranges)} after the sequence begins", 1, None
        elif along.reads in ("pace", "span pace") and along.marks == [mark]:
            yield f"{stream} keeps to its own recent pace", 2 * FAINT, None
        elif along.reads in ("echo", "second echo"):
            yield f"{stream} repeats its recent pattern", 2 * FAINT, None
        if along.reads in RHYTHMS and not mark[1]:  # these leave the usual interval unsaid
            yield from self.interval(mark)

    def interval(self, mark: Mark) -> Iterator[Claim]:
        """The usual time from one such switch to the next, if there is one."""
        delays, _ = self.delays(self.of(mark), self.of(mark, given=True))
        for words, trust, _ in self.follows(mark, mark, delays):
            yield words, trust * 2 * FAINT, mark

    def odds(self, mark: Mark, effect: _core.Effect) -> Claim:
        """The stretch after a cue in which the odds differ most, or else just what they rest on."""
        along, own = effect.along, self.of(mark)
        stream, verb = self.inputs.streams[mark[0]], "stop" if mark[1] else "start"
        if along.reads == "since" and not mark[1]:
            cue, limits = along.marks[0], np.floor([e for e in along.edges if 1 <= e < math.inf])
            delays = np.sort(self.delays(own, self.of(cue, given=True))[0])
            events = (np.searchsorted(delays, limits, "right") + 1) / (len(own) + 2)
            time = np.array([self.covered(cue, [(1, limit)]) for limit in limits]).clip(1e-12, HELD)
            nats = events * np.log(events / time) + (1 - events) * np.log((1 - events) / (1 - time))
            if len(nats) and nats[best := nats.argmax()] * len(own) >= CONVINCING:
                way = "more" if events[best] > time[best] else "less"
                when = f"within {self.spoken([(limits[best],) * 2])} after {self.name(cue, mark)}"
                return f"{stream} is {way} likely to {verb} {when}", 2 * FAINT, cue
        if along.reads in AFTER_ANY and not mark[1] and (usual := next(self.interval(mark), None)):
            return usual
        names = [timers.reading(self.inputs, one) for one in (along, effect.across) if one.edges]
        return (
            f"how likely {stream} is to {verb} depends on {', and on '.join(names)}",
            FAINT / 2,
            None,
        )

    def name(self, mark: Mark, subject: Mark | None = None) -> str:
        """A switch in words, in a sentence about the `subject`."""
        if subject is None or subject[0] != mark[0]:
            return timers.switch(self.inputs, mark)
        return f"it {'last ' * (mark == subject)}{'stopped' if mark[1] else 'started'}"

    def heard_by(self, mark: Mark, effect: _core.Effect) -> Numbers:
        """In order, the rows of the switches that restart a timer of the time since any switch."""
        marks = effect.along.marks or effect.across.marks * (effect.across.reads == "latest")
        if not marks and self.hears_all:
            return self.order
        codes = [2 * source + ends for source, ends in marks] or [2 * mark[0], 2 * mark[0] + 1]
        return self.order[np.isin(self.code[self.order], codes)]

    def covered(self, cue: Mark, ranges: Ranges) -> float:
        """The share of all steps at which the time since the cue is in the ranges."""
        at, end = (steps[self.of(cue, given=True)] for steps in (self.at, self.end))
        gaps = np.minimum(np.r_[at[1:] + 1, self.length], end) - at
        steps = sum(np.clip(gaps - low, 0, high - low + 1).sum() for low, high in ranges)
        return float(steps / self.length)

    def delays(self, own: Numbers, cues: Numbers) -> tuple[Numbers, Numbers]:
        """For each switch that has a cue before it in its trial: the delay, and the cue's row."""
        before = np.searchsorted(self.heard[cues], self.at[own], "right") - 1
        own, latest = own[before >= 0], cues[before[before >= 0]]
        inside = self.end[own] == self.end[latest]
        return (self.at[own] - self.at[latest])[inside], latest[inside]

    def follows(self, mark: Mark, cue: Mark, delays: Numbers) -> Iterator[Claim]:
        """How long after a cue the switch comes, unless that is at almost any time."""
        if len(delays) < min(CONVINCING, len(self.of(mark)) / 2):
            return
        ranges, count = _ranges(delays)
        share, borne = count / len(self.of(mark)), count / len(self.of(cue, given=True))
        words = f"{self.name(mark)} {self.spoken(ranges)} after {self.name(cue, mark)}"
        words += f", for {_percent(share)} of its {'stops' if mark[1] else 'starts'}" * (
            share < MOSTLY
        )
        if cue[0] == mark[0]:
            if mark[1] or len(ranges) > 1 or ranges[0][1] <= WIDE * ranges[0][0]:
                yield words, share, cue
        elif self.covered(cue, ranges) <= VAGUE * share:
            rarely = f"; {_percent(borne)} of those cues lead to it" * (borne < VAGUE)
            yield words + rarely, min(borne, 1), cue

    def schedule(self, own: Numbers) -> str:
        """Such as "at 04:00 to 04:05 on Mon to Fri", or nothing if there is no such rule."""
        times = pd.DatetimeIndex(self.clock.times(self.step[own])).tz_localize(None)
        seconds = (times - times.normalize()).total_seconds().to_numpy()
        parts, step = [], self.clock.step.total_seconds()
        daily, hourly = (_ranges(seconds % period, step, period)[0] for period in (DAY, HOUR))
        if sum(high - low + step for low, high in daily) <= VAGUE * DAY:
            ends = [(low // 60 * 60, math.ceil(high / 60) * 60) for low, high in daily]
            parts.append(f"at {_listed([[*map(timers.wall_time, pair)] for pair in ends])}")
        elif sum(high - low + step for low, high in hourly) <= VAGUE * HOUR:
            ends = [(low // 60, math.ceil(high / 60)) for low, high in hourly]
            texts = [[f":{end % 60:02.0f}" for end in pair] for pair in ends]
            parts.append(f"at {_listed(texts)} past the hour")
        dates = times.normalize().unique()
        for days, names in (
            (dates.day_of_week, list(day_abbr)),
            (dates.day - 1, [f"day {day + 1}" for day in range(31)]),
        ):
            seen = np.unique(days)
            runs = np.split(seen, np.flatnonzero(np.diff(seen) > 1) + 1)
            nats = (len(dates) - len(seen)) * math.log(len(names) / len(seen))
            if nats >= CONVINCING and len(runs) <= 1 / HOLE:
                parts.append(f"on {_listed([[names[run[0]], names[run[-1]]] for run in runs])}")
                break
        return " ".join(parts)

    def spoken(self, ranges: Ranges) -> str:
        text = " or ".join(spoken_range(*self.clock.lengths(np.array(ends))) for ends in ranges)
        return text if self.clock.timed else f"{text} step{'s' * (text != '1')}"


def _ranges(values: Numbers, step: float = 1, period: float = 0) -> tuple[Ranges, int]:
    """The narrowest range that holds most values, less its holes, and how many it holds.

    With a period, the values are on a circle.
    """
    count, values = math.ceil(HELD * len(values)), np.sort(values)
    line = np.r_[values, values[:-1] + period] if period else values

    def narrowest(size: int) -> tuple[Any, Any]:
        first = np.argmin(line[size - 1 :] - line[: len(line) - size + 1])
        return line[first], line[first + size - 1]

    (low, high), (least, most) = narrowest(count), narrowest(len(values))
    if most - least < LITTLE_WIDER * (high - low):
        low, high = least, most
    held = line[(low <= line) & (line <= high)]
    # A few values leave holes by chance, and neighbouring steps have none between them.
    hole = max(max(HOLE, CONVINCING / count) * (high - low), 2 * step)
    parts = np.split(held, np.flatnonzero(np.diff(held) > hole) + 1)
    if min(map(len, parts)) < COMMON * count:
        parts = [held]
    return [(part[0], part[-1]) for part in parts], len(held)


def _listed(runs: list[list[str]]) -> str:
    return " or ".join(" to ".join(dict.fromkeys(ends)) for ends in runs)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
