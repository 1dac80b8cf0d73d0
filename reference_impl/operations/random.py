"""Random numbers, and the state that they are drawn from."""

import functools
from typing import Any

import numpy as np

from ..dtypes import Shape
from ..spelling import public
from ..tensors import Tensor
from .factories import leaf, like
from .operands import sizes


@functools.cache
def _source() -> "np.random.Generator":
    return np.random.default_rng()


@public(method=False)
def get_rng_state() -> Any:
    return _source().bit_generator.state


@public(method=False)
def set_rng_state(state: Any) -> None:
    _source().bit_generator.state = state


@public(method=False)
def manual_seed(seed: int) -> None:
    set_rng_state(np.random.PCG64(seed).state)


def _is_complex(options: dict[str, Any]) -> bool:
    return bool(options.get("dtype") and options["dtype"].is_complex)


@public(method=False)
def rand(*given: int | Shape, size: Shape = (), **options: Any) -> Tensor:
    draw = functools.partial(_source().random, sizes(given or size))
    return leaf(draw() + 1j * draw() if _is_complex(options) else draw(), **options)


@public(method=False)
def randn(*given: int | Shape, size: Shape = (), **options: Any) -> Tensor:
    draw = functools.partial(_source().standard_normal, sizes(given or size))
    return leaf((draw() + 1j * draw()) * 0.5**0.5 if _is_complex(options) else draw(), **options)


@public(method=False)
def randint(*arguments: Any, **options: Any) -> Tensor:
    *bounds, size = (*arguments, options.pop("size")) if "size" in options else arguments
    return leaf(_source().choice(np.arange(*bounds), size), **options)


@public(method=False)
def randperm(n: int, **options: Any) -> Tensor:
    return leaf(_source().permutation(n), **options)


@public()
def rand_like(model: Tensor, **options: Any) -> Tensor:
    return like(model, rand, **options)


@public()
def randn_like(model: Tensor, **options: Any) -> Tensor:
    return like(model, randn, **options)


@public(function=False)
def uniform_(x: Tensor, a: float = 0, b: float = 1) -> Tensor:
    return x.copy_(x.rand_like() * (b - a) + a)


@public(function=False)
def normal_(x: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    return x.copy_(x.randn_like() * std + mean)
