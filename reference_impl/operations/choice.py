"""Operations that choose between values: by a mask, or by which is larger."""

import math
import operator

import numpy as np

from ..record import Rule, Step, operation, wrt
from ..tensors import Tensor
from .arithmetic import scaled
from .operands import Operand, as_operand, computed, promoted


def _require_mask(mask: Tensor) -> None:
    if mask.array.dtype.kind != "b":
        raise RuntimeError(f"a mask must be a boolean tensor, not {mask.array.dtype}")


@operation
def where(condition: Tensor, input: Operand, other: Operand) -> Step:
    _require_mask(condition)
    a, b = as_operand(input), as_operand(other)
    return Step(
        "WhereBackward0",
        np.where(condition.array, *promoted(a, b)),
        condition=condition,
        self=wrt(a, lambda grad, condition: where(condition, grad, 0)),
        other=wrt(b, lambda grad, condition: where(condition, 0, grad)),
    )


@operation
def masked_fill(x: Tensor, mask: Tensor, value: Operand) -> Step:
    _require_mask(mask)
    array = np.where(mask.array, as_operand(value).array.astype(x.array.dtype), x.array)
    by_x = wrt(x, lambda grad, mask: masked_fill(grad, mask, 0))
    if not isinstance(value, Tensor):
        return Step("MaskedFillBackward0", array, mask=mask, self=by_x)
    by_value = wrt(value, lambda grad, mask: where(mask, grad, 0).sum())
    return Step("MaskedFillBackward1", array, mask=mask, self=by_x, value=by_value)


def _share(grad: Tensor, ours: Tensor, theirs: Tensor, worse: Rule) -> Tensor:
    # Halves at a tie are the subgradient of least norm over both operands.
    return masked_fill(where(ours.eq(theirs), scaled(grad, 0.5), grad), worse(ours, theirs), 0)


def _better_of_two(name: str, pick: np.ufunc, worse: Rule) -> Rule:
    @operation
    def choose(a: Tensor, other: Tensor) -> Step:
        by_a = wrt(a, lambda grad, self, other: _share(grad, self, other, worse))
        by_other = wrt(other, lambda grad, self, other: _share(grad, other, self, worse))
        return Step(name, pick(*promoted(a, other)), self=by_a, other=by_other)

    return choose


maximum = _better_of_two("MaximumBackward0", np.maximum, operator.lt)
minimum = _better_of_two("MinimumBackward0", np.minimum, operator.gt)


def _clamp_to_tensors(x: Tensor, low: Tensor, high: Tensor) -> Step:
    """The rules of `minimum(maximum(x, low), high)`, as one step."""

    def raised(grad: Tensor, ours: Tensor, theirs: Tensor, max: Tensor) -> Tensor:
        inner = _share(grad, maximum(ours.detach(), theirs.detach()), max, operator.gt)
        return _share(inner, ours, theirs, operator.lt)

    def by_high(grad: Tensor, self: Tensor, min: Tensor, max: Tensor) -> Tensor:
        return _share(grad, max, maximum(self.detach(), min.detach()), operator.gt)

    return Step(
        "ClampBackward0",
        computed(np.clip, x, low, high),
        self=wrt(x, lambda grad, self, min, max: raised(grad, self, min, max)),
        min=wrt(low, lambda grad, self, min, max: raised(grad, min, self, max)),
        max=wrt(high, by_high),
    )


@operation
def clamp(x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Step:
    if min is None and max is None:
        raise RuntimeError("clamp needs at least one of min and max")
    if isinstance(min, Tensor) or isinstance(max, Tensor):
        low, high = (-math.inf if min is None else min), (math.inf if max is None else max)
        return _clamp_to_tensors(x, as_operand(low), as_operand(high))

    def rule(grad: Tensor, self: Tensor) -> Tensor:
        # Strict, because at a fixed bound the subgradient of least norm is zero.
        above = self.ge(-math.inf) if min is None else self.gt(min)
        below = self.le(math.inf) if max is None else self.lt(max)
        return where(above & below, grad, 0)

    bounds = [as_operand(bound) for bound in (min, max) if bound is not None]
    array = computed(lambda values, *_: np.clip(values, min, max), x, *bounds)
    return Step("ClampBackward1", array, self=wrt(x, rule))
