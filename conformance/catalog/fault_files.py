"""Read the files of known faults: one for each cause, with all the cases that show it."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from conformance import files, schema
from conformance.catalog.faults import Effect, Harm, KnownFault, KnownFaults
from conformance.catalog.upstream import Decision, Upstream
from conformance.results import case_name
from conformance.results.fingerprints import same_fingerprint
from conformance.schema import Mismatch, Record
from conformance.shipped import is_shipped

Fingerprints = dict[str, Annotated[list[str], Meta(min_length=1)]]
Misnamed = Callable[[str, str], str | None]
"""Says what is wrong with the names of a claim and its case, if anything is."""


class _Symptom(Record, frozen=True):
    """How one claim shows the cause. What it leaves unsaid is as the cause has it."""

    claim: str
    observed: Annotated[Fingerprints, Meta(min_length=1)]
    crashes: tuple[str, ...] = ()
    summary: str | None = None
    effect: Effect | None = None
    silent: bool | None = None
    harm: Harm | None = None


class _Cause(Record, frozen=True):
    format: int
    title: Annotated[str, Meta(min_length=1)]
    summary: str
    symptom: Annotated[tuple[_Symptom, ...], Meta(min_length=1)]
    effect: Effect = Effect.OTHER
    silent: bool = False
    harm: Harm = 1
    upstream: int | Upstream | None = None
    releases: tuple[str, ...] = ()
    """Where it was seen. This is for readers, and no condition of a match."""
    holds_on: tuple[str, ...] = ()
    """Where it was looked for, and is absent."""


class _Entry(Record, frozen=True):
    claim: str
    summary: str
    observed: Fingerprints
    silent: bool = False
    upstream: int | None = None
    cause: str = ""
    effect: Effect = Effect.OTHER
    harm: Harm = 1


class _Entries(Record, frozen=True):
    """The form of the first release, in which each entry repeats its cause."""

    format: int
    fault: tuple[_Entry, ...] = ()


def load_faults(folders: Iterable[Path], misnamed: Misnamed | None = None) -> KnownFaults:
    shipped: list[KnownFault] = []
    own: list[KnownFault] = []
    for folder in folders:
        is_ours = is_shipped(folder)
        homes: dict[str, Path] = {}
        for path in sorted(folder.glob("faults/[!.]*.toml")):
            data: dict[str, Any] = files.read_toml(path, dict, remember=is_ours)
            with files.naming_the_line(path):
                if "fault" in data or data.keys() == {"format"}:
                    causes = list(map(_upgraded, schema.convert(data, _Entries).fault))
                else:
                    causes = [cause := schema.convert(data, _Cause)]
                    if (home := homes.setdefault(cause.title, path)) != path:
                        raise Mismatch(f"{home.name} has this title too; join the two", ["title"])
                    _check_cases(cause, None if is_ours else misnamed)
            (shipped if is_ours else own).extend(f for each in causes for f in _faults_of(each))
    return KnownFaults(tuple(shipped), tuple(own))


def _upgraded(entry: _Entry) -> _Cause:
    crashes = (case for case, lines in entry.observed.items() if lines[0].startswith("crashed "))
    return _Cause(
        files.FORMAT,
        entry.cause or entry.claim,
        entry.summary,
        (_Symptom(entry.claim, entry.observed, tuple(crashes)),),
        entry.effect,
        entry.silent,
        entry.harm,
        entry.upstream,
    )


def _check_cases(cause: _Cause, misnamed: Misnamed | None) -> None:
    """A case may come twice with different fingerprints, as two releases may give."""
    earlier: dict[tuple[str, str], list[list[str]]] = {}
    for number, symptom in enumerate(cause.symptom):
        for case in symptom.crashes:
            if case not in symptom.observed:
                problem = f"'crashes' names {case!r}, which 'observed' does not"
                raise Mismatch(problem, ["symptom", number, "crashes"])
        for case, lines in symptom.observed.items():
            place: schema.KeyPath = ["symptom", number, "observed", case]
            if misnamed and (wrong := misnamed(symptom.claim, case)):
                raise Mismatch(wrong, place)
            others = earlier.setdefault((symptom.claim, case), [])
            if any(same_fingerprint(lines, other) for other in others):
                name = case_name(symptom.claim, case)
                raise Mismatch(f"{name} is listed twice with the same fingerprint", place)
            others.append(lines)


def _faults_of(cause: _Cause) -> Iterator[KnownFault]:
    upstream = Upstream(issue=cause.upstream) if isinstance(cause.upstream, int) else cause.upstream
    is_intended = upstream is not None and upstream.decision is Decision.INTENDED
    for symptom in cause.symptom:
        yield KnownFault(
            claim=symptom.claim,
            observed=symptom.observed,
            crashes=symptom.crashes,
            cause=cause.title,
            summary=symptom.summary or cause.summary,
            effect=Effect.INTENDED if is_intended else symptom.effect or cause.effect,
            silent=cause.silent if symptom.silent is None else symptom.silent,
            harm=symptom.harm or cause.harm,
            upstream=upstream,
            releases=cause.releases,
            holds_on=cause.holds_on,
        )
