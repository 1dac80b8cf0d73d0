"""Draw other generated calls than the usual ones, and say more about one that fails."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Protocol, cast

from conformance.catalog import Case, Catalog, Claim
from conformance.catalog.faults import KnownFault
from conformance.errors import UsageError
from conformance.results import Result, Run, Verdict, case_name, is_selected
from conformance.results.fingerprints import fingerprint
from conformance.runner.suite import run_cases
from conformance.runner.worker import Worker

_DRAWS = 12  # For each operator.
_MOST_SHRUNK, _MOST_TRIES = 40, 150

_Symptom = tuple[KnownFault, Sequence[str]]


class Generator(Protocol):
    """What the `cases` of a claim offer if their role says that some are generated."""

    def draw(self, subject: str, below: Callable[[int], int]) -> str:
        """The name of a valid call. `below(n)` gives a number under n."""

    def visits(self, case: str) -> bool:
        """Whether the claim is one of those that check this call."""

    def simpler(self, case: str) -> Iterator[str]: ...


def _generator(claim: Claim) -> Generator:
    return cast(Generator, claim.arguments)


def redrawn(catalog: Catalog, filters: Sequence[str], seed: int) -> list[Case]:
    """The selected cases, with drawn calls in place of the usual ones.

    An operator's draws depend on the seed and on no other operator, so `-k` repeats them.
    """
    from conformance.runner.properties import draws  # Importing Hypothesis takes a while.

    cases: list[Case] = []
    generators: dict[str, Generator] = {}
    claims: dict[Claim, None] = {}
    for claim, case in catalog.select(filters):
        role = claim.role(case)
        if role.is_generated:
            generators[role.subject], claims[claim] = _generator(claim), None
        else:
            cases.append((claim, case))
    if not generators:
        raise UsageError("--seed draws calls of operators, and no generated call is selected")
    for subject, generator in generators.items():
        names = draws(generator.draw, subject, seed, _DRAWS)
        cases += (
            (claim, name)
            for name in names
            for claim in claims
            if is_selected(case_name(claim.id, name), filters) and _generator(claim).visits(name)
        )
    return cases


def as_stored(catalog: Catalog, filters: Sequence[str], stored: Iterable[Run]) -> list[Case]:
    """With the generated calls of these runs, which another Hypothesis may not draw again."""
    keys = dict.fromkeys(result.key for run in stored for result in run.results)
    drawn = ((catalog.claims[id], case) for id, case in keys if id in catalog.claims)
    return [
        *(each for each in catalog.select(filters) if not each[0].role(each[1]).is_generated),
        *(
            (claim, case)
            for claim, case in drawn
            if case in claim.arguments
            and claim.role(case).is_generated
            and claim.role(case).is_used(claim.id, case, catalog.usage)
            and is_selected(case_name(claim.id, case), filters)
        ),
    ]


def explained(run: Run, worker: Worker, catalog: Catalog, timeout: float) -> Run:
    """The first new refutation of each operator is shrunk, since the others mostly repeat it."""
    results, shrunk = list(run.results), set[str]()
    known = cache(lambda: _faults_by_subject(catalog))
    for place, result in enumerate(results):
        if not (result.unexpected and result.role.is_generated):
            continue
        if worker.info.pytorch:
            result = replace(
                result, resembles=_resembled(result, known().get(result.role.subject, ()))
            )
        is_first = result.role.subject not in shrunk and len(shrunk) < _MOST_SHRUNK
        if is_first and result.verdict is Verdict.REFUTED:
            shrunk.add(result.role.subject)
            result = replace(result, smallest=_smallest(result, worker, catalog, timeout))
        results[place] = result
    return replace(run, results=tuple(results))


def _smallest(result: Result, worker: Worker, catalog: Catalog, timeout: float) -> str:
    """Hypothesis could shrink only what it has drawn, and this serves the usual calls too."""
    claim, case = catalog.claims[result.claim], result.case

    @cache
    def fails(other: str) -> bool:
        if other == result.case or fails.cache_info().currsize >= _MOST_TRIES:
            return False
        (found,) = run_cases(worker, catalog, [(claim, other)], timeout).results
        return found.verdict is Verdict.REFUTED and not found.known

    seen, simpler = {case}, _generator(claim).simpler
    while other := next((each for each in simpler(case) if each not in seen and fails(each)), ""):
        seen.add(case := other)
    return "" if case == result.case else case


def _resembled(result: Result, known: Iterable[_Symptom]) -> str:
    """A known fault of the same operator, under the same law or with the same wrong answer."""
    ours = _answers(fingerprint(result))
    likeness = {
        (bool(ours & _answers(lines)), fault.claim == result.claim): fault.cause
        for fault, lines in known
    }
    likeness.pop((False, False), None)
    return likeness[max(likeness)] if likeness else ""


def _answers(lines: Iterable[str]) -> set[str]:
    return {line.partition(" = ")[2] for line in lines}


def _faults_by_subject(catalog: Catalog) -> dict[str, list[_Symptom]]:
    found: dict[str, list[_Symptom]] = {}
    for fault in catalog.faults:
        if claim := catalog.claims.get(fault.claim):
            for case, lines in fault.observed.items():
                found.setdefault(claim.role(case).subject, []).append((fault, lines))
    return found
