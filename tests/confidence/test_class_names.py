from dataclasses import replace

import numpy as np
import pytest

from helpers import expecting, write
from plframe import AutoPartialLabelClassifier, CandidateSets, PlframeWarning
from plframe.io import Dataset, read_data
from plframe.labelling import fit, resolve

CLASSES = np.array(["apple", "pear", "oak", "elm", "wren", "owl"])
TRUTH = CLASSES[np.arange(360) % 6]
TEXTS = [f"note {i} is all about the {name}" for i, name in enumerate(TRUTH)]
COARSE = np.arange(6) // 2 == (np.arange(360) % 6 // 2)[:, None]


class Knowing:
    """Places a text near the class that it ends with."""

    def fit(self, values):
        return self

    def fingerprint(self):
        return "knowing"

    def encode(self, values):
        noise = [np.random.default_rng([*text.encode()]).normal(size=12) for text in values]
        return 3.5 * self.encode_names([text.split()[-1] for text in values]) + noise

    def encode_names(self, names):
        return np.pad(1.0 * (np.array(names)[:, None] == CLASSES), ((0, 0), (0, 6)))


def model():
    return AutoPartialLabelClassifier(["kernel"], encoder=Knowing())


def accuracy(data):
    return (resolve(data, model()).table()["label"] == TRUTH).mean()


@expecting("always appear together", "cannot be trusted")
def test_names_tell_siblings_apart_and_a_model_keeps_that():
    data = Dataset(TEXTS, CandidateSets(COARSE, CLASSES))
    assert accuracy(data) > 0.95 and accuracy(replace(data, descriptions=None)) < 0.6
    assert (fit(data, model()).predict([f"a new {name}" for name in CLASSES]) == CLASSES).all()


@expecting("cannot be trusted")
def test_with_no_labels_the_confidence_is_unchecked():
    with pytest.warns(PlframeWarning, match="names alone"):
        assert accuracy(Dataset(TEXTS, CandidateSets(COARSE | True, CLASSES))) > 0.9


@pytest.mark.parametrize("order", [[1, 0, 3, 2, 5, 4], [2, 3, 4, 5, 0, 1]])
def test_misleading_names_cost_nothing_where_labels_show_it(order):
    mask = np.where(np.arange(360)[:, None] < 60, TRUTH[:, None] == CLASSES, COARSE)
    data = Dataset(TEXTS, CandidateSets(mask, CLASSES), descriptions=None)
    misled = replace(data, descriptions=dict(zip(CLASSES, CLASSES[order], strict=True)))
    assert accuracy(misled) >= accuracy(data) - 0.01


@expecting("no labels at all", "cannot be trusted")
def test_codes_are_no_names_but_can_be_described():
    write("d.csv", "text\n" + "\n".join(TEXTS))
    write(
        "w.csv", "class,description\n" + "".join(f"c{i},{name}\n" for i, name in enumerate(CLASSES))
    )
    options = {"classes": [f"c{i}" for i in range(6)], "text": "text"}
    assert resolve(read_data("d.csv", **options), model()).table()["label"].isna().all()
    with pytest.warns(PlframeWarning, match="names alone"):
        table = resolve(read_data("d.csv", class_descriptions="w.csv", **options), model()).table()
    assert (table["label"] == [f"c{i % 6}" for i in range(360)]).mean() > 0.9
