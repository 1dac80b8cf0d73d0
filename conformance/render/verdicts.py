"""The terminal's account of a run: the table by topic, then what does not hold."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from conformance.render.scores import KNOWN, TOTAL, Score, rows_by_claim, scores_by_topic, standing
from conformance.render.terminal import one_line
from conformance.results import REFERENCE, ClaimInfo, Observation, Result, Results, Run, Verdict
from conformance.results.fingerprints import by_label, fingerprint
from conformance.results.values import show_apart

STYLES = {
    "holds": "green",
    "refuted": "bold red",
    "error": "bold magenta",
    KNOWN: "yellow",
    "unsupported": "dim",
    "skipped": "dim",
}
_MOST_DETAILS = 8
_LONGEST_VALUE = 200
_LABEL_WIDTH = 11
_COPIED_WHOLE = ("reproduce", "fingerprint")


def new_table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(Text(one_line(heading)), overflow="fold")
    return table


def print_scores(console: Console, results: Results) -> None:
    rows = scores_by_topic(results)
    per_table = max((console.width - 24) // 18, 1)
    for start in range(0, len(results.runs), per_table):
        columns = slice(start, start + per_table)
        table = new_table("cases that hold", *results.titles[columns])
        for topic, scores in rows.items():
            cells = map(_score_text, scores[columns])
            table.add_row(one_line(topic), *cells, style="bold" if topic == TOTAL else None)
        console.print(table, "")


def _score_text(score: Score) -> Text:
    others = [Text(f"{count} {name}", STYLES[name]) for name, count in score.others]
    return Text(", ").join([Text(score.holding, "" if others else STYLES["holds"]), *others])


def print_failures(
    console: Console, results: Results, selected: Sequence[tuple[int, Result]], verbose: bool
) -> None:
    """Explain the selected results, each given with the index of its run."""
    titles, reference = results.titles, _reference_results(results)
    most = len(selected) if verbose else _MOST_DETAILS
    for column, result in selected[:most]:
        claim = results.claims.get(result.claim, ClaimInfo(""))
        other = reference.get(result.key)
        print_heading(console, result, titles[column])
        print_indented(console, claim.statement)
        print_rows(console, _details(result, None if other is result else other, claim, verbose))
        console.print()
    print_briefly(console, results, selected[most:])


def _reference_results(results: Results) -> dict[tuple[str, str], Result]:
    runs = [run for run in results.runs if run.target.family == REFERENCE]
    return {result.key: result for run in runs[:1] for result in run.results}


def print_heading(console: Console, result: Result, title: str) -> None:
    known = "  (known)" if result.known else ""
    verdict = Text(result.verdict, STYLES[standing(result)])
    heading = verdict + f"  {one_line(result.name)}  on {one_line(title)}{known}"
    console.print(heading, soft_wrap=not console.is_terminal)


def print_indented(console: Console, text: str) -> None:
    _print_wrapped(console, "  ", one_line(text))


def _print_wrapped(console: Console, head: str, text: str) -> None:
    lines = textwrap.wrap(
        text,
        console.width,
        initial_indent=head,
        subsequent_indent=" " * len(head),
        break_on_hyphens=False,
    )
    if lines:
        console.print("\n".join(lines), soft_wrap=True)


def print_rows(console: Console, rows: Iterable[tuple[str, str]]) -> None:
    for label, text in rows:
        if len(label) > _LABEL_WIDTH:
            print_indented(console, label)
            label = ""
        head = f"  {one_line(label):{_LABEL_WIDTH}}  "
        if label in _COPIED_WHOLE:
            console.print(head + text, soft_wrap=True)
        else:
            _print_wrapped(console, head, text)


def _details(
    result: Result, reference: Result | None, claim: ClaimInfo, verbose: bool
) -> Iterator[tuple[str, str]]:
    if result.inputs:
        yield "inputs", one_line(", ".join(f"{k}={v}" for k, v in result.inputs.items()))
    comparable = reference.observations if reference and not result.inputs else ()
    theirs = by_label(comparable)
    for label, observation in by_label(result.observations).items():
        if not observation.matches:
            yield label, compared(observation, theirs.get(label))
            if observation.message:
                yield "message", one_line(observation.message)
    if result.reason:
        yield "cause", one_line(result.reason)
    if result.output.strip():
        yield "output", shortened(result.output.strip().splitlines()[-1])
    if verbose and result.failed:
        yield "fingerprint", one_line(json.dumps(fingerprint(result), ensure_ascii=False))
    if claim.docs:
        yield "docs", one_line(", ".join(claim.docs))
    yield "reproduce", one_line(f"conformance show {result.claim} --repro")


def compared(observation: Observation, reference: Observation | None = None) -> str:
    values = [observation.documented, observation.observed]
    shown = show_apart(*values, *([reference.observed] if reference else []))
    if observation.unlike:
        shown[0] += f" like /{observation.unlike}/"
    names = ("documented", "observed", REFERENCE)
    return "   ".join(f"{name} {shortened(text)}" for name, text in zip(names, shown, strict=False))


def shortened(text: str) -> str:
    return one_line(text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "...")


def print_briefly(
    console: Console, results: Results, selected: Sequence[tuple[int, Result]]
) -> None:
    """A line for each claim, with the first thing that is wrong in it."""
    titles = results.titles
    groups: dict[tuple[int, str, str], list[Result]] = {}
    for column, result in selected:
        groups.setdefault((column, result.claim, standing(result)), []).append(result)
    columns = {column for column, _ in selected}
    if len(columns) == 1:
        console.print(one_line(f"on {titles[min(columns)]}"), style="bold")
    for (column, _, name), (first, *rest) in groups.items():
        more = f" and {len(rest)} more" if rest else ""
        where = f" on {titles[column]}" if len(columns) > 1 else ""
        what = compared(first.mismatches[0]) if first.mismatches else one_line(first.reason)
        line = Text(name, STYLES[name]) + f"  {one_line(first.name + more + where)}: {what}"
        console.print(line, soft_wrap=not console.is_terminal)
    if selected:
        console.print()


def print_unchecked(console: Console, run: Run, title: str) -> None:
    """The commonest reasons why cases were not decided, a line a verdict."""
    for verdict in (Verdict.UNSUPPORTED, Verdict.SKIPPED):
        reasons = Counter(result.reason for result in run.results if result.verdict is verdict)
        if reasons:
            reason, count = reasons.most_common(1)[0]
            summary = f"{reasons.total()} {verdict} on {title}; {count} of them: {reason}"
            console.print(one_line(summary), style=STYLES[verdict])


def print_cases(console: Console, results: Results) -> None:
    """Every case, with a truth table's cases as a grid."""
    titles = results.titles
    width = max(len(verdict) for verdict in Verdict)
    console.print(one_line("verdicts on " + ", then ".join(titles)), style="bold")
    for claim, cases in rows_by_claim(results).items():
        if len(cases) > 1 and all("/" in case for case in cases):
            console.print(Padding(_grid(claim, cases), (1, 0), expand=False))
            continue
        for row in cases.values():
            verdicts = [_verdict_text(result) for result in row]
            for text in verdicts:
                text.align("left", width)
            name = next(result.name for result in row if result)
            console.print(Text(" ").join([*verdicts, Text(one_line(name))]), soft_wrap=True)
    console.print()


def _grid(claim: str, cases: Mapping[str, Sequence[Result | None]]) -> Table:
    cells = {tuple(case.rsplit("/", 1)): row for case, row in cases.items()}
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    table = new_table(claim, *columns)
    for row in rows:
        found = (cells.get((row, column), ()) for column in columns)
        table.add_row(one_line(row), *map(_cell_text, found))
    return table


def _cell_text(row: Sequence[Result | None]) -> Text:
    verdicts = [_verdict_text(result) for result in row]
    return verdicts[0] if len({v.plain for v in verdicts}) == 1 else Text(", ").join(verdicts)


def _verdict_text(result: Result | None) -> Text:
    return Text("-") if result is None else Text(standing(result), STYLES[standing(result)])
