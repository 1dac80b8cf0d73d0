"""Everything that the engine leaves out on purpose.

Asking for one of these raises NotImplementedError. Any other missing name is an oversight, and
raises a plain AttributeError.
"""

from collections.abc import Callable
from enum import Enum
from typing import NoReturn


class Lack(Enum):
    COMPLEX = "complex numbers"
    FORWARD_MODE = "forward-mode differentiation"
    LAYOUTS = "sparse, nested and masked tensors"
    TRANSFORMS = "vmap and the function transforms"
    ACCELERATORS = "devices other than the CPU"
    DISPATCHER = "the operator dispatcher and its overrides"
    COMPILERS = "compilers and profilers"
    STORAGE = "raw storage and in-place changes of shape"
    RARE_OPERATIONS = "operations and layers beyond the everyday ones"
    NARROW_FLOATS = "the floating point types that NumPy does not have"
    GRADIENT_DTYPES = "gradients of another dtype than their tensor"
    TUNING = "switches that only tune speed, memory or diagnostics"

    def refuse(self) -> NoReturn:
        raise NotImplementedError(f"the reference engine lacks {self.value}")


# Dotted names, from the top of the package.
NAMES = {
    Lack.COMPLEX: """
        complex complex64 complex128 cfloat cdouble polar view_as_real view_as_complex
        real imag conj angle Tensor.real Tensor.imag Tensor.conj Tensor.angle""",
    Lack.FORWARD_MODE: "autograd.forward_ad",
    Lack.LAYOUTS: """
        sparse sparse_coo sparse_coo_tensor nested masked Tensor.to_sparse Tensor.to_dense""",
    Lack.TRANSFORMS: "vmap func",
    Lack.ACCELERATORS: """
        cuda accelerator autocast amp nn.DataParallel Tensor.cuda
        utils.checkpoint.DefaultDeviceType utils.checkpoint.set_device_states""",
    Lack.DISPATCHER: """
        _C ops library overrides utils._python_dispatch Tensor.as_subclass
        utils.checkpoint.create_selective_checkpoint_contexts utils.checkpoint.CheckpointPolicy
        utils.checkpoint.SelectiveCheckpointContext""",
    Lack.COMPILERS: """
        compile jit fx profiler autograd.profiler
        autograd.graph.region_activation_memory_budget""",
    Lack.STORAGE: """
        multiprocessing Tensor.storage Tensor.untyped_storage
        Tensor.set_ Tensor.resize_ Tensor.resize_as_
        Tensor.as_strided Tensor.t_ Tensor.transpose_ Tensor.squeeze_ Tensor.unsqueeze_""",
    Lack.RARE_OPERATIONS: """
        bernoulli normal binomial linalg Tensor.cumsum Tensor.unfold nn.BatchNorm1d nn.BatchNorm2d
        nn.functional.hardtanh
        autograd.gradcheck.get_numerical_jacobian autograd.gradcheck.get_analytical_jacobian""",
    Lack.NARROW_FLOATS: "bfloat16 float8_e4m3fn float8_e5m2",
    Lack.GRADIENT_DTYPES: "Tensor.grad_dtype FunctionCtx.set_output_grad_dtype",
    Lack.TUNING: """
        autograd.enforce_grad_layout_policy Function.boxed_grads_call
        allow_mutation_on_saved_tensors.cloned autograd.graph.node_creation_hook
        utils.checkpoint.GraphExecGroup utils.checkpoint.set_checkpoint_debug_enabled""",
}


def missing(path: str) -> NoReturn:
    """Raise the right error for a dotted name that the engine does not define."""
    for lack, names in NAMES.items():
        if path in names.split():
            lack.refuse()
    raise AttributeError(f"the reference engine has no attribute {path!r}")


def module_getattr(module: str) -> Callable[[str], NoReturn]:
    """Make the `__getattr__` of the module with this `__name__`."""

    def __getattr__(name: str) -> NoReturn:
        missing(".".join([*module.split(".")[1:], name]))

    return __getattr__
