"""The report says what was written."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from helpers import cli, crowd, expecting, write_blobs
from plframe import Dataset, Votes, resolve
from plframe.labelling.report import voters_page
from plframe.labelling.voters import voter_report
from plframe.store import Store
from plframe.store.records import Answer, Record


def page_of(resolved, **options):
    return html.unescape(resolved.report_page(**options))


def audited(**options):
    matrix, truth = crowd(240, (0.6,) * 3)
    first = resolve(Votes.from_matrix(matrix), **options)
    review = first.review(60)[:60]
    return first.update(review.assign(answer=truth[review["input_row"] - 1]))


def test_blank_labels_are_counted():
    resolved = audited()
    blank = resolved.table(min_confidence=0.9)["label"].isna().sum()
    assert blank and f"Left blank: {blank} of 240" in page_of(resolved, min_confidence=0.9)
    assert "Left blank" not in page_of(resolved)


@expecting("label")
def test_no_labels_have_no_shares():
    X = np.random.default_rng(0).normal(size=(40, 3))
    page = page_of(resolve(Dataset(X, np.ones((40, 2), bool))))
    assert "none of them has a label" in page and "100.0%" not in page


@expecting("disagree", "names no one class")
def test_the_target_and_open_disagreements_are_named():
    resolved = audited(store="s.db")
    for target, verdict in ((0.3, "answers vouch"), (0.999, "do not yet vouch")):
        with Store("s.db").writing() as ledger:
            ledger.set("target", target)
        assert re.search(f"target is {target:.1%}.*{verdict}", page_of(resolved))
    with Store("s.db").writing() as ledger:
        first = ledger.records()[0]
        ledger.add(Record(first.row, Answer((), first.said.named), fingerprint=first.fingerprint))
    assert f"disagree on 1 row: '{first.row}'" in page_of(resolved.update())


def test_every_group_is_in_the_table():
    page = page_of(audited(), by=[f"g{row % 80}" for row in range(240)])
    assert page.count("<td>g79</td>") == 4 and "the first 12 of the 80 groups" in page


def test_a_voter_to_drop_is_shown_among_hundreds():
    matrix, _ = crowd(200, (0.9,) * 210 + (0.0,))
    matrix[100:, -1] = -1
    votes = Votes.from_matrix(matrix)
    page = html.unescape(voters_page(Dataset(None, votes), voter_report(votes)))
    assert "<td>210</td><td>drop</td>" in page and "Drop 1 voter" in page


def test_the_next_step_works_as_written():
    write_blobs()
    run = "disambiguate", "pets.csv", "--preset", "ipal", "-o", "labels.csv", "--report", "r.html"
    cli(*run)
    flags = re.search("add (.*) to the command below", Path("r.html").read_text("utf-8"))[1]
    cli(*run, *shlex.split(flags))
    assert Path("review.html").is_file() and len(pd.read_csv("labels.csv")) == 90
