"""What `docs --check` was asked, and how each statement stands."""

from conformance.documents.status import Blame, Judged, Status
from conformance.documents.status.report import DocsReport
from conformance.passing import RIGHT, Asked, Excuse, Item, Problem, Standing

_UNREVIEWED = Problem("unreviewed", "`conformance review` lists them, and records a review.")
_REWORDED = Problem(
    "unreviewed after a rewording",
    "`conformance review --carry`, with the same --docs, --since and --specs, keeps the reviews.",
)
IF_NEWER = (
    "If it describes a newer PyTorch than the installed one, add `--target torch@ENV` for a build "
    "that has it, or until then record `conformance review HASH --unchecked REASON`."
)
_BY_A_BUG = Problem("wrong by a new bug", f"Mend the target, or record a known fault. {IF_NEWER}")
_MAKE_IT_RUN = f"Make the claim run on this target, or cite another. {IF_NEWER}"
_OUTDATED = Problem(
    "called false by a claim that is now refuted", "Mend the claim, or review the statement again."
)
_MISSING = Problem("missing", "Restore each, or do as its line above says.")


def asked_of_docs(report: DocsReport, only_changes: bool) -> Asked:
    """A change may touch nothing, and a statement that cites no claim has nothing to decide."""
    gated = [each for each in report.statements if each.gated]
    items = [Item(each.location, standing_of(each), _reason(each)) for each in _citing_first(gated)]
    items += [Item(problem.partition(";")[0], _MISSING) for problem in report.missing]
    is_idle = not any(each.claims for each in gated) and (only_changes or bool(gated))
    return Asked(f"on {report.target.title}", items, may_decide_nothing=is_idle)


def standing_of(statement: Judged) -> Standing:
    if statement.blame and not statement.known:
        remedy = "Mend it, or give its review a correction."
        is_bug = statement.blame is Blame.IMPLEMENTATION
        return _BY_A_BUG if is_bug else Problem(str(statement.status), remedy)
    if statement.not_run:
        is_decided = statement.is_broken or statement.status is not Status.UNCHECKED
        return Problem("citing a claim that did not run", _MAKE_IT_RUN, is_decided)
    if statement.outdated:
        return _OUTDATED
    match statement.status:
        case Status.CONFIRMED:
            return RIGHT
        case Status.WRONG | Status.IMPRECISE:
            return Excuse.KNOWN_ERRATUM if statement.blame is Blame.DOCS else Excuse.KNOWN_FAULT
        case Status.UNREVIEWED:
            return _REWORDED if statement.was and statement.earlier_review else _UNREVIEWED
    return statement.excuse or Problem("not decided", _MAKE_IT_RUN, is_decided=False)


def fails(statement: Judged) -> bool:
    return statement.gated and isinstance(standing_of(statement), Problem)


def _reason(statement: Judged) -> str:
    is_untried = statement.status is Status.UNCHECKED and statement.claims
    advice = f". {IF_NEWER}" if statement.excuse is Excuse.LACKED_FEATURE else ""
    return f"no case could run: {statement.reason}{advice}" if is_untried else statement.reason


def _citing_first(statements: list[Judged]) -> list[Judged]:
    """Where nothing was decided, the first item says why."""
    return sorted(statements, key=lambda each: not each.claims)
