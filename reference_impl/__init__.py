"""An executable reading of PyTorch's autograd documentation, in NumPy, spelt like torch."""

from math import e, inf, nan, pi

from . import autograd, func, nn, operations, utils
from . import dtypes as _dtypes
from . import lacks as _lacks
from . import spelling as _spelling
from .autograd import enable_grad, inference_mode, no_grad, set_grad_enabled
from .autograd.anomaly_mode import is_anomaly_check_nan_enabled, is_anomaly_enabled
from .autograd.grad_mode import is_grad_enabled, is_inference_mode_enabled
from .dtypes import get_default_dtype, set_default_dtype
from .func.mapping import vmap
from .operations.random import Generator
from .tensors import Tensor

__version__ = "1.0"


_lacks.guard_modules(__name__)
globals().update(
    {**_spelling.FUNCTIONS, **_dtypes.DTYPE_ALIASES},
    **_dtypes.DType.__members__,
    **_dtypes.MemoryFormat.__members__,
    Size=tuple,
    dtype=_dtypes.DType,
    device=_dtypes.Device,
)
