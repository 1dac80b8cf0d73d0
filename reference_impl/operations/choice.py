"""Operations that choose between values: by a mask, or by which is larger."""

import math
import operator

import numpy as np

from ..record import Rule, Step, operation, wrt
from ..spelling import public
from ..tensors import Tensor
from .arithmetic import scaled
from .operands import Operand, as_operand, computed, promoted


def _require_mask(mask: Tensor) -> None:
    if mask.array.dtype.kind != "b":
        raise RuntimeError(f"a mask must be a boolean tensor, not {mask.array.dtype}")


@public(method=False)
@operation
def where(condition: Tensor, input: Operand, other: Operand) -> Step:
    def by_self(grad: Tensor, condition: Tensor) -> Tensor:
        return where(condition, grad, 0)

    def by_other(grad: Tensor, condition: Tensor) -> Tensor:
        return where(condition, 0, grad)

    _require_mask(condition)
    a, b = as_operand(input), as_operand(other)
    return Step(
        "WhereBackward0",
        np.where(condition.array, *promoted(a, b)),
        condition=condition,
        self=wrt(a, by_self),
        other=wrt(b, by_other),
    )


@public(name="where", function=False)
def where_method(x: Tensor, condition: Tensor, other: Operand) -> Tensor:
    return where(condition, x, other)


@public(in_place=True)
@operation
def masked_fill(x: Tensor, mask: Tensor, value: Operand) -> Step:
    def by_self(grad: Tensor, mask: Tensor) -> Tensor:
        return masked_fill(grad, mask, 0)

    def by_value(grad: Tensor, mask: Tensor) -> Tensor:
        return where(mask, grad, 0).sum()

    _require_mask(mask)
    array = np.where(mask.array, as_operand(value).array.astype(x.array.dtype), x.array)
    if not isinstance(value, Tensor):
        return Step("MaskedFillBackward0", array, mask=mask, self=wrt(x, by_self))
    return Step(
        "MaskedFillBackward1", array, mask=mask, self=wrt(x, by_self), value=wrt(value, by_value)
    )


def _share(grad: Tensor, ours: Tensor, theirs: Tensor, worse: Rule) -> Tensor:
    # Halves at a tie are the subgradient of least norm over both operands.
    return masked_fill(where(ours.eq(theirs), scaled(grad, 0.5), grad), worse(ours, theirs), 0)


@public(real=True)
@operation
def maximum(a: Tensor, other: Tensor) -> Step:
    def by_self(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return _share(grad, self, other, operator.lt)

    def by_other(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return _share(grad, other, self, operator.lt)

    larger = np.maximum(*promoted(a, other))
    return Step("MaximumBackward0", larger, self=wrt(a, by_self), other=wrt(other, by_other))


@public(real=True)
@operation
def minimum(a: Tensor, other: Tensor) -> Step:
    def by_self(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return _share(grad, self, other, operator.gt)

    def by_other(grad: Tensor, self: Tensor, other: Tensor) -> Tensor:
        return _share(grad, other, self, operator.gt)

    smaller = np.minimum(*promoted(a, other))
    return Step("MinimumBackward0", smaller, self=wrt(a, by_self), other=wrt(other, by_other))


@public()
def fmax(x: Tensor, other: Tensor) -> Tensor:
    return where(x.isnan(), other, where(other.isnan(), x, x.maximum(other)))


@public()
def fmin(x: Tensor, other: Tensor) -> Tensor:
    return where(x.isnan(), other, where(other.isnan(), x, x.minimum(other)))


@public(in_place=True, real=True, aliases=["clip"])
@operation
def clamp(x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Step:
    if min is None and max is None:
        raise RuntimeError("clamp needs at least one of min and max")
    if isinstance(min, Tensor) or isinstance(max, Tensor):
        low, high = (-math.inf if min is None else min), (math.inf if max is None else max)
        return _clamp_to_tensors(x, as_operand(low), as_operand(high))

    def backward(grad: Tensor, self: Tensor) -> Tensor:
        # Strict, because at a fixed bound the subgradient of least norm is zero.
        above = self.ge(-math.inf) if min is None else self.gt(min)
        below = self.le(math.inf) if max is None else self.lt(max)
        return where(above & below, grad, 0)

    values = promoted(x, *(as_operand(bound) for bound in (min, max) if bound is not None))[0]
    array = np.asarray(np.clip(values, min, max), values.dtype)
    return Step("ClampBackward1", array, self=wrt(x, backward))


def _clamp_to_tensors(x: Tensor, low: Tensor, high: Tensor) -> Step:
    """The rules of `minimum(maximum(x, low), high)`, as one step."""

    def raised(grad: Tensor, ours: Tensor, theirs: Tensor, max: Tensor) -> Tensor:
        inner = _share(grad, maximum(ours.detach(), theirs.detach()), max, operator.gt)
        return _share(inner, ours, theirs, operator.lt)

    def by_self(grad: Tensor, self: Tensor, min: Tensor, max: Tensor) -> Tensor:
        return raised(grad, self, min, max)

    def by_min(grad: Tensor, self: Tensor, min: Tensor, max: Tensor) -> Tensor:
        return raised(grad, min, self, max)

    def by_max(grad: Tensor, self: Tensor, min: Tensor, max: Tensor) -> Tensor:
        return _share(grad, max, maximum(self.detach(), min.detach()), operator.gt)

    return Step(
        "ClampBackward0",
        computed(np.clip, x, low, high),
        self=wrt(x, by_self),
        min=wrt(low, by_min),
        max=wrt(high, by_max),
    )


@public(in_place=True)
def clamp_min(x: Tensor, min: Operand) -> Tensor:
    return x.clamp(min, None)


@public(in_place=True)
def clamp_max(x: Tensor, max: Operand) -> Tensor:
    return x.clamp(None, max)
