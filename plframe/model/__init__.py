"""The slow half: one model interface, the classifiers that have it, and fitting them."""

from plframe.confidence.reliability import calibration_error, reliability
from plframe.model.assembly import ALL_SETTINGS, assemble
from plframe.model.auto.classifier import AutoPartialLabelClassifier
from plframe.model.base import Model
from plframe.model.classifier import PartialLabelClassifier
from plframe.model.folds import ShuffledKFold, out_of_fold_proba
from plframe.model.foreign import as_system
from plframe.model.pipelines import as_model
from plframe.model.scaling import FeatureScaler, check_cells
from plframe.model.stage_cache import StageCache
from plframe.model.training import Training, seed_from

__all__ = [
    "ALL_SETTINGS",
    "AutoPartialLabelClassifier",
    "FeatureScaler",
    "Model",
    "PartialLabelClassifier",
    "ShuffledKFold",
    "StageCache",
    "Training",
    "as_model",
    "as_system",
    "assemble",
    "calibration_error",
    "check_cells",
    "out_of_fold_proba",
    "reliability",
    "seed_from",
]
