"""The peak memory of `diff` and of the HTML report, on a real run that is repeated to a size."""

import argparse
import json
import tempfile
from itertools import count, islice
from pathlib import Path
from typing import Any

from reports.tools.bench.timing import command, python

_GOAL_MEGABYTES = 1000
_UNLIKE = 5  # Every so many results of the second target cannot be shared with the first.


def write_target(saved: dict[str, Any], size: int, number: int, path: Path) -> None:
    """Each copy of a case has a name of its own, and so has its operator."""

    def copy(result: dict[str, Any], place: int, turn: int) -> dict[str, Any]:
        mark, role = f"copy{turn}-" * bool(turn), result.get("role", {})
        if "subject" in role:
            role = role | {"subject": mark + role["subject"]}
        own = {"output": "printed by this target"} if number and place % _UNLIKE == 0 else {}
        return result | {"case": mark + result["case"], "role": role} | own

    run = saved["runs"][-1]
    copies = (copy(each, n, turn) for turn in count() for n, each in enumerate(run["results"]))
    target = run["target"] | {"version": f"{number + 1}.0"}
    runs = [run | {"target": target, "results": [*islice(copies, size)]}]
    path.write_text(json.dumps(saved | {"runs": runs}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, help="default: run the operators suite")
    parser.add_argument("--size", type=int, default=560_000, help="results for each of two targets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        real, a, b, page = (Path(scratch, n) for n in ("real.json", "a.json", "b.json", "p.html"))
        if not arguments.results:
            suites = ("--suite", "core", "--suite", "operators")
            python("-m", "conformance", "run", "--target", "torch", *suites, "--json", real)
        saved = json.loads((arguments.results or real).read_text())
        for number, path in enumerate((a, b)):
            write_target(saved, arguments.size, number, path)
        print(f"two files of {arguments.size:,} results and {a.stat().st_size / 1e6:.0f} MB each")
        for words in (("diff", a, b), ("report", a, b, "--out", page)):
            cost = command(*words, codes=(0, 1))()
            verdict = "met" if cost.megabytes <= _GOAL_MEGABYTES else "MISSED"
            print(
                f"{words[0]}: {cost.megabytes:,.0f} MB in {cost.seconds:.0f} s; "
                f"goal {_GOAL_MEGABYTES:,} MB {verdict}",
                flush=True,
            )


if __name__ == "__main__":
    main()
