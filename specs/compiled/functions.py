"""Custom Functions that a compiled region applies."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect, raises

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}


@claim(
    "compiled.function-backward-is-used", docs="torch.autograd.Function.backward", cases=BACKENDS
)
def function_backward_is_used(torch: Torch, backend: str | None) -> None:
    """The gradient comes from the Function's backward, and not from its forward."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return -grad

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (Reverse.apply(x) * 3).sum()

    region(x).backward()
    expect(x.grad, [-3.0, -3.0])


@claim(
    "compiled.function-returns-its-input", docs="torch.autograd.Function.forward", cases=BACKENDS
)
def function_returns_its_input(torch: Torch, backend: str | None) -> None:
    """A Function that returns its input still has its backward called."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return -grad

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (Reverse.apply(x) * 3 + x).sum()

    region(x).backward()
    expect(x.grad, [-2.0, -2.0])


@claim(
    "compiled.function-saves-tensors",
    docs="torch.autograd.function.FunctionCtx.save_for_backward",
    cases=BACKENDS,
)
def function_saves_tensors(torch: Torch, backend: str | None) -> None:
    """Backward gets the tensors that setup_context saved."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x * x

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> Any:
            ctx.save_for_backward(*inputs)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2 * ctx.saved_tensors[0]

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Square.apply(x).sum()

    region(x).backward()
    expect(x.grad, [2.0, 4.0])


@claim(
    "compiled.function-saved-tensor-changed",
    docs="torch.autograd.function.FunctionCtx.save_for_backward",
    cases=BACKENDS,
)
def function_saved_tensor_changed(torch: Torch, backend: str | None) -> None:
    """Changing a tensor that a Function saved makes the backward pass raise."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x.clone()

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2 * ctx.saved_tensors[0]

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        return Square.apply(y).sum()

    loss = region(y)
    y.add_(1)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim(
    "compiled.function-backward-reads-current-state",
    docs="torch.autograd.Function.backward",
    cases=WITH_INDUCTOR,
)
def function_backward_reads_current_state(torch: Torch, backend: str | None) -> None:
    """Backward runs during the backward pass, and reads Python values as they are then."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    schedule = {"strength": 0.0}

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * -schedule["strength"]

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Reverse.apply(x).sum()

    loss = region(x)
    schedule["strength"] = 0.5
    loss.backward()
    expect(x.grad, [-0.5, -0.5])


@claim(
    "compiled.function-backward-reads-current-tensor",
    docs="torch.autograd.Function.backward",
    cases=BACKENDS,
)
def function_backward_reads_current_tensor(torch: Torch, backend: str | None) -> None:
    """Backward reads a captured tensor as it is during the backward pass."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    strength = torch.zeros(())

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * -strength

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Reverse.apply(x).sum()

    loss = region(x)
    strength.fill_(0.5)
    loss.backward()
    expect(x.grad, [-0.5, -0.5])


@claim(
    "compiled.function-backward-writes-a-buffer",
    docs="torch.autograd.Function.backward",
    cases=BACKENDS,
)
def function_backward_writes_a_buffer(torch: Torch, backend: str | None) -> None:
    """What backward writes to a buffer appears during the backward pass, and not before."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    calls = torch.zeros(())

    class Counted(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, calls: Any) -> Any:
            ctx.calls = calls
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            ctx.calls.add_(1)
            return grad, None

    @compiled(torch, backend)
    def region(x: Any, calls: Any) -> Any:
        return Counted.apply(x, calls).sum()

    loss = region(x, calls)
    before = calls.item()
    loss.backward()
    expect((before, calls), (0.0, 1.0))


@claim(
    "compiled.function-returns-no-gradient", docs="torch.autograd.Function.backward", cases=BACKENDS
)
def function_returns_no_gradient(torch: Torch, backend: str | None) -> None:
    """An input for which backward returns None gets no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    class First(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, w: Any) -> Any:
            return x + w

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad, None

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return First.apply(x, w).sum()

    region(x, w).backward()
    expect((x.grad, w.grad), ([1.0, 1.0], None))


@claim(
    "compiled.function-needs-input-grad", docs="torch.autograd.Function.backward", cases=BACKENDS
)
def function_needs_input_grad(torch: Torch, backend: str | None) -> None:
    """needs_input_grad tells backward which inputs require grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Flags(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, c: Any) -> Any:
            return x + c

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            first, second = ctx.needs_input_grad
            return grad * (first + 10 * second), None

    @compiled(torch, backend)
    def region(x: Any, c: Any) -> Any:
        return Flags.apply(x, c).sum()

    region(x, torch.tensor([3.0, 4.0])).backward()
    expect(x.grad, [1.0, 1.0])


@claim(
    "compiled.function-marks-an-output",
    docs="torch.autograd.function.FunctionCtx.mark_non_differentiable",
    cases=BACKENDS,
)
def function_marks_an_output(torch: Torch, backend: str | None) -> None:
    """An output that is marked as non-differentiable does not require grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            first, second = x * 2, x * 3
            ctx.mark_non_differentiable(second)
            return first, second

        @staticmethod
        def backward(ctx: Any, first: Any, second: Any) -> Any:
            return first * 2 + second * 3

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Pair.apply(x)

    first, second = region(x)
    (first + second).sum().backward()
    expect((second.requires_grad, x.grad), (False, [2.0, 2.0]))


@claim(
    "compiled.function-gets-zeros-for-an-unused-output",
    docs="torch.autograd.function.FunctionCtx.set_materialize_grads",
    cases=BACKENDS,
)
def function_gets_zeros_for_an_unused_output(torch: Torch, backend: str | None) -> None:
    """By default, backward gets zeros for an output that was not used."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2, x * 3

        @staticmethod
        def backward(ctx: Any, first: Any, second: Any) -> Any:
            return first * 2 + (second + 1) * 10

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Pair.apply(x)[0].sum()

    region(x).backward()
    expect(x.grad, [12.0, 12.0])


@claim(
    "compiled.function-gets-none-for-an-unused-output",
    docs="torch.autograd.function.FunctionCtx.set_materialize_grads",
    cases=BACKENDS,
)
def function_gets_none_for_an_unused_output(torch: Torch, backend: str | None) -> None:
    """After set_materialize_grads(False), backward gets None for an output that was not used."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.set_materialize_grads(False)
            return x * 2, x * 3

        @staticmethod
        def backward(ctx: Any, first: Any, second: Any) -> Any:
            return first * 2 if second is None else first * 100

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Pair.apply(x)[0].sum()

    region(x).backward()
    expect(x.grad, [2.0, 2.0])


@claim(
    "compiled.function-of-an-unused-output-is-not-run",
    docs="torch.autograd.Function.backward",
    cases=BACKENDS,
)
def function_of_an_unused_output_is_not_run(torch: Torch, backend: str | None) -> None:
    """The backward of a Function whose result is not used adds nothing to a gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Decay(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad + 10

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.sum(), Decay.apply(x)

    region(x)[0].backward()
    expect(x.grad, [1.0, 1.0])


@claim(
    "compiled.function-changes-its-input",
    docs="torch.autograd.function.FunctionCtx.mark_dirty",
    cases=BACKENDS,
)
def function_changes_its_input(torch: Torch, backend: str | None) -> None:
    """A Function that marks its input as dirty becomes part of that tensor's history."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, y: Any) -> Any:
            ctx.mark_dirty(y)
            return y.mul_(2)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 7

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x.clone()
        Double.apply(y)
        return y.sum()

    region(x).backward()
    expect(x.grad, [7.0, 7.0])


@claim(
    "compiled.function-works-in-place-on-its-result",
    docs="torch.autograd.Function.forward",
    cases=BACKENDS,
)
def function_works_in_place_on_its_result(torch: Torch, backend: str | None) -> None:
    """Forward may build its result with in-place operations."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Affine(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            y = x * 2
            y += 1
            return y

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 7

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Affine.apply(x).sum()

    region(x).backward()
    expect(x.grad, [7.0, 7.0])


@claim("compiled.function-forward-is-not-recorded", docs="notes/extending", cases=BACKENDS)
def function_forward_is_not_recorded(torch: Torch, backend: str | None) -> None:
    """Grad mode is off inside a Function's forward."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Mode(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * (2 if torch.is_grad_enabled() else 3)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Mode.apply(x)

    expect(region(x), [3.0, 6.0])


@claim("compiled.function-backward-is-not-recorded", docs="notes/autograd", cases=BACKENDS)
def function_backward_is_not_recorded(torch: Torch, backend: str | None) -> None:
    """Grad mode is off inside a Function's backward, unless create_graph is given."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Mode(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * (2 if torch.is_grad_enabled() else 3)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Mode.apply(x).sum()

    region(x).backward()
    expect(x.grad, [3.0, 3.0])


@claim("compiled.function-output-under-no-grad", docs="torch.no_grad", cases=BACKENDS)
def function_output_under_no_grad(torch: Torch, backend: str | None) -> None:
    """Under no_grad, the output of a Function does not require grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Double.apply(x)

    with torch.no_grad():
        expect(region(x).requires_grad, False)


@claim("compiled.function-captures-a-parameter", docs="notes/extending", cases=BACKENDS)
def function_captures_a_parameter(torch: Torch, backend: str | None) -> None:
    """A tensor that forward uses, but that is no argument of the Function, gets no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * w

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * w

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Scale.apply(x).sum()

    region(x).backward()
    expect((x.grad, w.grad), ([3.0, 4.0], None))


@claim("compiled.function-under-func-grad", docs="torch.autograd.Function.backward", cases=BACKENDS)
def function_under_func_grad(torch: Torch, backend: str | None) -> None:
    """torch.func.grad inside the region uses the Function's backward."""

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x.clone()

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> Any:
            pass

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return -grad

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.func.grad(lambda x: Reverse.apply(x).sum())(x)

    expect(region(torch.tensor([1.0, 2.0])), [-1.0, -1.0])


@claim("compiled.function-returns-a-view", docs="torch.autograd.Function.backward", cases=BACKENDS)
def function_returns_a_view(torch: Torch, backend: str | None) -> None:
    """A Function's backward is used when the region returns a view that the Function made."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.view_as(x)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return -grad

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Reverse.apply(x)

    region(x).sum().backward()
    expect(x.grad, [-1.0, -1.0])


@claim("compiled.view-of-a-functions-view", docs="torch.autograd.Function.backward", cases=BACKENDS)
def view_of_a_functions_view(torch: Torch, backend: str | None) -> None:
    """A Function's backward is used when the region returns a slice of the Function's view."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.view_as(x)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return -grad

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Reverse.apply(x)[1:]

    region(x).sum().backward()
    expect(x.grad, [0.0, -1.0])


@claim(
    "compiled.function-blocks-every-gradient",
    docs="torch.autograd.Function.backward",
    cases=BACKENDS,
)
def function_blocks_every_gradient(torch: Torch, backend: str | None) -> None:
    """The output of a Function requires grad even if its backward returns only None."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    class Blocked(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return None

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return Blocked.apply(x)

    expect(region(x).requires_grad, True)
