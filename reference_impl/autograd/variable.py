"""`Variable`, which survives only as another way to spell `Tensor`."""

import warnings
from typing import Any

from ..tensors import Tensor


class _EveryTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_EveryTensor):
    def __new__(
        cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False
    ) -> Any:
        if not isinstance(data, Tensor | None):
            raise TypeError(f"the data of a Variable must be a tensor, not {type(data).__name__}")
        if volatile:
            warnings.warn("volatile was removed and has no effect; use no_grad()", stacklevel=2)
        return (Tensor() if data is None else data.detach()).requires_grad_(requires_grad)
