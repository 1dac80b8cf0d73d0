"""Context managers and decorators that switch this thread's modes."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any

from ..modes import modes, override


def is_grad_enabled() -> bool:
    return modes.grad


def is_inference_mode_enabled() -> bool:
    return modes.inference


def is_multithreading_enabled() -> bool:
    return modes.multithreading


class _Switch:
    def __init__(self, **settings: bool) -> None:
        for value in settings.values():
            if not isinstance(value, bool):
                raise TypeError(f"a mode must be a bool, not {type(value).__name__}")
        self._settings = settings
        self._before: list[dict[str, bool]] = []

    def __enter__(self) -> None:
        self._before.append({name: getattr(modes, name) for name in self._settings})
        vars(modes).update(self._settings)

    def __exit__(self, *exception: object) -> None:
        vars(modes).update(self._before.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: object, **kwargs: object) -> Any:
            with override(**self._settings):
                return function(*args, **kwargs)

        def generate(*args: object, **kwargs: object) -> Any:
            return (yield from self._drive(function(*args, **kwargs)))

        return functools.wraps(function)(
            generate if inspect.isgeneratorfunction(function) else call
        )

    def _drive(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """The mode holds while the generator runs, and not while it is suspended."""
        resume: Callable[[Any], Any] = generator.send
        message = None
        while True:
            try:
                with override(**self._settings):
                    value = resume(message)
            except StopIteration as stop:
                return stop.value
            try:
                resume, message = generator.send, (yield value)
            except BaseException as error:
                resume, message = generator.throw, error

    def clone(self) -> "_Switch":
        return _Switch(**self._settings)


class _BareDecorator(_Switch):
    """Works as `@switch` as well as `@switch()`."""

    def __new__(cls, mode: Any = True) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)


class _Immediate(_Switch):
    """Takes effect when it is made, so that it also works as a plain function."""

    def __init__(self, **settings: bool) -> None:
        super().__init__(**settings)
        self._original = {name: getattr(modes, name) for name in settings}
        self.__enter__()

    def __enter__(self) -> None:
        vars(modes).update(self._settings)

    def __exit__(self, *exception: object) -> None:
        vars(modes).update(self._original)

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)


class no_grad(_BareDecorator):
    def __init__(self) -> None:
        super().__init__(grad=False)


class enable_grad(_BareDecorator):
    def __init__(self) -> None:
        super().__init__(grad=True)


class inference_mode(_BareDecorator):
    def __init__(self, mode: bool = True) -> None:
        super().__init__(inference=mode, grad=not mode, forward=not mode, multithreading=not mode)


class set_grad_enabled(_Immediate):
    def __init__(self, mode: bool) -> None:
        super().__init__(grad=mode)


class set_multithreading_enabled(_Immediate):
    """On the CPU, a backward pass runs on the calling thread either way."""

    def __init__(self, mode: bool) -> None:
        super().__init__(multithreading=mode)
