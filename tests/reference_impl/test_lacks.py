"""Only what `left_out.toml` declares is excused."""

import ast
import functools
import sys
import tomllib

import pytest

import reference_impl as torch
from conformance.catalog import load_catalog
from conformance.runner.suite import run_cases
from conformance.runner.worker import Worker
from conformance.shipped import Suite
from reference_impl.lacks import declared
from reports.tools.mutants.patches import ENGINE, Mutant, planted

OWNERS = {
    "Tensor": torch.ones(1),
    "FunctionMeta": torch.autograd.Function,
    "FunctionCtx": torch.autograd.function.FunctionCtx(),
    "Module": torch.nn.ReLU(),
    "Node": torch.ones(1, requires_grad=True).exp().grad_fn,
}


def look_up(path):
    first, *rest = path.split(".")
    if path.startswith("autograd.gradcheck."):  # the function hides the module of its name
        return getattr(sys.modules["reference_impl.autograd.gradcheck"], rest[-1])
    return functools.reduce(
        getattr, rest, OWNERS[first] if first in OWNERS else getattr(torch, first)
    )


def test_every_declared_name_is_really_absent_and_is_not_implemented():
    for name in declared("names"):
        with pytest.raises(NotImplementedError, match=f"lacks {name}$") as caught:
            look_up(name)
        assert isinstance(caught.value, AttributeError)


@pytest.mark.parametrize("owner", ["", "autograd.functional.", "func.", *(f"{o}." for o in OWNERS)])
def test_any_other_unknown_name_is_a_plain_attribute_error(owner):
    with pytest.raises(AttributeError, match="no_such_name") as caught:
        look_up(f"{owner}no_such_name")
    assert not isinstance(caught.value, NotImplementedError)


def test_the_declared_features_are_those_that_the_code_refuses():
    refused = {
        node.args[0].value
        for path in ENGINE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "refuse"
    }
    assert refused == declared("features")


def test_every_group_gives_a_reason_and_only_known_kinds_of_entry():
    for group in tomllib.loads((ENGINE / "left_out.toml").read_text(encoding="utf-8")).values():
        assert group.pop("reason")
        assert set() < group.keys() <= {"names", "keywords", "features"}


@pytest.mark.parametrize(
    "attempt",
    [
        lambda x: (x * 1j).max(),
        lambda x: (x * 1j).conj().mul_(2),
        lambda x: x.round(decimals=1),
        lambda x: x.median(),
        lambda x: torch.ones(1, pin_memory=True),
        lambda x: x.to("cuda"),
        lambda x: torch.ones(1, device="cuda"),
        lambda x: torch.vmap(torch.func.grad(lambda y: y.register_hook(print)))(x),
    ],
)
def test_an_argument_that_asks_for_a_lack_is_refused_and_not_ignored(attempt):
    with pytest.raises(NotImplementedError, match="lacks"):
        attempt(torch.ones(1, requires_grad=True))


@pytest.fixture(scope="module")
def catalog():
    return load_catalog(suites=(Suite.CORE, Suite.OPERATORS))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "case"),
    [
        ("func/__init__.py", "hessian, ", "", "func.hessian"),
        ("operations/trigonometry.py", "def atanh(", "def gone(", "operator.gradient [atanh/"),
        (
            "func/modules.py",
            "    strict: bool = False,\n) -> Any:",
            ") -> Any:\n    strict = False",
            "func.call-strict",
        ),
    ],
    ids=["name", "operator", "keyword"],
)
def test_what_is_deleted_by_accident_fails_strictly(catalog, file, old, new, case):
    deleted, left_out = catalog.select([case])[0], catalog.select(["operator.gradient [sinc/"])[0]
    with planted(Mutant("demo", "", file, ((old, new),))) as target, Worker(target) as worker:
        results = run_cases(worker, catalog, [deleted, left_out]).results
    assert [(each.verdict, each.fails_strictly) for each in results] == [
        ("unsupported", True),
        ("unsupported", False),
    ]
