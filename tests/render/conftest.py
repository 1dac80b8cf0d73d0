"""Results made by hand, so that every standing and every kind of awkward text occurs."""

import pytest

from conformance.documents.statements import StatementKind
from conformance.documents.status import Judged, Status
from conformance.documents.status.report import DocsReport, Undocumented, save_report
from conformance.results import (
    Basis,
    ClaimInfo,
    Observation,
    Result,
    Results,
    Run,
    TargetInfo,
    Verdict,
)
from conformance.results.storage import save_results


def seen(observed, documented=0.0, label="x.grad", **details):
    return (Observation(label, observed, documented, observed == documented, **details),)


def holds(claim, case=""):
    return Result(claim, case, Verdict.HOLDS, seen(0.0))


def refuted(claim, observed, case="", **details):
    return Result(claim, case, Verdict.REFUTED, seen(observed), **details)


def run_of(name, version, *results):
    return Run(
        TargetInfo(name, version, "3.11.0", "cpu", pytorch=name.startswith("torch")), results
    )


def _two_releases():
    raised = seen({"raises": "TypeError"}, {"raises": None}, "y.backward()", message="WORDING one")
    old = run_of(
        "torch@old",
        "1.6.0",
        holds("kink.abs"),
        holds("kink.clamp", "inside"),
        refuted("kink.clamp", 1.5, "at-bound", output="WORDING two"),
        refuted("kink.hypot", 7.25, known=True, cause="hypot has a slope at the origin"),
        refuted("kink.norm", 2.5),
        Result("mode.crash", "", Verdict.ERROR, reason="crashed with SIGSEGV: WORDING three"),
        Result("mode.gpu", "", Verdict.SKIPPED, reason="needs the cuda device"),
        Result("mode.new", "", Verdict.UNSUPPORTED, reason="AttributeError: WORDING four"),
        Result("mode.raise", "", Verdict.REFUTED, raised),
        holds("mode.old"),
    )
    new = run_of(
        "torch@new",
        "1.10.2",
        *map(holds, ["kink.abs", "mode.crash", "mode.new", "mode.raise", "mode.later"]),
        holds("kink.clamp", "inside"),
        holds("kink.clamp", "at-bound"),
        refuted("kink.hypot", 7.25, known=True, cause="hypot has a slope at the origin"),
        refuted("kink.norm", 3.5),
        Result("mode.gpu", "", Verdict.SKIPPED, reason="needs the cuda device"),
        Result("mode.old", "", Verdict.UNSUPPORTED, reason="AttributeError: WORDING five"),
    )
    claims = {
        id: ClaimInfo(
            f"Statement of {id}.",
            ("torch.no_grad", "guide/mine"),
            "specs/demo.py",
            3,
            f"source_of({id!r})",
            f"import torch\nprint({id!r} < 'z')\n",
            Basis.DOCUMENTED if id.startswith("kink") else Basis.OBSERVED,
        )
        for id in sorted({result.claim for run in (old, new) for result in run.results})
    }
    return Results((old, new), claims)


def _everywhere(text, versions=2):
    """Results and documents in which each field that holds text holds this one."""
    id, other = f"topic.{text}", f"~{text}"
    runs = (
        Run(
            TargetInfo(text, f"{n} {text}", text, text),
            (
                Result(
                    id,
                    text,
                    Verdict.REFUTED,
                    seen(f"{text} {n}", text, text, message=text, unlike=text),
                    output=text,
                    inputs={text: text},
                ),
                Result(other, "", Verdict.ERROR, reason=text),
                Result(id, "lacking", Verdict.UNSUPPORTED, reason=text)
                if n
                else holds(id, "lacking"),
            ),
        )
        for n in range(versions)
    )
    info = ClaimInfo(text, (text, f"torch.autograd.{text}"), text, 1, text, text)
    results = Results(tuple(runs), {id: info, other: info})
    details = dict.fromkeys(("section", "scope", "correction", "reason", "reproduce"), text)
    statements = tuple(
        Judged(
            text,
            kind,
            text,
            file=text,
            line=1,
            status=Status.WRONG,
            claims=(id,),
            observed=(text,),
            **details,
        )
        for kind in StatementKind
    )
    left_out = (Undocumented(text, text, (text,)),)
    return results, DocsReport(
        target=results.runs[0].target, statements=statements, undocumented=left_out, notices=(text,)
    )


@pytest.fixture
def releases():
    return _two_releases()


@pytest.fixture
def everywhere():
    return _everywhere


@pytest.fixture
def documentation(releases):
    statements = tuple(
        Judged(
            "torch.no_grad" if status is Status.CONFIRMED else "guide/mine",
            StatementKind.SENTENCE,
            f"Sentence number {line}.",
            file="guide/mine.md",
            line=line,
            status=status,
            claims=("kink.clamp",),
            correction="It is otherwise." if status is Status.WRONG else "",
        )
        for line, status in enumerate(Status, 1)
    )
    return DocsReport(target=releases.runs[-1].target, statements=statements)


@pytest.fixture
def saved(project, releases, documentation):
    """The project, with old.json, new.json and docs.json in it."""
    project.claims(sure="expect(1, 1)")
    for name, run in zip(("old", "new"), releases.runs, strict=True):
        save_results(project.root / f"{name}.json", Results((run,), releases.claims))
    save_report(project.root / "docs.json", documentation)
    return project
