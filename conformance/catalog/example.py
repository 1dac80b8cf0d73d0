"""Turn one case into a script that prints its values, with what a run saw beside them."""

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Any

from conformance.catalog.claims import Claim
from conformance.catalog.short_script import flat_script, remark
from conformance.errors import UsageError
from conformance.results import Observation, Result
from conformance.results.values import show


def example(claim: Claim, result: Result) -> str:
    printing = _Printing(claim, result)
    script = flat_script(claim, result, printing.rewritten, lambda body: body)
    if printing.unplaced:
        label = printing.unplaced[0]
        raise UsageError(f"{claim.id} makes no example: {label} is checked in a loop or a branch")
    return script


class _Printing(ast.NodeTransformer):
    """The nth check of an expression in the code gets the nth observation of it."""

    def __init__(self, claim: Claim, result: Result) -> None:
        self._claim = claim
        self._observations = result.observations
        self._met = Counter[str]()

    @property
    def unplaced(self) -> list[str]:
        recorded = Counter(each.label for each in self._observations)
        return [label for label in recorded | self._met if recorded[label] != self._met[label]]

    def rewritten(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(statements, [])
        self.visit(module)
        return module.body

    def _next(self, name: str, call: ast.Call) -> Sequence[Observation]:
        given = (each.value for each in call.keywords if each.arg == "label")
        label = getattr(next(given, None), "value", "") or self._claim.file.label(name, call.lineno)
        self._met[label] += 1
        own = [each for each in self._observations if each.label == label]
        return own[self._met[label] - 1 : self._met[label]]

    def _meaning(self, node: ast.expr) -> str:
        return self._claim.part.meaning(node.func) if isinstance(node, ast.Call) else ""

    def visit_Expr(self, node: ast.Expr) -> Any:
        call = node.value
        if not (isinstance(call, ast.Call) and call.args and self._meaning(call) == "expect"):
            return node
        printed = ast.Expr(ast.Call(ast.Name("print", ast.Load()), call.args[:1], []))
        return [printed, *(remark(show(each.observed)) for each in self._next("expect", call))]

    def visit_With(self, node: ast.With) -> Any:
        call = node.items[-1].context_expr
        name = self._meaning(call)
        self.generic_visit(node)
        if not (isinstance(call, ast.Call) and name in ("raises", "warns")):
            return node
        body = node.body
        for seen in self._next(name, call):
            if name == "raises" and seen.observed["raises"]:
                (attempt,) = ast.parse(
                    f"try: pass\nexcept {seen.observed['raises']} as error: print(error)"
                ).body
                vars(attempt)["body"], body = body, [attempt]
                vars(attempt)["handlers"][0].body.append(remark(seen.message))
            elif seen.observed[name] or not seen.matches:
                body = [*body, remark(show(seen.observed))]
        return [ast.With(node.items[:-1], body)] if node.items[:-1] else body
