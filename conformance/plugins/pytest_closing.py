"""Carry each case's standing to the process that ends a pytest run, and decide there."""

from collections.abc import Iterable
from typing import Any

import msgspec

from conformance.passing import RIGHT, Excuse, Item, Problem, Standing, decide
from conformance.passing.cases import Checked, asked_of
from conformance.render.terminal import one_line


def packed(target: str, case: Checked) -> Any:
    """As plain data, which is all that xdist can send."""
    name, standing, *rest = case.item
    return [target, [one_line(name), msgspec.to_builtins(standing), *rest], *case[1:]]


def closing(reports: Iterable[Any]) -> tuple[int, list[tuple[str, bool]]]:
    """The exit code, and each closing line with whether it fails the run."""
    by_target: dict[str, list[Checked]] = {}
    for target, (name, standing, *details), *rest in reports:
        case = Checked(Item(name, _standing(standing), *details), *rest)
        by_target.setdefault(target, []).append(case)
    if all(case.is_optional for cases in by_target.values() for case in cases):  # As after -k.
        by_target = {
            t: [c._replace(is_optional=False) for c in own] for t, own in by_target.items()
        }
    decision = decide([asked for each in by_target.items() for asked in asked_of(*each)])
    failures = decision.objections
    lines = [*((line, False) for line in decision.excused), *((line, True) for line in failures)]
    return decision.code, [(one_line(line), fails) for line, fails in lines]


def _standing(data: Any) -> Standing:
    if isinstance(data, dict):
        return Problem(**data)
    return RIGHT if data == RIGHT.value else Excuse(data)
