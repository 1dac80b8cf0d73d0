"""Move between the target's tensors and flat lists of floats.

All arithmetic on results is Python's, so that a fault in one operator is not blamed on another.
A complex number is two floats. The documented convention for complex gradients is then the
ordinary gradient with respect to the real and the imaginary part.
"""

from __future__ import annotations

import re
from operator import mul
from typing import Any, NamedTuple, Sequence

from conformance.laws.packed import Packed, mapped, total

Vector = Sequence[float]


class Slot(NamedTuple):
    """The form of one tensor in a flat list."""

    name: str
    shape: tuple[int, ...]
    dtype: Any
    is_complex: bool
    size: int


def slot_of(tensor: Any, name: str = "") -> Slot:
    shape = tuple(int(length) for length in tensor.shape)
    is_complex = "complex" in str(tensor.dtype).lower()
    return Slot(name, shape, tensor.dtype, is_complex, size_of(shape) * (1 + is_complex))


def is_inexact(value: Any) -> bool:
    return re.search("float|complex", str(getattr(value, "dtype", "")).lower()) is not None


def floats(tensor: Any) -> list[float]:
    try:
        values = tensor.tolist()
    except RuntimeError:  # PyTorch has a zero tensor without storage, which a copy gives one.
        values = tensor.clone().tolist()
    if not isinstance(values, list):
        values = [values]
    while values and isinstance(values[0], list):
        values = [item for row in values for item in row]
    return parts_of(values)


def parts_of(values: Sequence[Any]) -> list[float]:
    if values and isinstance(values[0], complex):
        return [part for value in values for part in (value.real, value.imag)]
    return list(values)


def flat(tensors: Sequence[Any], slots: Sequence[Slot]) -> Vector:
    """An absent gradient or tangent counts as zeros."""
    values: list[float] = []
    for tensor, slot in zip(tensors, slots):
        values += [0.0] * slot.size if tensor is None else floats(tensor)
    return values


def packed(torch: Any, tensors: Sequence[Any], slots: Sequence[Slot], dtype: Any) -> Packed:
    """Like `flat`, on the target's default device."""
    pieces = [torch.zeros(0, dtype=dtype)]
    for tensor, slot in zip(tensors, slots):
        own = torch.zeros(slot.size, dtype=dtype) if tensor is None else tensor.detach()
        if "sparse" in str(getattr(own, "layout", "")):
            own = own.to_dense()
        if own.is_complex():
            own = torch.stack([own.real, own.imag], -1)
        pieces.append(own.reshape(-1).to(dtype=dtype, device=pieces[0].device))
    return Packed(torch, torch.cat(pieces))


def shaped(values: Sequence[float], slots: Sequence[Slot]) -> list[Any]:
    """One piece for each tensor: nested lists, or else a packed vector of its elements."""
    pieces, start = [], 0
    for slot in slots:
        own: Sequence[Any] = values[start : start + slot.size]
        if slot.is_complex:
            own = mapped(
                own.torch.complex if isinstance(own, Packed) else complex, own[::2], own[1::2]
            )
        pieces.append(own if isinstance(own, Packed) else nested(own, slot.shape))
        start += slot.size
    return pieces


def located(place: int, slots: Sequence[Slot]) -> tuple[str, tuple[int, ...], bool]:
    """For a place in a flat list: the tensor, the element, and whether it is the imaginary part."""
    for slot in slots:
        if place < slot.size:
            element, part = divmod(place, 1 + slot.is_complex)
            strides = [size_of(slot.shape[n + 1 :]) for n in range(len(slot.shape))]
            index = tuple(element // each % length for each, length in zip(strides, slot.shape))
            return slot.name, index, bool(part)
        place -= slot.size
    return "", (), False


def dot(left: Sequence[float], right: Sequence[float]) -> float:
    return total(mapped(mul, left, right))


def a_few(items: Sequence[Any], most: int) -> Sequence[Any]:
    """All, or else the first and the last ones and some from between them."""
    if len(items) <= most:
        return items
    ends = most // 3
    middle = items[ends:-ends]
    return [*items[:ends], *middle[:: len(middle) // (most - 2 * ends) + 1], *items[-ends:]]


def axis(length: int, index: int, size: float = 1.0) -> Vector:
    return [size if place == index else 0.0 for place in range(length)]


def nested(flat: Sequence[Any], shape: Sequence[int]) -> Any:
    if not shape:
        return flat[0]
    rows = list(flat)
    for length in reversed(shape[1:]):
        rows = [rows[start : start + length] for start in range(0, len(rows), length or 1)]
    return rows


def size_of(shape: Sequence[int]) -> int:
    size = 1
    for length in shape:
        size *= length
    return size


# Uneven, of both signs, and never 0. Even weights would check nothing of softmax or sort.
_PATTERN = (
    *(1.0, -1.5, 0.7, 2.0, -0.4, 1.3, -0.9, 0.3, -1.8, 1.6, -0.6, 0.5),
    *(-1.2, 1.9, -0.2, 0.8, -1.4, 1.1, -2.1, 0.6, 1.7, -0.8, -1.1),
)


def pattern(length: int, start: int = 0, stride: int = 1) -> list[float]:
    """Fixed numbers that serve as weights of outputs and as directions."""
    return [_PATTERN[(start + stride * index) % len(_PATTERN)] for index in range(length)]
