"""A law, and the examination of one subject by any number of laws."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Sequence

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.directions import measured
from conformance.laws.findings import Finding, Question
from conformance.laws.oracles import Oracle
from conformance.laws.precision import lack_of_float64
from conformance.laws.script import Script
from conformance.laws.subjects import OPEN, ORDINARY, Subject
from conformance.laws.variants import PLAIN, Variant

# A call is a subject in one variant.
Check = Callable[[Call, Oracle], Iterable[Finding]]

_VALUE = Question("value", recipes.value)
_PRECISION = Question("precision", recipes.value)
_HAS_SLOPES = Question("has slopes at an ordinary point", recipes.values_nearby)


class Law(NamedTuple):
    name: str
    revision: str
    """Change it when the findings change their meaning: stored results then no longer compare."""
    check: Check
    applies: Callable[[Subject], bool]
    origin: str
    """Where the right values come from, in words."""
    rests_on: int | None
    """If this many backward passes already raise, another law has the blame for an exception.
    None if an exception is always allowed."""


def law(
    name: str,
    revision: str,
    *,
    at: Sequence[str],
    origin: str,
    where: Callable[[Subject], bool] = bool,
    rests_on: int | None = 0,
) -> Callable[[Check], Law]:
    """Make a function a law of the subjects `at` these kinds of point."""

    def applies(subject: Subject) -> bool:
        return subject.kind in at and where(subject)

    return lambda check: Law(name, revision, check, applies, origin, rests_on)


class Examination:
    """The laws that it applies share one call and one oracle, and so one measurement."""

    def __init__(
        self,
        torch: Any,
        subject: Subject,
        variant: Variant = PLAIN,
        oracle: Callable[[Call], Oracle] = measured,
    ) -> None:
        self.lack = lack_of_float64(torch, **variant.placed)
        """What the target does in place of float64, if it has none."""
        if self.lack:
            real = "float32" if variant.real == "float64" else variant.real
            variant = variant._replace(real=real, exact="float32")
        self.subject, self._variant = subject, variant
        self._oracle: Oracle | Exception = attempt(lambda: oracle(Call(torch, subject, variant)))

    def findings(self, law: Law) -> Iterator[Finding]:
        """A feature that the target lacks raises NotImplementedError, as the constructor does."""
        oracle = self._oracle
        if self.lack:
            yield Finding(_PRECISION, f"float32, with wider bounds: the target {self.lack}")
        if isinstance(oracle, Exception):
            if self.subject.kind != ORDINARY:  # Which odd calls exist is no promise of autograd's.
                problem = f"the call raises {type(oracle).__name__}: {oracle}"
                raise NotImplementedError(problem) from oracle
            yield _VALUE.raised(oracle, "a value")
        elif self.subject.must_have_slopes and not oracle.has_slopes():
            yield _HAS_SLOPES.compared(False, True)
        else:
            for finding in law.check(oracle.call, oracle):
                is_open_exception = finding.error is not None and finding.right is None
                if is_open_exception and not _may_raise(law, oracle.call):
                    finding = finding._replace(right="a derivative")
                yield finding

    def reproducer(self, law: Law, question: Question, expected: str | None) -> str:
        """A script that needs nothing of ours. `expected` is the right value, as text."""
        oracle = None if isinstance(self._oracle, Exception) else self._oracle
        origin = "the rule" if question in (_VALUE, _HAS_SLOPES) else law.origin
        told = f"expected {question.label}: {expected}, from {origin}"
        if question.worst:
            told += f". {question.worst}"
        if expected is None:
            reason = "the slopes are unstable or the rules leave it open"
            told = f"{question.label}: undecided, since {reason}"
        script = Script(self.subject, question.variant or self._variant, oracle, question.worst)
        return script.text(told, question.recipe(script))


def _may_raise(law: Law, call: Call) -> bool:
    if law.rests_on is None or call.subject.kind == OPEN:
        return True
    with suppress(NotImplementedError):
        orders = range(1, law.rests_on + 1)
        below = [partial(call.repeated, n + graph, upto=n) for n in orders for graph in (0, 1)]
        return any(isinstance(attempt(work), Exception) for work in below)
    return True
