"""Forward-mode differentiation: dual tensors and their level."""

from __future__ import annotations

from conformance import Torch, claim, expect, raises

MAKE_DUAL = "torch.autograd.forward_ad.make_dual"
UNPACK_DUAL = "torch.autograd.forward_ad.unpack_dual"
DUAL_LEVEL = "torch.autograd.forward_ad.dual_level"
ENTER = "torch.autograd.forward_ad.enter_dual_level"
EXIT = "torch.autograd.forward_ad.exit_dual_level"


@claim(
    "forward-ad.jvp",
    docs=(MAKE_DUAL, UNPACK_DUAL, DUAL_LEVEL, "torch.autograd.forward_ad.UnpackedDualTensor"),
)
def the_tangent_of_a_result_is_the_jvp(torch: Torch) -> None:
    """A function of a dual tensor unpacks to a named pair: its value, and Jacobian times v."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([2.0, 3.0]), torch.tensor([1.0, 10.0]))
        # The Jacobian is [[4, 0], [3, 2]].
        pair = forward_ad.unpack_dual(x * x[0])
        expect((pair.primal, pair.tangent), ([4.0, 6.0], [4.0, 23.0]))
        expect((pair[0], pair[1]), ([4.0, 6.0], [4.0, 23.0]))


@claim("forward-ad.dual-is-an-alias", docs=MAKE_DUAL)
def a_dual_shares_memory_with_its_parts(torch: Torch) -> None:
    """A dual is a new tensor on the primal's memory, and shares a tangent of the same layout."""
    forward_ad = torch.autograd.forward_ad
    x, v = torch.tensor([2.0, 3.0]), torch.tensor([1.0, 10.0])
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, v)
        x.add_(5)
        v.mul_(3)
        expect(dual is x, False)
        expect(forward_ad.unpack_dual(x).tangent, None)
        expect(tuple(forward_ad.unpack_dual(dual)), ([7.0, 8.0], [3.0, 30.0]))


@claim("forward-ad.other-layout-is-copied", docs=MAKE_DUAL)
def a_tangent_of_another_layout_is_copied(torch: Torch) -> None:
    """A tangent whose strides differ from the primal's is copied into the primal's layout."""
    forward_ad = torch.autograd.forward_ad
    v = torch.tensor([[1.0, 2.0], [3.0, 4.0]]).t()
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.zeros(2, 2), v)
        v.mul_(10)
        tangent = forward_ad.unpack_dual(dual).tangent
        expect(tangent, [[1.0, 3.0], [2.0, 4.0]])
        expect(tangent.stride(), (2, 1))


@claim("forward-ad.unpacked-parts", docs=UNPACK_DUAL)
def unpacked_parts_are_plain_aliases(torch: Torch) -> None:
    """The parts from unpack_dual() have no tangent, and writing to them changes the dual."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([5.0])) * 3
        primal, tangent = forward_ad.unpack_dual(dual)
        expect([forward_ad.unpack_dual(part).tangent for part in (primal, tangent)], [None, None])
        primal.add_(1)
        tangent.add_(2)
        expect(tuple(forward_ad.unpack_dual(dual)), ([7.0], [17.0]))


@claim("forward-ad.reverse-over-forward", docs=(MAKE_DUAL, UNPACK_DUAL))
def backward_passes_through_duals(torch: Torch) -> None:
    """Reverse mode differentiates through make_dual() and unpack_dual(), in both parts."""
    forward_ad = torch.autograd.forward_ad
    x = torch.tensor([2.0], requires_grad=True)
    v = torch.tensor([5.0], requires_grad=True)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, v)
        primal, tangent = forward_ad.unpack_dual(dual * dual * dual)
    expect(torch.autograd.grad(primal.sum(), x, retain_graph=True), ([12.0],))
    expect(torch.autograd.grad(tangent.sum(), (x, v)), ([60.0], [12.0]))


@claim("forward-ad.needs-a-level", docs=DUAL_LEVEL)
def duals_exist_only_inside_a_level(torch: Torch) -> None:
    """make_dual() works only inside dual_level(), and leaving it deletes every tangent."""
    forward_ad = torch.autograd.forward_ad
    x, v = torch.tensor([2.0]), torch.tensor([5.0])
    with forward_ad.dual_level():
        y = forward_ad.make_dual(x, v) * 3
        expect(forward_ad.unpack_dual(y)[1], [15.0])
    expect(forward_ad.unpack_dual(y)[1], None)
    with raises(RuntimeError, like="level"):
        forward_ad.make_dual(x, v)
    with forward_ad.dual_level():
        expect(forward_ad.unpack_dual(y)[1], None)


@claim("forward-ad.floating-point-only", docs=(DUAL_LEVEL, MAKE_DUAL))
def integer_tensors_cannot_be_dual(torch: Torch) -> None:
    """make_dual() refuses integer tensors."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([5.0]))
        expect(forward_ad.unpack_dual(dual)[1], [5.0])
        with raises((ValueError, RuntimeError), like="floating"):
            forward_ad.make_dual(torch.tensor([2]), torch.tensor([5]))


@claim("forward-ad.no-nesting", docs=DUAL_LEVEL)
def levels_do_not_nest(torch: Torch) -> None:
    """A second level cannot be entered inside the first, which goes on working."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0]), torch.tensor([5.0]))
        with raises(RuntimeError, like="nest"):
            with forward_ad.dual_level():
                pass
        expect(forward_ad.unpack_dual(dual * 3)[1], [15.0])


@claim("forward-ad.higher-order", docs=DUAL_LEVEL)
def func_jvp_nests(torch: Torch) -> None:
    """Nested calls of torch.func.jvp() give second derivatives in forward mode."""
    jvp = torch.func.jvp
    one = torch.tensor(1.0)
    result = jvp(lambda x: jvp(lambda y: y**5, (x,), (one,))[1], (torch.tensor(2.0),), (one,))
    expect(result, (80.0, 160.0))


@claim("forward-ad.enter-and-exit", docs=(ENTER, EXIT))
def a_level_can_be_entered_by_hand(torch: Torch) -> None:
    """enter_dual_level() opens the default level; exit_dual_level() closes it and its tangents."""
    forward_ad = torch.autograd.forward_ad
    x, v = torch.tensor([2.0]), torch.tensor([5.0])
    level = forward_ad.enter_dual_level()
    try:
        y = forward_ad.make_dual(x, v, level=level) * forward_ad.make_dual(x, v)
        expect(forward_ad.unpack_dual(y)[1], [20.0])
        expect(forward_ad.unpack_dual(y, level=level)[1], [20.0])
        with raises(RuntimeError, like="level"):
            forward_ad.exit_dual_level(level=level + 1)
    finally:
        forward_ad.exit_dual_level()
    with raises(RuntimeError, like="level"):
        forward_ad.make_dual(x, v)
    with forward_ad.dual_level():
        expect(forward_ad.unpack_dual(y)[1], None)
