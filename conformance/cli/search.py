"""`conformance show WORDS`: the claims, sentences and known faults that match best."""

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from conformance.catalog import Catalog, Claim, load_catalog
from conformance.catalog.fault_files import load_faults
from conformance.documents.library import Library
from conformance.errors import UsageError
from conformance.render import terminal
from conformance.render.claims import (
    Entry,
    claim_entry,
    fault_entry,
    print_entries,
    sentence_entry,
)
from conformance.results import ClaimInfo
from conformance.runner.worker import started
from conformance.search import (
    MOST_SHOWN,
    Fields,
    Index,
    claim_fields,
    fault_fields,
    sentence_fields,
)
from conformance.search.words import indexed_terms
from conformance.shipped import Suite

_MOST_SENTENCES = 5
_MOST_FAULTS = 3

Item = TypeVar("Item")


def search(query: str, catalog: Catalog, arguments: argparse.Namespace) -> None:
    if indexed_terms("compile") & indexed_terms(query):  # Otherwise it would repeat core's claims.
        catalog = load_catalog(arguments.specs, {*catalog.suites, Suite.COMPILED})
    indexed, index = claims_index(catalog)
    claims = [indexed[place] for place in index.ranked(query)]
    causes = _ranked(
        load_faults(catalog.folders).worst_of_each_cause,
        lambda fault: fault_fields(fault.cause, fault.summary),
        query,
    )
    sections = {
        "Claims": ([claim_entry(each, catalog.faults) for each in claims], MOST_SHOWN),
        "Sentences of the docs": (_sentences(query, catalog, arguments), _MOST_SENTENCES),
        "Known faults": (list(map(fault_entry, causes)), _MOST_FAULTS),
    }
    if not any(entries for entries, _ in sections.values()):
        raise UsageError(f"nothing matches {query!r}{catalog.suggestion(query)}")
    console = terminal.console()
    for name, (entries, most) in sections.items():
        if entries:
            more = f": the best {most} of {len(entries):,}" * (len(entries) > most)
            print_entries(console, entries[:most], name + more)
    if claims:
        console.print("`conformance show CLAIM` prints its code, and `run -k CLAIM` runs it.")


def claims_index(catalog: Catalog) -> tuple[list[Claim], Index]:
    def fields(claim: Claim) -> Fields:
        info = ClaimInfo(claim.statement, claim.docs, source=claim.source)
        return claim_fields(claim.id, info, () if claim.is_law else claim.cases)

    claims = sorted(catalog.claims.values(), key=lambda each: each.topic)  # As in the page.
    return claims, Index(map(fields, claims))


def _ranked(items: Sequence[Item], fields: Callable[[Item], Fields], query: str) -> list[Item]:
    return [items[place] for place in Index(map(fields, items)).ranked(query)]


def _sentences(query: str, catalog: Catalog, arguments: argparse.Namespace) -> list[Entry]:
    library = Library(catalog, arguments.docs or [])
    try:
        with started(["torch"]) as (worker,):
            library.shelf.fetch_docstrings(worker, locate=False)
    except UsageError as error:
        notice = terminal.one_line(f"no docstring was searched: {error}")
        print(f"conformance: {notice}", file=sys.stderr)
    found = _ranked(library.statements, sentence_fields, query)
    return [sentence_entry(each, library.review_of(each), catalog.faults) for each in found]
