"""Cross-validation of one composition: an experiment with a single cell in each fold."""

from typing import Any

from plframe.composition import require_ours, short_name
from plframe.evaluation.comparison import Comparison
from plframe.evaluation.experiment import Experiment, Problem
from plframe.evaluation.running import run
from plframe.evaluation.trials import System
from plframe.io import Dataset


def cross_validate(
    model: Any,
    data: Dataset,
    *,
    folds: int = 10,
    repeats: int = 1,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Score a classifier on shuffled folds, or on the data's own train/test split.

    Rows of one `data.groups` value stay in one fold. The scores are in `result.summary()[0]`.
    Unlike `compare`, this raises the first error.
    """
    name = short_name(require_ours(model))
    problems, systems = [Problem(data.name, None, data)], [System(name, model)]
    experiment = Experiment(data.name, problems, systems, name, folds, repeats, random_state, [])
    return run(experiment, None, n_jobs, keep_going=False)
