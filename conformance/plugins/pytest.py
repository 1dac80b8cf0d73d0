"""The pytest entry point. Every project loads it, so it imports nothing until it meets a spec."""

import ast
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

TARGET_KEYWORD = "conformance target "


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("conformance").addoption(
        "--conformance-target",
        action="append",
        metavar="T",
        help="a target to run claims on; repeat it for more (default: reference and torch)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_SkipsAreNoPass())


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


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
    collectors = yield
    if not _declares_claims(file_path):
        return collectors
    from conformance.plugins.pytest_items import SpecCollector

    # pytest would import any file that the command line names, but only a test file has tests.
    has_tests = any(map(file_path.match, parent.config.getini("python_files")))
    return [*(collectors if has_tests else []), SpecCollector.from_parent(parent, path=file_path)]


def _declares_claims(path: Path) -> bool:
    try:
        source = path.read_bytes() if path.suffix == ".py" else b""
    except OSError:
        return False
    narrow = source.replace(b"\0", b"")  # Without NULs, UTF-16 matches too.
    if b"conformance" not in narrow or b"claim" not in narrow:
        return False
    try:
        return any(map(_imports_claim, _outside_functions(ast.parse(source))))
    except (SyntaxError, ValueError):
        return b"import" in narrow and b"claim(" in narrow  # Collecting it names the line.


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
