import gzip
import hashlib
import shutil
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from helpers import blobs, cli
from plframe import InputError, Notice
from plframe.datasets import ambiguate, fashion, load, published

LABELS = np.arange(6000) % 6


@pytest.mark.parametrize(("p", "r"), [(0, 1), (0.3, 1), (0.6, 3), (1, 5)])
def test_p_and_r(p, r):
    sets = ambiguate(LABELS, p, r)
    sizes = sets.mask.sum(axis=1)
    assert sets.contains(LABELS).all()
    assert (sizes == r + 1).mean() == p and set(sizes) <= {1, r + 1}


@pytest.mark.parametrize("epsilon", [0.3, 0.7])
def test_epsilon(epsilon):
    mask = ambiguate(LABELS, epsilon=epsilon).mask
    for label in range(6):
        shares = np.sort(mask[label == LABELS].mean(axis=0))
        np.testing.assert_allclose(shares, [(1 - epsilon) / 4] * 4 + [epsilon, 1], atol=0.05)


def test_false_candidates_can_depend_on_the_features():
    X = LABELS[:, None] + np.random.default_rng(0).uniform(-0.45, 0.45, (6000, 1))
    mask = ambiguate(LABELS, mode="features", X=X).mask
    upper = (LABELS == 2) & (X[:, 0] > 2.1)
    assert mask[upper, 3].mean() > 1.5 * mask[upper, 1].mean() > 3 * mask[upper, 5].mean()


@pytest.mark.parametrize(
    ("setting", "message"),
    [("p=2", "<= 1"), ("r=10", "11 classes"), ("q=1", "Valid choices"), ("epsilon=0.3,r=2", "r=1")],
)
def test_a_wrong_setting(setting, message):
    assert message in cli("compose", "digits", "--ambiguate", setting, code=2).stderr


def test_the_gaussian_sets_differ_only_in_where_the_doubt_lies():
    spread, borders = load("normal-uci"), load("normal-partial")
    np.testing.assert_array_equal(spread.X, borders.X)
    radius = np.linalg.norm(spread.X - spread.X.mean(axis=0), axis=1)
    doubtful = [data.y.mask.sum(axis=1) == 2 for data in (spread, borders)]
    assert doubtful[0].mean() == doubtful[1].mean() == 0.45
    assert radius[doubtful[1]].mean() < 0.8 * radius[doubtful[0]].mean()


@pytest.fixture
def server(monkeypatch, tmp_path):
    """`lost`, replaced by a small file on a loopback server."""
    X, sets, _ = blobs()
    scipy.io.savemat("served.mat", {"data": X, "partial_target": sets.mask.T})
    httpd = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
    digest = hashlib.sha256(Path("served.mat").read_bytes()).hexdigest()
    url = f"http://127.0.0.1:{httpd.server_port}/served.mat"
    monkeypatch.setitem(
        published.PUBLISHED, "lost", published.Published("lost.mat", "Cour", url, digest)
    )
    monkeypatch.delenv("PLFRAME_DATA", raising=False)
    monkeypatch.setattr(published, "RETRIES", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def stop():
        httpd.shutdown()
        httpd.server_close()

    yield stop
    stop()


def test_a_set_is_downloaded_once_with_its_terms(server):
    with pytest.warns(Notice, match="Cour.*academic use only"):
        assert load("lost").y.shape == (90, 3)
    server()
    assert "academic use only" in load("Lost").notes[0]


def test_a_wrong_checksum_keeps_nothing(server):
    Path("served.mat").write_bytes(b"something else")
    with pytest.raises(InputError, match="checksum"):
        load("lost")
    assert not list(Path("downloads").iterdir())


def test_a_silent_server_is_given_up_on_and_asked_again(server, monkeypatch):
    answer, asked = SimpleHTTPRequestHandler.do_GET, []

    def late_at_first(self):
        asked.append(self.path)
        return threading.Event().wait(0.6) if len(asked) == 1 else answer(self)

    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", late_at_first)
    monkeypatch.setattr(published, "RETRIES", 3)
    monkeypatch.setattr(published, "TIMEOUT", 0.3)
    assert load("lost").y.shape == (90, 3) and len(asked) > 1


def test_offline_the_error_says_where_to_put_the_file(server, monkeypatch):
    server()
    with pytest.raises(InputError, match=r"downloads.lost\.mat.*PLFRAME_DATA"):
        load("lost")
    Path("served.mat").rename("lost.mat")
    monkeypatch.setenv("PLFRAME_DATA", ".")
    assert load("lost").y.shape == (90, 3)


def test_fashion_mnist_is_checked_by_its_content(server, monkeypatch):
    contents = {
        stem: bytes(16) + bytes(range(196)) * 8 if "images" in stem else bytes(8) + b"\0\t"
        for stem in fashion.SHA256
    }
    for stem, content in contents.items():
        Path(f"{stem}.gz").write_bytes(gzip.compress(content))
    monkeypatch.setattr(fashion, "URL", published.PUBLISHED["lost"].url.removesuffix("served.mat"))
    monkeypatch.setattr(fashion, "SYSTEM_FOLDER", Path("none"))
    with pytest.raises(InputError, match="checksum is wrong"):
        load("fashion-mnist")
    assert not [*Path("downloads/fashion-mnist").iterdir()]
    digests = {stem: hashlib.sha256(content).hexdigest() for stem, content in contents.items()}
    monkeypatch.setattr(fashion, "SHA256", digests)
    assert load("fashion-mnist").test.truth.tolist() == ["T-shirt/top", "Ankle boot"]
    server()
    shutil.rmtree("downloads")
    monkeypatch.setenv("PLFRAME_DATA", ".")
    assert load("fashion-mnist").X.shape == (2, 1, 28, 28)


def test_ambiguate_takes_any_generator():
    labels = np.arange(6_000) % 3
    counts = Counter(map(bytes, ambiguate(labels, generator="subsets").mask[labels == 0]))
    assert len(counts) == 3 and min(counts.values()) > 600
    assert ambiguate(labels, generator="flip:probability=1").mask.all()
    own = ambiguate(
        labels, generator=lambda truth, q, X, rng: np.eye(q)[truth] + X > 0, X=[1, 0, 0]
    )
    assert own.mask.sum(axis=0).tolist() == [6_000, 2_000, 2_000]
    with pytest.raises(InputError, match="leave out p"):
        ambiguate(labels, 0.5, generator="subsets")


@pytest.mark.filterwarnings("error")
def test_the_published_sets_match_their_checksums(real_data):
    shapes = {name: load(name).y.shape for name in published.PUBLISHED}
    assert shapes == {
        "lost": (1122, 16),
        "msrcv2": (1758, 23),
        "birdsong": (4998, 13),
        "fg-net": (1002, 78),
    }
