"""Simplify the syntax of a claim for one of its cases, as a person would by hand."""

import ast
import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_BINDING = (ast.FunctionDef, ast.ClassDef)


def names_in(nodes: Iterable[ast.AST]) -> list[str]:
    """Those that are read, once for each reading."""
    found = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return [each.id for each in found if not isinstance(each.ctx, ast.Store)]


def bound_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that are given a value, in any scope."""
    bound = set()
    for each in (each for node in nodes for each in ast.walk(node)):
        if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
            bound.add(each.id)
        elif isinstance(each, ast.arg):
            bound.add(each.arg)
        elif isinstance(each, _BINDING):
            bound.add(each.name)
    return bound


def has_call(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def with_values(body: Sequence[ast.stmt], values: Mapping[str, ast.expr]) -> list[ast.stmt]:
    """The body with its parameters given. A constant takes the place of its name."""
    rebound = bound_in(body)
    constants = {n: v for n, v in values.items() if n not in rebound and _is_constant(v)}
    given = [
        ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)
        for name, value in values.items()
        if name not in constants
    ]
    return _Folding(constants).visit(ast.Module([*given, *body], [])).body  # type: ignore[no-any-return]


def fix_parameters(helper: ast.FunctionDef, script: Sequence[ast.stmt]) -> None:
    """Take away the leading parameters for which every call gives the same constant."""
    calls = [
        each
        for node in script
        for each in ast.walk(node)
        if isinstance(each, ast.Call) and getattr(each.func, "id", "") == helper.name
    ]
    if not calls or len(calls) != names_in(script).count(helper.name):
        return
    if any(isinstance(each, ast.Starred) for call in calls for each in call.args):
        return
    parameters, values = helper.args.args, {}
    required = len(parameters) - len(helper.args.defaults)
    for index in reversed(range(min(required, *(len(call.args) for call in calls)))):
        name, value = parameters[index].arg, calls[0].args[index]
        is_shared = len({ast.dump(call.args[index]) for call in calls}) == 1
        if is_shared and _is_constant(value) and name not in bound_in(helper.body):
            values[name] = value
            del parameters[index]
            for call in calls:
                del call.args[index]
    _Folding(values).visit(helper)


def _is_constant(node: ast.expr) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(_is_constant, node.elts))
    if isinstance(node, ast.UnaryOp):
        return _is_constant(node.operand)
    return isinstance(node, ast.Constant) or getattr(node, "id", "") == "torch"


def _truth(test: ast.expr) -> bool | None:
    """Where it depends on no name, as in `"bag" in "embedding"`."""
    if names_in([test]):
        return None
    return bool(eval(ast.unparse(test), {"__builtins__": {}}))


class _Folding(ast.NodeTransformer):
    """Puts in the constants, takes the branches they decide, and drops types and docstrings."""

    def __init__(self, constants: Mapping[str, ast.expr]) -> None:
        self._constants = constants

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.stmt) and getattr(node, "body", None) == []:
            vars(node)["body"] = [ast.Pass()]
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self._constants.get(node.id, node))

    def visit_Expr(self, node: ast.Expr) -> Any:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return node.value and self.visit(ast.Assign([node.target], node.value, lineno=0))

    def visit_Assign(self, node: ast.Assign) -> Any:
        """`a, b = 1, 2` becomes two lines, so that one of them can go."""
        self.generic_visit(node)
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if (
                all(isinstance(each, ast.Name) for each in targets)
                and not any(isinstance(each, ast.Starred) for each in values)
                and len(targets) == len(values)
                and bound_in(targets).isdisjoint(names_in(values))
            ):
                return [ast.Assign([t], v, lineno=0) for t, v in zip(targets, values, strict=True)]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        if any("custom_op" in ast.unparse(each) for each in node.decorator_list):
            return node  # Its schema is read from its annotations.
        self.generic_visit(node)
        node.returns = None
        ends = (n for n, each in enumerate(node.body, 1) if isinstance(each, ast.Return))
        node.body = node.body[: next(ends, None)]
        return node

    def visit_If(self, node: ast.If | ast.IfExp) -> Any:
        self.generic_visit(node)
        truth = _truth(node.test)
        return node if truth is None else node.body if truth else node.orelse

    visit_IfExp = visit_If

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]):
                return ast.Attribute(owner, name, ast.Load()) if name.isidentifier() else node
        return node
