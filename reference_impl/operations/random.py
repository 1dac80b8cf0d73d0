"""Random numbers, and the state that they are drawn from."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ..batches import Batch, Loop
from ..dtypes import Device, Shape
from ..lacks import Incomplete
from ..modes import modes
from ..spelling import public
from ..tensors import Tensor
from .factories import leaf, like
from .operands import sizes


class Generator(Incomplete):
    def __init__(self, device: Device | str = "cpu") -> None:
        self.device = Device(str(device))
        self.source = np.random.default_rng()

    def manual_seed(self, seed: int) -> Self:
        self.set_state(np.random.PCG64(seed).state)
        return self

    def get_state(self) -> Any:
        return self.source.bit_generator.state

    def set_state(self, state: Any) -> None:
        self.source.bit_generator.state = state


@functools.cache
def _default() -> Generator:
    return Generator()


@public(method=False)
def get_rng_state() -> Any:
    return _default().get_state()


@public(method=False)
def set_rng_state(state: Any) -> None:
    _default().set_state(state)


@public(method=False)
def manual_seed(seed: int) -> Generator:
    return _default().manual_seed(seed)


def _drawn(
    draw: Callable[[Any], Any], generator: Generator | None = None, **options: Any
) -> Tensor:
    """Under vmap, its `randomness` says whether the examples share a draw."""

    def inside(loops: Sequence[Loop]) -> Tensor:
        if not loops:
            return leaf(draw((generator or _default()).source), **options)
        loop, *inner = loops
        if loop.randomness == "error":
            raise RuntimeError("a random operation needs vmap's randomness='same' or 'different'")
        if loop.randomness == "same":
            return inside(inner)
        return Batch(loop, [inside(inner) for _ in range(loop.size)])

    return inside(modes.loops)


def _is_complex(options: dict[str, Any]) -> bool:
    return bool(options.get("dtype") and options["dtype"].is_complex)


@public(method=False)
def rand(*given: int | Shape, size: Shape = (), **options: Any) -> Tensor:
    def draw(source: Any) -> Any:
        part = functools.partial(source.random, sizes(given or size))
        return part() + 1j * part() if _is_complex(options) else part()

    return _drawn(draw, **options)


@public(method=False)
def randn(*given: int | Shape, size: Shape = (), **options: Any) -> Tensor:
    def draw(source: Any) -> Any:
        part = functools.partial(source.standard_normal, sizes(given or size))
        return (part() + 1j * part()) * 0.5**0.5 if _is_complex(options) else part()

    return _drawn(draw, **options)


@public(method=False)
def randint(*arguments: Any, **options: Any) -> Tensor:
    *bounds, size = (*arguments, options.pop("size")) if "size" in options else arguments
    return _drawn(lambda source: source.choice(np.arange(*bounds), size), **options)


@public(method=False)
def randperm(n: int, **options: Any) -> Tensor:
    return _drawn(lambda source: source.permutation(n), **options)


@public(whole=True)
def rand_like(model: Tensor, **options: Any) -> Tensor:
    return like(model, rand, **options)


@public(whole=True)
def randn_like(model: Tensor, **options: Any) -> Tensor:
    return like(model, randn, **options)


@public(function=False, whole=True)
def uniform_(x: Tensor, a: float = 0, b: float = 1) -> Tensor:
    return x.copy_(x.rand_like() * (b - a) + a)


@public(function=False, whole=True)
def normal_(x: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    return x.copy_(x.randn_like() * std + mean)
