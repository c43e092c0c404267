"""What features, known values and holidays do to a stream, in sentences.

The gains say which values to compare. For a feature they also give the figure, since plain rates
would mostly tell how far a case has come. For what is known ahead the figure is from plain rates,
since the timers of a stream's recent past take over much of the effect of a quiet day.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ltddm import _core
from ltddm.network import timers
from ltddm.network.inputs import Inputs
from ltddm.network.scales import THINGS, Mark, Scale, either, figure, source

MOST_SENTENCES = 3  # for one kind of switch
NOTABLE = 1.2  # the least ratio of two gains that is worth a sentence
ALIKE = 1.1  # and the greatest of two that are spoken of as one
DEVIATIONS = 2  # by which it must exceed the noise of its two counts
FEWEST = 5  # events that a phase had, or would have had at the usual gain, for it to be spoken of


class Profile(NamedTuple):
    """One timer's part in a table. In a pair, it is the mean over the other's events."""

    timer: _core.TimerView
    log_gains: np.ndarray
    events: np.ndarray


def sentences(inputs: Inputs, account: _core.Account, effects: list[_core.Effect]) -> list[str]:
    """One for each of the values that matter most. `effects` are the strongest first."""
    profiles: dict[str, list[Profile]] = {}
    for profile in (one for effect in effects for one in _profiles(effect) if one.timer.given):
        profiles.setdefault(_key(profile.timer), []).append(profile)
    known = {_key(rates.timer): rates for rates in account.known}
    said = (_contrast(inputs, account.output, own, known.get(key)) for key, own in profiles.items())
    return list(filter(None, said))[:MOST_SENTENCES]


def _key(timer: _core.TimerView) -> str:
    return f"{timer.reads} {timer.of}"


def _profiles(effect: _core.Effect) -> Iterator[Profile]:
    shape = -1, len(effect.along.edges) + 1
    logs, events = np.log(effect.gains).reshape(shape), np.reshape(effect.events, shape)
    for timer, own, counts in (effect.along, logs, events), (effect.across, logs.T, events.T):
        weights = counts.sum(axis=1) + 1 / len(counts)
        yield Profile(timer, np.average(own, 0, weights), counts.sum(axis=0))


def _summed(profiles: list[Profile], rates: _core.Rates | None) -> Profile:
    """Of all the tables that read one value, in the phases of the finest."""
    alike = (one for one in profiles if not rates or one.timer.edges == rates.timer.edges)
    finest = max(alike, key=lambda one: len(one.events))
    firsts = [-np.inf, *finest.timer.edges]
    logs = [one.log_gains[np.searchsorted(one.timer.edges, firsts, "right")] for one in profiles]
    return finest._replace(log_gains=np.sum(logs, axis=0))


def _contrast(
    inputs: Inputs, mark: Mark, profiles: list[Profile], rates: _core.Rates | None
) -> str:
    """The phases of the highest and the lowest gain, each with those that are much like it."""
    timer, logs, events = _summed(profiles, rates)
    # A phase with no events has a low gain only if it should have had some.
    usual = np.average(logs, weights=events + 1 / len(events))
    shown = (events >= FEWEST) | (logs < usual - math.log(FEWEST))
    shown[-1] &= timer.edges[-1] < np.inf  # a missing value mostly tells which events have come
    if not len(phases := np.flatnonzero(shown)):
        return ""
    most, least = phases[logs[phases].argmax()], phases[logs[phases].argmin()]
    if (contrast := logs[most] - logs[least]) < math.log(NOTABLE):
        return ""
    like = min(math.log(ALIKE), contrast / FEWEST)
    high = _around(timer, shown & (logs >= logs[most] - like), most)
    low = _around(timer, shown & (logs <= logs[least] + like), least)
    stream, verb = source(inputs, mark), "stop" if mark[1] else "start"
    if not events[low].any():
        return f"{stream} does not {verb} {_when(inputs, timer, low)}"
    if rates:
        events, exposures = np.array(rates.events), np.array(rates.exposures)
        if not all(events[own].any() and exposures[own].any() for own in (high, low)):
            return ""
        levels = [math.log(events[own].sum() / exposures[own].sum()) for own in (high, low)]
    else:
        levels = [np.average(logs[own], weights=events[own] + 1) for own in (high, low)]
    noise = math.sqrt(sum(1 / (events[own].sum() + 1) for own in (high, low)))
    if (contrast := levels[0] - levels[1]) < max(DEVIATIONS * noise, math.log(NOTABLE)):
        return ""
    return (
        f"{stream} is {figure(math.exp(contrast), 2)} times as likely to {verb} "
        f"{_when(inputs, timer, high)} as {_when(inputs, timer, low)}"
    ) + ("" if rates else ", other things being equal")


def _around(timer: _core.TimerView, alike: np.ndarray, phase: int) -> np.ndarray:
    """The phases that are alike, which for numbers must be an unbroken run."""
    runs = np.cumsum(~alike)
    return np.flatnonzero(alike & ((runs == runs[phase]) | (timer.unit in THINGS)))


def _when(inputs: Inputs, timer: _core.TimerView, phases: np.ndarray) -> str:
    scale, first, last = Scale(inputs, timer), phases[0], phases[-1]
    if timer.unit in THINGS:
        words = either([name for phase in phases for name in scale.things_in(phase)])
    else:
        words = scale.between(first, last)
    template = timer.words.zero if last == 0 and timer.words.zero else timer.words.range
    return timers.worded(template, inputs, timer, range=words)
