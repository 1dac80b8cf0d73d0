"""Write the test that repeats a finding."""

import enum
import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from conformance.checking.outcome import CheckError, CheckResult
from conformance.checking.trees import leaves, rebuilt
from conformance.plugins.harvest.keeping import Kept

# Beyond this many elements random numbers stand in for a tensor's, if the test still fails so.
_SHORT, _LONG = 32, 4096


def test_of(call: Kept, found: CheckResult) -> str:
    failing = {law for law, each in found.judgements.items() if each.fails}
    tests = list(dict.fromkeys(_Test(call, most).text() for most in (_SHORT, _LONG)))
    for test in tests:
        if _failing_laws(test) & failing:
            return test
    return f"# Complete it: as it stands, it does not repeat the finding.\n{tests[0]}"


def _failing_laws(test: str) -> set[str]:
    names: dict[str, Any] = {}
    with suppress(Exception):
        try:
            exec(test, names)
            [*names.values()][-1]()  # The test is defined last.
        except CheckError as error:
            return {law for law, each in error.result.judgements.items() if each.fails}
    return set()


def _short(number: Any) -> Any:
    return float(f"{number:.8g}") if isinstance(number, float) else number


class _Test:
    def __init__(self, call: Kept, most: int) -> None:
        self._call, self._most, self._torch = call, most, sys.modules["torch"]
        self._imports = {"torch"}
        tensors = (each for _, each in leaves((call.args, call.kwargs)))
        self._tensors = {id(each): each for each in tensors if self._torch.is_tensor(each)}
        self._names = {key: f"x{index}" for index, key in enumerate(self._tensors)}

    def text(self) -> str:
        call = self._call
        arguments = [self._callable(), self._source(call.args)]
        arguments += [self._source(call.kwargs)] if call.kwargs else []
        body = [*self._definitions(), f"check({', '.join(arguments)})"]
        name = re.sub(r"\W+", "_", re.split(r"\.|::", call.subject)[-1]).lower()
        lines = [
            *(f"import {each}" for each in sorted(self._imports)),
            "from conformance import check",
        ]
        return "\n".join([*lines, "", "", f"def test_{name}():", *(f"    {each}" for each in body)])

    def _callable(self) -> str:
        if isinstance(self._call.fn, type):
            return f"{self._named(self._call.fn)}.apply"
        return f"torch.ops.{self._call.fn}"

    def _named(self, value: Any) -> str:
        if "<" in value.__qualname__:  # It is local to a function.
            return str(value.__name__).strip("<>") + "_" * ("<" in value.__name__)
        self._imports.add(value.__module__)
        module = sys.modules.get(value.__module__)
        parent, _, last = value.__module__.rpartition(".")
        if parent and getattr(sys.modules.get(parent), last, None) is not module:
            return f"__import__('sys').modules[{value.__module__!r}].{value.__qualname__}"
        return f"{value.__module__}.{value.__qualname__}"

    def _definitions(self) -> Iterator[str]:
        if any(each.numel() > self._most for each in self._tensors.values()):
            yield "torch.manual_seed(0)"
        for key, tensor in self._tensors.items():
            varies = any(each is tensor for each in self._call.wrt)
            yield f"{self._names[key]} = {self._tensor(tensor)}{'.requires_grad_()' * varies}"

    def _tensor(self, tensor: Any) -> str:
        options = f"dtype={tensor.dtype}" + f", device='{tensor.device}'" * (not tensor.is_cpu)
        if tensor.layout != self._torch.strided:
            return f"{self._tensor(tensor.to_dense())}.to_sparse(layout={tensor.layout})"
        tensor, shape = tensor.detach(), tuple(tensor.shape)
        if 0 < tensor.numel() <= self._most:
            values = rebuilt(tensor.tolist(), _short if tensor.element_size() <= 4 else lambda n: n)
            return f"torch.tensor({self._source(values)}, {options})"
        if tensor.is_complex() or not tensor.numel():
            return f"torch.randn({shape}).to({options})"
        low, high = tensor.min().item(), tensor.max().item()
        if not tensor.is_floating_point():
            return f"torch.randint({int(low)}, {int(high) + 1}, {shape}, {options})"
        return f"torch.empty({shape}, {options}).uniform_({low:.3g}, {high:.3g})"

    def _source(self, value: Any) -> str:
        if id(value) in self._names:
            return self._names[id(value)]
        if isinstance(value, dict):
            return "{" + ", ".join(f"{k!r}: {self._source(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list | tuple) and not isinstance(value, self._torch.Size):
            items = ", ".join(map(self._source, value))
            return (
                f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
            )
        if isinstance(value, enum.Enum):
            return f"{self._named(type(value))}.{value.name}"
        if isinstance(value, self._torch.device):
            return f"torch.{value!r}"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or isinstance(
            value, int | float | complex | str | self._torch.dtype | self._torch.Size
        ):
            return repr(value)
        if hasattr(value, "__qualname__") and getattr(value, "__module__", None):
            return self._named(value)
        return f"your_{type(value).__name__}"
