"""CAVL: train on the one candidate of the greatest class activation value.

    vⱼ = |fⱼ − 1| · fⱼ  for the scores f; after each step, wᵢ = the j ∈ Sᵢ of the greatest vⱼ

The loss is the cross-entropy against w, which starts as the prior.

Zhang et al. (2022). Exploiting class activation value for partial-label learning. ICLR.
"""

from typing import Any

from plframe_builtins.predictors._deep import DeepPredictor, among, cross_entropy


class CAVL(DeepPredictor):
    """Class activation value learning (Zhang et al., 2022). It needs PyTorch."""

    def loss(self, scores: Any, targets: Any, candidates: Any) -> Any:
        return cross_entropy(scores, targets)

    def retarget(self, scores: Any, candidates: Any) -> Any:
        best = among((scores - 1).abs() * scores, candidates).argmax(1, keepdim=True)
        return scores.new_zeros(scores.shape).scatter(1, best, 1.0)
