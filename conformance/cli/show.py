"""`conformance show`: list the claims, or show one."""

import argparse
import difflib
import re
import shlex

from conformance.catalog import Catalog, Claim, load_catalog
from conformance.cli import options
from conformance.documents.reviews.basis import bases
from conformance.errors import UsageError
from conformance.render.terminal import printable
from conformance.results import Basis, reproduce_command
from conformance.runner.reproducing import reproducer_for
from conformance.runner.scripts import law_reproducer, telling_case
from conformance.runner.suite import run_cases
from conformance.runner.worker import started
from conformance.shipped import Suite, suite_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("claim", nargs="?", metavar="CLAIM", help="a claim's id, or a topic")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--repro", action="store_true", help="print a standalone script")
    form.add_argument("--issue", action="store_true", help="run it, and print a bug report")
    parser.add_argument(
        "--case", metavar="NAME", help="one case, such as linalg.det/singular of a law"
    )
    parser.add_argument("--target", metavar="T", help="what the script loads (default: torch)")
    options.add_docs(parser)
    options.add_specs(parser)


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    if named := re.fullmatch(r"(\S+) \[(.+)\]", arguments.claim or ""):  # As results say.
        arguments.claim, arguments.case = named.groups()
    form = "--issue" if arguments.issue else "--repro" if arguments.repro else ""
    if arguments.target and not form:
        raise UsageError("--target goes with --repro or --issue")
    suites = {Suite.CORE, suite_of(arguments.claim)} if arguments.claim else set(Suite)
    catalog = load_catalog(arguments.specs, suites)
    takes_case = arguments.issue or (form and catalog.claim(arguments.claim or "").is_law)
    if arguments.case and not takes_case:
        raise UsageError("--case goes with --repro and a law, or with --issue")
    listed = [claim for claim in catalog.claims.values() if arguments.claim in (None, claim.topic)]
    if listed and arguments.claim not in catalog.claims:
        if form:
            raise UsageError(f"{form} needs the id of one claim, such as {listed[0].id}")
        text = "".join(f"{claim.id}  {claim.statement}\n" for claim in listed)
    else:
        claim = catalog.claim(arguments.claim)
        basis = bases(catalog)[claim.id]
        if arguments.issue:
            text = _issue(claim, catalog, arguments)
        elif not arguments.repro:
            text = _description(claim, basis, catalog)
        elif claim.is_law:
            text = _measured_reproducer(claim, catalog, arguments.case, arguments.target)
        else:
            text = reproducer_for(claim, basis, arguments.target)
    print(printable(text), end="")
    return 0


def _issue(claim: Claim, catalog: Catalog, arguments: argparse.Namespace) -> str:
    from conformance.cli.issue import find
    from conformance.render.issue import issue_markdown

    if arguments.case is not None:
        cases = _cases_named(claim, arguments.case)
    else:
        cases = [telling_case(claim, catalog)] if claim.is_law else list(claim.cases)
    with started([arguments.target or "torch"]) as (worker,):
        return issue_markdown(find(worker, catalog, claim, cases, arguments.docs or []))


def _measured_reproducer(
    claim: Claim, catalog: Catalog, text: str | None, target: str | None
) -> str:
    case = telling_case(claim, catalog) if text is None else _cases_named(claim, text)[0]
    with started([target or "torch"]) as (worker,):
        (result,) = run_cases(worker, catalog, [(claim, case)]).results
        return law_reproducer(worker, claim, result)


def _cases_named(claim: Claim, text: str) -> list[str]:
    """An operator's name alone stands for its cases."""
    if text in claim.cases:
        return [text]
    own = [case for case in claim.cases if f"{text}/".startswith(f"{claim.role(case).subject}/")]
    if own and claim.role(own[0]).subject == text:
        return own
    close = own or difflib.get_close_matches(text, claim.cases)
    raise UsageError(f"{claim.id} has no case {text!r}" + f"; try {', '.join(close)}" * bool(close))


def _cases(claim: Claim) -> str:
    if not claim.is_law:
        return ", ".join(claim.cases)
    operators = {claim.role(case).subject for case in claim.cases}
    return f"{len(claim.cases):,} of {len(operators)} operators, such as {claim.cases[0]}"


def _description(claim: Claim, basis: Basis, catalog: Catalog) -> str:
    faults = [fault for fault in catalog.faults if fault.claim == claim.id]
    folder = catalog.own_folder(claim)
    specs = f" --specs {shlex.quote(folder)}" * bool(folder)
    rows = [
        ("basis", basis),
        ("docs", ", ".join(claim.docs)),
        ("cases", _cases(claim)),
        ("source", claim.location),
        *(("known fault", text) for text in dict.fromkeys(fault.summary for fault in faults)),
        ("reproduce", reproduce_command(claim.id, "CASE" * claim.is_law) + specs),
    ]
    table = "".join(f"  {label:12}{text}\n" for label, text in rows if text)
    return f"{claim.id}\n  {claim.statement}\n{table}\n{claim.source}\n"
