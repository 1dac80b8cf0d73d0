"""The baseline file: sorted TOML that people review and edit."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import tomli_w
from msgspec import field

from conformance import files
from conformance.baseline import Baseline, Entry, Expectations
from conformance.results import Verdict, case_name
from conformance.schema import Mismatch, Record
from conformance.shipped import suite_of

_HEADING = "# A baseline of `conformance run`. Your reasons and comments survive --update-baseline."
_COVERED = "# The cases that were run. One with no entry above is expected to hold."
_MAX_BYTES = 200 * files.MEGABYTE  # The operators suite takes several for each target.
_ENTRY_KEYS = ("claim", "case", "verdict", "observed", "reason")


class _Expected(Record, frozen=True):
    target: str
    claim: str
    verdict: Literal["refuted", "unsupported", "error", "skipped"]
    case: str = ""
    observed: tuple[str, ...] = ()
    reason: str = ""


class _File(Record, frozen=True):
    format: int
    partial: dict[str, frozenset[str]] | list[str] = field(default_factory=dict)
    """By target, the suites. The first release listed only targets, and meant all their suites."""
    expected: tuple[_Expected, ...] = ()
    covered: dict[str, frozenset[str]] = field(default_factory=dict)
    own: dict[str, dict[str, str]] = field(default_factory=dict)
    shipped: dict[str, dict[str, str]] = field(default_factory=dict)

    def partial_suites(self, target: str) -> frozenset[str]:
        if isinstance(self.partial, dict):
            return self.partial.get(target, frozenset())
        return frozenset(
            str(suite_of(name)) for name in self.covered[target] if target in self.partial
        )


def load_baseline(
    path: Path, exists: Callable[[str], bool] = lambda name: True, to_edit: bool = False
) -> Baseline:
    """`exists` knows the names of today's cases. Comments are read only `to_edit` the file."""
    stored = files.read_toml(path, _File, limit=_MAX_BYTES)
    comments = _comments(files.read_text(path, _MAX_BYTES)) if to_edit else {}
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
        name: Expectations(
            stored.covered[name],
            entries[name],
            stored.partial_suites(name),
            stored.shipped.get(name, {}),
            stored.own.get(name, {}),
        )
        for name in entries
    }
    return Baseline(targets, tuple(comments.get(None, ())))


def _comments(text: str) -> dict[int | None, list[str]]:
    """By the index of their entry, or None. One on its own line goes with what follows it."""
    if "#" not in text.replace(f"{_HEADING}\n", "").replace(f"{_COVERED}\n", ""):
        return {}  # tomlkit is slow over a list of every case.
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
    targets = sorted(baseline.targets.items())
    entries = [(name, entry) for name, each in targets for _, entry in sorted(each.entries.items())]
    tables = {
        "covered": {name: sorted(each.covered) for name, each in targets},
        "partial": {name: sorted(each.partial) for name, each in targets if each.partial},
        "own": {name: dict(sorted(each.own.items())) for name, each in targets if each.own},
        "shipped": {name: dict(sorted(e.shipped.items())) for name, e in targets if e.shipped},
    }
    blocks = [
        _block([_HEADING, *baseline.comments], {"format": files.FORMAT}),
        *(_block([*e.comments, "[[expected]]"], _keys(target, e)) for target, e in entries),
        _block([_COVERED], {key: table for key, table in tables.items() if table}),
    ]
    files.write_text(path, "\n".join(blocks))


def _block(lines: list[str], data: dict[str, Any]) -> str:
    """tomlkit could keep the comments in place, but takes minutes over a list of every case."""
    return "\n".join([*lines, tomli_w.dumps(data)]).encode(errors="replace").decode()


def _keys(target: str, entry: Entry) -> dict[str, Any]:
    keys = {"target": target} | {key: getattr(entry, key) for key in _ENTRY_KEYS}
    return {key: value for key, value in keys.items() if value or key not in ("case", "observed")}
