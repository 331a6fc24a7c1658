"""Scores, folds, tuning and comparison. True labels only ever score."""

from plframe.evaluation.comparison import Comparison
from plframe.evaluation.inspection import inspect_data
from plframe.evaluation.labelling import disambiguate, predict
from plframe.evaluation.running import compare
from plframe.evaluation.scores import approximated_accuracy, covering_rate, log_likelihood
from plframe.evaluation.tuning import tune
from plframe.evaluation.validation import cross_validate
from plframe.folds import ShuffledKFold, out_of_fold_proba

__all__ = [
    "Comparison",
    "ShuffledKFold",
    "approximated_accuracy",
    "compare",
    "covering_rate",
    "cross_validate",
    "disambiguate",
    "inspect_data",
    "log_likelihood",
    "out_of_fold_proba",
    "predict",
    "tune",
]
