"""What the backward() of a custom Function receives, and what it may return."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

BACKWARD = "torch.autograd.Function.backward"
EXTENDING = "notes/extending"


@claim("function.backward-gradients-by-position", docs=(BACKWARD, EXTENDING))
def gradients_match_outputs_and_inputs_by_position(torch: Torch) -> None:
    """backward() gets one gradient for each output and returns one for each input, in order."""
    received: list[Any] = []

    class SumAndProduct(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            ctx.save_for_backward(a, b)
            return a + b, a * b

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            received.extend(grads)
            a, b = ctx.saved_tensors
            return grads[0] + grads[1] * b, grads[0] + grads[1] * a

    a = torch.tensor(2.0, requires_grad=True)
    b = torch.tensor(3.0, requires_grad=True)
    total, product = SumAndProduct.apply(a, b)
    (total * 5 + product * 7).backward()
    expect(received, [5.0, 7.0])
    expect([a.grad, b.grad], [26.0, 19.0])


@claim("function.backward-runs-once", docs=BACKWARD)
def uses_of_an_output_are_summed_first(torch: Torch) -> None:
    """backward() runs once in a pass, with the gradients of all uses of an output summed."""
    received = []

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            received.append(grad)
            return grad * 2

    y = Double.apply(torch.tensor(1.0, requires_grad=True))
    (y * 3 + y * 5 * 7).backward()
    expect(received, [38.0])


@claim("function.backward-same-input-twice", docs=BACKWARD)
def input_passed_twice_gets_both_gradients(torch: Torch) -> None:
    """A tensor passed as two arguments gets the sum of the two returned gradients."""

    class Blend(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            return a * 2 + b * 5

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2, grad * 5

    x = torch.tensor(1.0, requires_grad=True)
    Blend.apply(x, x).backward()
    expect(x.grad, 7.0)


@claim("function.backward-non-tensor-output", docs=(BACKWARD, EXTENDING))
def non_tensor_output_gets_none(torch: Torch) -> None:
    """An output that is no tensor is passed through, and backward() gets None in its place."""
    received: list[Any] = []

    class Tagged(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return "tag", x * 2, 3

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            received.extend(grads)
            return grads[1] * 2

    outputs = Tagged.apply(torch.tensor(4.0, requires_grad=True))
    (outputs[1] * 7).backward()
    expect(outputs, ["tag", 8.0, 3])
    expect(received, [None, 7.0, None])


@claim("function.backward-none-where-not-needed", docs=(BACKWARD, EXTENDING))
def none_serves_for_inputs_that_need_no_gradient(torch: Torch) -> None:
    """backward() may return None for a number and for a tensor that requires no grad."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, number: float, fixed: Any, x: Any) -> Any:
            ctx.slope = number * fixed.item()
            return x * ctx.slope

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return None, None, grad * ctx.slope

    x = torch.tensor(1.0, requires_grad=True)
    Product.apply(3.0, torch.tensor(5.0), x).backward()
    expect(x.grad, 15.0)


@claim("function.backward-none-for-a-tracked-input", docs=BACKWARD)
def none_leaves_grad_unset(torch: Torch) -> None:
    """None returned for a leaf that requires grad leaves its .grad None, not zeros."""

    class FirstOnly(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            return a * 3 + b

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3, None

    a = torch.tensor(1.0, requires_grad=True)
    b = torch.tensor(2.0, requires_grad=True)
    FirstOnly.apply(a, b).backward()
    expect([a.grad, b.grad], [3.0, None])


@claim("function.backward-unneeded-gradient-is-dropped", docs=EXTENDING)
def gradient_for_an_untracked_tensor_is_dropped(torch: Torch) -> None:
    """A gradient returned for a tensor that requires no grad is dropped without an error."""

    class Blend(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            return a * 2 + b * 5

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2, grad * 5

    fixed = torch.tensor(1.0)
    x = torch.tensor(2.0, requires_grad=True)
    Blend.apply(fixed, x).backward()
    expect([fixed.grad, x.grad], [None, 5.0])


@claim("function.backward-trailing-nones", docs=EXTENDING)
def surplus_nones_are_ignored(torch: Torch) -> None:
    """backward() may return None for optional arguments that the call left out."""

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, factor: float = 3.0, shift: float = 1.0) -> Any:
            ctx.factor = factor
            return x * factor + shift

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * ctx.factor, None, None

    x = torch.tensor(4.0, requires_grad=True)
    Scale.apply(x).backward()
    expect(x.grad, 3.0)


@claim(
    "function.backward-bad-return",
    docs=(BACKWARD, EXTENDING),
    cases={
        "too-few": {"result": lambda grad: (grad,), "like": "number|expected 2|2 input"},
        "surplus-tensor": {
            "result": lambda grad: (grad, None, grad),
            "like": "number|expected 2|2 input",
        },
        "tensor-for-a-number": {"result": lambda grad: (grad, grad), "like": "None|not a tensor"},
        "wrong-shape": {"result": lambda grad: (grad[:2], None), "like": "shape"},
        "one-element": {"result": lambda grad: (grad[:1], None), "like": "shape"},
        "same-size": {"result": lambda grad: (grad.view(3, 1), None), "like": "shape"},
    },
)
def gradients_that_do_not_fit_the_inputs_raise(torch: Torch, result: Any, like: str) -> None:
    """The pass raises when backward() returns gradients that do not fit the inputs."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, formula: Any) -> Any:
            ctx.formula = formula
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return ctx.formula(grad * 3)

    x = torch.tensor([1.0, 2.0, 4.0], requires_grad=True)
    Triple.apply(x, lambda grad: (grad, None)).sum().backward()
    expect(x.grad, [3.0, 3.0, 3.0])
    loss = Triple.apply(x, result).sum()
    with raises(RuntimeError, like=like):
        loss.backward()


@claim("function.backward-broadcast-gradient", docs=BACKWARD)
def broadcast_gradient_is_summed_to_the_input(torch: Torch) -> None:
    """A returned gradient that still has the broadcast shape is summed to the input's shape."""

    class Add(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, matrix: Any, row: Any) -> Any:
            return matrix + row

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad, grad

    row = torch.tensor([1.0, 2.0], requires_grad=True)
    Add.apply(torch.zeros(2, 2), row).backward(torch.tensor([[1.0, 2.0], [30.0, 50.0]]))
    expect(row.grad, [31.0, 52.0])


@claim("function.backward-gradient-dtype", docs=BACKWARD)
def returned_gradient_takes_the_dtype_of_the_input(torch: Torch) -> None:
    """A gradient returned in another floating-point dtype is converted to the input's."""

    class Widen(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x.double() * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    x = torch.tensor([1.0, 4.0], requires_grad=True)
    (gradient,) = torch.autograd.grad(Widen.apply(x).sum(), x)
    expect(gradient, [3.0, 3.0])
    expect(gradient.dtype == torch.float32, True)


@claim("function.backward-incoming-dtype", docs=BACKWARD)
def incoming_gradient_has_the_dtype_of_the_output(torch: Torch) -> None:
    """By default a gradient is converted to the dtype of its output before backward() gets it."""
    received = []

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            received.append(grad)
            return grad * 3

    y = Triple.apply(torch.tensor([1.0], requires_grad=True))
    y.backward(torch.tensor([5.0], dtype=torch.float64))
    expect(received, [[5.0]])
    expect(received[0].dtype == torch.float32, True)


@claim("function.backward-incoming-gradient-is-shared", docs=EXTENDING)
def changing_the_incoming_gradient_corrupts_others(torch: Torch) -> None:
    """backward() gets no copy of its gradient, so changing it in place changes it for others."""

    class Careless(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad.mul_(3)

    weights = torch.tensor([2.0, 5.0])
    Careless.apply(torch.tensor([1.0, 4.0], requires_grad=True)).backward(weights)
    expect(weights, [6.0, 15.0])


@claim(
    "function.backward-needs-input-grad",
    docs=(BACKWARD, EXTENDING),
    cases={
        "first": {"flags": [True, False], "needed": [True, False, False]},
        "last": {"flags": [False, True], "needed": [False, False, True]},
        "both": {"flags": [True, True], "needed": [True, False, True]},
    },
)
def needs_input_grad_has_one_flag_an_argument(
    torch: Torch, flags: list[bool], needed: list[bool]
) -> None:
    """ctx.needs_input_grad is a tuple that is True for each argument that requires grad."""
    seen = []

    class Blend(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, label: str, b: Any) -> Any:
            return a + b

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            seen.append(ctx.needs_input_grad)
            return grad, None, grad

    a, b = (torch.tensor(1.0, requires_grad=flag) for flag in flags)
    Blend.apply(a, "label", b).backward()
    expect(seen, [needed])
    expect(isinstance(seen[0], tuple), True)


@claim("function.backward-needs-input-grad-ignores-inputs", docs=(BACKWARD, EXTENDING))
def needs_input_grad_is_fixed_at_the_call(torch: Torch) -> None:
    """ctx.needs_input_grad stays True for an input whose gradient this pass did not ask for."""
    seen = []

    class Blend(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            return a * 2 + b * 5

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            seen.append(ctx.needs_input_grad)
            return grad * 2, grad * 5

    a = torch.tensor(1.0, requires_grad=True)
    b = torch.tensor(2.0, requires_grad=True)
    expect(torch.autograd.grad(Blend.apply(a, b), a), [2.0])
    expect(seen, [[True, True]])


@claim("function.backward-is-required", docs=(BACKWARD, EXTENDING))
def function_without_backward_fails_in_the_pass(torch: Torch) -> None:
    """A Function without backward() can be applied, and raises once a pass reaches it."""

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

    class Complete(Double):
        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 2

    x = torch.tensor(4.0, requires_grad=True)
    Complete.apply(x).backward()
    expect(x.grad, 2.0)
    y = Double.apply(x)
    with raises(NotImplementedError, like="backward|^$"):
        y.backward()


@claim("function.backward-vjp-is-an-alias", docs=(BACKWARD, EXTENDING))
def vjp_serves_as_backward(torch: Torch) -> None:
    """A Function may define vjp() in place of backward()."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def vjp(ctx: Any, grad: Any) -> Any:
            return grad * 2 * ctx.saved_tensors[0]

    x = torch.tensor(3.0, requires_grad=True)
    Square.apply(x).backward()
    expect(x.grad, 6.0)


@claim("function.backward-not-both-names", docs=BACKWARD)
def defining_backward_and_vjp_raises(torch: Torch) -> None:
    """A Function that defines both backward() and vjp() raises in the backward pass."""

    class One(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * 3

    class Both(One):
        @staticmethod
        def vjp(ctx: Any, grad: Any) -> Any:
            return grad * 3

    torch.autograd.Function.vjp  # To releases without it, vjp() is just another method.
    x = torch.tensor(4.0, requires_grad=True)
    One.apply(x).backward()
    expect(x.grad, 3.0)
    y = Both.apply(x)
    with raises(RuntimeError, like="both|only one"):
        y.backward()


@claim("function.backward-gradcheck", docs=("torch.autograd.Function", EXTENDING))
def gradcheck_finds_one_wrong_jacobian_entry(torch: Torch) -> None:
    """gradcheck() accepts a right backward() and rejects one with a single wrong entry."""

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, slopes: list[float]) -> Any:
            ctx.slopes = slopes
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * grad.new_tensor(ctx.slopes), None

    x = torch.tensor([1.0, 4.0], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradcheck(lambda x: Scale.apply(x, [3.0, 3.0]), (x,)), True)
    with raises(RuntimeError, like="jacobian|mismatch"):
        torch.autograd.gradcheck(lambda x: Scale.apply(x, [3.0, 3.5]), (x,))


@claim("function.backward-none-adds-nothing", docs=(BACKWARD, EXTENDING))
def none_leaves_other_gradients_as_they_are(torch: Torch) -> None:
    """A returned None erases neither the gradient of another use nor what .grad already holds."""

    class Block(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 100

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return None

    x = torch.tensor(2.0, requires_grad=True)
    (Block.apply(x) + x * 3).backward()
    (x * 5 + Block.apply(x)).backward()
    Block.apply(x).backward()
    expect(x.grad, 8.0)


@claim("function.backward-returns-tensors", docs=(BACKWARD, EXTENDING))
def a_python_number_is_no_gradient(torch: Torch) -> None:
    """The pass raises when backward() returns a Python number, even for a scalar input."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, gradient: Any) -> Any:
            ctx.gradient = gradient
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return ctx.gradient, None

    x = torch.tensor(2.0, requires_grad=True)
    y = Triple.apply(x, 3.0)
    with raises((RuntimeError, TypeError), like="float|tensor"):
        y.backward()
    Triple.apply(x, torch.tensor(3.0)).backward()
    expect(x.grad, 3.0)
