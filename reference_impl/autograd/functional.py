"""Jacobians, Hessians and their products with vectors, from repeated backward passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..graph import Gradients
from ..modes import override
from ..operations.pieces import stack
from ..rows import for_all_rows, unit_vectors
from ..tensors import Tensor
from .differentiate import grad
from .forward_ad import dual_level, make_dual, unpack_dual
from .grad_mode import inference_mode

Tensors = tuple[Tensor, ...]
Func = Callable[..., Any]


def _tensors(value: object, role: str) -> Tensors:
    values = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(each, Tensor) for each in values):
        raise TypeError(f"the {role} must be a Tensor or a tuple of Tensors")
    return values


def _shaped_like(model: object, values: Sequence[Any]) -> Any:
    return tuple(values) if isinstance(model, tuple) else values[0]


def _vector(v: object, models: Tensors) -> Tensors:
    if v is None:
        if len(models) != 1 or models[0].array.size != 1:
            raise RuntimeError("v can be None only where it stands for a single element")
        return (models[0].ones_like(),)
    vector = _tensors(v, "vector v")
    if [each.shape for each in vector] != [model.shape for model in models]:
        raise RuntimeError("v has an invalid length or size")
    return vector


def _new_leaf(x: Tensor) -> Tensor:
    return (x.clone() if x.is_inference() else x).detach().requires_grad_()


@dataclass(frozen=True)
class _Options:
    create_graph: bool
    strict: bool

    def stand_ins(self, inputs: object) -> Tensors:
        """New tensors for the inputs, so that each argument has its own gradient."""
        return tuple(
            x.view_as(x) if self.create_graph and x.requires_grad else _new_leaf(x)
            for x in _tensors(inputs, "inputs")
        )

    def call(self, func: Func, inputs: object) -> tuple[Tensors, Any, Tensors]:
        points = self.stand_ins(inputs)
        returned = func(*points)
        outputs = _tensors(returned, "outputs")
        self.require_dependent(outputs)
        return points, returned, outputs

    def require_dependent(self, values: Gradients) -> None:
        if self.strict and not all(each is not None and each.requires_grad for each in values):
            raise RuntimeError("a result is independent of the inputs, which strict mode forbids")

    def pull(
        self, outputs: Gradients, points: Tensors, seeds: Gradients, again: bool = False
    ) -> Tensors:
        """A vector-Jacobian product, with zeros where nothing flows. `again` keeps its graph."""
        live = [
            (output, seed)
            for output, seed in zip(outputs, seeds, strict=True)
            if output is not None and output.requires_grad
        ]
        create_graph = self.create_graph or again
        results: Gradients = (None,) * len(points)
        if live:
            roots, grads = zip(*live, strict=True)
            results = grad(roots, points, grads, True, create_graph, allow_unused=True)
        if self.strict and (create_graph or any(each is None for each in results)):
            self.require_dependent(results)
        return tuple(
            point.zeros_like() if result is None else result
            for result, point in zip(results, points, strict=True)
        )

    def push(self, outputs: Tensors, points: Tensors, vector: Tensors) -> Tensors:
        """A Jacobian-vector product: `pull` is linear in its seeds, so differentiate it by them."""
        seeds = tuple(output.zeros_like(requires_grad=True) for output in outputs)
        return self.pull(self.pull(outputs, points, seeds, again=True), seeds, vector)

    def slopes(self, returned: object, points: Tensors) -> Tensors:
        """The gradient of a scalar, with its graph."""
        return self.pull((_scalar(returned),), points, (None,), again=True)

    def finish(self, model: object, values: Tensors) -> Any:
        return _shaped_like(model, [x if self.create_graph else x.detach() for x in values])


def _scalar(returned: object) -> Tensor:
    if not isinstance(returned, Tensor) or returned.array.size != 1:
        raise RuntimeError("the function must return a single Tensor with a single element")
    return returned


@inference_mode(False)
def vjp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value, and `v` times the Jacobian."""
    options = _Options(create_graph, strict)
    points, returned, outputs = options.call(func, inputs)
    product = options.pull(outputs, points, _vector(v, outputs))
    return options.finish(returned, outputs), options.finish(inputs, product)


@inference_mode(False)
def jvp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value, and the Jacobian times `v`."""
    options = _Options(create_graph, strict)
    points, returned, outputs = options.call(func, inputs)
    product = options.push(outputs, points, _vector(v, points))
    return options.finish(returned, outputs), options.finish(returned, product)


@inference_mode(False)
def vhp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value, and `v` times the Hessian."""
    options = _Options(create_graph, strict)
    points, returned, outputs = options.call(func, inputs)
    slopes = options.slopes(returned, points)
    product = options.pull(slopes, points, _vector(v, slopes))
    return options.finish(returned, outputs), options.finish(inputs, product)


@inference_mode(False)
def hvp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value, and the Hessian times `v`."""
    options = _Options(create_graph, strict)
    points, returned, outputs = options.call(func, inputs)
    slopes = options.slopes(returned, points)
    product = options.push(slopes, points, _vector(v, points))
    return options.finish(returned, outputs), options.finish(inputs, product)


def _linearized(func: Func, points: Tensors) -> Func:
    """The map from tangents to tangents. Its Jacobian is that of `func`, and takes one call."""

    def linear(*tangents: Tensor) -> Any:
        with dual_level(), override(linearizing=True):
            returned = func(*map(make_dual, points, (tangent.clone() for tangent in tangents)))
            pairs = [unpack_dual(output) for output in _tensors(returned, "outputs")]
        return _shaped_like(returned, [y.zeros_like() if dot is None else dot for y, dot in pairs])

    return linear


@inference_mode(False)
def jacobian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    forward, options = strategy == "forward-mode", _Options(create_graph, strict)
    if not forward and strategy != "reverse-mode":
        raise AssertionError("the strategy must be 'reverse-mode' or 'forward-mode'")
    if forward and (create_graph or not vectorize):
        raise NotImplementedError("forward mode needs vectorize=True and create_graph=False")
    if vectorize and strict:
        raise RuntimeError("strict=True cannot be combined with vectorize=True")
    func = _linearized(func, options.stand_ins(inputs)) if forward else func
    points, returned, outputs = options.call(func, inputs)

    def blocks(output: Tensor) -> Any:
        flat = output.reshape(-1)
        if vectorize:
            rows = for_all_rows(
                lambda seeds: options.pull((flat,), points, seeds), unit_vectors([flat])
            )
        else:
            pulled = [
                options.pull((flat.select(0, at),), points, (None,)) for at in range(flat.shape[0])
            ]
            rows = [stack(each) for each in zip(*pulled, strict=True)] or [flat] * len(points)
        matrices = [m.reshape(output.shape + x.shape) for m, x in zip(rows, points, strict=True)]
        return options.finish(inputs, tuple(m.to(output) if forward else m for m in matrices))

    return _shaped_like(returned, [blocks(output) for output in outputs])


def hessian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    def slopes(*points: Tensor) -> Any:
        given = _shaped_like(inputs, points)
        return jacobian(lambda *xs: _scalar(func(*xs)).reshape(()), given, True, strict)

    return jacobian(slopes, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)
