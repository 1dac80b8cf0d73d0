"""Compile a claim's region, and let its case hold only if a captured graph really ran."""

from __future__ import annotations

import importlib
import traceback
from typing import Any, Callable, NoReturn

from conformance.probe import failures
from conformance.probe.observing import Recording

Region = Callable[..., Any]


def compiled(torch: Any, backend: str | None, **options: Any) -> Callable[[Region], Region]:
    """A decorator: `torch.compile` as one whole graph, or nothing at all if `backend` is None.

    The `options` go to `torch.compile`, such as `fullgraph=False` or `dynamic=True`.
    """
    if backend is None:
        return lambda region: region
    compiler = Compiler(torch, backend, _stop)
    compiler.forget()
    return lambda region: compiler.watched(region, **options)


def _raise(error: Exception) -> NoReturn:
    raise error


class Compiler:
    def __init__(
        self, torch: Any, backend: str, stop: Callable[[Exception], NoReturn] = _raise
    ) -> None:
        """`stop` is told why a call of a region ran no graph."""
        self._backend, self._stop = backend, stop
        try:
            self._compile, self._dynamo = torch.compile, torch._dynamo
            self._real_backend = self._dynamo.lookup_backend(backend)
            self._graph_break = self._dynamo.exc.Unsupported
            if backend == "inductor":
                _prepare_inductor()
        except (AttributeError, ImportError) as error:
            lack = f"no torch.compile that the suite can watch: {failures.message_of(error)}"
            raise NotImplementedError(lack) from error

    def forget(self) -> None:
        self._dynamo.reset()

    def watched(self, region: Region, **options: Any) -> Region:
        witness = _Witness(self._backend, self._real_backend)
        try:
            optimized = self._compile(region, backend=witness, **{"fullgraph": True, **options})
        except RuntimeError as error:  # Each release refuses the Pythons that came after it.
            raise NotImplementedError(failures.message_of(error)) from error

        def call(*arguments: Any) -> Any:
            runs = witness.runs
            try:
                result = optimized(*arguments)
            except Exception as error:
                if witness.runs == runs:
                    self._stop(_why_nothing_ran(region, error, self._graph_break))
                raise
            if witness.runs == runs:
                self._stop(_not_compiled())
            return result

        return call


class _Witness:
    """A backend that hands each graph to the real one, and counts the calls of what that makes."""

    def __init__(self, name: str, backend: Callable[..., Region]) -> None:
        self.__name__ = name  # for PyTorch's messages
        self.runs = 0
        self._backend = backend

    def __call__(self, graph: Any, example_inputs: Any) -> Region:
        run = self._backend(graph, example_inputs)

        def run_counted(*arguments: Any) -> Any:
            self.runs += 1
            return run(*arguments)

        return run_counted


def _why_nothing_ran(region: Region, error: Exception, graph_break: type) -> Exception:
    if isinstance(error, graph_break):
        return NotImplementedError("a graph break: torch.compile cannot capture the whole region")
    if any(frame.f_code is region.__code__ for frame, _ in traceback.walk_tb(error.__traceback__)):
        return _not_compiled()
    return error  # The compiler itself failed, as it would in a user's program.


def _not_compiled() -> Exception:
    return NotImplementedError("torch.compile ran no captured graph for the region")


def _stop(error: Exception) -> NoReturn:
    """End the case. It is noted before it is raised, so that no `raises` can make it hold."""
    try:
        raise error
    except Exception:
        recording = Recording.current
        if recording is not None and recording.failure is None:
            recording.fail(error)
            recording.failure = {**(recording.failure or {}), "line": recording.spec_line()}
        raise


def _prepare_inductor() -> None:
    config: Any = importlib.import_module("torch._inductor.config")
    config.compile_threads = 1  # A pool of workers would outlive the case, and count as a leak.
    builder = importlib.import_module("torch._inductor.cpp_builder")
    try:
        builder.get_cpp_compiler()
    except RuntimeError:
        raise failures.SkipError("inductor needs a C++ compiler, and finds none") from None
