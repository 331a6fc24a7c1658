import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import blobs, builtin, cli, cli_json, write_blobs
from plframe import InputError, PartialLabelClassifier, Space
from plframe.evaluation import tune
from plframe.registry import KINDS, discovery
from plframe.registry.parameters import values_of
from plframe.registry.specs import build, spec_of
from plframe.runtime import reporting

PLUGIN = '''
from typing import Literal
import plframe

class Stretch:
    """Stretch the features.

    Args:
        factor: How much.
    """
    def __init__(self, factor=1.0, how: Literal["a", "b"] = "a", tag: str = "x", random_state=None):
        self.factor, self.how, self.tag, self.random_state = factor, how, tag, random_state
    def fit(self, X, confidence):
        print("Noise that must not reach the results.")
        self.steps_ = list(plframe.progress(range(3), "Stretching"))
        return self
    def transform(self, X):
        return X * self.factor if self.how == "a" else X[1:]

@plframe.hookimpl
def plframe_components():
    return [plframe.Component("metric", "NAME", __name__ + ":Stretch", "Stretches")]

@plframe.hookimpl
def plframe_presets():
    return [plframe.Preset("stretched", {"metric": "NAME:factor=2"}, auto=True)]
'''
GOOD = PLUGIN.replace("NAME", "stretch")
BROKEN = {
    "no_such_module": "import no_such_module",
    "SystemExit": "print('noise'); raise SystemExit(3)",
    "ZeroDivisionError": GOOD.replace("return [plframe.Preset", "return 1 / 0, [plframe.Preset"),
    "Did you mean 'plframe_components'": GOOD.replace("plframe_components", "plframe_component"),
    "no hook": GOOD.replace("@plframe.hookimpl", ""),
    "targets plugin API 2": GOOD + "PLFRAME_API = 2",
    "must return a list": GOOD.replace(
        "return [plframe.Component", "return [42, plframe.Component"
    ),
    "Unknown kind": GOOD.replace('"metric", "', '"metrik", "'),
    "must be a whole number": GOOD.replace('{"metric"', '{"rounds": "2", "metric"'),
    "Unknown preset setting": GOOD.replace('{"metric"', '{"metrik"'),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_plugin_costs_only_itself(install_plugin, cause):
    install_plugin("a-bad-one", BROKEN[cause])
    install_plugin("good-one", GOOD)
    listed = cli_json("plugins", "list")
    (failure,) = listed["failures"]
    assert failure["distribution"] == "a-bad-one" and cause in failure["error"]
    assert {"stretch", "ipal"} <= {component["name"] for component in listed["components"]}
    assert "a-bad-one" in cli("plugins", "list").stdout
    assert PartialLabelClassifier("stretch").fit(*blobs()[:2]).metric_.factor == 1


def test_a_clash_names_both_and_a_qualified_name_picks_one(install_plugin):
    install_plugin("rival", PLUGIN.replace("NAME", "lda"))
    with pytest.raises(InputError, match="'plframe/lda', 'rival/lda'"):
        build("metric", "lda")
    assert spec_of("metric", build("metric", "rival/lda:factor=3")) == "rival/lda:factor=3"
    assert cli_json("plugins", "list")["clashes"] == ["plframe/lda", "rival/lda"]
    # A preset means its own distribution's components.
    assert (
        type(PartialLabelClassifier.from_preset("lda-ipal").fit(*blobs()[:2]).metric_).__name__
        == "LDA"
    )


def test_third_party_plugins_can_be_switched_off(install_plugin, monkeypatch):
    install_plugin("good-one", GOOD)
    monkeypatch.setenv("PLFRAME_DISABLE_PLUGINS", "1")
    assert {c["distribution"] for c in cli_json("plugins", "list")["components"]} == {"plframe"}


def test_a_plugin_has_all_that_a_builtin_has(install_plugin):
    install_plugin("good-one", GOOD)
    X, sets, _ = blobs()
    described = cli("plugins", "describe", "stretch").stdout
    assert "factor = 1.0  (a number)" in described and "How much." in described
    assert values_of(build("metric", "stretch:tag=007"))["tag"] == "007"
    tasks = []

    class Task:
        def __init__(self, *task):
            tasks.append(task)

        def __enter__(self):
            return lambda: None

        def __exit__(self, *_):
            pass

    with reporting(Task):
        model = PartialLabelClassifier.from_preset("stretched", random_state=7).fit(X, sets)
    assert (model.metric_.factor, model.metric_.random_state) == (2, 7)
    assert ("Stretching", 3) in tasks
    assert tune(model, {"metric__factor": [0, 1]}, X, sets) == {"metric__factor": 1}
    write_blobs()
    assert cli_json("compose", "pets.csv", "--metric", "stretch")["covering_rate"]["mean"] > 0.9
    assert "stretched" in [t["member"] for t in cli_json("fit", "pets.csv", "-o", "m")["trials"]]
    failed = cli("compose", "pets.csv", "--metric", "stretch:how=b", code=1)
    assert "'stretch' (from good-one 1.2) broke its contract" in failed.stderr


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("spfm", "Did you mean 'spfml'.*'identity', 'spfml', .*'gmml'"),
        ("spfml:regularisation=1", "Did you mean 'regularization'.*'optimizer'"),
        ("spfml:optimizer=lbgfs", "Did you mean 'lbfgs'"),
        ("spfml:max_iter=2.5", "whole number >= 1"),
        ("spfml:max_iter=true", "whole number"),
        ("spfml:tol=nan", "a number"),
        ("spfml:tol=1,tol=2", "twice"),
        ("spfml:tol", "key=value"),
    ],
)
def test_a_wrong_spec(spec, message):
    with pytest.raises(InputError, match=message):
        build("metric", spec)


@pytest.mark.parametrize("kind", KINDS)
def test_specs_round_trip(kind):
    for name in builtin(kind):
        component = build(kind, name)
        assert values_of(build(kind, spec_of(kind, component, defaults=True))) == values_of(
            component
        )


PIECES = [
    "tol",
    "max_iter",
    "n_components",
    "=",
    ",",
    ":",
    "1",
    "-",
    "e999",
    "none",
    "(",
    ")",
    "'",
    "{",
    "}",
    "[",
    "]",
    "\\",
    "\0",
]


@settings(max_examples=10 * settings().max_examples)
@given(
    st.sampled_from(["", "spfml:", "spfml:tol="]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2)),
)
def test_any_spec_gives_a_component_or_our_error(start, pieces):
    with suppress(InputError):
        assert hasattr(build("metric", start + "".join(pieces)), "transform")


def test_a_grid_reads_values_by_their_declared_type(install_plugin):
    install_plugin("good-one", GOOD)
    flags = "--preset", "stretched", "--grid", "metric.tag=007,1.10", "--folds", 2, "-j", 1
    write_blobs()
    results = cli_json("compare", "pets.csv", *flags)["results"]
    assert [entry["parameters"]["metric.tag"] for entry in results] == ["007", "1.10"]


def test_a_preset_can_be_checked(install_plugin):
    install_plugin("good-one", GOOD.replace("stretch:factor", "strech:factor"))
    assert "Did you mean 'stretch'" in cli("plugins", "check", "stretched", code=2).stderr
    results = cli_json("plugins", "check", "pl-knn", "--examples", 2)["results"]
    assert {result["name"] for result in results} == {"identity", "none", "knn", "nnls"}


def test_a_missing_extra_is_not_a_broken_rule(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    said = cli("plugins", "check", "proden", code=2)
    assert "pip install torch" in said.stderr and "FAILED" not in said.stdout


@pytest.mark.filterwarnings("error")
def test_a_plugin_cannot_take_a_default_away(install_plugin):
    install_plugin("rival", PLUGIN.replace('"metric", "NAME"', '"solver", "nnls"'))
    X, sets, _ = blobs()
    for model in (
        PartialLabelClassifier(),
        PartialLabelClassifier(disambiguator="none", predictor="knn"),
    ):
        assert type(model.fit(X, sets).solver_).__name__ == "NNLS"
    assert Space(X).weights(3).weights.any()
    assert "'rival/nnls'" in cli("compose", "digits", "--solver", "nnls", code=2).stderr


@pytest.mark.parametrize("content", [None, b"", b"\xff\xfe"])
def test_a_half_installed_plugin_costs_only_itself(install_plugin, tmp_path, content):
    install_plugin("half", GOOD)
    (record,) = tmp_path.glob("site/*/METADATA")
    record.unlink() if content is None else record.write_bytes(content)
    listed = cli_json("plugins", "list")
    assert "metadata" in listed["failures"][0]["error"] and len(listed["components"]) > 20


def test_threads_that_load_components_give_the_output_back(monkeypatch):
    entry, output = discovery.registry().find("predictor", "knn"), sys.stdout
    module = sys.modules[entry.load().__module__]
    first_in, second_in = threading.Event(), threading.Event()

    def slowly(_):  # The first thread to come is also the first to leave.
        if first_in.is_set():
            second_in.set()
            first.result()
        else:
            first_in.set()
            second_in.wait()
        return module

    monkeypatch.setattr(discovery, "import_module", slowly)
    monkeypatch.setattr(sys, "stdout", output)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(entry.load)
        first_in.wait()
        pool.submit(entry.load).result()
    assert sys.stdout is output
