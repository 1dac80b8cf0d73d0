"""PaddlePaddle in PyTorch's spelling: the target `paddle`.

Only names and argument forms are translated. Where Paddle behaves differently or lacks a
feature, that must show in the results, so nothing here checks, converts or emulates.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import paddle

Tensor = paddle.Tensor


def __getattr__(name: str) -> Any:
    """Paddle already spells most of its API as PyTorch does."""
    return getattr(paddle, name)


def _taking_numbers(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Paddle wants a tensor where PyTorch also takes a number."""

    def translated(tensor: Any, other: Any, *rest: Any, **options: Any) -> Any:
        if isinstance(other, int | float):
            other = paddle.full([], other, tensor.dtype)
        return operation(tensor, other, *rest, **options)

    return translated


def _backward(tensor: Any, gradient: Any = None, retain_graph: Any = None, **options: Any) -> Any:
    return _paddle_backward(tensor, gradient, bool(retain_graph), **options)


def _grad(*arguments: Any, **options: Any) -> tuple[Any, ...]:
    return tuple(paddle.grad(*arguments, **options))


_paddle_backward = Tensor.backward
Tensor.backward = _backward
Tensor.retain_grad = lambda tensor: tensor.retain_grads()
Tensor._version = property(lambda tensor: tensor.inplace_version)
Tensor.real = property(paddle.real)
Tensor.imag = property(paddle.imag)
Tensor.where = lambda tensor, condition, other: paddle.where(condition, tensor, other)
Tensor.clamp_min = lambda tensor, bound: tensor.clip(min=bound)
Tensor.clamp_max = lambda tensor, bound: tensor.clip(max=bound)

Tensor.relu = relu = paddle.nn.functional.relu
Tensor.relu_ = relu_ = paddle.nn.functional.relu_
Tensor.max = max = paddle.compat.max
Tensor.min = min = paddle.compat.min
Tensor.sort = sort = paddle.compat.sort
Tensor.split = split = paddle.compat.split

for _name in ("add", "sub", "mul", "div"):
    globals()[_name] = _taking_numbers(getattr(paddle, _name))
    for _method in (_name, f"{_name}_"):
        setattr(Tensor, _method, _taking_numbers(getattr(Tensor, _method)))

paddle.autograd.PyLayerContext.saved_tensors = property(lambda ctx: ctx.saved_tensor())

autograd = SimpleNamespace(
    Function=paddle.autograd.PyLayer,
    backward=paddle.autograd.backward,
    grad=_grad,
    graph=SimpleNamespace(saved_tensors_hooks=paddle.autograd.saved_tensors_hooks),
)
