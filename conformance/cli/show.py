"""`conformance show`: list the claims, or show one."""

import argparse

from conformance.catalog import Catalog, Claim, load_catalog
from conformance.catalog.reproducer import reproducer
from conformance.catalog.shipped import Suite, suite_of
from conformance.cli import options
from conformance.documents.reviews.basis import bases
from conformance.errors import UsageError
from conformance.render.terminal import printable
from conformance.results import Basis


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("claim", nargs="?", metavar="CLAIM", help="a claim's id, or a topic")
    parser.add_argument("--repro", action="store_true", help="print a standalone script")
    options.add_specs(parser)


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    suites = {Suite.CORE, suite_of(arguments.claim)} if arguments.claim else set(Suite)
    catalog = load_catalog(arguments.specs, suites)
    listed = [claim for claim in catalog.claims.values() if arguments.claim in (None, claim.topic)]
    if listed and arguments.claim not in catalog.claims:
        if arguments.repro:
            raise UsageError(f"--repro needs the id of one claim, such as {listed[0].id}")
        text = "".join(f"{claim.id}  {claim.statement}\n" for claim in listed)
    else:
        claim = catalog.claim(arguments.claim)
        basis = bases(catalog)[claim.id]
        text = reproducer(claim, basis) if arguments.repro else _description(claim, basis, catalog)
    print(printable(text), end="")
    return 0


def _description(claim: Claim, basis: Basis, catalog: Catalog) -> str:
    faults = [fault for fault in catalog.faults if fault.claim == claim.id]
    rows = [
        ("basis", basis),
        ("docs", ", ".join(claim.docs)),
        ("cases", ", ".join(claim.cases)),
        ("source", claim.location),
        *(("known fault", fault.summary) for fault in faults),
        ("reproduce", f"conformance show {claim.id} --repro"),
    ]
    table = "".join(f"  {label:12}{text}\n" for label, text in rows if text)
    return f"{claim.id}\n  {claim.statement}\n{table}\n{claim.source}\n"
