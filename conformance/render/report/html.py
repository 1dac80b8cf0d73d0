"""One static page that needs no network. The templates, style and script are in page/."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from conformance.catalog.script_target import without_loader
from conformance.documents.status import Status
from conformance.documents.status.errata import Erratum
from conformance.documents.status.report import DocsReport, tally
from conformance.render import compiled, together
from conformance.render.behaviours import BehaviourTable, behaviour_tables
from conformance.render.errata import SIDES, kind_of
from conformance.render.matrix import MEANINGS, SCORES, Matrix, arrange, counted, standing_of
from conformance.render.operators import PARTLY, SIGNS
from conformance.render.plan import ADVICE, work_plans
from conformance.render.report.boards import boards
from conformance.render.report.history import release_notes
from conformance.render.report.listing import Listed, listings
from conformance.render.report.outcomes import outcomes
from conformance.render.report.quoting import readable, readable_replacement, short_location
from conformance.render.report.shelves import Shelf, shelves
from conformance.render.report.upstream import upstream_url
from conformance.render.terminal import printable
from conformance.render.verdicts import caveats
from conformance.results import HARVEST, Result, Results, TargetInfo, case_name
from conformance.results.reproducing import repro_options
from conformance.search import (
    LIMITS,
    MOST_SHOWN,
    Index,
    claim_fields,
    fault_fields,
    sentence_fields,
    words,
)

_SIGNS = {
    "holds": "✓",
    "refuted": "✕",
    "error": "!",
    "known": "◆",
    PARTLY: "◐",
    "unsupported": "○",
    "skipped": "»",
    "not run": "·",
    Status.CONFIRMED: "✓",
    Status.WRONG: "✕",
    Status.IMPRECISE: "≈",
    Status.UNCHECKED: "○",
    Status.UNTESTABLE: "·",
    Status.UNREVIEWED: "?",
}
_LOADER = PackageLoader("conformance.render.report", "page")


@dataclass(frozen=True)
class Errata:
    target: TargetInfo
    entries: Sequence[Erratum]

    @cached_property
    def by_claim(self) -> dict[str, list[Erratum]]:
        """The mistakes of the docs that each claim shows."""
        grouped: dict[str, list[Erratum]] = {}
        for erratum in self.entries:
            for claim in erratum.claims if erratum.hashes else ():
                grouped.setdefault(claim, []).append(erratum)
        return grouped

    @cached_property
    def by_cause(self) -> dict[str, Erratum]:
        return {each.cause: each for each in self.entries if each.cause}


def html_report(
    results: Results, errata: Errata | None = None, documentation: Sequence[DocsReport] = ()
) -> str:
    environment = _environment()
    names = ("style.css", "search.js", "targets.js", "script.js")
    style, *scripts = (_LOADER.get_source(environment, name)[0] for name in names)
    script = "\n".join(scripts)
    plans, releases, checks = work_plans(results), release_notes(results), shelves(documentation)
    matrix, tables = arrange(results), behaviour_tables(results)
    grids, entries = boards(matrix), errata.entries if errata else ()
    examples = [
        *(each for board in grids for each in board.examples),
        *(each for release in releases for each in release.examples.values()),
        *(step.example for steps in plans.values() for step in steps),
    ]
    linked = {each.key for each in examples} | {each.example for each in entries if each.example}
    listed = listings(matrix, linked)
    return environment.get_template("page.html").render(
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        matrix=matrix,
        behaviours=tables,
        tables_of=_by_claim(tables),
        boards=grids,
        listed=listed,
        place=partial(_place, _case_names(listed)),
        command=partial(_command, results),
        targets=[run.target for run in results.runs],
        caveats=list(caveats(results)),
        releases=releases,
        plans=plans,
        advice=ADVICE,
        compiled=compiled.survival_table(results),
        feature_grids=together.feature_grids(results),
        errata=errata,
        errata_by_claim=errata.by_claim if errata else {},
        errata_by_cause=errata.by_cause if errata else {},
        shelves=checks,
        search=json.dumps(words.for_the_page() | {"limits": LIMITS, "most": MOST_SHOWN}),
        indexes=_indexes(matrix, checks, entries),
    )


def _by_claim(tables: Sequence[BehaviourTable]) -> dict[str, list[BehaviourTable]]:
    grouped: dict[str, list[BehaviourTable]] = {}
    for table in tables:
        for claim in table.claims:
            grouped.setdefault(claim, []).append(table)
    return grouped


def _case_names(listed: Mapping[str, Sequence[Listed]]) -> dict[str, set[str]]:
    return {id: {each.case.name for each in own} for id, own in listed.items()}


def _place(cases: Mapping[str, set[str]], claim: str, case: str = "") -> str:
    """The anchor of a case, or else of its claim, or nothing if the page has neither."""
    if case and case in cases.get(claim, ()):
        return _anchor(case_name(claim, case), "case")
    return _anchor(claim) if claim in cases else ""


def _command(results: Results, column: int, result: Result) -> str:
    """A harvested call is in no spec, so nothing can show it again."""
    if result.role.suite == HARVEST:
        return ""
    return result.reproduce + repro_options(results.runs[column], result.claim, portable=True)


def _indexes(
    matrix: Matrix, checks: Sequence[Shelf], errata: Sequence[Erratum]
) -> dict[str, Index]:
    """By the selector that finds their items in the page, in the same order."""
    claims = (
        claim_fields(each.id, each.info, () if each.is_law else (c.name for c in each.cases))
        for each in matrix.claims
    )
    documents = (document for shelf in checks for document in shelf.documents)
    sentences = (sentence_fields(each) for document in documents for each in document.statements)
    faults = (fault_fields(each.cause, each.summary) for each in errata if each.cause)
    return {".claim": Index(claims), ".sentence": Index(sentences), ".fault": Index(faults)}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=_LOADER,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"kind": kind_of, "standing": standing_of}
    functions = (
        counted,
        outcomes,
        readable,
        readable_replacement,
        short_location,
        tally,
        upstream_url,
        without_loader,
    )
    environment.globals |= {function.__name__: function for function in functions}
    environment.globals |= {
        "anchor": _anchor,
        "once_each": cache,
        "erratum_anchor": _erratum_anchor,
        "sides": SIDES,
        "signs": _SIGNS,
        "grid_standings": list(SIGNS),
        "scores_mean": SCORES,
        "meanings": MEANINGS,
        "survival_meanings": compiled.MEANINGS,
        "feature_grid_key": together.KEY,
        "statuses": list(Status),
    }
    return environment


def _without_control_characters(value: object) -> object:
    return value if isinstance(value, Markup) else printable(str(value))


def _anchor(name: str, kind: str = "claim") -> str:
    """A claim's link ends in its bare id, whose dot keeps it apart from the page's own ids."""
    quoted = quote(name, safe="/", errors="backslashreplace")
    return quoted if kind == "claim" and "." in name else f"{kind}:{quoted}"


def _erratum_anchor(erratum: Erratum) -> str:
    """By what it says, so that a link still works in the next report."""
    words = (erratum.cause or erratum.summary).encode(errors="replace")
    return f"erratum:{hashlib.sha256(words).hexdigest()[:8]}"
