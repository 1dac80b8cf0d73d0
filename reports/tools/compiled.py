"""`make compiled`: run the compiled suite on four releases, and write reports/compiled.md."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from conformance import files
from conformance.catalog import Catalog, load_catalog
from conformance.catalog.faults import KnownFault
from conformance.errors import UsageError
from conformance.render.compiled import (
    DIFFERING,
    Behaviour,
    Setup,
    Survival,
    SurvivalTable,
    survival_table,
)
from conformance.render.matrix import counted
from conformance.render.report.compiled import survival_counts
from conformance.render.report.markdown import markdown_document
from conformance.render.report.operators import listed
from conformance.render.report.outline import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Link,
    Paragraph,
    Table,
)
from conformance.results import Result, Results, Verdict, reproduce_command
from conformance.results.combining import combine
from conformance.results.storage import load_results
from conformance.shipped import Suite
from reports.tools.generate import REPORTS, of_any_machine
from reports.tools.matrix.environments import ENVIRONMENTS, HOME, Environment

_BY_NAME = {environment.name: environment for environment in ENVIRONMENTS}
# The matrix runs 2.5.1 on a Python that its torch.compile refuses.
_OLD = (
    Environment("torch-2.5.1-python-3.12", "torch", conda=("pytorch-cpu=2.5.1", "python=3.12")),
    _BY_NAME["torch-2.8.0"],
)
_CURRENT = (_BY_NAME["torch-2.13.0"], _BY_NAME["torch-2.14.1"])

_PAGES = "https://github.com/pytorch/pytorch/blob/{}/docs/source/user_guide/torch_compiler/{}.md"
_SEMANTICS = _PAGES.format("1c17dc09495b9a2c598ab13ebd96582fcdd5293a", "torch.compiler_backward")
_FAQ = _PAGES.format("96858b4df8fb6e3a88286013772f6ab478d1efbd", "torch.compiler_faq")
_MODULES = _PAGES.format("09a5f2c71075355919b61cbf156aef908871b0b0", "torch.compiler_nn_module")


@dataclass(frozen=True)
class Mention:
    """What PyTorch's compile docs say about a cause."""

    extent: str
    detail: Line


_UNMENTIONED = Mention("no", ("The pages that were read do not mention it.",))
_ONE_OPERATION = Mention(
    "only the mechanism",
    (
        "The FAQ says that a compiled backward graph runs like a single operation, and does not "
        "name this consequence: ",
        Link(_FAQ),
    ),
)
MENTIONS = {
    "the backward pass assumes the autocast state of the forward pass": Mention(
        "yes", ("It is declared, with a setting that changes the assumption: ", Link(_SEMANTICS))
    ),
    "Python values that backward code reads are fixed when the region is called": Mention(
        "only the mechanism",
        (
            "The docs say that the backward pass is traced while the forward pass is compiled, "
            "and name only autocast as a consequence: ",
            Link(_SEMANTICS),
        ),
    ),
    "the compiler saves inputs in order to recompute from them": Mention(
        "only the mechanism",
        ("The FAQ says that the compiler may choose what to save: ", Link(_FAQ)),
    ),
    "a graph does not notice a hook that its module gets later": Mention(
        "yes", ("It is declared, with a setting that makes the graph notice: ", Link(_MODULES))
    ),
    "the whole region is one node of the graph": _ONE_OPERATION,
    "uses inside the region bypass the tensor that the caller sees": _ONE_OPERATION,
    "an unused output sends zeros through the backward pass": _ONE_OPERATION,
}


@dataclass(frozen=True)
class Cause:
    worst: KnownFault
    behaviours: Sequence[Behaviour]

    @property
    def text(self) -> str:
        return self.worst.cause

    @property
    def survival(self) -> Survival:
        return Survival.SILENT if self.worst.silent else Survival.RAISES

    @property
    def mention(self) -> Mention:
        return MENTIONS.get(self.text, _UNMENTIONED)


def causes_of(results: Results, table: SurvivalTable, catalog: Catalog) -> list[Cause]:
    """The silent ones first, and then the most harmful."""
    differing = {each.claim: each for each in table.behaviours if each.differs}
    shown = catalog.faults.shown_by(
        result for run in results.runs for result in run.results if result.claim in differing
    )
    causes = (Cause(each.worst, [differing[id] for id in each.claims]) for each in shown)
    return sorted(causes, key=lambda cause: (not cause.worst.silent, -cause.worst.harm))


def compiled_report(results: Results, catalog: Catalog) -> str:
    results = replace(results, runs=tuple(map(of_any_machine, results.runs)))
    table = survival_table(results)
    causes = causes_of(results, table, catalog)
    blocks = [*_overview(table, causes)]
    for number, cause in enumerate(causes, 1):
        blocks += _cause(number, cause)
    return markdown_document([*blocks, *_operators(results, catalog), *_remainder(table, causes)])


def _operators(results: Results, catalog: Catalog) -> Iterator[Block]:
    groups: dict[tuple[str, str], list[Result]] = {}
    for title, run in zip(results.titles, results.runs, strict=True):
        for each in (result for result in run.results if result.role.subject):
            backend = catalog.claims[each.claim].arguments[each.case]["backend"]
            groups.setdefault((title, backend), []).append(each)
    verdicts = (Verdict.HOLDS, Verdict.REFUTED, Verdict.ERROR, Verdict.UNSUPPORTED, Verdict.SKIPPED)
    yield Heading(2, "Operators")
    yield Paragraph(("Each call's compiled gradient is held to its eager one.",))
    yield Table(
        ["Target", "Backend", "Operators", "Calls", *(each.capitalize() for each in verdicts)],
        [
            [
                *(*key, str(len({each.role.subject for each in own})), str(len(own))),
                *(str(sum(each.verdict is verdict for each in own)) for verdict in verdicts),
            ]
            for key, own in groups.items()
        ],
    )
    for cause in catalog.faults.shown_by(each for own in groups.values() for each in own):
        names = ", ".join(sorted({each.role.subject for each in cause.results}))
        yield Heading(3, cause.worst.cause)
        yield Paragraph((f"{cause.worst.summary} It shows in {names}.",))
        yield Paragraph((Code(cause.results[0].reproduce),))


def _overview(table: SurvivalTable, causes: Sequence[Cause]) -> Iterator[Block]:
    explained = sum(len(cause.behaviours) for cause in causes)
    silent = sum(cause.worst.silent for cause in causes)
    yield Heading(1, "Autograd under torch.compile")
    yield Paragraph(
        (
            f"Of {counted(len(table.behaviours), 'behaviour')} that hold in eager, {explained} "
            "differ on PyTorch 2.13.0 or 2.14.1 when a region of the program is compiled. They "
            f"have {counted(len(causes), 'cause')}, and {silent} of those can show without an "
            "exception. The behaviours were chosen to find differences, so these figures do not "
            "say how often a real model meets one. ",
            Code("make compiled"),
            " writes this page, and ",
            Code("docs/compiled.rst"),
            " has the method. The HTML report of the same results has each behaviour on each "
            "release and backend.",
        )
    )
    yield from survival_counts(table)
    yield Heading(2, "The causes")
    yield Paragraph(
        (
            "The silent ones come first, and then the most harmful. The causes, their order and "
            "the last column are model-labelled. A cause is inferred from the behaviour, "
            "and was not confirmed by a fix. These pages of PyTorch's compile docs were read:",
        )
    )
    yield Bullets([Item((Link(page),)) for page in (_SEMANTICS, _FAQ, _MODULES)])
    yield Table(
        ["No.", "Cause", "At worst", "Behaviours", "Shows on", "Declared on those pages"],
        [
            [
                *(str(number), cause.text, cause.survival, str(len(cause.behaviours))),
                *(_releases(cause, table.columns), cause.mention.extent),
            ]
            for number, cause in enumerate(causes, 1)
        ],
    )


def _releases(cause: Cause, columns: Sequence[Setup]) -> str:
    showing = (
        column.target.removeprefix("torch ")
        for index, column in enumerate(columns)
        if any(behaviour.cells[index] in DIFFERING for behaviour in cause.behaviours)
    )
    return ", ".join(dict.fromkeys(showing))


def _cause(number: int, cause: Cause) -> Iterator[Block]:
    yield Heading(3, f"Cause {number}: {cause.text}")
    yield Paragraph((cause.worst.summary,))
    notes = [cause.mention.detail]
    if upstream := cause.worst.upstream:
        link = (Link(upstream.url), " ") if upstream.issue else ()
        notes.append(("Upstream: ", *link, upstream.outcome))
    notes.append(("Claims: ", *listed([each.claim for each in cause.behaviours])))
    notes.append(("Reproduce: ", Code(reproduce_command(cause.worst.claim))))
    yield Bullets([Item(note) for note in notes])


def _remainder(table: SurvivalTable, causes: Sequence[Cause]) -> Iterator[Block]:
    explained = {behaviour.claim for cause in causes for behaviour in cause.behaviours}
    rest = [each for each in table.behaviours if each.claim not in explained]
    for heading, behaviours in groupby(rest, key=_section_of):
        yield Heading(2, heading)
        yield Paragraph(listed([each.claim for each in behaviours]))


def _section_of(behaviour: Behaviour) -> str:
    if behaviour.differs:
        return "Differences in older releases only"
    if behaviour.worst is Survival.SAME:
        return "The same on every release"
    return "Not decided on every release"


def _run(environment: Environment, *options: str) -> Results:
    environment.build()
    path = HOME / "results" / f"compiled-{environment.name}.json"
    path.unlink(missing_ok=True)
    command = [sys.executable, "-m", "conformance", "run", "--suite", Suite.COMPILED, *options]
    command += ["--target", f"torch@{environment.folder}", "--json", str(path)]
    done = subprocess.run(command, capture_output=True, text=True)
    # On a current release every difference must have a known fault, which gives its cause.
    if done.returncode not in ((0,) if environment in _CURRENT else (0, 1)):
        raise UsageError(f"on {environment.name}:\n{done.stdout}{done.stderr}")
    print(f"ran on {environment.name}", flush=True)
    return load_results(path)


def main() -> None:
    parts = [_run(each, "-k", "[eager]", "-k", "[aot_eager]") for each in _OLD]
    parts += [_run(each) for each in _CURRENT]
    report = compiled_report(combine(parts), load_catalog(suites=[Suite.COMPILED]))
    files.write_text(REPORTS / "compiled.md", report)


if __name__ == "__main__":
    try:
        main()
    except (UsageError, subprocess.CalledProcessError) as error:
        sys.exit(f"compiled: {error}")
