"""Deep SPFML: a neural map, trained end to end on SPFML's loss.

    z = unit(Lx + V·relu(Ux)) / √τ,    pᵢⱼ ∝ exp(−‖zᵢ − zⱼ‖²),    loss = −Σᵢⱼ p₀ᵢⱼ log pᵢⱼ

These are Eq. 3 and 8 of the paper, with p₀ = CCᵀ and the pairs taken within a batch. L starts as
linear SPFML's map, and V near 0. The paper names such a network as its next step.

A network can learn the candidate sets by heart, false candidates and all. So the confidence C is
first refined by the `kernel` disambiguator. Later stages do not see that C.

Li, Yang, Zhou, Zheng, Liu & He (2022). Similar Pair-free Partial Label Metric Learning.
"""

from typing import Annotated, Any

import numpy as np

from plframe import FloatArray, Range, Space, progress, row_blocks, torch_session
from plframe_builtins.disambiguators.kernel import KernelDisambiguator
from plframe_builtins.metrics._linear import Metric
from plframe_builtins.metrics.spfml import SPFML

_FEWEST_OUTPUTS = 16  # Points of unit length need room, even if the features are few.


class DeepSPFML(Metric):
    """SPFML with a hidden layer beside its linear map. It needs PyTorch to fit.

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

    Attributes
    ----------
    mean_, unit_ : ndarray of shape (d,), float
        Inputs are centred, and divided by the training rows' root mean square.
    linear_, hidden_weights_, hidden_biases_, output_weights_ : ndarray
        L, U, the hidden layer's biases, and V, each with a row for each of its inputs.
    loss_curve_ : ndarray of shape (steps,)
        The loss for each unit of pair weight.
    """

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

    def _learn(self, X: FloatArray, confidence: FloatArray) -> None:
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        self.unit_ = float(np.sqrt(np.mean((X - self.mean_) ** 2))) or 1.0
        X = (X - self.mean_) / self.unit_
        with torch_session(self.random_state) as device:
            import torch

            start = SPFML(random_state=self.random_state).fit(X, confidence).components_.T
            start = start / (np.sqrt(np.mean((X[:2000] @ start) ** 2)) or 1.0)
            start = np.pad(start, ((0, 0), (0, max(_FEWEST_OUTPUTS - X.shape[1], 0))))
            if self.refine:
                refiner = KernelDisambiguator(random_state=self.random_state)
                confidence = refiner.disambiguate(Space(X, "euclidean"), confidence)
            first = torch.nn.Linear(X.shape[1], self.hidden)
            outputs = 1e-3 * torch.randn(self.hidden, start.shape[1])
            arrays = start, first.weight.T.detach(), first.bias.detach(), outputs
            inputs, shares, *layers = (
                torch.as_tensor(each, dtype=torch.float32).to(device).clone().contiguous()
                for each in (X, confidence.copy(), *arrays)
            )
            self._train(inputs, shares, [layer.requires_grad_() for layer in layers])
            fitted = (layer.detach().cpu().double().numpy() for layer in layers)
            self.linear_, self.hidden_weights_, self.hidden_biases_, self.output_weights_ = fitted

    def _train(self, X: Any, shares: Any, layers: list[Any]) -> None:
        import torch

        groups = [{"params": layers[:1], "weight_decay": 0}, {"params": layers[1:]}]
        adam = torch.optim.AdamW(
            groups, self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        schedule, curve = torch.optim.lr_scheduler.CosineAnnealingLR(adam, self.steps), []
        batches: list[Any] = []
        for _ in progress(range(self.steps), "Deep SPFML"):
            batches = batches or [
                *torch.randperm(len(X)).tensor_split(-(-len(X) // self.batch_size))
            ]
            rows = batches.pop()
            noisy = X[rows] + self.noise * torch.randn_like(X[rows])
            kept = torch.rand(len(rows), self.hidden, device=X.device) >= self.dropout
            mapped = _mapped(noisy, layers, kept / (1 - self.dropout))
            points = torch.nn.functional.normalize(mapped) / self.temperature**0.5
            loss = pair_loss(points, shares[rows])
            adam.zero_grad()
            loss.backward()
            adam.step()
            schedule.step()
            curve.append(loss.item())
        self.loss_curve_ = np.array(curve)

    def transform(self, X: Any) -> FloatArray:
        """Map rows to points of unit length."""
        X = self._checked(X)
        layers = self.linear_, self.hidden_weights_, self.hidden_biases_, self.output_weights_
        points: FloatArray = np.empty((len(X), self.linear_.shape[1]), X.dtype)
        for block in row_blocks(len(X), 4096):
            mapped = _mapped(((X[block] - self.mean_) / self.unit_).clip(-1e15, 1e15), layers)
            points[block] = mapped / np.linalg.norm(mapped, axis=1, keepdims=True).clip(1e-12)
        return points


def _mapped(X: Any, layers: Any, kept: Any = 1.0) -> Any:
    """For arrays and tensors alike."""
    linear, weights, biases, outputs = layers
    return X @ linear + ((X @ weights + biases).clip(0) * kept) @ outputs


def pair_loss(points: Any, shares: Any) -> Any:
    """Eq. 8 without its penalty, for each unit of pair weight."""
    closeness = 2 * points @ points.T - (points**2).sum(1)  # −d², less a term in the row alone
    logs = closeness.fill_diagonal_(-1e9).log_softmax(1)  # Eq. 3
    overlap = (shares @ shares.T).fill_diagonal_(0)  # p₀
    return -(overlap * logs).sum() / overlap.sum().clip(1e-12)
