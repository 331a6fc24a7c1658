"""Deep SPFML: a neural map, trained end to end on SPFML's loss.

    z = unit(f(x)) / √τ,    and by default    f(x) = Lx + V·relu(Ux)

The loss on z is in `plframe.losses.spfml`. L starts as linear SPFML's map, and V near 0. The paper
names such a network as its next step.

A network can learn the candidate sets by heart, false candidates and all. So the confidence is
first refined by the `kernel` disambiguator. Later stages do not see that.

Li, Yang, Zhou, Zheng, Liu & He (2022). Similar Pair-free Partial Label Metric Learning.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np

from plframe import FloatArray, Range, Space, progress, row_blocks, torch_session
from plframe_builtins._networks import (
    Network,
    arrays_of,
    make_network,
    on_device,
    one_cycle,
    run_stored,
)
from plframe_builtins.disambiguators.kernel import KernelDisambiguator
from plframe_builtins.metrics._linear import Metric
from plframe_builtins.metrics.spfml import SPFML

_FEWEST_OUTPUTS = 16  # Points of unit length need room, even if the features are few.
_OUTPUTS = 32  # of a network other than `mlp`


class DeepSPFML(Metric):
    """SPFML with a hidden layer beside its linear map, or with another network. It needs PyTorch.

    Parameters
    ----------
    hidden : int
        Rectified units in the hidden layer.
    steps : int
        Batches to train on.
    batch_size : int
        Rows in a batch.
    temperature : float
        τ. The lower, the more the loss heeds the nearest rows.
    learning_rate, weight_decay : float
        AdamW's. The first falls to zero along a cosine; the second spares L.
    dropout : float
        The share of hidden units silenced for each row of a batch.
    noise : float
        Standard deviation of the noise added to the inputs, relative to their own.
    refine : bool
        False trains on the confidence as it is given.
    random_state : int, optional
        Seed of the weights, batches and noise.
    network : "mlp", "lenet", "cnn" or function
        As for `proden`. Any but `mlp` has 32 outputs, a learning rate that first rises, and no
        `hidden`, `dropout` or `noise`.
    epochs : int, optional
        Passes over the rows, in place of `steps`.
    loss : class or function, optional
        In place of `plframe.losses.SPFML`.

    Attributes
    ----------
    mean_, unit_ : ndarray of shape (d,), float
        Inputs are centred, and divided by the training rows' root mean square.
    linear_, hidden_weights_, hidden_biases_, output_weights_ : ndarray
        L, U, the hidden layer's biases, and V, each with a row for each of its inputs.
    layers_, input_shape_ : dict, tuple
        In their place, for any other network: its arrays by name, and the shape of a row.
    loss_curve_ : ndarray of shape (steps,)
        The loss for each unit of pair weight.
    """

    takes_pictures = True
    own_code = ("network", "loss")

    def __init__(
        self,
        hidden: Annotated[int, Range(1)] = 256,
        steps: Annotated[int, Range(1)] = 1000,
        batch_size: Annotated[int, Range(2)] = 256,
        temperature: Annotated[float, Range(0, exclusive=True)] = 0.1,
        learning_rate: Annotated[float, Range(0, 1, exclusive=True)] = 0.01,
        weight_decay: Annotated[float, Range(0, 1)] = 0.3,
        dropout: Annotated[float, Range(0, 0.9)] = 0.3,
        noise: Annotated[float, Range(0, 10)] = 0.1,
        refine: bool = True,
        random_state: int | None = None,
        network: Network = "mlp",
        epochs: Annotated[int, Range(1)] | None = None,
        loss: Callable[[Any], Any] | None = None,
    ) -> None:
        self.hidden = hidden
        self.steps = steps
        self.batch_size = batch_size
        self.temperature = temperature
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.noise = noise
        self.refine = refine
        self.random_state = random_state
        self.network = network
        self.epochs = epochs
        self.loss = loss

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows (n, d) or pictures, and from confidence (n, q) or candidate sets."""
        self.input_shape_ = np.shape(X)[1:] if hasattr(X, "shape") else np.asarray(X).shape[1:]
        return super().fit(_flat(X), y)

    def _learn(self, X: FloatArray, confidence: FloatArray) -> None:
        with torch_session(self.random_state) as device:
            if self.network == "mlp":
                self._learn_mlp(X, confidence, device)
            else:
                self._learn_network(X, confidence, device)

    def _learn_mlp(self, X: FloatArray, confidence: FloatArray, device: Any) -> None:
        import torch

        self.mean_ = X.mean(axis=0, dtype=np.float64)
        X = X - (self.mean_.astype(X.dtype) if len(self.input_shape_) > 1 else self.mean_)
        self.unit_ = float(np.sqrt(np.mean(X**2))) or 1.0
        X /= self.unit_
        start = SPFML(random_state=self.random_state).fit(X, confidence).components_.T
        start = start / (np.sqrt(np.mean((X[:2000] @ start) ** 2)) or 1.0)
        start = np.pad(start, ((0, 0), (0, max(_FEWEST_OUTPUTS - X.shape[1], 0))))
        loss, first = self._loss(X, confidence), torch.nn.Linear(X.shape[1], self.hidden)
        outputs = 1e-3 * torch.randn(self.hidden, start.shape[1])
        layers = [
            torch.as_tensor(each, dtype=torch.float32).to(device).clone().contiguous()
            for each in (start, first.weight.T.detach(), first.bias.detach(), outputs)
        ]

        def mapped(rows: Any) -> Any:
            inputs = torch.as_tensor(X[rows], dtype=torch.float32, device=device)
            noisy = inputs + self.noise * torch.randn_like(inputs)
            kept = torch.rand(len(rows), self.hidden, device=device) >= self.dropout
            return _mapped(noisy, layers, kept / (1 - self.dropout))

        layers = [layer.requires_grad_() for layer in layers]
        groups = [{"params": layers[:1], "weight_decay": 0}, {"params": layers[1:]}]
        self._train(mapped, groups, loss, len(X), lambda done: (1 + math.cos(math.pi * done)) / 2)
        fitted = (layer.detach().cpu().double().numpy() for layer in layers)
        self.linear_, self.hidden_weights_, self.hidden_biases_, self.output_weights_ = fitted

    def _learn_network(self, X: FloatArray, confidence: FloatArray, device: Any) -> None:
        import torch

        module = make_network(self.network, self.input_shape_, _OUTPUTS)
        module = on_device(module, self.network, device).train()

        def mapped(rows: Any) -> Any:
            inputs = torch.as_tensor(X[rows], dtype=torch.float32, device=device)
            return module(inputs.reshape(len(rows), *self.input_shape_))

        groups = [{"params": [*module.parameters()]}]
        self._train(mapped, groups, self._loss(X, confidence), len(X), one_cycle)
        self.layers_ = arrays_of(module, self.network, self.input_shape_)

    def _loss(self, X: FloatArray, confidence: FloatArray) -> Any:
        from plframe import losses

        if self.refine:
            refiner = KernelDisambiguator(random_state=self.random_state)
            confidence = refiner.disambiguate(Space(X, "euclidean"), confidence)
        return (self.loss or losses.SPFML)(confidence)

    def _train(
        self,
        mapped: Callable[[Any], Any],
        groups: list[Any],
        loss: Any,
        n_rows: int,
        schedule: Callable[[float], float],
    ) -> None:
        """`mapped` gives f of some rows, and `schedule` the share of the learning rate."""
        import torch

        adam = torch.optim.AdamW(
            groups, self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        n_batches, curve = math.ceil(n_rows / self.batch_size), []
        n_steps = self.epochs * n_batches if self.epochs else self.steps
        batches: list[Any] = []
        for step in progress(range(n_steps), "Deep SPFML"):
            for group in adam.param_groups:
                group["lr"] = self.learning_rate * schedule(step / n_steps)
            batches = batches or [*torch.randperm(n_rows).tensor_split(n_batches)]
            rows = batches.pop().numpy()
            value = loss(torch.nn.functional.normalize(mapped(rows)) / self.temperature**0.5, rows)
            adam.zero_grad()
            value.backward()
            adam.step()
            curve.append(value.item())
        self.loss_curve_ = np.array(curve)

    def transform(self, X: Any) -> FloatArray:
        """Map rows to points of unit length."""
        X = self._checked(_flat(X))
        if self.network != "mlp":
            pictures = X.reshape(len(X), *self.input_shape_)
            return _unit(run_stored(self.network, self.layers_, _OUTPUTS, pictures)).astype(X.dtype)
        layers = self.linear_, self.hidden_weights_, self.hidden_biases_, self.output_weights_
        points: FloatArray = np.empty((len(X), self.linear_.shape[1]), X.dtype)
        for block in row_blocks(len(X), 4096):
            rows = ((X[block] - self.mean_) / self.unit_).clip(-1e15, 1e15)
            points[block] = _unit(_mapped(rows, layers))
        return points


def _flat(X: Any) -> Any:
    return X.reshape(len(X), -1) if getattr(X, "ndim", 2) > 2 else X


def _unit(points: FloatArray) -> FloatArray:
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12))


def _mapped(X: Any, layers: Any, kept: Any = 1.0) -> Any:
    """For arrays and tensors alike."""
    linear, weights, biases, outputs = layers
    return X @ linear + ((X @ weights + biases).clip(0) * kept) @ outputs
