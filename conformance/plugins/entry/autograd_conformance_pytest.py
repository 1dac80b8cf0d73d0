"""The pytest entry point, which every project in the environment loads, with any pytest.

So it is installed as a module of its own, and imports nothing of ours until it meets a claim:
a project may have a package called `conformance` too.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Generator, Iterator
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

import pytest

CHECKED = "conformance_checked"  # On an item and on its report: the standing of its case.
_PATH_OPTIONS = ("--conformance-target", "--conformance-baseline", "--conformance-json")
_FOR_CLAIMS = ("--conformance-target", "--conformance-suite")
_OLDEST_PYTEST = 7
_HELPER_IMPORT = re.compile(rb"^\s*from\s+\.", re.MULTILINE)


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
        choices=["core", "operators", "compiled", "together", "all"],
        help="the shipped claims to collect; repeat it for more (default: core)",
    )
    group.addoption(
        "--conformance-baseline", metavar="FILE", help="fail only on a change from this baseline"
    )
    group.addoption(
        "--conformance-harvest",
        action="store_true",
        help="check the derivatives of each custom Function and operator that the tests call",
    )
    group.addoption(
        "--conformance-update-baseline",
        action="store_true",
        help="record what the harvest finds in the baseline",
    )
    group.addoption("--conformance-json", metavar="FILE", help="save the results of the harvest")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """pytest chooses its rootdir before it knows our options, and takes their values for tests."""
    given, here = list(map(str, config.invocation_params.args)), config.invocation_params.dir
    for index, (option, value) in enumerate(pairwise(given)):
        path = (here / value).resolve()
        if option in _PATH_OPTIONS and path.exists() and path.parent != here.resolve():
            joined = [*given[:index], f"{option}={value}", *given[index + 2 :]]
            return pytest.main(joined, plugins=config.invocation_params.plugins)
    return None


def pytest_configure(config: pytest.Config) -> None:
    is_supported = int(pytest.__version__.partition(".")[0]) >= _OLDEST_PYTEST
    config.pluginmanager.register(_Collection() if is_supported else _Refusal())
    config.pluginmanager.register(_Closing())
    if config.getoption("conformance_harvest"):
        if not is_supported:
            raise pytest.UsageError(f"the harvest needs pytest {_OLDEST_PYTEST} or newer")
        from conformance.plugins.harvest import Harvest

        config.pluginmanager.register(Harvest(config))
    elif config.getoption("conformance_update_baseline") or config.getoption("conformance_json"):
        raise pytest.UsageError(
            "--conformance-update-baseline and --conformance-json need --conformance-harvest"
        )


class _Collection:
    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, Any, None]:
        outcome = yield
        if declares_claims(file_path) and not _is_set_aside(file_path, parent.session):
            from conformance.plugins.pytest_items import SpecCollector

            # pytest imports any file that the command line names, but only a test file has tests.
            has_tests = any(map(file_path.match, parent.config.getini("python_files")))
            ours = SpecCollector.from_parent(parent, path=file_path)
            outcome.force_result([*(outcome.get_result() if has_tests else []), ours])

    @pytest.hookimpl(tryfirst=True)  # Before -k, which then selects among these too.
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        if any(hasattr(item, CHECKED) for item in items):
            from conformance.plugins.pytest_items import vanished_items

            items += vanished_items(session)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.when == "call" and getattr(item, CHECKED, None):
            setattr(report, CHECKED, getattr(item, CHECKED))


class _Refusal:
    def pytest_collect_file(self, path: Any) -> None:
        if declares_claims(Path(path)):
            raise pytest.UsageError(
                f"{path} has claims, which need pytest {_OLDEST_PYTEST} or newer"
            )


class _Closing:
    """It reads reports and not items, which under xdist live in other processes."""

    def __init__(self) -> None:
        self._checked: list[Any] = []
        self._lines: list[tuple[str, bool]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._checked += filter(None, [getattr(report, CHECKED, None)])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = session.config
        typed = map(str, config.invocation_params.args)
        ours = _FOR_CLAIMS if config.getoption("conformance_harvest") else "--conformance-"
        was_asked = self._checked or any(each.startswith(ours) for each in typed)
        only_lists = config.getoption("collectonly") or config.getoption("setuponly", False)
        if not was_asked or only_lists or hasattr(config, "workerinput"):
            return
        from conformance.plugins.pytest_closing import closing

        code, self._lines = closing(self._checked)
        if code and session.exitstatus == 0:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for line, fails in self._lines:
            terminalreporter.write_line(f"conformance: {line}", red=fails)


def _is_set_aside(path: Path, session: pytest.Session) -> bool:
    """As `--specs` leaves out a helper or a draft, going by the names below the given folder."""
    names = takewhile(lambda each: not session.isinitpath(each), (path, *path.parents))
    return any(each.name.startswith((".", "_")) or each.name == "conftest.py" for each in names)


def declares_claims(path: Path) -> bool:
    return path.suffix == ".py" and _reaches_claim(path, {path}) and not _has_own_conformance(path)


def _reaches_claim(path: Path, seen: set[Path]) -> bool:
    """By an import of its own, or through the helper modules that it imports from beside it."""
    try:
        source = path.read_bytes()
    except OSError:
        return False
    narrow = source.replace(b"\0", b"")  # Without NULs, UTF-16 matches too.
    names_us = b"conformance" in narrow and (b"claim" in narrow or b"*" in narrow)
    if not (names_us or _HELPER_IMPORT.search(narrow)):
        return False
    try:
        nodes = list(_outside_functions(ast.parse(source)))
    except (SyntaxError, ValueError):
        return b"import" in narrow and b"claim(" in narrow  # Collecting it names the line.
    helpers = {each for node in nodes for each in _helpers(node, path)} - seen
    seen |= helpers
    return any(map(_imports_claim, nodes)) or any(_reaches_claim(each, seen) for each in helpers)


def _helpers(node: ast.AST, importer: Path) -> Iterator[Path]:
    if isinstance(node, ast.ImportFrom) and node.level == 1:
        module = importer.parent.joinpath(*(node.module or "").split("."))
        for place in (module, *(module / each.name for each in node.names)):
            yield from (Path(f"{place}.py"), place / "__init__.py")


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
