"""The pytest entry point. Every project loads it, so it imports nothing until it meets a spec."""

import ast
import re
from collections.abc import Generator
from pathlib import Path

import pytest

_IMPORT = re.compile(
    rb"from conformance import (\*|(\([^)]*|.*)\bclaim\b)|\bimport conformance(?![.\w])"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("conformance").addoption(
        "--conformance-target",
        action="append",
        metavar="T",
        help="a target to run claims on; repeat it for more (default: reference and torch)",
    )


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
    if not _IMPORT.search(source.replace(b"\0", b"")):  # Without NULs, UTF-16 matches too.
        return False
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return True  # Collecting it names the line.
    # The pattern also matches inside a string.
    imports = (node for node in body if isinstance(node, ast.Import | ast.ImportFrom))
    return any(_IMPORT.search(ast.unparse(node).encode()) for node in imports)
