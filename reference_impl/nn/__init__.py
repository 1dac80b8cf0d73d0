"""As much of `torch.nn` as the autograd documentation leans on."""

from ..lacks import module_getattr
from . import functional, init
from .modules.layers import Dropout, Linear, ReLU, Sequential, Sigmoid, Tanh
from .modules.module import Module, Parameter

__getattr__ = module_getattr(__name__)
