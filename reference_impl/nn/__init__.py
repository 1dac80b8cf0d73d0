"""As much of `torch.nn` as the autograd documentation leans on."""

from . import functional, init
from .modules.layers import Dropout, Identity, Linear, ReLU, Sequential, Sigmoid, Tanh
from .modules.module import Module, Parameter
