"""In-place changes that a layer or an optimizer makes on the user's behalf."""

from __future__ import annotations

from conformance import Torch, claim, expect, raises

IN_PLACE = ("autograd", "notes/autograd", "torch.autograd.graph.increment_version")


@claim("in-place.running-statistics", docs=IN_PLACE)
def updating_a_running_mean_is_an_in_place_change(torch: Torch) -> None:
    """After batch normalisation has moved a running mean that a graph saved, backward raises."""
    layer = torch.nn.BatchNorm1d(1, momentum=0.5)
    x = torch.tensor([1.0], requires_grad=True)
    y = x * layer.running_mean
    expect(torch.autograd.grad(y, x, retain_graph=True), [[0.0]])
    layer(torch.tensor([[2.0], [6.0]]))
    with raises(RuntimeError, like="in-?place"):
        y.backward()
    expect(x.grad, None)


@claim(
    "in-place.optimizer-step",
    docs=IN_PLACE,
    cases={"default": {"options": {}}, "fused": {"options": {"fused": True}}},
)
def a_step_is_an_in_place_change(torch: Torch, options: dict[str, bool]) -> None:
    """After an optimizer has updated a weight that a graph saved, backward raises."""
    x = torch.tensor([1.0], requires_grad=True)
    weight = torch.tensor([3.0], requires_grad=True)
    y = x * weight
    weight.grad = torch.tensor([1.0])
    torch.optim.SGD([weight], lr=5.0, **options).step()
    expect(weight, [-2.0])
    with raises(RuntimeError, like="in-?place"):
        y.backward()
    expect(x.grad, None)
