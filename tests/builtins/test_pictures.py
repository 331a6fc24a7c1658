"""Arrays of pictures, the networks that take them, and a user's own."""

import os
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import plframe
from helpers import NAMES, ROOT, cli, cli_json, expecting
from plframe import Dataset, InputError, PartialLabelClassifier, load_model, save_model
from plframe.datasets import ambiguate, fashion, load
from plframe_builtins.metrics.deep_spfml import DeepSPFML
from plframe_builtins.predictors.proden import PRODEN

needs_torch = pytest.mark.torch


def stripes(n=90, side=12, seed=0):
    """Bytes (n, 3, side, side): stripes across, stripes down, or squares, at any offset."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    across, down = ((np.arange(side) + rng.integers(4, size=(n, 1))) // 2 % 2 for _ in range(2))
    across, down = np.broadcast_arrays(across[:, :, None], down[:, None, :])
    light = np.choose(truth[:, None, None], [across, down, across ^ down])
    X = (160 * light[:, None] + rng.integers(90, size=(n, 3, side, side))).astype(np.uint8)
    return X, ambiguate(NAMES[truth], p=0.5, random_state=seed), NAMES[truth]


X, SETS, TRUTH = stripes()
NEW, _, NEW_TRUTH = stripes(30, seed=1)


def test_a_stage_with_no_use_for_the_shape_gets_the_rows_flat():
    rows, new = (each.reshape(len(each), -1).astype(np.float32) for each in (X, NEW))
    expected = PartialLabelClassifier().fit(rows, SETS).predict_proba(new)
    save_model(PartialLabelClassifier().fit(X, SETS), "m.plf")
    for given in (NEW, [*NEW], new):
        np.testing.assert_allclose(load_model("m.plf").predict_proba(given), expected, atol=1e-5)
    with pytest.raises(
        InputError, match=r"shape \(12, 12, 3\), but the model's have \(3, 12, 12\)"
    ):
        load_model("m.plf").predict(NEW.transpose(0, 2, 3, 1))


def test_the_jobs_take_pictures_as_arrays():
    data = Dataset(X, SETS, TRUTH)
    labels = plframe.resolve(data, preset="pl-knn", store="s.db")
    assert (labels.table().label == TRUTH).mean() > 0.9 and "432 features" in repr(data)
    labels.write_report("report.html")
    assert "432 features" in str(plframe.inspect_data(data))
    np.savez("p.npz", X=X, candidates=SETS.mask, classes=SETS.classes.astype(str))
    np.save("new.npy", NEW)
    cli("disambiguate", "p.npz", "--preset", "pl-knn", "-o", "out.csv", "--review", "r.html")
    assert cli_json("compose", "p.npz", "--preset", "pl-knn")["data"]["features"] == 432
    cli("fit", "p.npz", "--preset", "pl-knn", "-o", "m.plf")
    assert (plframe.predict("m.plf", "new.npy").label == NEW_TRUTH).mean() > 0.9


@needs_torch
@pytest.mark.parametrize(
    "stage",
    [
        {"predictor": "proden:network=mlp,hidden=32,epochs=20,batch_size=30"},
        {"predictor": "cc:network=lenet,epochs=40,batch_size=30,learning_rate=0.003"},
        {"predictor": "plcr:network=cnn,epochs=8,batch_size=30"},
        {"metric": "deep-spfml:network=cnn,epochs=10,batch_size=30", "predictor": "knn"},
    ],
    ids=str,
)
def test_a_built_in_network_learns_and_is_saved_as_arrays(stage):
    model = PartialLabelClassifier.from_preset("pl-knn", **stage).fit(X, SETS)
    assert (model.predict(NEW) == NEW_TRUTH).mean() > 0.9
    model.uncertainty_ = None  # It would cost five more fits.
    save_model(model, "m.plf")
    assert {Path(name).suffix for name in zipfile.ZipFile("m.plf").namelist()} == {".json", ".npy"}
    np.testing.assert_array_equal(load_model("m.plf").predict_proba(NEW), model.predict_proba(NEW))


@needs_torch
@pytest.mark.parametrize("network", ["lenet", "cnn"])
def test_a_stored_network_predicts_as_it_did(network):
    stored = np.load(ROOT / f"tests/fixtures/networks/{network}.npz")
    model = load_model(ROOT / f"tests/fixtures/networks/{network}.plf")
    np.testing.assert_allclose(model.predict_proba(stored["X"]), stored["proba"], atol=1e-5)


def own_network(shape, n_outputs):
    from torch import nn

    assert shape == (3, 12, 12)
    layers = nn.Conv2d(3, 8, 4), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*layers, nn.BatchNorm1d(8), nn.Linear(8, n_outputs))


@needs_torch
@pytest.mark.parametrize("kind", ["predictor", "metric"])
def test_a_users_own_network_and_loss(kind):
    from plframe.losses import CC, SPFML

    calls = []

    class Counted(CC if kind == "predictor" else SPFML):
        def value(self, logits, index):
            calls.append(len(index))
            return super().value(logits, index)

    cls = PRODEN if kind == "predictor" else DeepSPFML
    stage = cls(network=own_network, loss=Counted, steps=30, batch_size=89, learning_rate=0.05)
    model = PartialLabelClassifier.from_preset("pl-knn", **{kind: stage}).fit(X, SETS)
    assert len(calls) == 30 and (model.predict(NEW) == NEW_TRUTH).mean() > 0.9
    save_model(model, "m.plf")
    with pytest.raises(InputError, match=r"load_model\(path, network=own_network\)"):
        load_model("m.plf")
    loaded = load_model("m.plf", network=own_network)
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    with pytest.raises(InputError, match="of another network"):
        load_model("m.plf", network=lambda shape, n: own_network(shape, n + 1))

    def with_tanh(shape, n_outputs):
        module = own_network(shape, n_outputs)
        module[1] = pytest.importorskip("torch").nn.Tanh()
        return module

    with pytest.raises(InputError, match="of another network"):
        load_model("m.plf", network=with_tanh)


@needs_torch
def test_a_shared_backbone_carries_nothing_from_fit_to_fit():
    from torch import nn

    backbone = nn.Sequential(nn.Flatten(), nn.Linear(432, 8))
    before = backbone[1].weight.detach().clone()
    stage = PRODEN(network=lambda shape, n: nn.Sequential(backbone, nn.LazyLinear(n)), steps=20)
    model = PartialLabelClassifier.from_preset("proden", predictor=stage)
    first, second = (model.fit(X, SETS).predict_proba(NEW) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert (backbone[1].weight == before).all()


@needs_torch
def test_mistakes_with_a_users_network_are_named():
    from torch import nn

    def with_softmax(shape, n_outputs):
        return own_network(shape, n_outputs).append(nn.Softmax(1))

    for network, rows, message in [
        (with_softmax, X, "Leave out its last softmax"),
        (own_network((3, 12, 12), 3), X, "is a function"),
        (own_network, X.transpose(0, 2, 3, 1), "channels must come first"),
        (lambda shape, n: nn.Conv2d(shape[0], n, 3), X[:, 0], r"X\[:, None\]"),
    ]:
        with pytest.raises(InputError, match=message):
            PartialLabelClassifier(predictor=PRODEN(network=network)).fit(rows, SETS)


@needs_torch
def test_pop_removes_candidates_even_in_a_short_training():
    def proba(spec):
        model = PartialLabelClassifier.from_preset("proden", predictor=spec)
        return model.fit(X, SETS).predict_proba(NEW)

    short = "epochs=8,hidden=8,noise=0"
    assert np.abs(proba(f"pop:{short},threshold=0.4") - proba(f"proden:{short}")).max() > 1e-5


@needs_torch
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X.reshape(90, -1), "needs pictures"),
        (X.transpose(0, 2, 3, 1), "channels must come first"),
        (X[:, :, :8, :8], "12×12 pixels or more"),
    ],
)
def test_what_a_network_cannot_take(rows, message):
    with pytest.raises(InputError, match=message):
        PartialLabelClassifier(predictor="cc:network=lenet").fit(rows, SETS)


@needs_torch
@pytest.mark.parametrize("network", ["mlp", "lenet"])
def test_the_pictures_are_never_held_as_float64(network):
    many, sets, _ = stripes(30_000, side=16)
    model = PartialLabelClassifier.from_preset("cc", predictor=f"cc:network={network},steps=2")
    model.fit(many[:99], sets[:99])
    tracemalloc.start()
    model.fit(many, sets, resolve=False)
    largest = max(each.size for each in tracemalloc.take_snapshot().traces)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # As given, as scaled, and for `mlp` with a column of ones: each in float32.
    assert largest < 5 * many.size and peak < (17 if network == "mlp" else 12) * many.size


@needs_torch
def test_views_move_and_hide_pixels():
    import torch

    from plframe_builtins._augmentation import cut_out, shifted

    torch.manual_seed(0)
    pictures = torch.zeros(300, 1, 14, 14)
    pictures[:, :, 7, 3] = 1
    for mirror, columns in ((False, {2, 3, 4}), (True, {2, 3, 4, 9, 10, 11})):
        found = shifted(pictures, mirror).nonzero()[:, 2:].tolist()
        assert {*map(tuple, found)} == {(row, column) for row in (6, 7, 8) for column in columns}
    assert {*(cut_out(torch.ones(300, 1, 16, 16)) == 0).sum((1, 2, 3)).tolist()} <= {*range(9, 26)}


@needs_torch
@expecting("cannot be trusted")
def test_one_command_from_photographs_to_a_network():
    Path("new").mkdir()
    names = [f"{number}.png" for number in range(len(X))]
    for name, pixels in zip(
        [*names, *(f"new/{n:02}.png" for n in range(30))], [*X, *NEW], strict=True
    ):
        Image.fromarray(pixels.transpose(1, 2, 0)).resize((24, 24), Image.NEAREST).save(name)
    cells = ["|".join(sorted(each)) for each in SETS]
    pd.DataFrame({"photo": names, "labels": cells}).to_csv("photos.csv", index=False)
    quick = "--encoder", "pixels:size=12", "--predictor", "plcr:network=cnn,epochs=6,batch_size=30"
    cli("fit", "photos.csv", "--image", "photo", "--preset", "cnn", *quick, "-o", "m.plf")
    assert load_model("m.plf").predictor_.input_shape_ == (3, 12, 12)
    assert (plframe.predict("m.plf", "new").label == NEW_TRUTH).mean() > 0.9


@pytest.fixture
def fashion_mnist():
    if not fashion.SYSTEM_FOLDER.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs Debian's package dataset-fashion-mnist")
    return load("fashion-mnist")


@needs_torch
def test_a_part_of_fashion_mnist(fashion_mnist):
    data, test = fashion_mnist, fashion_mnist.test
    assert (data.X.shape, test.X.shape) == ((60_000, 1, 28, 28), (10_000, 1, 28, 28))
    assert data.y.contains(data.truth).all() and not data.y.mask.all(axis=1).any()
    assert data.y.mask.sum(axis=1).mean() == pytest.approx(5.49, abs=0.02)
    model = PartialLabelClassifier.from_preset("cc", predictor="cc:network=cnn,epochs=3")
    model.fit(data.X[:3_000], data.y[:3_000], resolve=False)
    assert (model.predict(test.X[:1_000]) == test.truth[:1_000]).mean() > 0.72
