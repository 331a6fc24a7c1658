"""PRODEN: cross-entropy against targets that follow the network's own view of the candidates.

    loss = −Σⱼ wᵢⱼ log gⱼ(xᵢ),    and then    wᵢⱼ = gⱼ(xᵢ) / Σₖ∈Sᵢ gₖ(xᵢ) for j ∈ Sᵢ

g is the softmax of the logits, S the candidates, and w the confidence.

Lv, Xu, Feng, Niu, Geng & Sugiyama (2020). Progressive identification of true labels for
partial-label learning. ICML. It is the RC algorithm of Feng et al. (2020), Provably consistent
partial-label learning, which this follows.
"""

from torch import Tensor

from plframe.losses.base import PartialLabelLoss


class PRODEN(PartialLabelLoss):
    """Progressive identification of true labels (Lv et al., 2020)."""

    def value(self, logits: Tensor, index: Tensor) -> Tensor:
        return -(self.confidence[index] * logits.log_softmax(1)).sum(1).mean()
