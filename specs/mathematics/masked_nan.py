"""Masking a bad value out of a result does not keep it out of the gradient."""

from __future__ import annotations

from math import inf, nan
from typing import Any

from conformance import Torch, claim, expect

NOTE = "notes/autograd"


@claim("masked-nan.division-forward", docs=NOTE)
def division_by_zero_follows_ieee(torch: Torch) -> None:
    """Dividing by zero raises nothing: it gives a signed infinity, or NaN for 0 / 0."""
    x = torch.tensor([3.0, -5.0, 0.0], requires_grad=True)
    expect(x / 0, [inf, -inf, nan])
    expect(x / torch.tensor([0.0, 0.0, 0.0]), [inf, -inf, nan])


@claim("masked-nan.division-unmasked", docs=NOTE)
def unmasked_division_by_zero_has_infinite_gradients(torch: Torch) -> None:
    """With no mask, a zero divisor gives infinite gradients; the NaN comes from the mask's zero."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    divisor = torch.tensor([0.0, 2.0], requires_grad=True)
    (x / divisor).sum().backward()
    expect(x.grad, [inf, 0.5])
    expect(divisor.grad, [-inf, -1.25])


@claim("masked-nan.division", docs=NOTE)
def masked_division_by_zero_has_a_nan_gradient(torch: Torch) -> None:
    """A quotient by zero that is indexed away leaves a finite loss and NaN in both gradients."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    divisor = torch.tensor([0.0, 2.0], requires_grad=True)
    loss = (x / divisor)[divisor != 0].sum()
    loss.backward()
    expect(loss, 2.5)
    expect(x.grad, [nan, 0.5])
    expect(divisor.grad, [nan, -1.25])


@claim(
    "masked-nan.table",
    docs=NOTE,
    cases={
        f"{hazard}/{masking}": {"hazard": hazard, "masking": masking}
        for hazard in (
            "numerator",
            "divisor",
            "log-zero",
            "sqrt-zero",
            "sqrt-negative",
            "exp-overflow",
        )
        for masking in ("index", "where", "masked-fill", "times-zero")
    },
)
def masking_the_output_leaves_a_nan(torch: Torch, hazard: str, masking: str) -> None:
    """However a hazardous element is masked afterwards, its gradient is NaN and not zero."""
    hazards: dict[str, Any] = {  # function, [hazardous input, safe input], slope at the safe one
        "numerator": (lambda x: x / torch.tensor([0.0, 2.0]), [3.0, 5.0], 0.5),
        "divisor": (lambda x: torch.tensor([3.0, 5.0]) / x, [0.0, 2.0], -1.25),
        "log-zero": (lambda x: x.log(), [0.0, 2.0], 0.5),
        "sqrt-zero": (lambda x: x.sqrt(), [0.0, 4.0], 0.25),
        "sqrt-negative": (lambda x: x.sqrt(), [-1.0, 4.0], 0.25),
        "exp-overflow": (lambda x: x.exp(), [1000.0, 0.0], 1.0),
    }
    keep = torch.tensor([0.0, 1.0])
    masks: dict[str, Any] = {
        "index": lambda y: y[keep == 1],
        "where": lambda y: torch.where(keep == 1, y, torch.zeros(2)),
        "masked-fill": lambda y: y.masked_fill(keep == 0, 0.0),
        "times-zero": lambda y: y * keep,
    }
    function, values, slope = hazards[hazard]
    x = torch.tensor(values, requires_grad=True)
    masks[masking](function(x)).sum().backward()
    expect(x.grad, [nan, slope])


@claim(
    "masked-nan.rewrites",
    docs=NOTE,
    cases={
        f"{hazard}/{rewrite}": {"hazard": hazard, "rewrite": rewrite}
        for hazard in ("divisor", "log-zero", "sqrt-zero", "sqrt-negative", "exp-overflow")
        for rewrite in ("mask-first", "guard-where", "guard-fill")
    },
)
def masking_the_input_gives_a_clean_gradient(torch: Torch, hazard: str, rewrite: str) -> None:
    """Dropping or replacing a hazardous element before the operation gives it a zero gradient."""
    hazards: dict[str, Any] = {  # function, [hazardous input, safe input], slope at the safe one
        "divisor": (lambda x: 5 / x, [0.0, 2.0], -1.25),
        "log-zero": (lambda x: x.log(), [0.0, 2.0], 0.5),
        "sqrt-zero": (lambda x: x.sqrt(), [0.0, 4.0], 0.25),
        "sqrt-negative": (lambda x: x.sqrt(), [-1.0, 4.0], 0.25),
        "exp-overflow": (lambda x: x.exp(), [1000.0, 0.0], 1.0),
    }
    keep = torch.tensor([0.0, 1.0])
    rewrites: dict[str, Any] = {
        "mask-first": lambda f, x: f(x[keep == 1]),
        "guard-where": lambda f, x: f(torch.where(keep == 1, x, torch.ones(2))) * keep,
        "guard-fill": lambda f, x: f(x.masked_fill(keep == 0, 1.0)) * keep,
    }
    function, values, slope = hazards[hazard]
    x = torch.tensor(values, requires_grad=True)
    rewrites[rewrite](function, x).sum().backward()
    expect(x.grad, [0.0, slope])


@claim("masked-nan.mask-before-division", docs=NOTE)
def dividing_only_the_safe_elements_is_clean(torch: Torch) -> None:
    """Dividing only the selected elements, and writing them into zeros, gives finite gradients."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    divisor = torch.tensor([0.0, 2.0], requires_grad=True)
    usable = divisor != 0
    quotient = torch.zeros(2)
    quotient[usable] = x[usable] / divisor[usable]
    quotient.sum().backward()
    expect(quotient, [0.0, 2.5])
    expect(x.grad, [0.0, 0.5])
    expect(divisor.grad, [0.0, -1.25])


@claim("masked-nan.guard-the-divisor", docs=NOTE)
def replacing_zero_divisors_is_clean(torch: Torch) -> None:
    """One where() on the divisor and one on the quotient give finite gradients on both sides."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    divisor = torch.tensor([0.0, 2.0], requires_grad=True)
    guarded = torch.where(divisor != 0, divisor, torch.ones(2))
    torch.where(divisor != 0, x / guarded, torch.zeros(2)).sum().backward()
    expect(x.grad, [0.0, 0.5])
    expect(divisor.grad, [0.0, -1.25])


@claim("masked-nan.guard-the-numerator", docs=NOTE)
def guarding_the_numerator_leaves_the_divisor_a_nan(torch: Torch) -> None:
    """A guard on the numerator alone cleans its own gradient, and leaves NaN in the divisor's."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    divisor = torch.tensor([0.0, 2.0], requires_grad=True)
    guarded = torch.where(divisor != 0, x, torch.zeros(2))
    (guarded / divisor)[divisor != 0].sum().backward()
    expect(x.grad, [0.0, 0.5])
    expect(divisor.grad, [nan, -1.25])


@claim(
    "masked-nan.loss",
    docs=NOTE,
    cases={
        "index": {"mask": lambda y, keep: y[keep == 1], "loss": 2.5},
        "where": {"mask": lambda y, keep: y.where(keep == 1, keep), "loss": 2.5},
        "masked-fill": {"mask": lambda y, keep: y.masked_fill(keep == 0, 0.0), "loss": 2.5},
        "times-zero": {"mask": lambda y, keep: y * keep, "loss": nan},
    },
)
def selection_hides_an_infinity_from_the_loss(torch: Torch, mask: Any, loss: float) -> None:
    """A mask that selects keeps an infinity out of the loss; one that multiplies does not."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    quotient = x / torch.tensor([0.0, 2.0])
    expect(mask(quotient, torch.tensor([0.0, 1.0])).sum(), loss)


@claim("masked-nan.overwritten", docs=NOTE)
def overwriting_the_infinity_leaves_a_nan(torch: Torch) -> None:
    """Assigning over an infinite quotient is one more mask after the fact: the NaN stays."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    quotient = x / torch.tensor([0.0, 2.0])
    quotient[0] = 0.0
    quotient.sum().backward()
    expect(quotient, [0.0, 2.5])
    expect(x.grad, [nan, 0.5])


@claim("masked-nan.shared-parameter", docs=NOTE)
def one_masked_element_spoils_a_shared_parameter(torch: Torch) -> None:
    """A parameter that is broadcast over a masked hazard gets NaN as its whole gradient."""
    scale = torch.tensor(3.0, requires_grad=True)
    bias = torch.tensor(7.0, requires_grad=True)
    divisor = torch.tensor([0.0, 2.0, 4.0])
    (scale / divisor + bias)[divisor != 0].sum().backward()
    expect(scale.grad, nan)
    expect(bias.grad, 2.0)


@claim("masked-nan.finite-slope", docs=NOTE)
def an_infinite_value_with_a_finite_slope_is_harmless(torch: Torch) -> None:
    """The NaN is zero times an infinite slope, so a masked infinity with a finite one gives 0."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    y = x * 2 + torch.tensor([inf, 1.0])
    y[1].backward()
    expect(y, [inf, 11.0])
    expect(x.grad, [0.0, 2.0])


@claim("masked-nan.unused-result", docs=NOTE)
def a_hazard_that_the_loss_never_reads_is_harmless(torch: Torch) -> None:
    """A division by zero whose whole result goes unused is not differentiated at all."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    unused = x / 0
    (x * 2).sum().backward()
    expect(unused, [inf, inf])
    expect(x.grad, [2.0, 2.0])


@claim("masked-nan.masked-tensor", docs=NOTE)
def a_masked_tensor_marks_the_gradient_as_unspecified(torch: Torch) -> None:
    """Through a MaskedTensor, the masked element's gradient is flagged unspecified, not zero."""
    x = torch.tensor([3.0, 5.0], requires_grad=True)
    divisor = torch.tensor([0.0, 2.0])
    torch.masked.as_masked_tensor(x / divisor, divisor != 0).sum().backward()
    expect(x.grad.get_mask(), [False, True])
    expect(x.grad.to_tensor(-7.0), [-7.0, 0.5])
