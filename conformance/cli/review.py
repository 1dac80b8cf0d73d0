"""`conformance review`: list the statements that nobody has reviewed, or record reviews."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from conformance import files
from conformance.catalog import Catalog, load_catalog
from conformance.cli import options
from conformance.documents import citations, reviewing
from conformance.documents.citations import Reviews
from conformance.documents.docstrings import fetch_docstrings, split_docstring
from conformance.documents.pages import read_pages
from conformance.documents.reviews import KEYS, Relation, Review, parse_review, review_data
from conformance.documents.statements import Kind, Statement, is_page
from conformance.documents.tables import load_columns
from conformance.errors import UsageError
from conformance.render.terminal import one_line, printable
from conformance.runner.suite import started

Changes = list[tuple[Statement, Review | None]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default="torch", help="whose docstrings (default: torch)")
    options.add_docs(parser)
    options.add_specs(parser)
    parser.add_argument(
        "--document",
        action="append",
        default=[],
        metavar="NAME",
        help="only this document, and the docstrings beneath it",
    )
    parser.add_argument("--all", action="store_true", help="list reviewed statements too")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("hash", nargs="?", metavar="HASH", help="the statement to review")
    subject.add_argument("--section", metavar="TITLE", help="all that is unreviewed in a section")
    subject.add_argument(
        "--batch", metavar="FILE", help="a TOML file of HASH = {...} reviews, or - for stdin"
    )
    review = parser.add_argument_group("the review, which is stored in the last --specs folder")
    for relation in Relation:
        review.add_argument(
            f"--{relation}", action="append", metavar="CLAIM", help="a claim, or 'CLAIM [CASE]'"
        )
    review.add_argument("--untestable", metavar="REASON", help="it states no behaviour to test")
    review.add_argument("--correction", metavar="TEXT", help="what is true, in your own words")
    review.add_argument("--silent", action="store_true", help="it hides a silent wrong gradient")
    review.add_argument("--fixed", action="store_true", help="upstream has already mended it")
    review.add_argument("--forget", action="store_true", help="remove the statement's review")


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    entry = {key: value for key in KEYS if (value := getattr(arguments, key, None))}
    _check_usage(arguments, entry)
    catalog = load_catalog(arguments.specs)
    reviews = citations.load_reviews(catalog.folders)
    statements = _read(arguments, catalog, reviews)
    open_hashes = reviewing.unreviewed(statements, reviews, load_columns(catalog.folders))
    if arguments.section:
        statements = reviewing.in_section(statements, arguments.section)
    if entry or arguments.batch or arguments.forget:
        changes = _changes(arguments, entry, statements, open_hashes)
        _record(changes, catalog, (arguments.specs or catalog.folders)[-1])
    elif arguments.hash:
        by_hash = {statement.hash: statement for statement in statements}
        _list([reviewing.with_hash(by_hash, arguments.hash)], reviews, open_hashes, True)
    else:
        _list(statements, reviews, open_hashes, arguments.all)
    return 0


def _check_usage(arguments: argparse.Namespace, entry: dict[str, object]) -> None:
    if arguments.forget and (entry or not arguments.hash):
        raise UsageError("--forget takes a HASH and no review")
    if arguments.section and entry.keys() - {"untestable"}:
        raise UsageError("a section can only be marked --untestable; cite claims by HASH")
    if entry and not (arguments.hash or arguments.section):
        raise UsageError("a review on the command line needs the HASH of its statement")


def _read(arguments: argparse.Namespace, catalog: Catalog, reviews: Reviews) -> list[Statement]:
    statements = read_pages(arguments.docs, citations.known_pages(catalog, reviews))
    names = arguments.document
    if not (arguments.section and statements) and not (names and all(map(is_page, names))):
        with started([arguments.target]) as (worker,):
            docstrings = fetch_docstrings(worker, citations.named_documents(catalog, reviews))
        statements += [each for found in docstrings.found for each in split_docstring(found)]
    return reviewing.in_documents(statements, names)


def _changes(
    arguments: argparse.Namespace,
    entry: dict[str, object],
    statements: Sequence[Statement],
    open_hashes: set[str],
) -> Changes:
    by_hash = {statement.hash: statement for statement in statements}
    if arguments.batch:
        return [
            (reviewing.with_hash(by_hash, key), parse_review(value, key))
            for key, value in _read_batch(arguments.batch).items()
        ]
    review = None if arguments.forget else parse_review(entry, "the review")
    if arguments.section:
        return [(each, review) for each in by_hash.values() if each.hash in open_hashes]
    return [(reviewing.with_hash(by_hash, arguments.hash), review)]


def _read_batch(name: str) -> dict[str, object]:
    if name != "-":
        return files.read_toml(Path(name))
    try:
        return files.parse_toml(sys.stdin.buffer.read().decode("utf-8-sig"), Path("stdin"))
    except UnicodeDecodeError:
        raise UsageError("stdin: not UTF-8 text") from None


def _record(changes: Changes, catalog: Catalog, folder: Path) -> None:
    """Nothing is written unless every review is valid."""
    by_document: dict[str, dict[str, Review | None]] = {}
    for statement, review in changes:
        stored = review and reviewing.checked(review, statement, catalog)
        by_document.setdefault(statement.document, {})[statement.hash] = stored
    for document, reviews in by_document.items():
        path = citations.save_reviews(folder, document, reviews)
        print(one_line(f"{len(reviews)} recorded in {path}"))
    if not changes:
        print("nothing to record")


def _list(
    statements: Sequence[Statement], reviews: Reviews, open_hashes: set[str], everything: bool
) -> None:
    first: dict[str, Statement] = {}
    distinct = [each for each in statements if first.setdefault(each.hash, each) is each]
    listed = [each for each in distinct if everything or each.hash in open_hashes]
    for (document, file), in_file in groupby(listed, lambda each: (each.document, each.file)):
        print(one_line(f"# {document} ({file})" if file else f"# {document}"))
        for section, in_section in groupby(in_file, lambda each: each.section):
            if section:
                print(one_line(f"## {section}"))
            for statement in in_section:
                review = reviews.get(document, {}).get(statement.hash)
                print(*_lines(statement, review), sep="\n")
    print(f"{sum(each.hash in open_hashes for each in distinct)} unreviewed")


def _lines(statement: Statement, review: Review | None) -> Iterator[str]:
    kind = "" if statement.kind is Kind.SENTENCE else f"({statement.kind}) "
    scope = f"[{statement.scope}] " if statement.scope else ""
    text = statement.text.replace("\n", "\n    ") or "(empty)"
    yield printable(f"{statement.hash} {statement.line or '-'} {kind}{scope}{text}")
    for key, value in review_data(review).items() if review else ():
        yield "    -> " + one_line(f"{key}: {', '.join(value) if type(value) is list else value}")
