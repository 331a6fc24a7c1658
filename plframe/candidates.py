"""An import path of 0.1.0. The class is in `plframe.data`."""

from plframe.data import CandidateSets

__all__ = ["CandidateSets"]
