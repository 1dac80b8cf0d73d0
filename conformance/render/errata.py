"""The errata as a page."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from conformance.catalog.faults import Effect
from conformance.documents.status import Blame, Status
from conformance.documents.status.errata import Erratum
from conformance.render.report.outline import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Link,
    Paragraph,
    Table,
)
from conformance.results import TargetInfo

_BUGS = {
    Effect.WRONG_GRADIENT: "wrong gradients that show themselves",
    Effect.OTHER: "errors, crashes and other bugs",
    Effect.NON_MINIMAL_SUBGRADIENT: "valid subgradients that are not the least",
}
SIDES = {Blame.DOCS: "the docs", Blame.IMPLEMENTATION: "PyTorch"}


def errata_outline(errata: Sequence[Erratum], target: TargetInfo) -> Iterator[Block]:
    groups = {heading: list(entries) for heading, entries in groupby(errata, kind_of)}
    yield Heading(1, "Errata of PyTorch's autograd manual")
    yield Paragraph(
        (
            f"Where the documentation and {target.title} disagree. Which side is at fault is a "
            "model-labelled judgement; the observed values come from a run. An entry is one cause, "
            "or one mistake with all the statements that make it. ",
            Code("conformance review HASH"),
            " prints a statement; for one on a page, add ",
            Code("--docs CHECKOUT"),
            ". ",
            Code("conformance show CLAIM --issue"),
            " prints a bug as a report to file. A search may miss a report, so search again first.",
        )
    )
    yield Table(["Kind", "Entries"], [[name, str(len(own))] for name, own in groups.items()], True)
    for heading, entries in groups.items():
        yield Heading(2, heading)
        for erratum in entries:
            yield Heading(3, erratum.cause or ", ".join(erratum.claims) or erratum.documents[0])
            yield Paragraph((erratum.summary,))
            yield Bullets(list(_facts(erratum)))


def kind_of(erratum: Erratum) -> str:
    if erratum.effect is Effect.INTENDED:
        return "Intended: departures from the docs that are no bug"
    if erratum.effect:
        is_worst = erratum.is_silent_wrong_gradient
        bugs = "silent wrong gradients" if is_worst else _BUGS[erratum.effect]
        if erratum.upstream is None:
            return f"PyTorch: {bugs}"
        return f"PyTorch, {'reported' if erratum.upstream.issue else 'not found reported'}: {bugs}"
    if erratum.silent:
        return "Docs: statements that hide a wrong gradient"
    return "Docs: " + ("false" if erratum.status is Status.WRONG else "misleading") + " statements"


def _facts(erratum: Erratum) -> Iterator[Item]:
    yield Item((f"Document: {'; '.join(erratum.documents)}",))
    if erratum.hashes:
        yield Item(("Statement: ", Code(" ".join(erratum.hashes))))
    yield Item((f"At fault: {SIDES[erratum.blame]}",))
    if erratum.last_seen:
        yield Item((f"Last seen on {erratum.last_seen}",))
    if erratum.observed:
        yield Item(("Observed:",), [(Code(line),) for line in erratum.observed])
    yield Item(("Reproduce: ", Code(erratum.reproducers[0])))
    if (upstream := erratum.upstream) and upstream.issue:
        yield Item(("Upstream: ", Link(upstream.url), f" {upstream.outcome}".rstrip()))
