"""The laws that every operator obeys. `_table` has the operators, and `_method` finds the truth."""

from __future__ import annotations

from typing import Any, Callable, Iterable

from conformance import Torch, claim, expect, observe

from ._method import kinks, scripts, smooth, state
from ._method.findings import Finding
from ._method.points import EDGE, EXTREME, FAR, KINK, OPEN, ORDINARY, SPECIAL, Point
from ._method.truth import truth_at
from ._table import POINTS

NOTE = "notes/autograd"
NO_KINK = (ORDINARY, SPECIAL, FAR, EXTREME, OPEN)


def at(*kinds: str, where: Callable[[Point], bool] = bool) -> dict[str, dict[str, Any]]:
    chosen = (point for point in POINTS.values() if point.kind in kinds and where(point))
    return {point.case: {"point": point} for point in chosen}


def once_for_each_operator() -> dict[str, dict[str, Any]]:
    first = {each["point"].operator: case for case, each in reversed(list(at(ORDINARY).items()))}
    return {
        case: each for case, each in at(ORDINARY).items() if first[each["point"].operator] == case
    }


def is_curved(point: Point) -> bool:
    return "linear" not in point.traits


def is_pure(point: Point) -> bool:
    return not {"random", "stateful"} & set(point.traits)


def reproducer(torch: Torch, finding: dict[str, Any], point: Point) -> str:
    law = finding["claim"].partition(".")[2]
    shown = (finding[key] for key in ("label", "observed", "expected"))
    return scripts.reproducer(truth_at(torch, point), law, *shown)


def record(findings: Iterable[Finding]) -> None:
    for label, observed, documented in findings:
        if documented is None:
            observe(label, observed)
        else:
            expect(observed, documented, label=label)


@claim("operator.gradient", docs=NOTE, cases=at(*NO_KINK, where=lambda p: not p.is_complex))
def gradient(torch: Torch, point: Point) -> None:
    """Where an operator is differentiable, its gradient is the derivative, with and without
    create_graph."""
    record(smooth.gradients(truth_at(torch, point)))


@claim(
    "operator.float32",
    docs=NOTE,
    cases=at(ORDINARY, where=lambda p: is_pure(p) and not p.is_complex),
)
def float32(torch: Torch, point: Point) -> None:
    """The gradient in float32 is the derivative too, to three digits."""
    record(smooth.single_precision(truth_at(torch, point)))


@claim("operator.complex", docs=NOTE, cases=at(*NO_KINK, where=lambda p: p.is_complex))
def complex_gradient(torch: Torch, point: Point) -> None:
    """The gradient of a complex input is the slope along its real part plus i times the slope
    along its imaginary part."""
    record(smooth.gradients(truth_at(torch, point)))


@claim("operator.subgradient", docs=NOTE, cases=at(KINK))
def subgradient(torch: Torch, point: Point) -> None:
    """At a convex kink the gradient is a subgradient, and at a concave one a supergradient."""
    record(kinks.subgradients(truth_at(torch, point)))


@claim("operator.least-norm", docs=NOTE, cases=at(KINK))
def least_norm(torch: Torch, point: Point) -> None:
    """Of the sub- or supergradients at a kink, the gradient is the one of least norm, unless the
    operator's docstring gives it to a single index."""
    record(kinks.least_subgradients(truth_at(torch, point)))


@claim("operator.continuity", docs=NOTE, cases=at(EDGE))
def continuity(torch: Torch, point: Point) -> None:
    """At a jump or at the end of the domain, the gradient is a limit of the slopes beside it."""
    record(kinks.limits(truth_at(torch, point)))


@claim("operator.second-order", docs=NOTE, cases=at(ORDINARY, SPECIAL, FAR))
def second_order(torch: Torch, point: Point) -> None:
    """Where the gradient is differentiable, backward through it gives the second derivatives,
    the mixed ones too."""
    record(smooth.second_derivatives(truth_at(torch, point)))


@claim(
    "operator.third-order",
    docs=NOTE,
    cases=at(ORDINARY, SPECIAL, where=lambda p: is_curved(p) and not p.is_complex),
)
def third_order(torch: Torch, point: Point) -> None:
    """Where the second derivatives are differentiable, a third backward pass gives the third."""
    record(smooth.third_derivatives(truth_at(torch, point)))


@claim("operator.forward-mode", docs=NOTE, cases=at(*NO_KINK, KINK, EDGE))
def forward_mode(torch: Torch, point: Point) -> None:
    """Forward mode gives the derivative. At a kink it follows the rules or agrees with backward."""
    truth = truth_at(torch, point)
    record(kinks.tangents_at_a_kink(truth) if point.kind == KINK else smooth.tangents(truth))


@claim("operator.nested-forward", docs=NOTE, cases=at(ORDINARY, SPECIAL, where=is_curved))
def nested_forward(torch: Torch, point: Point) -> None:
    """Forward mode gives the second derivatives: over itself, over backward and under it."""
    record(smooth.nested_tangents(truth_at(torch, point)))


@claim(
    "operator.func-grad",
    docs=NOTE,
    cases=at(ORDINARY, KINK, where=lambda p: "stateful" not in p.traits),
)
def func_grad(torch: Torch, point: Point) -> None:
    """torch.func.grad gives the gradient that backward gives."""
    record(smooth.functional_gradients(truth_at(torch, point).call))


@claim("operator.vmap", docs=NOTE, cases=at(ORDINARY, SPECIAL, KINK, where=is_pure))
def vmap(torch: Torch, point: Point) -> None:
    """vmap of torch.func.grad gives each sample the gradient that backward gives it."""
    record(smooth.batched_gradients(truth_at(torch, point).call))


@claim("operator.incoming-nan", docs=NOTE, cases=once_for_each_operator())
def incoming_nan(torch: Torch, point: Point) -> None:
    """A NaN gradient or tangent reaches all that depends on it, and nothing that the operator
    left unselected."""
    record(smooth.incoming_nans(truth_at(torch, point)))


@claim("operator.mutation", docs=NOTE, cases=at(ORDINARY))
def mutation(torch: Torch, point: Point) -> None:
    """After an in-place change to an input, an output or a buffer, by the caller or by the
    operator, backward raises or is still right."""
    record(state.changes_in_place(truth_at(torch, point).call))


@claim(
    "operator.in-place",
    docs=NOTE,
    cases=at(
        ORDINARY, SPECIAL, KINK, EDGE, where=lambda p: "in-place" in p.traits and p.keeps_form
    ),
)
def in_place(torch: Torch, point: Point) -> None:
    """An in-place form has the derivatives of the plain one, or raises."""
    record(state.in_place_forms(truth_at(torch, point).call))


@claim("operator.checkpoint", docs="torch.utils.checkpoint.checkpoint", cases=at(ORDINARY))
def checkpoint(torch: Torch, point: Point) -> None:
    """Checkpointing changes no output, gradient, buffer or later random number."""
    record(state.checkpoints(truth_at(torch, point).call))


@claim("operator.no-grad", docs=NOTE, cases=once_for_each_operator())
def no_grad(torch: Torch, point: Point) -> None:
    """Under no_grad an operator gives the same values and records nothing."""
    record(state.recordings(truth_at(torch, point).call, "no_grad"))


@claim("operator.inference-mode", docs=NOTE, cases=once_for_each_operator())
def inference_mode(torch: Torch, point: Point) -> None:
    """Under inference_mode an operator gives the same values and records nothing."""
    record(state.recordings(truth_at(torch, point).call, "inference_mode"))
