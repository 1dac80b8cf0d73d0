"""gradgradcheck: second derivatives against finite differences."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

GRADGRADCHECK = "torch.autograd.gradgradcheck"


@claim("gradcheck.noise-is-magnified", docs=GRADGRADCHECK)
def noise_in_the_gradient_spoils_the_second_derivative(torch: Torch) -> None:
    """Noise in a gradient that is small enough for gradcheck() can still fail gradgradcheck()."""
    runs: list[None] = []

    class Drifting(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 1

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            runs.append(None)
            return grad * (1 + 1e-6 * len(runs))

    def square(x: Any) -> Any:
        return Drifting.apply(x) ** 2

    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    v = torch.tensor([3.0], dtype=torch.float64, requires_grad=True)
    options = {"raise_exception": False, "nondet_tol": 1e-2}
    expect(torch.autograd.gradcheck(square, (x,), **options), True)
    expect(torch.autograd.gradgradcheck(square, (x,), (v,), **options), False)


@claim("gradcheck.second-order-undefined-gradient", docs=GRADGRADCHECK)
def an_undefined_second_gradient_must_count_as_zero(torch: Torch) -> None:
    """gradgradcheck() also demands that None counts as zeros, unless check_undefined_grad=False."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, for_none: float) -> Any:
            ctx.set_materialize_grads(False)
            ctx.for_none, ctx.ones = for_none, torch.ones_like(x)
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            if grad is None:
                return ctx.ones * ctx.for_none, None
            return Triple.apply(grad, ctx.for_none), None

    check = torch.autograd.gradgradcheck
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    v = torch.tensor([5.0], dtype=torch.float64, requires_grad=True)
    expect(check(Triple.apply, (x, 0.0), (v,), raise_exception=False), True)
    expect(check(Triple.apply, (x, 7.0), (v,), raise_exception=False), False)
    expect(check(Triple.apply, (x, 7.0), (v,), check_undefined_grad=False), True)


@claim(
    "gradcheck.second-order",
    docs=GRADGRADCHECK,
    cases={
        "in-the-input": {"wrong": lambda grad, x: 2 * grad * x.detach()},
        "in-grad-outputs": {"wrong": lambda grad, x: 2 * grad.detach() * x},
    },
)
def gradgradcheck_differentiates_the_backward(torch: Torch, wrong: Any) -> None:
    """A backward with right values and a wrong derivative fails only gradgradcheck()."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return wrong(grad, *ctx.saved_tensors)

    torch.manual_seed(0)
    x = torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradgradcheck(lambda x: (x * x, x.sin()), x), True)
    expect(torch.autograd.gradcheck(Square.apply, (x,)), True)
    expect(torch.autograd.gradgradcheck(Square.apply, (x,), raise_exception=False), False)
    with raises(RuntimeError, like="jacobian|numerical|finite difference"):
        torch.autograd.gradgradcheck(Square.apply, (x,))


@claim(
    "gradcheck.second-order-tolerances",
    docs=GRADGRADCHECK,
    cases={
        "defaults": {"options": {}, "limit": 0.1},
        "atol": {"options": {"atol": 0.5, "rtol": 0.0}, "limit": 0.5},
        "rtol": {"options": {"atol": 0.0, "rtol": 0.02}, "limit": 2.0},
    },
)
def second_order_errors_pass_up_to_the_tolerance(torch: Torch, options: Any, limit: float) -> None:
    """A second derivative passes while its error is within atol plus rtol times its size."""
    x = torch.tensor([1.0], dtype=torch.float64, requires_grad=True)
    v = torch.tensor([1.0], dtype=torch.float64, requires_grad=True)

    def passes(error: float) -> Any:
        return torch.autograd.gradgradcheck(
            lambda x: (50 * x + error * x.detach()) * x,
            (x,),
            (v,),
            raise_exception=False,
            **options,
        )

    expect([passes(0.9 * limit), passes(1.1 * limit)], [True, False])


@claim("gradcheck.grad-outputs", docs=GRADGRADCHECK)
def grad_outputs_weigh_the_check(torch: Torch) -> None:
    """gradgradcheck() checks the gradient for the given grad_outputs, so a zero hides a fault."""
    x = torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)

    def passes(weights: list[float]) -> Any:
        return torch.autograd.gradgradcheck(
            lambda x: torch.stack([x[0] * x[0], x[1] * x[1].detach()]),
            (x,),
            (torch.tensor(weights, dtype=torch.float64),),
            raise_exception=False,
        )

    expect(passes([5.0, 0.0]), True)
    expect(passes([0.0, 5.0]), False)


@claim("gradcheck.none-in-grad-outputs", docs=GRADGRADCHECK)
def none_stands_for_a_scalar_outputs_gradient(torch: Torch) -> None:
    """An entry of grad_outputs may be None for a scalar output, as in autograd.grad()."""
    x = torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)
    v = torch.tensor([5.0, 7.0], dtype=torch.float64, requires_grad=True)
    passed = torch.autograd.gradgradcheck(lambda x: (x * x, (x**3).sum()), (x,), (v, None))
    expect(passed, True)


@claim("gradcheck.non-contiguous-grad-outputs", docs=GRADGRADCHECK)
def generated_grad_outputs_can_be_non_contiguous(torch: Torch) -> None:
    """gen_non_contig_grad_outputs makes the generated grad_outputs strided, and no given ones."""

    def first_is_contiguous(**options: Any) -> Any:
        seen = []

        def square(x: Any) -> Any:
            y = x * x
            y.register_hook(lambda grad: seen.append(grad is not None and grad.is_contiguous()))
            return y

        torch.autograd.gradgradcheck(square, (x,), **options)
        return seen[0]

    torch.manual_seed(0)
    x = torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)
    v = torch.tensor([5.0, 7.0], dtype=torch.float64, requires_grad=True)
    expect(first_is_contiguous(), True)
    expect(first_is_contiguous(gen_non_contig_grad_outputs=True), False)
    expect(first_is_contiguous(gen_non_contig_grad_outputs=True, grad_outputs=(v,)), True)


@claim("gradcheck.second-order-masked", docs=GRADGRADCHECK)
def masked_skips_unspecified_elements_at_second_order(torch: Torch) -> None:
    """With masked=True gradgradcheck() leaves alone the elements that a sparse input omits."""
    seen = set()

    class Dense(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            seen.add(x.to_dense()[1].item())
            return x.to_dense()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad

    x = torch.tensor([2.0, 0.0], dtype=torch.float64).to_sparse().requires_grad_()
    v = torch.tensor([3.0, 5.0], dtype=torch.float64, requires_grad=True)
    options = {"eps": 0.25, "raise_exception": False}
    torch.autograd.gradgradcheck(lambda x: Dense.apply(x) ** 2, (x,), (v,), masked=True, **options)
    expect(sorted(seen), [0.0])
    torch.autograd.gradgradcheck(lambda x: Dense.apply(x) ** 2, (x,), (v,), **options)
    expect(sorted(seen), [-0.25, 0.0, 0.25])
