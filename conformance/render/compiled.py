"""Set each compiled case beside its eager control, and say what compiling did to the behaviour."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from conformance.results import Result, Results, Verdict


class Survival(StrEnum):
    """What becomes of a behaviour under torch.compile, the worst first."""

    SILENT = "silently different"
    RAISES = "raises"
    ERROR = "error"
    NO_CONTROL = "not compared"
    UNSUPPORTED = "unsupported"
    SKIPPED = "skipped"
    SAME = "the same"


DIFFERING = (Survival.SILENT, Survival.RAISES, Survival.ERROR)
MEANINGS = {
    Survival.SILENT: "a value differs from eager's, or an error that eager raises is missing",
    Survival.RAISES: "the compiled program raises an exception that the eager one does not",
    Survival.ERROR: "the compiled case crashed or timed out",
    Survival.NO_CONTROL: "the eager case was not run, or does not hold either",
    Survival.UNSUPPORTED: "no whole graph ran, as after a graph break, or a feature is missing",
    Survival.SKIPPED: "not tried, as when inductor finds no C++ compiler",
    Survival.SAME: "a captured graph ran, and every checked value is the same as in eager",
}


def survival(control: Result | None, compiled: Result) -> Survival:
    if compiled.verdict in (Verdict.UNSUPPORTED, Verdict.SKIPPED):
        return Survival(compiled.verdict)
    if control is None or control.verdict is not Verdict.HOLDS:
        return Survival.NO_CONTROL
    if not compiled.mismatches:
        return Survival.SAME if compiled.verdict is Verdict.HOLDS else Survival.ERROR
    observed = compiled.mismatches[0].observed
    raised = isinstance(observed, dict) and observed.get("raises")
    return Survival.RAISES if raised else Survival.SILENT


@dataclass(frozen=True)
class Setup:
    target: str
    backend: str

    def __str__(self) -> str:
        return f"{self.target}, {self.backend}"


@dataclass(frozen=True)
class Behaviour:
    claim: str
    statement: str
    cells: Sequence[Survival | None]
    """One for each column. None where that case does not exist or was not run."""

    @property
    def worst(self) -> Survival:
        return next(each for each in Survival if each in self.cells)

    @property
    def differs(self) -> bool:
        return self.worst in DIFFERING


@dataclass(frozen=True)
class SurvivalTable:
    columns: Sequence[Setup]
    behaviours: Sequence[Behaviour]
    """The worst first."""

    @property
    def present(self) -> list[Survival]:
        return [each for each in Survival if any(each in row.cells for row in self.behaviours)]

    def counts(self, column: int) -> Counter[Survival | None]:
        return Counter(behaviour.cells[column] for behaviour in self.behaviours)


def survival_table(results: Results) -> SurvivalTable:
    """A column for each target and backend. It is empty if the results hold no compiled case."""
    columns: dict[Setup, dict[str, Survival]] = {}
    for title, run in zip(results.titles, results.runs, strict=True):
        by_key = {result.key: result for result in run.results if not result.role.subject}
        for each in sorted(run.results, key=lambda result: result.role.variant):
            if each.role.control and not each.role.beside:
                cells = columns.setdefault(Setup(title, each.role.variant), {})
                cells[each.claim] = survival(by_key.get((each.claim, each.role.control)), each)
    behaviours = [
        Behaviour(id, results.claim(id).statement, [cells.get(id) for cells in columns.values()])
        for id in dict.fromkeys(id for cells in columns.values() for id in cells)
    ]
    behaviours.sort(key=lambda each: list(Survival).index(each.worst))
    return SurvivalTable(list(columns), behaviours)
