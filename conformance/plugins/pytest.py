"""The pytest entry point. Every project loads it, so it imports nothing until it meets a spec."""

import ast
from collections.abc import Generator
from pathlib import Path

import pytest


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

    return [SpecCollector.from_parent(parent, path=file_path)]


def _declares_claims(path: Path) -> bool:
    try:
        source = path.read_bytes() if path.suffix == ".py" else b""
    except OSError:
        return False
    if b"conformance" not in source or b"claim(" not in source:
        return False
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return True  # Collecting it names the line.
    decorators = (each for node in body for each in getattr(node, "decorator_list", ()))
    return any(ast.unparse(getattr(d, "func", d)).rpartition(".")[2] == "claim" for d in decorators)
