"""Explain on the terminal why cases do not hold."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.text import Text

from conformance.render.matrix import KNOWN, NOT_RUN, standing_of
from conformance.render.terminal import one_line
from conformance.results import REFERENCE, ClaimInfo, Observation, Result, Results
from conformance.results.fingerprints import by_label, fingerprint
from conformance.results.reproducing import repro_options
from conformance.results.values import shortened, show_apart

STYLES = {
    "holds": "green",
    "refuted": "bold red",
    "error": "bold magenta",
    KNOWN: "yellow",
    "unsupported": "dim",
    "skipped": "dim",
    NOT_RUN: "dim",
}
_MOST_DETAILS = 8
_LABEL_WIDTH = 11
_COPIED_WHOLE = ("reproduce", "fingerprint")


def print_failures(
    console: Console, results: Results, selected: Sequence[tuple[int, Result]], verbose: bool
) -> None:
    """Explain the selected results, each given with the index of its run."""
    titles, reference = results.titles, _reference_results(results)
    most = len(selected) if verbose else _MOST_DETAILS
    for column, result in selected[:most]:
        claim = results.claim(result.claim)
        other = reference.get(result.key)
        print_heading(console, result, titles[column])
        print_indented(console, claim.statement)
        options = repro_options(results.runs[column], result.claim)
        other = None if other is result else other
        print_rows(console, _details(result, other, claim, verbose, options))
        console.print()
    print_briefly(console, results, selected[most:])


def _reference_results(results: Results) -> dict[tuple[str, str], Result]:
    runs = [run for run in results.runs if run.target.family == REFERENCE]
    return {result.key: result for run in runs[:1] for result in run.results}


def print_heading(console: Console, result: Result, title: str) -> None:
    known = "  (known)" if result.known else ""
    verdict = Text(result.verdict, STYLES[standing_of(result)])
    heading = verdict + f"  {one_line(result.name)}  on {one_line(title)}{known}"
    console.print(heading, soft_wrap=not console.is_terminal)


def print_line(console: Console, text: str) -> None:
    """Wrapped on a terminal, and whole in a pipe, where grep may look for it."""
    console.print(one_line(text), soft_wrap=not console.is_terminal)


def caveats(results: Results) -> Iterator[str]:
    """What a reader must know, so as not to take the results for more than they are."""
    for script in dict.fromkeys(run.usage.script for run in results.runs if run.usage):
        yield f"These results are a selection: only the cases for what {script} uses were run."
    for run, title in zip(results.runs, results.titles, strict=True):
        if run.target.downgrade:
            yield (
                f"{title} {run.target.downgrade}, so operators are checked in float32 with wider "
                "bounds, and a claim that needs float64 is unsupported."
            )


def print_paragraph(console: Console, text: str) -> None:
    _print_wrapped(console, "", one_line(text))


def print_indented(console: Console, text: str, style: str = "") -> None:
    _print_wrapped(console, "  ", one_line(text), style)


def _print_wrapped(console: Console, head: str, text: str, style: str = "") -> None:
    lines = textwrap.wrap(
        text,
        console.width,
        initial_indent=head,
        subsequent_indent=" " * len(head),
        break_on_hyphens=False,
    )
    if lines:
        console.print("\n".join(lines), style=style, soft_wrap=True)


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
    result: Result, reference: Result | None, claim: ClaimInfo, verbose: bool, options: str
) -> Iterator[tuple[str, str]]:
    if result.inputs:
        yield "inputs", one_line(", ".join(f"{k}={v}" for k, v in result.inputs.items()))
    comparable = reference.observations if reference and not result.inputs else ()
    theirs = by_label(comparable)
    for label, observation in by_label(result.observations).items():
        if not observation.matches:
            yield label, compared(observation, claim, theirs.get(label))
            if observation.message:
                yield "message", one_line(observation.message)
    if result.reason:
        yield "ended", one_line(result.reason)
    for frame in result.traceback[None if verbose else -1 :]:
        yield "raised at", one_line(frame)
    if result.output.strip():
        yield "output", one_line(shortened(result.output.strip().splitlines()[-1]))
    if verbose and result.failed:
        yield "fingerprint", one_line(json.dumps(fingerprint(result), ensure_ascii=False))
    if result.smallest:
        yield "shrunk to", one_line(result.smallest)
    if result.resembles:
        yield "resembles", one_line(f"a known fault, which does not excuse it: {result.resembles}")
    if claim.docs:
        yield "docs", one_line(", ".join(claim.docs))
    yield "reproduce", one_line(result.reproduce + options)


def compared(
    observation: Observation, claim: ClaimInfo, reference: Observation | None = None
) -> str:
    values = [observation.documented, observation.observed]
    shown = show_apart(*values, *([reference.observed] if reference else []))
    if observation.unlike:
        shown[0] += f" like /{observation.unlike}/"
    names = (claim.expected, "observed", REFERENCE)
    return "   ".join(
        f"{name} {one_line(shortened(text))}" for name, text in zip(names, shown, strict=False)
    )


def print_briefly(
    console: Console, results: Results, selected: Sequence[tuple[int, Result]]
) -> None:
    """A line for each claim, with the first thing that is wrong in it."""
    titles = results.titles
    groups: dict[tuple[int, str, str], list[Result]] = {}
    for column, result in selected:
        groups.setdefault((column, result.claim, standing_of(result)), []).append(result)
    columns = {column for column, _ in selected}
    if len(columns) == 1:
        console.print(one_line(f"on {titles[min(columns)]}"), style="bold")
    for (column, _, name), (first, *rest) in groups.items():
        more = f" and {len(rest)} more" if rest else ""
        where = f" on {titles[column]}" if len(columns) > 1 else ""
        what = (
            compared(first.mismatches[0], results.claim(first.claim))
            if first.mismatches
            else one_line(first.reason)
        )
        line = Text(name, STYLES[name]) + f"  {one_line(first.name + more + where)}: {what}"
        console.print(line, soft_wrap=not console.is_terminal)
    if selected:
        console.print()
