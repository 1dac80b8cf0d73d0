"""Count verdicts by topic and target: the table that every format shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from conformance.results import Result, Results, Verdict

TOTAL = "all topics"
KNOWN = "known"


@dataclass(frozen=True)
class Score:
    counts: Counter[str]
    """By verdict, except that known faults are counted apart from other failures."""

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def holding(self) -> str:
        return f"{self.counts[Verdict.HOLDS]}/{self.total}" if self.total else "-"

    @property
    def others(self) -> list[tuple[str, int]]:
        order = (Verdict.REFUTED, Verdict.ERROR, KNOWN, Verdict.UNSUPPORTED, Verdict.SKIPPED)
        return [(str(name), self.counts[name]) for name in order if self.counts[name]]

    def __str__(self) -> str:
        return ", ".join([self.holding, *(f"{count} {name}" for name, count in self.others)])


def standing(result: Result) -> str:
    return KNOWN if result.failed and result.known else result.verdict


def score(results: Iterable[Result]) -> Score:
    return Score(Counter(map(standing, results)))


def scores_by_topic(results: Results) -> dict[str, list[Score]]:
    """A score for each run, by sorted topic and then in total."""
    grouped: dict[str, list[list[Result]]] = defaultdict(lambda: [[] for _ in results.runs])
    for column, run in enumerate(results.runs):
        for result in run.results:
            grouped[result.topic][column].append(result)
    rows = {topic: [score(each) for each in grouped[topic]] for topic in sorted(grouped)}
    return rows | {TOTAL: [score(run.results) for run in results.runs]}


def rows_by_claim(results: Results) -> dict[str, dict[str, list[Result | None]]]:
    """For each claim and case, its result on every run, or None where that run lacks it."""
    rows: dict[str, dict[str, list[Result | None]]] = defaultdict(dict)
    for column, run in enumerate(results.runs):
        for result in run.results:
            row = rows[result.claim].setdefault(result.case, [None] * len(results.runs))
            row[column] = result
    return dict(rows)
