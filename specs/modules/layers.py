"""What layers promise about their gradients."""

from __future__ import annotations

import math
from typing import Any

from conformance import Torch, claim, expect, raises

POOLS = ["torch.nn.LPPool1d", "torch.nn.LPPool2d", "torch.nn.LPPool3d"]


DIMENSIONS = {f"{count}d": {"count": count} for count in (1, 2, 3)}


def pooled_gradients(torch: Torch, count: int, power: float, values: list[float]) -> list[Any]:
    x = torch.tensor(values, requires_grad=True)
    image, window = x.reshape([1] * count + [2]), 2 if count == 1 else [1] * (count - 1) + [2]
    by_layer = getattr(torch.nn, f"LPPool{count}d")(power, window)(image)
    by_function = getattr(torch.nn.functional, f"lp_pool{count}d")(image, power, window)
    return [torch.autograd.grad(y.sum(), x, retain_graph=True)[0] for y in (by_layer, by_function)]


@claim("layers.power-pool", docs=POOLS, cases=DIMENSIONS)
def power_pool_has_no_slope_at_a_zero_sum(torch: Torch, count: int) -> None:
    """Power-average pooling has the gradient zero where the powers add up to zero."""
    expect(pooled_gradients(torch, count, 2, [3.0, 4.0]), [[0.6, 0.8]] * 2)
    expect(pooled_gradients(torch, count, 2, [0.0, 0.0]), [[0.0, 0.0]] * 2)
    expect(pooled_gradients(torch, count, 3, [2.0, -2.0]), [[0.0, 0.0]] * 2)


@claim("layers.power-pool-below-one", docs=POOLS, cases=DIMENSIONS)
def small_power_has_no_slope_at_zero_either(torch: Torch, count: int) -> None:
    """Power-average pooling has the gradient zero at zero for a power below one too."""
    expect(pooled_gradients(torch, count, 0.5, [0.0, 0.0]), [[0.0, 0.0]] * 2, label="gradients")


@claim("layers.transposed-convolution", docs="torch.nn.ConvTranspose1d", cases=DIMENSIONS)
def transposed_convolution_is_a_gradient(torch: Torch, count: int) -> None:
    """A transposed convolution is the gradient of a convolution's input, and not its inverse."""
    lead, ones = [1] * (count + 1), [1] * (count - 1)
    layers = [
        getattr(torch.nn, f"{kind}{count}d")(1, 1, (*ones, 3), stride=2, bias=False)
        for kind in ("Conv", "ConvTranspose")
    ]
    for layer in layers:
        layer.weight = torch.nn.Parameter(torch.tensor([1.0, 2.0, 3.0]).reshape(*lead, 3))
    x, upstream = (
        torch.zeros(*lead, 5, requires_grad=True),
        torch.tensor([10.0, 100.0]).reshape(*lead, 2),
    )
    layers[0](x).backward(upstream)
    expect(x.grad.flatten(), [10.0, 20.0, 130.0, 200.0, 300.0])
    expect(layers[1](upstream).flatten(), [10.0, 20.0, 130.0, 200.0, 300.0])


@claim("layers.hard-gumbel", docs="torch.nn.functional.gumbel_softmax")
def hard_sample_has_the_soft_gradient(torch: Torch) -> None:
    """A hard Gumbel sample is exactly one-hot, and has the gradient of the soft sample."""
    logits = torch.tensor([0.5, -0.25, 1.0], dtype=torch.float64, requires_grad=True)
    torch.manual_seed(3)
    first, *others = torch.nn.functional.gumbel_softmax(logits, tau=4.0).tolist()
    torch.manual_seed(3)
    hard = torch.nn.functional.gumbel_softmax(logits, tau=4.0, hard=True)
    hard[0].backward()
    expect(sorted(hard.tolist()) == [0.0, 0.0, 1.0], True)
    slopes = [first * (1 - first) / 4, *(-first * each / 4 for each in others)]
    expect(logits.grad, slopes)


@claim("layers.log-softmax", docs="torch.nn.functional.log_softmax")
def log_softmax_survives_an_underflow(torch: Torch) -> None:
    """log_softmax has the right value and gradient where log(softmax(x)) is infinite."""
    x = torch.tensor([0.0, -1000.0], requires_grad=True)
    y = torch.nn.functional.log_softmax(x, dim=0)
    y[1].backward()
    expect([y, x.grad], [[0.0, -1000.0], [-1.0, 1.0]])
    expect(x.softmax(0).log(), [0.0, -math.inf])


@claim("layers.normalize-out", docs="torch.nn.functional.normalize")
def normalize_into_out_is_not_differentiable(torch: Torch) -> None:
    """normalize() writes into `out`, and then refuses an input that requires grad."""
    x, out = torch.tensor([3.0, 4.0]), torch.zeros(2)
    torch.nn.functional.normalize(x, dim=0, out=out)
    expect(out, [0.6, 0.8])
    with raises(RuntimeError, like="out="):
        torch.nn.functional.normalize(x.requires_grad_(), dim=0, out=out)


@claim(
    "layers.fast-attention",
    docs=("torch.nn.MultiheadAttention", "torch.nn.TransformerEncoderLayer"),
    cases={"attention": {"encodes": False}, "encoder": {"encodes": True}},
    needs="cpu",  # A default device is a function mode, and any such mode turns the fast path off.
)
def the_fast_path_needs_autograd_out_of_the_way(torch: Torch, encodes: bool) -> None:
    """Only the fast path takes a nested tensor, and it runs only if nothing would be tracked."""
    if encodes:
        layer = torch.nn.TransformerEncoderLayer(4, 2, 4, batch_first=True).eval()
    else:
        layer = torch.nn.MultiheadAttention(4, 2, batch_first=True).eval()
    x = torch.nested.nested_tensor([torch.ones(1, 4), torch.ones(2, 4)])

    def attend() -> Any:
        return layer(x) if encodes else layer(x, x, x, need_weights=False)[0]

    with raises(AssertionError, like="requires_grad"):
        attend()
    with torch.no_grad():
        expect(attend().is_nested, True)
    layer.requires_grad_(False)
    expect(attend().is_nested, True)
    x.requires_grad_()
    with raises(AssertionError, like="requires_grad"):
        attend()
