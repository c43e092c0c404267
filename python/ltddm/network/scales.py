"""A hidden timer's readings in words, by their unit."""

import math
from calendar import day_abbr, month_abbr
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from ltddm import _core
from ltddm.data.times import UNITS, spoken_range, unix_unit
from ltddm.data.values import Columns
from ltddm.network.inputs import Inputs

Mark = tuple[int, bool]  # a stream or stimulus, and whether it turns OFF
Range = tuple[float, float]
Unit = _core.Unit

MINUTE, HOUR, DAY = 60, 3600, 86400
MOST_NAMED = 4  # things in one list
MOST_DIGITS = 12
# Steps between round numbers, and between round times in seconds. The coarsest come first.
DECIMAL = [factor * 10.0**power for power in range(15, -13, -1) for factor in (5, 1)]
ROUND_TIMES = [
    *(DAY * days for days in DECIMAL if days >= 1),
    *(HOUR * hours for hours in (12, 6, 3, 1)),
    *(unit * count for unit in (MINUTE, 1) for count in (30, 10, 5, 1)),
    *(seconds for seconds in DECIMAL if seconds < 1),
]
LENGTHS = (Unit.steps, Unit.offset, Unit.log_steps)
THINGS = (Unit.mark, Unit.category, Unit.state, Unit.flag)  # whose phases have no order
WHOLE = (Unit.count, Unit.backlog, Unit.weekday, Unit.month)  # whose readings are whole numbers
ON_CLOCK = (Unit.hour, Unit.wall, Unit.week)


def source(inputs: Inputs, mark: Mark) -> str:
    return (*inputs.streams, *inputs.stimuli)[mark[0]]


def switch(inputs: Inputs, mark: Mark) -> str:
    """Such as "pump starts"."""
    return f"{source(inputs, mark)} {'stops' if mark[1] else 'starts'}"


def noun(inputs: Inputs, mark: Mark) -> str:
    return source(inputs, mark) + "'s end" * mark[1]


def figure(value: float, digits: int = 4) -> str:
    """With no exponent where people would write none."""
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def either(names: Sequence[str], most: int = MOST_NAMED) -> str:
    """Such as "a, b or c"."""
    if len(names) > most:
        names = [*names[: most - 1], f"one of {len(names) - most + 1} others"]
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class Scale:
    """The words for one timer's readings."""

    def __init__(self, inputs: Inputs, timer: _core.TimerView) -> None:
        self.inputs, self.clock, self.timer, self.unit = inputs, inputs.clock, timer, timer.unit
        self.edges = [edge for edge in timer.edges if edge < math.inf]
        self.absent = ["missing" if timer.given else "not yet"] * (math.inf in timer.edges)

    @property
    def columns(self) -> Columns:
        return self.inputs.known if self.timer.on_wall else self.inputs.features

    def bounds(self) -> np.ndarray:
        """Of the phases. Lengths of time are in the data's unit, and things have none."""
        edges = np.array(self.timer.edges)
        edges = np.exp(edges) if self.unit == Unit.log_steps else edges
        bounds = np.r_[-np.inf, edges, np.inf] * (self.clock.unit if self.unit in LENGTHS else 1)
        return np.where(self.unit in THINGS, np.nan, bounds)

    @cached_property
    def borders(self) -> list[str]:
        """The first reading of each phase but the first, in as few digits as tell them apart."""
        for digits in range(2 + self.timer.given, MOST_DIGITS):
            words = [self._word(edge, digits) for edge in self.edges]
            if len(set(words)) == len({self._word(edge, MOST_DIGITS) for edge in self.edges}):
                break
        return words

    def beginnings(self) -> list[str]:
        """For each phase, the reading at which it begins."""
        if self.unit in THINGS:
            return self.phases()
        borders = self.borders
        if self.unit in (Unit.number, Unit.offset, Unit.log_steps):
            return [f"under {borders[0]}" if borders else "any", *borders, *self.absent]
        return [self._word(0, 1), *borders, *self.absent]

    def phases(self) -> list[str]:
        """For each phase, all its readings."""
        phases = range(len(self.edges) + 1)
        if self.unit in THINGS:
            return [*(either(self.things_in(k)) or "none" for k in phases), *self.absent]
        return [*(self.between(k, k) for k in phases), *self.absent]

    def things_in(self, phase: int) -> list[str]:
        firsts = [0, *(max(math.ceil(edge), 0) for edge in self.edges), None]
        return self._things()[firsts[phase] : firsts[phase + 1]]

    def between(self, first: int, last: int) -> str:
        """The readings from the beginning of one phase to the end of another."""
        if self.unit in WHOLE and (first or not self.timer.given):
            # A count goes on for ever, and the days of a week or the months of a season do not.
            end = {Unit.weekday: 8, Unit.month: self.timer.of}.get(self.unit, 0)
            firsts = [int(self.unit == Unit.weekday), *map(math.ceil, self.edges), end]
            if firsts[last + 1] > 0:
                return self._span(firsts[first], max(firsts[last + 1] - 1, firsts[first]))
        midnight = self._word(0, 1) if self.unit in ON_CLOCK else ""
        borders = [midnight, *self.borders, midnight]
        low, high = borders[first], borders[last + 1]
        if low and high:
            return f"{low} to {high}"
        return f"{low} or more" if low else f"under {high}" if high else "any"

    def ranges(self, ranges: Sequence[Range]) -> str:
        """Readings from the least to the greatest of each range, rounded outwards."""
        if self.unit in THINGS:
            return either([self._things()[k] for k in _whole(ranges)])
        if self.unit == Unit.month:
            months = [k for k in range(12) if k % self.timer.of in _whole(ranges)]
            return either([month_abbr[k + 1] for k in months], 12)
        words = either([self._span(*ends) for ends in ranges])
        if self.unit in LENGTHS and not self.clock.timed:
            return f"{words} step{'' if words == '1' else 's'}"
        return words

    def landmark(self, low: float, high: float) -> tuple[float, str]:
        """The roundest reading from one to another, and its words."""
        logged, is_length = self.unit == Unit.log_steps, self.unit in LENGTHS
        size = self.clock.unit if is_length else 1
        low, high = (np.exp([low, high]) if logged else np.array([low, high])) * size
        grains = (
            ROUND_TIMES if self.unit in ON_CLOCK or (is_length and self.clock.dated) else DECIMAL
        )
        multiples = (math.ceil(low / grain) * grain for grain in grains)
        value = next((one for one in multiples if one <= high), low) / size
        if is_length and not logged:
            return value, self._length(value, MOST_DIGITS // 2)
        if self.unit in ON_CLOCK:
            return value, self._time(round(value))
        value = math.log(value) if logged else value
        return value, self._word(value, MOST_DIGITS // 2)

    def _things(self) -> list[str]:
        match self.unit:
            case Unit.mark:
                return [*(noun(self.inputs, mark) for mark in self.timer.marks), "nothing"]
            case Unit.category:
                return list(self.columns.categories[self.timer.of] or ())
        return ["OFF", "ON"] if self.unit == Unit.state else ["false", "true"]

    def _span(self, low: float, high: float) -> str:
        if self.unit in LENGTHS:
            ends = np.exp([low, high]) if self.unit == Unit.log_steps else np.array([low, high])
            ends = np.array([math.floor(ends[0].round(3)), math.ceil(ends[1].round(3))])
            return spoken_range(*self.clock.lengths(ends.clip(0)))
        if self.unit in ON_CLOCK:
            low, high = (round(end, 3) / MINUTE for end in (low, high))
            ends = np.array([math.floor(low), math.ceil(high)]) * MINUTE
            return " to ".join(dict.fromkeys(map(self._time, ends.tolist())))
        if self.unit == Unit.share:
            low, high = math.floor(100 * low) / 100, math.ceil(100 * min(high, 1)) / 100
        elif self.unit in WHOLE:
            low, high = round(low), round(high)
        return " to ".join(dict.fromkeys(self._word(end, 3) for end in (low, high)))

    def _word(self, reading: float, digits: int) -> str:
        """The first reading that reaches a value."""
        first = math.ceil(reading)
        match self.unit:
            case Unit.steps | Unit.offset:
                return self._length(first, digits)
            case Unit.log_steps:
                return self._length(math.exp(reading), digits)
            case Unit.hour | Unit.wall | Unit.week:
                step = self.clock.unit / (unix_unit(self.clock.origin) or 1)
                return self._time(math.ceil(math.ceil(round(reading / step, 6)) * step))
            case Unit.weekday:
                return day_abbr[max(first, 1) - 1]
            case Unit.month:
                return "/".join(month_abbr[k + 1] for k in range(first, 12, self.timer.of))
            case Unit.count | Unit.backlog:
                return f"{first:,}"
            case Unit.share:
                return f"{figure(100 * reading, digits)}%"
            case Unit.ratio:
                return f"{figure(reading, digits)}\N{MULTIPLICATION SIGN}"
        return figure(reading, digits)

    def _time(self, seconds: int) -> str:
        """On the wall clock, with its seconds only if it has any."""
        minutes, rest = divmod(seconds % DAY, MINUTE)
        past = f":{minutes % 60:02}" + (f":{rest:02}" if rest else "")
        day = f"{day_abbr[seconds // DAY % 7]} " * (self.unit == Unit.week)
        return past if self.unit == Unit.hour else f"{day}{minutes // 60:02}{past}"

    def _length(self, steps: float, digits: int) -> str:
        """Such as "1 d 2 h". For datetimes, `digits` is the number of units."""
        if steps < 0:
            return f"-{self._length(-steps, digits)}"
        length = round(steps * self.clock.unit, MOST_DIGITS) + 0.0
        if not self.clock.dated:
            return figure(length, digits + 1) + ("" if self.clock.timed else " steps")
        if length < MINUTE:
            return f"{figure(length, digits)} s"
        units = [pair for pair in (*UNITS, (1, "s")) if pair[0] <= length][:digits]
        rest, parts = round(length / units[-1][0]) * units[-1][0], []
        for size, name in (*UNITS, (1, "s")):
            count, rest = divmod(rest, size)
            parts += [f"{count:,} {name}"] * (count > 0)
        return " ".join(parts)


def _whole(ranges: Iterable[Range]) -> list[int]:
    return [k for low, high in ranges for k in range(max(round(low), 0), round(high) + 1)]
