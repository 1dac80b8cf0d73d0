"""Shape rules: the shape of an instruction's result, or None where its operands do not fit."""

from collections.abc import Callable
from functools import cache
from itertools import zip_longest
from math import prod

Shape = tuple[int, ...]
ShapeRule = Callable[..., Shape | None]


def same(x: Shape) -> Shape:
    return x


def scalar(*_: Shape) -> Shape:
    return ()


def last(*shapes: Shape) -> Shape:
    return shapes[-1]


@cache
def broadcast(*shapes: Shape) -> Shape | None:
    sizes = [set(column) - {1} for column in zip_longest(*map(reversed, shapes), fillvalue=1)]
    if any(len(size) > 1 for size in sizes):
        return None
    return tuple(max(size, default=1) for size in reversed(sizes))


def equal(x: Shape, y: Shape) -> Shape | None:
    return x if x == y else None


def into(x: Shape, y: Shape) -> Shape | None:
    return x if broadcast(x, y) == x else None


def row(x: Shape) -> Shape | None:
    return x[1:] if x else None


def into_row(x: Shape, y: Shape) -> Shape | None:
    return x if x and into(x[1:], y) is not None else None


def indexable(x: Shape) -> Shape | None:
    return x or None


def column(x: Shape) -> Shape | None:
    return x[:-1] if len(x) == 2 else None


def head(x: Shape) -> Shape | None:
    return (1, *x[1:]) if x else None


def tail(x: Shape) -> Shape | None:
    return (x[0] - 1, *x[1:]) if x and x[0] > 1 else None


def first_row_twice(x: Shape) -> Shape | None:
    return (2, *x[1:]) if x else None


def two_rows(x: Shape) -> Shape | None:
    return x[1:] if x and x[0] == 2 else None


def transposed(x: Shape) -> Shape | None:
    return x[::-1] if len(x) == 2 else None


def flat(x: Shape) -> Shape:
    return (prod(x),)


def unsqueezed(x: Shape) -> Shape | None:
    return (1, *x) if len(x) < 2 else None


def square(x: Shape) -> Shape | None:
    return (2, 2) if broadcast(x, (2, 2)) == (2, 2) else None


def masked(x: Shape, y: Shape) -> Shape | None:
    return () if x and x == y else None


def stacked(x: Shape, y: Shape) -> Shape | None:
    return (2, *x) if x == y and len(x) < 2 else None


def joined(x: Shape, y: Shape) -> Shape | None:
    return (x[0] + y[0], *x[1:]) if x and y and x[1:] == y[1:] and x[0] + y[0] <= 4 else None


def product(x: Shape, y: Shape) -> Shape | None:
    return x[:-1] + y[1:] if x and y and x[-1] == y[0] else None
