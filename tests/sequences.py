"""Made-up data and measures for the network's tests."""

import numpy as np

from ltddm import LTDDM, TDDM, Events


def rhythm(spans, repeats=1):
    """From (steps OFF, steps ON) pairs."""
    lengths = np.ravel(spans)
    return np.tile(np.repeat(np.arange(len(lengths)) % 2, lengths), repeats)


def random_streams(rng, steps, streams):
    """Each switches at its own pace, and may start ON."""
    flips = rng.random((steps, streams)) < rng.uniform(0.03, 0.4, streams)
    flips[0] = rng.random(streams) < 0.3
    return (flips.cumsum(axis=0) % 2).astype(np.uint8)


def random_cycle(rng):
    count = rng.integers(2, 7)
    return np.column_stack([rng.integers(3, 40, count), rng.integers(1, 8, count)])


def onsets(events, stream=0):
    return np.flatnonzero(np.diff(events.to_array()[:, stream].astype(int), prepend=0) > 0)


def rates(model):
    """In the core's order, with the complements."""
    fields = model.fitted_.core.save()
    return (
        fields["network.rates"]
        if model.fitted_.core.has_rates
        else np.exp(fields["network.table.gains"])
    )


def shortest(model):
    """The fewest steps at which the paper's rule aims a hidden span."""
    return model.fitted_.core.save()["model.shortest"][0]


def log(**times):
    return Events.from_times(times, step=1)


def onset_errors(model, past, later):
    rows = model.fit(past).predict(later).dropna(subset="actual").query("kind == 'on'")
    return (rows["predicted"] - rows["actual"]).abs().groupby(rows["stream"]).mean()


def against_timer(past, later, **settings):
    plain = onset_errors(TDDM(cues="none"), past, later)
    return onset_errors(LTDDM(**settings), past, later) / plain


def cut(events, step):
    return events[:step], events[step:]
