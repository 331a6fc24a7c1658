"""CC: the likelihood of the candidate set.

    loss = −Σᵢ log Σⱼ∈Sᵢ gⱼ(xᵢ)

That is Eq. 11 with the cross-entropy, less a constant.

Feng et al. (2020). Provably consistent partial-label learning. NeurIPS.
"""

from typing import Any

from plframe_builtins.predictors._deep import DeepPredictor, among


class CC(DeepPredictor):
    """The classifier-consistent method (Feng et al., 2020). It needs PyTorch."""

    def loss(self, scores: Any, targets: Any, candidates: Any) -> Any:
        return (scores.logsumexp(1) - among(scores, candidates).logsumexp(1)).mean()
