"""A row for each case and target, in which no cell is a formula to a spreadsheet."""

import csv
import io
import unicodedata

from conformance.render.behaviours import Cell, behaviour_tables
from conformance.render.matrix import NOT_RUN, arrange
from conformance.render.terminal import one_line
from conformance.results import Result, Results
from conformance.results.values import show_apart

_COLUMNS = (
    *("target", "version", "python", "device", "topic", "claim", "case"),
    *("verdict", "known", "label", "documented", "observed", "reason", "statement", "behaviour"),
)
_FORMULA_SIGNS = ("=", "+", "-", "@")


def csv_report(results: Results) -> str:
    matrix = arrange(results)
    cells: dict[tuple[str, str], list[Cell]] = {}
    for cell in (cell for table in behaviour_tables(results) for cell in table.cells):
        cells.setdefault(cell.reading.key, []).append(cell)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for column, run in enumerate(results.runs):
        target = (run.target.name, run.target.version, run.target.python, run.target.device)
        for topic in matrix.topics:
            for claim in topic.claims:
                for case in claim.cases:
                    outcome = _outcome(case.results[column])
                    row = (*target, topic.name, claim.id, case.name, *outcome, claim.info.statement)
                    behaviour = _behaviour(cells.get((claim.id, case.name), []), column)
                    writer.writerow(map(_cell, (*row, behaviour)))
    return output.getvalue()


def _behaviour(cells: list[Cell], column: int) -> str:
    said = (f"{c.reading.row} / {c.reading.column}: {c.on_targets[column]}" for c in cells)
    return " | ".join(said)


def _outcome(result: Result | None) -> tuple[str, ...]:
    if result is None:
        return NOT_RUN, "false", "", "", "", ""
    telling = result.mismatches or result.observations
    values = [(each.label, *show_apart(each.documented, each.observed)) for each in telling]
    joined = (" | ".join(value[n] for value in values) for n in range(3))
    known = "true" if result.known or result.left_out else "false"
    return result.verdict, known, *joined, result.reason


def _cell(text: str) -> str:
    text = one_line(text)
    # Some spreadsheets take the full-width signs too.
    is_formula = unicodedata.normalize("NFKC", text[:1]).startswith(_FORMULA_SIGNS)
    return f"'{text}" if is_formula else text
