"""One failing case as a bug report in Markdown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from conformance.catalog import Claim
from conformance.catalog.faults import KnownFault
from conformance.documents.statements import Statement
from conformance.render.report.markdown import markdown_document
from conformance.render.report.outline import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Link,
    Paragraph,
)
from conformance.render.report.upstream import upstream_url
from conformance.render.terminal import one_line
from conformance.results import Result, TargetInfo
from conformance.results.values import shortened, show_apart

_MOST_MISMATCHES = 3


@dataclass(frozen=True)
class Finding:
    claim: Claim
    result: Result
    target: TargetInfo
    script: str
    fault: KnownFault | None
    sentence: Statement | None
    """One that the claim supports, as the docs at hand word it."""
    document: str
    """The one that has such a sentence, even if it is not at hand."""


def issue_markdown(finding: Finding) -> str:
    fault = finding.fault
    title = fault.cause if fault else f"{finding.result.name} does not hold"
    opening: list[Block] = [Heading(1, title), *([Paragraph((fault.summary,))] if fault else [])]
    facts = [*_mismatches(finding.result), *_versions(finding), _upstream(fault)]
    return "\n".join(
        [
            markdown_document([*opening, Paragraph(_promise(finding))]),
            f"```python\n{finding.script}```\n",
            markdown_document([Bullets([Item(each) for each in facts])]),
        ]
    )


def _promise(finding: Finding) -> Line:
    url = upstream_url(finding.document) if finding.document else None
    place: Line = (Code(finding.document), *((" (", Link(url), ")") if url else ()))
    if finding.sentence:
        return ("The docs of ", *place, f" say: “{one_line(finding.sentence.text)}”")
    if finding.document:
        return ("The docs in ", *place, f" promise, in our words: {finding.claim.statement}")
    is_set = finding.result.role.control
    source = f"as without {finding.result.role.setting}" if is_set else "in our words"
    return (f"What should hold, {source}: {finding.claim.statement}",)


def _mismatches(result: Result) -> Iterator[Line]:
    if not result.mismatches:
        yield (f"Expected the script to end. Observed: {result.reason}.",)
    for each in result.mismatches[:_MOST_MISMATCHES]:
        observed, expected = map(shortened, show_apart(each.observed, each.documented))
        message: Line = (" with ", Code(shortened(one_line(each.message)))) if each.message else ()
        wording: Line = (" like ", Code(each.unlike)) if each.unlike else ()
        label = Code(shortened(each.label))
        yield (
            label,
            ": expected ",
            Code(expected),
            *wording,
            ", observed ",
            Code(observed),
            *message,
        )


def _versions(finding: Finding) -> Iterator[Line]:
    target, fault = finding.target, finding.fault
    setting = ", ".join(
        filter(None, [target.python and f"Python {target.python}", target.platform])
    )
    yield (f"Run on {target.title}" + f" ({setting})" * bool(setting) + ".",)
    if fault and fault.releases:
        absent = f", and not on {', '.join(fault.holds_on)}" * bool(fault.holds_on)
        yield (f"The cause has been seen on {', '.join(fault.releases)}{absent}.",)
    first = _first_bad(fault.releases, fault.holds_on) if fault else ""
    yield (f"First bad release: {first or 'not known'}.",)


def _first_bad(failing: Sequence[str], holding: Sequence[str]) -> str:
    """Not every release was tried, so this is a range."""
    if not failing:
        return ""
    oldest = min(failing, key=_numbers)
    before = [each for each in holding if _numbers(each) < _numbers(oldest)]
    return f"after {max(before, key=_numbers)}, and no later than {oldest}" if before else ""


def _numbers(release: str) -> list[int]:
    return [int(each) for each in release.partition("+")[0].split(".") if each.isdecimal()]


def _upstream(fault: KnownFault | None) -> Line:
    upstream = fault.upstream if fault else None
    choice = " File it against the docs, as it is no bug." if fault and not fault.is_bug else ""
    if upstream is None:
        return (f"Nobody has searched for an earlier report.{choice}",)
    link = ("Already reported: ", Link(upstream.url), " ") if upstream.issue else ()
    return (*link, upstream.outcome + choice)
