"""What the compiler asks of a custom operator's formula, and what opcheck finds in one."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

OPCHECK = "torch.library.opcheck"
REGISTER = ("torch.library.register_autograd", "torch.library.CustomOpDef.register_autograd")
TRACING = "test_aot_dispatch_dynamic"


def doubling(torch: Torch, name: str, backward: Any) -> Any:
    op = torch.library.custom_op(
        f"conformance::{name}", lambda x: x * 2, mutates_args=(), schema="(Tensor x) -> Tensor"
    )
    op.register_fake(torch.empty_like)
    op.register_autograd(backward)
    return op


def failed_by(torch: Torch, op: Any) -> list[str]:
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    outcomes = torch.library.opcheck(op, (x,), raise_exception=False)
    return sorted(test for test, outcome in outcomes.items() if outcome != "SUCCESS")


@claim("compiled.formula-is-traced", docs=REGISTER)
def a_formula_must_be_traceable(torch: Torch) -> None:
    """Once compiled, a formula cannot read a data pointer, and sees global state as it was."""
    factor = [2.0]
    pointing = doubling(torch, "pointing", lambda ctx, g: g * 2 + 0 * g.data_ptr())
    reading = doubling(torch, "reading", lambda ctx, g: g * factor[0])
    x = torch.tensor(1.0, requires_grad=True)
    expect(torch.autograd.grad(pointing(x), x), [2.0])
    with raises(RuntimeError, like="pointer"):
        torch.compile(lambda x: pointing(x), backend="aot_eager", fullgraph=True)(x).backward()
    traced = torch.compile(lambda x: reading(x), backend="aot_eager", fullgraph=True)
    results = [reading(x), traced(x)]
    factor[0] = 5.0
    expect([torch.autograd.grad(y, x)[0] for y in results], [5.0, 2.0])


@claim("compiled.opcheck-registration", docs=OPCHECK)
def opcheck_wants_the_formula_at_an_autograd_key(torch: Torch) -> None:
    """opcheck passes a registered formula, and fails a kernel that is tracked below autograd."""
    expect(failed_by(torch, doubling(torch, "registered", lambda ctx, g: g * 2)), [])
    library = torch.library.Library("conformance_below", "FRAGMENT")
    library.define("double(Tensor x) -> Tensor")
    library.impl("double", lambda x: x * 2, "CPU")
    failed = failed_by(torch, torch.ops.conformance_below.double.default)
    expect("test_autograd_registration" in failed, True)


@claim("compiled.opcheck-traces-backward", docs=OPCHECK)
def opcheck_compares_the_traced_backward(torch: Torch) -> None:
    """opcheck's tracing test fails a backward that cannot be traced, or then gives other values."""
    opaque = doubling(torch, "opaque", lambda ctx, g: g * 2 + 0 * g.data_ptr())
    fickle = doubling(torch, "fickle", lambda ctx, g: g * (2 if type(g) is torch.Tensor else 3))
    expect([failed_by(torch, opaque), failed_by(torch, fickle)], [[TRACING], [TRACING]])


@claim("compiled.opcheck-misses-a-wrong-fake", docs=OPCHECK)
def the_tracing_test_is_no_superset(torch: Torch) -> None:
    """A fake kernel of the wrong dtype fails opcheck's fake test, and passes its tracing test."""
    op = doubling(torch, "misdeclared", lambda ctx, g: g * 2)
    op.register_fake(lambda x: torch.empty_like(x, dtype=torch.float64))
    expect(failed_by(torch, op), ["test_faketensor"])


@claim("compiled.opcheck-is-no-gradcheck", docs=OPCHECK)
def opcheck_does_not_judge_the_mathematics(torch: Torch) -> None:
    """A formula that is well registered and wrong passes opcheck, and fails gradcheck."""
    op = doubling(torch, "wrong", lambda ctx, g: g * 7)
    x = torch.tensor([1.0], dtype=torch.float64, requires_grad=True)
    expect(failed_by(torch, op), [])
    expect(torch.autograd.gradcheck(op, (x,), raise_exception=False), False)
