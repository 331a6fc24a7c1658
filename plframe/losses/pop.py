"""POP: PRODEN, while unlikely candidates are removed for good.

After a warm-up, each pass removes the candidate j of a row if ḡⱼ < θ · maxₖ∈S ḡₖ, where ḡ is the
mean probability over the last few passes. When a pass removes next to nothing, θ grows.

Xu, Liu, Lv, Qiao & Geng (2023). Progressive purification for instance-dependent partial label
learning. ICML. The defaults are those of Table 8 of the PLENCH benchmark (Wang et al., 2025).
"""

from typing import Any

import torch
from torch import Tensor

from plframe.errors import InputError
from plframe.losses.proden import PRODEN

_MOST_THRESHOLD = 0.4


class POP(PRODEN):
    """Progressive purification (Xu et al., 2023). A pass ends when it has been given n rows.

    Parameters
    ----------
    candidates : tensor, array or CandidateSets of shape (n, q)
        As for any loss. The attribute of this name shrinks.
    warm_up : int
        Passes before any candidate is removed. Train for longer than that.
    window : int
        Passes over which the probabilities are averaged.
    threshold : float
        θ at first.
    growth : float
        The share by which θ grows, up to 0.4.
    """

    def __init__(
        self,
        candidates: Any,
        warm_up: int = 20,
        window: int = 5,
        threshold: float = 0.001,
        growth: float = 0.001,
    ) -> None:
        super().__init__(candidates)
        if window < 1:
            raise InputError(f"POP's window is 1 pass or more, not {window}.")
        self.warm_up, self.growth = warm_up, growth
        self.register_buffer("recent", self.confidence.new_zeros(window, *self.confidence.shape))
        self.register_buffer("threshold", self.confidence.new_tensor(threshold))
        self.register_buffer("n_seen", torch.zeros((), dtype=torch.long))

    def update(self, logits: Tensor, index: Tensor) -> None:
        super().update(logits, index)
        n_rows = len(self.candidates)
        passes = int(self.n_seen) // n_rows
        proba = logits.softmax(1).nan_to_num(0)
        self.recent[passes % len(self.recent), index] = proba.to(self.recent.dtype)
        self.n_seen += len(index)
        if int(self.n_seen) // n_rows > passes and passes + 1 >= self.warm_up:
            self._purify()

    def _purify(self) -> None:
        mean = self.recent.sum(0) * self.candidates
        removed = self.candidates & (mean < self.threshold * mean.amax(1, keepdim=True))
        if removed.sum() < 1e-4 * removed.numel() and self.threshold < _MOST_THRESHOLD:
            self.threshold *= 1 + self.growth
        self.candidates &= ~removed
