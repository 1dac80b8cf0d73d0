"""The generated calls: what each family says is valid, as points beside those of the table."""

from __future__ import annotations

from functools import lru_cache
from typing import Callable, Iterator

from .._table.points import Point
from . import (
    fourier,
    indexing,
    layers,
    linear_algebra,
    losses,
    networks,
    pointwise,
    reductions,
    shapes,
)
from .choosing import at_random
from .families import Family, point_of

_MODULES = (
    pointwise,
    reductions,
    shapes,
    indexing,
    linear_algebra,
    fourier,
    layers,
    networks,
    losses,
)

_ALL = [each for module in _MODULES for each in module.FAMILIES]

FAMILIES: dict[str, list[Family]] = {}
for _family in _ALL:
    for _operator in _family.operators:
        FAMILIES.setdefault(_operator, []).append(_family)


@lru_cache(maxsize=None)
def usual() -> dict[str, list[Point]]:
    """By operator. Only the host lists them: a worker builds each call from its name."""
    found: dict[str, list[Point]] = {}
    for family in _ALL:
        calls = family.usual()
        for operator in family.operators:
            found.setdefault(operator, []).extend(point_of(operator, each) for each in calls)
    return found


def _family_of(case: str) -> Family | None:
    operator, _, name = case.partition("/")
    for family in FAMILIES.get(operator, ()):
        try:
            if family.named(name).point.name == name:
                return family
        except (LookupError, ValueError, ZeroDivisionError):  # A shape that it does not foresee.
            continue
    return None


@lru_cache(maxsize=256)
def named(case: str) -> Point | None:
    """A usual call, or any other that a family describes."""
    family, (operator, _, name) = _family_of(case), case.partition("/")
    return family and point_of(operator, family.named(name).point)


def drawn(operator: str, below: Callable[[int], int]) -> Point:
    families = FAMILIES[operator]
    return point_of(operator, families[below(len(families))].drafted(at_random(below)).point)


def simpler(case: str) -> Iterator[Point]:
    family, (operator, _, name) = _family_of(case), case.partition("/")
    for each in family.simpler(name) if family else ():
        yield point_of(operator, each)
