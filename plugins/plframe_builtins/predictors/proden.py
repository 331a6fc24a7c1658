"""PRODEN, as a predictor. Its equations are in `plframe.losses.proden`."""

from typing import Any

from plframe import FloatArray
from plframe_builtins.predictors.deep import PlenchPredictor


class PRODEN(PlenchPredictor):
    """Progressive identification of true labels (Lv et al., 2020). It needs PyTorch."""

    def make_loss(self, confidence: FloatArray) -> Any:
        from plframe import losses

        return losses.PRODEN(confidence)
