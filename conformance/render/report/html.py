"""One static page that needs no network. The templates, style and script are in page/."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from conformance.documents.status import Judged, Status
from conformance.documents.status.errata import Erratum
from conformance.documents.status.report import DocsReport, count_statuses, tally
from conformance.render import compiled
from conformance.render.behaviours import behaviour_tables
from conformance.render.errata import SIDES, kind_of
from conformance.render.matrix import (
    MEANINGS,
    SCORES,
    CaseRow,
    ClaimRow,
    Matrix,
    arrange,
    counted,
    standing_of,
)
from conformance.render.operators import SIGNS, Grid, grids, laws_in
from conformance.render.plan import ADVICE, MOST_IN_REPORTS, work_plans
from conformance.render.report.history import release_notes
from conformance.render.report.outcomes import outcomes, signature
from conformance.render.report.quoting import readable, short_location
from conformance.render.report.upstream import upstream_url
from conformance.render.terminal import printable
from conformance.results import Results, TargetInfo
from conformance.search import LIMITS, MOST_SHOWN, Index, claim_fields, sentence_fields, words

_SIGNS = {
    "holds": "✓",
    "refuted": "✕",
    "error": "!",
    "known": "◆",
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
_MOST_CASES = 50  # Of one law.
_LOADER = PackageLoader("conformance.render.report", "page")


@dataclass(frozen=True)
class Errata:
    target: TargetInfo
    entries: Sequence[Erratum]

    def by_claim(self) -> dict[str, list[Erratum]]:
        grouped: dict[str, list[Erratum]] = {}
        for erratum in self.entries:
            for claim in erratum.claims:
                grouped.setdefault(claim, []).append(erratum)
        return grouped


@dataclass(frozen=True)
class _Document:
    name: str
    statements: Sequence[Judged]
    counts: Counter[Status]

    @cached_property
    def anchors(self) -> list[str]:
        """Each statement's hash, with a number where the same words occur again."""
        seen: Counter[str] = Counter()
        anchors = []
        for statement in self.statements:
            seen[statement.hash] += 1
            anchors.append(statement.hash + f"-{seen[statement.hash]}" * (seen[statement.hash] > 1))
        return anchors


def html_report(
    results: Results, errata: Errata | None = None, documentation: Sequence[DocsReport] = ()
) -> str:
    environment = _environment()
    names = ("style.css", "search.js", "script.js")
    style, *scripts = (_LOADER.get_source(environment, name)[0] for name in names)
    script = "\n".join(scripts)
    shelves = [(report, _documents(report)) for report in documentation]
    matrix = arrange(results)
    operator_grids = grids(matrix)
    expanded = _expanded(matrix, operator_grids)

    def listed_cases(claim: ClaimRow) -> list[CaseRow]:
        return [c for c in claim.cases if not claim.is_law or (claim.id, c.name) in expanded]

    return environment.get_template("page.html").render(
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        matrix=matrix,
        behaviours=behaviour_tables(results),
        grids=operator_grids,
        listed_cases=listed_cases,
        claim_ids={claim.id for claim in matrix.claims},
        targets=[run.target for run in results.runs],
        releases=release_notes(results),
        plans={title: steps[:MOST_IN_REPORTS] for title, steps in work_plans(results).items()},
        advice=ADVICE,
        compiled=compiled.survival_table(results),
        errata=errata,
        errata_by_claim=errata.by_claim() if errata else {},
        documentation=shelves,
        search=json.dumps(words.for_the_page() | {"limits": LIMITS, "most": MOST_SHOWN}),
        indexes=_indexes(matrix, [each for _, documents in shelves for each in documents]),
    )


def _indexes(matrix: Matrix, documents: Sequence[_Document]) -> dict[str, Index]:
    """By the selector that finds their items in the page, in the same order."""
    claims = (
        claim_fields(each.id, each.info, () if each.is_law else (c.name for c in each.cases))
        for each in matrix.claims
    )
    sentences = (sentence_fields(each) for document in documents for each in document.statements)
    return {".claim": Index(claims), ".sentence": Index(sentences)}


def _expanded(matrix: Matrix, shown: Sequence[Grid]) -> set[tuple[str, str]]:
    """The cases of the operators' laws to spell out: one for each cell, and some other failures."""

    def is_known(case: CaseRow) -> bool:
        return not any(result and result.unexpected for result in case.results)

    linked = (row.failure_of(law) for grid in shown for row in grid.failing for law in grid.laws)
    return {failure.key for failure in linked if failure} | {
        (law.id, case.name)
        for law in laws_in(matrix)
        for case in sorted((each for each in law.cases if each.failed), key=is_known)[:_MOST_CASES]
    }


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
    environment.filters |= {"signature": signature, "kind": kind_of, "standing": standing_of}
    functions = (
        counted,
        outcomes,
        readable,
        short_location,
        tally,
        upstream_url,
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


def _documents(report: DocsReport) -> list[_Document]:
    """Those with wrong statements first, and pages before docstrings."""
    grouped: dict[str, list[Judged]] = {}
    for statement in report.statements:
        grouped.setdefault(statement.document, []).append(statement)
    documents = [_Document(name, own, count_statuses(own)) for name, own in grouped.items()]
    return sorted(
        documents, key=lambda d: (not d.counts[Status.WRONG], not d.statements[0].on_page)
    )
