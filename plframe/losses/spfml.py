"""SPFML: match the chance that two rows are neighbours to the overlap of their candidate sets.

    pᵢⱼ ∝ exp(−‖zᵢ − zⱼ‖²),    p₀ᵢⱼ = Σₖ wᵢₖ wⱼₖ,    loss = −Σᵢⱼ p₀ᵢⱼ log pᵢⱼ / Σᵢⱼ p₀ᵢⱼ

These are Eq. 3 and 8 without the penalty, on the pairs i ≠ j within a batch.

Li, Yang, Zhou, Zheng, Liu & He (2022). Similar Pair-free Partial Label Metric Learning.
"""

from torch import Tensor

from plframe.losses.base import PartialLabelLoss


class SPFML(PartialLabelLoss):
    """It takes embeddings (b, d) in place of logits. The confidence stays as it was given."""

    takes = "(rows, any width)"

    def fits(self, logits: Tensor, n_rows: int) -> bool:
        return logits.ndim == 2 and len(logits) == n_rows

    def value(self, logits: Tensor, index: Tensor) -> Tensor:
        points, shares = logits, self.confidence[index].to(logits.dtype)
        closeness = 2 * points @ points.T - (points**2).sum(1)  # −d², less a term in the row alone
        logs = closeness.fill_diagonal_(-1e30).log_softmax(1)  # Eq. 3
        overlap = (shares @ shares.T).fill_diagonal_(0)  # p₀
        return -(overlap * logs).sum() / overlap.sum().clip(1e-12)

    def update(self, logits: Tensor, index: Tensor) -> None:
        """Embeddings name no class."""
