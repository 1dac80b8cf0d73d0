"""What the engine imports, and how it says what it lacks."""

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
    layers = [ROOT / name for name in ("modes", "graph", "tensors", "record", "in_place")]
    assert [module for module in order if module in layers] == layers


def look_up(path):
    with torch.autograd.graph.allow_mutation_on_saved_tensors() as state:
        owners = {
            "Tensor": torch.ones(1),
            "Function": torch.autograd.Function,
            "FunctionCtx": torch.autograd.function.FunctionCtx(),
            "Module": torch.nn.ReLU(),
            "Node": torch.ones(1, requires_grad=True).exp().grad_fn,
            "allow_mutation_on_saved_tensors": state,
        }
    owner, _, name = path.rpartition(".")
    module = sys.modules.get(f"reference_impl.{owner}".rstrip("."))
    return getattr(owners.get(owner, module), name)


@pytest.mark.parametrize(
    "owner",
    [
        "",
        "Tensor.",
        "Function.",
        "FunctionCtx.",
        "Module.",
        "Node.",
        "autograd.functional.",
        "nn.init.",
    ],
)
def test_any_name_that_the_engine_does_not_define_is_not_implemented(owner):
    with pytest.raises(NotImplementedError, match=r"lacks .*no_such_name") as caught:
        look_up(f"{owner}no_such_name")
    assert isinstance(caught.value, AttributeError)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda x: (x * 1j).max(),
        lambda x: (x * 1j).conj().mul_(2),
        lambda x: x.round(decimals=1),
        lambda x: torch.ones(1, pin_memory=True),
        lambda x: x.to("cuda"),
        lambda x: torch.ones(1, device="cuda"),
        lambda x: (
            x.register_hook(print) and torch.autograd.grad(x, x, x[None], is_grads_batched=True)
        ),
        lambda x: torch.autograd.gradcheck(torch.sin, x, check_batched_grad=True),
    ],
)
def test_an_argument_that_asks_for_a_lack_is_refused_and_not_ignored(attempt):
    with pytest.raises(NotImplementedError, match="lacks"):
        attempt(torch.ones(1, requires_grad=True))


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
