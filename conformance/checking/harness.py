"""Make the user's call a pure function of fresh tensors, which is what the laws take."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from conformance.checking.arguments import Arguments, Given, is_dense, is_freed, schema_of
from conformance.checking.documented import padding_rows
from conformance.checking.surroundings import Surroundings
from conformance.checking.trees import leaves, rebuilt
from conformance.laws import Input, Packed, Subject
from conformance.laws.precision import COMPLEX, FORMATS, format_of, name_of
from conformance.laws.vectors import is_inexact

MOST_CALLS = 1000


class OutOfCalls(BaseException):
    """No Exception, since a law takes those for the subject's behaviour."""


@dataclass(frozen=True)
class Form:
    """What has to be done around the call."""

    written: frozenset[str] = frozenset()
    """The inputs that it changes in place. It gets copies of them."""
    also_returned: frozenset[str] = frozenset()
    """Those of them that count as outputs, since a caller may go on to use them."""
    ignored: frozenset[int] = frozenset()
    """The outputs that are marked as not differentiable."""
    symmetric: frozenset[str] = frozenset()
    """The matrices that must stay symmetric, or Hermitian."""
    frees: bool = False
    """It gives up the memory of its inputs, and later maybe of its outputs, which are copied."""
    keeps_strides: bool = False
    needs_grad: bool = False
    """It differentiates inside, so its inputs must always require grad."""


class Sample(NamedTuple):
    """The call just as it was given."""

    form: Form
    outputs: list[Any]
    nodes: frozenset[str]
    """The names in its graph."""
    has_custom_node: bool
    is_random: bool


class Harness:
    def __init__(self, torch: Any, arguments: Arguments, surroundings: Surroundings) -> None:
        self.torch, self.arguments, self.surroundings = torch, arguments, surroundings
        self.given = {each.name: each for each in arguments.given}
        self.calls = 0
        varying = [each for each in arguments.given if each.varies]
        self._first, self.device = varying[0].name, varying[0].tensor.device
        dtypes = (each.tensor.dtype for each in arguments.given if each.is_inexact)
        self.narrowest = _real(max(dtypes, key=lambda each: format_of(each).epsilon))
        """A call in this dtype gets each tensor in the dtype that it was given in."""
        self.restrided = {e.name for e in arguments.given if _has_own_strides(e.tensor)}
        self._padding = {} if arguments.module is None else padding_rows(torch, arguments.module)
        self.output_names: list[str] = []

    def subject(self, form: Form) -> Subject:
        inputs = tuple(map(self._input, self.given.values()))
        own = frozenset(["no-negative-views", *["reads-strides"] * form.keeps_strides])
        return Subject(self.arguments.name, partial(self.run, form), inputs, traits=own)

    def _input(self, given: Given) -> Input:
        tensor, dtype = given.tensor, name_of(given.tensor.dtype)
        if given.is_inexact:
            dtype = "complex128" if tensor.is_complex() else "float64"
        values = Packed(self.torch, self._copy(tensor).cpu().reshape(-1))
        return Input(given.name, tuple(tensor.shape), values, dtype, given.varies)

    def sample(self) -> Sample:
        """An exception of this call is the user's to see."""
        surroundings = self.surroundings
        with surroundings.discovering() as watcher:
            roots = {
                n: self._copy(e.tensor).requires_grad_(e.varies) for n, e in self.given.items()
            }
            form = Form(frozenset(self.given), keeps_strides=True)
            owned = {name: surroundings.own(each) for name, each in roots.items()}
            passed = self._fitted(form, owned, self.narrowest)
            versions = {name: each._version for name, each in passed.items()}
            outputs = self._called(passed, self.narrowest, watcher)
            nodes = list(graph_of(outputs.values()))
            for node in nodes:
                surroundings.capture(getattr(node, "variable", None))
        surroundings.settle(
            lambda: self._called(self._fitted(form, roots, self.narrowest), self.narrowest)
        )
        freed = {name for name, each in passed.items() if is_freed(self.torch, each)}
        written = frozenset(
            name
            for name, each in passed.items()
            if name in freed or each._version != versions[name] or not _same(each, roots[name])
        )
        is_operator = self.arguments.function or schema_of(self.arguments.fn)
        has_graph = any(each.requires_grad for each in outputs.values())
        ignored = frozenset(
            index
            for index, each in enumerate(outputs.values())
            if has_graph
            and not each.requires_grad
            and (is_operator or id(each) in surroundings.made_without_grad)
        )
        lost = (
            name for name in written - freed if all(passed[name] is not y for y in outputs.values())
        )
        also = frozenset(n for n in lost if self.given[n].varies and self.given[n].place)
        form = Form(written, also, ignored, frees=bool(freed))
        outputs = self._judged_outputs(form, outputs, passed)
        self.output_names = list(outputs)
        names = frozenset(type(node).__name__ for node in nodes)
        values = [each.detach() for each in outputs.values()]
        is_custom = any(
            not type(node).__module__.startswith(("builtins", "torch._C"))
            or "Cpp" in type(node).__name__
            for node in nodes
        )
        return Sample(form, values, names, is_custom, surroundings.has_drawn())

    def run(self, form: Form, _: Any, tensors: Mapping[str, Any]) -> list[Any]:
        real = _real(tensors[self._first].dtype)
        passed = self._fitted(form, tensors, real)
        return list(self._judged_outputs(form, self._called(passed, real), passed).values())

    def _fitted(self, form: Form, tensors: Mapping[str, Any], real: str) -> dict[str, Any]:
        passed = {}
        for name, given in self.given.items():
            own = tensors[name].to(given.tensor.device, self._dtype(given.tensor, real))
            if form.needs_grad and given.varies and not own.requires_grad:
                own = own.clone().requires_grad_()
            if name in form.symmetric:
                own = (own + own.mH) / 2
            if (row := self._padding.get(id(given.tensor))) is not None:
                own = own.clone()
                own[row] = given.tensor.detach()[row]
            if form.keeps_strides and name in self.restrided:
                own = own.new_empty_strided(own.shape, given.tensor.stride()).copy_(own)
            elif name in form.written:
                own = own.clone()
            passed[name] = self.surroundings.own(own)
        return passed

    def _dtype(self, tensor: Any, real: str) -> Any:
        if real == self.narrowest or _real(tensor.dtype) not in FORMATS:
            return tensor.dtype
        return getattr(self.torch, COMPLEX.get(real, "complex64") if tensor.is_complex() else real)

    def _called(self, passed: Mapping[str, Any], real: str, mode: Any = None) -> dict[str, Any]:
        """The floating-point outputs, by name."""
        if self.calls >= MOST_CALLS:
            raise OutOfCalls
        self.calls += 1
        torch, originals = self.torch, (self.given[name].tensor for name in passed)
        made = {
            id(t): self._like(t, own) for t, own in zip(originals, passed.values(), strict=True)
        }

        def stand_in(value: Any) -> Any:
            if not torch.is_tensor(value) or torch.nn.parameter.is_lazy(value):
                return value
            if id(value) not in made:
                own = value.detach().to(self._dtype(value, real), copy=True)
                if value.requires_grad and not torch._C._are_functorch_transforms_active():
                    own.requires_grad_()
                made[id(value)] = self.surroundings.own(own)
            return made[id(value)]

        self.surroundings.reset(stand_in)
        args, kwargs = rebuilt((self.arguments.args, self.arguments.kwargs), stand_in)
        with mode or nullcontext():
            found = self.arguments.fn(*args, **kwargs)
        return {
            name.replace("output[", "outputs[", 1): self._plain(each)
            for name, each in leaves(found, "output")
            if torch.is_tensor(each) and is_inexact(each)
        }

    def _like(self, given: Any, own: Any) -> Any:
        """Of the same subclass, with the same attributes."""
        if type(given) not in (self.torch.Tensor, self.torch.nn.Parameter):
            own = self.surroundings.own(own.as_subclass(type(given)))
        vars(own).update(vars(given))
        return own

    def _plain(self, tensor: Any) -> Any:
        if type(tensor) is not self.torch.Tensor:
            with self.torch._C.DisableTorchFunction():
                tensor = tensor.as_subclass(self.torch.Tensor)
        return tensor if is_dense(self.torch, tensor) else tensor.to_dense()

    def _copy(self, tensor: Any) -> Any:
        return self._plain(tensor).detach().resolve_conj().resolve_neg().clone().contiguous()

    def _judged_outputs(
        self, form: Form, outputs: Mapping[str, Any], passed: Mapping[str, Any]
    ) -> dict[str, Any]:
        kept = {name: y for n, (name, y) in enumerate(outputs.items()) if n not in form.ignored}
        kept = {name: y.clone() if form.frees else y for name, y in kept.items()}
        return kept | {f"overwritten {name}": passed[name] for name in sorted(form.also_returned)}


def graph_of(outputs: Iterable[Any]) -> Iterator[Any]:
    pending, seen = [each.grad_fn for each in outputs if each is not None], set()
    while pending:
        node = pending.pop()
        if node is not None and node not in seen:
            seen.add(node)
            yield node
            pending += [each for each, _ in node.next_functions]


def _same(a: Any, b: Any) -> bool:
    return a.shape == b.shape and bool(((a == b) | ((a != a) & (b != b))).all())


def _real(dtype: Any) -> str:
    name = name_of(dtype)
    return next((real for real, each in COMPLEX.items() if each == name), name)


def _has_own_strides(tensor: Any) -> bool:
    """It is not contiguous, and no two of its elements share memory."""
    reach = 0
    for stride, length in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if length > 1 and stride <= reach:
            return False
        reach += stride * (length - 1)
    return not tensor.is_contiguous()
