"""CC: the likelihood of the candidate set.

    loss = −Σᵢ log Σⱼ∈Sᵢ gⱼ(xᵢ)

That is Eq. 11 with the cross-entropy, less a constant.

Feng et al. (2020). Provably consistent partial-label learning. NeurIPS.
"""

from typing import Annotated, Any

from plframe import Range
from plframe_builtins.predictors._deep import DeepPredictor, among


class CC(DeepPredictor):
    """The classifier-consistent method (Feng et al., 2020). It needs PyTorch.

    Parameters
    ----------
    hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out, random_state
        As for `proden`. The defaults are gentler, since noise moves this loss's own targets.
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
    ) -> None:
        super().__init__(
            hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out, random_state
        )

    def loss(self, scores: Any, targets: Any, candidates: Any) -> Any:
        return (scores.logsumexp(1) - among(scores, candidates).logsumexp(1)).mean()
