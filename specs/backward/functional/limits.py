"""Where the functional API stops: inference mode, unrecorded backward passes and forward mode."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

FUNCTIONAL = "torch.autograd.functional."
JACOBIAN = FUNCTIONAL + "jacobian"
HESSIAN = FUNCTIONAL + "hessian"
SECOND_ORDER = (HESSIAN, FUNCTIONAL + "vhp", FUNCTIONAL + "hvp")

FORWARD_MODE = {
    "jacobian": {"name": "jacobian", "keyword": "strategy"},
    "hessian": {"name": "hessian", "keyword": "outer_jacobian_strategy"},
}


@claim(
    "functional.family-under-inference-mode",
    docs=(FUNCTIONAL + "vjp", FUNCTIONAL + "jvp", *SECOND_ORDER),
    cases={
        "vjp": {"name": "vjp", "derivative": 80.0},
        "jvp": {"name": "jvp", "derivative": 80.0},
        "vhp": {"name": "vhp", "derivative": 160.0},
        "hvp": {"name": "hvp", "derivative": 160.0},
        "hessian": {"name": "hessian", "derivative": 160.0},
    },
)
def inference_mode_changes_no_product_or_hessian(
    torch: Torch, name: str, derivative: float
) -> None:
    """Inside inference_mode(), the four products and hessian() give the true derivative."""
    x = torch.tensor(2.0)

    def differentiate() -> Any:
        result = getattr(torch.autograd.functional, name)(lambda x: x**5, x)
        return result if name == "hessian" else result[1]

    expect(differentiate(), derivative)
    with torch.inference_mode():
        inferred = differentiate()
    expect(inferred, derivative)


@claim(
    "functional.second-order-differentiates-backward",
    docs=SECOND_ORDER,
    cases={"hessian": {"name": "hessian"}, "vhp": {"name": "vhp"}, "hvp": {"name": "hvp"}},
)
def an_unrecorded_backward_gives_a_zero_hessian(torch: Torch, name: str) -> None:
    """A backward() that is not recorded gives a second derivative of zero, or a strict error."""

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(ctx: Any, gradient: Any) -> Any:
            (x,) = ctx.saved_tensors
            return (3 * x * x * gradient).detach()

    def second_derivative(function: Any, strict: bool) -> Any:
        x = torch.tensor(2.0)
        result = getattr(torch.autograd.functional, name)(function, x, strict=strict)
        return result if name == "hessian" else result[1]

    expect(second_derivative(lambda x: x**3, True), 12.0)
    expect(second_derivative(Cube.apply, False), 0.0)
    with raises(RuntimeError, like="strict"):
        second_derivative(Cube.apply, True)


@claim("functional.forward-returns-nested-tuples", docs=(JACOBIAN, HESSIAN), cases=FORWARD_MODE)
def forward_mode_nests_tuples_too(torch: Torch, name: str, keyword: str) -> None:
    """Under the forward-mode strategy, a matrix of blocks is still a tuple of tuples."""

    def function(x: Any, y: Any) -> Any:
        return x * x * y if name == "hessian" else (2 * x * y, x * x)

    inputs = (torch.tensor(2.0), torch.tensor(3.0))
    options = {"vectorize": True, keyword: "forward-mode"}
    blocks = getattr(torch.autograd.functional, name)(function, inputs, **options)
    expect(blocks, ((6.0, 4.0), (4.0, 0.0)))
    expect([type(blocks).__name__, type(blocks[0]).__name__], ["tuple", "tuple"])


@claim("functional.forward-refuses-create-graph", docs=(JACOBIAN, HESSIAN), cases=FORWARD_MODE)
def forward_mode_refuses_create_graph(torch: Torch, name: str, keyword: str) -> None:
    """create_graph=True works with the reverse-mode strategy, and raises with forward mode."""
    differentiate = getattr(torch.autograd.functional, name)
    x = torch.tensor(2.0, requires_grad=True)
    options = {"vectorize": True, "create_graph": True}
    reverse = differentiate(lambda x: x**3, x, **options, **{keyword: "reverse-mode"})
    expect((reverse, reverse.requires_grad), (12.0, True))
    with raises(NotImplementedError, like="create_graph"):
        differentiate(lambda x: x**3, x, **options, **{keyword: "forward-mode"})
