"""A point: one call of one operator with concrete inputs, as plain data."""

from __future__ import annotations

import re
from typing import NamedTuple

from conformance.laws import DRAWN, Expression, Input, Subject

_NO_SUCH_METHOD = ("real", "imag", "where")  # Attributes, and another order of arguments.
_READ_STRIDES = (
    *("as_strided", "as_strided_copy", "as_strided_scatter"),
    *("native_group_norm", "view_as_complex"),
)
_POSITIVE = ("linalg.cholesky_ex", "polar", "nn.functional.poisson_nll_loss")


class Point(NamedTuple):
    """Its repr is part of its cases' hashes: a new field would make stored results incomparable."""

    operator: str
    name: str
    kind: str
    call: str
    """An expression in `torch` and the names of the inputs."""
    inputs: tuple[Input, ...]
    traits: tuple[str, ...]

    def __deepcopy__(self, memo: object) -> Point:
        return self

    @property
    def case(self) -> str:
        return f"{self.operator}/{self.name}"

    def subject(self) -> Subject:
        traits = set(self.traits) - {"complex", "in-place"}
        if self.operator in _READ_STRIDES:
            traits.add("reads-strides")
        if self.operator in _POSITIVE:
            traits.add("positive")
        if self.name.endswith("complex"):  # The ordinary point, turned.
            traits.add("smooth")
        function = Expression(self.call)
        forms = () if self.kind == DRAWN else (self._method(), self._in_place())
        return Subject(self.case, function, self.inputs, self.kind, frozenset(traits), *forms)

    def _method(self) -> Expression | None:
        first = self.inputs[0].name
        text = re.sub(rf"^torch\.(\w+)\({first}(?:, |(?=\)))", rf"{first}.\1(", self.call)
        return None if text == self.call or self.operator in _NO_SUCH_METHOD else Expression(text)

    def _in_place(self) -> Expression | None:
        """Only where the result is sure to fit into the first input."""
        first = self.inputs[0]
        mixed = first.dtype != "complex128" and any(e.dtype == "complex128" for e in self.inputs)
        fits = first.varies and not mixed and not self.name.endswith("broadcast")
        if not (fits and "in-place" in self.traits):
            return None
        if self.operator.startswith("nn.functional."):
            return Expression(self.call[:-1] + ", inplace=True)")
        return Expression(re.sub(r"^torch\.(\w+)\((\w+)(?:, )?", r"\2.\1_(", self.call))
