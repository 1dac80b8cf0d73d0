"""The parts of a patch as `git am` takes them, each with a commit message and its evidence."""

import re
import subprocess
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from conformance.catalog import Catalog
from conformance.catalog.reproducer import reproducer
from conformance.documents.patch import Patch
from conformance.documents.patch.series import Split, parts_of
from conformance.documents.status import Judged
from conformance.render.documents.statements import grouped
from conformance.render.terminal import one_line
from conformance.results import Basis, TargetInfo

_WIDTH = 72
_MOST_NAMED = 4


def commits(patch: Patch, split: Split, catalog: Catalog, target: TargetInfo) -> dict[str, str]:
    """By the names of their files."""
    author = _author(patch.root)
    found = {}
    for number, mends in enumerate(parts_of(patch, split), 1):
        statements = [each.statement for each in mends]
        subject = _subject(statements)
        causes = grouped(statements, lambda each: each.correction).values()
        sections = [
            f"From: {author}\nSubject: [PATCH] Correct the docs of {subject}\n"
            "Content-Type: text/plain; charset=UTF-8",
            *(paragraph for own in causes for paragraph in _explained(own, target)),
            "---",
            *_scripts(statements, catalog),
            patch.diff(mends),
        ]
        name = "-".join(re.findall(r"\w+", subject, re.ASCII))[:60]
        found[f"{number:04}-{name}.patch"] = "\n\n".join(sections)
    return found


def _author(checkout: Path) -> str:
    """Whoever commits there. `git am` refuses a patch with no author."""
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "-C", str(checkout), "var", "GIT_AUTHOR_IDENT"]
        known = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
        return known.rsplit(" ", 2)[0]
    return "autograd-conformance <autograd-conformance@invalid>"


def _subject(statements: Sequence[Judged]) -> str:
    first, *others = dict.fromkeys(each.document for each in statements)
    return one_line(first) + f" and {len(others)} more" * bool(others)


def _explained(twins: Sequence[Judged], target: TargetInfo) -> Iterator[str]:
    documents = list(dict.fromkeys(each.document for each in twins))
    more = f" and {len(documents) - _MOST_NAMED} more" * bool(documents[_MOST_NAMED:])
    first = twins[0]
    text = one_line(f"{', '.join(documents[:_MOST_NAMED])}{more}: {first.correction}")
    yield textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
    seen = "".join(f"\n    {one_line(line)}" for line in first.observed or [first.reason])
    yield f"Observed on {target.title}:{seen}"


def _scripts(statements: Sequence[Judged], catalog: Catalog) -> Iterator[str]:
    """They stand below the message, for the pull request, and are not committed."""
    for id in dict.fromkeys(each.claims[0] for each in statements if each.claims):
        if not (claim := catalog.claim(id)).is_law:
            script = textwrap.indent(reproducer(claim, Basis.OBSERVED), "    ")
            yield f"This script shows it:\n\n{script.rstrip()}"
