"""The statements that programs are made of, as templates of Python source.

In a template, {r} and {s} are new tensors, {h} is a hook's handle, {x}, {y} and {z} are operands,
{k} is a literal and {n} numbers a hook. The table runs from plain to exotic: the reducer prefers
an earlier form, and of a program that a target does not support, the latest form is left out.
"""

import re
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cached_property

from conformance.fuzz import shapes
from conformance.fuzz.shapes import ShapeRule


class Kind(Enum):
    """What a statement does to autograd's state."""

    PARAMETER = auto()
    CONSTANT = auto()
    COMPUTE = auto()
    MARKED = auto()  # computes two results, of which the second is not differentiable
    VIEW = auto()
    DETACH = auto()
    WRITE = auto()
    HIDDEN_WRITE = auto()
    TRACK = auto()
    UNTRACK = auto()
    RETAIN = auto()
    HOOK = auto()
    LEAF_HOOK = auto()
    NODE_HOOK = auto()
    REMOVE = auto()
    BACKWARD = auto()
    GRAD = auto()
    GRAD_FIELD = auto()
    SET_MODE = auto()


class Precision(IntEnum):
    """How closely two correct implementations must agree on a tensor's values."""

    PLAIN = 0  # bit for bit, and no negative zero: safe under a pole such as 1 / x
    EXACT = 1  # up to the sign of zero: safe at a kink, a tie or a mask
    ROUNDED = 2


class Layout(Enum):
    """What a form does with, or asks of, the order of elements in memory."""

    KEEPS = auto()
    STRIDES = auto()
    REPEATS = auto()
    NEEDS_DENSE = auto()


PLAIN, EXACT, ROUNDED = Precision


@dataclass(frozen=True, eq=False)
class Form:
    template: str
    kind: Kind
    shape: ShapeRule = shapes.same
    k: tuple[float, ...] = ()
    needs: tuple[Precision, ...] = ()  # of the first operands
    gives: Precision = PLAIN
    layout: Layout = Layout.KEEPS
    weight: float = 1
    curved: bool = False  # it has a second derivative

    def __repr__(self) -> str:
        return f"Form({self.template!r})"

    @cached_property
    def arity(self) -> int:
        return sum(slot in self.template for slot in ("{x}", "{y}", "{z}"))

    @cached_property
    def results(self) -> int:
        return sum(slot in self.template for slot in ("{r}", "{s}", "{h}"))

    @cached_property
    def operation(self) -> str:
        """The method that it calls, in place or not: one name for all of an operation's forms."""
        method = re.fullmatch(r"(?:\{r\} = )?\{x\}\.([a-z]+)_?\([^()]*\)", self.template)
        return method[1] if method else self.template

    @cached_property
    def rank(self) -> int:
        return FORMS.index(self)


# Simplest first. Few enough that ties, kinks and zero divisors are common.
VALUES = (0.0, 1.0, 2.0, -1.0, 3.0, -2.0, 0.5, -0.5, 1.5)
_FACTORS = (2.0, 3.0, 0.0, -1.0, 0.5)
_BOUNDS = (0.0, 1.0, -1.0, 0.25, 1.25)

MODES = {
    "torch.no_grad()": 8,
    "torch.enable_grad()": 3,
    "torch.set_grad_enabled(False)": 1,
    "torch.set_grad_enabled(True)": 1,
    "torch.inference_mode()": 3,
    "torch.inference_mode(False)": 1,
}

_K = Kind
_TENSOR = "{r} = torch.tensor({k}, dtype=torch.float64"
_GRAD = "{r} = torch.autograd.grad({x}.sum(), {y}"

PARAMETER = Form(_TENSOR + ", requires_grad=True)", _K.PARAMETER, weight=5)
CONSTANT = Form(_TENSOR + ")", _K.CONSTANT, weight=3)
BACKWARD = Form("{x}.sum().backward()", _K.BACKWARD, weight=4)
SCALAR_BACKWARD = Form("{x}.backward()", _K.BACKWARD, weight=1.5)
CLONE = Form("{r} = {x}.clone()", _K.COMPUTE, weight=2)
SCALE = Form("{r} = {x} * {k}", _K.COMPUTE, k=_FACTORS, gives=EXACT, weight=3)
VIEW = Form("{r} = {x}.view_as({x})", _K.VIEW, layout=Layout.NEEDS_DENSE)
REMOVE = Form("{x}.remove()", _K.REMOVE, weight=2)

# Without these nothing is left to compare, so they are never left out.
ESSENTIAL = (PARAMETER, BACKWARD)

# fmt: off
FORMS = (
    PARAMETER,
    CONSTANT,
    BACKWARD,
    CLONE,
    SCALE,
    VIEW,
    # Arithmetic
    Form("{r} = {x} + {y}", _K.COMPUTE, shapes.broadcast, weight=3),
    Form("{r} = {x} * {y}", _K.COMPUTE, shapes.broadcast, gives=EXACT, weight=6, curved=True),
    Form("{r} = {x} - {y}", _K.COMPUTE, shapes.broadcast),
    Form("{r} = {x} + {k}", _K.COMPUTE, k=(1.0, -1.0, 2.0), weight=0.5),
    Form("{r} = {k} - {x}", _K.COMPUTE, k=(1.0, 2.0), weight=0.3),
    Form("{r} = -{x}", _K.COMPUTE, gives=EXACT, weight=0.5),
    Form("{r} = {x}.sum()", _K.COMPUTE, shapes.scalar, weight=0.5),
    Form("{r} = {x}.sum(0)", _K.COMPUTE, shapes.row, weight=0.5),
    Form("{r} = {x}.sum(1)", _K.COMPUTE, shapes.column, weight=0.7),
    Form("{r} = {x} ** {k}", _K.COMPUTE, k=(2, 3, 1, 0), gives=EXACT, weight=1.5, curved=True),
    Form("{r} = {x} @ {y}", _K.COMPUTE, shapes.product, gives=EXACT, curved=True),
    Form("{r} = torch.stack([{x}, {y}])", _K.COMPUTE, shapes.stacked, weight=0.5),
    Form("{r} = torch.cat([{x}, {y}])", _K.COMPUTE, shapes.joined, weight=0.5),
    Form("{r} = {x}[[0, 0]]", _K.COMPUTE, shapes.first_row_twice, weight=0.5),
    # Rounding and poles
    Form("{r} = {x}.mean()", _K.COMPUTE, shapes.scalar, gives=ROUNDED, weight=0.5),
    Form("{r} = {x}.mean(1)", _K.COMPUTE, shapes.column, gives=ROUNDED, weight=0.7),
    Form("{r} = {x}.exp()", _K.COMPUTE, needs=(EXACT,), gives=ROUNDED, curved=True),
    Form("{r} = {x}.sin()", _K.COMPUTE, needs=(EXACT,), gives=ROUNDED, weight=0.5, curved=True),
    Form("{r} = {x} / {k}", _K.COMPUTE, k=(2.0, 0.0, 3.0), gives=ROUNDED, weight=0.7),
    Form("{r} = {x} / {y}", _K.COMPUTE, shapes.broadcast, needs=(ROUNDED, PLAIN), gives=ROUNDED,
         weight=2, curved=True),
    Form("{r} = {k} / {x}", _K.COMPUTE, k=(1.0, 2.0), needs=(PLAIN,), gives=ROUNDED, weight=0.5,
         curved=True),
    Form("{r} = {x}.log()", _K.COMPUTE, needs=(PLAIN,), gives=ROUNDED, weight=0.5, curved=True),
    Form("{r} = {x}.sqrt()", _K.COMPUTE, needs=(PLAIN,), gives=ROUNDED, weight=0.5, curved=True),
    # Masks, kinks and ties
    Form("{r} = {x} * ({y} > {k}).double()", _K.COMPUTE, shapes.broadcast, _BOUNDS,
         (ROUNDED, EXACT), EXACT, weight=0.5),
    Form("{r} = {x}[{y} > {k}].sum()", _K.COMPUTE, shapes.masked, _BOUNDS, (ROUNDED, EXACT)),
    Form("{r} = torch.where({z} > {k}, {x}, {y})", _K.COMPUTE, shapes.broadcast, _BOUNDS,
         (ROUNDED, ROUNDED, EXACT), weight=1.5),
    Form("{r} = {x}.abs()", _K.COMPUTE, needs=(EXACT,)),
    Form("{r} = {x}.relu()", _K.COMPUTE, needs=(EXACT,), gives=EXACT),
    Form("{r} = {x}.clamp(min={k})", _K.COMPUTE, k=_BOUNDS, needs=(EXACT,), weight=0.4),
    Form("{r} = {x}.clamp(max={k})", _K.COMPUTE, k=_BOUNDS, needs=(EXACT,), weight=0.4),
    Form("{r} = torch.maximum({x}, {y})", _K.COMPUTE, shapes.broadcast, needs=(EXACT, EXACT),
         weight=0.7),
    Form("{r} = torch.minimum({x}, {y})", _K.COMPUTE, shapes.broadcast, needs=(EXACT, EXACT),
         weight=0.4),
    # A tie of three shares the gradient in thirds, which are rounded.
    Form("{r} = {x}.max()", _K.COMPUTE, shapes.scalar, needs=(EXACT,), gives=ROUNDED, weight=0.7),
    Form("{r} = {x}.amax(0)", _K.COMPUTE, shapes.row, needs=(EXACT,), gives=ROUNDED, weight=0.5),
    Form("{r} = {x}.max(0)[0]", _K.COMPUTE, shapes.row, needs=(EXACT,), weight=0.5),
    Form("{r} = {x}.norm()", _K.COMPUTE, shapes.scalar, needs=(EXACT,), gives=ROUNDED, weight=0.5,
         curved=True),
    # Views and other aliases
    Form("{r} = {x}[0]", _K.VIEW, shapes.row, weight=2),
    Form("{r} = {x}[1:]", _K.VIEW, shapes.tail, weight=2),
    Form("{r} = {x}[:1]", _K.VIEW, shapes.head),
    Form("{r} = {x}.view(-1)", _K.VIEW, shapes.flat, layout=Layout.NEEDS_DENSE),
    Form("{r} = {x}.unsqueeze(0)", _K.VIEW, shapes.unsqueezed, weight=0.5),
    Form("{r} = {x}[:, 0]", _K.VIEW, shapes.column, layout=Layout.STRIDES),
    Form("{r} = {x}.t()", _K.VIEW, shapes.transposed, layout=Layout.STRIDES, weight=1.5),
    Form("{r} = {x}.expand(2, 2)", _K.VIEW, shapes.square, layout=Layout.REPEATS, weight=0.7),
    Form("{r}, {s} = {x}.unbind(0)", _K.VIEW, shapes.two_rows),
    Form("{r} = {x}.detach()", _K.DETACH, weight=2),
    Form("{r} = {x}.data", _K.DETACH),
    # In-place changes
    Form("{x}.mul_({k})", _K.WRITE, k=_FACTORS, gives=EXACT, weight=3),
    Form("{x}.add_({k})", _K.WRITE, k=(1.0, -1.0)),
    Form("{x}.add_({y})", _K.WRITE, shapes.into, weight=2),
    Form("{x}.mul_({y})", _K.WRITE, shapes.into, gives=EXACT, weight=2, curved=True),
    Form("{x} += {y}", _K.WRITE, shapes.into, weight=0.5),
    Form("{x}.zero_()", _K.WRITE, weight=0.5),
    Form("{x}.fill_({k})", _K.WRITE, k=(1.0, 2.0), weight=0.5),
    Form("{x}.copy_({y})", _K.WRITE, shapes.into),
    Form("{x}[0] = {k}", _K.WRITE, shapes.indexable, (0.0, 2.0), weight=0.7),
    Form("{x}[0] = {y}", _K.WRITE, shapes.into_row),
    Form("{x}[{x} > {k}] = 0.0", _K.WRITE, shapes.indexable, _BOUNDS, (EXACT,), weight=0.5),
    Form("{x}.div_({y})", _K.WRITE, shapes.into, needs=(ROUNDED, PLAIN), gives=ROUNDED, weight=0.5,
         curved=True),
    Form("{x}.exp_()", _K.WRITE, needs=(EXACT,), gives=ROUNDED, weight=0.5, curved=True),
    Form("{x}.relu_()", _K.WRITE, needs=(EXACT,), gives=EXACT, weight=0.5),
    Form("{x}.clamp_(min={k})", _K.WRITE, k=_BOUNDS, needs=(EXACT,), weight=0.2),
    Form("{x}.detach().add_({k})", _K.HIDDEN_WRITE, k=(1.0, -1.0), weight=0.7),
    Form("{x}.data.add_({k})", _K.HIDDEN_WRITE, k=(1.0, -1.0)),
    # Flags and fields
    Form("{x}.requires_grad_()", _K.TRACK, weight=2),
    Form("{x}.requires_grad_(False)", _K.UNTRACK),
    Form("{x}.requires_grad = False", _K.UNTRACK, weight=0.3),
    Form("{x}.detach_()", _K.UNTRACK),
    Form("{x}.retain_grad()", _K.RETAIN, weight=4),
    Form("{x}.grad = None", _K.GRAD_FIELD, weight=2),
    Form("{x}.grad.zero_()", _K.GRAD_FIELD, weight=2),
    Form("{r} = {x}.grad", _K.GRAD_FIELD, weight=6),
    Form("torch.set_grad_enabled({k})", _K.SET_MODE, shapes.scalar, (False, True), weight=0.2),
    # Backward passes
    Form("{x}.sum().backward(retain_graph=True)", _K.BACKWARD, weight=4),
    Form("{x}.sum().backward(create_graph=True)", _K.BACKWARD, weight=2),
    SCALAR_BACKWARD,
    Form("{x}.backward({y})", _K.BACKWARD, shapes.equal, weight=1.5),
    Form("{x}.backward({y}, create_graph=True)", _K.BACKWARD, shapes.equal, weight=0.5),
    Form("torch.autograd.backward([{x}.sum(), {y}.sum()])", _K.BACKWARD, shapes.scalar, weight=0.7),
    Form("{x}.sum().backward(inputs=[{y}], retain_graph=True)", _K.BACKWARD, shapes.scalar),
    Form(_GRAD + ")[0]", _K.GRAD, shapes.last),
    Form(_GRAD + ", retain_graph=True)[0]", _K.GRAD, shapes.last),
    Form(_GRAD + ", create_graph=True)[0]", _K.GRAD, shapes.last, weight=4),
    Form(_GRAD + ", allow_unused=True)[0]", _K.GRAD, shapes.last, weight=0.7),
    Form(_GRAD + ", materialize_grads=True, create_graph=True)[0]", _K.GRAD, shapes.last,
         weight=0.5),
    Form("{r} = torch.autograd.grad({x}.sum(), [{y}, {z}], retain_graph=True)[1]", _K.GRAD,
         shapes.last, weight=0.7),
    # Hooks
    Form("{h} = {x}.register_hook(watch({n}))", _K.HOOK, weight=2),
    Form("{h} = {x}.register_hook(scale({n}, {k}))", _K.HOOK, k=(2.0, 3.0), weight=3),
    Form("{h} = {x}.register_post_accumulate_grad_hook(watch_field({n}))", _K.LEAF_HOOK),
    Form("{h} = {x}.grad_fn.register_prehook(before_node({n}, {k}))", _K.NODE_HOOK, k=(1.0, 2.0)),
    Form("{h} = {x}.grad_fn.register_hook(after_node({n}, {k}))", _K.NODE_HOOK, k=(1.0, 2.0)),
    REMOVE,
    # Custom Functions
    Form("{r} = Square.apply({x})", _K.COMPUTE, gives=EXACT, curved=True),
    Form("{r} = Product.apply({x}, {y})", _K.COMPUTE, shapes.equal, gives=EXACT, curved=True),
    Form("{r} = SavesResult.apply({x})", _K.COMPUTE, gives=EXACT, weight=0.5, curved=True),
    Form("{r} = Blocked.apply({x})", _K.COMPUTE, weight=0.4),
    Form("{r}, {s} = Twins.apply({x})", _K.COMPUTE, gives=EXACT),
    Form("{r}, {s} = LazyTwins.apply({x})", _K.COMPUTE, gives=EXACT, weight=0.5),
    Form("{r}, {s} = HalfMarked.apply({x})", _K.MARKED, gives=EXACT, weight=1.5),
    Form("{r} = Identity.apply({x})", _K.VIEW, weight=0.5),
    Form("Dirty.apply({x})", _K.WRITE, gives=EXACT),
)
# fmt: on

LEAVES = (Kind.PARAMETER, Kind.CONSTANT)
PASSES = (Kind.BACKWARD, Kind.GRAD)
HOOKS = (Kind.HOOK, Kind.LEAF_HOOK, Kind.NODE_HOOK)

# A form or a grad mode: the unit in which what a target lacks is left out.
Feature = Form | str


def feature_name(feature: Feature) -> str:
    """A feature as users read it, such as `x.retain_grad()`."""
    if isinstance(feature, str):
        return feature
    call = feature.template.removeprefix("{r} = ").removeprefix("{h} = ")
    return call.removeprefix("{r}, {s} = ").replace("{", "").replace("}", "")
