"""The user's jobs: inspect data, resolve its labels, list rows to review, and predict."""

from plframe.labelling.disambiguation import disambiguate
from plframe.labelling.inspection import inspect_data
from plframe.labelling.results import predict, review_list

__all__ = ["disambiguate", "inspect_data", "predict", "review_list"]
