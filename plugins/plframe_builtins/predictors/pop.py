"""POP: PRODEN, while unlikely candidates are removed for good.

After a warm-up, each pass removes the candidate j of a row if ḡⱼ < θ · maxₖ∈S ḡₖ, where ḡ is the
mean probability over the last few passes. When a pass removes next to nothing, θ grows.

Xu, Liu, Lv, Qiao & Geng (2023). Progressive purification for instance-dependent partial label
learning. ICML. The settings are those of PLENCH's Table 8.
"""

from collections import deque
from typing import Annotated, Any

from plframe import Range
from plframe_builtins.predictors.proden import PRODEN

_MOST_THRESHOLD = 0.4


class POP(PRODEN):
    """Progressive purification (Xu et al., 2023). It needs PyTorch.

    Parameters
    ----------
    hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out, random_state
        As for `proden`.
    warm_up : int
        Passes before any candidate is removed.
    window : int
        Passes over which the probabilities are averaged.
    threshold : float
        θ at first.
    growth : float
        The share by which θ grows, up to 0.4.
    """

    def __init__(
        self,
        hidden: Annotated[int, Range(1)] = 500,
        steps: Annotated[int, Range(1)] = 2000,
        batch_size: Annotated[int, Range(1)] = 128,
        learning_rate: Annotated[float, Range(0, 1, exclusive=True)] = 0.003,
        weight_decay: Annotated[float, Range(0)] = 0.0003,
        noise: Annotated[float, Range(0, 10)] = 0.5,
        held_out: Annotated[float, Range(0, 0.5)] = 0.1,
        random_state: int | None = None,
        warm_up: Annotated[int, Range(0)] = 20,
        window: Annotated[int, Range(1)] = 5,
        threshold: Annotated[float, Range(0, 0.4)] = 0.001,
        growth: Annotated[float, Range(0, 1)] = 0.001,
    ) -> None:
        super().__init__(
            hidden, steps, batch_size, learning_rate, weight_decay, noise, held_out, random_state
        )
        self.warm_up = warm_up
        self.window = window
        self.threshold = threshold
        self.growth = growth

    def purify(self, epoch: int, scores: Any, candidates: Any, memory: dict[str, Any]) -> Any:
        recent = memory.setdefault("recent", deque(maxlen=self.window))
        recent.append(scores.softmax(1))
        if epoch < self.warm_up:
            return candidates
        threshold, mean = memory.setdefault("threshold", self.threshold), sum(recent) * candidates
        left = candidates & (mean >= threshold * mean.amax(1, keepdim=True))
        if (left != candidates).sum() < 1e-4 * candidates.numel() and threshold < _MOST_THRESHOLD:
            memory["threshold"] = threshold * (1 + self.growth)
        return left
