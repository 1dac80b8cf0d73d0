"""Run the examples of one docstring, and record what each step shows."""

from __future__ import annotations

import ast
import builtins
import importlib
import io
import os
import random
import sys
import tempfile
import warnings
from contextlib import contextmanager, redirect_stdout
from typing import Any, Iterator

from conformance.probe import failures
from conformance.probe.docstrings import resolve

_MAX_OUTPUT = 20_000


def run(torch: Any, request: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """The examples share their names. One ends at the first exception that it does not show."""
    namespace = _namespace(torch, request["name"])
    random.seed(request["seed"])
    for module, name in ((torch, "manual_seed"), (sys.modules.get("numpy.random"), "seed")):
        if hasattr(module, name):
            getattr(module, name)(request["seed"])
    with _in_scratch_folder(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [list(_outcomes(steps, namespace)) for steps in request["examples"]]


def _namespace(torch: Any, name: str) -> dict[str, Any]:
    """As xdoctest has it: the names of the docstring's module, and PyTorch's usual imports."""
    module = sys.modules.get(getattr(resolve(torch, name), "__module__", None) or "")
    namespace = {**(vars(module) if module else {}), "torch": torch, "__name__": "__main__"}
    if hasattr(torch, "nn"):
        namespace.setdefault("nn", torch.nn)

    def import_with_target(name: str, *context: Any) -> Any:
        root, dot, rest = name.partition(".")
        if root != "torch":
            return builtins.__import__(name, *context)
        inner = importlib.import_module(torch.__name__ + dot + rest) if rest else torch
        return inner if context[2:3] and context[2] else torch

    namespace["__builtins__"] = {**vars(builtins), "__import__": import_with_target}
    return namespace


@contextmanager
def _in_scratch_folder() -> Iterator[None]:
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def _outcomes(steps: list[dict[str, Any]], namespace: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for step in steps:
        printed = io.StringIO()
        value = error = ""
        try:
            with redirect_stdout(printed):
                value = _execute(step["source"], namespace)
        except (Exception, SystemExit) as raised:
            error = f"{type(raised).__name__}: {failures.message_of(raised)}"
        shown = {"printed": printed.getvalue()[:_MAX_OUTPUT], "value": value[:_MAX_OUTPUT]}
        yield {**shown, "error": error}
        if error and not step["raises"]:
            return


def _execute(source: str, namespace: dict[str, Any]) -> str:
    """Run the statements, and return what the prompt would echo for the last."""
    module = ast.parse(source, "<example>")
    last = module.body[-1] if module.body else None
    if isinstance(last, ast.Expr):
        module.body.pop()
    exec(compile(module, "<example>", "exec", dont_inherit=True), namespace)
    if not isinstance(last, ast.Expr):
        return ""
    expression = compile(ast.Expression(last.value), "<example>", "eval", dont_inherit=True)
    value = eval(expression, namespace)
    return "" if value is None else repr(value)
