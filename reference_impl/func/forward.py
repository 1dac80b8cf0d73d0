"""`jvp` and `linearize`: a call on duals, at a level of its own."""

from typing import Any

from .. import trees
from ..batches import for_each, looped
from ..modes import modes, override
from ..tangents import Level, dual_of, open_levels, tangent_of
from ..tensors import Tensor
from .arguments import Func, differentiating, split_aux, tensors_in
from .reverse import vjp


@looped
def _tangent_or_zeros(y: Tensor, level: Level) -> Tensor:
    tangent = tangent_of(y, level)
    return y.zeros_like() if tangent is None else tangent


def jvp(
    func: Func, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> tuple[Any, ...]:
    if not isinstance(primals, tuple) or trees.outline(primals) != trees.outline(tangents):
        raise RuntimeError("the primals and the tangents must be tuples of the same structure")
    tensors_in((primals, tangents), "primals and tangents")

    def dual(primal: Tensor, tangent: Tensor) -> Tensor:
        # A batch of tangents stays whole, so that the function can still read the one primal.
        primal = primal.clone() if primal.is_inference() else primal
        return for_each(dual_of, primal, tangent.clone(), level)

    hidden = modes.hidden_levels if modes.forward else tuple(open_levels)
    with differentiating(), override(forward=True, hidden_levels=hidden), Level() as level:
        outputs, aux = split_aux(func(*trees.mapped(dual, primals, tangents)), has_aux)
        for output in tensors_in(outputs, "outputs"):
            if strict and for_each(tangent_of, output, level) is None:
                raise RuntimeError("an output is independent of the primals, which strict forbids")
        pushed = trees.mapped(lambda y: _tangent_or_zeros(y, level), outputs)
    return (outputs, pushed, aux) if has_aux else (outputs, pushed)


def linearize(func: Func, *primals: Any) -> tuple[Any, Func]:
    """The map from tangents to tangents is linear. So record it, and transpose it twice."""

    def push(*tangents: Any) -> Any:
        with override(linearizing=True):
            return jvp(func, primals, tangents)[1]

    outputs = func(*primals)
    pushed, pull = vjp(push, *trees.mapped(lambda x: x.zeros_like(), primals))
    push_again = vjp(pull, pushed)[1]
    return outputs, lambda *tangents: push_again(tangents)[0]
