"""What `conformance review` prints, as plain lines."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from conformance.documents.library import Library
from conformance.documents.reviews import Review
from conformance.documents.reviews.carrying import Rewording
from conformance.documents.reviews.suggesting import ClaimFinder, skeleton
from conformance.documents.statements import Statement, StatementKind
from conformance.render.documents.statements import grouped, word_diff
from conformance.render.terminal import one_line, printable

_MOST_ADVISED = 10  # A longer list is a backlog, which advice would only bury.


def statement_lines(statements: Sequence[Statement], library: Library) -> Iterator[str]:
    new = list(filter(library.is_unreviewed, statements))
    finder = ClaimFinder(library) if 0 < len(new) <= _MOST_ADVISED else None
    closest = {each.hash: finder.closest(each) for each in new} if finder else {}
    for (document, file), in_file in groupby(statements, lambda each: (each.document, each.file)):
        yield one_line(f"# {document} ({file})" if file else f"# {document}")
        for section, in_section in groupby(in_file, lambda each: each.section):
            if section:
                yield one_line(f"## {section}")
            for statement in in_section:
                yield from _lines(statement, library.review_of(statement))
                for claim in closest.get(statement.hash, ()):
                    yield "    closest: " + one_line(f"{claim.id}: {claim.statement}")
    if closest:
        yield "\n" + printable(skeleton(min(new, key=lambda each: len(closest[each.hash]))))


def _lines(statement: Statement, review: Review | None) -> Iterator[str]:
    kind = "" if statement.kind is StatementKind.SENTENCE else f"({statement.kind}) "
    scope = f"[{statement.scope}] " if statement.scope else ""
    text = statement.text.replace("\n", "\n    ") or "(empty)"
    yield printable(f"{statement.hash} {statement.line or '-'} {kind}{scope}{text}")
    for key, value in msgspec.to_builtins(review).items() if review else ():
        yield "    -> " + one_line(f"{key}: {', '.join(value) if type(value) is list else value}")


def rewording_lines(found: Sequence[Rewording]) -> Iterator[str]:
    """The carried ones first. A change that several docstrings share is shown once."""
    ordered = sorted(found, key=lambda each: not each.is_carried)
    twins = grouped(ordered, lambda each: (each.old.text, each.new.text, each.is_carried))
    for (old, new, review, is_carried), *others in twins.values():
        more = f" and {len(others)} more" if others else ""
        outcome = "carried" if is_carried else "not carried"
        yield one_line(f"{outcome}: {new.hash} {new.location}{more}")
        if old.scope != new.scope:
            yield "    " + one_line(f"moved from [{old.scope}] to [{new.scope}]")
        yield "    " + one_line(word_diff(old.text, new.text))
        yield "    -> " + one_line(review.gist)
