"""Promises that hold for each feature alone, and must still hold where two features meet."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

RETAIN_GRAD = "torch.Tensor.retain_grad"
BACKWARD = ("torch.Tensor.backward", "torch.autograd.backward")


@claim("interaction.gradient-through-view", docs=BACKWARD)
def accumulating_leaves_the_gradient_argument_alone(torch: Torch) -> None:
    """A later backward() changes .grad alone, also when the first one came through a view."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    weights = torch.tensor([5.0, 7.0])
    x.view(2).backward(weights)
    (x * 3).sum().backward()
    expect(x.grad, [8.0, 10.0])
    expect(weights, [5.0, 7.0])


@claim("interaction.leaves-through-views", docs=BACKWARD)
def two_leaves_never_share_one_grad(torch: Torch) -> None:
    """Leaves that got the same gradient through views still accumulate separately."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = torch.tensor([3.0, 4.0], requires_grad=True)
    ((x.view(2) + y.view(2)) * 5).sum().backward()
    (x * 3).sum().backward()
    expect(x.grad, [8.0, 8.0])
    expect(y.grad, [5.0, 5.0])


@claim("interaction.accumulate-after-double-backward", docs=BACKWARD)
def a_second_derivative_of_zero_can_be_added_to(torch: Torch) -> None:
    """The zeros that the second derivative of abs() leaves in .grad take later gradients."""
    x = torch.tensor([-1.0, 2.0], requires_grad=True)
    (slope,) = torch.autograd.grad(x.abs().sum(), x, create_graph=True)
    expect(slope, [-1.0, 1.0])
    slope.sum().backward()
    (x * 3).sum().backward()
    expect(x.grad, [3.0, 3.0])


@claim(
    "interaction.retained-second-output",
    docs=RETAIN_GRAD,
    cases={
        "alone": {"both": False, "through_view": False},
        "beside-the-first": {"both": True, "through_view": False},
        "through-a-view": {"both": False, "through_view": True},
    },
)
def any_output_keeps_retaining_after_an_in_place_change(
    torch: Torch, both: bool, through_view: bool
) -> None:
    """An operation's second output, changed in place, retains the gradient of its new value."""

    class Twins(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2, x * 3

        @staticmethod
        def backward(ctx: Any, first: Any, second: Any) -> Any:
            return first * 2 + second * 3

    first, second = Twins.apply(torch.tensor([1.0, 2.0], requires_grad=True))
    if both:
        first.retain_grad()
    second.retain_grad()
    (second[:1] if through_view else second).mul_(2)
    (first * 5 + second * 7).sum().backward()
    expect(second.grad, [7.0, 7.0])
    expect(first.grad, [5.0, 5.0] if both else None)


@claim("interaction.retained-stale-view", docs=RETAIN_GRAD)
def a_view_retains_once_its_base_has_joined_a_graph(torch: Torch) -> None:
    """retain_grad() works on a view that requires grad because its base was changed in place."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    buffer = torch.zeros(2)
    tail = buffer[1:]
    buffer.add_(x)
    tail.retain_grad()
    (tail * 3).sum().backward()
    expect(x.grad, [0.0, 3.0])
    expect(tail.grad, [3.0])


@claim("interaction.detach-in-inference-mode", docs="torch.Tensor.detach_")
def detaching_in_place_works_in_inference_mode(torch: Torch) -> None:
    """detach_() cuts a tensor from its graph inside inference_mode, as it does inside no_grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    quiet, inferred = x * 2, x * 3
    with torch.no_grad():
        quiet.detach_()
    with torch.inference_mode():
        inferred.detach_()
    (x + quiet + inferred).sum().backward()
    expect(quiet.requires_grad, False)
    expect(inferred.requires_grad, False)
    expect(x.grad, [1.0, 1.0])
