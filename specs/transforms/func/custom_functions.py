"""A custom Function under the transforms of torch.func."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/extending.func"


def cube(torch: Torch, *methods: str) -> Any:
    """A Function for x ** 3 that has only the named ones of backward, jvp and a generated vmap."""

    def save(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    def slope(ctx: Any, vector: Any) -> Any:
        return vector * 3 * ctx.saved_tensors[0] ** 2

    optional = {"backward": staticmethod(slope), "jvp": staticmethod(slope)}
    members: dict[str, Any] = {name: optional.get(name, True) for name in methods}
    members.update(forward=staticmethod(lambda x: x**3), setup_context=staticmethod(save))
    function: Any = type("Cube", (torch.autograd.Function,), members)
    return function.apply


@claim("func.function-methods", docs=NOTE)
def each_transform_needs_its_method(torch: Torch) -> None:
    """grad() and vjp() need backward, jvp() needs jvp, and jacfwd() needs a vmap rule too."""
    func, x, one = torch.func, torch.tensor(2.0), torch.tensor(1.0)
    reverse, forward = cube(torch, "backward"), cube(torch, "jvp")
    expect([func.grad(reverse)(x), func.vjp(reverse, x)[1](one)], [12.0, [12.0]])
    expect(func.jvp(forward, (x,), (one,)), [8.0, 12.0])
    expect(func.jacfwd(cube(torch, "jvp", "generate_vmap_rule"))(x), 12.0)
    with raises(NotImplementedError, like="backward"):
        func.grad(forward)(x)
    with raises(NotImplementedError, like="jvp"):
        func.jvp(reverse, (x,), (one,))
    with raises(RuntimeError, like="vmap"):
        func.jacfwd(forward)(x)


@claim("func.function-generated-rule", docs=NOTE)
def a_generated_rule_covers_all_three_methods(torch: Torch) -> None:
    """With generate_vmap_rule, forward, backward and jvp all run under vmap()."""
    func, x = torch.func, torch.tensor([2.0, 3.0])
    function = cube(torch, "backward", "jvp", "generate_vmap_rule")
    expect(func.vmap(function)(x), [8.0, 27.0])
    expect(func.vmap(func.grad(function))(x), [12.0, 27.0])
    expect(func.grad(lambda x: func.vmap(function)(x).sum())(x), [12.0, 27.0])
    expect(func.jvp(func.vmap(function), (x,), (x,))[1], [24.0, 81.0])


@claim(
    "func.function-second-order",
    docs=NOTE,
    cases={
        "reverse-over-reverse": {"outer": "jacrev", "inner": "jacrev"},
        "forward-over-reverse": {"outer": "jacfwd", "inner": "jacrev"},
        "reverse-over-forward": {"outer": "jacrev", "inner": "jacfwd"},
        "forward-over-forward": {"outer": "jacfwd", "inner": "jacfwd"},
    },
)
def methods_made_of_operators_can_be_transformed(torch: Torch, outer: str, inner: str) -> None:
    """If backward and jvp use only operators, any two transforms give the second derivative."""
    first, second = getattr(torch.func, inner), getattr(torch.func, outer)
    function = cube(torch, "backward", "jvp", "generate_vmap_rule")
    curvature = second(first(function))(torch.tensor(5.0))
    expect(curvature, 30.0)


@claim("func.function-outside-code", docs=NOTE)
def forward_may_leave_pytorch(torch: Torch) -> None:
    """A forward in plain Python works under grad() and jacrev(); vmap() needs a written rule."""
    func, x = torch.func, torch.tensor([2.0, 3.0])

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x.new_tensor([each * each for each in x.flatten().tolist()]).reshape(x.shape)

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            ctx.save_for_backward(*inputs)
            ctx.factor = 2

        @staticmethod
        def backward(ctx: Any, gradient: Any) -> Any:
            return gradient * ctx.factor * ctx.saved_tensors[0]

    class Generated(Square):
        generate_vmap_rule = True

    class Written(Square):
        @staticmethod
        def vmap(info: Any, in_dims: Any, x: Any) -> Any:
            return Written.apply(x), in_dims[0]

    expect(func.grad(lambda x: Square.apply(x).sum())(x), [4.0, 6.0])
    expect(func.jacrev(Square.apply)(x), [[4.0, 0.0], [0.0, 6.0]])
    expect(func.vmap(Written.apply)(x), [4.0, 9.0])
    expect(func.vmap(func.grad(Written.apply))(x), [4.0, 6.0])
    with raises(RuntimeError, like="storage|data pointer"):
        func.vmap(Generated.apply)(x)


@claim("func.function-custom-gradient", docs=NOTE)
def a_written_vmap_rule_decides_the_gradient(torch: Torch) -> None:
    """grad() uses a custom backward, and over vmap() only if the rule calls the Function again."""
    func, x = torch.func, torch.tensor([2.0, 3.0])

    class Clipped(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x.clone()

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            pass

        @staticmethod
        def backward(ctx: Any, gradient: Any) -> Any:
            return gradient.clamp(max=5)

        @staticmethod
        def vmap(info: Any, in_dims: Any, x: Any) -> Any:
            return Clipped.apply(x), in_dims[0]

    class Bypassed(Clipped):
        @staticmethod
        def vmap(info: Any, in_dims: Any, x: Any) -> Any:
            return x.clone(), in_dims[0]

    def gradient(function: Any) -> Any:
        return func.grad(lambda x: (function(x) ** 2).sum())(x)

    expect(gradient(Clipped.apply), [4.0, 5.0])
    expect(gradient(func.vmap(Clipped.apply)), [4.0, 5.0])
    expect(gradient(func.vmap(Bypassed.apply)), [4.0, 6.0])


@claim("func.function-intermediate", docs=NOTE)
def a_returned_intermediate_keeps_second_derivatives_right(torch: Torch) -> None:
    """An intermediate that is returned and saved carries the second derivative under grad()."""
    grad, x = torch.func.grad, torch.tensor(2.0)

    class Fourth(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x**4, 4 * x**3

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            ctx.save_for_backward(inputs[0], output[1])

        @staticmethod
        def backward(ctx: Any, of_value: Any, of_slope: Any) -> Any:
            x, slope = ctx.saved_tensors
            return of_value * slope + of_slope * 12 * x**2

    first = grad(lambda x: Fourth.apply(x)[0])
    expect([first(x), grad(first)(x)], [32.0, 48.0])


@claim("func.function-negative-dim", docs=NOTE)
def a_negative_dim_is_counted_from_the_rank(torch: Torch) -> None:
    """A vmap rule finds a negative dim from its input's rank; the batch's position misleads it."""
    vmap, columns = torch.func.vmap, torch.tensor([[1.0, 2.0], [3.0, 5.0]])

    def totals(rank_of: Any) -> Any:
        class Total(torch.autograd.Function):
            @staticmethod
            def forward(x: Any, dim: int) -> Any:
                return x.sum(dim)

            @staticmethod
            def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
                pass

            @staticmethod
            def vmap(info: Any, in_dims: Any, x: Any, dim: int) -> Any:
                return Total.apply(x.movedim(in_dims[0], 0), dim + rank_of(x, in_dims[0]) + 1), 0

        return vmap(Total.apply, in_dims=(1, None))(columns, -1)

    expect(totals(lambda x, position: x.dim() - 1), [4.0, 7.0])
    expect(totals(lambda x, position: position - 1), [3.0, 8.0])
