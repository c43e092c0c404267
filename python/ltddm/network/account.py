"""What a network of hidden timers has found, in sentences.

The network says which timers matter. Each figure is then measured on the events that it remembers,
since a phase may be far wider than the events in it.
"""

import math
from calendar import day_abbr
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.times import spoken_range, unix_unit
from ltddm.network import givens, timers
from ltddm.network.fitted import Fitted
from ltddm.network.past import COMMON, CONVINCING, HELD, Numbers, Past, Ranges, usual
from ltddm.network.timers import DAY, HOUR, Mark

MOSTLY = 0.8  # a claim that is true less often than this says how often
VAGUE = 0.6  # a range that covers more than this share of all the time says nothing
VAGUE_IN_HOUR = 0.25  # likewise, since working hours are broad but minutes past the hour are not
WIDE = 20  # nor does a range of intervals whose ends differ by more than this factor
TRIVIAL = 0.1  # in nats for each event
HINT, FAINT = 0.5, 0.125  # the weights of a claim with no times, and of one that only names timers
MINOR = 0.25  # the least weight beside a stream's strongest
OFTEN = 12  # starts a day, at a stream's usual interval
FEWEST = 4  # events: any pattern in fewer may be chance
MOST_ENDINGS, RARE_ENDING = 5, 0.03  # the second is a share of all that end
MOST_CLAIMS, MOST_RUNS_OF_DAYS = 3, 4
AFTER_ANY = ("since any", "burst", "habit", "latest")
TIMES = ("time of day", "time of hour", "time of week", "own time")
CALENDAR = (*TIMES, "weekday", "day of month", "days left")
PERIODS = {"rota": "days", "season": "months"}
RHYTHMS = ("pace", "echo", "second echo", "time of hour", "time of week")


class Claim(NamedTuple):
    words: str
    weight: float  # how far it can be relied on
    cue: Mark | None = None


def describe(fitted: Fitted) -> str:
    """A few sentences for each stream, with the streams that are best foretold first."""
    past, effects, accounts = Past(fitted), defaultdict(list), []
    for effect in timers.effects(fitted):
        effects[effect.stream, effect.on].append(effect)
    for stream, name in enumerate(fitted.inputs.streams):
        switches = (_Switch(fitted, past, (stream, ends)) for ends in (False, True))
        said = [claim for one in switches for claim in one.sentences(effects[one.mark])]
        once = " after its first step" if len(past.of((stream, False))) else ""
        accounts.append(said or [Claim(f"{name} never switches{once}", -1)])
    accounts.sort(key=lambda said: -max(claim.weight for claim in said))
    words = [claim.words for said in accounts for claim in said]
    return "\n".join([*words, *_endings(fitted)])


def _endings(fitted: Fitted) -> Iterator[str]:
    """The streams with which most trials end, and how often each is the last when it comes."""
    lasts, starts = np.array(fitted.core.last_counts(), float).reshape(2, -1)
    for stream in np.argsort(-lasts, kind="stable")[:MOST_ENDINGS].tolist():
        if (share := lasts[stream] / lasts.sum()) >= RARE_ENDING:
            often = min(lasts[stream] / max(starts[stream], 1), 1)
            yield (
                f"a case ends after {fitted.inputs.streams[stream]} {often:.0%} of the time, which "
                f"makes {share:.0%} of all endings"
            )


class _Switch:
    """One kind of switch of one stream, and what can be said of when it comes."""

    def __init__(self, fitted: Fitted, past: Past, mark: Mark) -> None:
        self.fitted, self.clock, self.past = fitted, fitted.inputs.clock, past
        self.unix = unix_unit(self.clock.origin)
        self.step = self.clock.unit / (self.unix or 1)  # in seconds, where there is a calendar
        self.mark, (self.source, self.ends) = mark, mark
        self.stream, self.name = fitted.inputs.streams[mark[0]], timers.switch(fitted.inputs, mark)
        self.verb = "stop" if self.ends else "start"
        self.rows = past.of(mark)[past.age[past.of(mark)] > 0]  # a trial's first step is given

    def sentences(self, effects: list[_core.Effect]) -> list[Claim]:
        """What times the switch, and then what the user's own values do to it."""
        if not len(self.rows):
            return []
        given = givens.sentences(self.fitted.inputs, self.mark, effects)
        timed = self.timing([one for one in effects if not timers.is_given(one.along)], bool(given))
        return timed + [Claim(words, 0) for words in given]

    def timing(self, effects: list[_core.Effect], has_more: bool) -> list[Claim]:
        """The weightiest claim about each of the few cues that say most."""
        said: dict[Mark | str, Claim] = {}
        for effect in effects:
            if (strength := timers.strength(effect)) < TRIVIAL or len(self.rows) < FEWEST:
                continue
            for words, trust, cue in list(self.claims(effect)) or [self.odds(effect)]:
                # A timetable, and the times since a stream's own start and stop, tell one story.
                topic = self.mark if cue and cue[0] == self.source else cue or words
                if topic not in said or strength * trust > said[topic].weight:
                    said[topic] = Claim(words, strength * trust)
        if best := sorted(said.values(), key=lambda claim: -claim.weight)[:MOST_CLAIMS]:
            return [claim for claim in best if claim.weight >= MINOR * best[0].weight]
        other, count = self.past.companion(self.rows)
        if count >= max(MOSTLY * len(self.rows), CONVINCING):  # by a gate, which is no effect
            return [Claim(f"{self.name} when {self.named(other)}", 0)]
        if has_more:
            return []
        mean = f"it comes once in {self.clock.spoken(self.past.length / len(self.rows))}"
        if self.ends:
            mean = f"it lasts {self.clock.spoken(self.since((self.source, False)).mean())}"
        return [Claim(f"nothing foretells when {self.name}: {mean} on average", 0)]

    def claims(self, effect: _core.Effect) -> Iterator[Claim]:
        """What a timer says of when the switch comes, if it does more than shift the odds."""
        reads, marks = effect.along.reads, effect.along.marks
        if reads in ("since", "rest", "cycle"):
            yield from self.follows(marks[0], self.since(marks[0]))
        elif reads == "delay":
            if ((delays := self.since(marks[0])) > effect.along.period / 2).all():
                yield from self.follows(marks[0], delays)  # no cue came while one was under way
            delay = self.spoken([(effect.along.period,) * 2])
            yield Claim(f"{self.name} about {delay} after {self.named(marks[0])}", 1, marks[0])
        elif reads == "lag":
            words = f"{self.name} after {self.named(marks[0])}, with a delay that drifts"
            yield Claim(words, 1, marks[0])
        elif reads == "total":
            total = round(effect.along.period)
            amount = self.spoken([(total, total)]) if timers.in_steps(effect.along) else total
            what = timers.reading(self.fitted.inputs, effect.along)
            since = self.named(
                (self.source, not self.ends and (self.source, True) in self.past.rows)
            )
            yield Claim(f"{self.name} once {what} comes to about {amount} since {since}", 1)
        elif reads == "backlog" and marks[1] == self.mark:
            how = (
                "only after {} again" if effect.along.period == 1 else "once for each time that {}"
            )
            yield Claim(f"{self.name} {how.format(self.named(marks[0]))}", HINT)
        elif reads == "backlog" and len(effect.gains) == 2 and self.mark not in marks:
            first, then = map(self.named, marks if np.argmax(effect.gains) else marks[::-1])
            yield Claim(f"{self.name} more often after {first} and before {then}", HINT)
        elif reads in AFTER_ANY:
            for cue, delays in self.past.by_latest(self.rows, marks).items():
                reliable = max(MOSTLY * len(self.past.of(cue)), CONVINCING)
                if len(delays) >= min(COMMON * len(self.rows), reliable):
                    yield from self.follows(cue, delays)
        elif reads in CALENDAR and (when := self.schedule()):
            # The hours of a stream that starts many times a day leave its interval unsaid.
            intervals = self.since(self.mark)  # none, if it comes once in each trial
            usual_interval = np.median(intervals) * self.step if len(intervals) else DAY
            hourly = when.startswith("at :")
            whole = when.startswith("at") and hourly == (usual_interval < DAY / OFTEN)
            yield Claim(f"{self.name} {when}", 1, self.mark if whole else None)
        elif reads in PERIODS:
            period = f"{effect.along.of} {PERIODS[reads]}"  # without which its hours would mislead
            yield Claim(f"{self.stream} keeps to a period of {period}", 1 / MINOR)
        elif reads == "age":
            ranges, _ = usual(self.past.age[self.rows])
            yield Claim(f"{self.name} {self.spoken(ranges)} after the sequence begins", 1)
        elif reads in ("pace", "span pace") and marks == [self.mark]:
            lengths = self.since((self.source, False))
            if not self.ends or len(np.unique(lengths)) > 1:  # a fixed length has no pace
                yield Claim(f"{self.stream} keeps to its own recent pace", HINT)
            if self.ends:
                yield from self.follows((self.source, False), lengths)
        elif reads in ("echo", "second echo"):
            yield Claim(f"{self.stream} repeats its recent pattern", HINT)
        if reads in RHYTHMS:  # these leave the usual interval unsaid
            yield from self.interval()

    def odds(self, effect: _core.Effect) -> Claim:
        """The stretch after a cue in which the odds differ most, or else just what they rest on."""
        along, count = effect.along, len(self.rows)
        if along.reads == "since" and not self.ends:
            cue, limits = along.marks[0], np.floor([e for e in along.edges if 1 <= e < math.inf])
            # The shares of the events, and of all the time, that are within each limit of a cue.
            events = (np.searchsorted(np.sort(self.since(cue)), limits, "right") + 1) / (count + 2)
            time = np.clip([self.past.covered(cue, [(1, limit)]) for limit in limits], 1e-12, HELD)
            nats = events * np.log(events / time) + (1 - events) * np.log((1 - events) / (1 - time))
            if len(nats) and nats[best := nats.argmax()] * count >= CONVINCING:
                way = "more" if events[best] > time[best] else "less"
                when = f"within {self.spoken([(limits[best],) * 2])} after {self.named(cue)}"
                return Claim(f"{self.stream} is {way} likely to start {when}", HINT, cue)
        if along.reads in AFTER_ANY and (interval := next(self.interval(), None)):
            return interval
        read = (one for one in (along, effect.across) if one.edges)
        causes = ", and on ".join(timers.reading(self.fitted.inputs, one) for one in read)
        return Claim(f"how likely {self.stream} is to {self.verb} depends on {causes}", FAINT)

    def interval(self) -> Iterator[Claim]:
        """The usual time from one start to the next, if there is one."""
        if not self.ends:
            yield from self.follows(self.mark, self.since(self.mark))

    def follows(self, cue: Mark, delays: Numbers) -> Iterator[Claim]:
        """How long after a cue the switch comes, unless that is at almost any time."""
        if len(delays) < min(CONVINCING, len(self.rows) / 2):
            return
        ranges, count = usual(delays)
        share, borne = count / len(self.rows), count / len(self.past.of(cue))
        words = f"{self.name} {self.spoken(ranges)} after {self.named(cue)}"
        if share < MOSTLY:
            words += f", for {_percent(share)} of its {self.verb}s"
        if cue[0] == self.source:
            if self.ends or len(ranges) > 1 or ranges[0][1] <= WIDE * ranges[0][0]:
                # A stream's own interval says less than a timetable or a cue would.
                yield Claim(words, share * (HINT if cue == self.mark else 1), cue)
        elif self.past.covered(cue, ranges) <= VAGUE * share:
            rarely = f"; {_percent(borne)} of those cues lead to it" if borne < VAGUE else ""
            yield Claim(words + rarely, min(borne, 1), cue)

    def schedule(self) -> str:
        """Such as "at 04:00 to 04:05 on Mon to Fri", or nothing if there is no such rule."""
        own = self.clock.times(self.past.step[self.rows])
        times = pd.DatetimeIndex((own / self.unix * 1e3).to_numpy("M8[ms]") if self.unix else own)
        times = times.tz_localize(None)
        dates = times.normalize().unique()
        seconds = (times - times.normalize()).total_seconds().to_numpy()
        at = _times(seconds, self.step, DAY) or _times(seconds, self.step, HOUR)
        days = [f"day {day + 1}" for day in range(31)]
        on = _days(dates.day_of_week, list(day_abbr)) or _days(dates.day - 1, days)
        if dates.is_month_end.all() and len(dates) >= FEWEST:
            on = "on the last day of the month"
        when = f"{at} {on}".strip()
        return f"{when} (UTC)" if when and self.unix else when

    def since(self, cue: Mark) -> Numbers:
        return self.past.delays(self.rows, self.past.of(cue))[0]

    def named(self, cue: Mark) -> str:
        if cue[0] != self.source:
            return timers.switch(self.fitted.inputs, cue)
        return f"it {'last ' if cue == self.mark else ''}{'stopped' if cue[1] else 'started'}"

    def spoken(self, ranges: Ranges) -> str:
        text = " or ".join(spoken_range(*self.clock.lengths(np.array(ends))) for ends in ranges)
        return text if self.clock.timed else f"{text} step{'' if text == '1' else 's'}"


def _times(seconds: Numbers, step: float, period: int) -> str:
    """The times of day or past the hour that these are, unless chance would have put them so."""
    ranges, count = usual(seconds % period, step, period)
    covered = sum(high - low + step for low, high in ranges) / period
    vague = VAGUE if period == DAY else VAGUE_IN_HOUR
    if covered > vague or (count - 2 * len(ranges)) * -math.log(covered) < CONVINCING:
        return ""
    minutes = [(low // 60 * 60, math.ceil(high / 60) * 60) for low, high in ranges]
    if period == DAY:
        return f"at {_listed([[timers.wall_time(end) for end in ends] for ends in minutes])}"
    texts = [[f":{end // 60 % 60:02.0f}" for end in ends] for ends in minutes]
    return f"at {_listed(texts)} past the hour"


def _days(days: pd.Index, names: list[str]) -> str:
    """The days of the week or month that these are, unless chance would have left out the rest."""
    seen = np.unique(days)
    runs = np.split(seen, np.flatnonzero(np.diff(seen) > 1) + 1)
    nats = (len(days) - len(seen)) * math.log(len(names) / len(seen))
    if nats < CONVINCING or len(runs) > MOST_RUNS_OF_DAYS:
        return ""
    return f"on {_listed([[names[run[0]], names[run[-1]]] for run in runs])}"


def _listed(runs: list[list[str]]) -> str:
    return " or ".join(" to ".join(dict.fromkeys(ends)) for ends in runs)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
