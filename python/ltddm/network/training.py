"""From data and settings to a trained network."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.events import Events
from ltddm.errors import BadValue
from ltddm.network.schema import Schema, Trial
from ltddm.network.settings import EPOCHS, Settings, entropy
from ltddm.network.trained import Opening, Position, Trained
from ltddm.runtime import progress, threads

Pairs = list[tuple[Events, Events | None]]
NO_PROBES = np.zeros(0, np.int64)


def fit(settings: Settings, pairs: Pairs) -> Trained:
    schema = Schema.of(*pairs[0])
    trials = [schema.trial(*pair) for pair in pairs]
    sequences = [trial.sequence(closed=True) for trial in trials]
    trained = _untrained(settings, schema, trials[0], sequences)
    unfinished = settings.unfinished(len(trials))
    with progress("Fitting") as report:
        control = _core.Control(threads(settings.n_jobs), report)
        if settings.solver == "paper":
            rule = _core.PaperRule(settings.learning_rate, trained.shortest, unfinished)
            epochs = settings.epochs or EPOCHS
            network, history = _core.fit_paper(trained.network, sequences, epochs, rule, control)
        else:
            budget, seed = settings.budget(len(schema.streams)), entropy(settings.seed)
            network, history = _core.fit_likelihood(
                trained.network, sequences, budget, unfinished, seed, control
            )

    control, fresh = _core.Control(threads(settings.n_jobs), None), _core.State()
    predictions = [_core.predict(network, sequence, fresh, control) for sequence in sequences]
    position = Position()
    if len(trials) == 1 and trials[0].events.n_steps:
        sequence, following = sequences[0], predictions[0][1]
        if trials[0].events._ended:  # the next data may begin at the step that closed this
            sequence = trials[0].sequence()
            following = _core.predict(network, sequence, fresh, control)[1]
        playing = _core.replay(network, sequence, fresh, NO_PROBES, control)[3]
        position = Position(trials[0].end, schema.clock.timed, following, playing)

    problem, lengths = _finished(np.concatenate([spans for spans, _ in predictions]))
    counts = np.bincount(problem, minlength=2 * len(schema.streams)).astype(float)
    medians = pd.Series(lengths).groupby(problem).median().reindex(range(len(counts)), fill_value=0)
    if len(trials) > 1 and not counts[::2].any() and not trials[0].events._known_start:
        warnings.warn(
            "no trial has a start, so the wait for its first event is unknown and was not "
            "learned: make the trials with start=",
            stacklevel=3,
        )
    return replace(
        trained,
        network=network,
        opening=_opened(trained.opening, predictions[0][0], 0),
        position=position,
        span_counts=counts,
        span_totals=counts * medians.to_numpy(),
        history=np.array(history),
    )


def partial_fit(settings: Settings, trained: Trained | None, pairs: Pairs, afresh: bool) -> Trained:
    schema = trained.schema if trained else Schema.of(*pairs[0])
    trials = [schema.trial(*pair) for pair in pairs]
    budget = settings.budget(len(schema.streams))
    if trained is None:
        if settings.solver == "likelihood" and budget:
            raise BadValue(
                f"partial_fit recruits no hidden units, so it cannot give hidden={budget}: call "
                "fit first, or use hidden='auto' or solver='paper'"
            )
        trained = _untrained(settings, schema, trials[0], [trial.sequence() for trial in trials])
    if (trained.cues, trained.solver) != (settings.cues, settings.solver):
        raise BadValue("cues or solver has changed since the model was fitted: call fit again")

    # Only a trial's last span is unfinished: a chunk's goes on in the next.
    unfinished = afresh and bool(settings.learn_unfinished)
    rule = (
        _core.PaperRule(settings.learning_rate, trained.shortest, unfinished)
        if settings.solver == "paper"
        else _core.OnlineRule(settings.learning_rate, unfinished)
    )
    with progress("Learning") as report:
        control = _core.Control(threads(settings.n_jobs), report)
        for trial in trials:
            if trial.events.n_steps:
                trained = _learn(trained, trial, afresh, rule, control)
    return trained


def _learn(
    trained: Trained,
    trial: Trial,
    afresh: bool,
    rule: _core.PaperRule | _core.OnlineRule,
    control: _core.Control,
) -> Trained:
    position = Position() if afresh else trained.position
    gap = position.gap_to(trial)
    if gap is None and trial.events._clock.timed:
        if position.timed:
            warnings.warn(
                f"this data starts ({trial.events.start}) before the last that was learned "
                "ended, so the network starts afresh on it",
                stacklevel=4,
            )
        position = Position()
    sequence = position.sequence(trial, gap or 0, closed=afresh)
    spans, _ = _core.predict(trained.network, sequence, position.following, control)
    network, state = _core.learn(trained.network, sequence, position.following, rule, control)

    first = trial.first if position.end is None else position.end
    timed = trial.events._clock.timed if position.end is None else position.timed
    end = first + (gap or 0) + trial.events.n_steps
    problem, lengths = _finished(spans)
    size = len(trained.span_counts)
    return replace(
        trained,
        network=network,
        opening=_opened(trained.opening, spans, first - trained.opening.first),
        position=Position() if afresh else Position(end, timed, state, state),
        span_counts=trained.span_counts + np.bincount(problem, minlength=size),
        span_totals=trained.span_totals + np.bincount(problem, lengths, size),
    )


def _untrained(
    settings: Settings, schema: Schema, first: Trial, sequences: list[_core.Sequence]
) -> Trained:
    streams = len(schema.streams)
    settings.check_size(streams, len(schema.stimuli))
    network = _core.Network(getattr(_core.Cues, settings.cues), streams, len(schema.stimuli))
    shortest = 1.0
    if settings.solver == "paper":
        # Fixed in steps, either would make hidden units switch constantly on a fine clock.
        span = _core.mean_span(sequences)
        shortest = max(span / 10, 1.0)
        bound = settings.initial_rate or 0.1 / (streams * span)
        hidden = settings.budget(streams) or 0
        network = _core.randomized(network, hidden, bound, entropy(settings.seed))
    runs = first.events._runs
    on = np.bincount(runs.stream[runs.on == 0], minlength=streams).astype(float)
    opening = Opening(first.first, first.events._known_start, on, np.full(streams, np.inf))
    none = np.zeros(2 * streams)
    return Trained(
        schema, settings.cues, settings.solver, network, shortest, opening, Position(),
        span_counts=none, span_totals=none, history=np.zeros(0),
    )  # fmt: skip


def _finished(spans: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The finished spans' indices by stream and state, and their lengths."""
    kept = ~np.isnan(spans["actual"])
    return (2 * spans["stream"] + spans["on"])[kept], (spans["actual"] - spans["begin"])[kept]


def _opened(opening: Opening, spans: NDArray[Any], offset: int) -> Opening:
    """Note the first switch of each stream that has shown none yet."""
    if opening.known:
        return opening
    begin = spans["begin"] + offset
    found = np.full_like(opening.switch, np.inf)
    np.minimum.at(found, spans["stream"][begin > 0], begin[begin > 0])
    return replace(opening, switch=np.where(np.isinf(opening.switch), found, opening.switch))
