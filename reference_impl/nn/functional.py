"""The computations of the layers and losses, without their state."""

import math

from ..lacks import refuse
from ..operations.operands import Table
from ..spelling import FUNCTION, FUNCTIONS, spelt
from ..tensors import Tensor


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = x @ weight.t()
    return product if bias is None else product + bias


def _leaky_relu(x: Tensor, negative_slope: float = 0.01) -> Tensor:
    # At zero: of the slopes from `negative_slope` to 1, the one of least magnitude.
    at_kink = x * min(max(negative_slope, 0), 1)
    return x.where(x.gt(0), (x * negative_slope).where(x.ne(0), at_kink))


def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return x.where((x * beta).gt(threshold), (x * beta).logaddexp(x.new_zeros(())) / beta)


def _dropout(x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if not training or p == 0:
        return x
    kept = x.rand_like().ge(p).to(x.dtype)
    return (x.mul_ if inplace else x.mul)(kept if p == 1 else kept / (1 - p))


def _nll_loss(x: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    if x.ndim < 2 or target.is_floating_point() or target.lt(0).any():
        refuse("losses without a batch, with probabilities as targets, or with ignored targets")
    return _reduced(-x.gather(1, target.unsqueeze(1)).squeeze(1), reduction)


def _reduced(losses: Tensor, reduction: str = "mean") -> Tensor:
    return {"mean": losses.mean, "sum": losses.sum, "none": losses.clone}[reduction]()


_TABLE: Table = {
    **{name: FUNCTIONS[name] for name in ("sigmoid", "tanh", "softmax", "log_softmax")},
    "linear": linear,
    "relu": lambda x, inplace=False: x.relu_() if inplace else x.relu(),
    "leaky_relu": _leaky_relu,
    "hardtanh": lambda x, min_val=-1.0, max_val=1.0: x.clamp(min_val, max_val),
    "softplus": _softplus,
    "gelu": lambda x: x * (-x / math.sqrt(2)).erfc() / 2,
    "silu": lambda x: x * x.sigmoid(),
    "dropout": _dropout,
    "mse_loss": lambda x, target, *, reduction="mean": _reduced((x - target) ** 2, reduction),
    "l1_loss": lambda x, target, *, reduction="mean": _reduced((x - target).abs(), reduction),
    "nll_loss": _nll_loss,
    "cross_entropy": lambda x, target, *, reduction="mean": _nll_loss(
        x.log_softmax(min(x.ndim - 1, 1)), target, reduction=reduction
    ),
}
globals().update({name: spelt(name, FUNCTION, each) for name, each in _TABLE.items()})
