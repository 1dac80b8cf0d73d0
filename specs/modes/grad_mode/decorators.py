"""Grad modes around functions, generators and coroutines."""

from __future__ import annotations

from typing import Any, Callable, Generator

from conformance import Torch, claim, expect, raises


@claim(
    "grad-mode.decorator",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
    },
)
def decorator_covers_each_call(torch: Torch, mode: Callable[[Torch], Any], inner: bool) -> None:
    """As a decorator, a mode applies during each call, and not when the function is defined."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.set_grad_enabled(not inner):

        @mode(torch)
        def scale(tensor: Any, factor: float) -> Any:
            return tensor * factor

        after_definition = torch.is_grad_enabled()
        y = scale(x, factor=3)
        after_call = torch.is_grad_enabled()
        expect(scale(x, 4).requires_grad, inner)
    expect(y, [6.0, 15.0])
    expect(y.requires_grad, inner)
    expect([after_definition, after_call], [not inner, not inner])


@claim(
    "grad-mode.bare-decorator",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad, "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad, "inner": True},
    },
)
def decorator_needs_no_parentheses(torch: Torch, mode: Callable[[Torch], Any], inner: bool) -> None:
    """no_grad and enable_grad also decorate a function without being called first."""
    decorator = mode(torch)

    @decorator
    def triple(tensor: Any) -> Any:
        return tensor * 3

    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.set_grad_enabled(not inner):
        expect(triple(x).requires_grad, inner)
        expect(torch.is_grad_enabled(), not inner)


@claim(
    "grad-mode.recursive-decorator",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
    },
)
def decorated_function_may_call_itself(
    torch: Torch, mode: Callable[[Torch], Any], inner: bool
) -> None:
    """A decorated function that calls itself still restores the mode of its first caller."""

    @mode(torch)
    def descend(depth: int) -> list[bool]:
        below = descend(depth - 1) if depth else []
        return [*below, torch.is_grad_enabled()]

    with torch.set_grad_enabled(not inner):
        expect(descend(2), [inner, inner, inner])
        expect(torch.is_grad_enabled(), not inner)


@claim(
    "grad-mode.decorator-exception",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
    },
)
def failing_call_restores_the_mode(torch: Torch, mode: Callable[[Torch], Any], inner: bool) -> None:
    """When a decorated function raises, its caller gets the exception and its own mode back."""

    @mode(torch)
    def fail() -> None:
        expect(torch.is_grad_enabled(), inner)
        raise ValueError("from the function")

    with torch.set_grad_enabled(not inner):
        with raises(ValueError, like="from the function"):
            fail()
        expect(torch.is_grad_enabled(), not inner)


@claim(
    "grad-mode.generator",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
    },
)
def decorated_generator_has_its_own_mode(
    torch: Torch, mode: Callable[[Torch], Any], inner: bool
) -> None:
    """A decorated generator runs each step in its mode, and its consumer keeps its own."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.set_grad_enabled(not inner):

        @mode(torch)
        def multiples() -> Generator[Any, None, None]:
            yield x * 3
            yield x * 4

        steps = [(y.requires_grad, torch.is_grad_enabled()) for y in multiples()]
    expect(steps, [(inner, not inner), (inner, not inner)])


@claim(
    "grad-mode.generator-protocol",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
    },
)
def every_way_into_a_generator_sets_the_mode(
    torch: Torch, mode: Callable[[Torch], Any], inner: bool
) -> None:
    """send(), throw() and close() all reach a decorated generator, and run it in its mode."""
    seen = []

    @mode(torch)
    def listen() -> Generator[None, str, None]:
        try:
            message = yield
            seen.append((message, torch.is_grad_enabled()))
            yield
        except ValueError:
            seen.append(("thrown", torch.is_grad_enabled()))
            yield
        finally:
            seen.append(("closed", torch.is_grad_enabled()))

    with torch.set_grad_enabled(not inner):
        generator = listen()
        next(generator)
        generator.send("sent")
        generator.throw(ValueError())
        generator.close()
        expect(torch.is_grad_enabled(), not inner)
    expect(seen, [("sent", inner), ("thrown", inner), ("closed", inner)])


@claim(
    "grad-mode.setter-as-decorator",
    docs="torch.set_grad_enabled",
    cases={"off": {"enabled": False}, "on": {"enabled": True}},
)
def set_grad_enabled_decorates_too(torch: Torch, enabled: bool) -> None:
    """As a decorator, set_grad_enabled applies in each call or step, not from the definition on."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.set_grad_enabled(not enabled):

        @torch.set_grad_enabled(enabled)
        def triple() -> Any:
            return x * 3

        @torch.set_grad_enabled(enabled)
        def multiples() -> Generator[Any, None, None]:
            yield x * 3
            yield x * 4

        expect(torch.is_grad_enabled(), not enabled)
        expect([triple().requires_grad, torch.is_grad_enabled()], [enabled, not enabled])
        steps = [(y.requires_grad, torch.is_grad_enabled()) for y in multiples()]
    expect(steps, [(enabled, not enabled), (enabled, not enabled)])


@claim("grad-mode.block-inside-generator", docs="torch.no_grad")
def suspended_block_reaches_the_consumer(torch: Torch) -> None:
    """A generator that yields from inside a no_grad block leaves its consumer in that mode."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)

    def suspend() -> Generator[None, None, None]:
        with torch.no_grad():
            yield

    expect([(x * 3).requires_grad for _ in suspend()], [False])
    expect((x * 3).requires_grad, True)


@claim(
    "grad-mode.coroutine",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
    },
)
def decorator_misses_a_coroutines_body(
    torch: Torch, mode: Callable[[Torch], Any], inner: bool
) -> None:
    """The body of a decorated async function runs in the mode of whoever drives it."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    tracked = []

    @mode(torch)
    async def triple() -> None:
        tracked.append((x * 3).requires_grad)

    with torch.set_grad_enabled(not inner):
        list(triple().__await__())
    expect(tracked, [not inner])


@claim("grad-mode.generator-result", docs="torch.no_grad")
def a_decorated_generator_returns_its_value(torch: Torch) -> None:
    """What a decorated generator returns reaches the yield from that drives it."""

    @torch.no_grad()
    def inner() -> Generator[Any, None, str]:
        yield torch.is_grad_enabled()
        return "result"

    def outer() -> Generator[Any, None, None]:
        yield (yield from inner())

    expect(list(outer()), [False, "result"])


@claim("grad-mode.decorator-keeps-name", docs="torch.no_grad")
def a_decorated_function_keeps_its_name(torch: Torch) -> None:
    """A decorated function keeps its name and its docstring."""

    @torch.no_grad()
    def predict() -> None:
        """Text."""

    expect([predict.__name__, predict.__doc__], ["predict", "Text."])


@claim("grad-mode.decorated-method", docs="torch.no_grad")
def a_decorated_method_stays_a_method(torch: Torch) -> None:
    """A method that is decorated with no_grad still receives its object."""

    class Model:
        weight = torch.tensor(2.0, requires_grad=True)

        @torch.no_grad()
        def predict(self, x: float) -> Any:
            return self.weight * x

    y = Model().predict(3.0)
    expect([y, y.requires_grad], [6.0, False])
