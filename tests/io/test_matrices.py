import numpy as np
import pytest
import scipy.io
from scipy import sparse

from helpers import blobs, cli_json
from plframe import InputError
from plframe.datasets import load
from plframe.io import read_data

X, SETS, _ = blobs(30)
P, TRUTH = SETS.mask.astype(float), np.arange(30) % 3
T = np.eye(3)[TRUTH]


def assert_read(path, first=1, **options):
    data = read_data(path, **options)
    np.testing.assert_array_equal(data.X, X)
    np.testing.assert_array_equal(data.y.mask, SETS.mask)
    np.testing.assert_array_equal(data.truth, TRUTH + first)


@pytest.mark.parametrize(
    "variables",
    [
        {"data": X, "partial_target": sparse.csc_matrix(P.T), "target": T.T},
        {"X": X.T, "Y_P": P, "Y": T},
        {"Features": X, "candidateLabels": 2 * P.T - 1, "trueLabels": TRUTH + 1},
        {"fea": X, "pLabel": P, "gnd": TRUTH[:, None]},
        {"set": {"data": X, "partial_target": P.T, "target": T.T, "acc": [0.5], "opt": {"k": 3}}},
    ],
)
def test_mat_layouts(variables):
    scipy.io.savemat("d.mat", variables)
    assert_read("d.mat")


def test_npz():
    np.savez("d.npz", X=X, candidates=SETS.mask, y=TRUTH)
    assert_read("d.npz", first=0)
    np.savez("d.npz", X=X, candidates=np.array(list(SETS)))
    with pytest.raises(InputError, match="Python objects"):
        read_data("d.npz")


def test_version_7_3():
    import h5py

    with h5py.File("d.mat", "w", userblock_size=512) as file:
        file["data"], file["target"] = X.T, T
        group, packed = file.create_group("partial_target"), sparse.csc_matrix(P.T)
        group.attrs["MATLAB_sparse"] = np.uint64(3)
        group["data"] = packed.data
        group["ir"], group["jc"] = packed.indices.astype("u8"), packed.indptr.astype("u8")
    assert_read("d.mat")


def test_variables_can_be_named():
    scipy.io.savemat("d.mat", {"a": X, "b": P, "c": T})
    with pytest.raises(InputError, match=r"candidates=.*a \(30×5\)"):
        read_data("d.mat")
    assert_read("d.mat", features="a", candidates="b", truth="c")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"data": X, "target": T}, "holds the candidates"),
        ({"data": X, "partial_target": T, "target": P}, "taken for true labels"),
        ({"data": X, "X": X, "partial_target": P}, "holds the features"),
        ({"data": X[:29], "partial_target": P}, "number of rows"),
        ({"data": X, "partial_target": P * (np.arange(30) != 4)[:, None]}, "row 4.*empty"),
        ({"data": X, "partial_target": P / 2}, "only 0 and 1"),
        (
            {"data": np.where(X[3, 1] == X, np.nan, X), "partial_target": P},
            "NaN in row 3, column 1",
        ),
    ],
)
def test_doubt_is_an_error(variables, message):
    scipy.io.savemat("d.mat", variables)
    with pytest.raises(InputError, match=message):
        read_data("d.mat")


def test_a_files_own_split_is_used():
    wrong = np.roll(T[20:], 1, axis=1)
    scipy.io.savemat(
        "d.mat",
        {"train_data": X[:20], "train_p_target": P[:20], "test_data": X[20:], "test_target": wrong},
    )
    result = cli_json("compose", "d.mat", "--preset", "ipal")
    assert result["split"] == "file" and result["accuracy"]["mean"] < 0.2
    assert [(fold["n_train"], fold["n_test"]) for fold in result["per_fold"]] == [(20, 10)]


def test_files_as_researchers_saved_them(real_data):
    folder = real_data / "layouts"
    if not folder.is_dir():
        pytest.skip("needs the samples of other .mat layouts")
    for file, name in (("opll_BirdSong.mat", "birdsong"), ("ragd_lost.mat", "lost")):
        data, standard = read_data(folder / file), load(name)
        assert data.X.shape == standard.X.shape
        np.testing.assert_array_equal(data.y.mask, standard.y.mask)
        np.testing.assert_array_equal(data.truth, standard.truth)
    for file, shapes in (
        ("plcp_sample.mat", (561, 16, 561)),
        ("cimap_sample.mat", (1000, 13, 499)),
    ):
        data = read_data(folder / file)
        assert (*data.y.shape, len(data.test.truth)) == shapes
    glass = read_data(folder / "glass.arff")
    assert (glass.X.shape, glass.y.shape) == ((214, 9), (214, 6))
