"""Element types, the one device, and the names of memory layouts."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .lacks import Lack

Array = NDArray[Any]
Shape = tuple[int, ...]


class DType(Enum):
    bool = np.dtype("bool")
    int32 = np.dtype("int32")
    int64 = np.dtype("int64")
    float16 = np.dtype("float16")
    float32 = np.dtype("float32")
    float64 = np.dtype("float64")

    def __init__(self, numpy: np.dtype[Any]) -> None:
        self.numpy = numpy
        self.is_floating_point = numpy.kind == "f"
        self.category = {"b": 0, "i": 1, "f": 2}[numpy.kind]


class MemoryFormat(Enum):
    contiguous_format = "contiguous"
    preserve_format = "preserve"


@dataclass(frozen=True)
class Device:
    type: str

    def __post_init__(self) -> None:
        if str(self.type) != "cpu":
            Lack.ACCELERATORS.refuse()

    def __str__(self) -> str:
        return str(self.type)


DTYPE_OF = {dtype.numpy: dtype for dtype in DType}
_default = DType.float32


def get_default_dtype() -> DType:
    return _default


def set_default_dtype(dtype: DType) -> None:
    global _default
    if not dtype.is_floating_point:
        raise TypeError("the default dtype must be a floating point type")
    _default = dtype


def dtype_for(array: Array) -> DType:
    """The dtype that Python numbers get, given NumPy's reading of them."""
    if array.dtype.kind == "c":
        Lack.COMPLEX.refuse()
    if array.dtype.kind not in "bif":
        raise TypeError("a tensor is made of numbers")
    return _default if array.dtype.kind == "f" else DType(array.dtype)
