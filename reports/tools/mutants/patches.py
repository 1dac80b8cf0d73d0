"""Load the mutants, and plant one in a temporary copy of the engine."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.errors import UsageError
from conformance.files import parse_toml, read_text
from conformance.runner.targets import Target, parse_target

ENGINE = Path(parse_target("reference").source)
FOLDER = Path(__file__).parent / "mutants"


@dataclass(frozen=True)
class Mutant:
    name: str
    mistake: str
    file: str
    edits: tuple[tuple[str, str], ...]
    """Pairs of old and new text."""
    aimed: bool = False
    """Written after reading the specs, and so no evidence about mutants that nobody has seen."""
    equivalent: str = ""
    """Why no claim can refute it without also refuting a right implementation."""

    @property
    def area(self) -> str:
        return self.name.partition(".")[0]

    def apply(self, source: str) -> str:
        for old, new in self.edits:
            if (count := source.count(old)) != 1:
                raise UsageError(f"mutant {self.name}: {self.file} holds {old!r} {count} times")
            source = source.replace(old, new)
        return source


def load_mutants(folder: Path = FOLDER) -> list[Mutant]:
    return [
        _mutant(f"{path.stem}.{name}", **fields)
        for path in sorted(folder.glob("*.toml"))
        for name, fields in parse_toml(read_text(path), path).items()
    ]


def check_patches(mutants: Iterable[Mutant], engine: Path = ENGINE) -> None:
    """Refuse mutants that the engine has outgrown, since a score without them would flatter."""
    problems = []
    for mutant in mutants:
        try:
            mutant.apply((engine / mutant.file).read_text(encoding="utf-8"))
        except FileNotFoundError:
            problems.append(f"mutant {mutant.name}: the engine has no {mutant.file}")
        except UsageError as error:
            problems.append(str(error))
    if problems:
        raise UsageError("\n".join(["these patches no longer fit the engine:", *problems]))


def _mutant(name: str, old: str | list[str], new: str | list[str], **fields: Any) -> Mutant:
    olds, news = ([text] if isinstance(text, str) else text for text in (old, new))
    return Mutant(name, edits=tuple(zip(olds, news, strict=True)), **fields)


@contextmanager
def planted(mutant: Mutant, engine: Path = ENGINE) -> Iterator[Target]:
    """The mutated copy as a target of the reference's kind, which no known fault excuses."""
    with tempfile.TemporaryDirectory(prefix="mutant-") as folder:
        copy = Path(shutil.copytree(engine, Path(folder) / ENGINE.name))
        path = copy / mutant.file
        path.write_text(mutant.apply(path.read_text(encoding="utf-8")), encoding="utf-8")
        # The other modules keep their bytecode; this one's could pass for fresh.
        for stale in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            stale.unlink()
        yield Target("mutant", "reference", str(copy), sys.executable)
