"""Which laws visit which generated call. All of them at every call would take too long."""

from __future__ import annotations

import zlib
from functools import lru_cache
from typing import Callable, Iterator, Mapping

from conformance.laws import LAWS, Subject, size_of

from .._table.points import Point
from . import drawn, named, simpler, usual

_FIRST_ORDER = ("gradient", "complex")
_OTHER_ROUTES = ("forward-mode", "second-order")
_LAYOUTS = ("layout", "incoming-layout")
_SINGLE = ("float32", "complex64")
_IN_TURN = (*_LAYOUTS, *_SINGLE, "bfloat16", "float16", "mixed-dtypes")
_MODERATE = 10_000

Arguments = Mapping[str, Point]


def laws_at(subject: Subject) -> list[str]:
    """A small call gets one other layout or dtype, which its name decides."""
    if subject.is_large:
        is_moderate = sum(size_of(each.shape) for each in subject.inputs) <= _MODERATE
        return _applying(subject, *_FIRST_ORDER, *_SINGLE, *_OTHER_ROUTES * is_moderate)
    others = _applying(subject, *_IN_TURN) if _richness(subject) > (0, 1) else []
    turn = zlib.crc32(subject.name.encode()) % (len(others) or 1)
    return [*_applying(subject, *_FIRST_ORDER, *_OTHER_ROUTES), *others[turn : turn + 1]]


def _applying(subject: Subject, *laws: str) -> list[str]:
    return [each for each in laws if LAWS[each].applies(subject)]


def _richness(subject: Subject) -> tuple[int, int]:
    """A layout shows only in dimensions that are longer than 1."""
    shapes = [each.shape for each in subject.inputs if each.varies]
    if not all(map(size_of, shapes)):
        return 0, 0
    return max(sum(n > 1 for n in shape) for shape in shapes), sum(map(size_of, shapes))


@lru_cache(maxsize=None)
def _usual_by_law() -> dict[str, dict[str, Arguments]]:
    """The richest small call of each operator gets every layout too."""
    found: dict[str, dict[str, Arguments]] = {}
    for points in usual().values():
        subjects = [point.subject() for point in points]
        small = (each for each in subjects if not (each.is_large or each.is_complex))
        richest = max(small, key=_richness, default=None)
        for point, subject in zip(points, subjects):
            arguments = {"point": point}
            for law in laws_at(subject) + _applying(subject, *_LAYOUTS * (subject is richest)):
                found.setdefault(law, {})[subject.name] = arguments
    return found


class Cases(Mapping[str, Arguments]):
    """Those of one law. It lists the usual ones, and finds any valid call by its name.

    The last three methods are what the host needs for `--seed`, and to shrink a failure.
    """

    def __init__(self, law: str, picked: Mapping[str, Arguments]) -> None:
        self._law, self._known, self._is_listed = law, dict(picked), False

    def _listed(self) -> dict[str, Arguments]:
        if not self._is_listed:
            self._known.update(_usual_by_law().get(self._law, {}))
            self._is_listed = True
        return self._known

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed())

    def __len__(self) -> int:
        return len(self._listed())

    def __bool__(self) -> bool:
        return True  # Without listing them.

    def __getitem__(self, case: str) -> Arguments:
        if case in self._known:
            return self._known[case]
        point = named(case)
        if point is None or not LAWS[self._law].applies(point.subject()):
            raise KeyError(case)
        return {"point": point}

    def draw(self, operator: str, below: Callable[[int], int]) -> str:
        return drawn(operator, below).case

    def visits(self, case: str) -> bool:
        point = named(case)
        return point is not None and self._law in laws_at(point.subject())

    def simpler(self, case: str) -> Iterator[str]:
        return (each.case for each in simpler(case) if LAWS[self._law].applies(each.subject()))
