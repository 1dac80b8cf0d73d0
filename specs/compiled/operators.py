"""The calls in the table of operators, each compiled and held to its eager gradient."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from conformance import Torch, claim
from conformance.laws import COMPILED, ORDINARY, Compilation, following_cases, record

from ._operators._table import POINTS  # type: ignore[import-untyped]

NOTE = "notes/autograd"
CALLS = [point for point in POINTS.values() if point.kind == ORDINARY]
FIRST = {point.operator: point for point in reversed(CALLS)}
# Generated code is dear, so it is one call of each operator. But inductor writes the backward
# pass of a pooling layer by itself, with a branch for each keyword.
GENERATED = [each for each in CALLS if each is FIRST[each.operator] or "pool" in each.operator]


def under(backend: str, points: list[Any]) -> dict[str, Any]:
    """The cases of a backend's claim, and its revision."""
    cases = {f"{each.case}/{backend}": {"point": each, "backend": backend} for each in points}
    return {"cases": cases, "revision": COMPILED.revision}


@lru_cache(maxsize=1)  # The runner sends the cases of one backend together.
def compilation(torch: Torch, backend: str) -> Compilation:
    return Compilation(torch, backend, is_vectorised=backend == "inductor")


def hold(torch: Torch, point: Any, backend: str) -> None:
    following = [each["point"].subject() for each in following_cases()]
    record(compilation(torch, backend).findings(point.subject(), following))


def reproducer(torch: Torch, shown: dict[str, Any], point: Any, backend: str) -> str:
    return compilation(torch, backend).reproducer(point.subject(), shown["expected"])


@claim("compiled.traced-operator", docs=NOTE, **under("aot_eager", CALLS))
def traced_operator(torch: Torch, point: Any, backend: str) -> None:
    """With its backward pass traced in advance, an operator has the gradient that it has in
    eager."""
    hold(torch, point, backend)


@claim("compiled.generated-operator", docs=NOTE, **under("inductor", GENERATED))
def generated_operator(torch: Torch, point: Any, backend: str) -> None:
    """In the vectorised float32 code that inductor generates, an operator has the gradient that it
    has in eager, but for rounding."""
    hold(torch, point, backend)
