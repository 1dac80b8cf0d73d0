"""Cut a claim down to the few lines that show how one of its cases fails."""

import ast
import copy
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from conformance.catalog import specialising
from conformance.catalog.claims import Claim
from conformance.catalog.source import PACKAGE, Part
from conformance.catalog.specialising import bound_in, has_call, names_in
from conformance.errors import UsageError
from conformance.probe.claims import execute_spec
from conformance.results import Result
from conformance.results.values import shortened, show

_REMARK = "#~"
_LONGEST_REMARK = 70

Rewrite = Callable[[list[ast.stmt]], list[ast.stmt]]


def short_script(claim: Claim, result: Result) -> str:
    """A flat script that starts with `import torch`. It prints what is wrong, or raises it."""
    checks = _Checks(claim, result)
    return flat_script(
        claim, result, checks.rewritten, lambda body: _up_to_the_failure(body, claim, result)
    )


def flat_script(claim: Claim, result: Result, without_checks: Rewrite, cut: Rewrite) -> str:
    """One case of the claim, with its arguments written in."""
    function = copy.deepcopy(claim.part.node)
    if claim.has_helpers or not isinstance(function, ast.FunctionDef):
        raise UsageError(
            f"{claim.id} has code in other files; --repro prints a script that runs it"
        )
    parts = claim.file.dependencies(claim.part)
    body = specialising.with_values(function.body, _arguments(claim, function, parts, result))
    body = without_checks(cut(body))
    beside = [copy.deepcopy(part.node) for part in parts if not _is_ours(part.node)]
    beside = without_checks(specialising.with_values(beside, {}))
    body = _without_unused(body, [])
    beside = _without_unused(beside, body)
    for helper in reversed(beside):
        if isinstance(helper, ast.FunctionDef):
            specialising.fix_parameters(helper, [*beside, *body])
    beside = _without_unused(beside, body)
    if _needs_a_scope(body, beside):
        (main, call) = ast.parse("def main(): pass\nmain()").body
        vars(main)["body"], body = body, [main, call]
    return _text([*beside, *body], claim)


def _text(script: list[ast.stmt], claim: Claim) -> str:
    code = ast.unparse(ast.fix_missing_locations(ast.Module(script, [])))
    code = re.sub(rf"\n *{_REMARK}", "  #", re.sub(r"\n\n+", "\n", code))
    if "contextlib." in code and "import contextlib" not in code:
        code = f"import contextlib\n{code}"
    if claim.needs == "cuda":
        code = f'torch.set_default_device("cuda")\n{code}'
    return f"import torch\n{code}\n"


def _is_ours(node: ast.stmt) -> bool:
    if isinstance(node, ast.Import):
        return [each.name for each in node.names] == [PACKAGE]
    return isinstance(node, ast.ImportFrom) and node.module in (PACKAGE, "__future__")


def _arguments(
    claim: Claim, function: ast.FunctionDef, parts: Sequence[Part], result: Result
) -> dict[str, ast.expr]:
    """The code of each argument of the case, the target's too."""
    target, *names = (each.arg for each in function.args.args)
    found = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
    if target != "torch":
        found[target] = ast.Name("torch", ast.Load())
    keywords = (k for each in function.decorator_list for k in getattr(each, "keywords", ()))
    table = next((each.value for each in keywords if each.arg == "cases"), None)
    if table is None:
        return found
    written = _entries(_entries(table, parts).get(result.case), parts)
    for name, value in (result.inputs or _declared(claim, result.case)).items():
        looked_up = ast.parse(f"({ast.unparse(table)})[{result.case!r}][{name!r}]", mode="eval")
        found[name] = _literal(value) or copy.deepcopy(written.get(name, looked_up.body))
    return found


def _declared(claim: Claim, case: str) -> Mapping[str, Any]:
    code = compile("\n".join(claim.file.lines), str(claim.file.path), "exec", dont_inherit=True)
    (declaration,) = (each for each in execute_spec(code) if each.id == claim.id)
    return (declaration.cases or {})[case]


def _literal(value: object) -> ast.expr | None:
    with suppress(SyntaxError, ValueError):
        ast.literal_eval(repr(value))
        return ast.parse(repr(value), mode="eval").body
    return None


def _entries(table: ast.expr | None, parts: Sequence[Part]) -> dict[object, ast.expr]:
    """Of a dict that is written out, here or under a name."""
    if isinstance(table, ast.Name):
        values = [getattr(each.node, "value", None) for each in parts if table.id in each.defines]
        return _entries(values[0], parts) if len(values) == 1 else {}
    entries: dict[object, ast.expr] = {}
    if isinstance(table, ast.Dict):
        for key, value in zip(table.keys, table.values, strict=True):
            entries |= {getattr(key, "value", None): value} if key else _entries(value, parts)
    return entries


def _up_to_the_failure(body: list[ast.stmt], claim: Claim, result: Result) -> list[ast.stmt]:
    """All of it, unless each mismatch can be placed in it."""
    unplaced, end = {each.label for each in result.mismatches}, 0
    wanted = frozenset(unplaced)
    for number, statement in enumerate(body, 1):
        if found := wanted.intersection(_labels(statement, claim)):
            unplaced, end = unplaced - found, number
            if isinstance(statement, ast.FunctionDef | ast.ClassDef) and not result.died:
                return body
    return body if unplaced or result.died else body[:end]


def _labels(statement: ast.stmt, claim: Claim) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and (name := claim.part.meaning(node.func)):
            yield claim.file.label(name, node.lineno)


def _without_unused(statements: list[ast.stmt], users: Sequence[ast.stmt]) -> list[ast.stmt]:
    """A definition goes if nothing reads it, unless making it does something."""
    for index in reversed(range(len(statements))):
        each, others = statements[index], [*statements[:index], *statements[index + 1 :]]
        if isinstance(each, ast.Assign):
            is_plain = all(isinstance(target, ast.Name) for target in each.targets)
            is_idle = is_plain and (bool(users) or not has_call(each))
        else:
            is_idle = isinstance(each, ast.Import | ast.ImportFrom | ast.ClassDef) or (
                isinstance(each, ast.FunctionDef) and not each.decorator_list
            )
        if is_idle and Part(each).defines.isdisjoint(names_in([*others, *users])):
            return _without_unused(others, users)
    return statements


def _needs_a_scope(body: Sequence[ast.stmt], beside: Sequence[ast.stmt]) -> bool:
    flat = [each for each in body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    returns = any(isinstance(node, ast.Return) for each in flat for node in ast.walk(each))
    shares = any(isinstance(node, ast.Nonlocal) for each in body for node in ast.walk(each))
    defined = {name for each in beside for name in Part(each).defines}
    return returns or shares or not defined.isdisjoint(bound_in(body))


class _Checks(ast.NodeTransformer):
    """Turns our API into plain Python. A check that holds leaves only what it may have done."""

    def __init__(self, claim: Claim, result: Result) -> None:
        self._claim = claim
        self._stopped = result.died
        self._wrong = {each.label: each for each in reversed(result.mismatches)}

    def rewritten(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(statements, [])
        self.visit(module)
        return module.body

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.stmt) and getattr(node, "body", None) == []:
            vars(node)["body"] = [ast.Pass()]
        return node

    def _meaning(self, node: ast.expr) -> str:
        return self._claim.part.meaning(node.func) if isinstance(node, ast.Call) else ""

    def visit_Expr(self, node: ast.Expr) -> Any:
        call = node.value
        if not (isinstance(call, ast.Call) and call.args and self._meaning(call) == "expect"):
            return self.generic_visit(node)
        wrong = self._wrong.get(self._claim.file.label("expect", call.lineno))
        if wrong and not wrong.is_stray:
            return [self.generic_visit(node), remark(f"expected: {show(wrong.documented)}")]
        if call.args[1:] and any(each.arg == "label" for each in call.keywords):
            note = remark(f"expected: {ast.unparse(call.args[1])}")
            return [self.generic_visit(node), note]
        is_right = [] if self._stopped else [remark("as expected")]
        return [self.generic_visit(node), *is_right] if has_call(call.args[0]) else None

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match self._meaning(node), node.args:
            case "expect", [observed, *_]:
                return ast.Call(ast.Name("print", ast.Load()), [observed], [])
            case "observe", _:
                node.func = ast.Name("print", ast.Load())
            case "compiled", [_, backend]:
                given = {each.arg: ast.unparse(each.value) for each in node.keywords}
                named = {"backend": ast.unparse(backend), "fullgraph": "True", **given}
                options = ", ".join(f"{name}={value}" for name, value in named.items())
                return ast.parse(f"torch.compile({options})", mode="eval").body
        return node

    def visit_With(self, node: ast.With) -> Any:
        self.generic_visit(node)
        remarks = []
        for item in list(node.items):
            call = item.context_expr
            name = self._meaning(call)
            if not (isinstance(call, ast.Call) and name in ("raises", "warns")):
                continue
            wrong = self._wrong.get(self._claim.file.label(name, call.lineno))
            awaited = ast.unparse(call.args[0]) if call.args else "Exception"
            if name == "raises" and not wrong and awaited != "None":
                item.context_expr = ast.parse(f"contextlib.suppress({awaited})", mode="eval").body
            else:
                node.items.remove(item)
                remarks += [remark(f"expected: {show(wrong.documented)}")] if wrong else []
        node.body += remarks
        return node if node.items else node.body


def remark(text: str) -> ast.Expr:
    """Syntax has no comments, so this stands as a statement until the text is written."""
    return ast.Expr(ast.Name(f"{_REMARK} {shortened(text, _LONGEST_REMARK)}", ast.Load()))
