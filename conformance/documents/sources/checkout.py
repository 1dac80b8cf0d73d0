"""Read docstrings from Python source files, without building, importing or running them."""

import ast
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path

from conformance import files
from conformance.documents.sources import scope
from conformance.documents.sources.docstrings import Docstring, Docstrings
from conformance.documents.sources.strings import Text, Value, evaluate, places
from conformance.errors import UsageError
from conformance.probe.docstrings import Group, Reader, collect, folders_of_code

_ADDERS = ("add_docstr", "_add_docstr", "add_docstr_all")


@dataclass(eq=False)
class _Definition:
    """A module, a class, a function or a variable."""

    module: str
    file: Path
    node: ast.AST
    doc: Text | None = None
    names: dict[str, "_Definition | str"] = field(default_factory=dict)
    """Its members. A string is the dotted name of one that is defined elsewhere."""
    value: Value = None
    stars: list[str] = field(default_factory=list)
    also: list[tuple[str, "_Definition | str"]] = field(default_factory=list)
    """What else a name may stand for: another branch's definition, or the function it wraps."""
    exported: list[str] = field(default_factory=list)

    def bind(self, name: str, member: "_Definition | str") -> None:
        if name in self.names:
            self.also.append((name, self.names[name]))
        self.names[name] = member


class SourceReader(Reader):
    """The first of `roots` that has a module supplies it. `edited` stands in for files' text."""

    def __init__(self, roots: Sequence[Path], edited: Mapping[Path, str] | None = None) -> None:
        self._roots = roots
        self._edited = edited or {}
        self._modules: dict[str, _Definition | None] = {}
        self._lines: dict[Path, list[str]] = {}
        self._resolving: set[str] = set()

    def docstrings(self, groups: Sequence[Group]) -> Docstrings:
        if any(group.name == "torch" or group.name.startswith("torch.") for group in groups):
            self._add_tables()
        found, aliases = collect(self, groups, scope.PUBLIC_NAMES)

        def placed(name: str, member: _Definition, text: str) -> Docstring:
            at = places(member.doc or Text(text), self._lines.__getitem__)
            return Docstring(name, text, *at[0], self._parameters(member), places=at)

        docstrings = {
            name: replace(
                placed(name, member, text),
                whole=whole,
                others=[placed(name, *each) for each in others],
            )
            for name, (member, text, whole, others) in found.items()
            if whole or scope.is_about_gradients(text)
        }
        return Docstrings(docstrings, aliases)

    def module(self, name: str) -> _Definition | None:
        if name not in self._modules:
            self._modules[name] = None
            stems = [root.joinpath(*name.split(".")) for root in self._roots if name]
            paths = (p for stem in stems for p in (stem / "__init__.py", Path(f"{stem}.py")))
            if file := next(filter(Path.is_file, paths), None):
                module = self._modules[name] = _Definition(name, file, self._parse(file))
                self._read_body(module, module)
            elif folder := next(filter(Path.is_dir, stems), None):
                self._modules[name] = _Definition(name, folder / "__init__.py", ast.Module([], []))
        return self._modules[name]

    def resolve(self, name: str) -> _Definition | None:
        owner, _, last = name.rpartition(".")
        if not owner or name in self._resolving:
            return self.module(name)
        module = self.module(owner)  # Reading it may need this very name.
        self._resolving.add(name)
        try:
            # torch.autograd.gradcheck is a function that hides the module of that name.
            found = self._member(module, last) or self._member(self.resolve(owner), last)
        finally:
            self._resolving.remove(name)
        return found or self.module(name)

    def submodules(self, module: _Definition) -> list[str]:
        if module.file.name != "__init__.py":
            return []
        stems = (path.stem for path in module.file.parent.glob("*.py") if path != module.file)
        return [*{*filter(str.isidentifier, stems), *folders_of_code(module.file.parent)}]

    def members(self, owner: _Definition) -> Iterator[tuple[str, _Definition]]:
        bases = [base for base in self._bases(owner) if base.module == owner.module]
        private = (base for base in bases if getattr(base.node, "name", "").startswith("_"))
        starred = filter(None, map(self.module, owner.stars))
        names = (name for each in (owner, *private, *starred) for name in list(each.names))
        for name in dict.fromkeys(names):
            is_wanted = not name.startswith("_") or isinstance(owner.names.get(name), _Definition)
            member = self._member(owner, name) if is_wanted else None
            if member and not isinstance(member.node, ast.Module):
                yield name, member

    def further_members(self, owner: _Definition) -> Iterator[tuple[str, _Definition]]:
        sources = [owner, *self._bases(owner)]
        for each in sources:
            sources += [m for m in map(self.module, each.stars) if m and m not in sources]
        found = [(name, self._member(owner, name)) for each in sources for name in [*each.names]]
        for name, other in (pair for each in sources for pair in each.also):
            member = self.resolve(other) if isinstance(other, str) else other
            found.append((name, member))
        for name in (each for each in owner.exported if not self._member(owner, each)):
            found += ((name, self._member(inner, name)) for inner in self._beneath(owner))
        return ((name, m) for name, m in found if m and not isinstance(m.node, ast.Module))

    def _beneath(self, package: _Definition) -> Iterator[_Definition]:
        """Where a name of `__all__` that is imported late may be defined."""
        for name in sorted(self.submodules(package)):
            if inner := self.module(f"{package.module}.{name}"):
                yield from (inner, *self._beneath(inner))

    def is_class(self, member: _Definition) -> bool:
        return isinstance(member.node, ast.ClassDef)

    def home(self, member: _Definition) -> str:
        return member.module

    def text(self, member: _Definition) -> str | None:
        return member.doc.value if member.doc else None

    def _member(self, owner: _Definition | None, name: str) -> _Definition | None:
        for each in [owner, *self._bases(owner)] if owner else ():
            found = each.names.get(name)
            if found:
                return self.resolve(found) if isinstance(found, str) else found
        starred = (self.resolve(f"{star}.{name}") for star in (owner.stars if owner else ()))
        return next(filter(None, starred), None)

    def _bases(self, owner: _Definition, depth: int = 0) -> Iterator[_Definition]:
        for node in getattr(owner.node, "bases", ()) if depth < 20 else ():
            base = self.resolve(f"{owner.module}.{ast.unparse(node).partition('[')[0]}")
            if base and base is not owner:
                yield from (base, *self._bases(base, depth + 1))

    def _parse(self, file: Path) -> ast.Module:
        text = self._edited.get(file) or files.read_text(file)
        self._lines[file] = text.split("\n")
        try:
            return _syntax_of(text)
        except (SyntaxError, RecursionError, MemoryError) as error:
            problem = f"not valid Python: {getattr(error, 'msg', 'it is nested too deeply')}"
            raise UsageError(f"{file}:{getattr(error, 'lineno', 1)}: {problem}") from None

    def _read_body(self, owner: _Definition, module: _Definition) -> None:
        body: list[ast.stmt] = getattr(owner.node, "body", [])
        match body:
            case [ast.Expr(ast.Constant(str()) as literal), *_]:
                owner.doc = self._text(literal, module)
        if not isinstance(owner.node, ast.FunctionDef | ast.AsyncFunctionDef):
            self._read_block(body, owner, module)

    def _read_block(self, body: list[ast.stmt], owner: _Definition, module: _Definition) -> None:
        for node, following in zip_longest(body, body[1:]):
            self._read_statement(node, owner, module)
            match node:
                case (
                    ast.Assign([ast.Name(name)])
                    | ast.AnnAssign(ast.Name(name))
                    | ast.AugAssign(ast.Name(name))
                ):
                    self._read_variable(name, node, following, owner, module)

    def _read_variable(
        self,
        name: str,
        node: ast.Assign | ast.AnnAssign | ast.AugAssign,
        following: ast.stmt | None,
        owner: _Definition,
        module: _Definition,
    ) -> None:
        """It may show the docstring of what it wraps, its `doc=`, or the string below it."""
        texts: list[ast.expr] = []
        match following:
            case ast.Expr(ast.Constant(str()) as text):
                texts.append(text)
        for inner in ast.walk(node):
            match inner:
                case ast.Constant(str(exported)) if name == "__all__":
                    owner.exported.append(exported)
                case ast.Call(_, [ast.Name() | ast.Attribute() as wrapped, *_]):
                    owner.also.append((name, _dotted(wrapped, owner, module)))
                case ast.keyword("doc", value):
                    texts.append(value)
        docs = (self._text(each, module) for each in texts)
        owner.also += [(name, _Definition(module.module, module.file, node, doc)) for doc in docs]

    def _read_statement(self, node: ast.stmt, owner: _Definition, module: _Definition) -> None:
        def define(name: str, doc: Text | None = None, value: Value = None) -> _Definition:
            found = _Definition(module.module, module.file, node, doc, {}, value)
            owner.bind(name, found)
            return found

        match node:
            case ast.FunctionDef(name) if any(map(_is_accessor, node.decorator_list)):
                pass
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                self._read_body(define(name), module)
            case ast.Import(aliases):
                for each in aliases:
                    top = each.name.partition(".")[0]
                    owner.names[each.asname or top] = each.name if each.asname else top
            case ast.ImportFrom(source, aliases, level):
                source = _absolute(source, level, module)
                owner.stars += [source for each in aliases if each.name == "*"]
                for each in aliases:
                    owner.bind(each.asname or each.name, f"{source}.{each.name}")
            case ast.If() | ast.Try() | ast.With() | ast.For() | ast.Match():
                for block in _branches(node):
                    self._read_block(block, owner, module)
            case ast.Expr(ast.Call(function, [subject, text])) if _is_adder(function):
                define(_last_name(subject), self._text(text, module))
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                match target, value:
                    case ast.Name("__doc__"), _:
                        owner.doc = self._text(value, module)
                    case ast.Attribute(subject, "__doc__"), _:
                        if documented := self._named(subject, module):
                            documented.doc = self._text(value, module)
                    case ast.Name(name), ast.Call(function, [_, text]) if _is_adder(function):
                        define(name, self._text(text, module))
                    case ast.Name(name), ast.Name() | ast.Attribute():
                        owner.bind(name, _dotted(value, owner, module))
                    case ast.Name(name), _:
                        define(name, value=self._value(value, module))
            case ast.AugAssign(ast.Attribute(subject, "__doc__") as target, ast.Add(), more):
                longer = ast.copy_location(ast.BinOp(target, ast.Add(), more), node)
                if documented := self._named(subject, module):
                    documented.doc = self._text(longer, module)

    def _add_tables(self) -> None:
        """Two modules give the docstrings to what PyTorch implements in C."""
        if torch := self.module("torch"):
            bare = _Definition("torch", torch.file, ast.parse("class Tensor: ...").body[0])
            tensor = self.resolve("torch.Tensor") or self.resolve("torch._tensor.Tensor") or bare
            torch.names["Tensor"] = tensor
            self._add_table(torch, self.module("torch._torch_docs"))
            self._add_table(tensor, self.module("torch._tensor_docs"))

    def _add_table(self, owner: _Definition, table: _Definition | None) -> None:
        for key, entry in table.names.items() if table else ():
            if isinstance(entry, _Definition) and isinstance(entry.node, ast.Expr):
                own = owner.names.get(key)
                if not (isinstance(own, _Definition) and own.doc):
                    owner.names[key] = entry

    def _named(self, node: ast.expr, module: _Definition) -> _Definition | None:
        return self.resolve(f"{module.module}.{ast.unparse(node)}")

    def _value(self, node: ast.expr, module: _Definition) -> Value:
        def look_up(node: ast.expr) -> Value:
            match node:
                case ast.Attribute(subject, "__doc__"):
                    return getattr(self._named(subject, module), "doc", None)
                case ast.Name():
                    return getattr(self._named(node, module), "value", None)
            return None

        return evaluate(node, module.file, look_up)

    def _text(self, node: ast.expr, module: _Definition) -> Text | None:
        found = self._value(node, module)
        return found if isinstance(found, Text) else None

    def _parameters(self, member: _Definition) -> dict[str, str | None] | None:
        function = self._member(member, "__init__") if self.is_class(member) else member
        if not (function and isinstance(function.node, ast.FunctionDef | ast.AsyncFunctionDef)):
            return None
        return parameters_of(function.node.args)


@cache
def _syntax_of(text: str) -> ast.Module:
    """`--patch` and `--since` read a checkout again, of which few files differ."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def parameters_of(arguments: ast.arguments) -> dict[str, str | None]:
    positional = [*arguments.posonlyargs, *arguments.args]
    padding = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*padding, *arguments.defaults, *arguments.kw_defaults]
    pairs = zip([*positional, *arguments.kwonlyargs], defaults, strict=True)
    starred = {"*": arguments.vararg, "**": arguments.kwarg}
    return {each.arg: ast.unparse(default) if default else None for each, default in pairs} | {
        stars + each.arg: None for stars, each in starred.items() if each
    }


def _branches(node: ast.stmt) -> list[list[ast.stmt]]:
    """The likeliest comes last, so that its definitions stand."""
    clauses = [*getattr(node, "handlers", ()), *reversed(getattr(node, "cases", ()))]
    blocks = [getattr(node, part, []) for part in ("orelse", "body", "finalbody")]
    return [*(each.body for each in clauses), *blocks]


def _absolute(source: str | None, level: int, module: _Definition) -> str:
    parts = module.module.split(".")
    package = parts[: len(parts) - level + (module.file.name == "__init__.py")] if level else []
    return ".".join([*package, *filter(None, [source])])


def _dotted(node: ast.expr, owner: _Definition, module: _Definition) -> _Definition | str:
    name = ast.unparse(node)
    return owner.names.get(name) or f"{module.module}.{name}"


def _last_name(node: ast.expr) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node).split(".")[-1]


def _is_adder(function: ast.expr) -> bool:
    return _last_name(function) in _ADDERS


def _is_accessor(decorator: ast.expr) -> bool:
    """A property keeps the docstring of its getter."""
    return _last_name(decorator) in ("setter", "deleter")


def source_roots(path: Path, packages: Iterable[str]) -> list[Path]:
    """The folders from which the packages that `path` holds, or lies in, would be imported."""
    roots = []
    for package in packages:
        holders = (each for each in (path, path / "src") if _is_source(each / package))
        outer = (path, *path.parents, path.resolve(), *path.resolve().parents)
        around = (p.parent for p in outer if p.stem == package and _is_source(p))
        roots += [*holders, *around][:1]
    return list(dict.fromkeys(roots))


def _is_source(path: Path) -> bool:
    stem = path.with_suffix("")
    return Path(f"{stem}.py").is_file() or any(stem.glob("*.py")) or any(stem.glob("autograd/*.py"))
