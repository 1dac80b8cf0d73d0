"""Choose the laws that apply to a user's subject, and turn their findings into verdicts."""

import dis
import math
import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from conformance.checking import points
from conformance.checking.explaining import explained
from conformance.checking.harness import MOST_CALLS, Harness, OutOfCalls
from conformance.checking.large_inputs import at_large_magnitudes, in_dtype
from conformance.checking.outcome import CheckResult, Judgement, brief
from conformance.checking.preparing import Setting, UndecidedError, prepared
from conformance.laws import LAWS, Call, Finding, Oracle, Subject, recipes
from conformance.laws.calls import absence_in
from conformance.laws.directions import measured
from conformance.laws.findings import Question
from conformance.laws.magnitudes import gradient_against
from conformance.laws.precision import FORMATS
from conformance.results import Verdict

_HOLDS = Judgement(Verdict.HOLDS)
STEP = Judgement(
    Verdict.SKIPPED,
    "it is a step function, whose slope is 0, and its gradient is not 0. If that is a surrogate "
    "gradient, pass surrogate=True",
)
_NO_SLOPE = "no slope can be measured here: the outputs have kinks, jumps, noise or no finite value"
_NOT_CUSTOM = "the graph has no custom Function, so a detach, a hook or a fault of PyTorch's."
_CONSISTENCY = ("layout", "incoming-layout", "read-only", "mutation", "checkpoint")
_OTHER_ROUTES = ("no-grad", "inference-mode", "func-grad", "vmap")
_BY_ORDER = {1: (), 2: ("second-order",), 3: ("second-order", "third-order", "nested-forward")}
# Every caller needs these, so an exception refutes them, unless it is the subject's own check.
_MUST_NOT_RAISE = {"gradient", "complex", "layout", "incoming-layout", *FORMATS, "complex64"}
_MAY_RAISE = re.compile("create_graph|strided tensors")  # Forward may have refused the latter.
_OWN_CHECK = re.compile(r"(must|expected|needs?|has to|should)\b.*contiguous", re.I)


def judged(harness: Harness, order: int, surrogate: bool) -> CheckResult:
    is_complex = any(each.tensor.is_complex() for each in harness.given.values())
    main, name = "complex" if is_complex else "gradient", harness.arguments.name
    try:
        setting = prepared(harness)
    except UndecidedError as reason:
        return CheckResult(name, {main: Judgement(Verdict.SKIPPED, str(reason))}, (), harness.calls)
    judge = _Judge(harness, setting, main, surrogate)
    judge.apply_laws(order)
    is_surrogate = surrogate and judge.has_gradient
    return CheckResult(name, judge.found, tuple(judge.notes), harness.calls, is_surrogate)


class _Judge:
    def __init__(self, harness: Harness, setting: Setting, main: str, surrogate: bool) -> None:
        self._harness, self._setting, self._main = harness, setting, main
        self.notes = list(setting.notes)
        self.found: dict[str, Judgement] = {}
        self.has_gradient = False
        """Whether the plain backward pass gives one that the other laws can build on."""
        self._without_slopes: Judgement | None = None
        self._kink: Subject | None = None
        self._oracle = self._measured(setting.subject)
        if surrogate:
            self._give_up_slopes(
                Judgement(Verdict.SKIPPED, "a surrogate is not held to the slopes")
            )
        elif setting.variant.real not in ("float64", "float32"):
            reason = f"it takes only {setting.variant.real}, in which no slope can be measured"
            self._give_up_slopes(Judgement(Verdict.SKIPPED, reason))

    def _measured(self, subject: Subject) -> Oracle:
        return measured(Call(self._harness.torch, subject, self._setting.variant))

    def _give_up_slopes(self, why: Judgement) -> None:
        subject = self._setting.subject
        self._without_slopes = why
        self._oracle = self._measured(subject._replace(traits=subject.traits | {"surrogate"}))

    def _keep_symmetric(self, name: str) -> None:
        setting = self._setting
        form = replace(setting.form, symmetric=setting.form.symmetric | {name})
        subject = setting.subject._replace(function=partial(self._harness.run, form))
        self._setting = replace(setting, form=form, subject=subject)
        self._oracle = self._measured(subject)
        self.notes.append(f"It takes {name} to be symmetric, so that was moved only symmetrically.")

    def apply_laws(self, order: int) -> None:
        self._decide(self._main, self._gradient)
        dtype_law = "complex64" if self._main == "complex" else self._harness.narrowest
        if self._harness.narrowest != "float64":
            self._decide(dtype_law, partial(self._in_given_dtype, dtype_law))
        gradients = list(self.found)
        for law in (*_BY_ORDER[order], "forward-mode", *_CONSISTENCY, *_OTHER_ROUTES):
            if LAWS[law].applies(self._oracle.call.subject):
                self._decide(law, partial(self._by_law, law))
        if self.has_gradient and not any(self.found[law].fails for law in gradients):
            self._at_large_magnitudes(dtype_law)
        if self._kink:  # It may take hundreds of calls.
            self._decide("subgradient", partial(self._at_a_kink, self._kink))

    def _decide(self, law: str, work: Callable[[], Judgement]) -> None:
        try:
            self.found[law] = work()
        except OutOfCalls:
            self.found[law] = Judgement(Verdict.SKIPPED, f"all {MOST_CALLS:,} calls were spent")
        except Exception as error:
            frames = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
            is_refusal = isinstance(error, NotImplementedError) or Harness.run.__code__ in frames
            verdict = Verdict.UNSUPPORTED if is_refusal else Verdict.ERROR
            self.found[law] = Judgement(verdict, brief(error.__cause__ or error))

    def _findings(self, law: str, oracle: Oracle | None = None) -> list[Finding]:
        oracle = oracle or self._oracle
        return list(LAWS[law].check(oracle.call, oracle))

    def _verdict(
        self, law: str, findings: Iterable[Finding], oracle: Oracle | None = None
    ) -> Judgement:
        refusal, is_decided = None, False
        for finding in findings:
            is_fault = finding.is_refuted
            if finding.error is not None:
                is_plain = law in _MUST_NOT_RAISE and not _MAY_RAISE.search(finding.label)
                is_fault = is_plain and not _is_own_check(finding.error)
                refusal = refusal or finding.error
            if is_fault:
                return explained(finding, oracle or self._oracle, self._harness)
            is_decided |= finding.error is None and finding.right is not None
        if refusal and not is_decided:
            return Judgement(Verdict.UNSUPPORTED, brief(refusal))
        return _HOLDS if is_decided else Judgement(Verdict.SKIPPED, _NO_SLOPE)

    def _gradient(self) -> Judgement:
        findings = self._findings(self._main)
        plain, call = findings[0], self._oracle.call
        if plain.error is None and not self._without_slopes:
            suspects = [call.names.index(miss.tensor) for miss in plain.misses]
            if (suspects or plain.right is None) and any(
                points.is_step_in(call, index) for index in dict.fromkeys([*suspects, 0])
            ):
                self._give_up_slopes(STEP)
                return self._gradient()
            for miss in plain.misses:
                is_free = miss.tensor not in self._setting.form.symmetric
                if is_free and points.is_taken_as_symmetric(self._oracle, miss):
                    self._keep_symmetric(miss.tensor)
                    return self._gradient()
            findings = self._around_kinks(findings)
        self.has_gradient = self._oracle.confirms_gradient()
        found = self._verdict(self._main, findings)
        if found is _HOLDS and self._without_slopes:
            if len(absence_in(call.gradient()).gradients) < len(call.inputs):
                return self._without_slopes
            self.has_gradient = False
            return Judgement(Verdict.SKIPPED, "no gradient reaches any input")
        return self._of_dwarfed_inputs() if found is _HOLDS and self.has_gradient else found

    def _of_dwarfed_inputs(self) -> Judgement:
        for oracle in map(self._measured, points.dwarfed(self._oracle.call)):
            finding = gradient_against(oracle, "gradient")
            if finding.misses and points.is_linear(oracle, finding.misses[0]):
                return explained(finding, oracle, self._harness)
        return _HOLDS

    def _around_kinks(self, findings: list[Finding]) -> list[Finding]:
        """What a kink leaves unjudged is judged at a point beside it."""
        call, truth = self._oracle.call, self._oracle.gradient()
        is_wrong = bool(findings[0].misses)
        if is_wrong and points.is_linear(self._oracle, findings[0].misses[0]):
            return findings
        if not is_wrong and truth is not None and truth.decided == len(call.x):
            return findings
        self._kink = points.as_a_kink(call)
        beside = self._measured(points.nearby(call))
        others = self._findings(self._main, beside)
        if is_wrong or truth is None or others[0].is_refuted:
            self.notes.append(
                "The inputs were moved by a few percent, off a kink, an edge or noise."
            )
            self._oracle, findings = beside, others
        judged = [each.decided for each in (self._oracle.gradient(), beside.gradient()) if each]
        if judged and not others[0].is_refuted and max(judged) < len(call.x):
            self.notes.append(
                f"Of {len(call.x):,} input elements, {max(judged):,} have a slope and were judged."
            )
        return findings

    def _at_a_kink(self, subject: Subject) -> Judgement:
        oracle = self._measured(subject)
        return self._verdict("subgradient", self._findings("subgradient", oracle), oracle)

    def _by_law(self, law: str) -> Judgement:
        needs_slopes = law in (*_BY_ORDER[3], "forward-mode")
        if needs_slopes and self._without_slopes:
            return Judgement(Verdict.SKIPPED, "it needs the slopes")
        if LAWS[law].builds_on_gradient and not self.has_gradient:
            return Judgement(Verdict.SKIPPED, "it needs a right gradient to build on")
        if law in _BY_ORDER[3] and self._setting.is_once_differentiable:
            return Judgement(Verdict.UNSUPPORTED, "backward is marked once_differentiable")
        if law == "checkpoint" and self._harness.surroundings.captures_gradients:
            return Judgement(Verdict.SKIPPED, "backward() would reach a captured tensor's graph")
        findings = self._findings(law)
        if law == "layout":
            findings += self._with_given_strides()
        if law in ("no-grad", "inference-mode"):  # A callable may turn grad mode on by itself.
            findings = findings[-1:]
        found = self._verdict(law, findings)
        if found.fails and not self._setting.sample.has_custom_node and law != "forward-mode":
            found = replace(found, cause=_NOT_CUSTOM)
        if found.fails and "forward" in law and self._setting.has_custom_operator:
            return Judgement(Verdict.UNSUPPORTED, "PyTorch drops a custom operator's tangent")
        return found

    def _with_given_strides(self) -> Iterator[Finding]:
        if self._harness.restrided:
            call, form = self._oracle.call, replace(self._setting.form, keeps_strides=True)
            subject = call.subject._replace(function=partial(self._harness.run, form))
            other = Call(call.torch, subject, call.variant)
            if call.same(other.y, call.y):
                question = Question("gradient of the given inputs", recipes.gradient, call.inputs)
                yield question.against_oracle(other.gradient, self._oracle.gradient)

    def _in_given_dtype(self, law: str) -> Judgement:
        if not self.has_gradient:
            return Judgement(Verdict.SKIPPED, "it needs a right gradient to build on")
        if self._harness.narrowest == self._setting.variant.real:
            found = self.found[self._main]
            return found if found is _HOLDS else Judgement(Verdict.SKIPPED, found.reason)
        finding = in_dtype(self._oracle.call, self._harness.narrowest)
        if law == "float32" and finding.misses and math.isfinite(finding.misses[0].observed):
            # Both must object: that law allows three digits, and the other an ill-conditioned call.
            finding = next(filter(lambda f: not f.is_refuted, self._findings(law)), finding)
        return self._verdict(law, [finding])

    def _at_large_magnitudes(self, dtype_law: str) -> None:
        try:
            for far in at_large_magnitudes(self._oracle.call, self._harness):
                law = dtype_law if far.is_of_dtype else self._main
                self.found[law] = explained(far.finding, far.oracle, self._harness, far.where)
                return
        except OutOfCalls:
            self.notes.append("No calls were left for large magnitudes.")


def _is_own_check(error: BaseException) -> bool:
    """A `raise` or an `assert` of the subject's, or a kernel's check of the layout."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    is_raised = last and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return bool(is_raised or _OWN_CHECK.search(str(error)))
