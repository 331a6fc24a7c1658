"""An import path of 0.1.0. The class is in `plframe.model`."""

from plframe.model import AutoPartialLabelClassifier

__all__ = ["AutoPartialLabelClassifier"]
