"""The baseline file: sorted TOML that people review and edit."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance import files
from conformance.baseline import Baseline, Entry, Expectations
from conformance.errors import UsageError
from conformance.results import Verdict

_HEADING = "# A baseline of `conformance run`. Your reasons and comments survive --update-baseline."
_COVERED = "# The cases that were run. One with no entry above is expected to hold."
_KEYS = {"target": str, "claim": str, "case": str, "verdict": str, "observed": list, "reason": str}
_VERDICTS = [verdict.value for verdict in Verdict if verdict is not Verdict.HOLDS]

# tomllib keeps neither lines nor comments. Strings are matched only so that they are passed over.
_TOKEN = re.compile(
    r"""
      ^[ \t]*\[(?P<table>\[?)[ \t]*["']?(?P<header>\w+)
    | ^[ \t]*(?P<key>[\w-]+)[ \t]*=
    | (?P<comment>\#.*)
    | \"\"\"(?:\\[\s\S]|[^\\])*?\"{3,5} | '''[\s\S]*?'{3,5} | "(?:\\.|[^"\\\n])*" | '[^'\n]*'
    | (?P<newline>\n)
    """,
    re.MULTILINE | re.VERBOSE,
)


@dataclass
class _Place:
    """Where a table and its keys stand in the file, and its comments."""

    line: int = 1
    keys: dict[str, int] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)

    def error(self, path: Path, key: str, problem: str) -> UsageError:
        return UsageError(f"{path}:{self.keys.get(key, self.line)}: {problem}")


def load_baseline(path: Path) -> Baseline:
    text = files.read_text(path)
    data = files.parse_toml(text, path)
    files.check_format(data, path, "baseline")
    top, places = _places(text)
    for key in data.keys() - {"format", "expected", "covered"}:
        raise top.error(path, key, f"unknown key {key!r}; is this a baseline?")
    covered, tables = data.get("covered", {}), data.get("expected", [])
    if not isinstance(covered, dict) or not all(map(_is_text_list, covered.values())):
        raise top.error(path, "covered", "[covered] needs a list of case names for each target")
    if not isinstance(tables, list) or len(tables) != len(places):
        raise top.error(path, "expected", "each entry needs its own [[expected]] heading")
    entries: dict[str, dict[str, Entry]] = {target: {} for target in covered}
    for table, place in zip(tables, places, strict=True):
        entry = _entry(table, place, path)
        if table["target"] not in covered:
            raise place.error(path, "target", f"[covered] has no target {table['target']!r}")
        if entries[table["target"]].setdefault(entry.name, entry) is not entry:
            raise place.error(path, "claim", f"a second entry for {entry.name}")
    targets = {name: Expectations(frozenset(covered[name]), entries[name]) for name in covered}
    return Baseline(targets, tuple(c for c in top.comments if c not in (_HEADING, _COVERED)))


def _is_text_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _entry(table: dict[str, Any], place: _Place, path: Path) -> Entry:
    for key, value in table.items():
        if key not in _KEYS:
            raise place.error(path, key, f"unknown key {key!r}; the keys are {', '.join(_KEYS)}")
        if not (_is_text_list(value) if key == "observed" else isinstance(value, str)):
            wanted = "a list of strings" if key == "observed" else "a string"
            raise place.error(path, key, f"{key} must be {wanted}")
    for key in ("target", "claim", "verdict"):
        if key not in table:
            raise place.error(path, key, f"this entry has no {key}")
    if table["verdict"] not in _VERDICTS:
        problem = f"verdict {table['verdict']!r} is none of {', '.join(_VERDICTS)}"
        raise place.error(path, "verdict", problem)
    return Entry(
        table["claim"],
        table.get("case", ""),
        Verdict(table["verdict"]),
        tuple(table.get("observed", ())),
        table.get("reason", ""),
        tuple(comment for comment in place.comments if comment != _COVERED),
        place.keys.get("claim", place.line),
    )


def _places(text: str) -> tuple[_Place, list[_Place]]:
    """The file's own place, and each entry's. A comment goes with what follows or precedes it."""
    top = current = _Place()
    entries: list[_Place] = []
    pending: list[str] = []
    line, line_has_code = 1, False
    for token in _TOKEN.finditer(text):
        if token["header"]:
            is_entry = bool(token["table"]) and token["header"] == "expected"
            current = _Place(line) if is_entry else top
            entries += [current] if is_entry else []
            top.keys.setdefault(token["header"], line)
        elif token["key"]:
            current.keys.setdefault(token["key"], line)
        if token["comment"]:
            pending.append(token["comment"].rstrip())
        elif not token["newline"] or line_has_code:
            current.comments += pending
            pending = []
        line_has_code = not token["newline"] and (line_has_code or not token["comment"])
        line += token[0].count("\n")
    top.comments += pending
    return top, entries


def save_baseline(path: Path, baseline: Baseline) -> None:
    files.write_text(path, "\n".join(_lines(baseline)) + "\n")


def _lines(baseline: Baseline) -> Iterator[str]:
    yield from (_HEADING, *baseline.comments, f"format = {files.FORMAT}")
    targets = sorted(baseline.targets.items())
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
