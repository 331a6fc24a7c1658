"""What the losses share: each row's candidates, and the confidence that training gives them."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plframe.data import CandidateSets
from plframe.errors import InputError

_MASKED = -1e9  # stands for a logit of −∞, which times a confidence of 0 would be NaN


class PartialLabelLoss(torch.nn.Module):  # type: ignore[misc]
    """Call it with a batch's logits (b, q) and the rows' numbers (b,). It gives their mean loss.

    For a loss of your own, write `value`. Write `update` too, if the confidence is not the softmax
    over each row's candidates. Both get float32 or wider, also under autocast.

    In training mode each call ends with `update`. After `eval()`, or under `torch.no_grad()`, a
    call changes nothing.

    Parameters
    ----------
    candidates : tensor, array or CandidateSets of shape (n, q)
        True or 1 for each candidate of each training row, or weights to start from.

    Attributes
    ----------
    candidates : tensor of shape (n, q)
        Booleans.
    confidence : tensor of shape (n, q)
        Each row's confidence in each class. It sums to 1, and is 0 outside the candidates.
    """

    candidates: Tensor
    confidence: Tensor
    takes = "(rows, classes)"

    def __init__(self, candidates: Any) -> None:
        super().__init__()
        weights = _weights(candidates)
        self.register_buffer("candidates", weights > 0)
        self.register_buffer("confidence", weights / weights.sum(1, keepdim=True))

    @abstractmethod
    def value(self, logits: Tensor, index: Tensor) -> Tensor:
        """The mean loss of these rows."""
        raise NotImplementedError

    def update(self, logits: Tensor, index: Tensor) -> None:
        """Renew these rows' confidence."""
        self.set_confidence(index, among(logits, self.candidates[index]).softmax(1))

    def set_confidence(self, index: Tensor, confidence: Tensor) -> None:
        """A row that is not finite, as after an overflow in half precision, keeps what it had."""
        is_sound = confidence.isfinite().all(1, keepdim=True)
        before = self.confidence[index]
        self.confidence[index] = torch.where(is_sound, confidence.to(before.dtype), before)

    def forward(self, logits: Tensor, index: Any) -> Tensor:
        if not isinstance(logits, Tensor):
            raise InputError(f"The logits must be one tensor, not a {type(logits).__name__}.")
        if self.candidates.device != logits.device:
            self.to(logits.device)
        index = torch.as_tensor(index, device=logits.device)
        self._check(logits, index)
        with torch.autocast(logits.device.type, enabled=False):
            logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
            logits = logits.clamp(min=_MASKED)
            loss = self.value(logits, index.long())
            if self.training and torch.is_grad_enabled():
                with torch.no_grad():
                    self.update(logits, index.long())
        return loss

    def _check(self, logits: Tensor, index: Tensor) -> None:
        (n, q), b = self.candidates.shape, index.numel()
        # A batch of more rows than classes, all with a class's number, holds labels.
        holds_labels = n > b > q and int(index.max()) < q
        if (
            index.ndim != 1
            or index.is_floating_point()
            or index.dtype == torch.bool
            or holds_labels
        ):
            raise InputError("The loss takes the rows' numbers after the logits, and no labels.")
        if not self.fits(logits, b):
            raise InputError(
                f"{type(self).__name__} got the shape {tuple(logits.shape)} for {b} rows of {q} "
                f"classes. It takes {self.takes}."
            )

    def fits(self, logits: Tensor, n_rows: int) -> bool:
        return bool(logits.shape == (n_rows, self.candidates.shape[1]))


def among(values: Tensor, candidates: Tensor) -> Tensor:
    """With the lowest number outside the candidates, so that a softmax gives those nothing."""
    return values.masked_fill(~candidates, torch.finfo(values.dtype).min)


def _weights(candidates: Any) -> Tensor:
    if isinstance(candidates, Tensor):
        weights = candidates.detach().to_dense().float()
    elif isinstance(candidates, np.ndarray) and candidates.dtype.kind in "fiub":
        weights = torch.tensor(np.ascontiguousarray(candidates), dtype=torch.float32)
    else:
        sets = candidates if isinstance(candidates, CandidateSets) else CandidateSets(candidates)
        weights = torch.tensor(sets.prior, dtype=torch.float32)
    if weights.ndim != 2 or not (weights.isfinite() & (weights >= 0)).all():
        raise InputError("The candidates must be of shape (rows, classes), and 0 or more.")
    if len(empty := (weights.sum(1) == 0).nonzero()):
        raise InputError(f"Row {int(empty[0])} (counting from 0) has no candidate.")
    return weights
