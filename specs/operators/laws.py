"""The laws of `conformance.laws`, as claims about every operator in `_table`."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, Callable

from conformance import Torch, claim
from conformance.laws import LAWS, OPEN, ORDINARY, Examination, record

from ._calls.visits import Cases
from ._table import POINTS
from ._table.points import Point

NOTE = "notes/autograd"
SUBJECTS = {case: point.subject() for case, point in POINTS.items()}
OVERFLOWING = ("sinh", "cosh", "exp", "exp2", "expm1", "i0", "special.erfcx", "special.i1")
WITHOUT_TAILS = (
    # Other numbers are no reflectors or LU factors, or lie outside the domain.
    *("linalg.householder_product/", "orgqr/", "ormqr/", "lu_solve/", "linalg.lu_solve/"),
    *("mvlgamma/", "special.multigammaln/"),
    "nn.functional.pairwise_distance/p-inf",  # Beside its eps, tiny differences round to a tie.
)
FIRST_ORDINARY = {p.operator: p.case for p in reversed(list(POINTS.values())) if p.kind == ORDINARY}


def under(
    law: str, once_for_each_operator: bool = False, where: Callable[[Point], bool] = bool
) -> dict[str, Any]:
    """The cases of a law's claim, and its revision."""
    points = [POINTS[case] for case, subject in SUBJECTS.items() if LAWS[law].applies(subject)]
    points = list(filter(where, points))
    if once_for_each_operator:
        first = {point.operator: point for point in reversed(points)}
        points = [point for point in points if first[point.operator] is point]
    cases = {point.case: {"point": point} for point in points}
    return {"cases": Cases(law, cases), "revision": LAWS[law].revision}


def is_partly_finite(point: Point) -> bool:
    """Where an input is not finite, or some outputs overflow."""
    if point.kind == OPEN:
        return not all(math.isfinite(abs(n)) for each in point.inputs for n in each.values)
    return point.name == "vast" and point.operator in OVERFLOWING


def has_tails(point: Point) -> bool:
    """Of a linear operator, one call is enough."""
    is_telling = "linear" not in point.traits or point.case == FIRST_ORDINARY[point.operator]
    return is_telling and not point.case.startswith(WITHOUT_TAILS)


@lru_cache(maxsize=1)  # The runner sends the cases of one point together.
def examination(torch: Torch, point: Point) -> Examination:
    own, ordinary = Examination(torch, point.subject()), FIRST_ORDINARY.get(point.operator)
    if own.has_no_value and ordinary:  # An operator that always raises is refusing nothing odd.
        other = Examination(torch, SUBJECTS[ordinary])
        return other if other.has_no_value else own
    return own


def hold(law: str, torch: Torch, point: Point) -> None:
    record(examination(torch, point).findings(LAWS[law]))


def reproducer(torch: Torch, shown: dict[str, Any], point: Point) -> str:
    """Of the observation that the host has chosen."""
    law, own = LAWS[shown["claim"].partition(".")[2]], examination(torch, point)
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


@claim("operator.complex64", docs=NOTE, **under("complex64"))
def complex64(torch: Torch, point: Point) -> None:
    """The gradient in complex64 is that in complex128, but for rounding."""
    hold("complex64", torch, point)


@claim("operator.float16", docs=NOTE, **under("float16"))
def float16(torch: Torch, point: Point) -> None:
    """The gradient in float16 is that in float64 at the same numbers, but for rounding."""
    hold("float16", torch, point)


@claim("operator.float16-range", docs=NOTE, **under("float16-range"))
def float16_range(torch: Torch, point: Point) -> None:
    """In float16 the gradient stays right where the inputs' squares overflow or underflow, as long
    as the value and the gradient themselves fit."""
    hold("float16-range", torch, point)


@claim("operator.float32-range", docs=NOTE, **under("float32-range", where=has_tails))
def float32_range(torch: Torch, point: Point) -> None:
    """In float32 the gradient stays right in both tails, as long as the value and the gradient
    themselves fit."""
    hold("float32-range", torch, point)


@claim("operator.float64-range", docs=NOTE, **under("float64-range", where=has_tails))
def float64_range(torch: Torch, point: Point) -> None:
    """The gradient is the derivative at very small and very large inputs of either sign, where
    the value is finite."""
    hold("float64-range", torch, point)


@claim("operator.bfloat16", docs=NOTE, **under("bfloat16"))
def bfloat16(torch: Torch, point: Point) -> None:
    """The gradient in bfloat16 is that in float64 at the same numbers, but for rounding."""
    hold("bfloat16", torch, point)


@claim("operator.mixed-dtypes", docs=NOTE, **under("mixed-dtypes"))
def mixed_dtypes(torch: Torch, point: Point) -> None:
    """An operator that takes operands of two dtypes gives each its gradient."""
    hold("mixed-dtypes", torch, point)


@claim("operator.layout", docs=NOTE, **under("layout"))
def layout(torch: Torch, point: Point) -> None:
    """The gradient is the same for inputs that are transposed, sliced, channels-last or expanded,
    or are conjugate or negative views."""
    hold("layout", torch, point)


@claim("operator.incoming-layout", docs=NOTE, **under("incoming-layout"))
def incoming_layout(torch: Torch, point: Point) -> None:
    """The gradient does not depend on the layout of the gradient that comes in."""
    hold("incoming-layout", torch, point)


@claim("operator.read-only", docs=NOTE, **under("read-only"))
def read_only(torch: Torch, point: Point) -> None:
    """Backward changes no input, no output and no gradient that comes in."""
    hold("read-only", torch, point)


@claim("operator.finite-elements", docs=NOTE, **under("finite-elements", where=is_partly_finite))
def finite_elements(torch: Torch, point: Point) -> None:
    """Beside a NaN or an infinity, the finite outputs have the right first and second derivatives
    by the finite inputs that reach no other output."""
    hold("finite-elements", torch, point)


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


@claim("operator.forward-continuity", docs=NOTE, **under("forward-continuity"))
def forward_continuity(torch: Torch, point: Point) -> None:
    """At a jump or at the end of the domain, the tangent is a limit of the slopes beside it."""
    hold("forward-continuity", torch, point)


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
