"""Show one statement, with all that it takes to mend or to review it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from conformance.documents.statements import StatementKind
from conformance.documents.status import Blame, Judged, Status
from conformance.passing.statements import IF_NEWER, fails
from conformance.render.terminal import one_line

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def twins(statements: Iterable[Judged]) -> list[list[Judged]]:
    """Those that share a correction, as one group. The most worth fixing comes first."""
    ranked = sorted(statements, key=lambda each: each.rank)
    return list(grouped(ranked, lambda each: each.correction or each.hash).values())


def worth_fixing(statements: Iterable[Judged]) -> list[list[Judged]]:
    """A sentence that is true but for a known bug needs no other words."""
    return twins(s for s in statements if s.blame is Blame.DOCS or (s.blame and not s.known))


def print_text(console: Console, text: str, style: str = "", indent: int = 0) -> None:
    # Left to the terminal to wrap, so that a sentence, a path or a command can be found and copied.
    console.print(Text(" " * indent + one_line(text), style), soft_wrap=True)


def print_statement(
    console: Console, statement: Judged, others: Sequence[Judged] = (), brief: bool = False
) -> None:
    style = "bold red" if fails(statement) else "yellow"
    print_text(console, f"{statement.location}: {heading(statement)}", style)
    found = list(rows(statement, brief))
    places = dict.fromkeys(each.location for each in others if each.location != statement.location)
    if places:
        found.append(("likewise", ", ".join(places)))
    print_rows(console, found)


def print_rows(console: Console, found: Iterable[tuple[str, str]]) -> None:
    for label, text in found:
        console.print(Text(f"  {label:11} {one_line(text)}"), soft_wrap=True)


def heading(statement: Judged) -> str:
    notes = {
        "silent": statement.silent,
        "true but for a bug": statement.blame is Blame.IMPLEMENTATION,
        "new": statement.status is Status.WRONG and not statement.known,
        "likely a fix": statement.likely_fix,
    }
    marks = ", ".join(note for note, applies in notes.items() if applies)
    return f"{statement.status} {statement.kind} in {statement.document}" + f" ({marks})" * bool(
        marks
    )


def rows(statement: Judged, brief: bool = False) -> Iterator[tuple[str, str]]:
    claims = zip(statement.reread, statement.reread_states, strict=False)
    closest = zip(statement.closest, statement.closest_states, strict=False)
    absent = ", ".join(statement.absent)
    found = [
        ("says", _quoted(statement)),
        ("changed", word_diff(statement.was, statement.text) if statement.was else ""),
        *(("cited", f"{claim}: {states}") for claim, states in claims),
        *(("closest", f"{claim}: {states}") for claim, states in closest),
        ("it mends" if statement.likely_fix else "in fact", statement.correction),
        ("replacement", statement.replacement or ""),
        *(("not run", reason) for reason in statement.not_run),
        *(("outdated", reason) for reason in statement.outdated),
    ]
    details = [
        (
            "why",
            "" if statement.reason in statement.not_run + statement.outdated else statement.reason,
        ),
        *(("observed", line) for line in statement.observed),
        ("reproduce", statement.reproduce),
        ("absent", absent and f"the target has no {absent}. {IF_NEWER}"),
        ("hash", statement.hash if _awaits_review(statement) else ""),
    ]
    shown = [(label, text) for label, text in found + details if text]
    return iter(shown[:3] if brief else shown)


def _awaits_review(statement: Judged) -> bool:
    return statement.status is Status.UNREVIEWED or (statement.needs_review and fails(statement))


def word_diff(old: str, new: str) -> str:
    """As `git diff --word-diff` writes it."""
    before, after = old.split(), new.split()
    pieces = []
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        gone, come = " ".join(before[i:j]), " ".join(after[k:m])
        changed = f"[-{gone}-]" * bool(gone) + f"{{+{come}+}}" * bool(come)
        pieces.append(come if tag == "equal" else changed)
    return " ".join(pieces)


def _quoted(statement: Judged) -> str:
    if statement.kind is StatementKind.EXAMPLE:
        code = [line for line in statement.text.split("\n") if "xdoctest:" not in line] or [""]
        return code[0] + (" ..." if code[1:] else "")
    is_placed = statement.kind is StatementKind.CELL or statement.scope.startswith("|")
    return f"[{statement.scope}] " * is_placed + (statement.text or "(empty)")
