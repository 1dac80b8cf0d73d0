"""JUnit XML: a suite for each target, in which only a case that holds is a pass."""

from collections import Counter
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from conformance.render.behaviours import behaviour_tables
from conformance.render.matrix import (
    NOT_RUN,
    STANDINGS,
    CaseRow,
    ClaimRow,
    Tally,
    arrange,
    standing_of,
)
from conformance.render.report.behaviours import behaviours_outline
from conformance.render.report.text import text_document
from conformance.render.terminal import one_line
from conformance.render.verdicts import compared
from conformance.results import ClaimInfo, Result, Results, TargetInfo, Verdict, case_name, topic_of

_TAGS: dict[str, str] = {Verdict.REFUTED: "failure", Verdict.ERROR: "error"}


def junit_report(results: Results) -> str:
    matrix = arrange(results)
    everything = sum((tally.counts for tally in matrix.tallies), Counter[str]())
    root = Element("testsuites", name="autograd-conformance")
    root.attrib |= _counts(everything)
    del root.attrib["skipped"]  # The schema of Jenkins' xUnit plug-in allows it only on a suite.
    for column, (title, tally) in enumerate(zip(matrix.titles, matrix.tallies, strict=True)):
        suite = _child(root, "testsuite", name=title, **_counts(tally.counts))
        package = _package(results, column)
        _add_properties(suite, results.runs[column].target, tally)
        for claim in matrix.claims:
            for case in claim.cases:
                _add_case(suite, package, claim, case, case.results[column])
        if tables := behaviour_tables(replace(results, runs=(results.runs[column],))):
            SubElement(suite, "system-out").text = text_document(behaviours_outline(tables))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _package(results: Results, column: int) -> str:
    """The target, with its version only if it occurs twice, so that an upgrade renames no test.

    Viewers merge tests that share a class and a name, and split a class at its last dot.
    """
    families = [run.target.family for run in results.runs]
    is_alone = families.count(families[column]) == 1
    return (families if is_alone else results.titles)[column].replace(".", "_")


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(parent, tag, {name: one_line(text) for name, text in attributes.items()})


def _counts(counts: Counter[str]) -> dict[str, str]:
    holds, failures, errors = (counts[v] for v in (Verdict.HOLDS, Verdict.REFUTED, Verdict.ERROR))
    return {
        "tests": str(counts.total()),
        "failures": str(failures),
        "errors": str(errors),
        "skipped": str(counts.total() - holds - failures - errors),
    }


def _add_properties(suite: Element, target: TargetInfo, tally: Tally) -> None:
    properties = _child(suite, "properties")
    details = {"version": target.version, "python": target.python, "device": target.device}
    for name, value in (details | {name: str(tally.counts[name]) for name in STANDINGS}).items():
        _child(properties, "property", name=name, value=value)


def _add_case(
    suite: Element, package: str, claim: ClaimRow, case: CaseRow, result: Result | None
) -> None:
    group = f"{package}.{topic_of(claim.id)}"
    element = _child(suite, "testcase", classname=group, name=case_name(claim.id, case.name))
    standing = standing_of(result)
    if standing == Verdict.HOLDS:
        return
    causes = _causes(result, claim.info) if result else [f"{NOT_RUN} on this target"]
    message = ": ".join([standing, *causes[:1]]) if result else causes[0]
    outcome = _child(element, _TAGS.get(standing, "skipped"), type=standing, message=message)
    trace = [f"cause: {result.cause}", *result.traceback] if result and result.cause else []
    lines = [claim.info.statement, *causes, *trace, case.any_result.reproduce]
    outcome.text = "\n".join(one_line(line) for line in lines if line)


def _causes(result: Result, claim: ClaimInfo) -> list[str]:
    causes = [
        f"{each.label}: {compared(each, claim)}" + (f" ({each.message})" if each.message else "")
        for each in result.mismatches
    ]
    inputs = f"inputs: {dict(result.inputs)}" if result.inputs else ""
    return [*causes, *filter(None, [result.reason, inputs])]
