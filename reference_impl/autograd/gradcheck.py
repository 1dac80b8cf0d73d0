"""Comparing the gradients of a function with finite differences."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..dtypes import Array, DType
from ..graph import Gradients
from ..lacks import Lack, module_getattr
from ..operations.factories import generator
from ..tensors import Tensor
from .differentiate import grad
from .function import Function

__getattr__ = module_getattr(__name__)


class GradcheckError(RuntimeError):
    pass


def _as_tuple(value: object) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def _differentiable(values: Sequence[object]) -> list[Tensor]:
    return [value for value in values if isinstance(value, Tensor) and value.requires_grad]


class _DropGradient(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return x.clone()

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> None:
        return None


@dataclass(frozen=True)
class _Check:
    func: Callable[..., Any]
    inputs: tuple[Any, ...]
    eps: float
    atol: float
    rtol: float
    nondet_tol: float

    def outputs(self) -> list[Tensor]:
        returned = _as_tuple(self.func(*self.inputs))
        return [y for y in returned if isinstance(y, Tensor) and y.dtype.is_floating_point]

    def slope(self, point: Tensor, direction: Array) -> list[Array]:
        """Central differences. The input itself is nudged, so that its aliases move with it."""
        original = point.array.copy()
        sides = []
        try:
            for sign in (-1, 1):
                point.array[...] = original + sign * self.eps * direction.reshape(point.shape)
                sides.append([y.array.astype(np.float64).reshape(-1) for y in self.outputs()])
        finally:
            point.array[...] = original
        with np.errstate(all="ignore"):
            return [(b - a) / (2 * self.eps) for a, b in zip(*sides, strict=True)]

    def pull(self, output: Tensor, point: Tensor, seed: Array) -> Array:
        if not output.requires_grad:
            return np.zeros(point.array.size)
        seeds = Tensor(seed.reshape(output.shape).astype(output.array.dtype))
        results = [grad(output, point, seeds, True, allow_unused=True)[0] for _ in range(2)]
        first, second = (np.zeros(point.shape) if r is None else r.array for r in results)
        if np.any(np.abs(first - second) > self.nondet_tol):
            raise GradcheckError("backward is not reentrant: two runs differ beyond nondet_tol")
        return first.reshape(-1)

    def compare(self, outputs: list[Tensor], fast: bool) -> None:
        # An output that needs no gradient is excused, unless nothing else is left to check.
        all_constant = not _differentiable(outputs)
        for number, point in enumerate(_differentiable(self.inputs)):
            directions = _directions(point, fast)
            slopes = [self.slope(point, direction) for direction in directions]
            for at, output in enumerate(outputs):
                seeds = _directions(output, fast)
                if not (seeds.size and directions.size and (output.requires_grad or all_constant)):
                    continue
                numerical = seeds @ np.array([slope[at] for slope in slopes]).T
                analytical = np.array([self.pull(output, point, s) for s in seeds]) @ directions.T
                if not np.allclose(analytical, numerical, self.rtol, self.atol):
                    raise GradcheckError(
                        f"Jacobian mismatch for output {at} and input {number}:\n"
                        f"numerical {numerical.tolist()}\nanalytical {analytical.tolist()}"
                    )

    def require_zero(self, outputs: list[Tensor], undefined: bool) -> None:
        """Zero gradients, or none at all, must lead to zero gradients."""
        roots = [_DropGradient.apply(y) if undefined else y for y in _differentiable(outputs)]
        if not roots:
            return
        seeds = [root.zeros_like() for root in roots]
        try:
            results = grad(roots, _differentiable(self.inputs), seeds, True, allow_unused=True)
        except RuntimeError as error:
            raise GradcheckError("backward cannot handle undefined output gradients") from error
        if any(result is not None and result.array.any() for result in results):
            kind = "undefined" if undefined else "zero"
            raise GradcheckError(f"backward is not multiplied by grad_output, which was {kind}")


def _directions(tensor: Tensor, fast: bool) -> Array:
    """Every unit vector, or in fast mode a single random one."""
    if not fast:
        return np.eye(tensor.array.size)
    direction = np.random.default_rng(0).random((1, tensor.array.size))
    return np.asarray(direction / np.linalg.norm(direction))


def _check_inputs(points: list[Tensor]) -> None:
    if not points:
        raise ValueError("gradcheck needs at least one input that requires gradients")
    for point in points:
        if point.dtype is not DType.float64:
            warnings.warn("gradcheck will likely fail without double precision", stacklevel=3)
        if any(n > 1 and not gap for n, gap in zip(point.shape, point.array.strides, strict=True)):
            raise RuntimeError("an input has stride 0: its elements share a memory location")


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    if not (check_forward_ad or check_backward_ad):
        raise AssertionError("at least one of check_forward_ad and check_backward_ad must be True")
    if check_forward_ad or check_batched_forward_grad:
        Lack.FORWARD_MODE.refuse()
    if check_batched_grad:
        Lack.TRANSFORMS.refuse()
    check = _Check(func, _as_tuple(inputs), eps, atol, rtol, nondet_tol)
    _check_inputs(_differentiable(check.inputs))
    try:
        outputs = check.outputs()
        check.compare(outputs, fast_mode)
        check.require_zero(outputs, undefined=False)
        if check_undefined_grad:
            check.require_zero(outputs, undefined=True)
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def _random_seed(output: Tensor, non_contiguous: bool) -> Tensor:
    pairs = generator().uniform(-1, 1, (*output.shape, 2)).astype(output.array.dtype)
    return Tensor(pairs[..., 0] if non_contiguous else pairs[..., 0].copy()).requires_grad_()


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """`gradcheck` of the gradient, as a function of the inputs and of `grad_outputs`."""
    inputs = _as_tuple(inputs)
    if grad_outputs is None:
        outputs = _differentiable(_as_tuple(func(*inputs)))
        grad_outputs = [_random_seed(output, gen_non_contig_grad_outputs) for output in outputs]

    def gradient(*args: Any) -> Gradients:
        points, seeds = args[: len(inputs)], args[len(inputs) :]
        outputs = _differentiable(_as_tuple(func(*points)))
        return tuple(grad(outputs, _differentiable(points), seeds, True, True, allow_unused=True))

    return gradcheck(
        gradient,
        inputs + _as_tuple(grad_outputs),
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
        **options,
    )
