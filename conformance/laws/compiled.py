"""The law that compiling a call leaves its gradient as it is in eager."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, Iterator, Sequence

from conformance.laws import recipes
from conformance.laws.calls import Call, attempt
from conformance.laws.directions import measured
from conformance.laws.findings import RIGHT, UNDECIDED, Finding, Question
from conformance.laws.graphs import Graph, Graphs
from conformance.laws.law import Examination, law
from conformance.laws.oracles import Oracle
from conformance.laws.plain import Plain
from conformance.laws.script import Lines, Script
from conformance.laws.subjects import ORDINARY, Subject
from conformance.laws.variants import PLAIN, Variant
from conformance.laws.widening import widened
from conformance.probe.devices import lack_of_float64

LABEL = "compiled gradient"
_MOST_OUTPUTS = 5000  # Longer rows can mean far more of them, as in a Cartesian product.

# `Compilation` gives it a check, which needs a graph.
COMPILED = law(
    "compiled",
    "4b7e20c9d1a5",
    at=(ORDINARY,),
    origin="the same call in eager, which the slopes confirm",
)(lambda call, oracle: ())


class Compilation:
    """The calls of one backend. Those that are asked for one after another share a graph."""

    def __init__(self, torch: Any, backend: str, is_vectorised: bool) -> None:
        """A backend that `is_vectorised` gets float32, and rows that are longer than a vector."""
        self._torch, self._backend, self._is_vectorised = torch, backend, is_vectorised
        self._graphs = Graphs(torch, backend)
        self._eager = lru_cache(maxsize=256)(self._first_that_decides)

    def findings(self, subject: Subject, following: Sequence[Subject] = ()) -> list[Finding]:
        return self._examined(subject, following)[1]

    def reproducer(self, subject: Subject, expected: str | None) -> str:
        examination, findings = self._examined(subject, ())
        return examination.reproducer(COMPILED, findings[-1].question, expected)

    def _examined(
        self, subject: Subject, following: Sequence[Subject]
    ) -> tuple[Examination, list[Finding]]:
        self._graphs.prepare()
        eager = self._eager(subject)
        if eager is None:
            question = Question(LABEL, recipes.value)
            return Examination(self._torch, subject), [Finding(question, UNDECIDED)]
        graph = self._graphs.holding(eager.call, self._calls(following))
        shared = self._findings(eager, graph)
        if not any(each.is_refuted for each in shared):
            return eager, shared
        # To name the operator at fault, and for a short reproducer: alone, and as small as it was.
        small = self._decided(subject, eager.call.variant) if eager.subject != subject else None
        for own in filter(None, (small, eager)):
            is_known = own is eager and graph.is_alone
            alone = shared if is_known else self._findings(own, self._graphs.alone(own.call))
            if any(each.is_refuted for each in alone):
                return own, alone
        remark = "It is right alone, and wrong in one graph with the cases that follow it."
        return eager, [each._replace(remark=f"{each.remark} {remark}".strip()) for each in shared]

    def _calls(self, subjects: Sequence[Subject]) -> Iterator[Call]:
        for subject in subjects:
            with suppress(Exception):  # That is for its own case to report.
                eager = self._eager(subject)
                yield from [eager.call] if eager else []

    def _findings(self, eager: Examination, graph: Graph) -> list[Finding]:
        return list(eager.findings(COMPILED._replace(check=partial(self._check, graph))))

    def _check(self, graph: Graph, call: Call, oracle: Oracle) -> Iterator[Finding]:
        recipe = partial(_both_ways, backend=self._backend)
        question = Question(LABEL, recipe, call.inputs, is_brief=True)
        variant = call.variant._replace(wrap=graph.part(call))
        compiled = graph.error or attempt(partial(call.varied, variant))
        if isinstance(compiled, Exception):
            yield question.raised(compiled, RIGHT)
        elif len(compiled.y) != len(call.y):
            yield question.compared("that of other values", RIGHT)
        else:
            # A graph draws other random numbers, so then only its own slopes can tell.
            truth = measured(compiled) if "random" in call.subject.traits else oracle
            yield question.against_oracle(compiled.gradient, truth.gradient)

    def _first_that_decides(self, subject: Subject) -> Examination | None:
        """A fault of eager's own is for the other laws to find."""
        forms = [(subject, PLAIN)]
        if self._is_vectorised and "random" not in subject.traits:
            single = Variant("float32")
            forms[:0] = [(each, single) for each in (*widened(subject), subject)]
        for form in forms[:-1]:
            with suppress(NotImplementedError):
                found = self._decided(*form)
                if found:
                    return found
        return self._decided(*forms[-1])

    def _decided(self, subject: Subject, variant: Variant) -> Examination | None:
        is_own_truth = "random" in subject.traits or lack_of_float64(self._torch)
        oracle = measured if is_own_truth else partial(Plain, is_trusted=True)
        examination = Examination(self._torch, subject, variant, oracle)
        if examination.has_no_value or len(examination.call.y) > _MOST_OUTPUTS:
            return None
        found = examination.findings(COMPILED._replace(check=_in_eager))
        is_right = any(each.observed == RIGHT for each in found)
        return examination if is_right else None


def _in_eager(call: Call, oracle: Oracle) -> Iterator[Finding]:
    question = Question(LABEL, recipes.gradient, call.inputs, is_brief=True)
    yield question.against_oracle(call.gradient, oracle.gradient)


def _both_ways(script: Script, backend: str) -> Lines:
    yield from script.setup()
    yield script.weights()
    yield f"print('in eager', {script.gradient()})"
    yield f"f = torch.compile(f, backend={backend!r})"
    yield f"print('observed', {script.gradient()})"
