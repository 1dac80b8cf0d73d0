"""Import a target, and describe it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import platform
import sys
import threading
from contextlib import contextmanager, suppress
from types import ModuleType, SimpleNamespace
from typing import Any, Callable, Iterator

from conformance.probe import devices, surrounding, threads
from conformance.probe.modes import Inheritance

_ADAPTER = "conformance_adapter"
SUBMODULES = (
    "autograd",
    "autograd.forward_ad",
    "autograd.function",
    "autograd.functional",
    "autograd.graph",
    "nn",
    "utils",
    "utils.checkpoint",
)
# PyTorch imports these on first use, which would cost seconds after every crash.
_LATE_IMPORTS = (
    "torch.fx.experimental.symbolic_shapes",
    "torch._dynamo",
    "torch._decomp.decompositions_for_jvp",
)


def import_target(kind: str, source: str) -> Any:
    """Import, and compute nothing: the children of a parent that has computed can hang."""
    if kind == "adapter":
        target = _execute_adapter(source)
    elif kind == "reference":
        target = _import_package(source)
    else:
        if kind == "module":
            sys.path.append(os.getcwd())
        target = importlib.import_module(source)
    for path in SUBMODULES:
        with suppress(Exception):  # Specs reach it as an attribute, once it has been imported.
            submodule(target, path)
    if _is_pytorch(target):
        for name in _LATE_IMPORTS:
            with suppress(Exception):
                importlib.import_module(name)
    return target


def _execute_adapter(path: str) -> ModuleType:
    module = sys.modules[_ADAPTER] = ModuleType(_ADAPTER)
    module.__file__ = path
    sys.path.append(os.path.dirname(path))  # Last, so that paddle.py can import paddle.
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
    return module


def _import_package(folder: str) -> ModuleType:
    """By location, because the folder above it may be the host's site-packages."""
    name = os.path.basename(folder)
    spec = importlib.util.spec_from_file_location(name, os.path.join(folder, "__init__.py"))
    if spec is None or spec.loader is None:
        raise ImportError(f"{name} is not a package")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def submodule(target: Any, path: str) -> Any:
    """The target's module at a dotted path, imported if need be; or else an ImportError."""
    for name in filter(None, path.split(".")):
        if _is_package(target):
            with suppress(ImportError):
                target = importlib.import_module(f"{target.__name__}.{name}")
                continue
        _import_behind(target, name)
        target = getattr(target, name, None)
        if not isinstance(target, (ModuleType, SimpleNamespace)):
            raise ImportError(f"the target has no module {path}")
    return target


def _import_behind(wrapper: Any, name: str) -> None:
    """A `__getattr__` that forwards to a package finds a submodule only once it is imported."""
    names = vars(wrapper) if isinstance(wrapper, ModuleType) else {}
    if "__getattr__" not in names:
        return
    packages = list(names.values())
    with suppress(Exception):
        packages.insert(0, sys.modules[names["__getattr__"]("__name__")])
    for package in filter(_is_package, packages):
        with suppress(Exception):
            getattr(wrapper, name)
            return
        with suppress(Exception):
            importlib.import_module(f"{package.__name__}.{name}")


def _is_package(module: Any) -> bool:
    """A wrapper may forward __path__, and importing under its name would run PyTorch twice."""
    spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
    return bool(spec and spec.submodule_search_locations)


def _is_pytorch(target: Any) -> bool:
    """Whether real PyTorch is behind the target, and is not merely imported beside it."""
    if getattr(sys.modules.get("torch._C"), "__name__", "") != "torch._C":
        return False
    try:
        return issubclass(target.Tensor, sys.modules["torch"].Tensor)
    except Exception:  # An adapter need not name its class of tensors.
        return True


def can_fork(is_foreign: bool) -> bool:
    """A child has none of the threads that an import started, and hangs when it waits for one.

    An import may also start CUDA, even by asking `is_available()`, which then fails in any child.
    """
    return not ((is_foreign and _has_threads()) or _has_started_driver() or _spoils_forks())


def _has_threads() -> bool:
    try:
        return len(os.listdir("/proc/self/task")) > 1
    except OSError:
        return threading.active_count() > 1


def _has_started_driver() -> bool:
    """Whichever library started it. Asking loads nothing and starts nothing."""
    try:
        import ctypes

        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0)
    except (ImportError, OSError, AttributeError):
        return False


def _spoils_forks() -> bool:
    """PyTorch marks the forks that it will refuse, on ROCm too, and only a child sees the mark."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is None:
        return False
    with suppress(Exception):
        if cuda.is_initialized():
            return True
    child = os.fork()
    if child == 0:
        try:
            os._exit(bool(cuda._is_in_bad_fork()))
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


def prepare_worker(torch: Any, device: str | None, is_foreign: bool) -> dict[str, Any]:
    """Set up the process that computes, and say what it runs."""
    with suppress(Exception):
        torch.set_num_threads(1)
    surrounding.check_hook(torch)
    Inheritance.current.refuse_the_rest(torch)
    select_device = _device_selector(torch, device)

    @contextmanager
    def prepared() -> Iterator[None]:
        select_device()
        with Inheritance.current.modes():
            yield

    threads.watch_new_threads(prepared)
    found = devices.look_at(torch, may_lack_float64=is_foreign or device is not None)
    return {
        "version": _text_attribute(torch, "__version__"),
        "python": platform.python_version(),
        "platform": f"{sys.platform}-{platform.machine()}",
        "device": found.kind,
        "pytorch": _is_pytorch(torch),
        "downgrade": found.lack,
    }


def _device_selector(torch: Any, device: str | None) -> Callable[[], None]:
    if device is None:
        return lambda: None
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise RuntimeError("this PyTorch finds no CUDA GPU")
    torch.ones(1, device=device)
    # The default device is thread-local, so every new thread must select it again.
    return lambda: torch.set_default_device(device)


def _text_attribute(torch: Any, name: str) -> str:
    try:
        return str(getattr(torch, name))
    except Exception:
        return "unknown"
