"""A small neural network that settles each row's label as it trains.

The reweighting of the candidates follows PRODEN: Lv, Xu, Feng, Niu, Geng & Sugiyama (2020).
Progressive identification of true labels for partial-label learning. ICML.
"""

import math
from typing import Annotated, Self

import numpy as np

from plframe import FloatArray, Range, Space, progress
from plframe_builtins._confidence import softmax_over
from plframe_builtins.predictors._linear import LinearPredictor

_BATCH = 128


class Network(LinearPredictor):
    """One hidden layer, trained on the candidate likelihood (after PRODEN, ICML 2020).

    Parameters
    ----------
    hidden : int
        Rectified units in the hidden layer.
    epochs : int
        Passes over the rows. Large data gets at most 12,000 steps of 128 rows.
    min_steps : int
        The fewest steps, however small the data.
    learning_rate : float
        Adam's first step size, which falls to zero along a cosine.
    weight_decay : float
        Decoupled weight decay.
    noise : float
        Standard deviation of the noise added to the inputs, relative to their own.
    random_state : int, optional
        Seed of the weights, batches and noise.

    Attributes
    ----------
    hidden_weights_ : ndarray of shape (d + 1, hidden)
        The hidden layer, with its biases in the last row.
    weights_ : ndarray of shape (hidden, q)
        The output layer.
    biases_ : ndarray of shape (q,)
        The output layer's biases.
    centre_ : ndarray of shape (d,)
        The training points' mean in the space's geometry, which is taken from every input.
    unit_ : float
        What every centred input is divided by: the root mean square of the training ones.
    possible_ : ndarray of shape (q,)
        Whether each class has any confidence. Those without get probability 0.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> confidence = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> model = Network(hidden=8, random_state=0).fit(space, confidence)
    >>> model.predict_proba(space, np.array([[0.5], [8.5]])).argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(
        self,
        hidden: Annotated[int, Range(1)] = 256,
        epochs: Annotated[int, Range(1)] = 60,
        min_steps: Annotated[int, Range(1)] = 600,
        learning_rate: Annotated[float, Range(0, 1, exclusive=True)] = 0.01,
        weight_decay: Annotated[float, Range(0, 1)] = 0.1,
        noise: Annotated[float, Range(0, 10)] = 0.1,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.min_steps = min_steps
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.noise = noise
        self.random_state = random_state

    def for_trial(self) -> dict[str, int]:
        return {
            "epochs": math.ceil(self.epochs * 2 / 3),
            "min_steps": math.ceil(self.min_steps / 2),
        }

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        design = self._start(space, confidence).astype(np.float32, copy=False)
        (n, d), q = design.shape, confidence.shape[1]
        rng = np.random.default_rng(self.random_state)
        first = (rng.normal(size=(d, self.hidden)) / np.sqrt(d)).astype(np.float32)
        layers = [first, np.zeros((self.hidden, q), np.float32), np.zeros(q, np.float32)]
        drifts, spreads = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
        prior = confidence.astype(np.float32)
        targets = prior.copy()
        steps = max(min(self.epochs * n // _BATCH, 12_000), self.min_steps)
        # A window into one long draw is far cheaper than fresh noise for every batch.
        noise = self.noise * rng.standard_normal((4 * _BATCH, d), dtype=np.float32)
        noise[:, -1] = 0
        for step in progress(range(steps), "Training the network"):
            rows = rng.integers(n, size=_BATCH)
            X = design[rows] + noise[rng.integers(3 * _BATCH) :][:_BATCH]
            hidden = np.maximum(X @ layers[0], 0)
            scores = hidden @ layers[1] + layers[2]
            proba = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-30))
            proba /= proba.sum(axis=1, keepdims=True)
            slope = (proba - targets[rows]) / _BATCH
            posterior = proba * prior[rows]
            posterior /= posterior.sum(axis=1, keepdims=True)
            targets[rows] += 0.2 * (posterior - targets[rows])
            gradients = X.T @ ((slope @ layers[1].T) * (hidden > 0)), hidden.T @ slope, slope.sum(0)
            rate = self.learning_rate * float(1 + np.cos(np.pi * step / steps)) / 2
            for layer, gradient, drift, spread in zip(
                layers, gradients, drifts, spreads, strict=True
            ):
                layer *= 1 - rate * self.weight_decay
                _adam(layer, gradient, drift, spread, rate, 1 / min(step + 1, 200))
        self.hidden_weights_, self.weights_, self.biases_ = (a.astype(np.float64) for a in layers)
        return self

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        hidden = (self._design(space, queries) @ self.hidden_weights_).clip(0)
        return softmax_over(hidden @ self.weights_ + self.biases_, self.possible_)


def _adam(
    layer: FloatArray,
    gradient: FloatArray,
    drift: FloatArray,
    spread: FloatArray,
    rate: float,
    share: float,
) -> None:
    """One step, in place, with the gradient's array as scratch. Nothing may become subnormal."""
    gradient += 1e-15
    drift *= 0.9
    drift += gradient  # ten times the running mean
    np.square(gradient, out=gradient)
    gradient -= spread
    gradient *= share
    spread += gradient
    np.sqrt(spread, out=gradient)
    gradient += 1e-8
    np.divide(drift, gradient, out=gradient)
    gradient *= 0.1 * rate
    layer -= gradient
