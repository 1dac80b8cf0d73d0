"""Choose the cases that the page spells out. A law has too many to show them all."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass

from conformance.render.matrix import CaseRow, ClaimRow, Matrix
from conformance.render.report.outcomes import differs, signature

_MOST_ALIKE = 10  # Of a law's cases on which the targets stand in the same way.


@dataclass(frozen=True)
class Listed:
    case: CaseRow
    signature: str


def listings(matrix: Matrix, linked: Set[tuple[str, str]]) -> dict[str, list[Listed]]:
    """By claim. Whatever a filter finds in a law, some case in it shows."""
    return {claim.id: _listed(claim, linked) for claim in matrix.claims}


def _listed(claim: ClaimRow, linked: Set[tuple[str, str]]) -> list[Listed]:
    found, seen = [], Counter[str]()
    for case in claim.cases:
        runs = signature(case)
        seen[runs] += 1
        is_telling = seen[runs] <= _MOST_ALIKE and (case.failed or differs(runs))
        if not claim.is_law or is_telling or (claim.id, case.name) in linked:
            found.append(Listed(case, runs))
    return found
