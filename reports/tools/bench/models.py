"""What the size of a model adds to a diff of its gradients."""

from pathlib import Path

from reports.tools.bench.timing import Work, command

_CLAIM = '''
from conformance import claim, observe


@claim("model.linear", cases={"small": {"rows": 1}, "large": {"rows": 10_000}})
def linear(torch, rows):
    """The gradient of one linear layer."""
    weight = torch.ones(rows, 1000, requires_grad=True)
    (weight @ torch.arange(1000.0)).sum().backward()
    observe("weight.grad", weight.grad)
'''


def works(scratch: Path) -> dict[str, Work]:
    (scratch / "model.py").write_text(_CLAIM)
    diff = ("diff", "torch", "torch", "--suite", "core", "--specs", scratch, "-k")
    return {
        "diff of ten million gradients": command(*diff, "model.linear [large]"),
        "diff of a thousand": command(*diff, "model.linear [small]"),
    }
