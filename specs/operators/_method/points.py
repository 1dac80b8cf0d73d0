"""A point: one call of one operator with concrete inputs, as plain data."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, Sequence

# The kinds of point. They choose the laws that visit it; the slopes alone decide what is true.
ORDINARY = "ordinary"
SPECIAL = "special"  # Zeros, a singular matrix, an odd shape: smooth, but a formula may trip.
FAR = "far"  # Large or tiny.
EXTREME = "extreme"  # Squares overflow or digits cancel, so higher orders would be luck.
KINK = "kink"
EDGE = "edge"  # One number, at the end of the domain or at a jump.
OPEN = "open"  # NaN, infinite or outside the domain: the rules promise nothing.


_NO_SUCH_METHOD = ("real", "imag", "where")  # Attributes, and another order of arguments.
# Their values depend on the strides of their inputs, or they insist on certain strides.
READ_STRIDES = (
    *("as_strided", "as_strided_copy", "as_strided_scatter"),
    *("native_group_norm", "view_as_complex"),
)


class Input(NamedTuple):
    name: str
    shape: tuple[int, ...]
    values: tuple[Any, ...]
    dtype: str
    varies: bool
    """Whether derivatives are taken with respect to it."""


class Point(NamedTuple):
    operator: str
    name: str
    kind: str
    call: str
    """An expression in `torch` and the names of the inputs."""
    inputs: tuple[Input, ...]
    traits: tuple[str, ...]

    def __deepcopy__(self, memo: object) -> Point:
        return self

    @property
    def case(self) -> str:
        return f"{self.operator}/{self.name}"

    @property
    def is_complex(self) -> bool:
        return any(each.dtype == "complex128" for each in self.inputs)

    @property
    def keeps_form(self) -> bool:
        """Whether the result is sure to fit into the first input."""
        first = self.inputs[0]
        mixed = self.is_complex and first.dtype != "complex128"
        return first.varies and not mixed and not self.name.endswith("broadcast")

    @property
    def method_call(self) -> str:
        """The same call as a method of its first argument, if it has that form."""
        if self.operator in _NO_SUCH_METHOD:
            return self.call
        first = self.inputs[0].name
        return re.sub(rf"^torch\.(\w+)\({first}(?:, |(?=\)))", rf"{first}.\1(", self.call)

    @property
    def in_place_call(self) -> str:
        """The call's in-place form, which overwrites the first input."""
        if self.operator.startswith("nn.functional."):
            return self.call[:-1] + ", inplace=True)"
        return re.sub(r"^torch\.(\w+)\((\w+)(?:, )?", r"\2.\1_(", self.call)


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
