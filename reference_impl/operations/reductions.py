"""Operations along dimensions: sums, extremes, norms and sorting."""

import builtins
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..dtypes import Array, Shape
from ..lacks import refuse, refuse_keywords
from ..positions import positions, spread, take
from ..record import Rule, Step, operation, wrt
from ..tensors import Tensor
from .arithmetic import scaled
from .choice import maximum, minimum, where
from .operands import Dims, axes, axis, computed, promoted, sizes
from .shapes import stack


@dataclass(frozen=True)
class _Reduction:
    shape: Shape
    axes: Shape
    keepdim: bool

    @property
    def count(self) -> int:
        return math.prod(self.shape[each] for each in self.axes)

    def apply(self, function: Callable[..., Array], array: Array) -> Array:
        return function(array, axis=self.axes, keepdims=self.keepdim)

    def restore(self, reduced: Tensor) -> Tensor:
        """Put the reduced dimensions back, so that it broadcasts against the input."""
        if self.keepdim or reduced.ndim == 0:
            return reduced
        return reduced.reshape([1 if at in self.axes else n for at, n in enumerate(self.shape)])

    def expand(self, grad: Tensor) -> Tensor:
        return self.restore(grad).expand(self.shape)


def _over(x: Tensor, dim: Dims, keepdim: bool) -> _Reduction:
    return _Reduction(x.shape, axes(dim, x.ndim), keepdim)


def _require_floating(x: Tensor) -> None:
    if not x.dtype.is_differentiable:
        raise RuntimeError(f"this reduction needs a floating point tensor, not {x.array.dtype}")


@operation
def sum(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    over = _over(x, dim, keepdim)
    array = over.apply(np.sum, x.array if x.dtype.is_differentiable else x.array.astype(np.int64))
    name = "SumBackward0" if dim is None else "SumBackward1"
    return Step(name, array, self=wrt(x, lambda grad: over.expand(grad)))


def sum_to_size(x: Tensor, *size: int | Shape) -> Tensor:
    shape = sizes(size)
    if not shape:
        return sum(x)
    extra = x.ndim - len(shape)
    dims = [at for at, n in enumerate(x.shape) if at < extra or n != shape[at - extra]]
    total = sum(x, dims, keepdim=True) if dims else x
    return total.view(shape) if extra else total


@operation
def mean(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
    _require_floating(x)
    over = _over(x, dim, keepdim)
    return Step(
        "MeanBackward0" if dim is None else "MeanBackward1",
        computed(lambda array: over.apply(np.sum, array) / over.count, x),
        self=wrt(x, lambda grad: scaled(over.expand(grad), 1, over.count)),
    )


def _dispersion(root: bool, with_mean: bool = False) -> Callable[..., Any]:
    def measure(
        x: Tensor, dim: Dims = None, unbiased: bool = True, keepdim: bool = False, **given: Any
    ) -> Any:
        dim, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)
        count, correction = _over(x, dim, keepdim).count, given.pop("correction", unbiased)
        refuse_keywords(given)
        offsets, freedom = x - mean(x, dim, keepdim=True), builtins.max(count - correction, 0)
        if root and count > 1:  # As a norm, so that equal elements get the subgradient zero.
            result = norm(offsets, 2, dim, keepdim) / math.sqrt(freedom)
        else:
            result = sum((offsets * offsets.conj()).real, dim, keepdim) / freedom
        return (result, mean(x, dim, keepdim)) if with_mean else result

    return measure


var, var_mean = _dispersion(root=False), _dispersion(root=False, with_mean=True)
std, std_mean = _dispersion(root=True), _dispersion(root=True, with_mean=True)


def norm(x: Tensor, p: float | str | None = 2, dim: Dims = None, keepdim: bool = False) -> Tensor:
    _require_floating(x)
    if p in (0, "nuc"):
        refuse(f"the norm with p={p}")
    order = 2 if p is None or p == "fro" else float(p)
    return _norm(x.abs() if x.dtype.is_complex else x, order, _over(x, dim, keepdim))


@operation
def _norm(x: Tensor, order: float, over: _Reduction) -> Step:
    def rule(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
        grad, result = over.restore(grad), over.restore(result)
        if order == 1:
            return self.sign() * grad
        if order == 2:
            return grad * (self / result).masked_fill(result.eq(0), 0)
        if math.isinf(order):
            winners = self.abs().eq(result)
            return self.sign() * (grad / sum(winners, over.axes, keepdim=True) * winners)
        slope = self.sign() * (self.abs() / result).pow(order - 1)
        return grad * slope.masked_fill(self.eq(0), 0)

    if math.isinf(order):
        array = over.apply(np.max if order > 0 else np.min, np.abs(x.array))
    else:
        array = computed(lambda a: over.apply(np.sum, np.abs(a) ** order) ** (1 / order), x)
    return Step("LinalgVectorNormBackward0", array, self=wrt(x, rule))


def prod(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """As a chain of products, which has every derivative right at zeros too."""
    rows = x.reshape(-1) if dim is None or x.ndim == 0 else x.movedim(dim, 0)
    product = math.prod(rows.unbind(), start=sum(rows.narrow(0, 0, 0), 0) + 1)
    return product.unsqueeze(dim) if keepdim and x.ndim else product


def cumprod(x: Tensor, dim: int) -> Tensor:
    if x.array.size < 2:
        return x.clone()
    return stack(list(itertools.accumulate(x.unbind(dim), Tensor.__mul__)), dim)


@operation
def cumsum(x: Tensor, dim: int) -> Step:
    array = np.cumsum(x.array, axis(dim, x.ndim)).reshape(x.shape)
    return Step("CumsumBackward0", array, self=wrt(x, lambda g: g.flip(dim).cumsum(dim).flip(dim)))


def _below_peak(array: Array, over: Shape) -> tuple[Array, Array]:
    """Shift the values so that no exponential overflows, and also give the shift."""
    peak = np.nan_to_num(array.real.max(over, keepdims=True, initial=-np.inf), posinf=0, neginf=0)
    return array - peak, peak


@operation
def logsumexp(x: Tensor, dim: Dims, keepdim: bool = False) -> Step:
    over = _over(x, dim, keepdim)
    shifted, peak = _below_peak(promoted(x, floating=True)[0], over.axes)
    total = np.log(over.apply(np.sum, np.exp(shifted)))
    rule = wrt(x, lambda grad, self: over.restore(grad) * softmax(self, over.axes))
    return Step("LogsumexpBackward0", total + peak.reshape(total.shape), self=rule)


@operation
def softmax(x: Tensor, dim: Dims) -> Step:
    _require_floating(x)
    over = _over(x, dim, keepdim=True)
    powers = np.exp(_below_peak(x.array, over.axes)[0])
    rule = wrt(x, lambda grad, result: result * (grad - sum(grad * result, dim, keepdim=True)))
    return Step("SoftmaxBackward0", powers / over.apply(np.sum, powers), self=rule)


@operation
def log_softmax(x: Tensor, dim: int) -> Step:
    _require_floating(x)
    over = _over(x, dim, keepdim=True)
    shifted = _below_peak(x.array, over.axes)[0]
    array = shifted - np.log(over.apply(np.sum, np.exp(shifted)))
    rule = wrt(x, lambda grad, result: grad - result.exp() * sum(grad, dim, keepdim=True))
    return Step("LogSoftmaxBackward0", array, self=rule)


def _shared_extreme(name: str, pick: Callable[..., Array], nan_wins: bool = False) -> Rule:
    @operation
    def extreme(x: Tensor, dim: Dims = None, keepdim: bool = False) -> Step:
        def rule(grad: Tensor, self: Tensor, result: Tensor) -> Tensor:
            # Equal shares among the winners are the subgradient of least norm.
            winners = self.eq(over.restore(result)).logical_or(self.isnan().logical_and(nan_wins))
            count = sum(winners, over.axes, keepdim=True)
            # A loser gets zero even from an infinite gradient. If a NaN cannot win, all get 0 / 0.
            sharing = winners if nan_wins else winners.logical_or(count.eq(0))
            return where(sharing, over.restore(grad) / count * winners, 0)

        over = _over(x, dim, keepdim)
        return Step(name, over.apply(pick, x.array), self=wrt(x, rule))

    return extreme


amax, amin = _shared_extreme("AmaxBackward0", np.max), _shared_extreme("AminBackward0", np.min)


class Picked(NamedTuple):
    values: Tensor
    indices: Tensor


def _pick(name: str, x: Tensor, dim: int, picks: Tensor, keepdim: bool = True) -> Picked:
    indices = np.atleast_1d(picks.array)
    index = np.take_along_axis(np.atleast_1d(positions(x.form)), indices, dim)
    if not keepdim or x.ndim == 0:
        index, indices = index.squeeze(dim), indices.squeeze(dim)
    chosen = Tensor(indices)
    saved = None if x.is_inference() else chosen  # the indices are a result, not a normal operand
    return Picked(take(name, x, index, indices=saved), chosen)


def _arg_extreme(find: Callable[..., Array]) -> Callable[..., Tensor]:
    @operation
    def apply(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Step:
        at = None if dim is None or x.ndim == 0 else axis(dim, x.ndim)
        return Step(find.__name__, find(x.array, at, keepdims=keepdim))

    return apply


argmax, argmin = _arg_extreme(np.argmax), _arg_extreme(np.argmin)


def _extreme(name: str, pick: Any, find: Rule, of_two: Rule) -> Callable[..., Tensor | Picked]:
    def extreme(
        x: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None
    ) -> Tensor | Picked:
        if isinstance(dim, Tensor) or other is not None:
            return of_two(x, dim if other is None else other)
        if dim is None:
            return _shared_extreme(f"{name}Backward1", pick, nan_wins=True)(x)
        return _pick(f"{name}Backward0", x, dim, find(x, dim, keepdim=True), keepdim)

    return extreme


max, min = _extreme("Max", np.max, argmax, maximum), _extreme("Min", np.min, argmin, minimum)


def argsort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """Always stable, with NaN as the largest value."""
    array = np.atleast_1d(x.array)
    keys = (-1.0 * array, ~np.isnan(array)) if descending else (array,)
    return Tensor(np.lexsort(keys, axis(dim, x.ndim)).reshape(x.shape))


@operation
def _sharing_ties(x: Tensor, dim: int) -> Step:
    """The identity, except that equal elements along `dim` share their gradients evenly."""
    lanes = positions(x.form).min(axes(dim, x.ndim), keepdims=True, initial=math.inf)
    keys = np.stack(np.broadcast_arrays(lanes, x.array), -1).reshape(-1, 2)
    ties = np.unique(keys, axis=0, return_inverse=True)[1].reshape(x.shape)

    def total(grad: Tensor) -> Tensor:
        return take("TakeBackward0", spread(grad, ties, grad.form), ties)

    return Step("TiesBackward0", x.array, self=wrt(x, lambda g: total(g) / total(g.ones_like())))


def sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool = True) -> Picked:
    return _pick("SortBackward0", _sharing_ties(x, dim), dim, argsort(x, dim, descending))


def topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Picked:
    x, order = _sharing_ties(x, dim), argsort(x, dim, descending=largest)
    return _pick("TopkBackward0", x, dim, order.narrow(dim, 0, k) if x.ndim else order)
