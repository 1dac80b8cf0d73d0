"""The counterpart of `torch.func`: transforms of functions, built on the rest of the engine."""

from .forward import jvp, linearize
from .jacobians import hessian, jacfwd, jacrev
from .mapping import debug_unwrap, vmap
from .modules import functional_call, stack_module_state
from .reverse import grad, grad_and_value, vjp
