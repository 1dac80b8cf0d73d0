"""Arrange results as topics, claims and cases, each with a column for every run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from conformance.results import Basis, ClaimInfo, Result, Results, Verdict, topic_of

TOTAL = "all topics"
KNOWN = "known"
NOT_RUN = "not run"
FAILURES = (str(Verdict.REFUTED), str(Verdict.ERROR), KNOWN)
MEANINGS = {
    str(Verdict.HOLDS): "every observed value is the expected one",
    str(Verdict.REFUTED): "an observed value is not the expected one",
    str(Verdict.ERROR): "a crash, a time-out or a broken spec",
    KNOWN: "refuted or an error, exactly as a recorded fault of PyTorch says",
    str(Verdict.UNSUPPORTED): "the target lacks a feature that the case needs",
    str(Verdict.SKIPPED): "not tried, as when the case needs another device",
    NOT_RUN: "the target's results lack the case",
}
CONFORMANCE, COMPATIBILITY = "conformance", "compatibility"
SCORES = {
    CONFORMANCE: "what the docs or mathematics require",
    COMPATIBILITY: "what PyTorch does, though nothing promises it",
}
STANDINGS = tuple(MEANINGS)


@dataclass(frozen=True)
class Tally:
    """How one run stands on some cases, with known faults apart from other failures."""

    counts: Counter[str]

    @property
    def tried(self) -> int:
        """A case that only another run has says nothing of this one."""
        return self.counts.total() - self.counts[NOT_RUN]

    @property
    def holding(self) -> str:
        return f"{self.counts[Verdict.HOLDS]}/{self.tried}" if self.tried else NOT_RUN

    @property
    def others(self) -> list[tuple[str, int]]:
        return [(name, self.counts[name]) for name in STANDINGS[1:-1] if self.counts[name]]

    @property
    def worst(self) -> str:
        return self.others[0][0] if self.others else Verdict.HOLDS if self.tried else NOT_RUN

    def __str__(self) -> str:
        return ", ".join([self.holding, *(f"{count} {name}" for name, count in self.others)])


@dataclass(frozen=True, slots=True)
class CaseRow:
    name: str
    results: Sequence[Result | None]

    @property
    def any_result(self) -> Result:
        return next(filter(None, self.results))

    @property
    def columns_with_script(self) -> list[int]:
        return [n for n, result in enumerate(self.results) if result and result.reproducer]

    @property
    def failed(self) -> bool:
        return any(result and result.failed for result in self.results)


@dataclass(frozen=True)
class ClaimRow:
    id: str
    info: ClaimInfo
    cases: Sequence[CaseRow]

    @property
    def is_law(self) -> bool:
        return bool(self.cases[0].any_result.role.subject)

    @property
    def name(self) -> str:
        """Without its topic."""
        return self.id.partition(".")[2]

    @cached_property
    def tallies(self) -> list[Tally]:
        columns = zip(*(case.results for case in self.cases), strict=True)
        return [Tally(Counter(map(standing_of, column))) for column in columns]

    def failed_in(self, column: int) -> list[Result]:
        results = (case.results[column] for case in self.cases)
        return [result for result in results if result and result.failed]


@dataclass(frozen=True)
class TopicRow:
    name: str
    claims: Sequence[ClaimRow]
    tallies: Sequence[Tally]


@dataclass(frozen=True)
class Matrix:
    titles: Sequence[str]
    topics: Sequence[TopicRow]
    tallies: Sequence[Tally]

    @property
    def claims(self) -> list[ClaimRow]:
        return [claim for topic in self.topics for claim in topic.claims]

    @cached_property
    def by_basis(self) -> dict[str, list[Tally]]:
        """The total in two parts, where the results say on what basis each claim stands."""
        groups: dict[str, list[ClaimRow]] = {name: [] for name in SCORES}
        for claim in self.claims:
            if claim.info.basis:
                is_required = claim.info.basis is not Basis.OBSERVED
                groups[CONFORMANCE if is_required else COMPATIBILITY].append(claim)
        return {name: summed(own, len(self.titles)) for name, own in groups.items() if own}

    @property
    def size(self) -> str:
        cases = sum(len(claim.cases) for claim in self.claims)
        return (
            f"{counted(len(self.claims), 'claim')} with {counted(cases, 'case')}, "
            f"on {counted(len(self.titles), 'target')}"
        )


def arrange(results: Results) -> Matrix:
    by_topic: dict[str, list[ClaimRow]] = {}
    for id, cases in _rows_by_claim(results).items():
        rows = [CaseRow(*each) for each in cases.items()]
        claim = ClaimRow(id, results.claim(id), rows)
        by_topic.setdefault(topic_of(id), []).append(claim)
    width = len(results.runs)
    topics = [TopicRow(name, own, summed(own, width)) for name, own in sorted(by_topic.items())]
    return Matrix(results.titles, topics, summed(topics, width))


def _rows_by_claim(results: Results) -> dict[str, dict[str, list[Result | None]]]:
    rows: dict[str, dict[str, list[Result | None]]] = {}
    for column, run in enumerate(results.runs):
        for result in run.results:
            cases = rows.setdefault(result.claim, {})
            cases.setdefault(result.case, [None] * len(results.runs))[column] = result
    return rows


def summed(rows: Iterable[ClaimRow | TopicRow], width: int) -> list[Tally]:
    sums = [Tally(Counter()) for _ in range(width)]
    for row in rows:
        for total, tally in zip(sums, row.tallies, strict=True):
            total.counts.update(tally.counts)
    return sums


def standing_of(result: Result | None) -> str:
    if result is None:
        return NOT_RUN
    return KNOWN if result.known else str(result.verdict)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
