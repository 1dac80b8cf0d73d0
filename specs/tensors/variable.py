"""What is left of Variable since it was merged into Tensor."""

from __future__ import annotations

from typing import Any, Callable

from conformance import Torch, claim, expect, raises, warns


@claim(
    "variable.returns-tensor",
    docs="autograd",
    cases={
        "default": {"wrap": lambda variable, t: variable(t), "tracked": False},
        "positional": {"wrap": lambda variable, t: variable(t, True), "tracked": True},
        "keyword": {"wrap": lambda variable, t: variable(t, requires_grad=True), "tracked": True},
    },
)
def variable_returns_a_plain_tensor(
    torch: Torch, wrap: Callable[[Any, Any], Any], tracked: bool
) -> None:
    """Variable(t) is a plain leaf Tensor with t's values, tracked on request; t keeps its flag."""
    t = torch.tensor([2.0, 5.0])
    v = wrap(torch.autograd.Variable, t)
    expect(type(v) is torch.Tensor, True)
    expect(v, [2.0, 5.0])
    expect([v.is_leaf, v.requires_grad], [True, tracked])
    expect(t.requires_grad, False)


@claim("variable.isinstance", docs="autograd")
def every_tensor_counts_as_a_variable(torch: Torch) -> None:
    """isinstance(t, Variable) is true of every tensor, and of nothing else."""
    expect(isinstance(torch.ones(2), torch.autograd.Variable), True)
    expect(isinstance(torch.ones(2, requires_grad=True) * 3, torch.autograd.Variable), True)
    expect(isinstance([2.0, 5.0], torch.autograd.Variable), False)


@claim("variable.shares-memory", docs="autograd")
def variable_does_not_copy(torch: Torch) -> None:
    """Variable(t) shares t's memory."""
    t = torch.tensor([2.0, 5.0])
    v = torch.autograd.Variable(t)
    t.mul_(3)
    expect(v, [6.0, 15.0])


@claim("variable.cuts-history", docs="autograd")
def variable_starts_a_new_graph(torch: Torch) -> None:
    """Wrapping a result in Variable gives a new leaf, where the gradient stops."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    expect(torch.autograd.Variable(x * 3).requires_grad, False)
    v = torch.autograd.Variable(x * 3, requires_grad=True)
    (v * v).sum().backward()
    expect(v.grad, [12.0, 30.0])
    expect(x.grad, None)


@claim("variable.needs-a-tensor", docs="autograd")
def variable_refuses_a_list(torch: Torch) -> None:
    """Variable wraps only tensors."""
    expect(torch.autograd.Variable(torch.tensor([2.0, 5.0])), [2.0, 5.0])
    with raises(TypeError, like="tensor"):
        torch.autograd.Variable([2.0, 5.0])


@claim(
    "variable.tensor-methods",
    docs="autograd",
    cases={
        "tensor": {"track": lambda torch, t: t.requires_grad_()},
        "variable": {"track": lambda torch, t: torch.autograd.Variable(t, requires_grad=True)},
    },
)
def tensors_have_variables_methods(torch: Torch, track: Callable[[Torch, Any], Any]) -> None:
    """backward(), detach() and register_hook() work on a tensor, with or without Variable."""
    x = track(torch, torch.tensor([2.0, 5.0]))
    x.register_hook(lambda gradient: gradient + 100)
    (x * x.detach()).sum().backward()
    expect(x.grad, [102.0, 105.0])


@claim("variable.data-is-the-same", docs="autograd")
def data_of_a_variable_is_data_of_the_tensor(torch: Torch) -> None:
    """The .data of Variable(t) and of t are untracked tensors over the same memory."""
    t = torch.tensor([2.0, 5.0])
    v = torch.autograd.Variable(t, requires_grad=True)
    expect(v.data.requires_grad, False)
    v.data.mul_(3)
    expect(t.data, [6.0, 15.0])
    t.data.add_(1)
    expect(v.data, [7.0, 16.0])


@claim(
    "variable.factories",
    docs="autograd",
    cases={
        "tensor": {"make": lambda torch, **options: torch.tensor([2.0, 5.0], **options)},
        "zeros": {"make": lambda torch, **options: torch.zeros(2, **options)},
        "ones": {"make": lambda torch, **options: torch.ones((2,), **options)},
        "full": {"make": lambda torch, **options: torch.full((2,), 7.0, **options)},
        "arange": {"make": lambda torch, **options: torch.arange(2.0, **options)},
        "randn": {"make": lambda torch, **options: torch.randn((2,), **options)},
        "rand": {"make": lambda torch, **options: torch.rand(2, **options)},
        "zeros-like": {"make": lambda torch, **options: torch.zeros_like(torch.ones(2), **options)},
    },
)
def factories_take_requires_grad(torch: Torch, make: Callable[..., Any]) -> None:
    """A factory makes a tracked leaf with requires_grad=True, and otherwise an untracked one."""
    expect(make(torch).requires_grad, False)
    x = make(torch, requires_grad=True)
    expect([x.is_leaf, x.requires_grad], [True, True])
    (x * torch.tensor([3.0, 7.0])).sum().backward()
    expect(x.grad, [3.0, 7.0])


@claim("variable.volatile", docs="autograd")
def volatile_only_warns(torch: Torch) -> None:
    """volatile=True is accepted with a warning, and no longer stops the recording."""
    with warns(UserWarning, like="volatile"):
        v = torch.autograd.Variable(torch.tensor([3.0, 7.0]), volatile=True)
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    (x * v).sum().backward()
    expect(x.grad, [3.0, 7.0])


@claim("variable.grad-variables", docs="torch.autograd.backward")
def grad_variables_works_and_warns(torch: Torch) -> None:
    """The deprecated grad_variables argument acts as grad_tensors does, and warns."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with warns(Warning, like="grad_variables"):
        torch.autograd.backward([x * x], grad_variables=[torch.tensor([3.0, 7.0])])
    expect(x.grad, [12.0, 70.0])
    with warns(None, like="grad_variables"):
        torch.autograd.backward([x * x], grad_tensors=[torch.tensor([1.0, 2.0])])
    expect(x.grad, [16.0, 90.0])


@claim("variable.grad-variables-and-tensors", docs="torch.autograd.backward")
def both_spellings_at_once_are_refused(torch: Torch) -> None:
    """Passing grad_variables together with grad_tensors raises, and computes nothing."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    y = x * x
    weights = [torch.tensor([3.0, 7.0])]
    with raises(RuntimeError, like="grad_variables"):
        torch.autograd.backward([y], grad_tensors=weights, grad_variables=weights)
    torch.autograd.backward([y], grad_tensors=weights)
    expect(x.grad, [12.0, 70.0])


@claim("variable.saved-variables", docs="torch.autograd.function.FunctionCtx.save_for_backward")
def saved_variables_works_and_warns(torch: Torch) -> None:
    """The deprecated ctx.saved_variables holds what ctx.saved_tensors holds, and warns."""

    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any) -> Any:
            ctx.save_for_backward(a, b)
            return a * b

        @staticmethod
        def backward(ctx: Any, gradient: Any) -> Any:
            a, b = ctx.saved_variables
            return gradient * b, gradient * a

    a = torch.tensor([2.0, 5.0], requires_grad=True)
    b = torch.tensor([3.0, 7.0], requires_grad=True)
    product = Product.apply(a, b)
    with warns(Warning, like="saved_variables"):
        expect(product.grad_fn.saved_variables, ([2.0, 5.0], [3.0, 7.0]))
    product.sum().backward()
    expect([a.grad, b.grad], [[3.0, 7.0], [2.0, 5.0]])
