"""LWS: raise the candidates' logits and lower the others', each under the sigmoid loss.

    loss = Σⱼ∈Sᵢ wᵢⱼ σ(−fⱼ(xᵢ)) + β Σⱼ∉Sᵢ wᵢⱼ σ(fⱼ(xᵢ))

w is the softmax of the logits f, taken within the candidates and within the others apart. It
starts even within each.

Wen, Cui, Hang, Liu, Wang & Lin (2021). Leveraged weighted loss for partial label learning. ICML.
We had not the paper, and took these equations from the authors' repository,
hongwei-wen/LW-loss-for-partial-label: `lws_loss` and `confidence_update_lw`. The start is ours.
"""

from typing import Any

from torch import Tensor

from plframe.losses.base import PartialLabelLoss, among


class LWS(PartialLabelLoss):
    """The leveraged weighted sigmoid loss (Wen et al., 2021).

    Parameters
    ----------
    candidates : tensor, array or CandidateSets of shape (n, q)
        As for any loss.
    leverage : float
        β, the weight of the classes that are no candidates.
    """

    def __init__(self, candidates: Any, leverage: float = 1.0) -> None:
        super().__init__(candidates)
        self.leverage = leverage
        others = (~self.candidates).float()
        self.register_buffer("other_weights", others / others.sum(1, keepdim=True).clamp(min=1))

    def value(self, logits: Tensor, index: Tensor) -> Tensor:
        inside = (self.confidence[index] * (-logits).sigmoid()).sum(1)
        outside = (self.other_weights[index] * logits.sigmoid()).sum(1)
        return (inside + self.leverage * outside).mean()

    def update(self, logits: Tensor, index: Tensor) -> None:
        super().update(logits, index)
        others = ~self.candidates[index]
        weights = among(logits, others).softmax(1).nan_to_num(0) * others
        self.other_weights[index] = weights.to(self.other_weights.dtype)
