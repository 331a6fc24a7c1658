"""The training loop that the deep baselines share, after the PLENCH benchmark's.

Wang et al. (2025). Realistic evaluation of deep partial-label learning algorithms. ICLR.

PyTorch is imported only to fit. The fitted network is two pairs of arrays.
"""

from abc import ABC, abstractmethod
from typing import Annotated, Any, Self

import numpy as np

from plframe import FloatArray, Range, Space, progress, torch_session
from plframe_builtins._confidence import softmax_over
from plframe_builtins.predictors._linear import LinearPredictor

_CHECKPOINTS = 20
_FEWEST_HELD_OUT = 20


class DeepPredictor(LinearPredictor, ABC):
    """One hidden layer, trained by Adam.

    Parameters
    ----------
    hidden : int
        Rectified units in the hidden layer.
    steps : int
        Batches to train on. 20 checkpoints are spread over them.
    batch_size : int
        Rows in a batch.
    learning_rate, weight_decay : float
        Adam's.
    noise : float
        Standard deviation of the noise added to a batch's inputs, relative to their own. PLENCH
        has none.
    held_out : float
        The share of rows kept aside. The checkpoint that covers most of their candidate sets is
        chosen. With 0, or fewer than 20 such rows, it is the last.
    random_state : int, optional
        Seed of the weights, the batches and the held-out rows.

    Attributes
    ----------
    hidden_weights_, weights_, biases_, centre_, unit_, possible_
        As for the `network` predictor.
    loss_curve_ : ndarray of shape (checkpoints,)
        The mean training loss since the checkpoint before.
    best_step_ : int
        The chosen checkpoint.
    """

    def __init__(
        self,
        hidden: Annotated[int, Range(1)] = 500,
        steps: Annotated[int, Range(1)] = 2000,
        batch_size: Annotated[int, Range(1)] = 128,
        learning_rate: Annotated[float, Range(0, 1, exclusive=True)] = 0.003,
        weight_decay: Annotated[float, Range(0)] = 0.0003,
        noise: Annotated[float, Range(0, 10)] = 0.5,
        held_out: Annotated[float, Range(0, 0.5)] = 0.1,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.noise = noise
        self.held_out = held_out
        self.random_state = random_state

    @abstractmethod
    def loss(self, scores: Any, targets: Any, candidates: Any) -> Any:
        """Of a batch's scores (b, q)."""

    def retarget(self, scores: Any, candidates: Any) -> Any:
        """The batch's new targets, from its scores after the step. None keeps them."""
        return None

    def purify(self, epoch: int, scores: Any, candidates: Any, memory: dict[str, Any]) -> Any:
        """After a pass: the candidates that are left, given each row's last scores in it."""
        return candidates

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        design, rng = self._start(space, confidence), np.random.default_rng(self.random_state)
        order, cut = rng.permutation(len(design)), int(self.held_out * len(design))
        aside, rows = np.split(order, [cut if cut >= _FEWEST_HELD_OUT else 0])
        with torch_session(self.random_state) as device:
            import torch

            X, targets = (
                torch.tensor(a, dtype=torch.float32, device=device) for a in (design, confidence)
            )
            network = torch.nn.Sequential(
                torch.nn.Linear(design.shape[1], self.hidden, bias=False),  # The design ends in 1.
                torch.nn.ReLU(),
                torch.nn.Linear(self.hidden, confidence.shape[1]),
            ).to(device)
            self._train(network, (X[rows], targets[rows]), (X[aside], targets[aside] > 0), rng)
        return self

    def _train(self, network: Any, training: Any, aside: Any, rng: np.random.Generator) -> None:
        import torch

        (X, targets), best, losses, curve = training, -1.0, [], []
        candidates, seen, epoch = targets > 0, torch.zeros_like(targets), 0
        batches: list[Any] = []
        memory: dict[str, Any] = {}
        adam = torch.optim.Adam(
            network.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        for step in progress(range(1, self.steps + 1), "Training the network"):
            batches = batches or [*torch.tensor(rng.permutation(len(X))).split(self.batch_size)]
            batch = batches.pop(0)
            inputs = X[batch]
            noisy = inputs + self.noise * torch.randn_like(inputs)
            loss = self.loss(network(noisy), targets[batch], candidates[batch])
            adam.zero_grad()
            loss.backward()
            adam.step()
            losses.append(loss.detach())
            with torch.no_grad():
                seen[batch] = scores = network(inputs)
                if (renewed := self.retarget(scores, candidates[batch])) is not None:
                    targets[batch] = renewed
                if not batches:
                    candidates = self.purify(epoch := epoch + 1, seen, candidates, memory)
                if step % -(-self.steps // _CHECKPOINTS) and step < self.steps:
                    continue
                curve.append(float(torch.stack(losses).mean()))
                losses.clear()
                covered = float(aside[1].gather(1, network(aside[0]).argmax(1, keepdim=True)).sum())
            if covered >= best:
                best, self.best_step_ = covered, step
                arrays = (each.detach().cpu().double().numpy().T for each in network.parameters())
                self.hidden_weights_, self.weights_, self.biases_ = arrays
        self.loss_curve_ = np.array(curve)

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        hidden = (self._design(space, queries) @ self.hidden_weights_).clip(0)
        return softmax_over(hidden @ self.weights_ + self.biases_, self.possible_)


def among(values: Any, candidates: Any) -> Any:
    """With −∞ outside the candidates."""
    return values.masked_fill(~candidates, -np.inf)


def cross_entropy(scores: Any, targets: Any) -> Any:
    return -(targets * scores.log_softmax(1)).sum(1).mean()
