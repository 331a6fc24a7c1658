"""The user's jobs: inspect data, resolve its labels, judge its voters, and predict."""

from plframe.labelling.disambiguation import disambiguate
from plframe.labelling.inspection import inspect_data
from plframe.labelling.results import predict
from plframe.labelling.voters import aggregate, voter_report

__all__ = ["aggregate", "disambiguate", "inspect_data", "predict", "voter_report"]
