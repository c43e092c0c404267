"""The peer for whole sequences: a recurrent point process in Keras, compiled with XLA.

A GRU reads the events in order. After each, it gives the chance that another follows in the same
step, a mixture of log-normals for the gap otherwise, and the next event's stream given that gap.
Its likelihood is the same quantity as ltddm's: the probability of the very steps of the events.
"""

import math
import os
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltddm import Events
from tasks import Sequences, spans, wall_clock

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
import keras
import tensorflow as tf

# These were chosen on the dev splits, for likelihood first and then for time.
UNITS, COMPONENTS = 64, 32
KNOTS = 16  # a gap is also shown to the network as its place among this many quantiles
LANES, LENGTH = 16, 32  # a batch is this many stretches of this many events
MOST_BATCHES = 256  # in an epoch; large data gets more lanes, which is quicker for each event
RATE, DECAY, CLIP = 0.01, 0.01, 1.0
FIRST_TIE = -3  # where the logit of a tie starts
AVERAGED = 0.7  # the weights that are scored are a moving average over this share of an epoch
GAIN = 0.001  # an epoch is only better if it gains this many nats for each dev event
PATIENCE, HALVINGS = 2, 3  # the rate halves after so many epochs without gain, so many times
NARROW = 0.1  # a step narrower than this, in deviations, takes its probability from the density
NEVER = -1e9  # the logit of what cannot happen


class Peaks(NamedTuple):
    """How the mixture is set up, which is the one setting that is chosen for each set."""

    spread: float  # where the log deviations start
    pace: float  # how fast the means move beside the other outputs; sharp peaks need slow means


BROAD, SHARP = Peaks(-1.5, 1), Peaks(-2.5, 0.05)
# On taobao, broad peaks end 0.008 nats higher on dev, but need over twice the epochs.
PEAKS = dict.fromkeys(("taxi", "earthquake", "hippocampus"), BROAD) | dict.fromkeys(
    ("taobao", "helpdesk", "groove", "badges", "sepsis"), SHARP
)


class Rows(NamedTuple):
    """Trials end to end, with a row for each event that says what follows it."""

    seen: np.ndarray  # the event itself: its stream, its gap and the clock
    first: np.ndarray  # whether it starts a trial
    later: np.ndarray  # the streams that may still follow in the same step, since chords are sorted
    given: np.ndarray  # whether it lies in the first step, which is not predicted
    tied: np.ndarray  # whether the next event is in the same step
    waited: np.ndarray  # whether the next event is in a later step
    middle: np.ndarray  # the middle and the width of that step, in standardised log time
    width: np.ndarray
    when: np.ndarray  # the next event's gap and clock
    stream: np.ndarray  # the next event's stream


class Encoder:
    """Turns trials into rows, on scales that it takes from the training trials."""

    def __init__(self, trials: list[Events]) -> None:
        self.n_streams = len(trials[0].names)
        events = table(trials)
        logs = np.log(events["gap"][events["gap"] > 0])
        self.mean, self.deviation = logs.mean(), logs.std()
        self.knots = np.unique(np.quantile(logs, np.linspace(0, 1, KNOTS + 1)))
        standard = (logs - self.mean) / self.deviation
        self.centres = np.quantile(standard, np.linspace(0.01, 0.99, COMPONENTS))
        # A few events last more than one step. Each stream has a constant chance of staying ON.
        counts = events.groupby("stream")[["stayed", "ended"]].sum()
        counts = counts.reindex(range(self.n_streams), fill_value=0) + 0.5
        self.staying = (counts["stayed"] / counts.sum(axis=1)).to_numpy()

    def durations(self, events: pd.DataFrame) -> float:
        """The log probability of how long the events last."""
        stay = self.staying[events["stream"]]
        return float(events["stayed"] @ np.log(stay) + events["ended"] @ np.log1p(-stay))

    def rows(self, events: pd.DataFrame) -> Rows:
        gap, stream, first = (events[name].to_numpy() for name in ("gap", "stream", "first"))
        log = np.log(gap.clip(1))
        places = ((log[:, None] - self.knots[:-1]) / np.diff(self.knots)).clip(0, 1) - 0.5
        when = [(log - self.mean) / self.deviation, gap == 0, places]
        if "hour" in events:
            turns = np.outer(events["hour"], [1, 2, 3]) * (2 * math.pi / 24)
            when += [np.sin(turns), np.cos(turns), np.eye(7)[events["weekday"]]]
        when = np.column_stack(when)
        # A gap of one step takes all the mass below it, so that the gaps' chances sum to 1.
        low, high = np.log(np.where(gap > 1, gap - 0.5, 1e-30)), np.log(gap + 0.5)

        def following(values: np.ndarray) -> np.ndarray:
            return np.roll(values, -1, axis=0)

        rows = Rows(
            seen=np.column_stack([np.eye(self.n_streams)[stream], when, first]),
            first=first,
            later=np.arange(self.n_streams) > stream[:, None],
            given=events["on"] == 0,
            tied=following((gap == 0) & ~first),
            waited=following(gap > 0),
            middle=following(((low + high) / 2 - self.mean) / self.deviation),
            width=following((high - low) / self.deviation),
            when=following(when),
            stream=following(np.eye(self.n_streams)[stream]),
        )
        return Rows(*(np.asarray(part, np.float32) for part in rows))


def table(trials: list[Events]) -> pd.DataFrame:
    """A row for each event, in order of trial, time and stream."""
    parts = []
    for number, trial in enumerate(trials):
        stream, on, off = spans(trial)
        part = {
            "trial": np.full(len(on), number),
            "stream": stream,
            "on": on,
            "gap": np.diff(on, prepend=0),
            "first": np.arange(len(on)) == 0,
            "stayed": off - on - 1,
            "ended": off < trial.n_steps,
        }
        parts.append(part | wall_clock(trial, on))
    return pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})


def log_mass(middle: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """The log of a standard normal's probability for an interval, however narrow."""
    density = -(middle**2 + math.log(2 * math.pi)) / 2 + tf.math.log(width)
    narrow = density + tf.math.log1p(width**2 * tf.maximum(middle**2 - 1, -1) / 24)
    near, far = ((tf.abs(middle) + side * width / 2) / math.sqrt(2) for side in (-1, 1))
    wide = tf.math.log((tf.math.erfc(near) - tf.math.erfc(far)) / 2 + 1e-30)
    return tf.where(width < NARROW, narrow, wide)


class PointProcess(keras.Model):
    def __init__(self, encoder: Encoder, peaks: Peaks) -> None:
        super().__init__()
        self.pace = peaks.pace
        dense, constant = keras.layers.Dense, keras.initializers.Constant
        self.inward = dense(3 * UNITS)
        self.loop = self.add_weight((UNITS, 3 * UNITS), "orthogonal")
        # The components start on the quantiles of the gaps, which saves many epochs.
        start = np.r_[
            FIRST_TIE, [0] * COMPONENTS, encoder.centres / peaks.pace, [peaks.spread] * COMPONENTS
        ]
        self.timing = dense(
            len(start), kernel_initializer="zeros", bias_initializer=constant(start)
        )
        self.marking = keras.Sequential([dense(UNITS, "relu"), dense(encoder.n_streams)])

    def remember(self, state: tf.Tensor, event: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        """One step of a GRU that forgets all at the start of a trial.

        So trials can lie end to end, with no padding and one shape to compile. The inputs are
        multiplied out before the loop, which Keras's own GRU does not do on a CPU.
        """
        inward, first = event
        state *= 1 - first[:, None]
        ours, theirs = tf.split(inward, 3, -1), tf.split(state @ self.loop, 3, -1)
        keep, reset = tf.sigmoid(ours[0] + theirs[0]), tf.sigmoid(ours[1] + theirs[1])
        return keep * state + (1 - keep) * tf.tanh(ours[2] + reset * theirs[2])

    def call(self, rows: Rows, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The log probability of what follows each row, by place and lane, and the last state."""
        states = tf.scan(self.remember, (self.inward(rows.seen), rows.first), state)
        tie, weights, means, spreads = tf.split(self.timing(states), [1, *[COMPONENTS] * 3], -1)
        tie = tf.where(tf.reduce_any(rows.later > 0, -1), tie[..., 0], NEVER)
        sharpness = tf.exp(-spreads)
        masses = log_mass(
            (rows.middle[..., None] - self.pace * means) * sharpness,
            rows.width[..., None] * sharpness,
        )
        gap = tf.reduce_logsumexp(tf.nn.log_softmax(weights) + masses, -1)
        logits = self.marking(tf.concat([states, rows.when], -1))
        logits += NEVER * rows.tied[..., None] * (1 - rows.later)
        stream = tf.reduce_sum(rows.stream * tf.nn.log_softmax(logits), -1)
        chord = rows.tied * (tf.math.log_sigmoid(tie) + stream)
        chord += (1 - rows.tied) * tf.math.log_sigmoid(-tie)
        return (1 - rows.given) * chord + rows.waited * (gap + stream), states[-1]


def one_lane(rows: Rows) -> Rows:
    return Rows(*(tf.constant(part[:, None]) for part in rows))


def batches(rows: Rows, trial: np.ndarray, random: np.random.Generator) -> list[Rows]:
    """The trials in a new order, cut into lanes. A lane goes on from one batch to the next."""
    order = np.argsort(random.permutation(trial.max() + 1)[trial], kind="stable")
    lanes = max(LANES, len(order) // (LENGTH * MOST_BATCHES))
    whole = len(order) - len(order) % (lanes * LENGTH)
    places = order[:whole].reshape(lanes, -1, LENGTH).transpose(1, 2, 0)
    return [Rows(*batch) for batch in zip(*(part[places] for part in rows), strict=True)]


def train(task: Sequences, seed: int = 0) -> pd.DataFrame:
    """Train until dev stops gaining. There is a row for each epoch.

    Its `seconds` are the epoch's CPU time, without preparing the data, compiling or scoring.
    """
    tf.config.threading.set_intra_op_parallelism_threads(1)  # more only cost more CPU time
    tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.utils.set_random_seed(seed)
    random = np.random.default_rng(seed)
    encoder, events = Encoder(task.train), table(task.train)
    rows, trial = encoder.rows(events), events["trial"].to_numpy()
    model, average = (PointProcess(encoder, PEAKS[task.name]) for _ in range(2))
    epoch = batches(rows, trial, random)
    example, rest = epoch[0], tf.zeros((epoch[0].first.shape[1], UNITS))
    for network in (model, average):
        network(Rows(*map(tf.constant, example)), rest)
    optimizer = keras.optimizers.AdamW(RATE, weight_decay=DECAY, global_clipnorm=CLIP)
    optimizer.build(model.trainable_variables)

    @tf.function(jit_compile=True)
    def step(batch: Rows, state: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logs, state = model(batch, state)
            loss = -tf.reduce_mean(logs)
        optimizer.apply(tape.gradient(loss, model.trainable_variables))
        share = 1 / (
            1 + AVERAGED * tf.minimum(tf.cast(optimizer.iterations, tf.float32), len(epoch))
        )
        for mean, weight in zip(average.weights, model.weights, strict=True):
            mean.assign_add(share * (weight - mean))
        return state

    @tf.function(jit_compile=True)
    def total(lane: Rows) -> tf.Tensor:
        return tf.reduce_sum(tf.cast(average(lane, rest[:1])[0], tf.float64))

    def scorer(trials: list[Events]) -> Callable[[], float]:
        events = table(trials)
        lane, durations = one_lane(encoder.rows(events)), encoder.durations(events)
        return lambda: task.per_event(float(total(lane)) + durations, len(events), len(trials))

    dev, test = scorer(task.dev), scorer(task.test)
    step(example, rest)  # compiles
    history, best, stale, halvings = [], -math.inf, 0, 0
    while halvings <= HALVINGS:
        began, state = time.process_time(), rest
        for batch in batches(rows, trial, random):
            state = step(batch, state)
        seconds, score = time.process_time() - began, dev()
        better = score > best + GAIN
        history.append({"seconds": seconds, "dev": score, "test": test(), "better": better})
        best, stale = (score, 0) if better else (best, stale + 1)
        if stale == PATIENCE:
            optimizer.learning_rate.assign(optimizer.learning_rate / 2)
            halvings, stale = halvings + 1, 0
    return pd.DataFrame(history)
