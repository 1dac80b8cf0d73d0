"""`conformance show`: list or search the claims, or show one."""

import argparse
import difflib
import re
import shlex

from conformance.catalog import Catalog, Claim, load_catalog
from conformance.catalog.fault_files import load_faults
from conformance.cli import options
from conformance.documents.reviews.basis import bases
from conformance.errors import UsageError
from conformance.render import terminal
from conformance.render.claims import fault_entry, print_entries, refutation
from conformance.render.terminal import printable
from conformance.results import Basis, reproduce_command, topic_of
from conformance.runner.reproducing import reproducer_for
from conformance.runner.scripts import law_reproducer, telling_case
from conformance.runner.suite import run_cases
from conformance.runner.worker import started
from conformance.shipped import Suite, suite_of

_AS_A_TYPO = 0.85  # How like an id a text must be.


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="WORDS", help="a claim's id, a topic, or words to search for"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--repro", action="store_true", help="print a standalone script")
    form.add_argument("--issue", action="store_true", help="run it, and print a bug report")
    form.add_argument("--faults", action="store_true", help="list the known faults, worst first")
    parser.add_argument(
        "--case", metavar="NAME", help="one case, such as linalg.det/singular of a law"
    )
    parser.add_argument("--target", metavar="T", help="what the script loads (default: torch)")
    options.add_docs(parser)
    options.add_specs(parser)


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    name = " ".join(arguments.words).strip()
    if named := re.fullmatch(r"(\S+) \[(.+)\]", name):  # As results say.
        name, arguments.case = named.groups()
    form = "--issue" if arguments.issue else "--repro" if arguments.repro else ""
    if arguments.target and not form:
        raise UsageError("--target goes with --repro or --issue")
    if arguments.faults and name:
        raise UsageError("--faults lists them all; `conformance show WORDS` searches them")
    suites = {Suite.CORE, suite_of(name)} if name or arguments.faults else set(Suite)
    catalog = load_catalog(arguments.specs, suites)
    listed = [claim for claim in catalog.claims.values() if name in ("", claim.topic)]
    if form and listed and name not in catalog.claims:
        raise UsageError(f"{form} needs the id of one claim, such as {listed[0].id}")
    if arguments.case and not (
        arguments.issue or (form and catalog.claim(name).is_scripted_by_case)
    ):
        raise UsageError("--case goes with --repro and a law, or with --issue")
    if arguments.faults:
        causes = load_faults(catalog.folders).worst_of_each_cause
        print_entries(terminal.console(), map(fault_entry, causes))
    elif listed and name not in catalog.claims:
        print(printable("".join(_line(claim, catalog) for claim in listed)), end="")
    elif form or _is_meant_as_an_id(name, catalog):
        print(printable(_about(catalog.claim(name), catalog, arguments)), end="")
    else:
        from conformance.cli.search import search

        search(name, catalog, arguments)
    return 0


def _is_meant_as_an_id(name: str, catalog: Catalog) -> bool:
    """PyTorch's own names, such as sparse.mm or func.grad_and_value, may start with a topic too."""
    alike = [id for id in catalog.claims if topic_of(id) == topic_of(name)]
    return name in alike or (
        "_" not in name and bool(difflib.get_close_matches(name, alike, 1, _AS_A_TYPO))
    )


def _line(claim: Claim, catalog: Catalog) -> str:
    """The mark stands on the claim's own line, so that grep keeps it."""
    refuted = refutation(claim, catalog.faults)
    return f"{claim.id}  {f'[{refuted}]  ' * bool(refuted)}{claim.statement}\n"


def _about(claim: Claim, catalog: Catalog, arguments: argparse.Namespace) -> str:
    if arguments.issue:
        return _issue(claim, catalog, arguments)
    basis = bases(catalog)[claim.id]
    if not arguments.repro:
        return _description(claim, basis, catalog)
    if claim.is_scripted_by_case:
        return _measured_reproducer(claim, catalog, arguments.case, arguments.target)
    return reproducer_for(claim, basis, arguments.target)


def _issue(claim: Claim, catalog: Catalog, arguments: argparse.Namespace) -> str:
    from conformance.cli.issue import find
    from conformance.render.issue import issue_markdown

    if arguments.case is not None:
        cases = _cases_named(claim, arguments.case)
    else:
        cases = [telling_case(claim, catalog)] if claim.is_scripted_by_case else list(claim.cases)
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
    if text in claim.cases or text in claim.arguments:
        return [text]
    own = [case for case in claim.cases if f"{text}/".startswith(f"{claim.role(case).subject}/")]
    if own and claim.role(own[0]).subject == text:
        return own
    close = own or difflib.get_close_matches(text, claim.cases)
    raise UsageError(f"{claim.id} has no case {text!r}" + f"; try {', '.join(close)}" * bool(close))


def _cases(claim: Claim) -> str:
    if not claim.is_scripted_by_case:
        return ", ".join(claim.cases)
    operators = {claim.role(case).subject for case in claim.cases}
    whose = f" of {len(operators)} operators" * claim.is_law
    return f"{len(claim.cases):,}{whose}, such as {claim.cases[0]}"


def _description(claim: Claim, basis: Basis, catalog: Catalog) -> str:
    faults = catalog.faults.of(claim.id)
    folder = catalog.own_folder(claim)
    specs = f" --specs {shlex.quote(folder)}" * bool(folder)
    rows = [
        ("basis", basis),
        ("docs", ", ".join(claim.docs)),
        ("cases", _cases(claim)),
        ("source", claim.location),
        *(("known fault", text) for text in dict.fromkeys(fault.summary for fault in faults)),
        ("reproduce", reproduce_command(claim.id, "CASE" * claim.is_scripted_by_case) + specs),
    ]
    table = "".join(f"  {label:12}{text}\n" for label, text in rows if text)
    said = "\n  ".join(filter(None, [claim.statement, refutation(claim, catalog.faults)]))
    return f"{claim.id}\n  {said}\n{table}\n{claim.source}\n"
