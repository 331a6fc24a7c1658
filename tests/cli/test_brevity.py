"""What a first run shows."""

import re

import pytest

from helpers import cli, write_blobs
from plframe import PartialLabelClassifier


@pytest.mark.slow
def test_a_default_run_says_what_was_read_the_result_and_the_next_step():
    write_blobs(truth=True)
    brief = cli("disambiguate", "pets.csv", "-o", "labels.csv").output
    assert brief.splitlines() == [
        "note: Read pets.csv: 90 rows, 5 features and 3 classes in 'candidates'.",
        "Wrote 90 rows to labels.csv.",
        "Accuracy 1.000 on 90 rows with a true label.",
        "The confidence is unchecked. To check it, add --review review.html --audit 23 and "
        "answer those rows.",
    ]
    full = cli("disambiguate", "pets.csv", "-o", "labels.csv", "--verbose").output
    assert "auto tried these" in full and set(brief.splitlines()) < set(full.splitlines())


def test_help_shows_the_common_options_and_help_all_the_rest():
    short, whole = (cli("disambiguate", flag).output for flag in ("--help", "--help-all"))
    assert short.count("\n  -") < 15 and all(
        f in short for f in ("--output", "--review", "--help-all")
    )
    sections = re.split(r"\n(?=\w[\w ]+:\n)", whole)
    assert whole.startswith(short.rstrip()) and len(sections) > 6 and whole.count("\n  -") > 70


def test_fold_suggests_folds():
    write_blobs()
    assert "--folds 5" in cli("compose", "pets.csv", "--fold", 5, code=2).output


def test_too_large_an_audit_is_refused_before_the_fit(monkeypatch):
    write_blobs()
    monkeypatch.delattr(PartialLabelClassifier, "_learn")
    refused = cli("disambiguate", "pets.csv", "--audit", 91, "--review", "r.csv", code=2)
    assert "90 unanswered rows" in refused.output
