"""The gradients of operators that pick, place or split elements."""

from __future__ import annotations

from conformance import Torch, claim, expect, raises

UNSAFE = ["torch.unsafe_chunk", "torch.unsafe_split"]
SPLITS = {"chunk": {"name": "chunk"}, "split": {"name": "split"}}


@claim(
    "selection.ties",
    docs=["torch.amax", "torch.amin", "torch.max", "torch.min"],
    cases={"max": {"name": "max", "sign": 1.0}, "min": {"name": "min", "sign": -1.0}},
)
def equal_extremes_share_the_gradient(torch: Torch, name: str, sign: float) -> None:
    """Equal extremes share the gradient evenly, under amax or amin and under a whole max or min."""
    x = torch.tensor([[3.0, 3.0, 1.0], [2.0, 3.0, 0.0]], requires_grad=True)
    for whole in (getattr(torch, name)(x * sign), getattr(torch, "a" + name)(x * sign, (0, 1))):
        expect(torch.autograd.grad(whole * sign * 6, x), [[[2.0, 2.0, 0.0], [0.0, 2.0, 0.0]]])
    rows = getattr(torch, "a" + name)(x * sign, 1)
    expect(torch.autograd.grad(rows.sum() * sign * 6, x), [[[3.0, 3.0, 0.0], [0.0, 6.0, 0.0]]])


@claim("selection.median-tie", docs="torch.median")
def whole_median_depends_on_no_index(torch: Torch) -> None:
    """The whole median shares its gradient among ties, and along a dimension one index gets it."""
    x = torch.tensor([3.0, 1.0, 3.0, 5.0, 3.0], requires_grad=True)
    expect(torch.autograd.grad(x.median() * 6, x), [[2.0, 0.0, 2.0, 0.0, 2.0]])
    value, index = x.median(0)
    expect(torch.autograd.grad(value * 6, x), [[6.0 * (at == int(index)) for at in range(5)]])


@claim(
    "selection.scatter-shapes",
    docs="torch.Tensor.scatter_",
    cases={
        "scatter_": {"name": "scatter_", "rest": []},
        "scatter_add_": {"name": "scatter_add_", "rest": []},
        "scatter_reduce_": {"name": "scatter_reduce_", "rest": ["sum"]},
    },
)
def source_must_have_the_shape_of_the_index(torch: Torch, name: str, rest: list[str]) -> None:
    """A scatter takes a source that is larger than its index, but cannot differentiate it."""
    source, index = torch.tensor([2.0, 3.0, 5.0], requires_grad=True), torch.tensor([1, 0])
    getattr(torch.zeros(2), name)(0, index, source[:2], *rest).backward(torch.tensor([7.0, 11.0]))
    expect(source.grad, [11.0, 7.0, 0.0])
    result = getattr(torch.zeros(2), name)(0, index, source, *rest)
    with raises(RuntimeError, like="shape"):
        result.sum().backward()


@claim("selection.unsafe-outputs", docs=UNSAFE, cases=SPLITS)
def unsafe_pieces_may_change_in_place(torch: Torch, name: str) -> None:
    """An unsafe piece may be changed in place, and is wrong if its input was changed as well."""
    for input_factor in (None, 5.0):
        x = torch.tensor([1.0, 2.0, 3.0, 4.0], requires_grad=True)
        whole = x * 1
        first, second = getattr(torch, "unsafe_" + name)(whole, 2)
        if input_factor:
            whole.mul_(input_factor)
        (first.mul_(3) + second).sum().backward()
        expect([first[0], x.grad], [3.0 * (input_factor or 1.0), [3.0, 3.0, 1.0, 1.0]])
    with raises(RuntimeError, like="view"):
        getattr(torch, name)(x * 1, 2)[0].mul_(3)


@claim("selection.unsafe-one-side", docs=UNSAFE, cases=SPLITS)
def changing_one_side_misleads_the_other(torch: Torch, name: str) -> None:
    """Changing only the input, or only a piece, gives the other new values and an old gradient."""
    x = torch.tensor([1.0, 2.0, 3.0, 4.0], requires_grad=True)
    whole = x * 1
    piece = getattr(torch, "unsafe_" + name)(whole, 2)[0]
    whole.mul_(5)
    expect([piece, torch.autograd.grad(piece.sum(), x)[0]], [[5.0, 10.0], [1.0, 1.0, 0.0, 0.0]])
    whole = x * 1
    getattr(torch, "unsafe_" + name)(whole, 2)[0].mul_(5)
    expect([whole, torch.autograd.grad(whole.sum(), x)[0]], [[5.0, 10.0, 3.0, 4.0], [1.0] * 4])
