"""A review: which claims one statement cites, and how it should read if it is wrong."""

import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import msgspec

from conformance.catalog.faults import Harm
from conformance.results import case_name

_CITED = re.compile(r"([^\s\[\]]+)(?: ?\[(.+)\])?")


class Relation(StrEnum):
    SUPPORTS = "supports"
    OVERSTATES = "overstates"
    CONTRADICTS = "contradicts"


_RELATIONS = tuple(Relation)


class Citation(NamedTuple):
    relation: Relation
    claim: str
    case: str | None = None  # None cites every case

    @property
    def name(self) -> str:
        return case_name(self.claim, self.case or "")


class Review(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, dict=True):
    """As a citation file stores it."""

    supports: list[str] | str = []
    overstates: list[str] | str = []
    contradicts: list[str] | str = []
    untestable: str = ""
    unchecked: str = ""
    correction: str = ""
    where: str = ""  # the section or parameter, for errata that are written without the page
    silent: bool = False  # believing the statement gives a wrong gradient and no error
    fixed: bool = False  # upstream has mended it, so meeting it again is no known erratum
    harm: Harm = 1
    rewrite: str = ""
    replace: dict[str, str] = {}
    mended: list[str] = []  # the hashes of the replacement, which then needs no review of its own
    follows: list[str] = []  # the hashes of the statements of which it is a rewording
    drops: list[str] = []  # those whose refutation does not apply to it
    raises: str = ""  # the exception with which a page's code is meant to end

    def __post_init__(self) -> None:
        for key in ("untestable", "unchecked", "correction", "where", "rewrite"):
            if text := getattr(self, key):
                setattr(self, key, " ".join(text.split()))
        cited = self.citations
        for relation in _RELATIONS:
            if getattr(self, relation) != []:
                setattr(self, relation, [each.name for each in cited if each.relation is relation])
        for problem in self._problems():
            raise ValueError(problem)

    @cached_property
    def citations(self) -> tuple[Citation, ...]:
        """The objections first."""
        found = set()
        for relation in _RELATIONS:
            names = getattr(self, relation)
            for name in [names] if isinstance(names, str) else names:
                if not (cited := _CITED.fullmatch(name.strip())):
                    raise ValueError(f'{relation} takes "claim" or "claim [case]", not {name!r}')
                found.add(Citation(relation, cited[1], cited[2]))
        return tuple(sorted(found, key=lambda c: (c.relation, c.claim, not c.case, c.case)))

    @property
    def objections(self) -> tuple[Citation, ...]:
        return tuple(each for each in self.citations if each.relation is not Relation.SUPPORTS)

    @property
    def is_erratum(self) -> bool:
        """Whether the statement is a mistake of today's upstream docs."""
        return bool(self.correction) and not self.fixed

    @property
    def gist(self) -> str:
        """What it says of the statement, on one line."""
        parts = [f"{how} {', '.join(names)}" for how in Relation if (names := getattr(self, how))]
        keys = ("untestable", "unchecked", "raises", *(() if parts else ["correction"]))
        parts += [f"{key}: {text}" for key in keys if (text := getattr(self, key))]
        return "; ".join(parts + ["fixed upstream"] * self.fixed)

    def awaits_a_run(self, is_example: bool) -> bool:
        """Whether it says how code ends, which only running that code can bear out."""
        return bool(self.raises or (is_example and self.correction))

    def replacement(self, text: str) -> str | None:
        """The statement as it should read, with any new code between backticks."""
        if self.rewrite or not self.replace:
            return self.rewrite or None
        if any(text.count(old) != 1 for old in self.replace):
            return None
        pattern = "|".join(map(re.escape, self.replace))
        return re.sub(pattern, lambda old: self.replace[old[0]], text).strip()

    def _problems(self) -> Iterator[str]:
        marks = [key for key in ("untestable", "unchecked") if getattr(self, key)]
        if not (self.citations or marks or self.correction or self.raises):
            yield "a review needs supports, overstates, contradicts, unchecked or untestable"
        if marks and (self.citations or self.correction or marks[1:]):
            yield f"a statement cannot be {marks[0]} and also have another review"
        if self.objections and not self.correction:
            yield "the review needs a correction: what is true, in your own words"
        if self.citations and self.correction and not self.objections:
            yield "the review has a correction, but neither contradicts nor overstates a claim"
        if (self.silent or self.fixed or self.rewrite or self.replace) and not self.correction:
            yield "silent, fixed, replace and rewrite go only with a correction"
        if self.rewrite and self.replace:
            yield "a review takes replace or rewrite, and not both"
        if len({each.name for each in self.citations}) < len(self.citations):
            yield "the review cites one claim in two ways"


# Document -> hash of a statement -> its review.
Reviews = Mapping[str, Mapping[str, Review]]
