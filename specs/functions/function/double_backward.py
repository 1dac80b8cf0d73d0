"""Differentiating the backward() of a custom Function, and declaring that it cannot be done."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

SAVE = "torch.autograd.function.FunctionCtx.save_for_backward"
EXTENDING = "notes/extending"


@claim(
    "function.double-backward-recording",
    docs=EXTENDING,
    cases={"plain": {"create_graph": False}, "create-graph": {"create_graph": True}},
)
def create_graph_records_backward(torch: Torch, create_graph: bool) -> None:
    """Under create_graph, and only then, backward() is recorded and its gradient has a history."""
    inside = []

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            inside.extend([torch.is_grad_enabled(), grad.requires_grad])
            return grad * 2

    x = torch.tensor(3.0, requires_grad=True)
    torch.autograd.grad(Double.apply(x) * x, x, create_graph=create_graph)
    expect(inside, [create_graph, create_graph])


@claim("function.double-backward-saved-input", docs=(SAVE, EXTENDING))
def recomputing_from_a_saved_input_gives_higher_orders(torch: Torch) -> None:
    """A backward() that computes from a saved input can be differentiated again and again."""

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            (x,) = ctx.saved_tensors
            return grad * 3 * x * x

    x = torch.tensor(5.0, requires_grad=True)
    (first,) = torch.autograd.grad(Cube.apply(x), x, create_graph=True)
    (second,) = torch.autograd.grad(first, x, create_graph=True)
    (third,) = torch.autograd.grad(second, x)
    expect([first, second, third], [75.0, 30.0, 6.0])


@claim("function.double-backward-saved-output", docs=(SAVE, EXTENDING))
def saved_output_keeps_its_history(torch: Torch) -> None:
    """A saved output leads back through the Function when backward() is differentiated."""

    class Reciprocal(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            y = 1 / x
            ctx.save_for_backward(y)
            return y

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            (y,) = ctx.saved_tensors
            return -grad * y * y

    x = torch.tensor(4.0, requires_grad=True)
    (first,) = torch.autograd.grad(Reciprocal.apply(x), x, create_graph=True)
    (second,) = torch.autograd.grad(first, x)
    expect([first, second], [-0.0625, 0.03125])


@claim(
    "function.double-backward-intermediate",
    docs=(SAVE, EXTENDING),
    cases={"saved": {"on_ctx": False}, "set-on-ctx": {"on_ctx": True}},
)
def intermediate_is_a_constant_to_the_second_pass(torch: Torch, on_ctx: bool) -> None:
    """An intermediate has no history, so the second derivative silently lacks its term."""

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            slope = 3 * x * x
            if on_ctx:
                ctx.slope = slope
            else:
                ctx.save_for_backward(slope)
            return x * x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * (ctx.slope if on_ctx else ctx.saved_tensors[0])

    x = torch.tensor(5.0, requires_grad=True)
    (first,) = torch.autograd.grad(Cube.apply(x) + x * x, x, create_graph=True)
    (second,) = torch.autograd.grad(first, x)
    expect([first, second], [85.0, 2.0])  # The true second derivative is 32.


@claim("function.double-backward-returned-intermediate", docs=(SAVE, EXTENDING))
def returned_intermediate_restores_the_second_derivative(torch: Torch) -> None:
    """An intermediate that is returned, saved and given a formula passes gradients back."""

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            square = x * x
            ctx.save_for_backward(x, square)
            return square * x, square

        @staticmethod
        def backward(ctx: Any, grad_cube: Any, grad_square: Any) -> Any:
            x, square = ctx.saved_tensors
            return grad_cube * 3 * square + grad_square * 2 * x

    x = torch.tensor(5.0, requires_grad=True)
    (first,) = torch.autograd.grad(Cube.apply(x)[0], x, create_graph=True)
    (second,) = torch.autograd.grad(first, x)
    expect([first, second], [75.0, 30.0])


@claim("function.double-backward-input-on-ctx", docs=EXTENDING)
def input_set_on_ctx_keeps_its_history(torch: Torch) -> None:
    """Gradients do flow back through an input that was set on ctx instead of being saved."""

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.x = x
            return x * x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3 * ctx.x * ctx.x

    x = torch.tensor(5.0, requires_grad=True)
    (first,) = torch.autograd.grad(Cube.apply(x), x, create_graph=True)
    expect(torch.autograd.grad(first, x), [30.0])


@claim("function.double-backward-nested-function", docs=EXTENDING)
def backward_may_apply_another_function(torch: Torch) -> None:
    """A backward() that applies a Function is differentiated by that Function's backward()."""

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.new_tensor(x.item() * 3)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return Scale.apply(grad)

    x = torch.tensor(5.0, requires_grad=True)
    (first,) = torch.autograd.grad(Scale.apply(x) ** 2, x, create_graph=True)
    (second,) = torch.autograd.grad(first, x)
    expect([first, second], [90.0, 18.0])


@claim("function.double-backward-gradgradcheck", docs=EXTENDING)
def gradgradcheck_finds_a_lost_second_derivative(torch: Torch) -> None:
    """gradgradcheck() rejects a backward() whose values are right but whose history is cut."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, cut: bool) -> Any:
            ctx.save_for_backward(x)
            ctx.cut = cut
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            (x,) = ctx.saved_tensors
            return grad * 2 * (x.detach() if ctx.cut else x), None

    x = torch.tensor([3.0], dtype=torch.float64, requires_grad=True)
    weight = torch.tensor([5.0], dtype=torch.float64, requires_grad=True)
    check = torch.autograd.gradgradcheck
    expect(check(lambda x: Square.apply(x, False), (x,), (weight,)), True)
    with raises(RuntimeError, like="jacobian|mismatch"):
        check(lambda x: Square.apply(x, True), (x,), (weight,))


@claim("function.double-backward-once", docs=(SAVE, EXTENDING))
def once_differentiable_refuses_the_second_pass(torch: Torch) -> None:
    """With once_differentiable the first derivative is right, and differentiating it raises."""

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x * x

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3 * ctx.saved_tensors[0] ** 2

    x = torch.tensor(2.0, requires_grad=True)
    (first,) = torch.autograd.grad(Cube.apply(x) * x, x, create_graph=True)
    expect(first, 32.0)
    with raises(RuntimeError, like="once|twice"):
        first.backward()


@claim(
    "function.double-backward-once-in-a-larger-loss",
    docs=(SAVE, EXTENDING),
    cases={
        "constant-incoming-gradient": {
            "combine": lambda cube, x: cube + x * x,
            "slope": 16.0,
            "differentiate": lambda torch, first, x: first.backward(),
        },
        "autograd-grad": {
            "combine": lambda cube, x: cube * x + x * x,
            "slope": 36.0,
            "differentiate": lambda torch, first, x: torch.autograd.grad(first, x),
        },
    },
)
def once_differentiable_raises_beside_other_terms(
    torch: Torch, combine: Any, slope: float, differentiate: Any
) -> None:
    """A second derivative that needs a once_differentiable backward() raises; it never omits it."""

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x * x

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3 * ctx.saved_tensors[0] ** 2

    x = torch.tensor(2.0, requires_grad=True)
    (first,) = torch.autograd.grad(combine(Cube.apply(x), x), x, create_graph=True)
    expect(first, slope)
    with raises(RuntimeError, like="once|twice"):
        differentiate(torch, first, x)


@claim("function.double-backward-once-is-not-recorded", docs=(SAVE, EXTENDING))
def once_differentiable_turns_grad_mode_off(torch: Torch) -> None:
    """A once_differentiable backward() runs with grad mode off, even under create_graph."""
    modes = []

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(ctx: Any, grad: Any) -> Any:
            modes.append(torch.is_grad_enabled())
            return grad * 3

    x = torch.tensor(2.0, requires_grad=True)
    expect(torch.autograd.grad(Triple.apply(x), x, create_graph=True), [3.0])
    (plain,) = torch.autograd.grad(Triple.apply(x), x)
    expect([plain, plain.requires_grad], [3.0, False])
    expect(modes, [False, False])
