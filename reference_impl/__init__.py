"""An executable reading of PyTorch's autograd documentation, in NumPy, spelt like torch."""

from . import autograd, nn, utils
from . import dtypes as _dtypes
from . import lacks as _lacks
from . import spelling as _spelling
from .autograd.anomaly_mode import is_anomaly_check_nan_enabled, is_anomaly_enabled
from .autograd.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_grad_enabled,
)
from .dtypes import get_default_dtype, set_default_dtype
from .tensors import Tensor

__all__ = [
    "Tensor",
    "autograd",
    "enable_grad",
    "get_default_dtype",
    "inference_mode",
    "is_anomaly_check_nan_enabled",
    "is_anomaly_enabled",
    "is_grad_enabled",
    "is_inference_mode_enabled",
    "is_tensor",
    "nn",
    "no_grad",
    "set_default_dtype",
    "set_grad_enabled",
    "utils",
]
__version__ = "1.0"
__getattr__ = _lacks.module_getattr(__name__)


def is_tensor(value: object) -> bool:
    return isinstance(value, Tensor)


_spelling.attach_methods()
globals().update(
    {**_spelling.FUNCTIONS, **_dtypes.DType.__members__, **_dtypes.MemoryFormat.__members__},
    half=_dtypes.DType.float16,
    float=_dtypes.DType.float32,
    double=_dtypes.DType.float64,
    int=_dtypes.DType.int32,
    long=_dtypes.DType.int64,
    Size=tuple,
    dtype=_dtypes.DType,
    device=_dtypes.Device,
)
