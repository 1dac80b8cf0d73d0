"""`conformance review`: list the statements that nobody has reviewed, or record reviews."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from conformance import files, schema
from conformance.catalog import Catalog, load_catalog
from conformance.cli import options
from conformance.cli.collisions import refuse_unfit_copies
from conformance.documents.library import Library
from conformance.documents.reviews import Relation, Review, recording
from conformance.documents.reviews.carrying import rewordings
from conformance.documents.reviews.rewording import with_refutations
from conformance.documents.reviews.storage import load_reviews, parse_review, save_reviews
from conformance.documents.statements import Statement, is_page
from conformance.errors import UsageError
from conformance.render.documents.reviews import rewording_lines, statement_lines
from conformance.render.terminal import one_line
from conformance.runner.worker import started
from conformance.shipped import Suite

_MOST_FILES_NAMED = 5

Reviewed = list[tuple[Statement, Review]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", default="torch", help="whose docstrings (default: torch)")
    options.add_docs(parser)
    options.add_since(parser, "only the statements that this older copy of --docs lacks")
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
    subject.add_argument(
        "--carry",
        action="store_true",
        help="give each statement that was reworded --since then its old review, if only its "
        "spelling, punctuation, articles or markup changed",
    )
    parser.add_argument(
        "--accept",
        action="extend",
        nargs="+",
        default=[],
        metavar="HASH",
        help="with --carry: you have read this rewording, and it means the same",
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
    review.add_argument(
        "--follows", action="append", metavar="OLD", help="it rewords this false statement"
    )
    review.add_argument(
        "--drops", action="append", metavar="OLD", help="the refutation of OLD does not apply to it"
    )
    review.add_argument("--forget", action="store_true", help="remove the statement's review")


def execute(arguments: argparse.Namespace) -> int:
    options.apply_settings(arguments)
    keys = Review.__struct_fields__
    given = ((key, getattr(arguments, key, None)) for key in keys)
    entry = {key: value for key, value in given if value is not None and value is not False}
    is_recording = bool(entry or arguments.batch or arguments.forget or arguments.carry)
    _check_usage(arguments, entry, is_recording)
    folder = arguments.specs[-1] if arguments.specs else None
    catalog = load_catalog(arguments.specs, set(Suite), folder)
    if folder and arguments.forget:
        _forget(arguments.hash, folder)
        return 0
    library = _library(catalog, arguments)
    statements = _read(arguments, library)
    old = library.shelf.read([arguments.since]) if arguments.since else []
    if arguments.since:
        before = {each.hash for each in old}
        asked = filter(library.shelf.was_asked_for, statements.values())
        statements = {each.hash: each for each in asked if each.hash not in before}
    if folder and arguments.carry:
        _carry(statements, old, arguments.accept, library, folder)
    elif folder and is_recording:
        _record(_reviewed(arguments, entry, statements, library), library, folder)
    elif arguments.hash:
        _list([recording.with_hash(statements, arguments.hash)], library, everything=True)
    else:
        _list(list(statements.values()), library, arguments.all)
    return 0


def _check_usage(
    arguments: argparse.Namespace, entry: dict[str, object], is_recording: bool
) -> None:
    for name in ("hash", "section", "batch"):
        if getattr(arguments, name) == "":
            raise UsageError(f"the {name} is empty")
    if arguments.since:
        refuse_unfit_copies(arguments)
    if arguments.carry and (entry or not arguments.since):
        raise UsageError("--carry takes --docs NEW and --since OLD, and no review")
    if arguments.accept and not arguments.carry:
        raise UsageError("--accept goes with --carry")
    if arguments.forget and (entry or not arguments.hash):
        raise UsageError("--forget takes a HASH and no review")
    if arguments.section and entry.keys() - {"untestable", "unchecked", "drops"}:
        raise UsageError("a section can only be --untestable or --unchecked; cite claims by HASH")
    if entry and not (arguments.hash or arguments.section):
        raise UsageError("a review on the command line needs the HASH of its statement")
    if arguments.replace and len(dict(arguments.replace)) < len(arguments.replace):
        raise UsageError("--replace names the same words twice")
    if is_recording and not arguments.specs:
        raise UsageError(
            "a review needs a folder of your own, since the next install would erase it from the "
            "package; give --specs DIR, or set specs in [tool.conformance]"
        )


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


def _reviewed(
    arguments: argparse.Namespace,
    entry: dict[str, object],
    statements: dict[str, Statement],
    library: Library,
) -> Reviewed:
    try:
        if arguments.batch:
            return [
                (recording.with_hash(statements, key), parse_review(value, key))
                for key, value in _read_batch(arguments.batch).items()
            ]
        if "replace" in entry:
            entry["replace"] = dict(arguments.replace)
        review = schema.convert(entry, Review)
    except schema.Mismatch as error:
        raise UsageError(f"{arguments.batch}: {error}" if arguments.batch else str(error)) from None
    if arguments.section:
        return [(each, review) for each in statements.values() if library.is_unreviewed(each)]
    return [(recording.with_hash(statements, arguments.hash), review)]


def _read_batch(name: str) -> dict[str, object]:
    path = Path("stdin" if name == "-" else name)
    text = files.as_text(sys.stdin.buffer.read(), path) if name == "-" else files.read_text(path)
    if batch := files.parse_toml(text, path):
        return batch
    raise UsageError(f"{path}: holds no review")


def _record(given: Reviewed, library: Library, folder: Path) -> None:
    """Nothing is written unless every review is valid, and would take effect."""
    folders = [each.resolve() for each in library.catalog.folders]
    overruling = load_reviews(folders[folders.index(folder.resolve()) + 1 :])
    reviewed = with_refutations(given, library)
    changes: dict[str, dict[str, Review]] = {}
    for statement, review in reviewed:
        own = changes.setdefault(statement.document, {})
        if statement.hash in own:
            raise UsageError(f"the batch reviews {statement.hash} twice; keep one of the two")
        if statement.hash in overruling.get(statement.document, {}):
            raise UsageError(f"{statement.hash}: another --specs folder overrules {folder} on it")
        own[statement.hash] = recording.checked(review, statement, library.catalog)
    counts = save_reviews(folder, changes)
    if len(counts) > _MOST_FILES_NAMED:
        counts = {folder / "citations": len(reviewed)}
    for path, count in counts.items():
        print(one_line(f"{count} recorded in {path}"))
    for statement, review in reviewed:
        known = library.reviews.get(statement.document, {})
        kept = (each for each in review.follows if each not in review.drops and review.citations)
        for old in (each for each in kept if recording.refuting(known[each], library.catalog)):
            print(
                f"{statement.hash} rewords {old}, which was known to be false, and keeps that "
                f"refutation; if it no longer applies, review it again with --drops {old}"
            )
    if not changes:
        print("nothing to record")


def _carry(
    statements: dict[str, Statement],
    old: Sequence[Statement],
    accepted: Sequence[str],
    library: Library,
    folder: Path,
) -> None:
    found = rewordings(statements.values(), old, accepted, library)
    for line in rewording_lines(found):
        print(line)
    given = [(each.new, each.review) for each in found if each.is_carried]
    _record(given, library, folder)
    reworded = {each.new.hash for each in found}
    new = [s for s in statements.values() if library.is_unreviewed(s) and s.hash not in reworded]
    if new:
        print("These have no review to carry:")
        print(*statement_lines(new, library), sep="\n")
    if asked := len(found) - len(given):
        print(
            f"{asked} may have changed in meaning. Add --accept HASH for each that has not, and "
            "review the others anew."
        )
    print(f"{len(given)} carried, {asked + len(new)} unreviewed")


def _forget(prefix: str, folder: Path) -> None:
    """It reads no document, since the statement may well be gone."""
    held = {hash: (name, hash) for name, own in load_reviews([folder]).items() for hash in own}
    document, hash = recording.with_hash(held, prefix, f"{folder} holds no review of {prefix}")
    for path in save_reviews(folder, {document: {hash: None}}):
        print(one_line(f"{hash} removed from {path}"))


def _list(statements: Sequence[Statement], library: Library, everything: bool) -> None:
    listed = [each for each in statements if everything or library.is_unreviewed(each)]
    for line in statement_lines(listed, library):
        print(line)
    print(f"{sum(map(library.is_unreviewed, statements))} unreviewed")
