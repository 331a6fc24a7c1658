"""CAVL: train on the one candidate of the greatest class activation value.

    vⱼ = |fⱼ − 1| · fⱼ  for the logits f;    wᵢ = the j ∈ Sᵢ of the greatest vⱼ

The loss is the cross-entropy against w, which starts even over the candidates.

Zhang et al. (2022). Exploiting class activation value for partial-label learning. ICLR.
"""

import torch
from torch import Tensor

from plframe.losses.base import among
from plframe.losses.proden import PRODEN


class CAVL(PRODEN):
    """Class activation value learning (Zhang et al., 2022)."""

    def update(self, logits: Tensor, index: Tensor) -> None:
        activation = (logits - 1).abs() * logits
        best = among(activation, self.candidates[index]).argmax(1, keepdim=True)
        chosen = torch.zeros_like(logits).scatter(1, best, 1.0)
        self.set_confidence(index, chosen + 0 * logits)  # An overflow's NaN must show.
