"""Gradients at kinks, ties and poles, and masked NaN, inside a compiled region."""

from __future__ import annotations

from math import inf, nan
from typing import Any

from conformance import Torch, claim, compiled, expect

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}


@claim("compiled.relu-at-zero", docs="notes/autograd", cases=BACKENDS)
def relu_at_zero(torch: Torch, backend: str | None) -> None:
    """At its kink, relu has the subgradient of least norm."""
    x = torch.tensor([0.0, 1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.relu()

    region(x).sum().backward()
    expect(x.grad, [0.0, 1.0])


@claim("compiled.abs-at-zero", docs="notes/autograd", cases=BACKENDS)
def abs_at_zero(torch: Torch, backend: str | None) -> None:
    """At its kink, abs has the subgradient of least norm."""
    x = torch.tensor([0.0, -1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.abs()

    region(x).sum().backward()
    expect(x.grad, [0.0, -1.0])


@claim("compiled.leaky-relu-at-zero", docs="notes/autograd", cases=BACKENDS)
def leaky_relu_at_zero(torch: Torch, backend: str | None) -> None:
    """At its kink, leaky_relu has the subgradient of least norm."""
    x = torch.tensor([0.0, 1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.nn.functional.leaky_relu(x, 0.25)

    region(x).sum().backward()
    expect(x.grad, [0.25, 1.0])


@claim("compiled.hardtanh-at-its-bounds", docs="notes/autograd", cases=BACKENDS)
def hardtanh_at_its_bounds(torch: Torch, backend: str | None) -> None:
    """At both bounds, hardtanh has the gradient 0."""
    x = torch.tensor([-1.0, 0.0, 1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.nn.functional.hardtanh(x)

    region(x).sum().backward()
    expect(x.grad, [0.0, 1.0, 0.0])


@claim("compiled.norm-at-zero", docs="notes/autograd", cases=BACKENDS)
def norm_at_zero(torch: Torch, backend: str | None) -> None:
    """At the origin, the norm has the subgradient 0."""
    x = torch.tensor([0.0, 0.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.linalg.vector_norm(x)

    region(x).sum().backward()
    expect(x.grad, [0.0, 0.0])


@claim("compiled.maximum-at-a-tie", docs="notes/autograd", cases=BACKENDS)
def maximum_at_a_tie(torch: Torch, backend: str | None) -> None:
    """The operands of maximum share the gradient equally at a tie."""
    x = torch.tensor([1.0, 1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.maximum(x[0], x[1])

    region(x).sum().backward()
    expect(x.grad, [0.5, 0.5])


@claim("compiled.max-at-a-tie", docs="notes/autograd", cases=BACKENDS)
def max_at_a_tie(torch: Torch, backend: str | None) -> None:
    """The largest elements share the gradient of max equally."""
    x = torch.tensor([3.0, 1.0, 3.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.max()

    region(x).sum().backward()
    expect(x.grad, [0.5, 0.0, 0.5])


@claim("compiled.amin-at-a-tie", docs="notes/autograd", cases=BACKENDS)
def amin_at_a_tie(torch: Torch, backend: str | None) -> None:
    """The smallest elements share the gradient of amin equally."""
    x = torch.tensor([1.0, 1.0, 3.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.amin(0)

    region(x).sum().backward()
    expect(x.grad, [0.5, 0.5, 0.0])


@claim("compiled.std-of-equal-values", docs="notes/autograd", cases=BACKENDS)
def std_of_equal_values(torch: Torch, backend: str | None) -> None:
    """Where all values are equal, std has the subgradient 0."""
    x = torch.tensor([2.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.std()

    region(x).sum().backward()
    expect(x.grad, [0.0, 0.0])


@claim("compiled.product-with-a-zero", docs="notes/autograd", cases=BACKENDS)
def product_with_a_zero(torch: Torch, backend: str | None) -> None:
    """A product with one zero factor has a gradient for that factor."""
    x = torch.tensor([0.0, 2.0, 3.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.prod()

    region(x).sum().backward()
    expect(x.grad, [6.0, 0.0, 0.0])


@claim("compiled.sqrt-at-zero", docs="notes/autograd", cases=BACKENDS)
def sqrt_at_zero(torch: Torch, backend: str | None) -> None:
    """At 0, the gradient of sqrt is its limit, infinity."""
    x = torch.tensor([0.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.sqrt()

    region(x).sum().backward()
    expect(x.grad, [inf, 0.25])


@claim("compiled.power-zero-at-zero", docs="notes/autograd", cases=BACKENDS)
def power_zero_at_zero(torch: Torch, backend: str | None) -> None:
    """The power 0 has the gradient 0, even at 0."""
    x = torch.tensor([0.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x**0

    region(x).sum().backward()
    expect(x.grad, [0.0, 0.0])


@claim("compiled.floor-is-flat", docs="notes/autograd", cases=BACKENDS)
def floor_is_flat(torch: Torch, backend: str | None) -> None:
    """A step function has the gradient 0."""
    x = torch.tensor([0.5, 1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.floor()

    region(x).sum().backward()
    expect(x.grad, [0.0, 0.0])


@claim("compiled.margin-loss-at-the-margin", docs="notes/autograd", cases=BACKENDS)
def margin_loss_at_the_margin(torch: Torch, backend: str | None) -> None:
    """Exactly at the margin, multi_margin_loss has the subgradient of least norm."""
    x = torch.tensor([1.0, 0.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.nn.functional.multi_margin_loss(x, torch.tensor(0))

    region(x).sum().backward()
    expect(x.grad, [0.0, 0.0])


@claim("compiled.where-does-not-mask-nan", docs="notes/autograd", cases=BACKENDS)
def where_does_not_mask_nan(torch: Torch, backend: str | None) -> None:
    """where does not keep an infinite slope of the other branch from giving NaN."""
    x = torch.tensor([0.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.where(x > 0, x.sqrt(), 0.0)

    region(x).sum().backward()
    expect(x.grad, [nan, 0.25])


@claim("compiled.multiplying-by-zero-does-not-mask-nan", docs="notes/autograd", cases=BACKENDS)
def multiplying_by_zero_does_not_mask_nan(torch: Torch, backend: str | None) -> None:
    """Multiplying by 0 does not keep an infinite slope from giving NaN."""
    x = torch.tensor([0.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.sqrt() * 0

    region(x).sum().backward()
    expect(x.grad, [nan, 0.0])


@claim("compiled.slicing-does-not-mask-nan", docs="notes/autograd", cases=BACKENDS)
def slicing_does_not_mask_nan(torch: Torch, backend: str | None) -> None:
    """Dropping the result of a division by zero does not keep it from giving NaN."""
    x = torch.tensor([1.0, 1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x / torch.arange(2))[1:]

    region(x).sum().backward()
    expect(x.grad, [nan, 1.0])


@claim("compiled.masked-fill-does-not-mask-nan", docs="notes/autograd", cases=BACKENDS)
def masked_fill_does_not_mask_nan(torch: Torch, backend: str | None) -> None:
    """Overwriting an infinite result does not keep it from giving NaN."""
    x = torch.tensor([0.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.log().masked_fill(x == 0, 0.0)

    region(x).sum().backward()
    expect(x.grad, [nan, 0.5])


@claim("compiled.masking-first-avoids-nan", docs="notes/autograd", cases=BACKENDS)
def masking_first_avoids_nan(torch: Torch, backend: str | None) -> None:
    """Masking the input of an operation keeps its gradient finite."""
    x = torch.tensor([0.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return torch.where(x > 0, x, 1.0).sqrt()

    region(x).sum().backward()
    expect(x.grad, [0.0, 0.25])


@claim("compiled.relu-stops-nan", docs="notes/autograd", cases=BACKENDS)
def relu_stops_nan(torch: Torch, backend: str | None) -> None:
    """Where relu is flat, an infinite gradient from later operations becomes 0."""
    x = torch.tensor([-1.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.relu().sqrt()

    region(x).sum().backward()
    expect(x.grad, [0.0, 0.25])


@claim("compiled.dead-branch-gives-no-nan", docs="notes/autograd", cases=BACKENDS)
def dead_branch_gives_no_nan(torch: Torch, backend: str | None) -> None:
    """A result that the region computes and drops adds no NaN to a gradient."""
    x = torch.tensor([0.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        x.sqrt()
        return x * 2

    region(x).sum().backward()
    expect(x.grad, [2.0, 2.0])


@claim("compiled.masking-after-the-region", docs="notes/autograd", cases=BACKENDS)
def masking_after_the_region(torch: Torch, backend: str | None) -> None:
    """Masking a division by zero after the region still gives NaN."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    divisor = torch.tensor([0.0, 2.0])

    @compiled(torch, backend)
    def region(x: Any, divisor: Any) -> Any:
        return x / divisor

    region(x, divisor)[divisor != 0].sum().backward()
    expect(x.grad, [nan, 0.5])


@claim("compiled.multilabel-loss-with-padding", docs="notes/autograd", cases=BACKENDS)
def multilabel_loss_with_padding(torch: Torch, backend: str | None) -> None:
    """Away from its kinks, multilabel_margin_loss has its derivative when the target is padded."""
    x = torch.tensor([0.0, 0.25, 0.5, 0.75], requires_grad=True)
    target = torch.tensor([1, -1, 0, 0])

    @compiled(torch, backend)
    def region(x: Any, target: Any) -> Any:
        return torch.nn.functional.multilabel_margin_loss(x, target)

    loss = region(x, target)
    loss.backward()
    # The loss is the sum of 1 - x[1] + x[i] over the three other classes, divided by 4.
    expect((loss, x.grad), (0.875, [0.25, -0.75, 0.25, 0.25]))
