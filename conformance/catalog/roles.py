"""Read what the cases of a shipped suite declare, from the `_suite.py` in its folder."""

import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from conformance.results import Role
from conformance.shipped import is_inside, suite_of_file

Declare = Callable[[str, Mapping[str, Any]], Mapping[str, Any]]


@dataclass(frozen=True)
class Roles:
    """Those of the cases of one spec file."""

    usual: Role
    declare: Declare | None = None

    def of(self, case: str, arguments: Mapping[str, Any]) -> Role:
        return replace(self.usual, **self.declare(case, arguments)) if self.declare else self.usual


def roles_in(file: Path, built_in: Path) -> Roles:
    if not is_inside(file, built_in):
        return Roles(Role(is_own=True))
    suite = suite_of_file(file, built_in)
    return Roles(Role(str(suite)), _declaration(built_in / suite / "_suite.py"))


@cache
def _declaration(path: Path) -> Declare | None:
    return runpy.run_path(str(path))["role"] if path.is_file() else None
