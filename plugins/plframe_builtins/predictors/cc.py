"""CC, as a predictor. Its equation is in `plframe.losses.cc`."""

from collections.abc import Callable
from typing import Annotated, Any

from plframe import FloatArray, Range
from plframe_builtins._networks import Network
from plframe_builtins.predictors.deep import PlenchPredictor


class CC(PlenchPredictor):
    """The classifier-consistent method (Feng et al., 2020). It needs PyTorch.

    Parameters
    ----------
    hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out, random_state
        As for `proden`. The defaults are gentler, since noise moves this loss's own targets.
    network, epochs, loss
        As for `proden`.
    """

    def __init__(
        self,
        hidden: Annotated[int, Range(1)] = 500,
        steps: Annotated[int, Range(1)] = 2000,
        batch_size: Annotated[int, Range(1)] = 128,
        learning_rate: Annotated[float, Range(0, 1, exclusive=True)] = 0.001,
        weight_decay: Annotated[float, Range(0)] = 0.0001,
        noise: Annotated[float, Range(0, 10)] = 0.3,
        held_out: Annotated[float, Range(0, 0.5)] = 0.1,
        random_state: int | None = None,
        network: Network = "mlp",
        epochs: Annotated[int, Range(1)] | None = None,
        loss: Callable[[Any], Any] | None = None,
    ) -> None:
        super().__init__(
            *(hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out),
            *(random_state, network, epochs, loss),
        )

    def make_loss(self, confidence: FloatArray) -> Any:
        from plframe import losses

        return losses.CC(confidence)
