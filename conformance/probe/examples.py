"""Run the examples of one docstring, and record what each step shows."""

from __future__ import annotations

import ast
import builtins
import io
import os
import random
import symtable
import sys
import tempfile
import warnings
from contextlib import contextmanager, redirect_stdout
from typing import Any, Iterator

from conformance.probe import failures
from conformance.probe.inspecting import LiveReader
from conformance.probe.loading import submodule
from conformance.probe.surrounding import around_case

_FILE = "<example>"
_MAX_OUTPUT = 20_000


def run(torch: Any, request: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """The examples share their names. One ends at the first exception that it does not show."""
    namespace = _namespace(torch, request["name"])
    random.seed(request["seed"])
    for module, name in ((torch, "manual_seed"), (sys.modules.get("numpy.random"), "seed")):
        if hasattr(module, name):
            getattr(module, name)(request["seed"])
    with _in_scratch_folder(), warnings.catch_warnings(), around_case(torch):
        warnings.simplefilter("ignore")
        classes: list[type] = []
        return [list(_outcomes(steps, namespace, classes)) for steps in request["examples"]]


def _namespace(torch: Any, name: str) -> dict[str, Any]:
    """As xdoctest has it: the names of the docstring's module, and PyTorch's usual imports."""
    module = sys.modules.get(getattr(LiveReader(torch).resolve(name), "__module__", None) or "")
    namespace = {**(vars(module) if module else {}), "torch": torch, "__name__": "__main__"}
    if hasattr(torch, "nn"):
        namespace.setdefault("nn", torch.nn)

    def import_with_target(name: str, *context: Any) -> Any:
        root, _, rest = name.partition(".")
        if root != "torch":
            return builtins.__import__(name, *context)
        inner = submodule(torch, rest)
        return inner if context[2:3] and context[2] else torch

    # In these examples `input` is always a placeholder for a tensor.
    usual = {key: value for key, value in vars(builtins).items() if key != "input"}
    namespace["__builtins__"] = {**usual, "__import__": import_with_target}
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


def _outcomes(
    steps: list[dict[str, Any]], namespace: dict[str, Any], classes: list[type]
) -> Iterator[dict[str, Any]]:
    placeholders = _placeholders([step["source"] for step in steps], namespace)
    for step in steps:
        prompt, error = _Prompt(), ""
        try:
            prompt.execute(step["source"], namespace)
            _replace_methods(step["source"], namespace, classes)
        except (Exception, SystemExit) as raised:
            error = f"{type(raised).__name__}: {failures.message_of(raised)}"
        yield {"outputs": prompt.readings(), "error": error, "placeholders": placeholders}
        if error and not step["raises"]:
            return


def _replace_methods(source: str, namespace: dict[str, Any], classes: list[type]) -> None:
    """A method that is shown without a class is a new version for the last class that was shown."""
    for node in ast.parse(source, _FILE).body:
        if isinstance(node, ast.ClassDef) and isinstance(namespace.get(node.name), type):
            classes.append(namespace[node.name])
        elif isinstance(node, ast.FunctionDef) and classes and node.name in vars(classes[-1]):
            is_method = any(first.arg in ("self", "cls") for first in node.args.args[:1])
            if is_method and node.name in namespace:
                setattr(classes[-1], node.name, namespace[node.name])


def _placeholders(sources: list[str], namespace: dict[str, Any]) -> list[str]:
    """The names that the example uses, and that nothing defines."""
    try:
        tables = [symtable.symtable("\n".join(sources), _FILE, "exec")]
    except (SyntaxError, ValueError):
        return []
    used, defined = set(), {*namespace, *namespace["__builtins__"]}
    for table in tables:
        tables.extend(table.get_children())
        for symbol in table.get_symbols():
            if symbol.is_assigned() or symbol.is_imported():
                defined.add(symbol.get_name())
            elif symbol.is_global():
                used.add(symbol.get_name())
    return sorted(used - defined)


class _Prompt(io.StringIO):
    """Stands in for stdout, and keeps what is printed apart from what the prompt echoes."""

    def __init__(self) -> None:
        super().__init__()
        self._transcript: list[str] = []
        self._last_echo = ""

    def write(self, text: str) -> int:
        if self.tell() > _MAX_OUTPUT:
            return len(text)
        self._transcript.append(text)
        return super().write(text)

    def execute(self, source: str, namespace: dict[str, Any]) -> None:
        usual, sys.displayhook = sys.displayhook, self._echo
        try:
            with redirect_stdout(self):
                for statement in ast.parse(source, _FILE).body:
                    self._last_echo = ""
                    code = ast.Interactive([statement])
                    exec(compile(code, _FILE, "single", dont_inherit=True), namespace)
        finally:
            sys.displayhook = usual

    def readings(self) -> list[str]:
        """The output as doctest has it, then in the ways that xdoctest also accepts."""
        printed, last = self.getvalue(), self._last_echo
        outputs = ("".join(self._transcript), printed + last, printed, last)
        return [output[:_MAX_OUTPUT] for output in outputs]

    def _echo(self, value: object) -> None:
        if value is not None:
            self._last_echo = repr(value) + "\n"
            self._transcript.append(self._last_echo)
