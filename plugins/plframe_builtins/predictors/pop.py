"""POP, as a predictor. Its rule is in `plframe.losses.pop`."""

from collections.abc import Callable
from typing import Annotated, Any

from plframe import FloatArray, Range
from plframe_builtins._networks import Network
from plframe_builtins.predictors.deep import PlenchPredictor


class POP(PlenchPredictor):
    """Progressive purification (Xu et al., 2023). It needs PyTorch.

    Parameters
    ----------
    hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out, random_state
        As for `proden`.
    warm_up : int
        Passes before any candidate is removed; but at most half of the training.
    window : int
        Passes over which the probabilities are averaged.
    threshold : float
        θ at first.
    growth : float
        The share by which θ grows, up to 0.4.
    network, epochs, loss
        As for `proden`.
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
        warm_up: Annotated[int, Range(0)] = 20,
        window: Annotated[int, Range(1)] = 5,
        threshold: Annotated[float, Range(0, 0.4)] = 0.001,
        growth: Annotated[float, Range(0, 1)] = 0.001,
        network: Network = "mlp",
        epochs: Annotated[int, Range(1)] | None = None,
        loss: Callable[[Any], Any] | None = None,
    ) -> None:
        super().__init__(
            *(hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out),
            *(random_state, network, epochs, loss),
        )
        self.warm_up = warm_up
        self.window = window
        self.threshold = threshold
        self.growth = growth

    def make_loss(self, confidence: FloatArray) -> Any:
        from plframe import losses

        warm_up = min(self.warm_up, int(self.n_passes(len(confidence)) / 2))
        return losses.POP(confidence, warm_up, self.window, self.threshold, self.growth)
