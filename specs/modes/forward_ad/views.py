"""Tangents through views, in-place changes, mixed operands and backward passes."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from conformance import Torch, claim, expect, raises

MAKE_DUAL = "torch.autograd.forward_ad.make_dual"
UNPACK_DUAL = "torch.autograd.forward_ad.unpack_dual"
DUAL_LEVEL = "torch.autograd.forward_ad.dual_level"


@claim(
    "forward-ad.in-place",
    docs=MAKE_DUAL,
    cases={
        "scale": {"change": lambda x, y: x.mul_(10), "tangent": [30.0, 70.0]},
        "product": {"change": lambda x, y: x.mul_(y), "tangent": [14.0, 92.0]},
        "reciprocal": {"change": lambda x, y: x.reciprocal_(), "tangent": [-0.75, -0.28]},
        "copy": {"change": lambda x, y: x.copy_(y), "tangent": [1.0, 10.0]},
        "fill": {"change": lambda x, y: x.fill_(9), "tangent": [0.0, 0.0]},
    },
)
def an_in_place_change_updates_the_tangent(torch: Torch, change: Any, tangent: Any) -> None:
    """An in-place operation gives a dual the tangent that the out-of-place one would return."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0]))
        y = forward_ad.make_dual(torch.tensor([4.0, 6.0]), torch.tensor([1.0, 10.0]))
        change(x, y)
        expect(forward_ad.unpack_dual(x)[1], tangent)
        expect(forward_ad.unpack_dual(y)[1], [1.0, 10.0])


@claim("forward-ad.in-place-with-itself", docs=MAKE_DUAL)
def squaring_in_place_has_the_tangent_of_a_square(torch: Torch) -> None:
    """x.mul_(x) has the tangent 2 x v, like x * x."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0]))
        expect(forward_ad.unpack_dual(x * x)[1], [12.0, 70.0])
        x.mul_(x)
        expect(forward_ad.unpack_dual(x)[1], [12.0, 70.0])


@claim("forward-ad.write-to-view", docs=MAKE_DUAL)
def a_change_of_a_view_reaches_the_tangent_of_its_base(torch: Torch) -> None:
    """Changing a view of a dual changes those elements of the dual's tangent, and no others."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.ones(2, 2), torch.tensor([[1.0, 2.0], [3.0, 4.0]]))
        row = x[1]
        expect(forward_ad.unpack_dual(row)[1], [3.0, 4.0])
        x.t()[0].mul_(10)
        expect(forward_ad.unpack_dual(x)[1], [[10.0, 2.0], [30.0, 4.0]])
        expect(forward_ad.unpack_dual(row)[1], [30.0, 4.0])


@claim("forward-ad.base-becomes-dual", docs=MAKE_DUAL)
def writing_a_dual_into_a_view_makes_its_base_dual(torch: Torch) -> None:
    """A dual written into a view gives the base and its other views a tangent, zero elsewhere."""
    forward_ad = torch.autograd.forward_ad
    base = torch.zeros(4)
    middle, end = base[1:3], base[2:]
    with forward_ad.dual_level():
        middle.copy_(forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0])))
        expect(forward_ad.unpack_dual(base)[1], [0.0, 3.0, 7.0, 0.0])
        expect(forward_ad.unpack_dual(end)[1], [7.0, 0.0])


@claim("forward-ad.old-view-of-a-view", docs=MAKE_DUAL)
def a_view_of_a_view_shares_a_tangent_that_came_later(torch: Torch) -> None:
    """A view of a view shares the tangent that its base gets later, and writes through to it."""
    forward_ad = torch.autograd.forward_ad
    base = torch.zeros(3)
    last = base[1:][1:]
    with forward_ad.dual_level():
        base.add_(forward_ad.make_dual(torch.ones(3), torch.tensor([2.0, 3.0, 5.0])))
        last.mul_(10)
        expect(forward_ad.unpack_dual(base)[1], [2.0, 3.0, 50.0])


@claim("forward-ad.view-outlives-detach", docs="torch.Tensor.detach_")
def detaching_a_base_leaves_its_views_their_tangent(torch: Torch) -> None:
    """detach_() drops the tangent of that tensor alone: a view made earlier keeps its own."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        y = forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0])) * 2
        view = y[1:]
        y.detach_()
        expect([forward_ad.unpack_dual(each)[1] for each in (y, view)], [None, [14.0]])


@claim("forward-ad.result-has-its-own-tangent", docs=MAKE_DUAL)
def a_result_shares_no_tangent_with_its_operand(torch: Torch) -> None:
    """x + 1 has the same tangent as x, but changing the sum later leaves x's tangent alone."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0]))
        y = (x + 1).mul_(10)
        expect([forward_ad.unpack_dual(each)[1] for each in (x, y)], [[3.0, 7.0], [30.0, 70.0]])


@claim("forward-ad.broadcast-and-promotion", docs=MAKE_DUAL)
def a_tangent_has_the_form_of_its_result(torch: Torch) -> None:
    """A tangent is broadcast and promoted with its result; an integer result has none."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([3.0]))
        tangent = forward_ad.unpack_dual(x * torch.tensor([1.0, 10.0], dtype=torch.float64))[1]
        expect((tangent, tangent.dtype == torch.float64), ([3.0, 30.0], True))
        expect(forward_ad.unpack_dual(x.long())[1], None)


@claim("forward-ad.parts-must-fit", docs=(MAKE_DUAL, UNPACK_DUAL))
def make_dual_refuses_parts_that_do_not_fit(torch: Torch) -> None:
    """make_dual() refuses a tangent of another size, and a primal or a tangent that is dual."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.ones(2), torch.ones(2))
        with raises(RuntimeError, like="size"):
            forward_ad.make_dual(torch.ones(2), torch.ones(1))
        with raises(RuntimeError, like="forward grad"):
            forward_ad.make_dual(dual, torch.ones(2))
        with raises(RuntimeError, like="forward grad"):
            forward_ad.make_dual(torch.ones(2), dual)


@claim(
    "forward-ad.forward-over-reverse",
    docs=MAKE_DUAL,
    cases={
        "saved-input": {"f": lambda x: x**3, "product": [36.0]},
        "saved-result": {"f": lambda x: x.reciprocal(), "product": [0.75]},
        "in-place": {"f": lambda x: x.clone().reciprocal_(), "product": [0.75]},
    },
)
def the_tangent_of_a_gradient_is_a_hessian_product(torch: Torch, f: Any, product: Any) -> None:
    """A gradient that is computed inside the level has the Hessian times v as its tangent."""
    forward_ad = torch.autograd.forward_ad
    x = torch.tensor([2.0], requires_grad=True)
    with forward_ad.dual_level():
        (gradient,) = torch.autograd.grad(f(forward_ad.make_dual(x, torch.tensor([3.0]))).sum(), x)
        expect(forward_ad.unpack_dual(gradient)[1], product)


@claim("forward-ad.reverse-over-in-place", docs=(MAKE_DUAL, UNPACK_DUAL))
def a_tangent_that_was_changed_in_place_is_differentiable(torch: Torch) -> None:
    """Reverse mode differentiates a tangent that an in-place product has changed."""
    forward_ad = torch.autograd.forward_ad
    w = torch.tensor([5.0], requires_grad=True)
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([3.0]))
        tangent = forward_ad.unpack_dual(x.mul_(w))[1]
    expect(tangent, [15.0])
    expect(torch.autograd.grad(tangent.sum(), w), ([3.0],))


@claim("forward-ad.saved-tangent-ends-with-its-level", docs=DUAL_LEVEL)
def a_later_level_finds_no_saved_tangent(torch: Torch) -> None:
    """Leaving a level also deletes the tangents of the tensors that a graph has saved."""
    forward_ad = torch.autograd.forward_ad
    x = torch.tensor([2.0], requires_grad=True)
    with forward_ad.dual_level():
        y = forward_ad.make_dual(x, torch.tensor([3.0])).reciprocal()
    with forward_ad.dual_level():
        (gradient,) = torch.autograd.grad(y.sum(), x)
        expect(tuple(forward_ad.unpack_dual(gradient)), ([-0.25], None))


@claim(
    "forward-ad.complex",
    docs=MAKE_DUAL,
    cases={
        "holomorphic": {"f": lambda z: z * z, "tangent": [34.0, -2.0]},
        "conjugate": {"f": lambda z: z.conj() * 1j, "tangent": [5.0, 2.0]},
    },
)
def a_complex_tangent_is_not_conjugated(torch: Torch, f: Any, tangent: Any) -> None:
    """A complex tangent is the slope of the result along v: unlike a gradient, no conjugate."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        z = forward_ad.make_dual(torch.tensor(1 - 3j), torch.tensor(2 + 5j))
        found = forward_ad.unpack_dual(f(z))[1]
        expect([found.real, found.imag], tangent)


@claim(
    "forward-ad.real-to-complex",
    docs=MAKE_DUAL,
    cases={
        "product": {"f": lambda x: x * 1j},
        "power": {"f": lambda x: x**1j},
    },
)
def a_real_input_can_have_a_complex_tangent(torch: Torch, f: Any) -> None:
    """At x = 1, both i x and x ** i move along the imaginary axis, and so does their tangent."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor(1.0), torch.tensor(3.0))
        found = complex(forward_ad.unpack_dual(f(x))[1].item())
        expect([found.real, found.imag], [0.0, 3.0])


@claim("forward-ad.no-grad-records-no-tangent", docs="torch.no_grad")
def a_tangent_computed_under_no_grad_has_no_history(torch: Torch) -> None:
    """Under no_grad a tangent is still computed, but like any result it does not require grad."""
    forward_ad = torch.autograd.forward_ad
    w = torch.tensor([5.0], requires_grad=True)
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([3.0]))
        expect(forward_ad.unpack_dual(x * w)[1].requires_grad, True)
        with torch.no_grad():
            tangent = forward_ad.unpack_dual(x * w)[1]
        expect((tangent, tangent.requires_grad), ([15.0], False))


@claim("forward-ad.inference-operand", docs="torch.inference_mode")
def an_inference_tensor_is_a_constant_in_forward_mode(torch: Torch) -> None:
    """Forward mode saves nothing, so a dual can be multiplied by an inference tensor."""
    forward_ad = torch.autograd.forward_ad
    with torch.inference_mode():
        factor = torch.tensor([5.0])
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([3.0]))
        expect(forward_ad.unpack_dual(x * factor)[1], [15.0])


@claim("forward-ad.other-offset-is-copied", docs=MAKE_DUAL)
def a_tangent_at_another_storage_offset_is_copied(torch: Torch) -> None:
    """The storage offset is part of the layout: a tangent with another one is copied."""
    forward_ad = torch.autograd.forward_ad
    v = torch.tensor([1.0, 2.0, 3.0])
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.zeros(2), v[1:])
        v.mul_(10)
        expect(forward_ad.unpack_dual(dual)[1], [2.0, 3.0])


@claim("forward-ad.exception-ends-the-level", docs=DUAL_LEVEL)
def an_exception_leaves_the_level(torch: Torch) -> None:
    """An exception that leaves dual_level() ends the level and deletes its tangents."""
    forward_ad = torch.autograd.forward_ad
    with suppress(KeyError), forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([3.0]))
        raise KeyError
    expect(forward_ad.unpack_dual(dual)[1], None)


@claim("forward-ad.tangent-of-a-function-is-plain", docs=(UNPACK_DUAL, "notes/extending"))
def jvp_computes_with_primals(torch: Torch) -> None:
    """A tangent that jvp() computes from a saved dual input is not itself dual."""
    forward_ad = torch.autograd.forward_ad

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.save_for_forward(x)
            return x * x

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            return 2 * ctx.saved_tensors[0] * tangent

    with forward_ad.dual_level():
        y = Square.apply(forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([3.0])))
        expect(tuple(forward_ad.unpack_dual(forward_ad.unpack_dual(y)[1])), ([12.0], None))


@claim("forward-ad.gradgradcheck", docs="torch.autograd.gradgradcheck")
def forward_over_reverse_is_checked_on_request(torch: Torch) -> None:
    """check_fwd_over_rev finds a wrong jvp() in a backward formula, which the default misses."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return Triple.apply(grad)

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            return tangent * 4

    torch.manual_seed(0)
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    check = torch.autograd.gradgradcheck
    expect(check(Triple.apply, (x,), raise_exception=False), True)
    expect(check(Triple.apply, (x,), raise_exception=False, check_fwd_over_rev=True), False)


@claim("forward-ad.accumulated-gradient", docs=(MAKE_DUAL, "torch.Tensor.backward"))
def each_pass_adds_its_tangent_to_the_grad(torch: Torch) -> None:
    """After two backward passes inside the level, the tangent of .grad is the sum of both."""
    forward_ad = torch.autograd.forward_ad
    x = torch.tensor([2.0], requires_grad=True)
    with forward_ad.dual_level():
        for _ in range(2):
            (forward_ad.make_dual(x, torch.tensor([5.0])) ** 3).sum().backward()
        expect(tuple(forward_ad.unpack_dual(x.grad)), ([24.0], [120.0]))
