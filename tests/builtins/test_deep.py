"""The PyTorch components, and what the framework does for an author's own."""

import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import oracles
from helpers import DEEP, NEED_TORCH, blobs, cli, cli_json, quick, write_blobs
from plframe import InputError, PartialLabelClassifier, PlframeError, Space, torch_session
from plframe.io import load_model, save_model
from plframe.registry import build

X, SETS, TRUTH = blobs(120, spread=2.0)
needs_torch = pytest.mark.torch


def small(name, **settings):
    kind = "predictor" if name in DEEP else "metric"
    return PartialLabelClassifier.from_preset(name, **{kind: quick(kind, name)}, **settings)


@needs_torch
@pytest.mark.parametrize("name", ["proden", "cc", "cavl", "pop"])
def test_training_follows_the_equations(name):
    import torch

    X, sets, _ = blobs(30, d=3, p=0.9)
    with torch_session(3):
        inner, outer = torch.nn.Linear(4, 5, bias=False), torch.nn.Linear(5, 3)
    layers = [a.detach().double().numpy().T for a in (inner.weight, outer.weight, outer.bias)]
    spec = f"{name}:hidden=5,steps=12,learning_rate=0.1,weight_decay=0.01,held_out=0"
    spec += ",noise=0,random_state=3"
    spec += ",warm_up=2,window=2,threshold=0.2,growth=0.5" * (name == "pop")
    model = build("predictor", spec).fit(space := Space(X, "euclidean"), sets.prior)
    expected, left = oracles.deep_training(
        name, layers, oracles.design(X, X), sets.mask, 12, 0.1, 0.01, (2, 2, 0.2, 0.5)
    )
    np.testing.assert_allclose(model.predict_proba(space, X), expected, atol=1e-4)
    assert (left.sum() < sets.mask.sum()) == (name == "pop")


@needs_torch
def test_the_checkpoint_is_chosen_on_held_out_sets():
    """Half the labels are noise, which a long training learns by heart."""
    X, _, truth = blobs(600, d=40, spread=1.0)
    noisy = np.where(np.arange(600) % 2, truth, np.random.default_rng(0).permutation(truth))
    fresh, _, right = blobs(600, d=40, spread=1.0, seed=1)
    spec, found = (
        "proden:steps=300,hidden=64,learning_rate=0.01,weight_decay=0,noise=0,held_out=",
        [],
    )
    for share in (0, 0.3):
        model = PartialLabelClassifier.from_preset("proden", predictor=f"{spec}{share}")
        found.append((model.fit(X, noisy).predict(fresh) == right).mean())
        assert (model.predictor_.best_step_ == 300) == (share == 0)
    assert found[1] > found[0] + 0.05


@needs_torch
@pytest.mark.parametrize("name", NEED_TORCH)
def test_the_seed_decides_on_any_thread(name):
    import torch

    def proba(seed):
        return small(name, random_state=seed).fit(X, SETS).predict_proba(X)

    state, alone = torch.get_rng_state(), [proba(0), proba(1)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(proba, [0, 1] * 3)), alone * 3)
    assert not np.array_equal(*alone) and torch.equal(state, torch.get_rng_state())


@needs_torch
def test_a_saved_model_predicts_without_pytorch(monkeypatch):
    model = small("deep-spfml", predictor=quick("predictor", "pop")).fit(X, SETS)
    save_model(model, "m.plf")
    monkeypatch.setitem(sys.modules, "torch", None)
    np.testing.assert_array_equal(load_model("m.plf").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", NEED_TORCH)
def test_without_pytorch_the_error_names_the_extra(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    write_blobs()
    said = cli("fit", "pets.csv", "--preset", name, "-o", "m.plf", code=2).stderr
    assert "pip install" in said and "torch" in said


@needs_torch
def test_nothing_else_imports_pytorch():
    """So that what `auto` does cannot depend on it."""
    write_blobs()
    code = (
        "import sys, plframe.io; data = plframe.io.read_data('pets.csv');"
        "plframe.AutoPartialLabelClassifier().fit(data.X, data.y); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@needs_torch
@pytest.mark.parametrize("kind", ["metric", "predictor"])
def test_a_scaffolded_network_conforms_and_is_saved(kind, install_plugin, monkeypatch):
    cli("plugins", "new", f"net-{kind}", "--kind", kind, "--torch")
    source = Path(f"net-{kind}/plframe_net_{kind}")
    monkeypatch.syspath_prepend(source.parent.absolute())
    install_plugin("net", f"from plframe_net_{kind} import *")
    assert "FAILED" not in cli("plugins", "check", f"net-{kind}").stdout
    model = PartialLabelClassifier(**{kind: f"net-{kind}"}).fit(X, SETS)
    save_model(model, "m.plf")
    loaded = load_model("m.plf")
    assert type(getattr(loaded, f"{kind}_").network_) is import_module(f"{source.name}.{kind}").Net
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert (loaded.predict(X) == TRUTH).mean() > 0.85


OWN = """
import plframe, torch

class Net(torch.nn.Module):
    def __init__(self, d):
        super().__init__()
        self.blocks = torch.nn.ModuleList([torch.nn.Linear(d, 4), torch.nn.BatchNorm1d(4)])
        self.last = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(4, 3))
        self.gain, self.act = torch.nn.Parameter(torch.rand(3)), torch.nn.functional.gelu
        self.register_buffer("shift", torch.rand(3))

    def forward(self, rows):
        return self.last(self.act(self.blocks[1](self.blocks[0](rows)))) * self.gain + self.shift

class Own:
    def fit(self, X, confidence):
        self.net_ = Net(X.shape[1])
        self.net_(torch.tensor(X).float())
        self.net_.eval()
        return self

    def transform(self, X):
        return self.net_(torch.tensor(X).float()).detach().numpy()

PLFRAME_API = 1

@plframe.hookimpl
def plframe_components():
    return [plframe.Component("metric", "own", f"{__name__}:Own", "A network")]
"""


@needs_torch
def test_an_authors_module_is_saved_as_arrays(install_plugin):
    install_plugin("own", OWN)
    model = PartialLabelClassifier("own").fit(X, SETS)
    save_model(model, "m.plf")
    np.testing.assert_array_equal(load_model("m.plf").predict_proba(X), model.predict_proba(X))
    with zipfile.ZipFile("m.plf") as whole, zipfile.ZipFile("other.plf", "w") as other:
        assert {Path(name).suffix for name in whole.namelist()} == {".json", ".npy"}
        for name in whole.namelist():
            content = whole.read(name)
            if name.endswith(".json"):
                text = json.dumps(json.loads(content))
                content = text.replace('"torch.nn.modules.dropout", "Dropout"', '"os", "system"')
            other.writestr(name, content)
    with pytest.raises(InputError, match=r"os\.system"):
        load_model("other.plf")
    model.metric_.net_.act = lambda rows: rows
    with pytest.raises(PlframeError, match="net_"):
        save_model(model, "m.plf")


@needs_torch
@pytest.mark.parametrize(("name", "published"), [("proden", 0.525), ("cavl", 0.461)])
def test_plench_on_msrcv2(real_data, name, published):
    found = cli_json("compose", "msrcv2", "--preset", name, "--holdout", 0.1, "--repeats", 5)
    assert found["accuracy"]["mean"] > published - 0.03
