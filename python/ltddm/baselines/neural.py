"""Keras networks, trained as in the paper: Adam at its defaults, on binary cross-entropy."""

import math
import os
import time
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.baselines.base import HISTORY, Baseline
from ltddm.data.events import Events
from ltddm.data.spans import Spans
from ltddm.errors import BadValue, whole
from ltddm.extras import require
from ltddm.metrics import score
from ltddm.runtime import progress

MAX_STEPS, MAX_CELLS = 10**6, 2 * 10**7
PIECE = 2048  # a longer sequence is cut into pieces of at most this many steps
BATCH = 8  # pieces
SCORED, EVERY = 100, 10  # every epoch up to the first is scored, and then one in so many


def clocks() -> NDArray[np.float64]:
    """Wall time and CPU time, in seconds."""
    return np.array([time.perf_counter(), time.process_time()])


def _keras() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # or it announces itself on import
    require("tensorflow", "lstm").get_logger().setLevel("ERROR")
    return require("keras", "lstm")


@dataclass(kw_only=True)
class _Network(Baseline):
    epochs: int = 1000
    max_seconds: float = math.inf
    seed: int = 0

    @abstractmethod
    def _layer(self, keras: Any, n_streams: int) -> Any:
        """What lies between the input and the sigmoid outputs."""

    def _learn(self, events: Events) -> None:
        whole(self.epochs, "epochs", 1, MAX_STEPS)
        if not self.max_seconds > 0:
            raise BadValue(f"max_seconds must be positive, not {self.max_seconds}")
        inputs, targets = _inputs(events), events.to_array()
        weights = _batches(np.ones(events.n_steps))  # so that padding does not count
        batches = list(zip(_batches(inputs), _batches(targets), weights, strict=True))
        model = self._compiled(len(events.names), batches[0])
        history, errors, spent = [], {}, np.zeros(2)
        with progress(f"Training the {type(self).__name__}") as report:
            for epoch in range(1, self.epochs + 1):
                began = clocks()
                model.reset_metrics()
                for batch in batches:
                    loss = model.train_on_batch(*batch)  # the epoch's mean so far
                spent += clocks() - began
                done = max(epoch / self.epochs, spent[0] / self.max_seconds)
                if epoch <= SCORED or epoch % EVERY == 0 or done >= 1:
                    chances = np.concatenate([model.predict_on_batch(x) for x, _, _ in batches])
                    outputs = chances.reshape(-1, targets.shape[1])[: len(targets)] > 0.5
                    errors[epoch] = score(targets, outputs).by_stream["ste"].to_numpy()
                    history.append((epoch, float(loss), errors[epoch].sum(), *spent))
                if done >= 1:
                    break
                report(done)
        self._model, self.history_ = model, pd.DataFrame(history, columns=HISTORY)
        self.stream_history_ = pd.DataFrame(errors, events.names).T.rename_axis("epoch")

    def _compiled(self, n_streams: int, batch: tuple[NDArray[Any], ...]) -> Any:
        keras = _keras()
        start = keras.initializers.GlorotUniform(self.seed + 2)
        output = keras.layers.Dense(n_streams, "sigmoid", kernel_initializer=start)
        layers = [keras.Input((None, n_streams)), self._layer(keras, n_streams), output]
        model = keras.Sequential(layers)
        model.compile(keras.optimizers.Adam(), "binary_crossentropy", jit_compile=True)
        # A step in which no sample counts changes no weight, and keeps compiling out of the times.
        inputs, targets, weights = batch
        model.train_on_batch(inputs, targets, 0 * weights)
        model.optimizer.iterations.assign(0)
        return model

    def _outputs(self, events: Events) -> Spans:
        return Spans.from_dense(self._model.predict_on_batch(_inputs(events)[None])[0] > 0.5)


@dataclass
class LSTM(_Network):
    """The paper's single LSTM layer. By default it has as many `units` as there are streams.

    Training ends after `epochs`, or with the epoch that uses up `max_seconds`. A `seed` sets
    the starting weights.

    >>> LSTM(units=4, epochs=2).fit(ticks).history_["epoch"].tolist()
    [1, 2]
    """

    units: int | None = None

    def _layer(self, keras: Any, n_streams: int) -> Any:
        return keras.layers.LSTM(
            n_streams if self.units is None else whole(self.units, "units", 1, MAX_STEPS),
            return_sequences=True,
            kernel_initializer=keras.initializers.GlorotUniform(self.seed),
            recurrent_initializer=keras.initializers.Orthogonal(seed=self.seed + 1),
        )


@dataclass
class FeedForward(_Network):
    """One layer of rectified `units` that sees the last `window` steps of every stream.

    It takes `epochs`, `max_seconds` and `seed` as the LSTM does.

    >>> FeedForward(units=4, window=10, epochs=2).fit(ticks).replay(ticks).names
    ['tick']
    """

    units: int = 128
    window: int = 32

    def _layer(self, keras: Any, n_streams: int) -> Any:
        return keras.layers.Conv1D(
            whole(self.units, "units", 1, MAX_STEPS),
            whole(self.window, "window", 1, MAX_STEPS),
            padding="causal",
            activation="relu",
            kernel_initializer=keras.initializers.GlorotUniform(self.seed),
        )


def _inputs(events: Events) -> NDArray[np.float32]:
    """At each step, the step before."""
    if events.n_steps > MAX_STEPS or events.n_steps * len(events.names) > MAX_CELLS:
        raise BadValue(
            f"{events.n_steps:,} steps of {len(events.names):,} streams pass the Keras models' "
            f"limit of {MAX_STEPS:,} steps and {MAX_CELLS:,} cells: use a coarser `step`"
        )
    return events.spans.window(-1, events.n_steps - 1).to_dense().astype(np.float32)


def _batches(steps: NDArray[Any]) -> NDArray[np.float32]:
    """As (batches, pieces, steps, ...), padded with zeros to one shape, which compiles once."""
    n_batches = math.ceil(len(steps) / (PIECE * BATCH))
    n_pieces = math.ceil(len(steps) / (PIECE * n_batches))
    length = math.ceil(len(steps) / (n_batches * n_pieces))
    padded = np.zeros((n_batches * n_pieces * length, *steps.shape[1:]), np.float32)
    padded[: len(steps)] = steps
    return padded.reshape(n_batches, n_pieces, length, *steps.shape[1:])
