"""The counterpart of `torch.utils`."""

from ..lacks import module_getattr
from . import checkpoint

__getattr__ = module_getattr(__name__)
