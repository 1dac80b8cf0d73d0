"""The pytest entry point, which every project in the environment loads, with any pytest.

So it is installed as a module of its own, and imports nothing of ours until it meets a claim:
a project may have a package called `conformance` too.
"""

from __future__ import annotations

import ast
from collections.abc import Generator, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

TARGET_KEYWORD = "conformance target "
_PATH_OPTIONS = ("--conformance-target", "--conformance-baseline")
_OLDEST_PYTEST = 7


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("conformance")
    group.addoption(
        "--conformance-target",
        action="append",
        metavar="T",
        help="a target to run claims on; repeat it for more (default: reference and torch)",
    )
    group.addoption(
        "--conformance-suite",
        action="append",
        choices=["core", "operators", "compiled", "all"],
        help="the shipped claims to collect; repeat it for more (default: core)",
    )
    group.addoption(
        "--conformance-baseline", metavar="FILE", help="fail only on a change from this baseline"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """pytest chooses its rootdir before it knows our options, and takes their values for tests."""
    given, here = list(map(str, config.invocation_params.args)), config.invocation_params.dir
    for index, (option, value) in enumerate(pairwise(given)):
        path = (here / value).resolve()
        if option in _PATH_OPTIONS and path.exists() and path.parent != here.resolve():
            return pytest.main([*given[:index], f"{option}={value}", *given[index + 2 :]])
    return None


def pytest_configure(config: pytest.Config) -> None:
    is_supported = int(pytest.__version__.partition(".")[0]) >= _OLDEST_PYTEST
    config.pluginmanager.register(_Collection() if is_supported else _Refusal())
    config.pluginmanager.register(_SkipsAreNoPass())


class _Collection:
    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, Any, None]:
        outcome = yield
        if _declares_claims(file_path):
            from conformance.plugins.pytest_items import SpecCollector

            # pytest imports any file that the command line names, but only a test file has tests.
            has_tests = any(map(file_path.match, parent.config.getini("python_files")))
            ours = SpecCollector.from_parent(parent, path=file_path)
            outcome.force_result([*(outcome.get_result() if has_tests else []), ours])


class _Refusal:
    def pytest_collect_file(self, path: Any) -> None:
        if _declares_claims(Path(path)):
            raise pytest.UsageError(
                f"{path} has claims, which need pytest {_OLDEST_PYTEST} or newer"
            )


class _SkipsAreNoPass:
    """It reads reports and not items, which under xdist live in other processes."""

    def __init__(self) -> None:
        self._checked: dict[str, bool] = {}
        self._unchecked: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for keyword in report.keywords if report.when == "call" else ():
            if keyword.startswith(TARGET_KEYWORD):
                target = keyword.removeprefix(TARGET_KEYWORD)
                is_decided = not report.skipped or hasattr(report, "wasxfail")
                self._checked[target] = self._checked.get(target, False) or is_decided

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        excused = ["reference"] if any(self._checked.values()) else []
        self._unchecked = [
            t for t, checked in self._checked.items() if not (checked or t in excused)
        ]
        is_xdist_worker = hasattr(session.config, "workerinput")
        if self._unchecked and session.exitstatus == 0 and not is_xdist_worker:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for target in self._unchecked:
            message = f"conformance: every claim was skipped on {target}, so nothing was checked"
            terminalreporter.write_line(message, red=True)


def _declares_claims(path: Path) -> bool:
    try:
        source = path.read_bytes() if path.suffix == ".py" else b""
    except OSError:
        return False
    narrow = source.replace(b"\0", b"")  # Without NULs, UTF-16 matches too.
    if b"conformance" not in narrow or b"claim" not in narrow or _has_own_conformance(path):
        return False
    try:
        return any(map(_imports_claim, _outside_functions(ast.parse(source))))
    except (SyntaxError, ValueError):
        return b"import" in narrow and b"claim(" in narrow  # Collecting it names the line.


def _has_own_conformance(path: Path) -> bool:
    packages = (folder / "conformance" for folder in path.parents)
    return any((p / "__init__.py").is_file() and not (p / "probe").is_dir() for p in packages)


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.Lambda):
            yield from (child, *_outside_functions(child))


def _imports_claim(node: ast.AST) -> bool:
    match node:
        case ast.ImportFrom("conformance" | "conformance.probe.claims", names, 0):
            return any(each.name in ("claim", "*") for each in names)
        case ast.Import(names):
            return any(each.name == "conformance" for each in names)
        case ast.Call(function, [ast.Constant("conformance"), *_]):
            return "import" in ast.unparse(function)
    return False
