"""What losses promise about their gradients."""

from __future__ import annotations

import math
from typing import Any

from conformance import Torch, claim, expect, raises, warns

CLASSES = ["torch.nn.CrossEntropyLoss", "torch.nn.NLLLoss"]
FUSED = ["torch.nn.LinearCrossEntropyLoss", "torch.nn.functional.linear_cross_entropy"]
CROSS_ENTROPIES = (
    "CrossEntropyLoss",
    "cross_entropy",
    "LinearCrossEntropyLoss",
    "linear_cross_entropy",
)


def loss_of(torch: Torch, name: str, x: Any, target: Any, **options: Any) -> Any:
    """A loss over two classes. One that has a linear layer gets the identity for it."""
    if name == "LinearCrossEntropyLoss":
        layer = torch.nn.LinearCrossEntropyLoss(2, 2, **options)
        torch.nn.init.eye_(layer.linear.weight)
        return layer(x, target)
    if name == "linear_cross_entropy":
        return torch.nn.functional.linear_cross_entropy(x, torch.eye(2), target, **options)
    if name.islower():
        return getattr(torch.nn.functional, name)(x, target, **options)
    return getattr(torch.nn, name)(**options)(x, target)


@claim(
    "losses.ignore-index",
    docs=[*CLASSES, *FUSED],
    cases={
        **{name: {"name": name, "row": [0.125, -0.125]} for name in CROSS_ENTROPIES},
        **{name: {"name": name, "row": [0.0, -0.5]} for name in ("NLLLoss", "nll_loss")},
    },
)
def ignored_target_gets_no_gradient(torch: Torch, name: str, row: list[float]) -> None:
    """An ignored target, -100 by default, gets no gradient and does not count in the mean."""
    for ignored, options in ((-100, {}), (0, {"ignore_index": 0})):
        x = torch.tensor([[0.25, 0.75]] * 3).log().requires_grad_()
        loss = loss_of(torch, name, x, torch.tensor([1, ignored, 1]), **options)
        loss.backward()
        expect([loss, x.grad], [-math.log(0.75), [row, [0.0, 0.0], row]])


@claim("losses.ignored-infinite-row", docs=CLASSES)
def ignored_row_of_masked_logits_is_nan(torch: Torch) -> None:
    """An ignored row whose logits are all -inf leaves the loss finite, and its gradient is NaN."""
    for name in ("CrossEntropyLoss", "cross_entropy"):
        x = torch.tensor([[0.0, 0.0], [-math.inf, -math.inf]], requires_grad=True)
        loss = loss_of(torch, name, x, torch.tensor([0, -100]))
        loss.backward()
        expect([loss, x.grad], [math.log(2), [[-0.5, 0.5], [math.nan, math.nan]]])


@claim("losses.probability-targets", docs=[*CLASSES, *FUSED])
def probabilities_are_unchecked_and_never_ignored(torch: Torch) -> None:
    """Targets that are no distribution pass without a word, and take no class to ignore."""
    for name in CROSS_ENTROPIES:
        x, target = torch.zeros(1, 2, requires_grad=True), torch.tensor([[5.0, -1.0]])
        with warns(None):
            loss_of(torch, name, x, target).backward()
        expect(x.grad, [[-3.0, 3.0]])
        with raises(RuntimeError, like="ignore_index"):
            loss_of(torch, name, x, target, ignore_index=1)


@claim("losses.chunked-backward", docs=FUSED)
def chunked_loss_has_one_backward(torch: Torch) -> None:
    """The chunked linear cross entropy has one backward pass, unless its options allow more."""
    target = torch.tensor([1])
    for name in ("LinearCrossEntropyLoss", "linear_cross_entropy"):
        x = torch.zeros(1, 2, requires_grad=True)
        for options in (None, torch.nn.LinearCrossEntropyOptions(allow_retain_graph=True)):
            loss = loss_of(torch, name, x, target, options=options) * 4
            for _ in range(2):
                expect(torch.autograd.grad(loss, x, retain_graph=True), [[[2.0, -2.0]]])
        loss = loss_of(torch, name, x, target, options=torch.nn.LinearCrossEntropyOptions()) * 4
        loss.backward(retain_graph=True)
        expect(x.grad, [[2.0, -2.0]])
        with raises(RuntimeError, like="retain_graph"):
            loss.backward()


@claim("losses.chunked-transform", docs=FUSED)
def chunked_loss_refuses_func_grad(torch: Torch) -> None:
    """torch.func.grad takes the linear cross entropy only without chunking, its default."""
    gradient = torch.func.grad(
        lambda x, **options: loss_of(torch, "linear_cross_entropy", x, torch.tensor([1]), **options)
    )
    expect(gradient(torch.zeros(1, 2)), [[0.5, -0.5]])
    with raises(RuntimeError):
        gradient(torch.zeros(1, 2), options=torch.nn.LinearCrossEntropyOptions())


@claim("losses.binary-logarithm", docs="torch.nn.BCELoss")
def binary_loss_is_finite_and_its_slope_a_reciprocal(torch: Torch) -> None:
    """BCELoss stops at 100, and its slope is -1 / x: finite at 0, but far from linear."""
    x = torch.tensor([0.0, 0.125, 0.25, 0.5], requires_grad=True)
    loss = torch.nn.BCELoss(reduction="none")(x, torch.ones(4))
    loss.sum().backward()
    expect(loss, [100.0, math.log(8), math.log(4), math.log(2)])
    expect([x.grad[0].isfinite(), x.grad[1:]], [True, [-8.0, -4.0, -2.0]])


@claim(
    "losses.ctc",
    docs=["torch.nn.CTCLoss", "torch.nn.functional.ctc_loss"],
    cases={name: {"name": name} for name in ("CTCLoss", "ctc_loss")},
)
def zero_infinity_drops_an_impossible_alignment(torch: Torch, name: str) -> None:
    """A target too long to align has an infinite loss; zero_infinity zeroes it and its slope."""
    logits = torch.zeros(2, 2, 2, requires_grad=True)

    def losses(**options: Any) -> Any:
        batch = logits.log_softmax(2), torch.tensor([[1, 1], [1, 1]]), [2, 2], [1, 2]
        if name == "CTCLoss":
            return torch.nn.CTCLoss(reduction="none", **options)(*batch)
        return torch.nn.functional.ctc_loss(*batch, reduction="none", **options)

    # Three of the four paths spell the first target, and two of those have the label at each step.
    expect(losses(), [-math.log(0.75), math.inf])
    zeroed = losses(zero_infinity=True)
    zeroed.sum().backward()
    expect([zeroed, logits.grad], [[-math.log(0.75), 0.0], [[[1 / 6, -1 / 6], [0.0, 0.0]]] * 2])


@claim("losses.gaussian-clamp", docs="torch.nn.GaussianNLLLoss")
def clamped_variance_gets_the_slope_at_eps(torch: Torch) -> None:
    """A variance below eps still gets a gradient, which is the slope at eps and not its own."""
    for eps, slopes in ((1.0, [2.0, -1.5]), (0.125, [8.0, -30.0])):
        mean, variance = (torch.tensor([value], requires_grad=True) for value in (3.0, 0.25))
        torch.nn.GaussianNLLLoss(eps=eps)(mean, torch.tensor([1.0]), variance).backward()
        expect([mean.grad[0], variance.grad[0]], slopes)


@claim("losses.smooth-l1", docs="torch.nn.SmoothL1Loss")
def smooth_l1_bounds_its_slope(torch: Torch) -> None:
    """The slope of SmoothL1Loss grows with the error below beta, and is 1 in size beyond it."""
    x = torch.tensor([0.5, -1.5, 3.0, -100.0], requires_grad=True)
    torch.nn.SmoothL1Loss(reduction="sum", beta=2.0)(x, torch.zeros(4)).backward()
    expect(x.grad, [0.25, -0.75, 1.0, -1.0])
