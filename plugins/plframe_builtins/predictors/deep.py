"""The training loop that the deep methods share, after the PLENCH benchmark's.

Wang et al. (2025). Realistic evaluation of deep partial-label learning algorithms. ICLR.

PyTorch is imported only when it is needed. A fitted `mlp` predicts without it.
"""

import math
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Self

import numpy as np

from plframe import FloatArray, InputError, Range, Space, progress, torch_session
from plframe_builtins._confidence import softmax_over
from plframe_builtins._networks import (
    Network,
    arrays_of,
    make_network,
    on_device,
    one_cycle,
    outputs_of,
    run_stored,
)
from plframe_builtins.predictors._linear import LinearPredictor

_CHECKPOINTS = 20
_FEWEST_HELD_OUT = 20


class DeepPredictor(LinearPredictor):
    """A network, trained by Adam on a loss. For a new method, subclass it and write `make_loss`.

    On pictures, the learning rate rises for a sixth of the steps, and then falls along a cosine.

    Parameters
    ----------
    hidden : int
        Rectified units in the hidden layer of `mlp`.
    steps : int
        Batches to train on. 20 checkpoints are spread over them.
    batch_size : int
        Rows in a batch.
    learning_rate, weight_decay : float
        Adam's.
    noise : float
        Standard deviation of the noise added to a batch's inputs, relative to their own. PLENCH
        has none, and neither has a network other than `mlp` on pictures.
    held_out : float
        The share of rows kept aside. The checkpoint that covers most of their candidate sets is
        chosen. With 0, or fewer than 20 such rows, it is the last.
    random_state : int, optional
        Seed of the weights, the batches and the held-out rows.
    network : "mlp", "lenet", "cnn" or function
        One hidden layer; two convolutional networks for pictures; or your own function of the
        shape of a row and the number of outputs, which returns a `torch.nn.Module`. A copy of it
        is trained.
    epochs : int, optional
        Passes over the rows, in place of `steps`.
    loss : class or function, optional
        In place of the method's own loss. It is given the confidence (n, q), and returns a module
        like those of `plframe.losses`.

    Attributes
    ----------
    hidden_weights_, weights_, biases_, centre_, unit_, possible_
        Of `mlp`, as for the `network` predictor.
    layers_, input_shape_ : dict, tuple
        Of any other network: its arrays by name, and the shape of a row.
    loss_curve_ : ndarray of shape (checkpoints,)
        The mean training loss since the checkpoint before.
    best_step_ : int
        The chosen checkpoint.
    """

    takes_pictures = True
    takes_one_view = True
    own_code = ("network", "loss")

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
        network: Network = "mlp",
        epochs: Annotated[int, Range(1)] | None = None,
        loss: Callable[[Any], Any] | None = None,
    ) -> None:
        self.hidden = hidden
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.noise = noise
        self.held_out = held_out
        self.random_state = random_state
        self.network = network
        self.epochs = epochs
        self.loss = loss

    @property
    def disambiguates(self) -> bool:
        """Whether it goes with no disambiguator, unless one is named."""
        return True

    def make_loss(self, confidence: FloatArray) -> Any:
        """The loss for the training rows (n, q): a module like those of `plframe.losses`."""
        raise InputError("It has no loss of its own. Give it one, as `loss`.")

    def logits(self, module: Any, inputs: Any) -> Any:
        """What the loss gets for a batch."""
        import torch

        if self._is_mlp or inputs.ndim == 2:
            inputs = inputs + self.noise * torch.randn_like(inputs)
        return module(inputs)

    def n_steps(self, n_rows: int) -> int:
        return self.epochs * math.ceil(n_rows / self.batch_size) if self.epochs else self.steps

    def n_passes(self, n_rows: int) -> float:
        return self.n_steps(n_rows) * min(self.batch_size, n_rows) / n_rows

    @property
    def _is_mlp(self) -> bool:
        return self.network == "mlp"

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        rng, (n, q) = np.random.default_rng(self.random_state), confidence.shape
        order, cut = rng.permutation(n), int(self.held_out * n)
        aside, rows = np.split(order, [cut if cut >= _FEWEST_HELD_OUT else 0])
        with torch_session(self.random_state) as device:
            import torch
            from torch import nn

            if self._is_mlp:
                X = self._start(space, confidence)  # Its last column is 1.
                first = nn.Linear(X.shape[1], self.hidden, bias=False)
                module = nn.Sequential(first, nn.ReLU(), nn.Linear(self.hidden, q)).to(device)
            else:
                self.possible_, self.input_shape_ = np.asarray(confidence.any(axis=0)), space.shape
                X = space.points.reshape(n, *space.shape)
                module = on_device(make_network(self.network, space.shape, q), self.network, device)
            if isinstance(self.loss, nn.Module):
                raise InputError("`loss` is a class, and no instance: each fit makes its own.")
            loss = (self.loss or self.make_loss)(confidence[rows]).to(device)

            def inputs(numbers: Any) -> Any:
                return torch.as_tensor(X[numbers], dtype=torch.float32)

            held_out, allowed = inputs(aside), torch.tensor(confidence[aside] > 0, device=device)
            steps = self._train(
                module, loss, lambda batch: inputs(rows[batch]).to(device), len(rows), space, rng
            )
            best = -1
            for step in steps:
                predicted = outputs_of(module, held_out, device) if len(aside) else allowed.float()
                covered = int(allowed.gather(1, predicted.argmax(1, keepdim=True)).sum())
                if covered >= best:
                    best, self.best_step_ = covered, step
                    self._keep(module)
        return self

    def _train(
        self,
        module: Any,
        loss: Any,
        inputs_of: Callable[[Any], Any],
        n_rows: int,
        space: Space,
        rng: np.random.Generator,
    ) -> Iterator[int]:
        """Gives the step at each checkpoint."""
        import torch

        n_steps, values, curve = self.n_steps(n_rows), [], []
        trained = [*module.parameters(), *loss.parameters()]
        adam = torch.optim.Adam(
            trained, self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        # PLENCH and Feng et al. renew the confidence after the step, which costs a second pass.
        renews_after = self._is_mlp and self.takes_one_view and hasattr(loss, "update")
        loss.train(not renews_after)
        batches = self._batches(n_rows, rng)
        for step in progress(range(1, n_steps + 1), "Training the network"):
            if len(space.shape) > 1:
                adam.param_groups[0]["lr"] = self.learning_rate * one_cycle(step / (n_steps + 1))
            batch = next(batches)
            inputs = inputs_of(batch)
            index = torch.as_tensor(batch, device=inputs.device)
            value = loss(self.logits(module.train(), inputs), index)
            adam.zero_grad()
            value.backward()
            adam.step()
            values.append(value.detach())
            if renews_after:
                with torch.no_grad():
                    loss.update(module(inputs), index)
            if step % math.ceil(n_steps / _CHECKPOINTS) == 0 or step == n_steps:
                curve.append(float(torch.stack(values).mean()))
                values.clear()
                if not math.isfinite(curve[-1]):
                    raise InputError(
                        f"The loss is {curve[-1]} by step {step}. Lower learning_rate, or check "
                        "the loss for a logarithm of 0."
                    )
                yield step
        self.loss_curve_ = np.array(curve)

    def _batches(self, n_rows: int, rng: np.random.Generator) -> Iterator[Any]:
        while True:
            batches = np.split(
                rng.permutation(n_rows), range(self.batch_size, n_rows, self.batch_size)
            )
            if len(batches) > 1 and len(batches[-1]) == 1 and not self._is_mlp:
                batches[-2:] = [np.concatenate(batches[-2:])]  # Batch norm needs two rows.
            yield from batches

    def _keep(self, module: Any) -> None:
        if self._is_mlp:
            arrays = (each.detach().cpu().double().numpy().T for each in module.parameters())
            self.hidden_weights_, self.weights_, self.biases_ = arrays
        else:
            self.layers_ = arrays_of(module, self.network, self.input_shape_)

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        if self._is_mlp:
            hidden = (self._design(space, queries) @ self.hidden_weights_).clip(0)
            logits = hidden @ self.weights_ + self.biases_
        else:
            rows = queries.reshape(len(queries), *self.input_shape_)
            logits = run_stored(self.network, self.layers_, len(self.possible_), rows)
        return softmax_over(logits, self.possible_)


class PlenchPredictor(DeepPredictor):
    """The four baselines. Named as a lone stage with `mlp`, they follow IPAL like any predictor."""

    @property
    def disambiguates(self) -> bool:
        return not self._is_mlp or self.loss is not None
