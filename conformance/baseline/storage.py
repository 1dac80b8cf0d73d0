"""The baseline file: sorted TOML that people review and edit."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import field

from conformance import files
from conformance.baseline import Baseline, Entry, Expectations
from conformance.results import Verdict, case_name
from conformance.schema import Mismatch, Record

_HEADING = "# A baseline of `conformance run`. Your reasons and comments survive --update-baseline."
_COVERED = "# The cases that were run. One with no entry above is expected to hold."


class _Expected(Record, frozen=True):
    target: str
    claim: str
    verdict: Literal["refuted", "unsupported", "error", "skipped"]
    case: str = ""
    observed: tuple[str, ...] = ()
    reason: str = ""


class _File(Record, frozen=True):
    format: int
    partial: tuple[str, ...] = ()
    expected: tuple[_Expected, ...] = ()
    covered: dict[str, frozenset[str]] = field(default_factory=dict)


def load_baseline(
    path: Path, exists: Callable[[str], bool] = lambda name: True, to_edit: bool = False
) -> Baseline:
    """`exists` knows the names of today's cases. Comments are read only `to_edit` the file."""
    stored = files.read_toml(path, _File)
    comments = _comments(files.read_text(path)) if to_edit else {}
    entries: dict[str, dict[str, Entry]] = {target: {} for target in stored.covered}
    with files.naming_the_line(path, "expected"):
        for index, each in enumerate(stored.expected):
            name = case_name(each.claim, each.case)
            if each.target not in entries:
                raise Mismatch(f"[covered] has no target {each.target!r}", [index, "target"])
            if name in entries[each.target]:
                raise Mismatch(f"a second entry for {name}", [index, "claim"])
            if not (exists(name) or name in stored.covered[each.target]):
                raise Mismatch(f"there is no case called {name}", [index, "claim"])
            notes = (each.reason, tuple(comments.get(index, ())))
            entry = Entry(each.claim, each.case, Verdict(each.verdict), each.observed, *notes)
            entries[each.target][name] = entry
    targets = {
        name: Expectations(stored.covered[name], entries[name], name in stored.partial)
        for name in entries
    }
    return Baseline(targets, tuple(comments.get(None, ())))


def _comments(text: str) -> dict[int | None, list[str]]:
    """By the index of their entry, or None. One on its own line goes with what follows it."""
    import tomlkit

    comments: dict[int | None, list[str]] = {None: []}
    pending: list[str] = []
    for owner, comment, has_code in _items(tomlkit.parse(text).body):
        pending += [comment.rstrip()] if comment and comment not in (_HEADING, _COVERED) else []
        if has_code:
            comments.setdefault(owner, []).extend(pending)
            pending = []
    comments[None] += pending
    return comments


def _items(body: Any, owner: int | None = None) -> Iterator[tuple[int | None, str, bool]]:
    from tomlkit.items import AoT, Array, Table, Whitespace

    for key, item in body:
        if isinstance(item, AoT | Table):
            for index, table in enumerate(item) if isinstance(item, AoT) else [(None, item)]:
                yield index, table.trivia.comment, True
                yield from _items(table.value.body, index)
        elif not isinstance(item, Whitespace):
            if isinstance(item, Array) and "#" in (layout := item.as_string()):
                for element in item:
                    layout = layout.replace(element.as_string(), "", 1)
                yield from ((owner, comment, True) for comment in re.findall("#.*", layout))
            yield owner, item.trivia.comment, key is not None


def save_baseline(path: Path, baseline: Baseline) -> None:
    files.write_text(path, "\n".join(_lines(baseline)) + "\n")


def _lines(baseline: Baseline) -> Iterator[str]:
    yield from (_HEADING, *baseline.comments, f"format = {files.FORMAT}")
    targets = sorted(baseline.targets.items())
    if partial := [target for target, expected in targets if expected.partial]:
        yield from _array("partial", partial)
    for target, expected in targets:
        for _, entry in sorted(expected.entries.items()):
            yield from ("", *entry.comments, "[[expected]]")
            yield f"target = {_quoted(target)}"
            yield f"claim = {_quoted(entry.claim)}"
            if entry.case:
                yield f"case = {_quoted(entry.case)}"
            yield f'verdict = "{entry.verdict}"'
            if entry.observed:
                yield from _array("observed", list(entry.observed))
            yield f"reason = {_quoted(entry.reason)}"
    yield from ("", _COVERED, "[covered]")
    for target, expected in targets:
        yield from _array(_quoted(target), sorted(expected.covered))


def _array(key: str, items: list[str]) -> Iterator[str]:
    yield from (f"{key} = [", *(f"    {_quoted(item)}," for item in items), "]")


def _quoted(text: str) -> str:
    """JSON's strings are TOML's, but for the delete character and lone surrogates."""
    encodable = text.encode("utf-8", "backslashreplace").decode()
    return json.dumps(encodable, ensure_ascii=False).replace("\x7f", "\\u007f")
