"""Comparisons and truth values. None of them has a derivative."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..record import Step, operation
from ..tensors import Tensor
from .operands import Operand, Table, as_operand, promoted


def _elementwise(ufunc: np.ufunc) -> Callable[..., Tensor]:
    @operation
    def apply(x: Operand, other: Operand | None = None) -> Step:
        operands = map(as_operand, (x, other)[: ufunc.nin])
        return Step(ufunc.__name__, ufunc(*promoted(*operands)))

    return apply


_ORDER = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
_OTHERS: dict[str, np.ufunc] = {"eq": np.equal, "ne": np.not_equal}
_OTHERS |= {name: getattr(np, name) for name in ("isnan", "isinf", "isfinite")}
for _word in ("not", "and", "or", "xor"):
    _OTHERS |= {name: getattr(np, name) for name in (f"logical_{_word}", f"bitwise_{_word}")}
ORDER = {name: _elementwise(ufunc) for name, ufunc in _ORDER.items()}
TESTS: Table = {name: _elementwise(ufunc) for name, ufunc in _OTHERS.items()}


def _nonzero(x: Tensor, *, as_tuple: bool = False) -> Any:
    found = Tensor(np.argwhere(x.array))
    return found.unbind(1) if as_tuple else found


TESTS |= {
    "any": lambda x, dim=None, keepdim=False: (x != 0).sum(dim, keepdim) > 0,
    "all": lambda x, dim=None, keepdim=False: (x == 0).sum(dim, keepdim) == 0,
    "nonzero": _nonzero,
    "equal": lambda a, other: np.array_equal(a.array, other.array),
    "isclose": lambda a, b, *args, **named: Tensor(np.isclose(a.array, b.array, *args, **named)),
    "allclose": lambda a, b, *args, **named: np.allclose(a.array, b.array, *args, **named),
}
