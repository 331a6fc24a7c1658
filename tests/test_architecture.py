import ast
import doctest
import importlib
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import numpy as np
import pytest

import plframe
from helpers import ROOT

# A package may import only from its own layer and those above it in this list.
LAYERS = [
    {
        "arrays",
        "lazy",
        "protocols",
        "errors",
        "options",
        "__version__",
        "messages",
        "process_state",
        "summary",
        "keywords",
    },
    {"data", "runtime"},
    {"space", "registry", "losses"},
    {"confidence"},
    {"model"},
    {"io", "persistence", "datasets"},
    {"store"},
    {"labelling", "evaluation", "review", "reports", "testing"},
    {"serving", "plugins"},
    {"cli", "__main__"},
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names}
CORE = sorted(p for p in (ROOT / "plframe").rglob("*.py") if p != ROOT / "plframe/__init__.py")
BUILTINS = sorted((ROOT / "plugins/plframe_builtins").rglob("*.py"))


def imports(node):
    """Dotted names imported at run time, in functions too."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


def module_name(path):
    parts = path.relative_to(ROOT / ("plugins" if path in BUILTINS else "")).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def tree(path):
    return ast.parse(path.read_text("utf-8"))


def test_imports_point_one_way():
    for path in CORE:
        own = LAYER[path.relative_to(ROOT / "plframe").parts[0].removesuffix(".py")]
        for name in imports(tree(path)) if own < LAYER["cli"] else ():
            package, *rest = name.split(".")
            assert package != "plframe_builtins", path
            assert package != "plframe" or LAYER[rest[0]] <= own, f"{path} imports {name}"


def test_there_is_no_import_circle():
    modules = {module_name(path): path for path in CORE}
    between_modules, between_packages = defaultdict(set), defaultdict(set)
    for module, path in modules.items():
        for name in imports(tree(path)):
            target = name if name in modules else name.rpartition(".")[0]
            if target in modules:
                between_modules[module].add(target)
                own, other = module.split(".")[1], target.split(".")[1]
                between_packages[own] |= {other} - {own}
    for graph in (between_modules, between_packages):
        assert len(list(TopologicalSorter(graph).static_order())) > 10


def test_only_the_model_package_and_model_files_know_the_classifiers_apart():
    asking = re.compile(r"isinstance\([^)]*PartialLabelClassifier|hasattr\(model, .\w+_.\)")
    found = {module_name(path) for path in CORE if asking.search(path.read_text("utf-8"))}
    assert found <= {"plframe.persistence.models", "plframe.persistence.state"}


def test_plugins_use_only_the_public_api():
    public = {f"plframe.{name}" for name in (*plframe.__all__, "losses")}
    for path in [*BUILTINS, *(ROOT / "plugins/plframe-example/plframe_example").glob("*.py")]:
        assert {n for n in imports(tree(path)) if n.split(".")[0] == "plframe"} <= public, path
        assert "space._" not in path.read_text("utf-8"), path


def test_no_private_scikit_learn_name_is_imported():
    for path in CORE + BUILTINS:
        assert not [n for n in imports(tree(path)) if n.startswith("sklearn") and "._" in n], path


@pytest.mark.parametrize("arguments", [["--help"], ["plugins", "list"], ["compose", "--help"]])
def test_quick_commands_import_no_numerics(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "plframe", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in lines}
    assert "typer" in imported and not imported & {"sklearn", "pandas", "scipy", "numpy"}


def test_inspect_imports_no_scikit_learn():
    code = "import plframe, sys; plframe.inspect_data(sys.argv[1]); print('sklearn' in sys.modules)"
    command = [sys.executable, "-c", code, ROOT / "docs/birds.csv"]
    assert subprocess.check_output(command, text=True) == "False\n"


@pytest.mark.parametrize(
    "path", [p for p in CORE + BUILTINS if ">>>" in p.read_text("utf-8")], ids=lambda p: p.stem
)
def test_docstring_examples(path):
    result = doctest.testmod(importlib.import_module(module_name(path)), extraglobs={"np": np})
    assert result.attempted and not result.failed


def test_the_command_line_uses_only_documented_names():
    documented = re.findall(
        r"^::: (\S+)", (ROOT / "docs/reference/api.md").read_text("utf-8"), re.MULTILINE
    )
    allowed = {*documented, *(f"plframe.{name}" for name in (*plframe.__all__, "__version__"))}
    for path in (ROOT / "plframe/cli").glob("*.py"):
        attributes = (node for node in ast.walk(tree(path)) if isinstance(node, ast.Attribute))
        used = {*imports(tree(path)), *map(ast.unparse, attributes)}
        ours = {n for n in used if n.startswith("plframe.") and not n.startswith("plframe.cli")}
        assert {name for name in ours if "(" not in name} <= allowed, path
