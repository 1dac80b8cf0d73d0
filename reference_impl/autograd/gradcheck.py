"""Comparing derivatives with finite differences. A complex number counts as two real ones."""

import functools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..dtypes import Array, DType
from ..graph import Gradients
from ..operations.pieces import stack
from ..operations.random import rand
from ..positions import from_slots, slots
from ..rows import for_all_rows
from ..tensors import Tensor, repeats_elements
from .differentiate import grad
from .forward_ad import dual_level, make_dual, unpack_dual
from .function import Function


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

    def outputs(self, inputs: Sequence[Any]) -> list[Tensor]:
        returned = _as_tuple(self.func(*inputs))
        return [y for y in returned if isinstance(y, Tensor) and y.dtype.is_differentiable]

    def slope(self, point: Tensor, direction: Array) -> list[Array]:
        """Central differences. The input itself is nudged, so that its aliases move with it."""
        original = point.array.copy()
        sides = []
        try:
            for sign in (-1, 1):
                point.array[...] = original + sign * self.eps * from_slots(direction, original)
                sides.append([_numbers(y, y) for y in self.outputs(self.inputs)])
        finally:
            point.array[...] = original
        with np.errstate(all="ignore"):
            return [(b - a) / (2 * self.eps) for a, b in zip(*sides, strict=True)]

    def push(self, point: Tensor, direction: Array) -> list[Array]:
        with dual_level():
            dual = make_dual(point, _like(direction, point))
            outputs = self.outputs([dual if x is point else x for x in self.inputs])
            return [_numbers(unpack_dual(y).tangent, y) for y in outputs]

    def pull(self, output: Tensor, point: Tensor, seed: Array) -> Array:
        if not output.requires_grad:
            return _numbers(None, point)
        seeds = _like(seed, output)
        results = [grad(output, point, seeds, True, allow_unused=True)[0] for _ in range(2)]
        first, second = (_numbers(result, point) for result in results)
        if np.any(np.abs(first - second) > self.nondet_tol):
            raise GradcheckError("backward is not reentrant: two runs differ beyond nondet_tol")
        return first

    def compare(self, outputs: list[Tensor], fast: bool, backward: bool, forward: bool) -> None:
        # An output that needs no gradient is excused, unless nothing else is left to check.
        all_constant = not _differentiable(outputs)
        for number, point in enumerate(_differentiable(self.inputs)):
            directions = _directions(point, fast)
            slopes = [self.slope(point, direction) for direction in directions]
            tangents = [self.push(point, direction) for direction in directions if forward]
            for at, output in enumerate(outputs):
                seeds, where = _directions(output, fast), f"for output {at} and input {number}"
                if not (seeds.size and directions.size):
                    continue
                numerical = seeds @ np.array([slope[at] for slope in slopes]).T
                if backward and (output.requires_grad or all_constant):
                    rows = np.array([self.pull(output, point, seed) for seed in seeds])
                    self.require_close(rows @ directions.T, numerical, f"mismatch {where}")
                if forward:
                    columns = seeds @ np.array([tangent[at] for tangent in tangents]).T
                    self.require_close(columns, numerical, f"mismatch in forward mode {where}")

    def compare_batched_gradients(self, outputs: list[Tensor]) -> None:
        points = _differentiable(self.inputs)

        def pull(output: Tensor, seed: Tensor) -> Any:
            return grad(output, points, seed, True, materialize_grads=True)

        for output in _differentiable(outputs):
            self.require_batchable(functools.partial(pull, output), output, "gradient")

    def compare_batched_tangents(self) -> None:
        def push(point: Tensor, tangent: Tensor) -> Any:
            with dual_level():
                dual = make_dual(point.detach(), tangent.clone())
                outputs = self.outputs([dual if x is point else x for x in self.inputs])
                return [y.zeros_like() if t is None else t for y, t in map(unpack_dual, outputs)]

        for point in _differentiable(self.inputs):
            self.require_batchable(functools.partial(push, point), point, "tangent")

    def require_batchable(self, product: Callable[[Tensor], Any], model: Tensor, kind: str) -> None:
        vectors = [model.ones_like(), model.ones_like() * -2]
        try:
            together = for_all_rows(product, stack(vectors))
        except RuntimeError as error:
            raise GradcheckError(f"a batched {kind} cannot be computed: {error}") from error
        for found, *rows in zip(together, *map(product, vectors), strict=True):
            self.require_close(found.array, stack(rows).array, f"mismatch for a batched {kind}")

    def require_close(self, analytical: Array, numerical: Array, problem: str) -> None:
        if not np.allclose(analytical, numerical, self.rtol, self.atol):
            raise GradcheckError(
                f"Jacobian {problem}:\n"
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


def _numbers(derivative: Tensor | None, model: Tensor) -> Array:
    return slots(np.zeros_like(model.array) if derivative is None else derivative.array).astype(
        float
    )


def _like(numbers: Array, model: Tensor) -> Tensor:
    return Tensor(from_slots(numbers, model.array).astype(model.array.dtype))


def _directions(tensor: Tensor, fast: bool) -> Array:
    """Every unit vector, or in fast mode a random one for the real and for the imaginary parts."""
    if not fast:
        return np.eye(slots(tensor.array).size)
    parts = np.tile(np.eye(2 if tensor.dtype.is_complex else 1), tensor.array.size)
    directions = parts * np.random.default_rng(0).random(parts.shape)
    return np.asarray(directions / np.linalg.norm(directions))


def _check_inputs(points: list[Tensor]) -> None:
    if not points:
        raise ValueError("gradcheck needs at least one input that requires gradients")
    for point in points:
        if point.dtype not in (DType.float64, DType.complex128):
            warnings.warn("gradcheck will likely fail without double precision", stacklevel=3)
        if repeats_elements(point.array):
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
    if (check_batched_grad and not check_backward_ad) or (
        check_batched_forward_grad and not check_forward_ad
    ):
        raise AssertionError("a batched check needs the plain check of the same mode")
    check = _Check(func, _as_tuple(inputs), eps, atol, rtol, nondet_tol)
    _check_inputs(_differentiable(check.inputs))
    try:
        outputs = check.outputs(check.inputs)
        check.compare(outputs, fast_mode, check_backward_ad, check_forward_ad)
        if check_backward_ad:
            check.require_zero(outputs, undefined=False)
        if check_backward_ad and check_undefined_grad:
            check.require_zero(outputs, undefined=True)
        if check_batched_grad:
            check.compare_batched_gradients(outputs)
        if check_batched_forward_grad:
            check.compare_batched_tangents()
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def _random_seed(output: Tensor, non_contiguous: bool) -> Tensor:
    pairs = rand(*output.shape, 2, dtype=output.dtype).mul_(2).sub_(1).select(-1, 0)
    return (pairs if non_contiguous else pairs.contiguous()).detach().requires_grad_()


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
