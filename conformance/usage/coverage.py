"""Read `specs/uses.toml`, which says what covers each thing that a script may use."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from conformance import files
from conformance.catalog import Catalog, Claim
from conformance.results import case_name
from conformance.results.usage import Usage, Use, UseKind
from conformance.schema import Record
from conformance.shipped import BUILT_IN, Suite
from conformance.usage.recording import Call


class Feature(Record, frozen=True):
    calls: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()
    suite: Suite = Suite.CORE


class Coverage(Record, frozen=True):
    format: int
    features: dict[str, Feature]
    spellings: dict[str, tuple[str, ...]]
    operators: dict[str, tuple[str, ...]]

    @property
    def watched(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.features.values() for name in each.calls))

    def suites_for(self, calls: Iterable[Call]) -> frozenset[Suite]:
        needed = (self.features[name].suite for call in calls for name in self._features_of(call))
        return frozenset({Suite.CORE, Suite.OPERATORS, *needed})

    def usage(
        self, script: str, calls: Sequence[Call], endings: Sequence[str], catalog: Catalog
    ) -> Usage:
        shipped = [each for each in catalog.claims.values() if not each.is_own]
        laws = [each for each in shipped if each.is_law]
        named = by_reference(each for each in shipped if not each.is_law)
        subjects = subjects_of(laws)
        places: dict[Use, dict[str, None]] = {}
        for call in calls:
            for use in self._uses(call, subjects, named):
                places.setdefault(use, {})[call.place] = None
        uses = [replace(use, places=tuple(filter(None, own))) for use, own in places.items()]
        used = [self.features[use.name] for use in uses if use.kind is UseKind.FEATURE]
        idle = _references(self.features.values()) - _references(used)
        applying = tuple(law.id for law in laws if law.id not in idle)
        return Usage(script, tuple(uses), applying, tuple(endings))

    def _features_of(self, call: Call) -> list[str]:
        found = self.features.items() if call.kind is UseKind.FEATURE else ()
        return [name for name, each in found if call.name in (*each.calls, *each.signs)]

    def _uses(
        self, call: Call, subjects: Set[str], named: Mapping[str, list[str]]
    ) -> Iterator[Use]:
        def ids(references: Iterable[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(id for each in references for id in named.get(each, ())))

        for name in self._features_of(call):
            yield Use(name, call.kind, (), claims=ids(self.features[name].claims))
        if call.kind is UseKind.CUSTOM:
            yield Use(call.name, call.kind, ())
        elif call.kind is UseKind.OPERATOR:
            known = (n for n in _plainer(call.name) if n in subjects or n in self.spellings)
            name = next(known, call.name)
            own = [each for each in (name, *self.spellings.get(name, ())) if each in subjects]
            short = {each.rpartition(".")[2] for each in (name, *own)}
            about = (id for id, names in self.operators.items() if short.intersection(names))
            yield Use(name, call.kind, (), tuple(own), ids(about))


def load_coverage() -> Coverage:
    return files.read_toml(BUILT_IN / "uses.toml", Coverage)


def by_reference(claims: Iterable[Claim]) -> dict[str, list[str]]:
    """The ids for which an id, a topic or a file stands. A case's name stands for itself."""
    named: dict[str, list[str]] = {}
    for claim in claims:
        for reference in (claim.id, claim.topic, claim.file.name.partition("/")[2]):
            named.setdefault(reference, []).append(claim.id)
        for name in (case_name(claim.id, case) for case in claim.cases if case):
            named[name] = [name]
    return named


def subjects_of(laws: Iterable[Claim]) -> set[str]:
    by_case = {case: law for law in laws for case in law.cases}
    return {law.role(case).subject for case, law in by_case.items()}


def _references(features: Iterable[Feature]) -> set[str]:
    return {reference for each in features for reference in each.claims}


def _plainer(name: str) -> Iterator[str]:
    """The table lists a method and an in-place form under their function, if they have one."""
    plain = name if name.endswith("__") else name.removesuffix("_")
    function = plain.removeprefix("Tensor.")
    yield from (name, plain, function, f"nn.functional.{function}", f"Tensor.{function}")
