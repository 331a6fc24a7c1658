import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from helpers import blobs, cli, write
from plframe import InputError
from plframe.io import read_data

anndata = pytest.importorskip("anndata")
X, SETS, TRUTH = blobs()
IPAL = ("--preset", "ipal")


def cells(name="cells.h5ad", genes=slice(None), column="cell_type"):
    labels = pd.Categorical([None, *("|".join(sorted(each)) for each in SETS[1:])])
    obs = pd.DataFrame(
        {column: labels, "n_counts": np.arange(90) ** 2}, [f"c{i}" for i in range(90)]
    )
    var = pd.DataFrame(index=list("vwxyz"))
    data = anndata.AnnData(
        sparse.csr_matrix(X), obs, var, obsm={"X_pca": X[:, :3]}, layers={"counts": 2 * X}
    )
    with anndata.settings.override(allow_write_nullable_strings=True):
        data[:, genes].copy().write_h5ad(name)
    return name


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ((), X),
        ("X_pca", X[:, :3]),
        ("layers/counts", 2 * X),
        ("n_counts", np.arange(90)[:, None] ** 2),
    ],
)
def test_features_and_labels(features, expected):
    data = read_data(cells(), features=features)
    np.testing.assert_allclose(np.asarray(data.X), expected)
    assert list(data.y)[1:] == list(SETS)[1:] and len(data.y[0]) == 3 and data.ids[5] == "c5"


def test_an_unknown_matrix_lists_the_others():
    with pytest.raises(InputError, match="'X', 'layers/counts', 'obsm/X_pca'"):
        read_data(cells(), features="X_umap")


def test_the_copy_has_the_results_and_loses_nothing():
    cli("disambiguate", cells(column="label"), *IPAL, "-o", "out.h5ad")
    copy = anndata.read_h5ad("out.h5ad")
    assert (copy.obs["plframe_label"] == TRUTH).mean() > 0.95 and copy.obs["confidence"].max() <= 1
    assert copy.obs["label"].equals(anndata.read_h5ad("cells.h5ad").obs["label"])
    assert "X_pca" in copy.obsm and sparse.issparse(copy.X)
    assert "no .h5ad" in cli("disambiguate", "digits", "-o", "x.h5ad", code=2).output


@pytest.mark.parametrize("features", [(), ("--features", "X_pca")])
def test_a_model_knows_its_matrix_and_matches_genes_by_name(features):
    cli("fit", cells(), *IPAL, *features, "-o", "m.plf")
    cli("predict", "m.plf", cells("new.h5ad", [2, 0, 1, 4, 3]), "-o", "p.h5ad")
    assert (anndata.read_h5ad("p.h5ad").obs["label"] == TRUTH).mean() > 0.95
    if not features:
        assert "'z'" in cli("predict", "m.plf", cells("few.h5ad", slice(4)), code=2).output


def test_votes_can_be_joined_to_it():
    write("votes.csv", "item,annotator,label\nc3,ann,cat\nc3,bo,cat\nc4,bo,dog\n")
    data = read_data("votes.csv", join=cells(), features="X_pca")
    assert data.X.shape == (90, 3) and np.flatnonzero(data.y.voted).tolist() == [3, 4]


def test_a_real_file_in_the_older_layout(real_data):
    file = real_data / "coarse/cells/pbmc68k_reduced.h5ad"
    cli("disambiguate", file, "--candidates", "bulk_labels", *IPAL, "-o", "out.h5ad")
    obs = anndata.read_h5ad("out.h5ad").obs
    assert (obs["label"].astype(str) == obs["bulk_labels"].astype(str)).all()
