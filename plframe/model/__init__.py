"""One model interface, the classifiers that have it, and what is written once against it."""

from plframe.model.assembly import ALL_SETTINGS, assemble
from plframe.model.auto.classifier import AutoPartialLabelClassifier
from plframe.model.base import Model, State
from plframe.model.calibration import calibration_error, reliability
from plframe.model.classifier import PartialLabelClassifier
from plframe.model.folds import ShuffledKFold, out_of_fold_proba
from plframe.model.foreign import as_system
from plframe.model.pipelines import as_model, as_resolver
from plframe.model.poll import Poll
from plframe.model.scaling import FeatureScaler, check_cells
from plframe.model.stage_cache import StageCache
from plframe.model.training import Training, seed_from
from plframe.model.widening import best_outsider

__all__ = [
    "ALL_SETTINGS",
    "AutoPartialLabelClassifier",
    "FeatureScaler",
    "Model",
    "PartialLabelClassifier",
    "Poll",
    "ShuffledKFold",
    "StageCache",
    "State",
    "Training",
    "as_model",
    "as_resolver",
    "as_system",
    "assemble",
    "best_outsider",
    "calibration_error",
    "check_cells",
    "out_of_fold_proba",
    "reliability",
    "seed_from",
]
