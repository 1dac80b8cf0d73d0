"""Vectors that are too long for lists, and arithmetic that treats both kinds alike.

A packed vector stays in one flat tensor of the target's, and uses only its commonest operations.
"""

from __future__ import annotations

import math
from typing import Any, Callable, Iterator, Sequence


class Packed(Sequence[float]):
    def __init__(self, torch: Any, tensor: Any, source: str = "") -> None:
        """`source` is an expression that makes the tensor, if there is one."""
        self.torch, self.tensor, self.source = torch, tensor, source

    def __len__(self) -> int:
        return int(self.tensor.shape[0])

    def __getitem__(self, place: Any) -> Any:
        found = self.tensor[place]
        return Packed(self.torch, found) if isinstance(place, slice) else found.item()

    def __iter__(self) -> Iterator[float]:
        yield from self.tensor.tolist()


def mapped(function: Callable[..., Any], *vectors: Sequence[Any]) -> Sequence[Any]:
    """Entry by entry. The function must do for tensors what it does for numbers."""
    first: Any = vectors[0]
    if isinstance(first, Packed):
        return Packed(first.torch, function(*map(_tensor, vectors)))
    return list(map(function, *vectors))


def mapped_to_pair(function: Callable[..., Any], *vectors: Sequence[Any]) -> list[Sequence[Any]]:
    first: Any = vectors[0]
    if isinstance(first, Packed):
        return [Packed(first.torch, each) for each in function(*map(_tensor, vectors))]
    pairs = list(map(function, *vectors))
    return [[pair[side] for pair in pairs] for side in (0, 1)]


def _tensor(vector: Any) -> Any:
    return vector.tensor


def replaced(value: Any, where: Any, number: float) -> Any:
    """For use in `mapped`, like the next three."""
    if isinstance(where, bool):
        return number if where else value
    return value.masked_fill(where, number) if where.any() else value


def is_finite(value: Any) -> Any:
    return abs(value) < math.inf


def is_not_finite(value: Any) -> Any:
    return value - value != 0


def finite_size(value: Any) -> Any:
    return replaced(abs(value), is_not_finite(value), 0.0)


def total(vector: Sequence[Any]) -> float:
    """Of numbers, or the count of what is true."""
    return float(vector.tensor.sum().item() if isinstance(vector, Packed) else sum(vector))


def count(test: Callable[..., Any], *vectors: Sequence[Any]) -> int:
    return int(total(mapped(test, *vectors)))


def largest_of(values: Sequence[float], at_least: float = 0.0) -> float:
    """In size, of those that are finite."""
    if isinstance(values, Packed):
        largest = abs(values.tensor).max().item() if len(values) else 0.0
        values = [largest if largest < math.inf else finite_size(values.tensor).max().item()]
    return max(at_least, max(map(abs, filter(math.isfinite, values)), default=0.0))


def mean_size(values: Sequence[float]) -> float:
    """An entry that is not finite counts as 0."""
    found = total(mapped(abs, values))
    if not math.isfinite(found):
        found = total(mapped(finite_size, values))
    return found / max(1, len(values))


def place_of_largest(values: Sequence[float]) -> int:
    if isinstance(values, Packed):
        return int(values.tensor.argmax().item())
    return max(range(len(values)), key=values.__getitem__)


def length_of(values: Sequence[float]) -> float:
    size = largest_of(values) or 1.0
    return size * math.sqrt(total(mapped(lambda each: (each / size) ** 2, values)))


def joined(vectors: Sequence[Sequence[float]]) -> Sequence[float]:
    first: Any = vectors[0]
    if isinstance(first, Packed):
        return Packed(first.torch, first.torch.cat(list(map(_tensor, vectors))))
    return [each for vector in vectors for each in vector]


def between(vector: Sequence[float], start: int, end: int, rest: float = 0.0) -> Sequence[float]:
    """With `rest` in every other place."""
    if not isinstance(vector, Packed):
        return [each if start <= place < end else rest for place, each in enumerate(vector)]
    kept = vector.torch.full_like(vector.tensor, rest)
    kept[start:end] = vector.tensor[start:end]
    return Packed(vector.torch, kept)
