"""The errata as a Markdown page."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from conformance.documents.status import Blame, Status
from conformance.documents.status.errata import Erratum
from conformance.render.terminal import one_line
from conformance.results import TargetInfo

SIDES = {Blame.DOCS: "the docs", Blame.IMPLEMENTATION: "PyTorch"}
_ISSUES = "https://github.com/pytorch/pytorch/issues"


def errata_markdown(errata: Sequence[Erratum], target: TargetInfo) -> str:
    groups = [(heading, list(entries)) for heading, entries in groupby(errata, _heading)]
    lines = [
        "# Errata of PyTorch's autograd manual",
        "",
        f"Where the documentation and {_escaped(target.title)} disagree.",
        "`make reports` writes this page.",
        "Which side is at fault is a model-labelled judgement; the observed values come from",
        "a run. `conformance show CLAIM --repro` prints a script that needs only PyTorch, and",
        "`conformance review HASH` prints the statement itself (add `--docs` for a page).",
        "",
        "| Kind | Entries |",
        "| --- | ---: |",
        *(f"| {heading} | {len(entries)} |" for heading, entries in groups),
    ]
    number = 0
    for heading, entries in groups:
        lines += ["", f"## {heading}"]
        for erratum in entries:
            number += 1
            lines += _entry(number, erratum)
    return "\n".join(lines) + "\n"


def _heading(erratum: Erratum) -> str:
    if erratum.silent:
        return "Silent wrong gradients"
    if erratum.blame is Blame.IMPLEMENTATION:
        return "Other faults of PyTorch"
    return "Wrong statements" if erratum.status is Status.WRONG else "Imprecise statements"


def _entry(number: int, erratum: Erratum) -> Iterator[str]:
    title = ", ".join(erratum.claims) or erratum.documents[0]
    yield from ("", f"### {number}. {_escaped(title)}", "", _escaped(erratum.summary), "")
    yield f"- Document: {'; '.join(map(_escaped, erratum.documents))}"
    if erratum.hashes:
        yield f"- Statement: {', '.join(map(_code, erratum.hashes))}"
    qualifier = f" ({erratum.status})" if erratum.blame is Blame.DOCS else ""
    yield f"- At fault: {SIDES[erratum.blame]}{qualifier}"
    if erratum.observed:
        yield "- Observed:"
        yield from (f"  - {_code(line)}" for line in erratum.observed)
    yield f"- Reproduce: {', '.join(map(_code, erratum.reproducers))}"
    if erratum.upstream:
        yield f"- Upstream: [pytorch/pytorch#{erratum.upstream}]({_ISSUES}/{erratum.upstream})"


def _escaped(text: str) -> str:
    # An underscore inside a word starts no emphasis, and names are full of them.
    return re.sub(r"[\\`*<>\[\]$&~|]|(?<![^\W_])_|^[#+-]", r"\\\g<0>", one_line(text))


def _code(text: str) -> str:
    text = one_line(text)
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
