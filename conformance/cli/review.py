"""`conformance review`: list the statements that nobody has reviewed, or record reviews."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import msgspec

from conformance import files, schema
from conformance.catalog import Catalog, load_catalog
from conformance.cli import options
from conformance.documents.library import Library
from conformance.documents.reviews import Relation, Review, recording
from conformance.documents.reviews.storage import parse_review, save_reviews
from conformance.documents.statements import Statement, StatementKind, is_page
from conformance.errors import UsageError
from conformance.render.terminal import one_line, printable
from conformance.runner.worker import started
from conformance.shipped import Suite

Changes = list[tuple[Statement, Review | None]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default="torch", help="whose docstrings (default: torch)")
    options.add_docs(parser)
    options.add_package(parser)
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
    review.add_argument("--unchecked", metavar="REASON", help="it is testable, but has no claim")
    review.add_argument("--correction", metavar="TEXT", help="what is true, in your own words")
    review.add_argument(
        "--replace", nargs=2, action="append", metavar=("OLD", "NEW"), help="words to change in it"
    )
    review.add_argument("--rewrite", metavar="TEXT", help="the whole statement as it should read")
    review.add_argument(
        "--raises", metavar="CLASS", help="the error that its code is meant to show"
    )
    review.add_argument("--harm", type=int, metavar="N", help="how much it matters, from 1 to 5")
    review.add_argument("--silent", action="store_true", help="it hides a silent wrong gradient")
    review.add_argument("--fixed", action="store_true", help="upstream has already mended it")
    review.add_argument("--forget", action="store_true", help="remove the statement's review")


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    keys = Review.__struct_fields__
    entry = {key: value for key in keys if (value := getattr(arguments, key, None))}
    _check_usage(arguments, entry)
    folder = arguments.specs[-1] if arguments.specs else None
    library = _library(load_catalog(arguments.specs, set(Suite), folder), arguments)
    statements = _read(arguments, library)
    if entry or arguments.batch or arguments.forget:
        changes = _changes(arguments, entry, statements, library)
        _record(changes, library.catalog, folder or library.catalog.folders[0])
    elif arguments.hash:
        _list([recording.with_hash(statements, arguments.hash)], library, everything=True)
    else:
        _list(list(statements.values()), library, arguments.all)
    return 0


def _check_usage(arguments: argparse.Namespace, entry: dict[str, object]) -> None:
    if arguments.forget and (entry or not arguments.hash):
        raise UsageError("--forget takes a HASH and no review")
    if arguments.section and entry.keys() - {"untestable", "unchecked"}:
        raise UsageError("a section can only be --untestable or --unchecked; cite claims by HASH")
    if entry and not (arguments.hash or arguments.section):
        raise UsageError("a review on the command line needs the HASH of its statement")


def _library(catalog: Catalog, arguments: argparse.Namespace) -> Library:
    """A --document that is neither PyTorch's nor a page is taken to be in a library."""
    library = Library(catalog, arguments.docs, arguments.packages, not arguments.packages)
    pages = {each.document for each in library.shelf.pages}
    pages |= {name for name in library.shelf.known if is_page(name)}
    tops = {name.partition(".")[0] for name in arguments.document if name not in pages}
    unread = [name for name in sorted(tops - {"torch"}) if name.isidentifier()]
    return (
        Library(catalog, arguments.docs, unread) if unread and not arguments.packages else library
    )


def _read(arguments: argparse.Namespace, library: Library) -> dict[str, Statement]:
    """The statements that the options choose, each once, by hash."""
    names = arguments.document
    pages = {each.document for each in library.shelf.pages}
    if not (arguments.section and pages) and not (names and pages.issuperset(names)):
        with started([arguments.target]) as (worker,):
            library.shelf.fetch_docstrings(worker)
        library.refuse_unread_packages()
    statements = recording.in_documents(library.statements, names)
    if arguments.section:
        statements = recording.in_section(statements, arguments.section)
    by_hash: dict[str, Statement] = {}
    for statement in statements:
        by_hash.setdefault(statement.hash, statement)
    return by_hash


def _changes(
    arguments: argparse.Namespace,
    entry: dict[str, object],
    statements: dict[str, Statement],
    library: Library,
) -> Changes:
    try:
        if arguments.batch:
            return [
                (recording.with_hash(statements, key), parse_review(value, key))
                for key, value in _read_batch(arguments.batch).items()
            ]
        if "replace" in entry:
            entry["replace"] = dict(arguments.replace)
        review = None if arguments.forget else schema.convert(entry, Review)
    except schema.Mismatch as error:
        raise UsageError(f"{arguments.batch}: {error}" if arguments.batch else str(error)) from None
    if arguments.section:
        return [(each, review) for each in statements.values() if library.is_unreviewed(each)]
    return [(recording.with_hash(statements, arguments.hash), review)]


def _read_batch(name: str) -> dict[str, object]:
    path = Path("stdin" if name == "-" else name)
    text = files.as_text(sys.stdin.buffer.read(), path) if name == "-" else files.read_text(path)
    return files.parse_toml(text, path)


def _record(changes: Changes, catalog: Catalog, folder: Path) -> None:
    """Nothing is written unless every review is valid."""
    by_document: dict[str, dict[str, Review | None]] = {}
    for statement, review in changes:
        stored = review and recording.checked(review, statement, catalog)
        by_document.setdefault(statement.document, {})[statement.hash] = stored
    for document, reviews in by_document.items():
        path = save_reviews(folder, document, reviews)
        print(one_line(f"{len(reviews)} recorded in {path}"))
    if not changes:
        print("nothing to record")


def _list(statements: Sequence[Statement], library: Library, everything: bool) -> None:
    listed = [each for each in statements if everything or library.is_unreviewed(each)]
    for (document, file), in_file in groupby(listed, lambda each: (each.document, each.file)):
        print(one_line(f"# {document} ({file})" if file else f"# {document}"))
        for section, in_section in groupby(in_file, lambda each: each.section):
            if section:
                print(one_line(f"## {section}"))
            for statement in in_section:
                print(*_lines(statement, library.review_of(statement)), sep="\n")
    print(f"{sum(map(library.is_unreviewed, statements))} unreviewed")


def _lines(statement: Statement, review: Review | None) -> Iterator[str]:
    kind = "" if statement.kind is StatementKind.SENTENCE else f"({statement.kind}) "
    scope = f"[{statement.scope}] " if statement.scope else ""
    text = statement.text.replace("\n", "\n    ") or "(empty)"
    yield printable(f"{statement.hash} {statement.line or '-'} {kind}{scope}{text}")
    for key, value in msgspec.to_builtins(review).items() if review else ():
        yield "    -> " + one_line(f"{key}: {', '.join(value) if type(value) is list else value}")
