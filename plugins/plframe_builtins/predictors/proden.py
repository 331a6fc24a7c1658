"""PRODEN: cross-entropy against targets that follow the network's own view of the candidates.

    loss = −Σᵢ Σⱼ wᵢⱼ log gⱼ(xᵢ),    and after each step    wᵢⱼ = gⱼ(xᵢ) / Σₖ∈Sᵢ gₖ(xᵢ) for j ∈ Sᵢ

Lv, Xu, Feng, Niu, Geng & Sugiyama (2020). Progressive identification of true labels for
partial-label learning. ICML. It is the RC algorithm of Feng et al. (2020), Provably consistent
partial-label learning, which this follows.
"""

from typing import Any

from plframe_builtins.predictors._deep import DeepPredictor, among, cross_entropy


class PRODEN(DeepPredictor):
    """Progressive identification of true labels (Lv et al., 2020). It needs PyTorch."""

    def loss(self, scores: Any, targets: Any, candidates: Any) -> Any:
        return cross_entropy(scores, targets)

    def retarget(self, scores: Any, candidates: Any) -> Any:
        return among(scores, candidates).softmax(1)
