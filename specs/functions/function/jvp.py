"""The forward-mode formula of a custom Function."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

JVP = "torch.autograd.Function.jvp"
SAVE = "torch.autograd.function.FunctionCtx.save_for_forward"
MATERIALIZE = "torch.autograd.function.FunctionCtx.set_materialize_grads"
EXTENDING = "notes/extending"


@claim("function.jvp-tangents-by-position", docs=(JVP, SAVE, EXTENDING))
def tangents_match_inputs_and_outputs_by_position(torch: Torch) -> None:
    """jvp() gets a tangent for each input, None for a non-tensor, and returns one an output."""
    forward_ad = torch.autograd.forward_ad
    received: list[Any] = []

    class SumAndProduct(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, label: str, b: Any) -> Any:
            ctx.save_for_forward(a, b)
            return a + b, a * b

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            received.extend(tangents)
            a, b = ctx.saved_tensors
            return tangents[0] + tangents[2], tangents[0] * b + a * tangents[2]

    with forward_ad.dual_level():
        a = forward_ad.make_dual(torch.tensor(2.0), torch.tensor(5.0))
        b = forward_ad.make_dual(torch.tensor(3.0), torch.tensor(7.0))
        outputs = SumAndProduct.apply(a, "label", b)
        expect(received, [5.0, None, 7.0])
        expect([forward_ad.unpack_dual(output)[1] for output in outputs], [12.0, 29.0])


@claim("function.jvp-runs-inside-apply", docs=(JVP, EXTENDING))
def jvp_follows_forward_and_shares_its_ctx(torch: Torch) -> None:
    """jvp() runs between forward() and the return of apply(), and may read and delete ctx data."""
    forward_ad = torch.autograd.forward_ad
    events = []

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            events.append("forward")
            ctx.slope, ctx.note = 3, "for jvp"
            return x * 3

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            events.append(ctx.note)
            del ctx.note
            return tangent * ctx.slope

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            events.append(getattr(ctx, "note", "deleted"))
            return grad * ctx.slope

    x = torch.tensor(2.0, requires_grad=True)
    with forward_ad.dual_level():
        y = Triple.apply(forward_ad.make_dual(x, torch.tensor(5.0)))
        events.append("returned")
    y.backward()
    expect(events, ["forward", "for jvp", "returned", "deleted"])


@claim("function.jvp-is-required", docs=JVP)
def function_without_jvp_refuses_a_dual_input(torch: Torch) -> None:
    """A Function needs jvp() when an input has a tangent, and only then."""
    forward_ad = torch.autograd.forward_ad

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor(2.0), torch.tensor(5.0))
        expect(Triple.apply(torch.tensor(2.0)), 6.0)
        with raises(NotImplementedError, like="jvp"):
            Triple.apply(dual)


@claim("function.jvp-one-tangent-an-output", docs=(JVP, EXTENDING))
def too_few_tangents_raise(torch: Torch) -> None:
    """jvp() must return a tangent for every output, whether or not the caller will use it."""
    forward_ad = torch.autograd.forward_ad

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, count: int) -> Any:
            ctx.count = count
            return x * 2, x * 3

        @staticmethod
        def jvp(ctx: Any, tangent: Any, _: None) -> Any:
            return (tangent * 2, tangent * 3)[: ctx.count]

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor(2.0), torch.tensor(5.0))
        expect(forward_ad.unpack_dual(Pair.apply(dual, 2)[0])[1], 10.0)
        with raises(RuntimeError, like="number|expected 2"):
            Pair.apply(dual, 1)


@claim(
    "function.jvp-none-tangent",
    docs=JVP,
    cases={
        "non-tensor": {"make_extra": lambda torch: "label"},
        "integer-tensor": {"make_extra": lambda torch: torch.tensor(9)},
        "constant-float-tensor": {"make_extra": lambda torch: torch.tensor(9.0)},
    },
)
def none_serves_for_an_output_without_a_derivative(torch: Torch, make_extra: Any) -> None:
    """jvp() may return None for an output that is no tensor or has no derivative."""
    forward_ad = torch.autograd.forward_ad

    class WithExtra(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3, make_extra(torch)

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            return tangent * 3, None

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor(2.0), torch.tensor(5.0))
        y, _ = WithExtra.apply(dual)
        expect(forward_ad.unpack_dual(y)[1], 15.0)


@claim("function.jvp-marked-output", docs=(JVP, EXTENDING))
def marked_output_must_get_none(torch: Torch) -> None:
    """For an output marked non-differentiable, jvp() must return None and not a tangent."""
    forward_ad = torch.autograd.forward_ad

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, give_tangent: bool) -> Any:
            ctx.give_tangent = give_tangent
            tripled = x * 3
            ctx.mark_non_differentiable(tripled)
            return x * 2, tripled

        @staticmethod
        def jvp(ctx: Any, tangent: Any, _: None) -> Any:
            return tangent * 2, tangent * 3 if ctx.give_tangent else None

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor(2.0), torch.tensor(5.0))
        expect([forward_ad.unpack_dual(y)[1] for y in Pair.apply(dual, False)], [10.0, None])
        with raises(RuntimeError, like="differentiable"):
            Pair.apply(dual, True)


@claim(
    "function.jvp-materialize",
    docs=(MATERIALIZE, EXTENDING),
    cases={
        "on": {"materialize": True, "tangent": [0.0, 0.0]},
        "off": {"materialize": False, "tangent": None},
    },
)
def materialize_chooses_zeros_or_none(torch: Torch, materialize: bool, tangent: Any) -> None:
    """set_materialize_grads() chooses zeros or None for an input that has no tangent."""
    forward_ad = torch.autograd.forward_ad
    received: list[Any] = []

    class Shift(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, offsets: Any) -> Any:
            ctx.set_materialize_grads(materialize)
            return x + offsets.sum()

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            received.extend(tangents)
            return tangents[0].clone()

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor(2.0), torch.tensor(5.0))
        Shift.apply(dual, torch.tensor([3.0, 4.0]))
        expect(received, [5.0, tangent])


@claim("function.jvp-integer-input", docs=(MATERIALIZE, EXTENDING))
def integer_input_gets_none(torch: Torch) -> None:
    """jvp() gets None for an integer tensor, even while missing tangents are turned into zeros."""
    forward_ad = torch.autograd.forward_ad
    received: list[Any] = []

    class Pick(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, index: Any) -> Any:
            ctx.set_materialize_grads(True)
            ctx.save_for_forward(index)
            return x[index]

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            received.extend(tangents)
            return tangents[0][ctx.saved_tensors[0]]

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0, 3.0]), torch.tensor([5.0, 7.0]))
        Pick.apply(dual, torch.tensor([1]))
        expect(received, [[5.0, 7.0], None])


@claim("function.jvp-is-recorded", docs=EXTENDING)
def tangent_can_be_differentiated_in_reverse(torch: Torch) -> None:
    """What jvp() computes is recorded, so a backward pass can run through the tangent."""
    forward_ad = torch.autograd.forward_ad

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.slope = 3 * x.item() ** 2
            return x * x * x

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            return tangent * ctx.slope

    direction = torch.tensor(5.0, requires_grad=True)
    with forward_ad.dual_level():
        y = Cube.apply(forward_ad.make_dual(torch.tensor(2.0), direction))
        forward_ad.unpack_dual(y)[1].backward()
    expect(direction.grad, 12.0)


@claim("function.jvp-in-place", docs=EXTENDING)
def in_place_forward_needs_an_in_place_jvp(torch: Torch) -> None:
    """If forward() changes an input in place, jvp() must change that input's tangent in place."""
    forward_ad = torch.autograd.forward_ad

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, formula: Any) -> Any:
            ctx.formula = formula
            ctx.mark_dirty(x)
            return x.mul_(3)

        @staticmethod
        def jvp(ctx: Any, tangent: Any, _: None) -> Any:
            return ctx.formula(tangent)

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([5.0]))
        Triple.apply(dual, lambda tangent: tangent.mul_(3))
        expect(forward_ad.unpack_dual(dual)[1], [15.0])
        with raises(RuntimeError, like="in-?place"):
            Triple.apply(dual, lambda tangent: tangent * 3)


@claim("function.jvp-view", docs=EXTENDING)
def view_forward_needs_a_view_jvp(torch: Torch) -> None:
    """If forward() returns a view of an input, jvp() must return a view of its tangent."""
    forward_ad = torch.autograd.forward_ad

    class Tail(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, formula: Any) -> Any:
            ctx.formula = formula
            return x[1:]

        @staticmethod
        def jvp(ctx: Any, tangent: Any, _: None) -> Any:
            return ctx.formula(tangent)

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0, 3.0]), torch.tensor([5.0, 7.0]))
        expect(forward_ad.unpack_dual(Tail.apply(dual, lambda tangent: tangent[1:]))[1], [7.0])
        with raises(RuntimeError, like="view"):
            Tail.apply(dual, lambda tangent: tangent[1:].clone())


@claim("function.jvp-saved-for-forward", docs=(SAVE, "torch.autograd.Function.forward"))
def jvp_and_backward_have_separate_saved_tensors(torch: Torch) -> None:
    """In jvp(), saved_tensors holds what the last save_for_forward() got, each None in place."""
    forward_ad = torch.autograd.forward_ad
    found = {}

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_forward(x * 3)
            ctx.save_for_forward(None, x * 5)
            ctx.save_for_backward(x * 7)
            return x * 2

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            found["jvp"] = ctx.saved_tensors
            return tangent * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            found["backward"] = ctx.saved_tensors
            return grad * 2

    x = torch.tensor(1.0, requires_grad=True)
    with forward_ad.dual_level():
        y = Double.apply(forward_ad.make_dual(x, torch.tensor(1.0)))
    y.backward()
    expect(found, {"jvp": [None, 5.0], "backward": [7.0]})


@claim("function.jvp-saves-only-tensors", docs=SAVE)
def setup_context_saves_tensors_but_not_numbers(torch: Torch) -> None:
    """save_for_forward() works from setup_context(), and refuses what is not a tensor."""
    forward_ad = torch.autograd.forward_ad

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(x: Any, factor: Any) -> Any:
            return x * factor

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            ctx.save_for_forward(inputs[1])

        @staticmethod
        def jvp(ctx: Any, tangent: Any, _: Any) -> Any:
            return tangent * ctx.saved_tensors[0]

    torch.autograd.Function.setup_context  # Releases without it would pass ctx to forward().
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor(2.0), torch.tensor(5.0))
        expect(forward_ad.unpack_dual(Scale.apply(dual, torch.tensor(3.0)))[1], 15.0)
        with raises((AssertionError, TypeError), like="tensor"):
            Scale.apply(dual, 3.0)
