"""The laws that every operator obeys. `_table` has the operators, and `_method` finds the truth."""

from __future__ import annotations

from typing import Any, Callable, Iterable

from conformance import Torch, claim, observe
from conformance.probe.observing import expect_with_bound

from ._method import kinks, scripts, smooth, state
from ._method.calls import attempt
from ._method.findings import Finding, raised
from ._method.points import EDGE, EXTREME, FAR, KINK, OPEN, ORDINARY, SPECIAL, Point
from ._method.truth import Truth, truth_at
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


def record(torch: Torch, point: Point, law: Callable[[Truth], Iterable[Finding]]) -> None:
    for label, observed, documented, bound in findings(torch, point, law):
        if documented is None:
            observe(label, observed)
        else:
            expect_with_bound(observed, documented, label, float(f"{bound:.2g}"))


def findings(
    torch: Torch, point: Point, law: Callable[[Truth], Iterable[Finding]]
) -> Iterable[Finding]:
    """An ordinary point is never open: the call must work there, and have slopes."""
    truth = attempt(lambda: truth_at(torch, point))
    if isinstance(truth, Exception):
        if point.kind == ORDINARY:
            return [raised("value", truth, "a value")]
        raise NotImplementedError(f"the call raises {type(truth).__name__}: {truth}") from truth
    if (point.kind == ORDINARY or point.name.endswith("complex")) and truth.jacobian() is None:
        return [Finding("has slopes at an ordinary point", False, True)]
    return law(truth)


@claim(
    "operator.gradient",
    revision="f0712dbc3072",
    docs=NOTE,
    cases=at(*NO_KINK, where=lambda p: not p.is_complex),
)
def gradient(torch: Torch, point: Point) -> None:
    """Where an operator is differentiable, its gradient is the derivative, with and without
    create_graph."""
    record(torch, point, smooth.gradients)


@claim(
    "operator.float32",
    revision="3fbc89d341f1",
    docs=NOTE,
    cases=at(ORDINARY, where=lambda p: is_pure(p) and not p.is_complex),
)
def float32(torch: Torch, point: Point) -> None:
    """The gradient in float32 is the derivative too, to three digits."""
    record(torch, point, smooth.single_precision)


@claim(
    "operator.complex",
    revision="ab419b49c4aa",
    docs=NOTE,
    cases=at(*NO_KINK, where=lambda p: p.is_complex),
)
def complex_gradient(torch: Torch, point: Point) -> None:
    """The gradient of a complex input is the slope along its real part plus i times the slope
    along its imaginary part."""
    record(torch, point, smooth.gradients)


@claim("operator.subgradient", revision="cc4f917ed257", docs=NOTE, cases=at(KINK))
def subgradient(torch: Torch, point: Point) -> None:
    """At a convex kink the gradient is a subgradient, and at a concave one a supergradient."""
    record(torch, point, kinks.subgradients)


@claim("operator.least-norm", revision="1b46cc489d98", docs=NOTE, cases=at(KINK))
def least_norm(torch: Torch, point: Point) -> None:
    """Of the sub- or supergradients at a kink, the gradient is the one of least norm, unless the
    operator's docstring gives it to a single index."""
    record(torch, point, kinks.least_subgradients)


@claim("operator.continuity", revision="1983eac65de2", docs=NOTE, cases=at(EDGE))
def continuity(torch: Torch, point: Point) -> None:
    """At a jump or at the end of the domain, the gradient is a limit of the slopes beside it."""
    record(torch, point, kinks.limits)


@claim(
    "operator.second-order", revision="e2f9b0959262", docs=NOTE, cases=at(ORDINARY, SPECIAL, FAR)
)
def second_order(torch: Torch, point: Point) -> None:
    """Where the gradient is differentiable, backward through it gives the second derivatives,
    the mixed ones too."""
    record(torch, point, smooth.second_derivatives)


@claim(
    "operator.third-order",
    revision="67d816657450",
    docs=NOTE,
    cases=at(ORDINARY, SPECIAL, where=lambda p: is_curved(p) and not p.is_complex),
)
def third_order(torch: Torch, point: Point) -> None:
    """Where the second derivatives are differentiable, a third backward pass gives the third."""
    record(torch, point, smooth.third_derivatives)


@claim("operator.forward-mode", revision="468db58cf49b", docs=NOTE, cases=at(*NO_KINK, KINK, EDGE))
def forward_mode(torch: Torch, point: Point) -> None:
    """Forward mode gives the derivative. At a kink it follows the rules or agrees with backward."""
    record(torch, point, kinks.tangents_at_a_kink if point.kind == KINK else smooth.tangents)


@claim(
    "operator.nested-forward",
    revision="99aa8e805d6b",
    docs=NOTE,
    cases=at(ORDINARY, SPECIAL, where=is_curved),
)
def nested_forward(torch: Torch, point: Point) -> None:
    """Forward mode gives the second derivatives: over itself, over backward and under it."""
    record(torch, point, smooth.nested_tangents)


@claim(
    "operator.func-grad",
    revision="be6e2e835bd9",
    docs=NOTE,
    cases=at(ORDINARY, KINK, where=lambda p: "stateful" not in p.traits),
)
def func_grad(torch: Torch, point: Point) -> None:
    """torch.func.grad gives the gradient that backward gives."""
    record(torch, point, lambda truth: smooth.functional_gradients(truth.call))


@claim(
    "operator.vmap",
    revision="0b611d2166f4",
    docs=NOTE,
    cases=at(ORDINARY, SPECIAL, KINK, where=is_pure),
)
def vmap(torch: Torch, point: Point) -> None:
    """vmap of torch.func.grad gives each sample the gradient that backward gives it."""
    record(torch, point, lambda truth: smooth.batched_gradients(truth.call))


@claim("operator.incoming-nan", revision="a3d28ba55e24", docs=NOTE, cases=once_for_each_operator())
def incoming_nan(torch: Torch, point: Point) -> None:
    """A NaN gradient or tangent reaches all that depends on it, and nothing that the operator
    left unselected."""
    record(torch, point, smooth.incoming_nans)


@claim("operator.mutation", revision="a6b630121d4f", docs=NOTE, cases=at(ORDINARY))
def mutation(torch: Torch, point: Point) -> None:
    """After an in-place change to an input, an output or a buffer, by the caller or by the
    operator, backward raises or is still right."""
    record(torch, point, lambda truth: state.changes_in_place(truth.call))


@claim(
    "operator.in-place",
    revision="9fd8183c18ab",
    docs=NOTE,
    cases=at(
        ORDINARY, SPECIAL, KINK, EDGE, where=lambda p: "in-place" in p.traits and p.keeps_form
    ),
)
def in_place(torch: Torch, point: Point) -> None:
    """An in-place form has the derivatives of the plain one, or raises."""
    record(torch, point, lambda truth: state.in_place_forms(truth.call))


@claim(
    "operator.checkpoint",
    revision="6fc1b13de0bc",
    docs="torch.utils.checkpoint.checkpoint",
    cases=at(ORDINARY),
)
def checkpoint(torch: Torch, point: Point) -> None:
    """Checkpointing changes no output, gradient, buffer or later random number."""
    record(torch, point, lambda truth: state.checkpoints(truth.call))


@claim("operator.no-grad", revision="ce832e015b12", docs=NOTE, cases=once_for_each_operator())
def no_grad(torch: Torch, point: Point) -> None:
    """Under no_grad an operator gives the same values and records nothing."""
    record(torch, point, lambda truth: state.recordings(truth.call, "no_grad"))


@claim(
    "operator.inference-mode", revision="b867e8bac411", docs=NOTE, cases=once_for_each_operator()
)
def inference_mode(torch: Torch, point: Point) -> None:
    """Under inference_mode an operator gives the same values and records nothing."""
    record(torch, point, lambda truth: state.recordings(truth.call, "inference_mode"))
