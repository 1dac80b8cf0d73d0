"""Load the claims of one spec file, and refuse the ones that could not be trusted."""

import ast
import hashlib
import inspect
import re
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from conformance import files
from conformance.cache import remembered
from conformance.catalog.helpers import helper_code, is_helper_import
from conformance.catalog.roles import Roles
from conformance.catalog.source import Label, Part, SpecFile
from conformance.errors import UsageError
from conformance.probe.claims import Declaration, execute_spec
from conformance.results import Role, topic_of

GENERATED = "generated"
INPUT_KINDS = ("number", "positive", "vector", "positive-vector", "mask", "matrix")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_RELATIVE_IMPORT = re.compile(r"^\s*from \.", re.MULTILINE)
_ID = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True, eq=False)
class _Facts:
    """All that running a claim takes, so that a shipped file need not be parsed again."""

    id: str
    statement: str
    docs: tuple[str, ...]
    cases: tuple[str, ...]
    given: Mapping[str, str]
    needs: str | None
    line: int
    source: str
    """The claim with the constants and helpers that it uses."""
    source_hash: str
    only_observes: bool
    """Then it expects nothing, and an exception is an error instead of a refutation."""
    has_helpers: bool
    """Whether some of its code or cases are in other files."""


@dataclass(frozen=True, eq=False)
class Claim(_Facts):
    file: SpecFile
    arguments: Mapping[str, Mapping[str, Any]]
    """Those of each fixed case, where the claim has helpers."""
    roles: Roles

    def role(self, case: str) -> Role:
        return self.roles.of(case, self.arguments.get(case, {}))

    @property
    def is_own(self) -> bool:
        return self.roles.usual.is_own

    @property
    def is_law(self) -> bool:
        return bool(self.role(self.cases[0]).subject)

    @property
    def is_scripted_by_case(self) -> bool:
        return self.role(self.cases[0]).has_own_script

    @property
    def topic(self) -> str:
        return topic_of(self.id)

    @property
    def part(self) -> Part:
        return self.file.part_at(self.line)

    @property
    def location(self) -> str:
        return f"{self.file.name}:{self.line}"

    def hash_of(self, case: str) -> str:
        """A case from a table in another file counts by itself, so that the table can grow."""
        if not self.has_helpers:
            return self.source_hash
        return _hash(self.source_hash + _ADDRESS.sub("", repr(self.arguments.get(case))))


class _Parsed(NamedTuple):
    claims: list[_Facts]
    labels: list[Label]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _hash_of_code(code: str) -> str:
    lines = (line.rstrip() for line in code.splitlines())
    return _hash("\n".join(line for line in lines if line and not line.lstrip().startswith("#")))


def load_claims(path: Path, name: str, roles: Roles) -> list[Claim]:
    """A user's file may depend on anything that it imports, so it is always executed."""
    text = files.read_text(path)
    file = SpecFile(path.resolve(), name, text)
    if not file.is_shipped or _RELATIVE_IMPORT.search(text):
        return _executed(file, path, text, roles)

    def parse() -> _Parsed:
        names = [field.name for field in fields(_Facts)]
        claims = _executed(file, path, text, roles)
        facts = [_Facts(*(getattr(each, name) for name in names)) for each in claims]
        return _Parsed(facts, file.every_label())

    facts, labels = remembered(f"spec {text}", _Parsed, parse)
    file.recall_labels(labels)
    return [Claim(**vars(each), file=file, arguments={}, roles=roles) for each in facts]


def _executed(file: SpecFile, path: Path, text: str, roles: Roles) -> list[Claim]:
    try:
        declarations = execute_spec(compile(text, str(path), "exec", dont_inherit=True))
    except SyntaxError as error:
        raise UsageError(f"{path}:{error.lineno}: syntax error: {error.msg}") from error
    except (Exception, SystemExit) as error:
        raise UsageError(_import_problem(path, error)) from error
    claims = [_claim(declaration, file, path, roles) for declaration in declarations]
    for part in file.parts:
        if part.is_bare_claim:
            raise UsageError(f"{path}:{part.first_line}: claim(...) needs an @ before it")
        if file.is_forgotten(part) and part.first_line not in {each.line for each in claims}:
            raise UsageError(
                f"{path}:{part.first_line}: this function checks values, but has no @claim and "
                "never runs; if it is a helper, move it to a file whose name starts with _"
            )
    return claims


def _import_problem(path: Path, error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    line = next((frame.lineno for frame in reversed(frames) if frame.filename == str(path)), 1)
    hint = "; import it inside the claim's function" if isinstance(error, ImportError) else ""
    return f"{path}:{line}: {type(error).__name__}: {error}{hint}"


def _claim(declaration: Declaration, file: SpecFile, path: Path, roles: Roles) -> Claim:
    code = getattr(inspect.unwrap(declaration.check), "__code__", None)
    if code is None or code.co_filename != str(path):
        raise UsageError(f"{path}: claim {declaration.id} must be a function of this file")
    part = file.part_at(code.co_firstlineno)
    for problem in _problems(declaration):
        raise UsageError(f"{path}:{part.first_line}: claim {declaration.id} {problem}")
    for line in part.asserts:
        raise UsageError(f"{path}:{line}: use expect(observed, documented) in place of assert")
    parts = [*file.dependencies(part), part]
    for line, name in (repeated for each in parts for repeated in each.repeated_keys):
        raise UsageError(f"{path}:{line}: {name!r} stands twice, and only the last would count")
    docs = [declaration.docs] if isinstance(declaration.docs, str) else declaration.docs
    cases = [*(declaration.cases or ()), *([GENERATED] if declaration.given else [])]
    own = (each for each in parts if not isinstance(each.node, ast.Import | ast.ImportFrom))
    source = "\n\n".join(map(file.text_of, own))
    has_helpers = any(is_helper_import(each.node) for each in parts)
    return Claim(
        id=declaration.id,
        statement=" ".join((declaration.check.__doc__ or "").split()),
        docs=tuple(docs),
        cases=tuple(cases) or ("",),
        given=declaration.given or {},
        needs=declaration.needs,
        line=part.first_line,
        source=source,
        source_hash=declaration.revision
        or _hash_of_code(f"{source}\n{helper_code(file, part) if has_helpers else ''}"),
        only_observes=any("observe" in p.uses for p in parts)
        and not any(p.observers for p in parts),
        has_helpers=has_helpers,
        file=file,
        roles=roles,
        arguments=(declaration.cases or {}) if has_helpers else {},
    )


def _problems(declaration: Declaration) -> Iterator[str]:
    id, docs, cases, given, needs, check, revision = declaration
    if not _ID.fullmatch(id):
        yield "needs an id of letters, digits, dots and hyphens, such as topic.name"
    if not (check.__doc__ or "").strip():
        yield "needs a docstring that states the behaviour"
    if not isinstance(docs, str | list | tuple) or not all(isinstance(d, str) for d in docs):
        yield "needs the names of documents in docs="
    if not isinstance(revision, str | None):
        yield "needs a string in revision="
    if needs not in (None, "cpu", "cuda"):
        yield 'can only need "cpu" or "cuda"'
    if cases is not None and not _is_table(cases):
        yield 'needs cases={"name": {"argument": value}}, with at least one case'
    if given is not None:
        if not isinstance(given, Mapping) or not all(k in INPUT_KINDS for k in given.values()):
            yield f"can only be given these kinds of input: {', '.join(INPUT_KINDS)}"
        if not cases or GENERATED in cases:
            yield f"is a property, and needs a fixed case that is not called {GENERATED!r}"
    signature = inspect.signature(check)
    tables = [*(cases or {"": {}}).values(), *([given] if given else [])]
    for names in dict.fromkeys(map(tuple, tables)):
        try:
            signature.bind(None, **dict.fromkeys(names))
        except TypeError as error:
            yield f"cannot be called with the target and its case's arguments: {error}"


def _is_table(cases: object) -> bool:
    return (
        isinstance(cases, Mapping)
        and bool(cases)
        and all(isinstance(k, str) and isinstance(v, Mapping) for k, v in cases.items())
    )
