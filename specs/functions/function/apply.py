"""Defining a custom Function, and what apply() does with the arguments and results of forward()."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises, warns

FUNCTION = "torch.autograd.Function"
FORWARD = "torch.autograd.Function.forward"
SETUP_CONTEXT = "torch.autograd.Function.setup_context"
EXTENDING = "notes/extending"


@claim("function.apply", docs=(FUNCTION, FORWARD, SETUP_CONTEXT, EXTENDING))
def apply_chains_with_builtin_operations(torch: Torch) -> None:
    """apply() runs forward() and puts the Function's own backward() into the chain rule."""

    class Lopsided(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.slope = 7  # Not the true slope, so that the result shows whose formula ran.
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * ctx.slope

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    y = Lopsided.apply(x * 3) * 5
    y.sum().backward()
    expect(y, [30.0, 120.0])
    expect(x.grad, [105.0, 105.0])


@claim("function.forward-called-directly", docs=FUNCTION)
def calling_forward_skips_the_custom_backward(torch: Torch) -> None:
    """Calling forward() directly records its inner operations and never runs backward()."""

    class Lopsided(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 7

    x = torch.tensor(4.0, requires_grad=True)
    expect(torch.autograd.grad(Lopsided.forward(None, x), x), [2.0])
    expect(torch.autograd.grad(Lopsided.apply(x), x), [7.0])


@claim("function.instance-is-not-callable", docs=(FUNCTION, EXTENDING))
def a_function_is_applied_not_instantiated(torch: Torch) -> None:
    """Making an instance of a Function warns, and calling the instance raises."""

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    with warns(DeprecationWarning, like="instan"):
        instance = Double()
    with raises(RuntimeError, like="static|apply"):
        instance(x)
    expect(Double.apply(x), [2.0, 8.0])


@claim("function.forward-is-required", docs=(FORWARD, EXTENDING))
def function_without_forward_cannot_be_applied(torch: Torch) -> None:
    """A Function that does not override forward() raises when it is applied."""

    class Empty(torch.autograd.Function):
        pass

    class Double(Empty):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    expect(Double.apply(x), [2.0, 8.0])
    with raises(NotImplementedError, like="forward|^$"):
        Empty.apply(x)


@claim("function.outside-computation", docs=EXTENDING)
def forward_may_compute_outside_the_library(torch: Torch) -> None:
    """A Function joins the graph even when both of its passes compute on plain Python numbers."""

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.number = x.item()
            return torch.tensor(ctx.number**3)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad.new_tensor(grad.item() * 3 * ctx.number**2)

    x = torch.tensor(1.0, requires_grad=True)
    (Cube.apply(x * 2) * 5).backward()
    expect(x.grad, 120.0)


@claim("function.one-node", docs=EXTENDING)
def function_is_one_node_that_saves_what_it_chooses(torch: Torch) -> None:
    """However many operations forward() runs, only what it saves is kept for backward()."""
    kept = []

    class FourthPower(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x * x * x

    def keep(tensor: Any) -> Any:
        kept.append(tensor)
        return tensor

    x = torch.tensor([2.0, 3.0], requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        y = FourthPower.apply(x)
    expect(kept, [[2.0, 3.0]])
    expect([node.variable is x for node, _ in y.grad_fn.next_functions], [True])


@claim("function.forward-is-not-recorded", docs=EXTENDING)
def forward_runs_with_grad_mode_off(torch: Torch) -> None:
    """Grad mode is off inside forward(), and on again afterwards."""
    inside = []

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            y = x * 2
            inside.extend([torch.is_grad_enabled(), y.requires_grad])
            return y

    y = Double.apply(torch.tensor([1.0], requires_grad=True))
    expect(inside, [False, False])
    expect([torch.is_grad_enabled(), y.requires_grad], [True, True])


@claim("function.forward-raises", docs=FORWARD)
def error_in_forward_restores_grad_mode(torch: Torch) -> None:
    """An exception from forward() reaches the caller unchanged, with grad mode on again."""

    class Picky(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            if x.item() < 0:
                raise ValueError("negative input")
            return x * 2

    with raises(ValueError, like="negative input"):
        Picky.apply(torch.tensor(-1.0, requires_grad=True))
    expect(Picky.apply(torch.tensor(1.0, requires_grad=True)).requires_grad, True)


@claim("function.arguments-keep-their-history", docs=EXTENDING)
def forward_receives_the_tracked_tensor_itself(torch: Torch) -> None:
    """forward() receives the caller's own tensor, with its requires_grad flag and its grad_fn."""
    seen: dict[str, Any] = {}
    tracked = torch.tensor([1.0, 4.0], requires_grad=True) * 3

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            seen.update(same=x is tracked, flag=x.requires_grad, history=x.grad_fn is not None)
            return x * 2

    Double.apply(tracked)
    expect(seen, {"same": True, "flag": True, "history": True})


@claim(
    "function.output-requires-grad",
    docs=EXTENDING,
    cases={
        "no-input/grad-mode": {"flags": [False, False], "enabled": True, "tracked": False},
        "first-input/grad-mode": {"flags": [True, False], "enabled": True, "tracked": True},
        "second-input/grad-mode": {"flags": [False, True], "enabled": True, "tracked": True},
        "first-input/no-grad": {"flags": [True, False], "enabled": False, "tracked": False},
    },
)
def output_is_tracked_when_an_input_is(
    torch: Torch, flags: list[bool], enabled: bool, tracked: bool
) -> None:
    """A Function's output requires grad only if grad mode is on and some input requires grad."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            return a * b

    a, b = (torch.tensor([3.0], requires_grad=flag) for flag in flags)
    with torch.set_grad_enabled(enabled):
        y = Product.apply(a, b)
        expect(torch.is_grad_enabled(), enabled)
    expect(y.requires_grad, tracked)
    expect(y.grad_fn is not None, tracked)


@claim("function.any-arguments", docs=(FORWARD, EXTENDING))
def forward_takes_any_python_objects(torch: Torch) -> None:
    """After ctx, forward() receives any number of arguments of any type, in order."""
    received: list[Any] = []

    class Last(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *arguments: Any) -> Any:
            received.extend(arguments)
            return arguments[-1] * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return None, None, None, None, grad * 2

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    Last.apply("text", 3, None, {"key": [2.5]}, x).sum().backward()
    expect(received, ["text", 3, None, {"key": [2.5]}, [1.0, 4.0]])
    expect(x.grad, [2.0, 2.0])


@claim("function.default-arguments", docs=EXTENDING)
def forward_may_have_defaults(torch: Torch) -> None:
    """An argument of forward() that has a default may be left out of apply()."""

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, factor: float = 3.0) -> Any:
            return x * factor

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    expect(Scale.apply(x), [3.0, 12.0])
    expect(Scale.apply(x, 5.0), [5.0, 20.0])


@claim("function.wrapper-takes-keywords", docs=EXTENDING)
def wrapper_adds_defaults_and_keywords(torch: Torch) -> None:
    """apply can be aliased, or wrapped in a function that adds defaults and keywords."""

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, factor: float) -> Any:
            ctx.factor = factor
            return x * factor

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * ctx.factor, None

    alias = Scale.apply

    def scale(x: Any, factor: float = 3.0) -> Any:
        return alias(x, factor)

    x = torch.tensor(4.0, requires_grad=True)
    (scale(x) + scale(factor=10.0, x=x)).backward()
    expect(x.grad, 13.0)


@claim(
    "function.containers-are-not-searched",
    docs=EXTENDING,
    cases={
        "list": {"wrap": lambda tensor: [tensor]},
        "tuple": {"wrap": lambda tensor: (tensor,)},
        "dict": {"wrap": lambda tensor: {0: tensor}},
    },
)
def tensor_inside_a_container_is_not_tracked(torch: Torch, wrap: Any) -> None:
    """Only a tensor that is itself an argument joins the graph, not one inside a container."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, container: Any) -> Any:
            return x * container[0]

    plain = torch.tensor([3.0])
    tracked = torch.tensor([5.0], requires_grad=True)
    expect(Product.apply(plain, wrap(tracked)).requires_grad, False)
    expect(Product.apply(tracked, wrap(plain)).requires_grad, True)


@claim("function.tensor-or-tuple", docs=EXTENDING)
def apply_returns_what_forward_returned(torch: Torch) -> None:
    """apply() gives a tensor for a tensor and a tuple for a tuple, even a tuple of one."""

    class Pack(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, pack: Any) -> Any:
            return pack(x)

    x = torch.tensor(4.0, requires_grad=True)
    expect(Pack.apply(x, lambda x: x * 2), 8.0)
    expect(Pack.apply(x, lambda x: (x * 2,)), [8.0])
    pair = Pack.apply(x, lambda x: (x * 2, x * 3))
    expect(isinstance(pair, tuple), True)
    expect(pair, [8.0, 12.0])
    expect([output.requires_grad for output in pair], [True, True])


@claim("function.setup-context", docs=(SETUP_CONTEXT, FORWARD, EXTENDING))
def setup_context_gets_inputs_and_output(torch: Torch) -> None:
    """With setup_context(), forward() gets no ctx, and its inputs and output are passed on."""
    calls: list[Any] = []

    class ScaledSquare(torch.autograd.Function):
        @staticmethod
        def forward(*inputs: Any) -> Any:
            calls.append(["forward", inputs])
            x, factor = inputs
            return x * x * factor

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            calls.append(["setup_context", isinstance(inputs, tuple), inputs, output])
            ctx.save_for_backward(inputs[0])
            ctx.factor = inputs[1]

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            (x,) = ctx.saved_tensors
            return grad * 2 * x * ctx.factor, None

    torch.autograd.Function.setup_context  # Releases without it would pass ctx to forward().
    x = torch.tensor(3.0, requires_grad=True)
    ScaledSquare.apply(x, 5).backward()
    expect(calls, [["forward", [3.0, 5]], ["setup_context", True, [3.0, 5], 45.0]])
    expect(x.grad, 30.0)


@claim("function.setup-context-intermediate", docs=(SETUP_CONTEXT, EXTENDING))
def intermediate_reaches_setup_context_as_an_output(torch: Torch) -> None:
    """setup_context() sees the whole tuple of outputs, so a returned intermediate can be saved."""

    class Reciprocal(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return 1 / x, -1 / (x * x)

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            _, slope = output
            ctx.mark_non_differentiable(slope)
            ctx.save_for_backward(slope)

        @staticmethod
        def backward(ctx: Any, grad: Any, grad_slope: Any) -> Any:
            return grad * ctx.saved_tensors[0]

    torch.autograd.Function.setup_context  # Releases without it would pass ctx to forward().
    x = torch.tensor([2.0, 4.0], requires_grad=True)
    Reciprocal.apply(x)[0].sum().backward()
    expect(x.grad, [-0.25, -0.0625])


@claim("function.setup-context-defaults", docs=(SETUP_CONTEXT, FORWARD))
def setup_context_sees_defaults_and_keywords(torch: Torch) -> None:
    """The inputs given to setup_context() include defaults and arguments passed by keyword."""
    seen = []

    class Affine(torch.autograd.Function):
        @staticmethod
        def forward(x: Any, factor: float = 3.0, shift: float = 1.0) -> Any:
            return x * factor + shift

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            seen.extend(inputs)

    torch.autograd.Function.setup_context  # Releases without it would pass ctx to forward().
    expect(Affine.apply(torch.tensor(4.0, requires_grad=True), shift=5.0), 17.0)
    expect(seen, [4.0, 3.0, 5.0])


@claim("function.extra-keywords-are-refused", docs=(SETUP_CONTEXT, FORWARD))
def kwargs_of_forward_cannot_be_filled(torch: Torch) -> None:
    """forward() may declare **kwargs, but apply() refuses a keyword that would land there."""

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, **options: Any) -> Any:
            return x * options.get("factor", 3)

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    expect(Scale.apply(x), [3.0, 12.0])
    with raises(TypeError, like="keyword"):
        Scale.apply(x, factor=5)


@claim("function.func-needs-setup-context", docs=EXTENDING)
def only_the_separate_form_works_with_torch_func(torch: Torch) -> None:
    """torch.func transforms accept a Function only if it defines setup_context()."""

    class Combined(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 7

    class Separate(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x * 2

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            pass

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 7

    x = torch.tensor(4.0)
    expect(torch.func.grad(Separate.apply)(x), 7.0)
    with raises(RuntimeError, like="setup_context"):
        torch.func.grad(Combined.apply)(x)


@claim("function.setup-context-is-not-recorded", docs=(SETUP_CONTEXT, EXTENDING))
def grad_mode_is_off_in_setup_context(torch: Torch) -> None:
    """Grad mode is off inside setup_context(), as it is inside forward()."""
    modes = []

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x * 3

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            modes.append(torch.is_grad_enabled())

    torch.autograd.Function.setup_context  # A release without it is unsupported.
    expect(Triple.apply(torch.tensor(2.0, requires_grad=True)).requires_grad, True)
    expect(modes, [False])


@claim("function.needs-input-grad-in-forward", docs=(FORWARD, EXTENDING))
def forward_sees_which_arguments_require_grad(torch: Torch) -> None:
    """forward() can read ctx.needs_input_grad, which follows the arguments and not grad mode."""
    seen = []

    class Sum(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            seen.append(ctx.needs_input_grad)
            return a + b

    x = torch.tensor(2.0, requires_grad=True)
    Sum.apply(x, torch.tensor(3.0))
    with torch.no_grad():
        Sum.apply(torch.tensor(3.0), x)
    expect(seen, [(True, False), (False, True)])


@claim("function.list-is-one-output", docs=EXTENDING)
def tensors_in_a_returned_list_are_not_tracked(torch: Torch) -> None:
    """Several outputs must come as a tuple: tensors inside a returned list join no graph."""

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, container: Any) -> Any:
            return container([x * 2, x * 3])

    x = torch.tensor(4.0, requires_grad=True)
    expect([y.requires_grad for y in Pair.apply(x, tuple)], [True, True])
    expect([y.requires_grad for y in Pair.apply(x, list)], [False, False])


@claim("function.inner-history-is-replaced", docs=(FORWARD, EXTENDING))
def backward_wins_over_what_forward_recorded(torch: Torch) -> None:
    """An output that forward() recorded under enable_grad is still differentiated by backward()."""

    class Lopsided(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            with torch.enable_grad():
                return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 7

    x = torch.tensor(3.0, requires_grad=True)
    Lopsided.apply(x).backward()
    expect(x.grad, 7.0)
