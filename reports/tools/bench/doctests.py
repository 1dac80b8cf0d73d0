"""xdoctest beside `conformance docs --examples`, on the same docstrings."""

import json
from collections import Counter
from pathlib import Path

from reports.tools.bench.timing import Work, command, python, script

# One process, and only the docstrings that we read, as PyTorch's own runner would give them.
_XDOCTEST = """
import json, sys, warnings
import torch, xdoctest.core
from conformance.probe.inspecting import LiveReader
warnings.simplefilter("ignore")
counts = {"skipped": 0, "passed": 0, "failed": 0, "with output checked": 0}
for name in json.load(open(sys.argv[1])):
    member = LiveReader(torch).resolve(name)
    module = sys.modules.get(getattr(member, "__module__", None) or "torch", torch)
    for example in xdoctest.core.parse_docstr_examples(member.__doc__, name, style="auto"):
        example.mode = "native"
        example.global_namespace.update({**vars(module), "torch": torch, "nn": torch.nn})
        summary = example.run(verbose=0, on_error="return")
        outcome = next(key for key in ("skipped", "failed", "passed") if summary[key])
        counts[outcome] += 1
        ran = [part for part in example._parts if part not in example._skipped_parts]
        counts["with output checked"] += outcome == "passed" and any(part.want for part in ran)
print(json.dumps(counts))
"""


def works(scratch: Path) -> dict[str, Work]:
    report, names = scratch / "docs.json", scratch / "names.json"
    ours = command("docs", "--examples", "--json", report)
    ours()
    statements = json.loads(report.read_text())["statements"]
    names.write_text(json.dumps(sorted({each["document"] for each in statements})))
    print("xdoctest's examples:", python("-c", _XDOCTEST, names).stdout.splitlines()[-1])
    for kind in ("example", "sentence", "signature"):
        statuses = Counter(each["status"] for each in statements if each["kind"] == kind)
        print(f"our {kind}s:", json.dumps(statuses))
    return {"conformance docs --examples": ours, "xdoctest": script("-c", _XDOCTEST, names)}
