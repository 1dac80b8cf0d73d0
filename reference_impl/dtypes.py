"""Element types, the one device, and the names of memory layouts."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .lacks import refuse

Array = NDArray[Any]
Shape = tuple[int, ...]


class DType(Enum):
    bool = np.dtype("bool")
    uint8 = np.dtype("uint8")
    int8 = np.dtype("int8")
    int16 = np.dtype("int16")
    int32 = np.dtype("int32")
    int64 = np.dtype("int64")
    float16 = np.dtype("float16")
    float32 = np.dtype("float32")
    float64 = np.dtype("float64")
    complex64 = np.dtype("complex64")
    complex128 = np.dtype("complex128")

    def __init__(self, numpy: np.dtype[Any]) -> None:
        self.numpy = numpy
        self.is_floating_point = numpy.kind == "f"
        self.is_complex = numpy.kind == "c"
        self.is_differentiable = self.is_floating_point or self.is_complex
        self.category = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}[numpy.kind]

    def __str__(self) -> str:
        return f"torch.{self.name}"


class MemoryFormat(Enum):
    contiguous_format = "contiguous"
    preserve_format = "preserve"


@dataclass(frozen=True)
class Device:
    type: str

    def __post_init__(self) -> None:
        if str(self.type) != "cpu":
            refuse("devices other than the CPU")

    def __str__(self) -> str:
        return str(self.type)


DTYPE_OF = {dtype.numpy: dtype for dtype in DType}
DTYPE_ALIASES = {
    "half": DType.float16,
    "float": DType.float32,
    "double": DType.float64,
    "cfloat": DType.complex64,
    "cdouble": DType.complex128,
    "int": DType.int32,
    "long": DType.int64,
}
_default = DType.float32


def get_default_dtype() -> DType:
    return _default


def set_default_dtype(dtype: DType) -> None:
    global _default
    if not dtype.is_floating_point:
        raise TypeError("the default dtype must be a floating point type")
    _default = dtype


def complex_like(dtype: DType) -> DType:
    return DTYPE_OF[np.promote_types(dtype.numpy, np.complex64)]


def dtype_for(array: Array) -> DType:
    """The dtype that Python numbers get, given NumPy's reading of them."""
    if array.dtype not in DTYPE_OF:
        raise TypeError("a tensor is made of numbers")
    if array.dtype.kind == "c":
        return complex_like(_default)
    return _default if array.dtype.kind == "f" else DType(array.dtype)
