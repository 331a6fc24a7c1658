"""The user's jobs: inspect data, resolve its labels, review them, judge its voters, and predict."""

from typing import TYPE_CHECKING

from plframe.lazy import lazy_names

if TYPE_CHECKING:
    from plframe.labelling.disambiguation import disambiguate, resolve
    from plframe.labelling.fitting import fit
    from plframe.labelling.inspection import inspect_data
    from plframe.labelling.prediction import predict
    from plframe.labelling.resolution import Resolution
    from plframe.labelling.voters import aggregate, voter_report
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "labelling.disambiguation": "disambiguate resolve",
            "labelling.fitting": "fit",
            "labelling.inspection": "inspect_data",
            "labelling.prediction": "predict",
            "labelling.resolution": "Resolution",
            "labelling.voters": "aggregate voter_report",
        },
    )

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
