"""The notation of a family: a function that asks a `Draft` for choices and returns a call.

    def softmax(c):
        x = c.x(c.shape("x", (2, 3), (4,), (0, 2)))
        return f"f(x, {c.pick('dim', 0, -1)})"

A call is written as in the table. The keywords that were chosen are added to its `f(...)`.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple, Sequence, Tuple

from conformance.laws import Input, Spread, size_of

from .choosing import LENGTH, SEED, SHAPE, Answers, Choose, Question

Shape = Tuple[int, ...]
Range = Tuple[float, float]

SIGNED, POSITIVE, PROBABILITY = (-2.0, 2.0), (0.3, 3.0), (0.05, 0.95)
_MOST_LITERALS = 200
_LONGEST = 64  # With a longer dimension, even a few inputs may have very many outputs.


class Raw(str):
    """A keyword's value that is an expression, and no string."""

    def __repr__(self) -> str:
        return str(self)


class Choice(NamedTuple):
    question: Question
    label: str


class Draft:
    def __init__(self, choose: Choose, values: Range, may_be_complex: bool) -> None:
        self._choose, self._values = choose, values
        self.choices: list[Choice] = []
        self.keywords: dict[str, Any] = {}
        self.inputs: list[Input] = []
        self.is_large = False
        self.traits: set[str] = set()
        self.is_complex = may_be_complex and bool(self.pick("complex", None, True))
        self._drawn = 53 * (self._ask(Question("values", (None,), SEED)) or 0)

    @property
    def answers(self) -> Answers:
        return {each.question.name: each.label for each in self.choices}

    def _ask(self, question: Question) -> Any:
        value = self._choose(question)
        self.choices.append(Choice(question, question.label(value)))
        return value

    def pick(self, name: str, *options: Any) -> Any:
        """The simplest option comes first."""
        return self._ask(Question(name, options))

    def length(self, name: str, *options: int | None) -> Any:
        """Any longer one must be valid too, if an option is 2 or more."""
        found = self._ask(Question(name, options, LENGTH))
        self.is_large |= (found or 0) > _LONGEST
        return found

    def shape(self, name: str, *options: Shape) -> Shape:
        """Likewise for each length in it."""
        found: Shape = self._ask(Question(name, options, SHAPE))
        self.is_large |= max(found, default=0) > _LONGEST
        return found

    def keyword(self, name: str, *options: Any) -> Any:
        """It is passed with one of these values, or left out."""
        return self.passes(name, self.pick(name, None, *options))

    def passes(self, name: str, value: Any) -> Any:
        if value is not None:
            self.keywords[name] = value
        return value

    def dim(self, shape: Shape, name: str = "dim") -> int:
        """The last, the first or a middle one, of either sign."""
        found: int = self.pick(name, *dims_of(shape))
        return found

    def optional(
        self, name: str, shape: Shape, values: Range | None = None, varies: bool = True
    ) -> bool:
        """A tensor that is passed under its name, or left out."""
        if self.pick(name, None, True):
            self.passes(name, Raw(name))
            self.floats(name, shape, values, varies)
        return name in self.keywords

    def x(self, shape: Shape, values: Range | None = None) -> Shape:
        return self.floats("x", shape, values)

    def floats(
        self, name: str, shape: Shape, values: Range | None = None, varies: bool = True
    ) -> Shape:
        """No two of a call are equal, and none is round or near 0."""
        low, high = values or self._values
        size = size_of(shape)
        data: Any = Spread(low, high, len(self.inputs) + self._drawn % 53)
        if size <= _MOST_LITERALS and not self.is_large:
            data = _floats(low, high, self._drawn, size, self.is_complex)
            self._drawn += size
        dtype = "complex128" if self.is_complex else "float64"
        self.inputs.append(Input(name, tuple(shape), data, dtype, varies))
        return shape

    def matrix(self, name: str, shape: Shape, pivots: bool = True) -> str:
        """An expression for well-conditioned matrices, whose singular values lie apart.

        Their large entries are on the diagonal, or beside it so that elimination `pivots`."""
        rows, columns = shape[-2:]
        order = min(rows, columns)
        width = 1.5 / max(3, rows, columns)
        self.floats(name, shape, (-width, width))
        given = self.inputs[-1]
        if isinstance(given.values, Spread):
            steps = f"torch.arange({columns}) * 0.25 + 2"
            large = f"(torch.eye({rows}, {columns}) * ({steps})){'.roll(1, 0)' * pivots}"
            return f"({name} + {large}.to({name}.dtype))"
        values = list(given.values)
        for start in range(0, len(values), rows * columns or 1):
            for n in range(order):
                place = start + (n + pivots) % order * columns + n
                values[place] = _rounded(values[place] + 2 + 1.5 * n)
        self.inputs[-1] = given._replace(values=tuple(values))
        return name

    def integers(self, name: str, shape: Shape, high: int, low: int = 0) -> None:
        """From `low` and below `high`, with repeats."""
        size, span = size_of(shape), max(1, high - low)
        data: Any = Spread(low, low + span, len(self.inputs))
        if size <= _MOST_LITERALS:
            own = [low + _SCRAMBLED[(self._drawn + n) % _PRIME] % span for n in range(size)]
            data = (*own[:-1], own[0]) if size > 2 else tuple(own)
        self.inputs.append(Input(name, tuple(shape), data, "int64", False))

    def distinct(self, name: str, shape: Shape, high: int, dim: int = 0) -> str:
        """An expression for integers below `high`, of which no two along `dim` are equal."""
        if size_of(shape) > _MOST_LITERALS:
            whole = list(shape)
            whole[dim] = high
            self.integers(name, tuple(whole), 1000)
            return f"{name}.argsort(dim={dim}, stable=True).narrow({dim}, 0, {shape[dim]})"
        inner = size_of(shape[dim % len(shape) + 1 :]) if shape else 1
        length = shape[dim] if shape else 1
        self.given(
            name,
            shape,
            [
                (n % inner + n // (inner * length) - n // inner % length - 1) % high
                for n in range(size_of(shape))
            ],
        )
        return name

    def mask(self, name: str, shape: Shape) -> None:
        """Of which the first entry of each row is True."""
        size, row = size_of(shape), shape[-1] if shape else 1
        data: Any = Spread(seed=len(self.inputs))
        if size <= _MOST_LITERALS:
            data = tuple(n % row == 0 or (n + n // row) % 3 == 2 for n in range(size))
        self.inputs.append(Input(name, tuple(shape), data, "bool", False))

    def given(self, name: str, shape: Shape, values: Sequence[int]) -> None:
        self.inputs.append(Input(name, tuple(shape), tuple(values), "int64", False))

    def with_keywords(self, call: str) -> str:
        if not self.keywords:
            return call
        start = end = next(re.finditer(r"\bf\(", call)).end()
        depth = 1
        while depth:
            depth += (call[end] == "(") - (call[end] == ")")
            end += 1
        written = ", ".join(f"{name}={literal(value)}" for name, value in self.keywords.items())
        return f"{call[: end - 1]}{', ' * (end - 1 > start)}{written}{call[end - 1 :]}"


def literal(value: Any) -> str:
    return re.sub(r"^-?inf$", r"float('\g<0>')", repr(value))


def dims_of(shape: Shape) -> tuple[int, ...]:
    return (-1, 0) if len(shape) < 2 else (-1, 0, 1) if len(shape) == 2 else (-1, 0, 1, -2)


def resized(shape: Shape, dim: int, length: int) -> Shape:
    found = list(shape)
    if found:
        found[dim] = length
    return tuple(found)


def broadcast(shape: Shape, way: str | None) -> Shape:
    """A shape that broadcasts to this one, in one of the `WAYS`."""
    if way is None:
        return shape
    ones = {"column": resized(shape, -1, 1), "first-1": resized(shape, 0, 1)}
    return {"scalar": (), "row": shape[-1:], **ones}[way]


WAYS = (None, "row", "column", "scalar", "first-1")

_PRIME = 947
_SCRAMBLED = [pow(n * 389 + 17, 3, _PRIME) for n in range(_PRIME)]


@lru_cache(maxsize=None)
def _floats(low: float, high: float, start: int, size: int, is_complex: bool) -> tuple[Any, ...]:
    if is_complex:
        parts = _floats(low, high, start, size, False), _floats(-0.9, 0.9, start + 401, size, False)
        scale = min(1.0, high)
        return tuple(complex(a, round(b * scale, 4)) for a, b in zip(*parts))
    gap = (high - low) / 20 if low < 0 < high else 0.0
    step = (high - low - gap) / _PRIME
    found = (low + step * _SCRAMBLED[n % _PRIME] for n in range(start, start + size))
    # The last digit keeps them from round numbers, and their differences too.
    return tuple(
        round(round(each + gap * (each > -gap / 2), 3) + (1 + n % 9) / 1e4, 4)
        for n, each in enumerate(found, start)
    )


def _rounded(value: Any) -> Any:
    if isinstance(value, complex):
        return complex(round(value.real, 4), value.imag)
    return round(value, 4)
