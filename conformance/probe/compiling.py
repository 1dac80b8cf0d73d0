"""Compile a claim's region, and let its case hold only if a captured graph really ran."""

from __future__ import annotations

import importlib
from typing import Any, Callable, NoReturn

from conformance.probe import failures
from conformance.probe.observing import Recording

Region = Callable[..., Any]


def compiled(torch: Any, backend: str | None) -> Callable[[Region], Region]:
    """A decorator: `torch.compile` as one whole graph, or nothing at all if `backend` is None."""
    if backend is None:
        return lambda region: region
    compile_region = torch.compile  # A target that lacks it stops here, as unsupported.
    dynamo = torch._dynamo
    dynamo.reset()
    if backend == "inductor":
        _prepare_inductor()

    def decorate(region: Region) -> Region:
        witness = _Witness(dynamo.lookup_backend(backend))
        optimized = compile_region(region, backend=witness, fullgraph=True)

        def call(*arguments: Any) -> Any:
            runs = witness.runs
            try:
                result = optimized(*arguments)
            except Exception as error:
                if witness.runs == runs:
                    _stop(_why_nothing_ran(dynamo.exc, error))
                raise
            if witness.runs == runs:
                _stop(_not_compiled())
            return result

        return call

    return decorate


class _Witness:
    """A backend that hands each graph to the real one, and counts the calls of what that makes."""

    def __init__(self, backend: Callable[..., Region]) -> None:
        self.runs = 0
        self._backend = backend

    def __call__(self, graph: Any, example_inputs: Any) -> Region:
        run = self._backend(graph, example_inputs)

        def run_counted(*arguments: Any) -> Any:
            self.runs += 1
            return run(*arguments)

        return run_counted


def _why_nothing_ran(errors: Any, error: Exception) -> Exception:
    if isinstance(error, errors.Unsupported):
        return NotImplementedError("a graph break: torch.compile cannot capture the whole region")
    # Where the compiler itself fails, so does the user's program: that is the target's behaviour.
    return error if isinstance(error, errors.TorchDynamoException) else _not_compiled()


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
    # A pool of compile workers would outlive the case, and count as a leak.
    config: Any = importlib.import_module("torch._inductor.config")
    config.compile_threads = 1
    try:
        builder = importlib.import_module("torch._inductor.cpp_builder")
    except ImportError:
        raise NotImplementedError("this release's inductor is too old for the suite") from None
    try:
        builder.get_cpp_compiler()
    except RuntimeError:
        raise failures.SkipError("inductor needs a C++ compiler, and finds none") from None
