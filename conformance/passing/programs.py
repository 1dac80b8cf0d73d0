"""Where the fuzzer's programs stand."""

from collections.abc import Iterator, Sequence

from conformance.fuzz.summary import Summary
from conformance.passing import RIGHT, Asked, Excuse, Item, Problem

_DIFFERS = Problem("found to differ", "Run each script on both targets to see how.")
_DIED = Problem(
    "found to crash or hang both targets",
    "Such programs cannot be compared; run each script to see why.",
    is_decided=False,
)
_UNREPEATED = Problem(
    "not repeated by any single program", "Look for state that one program leaves to the next."
)
_NO_GRADIENTS = Problem(
    "never compared", "Check that both targets can run backward and give .grad.", is_decided=False
)


def asked_of_fuzzer(summary: Summary, names: Sequence[str]) -> Asked:
    return Asked(f"on {names[0]} and {names[1]}", list(_items(summary)))


def _items(summary: Summary) -> Iterator[Item]:
    """Agreeing on exceptions and flags alone checks nothing, so the gradients are an item."""
    if summary.compared_gradients:
        yield Item("the gradients", RIGHT)
    else:
        yield Item("the gradients", _NO_GRADIENTS, _obstacles(summary))
    for finding in summary.ranked():
        yield Item(finding.file_name, _DIED if finding.trial.died_on_both else _DIFFERS)
    for cause in summary.unrepeated.elements():
        yield Item(cause, _UNREPEATED)
    yield from [Item("a program", Excuse.KNOWN_FAULT)] * summary.detoured
    yield from [Item("a program", Excuse.LACKED_FEATURE)] * summary.unsupported


def _obstacles(summary: Summary) -> str:
    lacks = ", ".join([*summary.left_out, *sorted(summary.not_compared)])
    return (
        "no program could be compared, as none ran to its end and gave them on both targets. "
        f"Of {summary.programs:,}, {summary.unsupported:,} were unsupported, "
        f"{summary.raised_alike:,} raised on both, and {summary.died_on_both:,} crashed or hung "
        f"on both{f'. A target lacks {lacks}' if lacks else ''}"
    )
