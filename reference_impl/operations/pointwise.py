"""Functions of one tensor, element by element."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..record import Rule, Step, operation, wrt
from ..tensors import Tensor
from .arithmetic import flat, scaled
from .operands import computed

Row = tuple[Callable[..., Any], Rule]
_LN2, _LN10 = math.log(2), math.log(10)


def _bell(x: Tensor) -> Tensor:
    return scaled((-x * x).exp(), 2 / math.sqrt(math.pi))


@operation
def _where_positive(values: Tensor, gate: Tensor) -> Step:
    # An operation of its own, so that the gradient of relu still depends on relu's input.
    return Step(
        "ThresholdBackwardBackward0",
        computed(lambda array: np.where(gate.array <= 0, 0, array), values),
        grad_output=wrt(values, lambda grad, self: _where_positive(grad, self)),
        self=wrt(gate, lambda grad, self: flat(grad)),
    )


# Each with its values and its rule. These turn integers into floating point numbers.
_SMOOTH: dict[str, Row] = {
    "exp": (np.exp, lambda grad, result: grad * result),
    "exp2": (np.exp2, lambda grad, result: grad * scaled(result, _LN2)),
    "expm1": (np.expm1, lambda grad, result: grad * (result + 1)),
    "log": (np.log, lambda grad, self: grad / self),
    "log2": (np.log2, lambda grad, self: grad / scaled(self, _LN2)),
    "log10": (np.log10, lambda grad, self: grad / scaled(self, _LN10)),
    "log1p": (np.log1p, lambda grad, self: grad / (self + 1)),
    "reciprocal": (lambda x: 1 / x, lambda grad, result: -grad * (result * result)),
    "sqrt": (np.sqrt, lambda grad, result: grad / scaled(result, 2)),
    "rsqrt": (lambda x: 1 / np.sqrt(x), lambda grad, result: grad * scaled(result**3, -0.5)),
    "sin": (np.sin, lambda grad, self: grad * self.cos()),
    "cos": (np.cos, lambda grad, self: grad * -self.sin()),
    "tan": (np.tan, lambda grad, result: grad * (1 + result * result)),
    "asin": (np.arcsin, lambda grad, self: grad * (1 - self * self).rsqrt()),
    "acos": (np.arccos, lambda grad, self: -grad * (1 - self * self).rsqrt()),
    "atan": (np.arctan, lambda grad, self: grad / (1 + self * self)),
    "sinh": (np.sinh, lambda grad, self: grad * self.cosh()),
    "cosh": (np.cosh, lambda grad, self: grad * self.sinh()),
    "tanh": (np.tanh, lambda grad, result: grad * (1 - result * result)),
    "asinh": (np.arcsinh, lambda grad, result: grad / result.cosh()),
    "acosh": (np.arccosh, lambda grad, self: grad * ((self - 1).rsqrt() * (self + 1).rsqrt())),
    "atanh": (np.arctanh, lambda grad, self: grad / (1 - self * self)),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), lambda grad, result: grad * (1 - result) * result),
}
_SMOOTH_ON_REALS: dict[str, Row] = {
    "erf": (np.frompyfunc(math.erf, 1, 1), lambda grad, self: grad * _bell(self)),
    "erfc": (np.frompyfunc(math.erfc, 1, 1), lambda grad, self: -grad * _bell(self)),
}
# These keep the dtype.
_PIECEWISE: dict[str, Row] = {
    "sign": (lambda x: np.sign(np.nan_to_num(x * 1.0)), flat),
    "floor": (np.floor, flat),
    "ceil": (np.ceil, flat),
    "trunc": (np.trunc, flat),
    "round": (np.round, flat),
    "frac": (lambda x: x - np.trunc(x), lambda grad: grad),
    "relu": (lambda x: np.maximum(x, 0), lambda grad, result: _where_positive(grad, result)),
}


def _operation(name: str, row: Row, floating: bool = False) -> Callable[[Tensor], Tensor]:
    @operation
    def apply(x: Tensor) -> Step:
        array = computed(row[0], x, floating=floating)
        return Step(f"{name.capitalize()}Backward0", array, self=wrt(x, row[1]))

    return apply


HOLOMORPHIC = {name: _operation(name, row, floating=True) for name, row in _SMOOTH.items()}
ON_REALS = {name: _operation(name, row, floating=True) for name, row in _SMOOTH_ON_REALS.items()}
ON_REALS |= {name: _operation(name, row) for name, row in _PIECEWISE.items()}
neg = _operation("neg", (np.negative, lambda grad: -grad))
real_abs = _operation("abs", (np.abs, lambda grad, self: grad * self.sign()))
