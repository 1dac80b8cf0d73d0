"""What is differentiated: any callable, with its inputs and its traits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Callable, Mapping, NamedTuple

# The kinds of point. They choose the laws that visit it; the oracle alone decides what is true.
ORDINARY = "ordinary"
DRAWN = "drawn"  # A generated call: smooth but by accident, and one of very many.
SPECIAL = "special"  # Zeros, a singular matrix, an odd shape: smooth, but a formula may trip.
FAR = "far"  # Large or tiny.
EXTREME = "extreme"  # Squares overflow or digits cancel, so higher orders would be luck.
KINK = "kink"
EDGE = "edge"  # One number, at the end of the domain or at a jump.
OPEN = "open"  # NaN, infinite or outside the domain: the rules promise nothing.

TRAITS = {
    "linear": "is linear in all its inputs together, so that higher orders have little to show",
    "no-negative-views": "may hand its tensors to NumPy, which refuses those rare views",
    "one-winner": "has a docstring that gives a tie's whole gradient to the returned index",
    "positive": "is not defined for negative numbers, although it may return some there",
    "random": "draws random numbers",
    "reads-strides": "has values that depend on the strides of its inputs, or insists on some",
    "selects": "passes some inputs on and leaves the others unused",
    "smooth": "is sure to have slopes here, as at every ordinary point",
    "stateful": "writes to one of its arguments",
    "surrogate": "has a gradient that is not its slope on purpose, and only has to be consistent",
}
EXPRESSION_FILE = "<operator>"

# From the target's module and the tensors by name, to one result or a sequence of them.
Function = Callable[[Any, Mapping[str, Any]], Any]


class Input(NamedTuple):
    """A tensor as plain data, so that no law can disturb the one that it was read from."""

    name: str
    shape: tuple[int, ...]
    values: Any
    """A tuple of all elements. For a large tensor, a `Spread`, or a `Packed` copy of them."""
    dtype: str
    varies: bool
    """Whether derivatives are taken with respect to it."""


class Subject(NamedTuple):
    name: str
    function: Function
    inputs: tuple[Input, ...]
    kind: str = ORDINARY
    traits: frozenset[str] = frozenset()
    method: Function | None = None
    """The same call as a method of its first argument."""
    in_place: Function | None = None
    """The same call, with its result written into the first input."""

    @property
    def is_complex(self) -> bool:
        return any("complex" in each.dtype for each in self.inputs)

    @property
    def is_large(self) -> bool:
        """Its numbers then stay in tensors."""
        return any(type(each.values) is not tuple for each in self.inputs)

    @property
    def is_brief(self) -> bool:
        """It is then measured along a few directions, and its findings hold no numbers."""
        return self.kind == DRAWN or self.is_large

    @property
    def is_typical(self) -> bool:
        """Nothing is special about its numbers."""
        return self.kind in (ORDINARY, DRAWN)

    @property
    def is_pure(self) -> bool:
        return self.traits.isdisjoint(("random", "stateful"))

    @property
    def is_curved(self) -> bool:
        return "linear" not in self.traits

    @property
    def must_have_slopes(self) -> bool:
        return self.kind == ORDINARY or "smooth" in self.traits


@dataclass(frozen=True)
class Expression:
    """A function written in `torch` and the names of the inputs, which a script can repeat."""

    text: str

    def __call__(self, torch: Any, tensors: Mapping[str, Any]) -> Any:
        return eval(_compiled(self.text), {"torch": torch, **tensors})


@lru_cache(maxsize=256)
def _compiled(text: str) -> Any:
    return compile(text, EXPRESSION_FILE, "eval")
