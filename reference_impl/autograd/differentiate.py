"""`backward` and `grad`: they check their arguments and start a backward pass."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..engine import BackwardPass
from ..graph import Form, GradientEdge, Gradients
from ..modes import modes
from ..operations.factories import ones
from ..rows import for_all_rows
from ..spelling import public
from ..tensors import Tensor

Point = Tensor | GradientEdge
Points = Point | Iterable[Point] | Mapping[str, Point]
Seeds = Tensor | Sequence[Tensor | None] | None


def _points(given: Points) -> tuple[Point, ...]:
    if isinstance(given, Tensor | GradientEdge):
        return (given,)
    if isinstance(given, Mapping) and type(given) is not dict:
        raise TypeError(f"only a plain dict can hold the inputs, and no {type(given).__name__}")
    points = tuple(given.values() if isinstance(given, Mapping) else given)
    if not all(isinstance(point, Tensor | GradientEdge) for point in points):
        raise RuntimeError("outputs and inputs must be Tensors or GradientEdges")
    return points


def _seed(form: Form, given: object) -> Tensor:
    if given is None:
        if any(size != 1 for size in form.shape):
            raise RuntimeError("a gradient is implied only for scalar outputs; pass one")
        if form.dtype.is_complex:
            raise RuntimeError("a gradient is implied only for real outputs, not for complex ones")
        return ones(form.shape, dtype=form.dtype)
    if not isinstance(given, Tensor):
        raise TypeError(f"a gradient must be a Tensor or None, not {type(given).__name__}")
    if given.shape != form.shape:
        raise RuntimeError(
            f"mismatch in shape: the gradient is {list(given.shape)}, its output {list(form.shape)}"
        )
    if given.dtype.is_complex != form.dtype.is_complex:
        raise RuntimeError("a gradient must have a complex dtype exactly when its output has one")
    return given


def _edge(point: Point) -> GradientEdge | None:
    return point.gradient_edge() if isinstance(point, Tensor) else point


def _roots(outputs: Sequence[Point], seeds: Seeds) -> tuple[list[GradientEdge], Gradients]:
    if seeds is None:
        seeds = [None] * len(outputs)
    seeds = (
        list(seeds) if isinstance(seeds, Iterable) and not isinstance(seeds, Tensor) else [seeds]
    )
    if len(seeds) != len(outputs):
        raise RuntimeError(f"got {len(outputs)} tensors and {len(seeds)} gradients")
    grads = tuple(
        None if isinstance(output, Tensor) and not output.requires_grad else _seed(output.form, g)
        for output, g in zip(outputs, seeds, strict=True)
    )
    roots = []
    for number, output in enumerate(outputs):
        if (edge := _edge(output)) is None:
            raise RuntimeError(f"output {number} does not require grad and has no grad_fn")
        roots.append(edge)
    return roots, grads


def _targets(inputs: Sequence[Point], retain: bool) -> list[GradientEdge | None]:
    if not inputs:
        raise RuntimeError("the inputs argument cannot be empty")
    edges = []
    for number, point in enumerate(inputs):
        edges.append(_edge(point))
        if isinstance(point, Tensor) and not point.requires_grad:
            raise RuntimeError(f"input {number} does not require grad (requires_grad=False)")
        if isinstance(point, Tensor) and retain:
            point.retain_grad()
    return edges


def backward(
    tensors: Points,
    grad_tensors: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Seeds = None,
    inputs: Points | None = None,
    *,
    disallow_implicit_grad_accumulation: bool = False,
) -> None:
    if modes.transformed:
        raise RuntimeError("backward() cannot run inside a transform; use torch.func.grad or vjp")
    if grad_variables is not None:
        warnings.warn("grad_variables is deprecated; use grad_tensors", FutureWarning, stacklevel=2)
        if grad_tensors is not None:
            raise RuntimeError("both grad_tensors and the deprecated grad_variables were passed")
        grad_tensors = grad_variables
    roots, grads = _roots(_points(tensors), grad_tensors)
    targets = None if inputs is None else _targets(_points(inputs), retain=True)
    if create_graph:
        warnings.warn(
            "backward() with create_graph=True makes a reference cycle between a leaf and its "
            "gradient, which can leak memory; prefer autograd.grad",
            stacklevel=2,
        )
    walk = BackwardPass(roots, retain_graph, create_graph)
    if targets is not None:
        walk.restrict([edge.node for edge in targets if edge], run_targets=True)
    walk.run(grads, disallow_implicit_grad_accumulation)


@public(name="backward", function=False, whole=True)
def backward_method(
    x: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
    **options: bool,
) -> None:
    backward(x, gradient, retain_graph, create_graph, None, inputs, **options)


def grad(
    outputs: Points,
    inputs: Points,
    grad_outputs: Seeds = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
    *,
    disallow_implicit_grad_accumulation: bool = False,
) -> Any:
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True contradicts allow_unused=False")
    if not only_inputs:
        warnings.warn("only_inputs is deprecated and ignored", FutureWarning, stacklevel=2)
    points = _points(inputs)
    if is_grads_batched:
        options: Any = {"allow_unused": allow_unused, "materialize_grads": materialize_grads}
        ends = _points(outputs), inputs if isinstance(inputs, Mapping) else points
        return for_all_rows(
            lambda seeds: grad(*ends, seeds, retain_graph, create_graph, **options), grad_outputs
        )
    roots, grads = _roots(_points(outputs), grad_outputs)
    targets = _targets(points, retain=False)
    walk = BackwardPass(roots, retain_graph, create_graph)
    walk.restrict([edge.node for edge in targets if edge], run_targets=False)
    walk.run(grads, disallow_implicit_grad_accumulation)
    results = [walk.captured.get(edge) if edge else None for edge in targets]
    for number, point in enumerate(points):
        if materialize_grads and not isinstance(point, Tensor):
            raise RuntimeError("materialize_grads cannot be used with a GradientEdge as input")
        if results[number] is None and materialize_grads and isinstance(point, Tensor):
            results[number] = point.zeros_like(requires_grad=create_graph)
        if results[number] is None and not allow_unused:
            raise RuntimeError(
                f"input {number} appears to not have been used in the graph; "
                "pass allow_unused=True to get None for it"
            )
    if isinstance(inputs, Mapping):
        return dict(zip(inputs, results, strict=True))
    return tuple(results)
