"""The computations of the layers, without their state."""

from ..lacks import module_getattr
from ..operations.factories import rand_like
from ..tensors import Tensor

__getattr__ = module_getattr(__name__)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = input @ weight.t()
    return product if bias is None else product + bias


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return input.relu_() if inplace else input.relu()


def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    # At zero: of the slopes from `negative_slope` to 1, the one of least magnitude.
    at_kink = input * min(max(negative_slope, 0), 1)
    return input.where(input.gt(0), (input * negative_slope).where(input.ne(0), at_kink))


def dropout(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    if not training or p == 0:
        return input
    kept = rand_like(input).ge(p).to(input.dtype)
    return input * (kept if p == 1 else kept / (1 - p))
