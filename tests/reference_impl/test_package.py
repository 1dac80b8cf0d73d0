"""What the engine imports, and what it offers."""

import ast
import doctest
import functools
import graphlib
import sys
from pathlib import Path

import pytest

import reference_impl as torch

ROOT = Path(torch.__file__).parent


def imports(path):
    """Top-level only: an import under TYPE_CHECKING does not run."""
    body = ast.parse(path.read_text(encoding="utf-8")).body
    return [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]


def test_the_engine_imports_only_numpy_and_the_standard_library():
    found = set()
    for path in ROOT.rglob("*.py"):
        for node in imports(path):
            if isinstance(node, ast.Import):
                found.update(alias.name for alias in node.names)
            elif node.level == 0:
                found.add(node.module)
    assert {name.split(".")[0] for name in found} - sys.stdlib_module_names == {"numpy"}


def test_the_modules_form_layers_with_no_cycle():
    uses = {
        path.with_suffix(""): [
            path.parents[node.level - 1].joinpath(*node.module.split("."))
            for node in imports(path)
            if isinstance(node, ast.ImportFrom) and node.level and node.module
        ]
        for path in ROOT.rglob("*.py")
    }
    order = list(graphlib.TopologicalSorter(uses).static_order())
    layers = [
        ROOT / name
        for name in ("modes", "graph", "tensors", "batches", "record", "in_place", "spelling")
    ]
    assert [module for module in order if module in layers] == layers


@pytest.mark.parametrize(
    "path",
    [
        "autograd.graph.Node",
        "autograd.graph.GradientEdge",
        "autograd.function.once_differentiable",
        "utils.checkpoint.checkpoint",
    ],
)
def test_submodules_are_reachable_as_attributes(path):
    assert callable(functools.reduce(getattr, path.split("."), torch))


def test_the_example_in_the_manual_prints_what_it_shows():
    results = doctest.testfile(str(ROOT.parent / "docs" / "engine.rst"), module_relative=False)
    assert results.attempted > 0
    assert results.failed == 0
