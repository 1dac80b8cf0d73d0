"""The sentences on which claims rest: quoted where their text is at hand, and else linked."""

from collections.abc import Collection, Iterator

from docutils import nodes

from conformance.documents.library import Library
from conformance.documents.reviews import Relation, Review
from conformance.documents.statements import StatementKind, is_page
from conformance.plugins.sphinx.parts import Part, link, paragraph
from conformance.render.report.quoting import readable
from conformance.render.report.upstream import upstream_url

_MOST_QUOTED = 2
_MOST_CORRECTED = 2


def grounds(library: Library, claims: Collection[str], section: str) -> Iterator[nodes.Node]:
    """`section` is where they stand in a page whose text may not be at hand."""
    texts = {
        (each.document, each.hash): each
        for each in library.statements
        if each.kind is StatementKind.SENTENCE
    }
    supporting, objecting = _citing(library, claims)

    def source(place: tuple[str, str], review: Review) -> Part:
        document = place[0]
        heading = texts[place].section if place in texts else review.where or section
        address = upstream_url(document)
        if not (is_page(document) and heading):
            return link(document, address)
        return link(f"{document}, “{heading}”", address and f"{address}#{nodes.make_id(heading)}")

    def quotation(place: tuple[str, str], review: Review) -> nodes.block_quote:
        said = texts[place]
        text = f"{said.scope}: " * bool(said.scope) + readable(said.text, said.formulas)
        return nodes.block_quote("", paragraph(f"“{text}” — ", source(place, review)))

    # A sentence that cites few claims is the one that says this very thing.
    supporting.sort(key=lambda each: len({cited.claim for cited in each[1].citations} - {*claims}))
    quoted = {texts[place].text: (place, r) for place, r in supporting if place in texts}
    for place, review in [*quoted.values()][:_MOST_QUOTED]:
        yield quotation(place, review)
    unread = {
        place[0]: (place, r) for place, r in supporting if place[0] not in library.by_document
    }
    for column in (each for each in library.columns.values() if each.claim in claims):
        for name in library.catalog.claims[column.claim].docs:
            unread.setdefault(name, ((name, ""), Review(supports=column.claim)))
    for place, review in unread.values():
        yield paragraph("This is stated in ", source(place, review), ".")
    if not (supporting or unread):
        yield paragraph("No reviewed sentence of the docs promises this.")
    corrections = {review.correction: (place, review) for place, review in objecting}
    for place, review in [*corrections.values()][:_MOST_CORRECTED]:
        is_false = any(each.relation is Relation.CONTRADICTS for each in review.objections)
        verdict = nodes.strong(text=f"The docs are {'wrong' if is_false else 'imprecise'} here")
        yield paragraph(verdict, ", in ", source(place, review), f". {review.correction}")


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
