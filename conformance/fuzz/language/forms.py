"""The instructions that programs are made of, as templates of Python source.

In a template, {r} and {s} are new tensors, {h} is a hook's handle, {x}, {y} and {z} are operands,
{k} is a literal and {n} numbers a hook. The table runs from plain to exotic: the reducer prefers
an earlier form, and of a program that a target does not support, the latest form is left out.
"""

from dataclasses import dataclass
from enum import Enum, Flag, IntEnum, StrEnum, auto
from functools import cached_property

from conformance.fuzz.language import shapes
from conformance.fuzz.language.shapes import ShapeRule


class Action(StrEnum):
    """What an instruction does to autograd's state."""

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


class Trait(Flag):
    """What sets a form apart from others with the same action."""

    NONE = 0
    SUMS = auto()  # a backward pass that starts at the sum of its operand
    RETAINS_GRAPH = auto()
    CREATES_GRAPH = auto()
    ALLOWS_UNUSED = auto()
    RETAINS_GRAD = auto()  # makes a non-leaf keep its gradient
    CUTS_HISTORY = auto()
    CLEARS_GRAD = auto()
    CUSTOM = auto()  # applies a custom Function
    DIVIDES_BY_LITERAL = auto()  # which may be zero
    BACKWARD_ONLY = auto()  # nothing says what it does with a dual tensor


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
    action: Action
    shape: ShapeRule = shapes.same
    k: tuple[float, ...] = ()
    needs: tuple[Precision, ...] = ()  # of the first operands
    gives: Precision = PLAIN
    layout: Layout = Layout.KEEPS
    weight: float = 1
    curved: bool = False  # it has a second derivative
    traits: Trait = Trait.NONE
    operation: str = ""  # one name for an operation that has several forms, in place or not
    definition: str = ""  # the hook or Function of definitions.py that it uses

    def __repr__(self) -> str:
        return f"Form({self.template!r})"

    @cached_property
    def arity(self) -> int:
        return sum(slot in self.template for slot in ("{x}", "{y}", "{z}"))

    @cached_property
    def results(self) -> int:
        return sum(slot in self.template for slot in ("{r}", "{s}", "{h}"))

    @cached_property
    def excludes_duals(self) -> bool:
        """At a pole, each formula for a tangent has NaNs of its own. Whether a .grad keeps its
        tangent depends on how it was stored."""
        reads_grad = self.action is Action.GRAD_FIELD and self.results > 0
        is_marked = bool(self.traits & (Trait.DIVIDES_BY_LITERAL | Trait.BACKWARD_ONLY))
        return PLAIN in self.needs or is_marked or reads_grad

    def shares_operation_with(self, other: "Form") -> bool:
        return bool(self.operation) and self.operation == other.operation

    @cached_property
    def rank(self) -> int:
        return FORMS.index(self)


# Simplest first. Few enough that ties, kinks and zero divisors are common.
VALUES = (0.0, 1.0, 2.0, -1.0, 3.0, -2.0, 0.5, -0.5, 1.5)
_FACTORS = (2.0, 3.0, 0.0, -1.0, 0.5)
_BOUNDS = (0.0, 1.0, -1.0, 0.25, 1.25)

INFERENCE = "torch.inference_mode()"
MODES = {
    "torch.no_grad()": 8,
    "torch.enable_grad()": 3,
    "torch.set_grad_enabled(False)": 1,
    "torch.set_grad_enabled(True)": 1,
    INFERENCE: 3,
    "torch.inference_mode(False)": 1,
}

_A, _T = Action, Trait
_TENSOR = "{r} = torch.tensor({k}, dtype=torch.float64"
_GRAD = "{r} = torch.autograd.grad({x}.sum(), {y}"

PARAMETER = Form(_TENSOR + ", requires_grad=True)", _A.PARAMETER, weight=5)
CONSTANT = Form(_TENSOR + ")", _A.CONSTANT, weight=3)
BACKWARD = Form("{x}.sum().backward()", _A.BACKWARD, weight=4, traits=_T.SUMS)
SCALAR_BACKWARD = Form("{x}.backward()", _A.BACKWARD, weight=1.5, operation="backward")
CLONE = Form("{r} = {x}.clone()", _A.COMPUTE, weight=2)
SCALE = Form("{r} = {x} * {k}", _A.COMPUTE, k=_FACTORS, gives=EXACT, weight=3)
VIEW = Form("{r} = {x}.view_as({x})", _A.VIEW, layout=Layout.NEEDS_DENSE)
DUAL = Form("{r} = dual({x}, {y})", _A.VIEW, shapes.equal, weight=1.5, definition="dual")
REMOVE = Form("{x}.remove()", _A.REMOVE, weight=2)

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
    Form("{r} = {x} + {y}", _A.COMPUTE, shapes.broadcast, weight=3),
    Form("{r} = {x} * {y}", _A.COMPUTE, shapes.broadcast, gives=EXACT, weight=6, curved=True),
    Form("{r} = {x} - {y}", _A.COMPUTE, shapes.broadcast),
    Form("{r} = {x} + {k}", _A.COMPUTE, k=(1.0, -1.0, 2.0), weight=0.5),
    Form("{r} = {k} - {x}", _A.COMPUTE, k=(1.0, 2.0), weight=0.3),
    Form("{r} = -{x}", _A.COMPUTE, gives=EXACT, weight=0.5),
    Form("{r} = {x}.sum()", _A.COMPUTE, shapes.scalar, weight=0.5, operation="sum"),
    Form("{r} = {x}.sum(0)", _A.COMPUTE, shapes.row, weight=0.5, operation="sum"),
    Form("{r} = {x}.sum(1)", _A.COMPUTE, shapes.column, weight=0.7, operation="sum"),
    Form("{r} = {x} ** {k}", _A.COMPUTE, k=(2, 3, 1, 0), gives=EXACT, weight=1.5, curved=True),
    Form("{r} = {x} @ {y}", _A.COMPUTE, shapes.product, gives=EXACT, curved=True),
    Form("{r} = torch.stack([{x}, {y}])", _A.COMPUTE, shapes.stacked, weight=0.5),
    Form("{r} = torch.cat([{x}, {y}])", _A.COMPUTE, shapes.joined, weight=0.5),
    Form("{r} = {x}[[0, 0]]", _A.COMPUTE, shapes.first_row_twice, weight=0.5),
    # Rounding and poles
    Form("{r} = {x}.mean()", _A.COMPUTE, shapes.scalar, gives=ROUNDED, weight=0.5,
         operation="mean"),
    Form("{r} = {x}.mean(1)", _A.COMPUTE, shapes.column, gives=ROUNDED, weight=0.7,
         operation="mean"),
    Form("{r} = {x}.exp()", _A.COMPUTE, needs=(EXACT,), gives=ROUNDED, curved=True,
         operation="exp"),
    Form("{r} = {x}.sin()", _A.COMPUTE, needs=(EXACT,), gives=ROUNDED, weight=0.5, curved=True),
    Form("{r} = {x} / {k}", _A.COMPUTE, k=(2.0, 0.0, 3.0), gives=ROUNDED, weight=0.7,
         traits=_T.DIVIDES_BY_LITERAL),
    Form("{r} = {x} / {y}", _A.COMPUTE, shapes.broadcast, needs=(ROUNDED, PLAIN), gives=ROUNDED,
         weight=2, curved=True),
    Form("{r} = {k} / {x}", _A.COMPUTE, k=(1.0, 2.0), needs=(PLAIN,), gives=ROUNDED, weight=0.5,
         curved=True),
    Form("{r} = {x}.log()", _A.COMPUTE, needs=(PLAIN,), gives=ROUNDED, weight=0.5, curved=True),
    Form("{r} = {x}.sqrt()", _A.COMPUTE, needs=(PLAIN,), gives=ROUNDED, weight=0.5, curved=True),
    # Masks, kinks and ties
    Form("{r} = {x} * ({y} > {k}).double()", _A.COMPUTE, shapes.broadcast, _BOUNDS,
         (ROUNDED, EXACT), EXACT, weight=0.5),
    Form("{r} = {x}[{y} > {k}].sum()", _A.COMPUTE, shapes.masked, _BOUNDS, (ROUNDED, EXACT)),
    Form("{r} = torch.where({z} > {k}, {x}, {y})", _A.COMPUTE, shapes.broadcast, _BOUNDS,
         (ROUNDED, ROUNDED, EXACT), weight=1.5),
    Form("{r} = {x}.abs()", _A.COMPUTE, needs=(EXACT,)),
    Form("{r} = {x}.relu()", _A.COMPUTE, needs=(EXACT,), gives=EXACT, operation="relu"),
    Form("{r} = {x}.clamp(min={k})", _A.COMPUTE, k=_BOUNDS, needs=(EXACT,), weight=0.4,
         operation="clamp"),
    Form("{r} = {x}.clamp(max={k})", _A.COMPUTE, k=_BOUNDS, needs=(EXACT,), weight=0.4,
         operation="clamp"),
    Form("{r} = torch.maximum({x}, {y})", _A.COMPUTE, shapes.broadcast, needs=(EXACT, EXACT),
         weight=0.7),
    Form("{r} = torch.minimum({x}, {y})", _A.COMPUTE, shapes.broadcast, needs=(EXACT, EXACT),
         weight=0.4),
    # A tie of three shares the gradient in thirds, which are rounded.
    Form("{r} = {x}.max()", _A.COMPUTE, shapes.scalar, needs=(EXACT,), gives=ROUNDED, weight=0.7),
    Form("{r} = {x}.amax(0)", _A.COMPUTE, shapes.row, needs=(EXACT,), gives=ROUNDED, weight=0.5),
    Form("{r} = {x}.max(0)[0]", _A.COMPUTE, shapes.row, needs=(EXACT,), weight=0.5),
    Form("{r} = {x}.norm()", _A.COMPUTE, shapes.scalar, needs=(EXACT,), gives=ROUNDED, weight=0.5,
         curved=True),
    # Views and other aliases
    Form("{r} = {x}[0]", _A.VIEW, shapes.row, weight=2),
    Form("{r} = {x}[1:]", _A.VIEW, shapes.tail, weight=2),
    Form("{r} = {x}[:1]", _A.VIEW, shapes.head),
    Form("{r} = {x}.view(-1)", _A.VIEW, shapes.flat, layout=Layout.NEEDS_DENSE),
    Form("{r} = {x}.unsqueeze(0)", _A.VIEW, shapes.unsqueezed, weight=0.5),
    Form("{r} = {x}[:, 0]", _A.VIEW, shapes.column, layout=Layout.STRIDES),
    Form("{r} = {x}.t()", _A.VIEW, shapes.transposed, layout=Layout.STRIDES, weight=1.5),
    Form("{r} = {x}.expand(2, 2)", _A.VIEW, shapes.square, layout=Layout.REPEATS, weight=0.7),
    Form("{r}, {s} = {x}.unbind(0)", _A.VIEW, shapes.two_rows),
    Form("{r} = {x}.detach()", _A.DETACH, weight=2),
    Form("{r} = {x}.data", _A.DETACH),
    # In-place changes
    Form("{x}.mul_({k})", _A.WRITE, k=_FACTORS, gives=EXACT, weight=3, operation="mul"),
    Form("{x}.add_({k})", _A.WRITE, k=(1.0, -1.0), operation="add"),
    Form("{x}.add_({y})", _A.WRITE, shapes.into, weight=2, operation="add"),
    Form("{x}.mul_({y})", _A.WRITE, shapes.into, gives=EXACT, weight=2, curved=True,
         operation="mul"),
    Form("{x} += {y}", _A.WRITE, shapes.into, weight=0.5),
    Form("{x}.zero_()", _A.WRITE, weight=0.5),
    Form("{x}.fill_({k})", _A.WRITE, k=(1.0, 2.0), weight=0.5),
    Form("{x}.copy_({y})", _A.WRITE, shapes.into),
    Form("{x}[0] = {k}", _A.WRITE, shapes.indexable, (0.0, 2.0), weight=0.7),
    Form("{x}[0] = {y}", _A.WRITE, shapes.into_row),
    Form("{x}[{x} > {k}] = 0.0", _A.WRITE, shapes.indexable, _BOUNDS, (EXACT,), weight=0.5),
    Form("{x}.div_({y})", _A.WRITE, shapes.into, needs=(ROUNDED, PLAIN), gives=ROUNDED, weight=0.5,
         curved=True),
    Form("{x}.exp_()", _A.WRITE, needs=(EXACT,), gives=ROUNDED, weight=0.5, curved=True,
         operation="exp"),
    Form("{x}.relu_()", _A.WRITE, needs=(EXACT,), gives=EXACT, weight=0.5, operation="relu"),
    Form("{x}.clamp_(min={k})", _A.WRITE, k=_BOUNDS, needs=(EXACT,), weight=0.2, operation="clamp"),
    Form("{x}.detach().add_({k})", _A.HIDDEN_WRITE, k=(1.0, -1.0), weight=0.7),
    Form("{x}.data.add_({k})", _A.HIDDEN_WRITE, k=(1.0, -1.0)),
    # Flags and fields
    Form("{x}.requires_grad_()", _A.TRACK, weight=2),
    Form("{x}.requires_grad_(False)", _A.UNTRACK),
    Form("{x}.requires_grad = False", _A.UNTRACK, weight=0.3),
    Form("{x}.detach_()", _A.UNTRACK, traits=_T.CUTS_HISTORY),
    Form("{x}.retain_grad()", _A.RETAIN, weight=4, traits=_T.RETAINS_GRAD),
    Form("{x}.grad = None", _A.GRAD_FIELD, weight=2, traits=_T.CLEARS_GRAD),
    Form("{x}.grad.zero_()", _A.GRAD_FIELD, weight=2),
    Form("{r} = {x}.grad", _A.GRAD_FIELD, weight=6),
    Form("torch.set_grad_enabled({k})", _A.SET_MODE, shapes.scalar, (False, True), weight=0.2),
    # Backward passes
    Form("{x}.sum().backward(retain_graph=True)", _A.BACKWARD, weight=4,
         traits=_T.SUMS | _T.RETAINS_GRAPH),
    Form("{x}.sum().backward(create_graph=True)", _A.BACKWARD, weight=2,
         traits=_T.SUMS | _T.CREATES_GRAPH),
    SCALAR_BACKWARD,
    Form("{x}.backward({y})", _A.BACKWARD, shapes.equal, weight=1.5, operation="backward"),
    Form("{x}.backward({y}, create_graph=True)", _A.BACKWARD, shapes.equal, weight=0.5,
         operation="backward", traits=_T.CREATES_GRAPH),
    Form("torch.autograd.backward([{x}.sum(), {y}.sum()])", _A.BACKWARD, shapes.scalar, weight=0.7,
         traits=_T.SUMS),
    Form("{x}.sum().backward(inputs=[{y}], retain_graph=True)", _A.BACKWARD, shapes.scalar,
         traits=_T.SUMS | _T.RETAINS_GRAPH | _T.RETAINS_GRAD),
    Form(_GRAD + ")[0]", _A.GRAD, shapes.last, traits=_T.SUMS),
    Form(_GRAD + ", retain_graph=True)[0]", _A.GRAD, shapes.last,
         traits=_T.SUMS | _T.RETAINS_GRAPH),
    Form(_GRAD + ", create_graph=True)[0]", _A.GRAD, shapes.last, weight=4,
         traits=_T.SUMS | _T.CREATES_GRAPH),
    Form(_GRAD + ", allow_unused=True)[0]", _A.GRAD, shapes.last, weight=0.7,
         traits=_T.SUMS | _T.ALLOWS_UNUSED),
    Form(_GRAD + ", materialize_grads=True, create_graph=True)[0]", _A.GRAD, shapes.last,
         weight=0.5, traits=_T.SUMS | _T.CREATES_GRAPH | _T.ALLOWS_UNUSED),
    Form("{r} = torch.autograd.grad({x}.sum(), [{y}, {z}], retain_graph=True)[1]", _A.GRAD,
         shapes.last, weight=0.7, traits=_T.SUMS | _T.RETAINS_GRAPH),
    # Hooks
    Form("{h} = {x}.register_hook(watch({n}))", _A.HOOK, weight=2, definition="watch"),
    Form("{h} = {x}.register_hook(scale({n}, {k}))", _A.HOOK, k=(2.0, 3.0), weight=3,
         definition="scale"),
    Form("{h} = {x}.register_post_accumulate_grad_hook(watch_field({n}))", _A.LEAF_HOOK,
         definition="watch_field"),
    Form("{h} = {x}.grad_fn.register_prehook(before_node({n}, {k}))", _A.NODE_HOOK, k=(1.0, 2.0),
         definition="before_node"),
    Form("{h} = {x}.grad_fn.register_hook(after_node({n}, {k}))", _A.NODE_HOOK, k=(1.0, 2.0),
         definition="after_node"),
    REMOVE,
    # Custom Functions
    Form("{r} = Square.apply({x})", _A.COMPUTE, gives=EXACT, curved=True,
         definition="Square", traits=_T.CUSTOM),
    Form("{r} = Product.apply({x}, {y})", _A.COMPUTE, shapes.equal, gives=EXACT, curved=True,
         definition="Product", traits=_T.CUSTOM),
    Form("{r} = SavesResult.apply({x})", _A.COMPUTE, gives=EXACT, weight=0.5, curved=True,
         definition="SavesResult", traits=_T.CUSTOM),
    Form("{r} = Blocked.apply({x})", _A.COMPUTE, weight=0.4,
         definition="Blocked", traits=_T.CUSTOM),
    Form("{r}, {s} = Twins.apply({x})", _A.COMPUTE, gives=EXACT,
         definition="Twins", traits=_T.CUSTOM),
    Form("{r}, {s} = LazyTwins.apply({x})", _A.COMPUTE, gives=EXACT, weight=0.5,
         definition="LazyTwins", traits=_T.CUSTOM),
    Form("{r}, {s} = HalfMarked.apply({x})", _A.MARKED, gives=EXACT, weight=1.5,
         definition="HalfMarked", traits=_T.CUSTOM),
    Form("{r} = Identity.apply({x})", _A.VIEW, weight=0.5, definition="Identity", traits=_T.CUSTOM),
    Form("Dirty.apply({x})", _A.WRITE, gives=EXACT, definition="Dirty", traits=_T.CUSTOM),
    # Features that should change nothing, and threads that overlap in a fixed order
    Form("{r} = checkpointed({x}, {y}, {k})", _A.COMPUTE, shapes.broadcast, (False, True),
         gives=EXACT, weight=2, curved=True, definition="checkpointed", traits=_T.BACKWARD_ONLY),
    Form("{r} = packed({x}, {y}, {k})", _A.COMPUTE, shapes.broadcast, (1.0, 2.0), gives=EXACT,
         curved=True, definition="packed", traits=_T.BACKWARD_ONLY),
    Form("{r} = batch_of_one({x}, {y})", _A.COMPUTE, shapes.broadcast, gives=EXACT, weight=0.7,
         curved=True, definition="batch_of_one", traits=_T.BACKWARD_ONLY),
    Form("{r} = batched_function({x})", _A.COMPUTE, gives=EXACT, weight=0.4, curved=True,
         definition="batched_function", traits=_T.CUSTOM | _T.BACKWARD_ONLY),
    Form("{r} = beside_no_grad({x}, {y})", _A.COMPUTE, shapes.broadcast, gives=EXACT, weight=0.4,
         curved=True, definition="beside_no_grad"),
    Form("backward_in_thread({x}.sum())", _A.BACKWARD, weight=0.5,
         definition="backward_in_thread", traits=_T.SUMS),
    Form("overlapping_passes({x}.sum(), {y}.sum())", _A.BACKWARD, shapes.scalar, weight=0.7,
         definition="overlapping_passes", traits=_T.SUMS | _T.RETAINS_GRAPH),
    Form("backward_in_anomaly_mode({x}.sum())", _A.BACKWARD, weight=0.5,
         definition="backward_in_anomaly_mode", traits=_T.SUMS | _T.RETAINS_GRAPH),
    # Forward mode
    DUAL,
)
# fmt: on

LEAVES = (Action.PARAMETER, Action.CONSTANT)
PASSES = (Action.BACKWARD, Action.GRAD)
HOOKS = (Action.HOOK, Action.LEAF_HOOK, Action.NODE_HOOK)

# A form or a grad mode: the unit in which what a target lacks is left out.
Feature = Form | str


def feature_name(feature: Feature) -> str:
    """A feature as users read it, such as `x.retain_grad()`."""
    if isinstance(feature, str):
        return feature
    call = feature.template.removeprefix("{r} = ").removeprefix("{h} = ")
    return call.removeprefix("{r}, {s} = ").replace("{", "").replace("}", "")
