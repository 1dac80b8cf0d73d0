"""Compile many calls into one graph, since a graph costs far more than an operator in it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Iterable, Mapping, Sequence

from conformance.laws.calls import Call, attempt
from conformance.laws.script import source_of
from conformance.laws.subjects import EXPRESSION_FILE, Function
from conformance.probe.compiling import Compiler


class Graph:
    """The calls have no tensor in common, so each gets the gradient that it would get alone."""

    def __init__(self, compiler: Compiler, calls: Sequence[Call]) -> None:
        self.calls = list(calls)
        self._region = compiler.watched(_region(calls), dynamic=False)
        self._usual = [_tensors(call) for call in calls]
        self.error: Exception | None = None
        """What compiling or running it raised."""

    @property
    def is_alone(self) -> bool:
        return len(self.calls) == 1

    def part(self, call: Call) -> Function:
        """A `Variant.wrap` that runs the whole graph, and returns the results of this call."""
        place, inputs = self.calls.index(call), call.subject.inputs

        def run(*tensors: Any) -> Any:
            # Inputs that need no gradient would have another graph compiled.
            own = [_tracked(each) if given.varies else each for each, given in zip(tensors, inputs)]
            return self._region([*self._usual[:place], own, *self._usual[place + 1 :]])[place]

        def wrap(torch: Any, named: Mapping[str, Any]) -> Any:
            return run

        return wrap

    def forward(self) -> None:
        self._region(self._usual)

    def both_passes(self) -> None:
        """The backward graph is compiled only when it first runs."""
        outputs = []
        for call, found in zip(self.calls, self._region(self._usual)):
            outputs += call.differentiable(found if isinstance(found, (tuple, list)) else [found])
        leaves = [each for own in self._usual for each in own if each.requires_grad]
        seeds = [each.new_ones(each.shape) for each in outputs]
        self.calls[0].pull_back(outputs, seeds, leaves)


class Graphs:
    """Those of one backend. Only the latest calls' are kept."""

    def __init__(self, torch: Any, backend: str) -> None:
        self._torch, self._backend = torch, backend
        self._tried: list[Call] = []
        self._kept: list[Graph] = []

    def prepare(self) -> None:
        """In each thread, since PyTorch keeps the compiler's settings by thread."""
        self._compiler = Compiler(self._torch, self._backend)

    def holding(self, call: Call, following: Iterable[Call]) -> Graph:
        """`following` is read only if a new graph is needed."""
        if call not in self._tried:
            self._compiler.forget()
            self._tried = [call, *following]
            is_alone = len(self._tried) == 1
            self._kept = [] if is_alone else self._shared([*filter(self._is_captured, self._tried)])
        return next((each for each in self._kept if call in each.calls), None) or self.alone(call)

    def alone(self, call: Call) -> Graph:
        """A graph break or another refusal is raised as a NotImplementedError."""
        graph = Graph(self._compiler, [call])
        graph.error = attempt(graph.both_passes)
        if graph.error and not self._is_captured(call):  # A user's program would be split there.
            raise NotImplementedError("torch.compile cannot capture the call as a whole graph")
        return graph

    def _is_captured(self, call: Call) -> bool:
        """Capturing alone is cheap, and finds most of the calls that would spoil a graph."""
        with suppress(Exception):
            Graph(Compiler(self._torch, "eager"), [call]).forward()
            return True
        return False

    def _shared(self, calls: Sequence[Call]) -> list[Graph]:
        """A graph that fails is halved, until the call that spoils it is left out."""
        if len(calls) < 2:
            return []
        with suppress(Exception):
            graph = Graph(self._compiler, calls)
            graph.both_passes()
            return [graph]
        half = len(calls) // 2
        return [*self._shared(calls[:half]), *self._shared(calls[half:])]


def _tracked(tensor: Any) -> Any:
    return tensor if tensor.requires_grad else tensor.detach().requires_grad_()


def _tensors(call: Call) -> list[Any]:
    named = {**call.constants(), **dict(zip(call.names, call.leaves()))}
    return [named[each.name] for each in call.subject.inputs]


def _region(calls: Sequence[Call]) -> Any:
    """New code each time, since the compiler files its graphs under the code."""
    parts = (
        f"(lambda {', '.join(each.name for each in call.subject.inputs)}: "
        f"{source_of(call.subject.function)})(*tensors[{place}])"
        for place, call in enumerate(calls)
    )
    code = compile(f"lambda tensors: [{', '.join(parts)}]", EXPRESSION_FILE, "eval")
    return eval(code, {"torch": calls[0].torch})
