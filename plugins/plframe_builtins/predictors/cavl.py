"""CAVL, as a predictor. Its equations are in `plframe.losses.cavl`."""

from typing import Any

from plframe import FloatArray
from plframe_builtins.predictors.deep import PlenchPredictor


class CAVL(PlenchPredictor):
    """Class activation value learning (Zhang et al., 2022). It needs PyTorch."""

    def make_loss(self, confidence: FloatArray) -> Any:
        from plframe import losses

        return losses.CAVL(confidence)
