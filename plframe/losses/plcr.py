"""PLCR: rule out what is no candidate, and make the views of a row agree on one of the rest.

    loss = −Σⱼ∉Sᵢ log(1 − gⱼ(xᵢ)) + γ Σᵥ KL(wᵢ ‖ g(xᵢᵥ)),    wᵢⱼ ∝ (Πᵥ gⱼ(xᵢᵥ))^(1/V) for j ∈ Sᵢ

xᵢᵥ are V augmented views, of which the first is the mildest, and stands for xᵢ. γ rises from 0.

Wu, Wang & Zhang (2022). Revisiting consistency regularization for deep partial label learning.
ICML. We had not the paper, and took these equations from the authors' repository, wu-dd/PLCR.
"""

from typing import Any

import torch
from torch import Tensor

from plframe.losses.base import PartialLabelLoss


class PLCR(PartialLabelLoss):
    """Consistency regularisation (Wu et al., 2022). Its logits have the shape (views, b, q).

    Parameters
    ----------
    candidates : tensor, array or CandidateSets of shape (n, q)
        As for any loss.
    weight : float
        γ at the end of the warm-up.
    warm_up : float
        The passes over which γ rises. The authors take half of the training.
    """

    takes = "(views, rows, classes), as from torch.stack"

    def __init__(self, candidates: Any, weight: float = 1.0, warm_up: float = 10) -> None:
        super().__init__(candidates)
        self.weight, self.warm_up = weight, warm_up
        self.register_buffer("n_seen", torch.zeros((), dtype=torch.long))

    def fits(self, logits: Tensor, n_rows: int) -> bool:
        return logits.ndim == 3 and super().fits(logits[0], n_rows)

    def value(self, logits: Tensor, index: Tensor) -> Tensor:
        logs, target = logits.log_softmax(2), self.confidence[index].to(logits.dtype)
        ruling_out = -((1 + 1e-7 - logs[0].exp()).log() * ~self.candidates[index]).sum(1)
        divergence = (target.xlogy(target) - target * logs).sum((0, 2))
        passes = self.n_seen / len(self.candidates)
        rise = (passes / self.warm_up).clamp(max=1) if self.warm_up else 1
        return (ruling_out + self.weight * rise * divergence).mean()

    def update(self, logits: Tensor, index: Tensor) -> None:
        super().update(logits.log_softmax(2).mean(0), index)
        self.n_seen += len(index)
