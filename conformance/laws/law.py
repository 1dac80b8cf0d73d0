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
from conformance.laws.script import Script
from conformance.laws.subjects import EDGE, OPEN, ORDINARY, Subject
from conformance.laws.variants import PLAIN, Variant
from conformance.laws.vectors import pattern
from conformance.probe.devices import lack_of_float64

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
    builds_on_gradient: bool
    may_raise: bool
    """Whether an exception in place of a derivative is allowed."""


def law(
    name: str,
    revision: str,
    *,
    at: Sequence[str],
    origin: str,
    where: Callable[[Subject], bool] = bool,
    builds_on_gradient: bool = False,
    may_raise: bool = False,
) -> Callable[[Check], Law]:
    """Make a function a law of the subjects `at` these kinds of point."""

    def applies(subject: Subject) -> bool:
        return subject.kind in at and where(subject)

    return lambda check: Law(name, revision, check, applies, origin, builds_on_gradient, may_raise)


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
        self._torch, self.subject, self._variant = torch, subject, variant
        self._oracle: Oracle | Exception = attempt(lambda: oracle(Call(torch, subject, variant)))

    def findings(self, law: Law) -> Iterator[Finding]:
        """A feature that the target lacks raises NotImplementedError, as the constructor does."""
        oracle = self._oracle
        if self.lack:
            yield Finding(_PRECISION, f"float32, with wider bounds: the target {self.lack}")
        if isinstance(oracle, Exception):
            if not self._must_have_a_value():
                problem = f"the call raises {type(oracle).__name__}: {oracle}"
                raise NotImplementedError(problem) from oracle
            yield _VALUE.raised(oracle, "a value")
        elif self.subject.must_have_slopes and not oracle.has_slopes():
            yield _HAS_SLOPES.compared(False, True)
        else:
            findings = list(law.check(oracle.call, oracle))
            is_open = all(each.right is None for each in findings)
            is_unfounded = is_open and law.builds_on_gradient and _has_wrong_gradient(oracle)
            for finding in findings:
                if finding.right is None and self.subject.kind != OPEN:
                    if finding.error is not None and not law.may_raise:
                        finding = finding._replace(right="a derivative")
                    elif is_unfounded:
                        finding = finding._replace(right="a right gradient to build on")
                yield finding

    @property
    def call(self) -> Call:
        if isinstance(self._oracle, Exception):
            raise self._oracle
        return self._oracle.call

    @property
    def has_no_value(self) -> bool:
        return isinstance(self._oracle, Exception)

    def _must_have_a_value(self) -> bool:
        """Which odd shapes a call takes is no promise of autograd's, nor what it does outside its
        domain. But one that takes ordinary numbers must take a zero, a tie or a large one."""
        subject = self.subject
        if subject.kind in (ORDINARY, OPEN, EDGE) or subject.is_brief:
            return subject.kind == ORDINARY
        inputs = tuple(
            each._replace(values=tuple(0.5 + n / 8 for n in pattern(len(each.values))))
            if each.varies and each.dtype == "float64"
            else each
            for each in subject.inputs
        )
        with suppress(NotImplementedError):
            ordinary = partial(Call, self._torch, subject._replace(inputs=inputs), self._variant)
            return isinstance(attempt(ordinary), Call)
        return False

    def reproducer(self, law: Law, question: Question, expected: str | None) -> str:
        """A script that needs nothing of ours. `expected` is the right value, as text."""
        oracle = question.oracle or (None if isinstance(self._oracle, Exception) else self._oracle)
        subject, variant = (
            (oracle.call.subject, oracle.call.variant) if oracle else (self.subject, self._variant)
        )
        origin = "the rule" if question in (_VALUE, _HAS_SLOPES) else law.origin
        told = f"expected {question.label}: {expected}, from {origin}"
        if question.worst:
            told += f". {question.worst}"
        if expected is None:
            reason = "the slopes are unstable or the rules leave it open"
            told = f"{question.label}: undecided, since {reason}"
        script = Script(subject, question.variant or variant, oracle, question.worst)
        return script.text(told, question.recipe(script))


def _has_wrong_gradient(oracle: Oracle) -> bool:
    """A law that builds on it then decides nothing, and that must not pass for an open point."""
    question = Question("gradient", recipes.gradient)
    works = (partial(oracle.call.gradient, create_graph=each) for each in (False, True))
    with suppress(NotImplementedError):
        findings = (question.against_oracle(work, oracle.gradient) for work in works)
        return any(each.is_refuted or each.error is not None for each in findings)
    return False
