"""Where the shipped specs are, and the suites into which they fall."""

from enum import StrEnum
from pathlib import Path

from conformance.results import topic_of

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the specs inside the package; a checkout has them beside it.
BUILT_IN = _PACKAGE / "specs" if (_PACKAGE / "specs").is_dir() else _PACKAGE.parent / "specs"


class Suite(StrEnum):
    """Each but `core` has a folder of its name in the shipped specs, and a topic of its own."""

    CORE = "core"
    OPERATORS = "operators"
    COMPILED = "compiled"
    TOGETHER = "together"


ALL_SUITES = "all"
_BY_TOPIC = {"operator": Suite.OPERATORS, "compiled": Suite.COMPILED, "together": Suite.TOGETHER}


def suite_of(name: str) -> Suite:
    """Where a shipped claim or case of this name would be."""
    return _BY_TOPIC.get(topic_of(name), Suite.CORE)


def suite_of_file(path: Path, built_in: Path) -> Suite:
    folders = (suite for suite in _BY_TOPIC.values() if is_inside(path, built_in / suite))
    return next(folders, Suite.CORE)


def suites_named(names: list[str]) -> frozenset[Suite]:
    return frozenset(Suite if ALL_SUITES in names else map(Suite, names))


def is_shipped(path: Path) -> bool:
    return is_inside(path, BUILT_IN)


def is_inside(path: Path, folder: Path) -> bool:
    """As `is_relative_to`, which is too slow to call for every claim."""
    return path.parts[: len(folder.parts)] == folder.parts
