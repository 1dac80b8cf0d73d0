"""Operations that choose between values: by a mask, or by which is larger."""

import math

import numpy as np

from ..record import Step, operation, wrt
from ..tensors import Tensor
from .arithmetic import scaled
from .operands import Operand, as_operand, promoted


def _require_mask(mask: Tensor) -> None:
    if mask.array.dtype.kind != "b":
        raise RuntimeError(f"a mask must be a boolean tensor, not {mask.array.dtype}")


@operation
def where(condition: Tensor, a: Operand, other: Operand) -> Step:
    _require_mask(condition)
    a, b = as_operand(a), as_operand(other)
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


def _share(grad: Tensor, tied: Tensor, lost: Tensor) -> Tensor:
    # Halves at a tie are the subgradient of least norm over both operands.
    return masked_fill(where(tied, scaled(grad, 0.5), grad), lost, 0)


@operation
def maximum(a: Tensor, other: Tensor) -> Step:
    return Step(
        "MaximumBackward0",
        np.maximum(*promoted(a, other)),
        self=wrt(a, lambda grad, self, other: _share(grad, self.eq(other), self.lt(other))),
        other=wrt(other, lambda grad, self, other: _share(grad, self.eq(other), self.gt(other))),
    )


@operation
def minimum(a: Tensor, other: Tensor) -> Step:
    return Step(
        "MinimumBackward0",
        np.minimum(*promoted(a, other)),
        self=wrt(a, lambda grad, self, other: _share(grad, self.eq(other), self.gt(other))),
        other=wrt(other, lambda grad, self, other: _share(grad, self.eq(other), self.lt(other))),
    )


def fmax(a: Tensor, other: Tensor) -> Tensor:
    return where(a.isnan(), other, where(other.isnan(), a, maximum(a, other)))


def _clamp_to_numbers(name: str, x: Tensor, low: float | None, high: float | None) -> Step:
    def rule(grad: Tensor, self: Tensor) -> Tensor:
        # Strict, because at a fixed bound the subgradient of least norm is zero.
        above = self.ge(-math.inf) if low is None else self.gt(low)
        below = self.le(math.inf) if high is None else self.lt(high)
        return where(above & below, grad, 0)

    array, *_ = promoted(x, *(as_operand(bound) for bound in (low, high) if bound is not None))
    return Step(name, np.clip(array, low, high), self=wrt(x, rule))


def _clamp_to_tensors(x: Tensor, low: Tensor, high: Tensor) -> Step:
    """The rules of `minimum(maximum(x, low), high)`, as one step."""

    def by_inner(grad: Tensor, self: Tensor, min: Tensor, max: Tensor) -> Tensor:
        inner = maximum(self.detach(), min.detach())
        return _share(grad, inner.eq(max), inner.gt(max))

    def by_x(grad: Tensor, self: Tensor, min: Tensor, max: Tensor) -> Tensor:
        return _share(by_inner(grad, self, min, max), self.eq(min), self.lt(min))

    def by_low(grad: Tensor, self: Tensor, min: Tensor, max: Tensor) -> Tensor:
        return _share(by_inner(grad, self, min, max), self.eq(min), self.gt(min))

    def by_high(grad: Tensor, self: Tensor, min: Tensor, max: Tensor) -> Tensor:
        inner = maximum(self.detach(), min.detach())
        return _share(grad, inner.eq(max), inner.lt(max))

    values, lowest, highest = promoted(x, low, high)
    array = np.minimum(np.maximum(values, lowest), highest)
    return Step(
        "ClampBackward0", array, self=wrt(x, by_x), min=wrt(low, by_low), max=wrt(high, by_high)
    )


@operation
def clamp(x: Tensor, min: Operand | None = None, max: Operand | None = None) -> Step:
    if min is None and max is None:
        raise RuntimeError("clamp needs at least one of min and max")
    if isinstance(min, Tensor) or isinstance(max, Tensor):
        low, high = (-math.inf if min is None else min), (math.inf if max is None else max)
        return _clamp_to_tensors(x, as_operand(low), as_operand(high))
    return _clamp_to_numbers("ClampBackward1", x, min, max)


@operation
def clamp_min(x: Tensor, min: Operand) -> Step:
    if isinstance(min, Tensor):
        return _clamp_to_tensors(x, min, as_operand(math.inf))
    return _clamp_to_numbers("ClampMinBackward0", x, min, None)


@operation
def clamp_max(x: Tensor, max: Operand) -> Step:
    if isinstance(max, Tensor):
        return _clamp_to_tensors(x, as_operand(-math.inf), max)
    return _clamp_to_numbers("ClampMaxBackward0", x, None, max)
