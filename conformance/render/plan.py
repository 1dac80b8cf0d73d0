"""A work plan: the causes of a run's failures, ranked by the cases that mending each could gain."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console

from conformance.render.matrix import counted
from conformance.render.report.outline import Block, Code, Heading, Paragraph, Table
from conformance.render.terminal import one_line
from conformance.results import Result, Results, Run, Verdict
from conformance.results.causes import by_cause
from conformance.results.differences import release_of
from conformance.results.reproducing import repro_options

HEADING = "Fix these first"
ADVICE = "A case may meet another cause once its first is mended, so each count is an upper bound."
_MOST_ON_TERMINAL = 10
MOST_IN_REPORTS = 20


@dataclass(frozen=True)
class Step:
    cause: str
    results: list[Result]
    example: Result
    """The case of the shortest claim, among those with a script of their own."""
    reproduce: str

    @property
    def by_claim(self) -> dict[str, list[str]]:
        cases: dict[str, list[str]] = {}
        for result in self.results:
            cases.setdefault(result.claim, []).append(result.case)
        return cases

    @property
    def size(self) -> str:
        lacking = all(result.verdict is Verdict.UNSUPPORTED for result in self.results)
        return counted(len(self.results), "unsupported case" if lacking else "failing case")


def work_plan(results: Results, run: Run, portable: bool = True) -> list[Step]:
    """A feature that PyTorch itself lacks belongs to another release, and is nothing to fix."""

    def is_work(result: Result) -> bool:
        is_to_build = result.fails_strictly and not result.failed and not run.target.pytorch
        return bool(result.cause) and (result.unexpected or is_to_build)

    def order(result: Result) -> tuple[bool, bool, int]:
        """The first law is the most basic, and the length of a law's source says nothing."""
        is_law = bool(result.role.subject)
        return not result.reproducer, is_law, len(results.claim(result.claim).source) * (not is_law)

    steps = []
    for cause, own in by_cause(filter(is_work, run.results)).items():
        example = min(own, key=order)
        options = repro_options(run, example.claim, portable)
        steps.append(Step(cause, own, example, example.reproduce + options))
    return steps


def work_plans(results: Results) -> dict[str, list[Step]]:
    """By the title of each run that has one. An old release of PyTorch cannot be mended."""
    newest = max(map(release_of, (run for run in results.runs if run.target.pytorch)), default=[])
    return {
        title: steps
        for title, run in zip(results.titles, results.runs, strict=True)
        if (not run.target.pytorch or release_of(run) == newest)
        and (steps := work_plan(results, run))
    }


def print_plan(console: Console, results: Results, verbose: bool) -> None:
    for title, run in zip(results.titles, results.runs, strict=True):
        steps = work_plan(results, run, portable=False)
        if not steps:
            continue
        console.print(one_line(f"{HEADING.lower()} on {title}"), style="bold")
        for step in steps[: None if verbose else _MOST_ON_TERMINAL]:
            console.print(f"  {step.size}: {one_line(step.cause)}", soft_wrap=True)
            console.print(f"      {one_line(step.reproduce)}", style="dim", soft_wrap=True)
        if not verbose and steps[_MOST_ON_TERMINAL:]:
            console.print(f"  and {len(steps) - _MOST_ON_TERMINAL} more causes, which -v lists")
        console.print()


def plan_outline(results: Results) -> Iterator[Block]:
    for title, steps in work_plans(results).items():
        yield Heading(2, f"{HEADING} on {title}")
        shown = steps[:MOST_IN_REPORTS]
        covered, total = (sum(len(step.results) for step in own) for own in (shown, steps))
        yield Paragraph(
            (f"These causes explain {covered:,} of {counted(total, 'case')}. {ADVICE}",)
        )
        rows: list[list[str | Code]] = [[s.cause, s.size, Code(s.reproduce)] for s in shown]
        yield Table(["Cause", "Cases", "Smallest reproducer"], rows)
