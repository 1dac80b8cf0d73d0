"""The computations of the layers and losses, without their state."""

import functools
import math

from ..lacks import refuse
from ..spelling import FUNCTIONS, spelt
from ..tensors import Tensor

sigmoid, tanh = FUNCTIONS["sigmoid"], FUNCTIONS["tanh"]
softmax, log_softmax = FUNCTIONS["softmax"], FUNCTIONS["log_softmax"]


@spelt
def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = x @ weight.t()
    return product if bias is None else product + bias


@spelt
def relu(x: Tensor, inplace: bool = False) -> Tensor:
    return x.relu_() if inplace else x.relu()


@spelt
def leaky_relu(x: Tensor, negative_slope: float = 0.01) -> Tensor:
    # At zero: of the slopes from `negative_slope` to 1, the one of least magnitude.
    at_kink = x * min(max(negative_slope, 0), 1)
    return x.where(x.gt(0), (x * negative_slope).where(x.ne(0), at_kink))


@spelt
def softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return x.where((x * beta).gt(threshold), (x * beta).logaddexp(x.new_zeros(())) / beta)


@spelt
def hardtanh(x: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    return x.clamp(min_val, max_val)


@spelt
def gelu(x: Tensor) -> Tensor:
    return x * (-x / math.sqrt(2)).erfc() / 2


@spelt
def silu(x: Tensor) -> Tensor:
    return x * x.sigmoid()


@functools.partial(spelt, whole=True)
def dropout(x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if not training or p == 0:
        return x
    kept = x.rand_like().ge(p).to(x.dtype)
    return (x.mul_ if inplace else x.mul)(kept if p == 1 else kept / (1 - p))


@spelt
def nll_loss(
    x: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    if weight is not None:
        refuse("losses with a weight for each class")
    if x.ndim < 2 or target.is_floating_point() or target.lt(0).any():
        refuse("losses without a batch, with probabilities as targets, or with ignored targets")
    return _reduced(-x.gather(1, target.unsqueeze(1)).squeeze(1), reduction)


@spelt
def cross_entropy(
    x: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    return nll_loss(x.log_softmax(min(x.ndim - 1, 1)), target, weight, reduction=reduction)


@spelt
def mse_loss(x: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    return _reduced((x - target) ** 2, reduction)


@spelt
def l1_loss(x: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    return _reduced((x - target).abs(), reduction)


def _reduced(losses: Tensor, reduction: str = "mean") -> Tensor:
    return {"mean": losses.mean, "sum": losses.sum, "none": losses.clone}[reduction]()
