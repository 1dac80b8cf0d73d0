"""Turn a claim into a standalone script that prints what it observes."""

import ast
import re
import symtable
from collections.abc import Iterator, Mapping
from typing import Any

from conformance.catalog.claims import Claim
from conformance.catalog.helpers import is_helper_import
from conformance.catalog.script_parts import (
    EACH_CASE,
    EACH_CASE_APART,
    HELPERS,
    READ,
    helper_package,
)
from conformance.catalog.script_target import Loading, imports_for, standard_imports
from conformance.catalog.source import API, PACKAGE, Part, SpecFile
from conformance.results import Basis, ClaimInfo

_OURS = (PACKAGE, "__future__")
_PYTORCH = Loading()

Position = tuple[int, int]
Inputs = Mapping[str, Mapping[str, Any]]


def describe(claim: Claim, basis: Basis | None, script: str | None = None) -> ClaimInfo:
    script = reproducer(claim, basis) if script is None else script
    place = (claim.file.name, claim.line)
    return ClaimInfo(claim.statement, claim.docs, *place, claim.source, script, basis)


def reproducer(
    claim: Claim, basis: Basis | None, loading: Loading = _PYTORCH, inputs: Inputs | None = None
) -> str:
    """`inputs` are generated ones, to be tried as further cases of a property."""
    word = ClaimInfo(basis=basis).expected
    parts = claim.file.dependencies(claim.part)
    imports = [p for p in parts if isinstance(p.node, ast.Import | ast.ImportFrom)]
    code = [part for part in parts if part not in imports] + [claim.part]
    body = [_rewritten(claim.file, part, word) for part in code]
    needed = {PACKAGE} if claim.has_helpers else set()
    helpers = _helpers(code, body, word, loading.is_foreign, needed)
    beside = [part for part in imports if is_helper_import(part.node)]
    imports = [part for part in imports if part not in beside]
    if claim.has_helpers:
        package = helper_package(claim.file.path.parent, loading.is_portable)
        helpers.append("\n".join([package, *map(claim.file.text_of, beside)]))
    runner, calls = _calls(claim, loading.is_foreign, inputs or {})
    loader = [loading.code] if loading.is_foreign else []
    standard = {*standard_imports("".join(loader + helpers + runner))}
    header = [
        f"# {claim.id}",
        *([f"# {loading.note}"] if loading.note else []),
        "from __future__ import annotations\n",
        *sorted(standard | {line for part in imports for line in _foreign_import(claim, part)}),
        *([] if loading.is_foreign else [imports_for(claim.source, loading)]),
    ]
    return "\n\n\n".join(["\n".join(header), *loader, *helpers, *runner, *body, calls]) + "\n"


def with_stand_ins(code: str) -> str:
    """A flat script, from code that calls our API and takes `torch` for granted."""
    used = _names(code, list(API)) | {"as_lists"}
    texts = (text for name, text in HELPERS.items() if name in used)
    helpers = "\n\n\n".join(text.format(word="expected", read="value.tolist()") for text in texts)
    imports = "\n".join(["import torch", *standard_imports(helpers + code)])
    return "\n\n\n".join([imports, helpers, code])


def _foreign_import(claim: Claim, part: Part) -> list[str]:
    if isinstance(part.node, ast.Import):
        return [f"import {ast.unparse(each)}" for each in part.node.names if each.name != PACKAGE]
    return [] if getattr(part.node, "module", None) in _OURS else [claim.file.text_of(part)]


def _helpers(
    code: list[Part], body: list[str], word: str, is_foreign: bool, needed: set[str]
) -> list[str]:
    """Stand-ins for the names of ours that are left in the code, under the file's own spelling."""
    aliases = {name: meant for part in code for name, meant in part.aliases.items()}
    left = _names("\n".join(body), [*aliases, "as_lists"])
    used = {aliases.get(name, name) for name in left} | needed
    offered = [name for name in (*API, "compiled") if name in HELPERS]
    used |= {*offered} if PACKAGE in used else set()
    used |= {"as_lists"} if used & {"expect", "observe"} else set()
    read = "read_past_modes(value)" if is_foreign else "value.tolist()"
    helpers = [text.format(word=word, read=read) for name, text in HELPERS.items() if name in used]
    meanings = {name: name for name in offered} | {
        PACKAGE: f"types.SimpleNamespace({', '.join(f'{name}={name}' for name in offered)})",
        "Torch": "object",
    }
    bindings = [
        f"{name} = {meanings[aliases[name]]}"
        for name in sorted(left & aliases.keys())
        if meanings.get(aliases[name], name) != name
    ]
    reader = [READ] if is_foreign and "as_lists" in used else []
    return [*reader, *helpers, *(["\n".join(bindings)] if bindings else [])]


def _names(code: str, wanted: list[str]) -> set[str]:
    """Those of `wanted` that the code uses, outside comments, strings and annotations."""
    tables = [symtable.symtable("from __future__ import annotations\n" + code, "", "exec")]
    for table in tables:
        tables += table.get_children()
    return {name for table in tables for name in table.get_identifiers()}.intersection(wanted)


def _claim_decorator(part: Part) -> ast.Call | None:
    calls = [d for d in getattr(part.node, "decorator_list", []) if isinstance(d, ast.Call)]
    return next((call for call in calls if part.meaning(call.func) == "claim"), None)


def _calls(claim: Claim, is_foreign: bool, inputs: Inputs) -> tuple[list[str], str]:
    """The function that runs the cases, if one is needed, and the script's last lines."""
    name = getattr(claim.part.node, "name", "check")
    decorator = _claim_decorator(claim.part)
    keywords = decorator.keywords if decorator else []
    cases = next((each.value for each in keywords if each.arg == "cases"), None)
    lines = ['torch.set_default_device("cuda")'] if claim.needs == "cuda" else []
    if cases is None and not is_foreign:
        return [], "\n".join([*lines, f"{name}(torch)"])
    table = _segment(claim.file, cases).replace("\n    ", "\n") if cases else '{"": {}}'
    lines.append(f"cases = ({table})" if table[0] != "{" else f"cases = {table}")
    if inputs:
        rows = "".join(f"    {case!r}: {dict(each)!r},\n" for case, each in inputs.items())
        lines.append(f"cases = {{\n    **cases,\n{rows}}}")
    runner = EACH_CASE_APART if is_foreign else EACH_CASE
    return [runner], "\n".join([*lines, f"each_case({name}, cases)"])


def _rewritten(file: SpecFile, part: Part, word: str) -> str:
    """The part's own text, comments included, with each plain expect turned into print."""
    position, pieces = (part.first_line, 0), []
    for start, end, text in sorted(_replacements(file, part, word)):
        if start >= position:
            pieces += [_between(file, position, start), text]
            position = end
    pieces.append(_between(file, position, _end(part.node)))
    return re.sub(r"(?<=\w): Torch\b", "", "".join(pieces))


def _replacements(
    file: SpecFile, part: Part, word: str
) -> Iterator[tuple[Position, Position, str]]:
    if decorator := _claim_decorator(part):
        yield (decorator.lineno, 0), ((decorator.end_lineno or 0) + 1, 0), ""
    if f"import {PACKAGE}" in (text := file.text_of(part)) or f"from {PACKAGE} " in text:
        for node in ast.walk(part.node):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [getattr(node, "module", each.name) for each in node.names]
                if set(modules) == {PACKAGE}:
                    yield _start(node), _end(node), "pass"
    for name, call, _ in part.observers:
        is_plain = len(call.args) == 2 and not call.keywords
        if name == "expect" and is_plain and not any(type(a) is ast.Starred for a in call.args):
            label = file.label("expect", call.lineno) + ": observed"
            seen, due = (_segment(file, value) for value in call.args)
            yield _start(call), _end(call), f'print({label!r}, as_lists({seen}), "{word}", {due})'


def _start(node: ast.expr | ast.stmt) -> Position:
    return node.lineno, node.col_offset


def _end(node: ast.expr | ast.stmt) -> Position:
    return node.end_lineno or node.lineno, node.end_col_offset or 0


def _segment(file: SpecFile, node: ast.expr) -> str:
    return _between(file, _start(node), _end(node))


def _between(file: SpecFile, start: Position, end: Position) -> str:
    lines = [line.encode() for line in file.lines[start[0] - 1 : end[0]]]  # Columns count bytes.
    lines[-1] = lines[-1][: end[1]]
    lines[0] = lines[0][start[1] :]
    return b"\n".join(lines).decode()
