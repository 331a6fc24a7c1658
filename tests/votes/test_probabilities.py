"""Votes that say how sure their voter was."""

import numpy as np
import pandas as pd
import pytest

from helpers import cli, expecting, write
from plframe import InputError, PlframeWarning, Votes
from plframe.io import read_data
from plframe.labelling import aggregate, resolve

HEADER = "item,annotator,label,p\n"


def stated(rows, **options):
    return read_data(write("v.csv", HEADER + rows), probability="p", **options).y


@pytest.mark.parametrize(
    "cells",
    [
        ("0.9", "0.6", "1"),
        ("90", "60", "100"),
        ("90%", "60 %", "100%"),
        ("90%", "0.6", "1.0"),
        ('"0,9"', '"0,6"', "1"),
        ("-0.1053605", "-0.5108256", "0"),
    ],
)
def test_every_scale_reads_alike(cells):
    votes = stated("x,m,a,{}\ny,m,b,{}\nz,m,c,{}\n".format(*cells))
    expected = [[0.9, 0.05, 0.05], [0.2, 0.6, 0.2], [0, 0, 1]]
    np.testing.assert_allclose(votes.ballots.stated, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("0.9", "high", "1"), "line 3, column 'p': 'high' is no probability"),
        (("0.9", "1.2", "0.5"), "line 3.*above 1"),
        (("0.9", "-0.2", "0.5"), "line 3.*below 0"),
        (("-0.9", "0.2", "-0.5"), "line 3.*log probabilities"),
        (("90", "120", "50"), "line 3.*neither"),
        (("4", "5", "2"), "line 2.*mark on a scale"),
        (("90", "0.8", "70"), "line 3.*one scale"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line(cells, message):
    with pytest.raises(InputError, match=message):
        stated("x,m,a,{}\ny,m,b,{}\nz,m,c,{}\n".format(*cells))


def test_several_rows_are_one_vote_and_a_blank_is_a_plain_one():
    votes = stated("x,m,a,0.2\nx,m,b,0.6\nx,n,c,\ny,m,a,0.5\ny,m,c,0.5\ny,n,,\n", classes="a,b,c,d")
    assert votes.tally()["votes"] == 3 and votes.votes.tolist() == [[0, 1, 1, 0], [0.5, 0, 0.5, 0]]
    np.testing.assert_allclose(votes.ballots.stated, [[0.2, 0.6, 1.1, 0.1], [0.5, 0, 0.5, 0]])
    np.testing.assert_allclose(votes[[1]].ballots.stated, [[0.5, 0, 0.5, 0]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x,m,a,0.9\nx,m,b,0.8\n", "line 2.*add up to 1.7"),
        ("x,m,a,0.9\nx,m,b,\n", "line 3.*is empty"),
        ("x,m,a,0.4\nx,m,b,0.1\nx,m,a,0.4\n", "line 4.*twice"),
    ],
)
def test_a_broken_distribution_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        stated(rows)


def test_python_reads_what_a_file_does():
    from_file = stated("x,m,a,20\nx,m,b,60\nx,n,c,\ny,m,a,70\n")
    votes = Votes.from_long(pd.read_csv("v.csv"), probability="p")
    np.testing.assert_allclose(votes.ballots.stated, from_file.ballots.stated)
    with pytest.raises(InputError, match="vote 1"):
        Votes(["x", "y"], ["m", "m"], ["a", "b"], probability=[0.5, "sure"])


def test_an_unused_confidence_gets_a_note():
    write("v.csv", "item,annotator,label,confidence\nx,m,a,0.9\nx,n,a,0.8\ny,m,b,0.7\ny,n,b,1\n")
    assert "--probability confidence" in cli("disambiguate", "v.csv", "-o", "out.csv").stderr


def test_one_model_with_a_confidence_needs_no_voter_column():
    write("v.csv", "id,label,p\nx,a,0.9\ny,b,0.6\nz,a,0.7\n")
    told = cli("disambiguate", "v.csv", "--id", "id", "--probability", "p", "-o", "out.csv").stderr
    table = pd.read_csv("out.csv")
    assert table["label"].tolist() == ["a", "b", "a"] and "what the voter stated" in told
    np.testing.assert_allclose(table["confidence"], [0.9, 0.6, 0.7], atol=0.01)


@expecting("one voter")
def test_an_audit_finds_out_what_the_numbers_mean():
    rng = np.random.default_rng(0)
    chance = rng.random(1500)
    truth = np.where(rng.random(1500) < chance, "yes", "no")
    labels = np.where(chance > 0.5, "yes", "no")
    with pytest.warns(PlframeWarning, match="chance of one class"):
        votes = Votes(range(1500), ["m"] * 1500, labels, probability=chance)
    assert (votes.classes[aggregate(votes).argmax(axis=1)] == labels).all()
    audit = pd.DataFrame({"input_row": range(1, 1501, 5), "answer": truth[::5], "audit": True})
    table = resolve(votes, answers=audit).table()
    noes = (table["label"] == "no") & (np.arange(1500) % 5 > 0)
    assert np.corrcoef(table["confidence"][noes], chance[noes])[0, 1] < -0.8
