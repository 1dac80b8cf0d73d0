"""The sentences on which claims rest: quoted where their text is at hand, and else linked."""

from collections.abc import Collection, Iterator, Sequence

from docutils import nodes

from conformance.documents.library import Library
from conformance.documents.reviews import Relation, Review
from conformance.documents.statements import Statement, StatementKind, is_page
from conformance.plugins.sphinx.parts import Part, link, paragraph
from conformance.render.report.quoting import readable
from conformance.render.report.upstream import upstream_url
from conformance.search.words import indexed_terms

_MOST_QUOTED = 2
_MOST_CORRECTED = 2


def grounds(library: Library, claims: Sequence[str], section: str) -> Iterator[nodes.Node]:
    """`section` is where they stand in the first page that the claims name."""
    own = [library.catalog.claims[id] for id in claims]
    texts = {(each.document, each.hash): each for each in library.statements}
    supporting, objecting = _citing(library, claims)
    named = [name for claim in own for name in claim.docs if is_page(name)]

    at_hand = [texts[place] for place, _ in supporting if place in texts]
    wanted = indexed_terms(" ".join(claim.statement for claim in own))
    quoted = {each.text: each for each in at_hand if _says_a_behaviour(each)}.values()
    closest = sorted(quoted, key=lambda each: -len(wanted & indexed_terms(each.text)))
    for each in closest[:_MOST_QUOTED]:
        text = f"{each.scope}: " * bool(each.scope) + readable(each.text, each.formulas)
        source = _source(each.document, each.section)
        yield nodes.block_quote("", paragraph(f"“{text}” — ", source))

    unread = {name for (name, _), _ in supporting if name not in library.by_document}
    if any(column.claim in claims for column in library.columns.values()):
        unread.update(named[:1])
    links = [_source(name, section * (name in named[:1])) for name in sorted(unread)]
    if links:
        listed = [part for each in links for part in (" and ", each)][1:]
        yield paragraph("See also " if closest else "This rests on ", *listed, ".")
    elif not supporting:
        yield paragraph("No reviewed sentence of the docs promises this.")

    corrections = {review.correction: (place, review) for place, review in objecting}
    for place, review in [*corrections.values()][:_MOST_CORRECTED]:
        is_false = any(each.relation is Relation.CONTRADICTS for each in review.objections)
        verdict = nodes.strong(text=f"The docs are {'wrong' if is_false else 'imprecise'} here")
        source = _source(place[0], texts[place].section if place in texts else "")
        yield paragraph(verdict, ", in ", source, f". {review.correction}")


def _says_a_behaviour(statement: Statement) -> bool:
    return statement.kind is StatementKind.SENTENCE and statement.scope != "returns"


def _source(document: str, heading: str) -> Part:
    address = upstream_url(document)
    if not (is_page(document) and heading):
        return link(document, address)
    return link(f"{document}, “{heading}”", address and f"{address}#{nodes.make_id(heading)}")


_Cited = list[tuple[tuple[str, str], Review]]


def _citing(library: Library, claims: Collection[str]) -> tuple[_Cited, _Cited]:
    """The true statements that these claims support, and those that they show to be at fault."""
    supporting: _Cited = []
    objecting: _Cited = []
    for document, reviews in library.reviews.items():
        for hash, review in reviews.items():
            if review.is_erratum and any(each.claim in claims for each in review.objections):
                objecting.append(((document, hash), review))
            elif not review.fixed and any(each.claim in claims for each in review.citations):
                supporting.append(((document, hash), review))
    return supporting, objecting
