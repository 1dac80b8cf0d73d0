"""What a review says of one statement, and what makes it valid."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from conformance.catalog import Catalog
from conformance.errors import UsageError
from conformance.results import case_name

_CITED = re.compile(r"([^\s\[\]]+)(?: ?\[(.+)\])?")


class Relation(StrEnum):
    SUPPORTS = "supports"
    OVERSTATES = "overstates"
    CONTRADICTS = "contradicts"


_TEXTS = ("untestable", "correction", "where")
_MARKS = ("silent", "fixed")
KEYS = (*Relation, *_TEXTS, *_MARKS)


@dataclass(frozen=True, order=True)
class Citation:
    relation: Relation
    claim: str
    case: str | None = None  # None cites every case

    @property
    def name(self) -> str:
        return case_name(self.claim, self.case or "")


@dataclass(frozen=True)
class Review:
    citations: tuple[Citation, ...] = ()
    untestable: str = ""
    correction: str = ""
    where: str = ""  # the section or parameter, for errata that are written without the page
    silent: bool = False  # believing the statement gives a wrong gradient and no error
    fixed: bool = False  # upstream has mended it, so meeting it again is no known fault

    @property
    def records_fault(self) -> bool:
        """Whether the statement is a fault of today's upstream docs."""
        return bool(self.correction) and not self.fixed


def parse_review(entry: Any, where: str) -> Review:
    """The review in a TOML table. `where` opens the message if it is not valid."""
    if not isinstance(entry, dict):
        raise UsageError(f"{where} must be a table with some of: {', '.join(KEYS)}")
    for key, value in entry.items():
        if key not in KEYS:
            raise UsageError(f"{where} has the unknown key {key!r}; the keys are {', '.join(KEYS)}")
        if key in _TEXTS and not isinstance(value, str):
            raise UsageError(f"{where}: {key} must be a string")
        if key in _MARKS and not isinstance(value, bool):
            raise UsageError(f"{where}: {key} must be true or false")
    citations = {each for relation in Relation for each in _citations(entry, relation, where)}
    untestable, correction, place = (" ".join(entry.get(key, "").split()) for key in _TEXTS)
    silent, fixed = (entry.get(key, False) for key in _MARKS)
    review = Review(tuple(sorted(citations, key=str)), untestable, correction, place, silent, fixed)
    for problem in _problems(review):
        raise UsageError(f"{where} {problem}")
    return review


def _citations(entry: Mapping[str, Any], relation: Relation, where: str) -> Iterator[Citation]:
    names = entry.get(relation, [])
    for name in names if isinstance(names, list) else [names]:
        cited = _CITED.fullmatch(name.strip()) if isinstance(name, str) else None
        if not cited:
            raise UsageError(f'{where}: {relation} takes "claim" or "claim [case]", not {name!r}')
        yield Citation(relation, cited[1], cited[2])


def _problems(review: Review) -> Iterator[str]:
    faulted = any(each.relation is not Relation.SUPPORTS for each in review.citations)
    if not (review.citations or review.untestable or review.correction):
        yield "needs supports, overstates, contradicts or untestable"
    if review.untestable and (review.citations or review.correction):
        yield "cannot be untestable and also cite a claim or carry a correction"
    if faulted and not review.correction:
        yield "needs a correction: what is true, in your own words"
    if review.citations and review.correction and not faulted:
        yield "has a correction, but neither contradicts nor overstates a claim"
    if (review.silent or review.fixed) and not review.correction:
        yield "can be silent or fixed only with a correction"
    if len({each.name for each in review.citations}) < len(review.citations):
        yield "cites one claim in two ways"


def review_data(review: Review) -> dict[str, Any]:
    """The table that `parse_review` reads back."""
    data: dict[str, Any] = {
        relation.value: [each.name for each in review.citations if each.relation is relation]
        for relation in Relation
    }
    data |= {key: getattr(review, key) for key in (*_TEXTS, *_MARKS)}
    return {key: value for key, value in data.items() if value}


def dangling(citation: Citation, catalog: Catalog) -> str | None:
    """Why a citation points at nothing, if it does."""
    try:
        claim = catalog.claim(citation.claim)
    except UsageError as error:
        return str(error)
    if citation.case is None or citation.case in claim.cases:
        return None
    cases = ", ".join(filter(None, claim.cases)) or "none"
    return f"{claim.id} has no case {citation.case!r} (its cases: {cases})"
