"""LWS, as a predictor. Its equations are in `plframe.losses.lws`."""

from typing import Any

from plframe import FloatArray
from plframe_builtins.predictors.deep import DeepPredictor


class LWS(DeepPredictor):
    """The leveraged weighted sigmoid loss (Wen et al., 2021), with β = 1. It needs PyTorch."""

    def make_loss(self, confidence: FloatArray) -> Any:
        from plframe import losses

        return losses.LWS(confidence)
