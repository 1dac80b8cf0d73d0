"""Rewrite a claim's function, so that a feature can step into its forward and backward passes.

`y = x * w` becomes `y = together.compute(lambda x, w: x * w, x, w)`, and `y.backward()` becomes
`together.differentiate(y.backward)`. Hooks, Functions and what `expect` is given stay as they are.
"""

from __future__ import annotations

import ast
from typing import Any

# Calls that compute a new tensor, and do nothing else. A view or a write would mean something else
# on the copy or the alias that a feature hands to its region.
COMPUTING = frozenset(
    {
        *("sum", "mean", "prod", "norm", "exp", "log", "sqrt", "sin", "cos", "tanh", "sigmoid"),
        *("relu", "abs", "pow", "square", "clone", "mul", "add", "mm", "matmul", "dot", "where"),
        *("stack", "cat", "softmax", "dropout", "linear", "apply", "checkpoint"),
        *("region", "model", "layer", "module"),
    }
)
STATEFUL = frozenset({"grad", "data", "grad_fn"})


def called(node: Any) -> str:
    return str(getattr(node.func, "attr", getattr(node.func, "id", "")))


def is_pass(node: ast.AST) -> bool:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return False
    is_autograd = getattr(node.func.value, "attr", "") == "autograd"
    return node.func.attr == "backward" or (node.func.attr == "grad" and is_autograd)


def is_computation(node: ast.AST) -> bool:
    parts = list(ast.walk(node))
    return (
        isinstance(node, (ast.BinOp, ast.Call))
        and all(called(each) in COMPUTING for each in parts if isinstance(each, ast.Call))
        and not any(getattr(each, "attr", "") in STATEFUL for each in parts)
    )


class Rewriter(ast.NodeTransformer):
    """It changes the function that it is given."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self.computations = self.passes = 0
        self._variables = {each.arg for each in function.args.args[1:]} | {
            each.id
            for each in ast.walk(function)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        keywords = [k for each in function.decorator_list for k in getattr(each, "keywords", ())]
        self.cases = next((each.value for each in keywords if each.arg == "cases"), None)
        self.function = function
        self.function.decorator_list = []
        self.function.body = [self.visit(each) for each in self.function.body]
        ast.fix_missing_locations(self.function)

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.Lambda)):
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Assign):
            node.value = self._computed(node.value)
        if isinstance(node, ast.Call) and is_pass(node):
            return self._differentiated(node)
        return node

    def _differentiated(self, call: Any) -> ast.AST:
        self.passes += 1
        if getattr(call.func.value, "attr", "") != "autograd":
            call.func.value = self._computed(call.func.value)
        elif call.args:
            call.args[0] = self._computed(call.args[0])
        return _through("differentiate", [call.func, *call.args], call.keywords, call)

    def _computed(self, value: ast.expr) -> ast.expr:
        if not is_computation(value):
            return value
        used = [each for each in ast.walk(value) if isinstance(each, ast.Name)]
        own = {each.id for each in used if isinstance(each.ctx, ast.Store)}
        own.update(each.arg for each in ast.walk(value) if isinstance(each, ast.arg))
        names = sorted({each.id for each in used} & (self._variables - own))
        if not names:
            return value
        self.computations += 1
        region: Any = ast.parse(f"lambda {', '.join(names)}: 0", mode="eval").body
        for each in ast.walk(region):
            ast.copy_location(each, value)
        region.body = value
        return _through("compute", [region, *(ast.Name(n, ast.Load()) for n in names)], [], value)


def _through(method: str, arguments: list[Any], keywords: list[Any], place: ast.AST) -> ast.expr:
    function = ast.Attribute(ast.Name("together", ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, arguments, keywords), place)
