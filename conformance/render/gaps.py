"""Say how an observed value differs between two targets."""

from typing import Any

from conformance.render.terminal import one_line
from conformance.results import Gap, Observation
from conformance.results.values import shortened, show, show_apart


def gap_rows(label: str, gap: Gap) -> list[tuple[str, str]]:
    a, b = worst_values(gap)
    if not gap.index:
        return [(label, f"A {a}   B {b}")]
    verb = "differs" if gap.differing == 1 else "differ"
    odd = f", {gap.not_finite:,} of them by NaN or infinity" * bool(gap.not_finite)
    scale = f" (largest magnitude {gap.scale:.3g})" * bool(gap.scale and not odd)
    return [
        (label, f"{gap.differing:,} of {gap.elements:,} elements {verb}{odd}{scale}"),
        ("", f"worst at {list(gap.index)}: A {a}   B {b}"),
    ]


def worst_values(gap: Gap) -> tuple[str, str]:
    a, b = show_apart(gap.a, gap.b)
    return (show(gap.a, 17), show(gap.b, 17)) if a == b else (a, b)


def kind_text(observation: Observation | None) -> str:
    """For a value that cannot be set beside the other side's element by element."""
    if observation is None:
        return "not observed"
    if len(observation.tensors) == 1:
        return one_line(f"a tensor {observation.tensors[0]}")
    return one_line(shortened(show(observation.observed)))


def gap_data(gap: Gap) -> dict[str, Any]:
    return {
        "elements": gap.elements,
        "differing": gap.differing,
        "not_finite": gap.not_finite,
        "scale": gap.scale,
        "worst": {"index": list(gap.index), "a": gap.a, "b": gap.b},
    }
