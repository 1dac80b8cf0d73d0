"""Keep what a callable reaches beside its arguments as it was: modules, tensors, random state.

Every call starts from that state, which makes a random or stateful callable a pure function.
"""

import random
import sys
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, Self

from conformance.checking.arguments import Arguments, is_dense, is_freed
from conformance.checking.documented import iterates_in_training
from conformance.checking.trees import leaves

_CONTAINERS = (dict, list, OrderedDict, defaultdict)  # A subclass may refuse to be refilled.


class _Source(NamedTuple):
    """Of random numbers."""

    get: Callable[[], Any]
    set: Callable[[Any], Any]
    first: Any


class _Captured:
    """A tensor that the callable uses without being given it."""

    def __init__(self, torch: Any, tensor: Any) -> None:
        self._torch, self.tensor = torch, tensor
        self._values = tensor.detach().clone()
        keep = getattr(torch.autograd, "_unsafe_preserve_version_counter", None)
        self._version = nullcontext() if tensor.is_inference() or not keep else keep(tensor)
        self._count = self._changes()
        self.grad = tensor.grad if tensor.is_leaf else None
        if self.grad is not None:  # A backward pass would add to it in place.
            tensor.grad = None

    def _changes(self) -> int:
        return 0 if self.tensor.is_inference() else int(self.tensor._version)

    def has_changed(self) -> bool:
        now, before = self.tensor.detach(), self._values
        if is_freed(self._torch, now):
            return False
        if now.shape != before.shape or self._changes() != self._count:
            return True
        return not ((now == before) | ((now != now) & (before != before))).all()

    def restore(self) -> None:
        with self._version, self._torch.inference_mode(self.tensor.is_inference()):
            if self.tensor.shape == self._values.shape:
                self.tensor.detach().copy_(self._values)
            else:
                self.tensor.data = self._values.clone()

    def release(self) -> None:
        if self.has_changed():
            self.restore()
        if self.tensor.is_leaf and self.tensor.grad is not self.grad:
            self.tensor.grad = self.grad


class Surroundings:
    in_use = 0
    """The harvest takes the calls of a running `check` for no test's own."""

    def __init__(self, torch: Any, arguments: Arguments) -> None:
        self._torch = torch
        self._modules: dict[int, Any] = {}
        self._contents: list[tuple[Any, Any]] = []
        """Each dict and list of the modules, and a copy of it."""
        self._places: list[tuple[Any, str, Any]] = []
        """Where the modules keep their tensors."""
        self._captured: dict[int, _Captured] = {}
        self._written: list[_Captured] = []
        self._sources: dict[Any, _Source] = {}
        self._stand_in: Callable[[Any], Any] = lambda tensor: tensor
        self._made: dict[int, Any] = {}
        self.made_without_grad: set[int] = set()
        self._add_sources({each.tensor.device for each in arguments.given})
        for _, each in leaves((arguments.module, arguments.args, arguments.kwargs)):
            self._adopt(each)

    def __enter__(self) -> Self:
        Surroundings.in_use += 1
        return self

    def __exit__(self, *_: object) -> None:
        Surroundings.in_use -= 1
        self._restore()
        with self._torch._C.DisableTorchFunction():
            for each in self._captured.values():
                each.release()

    def _add_sources(self, devices: Iterable[Any]) -> None:
        torch, numpy = self._torch, sys.modules.get("numpy")
        self._add_source("python", random.getstate, random.setstate)
        self._add_source("cpu", torch.get_rng_state, torch.set_rng_state)
        if numpy:
            self._add_source("numpy", numpy.random.get_state, numpy.random.set_state)
        for device in devices:
            backend = getattr(torch, device.type, None)
            if backend and hasattr(backend, "get_rng_state"):
                get, set = partial(backend.get_rng_state, device), backend.set_rng_state
                self._add_source(device, get, partial(set, device=device))

    def _add_source(self, key: Any, get: Callable[[], Any], set: Callable[[Any], Any]) -> None:
        if key not in self._sources:
            self._sources[key] = _Source(get, set, get())

    def _adopt(self, value: Any) -> None:
        if isinstance(value, self._torch.Generator):
            self._add_source(id(value), value.get_state, value.set_state)
        if not isinstance(value, self._torch.nn.Module) or id(value) in self._modules:
            return
        self._modules[id(value)] = value
        own = vars(value)
        inner = [each for name, each in own.items() if "hook" not in name]
        self._contents += [
            (each, each.copy()) for each in (own, *inner) if type(each) in _CONTAINERS
        ]
        for holder in (own, value._parameters, value._buffers):
            tensors = ((k, each) for k, each in holder.items() if self._torch.is_tensor(each))
            self._places += [(holder, key, each) for key, each in tensors]
        for each in (*value.children(), *inner):
            self._adopt(each)

    def _restore(self) -> None:
        for container, before in self._contents:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(before)
        for holder, key, tensor in self._places:  # A scripted module's holders are no dicts.
            holder[key] = tensor
        with self._torch._C.DisableTorchFunction():
            for each in self._written:
                each.restore()
        for source in self._sources.values():
            source.set(source.first)

    def reset(self, stand_in: Callable[[Any], Any]) -> None:
        """The modules keep the stand-ins for their tensors until the next call, since a backward
        pass may run them again."""
        self._restore()
        self._stand_in = stand_in
        self._install(self._places)
        for module in filter(iterates_in_training, self._modules.values()):
            module.training = False

    def _install(self, places: Iterable[tuple[Any, str, Any]]) -> None:
        for holder, key, tensor in places:
            holder[key] = self._stand_in(tensor)

    def has_drawn(self) -> bool:
        """Whether random numbers were drawn since the last reset."""
        return any(_listed(each.get()) != _listed(each.first) for each in self._sources.values())

    def stir(self) -> None:
        """So that what is drawn next differs from what the last call went on to draw."""
        for key in self._sources:
            if key == "cpu" or isinstance(key, self._torch.device):
                self._torch.rand(1000, device=key)
        random.random()
        if "numpy" in self._sources:
            sys.modules["numpy"].random.random()

    @property
    def captures_gradients(self) -> bool:
        return any(each.tensor.requires_grad for each in self._captured.values())

    def own(self, tensor: Any) -> Any:
        """Declares a tensor that was made for the call, and is none of the user's."""
        if self._made:
            self._made[id(tensor)] = tensor
        return tensor

    def capture(self, value: Any) -> None:
        torch, is_new = self._torch, id(value) not in self._made and id(value) not in self._captured
        if not torch.is_tensor(value):
            self._adopt(value)
        elif is_new and is_dense(torch, value) and not torch.nn.parameter.is_lazy(value):
            self._captured.update(
                {} if is_freed(torch, value) else {id(value): _Captured(torch, value)}
            )

    @contextmanager
    def discovering(self) -> Iterator[Any]:
        """A call under the mode that it yields shows which modules and tensors it captures."""
        torch, thread, outer = self._torch, threading.get_ident(), self

        def before_module(module: Any, _: Any) -> None:
            if threading.get_ident() == thread:
                known = len(self._places)
                self._adopt(module)
                with torch._C.DisableTorchFunction():
                    self._install(self._places[known:])

        class Watcher(torch.overrides.TorchFunctionMode):  # type: ignore[misc, name-defined]
            def __torch_function__(
                self, func: Any, _: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                return outer._watched(func, args, kwargs or {})

        self._made = {id(self): self}
        with ExitStack() as stack:
            stack.callback(self._made.clear)
            stack.enter_context(
                torch.nn.modules.module.register_module_forward_pre_hook(before_module)
            )
            yield Watcher()

    def settle(self, call_again: Callable[[], Any]) -> None:
        """A tensor that only the first call writes is a cache that it has filled, and stays so."""
        torch = self._torch
        with torch._C.DisableTorchFunction():
            written = {
                k: _Captured(torch, c.tensor) for k, c in self._captured.items() if c.has_changed()
            }
        if written:
            call_again()
        with torch._C.DisableTorchFunction():
            for key, after_one_call in written.items():
                if after_one_call.has_changed():
                    self._written.append(self._captured[key])
                else:
                    after_one_call.grad = self._captured[key].grad
                    self._captured[key] = after_one_call

    def _watched(self, func: Any, args: Any, kwargs: Any) -> Any:
        if not self._torch._C._are_functorch_transforms_active():
            with self._torch._C.DisableTorchFunction():
                for _, each in leaves((args, kwargs)):
                    self.capture(each)
        found = func(*args, **kwargs)
        for _, each in leaves(found):
            if self._torch.is_tensor(each) and id(each) not in self._captured:
                self.own(each)
                if not self._torch.is_grad_enabled():
                    self.made_without_grad.add(id(each))
        return found


def _listed(state: Any) -> list[Any]:
    return [each.tolist() if hasattr(each, "tolist") else each for _, each in leaves(state)]
