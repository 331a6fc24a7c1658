"""Partial-label losses for any PyTorch training loop.

loss = PRODEN(candidates)
for inputs, index in loader:
    loss(network(inputs), index).backward()
loss.confidence
"""

from plframe.errors import require

require("torch", "torch", "plframe.losses")

from plframe.losses.base import PartialLabelLoss, among  # noqa: E402
from plframe.losses.cavl import CAVL  # noqa: E402
from plframe.losses.cc import CC  # noqa: E402
from plframe.losses.lws import LWS  # noqa: E402
from plframe.losses.plcr import PLCR  # noqa: E402
from plframe.losses.pop import POP  # noqa: E402
from plframe.losses.proden import PRODEN  # noqa: E402
from plframe.losses.spfml import SPFML  # noqa: E402

__all__ = ["CAVL", "CC", "LWS", "PLCR", "POP", "PRODEN", "SPFML", "PartialLabelLoss", "among"]
