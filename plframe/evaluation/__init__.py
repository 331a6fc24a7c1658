"""Scores, folds, tuning and comparison. True labels only ever score."""

from plframe.evaluation.comparing import compare
from plframe.evaluation.composing import compose
from plframe.evaluation.experiments.comparison import Comparison
from plframe.evaluation.experiments.running import cross_validate
from plframe.evaluation.scores import approximated_accuracy, covering_rate, log_likelihood
from plframe.evaluation.tuning import tune
from plframe.model import ShuffledKFold, out_of_fold_proba

__all__ = [
    "Comparison",
    "ShuffledKFold",
    "approximated_accuracy",
    "compare",
    "compose",
    "covering_rate",
    "cross_validate",
    "log_likelihood",
    "out_of_fold_proba",
    "tune",
]
