"""PLCR, as a predictor. Its equations are in `plframe.losses.plcr`.

The authors' two strong views come from AutoAugment and Cutout. Ours are shifts, mirrors and Cutout.
"""

from collections.abc import Callable
from typing import Annotated, Any

from plframe import FloatArray, Range
from plframe_builtins._augmentation import cut_out, shifted
from plframe_builtins._networks import Network
from plframe_builtins.predictors.deep import DeepPredictor


class PLCR(DeepPredictor):
    """Consistency between augmented views (Wu, Wang & Zhang, 2022). It needs PyTorch.

    Each step sees three views of a batch. With `mlp`, or rows that are no pictures, the views
    differ by `noise` alone.

    Parameters
    ----------
    hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out, random_state
        As for `proden`.
    network, epochs, loss
        As for `proden`. A loss of your own gets logits of the shape (3, b, q).
    mirror : bool
        Whether a mirrored picture keeps its class. Turn it off for digits and letters.
    """

    takes_one_view = False

    def __init__(
        self,
        hidden: Annotated[int, Range(1)] = 500,
        steps: Annotated[int, Range(1)] = 2000,
        batch_size: Annotated[int, Range(1)] = 128,
        learning_rate: Annotated[float, Range(0, 1, exclusive=True)] = 0.002,
        weight_decay: Annotated[float, Range(0)] = 0.0001,
        noise: Annotated[float, Range(0, 10)] = 0.5,
        held_out: Annotated[float, Range(0, 0.5)] = 0.0,
        random_state: int | None = None,
        network: Network = "mlp",
        epochs: Annotated[int, Range(1)] | None = None,
        loss: Callable[[Any], Any] | None = None,
        mirror: bool = True,
    ) -> None:
        super().__init__(
            *(hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out),
            *(random_state, network, epochs, loss),
        )
        self.mirror = mirror

    def make_loss(self, confidence: FloatArray) -> Any:
        from plframe import losses

        return losses.PLCR(confidence, warm_up=self.n_passes(len(confidence)) / 2)

    def logits(self, module: Any, inputs: Any) -> Any:
        import torch

        if inputs.ndim in (3, 4):
            pictures = inputs.reshape(len(inputs), -1, *inputs.shape[-2:])
            views = [pictures, *(shifted(pictures, self.mirror) for _ in range(2))]
            views[2] = cut_out(views[2])
        else:
            views = [inputs, *(inputs + self.noise * torch.randn_like(inputs) for _ in range(2))]
        return module(torch.cat(views).reshape(-1, *inputs.shape[1:])).unflatten(0, (3, -1))
