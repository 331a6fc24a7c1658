"""Values with no I/O: labels, features, and what is known of their columns."""

from plframe.data.answers import Answers
from plframe.data.ballots import Ballots
from plframe.data.candidates import CandidateSets, as_sets, candidates_for, class_indices, twins
from plframe.data.dataset import NO_CANDIDATES, NO_LABELS, Dataset
from plframe.data.media import MEDIA, media_in
from plframe.data.rows import as_rows, is_frame, take_rows
from plframe.data.schema import Role, Schema
from plframe.data.taxonomy import Taxonomy
from plframe.data.votes import Votes

__all__ = [
    "MEDIA",
    "NO_CANDIDATES",
    "NO_LABELS",
    "Answers",
    "Ballots",
    "CandidateSets",
    "Dataset",
    "Role",
    "Schema",
    "Taxonomy",
    "Votes",
    "as_rows",
    "as_sets",
    "candidates_for",
    "class_indices",
    "is_frame",
    "media_in",
    "take_rows",
    "twins",
]
