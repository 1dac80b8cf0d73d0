"""What `conformance show` lists: claims, sentences and known faults, with no false one unmarked."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.console import Console

from conformance.catalog import Claim
from conformance.catalog.faults import KnownFault, KnownFaults
from conformance.documents.reviews import Relation, Review
from conformance.documents.statements import Statement
from conformance.render.known import EFFECTS
from conformance.render.matrix import counted
from conformance.render.report.quoting import readable
from conformance.render.terminal import one_line
from conformance.render.verdicts import print_indented
from conformance.results import case_name


class Entry(NamedTuple):
    name: str
    text: str
    warning: str = ""
    note: str = ""


def refutation(claim: Claim, faults: KnownFaults) -> str:
    """What the fault files record against the claim, if anything."""
    own = faults.of(claim.id)
    if not own:
        return ""
    cases = {case for fault in own for case in fault.observed}
    releases = [fault.releases[-1] for fault in own if fault.releases]
    newest = max(releases, key=lambda each: [part.zfill(9) for part in each.split(".")], default="")
    where = f"on PyTorch, last seen on {newest}" if newest else "by a known fault"
    share = f"in {len(cases):,} of {len(claim.cases):,} cases " * (len(cases) < len(claim.cases))
    first, *others = dict.fromkeys(fault.cause for fault in sorted(own, key=lambda f: f.rank))
    return (
        f"REFUTED {share}{where}: {first}"
        + f", and {counted(len(others), 'other cause')}" * bool(others)
    )


def claim_entry(claim: Claim, faults: KnownFaults) -> Entry:
    return Entry(claim.id, claim.statement, refutation(claim, faults))


def sentence_entry(statement: Statement, review: Review | None, faults: KnownFaults) -> Entry:
    """By what is on record. `conformance docs` is what runs the claims."""
    name = statement.document + f" ({statement.scope})" * bool(statement.scope)
    text = readable(statement.text, statement.formulas)
    cited = review.citations if review else ()
    claims = ", ".join([*dict.fromkeys(each.claim for each in cited)][:3])
    note = f"checked by {claims}" if claims else "not checked by any claim"
    if review and review.correction:
        is_imprecise = {each.relation for each in review.objections} == {Relation.OVERSTATES}
        status = "IMPRECISE" if is_imprecise else "WRONG"
        return Entry(name, text, f"{status}: {review.correction}", note)
    against = [fault for each in cited for fault in faults.of(each.claim, each.case)]
    return Entry(
        name, text, f"REFUTED by a known fault: {against[0].cause}" if against else "", note
    )


def fault_entry(fault: KnownFault) -> Entry:
    shown = f"shown by {case_name(fault.claim, next(iter(fault.observed)))}"
    facts = [*fault_facts(fault), shown, fault.upstream.url if fault.upstream else ""]
    return Entry(fault.cause, fault.summary, note="; ".join(filter(None, facts)))


def fault_facts(fault: KnownFault) -> Iterator[str]:
    yield "silent " * fault.silent + EFFECTS[fault.effect].removeprefix("other ")
    if fault.releases:
        yield f"seen on {span(fault.releases)}"
    if fault.holds_on:
        yield f"not on {span(fault.holds_on)}"


def span(releases: Sequence[str]) -> str:
    """Not every release between the two was tried."""
    if len(releases) > 2:
        return f"{len(releases)} releases from {releases[0]} to {releases[-1]}"
    return " and ".join(releases)


def print_entries(console: Console, entries: Iterable[Entry], heading: str = "") -> None:
    if heading:
        console.print(one_line(heading), style="bold underline", end="\n\n")
    for entry in entries:
        console.print(one_line(entry.name), style="bold", soft_wrap=True)
        print_indented(console, entry.text)
        print_indented(console, entry.warning, "red")
        print_indented(console, entry.note, "dim")
        console.print()
