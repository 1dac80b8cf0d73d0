"""What the results of claims say about a statement that cites them, or a cell that has a rule."""

from collections.abc import Iterable, Sequence

from conformance.catalog import Catalog
from conformance.documents.reviews import Citation, Relation
from conformance.documents.reviews.tables import CellRule
from conformance.documents.status import Evidence, Status
from conformance.passing import Excuse
from conformance.results import Observation, Result, Run, Verdict
from conformance.results.values import agrees, shortened, show, show_apart
from conformance.shipped import is_shipped, suite_of

_MOST_OBSERVATIONS = 4
_WORST_FIRST = (Verdict.ERROR, Verdict.UNSUPPORTED, Verdict.REFUTED, Verdict.SKIPPED)
_WHEN_IT_HOLDS = {
    Relation.SUPPORTS: Status.CONFIRMED,
    Relation.OVERSTATES: Status.IMPRECISE,
    Relation.CONTRADICTS: Status.WRONG,
}


class ClaimResults:
    def __init__(self, catalog: Catalog, run: Run) -> None:
        self._on_pytorch = run.target.pytorch
        self._catalog = catalog
        self._results = {result.key: result for result in run.results}

    def holds(self, claim: str) -> bool:
        return self.of_citation(Citation(Relation.SUPPORTS, claim)).status is Status.CONFIRMED

    def of_citation(self, citation: Citation) -> Evidence:
        relation, claim = citation.relation, citation.claim
        if self._catalog.is_in_other_suite(claim):
            reason = f"{claim} runs with --suite {suite_of(claim)}"
            return Evidence(Status.UNCHECKED, reason, claim, excuse=Excuse.OTHER_SUITE)
        if problem := self._catalog.lacks(claim, citation.case):
            return Evidence(Status.UNCHECKED, problem, claim, is_broken=True)
        cases = self._catalog.claims[claim].cases if citation.case is None else [citation.case]
        results = [self._results[claim, case] for case in cases if (claim, case) in self._results]
        refuted = [result for result in results if _shows_a_fault(result)]
        if refuted and relation is Relation.SUPPORTS:
            return self._refutation(refuted)
        has_checks = not all(result.only_observes for result in results)
        open_cases = [
            r
            for r in results
            if not (r.verdict is Verdict.HOLDS or (has_checks and r.only_observes))
        ]
        if open_cases:
            worst = min(open_cases, key=lambda each: _WORST_FIRST.index(each.verdict))
            return self._undecided(worst)
        if len(results) < len(cases):
            return Evidence(Status.UNCHECKED, f"{citation.name} was not run", claim)
        case = citation.case or ""
        if relation is Relation.SUPPORTS:
            return Evidence(Status.CONFIRMED, claim=claim, case=case)
        reason = f"it {relation} {citation.name}, which holds"
        return Evidence(_WHEN_IT_HOLDS[relation], reason, claim, observed_in(results), case=case)

    def of_cell(self, rule: CellRule) -> Evidence:
        result = self._results.get((rule.claim, rule.case))
        if result is None:
            return self.of_citation(Citation(Relation.SUPPORTS, rule.claim, rule.case))
        if result.verdict not in (Verdict.HOLDS, Verdict.REFUTED):
            return self._undecided(result)
        observation, *others = result.observations
        if others or observation.is_stray:
            return Evidence(Status.UNCHECKED, f"{result.name} gave no single value", rule.claim)
        if any(agrees(observation.observed, value) for value in rule.true_if_observed):
            return Evidence(Status.CONFIRMED, claim=rule.claim, case=rule.case)
        if any(agrees(observation.documented, value) for value in rule.true_if_observed):
            return self._refutation([result])
        reason = f"its wording is not what {result.name} observes"
        return Evidence(Status.WRONG, reason, rule.claim, observed_in([result]), case=rule.case)

    def _undecided(self, result: Result) -> Evidence:
        cause = f": {result.reason}" if result.reason else ""
        return Evidence(
            Status.UNCHECKED,
            f"{result.name} {_outcome(result)}{cause}",
            result.claim,
            excuse=self._excuse(result),
            is_broken=result.verdict is Verdict.ERROR and not result.known,
            is_outdated=result.verdict is Verdict.REFUTED and not result.known,
            lacks_feature=result.verdict is Verdict.UNSUPPORTED and not result.left_out,
            case=result.case,
        )

    def _excuse(self, result: Result) -> Excuse | None:
        if result.known:
            return Excuse.KNOWN_FAULT
        if result.verdict is Verdict.SKIPPED:
            return Excuse.LEFT_OPEN if result.only_observes else Excuse.OTHER_MACHINE
        # Our own claims are free of typos, and PyTorch only lacks the API of a newer release.
        is_ours = is_shipped(self._catalog.claims[result.claim].file.path)
        is_lacked = result.verdict is Verdict.UNSUPPORTED and (result.left_out or self._on_pytorch)
        return Excuse.LACKED_FEATURE if is_ours and is_lacked else None

    def _refutation(self, refuted: Sequence[Result]) -> Evidence:
        surprising = [result for result in refuted if not result.known]
        first = (surprising or refuted)[0]
        fault = None if surprising else self._catalog.faults.explaining(first)
        is_bug = fault is None or fault.is_bug
        return Evidence(
            Status.WRONG,
            f"it supports {first.name}, which {_outcome(first)}" + ("" if is_bug else " by design"),
            first.claim,
            observed_in(surprising or refuted),
            blames_target=is_bug,
            fault=fault,
            case=first.case,
        )


def observed_in(results: Iterable[Result]) -> tuple[str, ...]:
    """A line for each mismatch or, where a case has none, for each observation."""
    lines = [
        (f"[{result.case}] " if result.case else "") + line
        for result in results
        for line in [*map(_described, result.mismatches or result.observations)] or [result.reason]
    ]
    more = len(lines) - _MOST_OBSERVATIONS
    return (*lines[:_MOST_OBSERVATIONS], f"and {more} more") if more > 1 else tuple(lines)


def _described(observation: Observation) -> str:
    label = shortened(observation.label)
    if observation.matches:
        return f"{label}: {shortened(show(observation.observed))}"
    if observation.unlike:
        return f"{label}: {show(observation.observed)}, but not like /{observation.unlike}/"
    observed, documented = map(shortened, show_apart(observation.observed, observation.documented))
    return f"{label}: {observed} (documented: {documented})"


def _shows_a_fault(result: Result) -> bool:
    """An error may be the spec's or the machine's, unless it is a recorded crash of PyTorch."""
    return result.verdict is Verdict.REFUTED or result.known


def _outcome(result: Result) -> str:
    return "ends in an error" if result.verdict is Verdict.ERROR else f"is {result.verdict}"
