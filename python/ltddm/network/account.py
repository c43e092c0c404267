"""What a network of hidden timers has found, in sentences.

The core finds what there is to say, with its figures, and each kind of timer has its own words.
"""

import math
from collections.abc import Iterator

import numpy as np

from ltddm import _core
from ltddm.data.times import unix_unit
from ltddm.network import givens, timers
from ltddm.network.fitted import Fitted
from ltddm.network.inputs import Inputs
from ltddm.network.scales import Mark, Scale, Unit, either, figure, source, switch

ALMOST_ALL = 0.95  # a sentence that holds of a smaller share says which
# A sentence says when, and not how much likelier, if it holds of most events and the rate is so
# many times higher, or if its share of the exposure is too small to measure.
MOST, SHARP, SLIVER = 0.5, 10, 0.002
OPEN = 0.02  # a range is open at an end if the exposure beyond is under this share of its own
WIDE, LONG_TAIL = 20, 5  # and if its ends differ by this factor, for the lower and the upper
TRIVIAL = 0.1  # a timer's strength, in nats for each event
MOST_ENDINGS, RARE_ENDING = 5, 0.03  # the second is a share of all that end
CHANCE_ENDING = 0.02  # a stream that is last in a smaller share of its events only happens to be


def describe(fitted: Fitted) -> str:
    """A few sentences for each stream, with the streams that are best foretold first."""
    inputs, effects = fitted.inputs, timers.effects(fitted)
    accounts: dict[int, list[_core.Account]] = {stream: [] for stream in range(len(inputs.streams))}
    for account in sorted(fitted.core.accounts(), key=lambda one: one.output):
        accounts[account.output[0]].append(account)

    def rank(stream: int) -> float:
        return -max((one.nats for one in accounts[stream] if one.events), default=-1)

    lines: list[str] = []
    for stream in sorted(accounts, key=rank):
        lines += [
            line
            for account in accounts[stream]
            for line in _sentences(fitted, account, effects.get(account.output, []))
        ] or [_silence(fitted, stream)]
    lines += _endings(fitted)
    if any(one.forgot for own in accounts.values() for one in own):
        starts = sum(own[0].events for own in accounts.values())
        lines.append(f"the times and shares above are those of {starts:,.0f} remembered events")
    return "\n".join(lines)


def _silence(fitted: Fitted, stream: int) -> str:
    """A sequence's first step is given, so what comes only there was never learned."""
    name = fitted.inputs.streams[stream]
    if stream not in fitted.core.remembered()[0]["source"]:
        return f"{name} never switches"
    return f"{name} starts only at the very beginning"


def _sentences(fitted: Fitted, account: _core.Account, effects: list[_core.Effect]) -> list[str]:
    inputs, mark = fitted.inputs, account.output
    if not account.events:
        return [f"{switch(inputs, mark)} too seldom to say when"] if account.forgot else []
    said = [_finding(inputs, mark, finding) for finding in account.findings]
    said += givens.sentences(inputs, account, effects)
    if account.excluded_by:
        others = either([inputs.streams[stream] for stream in account.excluded_by])
        said.append(f"{source(inputs, mark)} does not start while {others} is ON")
    if said:
        return said
    wait = inputs.clock.spoken(account.exposure / account.events)
    waits = "comes once in" if fitted.core.is_instant(mark[0]) else "is OFF for"
    mean = f"it {'lasts' if mark[1] else waits} {wait} on average"
    if effects and effects[0].strength >= TRIVIAL:
        return [f"no plain rule says when {switch(inputs, mark)}: {mean}"]
    return [f"nothing foretells when {switch(inputs, mark)}: {mean}"]


def _finding(inputs: Inputs, mark: Mark, finding: _core.Finding) -> str:
    """A rule with the share of the events that keep it, or else how much likelier they are."""
    first = finding.conditions[0].timer
    if first.words.gist:
        return timers.worded(first.words.gist, inputs, first, mark)
    share, exposure, verb = finding.share, finding.exposure, "stop" if mark[1] else "start"
    is_sharp = share >= MOST and share * (1 - exposure) >= SHARP * exposure * (1 - share)
    is_rule = share >= ALMOST_ALL or is_sharp or exposure < SLIVER
    when = " ".join(_condition(inputs, mark, one, exposure) for one in finding.conditions)
    if first.on_wall and unix_unit(inputs.clock.origin):
        when += " (UTC)"
    if not is_rule:
        ratio = figure(share * (1 - exposure) / (exposure * (1 - share)), 2)
        return f"{source(inputs, mark)} is {ratio} times as likely to {verb} {when} as otherwise"
    words = f"{switch(inputs, mark)} {when}"
    if share < ALMOST_ALL:
        words += f", for {_percent(share)} of its {verb}s"
    if finding.kept is None or finding.kept >= ALMOST_ALL:
        return words
    if not first.on_wall:
        return f"{words}; {_percent(finding.kept)} of those cues lead to it"
    periods = "hours" if first.unit == Unit.hour else "days"
    return f"{words}; it does so on {_percent(finding.kept)} of those {periods}"


def _condition(inputs: Inputs, mark: Mark, condition: _core.Condition, exposure: float) -> str:
    timer, ranges = condition.timer, condition.ranges
    scale, words = Scale(inputs, timer), timer.words
    if ranges[0][0] == math.inf:
        return timers.worded("before {}", inputs, timer, mark)
    if words.zero and ranges[-1][1] <= 0:
        return timers.worded(words.zero, inputs, timer, mark)
    if ranges == [(0, 0)] and timer.unit == Unit.steps and len(timer.marks) == 1:
        return timers.worded("when {}", inputs, timer, mark)
    count = sum(math.floor(high) - math.ceil(low) + 1 for low, high in ranges)
    degree = "low" if condition.below < condition.above else "high"
    return timers.worded(
        words.own if words.own and timer.marks[-1] == mark else words.range,
        inputs,
        timer,
        mark,
        range=_open(scale, condition, exposure) or scale.ranges(ranges),
        degree="middling" if min(condition.below, condition.above) > 1 - ALMOST_ALL else degree,
        count=count,
        days=f"{count} day{'s' * (count > 1)}",
    )


def _open(scale: Scale, condition: _core.Condition, exposure: float) -> str:
    """Such as "up to 5 min", for a range with an end that says nothing."""
    (low, high), *more = condition.ranges
    if more or scale.unit not in (Unit.steps, Unit.offset) or low == high:
        return ""
    if condition.below < OPEN * exposure and WIDE * low < high:
        return f"up to {scale.ranges([(0, high)]).removeprefix('0 to ')}"
    if condition.above < OPEN * min(exposure, condition.below) and high > LONG_TAIL * low:
        return f"at least {scale.ranges([(low, low)])}"
    return ""


def _endings(fitted: Fitted) -> Iterator[str]:
    """The streams with which most trials end, and how often each is the last when it comes."""
    lasts, starts = np.array(fitted.core.last_counts(), float).reshape(2, -1)
    for stream in np.argsort(-lasts, kind="stable")[:MOST_ENDINGS].tolist():
        share, often = lasts[stream] / lasts.sum(), min(lasts[stream] / max(starts[stream], 1), 1)
        if share >= RARE_ENDING and often >= CHANCE_ENDING:
            yield (
                f"a case ends after {fitted.inputs.streams[stream]} {often:.0%} of the time, which "
                f"makes {share:.0%} of all endings"
            )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
