"""Find every claim and known fault, ours and the user's."""

import difflib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from conformance.catalog.claims import Claim, load_claims
from conformance.catalog.fault_files import load_faults
from conformance.catalog.faults import KnownFaults
from conformance.catalog.roles import roles_in
from conformance.errors import UsageError
from conformance.results import case_name, claim_of, is_selected
from conformance.results.usage import Usage
from conformance.shipped import BUILT_IN, Suite, is_inside, suite_of, suite_of_file

__all__ = ["BUILT_IN", "Case", "Catalog", "Claim", "cases_of", "load_catalog"]

_DATA_FOLDERS = ("citations", "faults", "grids", "tables")

Case = tuple[Claim, str]


@dataclass(frozen=True)
class Catalog:
    claims: Mapping[str, Claim]
    faults: KnownFaults
    folders: tuple[Path, ...]
    """The shipped specs, then the user's."""
    suites: Collection[Suite] = (Suite.CORE,)
    usage: Usage | None = None
    """If there is one, `select` keeps to what it uses."""

    @cached_property
    def case_names(self) -> frozenset[str]:
        return frozenset(
            case_name(claim.id, case) for claim, case in cases_of(self.claims.values())
        )

    def is_in_other_suite(self, name: str) -> bool:
        """Whether a claim or case of this name could exist in a suite that was not loaded."""
        return suite_of(name) not in self.suites and claim_of(name) not in self.claims

    def may_have(self, name: str) -> bool:
        return name in self.case_names or self.is_in_other_suite(name)

    def claim(self, id: str) -> Claim:
        if problem := self.lacks(id):
            raise UsageError(problem)
        return self.claims[id]

    def own_folder(self, claim: Claim) -> str:
        """What `--specs` needs to find the claim: nothing, if it is a shipped one."""
        path = claim.file.path
        if not claim.is_own:
            return ""
        given = (each for each in self.folders if path.is_relative_to(each.resolve()))
        return str(next(given, None) or os.path.relpath(path.parent))

    def select(self, texts: Sequence[str]) -> list[Case]:
        """The cases whose name holds any of the texts; all of them where there is no text."""
        cases = cases_of(self.claims.values())
        names = [case_name(claim.id, case) for claim, case in cases]
        for text in texts:
            if not any(is_selected(name, [text]) for name in names):
                raise UsageError(f"no claim matches {text!r}{self.suggestion(text)}")
        found = [case for name, case in zip(names, cases, strict=True) if is_selected(name, texts)]
        return self._used(found, texts, self.usage) if self.usage else found

    def _used(self, cases: list[Case], texts: Sequence[str], usage: Usage) -> list[Case]:
        used = [(c, case) for c, case in cases if c.role(case).is_used(c.id, case, usage)]
        for text in texts:
            if not any(is_selected(case_name(claim.id, case), [text]) for claim, case in used):
                raise UsageError(f"nothing that {usage.script} uses matches {text!r}")
        return used

    def lacks(self, id: str, case: str | None = None) -> str | None:
        """Why there is no such claim or case, if there is none."""
        if id not in self.claims:
            return f"no claim is called {id!r}{self.suggestion(id)}"
        cases = self.claims[id].cases
        if case is None or case in cases or case in self.claims[id].arguments:
            return None
        return f"{id} has no case {case!r} (its cases: {', '.join(cases) or 'none'})"

    def suggestion(self, text: str) -> str:
        if self.is_in_other_suite(text):
            return f"; add --suite {suite_of(text)}"
        names = {*self.claims, *(claim.topic for claim in self.claims.values())}
        close = difflib.get_close_matches(text, names, n=1)
        return f"; did you mean {close[0]}?" if close else "; `conformance show` lists them"


def cases_of(claims: Iterable[Claim]) -> list[Case]:
    return [(claim, case) for claim in claims for case in claim.cases]


def load_catalog(
    extra_folders: Iterable[Path] = (),
    suites: Collection[Suite] = (Suite.CORE,),
    writing_to: Path | None = None,
) -> Catalog:
    """Only the folder that the caller is `writing_to` may be empty."""
    folders = {BUILT_IN: BUILT_IN}
    for folder in extra_folders:
        if not folder.is_dir():
            raise UsageError(f"{folder}: no such folder of specs")
        folders.setdefault(folder.resolve(), folder)
    claims: dict[str, Claim] = {}
    for path, name in _spec_files(folders).items():
        if is_wanted(path.resolve(), suites):
            add_claims(claims, path, name)
    for resolved, folder in [*folders.items()][1:]:
        has_data = folder == writing_to or any((folder / name).is_dir() for name in _DATA_FOLDERS)
        inside = {path.resolve() for path in resolved.rglob("*.py")}
        if not (has_data or any(claim.file.path in inside for claim in claims.values())):
            names = ", ".join(path.name for path in sorted(folder.rglob("*.py"))[:5]) or "no file"
            raise UsageError(
                f"{folder}: holds no claim (it has {names}), "
                "and no citations/, faults/, grids/ or tables/"
            )
    catalog = Catalog(claims, KnownFaults(), tuple(folders.values()), suites)
    return replace(catalog, faults=_faults_for(catalog))


def _faults_for(catalog: Catalog) -> KnownFaults:
    """A cause's file covers every suite, but a suite that is not loaded has no faults."""

    def misnamed(id: str, case: str) -> str | None:
        return None if catalog.is_in_other_suite(id) else catalog.lacks(id, case)

    faults = load_faults(catalog.folders, misnamed)
    suites = {Suite.CORE, *catalog.suites}
    return replace(faults, shipped=tuple(f for f in faults.shipped if suite_of(f.claim) in suites))


def is_wanted(file: Path, suites: Collection[Suite]) -> bool:
    """A user's own claims are asked for whichever suites are."""
    return not is_inside(file, BUILT_IN) or suite_of_file(file, BUILT_IN) in suites


def add_claims(claims: dict[str, Claim], path: Path, name: str) -> list[Claim]:
    """Load one spec file into `claims`, and return what it added."""
    loaded = load_claims(path, name, roles_in(path.resolve(), BUILT_IN))
    for claim in loaded:
        first = claims.setdefault(claim.id, claim)
        if first is not claim:
            raise UsageError(
                f"{path}:{claim.line}: duplicate id {claim.id}, first used at {first.location}"
            )
    return loaded


def _spec_files(folders: Mapping[Path, Path]) -> dict[Path, str]:
    """Each file once, with the name that results give it."""
    found: dict[Path, tuple[Path, str]] = {}
    for resolved, folder in folders.items():
        paths = [
            path for path in sorted(folder.rglob("*.py")) if _is_spec(path.relative_to(folder))
        ]
        for path in paths:
            name = (resolved.name / path.relative_to(folder)).as_posix()
            found.setdefault(path.resolve(), (path, name))
    return dict(found.values())


def _is_spec(relative: Path) -> bool:
    hidden = any(part.startswith((".", "_")) for part in relative.parts)
    return not hidden and relative.name != "conftest.py"
