"""Which findings of `laws.magnitudes` count against a user's callable, whose domain is unknown."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from conformance.checking.harness import Harness
from conformance.checking.points import is_linear
from conformance.laws import Call, Finding, Oracle
from conformance.laws.directions import measured
from conformance.laws.magnitudes import enlargements, gradient_against, narrowed
from conformance.laws.packed import count, is_not_finite, largest_of

_MOST_INPUTS = 3


class Far(NamedTuple):
    """A refuted finding at a large magnitude."""

    finding: Finding
    oracle: Oracle
    where: str
    is_of_dtype: bool
    """The gradient is right in a wider one."""


def in_dtype(wide: Call, real: str) -> Finding:
    return gradient_against(narrowed(wide, real), f"gradient in {real}")


def at_large_magnitudes(call: Call, harness: Harness) -> Iterator[Far]:
    """One input at a time. Parameters stay as they are."""
    passed = [index for index, name in enumerate(call.names) if harness.given[name].place]
    negligible = 0.01 * largest_of(call.gradient())  # An iterative solver stops at a fixed error.
    usual = _warnings_of(call)
    for index in passed[:_MOST_INPUTS]:
        for move in enlargements(call, index):
            where = f"with {call.names[index]} times {2**move.power_of_2:g}, "
            with suppress(Exception):  # It refuses such numbers.
                far = Call(call.torch, move.of(call), call.variant)
                if _warnings_of(far) - usual:  # As a solver that does not converge gives.
                    break
                yield from _refuted(
                    far, harness.narrowest, where, negligible if index == 0 else math.inf
                )


def _warnings_of(call: Call) -> set[tuple[str, int]]:
    """By their places. NumPy's are those of an overflow, which is what is being looked for."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        call.values(call.x)
    own = (each for each in caught or () if "encountered in" not in str(each.message))
    return {(each.filename, each.lineno) for each in own}


def _refuted(call: Call, given: str, where: str, negligible: float) -> Iterator[Far]:
    """The later inputs are often settings with a narrow domain, so with one of those made large
    only a gradient that is not finite counts."""

    def is_gross(finding: Finding) -> bool:
        gaps = ((abs(each.observed - each.right), each) for each in finding.misses)
        return any(
            not math.isfinite(gap) or gap > max(negligible, 10 * m.bound, 0.05 * abs(m.right))
            for gap, m in gaps
        )

    if count(is_not_finite, call.y):
        return
    oracle = measured(call)
    if negligible < math.inf or count(is_not_finite, call.gradient()):
        finding = gradient_against(oracle, "gradient")
        is_surrogate = "surrogate" in call.subject.traits
        if is_gross(finding) and (is_surrogate or is_linear(oracle, finding.misses[0])):
            yield Far(finding, oracle, where, is_of_dtype=False)
    if given != call.variant.real and is_gross(finding := in_dtype(call, given)):
        yield Far(finding, oracle, where, is_of_dtype=True)
