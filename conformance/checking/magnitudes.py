"""The gradient in the dtypes that were given, and with one input at a time made large."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from conformance.checking.harness import Harness
from conformance.checking.points import is_linear, moved, span_of
from conformance.laws import Call, Finding, Oracle, Plain, recipes
from conformance.laws.directions import measured
from conformance.laws.findings import Question
from conformance.laws.packed import count, is_not_finite, largest_of

_LARGE = (16.0, 256.0, 8192.0)  # exp overflows float16, float32 and float64 below these.
_MOST_INPUTS = 3


class Far(NamedTuple):
    """A refuted finding at a large magnitude."""

    finding: Finding
    oracle: Oracle
    where: str
    is_of_dtype: bool
    """The gradient is right in a wider one."""


def in_dtype(wide: Call, real: str) -> Finding:
    call = wide.varied(wide.variant._replace(real=real))
    question = Question(f"gradient in {real}", recipes.gradient, call.inputs)
    return question.against_oracle(call.gradient, Plain(call, is_trusted=True).gradient)


def at_large_magnitudes(call: Call, harness: Harness) -> Iterator[Far]:
    """A power of two keeps an input's signs, zeros and ties. Parameters stay as they are."""
    passed = [index for index, name in enumerate(call.names) if harness.given[name].place]
    negligible = 0.01 * largest_of(call.gradient())  # An iterative solver stops at a fixed error.
    usual = _warnings_of(call)
    for index in passed[:_MOST_INPUTS]:
        size = largest_of(call.x[slice(*span_of(call.inputs, index))])
        for factor in (2.0 ** math.floor(math.log2(large / size)) for large in _LARGE if size):
            if 2 <= factor <= 2.0**40:
                subject = call.subject_at(moved(call.x, call.within(call.x, index), factor - 1))
                where = f"with {call.names[index]} times {factor:g}, "
                with suppress(Exception):  # It refuses such numbers.
                    far = Call(call.torch, subject, call.variant)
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
        question = Question("gradient", recipes.gradient, call.inputs)
        finding = question.against_oracle(call.gradient, oracle.gradient)
        is_surrogate = "surrogate" in call.subject.traits
        if is_gross(finding) and (is_surrogate or is_linear(oracle, finding.misses[0])):
            yield Far(finding, oracle, where, is_of_dtype=False)
    if given != call.variant.real and is_gross(finding := in_dtype(call, given)):
        yield Far(finding, oracle, where, is_of_dtype=True)
