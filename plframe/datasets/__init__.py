"""Named data sets, and candidate sets made from true labels."""

from plframe.datasets.ambiguity import ambiguate
from plframe.datasets.loading import load

__all__ = ["ambiguate", "load"]
