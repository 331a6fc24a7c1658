"""CC: the likelihood of the candidate set.

    loss = −log Σⱼ∈Sᵢ gⱼ(xᵢ)

That is Eq. 11 with the cross-entropy, less a constant.

Feng et al. (2020). Provably consistent partial-label learning. NeurIPS.
"""

from torch import Tensor

from plframe.losses.base import PartialLabelLoss, among


class CC(PartialLabelLoss):
    """The classifier-consistent loss (Feng et al., 2020). It does not use its confidence."""

    def value(self, logits: Tensor, index: Tensor) -> Tensor:
        return (logits.logsumexp(1) - among(logits, self.candidates[index]).logsumexp(1)).mean()
