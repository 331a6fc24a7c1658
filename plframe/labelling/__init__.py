"""The user's jobs: inspect data, resolve its labels, review them, judge its voters, and predict."""

from plframe.labelling.disambiguation import disambiguate, resolve
from plframe.labelling.fitting import fit
from plframe.labelling.inspection import inspect_data
from plframe.labelling.prediction import predict
from plframe.labelling.resolution import Resolution
from plframe.labelling.voters import aggregate, voter_report

__all__ = [
    "Resolution",
    "aggregate",
    "disambiguate",
    "fit",
    "inspect_data",
    "predict",
    "resolve",
    "voter_report",
]
