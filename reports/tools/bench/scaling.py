"""The same work at its usual size and at ten times that."""

import re
from dataclasses import replace
from pathlib import Path

from conformance.catalog import BUILT_IN
from conformance.results.storage import load_results, save_results
from conformance.shipped import Suite, suite_of_file
from reports.tools.bench.timing import Work, command, python

SIZES = (1, 10)
_PARAGRAPHS = 400  # The longest real page has about as many statements.


def works(scratch: Path) -> dict[str, Work]:
    saved = scratch / "results.json"
    python("-m", "conformance", "run", "--json", saved)
    found = {}
    for size in SIZES:
        folder = scratch / f"times-{size}"
        folder.mkdir()
        reference = ("--target", "reference")
        # Only a baseline excuses a user's own claim that needs what the target lacks.
        run = ("run", *reference, *_claims(folder, size), "--baseline", scratch / f"{size}.toml")
        python("-m", "conformance", *run, "--update-baseline")
        found[f"claims x{size}"] = command(*run)
        found[f"pages x{size}"] = command("docs", *reference, "--docs", _page(folder, size))
        report = ("--format", "html", "--out", folder / "report.html")
        found[f"results x{size}"] = command("report", _results(folder, size, saved), *report)
    return found


def _claims(folder: Path, size: int) -> list[str | Path]:
    """Both sizes are a user's own claims, which are never cached and share one worker."""
    core = [p for p in BUILT_IN.rglob("*.py") if suite_of_file(p, BUILT_IN) is Suite.CORE]
    for copy in range(size):
        for path in core:
            renamed = re.sub(r'(@claim\(\s*")', rf"\g<1>own-copy{copy}-", path.read_text())
            (folder / f"copy{copy}_{path.parent.name}_{path.name}").write_text(renamed)
    return ["--specs", folder, "-k", "own-copy"]


def _page(folder: Path, size: int) -> Path:
    path = folder / "notes" / "autograd.rst"
    path.parent.mkdir()
    paragraphs = (
        f"Sentence {n} names ``code`` and :func:`torch.sin`, with *emphasis*. Number {n} follows."
        for n in range(_PARAGRAPHS * size)
    )
    path.write_text("\n\n".join(paragraphs))
    return path


def _results(folder: Path, size: int, saved: Path) -> Path:
    results = load_results(saved)
    prefixes = ["", *(f"copy{copy}-" for copy in range(1, size))]
    runs = (
        replace(
            run, results=tuple(replace(r, claim=p + r.claim) for p in prefixes for r in run.results)
        )
        for run in results.runs
    )
    claims = {p + id: claim for p in prefixes for id, claim in results.claims.items()}
    path = folder / "results.json"
    save_results(path, replace(results, runs=tuple(runs), claims=claims))
    return path
