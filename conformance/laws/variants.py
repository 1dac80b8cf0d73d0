"""How a subject is called. Every tensor is made here, and every function is chosen here."""

from __future__ import annotations

from enum import Enum
from typing import Any, NamedTuple, Sequence

from conformance.laws.packed import Packed
from conformance.laws.precision import COMPLEX, name_of
from conformance.laws.spreads import Spread, made
from conformance.laws.subjects import Expression, Function, Input, Subject
from conformance.laws.vectors import nested


class Layout(Enum):
    CONTIGUOUS = "contiguous"
    STRIDED = "strided"  # With a gap after each element.
    TRANSPOSED = "transposed"
    SLICED = "sliced"  # With an offset, and a gap after each row.
    CHANNELS_LAST = "channels-last"
    CONJUGATE = "conjugate"
    NEGATIVE = "negative"
    # These two change the values, so their slopes cannot be measured: `Plain` is their oracle.
    EXPANDED = "expanded"  # The first row, with the stride 0.
    CONSTANT = "constant"  # The first element, with all strides 0, as `sum().backward()` sends it.

    @property
    def repeats(self) -> bool:
        return self in (Layout.EXPANDED, Layout.CONSTANT)

    def source(self, name: str, shape: Sequence[int], dtype: Any) -> str:
        """An expression that lays the tensor out so, or just its name if this one cannot be."""
        if self is Layout.CONTIGUOUS or 0 in shape:
            return name
        rank, text = _LAYOUTS[self]
        dtypes = {Layout.CONJUGATE: COMPLEX.values(), Layout.NEGATIVE: ("float32", "float64")}
        fits = len(shape) >= rank and (self not in dtypes or name_of(dtype) in dtypes[self])
        return text.format(name) if fits else name

    def of(self, torch: Any, tensor: Any) -> Any:
        if self is Layout.CONTIGUOUS:
            return tensor
        return Expression(self.source("t", tensor.shape, tensor.dtype))(torch, {"t": tensor})


# The least rank, and the expression.
_LAYOUTS = {
    Layout.STRIDED: (0, "torch.stack([{0}, {0}], -1)[..., 0]"),
    Layout.TRANSPOSED: (2, "{0}.transpose(-1, -2).contiguous().transpose(-1, -2)"),
    Layout.SLICED: (1, "torch.cat([{0}.flip(-1), {0}], -1)[..., {0}.shape[-1] :]"),
    Layout.CHANNELS_LAST: (4, "{0}.movedim(1, -1).contiguous().movedim(-1, 1)"),
    Layout.CONJUGATE: (0, "{0}.conj().resolve_conj().conj()"),
    Layout.NEGATIVE: (0, "torch.complex({0}, -{0}).conj().imag"),
    Layout.EXPANDED: (1, "{0}[:1].clone().expand({0}.shape)"),
    Layout.CONSTANT: (1, "{0}.reshape(-1)[0].clone().expand({0}.shape)"),
}


class Variant(NamedTuple):
    real: str = "float64"
    """The dtype that takes the place of float64. complex128 follows it."""
    layout: Layout = Layout.CONTIGUOUS
    """Of the inputs."""
    as_method: bool = False
    incoming: Layout = Layout.CONTIGUOUS
    """Of the gradients and tangents that come in."""
    others: str | None = None
    """For mixed operands: what `real` is for all floating inputs but the first."""
    wrap: Function | None = None
    """Such as `Expression("torch.compile(f)")`. Its `f` takes all the inputs, by position."""
    device: Any = None
    """Unless it is the target's default."""
    exact: str = "float64"
    """The widest real dtype that the target has."""

    @property
    def changes_values(self) -> bool:
        is_rounded = {self.real, self.others} - {None, "float64"}
        return bool(is_rounded) or self.layout.repeats or self.incoming.repeats

    @property
    def placed(self) -> dict[str, Any]:
        return {} if self.device is None else {"device": self.device}

    def plain(self) -> Variant:
        return Variant(self.exact, device=self.device, exact=self.exact)

    def function(self, subject: Subject) -> Function:
        return subject.method if self.as_method and subject.method else subject.function

    def wrapped(self, torch: Any, subject: Subject) -> Function:
        function, names = self.function(subject), [each.name for each in subject.inputs]
        if self.wrap is None:
            return function

        def by_position(*tensors: Any) -> Any:
            return function(torch, dict(zip(names, tensors)))

        f = by_position
        if isinstance(function, Expression):  # A compiler cannot trace eval.
            f = Expression(f"lambda {', '.join(names)}: {function.text}")(torch, {})
        outer = self.wrap(torch, {"f": f})
        return lambda _, tensors: outer(*(tensors[name] for name in names))

    def dtype(self, subject: Subject, given: Input) -> str:
        wide = ("float64", "complex128")
        if given.dtype not in wide:
            return given.dtype
        is_first = given is next(each for each in subject.inputs if each.dtype in wide)
        real = self.real if is_first else self.others or self.real
        return real if given.dtype == "float64" else COMPLEX.get(real, "complex64")

    def layout_of(self, subject: Subject, given: Input) -> Layout:
        """Indices and masks are laid out too, unless that changes them or the call writes there."""
        is_spared = self.layout.repeats or "stateful" in subject.traits
        return Layout.CONTIGUOUS if is_spared and not given.varies else self.layout

    def input(self, torch: Any, subject: Subject, given: Input) -> Any:
        name, data = self.dtype(subject, given), given.values
        if isinstance(data, Spread):
            data = Packed(torch, made(torch, data.source(given.shape, name, self.exact)))
        elif not isinstance(data, Packed):
            data = nested(data, given.shape)
        dense = self.dense(torch, data, given.shape, getattr(torch, name))
        return self.layout_of(subject, given).of(torch, dense)

    def dense(self, torch: Any, data: Any, shape: Sequence[int], dtype: Any, **options: Any) -> Any:
        """A new tensor, from nested lists or a packed vector."""
        if isinstance(data, Packed):
            own = data.tensor.reshape(shape).to(dtype=dtype, **self.placed).clone()
            return own.requires_grad_() if options else own
        options.update(self.placed, dtype=dtype)
        return torch.zeros(shape, **options) if 0 in shape else torch.tensor(data, **options)


PLAIN = Variant()
