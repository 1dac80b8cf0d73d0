"""The laws of `conformance.laws`, as claims about every operator in `_table`."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from conformance import Torch, claim
from conformance.laws import LAWS, Examination, record

from ._table import POINTS
from ._table.points import Point

NOTE = "notes/autograd"
SUBJECTS = {case: point.subject() for case, point in POINTS.items()}


def under(law: str, once_for_each_operator: bool = False) -> dict[str, Any]:
    """The cases of a law's claim, and its revision."""
    points = [POINTS[case] for case, subject in SUBJECTS.items() if LAWS[law].applies(subject)]
    if once_for_each_operator:
        first = {point.operator: point for point in reversed(points)}
        points = [point for point in points if first[point.operator] is point]
    cases = {point.case: {"point": point} for point in points}
    return {"cases": cases, "revision": LAWS[law].revision}


@lru_cache(maxsize=1)  # The runner sends the cases of one point together.
def examination(torch: Torch, case: str) -> Examination:
    return Examination(torch, SUBJECTS[case])


def hold(law: str, torch: Torch, point: Point) -> None:
    record(examination(torch, point.case).findings(LAWS[law]))


def reproducer(torch: Torch, shown: dict[str, Any], point: Point) -> str:
    """Of the observation that the host has chosen."""
    law, own = LAWS[shown["claim"].partition(".")[2]], examination(torch, point.case)
    finding = next(each for each in own.findings(law) if each.label == shown["label"])
    return own.reproducer(law, finding.question, shown["expected"])


@claim("operator.gradient", docs=NOTE, **under("gradient"))
def gradient(torch: Torch, point: Point) -> None:
    """Where an operator is differentiable, its gradient is the derivative, with and without
    create_graph."""
    hold("gradient", torch, point)


@claim("operator.float32", docs=NOTE, **under("float32"))
def float32(torch: Torch, point: Point) -> None:
    """The gradient in float32 is the derivative too, to three digits."""
    hold("float32", torch, point)


@claim("operator.complex", docs=NOTE, **under("complex"))
def complex_gradient(torch: Torch, point: Point) -> None:
    """The gradient of a complex input is the slope along its real part plus i times the slope
    along its imaginary part."""
    hold("complex", torch, point)


@claim("operator.subgradient", docs=NOTE, **under("subgradient"))
def subgradient(torch: Torch, point: Point) -> None:
    """At a convex kink the gradient is a subgradient, and at a concave one a supergradient."""
    hold("subgradient", torch, point)


@claim("operator.least-norm", docs=NOTE, **under("least-norm"))
def least_norm(torch: Torch, point: Point) -> None:
    """Of the sub- or supergradients at a kink, the gradient is the one of least norm, unless the
    operator's docstring gives it to a single index."""
    hold("least-norm", torch, point)


@claim("operator.continuity", docs=NOTE, **under("continuity"))
def continuity(torch: Torch, point: Point) -> None:
    """At a jump or at the end of the domain, the gradient is a limit of the slopes beside it."""
    hold("continuity", torch, point)


@claim("operator.second-order", docs=NOTE, **under("second-order"))
def second_order(torch: Torch, point: Point) -> None:
    """Where the gradient is differentiable, backward through it gives the second derivatives,
    the mixed ones too."""
    hold("second-order", torch, point)


@claim("operator.third-order", docs=NOTE, **under("third-order"))
def third_order(torch: Torch, point: Point) -> None:
    """Where the second derivatives are differentiable, a third backward pass gives the third."""
    hold("third-order", torch, point)


@claim("operator.forward-mode", docs=NOTE, **under("forward-mode"))
def forward_mode(torch: Torch, point: Point) -> None:
    """Forward mode gives the derivative. At a kink it follows the rules or agrees with backward."""
    hold("forward-mode", torch, point)


@claim("operator.nested-forward", docs=NOTE, **under("nested-forward"))
def nested_forward(torch: Torch, point: Point) -> None:
    """Forward mode gives the second derivatives: over itself, over backward and under it."""
    hold("nested-forward", torch, point)


@claim("operator.func-grad", docs=NOTE, **under("func-grad"))
def func_grad(torch: Torch, point: Point) -> None:
    """torch.func.grad gives the gradient that backward gives."""
    hold("func-grad", torch, point)


@claim("operator.vmap", docs=NOTE, **under("vmap"))
def vmap(torch: Torch, point: Point) -> None:
    """vmap of torch.func.grad gives each sample the gradient that backward gives it."""
    hold("vmap", torch, point)


@claim("operator.incoming-nan", docs=NOTE, **under("incoming-nan", once_for_each_operator=True))
def incoming_nan(torch: Torch, point: Point) -> None:
    """A NaN gradient or tangent reaches all that depends on it, and nothing that the operator
    left unselected."""
    hold("incoming-nan", torch, point)


@claim("operator.mutation", docs=NOTE, **under("mutation"))
def mutation(torch: Torch, point: Point) -> None:
    """After an in-place change to an input, an output or a buffer, by the caller or by the
    operator, backward raises or is still right."""
    hold("mutation", torch, point)


@claim("operator.in-place", docs=NOTE, **under("in-place"))
def in_place(torch: Torch, point: Point) -> None:
    """An in-place form has the derivatives of the plain one, or raises."""
    hold("in-place", torch, point)


@claim("operator.checkpoint", docs="torch.utils.checkpoint.checkpoint", **under("checkpoint"))
def checkpoint(torch: Torch, point: Point) -> None:
    """Checkpointing changes no output, gradient, buffer or later random number."""
    hold("checkpoint", torch, point)


@claim("operator.no-grad", docs=NOTE, **under("no-grad", once_for_each_operator=True))
def no_grad(torch: Torch, point: Point) -> None:
    """Under no_grad an operator gives the same values and records nothing."""
    hold("no-grad", torch, point)


@claim("operator.inference-mode", docs=NOTE, **under("inference-mode", once_for_each_operator=True))
def inference_mode(torch: Torch, point: Point) -> None:
    """Under inference_mode an operator gives the same values and records nothing."""
    hold("inference-mode", torch, point)
