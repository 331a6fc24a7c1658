import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plframe import Notice, Space
from plframe.space.exact import ExactSearch
from plframe.testing import strategies

RNG = np.random.default_rng(0)
HARD = {
    "plain": RNG.normal(size=(700, 9)),
    "float32": RNG.normal(size=(700, 9)).astype(np.float32),
    "offset": RNG.normal(size=(700, 9)) + 1e6,
    "two far clusters": RNG.normal(size=(400, 3)) + 1e6 * RNG.integers(2, size=(400, 1)),
    "heavy ties": RNG.integers(3, size=(900, 3)).astype(float),
    "heavy ties, offset": RNG.integers(2, size=(900, 2)) + 1e6,
    "all equal": np.ones((500, 4)),
    "outlier": np.vstack([RNG.normal(size=(300, 4)), np.full((1, 4), 1e30)]),
    "gaps below float32": 1 + 1e-12 * RNG.normal(size=(300, 2)) + RNG.integers(2, size=(300, 2)),
}


def assert_exact(space, k, queries=None):
    points = space.embed(space.points)
    steps = (points if queries is None else space.embed(queries))[:, None] - points
    squares = np.einsum("mnd,mnd->mn", steps, steps)
    if queries is None:
        np.fill_diagonal(squares, np.inf)
    expected = np.argsort(squares, axis=1, kind="stable")[
        :, : min(k, len(points) - (queries is None))
    ]
    indices, distances = space.neighbors(k, queries)
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_allclose(distances**2, np.take_along_axis(squares, expected, 1))


@pytest.mark.parametrize("geometry", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", HARD)
def test_neighbours_are_the_float64_ones(name, geometry):
    space = Space(HARD[name], geometry)
    assert_exact(space, 10)
    assert_exact(space, 10, np.vstack([HARD[name][:40], np.full((1, space.points.shape[1]), 1e60)]))


@given(strategies.features(), st.integers(1, 40), st.sampled_from(["euclidean", "cosine"]))
def test_neighbours_on_any_data(X, k, geometry):
    assert_exact(Space(X, geometry), k)
    assert_exact(Space(X, geometry), k, X[::-1] * 1.5)


def test_one_graph_serves_every_smaller_k(monkeypatch):
    space = Space(HARD["plain"])
    wide = space.neighbors(12).indices
    monkeypatch.delattr(ExactSearch, "query")
    np.testing.assert_array_equal(space.weights(5).indices, wide[:, :5])


def test_a_lone_row_has_no_neighbours():
    assert Space(np.ones((1, 2))).weights(3).weights.shape == (1, 0)


def test_it_is_read_only_even_after_pickling():
    space = pickle.loads(pickle.dumps(Space(HARD["plain"])))
    for array in (space.points, *space.neighbors(2), *space.weights(2)):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize("k", [10, 5000])
def test_approximate_search_reports_its_recall(k):
    pytest.importorskip("faiss")
    X = np.random.default_rng(0).normal(size=(9000, 6))
    space, exact = Space(X, search="approximate"), Space(X)
    if k == 10:
        with pytest.warns(Notice, match=r"recall (1\.00|0\.9\d)"):
            assert (space.neighbors(k).indices == exact.neighbors(k).indices).mean() > 0.95
    found = space.neighbors(k, X[:20] + 0.1)
    assert (np.diff(found.distances) >= 0).all() and all(
        len(set(row)) == k for row in found.indices
    )
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(space)).neighbors(k, X[:20] + 0.1)[0], found[0]
    )
