import numpy as np
import pytest

from plframe import PartialLabelClassifier
from plframe.datasets import load
from plframe.io import load_model, save_model
from plframe.testing import check_component


@pytest.mark.parametrize("name", ["whiten", "gaussian-em", "prototypes", "quadprog"])
def test_conforms(name):
    check_component(name)


def test_the_preset_learns_digits_and_survives_saving(tmp_path):
    data = load("digits")
    model = PartialLabelClassifier.from_preset("whitened-prototypes").fit(data.X[::2], data.y[::2])
    save_model(model, tmp_path / "model.plf")
    predicted = load_model(tmp_path / "model.plf").predict(data.X[1::2])
    assert (predicted == data.truth[1::2]).mean() > 0.85


def test_quadprog_agrees_with_the_default_solver():
    data = load("digits")
    ours, theirs = (
        PartialLabelClassifier(solver=s).fit(data.X, data.y) for s in ("nnls", "quadprog")
    )
    np.testing.assert_allclose(theirs.confidence_, ours.confidence_, atol=1e-4)
